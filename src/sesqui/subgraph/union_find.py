"""Components of one rank's edges, by a union-find that all threads share.

A root is only ever hooked under a lower index, by compare-and-swap, so no cycle can form.
"""

from typing import Any, Protocol

import numpy as np

from sesqui.graph.block import EdgeBlock
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, compare_and_swap, prefetch, span
from sesqui.runtime.threads import run_ranges, split, thread_count

_AHEAD = 16
_SAMPLES = 256
NO_GIANT = np.uint32(0xFFFFFFFF)


def find(parent: Array, vertex: Any) -> Any:
    """The root, halving the path to it on the way."""
    at = np.uint32(vertex)
    while True:
        above = parent[at]
        higher = parent[above]
        if higher == above:
            return above
        parent[at] = higher
        at = higher


def join(parent: Array, one: Any, other: Any) -> None:
    while parent[one] != parent[other]:
        one, other = find(parent, one), find(parent, other)
        low, high = min(one, other), max(one, other)
        if low == high or compare_and_swap(parent, high, high, low):
            return


@kernel
def _join_pairs(start: int, stop: int, src: Array, dst: Array, parent: Array) -> None:
    for edge in span(start, stop):
        prefetch(parent, src[ahead(edge, _AHEAD, stop)])
        prefetch(parent, dst[ahead(edge, _AHEAD, stop)])
        join(parent, src[edge], dst[edge])


@kernel
def _flatten(start: int, stop: int, parent: Array) -> None:
    """Point each vertex at its root. Only a vertex's own thread writes it, so none is left half way."""
    for vertex in span(start, stop):
        root = parent[parent[vertex]]
        while parent[root] != root:
            root = parent[root]
        parent[vertex] = root


@kernel
def _hook_to_first(start: int, stop: int, first: Array, parent: Array) -> None:
    for vertex in span(start, stop):
        parent[vertex] = vertex
        # Within its range a thread can take the lower vertex's root at once, which keeps chains short.
        lower = np.uint64(min(first[vertex], np.uint32(vertex)))
        is_own = lower >= start
        above = parent[lower if is_own else vertex]
        parent[vertex] = above if is_own else np.uint32(lower)


@kernel
def _join_to_last(start: int, stop: int, step: int, offsets: Array, neighbours: Array, parent: Array) -> None:
    for vertex in range(start, stop, step):
        prefetch(neighbours, offsets[min(vertex + _AHEAD * step, stop)] - 1)
        if offsets[vertex + 1] > offsets[vertex]:
            join(parent, np.uint32(vertex), neighbours[offsets[vertex + 1] - 1])


@kernel
def _join_rows(start: int, stop: int, offsets: Array, neighbours: Array, only_lower: bool, parent: Array) -> None:
    for vertex in span(start, stop):
        for edge in span(offsets[vertex], offsets[vertex + np.uint64(1)]):
            if only_lower and neighbours[edge] >= vertex:
                break
            join(parent, np.uint32(vertex), neighbours[edge])


@kernel
def _join_to_giant(start: int, stop: int, offsets: Array, neighbours: Array, giant: Any, parent: Array) -> None:
    """A vertex needs no further edge once it is in the giant: the other end will come by itself."""
    giant = find(parent, giant)
    for vertex in span(start, stop):
        if parent[parent[vertex]] != giant:
            for edge in span(offsets[vertex], offsets[vertex + np.uint64(1)]):
                join(parent, np.uint32(vertex), neighbours[edge])
                giant = parent[giant]
                if parent[parent[vertex]] == giant:
                    break


def lower_to(lowest: Array, root: Any, number: Any) -> None:
    while True:
        held = lowest[root]
        if held <= number or compare_and_swap(lowest, root, held, number):
            return


@kernel
def _lowest_by_root(start: int, stop: int, roots: Array, numbers: Array, lowest: Array) -> None:
    for vertex in span(start, stop):
        lower_to(lowest, roots[vertex], numbers[vertex])


def flatten(parent: Array) -> None:
    run_ranges(_flatten, len(parent), parent)


class Sets(Protocol):
    """A union-find on either device."""

    def add(self, src: Array, dst: Array, size: int) -> None: ...

    def roots(self, size: int) -> Array: ...


class UnionFind:
    """Folds in batches of edges as they arrive, so its memory follows the vertices."""

    def __init__(self, size: int = 0) -> None:
        self._parent = np.arange(size, dtype=np.uint32)

    def _cover(self, size: int) -> None:
        if size > (held := len(self._parent)):
            self._parent = np.append(self._parent, np.arange(held, max(size, held * 3 // 2), dtype=np.uint32))

    def add(self, src: Array, dst: Array, size: int) -> None:
        """All ends are below `size`."""
        self._cover(size)
        run_ranges(_join_pairs, len(src), src, dst, self._parent)

    def roots(self, size: int) -> Array:
        """The lowest member of each vertex's component."""
        self._cover(size)
        flatten(self._parent[:size])
        return self._parent[:size]


def roots_by_sampling(edges: EdgeBlock) -> Array:
    """The lowest index in each vertex's component, skipping most edges of a giant component (Afforest).

    A sample of the edges is enough to form the giant. After that only the vertices outside it need their edges.
    """
    rows, size = edges.by_source, edges.by_source.rows
    parent = np.empty(size, np.uint32)
    giant = NO_GIANT
    if edges.has_by_target:
        run_ranges(_hook_to_first, size, edges.first_sources[0], parent)
        giant = _giant(edges, parent)
        if giant == NO_GIANT and len(edges) > 8 * size:
            flatten(parent)
            run_ranges(_join_to_last, size, 8, rows.offsets, rows.neighbours, parent)
            giant = _giant(edges, parent)
    else:
        parent = np.arange(size, dtype=np.uint32)
    if giant == NO_GIANT:
        ranges = rows.row_ranges(max(len(split(size)), len(edges) >> 22)) if thread_count() > 1 else split(size)
        run_ranges(_join_rows, ranges, rows.offsets, rows.neighbours, edges.symmetric, parent)
    else:
        flatten(parent)
        # An edge between the giant and another vertex is seen from the other's side, whichever end that is.
        for side in [rows] if edges.symmetric else [rows, edges.by_target]:
            run_ranges(_join_to_giant, size, side.offsets, side.neighbours, giant, parent)
    flatten(parent)
    return parent


def _giant(edges: EdgeBlock, parent: Array) -> Any:
    roots = sampled_ends(edges)
    for _ in range(32):  # Longer chains are no sign of a giant.
        roots = parent[roots]
    return giant_among(roots)


def sampled_ends(edges: EdgeBlock) -> Array:
    return edges.by_source.neighbours[:: len(edges) // _SAMPLES + 1]


def giant_among(roots: Array) -> Any:
    """From the roots of the sampled ends: that of the component at which most edges end, if there is one."""
    candidates, counts = np.unique(roots, return_counts=True)
    return candidates[counts.argmax()] if 2 * counts.max(initial=0) > len(roots) else NO_GIANT


def lowest_in_component(roots: Array, numbers: Array) -> Array:
    """For each root, the lowest of `numbers` among the vertices that have it."""
    lowest = numbers.copy()
    run_ranges(_lowest_by_root, len(roots), roots, numbers, lowest)
    return lowest
