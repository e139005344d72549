"""Whitespace lists, CSV and TSV.

A block whose wanted fields are all plain integers is read directly by one kernel. Any other block is split
into string columns, by a kernel or by Arrow's CSV reader, and those go through the rules in `values`.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sesqui.io import tokenizer
from sesqui.io.arrow import as_array, as_arrow, as_strings, string_scalar
from sesqui.io.blocks import Block, error_at, read_blocks
from sesqui.io.columns import usual_pairs
from sesqui.io.fields import ids_from_text, weights_from_text
from sesqui.io.files import InputFile, Portion
from sesqui.io.head import read_layout
from sesqui.io.rows import SPACES, Row, split_rows
from sesqui.io.table import Columns, Expectation, Piece, Table
from sesqui.io.values import RowError, first_true, refuse_nan, shown
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError

_FORMATS = {SPACES: "whitespace-separated list", ",": "CSV", "\t": "TSV"}
_ARROW = re.compile("--|<?[-=]+>|→")
_RULE = re.compile("-{3,}")
_KONECT = re.compile(rb"(?:\xef\xbb\xbf)?%[ \t]*(sym|asym|bip)(?:[ \t]+[\w-]+)?[ \t]*[\r\n]")


class _ShapeError(Exception):
    """Some row of a block has the wrong number of fields, or a broken quote."""


class TextTable(Table):
    def __init__(self, file: InputFile, expected: Expectation) -> None:
        layout = read_layout(file, expected)
        self.file, self.names, self.width = file, layout.names, layout.width
        self._separator, self._start, self._sample = layout.separator, layout.start, layout.sample
        self.format = _FORMATS.get(layout.separator, f"CSV separated by {layout.separator!r}")
        self._names_columns = expected.names_columns
        if self.names and layout.rows and all(map(_RULE.fullmatch, layout.rows[0].fields)):
            raise error_at(file, layout.rows[0].start, "a rule of dashes stands under the header; remove that line")
        if konect := _KONECT.match(file.read(0, 80)):
            if konect[1] == b"bip":
                raise InputError(
                    f"{file.path}, line 1: `bip` says that the two columns number their vertices separately, "
                    "and this version cannot keep two sets of ids apart"
                )
            self.format, self.directed = "KONECT edge list", konect[1] == b"asym"

    def pieces(self, portion: Portion, columns: Columns) -> Iterator[Piece]:
        if self.width > 2 and 1 in columns.ids and (marks := self._sample(1)) and all(map(_ARROW.fullmatch, marks)):
            raise InputError(
                f"{self.file.path}: {self.label(1)} holds only {marks[0]!r}, which is a mark between the two ends; "
                "choose them with --src 1 --dst 3"
            )
        for block in read_blocks(self.file, portion, self._start, self._separator):
            yield Piece(partial(self._decode, block, columns), block.size)

    def _decode(self, block: Block, columns: Columns) -> list[pa.Array]:
        try:
            if (integers := self._integers(block, columns)) is not None:
                return integers
            if self._separator == SPACES:
                return self._checked(self._words(block, columns), columns)
            if not any(block.holds(odd.encode()) for odd in ' \t"' if odd != self._separator):
                with suppress(RowError, _ShapeError):  # The cause may be only an empty row.
                    return self._checked(self._fields(block.data[: block.size + 1], columns), columns)
            return self._checked(self._fields(self._tidied(block), columns), columns)
        except RowError as error:
            row, cause = next(islice(self._rows(block), error.row, None)), str(error)
        except _ShapeError:
            row = next(row for row in self._rows(block) if row.problem or len(row.fields) != self.width)
            cause = row.problem or self._wrong_width(block, row)
        raise error_at(self.file, block.offset + row.start, cause)

    def _slots(self, columns: Columns) -> Array:
        slots = np.full(self.width, -1)
        slots[list(columns.positions)] = range(len(columns.positions))
        return slots

    def _integers(self, block: Block, columns: Columns) -> list[pa.Array] | None:
        values = np.empty((len(columns.positions), _most_rows(block)), np.int64)
        separator = tokenizer.ANY_BLANK if self._separator == SPACES else ord(self._separator)
        rows = tokenizer.read_integers(block.data, block.size, separator, self._slots(columns), values)
        return None if rows == tokenizer.REJECTED else [as_arrow(column[:rows]) for column in values]

    def _words(self, block: Block, columns: Columns) -> list[pa.Array]:
        offsets = np.empty((len(columns.positions), _most_rows(block) + 1), np.int64)
        offsets[:, 0] = 0
        texts = np.empty((len(columns.positions), block.size), np.uint8)
        rows = tokenizer.split_words(block.data, block.size, self._slots(columns), offsets, texts)
        if rows == tokenizer.REJECTED:
            raise _ShapeError
        return [
            as_strings(ends[: rows + 1], text[: ends[rows]].copy()) for ends, text in zip(offsets, texts, strict=True)
        ]

    def _tidied(self, block: Block) -> Array:
        tidy = np.empty(block.size + 1, np.uint8)
        size = tokenizer.tidy_rows(block.data, block.size, ord(self._separator), tidy)
        if size == tokenizer.REJECTED:
            raise _ShapeError
        return tidy[:size]

    def _fields(self, data: Array, columns: Columns) -> list[pa.Array]:
        if len(data) == 0:
            return [pa.nulls(0, pa.large_string())] * len(columns.positions)
        if data[:3].tobytes() == codecs.BOM_UTF8:  # Arrow would drop it here, but not in mid-block.
            data = np.insert(data, 0, ord("\n"))
        names = [str(position) for position in range(self.width)]
        wanted = [names[position] for position in columns.positions]
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(data)),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                csv.ParseOptions(delimiter=self._separator, newlines_in_values=True),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.large_string()),
                    include_columns=wanted,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            raise _ShapeError from None
        return [as_array(column) for column in table.columns]

    def _checked(self, texts: list[pa.Array], columns: Columns) -> list[pa.Array]:
        ids = [ids_from_text(texts[slot], self.label(at), self._sample(at)) for slot, at in enumerate(columns.ids)]
        self._refuse_second_header(ids, columns)
        if columns.weight is None:
            return ids
        label, sample = self.label(columns.weight), self._sample(columns.weight)
        weights = weights_from_text(texts[-1], label, sample, self._separator == ";")
        refuse_nan(ids, weights)
        return [*ids, weights]

    def _refuse_second_header(self, ids: list[pa.Array], columns: Columns) -> None:
        names = [self.names[position] for position in columns.ids] if self.names else []
        # A column of weights refuses a header by itself, so there `a,b` may also be an edge.
        were_asked = len(names) == 2 and columns.weight is None and self._names_columns(names)
        if (were_asked or usual_pairs(names)) and all(column.type == pa.large_string() for column in ids):
            repeats = (pc.equal(column, string_scalar(name)) for column, name in zip(ids, names, strict=True))
            if (row := first_true(pc.and_(*repeats))) is not None:
                raise RowError(row, "the header is repeated; give files that were joined as separate inputs")

    def _rows(self, block: Block) -> Iterator[Row]:
        return split_rows(bytes(block.buffer[: block.size]), self._separator)

    def _wrong_width(self, block: Block, row: Row) -> str:
        text = block.buffer[row.start : row.stop].decode(errors="replace")
        model = "header" if self.names else "first row"
        count = f"{len(row.fields)} field{'s' * (len(row.fields) != 1)}"
        return f"{shown(text)} has {count}, but the {model} has {self.width}"


def _most_rows(block: Block) -> int:
    text = block.data[: block.size]
    return 1 + sum(int(np.count_nonzero(text == ord(end))) for end in (b"\n", b"\r") if block.holds(end))
