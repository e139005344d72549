"""The union-find on a GPU: the CPU's `find` and `join`, with a thread for each edge.

A block's cache may hold an old parent. That is still an ancestor, and an old root fails the compare-and-swap.
"""

from typing import Any

import numpy as np

from sesqui.graph.device_rows import DeviceRows, edges_of, in_id_order, rows_on
from sesqui.graph.shard import Shard
from sesqui.runtime.arrays import Array
from sesqui.runtime.cuda.device import Device, DeviceKernel
from sesqui.runtime.cuda.memory import Buffer, Scratch
from sesqui.runtime.cuda.primitives import (
    BLOCK,
    WARP,
    block_count,
    block_index,
    grid_size,
    lane_index,
    thread_in_block,
    thread_index,
)
from sesqui.runtime.primitives import load, store
from sesqui.subgraph.union_find import NO_GIANT, find, giant_among, join, lower_to, sampled_ends

_EDGES_PER_COPY = 1 << 22


@DeviceKernel
def _start(size: int, parent: Any) -> None:
    for vertex in range(thread_index(), size, grid_size()):
        store(parent, vertex, vertex)


@DeviceKernel
def _join_pairs(count: int, src: Any, dst: Any, parent: Any) -> None:
    for edge in range(thread_index(), count, grid_size()):
        join(parent, load(src, edge), load(dst, edge))


@DeviceKernel
def _find_roots(size: int, parent: Any, roots: Any) -> None:
    """Into an array of their own, since `find` may still shorten a finished vertex's path."""
    for vertex in range(thread_index(), size, grid_size()):
        store(roots, vertex, find(parent, vertex))


def _join_row(rows: DeviceRows, vertex: Any, skipped: Any, step: int, parent: Any) -> None:
    start, stop = edges_of(rows, vertex)
    for edge in range(start + skipped, stop, step):
        join(parent, np.uint32(vertex), load(rows.neighbours, edge))


@DeviceKernel
def _join_to_sample(rows: DeviceRows, place: int, parent: Any) -> None:
    """Each vertex joins the neighbour at this place in its row."""
    for vertex in range(thread_index(), rows.size, grid_size()):
        start, stop = edges_of(rows, vertex)
        if start + place < stop:
            join(parent, np.uint32(vertex), load(rows.neighbours, start + place))


@DeviceKernel
def _join_rows(rows: DeviceRows, roots: Any, giant: Any, parent: Any) -> None:
    """Those of the vertices outside the giant, by degree class."""
    for at in range(block_index(), rows.hub_count, block_count()):
        if load(roots, load(rows.hubs, at)) != giant:
            _join_row(rows, load(rows.hubs, at), thread_in_block(), BLOCK, parent)
    for at in range(thread_index() // WARP, rows.middling_count, grid_size() // WARP):
        if load(roots, load(rows.middling, at)) != giant:
            _join_row(rows, load(rows.middling, at), lane_index(), WARP, parent)
    for vertex in range(thread_index(), rows.size, grid_size()):
        start, stop = edges_of(rows, vertex)
        if load(roots, vertex) != giant and stop - start < WARP:
            _join_row(rows, vertex, 0, 1, parent)


@DeviceKernel
def _lowest_by_root(size: int, roots: Any, numbers: Any, lowest: Any) -> None:
    for vertex in range(thread_index(), size, grid_size()):
        lower_to(lowest, load(roots, vertex), load(numbers, vertex))


def _singletons(device: Device, parent: Buffer) -> Buffer:
    device.launch(_start, parent.count, parent)(parent.count)
    return parent


class DeviceUnionFind:
    """Like `UnionFind`. Only the parents stay on the device, so the edges need not fit there."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._parent = device.empty(0, np.uint32)
        self._ends = [device.empty(0, np.uint32)] * 2

    def _cover(self, size: int) -> None:
        if size > (held := self._parent.count):
            larger = self._device.empty(max(size, held * 3 // 2), np.uint32)
            self._parent = _singletons(self._device, larger).write(self._parent.read())

    def add(self, src: Array, dst: Array, size: int) -> None:
        self._cover(size)
        if (room := min(len(src), _EDGES_PER_COPY)) > self._ends[0].count:
            self._ends = [self._device.empty(room, np.uint32) for _ in range(2)]
        for start in range(0, len(src), _EDGES_PER_COPY):
            pieces = [np.asarray(ends[start : start + _EDGES_PER_COPY], np.uint32) for ends in (src, dst)]
            count = len(pieces[0])
            self._device.launch(_join_pairs, count, *map(Buffer.write, self._ends, pieces), self._parent)(count)

    def roots(self, size: int) -> Array:
        self._cover(size)
        roots = self._device.empty(size, np.uint32)
        self._device.launch(_find_roots, size, self._parent, roots)(size)
        return roots.read()


def labels_on_device(device: Device, scratch: Scratch, shard: Shard) -> Array:
    """For one rank: the lowest number in each vertex's component, in id order. It samples, as the CPU does."""
    edges, size = shard.edges, shard.size
    sides = [edges.by_source, edges.by_target] if edges.has_by_target and not edges.symmetric else [edges.by_source]
    rows = [rows_on(device, shard, side, weighted=False) for side in sides]
    parent, roots = _singletons(device, scratch.empty(size, np.uint32)), scratch.empty(size, np.uint32)
    find_roots = device.launch(_find_roots, size, parent, roots)
    for place in range(2):
        device.launch(_join_to_sample, rows[0], place, parent)(size)
        find_roots(size)
    giant = NO_GIANT
    if edges.has_by_target:  # An edge that leaves the giant must be seen from its other end.
        ends = sampled_ends(edges)
        indices, sample = (scratch.empty(len(ends), np.uint32) for _ in range(2))
        giant = giant_among(device.take(roots, indices.write(ends), sample, len(ends)).read())
    for side in rows[:1] if giant == NO_GIANT else rows:
        device.launch(_join_rows, side, roots, giant, parent)(max(size, len(edges) // 4))
    find_roots(size)
    if shard.masters.order is not None:
        numbers, lowest = device.resident(shard.masters.order), parent.set_bytes(0xFF)
        device.launch(_lowest_by_root, size, roots, numbers, lowest)(size)
        roots = device.take(lowest, roots, scratch.empty(size, np.uint32), size)
    return in_id_order(device, scratch, shard, roots)
