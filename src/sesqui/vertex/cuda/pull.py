"""Gathering by target: a block takes a hub, a warp a middling vertex, and a thread a small one.

Each total has one writer, so any combiner works without atomics. Rows are sorted and hubs come first, so the lanes of
a warp read messages that lie close together, and the most read ones stay in the caches.
"""

from typing import Any, NamedTuple

from sesqui.graph.device_rows import DeviceRows, edges_of
from sesqui.runtime.bitmaps import has_bit
from sesqui.runtime.cuda.primitives import (
    BLOCK,
    HUB_DEGREE,
    WARP,
    ballot,
    bits_at,
    block_any,
    block_count,
    block_index,
    claim_bit,
    flip_bits,
    grid_size,
    lane_index,
    load_once,
    shuffle,
    thread_in_block,
    thread_index,
    warp_start,
)
from sesqui.runtime.primitives import as_item, load, store, trailing_zeros
from sesqui.vertex.cuda.board import HAS_FRONTIER, Board, take_in
from sesqui.vertex.steps import combine, contribution


class Partials(NamedTuple):
    """An item for each warp of the grid, through which a block joins its warps' totals."""

    totals: Any
    are_set: Any


# A running total is a pair: whether anything has contributed, and the total, which until then is the identity.


def _joined(board: Board, one: Any, other: Any) -> Any:
    if other[0]:
        return other[0], as_item(board.totals, combine(one[1], other[1]))
    return one


def _with_edge(running: Any, source: Any, edge: Any, rows: DeviceRows, board: Board, run: Any) -> Any:
    if HAS_FRONTIER and not has_bit(board.active, source):
        return running
    value = contribution(load(board.messages, source), rows.weights, edge, board.totals, run)
    return _joined(board, running, (True, value))


def _source(rows: DeviceRows, edge: Any, step: int) -> Any:
    """Where a warp reads together, each line of a row is read once, and should not push messages out of the caches."""
    return load(rows.neighbours, edge) if step == 1 else load_once(rows.neighbours, edge)


def _over_edges(running: Any, edge: Any, stop: Any, step: int, rows: DeviceRows, board: Board, run: Any) -> Any:
    while edge + 3 * step < stop:  # Four reads are under way at once.
        first, second = _source(rows, edge, step), _source(rows, edge + step, step)
        third, fourth = _source(rows, edge + 2 * step, step), _source(rows, edge + 3 * step, step)
        running = _with_edge(running, first, edge, rows, board, run)
        running = _with_edge(running, second, edge + step, rows, board, run)
        running = _with_edge(running, third, edge + 2 * step, rows, board, run)
        running = _with_edge(running, fourth, edge + 3 * step, rows, board, run)
        edge += 4 * step
    while edge < stop:
        running = _with_edge(running, _source(rows, edge, step), edge, rows, board, run)
        edge += step
    return running


def _over_warp(board: Board, running: Any) -> Any:
    step = WARP >> 1
    while step:
        running = _joined(board, running, shuffle(running, lane_index() ^ step))
        step >>= 1
    return running


def _is_wanted(wanted: Any, target: Any) -> bool:
    return has_bit(wanted, target) if HAS_FRONTIER else True


def _finish(board: Board, target: Any, running: Any) -> None:
    if not HAS_FRONTIER:
        store(board.totals, target, running[1])
    elif running[0]:
        take_in(board, target, running[1])


def gather_rows(rows: DeviceRows, wanted: Any, board: Board, partials: Partials, identity: Any, run: Any) -> None:
    """Combine along the edges from active sources into the `wanted` targets; without a frontier, along all edges."""
    nothing, warps = (False, identity), BLOCK // WARP
    for at in range(block_index(), rows.hub_count, block_count()):
        target = load(rows.hubs, at)
        if _is_wanted(wanted, target):
            start, stop = edges_of(rows, target)
            running = _over_warp(board, _over_edges(nothing, start + thread_in_block(), stop, BLOCK, rows, board, run))
            own = thread_index() // WARP
            if lane_index() == 0:
                store(partials.are_set, own, running[0])
                store(partials.totals, own, running[1])
            block_any(False)
            if thread_in_block() == 0:
                for other in range(own + 1, own + warps):
                    running = _joined(board, running, (load(partials.are_set, other), load(partials.totals, other)))
                _finish(board, target, running)
            block_any(False)  # The next hub takes the same partials.
    for at in range(thread_index() // WARP, rows.middling_count, block_count() * warps):
        target = load(rows.middling, at)
        if _is_wanted(wanted, target):
            start, stop = edges_of(rows, target)
            running = _over_warp(board, _over_edges(nothing, start + lane_index(), stop, WARP, rows, board, run))
            if lane_index() == 0:
                _finish(board, target, running)
    for index in range(thread_index(), rows.size, grid_size()):
        if _is_wanted(wanted, index):
            start, stop = edges_of(rows, index)
            if stop - start < WARP:
                _finish(board, index, _over_edges(nothing, start, stop, 1, rows, board, run))


def _is_from_active(rows: DeviceRows, board: Board, edge: Any, stop: Any) -> bool:
    return bool(edge < stop and has_bit(board.active, load(rows.neighbours, edge)))


def _take_edge(rows: DeviceRows, board: Board, edge: Any, target: Any, run: Any) -> None:
    message = load(board.messages, load(rows.neighbours, edge))
    store(board.totals, target, contribution(message, rows.weights, edge, board.totals, run))


def _search_hub(rows: DeviceRows, board: Board, target: Any, run: Any) -> None:
    start, stop = edges_of(rows, target)
    for first in range(start, stop, BLOCK):
        hits = ballot(_is_from_active(rows, board, first + thread_in_block(), stop))
        if hits and lane_index() == trailing_zeros(hits) and claim_bit(board.touched, target):
            _take_edge(rows, board, first + thread_in_block(), target, run)
        if block_any(hits != 0):
            break


def _search_together(rows: DeviceRows, board: Board, start: Any, stop: Any) -> Any:
    """The first edge from an active source, or else `stop`."""
    for first in range(start, stop, WARP):
        hits = ballot(_is_from_active(rows, board, first + lane_index(), stop))
        if hits:
            return first + trailing_zeros(hits)
    return stop


def find_sources(rows: DeviceRows, targets: Any, board: Board, run: Any) -> None:
    """Where any contribution will do, each open vertex stops at its first active source. `targets` have an edge.

    Most find one at once, so a middling vertex tries a few edges alone before its warp helps.
    """
    lane = lane_index()
    for at in range(block_index(), rows.hub_count, block_count()):
        if has_bit(board.open, load(rows.hubs, at)):
            _search_hub(rows, board, load(rows.hubs, at), run)
    for group in range(warp_start(), rows.size, grid_size()):
        seeking = bits_at(board.open, group) & bits_at(targets, group)
        if not seeking:
            continue
        edge = stop = 0
        if seeking >> lane & 1:
            edge, stop = edges_of(rows, group + lane)
        stop = edge if stop - edge >= HUB_DEGREE else stop
        alone = stop if stop - edge < WARP else edge + WARP // 4
        while edge < alone and not has_bit(board.active, load(rows.neighbours, edge)):
            edge += 1
        unfinished = ballot(alone <= edge < stop)
        while unfinished:
            asking = trailing_zeros(unfinished)
            unfinished &= unfinished - 1
            found = _search_together(rows, board, shuffle(edge, asking), shuffle(stop, asking))
            edge = found if lane == asking else edge
        if edge < stop:
            _take_edge(rows, board, edge, group + lane, run)
        reached = ballot(edge < stop)
        if lane == 0:
            flip_bits(board.touched, group, reached)
