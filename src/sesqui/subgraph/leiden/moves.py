"""The steps that move vertices between groups, so that modularity rises.

A sweep takes its vertices in batches. All of a batch *choose* a group against one state, in any order and anywhere.
One thread then *commits* the choices in order, each checked again against the volumes of that moment. Last, those
that moved *wake* their neighbours for the next sweep. So no answer depends on who did which part of the work.

Refining is the same within fences, except that only a vertex that is alone may move. So its groups stay connected.
"""

from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.ids.id_table import mix
from sesqui.runtime.arrays import Array
from sesqui.runtime.primitives import ahead, prefetch, span
from sesqui.subgraph.leiden.tally import Rows, Tally, add_row, hashing_for, pop_sum, prefetch_rows, slot_of

STAY = np.uint32(0xFFFFFFFF)
_NEW_GROUP = np.uint32(0xFFFFFFFE)
IDLE, WOKEN, _QUEUED = 0, 1, 2
_WINDOW = 1 << 16  # A sweep is shuffled within windows, whose rows and neighbours tend to share the cache.


class State(NamedTuple):
    """What follows `fences` is room to work in, and may be longer than this level needs."""

    live: Array
    # By vertex:
    volumes: Array
    labels: Array
    fences: Array
    """When refining, the communities. Else empty."""
    status: Array
    # By label:
    totals: Array
    sizes: Array
    # Lists:
    free_labels: Array
    queue: Array
    # By place in the batch:
    targets: Array
    link_gains: Array
    """How much more weight joins the vertex to its target than to its own group."""


def count_groups(state: State) -> int:
    """Fill in what is by label, wake every live vertex, and count the free labels. Refining starts all alone."""
    for label in span(0, len(state.labels)):
        state.totals[label], state.sizes[label] = 0, 0
    if len(state.fences):
        for place in span(0, len(state.live)):
            state.labels[state.live[place]] = place
    for vertex in state.live:
        state.totals[state.labels[vertex]] += state.volumes[vertex]
        state.sizes[state.labels[vertex]] += np.uint32(1)
        state.status[vertex] = WOKEN
    free = 0
    for label in span(0, len(state.labels)):
        state.free_labels[free] = label
        free += state.sizes[label] == 0
    return free


def enqueue(state: State, salt: Any) -> int:
    """Queue the woken vertices in random order, and return their count."""
    count = 0
    for vertex in state.live:
        if state.status[vertex] == WOKEN and state.volumes[vertex]:
            state.status[vertex] = _QUEUED
            in_window = count % _WINDOW
            draw = (mix(salt + np.uint64(count)) >> np.uint64(32)) * np.uint64(in_window + 1) >> np.uint64(32)
            place = np.uint64(count - in_window) + draw
            state.queue[count] = state.queue[place]
            state.queue[place] = vertex
            count += 1
    return count


def _gain(link_gain: Any, total_gain: Any, price: float) -> float:
    """What a move adds to modularity, times half the graph's volume."""
    return float(link_gain) - price * float(total_gain)


def _best_group(rows: Rows, state: State, tally: Tally, vertex: Any, scale: float, salt: Any) -> tuple[Any, Any]:
    own, volume = state.labels[vertex], state.volumes[vertex]
    hashing = hashing_for(rows.stops[vertex] - rows.starts[vertex], len(state.labels))
    count = add_row(tally, hashing, 0, rows, vertex, state.labels, state.fences)
    own_link, rest, price = tally.sums[slot_of(tally, hashing, own)], state.totals[own] - volume, scale * volume
    best, best_link, best_gain = STAY, 0, 0.0
    if _gain(-own_link, -rest, price) > 0:
        best, best_gain = _NEW_GROUP, _gain(-own_link, -rest, price)
    for position in span(0, count):
        label, link = pop_sum(tally, position)
        if _gain(link - own_link, -rest, price) >= best_gain and label != own:  # Else spare reading its total.
            gain = _gain(link - own_link, state.totals[label] - rest, price)
            if gain > best_gain or (gain == best_gain > 0 and mix(salt + label) < mix(salt + best)):
                best, best_link, best_gain = label, link, gain
    return best, best_link - own_link


def choose(rows: Rows, state: State, tally: Tally, first: int, start: int, stop: int, scale: float, salt: Any) -> None:
    """For some of the batch that begins at `first` in the queue. A row that another rank holds is empty here."""
    for at in range(start, stop):
        prefetch_rows(rows, state.queue, at, stop)
        prefetch((state.labels, state.volumes), state.queue[ahead(at, 8, stop)])
        vertex = state.queue[at]
        is_settled = len(state.fences) and state.sizes[state.labels[vertex]] > 1
        if is_settled or rows.starts[vertex] == rows.stops[vertex]:
            state.targets[at - first] = STAY
        else:
            target, link_gain = _best_group(rows, state, tally, vertex, scale, salt)
            state.targets[at - first], state.link_gains[at - first] = target, link_gain


def commit(state: State, first: int, stop: int, free: int, scale: float) -> tuple[int, float]:
    """Returns the new count of free labels, and the gain. A vertex whose choice has gone stale will choose again."""
    gained, is_refining = 0.0, len(state.fences) > 0
    for at in range(first, stop):
        vertex, target = state.queue[at], state.targets[at - first]
        state.status[vertex] = IDLE
        if target == STAY:
            continue
        own, volume, is_new = state.labels[vertex], state.volumes[vertex], target == _NEW_GROUP
        is_alone = state.sizes[own] == 1
        if is_new and not is_alone:
            target = state.free_labels[free - 1]
        is_possible = not is_alone if is_new else state.sizes[target] > 0 and (is_alone or not is_refining)
        gain = 0.0
        if is_possible:
            total_gain = state.totals[target] - state.totals[own] + volume
            gain = _gain(state.link_gains[at - first], total_gain, scale * volume)
        if gain <= 0:
            state.status[vertex], state.targets[at - first] = WOKEN, STAY
            continue
        gained += gain
        state.labels[vertex] = target
        state.totals[own] -= volume
        state.totals[target] += volume
        state.sizes[own] -= np.uint32(1)
        state.sizes[target] += np.uint32(1)
        free -= is_new
        state.free_labels[free] = own
        free += is_alone
    return free, gained


def wake(rows: Rows, state: State, first: int, start: int, stop: int) -> None:
    """Wake those neighbours of the vertices that moved which are in other groups."""
    for at in range(start, stop):
        if state.targets[at - first] != STAY:
            vertex = state.queue[at]
            label = state.labels[vertex]
            for edge in span(rows.starts[vertex], rows.stops[vertex]):
                neighbour = rows.neighbours[edge]
                if state.status[neighbour] == IDLE and state.labels[neighbour] != label:
                    state.status[neighbour] = WOKEN
