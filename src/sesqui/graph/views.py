"""Other shards of the same vertices, for programs that need the simple graph or whole neighbourhoods."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from sesqui.graph.adjacency import Adjacency, drop_repeats, turned
from sesqui.graph.edge_list import Chunk, EdgeList
from sesqui.graph.exchange.routes import Routes
from sesqui.graph.ids.numbering import MetIds, Numbering
from sesqui.graph.layout import build_shard
from sesqui.graph.shard import Along, Shard
from sesqui.partitioning.policies import Arrangement
from sesqui.runtime.arrays import starts_of
from sesqui.runtime.bulk import take
from sesqui.runtime.progress import Stopwatch
from sesqui.runtime.threads import run_tasks

Form = Literal["as given", "undirected", "simple", "simple undirected"]
"""The simple ones have no loops and no weights."""


def build_view(
    edges: EdgeList, directed: bool, form: Form, along: Along, arrangement: Arrangement, stopwatch: Stopwatch
) -> Shard:
    """A shard whose out-edges are the edges of this form, taken along this direction. Collective."""
    edges = replace(edges, chunks=list(edges.chunks))
    if form in ("simple", "simple undirected"):
        edges = EdgeList(run_tasks(_without_loops_or_weights, edges.chunks), edges.met, None, None)
    if not directed or form in ("undirected", "simple undirected"):
        return build_shard(edges, False, arrangement, stopwatch)
    if along != "both":
        chunks = edges.chunks if along == "out" else list(map(turned, edges.chunks))
        return build_shard(replace(edges, chunks=chunks), True, arrangement, stopwatch)
    if edges.weight_type is not None:
        return build_shard(edges, False, arrangement, stopwatch)
    # A repeat counts once, but an edge and its reverse count twice. A weight tells the two apart through the sort.
    numbers = edges.met.by_code(edges.met.numbers())
    tagged = [Chunk(src, dst, (take(numbers, src) < take(numbers, dst)).view(np.uint8)) for src, dst, _ in edges.chunks]
    shard = build_shard(
        EdgeList(tagged, edges.met, np.dtype(np.uint8), np.dtype(np.uint8)), False, arrangement, stopwatch
    )
    rows, degrees = shard.edges.by_source, shard.edges.by_source.degrees()
    kept = drop_repeats(rows.neighbours, degrees, rows.weights)
    shard.edges.by_source = Adjacency(starts_of(degrees), rows.neighbours[:kept], None)
    return shard


def edges_of_whole(shard: Shard, numbering: Numbering, weight_type: np.dtype[Any] | None) -> EdgeList:
    """The edges of the one rank's shard, with indices as codes. An undirected one comes once."""

    def once(make: Callable[[], Chunk]) -> Chunk:
        chunk = make()
        return chunk.where(chunk.src <= chunk.dst) if shard.edges.symmetric else chunk

    rows, codes = shard.edges.by_source, shard.masters.to_id_order(np.arange(shard.size, dtype=np.uint32))
    met = MetIds(codes, numbering, Routes(numbering.cluster, np.array([shard.size])), None)
    return EdgeList(
        run_tasks(once, rows.chunk_makers()), met, weight_type, None if rows.weights is None else rows.weights.dtype
    )


def _without_loops_or_weights(chunk: Chunk) -> Chunk:
    return Chunk(chunk.src, chunk.dst, None).where(chunk.src != chunk.dst)
