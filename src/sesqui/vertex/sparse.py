"""Rounds that push from a listed frontier. They loop inside one kernel, since a road map has thousands.

A push only reads vertices: it puts the contributions that can matter into its thread's outbox. The threads then
meet, and each combines and applies what is for its own lanes. So any combiner works, without atomics.
"""

from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.adjacency import Rows
from sesqui.graph.trace import EDGES, FIRST_DIRECTION, VERTICES
from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import clear_bit
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, fetch_add, load, on_stack, prefetch, span, store
from sesqui.runtime.team import meet
from sesqui.vertex.buckets import (
    Waiting,
    bucket_scale,
    fill_buckets,
    last_bucket_taken,
    next_reach,
    release,
    rework_so_far,
    wait,
)
from sesqui.vertex.lanes import (
    ACTIVE,
    ACTIVE_EDGES,
    CLAIMED,
    EXPORTS,
    OUTBOX,
    TOUCHED,
    UNFINISHED,
    Lanes,
    Outboxes,
    activate,
    counter_sum,
    lane_count,
)
from sesqui.vertex.outboxes import collect, keep_own, sort_by_lane
from sesqui.vertex.steps import (
    MONOTONE,
    PREFERENCE,
    PRIORITISED,
    Inbox,
    apply_total,
    contribution,
    passes_screen,
    prefetch_screen,
    scatter,
    vertex_at,
)

PUSH, APPLY, FILL_BUCKETS, RELEASE = range(4)
_AHEAD = 16
_GROUP = 4
_WORK_PER_ROUND = 64
_SMALL_ROUNDS_IN_A_ROW = 64


class Orders(NamedTuple):
    """What one call does. It loops only if it is given every stage."""

    team: int
    first_stage: int
    last_stage: int
    most_rounds: int
    least_edges: int
    """Return after many rounds in a row with fewer."""
    most_edges: int
    """Return before a round with more."""
    most_work: int
    """Return after about this many edges."""
    keeps_own: bool
    """Whether a thread delivers to its lane while others still push, and so still read the totals."""
    rounds_logged: int
    log_shift: int


