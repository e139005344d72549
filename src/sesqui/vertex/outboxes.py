"""From a thread's outbox to the totals of the lanes. These steps are for kernels."""

from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.primitives import ahead, load, prefetch, span, store
from sesqui.vertex.lanes import (
    OUTBOX,
    TOUCHED,
    Lanes,
    Outboxes,
    lane_count,
    lane_of,
)
from sesqui.vertex.steps import (
    PREFERENCE,
    Inbox,
    can_matter,
    deliver,
)

_AHEAD = 32


def sort_by_lane(thread: int, filled: int, lanes: Lanes, outboxes: Outboxes) -> None:
    targets, values, ends = outboxes.targets[thread], outboxes.values[thread], outboxes.lane_ends[thread]
    for lane in range(lane_count(lanes) + 2):
        ends[lane] = 0
    for at in span(0, filled):
        ends[np.uint64(lane_of(lanes, targets[0, at]) + 2)] += 1
    for lane in range(lane_count(lanes)):
        ends[lane + 2] += ends[lane + 1]
    for at in span(0, filled):
        cursor = np.uint64(lane_of(lanes, targets[0, at]) + 1)
        place = np.uint64(ends[cursor])
        ends[cursor] += 1
        targets[1, place] = targets[0, at]
        store(values[1], place, load(values[0], at))


def _take_in(lanes: Lanes, inbox: Inbox, touched: int, target: Any, value: Any) -> int:
    """Deliver to a target of the lane whose list of touched vertices ends at `touched`. Returns the new end."""
    if not PREFERENCE or can_matter(inbox, target, value):
        lanes.touched[np.uint64(touched)] = target
        touched += deliver(inbox, target, value)
    return touched


def keep_own(thread: int, filled: int, offsets: Array, lanes: Lanes, outboxes: Outboxes, inbox: Inbox) -> int:
    """Deliver what is for the thread's first lane now, which spares it the sort. Returns how much is left."""
    targets, values = outboxes.targets[thread, 0], outboxes.values[thread, 0]
    touched, left = lanes.starts[thread] + lanes.counters[thread, TOUCHED], 0
    for at in span(0, filled):
        target, value = targets[at], load(values, at)
        if lane_of(lanes, target) == thread:
            prefetch(offsets, target)
            touched = _take_in(lanes, inbox, touched, target, value)
        else:
            targets[np.uint64(left)] = target
            store(values, left, value)
            left += 1
    lanes.counters[thread, TOUCHED] = touched - lanes.starts[thread]
    return left


def collect(lane: int, team: int, lanes: Lanes, outboxes: Outboxes, inbox: Inbox) -> None:
    touched = lanes.starts[lane] + lanes.counters[lane, TOUCHED]
    for thread in range(team):
        targets, values = outboxes.targets[thread, 1], outboxes.values[thread, 1]
        for at in span(outboxes.lane_ends[thread, lane], outboxes.lane_ends[thread, lane + 1]):
            if PREFERENCE:
                prefetch(inbox.totals, targets[ahead(at, _AHEAD, OUTBOX)])
            touched = _take_in(lanes, inbox, touched, targets[at], load(values, at))
    lanes.counters[lane, TOUCHED] = touched - lanes.starts[lane]
