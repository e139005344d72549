"""Partitioning by KaMinPar, which holds the whole graph in memory. It gets it as a file in ParHIP's binary format."""

import threading
from typing import Any

import numpy as np

from sesqui.partitioning.streaming.rows import Rows
from sesqui.partitioning.streaming.scores import Goal
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.errors import InputError
from sesqui.runtime.extras import missing_extra
from sesqui.runtime.threads import thread_count

_NO_EDGE_WEIGHTS, _NARROW_VERTICES, _NARROW_VERTEX_WEIGHTS, _NARROW_EDGE_WEIGHTS = 1, 8, 16, 32
_MOST_WEIGHT = 1 << 29  # Its sums are 32-bit.
_one_seed_at_a_time = threading.Lock()


def load_kaminpar() -> Any:
    try:
        import kaminpar
    except ImportError:
        remark = "KaMinPar has wheels up to Python 3.13; on a newer one the extra is empty, and pip must compile it"
        raise missing_extra("the method multilevel", "partition", remark) from None
    return kaminpar


def _whole_weights(weights: Array, goal: Goal) -> tuple[Array, int]:
    """It balances one measure, in whole numbers from 1 up. Returns those, and the capacity of a part."""
    first = weights[:, 0]
    if weights.shape[1] == 1 and first.min() >= 1 and first.sum() < _MOST_WEIGHT and (first == np.floor(first)).all():
        return first.astype(np.int32), int(goal.capacity[0])
    shares = (weights / goal.capacity).mean(axis=1)
    scale = _MOST_WEIGHT / goal.parts
    whole = (shares * scale).astype(np.int32) + 1
    return whole, int(max(scale, whole.sum() / goal.parts)) + 1


def multilevel_parts(rows: Rows, weights: Array, goal: Goal, rng: np.random.Generator) -> Array:
    kaminpar = load_kaminpar()
    if not kaminpar.__64bit__ and max(rows.entries, 4 * rows.count) >> 31:
        raise InputError("this KaMinPar takes fewer than 2^30 edges and 2^29 vertices; use the method stream")
    whole_weights, capacity = _whole_weights(weights, goal)
    flags = _NO_EDGE_WEIGHTS | _NARROW_VERTICES | _NARROW_VERTEX_WEIGHTS | _NARROW_EDGE_WEIGHTS
    header = np.array([flags, rows.count, rows.entries], np.int64)
    addresses = header.nbytes + 8 * (rows.count + 1) + 4 * starts_of(rows.degrees())
    with rows.space.new_file() as file, _one_seed_at_a_time:
        rows.space.write(file, 0, np.concatenate((header, addresses)))
        for block in rows.blocks():
            rows.space.write(file, int(addresses[block.first]), block.neighbours)
        rows.space.write(file, int(addresses[-1]), whole_weights)
        graph = kaminpar.load_graph(f"/dev/fd/{file.fileno()}", kaminpar.GraphFileFormat.PARHIP)
        kaminpar.reseed(int(rng.integers(1 << 31)))
        solver = kaminpar.KaMinPar(thread_count(), kaminpar.default_context())
        return np.array(solver.compute_partition(graph, [capacity] * goal.parts), np.uint16)
