"""The reduction for components: each local component becomes a star, and stars that share a vertex merge."""

import numpy as np

from sesqui.graph.ids.numbering import Numbering
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.subgraph.contraction import Contraction
from sesqui.subgraph.homes import Homes
from sesqui.subgraph.part import Part
from sesqui.subgraph.rounds import Reduction, Rounds
from sesqui.subgraph.union_find import UnionFind, lowest_in_component


class Stars(Reduction):
    """A vertex only ever merges into a lower one, so the vertex that is left of a component is its lowest."""

    def __init__(self, numbering: Numbering, rounds: Rounds) -> None:
        self._numbering, self._rounds = numbering, rounds
        self.contraction = Contraction(numbering)

    def shrink(self, part: Part, workers: int) -> Part:
        return self.merge(part.numbers, _roots(part))

    def merge(self, numbers: Array, roots: Array) -> Part:
        """From the local root of each index, the edges that still join two components."""
        stars = _stars(numbers, roots)
        if self._rounds.fit_one_rank(len(stars)):
            return stars
        stars = stars.only(np.arange(len(stars)))
        roots = np.arange(stars.size, dtype=np.uint32)
        roots[stars.src] = stars.dst
        homes, parent = Homes(self._numbering, stars.numbers), self.contraction.parent
        before = parent.copy()
        # The second offer carries what a shared vertex heard elsewhere to its whole star, so no private one is left.
        homes.combine(parent, lowest_connected(roots, stars.numbers), np.minimum)
        homes.combine(parent, lowest_connected(roots, homes.fetch(parent)), np.minimum)
        self.contraction.delete(np.flatnonzero(parent != before))
        merged = stars.renamed(homes.fetch(parent))
        return _stars(merged.numbers, _roots(merged))

    def finish(self, part: Part) -> None:
        lowest = lowest_connected(_roots(part), part.numbers)
        merged = np.flatnonzero(lowest != part.numbers)
        homes = Homes(self._numbering, take(part.numbers, merged))
        self.contraction.parent[homes.positions] = homes.send(take(lowest, merged))


def lowest_connected(roots: Array, numbers: Array) -> Array:
    """For each index, the lowest of `numbers` in its component."""
    return take(lowest_in_component(roots, numbers), roots)


def _roots(part: Part) -> Array:
    sets = UnionFind(part.size)
    sets.add(part.src, part.dst, part.size)
    return sets.roots(part.size)


def _stars(numbers: Array, roots: Array) -> Part:
    leaves = np.flatnonzero(roots != np.arange(len(roots), dtype=np.uint32)).astype(np.uint32)
    return Part(numbers, leaves, take(roots, leaves))
