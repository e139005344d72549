"""Whitespace lists, CSV and TSV.

A block whose ids are all plain integers is read directly by one kernel. Any other block is split into string
columns by another, and those go through the rules in `fields`.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_arrow, as_strings
from sesqui.io.columns import has_usual_names
from sesqui.io.places.input_file import InputFile, Portion
from sesqui.io.table import Columns, Piece, Table
from sesqui.io.text import tokenizer
from sesqui.io.text.blocks import Block, error_at, read_blocks
from sesqui.io.text.fields import ids_from_text, refuse_header, weights_from_text
from sesqui.io.text.head import Layout, is_number
from sesqui.io.text.rows import SPACES, Row
from sesqui.io.text.scanning import ANY_BLANK
from sesqui.io.values import RowError, refuse_nan, shown
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError

_FORMATS = {SPACES: "whitespace-separated list", ",": "CSV", "\t": "TSV"}
_ARROW = re.compile("--|<?[-=]+>|→")


class ShapeError(Exception):
    """Some row of a block has the wrong number of fields, or a broken quote."""


def split_texts(block: Block, separator: str, slots: Array) -> list[pa.Array]:
    offsets = np.empty((slots.max() + 1, block.count_lines() + 2), np.int64)
    offsets[:, 0] = 0
    texts = np.empty((len(offsets) + 1, block.size + tokenizer.PADDING), np.uint8)
    if separator == SPACES:
        rows = tokenizer.split_words(block.data, block.size, slots, offsets, texts)
    else:
        rows = tokenizer.split_fields(block.data, block.size, ord(separator), slots, offsets, texts)
    if rows == tokenizer.REJECTED:
        raise ShapeError
    return [as_strings(ends[: rows + 1], text[: ends[rows]]) for ends, text in zip(offsets, texts, strict=False)]


class TextTable(Table):
    width_model = ""
    """What a row of another width is compared with, if not the header or the first row."""

    def __init__(
        self, file: InputFile, layout: Layout, names_columns: Callable[[list[str]], bool] = has_usual_names
    ) -> None:
        self.file, self.layout, self.names, self.width = file, layout, layout.names, layout.width
        self.format = _FORMATS.get(layout.separator, f"CSV separated by {layout.separator!r}")
        self._names_columns = names_columns

    def holds_numbers(self, position: int) -> bool:
        sample = self.layout.sample(position)
        return not sample or any(map(is_number, sample))

    def estimated_rows(self) -> int | None:
        if self.declared_rows is not None or not self.width:
            return self.declared_rows or 0
        size, window = self.file.estimated_text_size() - self.layout.start, 1 << 16
        # Ids often grow longer down a file, so its middle is the better sample.
        middle = 0 if self.file.is_sequential else max(0, size - window) // 2
        text = self.file.read(self.layout.start + middle, window)
        return size * len(text.strip().splitlines()) // max(1, len(text))

    def pieces(self, portion: Portion, columns: Columns) -> Iterator[Piece]:
        marks = self.layout.sample(1) if self.width > 2 and 1 in columns.ids else []
        if marks and all(map(_ARROW.fullmatch, marks)):
            raise InputError(
                f"{self.file.path}: {self.label(1)} holds only {marks[0]!r}, which is a mark between the two ends; "
                "choose them with --src 1 --dst 3"
            )
        for block in read_blocks(self.file, portion, self.layout.start, self.layout.separator):
            yield Piece(partial(self.decode, block, columns), block.size)

    def decode(self, block: Block, columns: Columns) -> list[pa.Array]:
        try:
            return self._checked(self._with_integer_ids(block, columns) or self.split(block, columns), columns)
        except RowError as error:
            row, cause = self.row_at(block, error.row), str(error)
        except ShapeError:
            row = next(row for row in block.rows(self.layout.separator) if row.problem or len(row.fields) != self.width)
            cause = row.problem or self._wrong_width(block, row)
        raise error_at(self.file, block.offset + row.start, cause)

    def slots(self, columns: Columns) -> Array:
        slots = np.full(self.width, tokenizer.SKIPPED)
        slots[list(columns.positions)] = range(len(columns.positions))
        return slots

    def _with_integer_ids(self, block: Block, columns: Columns) -> list[pa.Array] | None:
        """Weights that are not all integers come as text."""
        slots, text = self.slots(columns), np.empty(0, np.uint8)
        values = np.empty((len(columns.positions), block.count_lines() + 1), np.int64)
        separator = ANY_BLANK if self.layout.separator == SPACES else ord(self.layout.separator)
        rows = tokenizer.read_integers(block.data, block.size, separator, slots, values, text)
        if rows != tokenizer.REJECTED:
            return [as_arrow(column[:rows]) for column in values]
        if columns.weight is None:
            return None
        slots[columns.weight], values[-1, 0], text = tokenizer.AS_TEXT, 0, np.empty(block.size, np.uint8)
        rows = tokenizer.read_integers(block.data, block.size, separator, slots, values, text)
        if rows == tokenizer.REJECTED:
            return None
        return [*(as_arrow(column[:rows]) for column in values[:-1]), as_strings(values[-1, : rows + 1], text)]

    def split(self, block: Block, columns: Columns) -> list[pa.Array]:
        return split_texts(block, self.layout.separator, np.maximum(self.slots(columns), tokenizer.SKIPPED))

    def _checked(self, arrays: list[pa.Array], columns: Columns) -> list[pa.Array]:
        ids = [
            self.ids_from(array, position, columns) if array.type == pa.large_string() else array
            for array, position in zip(arrays, columns.ids, strict=False)
        ]
        self.check_ids(ids, columns)
        if columns.weight is None:
            return ids
        weights = arrays[-1]
        if weights.type == pa.large_string():
            label, sample = self.label(columns.weight), self.layout.sample(columns.weight)
            weights = weights_from_text(weights, label, sample, self.layout.separator == ";")
            refuse_nan(ids, weights)
        return [*ids, weights]

    def ids_from(self, texts: pa.Array, position: int, columns: Columns) -> pa.Array:
        return ids_from_text(texts, self.label(position), self.layout.sample(position))

    def check_ids(self, ids: list[pa.Array], columns: Columns) -> None:
        names = [self.names[position] for position in columns.ids] if self.names else []
        if len(names) < 2 or any(column.type != pa.large_string() for column in ids):
            return
        first_ids = self.layout.sample(columns.ids[0])
        if has_usual_names(names) or 2 * sum(map(is_number, first_ids)) > len(first_ids):
            refuse_header(ids, names, in_any_form=True)
        # A column of weights refuses a header by itself, so there `a,b` may also be an edge.
        elif columns.weight is None and self._names_columns(names):
            refuse_header(ids, names, in_any_form=False)

    def row_at(self, block: Block, row: int) -> Row:
        return next(islice(block.rows(self.layout.separator), row, None))

    def _wrong_width(self, block: Block, row: Row) -> str:
        text = block.buffer[row.start : row.stop].decode(errors="replace")
        model = self.width_model or ("header" if self.names else "first row")
        count = f"{len(row.fields)} field{'s' * (len(row.fields) != 1)}"
        return f"{shown(text)} has {count}, but the {model} has {self.width}"
