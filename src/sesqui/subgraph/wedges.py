"""The triangles of one rank's rows, each found once, at its middle vertex.

Indices put hubs first, so every vertex has few lower neighbours. For a *pivot* v, mark its neighbours; then each
higher neighbour u closes a triangle with every marked vertex that stands before v in the row of u.

Where rows have weights, those say whether an edge runs one way or both, and a vertex is credited with that count
for the side of the triangle opposite to it.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.adjacency import Adjacency
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import fetch_add, prefetch, span
from sesqui.runtime.threads import run_ranges, thread_count
from sesqui.subgraph.part import item_or

_AHEAD = np.uint64(12)
_EDGES_PER_TASK = 1 << 17
_TASKS_PER_THREAD = 8
_ONE = np.uint64(1)


class Rows(NamedTuple):
    """An `Adjacency`, as kernels can take it."""

    offsets: Array
    neighbours: Array
    ways: Array | None

    @staticmethod
    def of(rows: Adjacency) -> "Rows":
        return Rows(rows.offsets, rows.neighbours, rows.weights)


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
            for_pivot += item_or(lower.ways, edge, 1)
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
    start: int, stop: int, pivots: Array | None, closing: Rows, upper: Rows, lower: Rows, marks: Array,
    tally: _Tally | None,
) -> int:  # fmt: skip
    total, last = np.uint64(0), np.uint64(len(upper.neighbours) - 1)
    for at in span(start, stop):
        pivot = np.uint32(item_or(pivots, at, at))
        marked = span(closing.offsets[at], closing.offsets[at + _ONE])
        if not len(marked):
            continue
        for edge in marked:
            marks[closing.neighbours[edge]] = item_or(closing.ways, edge, 1)
        for edge in span(upper.offsets[pivot], upper.offsets[pivot + _ONE]):
            higher = upper.neighbours[edge]
            if higher > pivot:
                prefetch(lower.offsets, max(pivot, upper.neighbours[min(edge + _AHEAD + _AHEAD, last)]))
                prefetch(lower.neighbours, lower.offsets[max(pivot, upper.neighbours[min(edge + _AHEAD, last)])])
                total += _count_marked(lower, higher, pivot, item_or(upper.ways, edge, 1), marks, tally)
        for edge in marked:
            marks[closing.neighbours[edge]] = 0
            _hand_in(tally, closing.neighbours[edge])
    return int(total)


class Wedges:
    """`lower` has each vertex's lower neighbours, and `upper` its higher ones. Whole sorted rows serve as both."""

    def __init__(self, lower: Adjacency, upper: Adjacency, by_vertex: bool) -> None:
        self._lower, self._upper = lower, upper
        self._longest = int(lower.degrees().max(initial=0)) if by_vertex else 0
        self._idle: deque[tuple[Array, _Tally | None]] = deque()
        self.total = 0
        self.credit = np.zeros(lower.rows, np.int64) if by_vertex else None

    def close(self, closing: Adjacency, pivots: Array | None = None) -> None:
        """`closing` has a row for each of `pivots`, or of all vertices. One past the last index is any stranger."""
        edges = len(self._upper.neighbours)
        pieces = edges // _EDGES_PER_TASK + min(_TASKS_PER_THREAD * thread_count(), edges >> 12) + 1
        ranges = (self._upper if pivots is None else closing).row_ranges(pieces)
        self.total += sum(run_ranges(self._close_some, ranges, Rows.of(closing), pivots))

    def _close_some(self, start: int, stop: int, closing: Rows, pivots: Array | None) -> int:
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = self._new_scratch()
        rows = Rows.of(self._upper), Rows.of(self._lower)
        found = _close_wedges(start, stop, pivots, closing, *rows, *scratch)
        self._idle.append(scratch)
        return found

    def _new_scratch(self) -> tuple[Array, _Tally | None]:
        marks = np.zeros(self._lower.rows + 1, np.uint8)
        if self.credit is None:
            return marks, None
        return marks, _Tally(self.credit, np.empty(self._longest + 1, np.uint64), np.zeros(len(marks), np.uint32))
