"""Rows in which each vertex has its lower neighbours first, in ascending order."""

from typing import Any

import numpy as np

from sesqui.graph.adjacency import Adjacency, Rows
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import prefetch, span
from sesqui.runtime.threads import run_ranges, split

_AHEAD = np.uint64(32)
_ONE = np.uint64(1)


def prefetch_rows(upper: Rows, lower: Rows, pivot: Any, edge: Any) -> None:
    last = np.uint64(len(upper.neighbours) - 1)
    prefetch(lower.offsets, max(pivot, upper.neighbours[min(edge + _AHEAD + _AHEAD, last)]))
    prefetch(lower.neighbours, lower.offsets[max(pivot, upper.neighbours[min(edge + _AHEAD, last)])])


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
    run_ranges(
        _renumber, rows.row_ranges(len(split(len(neighbours))) or 1), rows.for_kernels(), places, offsets, neighbours
    )
    return Adjacency(offsets, neighbours, None)
