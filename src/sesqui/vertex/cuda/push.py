"""Gathering by source, with the work balanced by edges: the frontier's edges are numbered, and each thread takes some.

Many threads reach one target, and the hardware has atomics only for numbers of 4 or 8 bytes. So a total is combined
in one of four ways; see `Delivery`.
"""

from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.device_rows import DeviceRows
from sesqui.runtime.bitmaps import has_bit
from sesqui.runtime.cuda.primitives import (
    WARP,
    atomic_add,
    ballot,
    claim_bit,
    grid_size,
    lane_index,
    shuffle,
    swap_if,
    warp_start,
)
from sesqui.runtime.jit import late_bound
from sesqui.runtime.primitives import as_item, load, store, trailing_zeros
from sesqui.vertex.combiners import ANY, MAX, MIN, SUM
from sesqui.vertex.cuda.board import Board
from sesqui.vertex.program import Program
from sesqui.vertex.steps import can_matter, combine, contribution, degree_of

CLAIMS, ADDS, SWAPS = late_bound("claims"), late_bound("adds"), late_bound("swaps")


class Delivery(Enum):
    CLAIMS = "claims"
    """Any contribution will do, so the thread that marks the target writes its total."""
    ADDS = "adds"
    SWAPS = "swaps"
    """By compare-and-swap, where most contributions lose to the total and so need no turn."""
    MARKS = "marks"
    """The push only marks targets, and a pull over those combines. That serves any type and any combiner."""

    @staticmethod
    def of(program: Program, total_type: np.dtype[Any]) -> "Delivery":
        if program.combine is ANY and not program.monotone:
            return Delivery.CLAIMS
        if total_type.names or total_type.itemsize < 4:
            return Delivery.MARKS
        if program.combine is SUM:
            return Delivery.ADDS
        return Delivery.SWAPS if program.monotone or program.combine in (MIN, MAX) else Delivery.MARKS


class Listing(NamedTuple):
    """The active vertices that have edges, in the order in which their edges are numbered."""

    vertices: Any
    starts: Any
    """The number of each one's first edge."""
    filled: Any
    """One word: how many vertices, above `edge_bits` bits for how many edges. So one atomic reserves both."""
    edge_bits: int


def _walk(word: Any, word_index: Any, place: Any, writes: bool, offsets: Any, listing: Listing) -> Any:
    """The place in the listing after the word's vertices."""
    while word:
        index = (word_index << 6) + trailing_zeros(word)
        word &= word - np.uint64(1)
        degree = degree_of(offsets, index)
        if degree and writes:
            store(listing.vertices, place >> listing.edge_bits, index)
            store(listing.starts, place >> listing.edge_bits, place & ((1 << listing.edge_bits) - 1))
        if degree:
            place += (1 << listing.edge_bits) + degree
    return place


def list_frontier(words: int, offsets: Any, active: Any, listing: Listing) -> None:
    """A thread takes a word of the bitmap, and a warp reserves room for all of its threads."""
    lane = lane_index()
    for first in range(warp_start(), words, grid_size()):
        word = load(active, first + lane) if first + lane < words else np.uint64(0)
        own = _walk(word, first + lane, 0, False, offsets, listing)
        if not ballot(own != 0):
            continue
        up_to_own, step = own, 1
        while step < WARP:
            below = shuffle(up_to_own, max(lane - step, 0))
            up_to_own += below if lane >= step else 0
            step <<= 1
        reserved = atomic_add(listing.filled, 0, up_to_own) if lane == WARP - 1 else 0
        _walk(word, first + lane, shuffle(reserved, WARP - 1) + up_to_own - own, True, offsets, listing)


def _owner(starts: Any, number: Any, low: Any, high: Any) -> Any:
    """The last place from `low` to below `high` whose edges start no later than this one."""
    while high - low > 1:
        middle = (low + high) >> 1
        if load(starts, middle) <= number:
            low = middle
        else:
            high = middle
    return low


def _swap_in(totals: Any, target: Any, value: Any) -> None:
    held = load(totals, target)
    while True:
        wanted = as_item(totals, combine(held, value))
        if wanted == held:
            return
        held, is_swapped = swap_if(totals, target, held, wanted)
        if is_swapped:
            return


def _deliver(board: Board, target: Any, value: Any) -> None:
    """A read may be stale, but a stale total or mark only ever causes needless work."""
    is_first = not has_bit(board.touched, target) and claim_bit(board.touched, target)
    if CLAIMS:
        if is_first:
            store(board.totals, target, value)
    elif ADDS:
        atomic_add(board.totals, target, value)
    elif SWAPS:
        _swap_in(board.totals, target, value)


def push(rows: DeviceRows, listing: Listing, board: Any, run: Any) -> None:
    """Each warp takes an equal run of the edges, whichever vertices they belong to."""
    filled = load(listing.filled, 0)
    listed, edges = filled >> listing.edge_bits, filled & ((1 << listing.edge_bits) - 1)
    per_thread = (edges + grid_size() - 1) // grid_size()
    start = warp_start() * per_thread
    place, limit = 0, listed
    for number in range(start + lane_index(), min(start + WARP * per_thread, edges), WARP):
        place = _owner(listing.starts, number, place, limit)
        limit = min(place + WARP + 1, listed)  # Every listed vertex has an edge, so the next owner is near.
        source = load(listing.vertices, place)
        edge = load(rows.offsets, source) + number - load(listing.starts, place)
        target = load(rows.neighbours, edge)
        value = contribution(load(board.messages, source), rows.weights, edge, board.totals, run)
        if can_matter(board, target, value):
            _deliver(board, target, value)
