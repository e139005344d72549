"""Where triangles are rare, cheap tests rule out most vertices as the middle of one."""

import numpy as np

from sesqui.graph.adjacency import Adjacency, Rows
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_ranges, run_tasks
from sesqui.subgraph.triangles.oriented import prefetch_rows

_EDGES_PER_TASK = 1 << 17
_MOST_MEAN_DEGREE_TO_SIFT = 4
_SHARED_MARKS = np.uint32(1 << 15)
_LEAST_ROWS_TO_SIEVE = 1 << 19
_LONGEST_ROW_TO_SIEVE = 128
_ONE = np.uint64(1)


def likely_pivots(upper: Adjacency, lower: Adjacency) -> Array | None:
    """None where no test would pay."""
    if len(lower.neighbours) <= _MOST_MEAN_DEGREE_TO_SIFT * lower.rows:
        return _sifted_pivots(lower)
    if lower.rows >= _LEAST_ROWS_TO_SIEVE and upper.degrees().max() <= _LONGEST_ROW_TO_SIEVE:
        return _sieved_pivots(upper, lower)
    return None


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
            prefetch_rows(upper, lower, pivot, edge)
            if upper.neighbours[edge] > pivot and not hits:
                at = np.uint64(lower.offsets[upper.neighbours[edge]])
                while lower.neighbours[at] < pivot:
                    hits += marks[lower.neighbours[at] % _SHARED_MARKS]
                    at += _ONE
        may_close[pivot] = hits > 0
        for edge in marked:
            marks[lower.neighbours[edge] % _SHARED_MARKS] = 0


def _sieved_pivots(upper: Adjacency, lower: Adjacency) -> Array:
    may_close = np.empty(lower.rows, np.bool_)
    ranges = upper.row_ranges(len(upper.neighbours) // _EDGES_PER_TASK + 1)
    shared = upper.for_kernels(), lower.for_kernels(), may_close
    run_tasks(lambda rows: _sieve(rows[0], rows[1], *shared, np.zeros(_SHARED_MARKS, np.uint8)), ranges)
    return np.flatnonzero(may_close)


def _sifted_pivots(lower: Adjacency) -> Array:
    may_close = np.zeros(lower.rows, np.bool_)

    def sift(start: int, stop: int) -> None:
        offsets = lower.offsets[start : stop + 1]
        steps, prints = np.zeros(offsets[-1] - offsets[0] + 1, np.uint32), np.zeros(len(offsets), np.uint64)
        prints[-1] = ~np.uint64(0)
        _sift(offsets, lower.neighbours, np.uint64(start), steps, prints, may_close)

    run_ranges(sift, lower.row_ranges(len(lower.neighbours) // _EDGES_PER_TASK + 1))
    return np.flatnonzero(may_close)
