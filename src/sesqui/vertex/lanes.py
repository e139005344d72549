"""The lists of a sparse round, kept per lane. A lane is the vertices that one thread may write.

Vertices are dealt to lanes in stripes. Each lane has a region of every list, as long as it has vertices, and a row
of counters. The last row of counters stands for all other ranks.
"""

from typing import Any, NamedTuple

import numpy as np

from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bitmaps import has_bit, set_bit
from sesqui.runtime.primitives import store
from sesqui.vertex.steps import degree_of

MOST_LANES = 64
OUTBOX = 1 << 16
_VERTICES_PER_LANE = 1 << 16

# Counters. Those that other threads poll during a push have a cache line of their own.
ACTIVE, ACTIVE_EDGES, TOUCHED, WAITING, WAITING_EDGES, UNFINISHED, WAITED, WAITED_AGAIN, EXPORTS = range(9)
CLAIMED = 16
COUNTERS = 32


class Lanes(NamedTuple):
    stripe_bits: int
    lane_of_stripe: Array
    starts: Array
    counters: Array
    active: Array
    messages: Array
    """Beside `active`."""
    touched: Array
    exported: Array
    """Where ranks do not keep in step, a bitmap of the vertices whose messages go to other ranks; else empty."""
    unsent: Array
    unsent_messages: Array
    """Those of them that have scattered since the last send, and by vertex what."""


class Outboxes(NamedTuple):
    """Per thread, contributions on their way: first as found, in row 0, then sorted by lane, in row 1."""

    targets: Array
    values: Array
    lane_ends: Array
    positions: Array
    """How far each thread has come in the frontier."""


def new_lanes(team: int, size: int, has_locality: bool, message_type: np.dtype[Any], exported: Array) -> Lanes:
    if has_locality:  # Wide stripes keep neighbours on one core.
        count, stripe_bits = team, (size // (16 * team)).bit_length() - 1
    else:  # Narrow ones spread the hubs, and a lane is small enough to stay in the cache while it is worked on.
        count, stripe_bits = team * max(1, min(size // _VERTICES_PER_LANE, MOST_LANES) // team), size.bit_length() - 14
    stripe_bits = max(stripe_bits, 10)
    stripes = np.arange((size >> stripe_bits) + 1)
    # Each turn starts a lane later: stripes a power of two apart would share a few sets of the cache.
    lane_of_stripe = ((stripes + stripes // count * (count > team)) % count).astype(np.uint8)
    starts = starts_of(
        (np.bincount(lane_of_stripe, minlength=count) << stripe_bits) + 1
    )  # One is written past the last.
    active, touched = np.empty((2, starts[-1]), np.uint32)
    counters = np.zeros((count + 1, COUNTERS), np.int64)
    messages, unsent = np.empty(starts[-1], message_type), np.empty(64 * len(exported), message_type)
    return Lanes(
        stripe_bits,
        lane_of_stripe,
        starts,
        counters,
        active,
        messages,
        touched,
        exported,
        np.zeros_like(exported),
        unsent,
    )


def new_outboxes(team: int, lanes: int, total_type: np.dtype[Any]) -> Outboxes:
    return Outboxes(
        np.empty((team, 2, OUTBOX), np.uint32),
        np.empty((team, 2, OUTBOX), total_type),
        np.zeros((team, lanes + 16), np.int64),
        np.zeros((team, 16), np.int64),
    )


# The rest is for kernels.


def lane_count(lanes: Lanes) -> int:
    return len(lanes.starts) - 1


def lane_of(lanes: Lanes, index: Any) -> Any:
    return lanes.lane_of_stripe[np.uint64(index) >> np.uint64(lanes.stripe_bits)]


def counter_sum(lanes: Lanes, counter: int) -> int:
    total = 0
    for lane in range(len(lanes.counters)):
        total += lanes.counters[lane, counter]
    return total


def activate(lanes: Lanes, lane: Any, index: Any, message: Any, offsets: Array) -> None:
    at = np.uint64(lanes.starts[lane] + lanes.counters[lane, ACTIVE])
    lanes.active[at] = index
    store(lanes.messages, at, message)
    if len(lanes.exported) and has_bit(lanes.exported, index):
        lanes.counters[lane, EXPORTS] += 1
        set_bit(lanes.unsent, index)
        store(lanes.unsent_messages, index, message)
    lanes.counters[lane, ACTIVE] += 1
    lanes.counters[lane, ACTIVE_EDGES] += degree_of(offsets, index)
