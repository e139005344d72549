"""What a placement would copy, hold and send, counted without moving an edge.

Mirrors are counted exactly for a sample of the vertices, with all their edges, and then scaled up. `auto` chooses by
these counts, and a plan prints them for a grid that is not there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sesqui.graph.edge_list import EdgeList
from sesqui.graph.exchange.links import BLOCK
from sesqui.graph.exchange.routes import Routes
from sesqui.graph.ids.id_table import mix
from sesqui.graph.shipping import Rules, addresses_of, holders_of, owner_in, rules_of, slot_in
from sesqui.partitioning.placement import Degrees, Placement
from sesqui.partitioning.policies import Arrangement, loads_at_targets, parents_of
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.grid import Grid
from sesqui.runtime.threads import run_tasks

_FEW_RANKS = 4
_EDGES_SAMPLED_TO_CHOOSE = 1 << 18
_VALUE_BYTES, _HEADER_BYTES = 8, 16
# Costs are in bytes sent inside a row.
_COST_ACROSS_ROWS = 32
_COST_OF_AN_EDGE = 0.5
_GAIN_WORTH_RELAYS = 0.03
_GAIN_WORTH_A_LESS_SIMPLE_PLACEMENT = 0.06


@dataclass(frozen=True)
class Forecast:
    placement: Placement
    routing: str
    copies: Array
    """Masters and mirrors, by rank."""
    edges: Array
    """By rank, with repeats and without second copies."""
    within_rows: float
    across_rows: float
    """The bytes of a round in which every vertex sends a float64, as in PageRank."""

    @property
    def cost(self) -> float:
        """Uneven edges count as traffic too, since all ranks wait for the fullest."""
        waiting = (self.edges.max() - self.edges.mean()) * len(self.edges) * _COST_OF_AN_EDGE
        return float(self.within_rows + _COST_ACROSS_ROWS * self.across_rows + waiting)


def placements_for(edges: EdgeList, degrees: Degrees, allowed: Arrangement, grid: Grid) -> list[Placement]:
    """Those that are allowed, with the owners of a partition where one is to decide. Collective."""
    placements = allowed.placements(grid)
    if not allowed.follows_a_partition:
        return placements
    from sesqui.graph.partitioned import owners_in_file, streamed_owners

    if allowed.placement == "stream":
        owners = streamed_owners(edges, loads_at_targets(degrees), grid.size)
    else:
        owners = owners_in_file(allowed.placement, edges.met.numbering, grid.size)
    return [replace(placements[0], owners=lambda *_: owners)]


def choose_arrangement(
    edges: EdgeList, directed: bool, degrees: Degrees, allowed: Arrangement, grid: Grid | None = None
) -> tuple[Placement, str]:
    """The placement and routing for `grid`, by default the job's own. Collective."""
    grid = grid or edges.met.numbering.cluster.grid
    placements, routings = placements_for(edges, degrees, allowed, grid), allowed.routings(grid)
    if len(placements) == len(routings) == 1:
        return placements[0], routings[0]
    if grid.rows == 1 and grid.size <= _FEW_RANKS and not _has_a_vast_hub(edges, degrees, grid):
        return placements[0], routings[0]  # Values are only copied in memory, so the fewest phases win.
    forecaster = Forecaster(edges, directed, degrees, _EDGES_SAMPLED_TO_CHOOSE)
    routed = [
        _simplest(forecaster.forecasts(placement, routings, grid), _GAIN_WORTH_RELAYS) for placement in placements
    ]
    best = _simplest(routed, _GAIN_WORTH_A_LESS_SIMPLE_PLACEMENT)
    return best.placement, best.routing


def _has_a_vast_hub(edges: EdgeList, degrees: Degrees, grid: Grid) -> bool:
    cluster = edges.met.numbering.cluster
    largest, total = cluster.reduce(degrees.inward.max(initial=0), "max"), cluster.reduce(degrees.inward.sum())
    return bool(largest * grid.size > total / 8)


def _simplest(forecasts: Sequence[Forecast], gain: float) -> Forecast:
    """The first on which the cheapest does not gain more than this share."""
    least = min(forecast.cost for forecast in forecasts)
    return next(forecast for forecast in forecasts if (1 - gain) * forecast.cost <= least)


class _Ends(NamedTuple):
    """Of some directed edges."""

    src: Array
    dst: Array

    def looked_up(self, by_code: Array) -> "_Ends":
        return _Ends(take(by_code, self.src), take(by_code, self.dst))


