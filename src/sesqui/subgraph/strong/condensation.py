"""The reduction for strong components: cycles are contracted, and edges that lie on none are deleted.

A round takes ever costlier steps, until a quarter of the edges are gone.
"""

import numpy as np

from sesqui.graph.adjacency import Adjacency
from sesqui.graph.exchange.routes import Routes
from sesqui.graph.ids.id_table import mix
from sesqui.graph.ids.numbering import Numbering
from sesqui.graph.loose_edges import block_of
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.subgraph.homes import Homes, fetch_repeated
from sesqui.subgraph.part import Part
from sesqui.subgraph.rounds import Reduction, Rounds
from sesqui.subgraph.stars import Stars
from sesqui.subgraph.strong.cycles import strong_roots

_ENOUGH_LEFT = 3 / 4
_MOST_EXCHANGES = 64
"""Of one flood. A graph that needs more is so deep that its paths are best followed on one rank."""


class Condensation(Reduction):
    def __init__(self, numbering: Numbering, rounds: Rounds) -> None:
        self._numbering, self._cluster, self._rounds = numbering, numbering.cluster, rounds
        self.labels = np.arange(len(numbering.ids)) + numbering.first
        """By home: the lowest vertex that each is known to share a cycle with, which stands for it in the parts."""
        self.exchanges = 0

    def finish(self, part: Part) -> None:
        self._merge(part.numbers, _partners(part))

    def shrink(self, part: Part, workers: int) -> Part:
        enough = _ENOUGH_LEFT * self._cluster.reduce(len(part))
        for step in (self._contract, lambda part: self._contract(self._by_lower_end(part)), self._split_by_colour):
            part = step(part)
            if self._cluster.reduce(len(part)) <= enough:
                break
        return part

    def _merge(self, numbers: Array, partners: Array) -> Array:
        """Join each vertex with its partner. Such groups may overlap between ranks. By home, the lowest of each."""
        joined = np.flatnonzero(partners != numbers)
        rounds = Rounds(self._cluster, self._rounds.min_edges)
        stars = Stars(self._numbering, rounds)
        rounds.run(stars, Part.between(take(numbers, joined), take(partners, joined)))
        lowest = stars.contraction.roots()
        self.labels = fetch_repeated(self._numbering, lowest, self.labels)
        return lowest

    def _merged(self, part: Part, partners: Array) -> Part:
        return part.renamed(Homes(self._numbering, part.numbers).fetch(self._merge(part.numbers, partners)))

    def _contract(self, part: Part) -> Part:
        """Contract the cycles that lie on one rank. Then drop repeats, and vertices that lack in- or out-edges."""
        part = self._merged(part, _partners(part))
        edges = block_of(part.src, part.dst, part.size)
        homes, sides = Homes(self._numbering, part.numbers), np.zeros(len(self.labels), np.uint8)
        homes.combine(sides, ((edges.out_degrees > 0) + 2 * (edges.in_degrees > 0)).astype(np.uint8), np.bitwise_or)
        has_both, (src, dst, _) = homes.fetch(sides) == 3, edges.by_source.chunk(0, part.size)
        return Part(part.numbers, src, dst).only(np.flatnonzero(take(has_both, src) & take(has_both, dst)))

    def _by_lower_end(self, part: Part) -> Part:
        """Brings each edge to its reverse, and to its neighbours where the ids have locality."""
        src, dst = take(part.numbers, part.src), take(part.numbers, part.dst)
        routes = Routes.by_ranges(self._cluster, np.minimum(src, dst), self._numbering.starts)
        return Part.between(routes.send(src), routes.send(dst))

    def _split_by_colour(self, part: Part) -> Part:
        """Each vertex takes the lowest colour among its ancestors, and the lowest among its descendants.

        An edge whose ends differ in either lies on no cycle. A vertex whose two are the same shares a cycle with that
        colour's owner. So the lowest vertex loses all its edges, and random colours cut a chain in many places at once.
        """
        number_bits = np.uint64(self._numbering.count.bit_length())
        numbers = part.numbers.astype(np.uint64)
        own = mix(numbers + np.uint64(self.exchanges * self._numbering.count + 1)) << number_bits | numbers
        edges, homes = block_of(part.src, part.dst, part.size), Homes(self._numbering, part.numbers)
        above = self._flood(edges.by_source, own, homes)
        below = None if above is None else self._flood(edges.by_target, own, homes)
        if above is None or below is None:
            return self._finish_on_one_rank(part)
        owners = (above ^ above >> number_bits << number_bits).astype(np.int64)
        partners = np.where(above == below, owners, part.numbers)
        is_kept = (take(above, part.src) == take(above, part.dst)) & (take(below, part.src) == take(below, part.dst))
        return self._merged(Part(part.numbers, part.src[is_kept], part.dst[is_kept]), partners)

    def _flood(self, rows: Adjacency, own: Array, homes: Homes) -> Array | None:
        """The lowest colour that reaches each vertex; None if that takes too long. Paths within a rank cost no wait."""
        colours, lowest = own.copy(), np.full(len(self.labels), np.iinfo(np.uint64).max, np.uint64)
        changed, stack = np.arange(len(own)), np.empty(len(own), np.uint32)
        for _ in range(_MOST_EXCHANGES):
            self.exchanges += 1
            _spread(
                changed[np.argsort(colours[changed])], colours.copy(), rows.offsets, rows.neighbours, colours, stack
            )
            homes.combine(lowest, colours, np.minimum)
            agreed = homes.fetch(lowest)
            changed, colours = np.flatnonzero(agreed != colours), agreed
            if not self._cluster.reduce(len(changed)):
                return colours
        return None

    def _finish_on_one_rank(self, part: Part) -> Part:
        edges = self._cluster.reduce(len(part))
        self._rounds.record(edges if self._cluster.rank == 0 else 0)
        Rounds(self._cluster, edges).run(self, part)
        return part.only(np.arange(0))


def _partners(part: Part) -> Array:
    """For each index, the number of one vertex that stands for its strong component within the part."""
    return take(part.numbers, strong_roots(block_of(part.src, part.dst, part.size)))


@kernel
def _spread(seeds: Array, before: Array, offsets: Array, neighbours: Array, colours: Array, stack: Array) -> None:
    """The seeds ascend by colour, so no vertex is lowered twice."""
    for seed in seeds:
        colour = colours[seed]
        stack[0], height = seed, int(colour == before[seed])
        while height:
            height -= 1
            vertex = stack[height]
            for edge in span(offsets[vertex], offsets[vertex + 1]):
                if colour < colours[neighbours[edge]]:
                    colours[neighbours[edge]], stack[height] = colour, neighbours[edge]
                    height += 1
