"""The edges of a NetworkX graph as arrays. Every loop over edges runs inside `map`, `chain` or NumPy."""

from collections.abc import Hashable, Iterator
from itertools import chain, compress, repeat
from operator import methodcaller
from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array

_TABLE_SLOTS_PER_NODE = 8


class Walk:
    """Each edge once, in the order of `graph.edges`. `src` and `dst` are positions in `nodes`."""

    def __init__(self, graph: Any) -> None:
        self._adjacency = graph._adj if type(graph._adj) is dict else dict(graph.adjacency())
        self.nodes: list[Hashable] = list(self._adjacency)
        self._rows = list(self._adjacency.values())
        if self._rows and type(self._rows[0]) is not dict:  # A view's rows are slow, and may misstate their length.
            self._rows = [{node: row[node] for node in row} for row in self._rows]
        self._is_directed, self._is_multigraph = graph.is_directed(), graph.is_multigraph()
        self.src, self.dst, self._is_kept = self._ends()
        if self._is_multigraph:
            copies = np.fromiter(map(len, self._entries()), np.int64, len(self.src))
            self.src, self.dst = np.repeat(self.src, copies), np.repeat(self.dst, copies)

    def _ends(self) -> tuple[Array, Array, Array]:
        """Those of the rows' entries that are kept, and which these are: an undirected edge is in two rows."""
        degrees = np.fromiter(map(len, self._rows), np.int64, len(self._rows))
        src = np.repeat(np.arange(len(self.nodes), dtype=np.uint32), degrees)
        dst = self._neighbours(len(src))
        is_kept = (src <= dst) | self._is_directed
        return np.compress(is_kept, src), np.compress(is_kept, dst), is_kept

    def _neighbours(self, count: int) -> Array:
        nodes: list[Any] = self.nodes
        if set(map(type, nodes)) == {int} and min(nodes) >= 0 and max(nodes) < _TABLE_SLOTS_PER_NODE * len(nodes):
            table = np.empty(max(nodes) + 1, np.uint32)  # It misses the cache far less than a dict.
            table[nodes] = np.arange(len(nodes))
            return table.take(np.fromiter(chain.from_iterable(self._rows), np.intp, count))
        positions = dict(zip(nodes, range(len(nodes)), strict=True))
        return np.fromiter(map(positions.__getitem__, chain.from_iterable(self._rows)), np.uint32, count)

    def _entries(self) -> Iterator[Any]:
        entries = chain.from_iterable(map(methodcaller("values"), self._rows))
        return entries if self._is_directed else compress(entries, self._is_kept.tobytes())

    def keys(self) -> Iterator[Hashable]:
        """Each edge's key in a multigraph."""
        return chain.from_iterable(self._entries())

    def attributes(self) -> Iterator[Any]:
        """Each edge's own dict."""
        entries = self._entries()
        return chain.from_iterable(map(methodcaller("values"), entries)) if self._is_multigraph else entries

    def values(self, name: Hashable, default: object) -> list[Any]:
        """Each edge's value of one attribute."""
        try:
            return list(map(dict.get, self.attributes(), repeat(name), repeat(default)))
        except TypeError:  # A subclass may keep attributes in another kind of mapping.
            return [attributes.get(name, default) for attributes in self.attributes()]