class Forecaster:
    """A sample of a graph, with about `sampled_edges` edges. Collective; every rank gets the same figures."""

    def __init__(
        self, edges: EdgeList, directed: bool, degrees: Degrees, sampled_edges: int, holds_every_edge: bool = False
    ) -> None:
        """`holds_every_edge` makes the edges of each rank exact, for a pass over all of them per placement."""
        self._met, self._directed, self._degrees = edges.met, directed, degrees
        numbering = edges.met.numbering
        self._cluster, self._numbers = numbering.cluster, np.arange(len(numbering.ids)) + numbering.first
        share = min(1.0, sampled_edges / max(1, self._cluster.reduce(degrees.outward.sum())))
        is_sampled = mix(self._numbers.astype(np.uint64)) >> np.uint64(11) < share * 2**53
        self._scale = numbering.count / max(1, self._cluster.reduce(np.count_nonzero(is_sampled)))
        self._from_sampled, self._to_sampled = _edges_at(edges, self._by_code(is_sampled), directed)
        self._stride = 1 if holds_every_edge else round(1 / share)
        self._strided = [
            _Ends(*(np.ascontiguousarray(end[:: self._stride]) for end in chunk[:2])) for chunk in edges.chunks
        ]

    def forecasts(self, placement: Placement, routings: Sequence[str], grid: Grid) -> list[Forecast]:
        owners = placement.owners(self._degrees, self._cluster, grid.size)
        addresses = self._by_code(addresses_of(self._numbers, owners, placement.vertex_classes(self._degrees)))
        rules, second_rules = rules_of(placement, grid), rules_of(placement, grid, second_copies=True)
        outward, inward = self._from_sampled.looked_up(addresses), self._to_sampled.looked_up(addresses)
        needed = (
            self._mirrors(outward.src, outward, rules),
            self._mirrors(inward.dst, inward, rules),
            self._mirrors(outward.src, outward, second_rules),
        )
        masters, held = self._by_rank(owners, grid), self._edges_held(addresses, rules)
        forecasts = []
        for routing in routings:
            sources, targets, second_sources = (_with_relays(mirrors, grid, routing) for mirrors in needed)
            _, _, holders = _unpacked(_distinct(sources, targets, second_sources))
            copies = masters + self._scale * self._by_rank(holders, grid)
            sent = self._bytes_sent(sources, grid, routing) + self._bytes_sent(targets, grid, routing)
            forecasts.append(Forecast(placement, routing, copies, held, *sent))
        return forecasts

    def _by_code(self, by_home: Array) -> Array:
        return self._met.by_code(self._met.from_homes(by_home))

    def _by_rank(self, ranks: Array, grid: Grid) -> Array:
        return np.asarray(self._cluster.reduce(np.bincount(ranks, minlength=grid.size)))

    def _edges_held(self, addresses: Array, rules: Rules) -> Array:
        def count(codes: _Ends) -> Array:
            src, dst = codes.looked_up(addresses)
            held = holders_of(src, dst, rules)[1]
            return held if self._directed else held + holders_of(dst, src, rules, no_loops=True)[1]

        held = sum(run_tasks(count, self._strided), np.zeros(len(rules.row_of) + 1, np.int64))
        return np.asarray(self._cluster.reduce(held[:-1]) * self._stride)

    def _mirrors(self, end: Array, edges: _Ends, rules: Rules) -> Array:
        """The distinct mirrors that one end of these edges needs, each on its vertex's home."""
        holders, _ = holders_of(*edges, rules)
        is_mirror = (holders != owner_in(end)) & (holders < len(rules.row_of))
        end = end[is_mirror]
        mirrors = _distinct(_packed(slot_in(end), owner_in(end), holders[is_mirror]))
        homes = Routes.by_ranges(self._cluster, _unpacked(mirrors)[0], self._met.numbering.starts)
        return _distinct(homes.send(mirrors))

    def _bytes_sent(self, mirrors: Array, grid: Grid, routing: str) -> Array:
        """Within rows and across them, for a value between each mirror and its parent."""
        _, owners, holders = _unpacked(mirrors)
        parents = parents_of(holders, owners, grid, routing)
        links = np.sort(_packed((parents == owners).astype(np.int64), parents, holders))  # Each level has its own.
        links = Routes.to_ranks(self._cluster, links % self._cluster.size).send(links)
        links, sampled = np.unique(links, return_counts=True)
        _, parents, holders = _unpacked(links)
        values = sampled * self._scale
        sent = values * _VALUE_BYTES + np.ceil(values / BLOCK) * _HEADER_BYTES
        crosses = grid.row_of[holders] != grid.row_of[parents]
        return np.asarray(self._cluster.reduce(np.array([sent[~crosses].sum(), sent[crosses].sum()])))


def _edges_at(edges: EdgeList, is_sampled: Array, directed: bool) -> tuple[_Ends, _Ends]:
    """The directed edges whose source is sampled, and those whose target is."""

    def sampled_at(end: int) -> Array:
        def pick(ends: tuple[Array, Array]) -> Array:
            kept = np.flatnonzero(take(is_sampled, ends[end]))
            return np.array([ends[0][kept], ends[1][kept]])

        return np.concatenate([np.zeros((2, 0), np.uint32), *run_tasks(pick, [c[:2] for c in edges.chunks])], axis=1)

    if directed:
        return _Ends(*sampled_at(0)), _Ends(*sampled_at(1))
    sampled, other = np.concatenate((sampled_at(0), sampled_at(1)[::-1]), axis=1)
    return _Ends(sampled, other), _Ends(other, sampled)


# A mirror is one integer here, so that it sorts quickly: its vertex's number, its owner and its holder.
_RANK_BITS = 14


def _packed(numbers: Array, owners: Array, holders: Array) -> Array:
    return np.asarray((numbers << _RANK_BITS | owners) << _RANK_BITS | holders)


def _unpacked(mirrors: Array) -> tuple[Array, Array, Array]:
    mask = (1 << _RANK_BITS) - 1
    return mirrors >> 2 * _RANK_BITS, mirrors >> _RANK_BITS & mask, mirrors & mask


def _distinct(*parts: Array) -> Array:
    """`np.unique`, which would hash where sorting is several times faster."""
    mirrors = np.sort(np.concatenate(parts))
    return np.asarray(mirrors[np.diff(mirrors, prepend=-1) > 0])


def _with_relays(mirrors: Array, grid: Grid, routing: str) -> Array:
    numbers, owners, holders = _unpacked(mirrors)
    parents = parents_of(holders, owners, grid, routing)
    return _distinct(mirrors, _packed(numbers, owners, parents)[parents != owners])
