"""Matrix Market. The entry in row i and column j is an edge from i to j."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_arrow, as_numpy
from sesqui.io.formats.numbered import NumberedTable, head_rows, header_numbers, refuse_too_short
from sesqui.io.places.input_file import InputFile, Portion
from sesqui.io.table import Columns, Piece, Table, Totals
from sesqui.io.text import tokenizer
from sesqui.io.text.blocks import Block, error_at, walk_blocks
from sesqui.io.text.fields import weights_from_text
from sesqui.io.text.rows import SPACES, Row
from sesqui.io.text.table import ShapeError, split_texts
from sesqui.io.values import RowError, refuse_nan, shown
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError

_BANNER = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*%+ ?MatrixMarket([^\r\n]*)")
_FORM = "%%MatrixMarket matrix coordinate real general"
_SYMMETRIES = {"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}
_FIELDS = ("pattern", "real", "double", "integer", "unsigned-integer")
_NAMES = ["source", "target", "weight"]


def open_matrix(file: InputFile) -> Table:
    if (banner := _BANNER.match(file.read(0, 1024))) is None:
        raise error_at(file, 0, f"a Matrix Market file starts with a line like `{_FORM}`")
    words = banner[1].decode(errors="replace").lower().split()
    kind, storage, field, symmetry = [*words, "", "", "", ""][:4]
    if field == "complex":
        raise InputError(f"{file.path} holds a complex matrix, which is no graph: weights are real numbers")
    is_dense = storage == "array" and field != "pattern"
    if (
        kind != "matrix"
        or not (is_dense or storage == "coordinate")
        or field not in _FIELDS
        or symmetry not in _SYMMETRIES
    ):
        raise error_at(file, 0, f"{shown(' '.join(words))} is not a known kind of matrix; an example is `{_FORM}`")
    header = next(head_rows(file), None)
    form, count = ("rows columns", 2) if is_dense else ("rows columns entries", 3)
    rows, columns, *entries = header_numbers(file, header, form, range(count, count + 1))
    assert header is not None
    if _SYMMETRIES[symmetry] and rows != columns:
        raise error_at(file, header.start, f"a {symmetry} matrix must be square, not {rows} x {columns}")
    table: Table
    if is_dense:
        table = _DenseMatrix(file, header, (rows, columns), _SYMMETRIES[symmetry])
    else:
        refuse_too_short(file, header, entries[0], "entries", 2)
        table = NumberedTable(file, header, _NAMES[: 2 if field == "pattern" else 3], (rows, columns), entries[0])
    table.format = f"Matrix Market ({storage} {field} {symmetry})"
    table.symmetry = _SYMMETRIES[symmetry]
    table.directed = not table.symmetry
    return table


class _DenseMatrix(NumberedTable):
    """One value a line, column after column; of a symmetric matrix only the lower triangle. Zero is no edge."""

    def __init__(self, file: InputFile, header: Row, shape: tuple[int, int], symmetry: int) -> None:
        self._height, columns = shape
        self._entries = self._height * (self._height + symmetry) // 2 if symmetry else self._height * columns
        refuse_too_short(file, header, self._entries, "entries", 1)
        super().__init__(file, header, _NAMES, shape, self._entries)

    def estimated_rows(self) -> None:
        """Any number of the entries may be zero."""

    def check_totals(self, totals: Totals) -> None:
        """`pieces` has counted the entries, zeros included."""

    def pieces(self, portion: Portion, columns: Columns) -> Iterator[Piece]:
        before = 0
        for block, is_mine in walk_blocks(self.file, portion, self.layout.start, SPACES):
            count = tokenizer.count_rows(block.data, block.size)
            if before + count > self._entries:
                extra = self.row_at(block, self._entries - before)
                raise error_at(self.file, block.offset + extra.start, f"the matrix has only {self._entries:,} entries")
            if is_mine:
                yield Piece(partial(self._edges, block, before, columns), block.size)
            before += count
        if portion.stop == portion.size and before < self._entries:
            raise InputError(f"{self.name} is cut short: it has {before:,} of its {self._entries:,} entries")

    def _edges(self, block: Block, before: int, columns: Columns) -> list[pa.Array]:
        try:
            with suppress(ShapeError):
                (texts,) = split_texts(block, SPACES, np.zeros(1, np.int64))
                values = weights_from_text(texts, "the matrix", [], False)
                ends = self._places(np.arange(before, before + len(values)))
                refuse_nan([as_arrow(end) for end in ends], values)
                kept = np.flatnonzero(as_numpy(values))
                found = [*ends, as_numpy(values)]
                return [as_arrow(found[position][kept]) for position in columns.positions]
            row, cause = next(row for row in block.rows(SPACES) if len(row.fields) > 1), "expected one value a line"
        except RowError as error:
            row, cause = self.row_at(block, error.row), str(error)
        raise error_at(self.file, block.offset + row.start, cause)

    def _places(self, entries: Array) -> tuple[Array, Array]:
        """The row and the column, from 1, of the entries with these numbers."""
        if not self.symmetry:
            column, row = np.divmod(entries, max(1, self._height))
            return row + 1, column + 1
        # Columns shrink from `tallest` entries, so those up to any one hold at least half that on average.
        tallest = self._height - (self.symmetry < 0)
        seen = np.arange(min(tallest, 2 * int(entries.max(initial=0)) // max(1, tallest) + 2))
        starts = seen * tallest - seen * (seen - 1) // 2
        column = np.searchsorted(starts, entries, "right") - 1
        return entries - starts[column] + column + (self.symmetry < 0) + 1, column + 1
