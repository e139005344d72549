"""The reduction for triangles: finish those of the low-degree vertices, so that the dense core is what remains.

Vertices are renumbered by *place*, hubs first, and an edge lies in the row of its later end. A triangle belongs to
its latest vertex, whose rank has two of its sides and borrows the row that holds the third.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sesqui.graph.adjacency import Adjacency, build_adjacency, turned
from sesqui.graph.edge_list import Chunk, count_ends
from sesqui.graph.exchange.routes import Routes
from sesqui.graph.graph import Graph
from sesqui.graph.ids.id_table import KeyTable
from sesqui.graph.ids.numbering import Numbering
from sesqui.graph.shard import Shard
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.threads import split
from sesqui.subgraph.homes import Homes
from sesqui.subgraph.part import Part, part_of
from sesqui.subgraph.rounds import Reduction, Rounds, narrow_numbers
from sesqui.subgraph.triangles.oriented import renumbered
from sesqui.subgraph.triangles.wedges import Wedges

_DEFAULT_MIN_EDGES = 1 << 18  # The work grows faster than the edges, so a rank pays for itself sooner.
_CORE_SHARE = 16
_SAMPLES = 1024
_MODEST_DEGREE = 128  # Up to here any order will do, and the present one may have locality.
_CLASSES_PER_DOUBLING = 8
_CLASSES = 64 * _CLASSES_PER_DOUBLING
_LEAST_BORROWED = 1 << 16


class Counts(NamedTuple):
    """The arrays are by home, and None where only the total was asked for."""

    total: int
    credit: Array | None
    degrees: Array | None
    rounds: Rounds


def count_triangles(graph: Graph, min_edges: int | None, by_vertex: bool, by_direction: bool = False) -> Counts:
    """Count on the simple undirected graph. `by_direction` credits a corner twice if the far side runs both ways."""
    rounds = Rounds(graph.cluster, min_edges, _DEFAULT_MIN_EDGES)
    if graph.is_built and not (by_direction or graph.cluster.size > 1 or graph.directed or graph.weighted):
        rounds.record(graph.edge_count)
        return _count_on_shard(graph.shard, by_vertex, rounds)
    places, part = _by_place(graph, by_direction)
    reduction = _Periphery(graph.numbering, by_vertex)
    rounds.run(reduction, part)
    total = graph.cluster.reduce(reduction.total)
    if not by_vertex:
        return Counts(total, None, None, rounds)
    homes = Homes(graph.numbering, places)
    return Counts(total, homes.fetch(reduction.credit), homes.fetch(reduction.degrees), rounds)


def _count_on_shard(shard: Shard, by_vertex: bool, rounds: Rounds) -> Counts:
    """The built rows are those of the whole simple graph. Their order may keep lower neighbours few already."""
    edges, to_id_order = shard.edges, shard.masters.to_id_order
    has_hubs_first = shard.masters.order is not None and not shard.has_locality
    is_in_order = has_hubs_first or shard.highest_degree <= _MODEST_DEGREE
    places = None if is_in_order else _places(shard.mirrors.cluster, edges.out_degrees).astype(np.uint32)
    rows = edges.by_source if places is None else renumbered(edges.by_source, places)
    wedges = Wedges(rows, rows, by_vertex)
    wedges.close_own()
    if wedges.credit is None:
        return Counts(wedges.total, None, None, rounds)
    credit = wedges.credit if places is None else take(wedges.credit, places)
    return Counts(wedges.total, to_id_order(credit), to_id_order(edges.out_degrees - edges.loops()), rounds)


def _by_place(graph: Graph, by_direction: bool) -> tuple[Array, Part]:
    """The place of each vertex, by home, and the edges from later to earlier places."""
    part, numbering = part_of(graph), graph.numbering
    homes, degrees = Homes(numbering, part.numbers), np.zeros(len(numbering.ids), np.int64)
    homes.combine(degrees, count_ends([part.src, part.dst], part.size), np.add)
    places = _places(graph.cluster, degrees)
    part = part.renamed(homes.fetch(places))
    was_turned = [(part.src < part.dst).view(np.uint8)] if by_direction else []
    later = np.maximum(part.src, part.dst)
    return places, Part(part.numbers, later, np.minimum(part.src, part.dst, out=part.dst), tuple(was_turned))


def _places(cluster: Cluster, degrees: Array) -> Array:
    """Number all vertices by falling class of degree, and within a class as they stand."""
    classes = np.full(len(degrees), _CLASSES, np.uint16)
    hubs = np.flatnonzero(degrees > _MODEST_DEGREE // 2)
    classes[hubs] -= (np.log2(degrees[hubs]) * _CLASSES_PER_DOUBLING).astype(np.uint16)
    counts = np.array(cluster.all_gather(np.bincount(classes, minlength=_CLASSES + 1)))
    firsts = starts_of(counts.T.ravel())[cluster.rank : -1 : cluster.size]
    shifts = firsts - starts_of(counts[cluster.rank])[:-1]
    return np.asarray(inverse(np.argsort(classes, kind="stable")) + shifts[classes])


class _Periphery(Reduction):
    """A part may have a column that says which edges were turned. `credit` and `degrees` are by the home of a place."""

    keeps_rows_whole = True

    def __init__(self, numbering: Numbering, by_vertex: bool) -> None:
        self._numbering, self._cluster, self._by_vertex = numbering, numbering.cluster, by_vertex
        self.total = 0
        self.credit, self.degrees = np.zeros((2, len(numbering.ids) if by_vertex else 0), np.int64)

    def finish(self, part: Part) -> None:
        self._count(part, 0, 1)

    def shrink(self, part: Part, workers: int) -> Part:
        step = self._cluster.reduce(len(part)) // (_SAMPLES * workers) + 1
        sample = np.sort(np.concatenate(self._cluster.all_gather(part.numbers[part.src[::step]])))
        first = int(np.searchsorted(part.numbers, sample[len(sample) // _CORE_SHARE]))
        self._count(part, first, workers)
        return part.only(np.flatnonzero(part.src < first))

    def _count(self, part: Part, first: int, workers: int) -> None:
        """Count the triangles and the edges of the rows from `first` on."""
        lower = _simple_rows(part)
        upper = _turned_rows(lower, first)
        wedges = Wedges(lower, upper, self._by_vertex)
        wedges.close_own()
        if workers > 1:
            for pivots, rows in self._borrowed_rows(part.numbers, lower, upper, workers):
                wedges.close_with(pivots, rows)
        self.total += wedges.total
        if wedges.credit is not None:
            homes, degrees = Homes(self._numbering, part.numbers), upper.degrees()
            degrees[first:] += lower.degrees()[first:]
            homes.combine(self.credit, wedges.credit, np.add)
            homes.combine(self.degrees, degrees, np.add)

    def _borrowed_rows(
        self, numbers: Array, lower: Adjacency, upper: Adjacency, workers: int
    ) -> Iterator[tuple[Array, Adjacency]]:
        """The pivots whose rows are on other ranks, with those rows, a quarter of a rank's share at a time."""
        cluster, indices, short_numbers = self._cluster, KeyTable(), narrow_numbers(self._cluster, numbers)
        indices.encode(numbers.view(np.uint64))
        owners, lengths = numbers % workers, np.append(lower.degrees(), 0)

        def indices_of(wanted: Array) -> Array:
            return np.minimum(indices.look_up(wanted.astype(np.uint64)), np.uint32(len(numbers)))

        wanted = np.flatnonzero((upper.degrees() > 0) & (owners != cluster.rank))
        routes = Routes.to_ranks(cluster, owners[wanted])
        ends = np.cumsum(routes.reply(lengths[indices_of(routes.send(numbers[wanted]))]))
        limit = max(cluster.reduce(len(lower.neighbours), "max") // 4, _LEAST_BORROWED)
        turns = cluster.reduce(int(ends.max(initial=0)), "max") // limit + 1
        for pivots in np.split(wanted, np.searchsorted(ends, np.arange(1, turns) * limit)):
            pivots = pivots[np.argsort(owners[pivots], kind="stable")]
            routes = Routes.to_ranks(cluster, owners[pivots])
            lent = indices_of(routes.send(numbers[pivots]))
            starts = starts_of(lengths[lent])
            edges = np.repeat(lower.offsets[lent] - starts[:-1], lengths[lent]) + np.arange(starts[-1])
            back = Routes(cluster, np.diff(starts[routes.received_starts]))
            neighbours = indices_of(back.send(take(short_numbers, take(lower.neighbours, edges))))
            ways = None if lower.weights is None else back.send(lower.weights[edges])
            yield pivots, Adjacency(starts_of(routes.reply(lengths[lent])), neighbours, ways)


def _simple_rows(part: Part) -> Adjacency:
    """Each vertex's lower neighbours, once each. Weights, if the part knows directions, count those of an edge."""
    was_turned = part.columns[0] if part.columns else None

    def piece(edges: slice) -> list[Chunk]:
        return [Chunk(part.src[edges], part.dst[edges], None if was_turned is None else was_turned[edges])]

    pieces = [slice(*bounds) for bounds in split(len(part), item_cost=8)]
    degrees = count_ends([part.src[edges] for edges in pieces], part.size)
    weight_type = None if was_turned is None else was_turned.dtype
    rows = build_adjacency([partial(piece, edges) for edges in pieces], degrees, weight_type, was_turned is None)
    if rows.weights is None or not len(part):
        return rows
    is_new = np.append(True, rows.neighbours[1:] != rows.neighbours[:-1])
    is_new[rows.offsets[:-1][degrees > 0]] = True
    firsts = np.flatnonzero(is_new)
    ways = np.bitwise_count(np.bitwise_or.reduceat(rows.weights + np.uint8(1), firsts))
    return Adjacency(np.searchsorted(firsts, rows.offsets), rows.neighbours[firsts], ways)


def _turned_rows(lower: Adjacency, first: int) -> Adjacency:
    """Each vertex's higher neighbours, from `first` on."""
    ranges = [(max(start, first), stop) for start, stop in lower.row_ranges(len(lower.neighbours) // (1 << 20) + 1)]
    ranges = [(start, stop) for start, stop in ranges if start < stop]
    ends = [lower.neighbours[lower.offsets[start] : lower.offsets[stop]] for start, stop in ranges]
    makers = [partial(lambda rows: [turned(lower.chunk(*rows))], rows) for rows in ranges]
    weight_type = None if lower.weights is None else lower.weights.dtype
    return build_adjacency(makers, count_ends(ends, lower.rows), weight_type, merges_repeats=False)
