"""What a placement would copy, hold and send, counted without moving an edge.

The counts are exact for a sample of the vertices, with all their edges, and then scaled up. `auto` chooses by them,
and a plan prints them for a grid that is not there.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sesqui.graph.edge_list import EdgeList
from sesqui.graph.id_table import mix
from sesqui.graph.routes import Routes
from sesqui.graph.shipping import addresses_of, holders_of, owner_in, rules_of, slot_in
from sesqui.partition.placement import Degrees, Placement
from sesqui.partition.policies import Arrangement, parents_of
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.grid import Grid
from sesqui.runtime.threads import run_tasks

_EDGES_SAMPLED_TO_CHOOSE = 1 << 18
_COST_ACROSS_ROWS = 32
_GAIN_WORTH_A_LESS_SIMPLE_CHOICE = 0.97


@dataclass(frozen=True)
class Forecast:
    placement: Placement
    routing: str
    copies: Array
    """Masters and mirrors, by rank."""
    edges: Array
    """By rank, without second copies."""
    within_rows: float
    across_rows: float
    """How many values travel in a round in which every vertex is active."""

    @property
    def cost(self) -> float:
        """Uneven edges count as traffic too: the others wait for the fullest rank, and a value costs a few edges."""
        waiting = (self.edges.max() - self.edges.mean()) * len(self.edges) / 16
        return float(self.within_rows + _COST_ACROSS_ROWS * self.across_rows + waiting)


def choose_arrangement(
    edges: EdgeList, directed: bool, degrees: Degrees, allowed: Arrangement
) -> tuple[Placement, str]:
    grid = edges.met.numbering.cluster.grid
    if len(allowed.placements(grid)) == len(allowed.routings(grid)) == 1:
        return allowed.placements(grid)[0], allowed.routings(grid)[0]
    best, *others = forecasts(edges, directed, degrees, allowed, grid, _EDGES_SAMPLED_TO_CHOOSE, exact_edges=False)
    for other in others:
        best = other if other.cost < _GAIN_WORTH_A_LESS_SIMPLE_CHOICE * best.cost else best
    return best.placement, best.routing


def forecasts(
    edges: EdgeList,
    directed: bool,
    degrees: Degrees,
    allowed: Arrangement,
    grid: Grid,
    sampled_edges: int,
    exact_edges: bool,
) -> Iterator[Forecast]:
    """Collective. Every rank gets the same figures."""
    met, numbering = edges.met, edges.met.numbering
    cluster, numbers = numbering.cluster, np.arange(len(numbering.ids)) + numbering.first
    share = min(1.0, sampled_edges / max(1, cluster.reduce(degrees.outward.sum())))
    is_sampled = mix(numbers.astype(np.uint64)) >> np.uint64(11) < share * 2**53
    scale = numbering.count / max(1, cluster.reduce(np.count_nonzero(is_sampled)))
    from_sampled, to_sampled = _edges_at(edges, met.by_code(met.from_homes(is_sampled)), directed)
    every_edge = [chunk[:2] for chunk in edges.chunks]
    if not exact_edges:
        step = round(1 / share)
        every_edge = [(src[::step].copy(), dst[::step].copy()) for src, dst in every_edge]
    for placement in allowed.placements(grid):
        owners = placement.owners(degrees, cluster, grid.size)
        addresses = met.by_code(met.from_homes(addresses_of(numbers, owners, placement.vertex_classes(degrees))))
        rules, second_rules = rules_of(placement, grid), rules_of(placement, grid, second_copies=True)
        held = np.zeros(grid.size + 1, np.int64)
        for src, dst in every_edge:
            src, dst = take(addresses, src), take(addresses, dst)
            held += holders_of(src, dst, rules)[1]
            if not directed:
                held += holders_of(dst, src, rules, no_loops=True)[1]
        held = cluster.reduce(held[:-1]) * (1 if exact_edges else round(1 / share))
        (src, dst), (other_src, other_dst) = (
            [take(addresses, end) for end in ends] for ends in (from_sampled, to_sampled)
        )
        sources, targets, second_sources = (
            _mirrors(cluster, numbering.starts, grid, *copies)
            for copies in (
                (src, holders_of(src, dst, rules)[0]),
                (other_dst, holders_of(other_src, other_dst, rules)[0]),
                (src, holders_of(src, dst, second_rules)[0]),
            )
        )
        masters = cluster.reduce(np.bincount(owners, minlength=grid.size))
        for routing in allowed.routings(grid):
            linked = [_with_relays(mirrors, grid, routing) for mirrors in (sources, targets, second_sources)]
            holders, _ = _unpacked(np.unique(np.concatenate(linked)))
            copies = masters + scale * cluster.reduce(np.bincount(holders, minlength=grid.size))
            holders, mirror_owners = _unpacked(np.concatenate(linked[:2]))
            crosses = grid.row_of[holders] != grid.row_of[parents_of(holders, mirror_owners, grid, routing)]
            within, across = scale * cluster.reduce(np.bincount(crosses, minlength=2))
            yield Forecast(placement, routing, copies, held, within, across)


def _edges_at(edges: EdgeList, is_sampled: Array, directed: bool) -> list[Array]:
    """The directed edges whose source is sampled, and those whose target is, each as two rows of codes."""

    def at_ends(ends: tuple[Array, Array]) -> list[Array]:
        return [
            np.array([end[kept] for end in ends]) for kept in (np.flatnonzero(take(is_sampled, end)) for end in ends)
        ]

    found = run_tasks(at_ends, [chunk[:2] for chunk in edges.chunks])
    by_src, by_dst = (
        np.concatenate([np.zeros((2, 0), np.uint32), *(pair[end] for pair in found)], 1) for end in (0, 1)
    )
    if directed:
        return [by_src, by_dst]
    both = np.concatenate((by_src, by_dst[::-1]), axis=1)
    return [both, both[::-1]]


# A mirror is one integer here: its vertex's number, then its owner and its holder in 14 bits each.
_RANK_BITS = 14


def _packed(numbers: Array, owners: Array, holders: Array) -> Array:
    return np.asarray((numbers << _RANK_BITS | owners) << _RANK_BITS | holders)


def _unpacked(mirrors: Array) -> tuple[Array, Array]:
    """Holders and owners."""
    return mirrors & (1 << _RANK_BITS) - 1, mirrors >> _RANK_BITS & (1 << _RANK_BITS) - 1


def _mirrors(cluster: Cluster, home_starts: Array, grid: Grid, addresses: Array, holders: Array) -> Array:
    """The distinct mirrors that these ends of edges need, each on its vertex's home."""
    is_mirror = (holders != owner_in(addresses)) & (holders < grid.size)
    addresses = addresses[is_mirror]
    mirrors = np.unique(_packed(slot_in(addresses), owner_in(addresses), holders[is_mirror]))
    return np.unique(Routes.by_ranges(cluster, mirrors >> 2 * _RANK_BITS, home_starts).send(mirrors))


def _with_relays(mirrors: Array, grid: Grid, routing: str) -> Array:
    holders, owners = _unpacked(mirrors)
    parents = parents_of(holders, owners, grid, routing)
    return np.union1d(mirrors, _packed(mirrors >> 2 * _RANK_BITS, owners, parents)[parents != owners])
