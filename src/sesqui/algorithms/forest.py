"""The minimum spanning forest, direction ignored. Edges are ordered by (weight, src, dst), so it is unique.

A round drops the edges outside each rank's own forest, and contracts the lightest edge of every vertex.
"""

from functools import partial
from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.job import Answer, Options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.ids.numbering import Numbering
from sesqui.graph.result import Column, Result
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.errors import InputError, VerificationError
from sesqui.runtime.jit import kernel
from sesqui.subgraph.boruvka import NO_EDGE, Keys, lightest_at, spanning_forest
from sesqui.subgraph.contraction import Contraction
from sesqui.subgraph.homes import Homes, fetch_repeated
from sesqui.subgraph.options import require_sync
from sesqui.subgraph.part import Part, part_of
from sesqui.subgraph.rounds import Reduction, Rounds, narrow_numbers


def forest(graph: Graph, *, min_edges: int | None = None, mode: str = "auto", **options: Unpack[Options]) -> Result:
    """A row for each edge of the forest: `src`, `dst` and `weight`, with src < dst, in ascending order.

    >>> import sesqui as sq
    >>> sq.forest(sq.from_edges([2, 2, 1], [1, 3, 3], [0, 4, 5])).to_arrow().to_pydict()
    {'src': [1, 2], 'dst': [2, 3], 'weight': [0, 4]}
    """
    require_sync("forest", mode, options)

    def compute() -> Answer:
        if not graph.weighted:
            raise InputError(f"forest needs weights, and {graph.source.name} has none; ask for them with weight=")
        rounds, part = Rounds(graph.cluster, min_edges), part_of(graph, weighted=True)
        reduction = _Forest(graph.numbering, rounds)
        rounds.run(reduction, part)
        weight, low, high = reduction.at_homes()
        keys = {"src": Column(graph.ids_at(low)), "dst": Column(graph.ids_at(high))}
        return Answer({"weight": Column(weight.astype(graph.weight_type))}, rounds.stats, keys)

    return run_job("forest", graph, compute, _verify, _summarise, **options)


class _Forest(Reduction):
    """A part's columns are the weights alone until vertices merge, and from then on the whole keys."""

    def __init__(self, numbering: Numbering, rounds: Rounds) -> None:
        self._numbering, self._rounds = numbering, rounds
        self._contraction = Contraction(numbering)
        self._chosen: list[Keys] = []

    def _solve(self, part: Part) -> tuple[Array, Keys]:
        keys_of = partial(_keys_of, part, narrow_numbers(self._numbering.cluster, part.numbers))
        edges = spanning_forest(part.size, part.src, part.dst, part.columns[0], keys_of)
        return edges, keys_of(edges)

    def finish(self, part: Part) -> None:
        self._chosen.append(self._solve(part)[1])

    def shrink(self, part: Part, workers: int) -> Part:
        edges, keys = self._solve(part)
        part = part.only(edges)
        if self._rounds.fit_one_rank(len(part)):
            return part
        part = Part(part.numbers, part.src, part.dst, keys)
        offered = lightest_at(part.size, (part.src, part.dst), keys)
        far_ends = take(part.src, offered) ^ take(part.dst, offered) ^ np.arange(part.size, dtype=np.uint32)
        homes = Homes(self._numbering, part.numbers)
        self._hook(homes, homes.send(take(part.numbers, far_ends)), Keys(*(homes.send(key[offered]) for key in keys)))
        merged = part.renamed(homes.fetch(self._contraction.parent))
        return merged.only(self._solve(merged)[0])

    def _hook(self, homes: Homes, far_ends: Array, offers: Keys) -> None:
        """At its home, merge each vertex into the far end of the lightest edge that any rank offers."""
        parent = self._contraction.parent
        lightest = lightest_at(len(parent), (homes.positions.astype(np.uint32),), offers)
        hooked = np.flatnonzero(lightest != NO_EDGE)
        own, lightest = hooked + self._numbering.first, lightest[hooked]
        parent[hooked] = far_ends = far_ends[lightest]
        # Two vertices may choose the same edge. The lower of them stays.
        stays = (fetch_repeated(self._numbering, parent, far_ends) == own) & (own < far_ends)
        parent[hooked[stays]] = own[stays]
        self._chosen.append(Keys(*(key[lightest[~stays]] for key in offers)))
        self._contraction.delete(hooked[~stays])

    def at_homes(self) -> Keys:
        """The forest's edges, each at the home of its lower end, in order."""
        chosen = Keys(*map(np.concatenate, zip(*self._chosen, strict=True)))
        homes = Homes(self._numbering, chosen.low)
        weight, low, high = map(homes.send, chosen)
        if self._numbering.count >> 32:
            order = np.lexsort((high, low))
        else:
            order = np.argsort(low.astype(np.uint64) << np.uint64(32) | high.astype(np.uint64))
        return Keys(take(weight, order), take(low, order), take(high, order))


def _keys_of(part: Part, numbers: Array, edges: Array) -> Keys:
    weight, *ends = (take(column, edges) for column in part.columns)
    if ends:
        return Keys(weight, *ends)
    one, other = (take(numbers, take(end, edges)) for end in (part.src, part.dst))
    return Keys(weight, np.minimum(one, other), np.maximum(one, other))


def _summarise(result: Result) -> dict[str, Any]:
    weights, edges = result.values, result.cluster.reduce(len(result))
    with np.errstate(over="ignore", invalid="ignore"):
        own = weights.sum(dtype=np.float64).item() if weights.dtype.kind == "f" else sum(weights.tolist())
    return {
        "direction": "ignored",
        "forest edges": edges,
        "trees": result.stats["vertices"] - edges,
        "total weight": sum(result.cluster.all_gather(own)),
    }


@kernel
def _kruskal(low: Array, high: Array, tree: Array, is_taken: Array) -> None:
    for edge in range(len(low)):
        one, other = low[edge], high[edge]
        while tree[one] != one:
            tree[one] = tree[tree[one]]
            one = tree[one]
        while tree[other] != other:
            tree[other] = tree[tree[other]]
            other = tree[other]
        is_taken[edge] = one != other
        tree[max(one, other)] = min(one, other)


def _verify(plain: PlainGraph, result: Result) -> None:
    """Find the forest again, by sorting all edges and taking each that closes no cycle."""
    assert plain.given_weight is not None
    is_once = (plain.src < plain.dst) | result.stats["directed"]
    src, dst, weight = plain.src[is_once], plain.dst[is_once], plain.given_weight[is_once]
    low, high = np.minimum(src, dst).astype(np.int64), np.maximum(src, dst).astype(np.int64)
    order, is_taken = np.lexsort((high, low, weight)), np.zeros(len(low), np.bool_)
    _kruskal(low[order], high[order], np.arange(len(plain.ids)), is_taken)
    edges = order[is_taken]
    edges = edges[np.lexsort((high[edges], low[edges]))]
    if len(result) != len(edges):
        raise VerificationError(f"the forest has {len(result):,} edges, but it takes {len(edges):,} to span the graph")
    table = result.to_arrow()
    is_same = (plain.positions(table["src"]) == low[edges]) & (plain.positions(table["dst"]) == high[edges])
    plain.require(is_same & (result["weight"] == weight[edges]), "an edge of the lightest forest differs", low[edges])
