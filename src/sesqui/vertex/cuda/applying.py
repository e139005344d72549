"""Applying totals and scattering on the device, and counting what the host needs to know of the round."""

from typing import Any

import numpy as np

from sesqui.runtime.cuda.primitives import (
    WARP,
    atomic_add,
    ballot,
    bits_at,
    block_index,
    fields_of,
    flip_bits,
    grid_size,
    lane_index,
    shuffle,
    thread_index,
    warp_start,
    warp_sum,
)
from sesqui.runtime.jit import late_bound
from sesqui.runtime.primitives import load, store, trailing_zeros
from sesqui.vertex.cuda.board import Board
from sesqui.vertex.steps import MONOTONE, SETTLES, apply, degree_of, scatter, settled, vertex_at

STARTS = late_bound("starts")
"""`apply` stands for the program's `init`, and is due on every open vertex."""
SUMS = late_bound("sums")
"""How many the program has."""

ACTIVE, ACTIVE_EDGES, SETTLED, FIRST_SUM = range(4)
"""The tallies, all float64, which counts exactly up to 2^53."""
TALLY_COPIES = 16
"""Of each, for the host to add up. Atomics on one address would wait for each other."""


def _tally(tallies: Any, which: int, amount: Any) -> None:
    if ballot(amount != 0):
        total = warp_sum(np.float64(amount))
        if lane_index() == 0:
            atomic_add(tallies, (block_index() & (TALLY_COPIES - 1)) * (FIRST_SUM + SUMS) + which, total)


def _tally_sums(tallies: Any, run: Any) -> None:
    sums = fields_of(run.sums)
    for which in range(SUMS):
        _tally(tallies, FIRST_SUM + which, sums[which])


def apply_all(masters: int, columns: Any, board: Board, tallies: Any, run: Any) -> None:
    """For a program that is always active."""
    for index in range(thread_index(), masters, grid_size()):
        vertex = vertex_at(columns, index)
        apply(vertex, load(board.totals, index), run)
        store(board.messages, index, scatter(vertex, run))
    _tally_sums(tallies, run)


def _apply_one(vertex: Any, index: Any, board: Board, run: Any) -> tuple[bool, bool]:
    """Whether the vertex is now active, and whether it is settled."""
    is_active = bool(apply(vertex, load(board.totals, index), run))
    is_settled = bool(settled(vertex, run))
    if is_active:
        store(board.messages, index, scatter(vertex, run))
    return is_active, is_settled


def apply_touched(
    size: int,
    masters: int,
    columns: Any,
    offsets: Any,
    board: Board,
    filled: Any,
    tallies: Any,
    identity: Any,
    run: Any,
) -> None:
    """Turn the totals into the next frontier. Mirrors only forget theirs, which they have sent.

    Each lane minds the bits of one group of vertices. The warp then takes the groups that have work, a vertex a lane.
    """
    lane = lane_index()
    vertices = edges = closed = 0
    if thread_index() == 0:
        store(filled, 0, 0)
    for start in range(warp_start() * WARP, size, grid_size() * WARP):
        own = start + lane * WARP
        due = was_active = active = closing = 0
        if own < size:
            due, was_active = bits_at(board.open if STARTS else board.touched, own), bits_at(board.active, own)
        groups = ballot(due != 0)
        while groups:
            minder = trailing_zeros(groups)
            groups &= groups - 1
            index, is_due = start + minder * WARP + lane, shuffle(due, minder) >> lane & 1
            is_active = is_settled = False
            if is_due and index < masters:
                is_active, is_settled = _apply_one(vertex_at(columns, index), index, board, run)
            if is_due and not (STARTS or MONOTONE):
                store(board.totals, index, identity)
            if is_active:
                vertices, edges = vertices + 1, edges + degree_of(offsets, index)
            closed += is_settled
            now_active, now_settled = ballot(is_active), ballot(is_settled) if SETTLES else 0
            if lane == minder:
                active, closing = now_active, now_settled
        flip_bits(board.touched, own, 0 if STARTS else due)
        flip_bits(board.active, own, was_active ^ active)
        flip_bits(board.open, own, closing)
    _tally(tallies, ACTIVE, vertices)
    _tally(tallies, ACTIVE_EDGES, edges)
    _tally(tallies, SETTLED, closed)
    _tally_sums(tallies, run)
