"""A NetworkX graph as the engines need it. A node's position in the graph is its id, so any node will do."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from sesqui.graph.edge_list import Chunk
from sesqui.graph.graph import Graph
from sesqui.graph.ids.coding import IdCoder
from sesqui.interop.compiled_walk import CompiledWalk
from sesqui.io.arrow import as_arrow
from sesqui.io.objects.graphs import HeldEdges
from sesqui.io.objects.networkx_walk import Walk
from sesqui.runtime.arrays import Array

EXACT_BELOW = 2**53
_EDGES_PER_CHUNK = 1 << 17


class _NumberedGraph(Graph):
    """Its ids are 0 to size - 1, so the ends of its edges are codes already."""

    def __init__(self, size: int, edges: Chunk, directed: bool) -> None:
        ids, weight = as_arrow(np.arange(size)), None if edges.weight is None else as_arrow(edges.weight)
        super().__init__(HeldEdges("the NetworkX graph", {}, ids, edges.src, edges.dst, weight), directed)
        self._all_ids, self._edges, self._edge_count = ids, edges, len(edges.src)
        self.edge_list()

    def stream(self, coder: IdCoder) -> Iterator[Chunk]:
        coder.encode(self._all_ids)
        src, dst, weight = self._edges
        for first in range(0, len(src), _EDGES_PER_CHUNK):
            some = slice(first, first + _EDGES_PER_CHUNK)
            yield Chunk(src[some], dst[some], None if weight is None else weight[some])


class Converted:
    """What NetworkX caches. Weights and layouts are made on first use, and then kept."""

    def __init__(self, original: Any) -> None:
        self.original = original
        self._weights: dict[Hashable, Array] = {}
        self._graphs: dict[Hashable, Graph] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a deep copy of the original takes its cache along. There None stands for no entry."""
        return type(None), ()

    @cached_property
    def walk(self) -> Walk:
        return CompiledWalk(self.original)

    @cached_property
    def nodes(self) -> Array:
        return np.fromiter(self.walk.nodes, object, len(self.walk.nodes))

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return dict(zip(self.walk.nodes, range(len(self.nodes)), strict=True))

    def by_node(self, values: Array, positions: Array | None = None) -> dict[Any, Any]:
        """A dict of plain Python values: of all nodes, or of those at `positions` in that order."""
        if positions is None:
            return dict(zip(self.walk.nodes, values.tolist(), strict=True))
        return dict(zip(self.nodes[positions].tolist(), values[positions].tolist(), strict=True))

    def weights(self, attribute: Hashable) -> Array:
        """By edge, and 1 where it has none: int64 if all are integers, else float64. A float64 holds each exactly."""
        if attribute not in self._weights:
            is_unit = attribute is None
            self._weights[attribute] = (
                np.ones(len(self.walk.src), np.int64) if is_unit else _exactly(self.walk.values(attribute, 1))
            )
        return self._weights[attribute]

    def simple(self, backward: bool = False) -> Graph:
        """Without weights, so that parallel edges count once."""
        backward = backward and self.original.is_directed()
        if backward not in self._graphs:
            self._graphs[backward] = self._graph(None, backward)
        return self._graphs[backward]

    def weighted(self, attribute: Hashable, backward: bool = False) -> Graph:
        """With weights, unless they make no difference."""
        key = attribute, backward and self.original.is_directed()
        if key not in self._graphs:
            weights = self.weights(attribute)
            if not (np.isfinite(weights) & (weights >= 0)).all():
                raise NotImplementedError("weights must be finite and at least 0")
            is_simple = not self.original.is_multigraph() and (weights == 1).all()
            self._graphs[key] = self.simple(backward) if is_simple else self._graph(weights, backward)
        return self._graphs[key]

    @cached_property
    def without_direction(self) -> Graph:
        """Two opposite edges become parallel ones, which only a graph with weights keeps."""
        return _NumberedGraph(len(self.walk.nodes), Chunk(self.walk.src, self.walk.dst, self.weights(None)), False)

    def _graph(self, weights: Array | None, backward: bool) -> Graph:
        src, dst = (self.walk.dst, self.walk.src) if backward else (self.walk.src, self.walk.dst)
        return _NumberedGraph(len(self.walk.nodes), Chunk(src, dst, weights), self.original.is_directed())


def _exactly(values: list[Any]) -> Array:
    kinds = set(map(type, values))
    if not all(issubclass(kind, int | float | np.integer) for kind in kinds):
        raise NotImplementedError("weights must be integers or 64-bit floats")
    float_kinds = tuple(kind for kind in kinds if issubclass(kind, float))
    integers = [value for value in values if not isinstance(value, float)] if float_kinds else values
    if not -EXACT_BELOW < min(integers, default=0) <= max(integers, default=0) < EXACT_BELOW:
        raise NotImplementedError("integer weights must be below 2^53")
    return np.fromiter(values, np.float64 if float_kinds else np.int64, len(values))
