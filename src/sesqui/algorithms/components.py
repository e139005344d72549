"""Connected components, direction ignored. A component's label is its smallest id.

Edges that are not laid out yet are folded into a union-find as they arrive, and never held. On a built graph
the union-find samples instead, and skips most edges.
"""

from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.job import Answer, Options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.ids import IdCoder
from sesqui.graph.result import Column, Result
from sesqui.io.arrow import as_numpy
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.errors import InputError
from sesqui.subgraph.union_find import UnionFind, lowest_in_component, roots_by_sampling


def components(graph: Graph, **options: Unpack[Options]) -> Result:
    """The `component` of each vertex: the smallest id that it is connected to.

    >>> import sesqui as sq
    >>> sq.components(sq.from_edges([2], [3], vertices=[1, 4])).values.tolist()
    [1, 2, 2, 4]
    """

    def compute() -> Answer:
        if graph.cluster.size > 1:
            raise InputError("components does not run on several ranks yet")
        labels = _labels_of_shard(graph) if graph.is_built else _labels_by_folding(graph)
        return Answer({"component": Column(graph.ids_at(labels))}, {"rounds": 1, "converged": True})

    return run_job("components", graph, compute, _verify, _summarise, **options)


def _labels_of_shard(graph: Graph) -> Array:
    shard = graph.shard
    roots = roots_by_sampling(shard.edges)
    if shard.masters.order is None:
        return roots
    return shard.masters.to_id_order(take(lowest_in_component(roots, shard.masters.order), roots))


def _labels_by_folding(graph: Graph) -> Array:
    sets = UnionFind()
    if graph.is_read:
        codes = graph.edge_list().met.codes
        for chunk in graph.edge_list().chunks:
            sets.add(chunk, len(codes))
    else:
        with graph.stopwatch.phase("read"):
            coder = IdCoder(graph.source)
            for chunk in graph.stream(coder):
                with graph.stopwatch.phase("compute"):
                    sets.add(chunk, len(coder))
            codes = graph.adopt_ids(coder).codes
    roots = sets.roots(len(codes))
    return take(lowest_in_component(roots, inverse(codes)), take(roots, codes))


def _summarise(result: Result) -> dict[str, Any]:
    sizes = np.sort(as_numpy(result.to_arrow()["component"].combine_chunks().value_counts().field("counts")))[::-1]
    return {
        "components": len(sizes),
        "largest sizes": sizes[:5].tolist(),
        "single vertices": int((sizes == 1).sum()),
    }


def _verify(plain: PlainGraph, result: Result) -> None:
    """Find the labels again, by hooking trees under their lowest neighbour and jumping pointers."""
    label, src, dst = np.arange(len(plain.ids)), plain.src, plain.dst
    while len(src):
        np.minimum.at(label, np.maximum(src, dst), np.minimum(src, dst).astype(np.int64))
        while not np.array_equal(jumped := label[label], label):
            label = jumped
        src, dst = label[src], label[dst]
        src, dst = src[src != dst], dst[src != dst]
    found = plain.positions(result.to_arrow()["component"])
    plain.require(found == label, "its label is not the smallest id that it is connected to")
