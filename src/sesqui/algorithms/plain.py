"""The graph as verifiers see it: read again, and numbered with Arrow and NumPy alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesqui.graph.graph import Graph
from sesqui.io.arrow import as_numpy
from sesqui.io.source import EdgeBatch
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import VerificationError


@dataclass(frozen=True)
class PlainGraph:
    """Ends are positions in `ids`. An undirected edge is here in both directions, and a loop once."""

    ids: pa.Array
    src: Array
    dst: Array
    given_weight: Array | None
    """In the source's own type."""

    @cached_property
    def weight(self) -> Array | None:
        return None if self.given_weight is None else self.given_weight.astype(np.float64, copy=False)

    def positions(self, ids: pa.Array | pa.ChunkedArray) -> Array:
        """Where each id stands, or -1 for a null."""
        return _positions(ids, self.ids)

    def distinct_edges(self, undirected: bool, loops: bool = False) -> tuple[Array, Array]:
        """Each once, sorted by source and then target."""
        src, dst, count = self.src.astype(np.int64), self.dst.astype(np.int64), max(1, len(self.ids))
        pairs = np.sort(np.append(src * count + dst, dst * count + src) if undirected else src * count + dst)
        src, dst = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count)
        return (src, dst) if loops else (src[src != dst], dst[src != dst])

    def lowest_connected(self, src: Array, dst: Array) -> Array:
        """For each vertex, the lowest that these edges connect it to: by hooking trees and jumping pointers."""
        label = np.arange(len(self.ids))
        while len(src):
            np.minimum.at(label, np.maximum(src, dst), np.minimum(src, dst).astype(np.int64))
            while not np.array_equal(jumped := label[label], label):
                label = jumped
            src, dst = label[src], label[dst]
            src, dst = src[src != dst], dst[src != dst]
        return label

    def require(self, holds: Array, fault: str, vertices: Array | None = None) -> None:
        """`holds` is by vertex, or else beside `vertices`."""
        if not holds.all():
            first = int(np.argmin(holds))
            vertex = self.ids[first if vertices is None else int(vertices[first])].as_py()
            raise VerificationError(f"the answer is wrong at vertex {vertex!r}: {fault}")


def _positions(wanted: Any, ids: pa.Array) -> Array:
    found = pc.index_in(wanted.cast(ids.type), ids).fill_null(-1)
    return np.asarray(found)


def plain_graph(graph: Graph, batches: list[EdgeBatch], further_ids: list[pa.Array], ids: pa.Array) -> PlainGraph:
    """Also checks that `ids`, which are the engine's, hold each vertex once, in order."""
    columns = [*(batch.src for batch in batches), *(batch.dst for batch in batches), *further_ids]
    positions = _positions(pa.chunked_array([column.cast(ids.type) for column in columns], ids.type), ids)
    if (positions < 0).any() or not np.bincount(positions, minlength=len(ids)).all():
        raise VerificationError("the answer does not have one row for each vertex")
    if not pc.all(pc.less(ids[:-1], ids[1:]), min_count=0).as_py():
        raise VerificationError("the rows of the answer are not in ascending order of id")
    edges = sum(len(batch.src) for batch in batches)
    src, dst, weight = positions[:edges], positions[edges : 2 * edges], None
    if graph.weighted:
        weight = np.concatenate([as_numpy(batch.weight) for batch in batches] or [np.zeros(0)])
    if not graph.directed:
        no_loop = src != dst
        src, dst = np.append(src, dst[no_loop]), np.append(dst, src[no_loop])
        weight = None if weight is None else np.append(weight, weight[no_loop])
    return PlainGraph(ids, src, dst, weight)
