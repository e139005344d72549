"""A search that keeps its levels, and sums over them: outward for path counts, then back for dependencies (Brandes).

A vertex's *share* is (1 + its dependency) / its count. A count is the sum of the counts one level nearer, and a
dependency is the count times the sum of the shares one level farther. Either sum may be pushed or pulled.

No step asks for a neighbour's level. One array by vertex holds the counts or shares, and is 0 for the levels that are
still to come: a pull can meet only those and the level that it wants, and a push spoils only values that are spent.
"""

from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.adjacency import Rows
from sesqui.graph.block import EdgeBlock
from sesqui.graph.walking import prefetch_row
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.vertex.searches.path_counts import MOST_PLAIN, Arithmetic, over, plus, tidied, times

START, OUT_EDGES, IN_EDGES = range(3)
BYTES_PER_VERTEX = 36
NO_LIMIT = 1 << 62
TOO_MANY_PATHS = -1

_PUSHED_EDGE = 1.5  # Costs are in pulled edges.
_WORTH_CLEARING_ALL = 16


class Search(NamedTuple):
    outward: Rows
    inward: Rows
    values: Array
    """By vertex. All 0 between searches."""
    order: Array
    """The reached vertices, level by level. The next two lie beside it."""
    counts: Array
    shares: Array
    levels: Array
    """Row d has the totals of the levels before d: vertices, which is where d starts, out-edges and in-edges."""
    scores: Array
    """By vertex, the sum of its dependencies so far."""
    endpoints: bool
    """Whether a path counts for its two ends."""


def new_search(edges: EdgeBlock, arithmetic: Arithmetic, scores: Array, endpoints: bool) -> Search:
    size, dtype = len(scores), arithmetic.dtype
    outward, inward = (rows.for_kernels(with_weights=False) for rows in (edges.by_source, edges.by_target))
    order, levels = np.empty(size + 1, np.uint32), np.empty((size + 2, 3), np.int64)
    levels[0] = 0
    counts: Array = np.empty(size, dtype)
    shares = np.empty_like(counts)
    return Search(outward, inward, np.zeros(size, dtype), order, counts, shares, levels, scores, endpoints)


def _row(rows: Rows, vertex: Any) -> range:
    return span(rows.offsets[vertex], rows.offsets[np.uint64(vertex) + np.uint64(1)])


def _degree(rows: Rows, vertex: Any) -> Any:
    return rows.offsets[np.uint64(vertex) + np.uint64(1)] - rows.offsets[vertex]


def _row_sum(rows: Rows, vertex: Any, values: Array) -> Any:
    total = 0.0
    for edge in _row(rows, vertex):
        total = plus(total, values[rows.neighbours[edge]])
    return total


def _total(search: Search, depth: int, column: int) -> int:
    return int(search.levels[depth + 1, column] - search.levels[depth, column])


def outward_costs(search: Search, depth: int) -> tuple[float, float]:
    """Of a push and of a pull, from this level to the next."""
    open_edges = len(search.inward.neighbours) - search.levels[depth + 1, IN_EDGES]
    return _PUSHED_EDGE * _total(search, depth, OUT_EDGES), float(open_edges + 2 * len(search.values))


def backward_costs(search: Search, depth: int, reached: int) -> tuple[float, float]:
    """From the next level to this one. A push also writes to vertices that were not reached, so all need clearing."""
    pushed = _PUSHED_EDGE * _total(search, depth + 1, IN_EDGES) + 4 * _total(search, depth + 1, START)
    return pushed if _clears_all(search, reached) else np.inf, float(_total(search, depth, OUT_EDGES))


def _clears_all(search: Search, reached: int) -> bool:
    return reached * _WORTH_CLEARING_ALL > len(search.values)


@kernel
def clear(search: Search, reached: int) -> None:
    if _clears_all(search, reached):
        for vertex in span(0, len(search.values)):
            search.values[vertex] = 0
    else:
        for at in span(0, reached):
            search.values[search.order[at]] = 0


@kernel
def push_counts(start: int, stop: int, search: Search) -> int:
    """Append the next level to the order, and say where it ends."""
    rows, values, order, end = search.outward, search.values, search.order, np.uint64(stop)
    for at in span(start, stop):
        prefetch_row(rows.offsets, rows.neighbours, order, at, stop)
        count = search.counts[at]
        for edge in _row(rows, order[at]):
            target = rows.neighbours[edge]
            before = values[target]
            values[target], order[end] = plus(before, count), target
            end += np.uint64(before.real == 0)
    return int(end)


