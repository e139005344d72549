"""Merging vertices across ranks, and remembering where each one went."""

from functools import cached_property

import numpy as np

from sesqui.graph.ids.numbering import Numbering
from sesqui.runtime.arrays import Array
from sesqui.subgraph.homes import fetch_repeated


class Contraction:
    """All methods are collective."""

    def __init__(self, numbering: Numbering) -> None:
        self.numbering = numbering
        self._deleted: list[Array] = []

    @cached_property
    def parent(self) -> Array:
        """By home: the vertex that each was merged into, or itself. Reductions write it, and must form no cycle."""
        return np.arange(len(self.numbering.ids)) + self.numbering.first

    def delete(self, hooked: Array) -> None:
        """Point the vertices at these places of the slice, whose parents are new, at the roots of their trees."""
        self._deleted.append(hooked)
        while self.numbering.cluster.reduce(len(hooked)):
            hooked = hooked[self._jump(hooked)]

    def roots(self) -> Array:
        """By home: the vertex that each ended up in. The answers flow back from the last round to the first."""
        while self._deleted:
            self._jump(self._deleted.pop())
        return self.parent

    def _jump(self, places: Array) -> Array:
        """Give some vertices their grandparents for parents, and say which moved."""
        before = self.parent[places]
        self.parent[places] = after = fetch_repeated(self.numbering, self.parent, before)
        return np.asarray(after != before)
