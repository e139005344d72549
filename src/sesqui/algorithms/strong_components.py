"""Strong components. A component's label is its smallest id.

One rank trims, takes the giant by two searches from a hub, and leaves the rest to Tarjan's search. On several, rounds
contract the cycles that each rank finds, and delete the edges that lie on none.
"""

from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.components import components
from sesqui.algorithms.groups import summarise_groups
from sesqui.algorithms.job import Answer, Options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.subgraph.options import require_sync
from sesqui.subgraph.part import part_of
from sesqui.subgraph.rounds import Rounds
from sesqui.subgraph.stars import lowest_connected
from sesqui.subgraph.strong.condensation import Condensation
from sesqui.subgraph.strong.cycles import strong_roots


def strong_components(
    graph: Graph, *, min_edges: int | None = None, mode: str = "auto", **options: Unpack[Options]
) -> Result:
    """The `component` of each vertex: the smallest id that it both reaches and is reached from.

    >>> import sesqui as sq
    >>> sq.strong_components(sq.from_edges([1, 2, 3], [2, 3, 2])).values.tolist()
    [1, 2, 2]
    """
    require_sync("strong_components", mode, options)
    if isinstance(graph, Graph) and not graph.directed:
        result = components(graph, min_edges=min_edges, **options)
        result.stats["algorithm"] = "strong_components"
        return result

    def compute() -> Answer:
        rounds = Rounds(graph.cluster, min_edges)
        if graph.cluster.size > 1:
            part = part_of(graph)
            condensation = Condensation(graph.numbering, rounds)
            rounds.run(condensation, part)
            labels, stats = condensation.labels, {"exchanges": condensation.exchanges}
        else:
            shard, stats = graph.shard, {}
            masters, roots = shard.masters, strong_roots(shard.edges, shard.has_locality)
            labels = roots if masters.order is None else masters.to_id_order(lowest_connected(roots, masters.order))
            rounds.record(graph.edge_count)
        return Answer({"component": Column(graph.ids_at(labels), numbers=labels)}, rounds.stats | stats)

    return run_job("strong_components", graph, compute, _verify, _summarise, **options)


def _summarise(result: Result) -> dict[str, Any]:
    facts = summarise_groups(result, plural="components")
    del facts["direction"]
    return facts


def _verify(plain: PlainGraph, result: Result) -> None:
    """Within its group a vertex reaches its label and is reached from it, and the groups form no cycle."""
    label, vertices = plain.positions(result.to_arrow()["component"]), np.arange(len(result))
    plain.require(
        (label >= 0) & (label <= vertices) & (label[label] == label), "its label is not its group's smallest id"
    )
    is_inner = label[plain.src] == label[plain.dst]
    src, dst, needs = plain.src[is_inner], plain.dst[is_inner], (label != vertices).astype(np.int64)
    plain.require(_is_freed(src, dst, needs.copy()), "its label does not reach it within its component")
    plain.require(_is_freed(dst, src, needs), "it does not reach its label within its component")
    src, dst = label[plain.src[~is_inner]], label[plain.dst[~is_inner]]
    is_peeled = _is_freed(src, dst, np.bincount(dst, minlength=len(label)))
    plain.require(is_peeled, "its component lies on or behind a cycle of components")


def _is_freed(src: Array, dst: Array, needs: Array) -> Array:
    """A vertex is free once as many edges as it `needs` lead to it from free ones."""
    size = max(len(needs), 1)
    src, dst = np.divmod(np.sort(src.astype(np.int64) * size + dst), size)
    _free(np.searchsorted(src, np.arange(size + 1)), dst, needs, np.empty(size, np.int64))
    return needs <= 0


@kernel
def _free(starts: Array, targets: Array, needs: Array, stack: Array) -> None:
    height = 0
    for vertex in range(len(needs)):
        if needs[vertex] == 0:
            stack[height], height = vertex, height + 1
    while height:
        vertex, height = stack[height - 1], height - 1
        for target in targets[starts[vertex] : starts[vertex + 1]]:
            needs[target] -= 1
            if needs[target] == 0:
                stack[height], height = target, height + 1
