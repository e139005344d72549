"""Building a shard from the edges that a rank has read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sesqui.graph.adjacency import Adjacency, build_adjacency, turned_without_loops
from sesqui.graph.block import EdgeBlock
from sesqui.graph.edge_list import Chunk, EdgeList, count_ends
from sesqui.graph.exchange.mirrors import Mirrors
from sesqui.graph.exchange.routes import Routes
from sesqui.graph.forecast import choose_arrangement
from sesqui.graph.ordering import edge_lengths, has_locality, hubs_first, patch_order
from sesqui.graph.shard import Masters, Shard, flow_over
from sesqui.graph.shipping import Shipment, addresses_of, rules_of
from sesqui.partitioning.placement import Degrees
from sesqui.partitioning.policies import Arrangement
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.progress import Stopwatch


def build_shard(edges: EdgeList, directed: bool, arrangement: Arrangement, stopwatch: Stopwatch) -> Shard:
    """Collective. On several ranks it empties `edges.chunks`."""
    cluster = edges.met.numbering.cluster
    degrees = edges.degrees(directed)
    lengths = np.concatenate(cluster.all_gather(edge_lengths(edges.chunks, edges.met.by_code(edges.met.numbers()))))
    is_local = has_locality(lengths, edges.met.numbering.count)
    lay_out = _lay_out_whole if cluster.size == 1 else _lay_out_part
    shard = lay_out(edges, directed, degrees, is_local, arrangement, stopwatch)
    may_be_a_mesh = shard.masters.order is None and shard.classes is None
    patches = patch_order(shard.edges.by_source, shard.masters.count, lengths) if may_be_a_mesh else None
    return _reordered(shard, patches) if cluster.reduce(patches is not None) else shard


def _lay_out_whole(
    edges: EdgeList, directed: bool, degrees: Degrees, is_local: bool, arrangement: Arrangement, stopwatch: Stopwatch
) -> Shard:
    """One rank holds every edge already, and both directions of an undirected one in the same rows."""
    cluster, size = edges.met.numbering.cluster, len(edges.met.codes)
    masters = Masters(size, None if is_local else hubs_first(degrees.outward + degrees.inward))
    index_of_code = inverse(masters.from_id_order(edges.met.codes))
    row_degrees = masters.from_id_order(degrees.outward)
    makers = [partial(Chunk, *chunk) for chunk in edges.chunks]
    rows = _rows(makers, index_of_code, row_degrees, edges.held_weight_type, both_ways=not directed)
    mirrors = Mirrors(cluster, arrangement.routings(cluster.grid)[0], np.array([0, size]), np.zeros(0, np.int64))
    placement = arrangement.placements(cluster.grid)[0]
    return Shard(EdgeBlock(rows, size, not directed, stopwatch), masters, mirrors, is_local, stopwatch, placement)


def _lay_out_part(
    edges: EdgeList, directed: bool, degrees: Degrees, is_local: bool, arrangement: Arrangement, stopwatch: Stopwatch
) -> Shard:
    numbering = edges.met.numbering
    cluster, weight_type = numbering.cluster, edges.held_weight_type
    placement, routing = choose_arrangement(edges, directed, degrees, arrangement)
    owners, classes = placement.owners(degrees, cluster, cluster.size), placement.vertex_classes(degrees)
    homes = Routes.to_ranks(cluster, owners)
    owned = homes.send(np.arange(len(owners)) + numbering.first)
    loads = homes.send(degrees.outward + degrees.inward)
    is_local &= not placement.keeps_classes_apart
    masters = Masters(len(owned), None if is_local else hubs_first(loads), homes, owned)
    master_starts = starts_of(np.array(cluster.all_gather(masters.count)))
    slots = masters.to_id_order(np.arange(masters.count) + master_starts[cluster.rank])

    addresses = edges.met.by_code(edges.met.from_homes(addresses_of(slots, owners, classes)))
    own_slots = range(*master_starts[cluster.rank : cluster.rank + 2].tolist())
    shipment = Shipment(cluster, addresses, own_slots, directed, weight_type)
    second_copies = None
    if any(kind.also_at_target for kind in placement.edge_classes.values()):
        second_copies = shipment.ship(list(edges.chunks), rules_of(placement, cluster.grid, second_copies=True))
    held = shipment.ship(edges.chunks, rules_of(placement, cluster.grid))
    foreign = shipment.slots.codes_in_key_order(np.int64)
    foreign = foreign[foreign >= masters.count]
    foreign_slots = take(shipment.slots.keys.view(np.int64), foreign)
    mirrors = Mirrors(cluster, routing, master_starts, foreign_slots).with_relays()
    index_of_code = np.arange(shipment.slots.count, dtype=np.uint32)
    index_of_code[foreign] = mirrors.indices_of(foreign_slots)
    del shipment, addresses, slots, loads, foreign, owners  # The sort that follows is the peak of the memory.

    def block_of(chunks: list[Chunk]) -> EdgeBlock:
        """Empties `chunks`."""
        row_degrees = np.zeros(mirrors.stop, np.int64)
        row_degrees[index_of_code] = count_ends([chunk.src for chunk in chunks], len(index_of_code))
        return EdgeBlock(
            _rows([chunks.pop] * len(chunks), index_of_code, row_degrees, weight_type), mirrors.start, False, stopwatch
        )

    shard = Shard(block_of(held), masters, mirrors, is_local, stopwatch, placement)
    shard.second_copies = None if second_copies is None else flow_over(block_of(second_copies), mirrors)
    if placement.keeps_classes_apart:
        shard.classes = mirrors.with_masters_values(masters.from_id_order(classes))
    return shard


def _reordered(shard: Shard, order: Array | None) -> Shard:
    """Give the masters a new order. Their mirrors on other ranks follow, since both ends of a list ascend."""
    mirrors, old_rows, count = shard.mirrors, shard.edges.by_source, shard.masters.count
    new_order = np.arange(count, dtype=np.uint32) if order is None else order
    new_slots = mirrors.ask_masters(inverse(new_order) + mirrors.master_starts[mirrors.cluster.rank])
    padding = np.arange(count, mirrors.start)
    whole_order = np.concatenate((new_order, padding, np.argsort(new_slots) + mirrors.start)).astype(np.uint32)
    weight_type = None if old_rows.weights is None else old_rows.weights.dtype
    rows = _rows(old_rows.chunk_makers(), inverse(whole_order), take(old_rows.degrees(), whole_order), weight_type)
    return replace(
        shard,
        edges=EdgeBlock(rows, mirrors.start, shard.edges.symmetric, shard.stopwatch),
        masters=shard.masters.reordered(new_order),
        mirrors=replace(mirrors, slots=np.sort(new_slots)),
        has_locality=shard.has_locality or order is not None,
    )


def _rows(
    makers: Sequence[Callable[[], Chunk]],
    index_of_code: Array,
    degrees: Array,
    weight_type: np.dtype[Any] | None,
    both_ways: bool = False,
) -> Adjacency:
    """Without weights a repeated edge counts once; with them it stays, as a parallel edge."""

    def indexed(make: Callable[[], Chunk]) -> list[Chunk]:
        src, dst, weight = make()
        chunk = Chunk(take(index_of_code, src), take(index_of_code, dst), weight)
        return [chunk, turned_without_loops(chunk)] if both_ways else [chunk]

    return build_adjacency([partial(indexed, make) for make in makers], degrees, weight_type, weight_type is None)