def _push(
    team: int, thread: int, rows: Rows, lanes: Lanes, outboxes: Outboxes, inbox: Inbox, run: Any
) -> tuple[int, bool]:
    """Push until the outbox is full or no lane has work left, the thread's own lanes first."""
    targets, values = outboxes.targets[thread, 0], outboxes.values[thread, 0]
    position = outboxes.positions[thread]
    lanes_done, at, stop, edges_done = position[0], position[1], position[2], position[3]
    filled, lane_end = 0, stop
    while filled < OUTBOX // 2 and lanes_done < lane_count(lanes):
        if at == stop:
            share = lane_count(lanes) // team  # A thread's lanes are `team` apart.
            lane = (thread + lanes_done // share) % team + lanes_done % share * team
            count = lanes.counters[lane, ACTIVE]
            claim = max(1, min(256, count * 2048 // (lanes.counters[lane, ACTIVE_EDGES] + 1)))
            claimed = fetch_add(lanes.counters[lane], CLAIMED, claim) if count else 0
            at, stop = (
                lanes.starts[lane] + min(claimed, count),
                lanes.starts[lane] + min(claimed + claim, count),
            )
            lanes_done, lane_end = lanes_done + (at == stop), lanes.starts[lane] + count
            continue
        prefetch(rows.offsets, lanes.active[ahead(at, 2 * _AHEAD, lane_end)])
        prefetch((rows.neighbours, rows.weights), rows.offsets[lanes.active[ahead(at, _AHEAD, lane_end)]])
        source, message = np.uint64(lanes.active[np.uint64(at)]), load(lanes.messages, at)
        first, last = rows.offsets[source] + edges_done, rows.offsets[source + np.uint64(1)]
        end = min(last, first + OUTBOX - _GROUP - filled)
        # The edges whose targets to prefetch: further along a long row, or else those of a later vertex.
        lead = 64 if last - first > 128 else rows.offsets[lanes.active[ahead(at, 2, lane_end)]] - first
        # Fixed groups and no branch on the answer: low degrees cost no wrong guesses, and cache misses overlap.
        for group in range(first, end, _GROUP):
            for step in range(_GROUP):
                edge = ahead(group, step, end)
                target, value = rows.neighbours[edge], contribution(message, rows.weights, edge, values, run)
                if PREFERENCE:
                    prefetch_screen(inbox, rows.neighbours[ahead(edge, lead, len(rows.neighbours))])
                targets[np.uint64(filled)] = target
                store(values, filled, value)
                filled += passes_screen(inbox, target, value) & (group + step < end)
        edges_done = 0 if end == last else edges_done + end - first
        at += end == last
    is_finished = lanes_done == lane_count(lanes)
    position[0], position[1], position[2], position[3] = (
        0 if is_finished else lanes_done,
        at,
        stop,
        edges_done,
    )
    return filled, is_finished


def _apply(
    lane: int,
    masters: int,
    columns: Any,
    offsets: Array,
    lanes: Lanes,
    waiting: Waiting,
    inbox: Inbox,
    run: Any,
) -> None:
    counters = lanes.counters[lane]
    start, stop = lanes.starts[lane], lanes.starts[lane] + counters[TOUCHED]
    counters[ACTIVE] = counters[ACTIVE_EDGES] = counters[TOUCHED] = counters[CLAIMED] = 0
    for at in span(start, stop):
        soon = lanes.touched[ahead(at, _AHEAD, stop)]
        prefetch(columns, soon)
        prefetch(offsets, soon)
        if PRIORITISED:
            prefetch((inbox.totals, waiting.places), soon)
        index = lanes.touched[at]
        if index >= masters:  # A mirror's total stays marked until it is sent.
            continue
        clear_bit(inbox.touched, index)
        vertex = vertex_at(columns, index)
        is_active = apply_total(vertex, index, inbox, run)
        if is_active and PRIORITISED:
            wait(waiting, lanes, lane, index, vertex, offsets, run)
        elif is_active:
            activate(lanes, lane, index, scatter(vertex, run), offsets)


@kernel
def run_rounds(
    thread: int,
    orders: Orders,
    barrier: Array,
    masters: int,
    columns: Any,
    rows: Rows,
    lanes: Lanes,
    outboxes: Outboxes,
    waiting: Waiting,
    inbox: Inbox,
    runs: Array,
    log: Array,
) -> tuple[int, int]:
    """One thread of a team. Returns how many rounds it began, and how many edges they pushed.

    `log` is the rows of a `RoundLog`, with room for `most_rounds`.
    """
    run, team = on_stack(runs[thread]), orders.team
    own_lanes = range(thread, lane_count(lanes), team)
    first_round = run.round
    stage, rounds, pushed, small_rounds = orders.first_stage, 0, 0, 0
    exports = counter_sum(lanes, EXPORTS)
    reach, rework = waiting.reach[0], rework_so_far(lanes)
    lowest, first_step, budget = bucket_scale(waiting, lanes, reach) if PRIORITISED else (0.0, 0, 0)
    vertices, edges = counter_sum(lanes, ACTIVE), counter_sum(lanes, ACTIVE_EDGES)
    if not meet(barrier, team):
        return rounds, pushed
    while True:
        if stage == PUSH:
            run.round = first_round + rounds + 1
            filled, is_finished = _push(team, thread, rows, lanes, outboxes, inbox, run)
            if orders.keeps_own:
                filled = keep_own(thread, filled, rows.offsets, lanes, outboxes, inbox)
            sort_by_lane(thread, filled, lanes, outboxes)
            lanes.counters[thread, UNFINISHED] = not is_finished
            if not meet(barrier, team):
                break
            for lane in own_lanes:
                collect(lane, team, lanes, outboxes, inbox)
            if counter_sum(lanes, UNFINISHED):
                if not meet(barrier, team):
                    break
                continue
            if thread == 0 and orders.most_rounds:
                row = np.uint64((orders.rounds_logged + rounds) >> orders.log_shift)
                log[row, VERTICES] += vertices
                log[row, EDGES] += edges
                log[row, FIRST_DIRECTION] += 1
            rounds += 1
            pushed += edges
        else:
            for lane in own_lanes:
                if stage == APPLY:
                    _apply(lane, masters, columns, rows.offsets, lanes, waiting, inbox, run)
                elif PRIORITISED and stage == FILL_BUCKETS:
                    fill_buckets(waiting, lanes, lane, lowest, first_step, budget)
                elif PRIORITISED:
                    cut = lowest, first_step, last_bucket_taken(waiting, budget)
                    release(waiting, lanes, lane, cut, columns, rows.offsets, run)
            if not meet(barrier, team):
                break
            if PRIORITISED and stage == APPLY:
                before, rework = rework, rework_so_far(lanes)
                reach = next_reach(reach, before, rework)
                lowest, first_step, budget = bucket_scale(waiting, lanes, reach)
        if stage != orders.last_stage:
            stage += 1
            continue
        stage, vertices, edges = PUSH, counter_sum(lanes, ACTIVE), counter_sum(lanes, ACTIVE_EDGES)
        small_rounds = small_rounds + 1 if edges < orders.least_edges else 0
        if rounds >= orders.most_rounds or edges > orders.most_edges or not vertices:
            break
        # A vertex has room for one unsent message, which only a monotone program may overwrite.
        if not MONOTONE and len(lanes.exported) and counter_sum(lanes, EXPORTS) > exports:
            break
        if small_rounds > _SMALL_ROUNDS_IN_A_ROW or pushed + rounds * _WORK_PER_ROUND > orders.most_work:
            break
    runs[thread], waiting.reach[0] = run, reach
    return rounds, pushed
