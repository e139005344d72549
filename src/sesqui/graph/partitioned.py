"""Partitioning a graph that lies on any number of ranks, and the owners that a partition gives.

Every rank reads its share. Rank 0 takes in the edges a piece at a time and partitions them, so the answer does not
depend on the number of ranks.
"""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.graph.edge_list import Chunk, EdgeList
from sesqui.graph.exchange.routes import Routes
from sesqui.graph.ids.coding import positions_in
from sesqui.graph.ids.numbering import Numbering
from sesqui.partitioning.streaming.files import read_partition
from sesqui.partitioning.streaming.methods import Request, partitioned
from sesqui.partitioning.streaming.sorting import DROPPED, LooseEdges
from sesqui.partitioning.streaming.space import Space
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError


def loose_edges(chunks: Iterable[Chunk], space: Space, borrows: bool) -> LooseEdges:
    edges = LooseEdges(space)
    for src, dst, _ in chunks:
        edges.add(src, dst, borrows=borrows)
    return edges


def parts_at_homes(
    edges: LooseEdges, number_of_code: Array, numbering: Numbering, request: Request, weights: Array | None
) -> tuple[Array, dict[str, Any]]:
    """The parts of this rank's slice of the vertices, whose `weights` may be given, and the figures. Collective."""
    cluster = numbering.cluster
    if numbering.count >= DROPPED:
        raise InputError(f"a graph to partition has fewer than {DROPPED:,} vertices")
    if cluster.size == 1:
        return partitioned(edges, numbering.count, request, number_of_code, weights)
    edges = _at_root(edges, number_of_code.astype(np.uint32, copy=False), cluster)
    to_root = Routes(cluster, np.array([len(numbering.ids)] + [0] * (cluster.size - 1)))
    weights = None if weights is None else to_root.send(weights)
    parts: Array = np.zeros(0, np.uint16)
    figures: dict[str, Any] = {}
    if cluster.rank == 0:
        parts, figures = partitioned(edges, numbering.count, request, None, weights)
    return to_root.reply(parts), cluster.all_gather(figures)[0]


def _at_root(own: LooseEdges, number_of_code: Array, cluster: Cluster) -> LooseEdges:
    """The ranks take turns, so that rank 0 has one piece in transit however many they are."""
    whole, nothing = LooseEdges(own.space), np.zeros(0, np.uint32)
    for sender, pieces in enumerate(cluster.all_gather(own.piece_count)):
        for _ in range(pieces):
            ends = take(number_of_code, np.concatenate(own.pop()[:2])) if sender == cluster.rank else nothing
            src, dst = cluster.exchange([ends] + [nothing] * (cluster.size - 1))[sender].reshape(2, -1)
            whole.add(src, dst)
    return whole


def by_vertex(numbering: Numbering, ids: pa.Array, values: Array, name: str, what: str) -> Array:
    """From a table that has every vertex, and perhaps others, the values of this rank's slice."""
    positions = positions_in(numbering.ids, ids)
    positions, values = positions[positions >= 0], values[positions >= 0]
    own, is_given = np.zeros(len(numbering.ids), values.dtype), np.zeros(len(numbering.ids), np.bool_)
    own[positions], is_given[positions] = values, True
    for faulty, fault in ((np.flatnonzero(~is_given), "no"), (positions[own[positions] != values], "more than one")):
        if len(faulty):
            raise InputError(f"{name} gives the vertex {numbering.ids[int(faulty[0])].as_py()!r} {fault} {what}")
    return own


def streamed_owners(edges: EdgeList, loads: Array, ranks: int) -> Array:
    """Owners that cut few edges, and share the load evenly. Collective."""
    number_of_code = edges.met.by_code(edges.met.numbers())
    loose = loose_edges(edges.chunks, Space(), borrows=True)
    parts, _ = parts_at_homes(loose, number_of_code, edges.met.numbering, Request(ranks, balance="load"), loads)
    return parts.astype(np.uint32)


def owners_in_file(path: str | os.PathLike[str], numbering: Numbering, ranks: int) -> Array:
    """A part goes to the rank of its number. Where the parts are a multiple of the ranks, each takes a run of them."""
    name = os.fspath(path)
    ids, parts = read_partition(name)
    count = int(parts.max(initial=0)) + 1
    if count > ranks and count % ranks:
        raise InputError(f"{name} has {count:,} parts, which {ranks:,} ranks cannot share evenly")
    owners = (parts // max(1, count // ranks)).astype(np.uint32)
    if ids is not None:
        return by_vertex(numbering, ids, owners, name, "part")
    if len(parts) != numbering.count:
        raise InputError(f"{name} has the parts of {len(parts):,} vertices, but the graph has {numbering.count:,}")
    return owners[numbering.first : numbering.first + len(numbering.ids)]
