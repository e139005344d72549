"""The part of a graph that one rank holds while the graph shrinks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from sesqui.graph.adjacency import Adjacency, copy_weight
from sesqui.graph.edge_list import Chunk
from sesqui.graph.graph import Graph
from sesqui.graph.ids.id_table import distinct_of
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_tasks

_EDGES_PER_CHUNK = 1 << 20


@dataclass(frozen=True)
class Part:
    """Edges between local indices. Over all ranks each edge is held once; a vertex may be on several."""

    numbers: Array
    """The global number of each index. Some may have no edge here."""
    src: Array
    dst: Array
    columns: tuple[Array, ...] = ()
    """Values that travel with each edge."""

    def __len__(self) -> int:
        return len(self.src)

    @property
    def size(self) -> int:
        return len(self.numbers)

    @classmethod
    def between(cls, src: Array, dst: Array, columns: Sequence[Array] = ()) -> Self:
        """Edges whose ends are global numbers. The indices ascend with them."""
        size = int(max(src.max(), dst.max())) + 1 if len(src) else 0
        if size <= min(2 * len(src), 1 << 31):  # The numbers are dense enough to serve as indices.
            return cls(np.arange(size), np.asarray(src, np.uint32), np.asarray(dst, np.uint32), tuple(columns))
        numbers, indices = distinct_of(np.concatenate((src, dst)))
        return cls(numbers, indices[: len(src)], indices[len(src) :], tuple(columns))

    def only(self, edges: Array) -> "Part":
        """The edges at these positions, and the vertices that they touch, in their present order."""
        src, dst, *columns = (take(column, edges) for column in (self.src, self.dst, *self.columns))
        is_used = np.zeros(self.size, np.bool_)
        is_used[src] = is_used[dst] = True
        index = np.cumsum(is_used, dtype=np.uint32) - np.uint32(1)
        return Part(np.compress(is_used, self.numbers), take(index, src), take(index, dst), tuple(columns))

    def renamed(self, numbers: Array) -> "Part":
        """Give each index a new number, merging those that get the same. Loops go, and the indices ascend."""
        distinct, index = distinct_of(numbers)
        part = Part(distinct, take(index, self.src), take(index, self.dst), self.columns)
        is_kept = part.src != part.dst
        return part if is_kept.all() else part.only(np.flatnonzero(is_kept))


def held_edges(graph: Graph, weighted: bool) -> tuple[Array, list[Callable[[], Chunk]]]:
    """This rank's edges, from wherever the graph has them: the number of each index, and makers of chunks."""
    if graph.is_read or not graph.is_built:
        edges = graph.edge_list()
        makers = [partial(Chunk, src, dst, weight if weighted else None) for src, dst, weight in edges.chunks]
        return edges.met.by_code(edges.met.numbers()), list(makers)
    shard, rows = graph.shard, graph.shard.edges.by_source
    if not weighted:
        rows = Adjacency(rows.offsets, rows.neighbours, None)
    alone = graph.cluster.size == 1
    numbers = shard.masters.numbers if alone else shard.mirrors.with_masters_values(shard.masters.numbers)
    if graph.directed:
        return numbers, rows.chunk_makers()
    ranges = rows.row_ranges(len(rows.neighbours) // _EDGES_PER_CHUNK + 1)
    return numbers, [partial(_one_way, rows, *bounds, None if alone else numbers) for bounds in ranges]


def part_of(graph: Graph, weighted: bool = False) -> Part:
    """This rank's edges, with their weights as a column if they are wanted. Collective."""
    numbers, makers = held_edges(graph, weighted)
    chunks = run_tasks(lambda make: make(), makers)
    types: list[Any] = [np.uint32, np.uint32]
    if weighted:
        weights = graph.shard.edges.by_source.weights if graph.is_built else None
        types.append(graph.edge_list().held_weight_type if weights is None else weights.dtype)
    starts = starts_of(np.array([len(chunk.src) for chunk in chunks], np.int64))
    src, dst, *columns = joined = [np.empty(starts[-1], dtype) for dtype in types]

    def copy(at: int) -> None:
        for whole, piece in zip(joined, chunks[at], strict=False):
            whole[starts[at] : starts[at + 1]] = piece

    run_tasks(copy, range(len(chunks)))
    return Part(numbers, src, dst, tuple(columns))


def item_or(values: Array | None, at: Any, otherwise: Any) -> Any:
    """For kernels: an item of an array that may be None."""
    if values is None:
        return otherwise
    return values[at]


@kernel
def _keep_falling(
    start: int, stop: int, offsets: Array, neighbours: Array, weights: Array | None, order: Array | None, kept: Chunk
) -> int:
    count = np.uint64(0)
    for row in span(start, stop):
        for edge in span(offsets[row], offsets[row + np.uint64(1)]):
            neighbour = neighbours[edge]
            kept.src[count], kept.dst[count] = row, neighbour
            copy_weight(weights, edge, kept.weight, count)
            count += np.uint64(item_or(order, neighbour, neighbour) < item_or(order, row, row))
    return int(count)


def _one_way(rows: Adjacency, start: int, stop: int, order: Array | None) -> Chunk:
    """A shard has an undirected edge in both directions. Keep the one that falls in `order`, or else by index."""
    most = rows.offsets[stop] - rows.offsets[start]
    src, dst = np.empty(most, np.uint32), np.empty(most, np.uint32)
    weight = None if rows.weights is None else np.empty(most, rows.weights.dtype)
    count = _keep_falling(start, stop, rows.offsets, rows.neighbours, rows.weights, order, Chunk(src, dst, weight))
    return Chunk(src[:count], dst[:count], None if weight is None else weight[:count])
