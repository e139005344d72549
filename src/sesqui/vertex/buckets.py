"""Priority buckets: which of the waiting vertices scatter in this round.

Buckets are cut anew each round, with widths that double with the distance from the lowest priority, so no width
has to be tuned to the weights. The round takes the lowest buckets that together hold enough edges to pay for the
look at all waiting vertices, but only a fraction of the edges that wait. It takes fewer while many vertices have to
scatter again, which shows that earlier rounds reached too far.
"""

from typing import Any, NamedTuple

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.primitives import ahead, float_bits, prefetch, span
from sesqui.vertex.lanes import WAITED, WAITED_AGAIN, WAITING, WAITING_EDGES, Lanes, activate, counter_sum
from sesqui.vertex.steps import MONOTONE, degree_of, priority, scatter, vertex_at

BUCKETS = 64
_AHEAD = 16
_BUCKET_SHIFT = 51  # A float's exponent and one more bit: two buckets per doubling.
_EDGES_PER_WAITING_VERTEX = 4
_SHARE_OF_WAITING_EDGES = 0.5
_FEW_WAITING = 4
_LEAST_REACH = 1 / 16
_LEAST_EDGES_OF_A_ROUND = 512
_TOLERATED_REWORK = 0.4
_HAS_SCATTERED = np.uint32(0xFFFFFFFF)
_TAKE_ALL = -1
LOWEST, HIGHEST = 0, 1


class Waiting(NamedTuple):
    """Active vertices that have not scattered yet, unordered, in the lanes' regions."""

    vertices: Array
    priorities: Array
    degrees: Array
    places: Array
    """By vertex: its place in its lane's region plus one; or zero, or `_HAS_SCATTERED`."""
    extremes: Array
    """By lane: bounds on its priorities."""
    bucket_edges: Array
    """By lane and bucket."""
    reach: Array
    """One number: the part of its full budget that a round takes."""


def new_waiting(lanes: Lanes, size: int) -> Waiting:
    """`size` is 0 for a program without a priority."""
    room = len(lanes.active) if size else 0
    extremes = np.zeros((len(lanes.counters), 16))
    extremes[:, LOWEST], extremes[:, HIGHEST] = np.inf, -np.inf
    bucket_edges = np.zeros((len(lanes.counters), BUCKETS), np.int64)
    vertices, degrees = np.empty((2, room), np.uint32)
    return Waiting(vertices, np.empty(room), degrees, np.zeros(size, np.uint32), extremes, bucket_edges, np.ones(1))


# The rest is for kernels.


def wait(waiting: Waiting, lanes: Lanes, lane: Any, index: Any, vertex: Any, offsets: Array, run: Any) -> None:
    """Add a vertex, or renew its priority."""
    is_again = waiting.places[index] == _HAS_SCATTERED
    if is_again | (waiting.places[index] == 0):
        at = np.uint64(lanes.starts[lane] + lanes.counters[lane, WAITING])
        lanes.counters[lane, WAITING] += 1
        waiting.places[index] = lanes.counters[lane, WAITING]
        waiting.vertices[at] = index
        waiting.degrees[at] = degree_of(offsets, index) + 1
        lanes.counters[lane, WAITING_EDGES] += waiting.degrees[at]
        lanes.counters[lane, WAITED] += 1
        lanes.counters[lane, WAITED_AGAIN] += is_again
    value = np.float64(priority(vertex, run))
    waiting.priorities[np.uint64(lanes.starts[lane] + waiting.places[index] - 1)] = value
    waiting.extremes[lane, LOWEST] = min(waiting.extremes[lane, LOWEST], value)
    waiting.extremes[lane, HIGHEST] = max(waiting.extremes[lane, HIGHEST], value)


def _step(distance: float) -> int:
    return float_bits(max(0.0, distance)) >> _BUCKET_SHIFT


def rework_so_far(lanes: Lanes) -> float:
    """How many more vertices have come to wait a second time than is tolerated."""
    return counter_sum(lanes, WAITED_AGAIN) - _TOLERATED_REWORK * counter_sum(lanes, WAITED)


