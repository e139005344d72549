"""What happens to one edge and to one vertex. Every traversal is a loop around these steps.

The program's functions are late-bound globals here, so each kernel is written once and compiled per program.
Only one thread writes a given vertex in a given phase, so no step needs an atomic form.
"""

from typing import Any, NamedTuple

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import clear_bit, has_bit, set_bit
from sesqui.runtime.jit import late_bound
from sesqui.runtime.primitives import as_item, first_field, float_bits, load, prefetch, store

vertex_at = late_bound("vertex_at")
scatter = late_bound("scatter")
gather = late_bound("gather")
combine = late_bound("combine")
apply = late_bound("apply")
settled = late_bound("settled")
priority = late_bound("priority")
ANY_WILL_DO = late_bound("any_will_do")
MONOTONE = late_bound("monotone")
PRIORITISED = late_bound("prioritised")
PREFERENCE = late_bound("preference")
"""1 where lower totals win and -1 where higher ones do, if totals are screened; otherwise 0."""
SETTLES = late_bound("settles")

SCREENED = 1 << 21
OPEN_SCREEN = np.uint8(255)


class Inbox(NamedTuple):
    """What each vertex has received."""

    totals: Array
    touched: Array
    """A bitmap of the vertices that have a total to apply."""
    open: Array
    """A bitmap of those that are not settled."""
    screens: Array
    """The first `SCREENED` totals, rounded to a byte so that a push finds them in the cache. The rest share a slot."""
    typical_total: float
    """Screens tell totals apart within a factor of 256 of it."""


def weight_at(weights: Array | None, edge: Any) -> float:
    if weights is None:
        return 1.0
    return np.float64(weights[edge])


def contribution(message: Any, weights: Array | None, edge: Any, totals: Array, run: Any) -> Any:
    return as_item(totals, gather(message, weight_at(weights, edge), run))


def can_matter(inbox: Inbox, target: Any, value: Any) -> bool:
    """False for a contribution that would change nothing. It only reads, so any thread may ask."""
    matters = True
    if SETTLES:
        matters &= has_bit(inbox.open, target)
    if MONOTONE:
        total = load(inbox.totals, target)
        matters &= as_item(inbox.totals, combine(total, value)) != total
    return matters


def _coarse(value: Any) -> int:
    """The high bits of a float32, 16 steps per doubling, as an integer that is lower for better totals."""
    bits = float_bits(np.float32(PREFERENCE) * np.float32(value)) >> 19
    return bits ^ (bits >> 12 & 0xFFF)


def _screen(inbox: Inbox, value: Any) -> np.uint8:
    return np.uint8(min(max(_coarse(first_field(value)) - _coarse(inbox.typical_total) + 128, 0), 255))


def _screen_slot(target: Any) -> Any:
    return min(np.uint32(target), np.uint32(SCREENED))


def prefetch_screen(inbox: Inbox, target: Any) -> None:
    prefetch(inbox.screens, _screen_slot(target))


def passes_screen(inbox: Inbox, target: Any, value: Any) -> bool:
    """A cheaper `can_matter`, which lets a few more through."""
    if PREFERENCE:
        return bool(_screen(inbox, value) <= inbox.screens[_screen_slot(target)])
    return can_matter(inbox, target, value)


def deliver(inbox: Inbox, target: Any, value: Any) -> bool:
    """Combine a contribution that can matter into the target's total, and say whether it is the round's first."""
    is_first = not has_bit(inbox.touched, target)
    if MONOTONE or not (ANY_WILL_DO or is_first):
        value = as_item(inbox.totals, combine(load(inbox.totals, target), value))
    store(inbox.totals, target, value)
    if PREFERENCE and target < SCREENED:
        inbox.screens[target] = _screen(inbox, value)
    set_bit(inbox.touched, target)
    return is_first


def apply_total(vertex: Any, index: Any, inbox: Inbox, run: Any) -> bool:
    """Whether the vertex is now active."""
    is_active = bool(apply(vertex, load(inbox.totals, index), run))
    if SETTLES and settled(vertex, run):
        clear_bit(inbox.open, index)
    return is_active


def degree_of(offsets: Array, index: Any) -> int:
    return np.int64(offsets[np.uint64(index) + np.uint64(1)] - offsets[index])  # type: ignore[return-value]
