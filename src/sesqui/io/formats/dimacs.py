"""DIMACS: `p sp n m` above arcs `a u v w`, or `p edge n m` above edges `e u v`. PACE's variant has no letters."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import string_scalar
from sesqui.io.formats.numbered import NumberedTable, head_rows, header_numbers, refuse_too_short
from sesqui.io.places.input_file import InputFile
from sesqui.io.table import Columns
from sesqui.io.text import tokenizer
from sesqui.io.text.blocks import Block, error_at
from sesqui.io.text.rows import SPACES
from sesqui.io.text.table import split_texts
from sesqui.io.values import RowError, first_true
from sesqui.runtime.arrays import Array

_FORM = "p sp vertices arcs"
_FLOW_PROBLEMS = ("max", "min", "asn")


class DimacsTable(NumberedTable):
    def __init__(self, file: InputFile) -> None:
        rows = (row for row in head_rows(file) if not row.fields[0].startswith("c"))
        header = next(rows, None)
        if header and header.fields[0] != "p":
            raise error_at(file, header.start, f"expected the header, `{_FORM}`, before anything but comments")
        vertices, edges = header_numbers(file, header, _FORM, range(2, 3), skipped=2)
        assert header is not None
        problem = header.fields[1]
        if problem in _FLOW_PROBLEMS:
            raise error_at(file, header.start, f"`p {problem}` is a flow problem; only `p sp` and `p edge` are read")
        refuse_too_short(file, header, edges, "edges", 2)
        first = next((row.fields for row in rows), ["a" if problem == "sp" else "e"])
        self._letter = "" if first[0].isdecimal() else "a" if problem == "sp" or first[0] == "a" else "e"
        names = [""] * bool(self._letter) + ["source", "target"]
        has_weights = len(first) > len(names) or (problem == "sp" and len(first) < len(names))
        super().__init__(file, header, names + ["weight"] * has_weights, (vertices, vertices), edges)
        self.format, self.directed = f"DIMACS (p {problem})", problem == "sp" or self._letter == "a"

    def decode(self, block: Block, columns: Columns) -> list[pa.Array]:
        if block.holds(b"c"):  # Comments get the mark that the tokenizer knows.
            data = block.data
            marks = np.flatnonzero(data[: block.size] == ord("c"))
            data[marks[(marks == 0) | (data[marks - 1] <= ord(" "))]] = ord("%")
        return super().decode(block, columns)

    def slots(self, columns: Columns) -> Array:
        slots = super().slots(columns)
        if self._letter:
            slots[0] = -ord(self._letter)
        return slots

    def split(self, block: Block, columns: Columns) -> list[pa.Array]:
        if self._letter:
            (letters,) = split_texts(block, SPACES, np.array([0] + [tokenizer.SKIPPED] * (self.width - 1)))
            if (row := first_true(pc.not_equal(letters, string_scalar(self._letter)))) is not None:
                raise RowError(row, f"expected a line that starts with `{self._letter}` or `c`")
        return super().split(block, columns)
