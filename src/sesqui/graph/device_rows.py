"""A shard's rows on the GPU, with their degree classes, and the way back from there to id order."""

from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.adjacency import Adjacency
from sesqui.graph.shard import Shard
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import inverse
from sesqui.runtime.cuda.device import Device
from sesqui.runtime.cuda.memory import Buffer, Scratch
from sesqui.runtime.primitives import load


class DeviceRows(NamedTuple):
    """Kernels see arrays in place of the buffers. A row that is in neither list is small."""

    size: int
    offsets: Any
    neighbours: Any
    weights: Any
    hubs: Any
    hub_count: int
    middling: Any
    middling_count: int


def rows_on(device: Device, shard: Shard, rows: Adjacency, weighted: bool) -> DeviceRows:
    """Copied on first use, which counts as building."""

    def copied() -> DeviceRows:
        with shard.stopwatch.phase("build"):
            degrees, geometry = rows.degrees(), device.geometry
            is_hub = degrees >= geometry.hub_degree
            hubs, middling = (
                device.copy_of(np.flatnonzero(is_in).astype(np.uint32))
                for is_in in (is_hub, (degrees >= geometry.warp) & ~is_hub)
            )
            offsets, neighbours = device.resident(rows.offsets), device.resident(rows.neighbours)
            weights = device.resident(rows.weights) if weighted and rows.weights is not None else None
            return DeviceRows(rows.rows, offsets, neighbours, weights, hubs, hubs.count, middling, middling.count)

    return device.kept(rows, (weighted, device.geometry), copied)


def in_id_order(device: Device, scratch: Scratch, shard: Shard, by_index: Buffer) -> Array:
    """Collective. One rank reorders on the device, which is far better at it than the host."""
    masters = shard.masters
    if shard.mirrors.cluster.size > 1:
        return masters.to_id_order(by_index.read())
    if (order := masters.order) is not None:
        indices = device.kept(masters, "indices", lambda: device.copy_of(inverse(order)))
        by_index = device.take(by_index, indices, scratch.empty(masters.count, by_index.dtype), masters.count)
    return device.result(by_index)


def edges_of(rows: DeviceRows, row: Any) -> tuple[Any, Any]:
    """For kernels: where a row starts and stops."""
    return np.int64(load(rows.offsets, row)), np.int64(load(rows.offsets, np.int64(row) + 1))
