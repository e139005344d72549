"""Summing the weights of edges by the label of their far ends, in a table as small as the rows allow.

A table by label would leave the cache on every access. This one is hashed, unless the labels are that few anyway.
"""

from typing import Any, NamedTuple

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.primitives import ahead, prefetch, span
from sesqui.subgraph.part import item_or

_LEAST_SLOTS = 512
_SLOTS_PER_LABEL = 4
_AHEAD = 16
_ONE = np.uint64(1)


class Rows(NamedTuple):
    """Row `r` holds `neighbours[starts[r]:stops[r]]`, in any order. An edge is in the rows of both its ends."""

    starts: Array
    stops: Array
    neighbours: Array
    weights: Array
    """Integers, so that no sum depends on its order. Empty where every edge weighs 1."""


class Tally(NamedTuple):
    """One thread's table. It is all zeros between uses."""

    keys: Array
    """By slot: its label plus 1."""
    sums: Array
    used: Array
    """The slots that have a label."""


def new_tally(label_count: int) -> Tally:
    """Only as much of it is ever touched as the longest sum needs."""
    return Tally(
        np.zeros(label_count, np.uint32), np.zeros(label_count, np.int64), np.empty(label_count + 1, np.uint32)
    )


def hashing_for(edges: Any, label_count: int) -> tuple[Any, Any]:
    """The factor and the mask that turn a label into a slot, for a sum over so many edges."""
    slots = _LEAST_SLOTS
    while slots < _SLOTS_PER_LABEL * edges:
        slots *= 2
    if slots > label_count:
        return np.uint64(1 << 32), np.uint64(0xFFFFFFFF)
    return np.uint64(0x9E3779B97F4A7C15), np.uint64(slots - 1)


def slot_of(tally: Tally, hashing: tuple[Any, Any], label: Any) -> Any:
    """The label's slot, or the free one that it would get."""
    factor, mask = hashing
    slot = (np.uint64(label) * factor >> np.uint64(32)) & mask
    while (tally.keys[slot] != 0) & (tally.keys[slot] != np.uint64(label) + _ONE):
        slot = (slot + _ONE) & mask
    return slot


def weight_at(rows: Rows, edge: Any) -> Any:
    return np.int64(rows.weights[edge]) if len(rows.weights) else np.int64(1)


def add_row(
    tally: Tally, hashing: tuple[Any, Any], count: Any, rows: Rows, row: Any, labels: Array, fences: Array | None
) -> Any:
    """Add a row to a table with `count` labels, and return their new count.

    With `fences`, loops are left out; and so are the edges between two fences, unless the array is empty.
    """
    stop, is_fenced = rows.stops[row], _has_items(fences)
    fence = item_or(fences, row, 0) if is_fenced else 0
    for edge in span(rows.starts[row], stop):
        neighbour, soon = rows.neighbours[edge], rows.neighbours[ahead(edge, _AHEAD, stop)]
        if is_fenced and item_or(fences, neighbour, 0) != fence:
            continue
        if fences is not None and neighbour == row:
            continue
        prefetch(labels, soon)
        label = labels[neighbour]
        slot = slot_of(tally, hashing, label)
        tally.used[np.uint64(count)] = slot
        count += tally.keys[slot] == 0
        tally.keys[slot] = label + np.uint32(1)
        tally.sums[slot] += weight_at(rows, edge)
    return count


def _has_items(values: Array | None) -> bool:
    if values is None:
        return False
    return len(values) > 0


def pop_sum(tally: Tally, position: Any) -> tuple[Any, Any]:
    """Take out the label that was met in this position, and its sum."""
    slot = tally.used[position]
    label, total = np.uint32(tally.keys[slot] - np.uint32(1)), tally.sums[slot]
    tally.keys[slot], tally.sums[slot] = 0, 0
    return label, total


def prefetch_rows(rows: Rows, order: Array, at: Any, stop: Any) -> None:
    """For a loop over the rows in `order`."""
    prefetch((rows.starts, rows.stops), order[ahead(at, 8, stop)])
    prefetch((rows.neighbours, rows.weights), rows.starts[order[ahead(at, 4, stop)]])
