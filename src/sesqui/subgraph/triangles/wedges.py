"""The triangles of one rank's rows, each found once, at its middle vertex.

Indices put hubs first, so every vertex has few lower neighbours. For a *pivot* v, mark its neighbours; then each
higher neighbour u closes a triangle with every marked vertex that stands before v in the row of u.

Where rows have weights, those say whether an edge runs one way or both, and a vertex is credited with that count
for the side of the triangle opposite to it.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.adjacency import Adjacency, Rows
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import fetch_add, span
from sesqui.runtime.threads import run_ranges, split, thread_count
from sesqui.subgraph.part import item_or
from sesqui.subgraph.triangles.oriented import prefetch_rows
from sesqui.subgraph.triangles.sieves import likely_pivots

_EDGES_PER_TASK = 1 << 17
_TASKS_PER_THREAD = 8
_ONE = np.uint64(1)


class _Tally(NamedTuple):
    """Where triangles are credited to their corners. The last two are one thread's own."""

    credit: Array
    closing_edges: Array
    hits: Array


def _count_marked(lower: Rows, higher: Any, pivot: Any, ways: Any, marks: Array, tally: _Tally | None) -> Any:
    """The pivot is in the row, and ends the scan."""
    found, edge = np.uint64(0), np.uint64(lower.offsets[higher])
    if tally is None:
        while lower.neighbours[edge] < pivot:
            found += np.uint64(marks[lower.neighbours[edge]])
            edge += _ONE
        return found
    while lower.neighbours[edge] < pivot:
        tally.closing_edges[found] = edge
        found += np.uint64(marks[lower.neighbours[edge]] != 0)
        edge += _ONE
    if found:
        for_higher = for_pivot = 0
        for at in span(0, found):
            edge = tally.closing_edges[at]
            tally.hits[lower.neighbours[edge]] += ways
            for_higher += marks[lower.neighbours[edge]]
            for_pivot += item_or(lower.weights, edge, 1)
        fetch_add(tally.credit, higher, for_higher)
        fetch_add(tally.credit, pivot, for_pivot)
    return found


def _hand_in(tally: _Tally | None, vertex: Any) -> None:
    if tally is not None:  # noqa: SIM102 (Numba drops only a plain test for None.)
        if tally.hits[vertex]:
            fetch_add(tally.credit, vertex, tally.hits[vertex])
            tally.hits[vertex] = 0


@kernel
def _close_wedges(
    start: int, stop: int, pivots: Array | None, rows: Array | None, closing: Rows, upper: Rows, lower: Rows,
    marks: Array, tally: _Tally | None,
) -> int:  # fmt: skip
    total = np.uint64(0)
    for at in span(start, stop):
        pivot, row = np.uint32(item_or(pivots, at, at)), np.uint64(item_or(rows, at, at))
        marked = span(closing.offsets[row], closing.offsets[row + _ONE])
        if not len(marked):
            continue
        for edge in marked:  # No scan reaches the pivot, so its own mark takes those of all higher vertices.
            marks[min(closing.neighbours[edge], pivot)] = item_or(closing.weights, edge, 1)
        for edge in span(upper.offsets[pivot], upper.offsets[pivot + _ONE]):
            prefetch_rows(upper, lower, pivot, edge)
            higher = upper.neighbours[edge]
            if higher > pivot:
                total += _count_marked(lower, higher, pivot, item_or(upper.weights, edge, 1), marks, tally)
        for edge in marked:
            marks[min(closing.neighbours[edge], pivot)] = 0
            _hand_in(tally, min(closing.neighbours[edge], pivot))
    return int(total)


class Wedges:
    """`lower` has each vertex's lower neighbours, and `upper` its higher ones. Whole sorted rows serve as both."""

    def __init__(self, lower: Adjacency, upper: Adjacency, by_vertex: bool) -> None:
        self._lower, self._upper = lower, upper
        self._longest = int(lower.degrees().max(initial=0)) if by_vertex else 0
        self._idle: deque[tuple[Array, _Tally | None]] = deque()
        self.total = 0
        self.credit = np.zeros(lower.rows, np.int64) if by_vertex else None

    def close_own(self) -> None:
        """Count the triangles whose three sides are all in these rows."""
        if (pivots := likely_pivots(self._upper, self._lower)) is None:
            self._close(self._upper.row_ranges(self._pieces), None, None, self._lower)
        else:
            self._close(split(len(pivots), item_cost=16), pivots, pivots, self._lower)

    def close_with(self, pivots: Array, closing: Adjacency) -> None:
        """Count those with a side in `closing`, which has a row for each pivot. It may name indices past the last."""
        self._close(closing.row_ranges(self._pieces), pivots, None, closing)

    @property
    def _pieces(self) -> int:
        edges = len(self._upper.neighbours)
        return edges // _EDGES_PER_TASK + min(_TASKS_PER_THREAD * thread_count(), edges >> 12) + 1

    def _close(
        self, ranges: list[tuple[int, int]], pivots: Array | None, rows: Array | None, closing: Adjacency
    ) -> None:
        arguments = pivots, rows, *map(Adjacency.for_kernels, (closing, self._upper, self._lower))
        self.total += sum(run_ranges(self._close_some, ranges, *arguments))

    def _close_some(self, start: int, stop: int, *arguments: Any) -> int:
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = self._new_scratch()
        found = _close_wedges(start, stop, *(arguments + scratch))
        self._idle.append(scratch)
        return found

    def _new_scratch(self) -> tuple[Array, _Tally | None]:
        marks = np.zeros(self._lower.rows, np.uint8)
        if self.credit is None:
            return marks, None
        return marks, _Tally(self.credit, np.empty(self._longest + 1, np.uint64), np.zeros(len(marks), np.uint32))