def next_reach(reach: float, rework_before: float, rework: float) -> float:
    """Only in a monotone program is a second scatter a sign of a wasted first."""
    is_too_far = MONOTONE and rework > max(rework_before, 0.0)
    return min(1.0, max(_LEAST_REACH, reach * (0.75 if is_too_far else 1.125)))


def bucket_scale(waiting: Waiting, lanes: Lanes, reach: float) -> tuple[float, int, int]:
    """The lowest priority, the step at which buckets begin, and how many edges the round should take."""
    lowest, highest = np.inf, -np.inf
    for lane in range(len(waiting.extremes)):
        lowest = min(lowest, waiting.extremes[lane, LOWEST])
        highest = max(highest, waiting.extremes[lane, HIGHEST])
    budget = min(
        counter_sum(lanes, WAITING) * _EDGES_PER_WAITING_VERTEX,
        int(counter_sum(lanes, WAITING_EDGES) * _SHARE_OF_WAITING_EDGES),
    )
    budget = max(int(budget * reach), min(budget, _LEAST_EDGES_OF_A_ROUND))
    budget = budget if counter_sum(lanes, WAITING) > _FEW_WAITING else _TAKE_ALL
    return lowest, _step(highest - lowest) - (BUCKETS - 1), budget


def _bucket(value: float, lowest: float, first_step: int) -> np.uint64:
    return np.uint64(min(max(_step(value - lowest) - first_step, 0), BUCKETS - 1))


def fill_buckets(waiting: Waiting, lanes: Lanes, lane: int, lowest: float, first_step: int, budget: int) -> None:
    if budget == _TAKE_ALL:
        return
    edges = waiting.bucket_edges[lane]
    for bucket in span(0, BUCKETS):
        edges[bucket] = 0
    for at in span(lanes.starts[lane], lanes.starts[lane] + lanes.counters[lane, WAITING]):
        edges[_bucket(waiting.priorities[at], lowest, first_step)] += waiting.degrees[at]


def last_bucket_taken(waiting: Waiting, budget: int) -> int:
    taken = 0
    for bucket in range(0 if budget == _TAKE_ALL else BUCKETS):
        before = taken
        for lane in range(len(waiting.bucket_edges)):
            taken += waiting.bucket_edges[lane, bucket]
        if before and taken - budget > budget - before:
            return bucket - 1
    return BUCKETS - 1


def release(
    waiting: Waiting,
    lanes: Lanes,
    lane: int,
    cut: tuple[float, int, int],
    columns: Any,
    offsets: Array,
    run: Any,
) -> None:
    """Move the vertices of the buckets taken to the frontier, and fill their places from the end."""
    lowest, first_step, last_bucket = cut
    start = lanes.starts[lane]
    count, found = lanes.counters[lane, WAITING], start
    low, high = np.inf, -np.inf
    for at in span(start, start + count):
        value = waiting.priorities[at]
        is_taken = np.int64(_bucket(value, lowest, first_step)) <= last_bucket
        lanes.active[np.uint64(found)] = np.int64(at) - start
        found += is_taken
        low, high = min(low, np.inf if is_taken else value), max(high, value)
    waiting.extremes[lane, LOWEST], waiting.extremes[lane, HIGHEST] = low, high if low < np.inf else -np.inf
    for slot in range(found - 1, start - 1, -1):
        place = lanes.active[slot]
        count -= 1
        hole, last = np.uint64(start + place), np.uint64(start + count)
        lanes.active[slot] = waiting.vertices[hole]
        lanes.counters[lane, WAITING_EDGES] -= waiting.degrees[hole]
        waiting.places[waiting.vertices[last]] = place + 1
        waiting.vertices[hole] = waiting.vertices[last]
        waiting.priorities[hole] = waiting.priorities[last]
        waiting.degrees[hole] = waiting.degrees[last]
    lanes.counters[lane, WAITING] = count
    for at in span(start, found):
        soon = lanes.active[ahead(at, _AHEAD, found)]
        prefetch(columns, soon)
        prefetch((offsets, waiting.places), soon)
        index = lanes.active[at]
        waiting.places[index] = _HAS_SCATTERED
        activate(lanes, lane, index, scatter(vertex_at(columns, index), run), offsets)