@kernel
def pull_counts(start: int, stop: int, search: Search, found: Array, counts: Array) -> int:
    """List those of a range of vertices that are in the next level, with their counts; and say how many they are."""
    end = 0
    for vertex in span(start, stop):
        if search.values[vertex].real == 0:
            count = _row_sum(search.inward, vertex, search.values)
            found[np.uint64(end)], counts[np.uint64(end)] = vertex, count
            end += count.real != 0
    return end


@kernel
def close_level(search: Search, depth: int, stop: int) -> bool:
    """Take note of a level whose counts are complete. False if one is too large for the arithmetic."""
    levels, largest = search.levels, 0.0
    out_edges, in_edges = levels[depth, OUT_EDGES], levels[depth, IN_EDGES]
    for at in span(levels[depth, START], stop):
        vertex = search.order[at]
        search.counts[at] = search.values[vertex] = count = tidied(search.values[vertex])
        out_edges += _degree(search.outward, vertex)
        in_edges += _degree(search.inward, vertex)
        largest = max(largest, count.real)
    levels[depth + 1, START], levels[depth + 1, OUT_EDGES], levels[depth + 1, IN_EDGES] = stop, out_edges, in_edges
    return largest <= MOST_PLAIN


@kernel
def go_outward(search: Search, depth: int, most_cost: int) -> int:
    """Go on from a closed level, and return the first that is empty or costs more; or TOO_MANY_PATHS."""
    while _total(search, depth, START):
        start, stop = search.levels[depth, START], search.levels[depth + 1, START]
        pushed, pulled = outward_costs(search, depth)
        if min(pushed, pulled) > most_cost:
            break
        if pushed <= pulled:
            end: Any = np.int64(push_counts(start, stop, search))
        else:
            end = stop + pull_counts(0, len(search.values), search, search.order[stop:], search.counts[stop:])
            for at in span(stop, end):
                search.values[search.order[at]] = search.counts[at]
        depth += 1
        if not close_level(search, depth, end):
            return TOO_MANY_PATHS
    return depth


@kernel
def push_shares(search: Search, depth: int) -> None:
    """Give each vertex of a level, beside the order, the sum of the next level's shares. So does a pull."""
    rows, values, order = search.inward, search.values, search.order
    start, middle, stop = search.levels[depth, START], search.levels[depth + 1, START], search.levels[depth + 2, START]
    for at in span(middle, stop):
        prefetch_row(rows.offsets, rows.neighbours, order, at, stop)
        share = search.shares[at]
        for edge in _row(rows, order[at]):
            source = rows.neighbours[edge]
            values[source] = plus(values[source], share)
    for at in span(start, middle):
        search.shares[at] = values[order[at]]


@kernel
def pull_shares(start: int, stop: int, search: Search) -> None:
    for at in span(start, stop):
        prefetch_row(search.outward.offsets, search.outward.neighbours, search.order, at, stop)
        search.shares[at] = _row_sum(search.outward, search.order[at], search.values)


@kernel
def credit(start: int, stop: int, search: Search, depth: int) -> None:
    """Turn a level's sums into scores, and into its own shares. The source's dependency is all that it reaches."""
    for at in span(start, stop):
        vertex, dependency = search.order[at], times(search.counts[at], search.shares[at])
        search.shares[at] = search.values[vertex] = over(1 + dependency, search.counts[at])
        search.scores[vertex] += dependency + search.endpoints if depth else dependency * search.endpoints


@kernel
def go_backward(search: Search, depth: int, reached: int, most_cost: int) -> int:
    """Credit this level and those before it. Return the first that costs more, or -1."""
    while depth >= 0:
        start, stop = search.levels[depth, START], search.levels[depth + 1, START]
        pushed, pulled = backward_costs(search, depth, reached)
        if min(pushed, pulled) > most_cost:
            break
        if pushed < pulled:
            push_shares(search, depth)
        else:
            pull_shares(start, stop, search)
        credit(start, stop, search, depth)
        depth -= 1
    return depth


@kernel
def search_from_each(sources: Array, search: Search) -> int:
    """Whole searches on this thread. Says how many were done before one had too many paths."""
    for done in range(len(sources)):
        search.order[0], search.values[sources[done]] = sources[done], 1
        close_level(search, 0, 1)
        depth = go_outward(search, 0, NO_LIMIT)
        if depth == TOO_MANY_PATHS:
            return done
        reached = search.levels[depth, START]
        clear(search, reached)
        go_backward(search, depth - 1, reached, NO_LIMIT)
        clear(search, reached)
    return len(sources)
