"""The weighted graphs that Leiden contracts, one from the other.

Over several ranks the rows are shared out, each whole on one rank, and every rank has all that is by vertex.
"""

import math
from dataclasses import dataclass

import numpy as np

from sesqui.graph.shard import Shard
from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_ranges
from sesqui.subgraph.leiden.merging import NO_GROUP, dealt_rows, merged_rows
from sesqui.subgraph.leiden.tally import Rows, weight_at
from sesqui.subgraph.rounds import Rounds

ALONE = Cluster()
_TOTAL_BITS = 61
_ENOUGH_TOTAL_BITS = 52
_MOST_VERTICES = int(NO_GROUP) - 1


@dataclass(frozen=True)
class Level:
    rows: Rows
    volumes: Array
    """By vertex: the weight of all the edge ends that it stands for."""
    live: Array
    """The vertices that may still merge, in an order that no layout changes."""
    cluster: Cluster
    """The ranks that share the rows. Once a level is small, each has them all and works alone."""
    ends: int
    """How many edge ends this rank holds."""

    @property
    def size(self) -> int:
        return len(self.volumes)


def from_all(cluster: Cluster, values: Array) -> Array:
    """The values of every rank, end to end. Collective."""
    return np.concatenate(cluster.exchange([values] * cluster.size))


def _level(rows: Rows, volumes: Array, cluster: Cluster, live: Array | None = None) -> Level:
    degrees = rows.stops - rows.starts
    if live is None:
        live = degrees.nonzero()[0].astype(np.uint32)
        live = live if cluster.size == 1 else np.sort(from_all(cluster, live))
    return Level(rows, volumes, live, cluster, int(degrees.sum()))


@kernel
def _sum_rows(start: int, stop: int, rows: Rows, sums: Array) -> None:
    """A loop is in its row once, and has two ends."""
    for row in span(start, stop):
        total = 0
        for edge in span(rows.starts[row], rows.stops[row]):
            total += weight_at(rows, edge) * (2 if rows.neighbours[edge] == row else 1)
        sums[row] = total


def weights_by_row(rows: Rows) -> Array:
    sums = np.empty(len(rows.starts), np.int64)
    run_ranges(_sum_rows, len(sums), rows, sums)
    return sums


def _whole_weights(shard: Shard, cluster: Cluster) -> Array:
    """The weights as integers: fractions and large ones are scaled by a power of two, and rounded up."""
    weights, ends = shard.edges.by_source.weights, 2 * cluster.reduce(len(shard.edges))
    if weights is None:
        return np.empty(0, np.int64 if ends >> 32 else np.uint32)
    if weights.dtype == np.uint8:
        return weights.astype(np.int64 if int(shard.heaviest_weight) * ends >> 32 else np.uint32)
    whole = np.empty(len(weights), np.int64)

    def scale(start: int, stop: int, shift: int) -> int:
        given = weights[start:stop]
        whole[start:stop] = np.maximum(np.ceil(np.ldexp(given.astype(np.float64), shift)), given > 0)
        return int(whole[start:stop].sum())

    shift = _TOTAL_BITS - math.frexp(shard.heaviest_weight)[1] - ends.bit_length()
    bits = int(cluster.reduce(sum(run_ranges(scale, len(weights), shift)))).bit_length()
    if bits < _ENOUGH_TOTAL_BITS:  # A few weights dwarf the others, which leaves room for more digits.
        run_ranges(scale, len(weights), shift + _TOTAL_BITS - 1 - bits)
    return whole


def first_level(shard: Shard, size: int, rounds: Rounds) -> Level:
    """Of an undirected shard. All vertices are live, in id order. Collective."""
    if size > _MOST_VERTICES:
        raise InputError(f"leiden takes at most {_MOST_VERTICES:,} vertices, not {size:,}")
    held, cluster = shard.edges.by_source, rounds.cluster
    rows = Rows(held.offsets[:-1], held.offsets[1:], held.neighbours, _whole_weights(shard, cluster))
    everyone = np.arange(size, dtype=np.uint32)
    if cluster.size == 1:
        return _level(rows, weights_by_row(rows), cluster, shard.masters.to_id_order(everyone))
    numbers, volumes = shard.mirrors.with_masters_values(shard.masters.numbers).astype(np.uint32), np.zeros(size, int)
    np.add.at(volumes, numbers, weights_by_row(rows))
    volumes = np.concatenate([cluster.reduce(piece) for piece in np.array_split(volumes, (size >> 24) + 1)])
    return _contracted(rows, cluster, numbers, volumes, rounds, everyone)


def contracted(level: Level, group_of: Array, volumes: Array, rounds: Rounds) -> Level:
    """The level with a vertex for each group. Those that are left without an edge are not live. Collective."""
    return _contracted(level.rows, level.cluster, group_of, volumes, rounds, None)


def _contracted(
    rows: Rows, cluster: Cluster, group_of: Array, volumes: Array, rounds: Rounds, live: Array | None
) -> Level:
    size = len(volumes)
    rows = merged_rows(rows, group_of, group_of, size)
    if cluster.size == 1:
        return _level(rows, volumes, cluster, live)
    workers = rounds.workers_for(cluster.reduce(int((rows.stops - rows.starts).sum())) // 2)
    rows, row_of = dealt_rows(cluster, rows, workers)
    rows = merged_rows(rows, row_of, np.arange(size, dtype=np.uint32), size)
    return _level(rows, volumes, cluster if workers > 1 else ALONE, live)
