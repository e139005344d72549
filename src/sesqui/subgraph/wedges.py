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
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import fetch_add, prefetch, span
from sesqui.runtime.threads import run_ranges, run_tasks, split, thread_count
from sesqui.subgraph.part import item_or

_AHEAD = np.uint64(32)
_EDGES_PER_TASK = 1 << 17
_TASKS_PER_THREAD = 8
_MOST_MEAN_DEGREE_TO_SIFT = 4
_SHARED_MARKS = np.uint32(1 << 15)
_LEAST_ROWS_TO_SIEVE = 1 << 19
_LONGEST_ROW_TO_SIEVE = 128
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


def _prefetch_rows(upper: Rows, lower: Rows, pivot: Any, edge: Any) -> None:
    last = np.uint64(len(upper.neighbours) - 1)
    prefetch(lower.offsets, max(pivot, upper.neighbours[min(edge + _AHEAD + _AHEAD, last)]))
    prefetch(lower.neighbours, lower.offsets[max(pivot, upper.neighbours[min(edge + _AHEAD, last)])])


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
            marks[min(closing.neighbours[edge], pivot)] = item_or(closing.ways, edge, 1)
        for edge in span(upper.offsets[pivot], upper.offsets[pivot + _ONE]):
            _prefetch_rows(upper, lower, pivot, edge)
            higher = upper.neighbours[edge]
            if higher > pivot:
                total += _count_marked(lower, higher, pivot, item_or(upper.ways, edge, 1), marks, tally)
        for edge in marked:
            marks[min(closing.neighbours[edge], pivot)] = 0
            _hand_in(tally, min(closing.neighbours[edge], pivot))
    return int(total)


@kernel
def _sift(offsets: Array, neighbours: Array, first: np.uint64, steps: Array, prints: Array, may_close: Array) -> None:
    """Flag the pivots that may close a triangle with the rows from `first` on, which `offsets` are those of.

    A row's *print* has a bit for each lower neighbour, modulo 64. One flat loop takes all edges, since the ends of
    short rows cannot be predicted. The last print is full, and stands for every row that is not among these.
    """
    base, beyond = np.uint64(offsets[0]), np.uint64(len(prints) - 1)
    for later in span(1, len(offsets)):
        steps[np.uint64(offsets[later]) - base] = later
    row = seen = np.uint64(0)
    for at in span(0, len(steps) - 1):
        seen *= np.uint64(steps[at] == 0)
        row = np.maximum(row, np.uint64(steps[at]))
        neighbour = np.uint64(neighbours[base + at])
        is_lower = np.uint64(neighbour < first + row)
        if (seen & prints[min(neighbour - first, beyond)]) * is_lower:
            may_close[neighbour] = True
        seen |= is_lower << (neighbour & np.uint64(63))
        prints[row] = seen


@kernel
def _sieve(start: int, stop: int, upper: Rows, lower: Rows, may_close: Array, marks: Array) -> None:
    """Like `_close_wedges`, but vertices share a few marks, which stay in the cache. The first hit flags a pivot."""
    for pivot in span(start, stop):
        marked = span(lower.offsets[pivot], lower.offsets[pivot + _ONE])
        for edge in marked:
            marks[lower.neighbours[edge] % _SHARED_MARKS] |= lower.neighbours[edge] < pivot
        hits = 0
        for edge in span(upper.offsets[pivot], upper.offsets[pivot + _ONE]):
            _prefetch_rows(upper, lower, pivot, edge)
            if upper.neighbours[edge] > pivot and not hits:
                at = np.uint64(lower.offsets[upper.neighbours[edge]])
                while lower.neighbours[at] < pivot:
                    hits += marks[lower.neighbours[at] % _SHARED_MARKS]
                    at += _ONE
        may_close[pivot] = hits > 0
        for edge in marked:
            marks[lower.neighbours[edge] % _SHARED_MARKS] = 0


def _sieved_pivots(upper: Adjacency, lower: Adjacency, ranges: list[tuple[int, int]]) -> Array:
    may_close = np.empty(lower.rows, np.bool_)
    shared = Rows.of(upper), Rows.of(lower), may_close
    run_tasks(lambda rows: _sieve(*rows, *shared, np.zeros(_SHARED_MARKS, np.uint8)), ranges)
    return np.flatnonzero(may_close)


def _likely_pivots(lower: Adjacency) -> Array:
    may_close = np.zeros(lower.rows, np.bool_)

    def sift(start: int, stop: int) -> None:
        offsets = lower.offsets[start : stop + 1]
        steps, prints = np.zeros(offsets[-1] - offsets[0] + 1, np.uint32), np.zeros(len(offsets), np.uint64)
        prints[-1] = ~np.uint64(0)
        _sift(offsets, lower.neighbours, np.uint64(start), steps, prints, may_close)

    run_ranges(sift, lower.row_ranges(len(lower.neighbours) // _EDGES_PER_TASK + 1))
    return np.flatnonzero(may_close)


@kernel
def _renumber(start: int, stop: int, rows: Rows, places: Array, offsets: Array, neighbours: Array) -> None:
    """Sorting the lower neighbours by insertion costs no more than the scans of them that follow."""
    for row in span(start, stop):
        own = places[row]
        first = lower = offsets[own]
        higher = offsets[own + _ONE]
        for edge in span(rows.offsets[row], rows.offsets[row + _ONE]):
            place = places[rows.neighbours[edge]]
            if place >= own:
                at = higher = higher - 1
            else:
                at, lower = lower, lower + 1
                while at > first and neighbours[np.uint64(at - 1)] > place:
                    neighbours[np.uint64(at)] = neighbours[np.uint64(at - 1)]
                    at -= 1
            neighbours[np.uint64(at)] = place


def renumbered(rows: Adjacency, places: Array) -> Adjacency:
    """Whole rows by place. Only the lower neighbours, which come first, are sorted."""
    offsets, neighbours = starts_of(take(rows.degrees(), inverse(places))), np.empty_like(rows.neighbours)
    run_ranges(_renumber, rows.row_ranges(len(split(len(neighbours))) or 1), Rows.of(rows), places, offsets, neighbours)
    return Adjacency(offsets, neighbours, None)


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
        lower, upper = self._lower, self._upper
        if len(lower.neighbours) <= _MOST_MEAN_DEGREE_TO_SIFT * lower.rows:
            pivots = _likely_pivots(lower)
        elif lower.rows >= _LEAST_ROWS_TO_SIEVE and upper.degrees().max() <= _LONGEST_ROW_TO_SIEVE:
            pivots = _sieved_pivots(upper, lower, upper.row_ranges(self._pieces))
        else:
            return self._close(upper.row_ranges(self._pieces), None, None, lower)
        return self._close(split(len(pivots), item_cost=16), pivots, pivots, lower)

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
        arguments = pivots, rows, *map(Rows.of, (closing, self._upper, self._lower))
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
