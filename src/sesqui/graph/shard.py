"""One rank's part of a graph, laid out for the cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from sesqui.graph.adjacency import Adjacency, build_adjacency, turned_without_loops
from sesqui.graph.block import EdgeBlock
from sesqui.graph.edge_list import Chunk, EdgeList, count_ends, count_loops
from sesqui.graph.ordering import edge_lengths, has_locality, hubs_first, patch_order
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
    makers: Sequence[Callable[[], Chunk]],
    index_of_code: Array,
    degrees: Array,
    both_ways: bool,
    weight_type: np.dtype[Any] | None,
) -> Adjacency:
    """Without weights a repeated edge counts once; with them it stays, as a parallel edge."""

    def indexed(make: Callable[[], Chunk]) -> list[Chunk]:
        src, dst, weight = make()
        chunk = Chunk(take(index_of_code, src), take(index_of_code, dst), weight)
        return [chunk, turned_without_loops(chunk)] if both_ways else [chunk]

    return build_adjacency([partial(indexed, make) for make in makers], degrees, weight_type, weight_type is None)


def build_shard(edges: EdgeList, directed: bool, stopwatch: Stopwatch) -> Shard:
    size = len(edges.codes)
    out_counts = count_ends([chunk.src for chunk in edges.chunks], size)
    counts = out_counts + count_ends([chunk.dst for chunk in edges.chunks], size)
    index_of_code = inverse(edges.codes)
    lengths = edge_lengths(edges.chunks, index_of_code)
    is_local = has_locality(lengths, size)
    order = None if is_local else hubs_first(take(counts, edges.codes))
    codes = edges.codes
    if order is not None:
        codes = take(codes, order)
        index_of_code = inverse(codes)
    degrees = take(out_counts if directed else counts - count_loops(edges.chunks, size), codes)
    makers = [partial(Chunk, *chunk) for chunk in edges.chunks]
    rows = sort_into_rows(makers, index_of_code, degrees, not directed, edges.held_weight_type)
    if order is None and (order := patch_order(rows, lengths)) is not None:
        degrees, is_local = take(rows.degrees(), order), True
        rows = sort_into_rows(rows.chunk_makers(), inverse(order), degrees, False, edges.held_weight_type)
    return Shard(EdgeBlock(rows, not directed, stopwatch), size, order, is_local)
