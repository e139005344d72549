"""Kernels that move vertices between the forms of a frontier, and that take in what other ranks send."""

from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import set_bit
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import load, span, store
from sesqui.vertex.buckets import Waiting, wait
from sesqui.vertex.dense import DenseFrontier, lowest_vertex
from sesqui.vertex.lanes import ACTIVE, ACTIVE_EDGES, CLAIMED, TOUCHED, Lanes, activate, lane_count, lane_of
from sesqui.vertex.steps import PRIORITISED, Inbox, can_matter, combine, degree_of, deliver, vertex_at


@kernel
def list_frontier(
    thread: int,
    team: int,
    frontier: DenseFrontier,
    columns: Any,
    offsets: Array,
    lanes: Lanes,
    waiting: Waiting,
    runs: Array,
) -> None:
    for lane in range(thread, lane_count(lanes), team):
        lanes.counters[lane, ACTIVE] = lanes.counters[lane, ACTIVE_EDGES] = lanes.counters[lane, CLAIMED] = 0
    words = 1 << lanes.stripe_bits - 6
    for stripe in range(len(lanes.lane_of_stripe)):
        lane = int(lanes.lane_of_stripe[stripe])
        stop = min((stripe + 1) * words, len(frontier.active)) if lane % team == thread else 0
        for word_index in span(stripe * words, stop):
            word = frontier.active[word_index]
            while word:
                index = lowest_vertex(word_index, word)
                word &= word - np.uint64(1)
                if PRIORITISED:
                    wait(waiting, lanes, lane, index, vertex_at(columns, index), offsets, runs[0])
                else:
                    activate(lanes, lane, index, load(frontier.messages, index), offsets)


@kernel
def mark_frontier(thread: int, team: int, lanes: Lanes, frontier: DenseFrontier) -> None:
    for lane in range(thread, lane_count(lanes), team):
        for at in span(lanes.starts[lane], lanes.starts[lane] + lanes.counters[lane, ACTIVE]):
            set_bit(frontier.active, lanes.active[at])
            store(frontier.messages, lanes.active[at], load(lanes.messages, at))


@kernel
def admit(indices: Array, messages: Array, frontier: DenseFrontier, offsets: Array, lanes: Lanes, listed: bool) -> int:
    """Add mirrors to the frontier, and to its lists too if `listed`. Returns how many edges they bring."""
    edges = 0
    for at in span(0, len(indices)):
        index = indices[at]
        set_bit(frontier.active, index)
        store(frontier.messages, index, load(messages, at))
        edges += degree_of(offsets, index)
        if listed:
            activate(lanes, lane_of(lanes, index), index, load(messages, at), offsets)
    return edges


@kernel
def receive(indices: Array, values: Array, inbox: Inbox, lanes: Lanes) -> None:
    """Deliver totals from outside: mirrors' partial results, or seeds."""
    for at in span(0, len(indices)):
        index, value = indices[at], load(values, at)
        if can_matter(inbox, index, value) and deliver(inbox, index, value):
            lane = lane_of(lanes, index)
            lanes.touched[lanes.starts[lane] + lanes.counters[lane, TOUCHED]] = index
            lanes.counters[lane, TOUCHED] += 1


@kernel
def add_partial_totals(indices: Array, values: Array, totals: Array) -> None:
    for at in span(0, len(indices)):
        store(totals, indices[at], combine(load(totals, indices[at]), load(values, at)))


@kernel
def overwrite(indices: Array, values: Array, messages: Array) -> None:
    for at in span(0, len(indices)):
        store(messages, indices[at], load(values, at))
