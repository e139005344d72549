"""The minimum spanning forest of one rank's edges, by Boruvka's method behind a filter.

The lightest edges go first. They connect so much that most heavier ones are dismissed by one look at their ends.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import filled, take
from sesqui.runtime.errors import InputError
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, compare_and_swap, prefetch, span
from sesqui.runtime.threads import run_ranges, run_tasks, split
from sesqui.subgraph.union_find import find, flatten, join

NO_EDGE = np.uint32(0xFFFFFFFF)
_AHEAD = 16
_SAMPLES = 4096
_GROWTH = 4  # Each batch has so many times the edges of all before it.


class Keys(NamedTuple):
    """What orders the edges: the weight, then the numbers of the lower and the higher end as they were read."""

    weight: Array
    low: Array
    high: Array


def _is_lighter(keys: Keys, one: Any, other: Any) -> bool:
    if keys.weight[one] != keys.weight[other]:
        return bool(keys.weight[one] < keys.weight[other])
    if keys.low[one] != keys.low[other]:
        return bool(keys.low[one] < keys.low[other])
    if keys.high[one] != keys.high[other]:
        return bool(keys.high[one] < keys.high[other])
    return bool(one < other)


@kernel
def _offer(edges: Array, ends: Array, keys: Keys, lightest: Array) -> None:
    for at in span(0, len(edges)):
        prefetch(lightest, ends[edges[ahead(at, _AHEAD, len(edges))]])
        edge = edges[at]
        while True:
            held = lightest[ends[edge]]
            if held != NO_EDGE and _is_lighter(keys, held, edge):
                break
            if compare_and_swap(lightest, ends[edge], held, edge):
                break


@kernel
def _link(edges: Array, src: Array, dst: Array, lightest: Array, parent: Array, is_chosen: Array) -> int:
    """Take each edge that is the lightest at one of its ends. The others close up; returns how many."""
    left = np.uint64(0)
    for at in span(0, len(edges)):
        later, edge = edges[ahead(at, _AHEAD, len(edges))], edges[at]
        prefetch((lightest, parent), src[later])
        prefetch((lightest, parent), dst[later])
        if (lightest[src[edge]] == edge) | (lightest[dst[edge]] == edge):
            is_chosen[edge] = True
            join(parent, src[edge], dst[edge])
        else:
            edges[left] = edge
            left += np.uint64(1)
    return int(left)


@kernel
def _move_to_roots(edges: Array, src: Array, dst: Array, lightest: Array, parent: Array) -> int:
    """The edges that still join two trees close up; returns how many."""
    left = np.uint64(0)
    for at in span(0, len(edges)):
        later, edge = edges[ahead(at, _AHEAD, len(edges))], edges[at]
        prefetch(parent, src[later])
        prefetch(parent, dst[later])
        one, other = find(parent, src[edge]), find(parent, dst[edge])
        if one != other:
            src[edge], dst[edge], edges[left] = one, other, edge
            lightest[one] = lightest[other] = NO_EDGE
            left += np.uint64(1)
    return int(left)


@kernel
def _find_crossing(start: int, stop: int, src: Array, dst: Array, weight: Array, bounds: Array, roots: Array,
                   is_first: bool, found: Array) -> int:  # fmt: skip
    """The edges between two trees whose weights are above `bounds[0]`, in the first batch any, up to `bounds[1]`."""
    in_range = count = np.uint64(0)
    lower, upper = bounds[0], bounds[1]
    for edge in span(start, stop):
        found[in_range] = edge
        in_range += np.uint64((is_first | (weight[edge] > lower)) & (weight[edge] <= upper))
    for at in span(0, in_range):
        found[count] = edge = found[at]
        count += np.uint64(roots[src[edge]] != roots[dst[edge]])
    return int(count)


def _all_of(count: int) -> list[Array]:
    if count >= NO_EDGE:
        raise InputError(f"one rank compares fewer than {NO_EDGE:,} edges at a time; use more ranks")
    return [np.arange(start, stop, dtype=np.uint32) for start, stop in split(count)]


def lightest_at(size: int, ends: tuple[Array, ...], keys: Keys) -> Array:
    """For each index below `size`, the lightest edge that has it among its `ends`, or `NO_EDGE`."""
    lightest = filled(size, NO_EDGE)
    run_tasks(lambda edges: [_offer(edges, end, keys, lightest) for end in ends], _all_of(len(keys.weight)))
    return lightest


def _batch_bounds(weight: Array, size: int) -> Array:
    """The highest weight of each batch. The first has about an edge per vertex."""
    sample = np.sort(weight[:: len(weight) // _SAMPLES + 1])
    bounds, edges = [weight.max()], size // 2 + 1
    while 2 * edges < len(weight):
        bounds.append(sample[edges * len(sample) // len(weight)])
        edges *= _GROWTH
    return np.unique(bounds)


def spanning_forest(size: int, src: Array, dst: Array, weight: Array, keys_of: Callable[[Array], Keys]) -> Array:
    """The positions of the forest's edges. `keys_of` gives the keys of the edges at some positions."""
    parent, lightest, forest = np.arange(size, dtype=np.uint32), filled(size, NO_EDGE), [np.zeros(0, np.int64)]
    bounds = _batch_bounds(weight, size) if len(weight) else weight

    def crossing(start: int, stop: int, batch: int) -> Array:
        found = np.empty(stop - start, np.int64)
        count = _find_crossing(start, stop, src, dst, weight, bounds[[batch - 1, batch]], parent, batch == 0, found)
        return found[:count].copy()

    for batch in range(len(bounds)):
        flatten(parent)
        edges = np.concatenate(run_ranges(crossing, split(len(src), item_cost=32), batch))
        ends = (take(parent, take(end, edges)) for end in (src, dst))
        forest.append(np.compress(_contract(*ends, keys=keys_of(edges), lightest=lightest, parent=parent), edges))
    return np.concatenate(forest)


def _contract(src: Array, dst: Array, *, keys: Keys, lightest: Array, parent: Array) -> Array:
    """Join each tree to its nearest, until these edges join no more. Returns which were taken."""
    is_chosen, pieces = np.zeros(len(src), np.bool_), _all_of(len(src))
    lightest.fill(NO_EDGE)
    while pieces:
        run_tasks(lambda edges: [_offer(edges, end, keys, lightest) for end in (src, dst)], pieces)
        pieces = run_tasks(lambda edges: edges[: _link(edges, src, dst, lightest, parent, is_chosen)], pieces)
        pieces = run_tasks(lambda edges: edges[: _move_to_roots(edges, src, dst, lightest, parent)], pieces)
        pieces = [edges for edges in pieces if len(edges)]
    return is_chosen
