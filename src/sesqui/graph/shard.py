"""One rank's part of a graph, laid out for the cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sesqui.graph.adjacency import Adjacency, build_adjacency, turned_without_loops
from sesqui.graph.block import EdgeBlock
from sesqui.graph.edge_list import Chunk, EdgeList, count_ends, count_loops
from sesqui.graph.ordering import edge_lengths, has_locality, hubs_first
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.progress import Stopwatch


@dataclass
class Shard:
    edges: EdgeBlock
    masters: int
    order: Array | None
    """The number of the vertex at each index; None where indices are numbers."""
    has_locality: bool

    def __post_init__(self) -> None:
        self._indices = None if self.order is None else inverse(self.order)

    @property
    def size(self) -> int:
        return self.edges.by_source.rows

    @cached_property
    def numbers(self) -> Array:
        return np.arange(self.masters) if self.order is None else self.order.astype(np.int64)

    def to_id_order(self, by_index: Array) -> Array:
        return by_index if self._indices is None else take(by_index, self._indices)

    def from_id_order(self, by_number: Array) -> Array:
        return by_number if self.order is None else take(by_number, self.order)

    def indices_of(self, numbers: Array) -> Array:
        return numbers if self._indices is None else self._indices[numbers]


def sort_into_rows(
    chunks: Sequence[Chunk], index_of_code: Array, degrees: Array, both_ways: bool, weighted: bool
) -> Adjacency:
    """Without weights a repeated edge counts once; with them it stays, as a parallel edge."""

    def indexed(chunk: Chunk) -> list[Chunk]:
        chunk = Chunk(take(index_of_code, chunk.src), take(index_of_code, chunk.dst), chunk.weight)
        return [chunk, turned_without_loops(chunk)] if both_ways else [chunk]

    held_types = {chunk.weight.dtype for chunk in chunks if chunk.weight is not None}
    weight_type = np.result_type(np.uint8, *held_types) if weighted else None
    makers = [partial(indexed, chunk) for chunk in chunks]
    return build_adjacency(makers, degrees, weight_type, drop_repeats=not weighted)


def build_shard(edges: EdgeList, directed: bool, stopwatch: Stopwatch) -> Shard:
    size = len(edges.codes)
    out_counts = count_ends([chunk.src for chunk in edges.chunks], size)
    counts = out_counts + count_ends([chunk.dst for chunk in edges.chunks], size)
    index_of_code = inverse(edges.codes)
    local = has_locality(edge_lengths(edges.chunks, index_of_code), size)
    order = None if local else hubs_first(take(counts, edges.codes))
    codes = edges.codes
    if order is not None:
        codes = take(codes, order)
        index_of_code = inverse(codes)
    degrees = out_counts if directed else counts - count_loops(edges.chunks, size)
    weighted = edges.weight_type is not None
    rows = sort_into_rows(edges.chunks, index_of_code, take(degrees, codes), not directed, weighted)
    return Shard(EdgeBlock(rows, not directed, stopwatch), size, order, local)
