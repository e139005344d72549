"""The shard of a stored graph on one rank: the file's own rows, where they lie."""

from functools import cached_property

import numpy as np

from sesqui.graph.adjacency import Adjacency, drop_repeats
from sesqui.graph.block import EdgeBlock
from sesqui.graph.exchange.mirrors import Mirrors
from sesqui.graph.shard import Masters, Shard
from sesqui.io.formats.stored import Side, StoredEdges
from sesqui.partitioning.policies import Arrangement
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.progress import Stopwatch
from sesqui.runtime.threads import run_ranges

_ENTRIES_PER_TASK = 1 << 18


def mapped_shard(stored: StoredEdges, cluster: Cluster, arrangement: Arrangement, stopwatch: Stopwatch) -> Shard:
    size = stored.vertex_count
    mirrors = Mirrors(cluster, arrangement.routings(cluster.grid)[0], np.array([0, size]), np.zeros(0, np.int64))
    if stored.has_rows("in"):
        edges: EdgeBlock = _BothSides(stored, stopwatch)
    else:
        edges = EdgeBlock(_rows(stored, "out"), size, not stored.directed, stopwatch)
    placement = arrangement.placements(cluster.grid)[0]
    return Shard(edges, Masters(size, stored.order), mirrors, stored.has_locality, stopwatch, placement)


class _BothSides(EdgeBlock):
    """Directed edges whose rows by target are in the file too."""

    def __init__(self, stored: StoredEdges, stopwatch: Stopwatch) -> None:
        super().__init__(_rows(stored, "out"), stored.vertex_count, False, stopwatch)
        self._stored = stored

    @cached_property
    def by_target(self) -> Adjacency:
        with self._stopwatch.phase("read"):
            return _rows(self._stored, "in")

    @property
    def has_by_target(self) -> bool:
        return True

    @cached_property
    def in_degrees(self) -> Array:
        return self.by_target.degrees()


def _rows(stored: StoredEdges, side: Side) -> Adjacency:
    rows = Adjacency(stored.offsets(side), *stored.entries_between(side, 0, stored.entries))
    return _without_repeats(rows) if stored.parallel_entries and not stored.weighted else rows


def _without_repeats(rows: Adjacency) -> Adjacency:
    """Parallel edges count once when their weights are left behind."""
    degrees, neighbours = rows.degrees().astype(np.uint32), np.empty_like(rows.neighbours)

    def close_up(first: int, last: int) -> Array:
        entries = slice(rows.offsets[first], rows.offsets[last])
        neighbours[entries] = rows.neighbours[entries]
        return neighbours[entries][: drop_repeats(neighbours[entries], degrees[first:last], None)]

    filled = 0
    for kept in run_ranges(close_up, rows.row_ranges(len(neighbours) // _ENTRIES_PER_TASK + 1)):
        neighbours[filled : filled + len(kept)] = kept
        filled += len(kept)
    return Adjacency(starts_of(degrees), neighbours[:filled], None)
