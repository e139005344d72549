"""NetworkX's triangles, clustering and core numbers."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

import sesqui as sq
from sesqui.algorithms.cores import CORES
from sesqui.interop.converted import Converted
from sesqui.runtime.arrays import Array
from sesqui.vertex.engine import run_program

_CORES_WITH_PARALLEL_EDGES = replace(CORES, form="as given")


def _refuse_multigraph(graph: Converted) -> None:
    if graph.original.is_multigraph():
        raise nx.NetworkXNotImplemented("not implemented for multigraph type")


def _of_nodes(graph: Converted, values: Array, nodes: Any) -> Any:
    """One node's value, or a dict of some nodes or of all."""
    if nodes is None:
        return graph.by_node(values)
    if nodes in graph.original:
        return values.item(graph.positions[nodes])
    return {node: values.item(graph.positions[node]) for node in graph.original.nbunch_iter(nodes)}


def _without_loops(graph: Converted) -> tuple[Array, Array, Array]:
    """The ends of the edges, and how many ends each node is."""
    kept = np.flatnonzero(graph.walk.src != graph.walk.dst)
    src, dst = graph.walk.src[kept], graph.walk.dst[kept]
    return src, dst, np.bincount(np.append(src, dst), minlength=len(graph.nodes))


def _laid_out(graph: Converted) -> sq.Graph:
    """Counting on the shard is no slower than sorting the edges for one count, and later calls reuse it."""
    _ = graph.simple().shard
    return graph.simple()


def triangles(graph: Converted, nodes: Any) -> Any:
    if nodes is not None:
        _refuse_multigraph(graph)
    return _of_nodes(graph, sq.triangles(_laid_out(graph)).values, nodes)


def _directed_clustering(graph: Converted) -> Array:
    """Fagiolo's coefficient, in which a triangle with 0, 1, 2 or 3 two-way sides counts 1, 2, 4 or 8 times.

    Give each node a twin, and join the twins as the nodes are joined, and crosswise too along two-way edges. There
    such a triangle puts a node into 1, 1, 2 or 4 triangles. Doubling that is too much only for the first kind.
    """
    size, (src, dst, degrees) = len(graph.nodes), _without_loops(graph)
    pairs, ways = np.unique(np.minimum(src, dst) * np.int64(size) + np.maximum(src, dst), return_counts=True)
    low, high = np.divmod(pairs, size)
    one, other = low[ways == 2], high[ways == 2]

    def count(src: Array, dst: Array) -> Array:
        return sq.triangles(sq.from_edges(src, dst, None, False, np.arange(size))).values[:size]

    twinned = count(
        np.concatenate([low, low + size, one, one + size]), np.concatenate([high, high + size, other + size, other])
    )
    possible = degrees * (degrees - 1) - 2 * np.bincount(np.append(one, other), minlength=size)
    return np.asarray((2 * twinned - count(low[ways == 1], high[ways == 1])) / np.maximum(possible, 1))


def clustering(graph: Converted, nodes: Any, weight: None) -> Any:
    _refuse_multigraph(graph)
    fractions = _directed_clustering(graph) if graph.original.is_directed() else sq.clustering(_laid_out(graph)).values
    values = fractions.astype(object)
    values[fractions == 0] = 0  # NetworkX gives the integer.
    return _of_nodes(graph, values, nodes)


def average_clustering(graph: Converted, nodes: Any, weight: None, count_zeros: bool) -> float:
    values = clustering(graph, nodes, weight).values()
    counted = values if count_zeros else list(filter(None, values))
    return float(sum(counted) / len(counted))


def transitivity(graph: Converted) -> float:
    _refuse_multigraph(graph)
    count, degrees = sq.triangle_count(_laid_out(graph)), _without_loops(graph)[2]
    return 6 * count / int(degrees @ (degrees - 1)) if count else 0


def core_number(graph: Converted) -> dict[Hashable, int]:
    if (graph.walk.src == graph.walk.dst).any():
        raise nx.NetworkXNotImplemented(
            "Input graph has self loops which is not permitted; "
            "Consider using G.remove_edges_from(nx.selfloop_edges(G))."
        )
    if graph.original.is_directed():  # There a degree is the in-degree plus the out-degree.
        return graph.by_node(run_program(graph.without_direction, _CORES_WITH_PARALLEL_EDGES).state["core"])
    return graph.by_node(sq.cores(graph.simple()).values)
