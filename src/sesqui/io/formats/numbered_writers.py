"""Writing the formats that number their vertices from 1. They take sorted rows whose vertices count from 0."""

from itertools import pairwise
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import as_arrow, string_scalar
from sesqui.io.text.lines import TEXT_ROWS, joined, plain_lines, write_text
from sesqui.runtime.arrays import Array, cut_evenly


class NumberedRows(NamedTuple):
    offsets: Array
    neighbours: Array
    weights: Array | None
    weight_type: np.dtype[np.number] | None
    """What the weights are written as."""

    @property
    def vertices(self) -> int:
        return len(self.offsets) - 1

    def ranges(self) -> list[tuple[int, int]]:
        work = self.offsets + np.arange(len(self.offsets))
        return list(pairwise(cut_evenly(work, work[-1] // TEXT_ROWS + 1).tolist()))

    def entries(self, first: int, last: int) -> list[pa.Array]:
        """The neighbours in some rows, and their weights if there are any."""
        some = slice(self.offsets[first], self.offsets[last])
        weights = [] if self.weights is None else [as_arrow(self.weights[some].astype(self.weight_type))]
        return [as_arrow(self.neighbours[some] + np.uint32(1)), *weights]


def _write_entries(
    file: BinaryIO, packing: str, head: str, rows: NumberedRows, before: list[str], after: list[str]
) -> None:
    def text_of(bounds: tuple[int, int]) -> memoryview:
        sources = np.repeat(np.arange(*bounds) + 1, np.diff(rows.offsets[bounds[0] : bounds[1] + 1]))
        return plain_lines([*before, as_arrow(sources), *rows.entries(*bounds), *after], " ")

    ranges = [(first, last) for first, last in rows.ranges() if rows.offsets[first] < rows.offsets[last]]
    write_text(file, packing, head.encode(), text_of, ranges)


def write_matrix_market(file: BinaryIO, packing: str, rows: NumberedRows, directed: bool) -> None:
    """Of an undirected graph, `rows` hold the lower triangle."""
    field = "pattern" if rows.weight_type is None else "real" if rows.weight_type.kind == "f" else "integer"
    banner = f"%%MatrixMarket matrix coordinate {field} {'general' if directed else 'symmetric'}"
    _write_entries(file, packing, f"{banner}\n{rows.vertices} {rows.vertices} {len(rows.neighbours)}\n", rows, [], [])


def write_dimacs(file: BinaryIO, packing: str, rows: NumberedRows, as_arcs: bool) -> None:
    """An arc must have a length, which is 1 where there are no weights."""
    head = f"p {'sp' if as_arcs else 'edge'} {rows.vertices} {len(rows.neighbours)}\n"
    _write_entries(file, packing, head, rows, ["a" if as_arcs else "e"], ["1"] * (as_arcs and rows.weights is None))


def write_metis(file: BinaryIO, packing: str, rows: NumberedRows) -> None:
    """`rows` hold each edge at both its ends, and no loops."""

    def text_of(bounds: tuple[int, int]) -> memoryview:
        offsets = rows.offsets[bounds[0] : bounds[1] + 1]
        lists = pa.LargeListArray.from_arrays(as_arrow(offsets - offsets[0]), joined(rows.entries(*bounds), " "))
        return plain_lines([pc.binary_join(lists, string_scalar(" "))], "")

    head = f"{rows.vertices} {len(rows.neighbours) // 2}{'' if rows.weights is None else ' 001'}\n"
    write_text(file, packing, head.encode(), text_of, rows.ranges())
