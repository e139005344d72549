"""A whole graph on one rank, as writers of files need it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.graph.adjacency import build_adjacency
from sesqui.graph.edge_list import Chunk, count_ends
from sesqui.graph.graph import Graph
from sesqui.graph.ids.coding import take_ids
from sesqui.graph.ids.id_table import check_code_count
from sesqui.graph.output import in_rank_order
from sesqui.io.arrow import as_arrow
from sesqui.io.formats.numbered_writers import NumberedRows
from sesqui.runtime.bulk import take
from sesqui.runtime.threads import map_ahead, run_tasks

_BATCH_ROWS = 1 << 20


@dataclass(frozen=True)
class Export:
    ids: pa.Array
    chunks: list[Chunk]
    """Their ends are positions in `ids`. An undirected edge comes once."""
    directed: bool
    weight_type: np.dtype[Any] | None
    held_weight_type: np.dtype[Any] | None

    @property
    def edge_count(self) -> int:
        return sum(len(chunk.src) for chunk in self.chunks)

    @property
    def schema(self) -> pa.Schema:
        weight = {} if self.weight_type is None else {"weight": pa.from_numpy_dtype(self.weight_type)}
        return pa.schema({"src": self.ids.type, "dst": self.ids.type, **weight})

    def batches(self) -> Iterator[pa.RecordBatch]:
        def batch(piece: tuple[Chunk, slice]) -> pa.RecordBatch:
            (src, dst, weight), rows = piece
            weights = [] if weight is None else [as_arrow(weight[rows].astype(self.weight_type))]
            ends = take_ids(self.ids, src[rows]), take_ids(self.ids, dst[rows])
            return pa.RecordBatch.from_arrays([*ends, *weights], schema=self.schema)

        starts = ((chunk, start) for chunk in self.chunks for start in range(0, len(chunk.src), _BATCH_ROWS))
        return map_ahead(batch, ((chunk, slice(start, start + _BATCH_ROWS)) for chunk, start in starts))

    def ids_without_edges(self) -> pa.Array:
        degrees = count_ends([end for chunk in self.chunks for end in chunk[:2]], len(self.ids))
        return take_ids(self.ids, np.flatnonzero(degrees == 0))

    def rows(self, entries_of: Callable[[Chunk], list[Chunk]]) -> NumberedRows:
        """Sorted. Without weights, a repeated entry comes once."""
        chunks = [chunk for some in run_tasks(entries_of, self.chunks) for chunk in some]
        degrees = count_ends([chunk.src for chunk in chunks], len(self.ids))
        makers: list[Callable[[], list[Chunk]]] = [partial(list, [chunk]) for chunk in chunks]
        rows = build_adjacency(makers, degrees, self.held_weight_type, self.weight_type is None)
        return NumberedRows(rows.offsets, rows.neighbours, rows.weights, self.weight_type)


def export_at_root(graph: Graph) -> Export | None:
    """Collective; None on the other ranks."""
    edges, cluster = graph.edges_at_hand(), graph.cluster
    check_code_count(graph.vertex_count)
    numbers = edges.met.by_code(edges.met.numbers()).astype(np.uint32)
    own = run_tasks(lambda one: Chunk(take(numbers, one.src), take(numbers, one.dst), one.weight), edges.chunks)
    chunks, slices = list(in_rank_order(cluster, own)), cluster.gather_at_root(graph.ids)
    if slices is None:
        return None
    ids = slices[0] if len(slices) == 1 else pa.concat_arrays(slices)
    return Export(ids, chunks, graph.directed, edges.weight_type, edges.held_weight_type)
