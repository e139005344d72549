"""Text formats whose header says that the vertices are 1 to n, and how many edges follow."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_numpy
from sesqui.io.places.input_file import InputFile
from sesqui.io.table import Columns
from sesqui.io.text.blocks import error_at
from sesqui.io.text.head import Layout, read_head
from sesqui.io.text.rows import SPACES, Row, split_rows
from sesqui.io.text.table import TextTable
from sesqui.io.values import RowError, first_failure, refuse_bad_bytes, shown
from sesqui.runtime.errors import InputError

_LEAST_BYTES_PER_NUMBER = 2


def head_rows(file: InputFile) -> Iterator[Row]:
    data, start = read_head(file)
    return split_rows(data, SPACES, start)


def header_numbers(file: InputFile, row: Row | None, form: str, counts: range, skipped: int = 0) -> list[int]:
    """The numbers of a header that should look like `form`, after its first `skipped` words."""
    if row is None:
        raise InputError(f"{file.path} is cut short: it ends before its header, `{form}`")
    words = row.fields[skipped:]
    if len(words) not in counts or not all(re.fullmatch("[0-9]{1,40}", word) for word in words):
        raise error_at(file, row.start, f"expected a header like `{form}`, not {shown(' '.join(row.fields))}")
    return [int(word) for word in words]


def refuse_too_short(file: InputFile, header: Row, count: int, what: str, numbers_each: float) -> None:
    """At once, where the file's size shows it."""
    if not file.is_sequential and count * numbers_each * _LEAST_BYTES_PER_NUMBER > file.size:
        cause = f"the header announces {count:,} {what}, which {file.size:,} bytes cannot hold"
        raise error_at(file, header.start, f"{cause}; the file is cut short, or the header is wrong")


class NumberedTable(TextTable):
    """Rows of two vertex numbers, and perhaps a weight."""

    stands_alone = True
    width_model = "format"

    def __init__(self, file: InputFile, header: Row, names: list[str], shape: tuple[int, int], rows: int) -> None:
        super().__init__(file, Layout(SPACES, names, len(names), header.stop, []))
        first = names.index("source")
        self.declared_vertices, self.declared_rows = {first: shape[0], first + 1: shape[1]}, rows

    def holds_strings(self, columns: Columns) -> bool:
        if set(columns.ids) != set(self.declared_vertices):
            raise InputError(f"{self.name}: the format fixes the two ends; leave out --src and --dst")
        return bool(columns.recipes)

    def ids_from(self, texts: pa.Array, position: int, columns: Columns) -> pa.Array:
        refuse_bad_bytes(texts, self.label(position))
        try:
            return texts.cast(pa.int64())
        except pa.ArrowInvalid:
            row = first_failure(texts, lambda part: part.cast(pa.int64()))
            raise RowError(row, f"{shown(texts[row].as_py())} is not the number of a vertex") from None

    def check_ids(self, ids: list[pa.Array], columns: Columns) -> None:
        for position, column in zip(columns.ids, ids, strict=True):
            numbers, count = as_numpy(column), self.declared_vertices[position]
            if len(numbers) and not 1 <= numbers.min() <= numbers.max() <= count:
                row = int(np.argmax((numbers < 1) | (numbers > count)))
                raise RowError(row, f"vertex {numbers[row]} is outside the header's range, 1 to {count:,}")
