"""What BFS and SSSP share: the root, the parent column, the summary and the verifier."""

from collections import defaultdict
from typing import Any

import numpy as np

from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.io.vertices import id_array
from sesqui.runtime.arrays import Array


def root_number(graph: Graph, root: Any) -> int:
    return int(graph.numbers_of([root], "the root")[0])


def parent_column(graph: Graph, state: dict[str, Array]) -> dict[str, Column]:
    return {"parent": Column(graph.ids_at(state["parent"]))} if "parent" in state else {}


def summarise_paths(result: Result) -> dict[str, Any]:
    reached = result.values[(result.values >= 0) & (result.values < np.inf)]
    largest = result.cluster.reduce(reached.max(initial=0).item(), "max")
    return {"reached": result.cluster.reduce(len(reached)), f"largest {result.column_names[1]}": largest}


def verify_paths(plain: PlainGraph, result: Result, root_id: Any, lengths: Array | float) -> None:
    """No edge offers a shorter way, and every distance is that of a real path."""
    src, dst = plain.src, plain.dst
    distance = np.where(result.values < 0, np.inf, result.values)
    is_root = np.arange(len(distance)) == plain.positions(id_array([root_id], "the root"))
    plain.require(~is_root | (distance == 0), "the root is not at distance 0")
    offered = distance[src] + lengths
    plain.require(distance[dst] <= offered, "an edge offers a shorter path", dst)
    is_tight = (distance[dst] == offered) & np.isfinite(offered)
    has_path = _has_path(src[is_tight], dst[is_tight], distance, is_root)
    plain.require(has_path == np.isfinite(distance), "no path has that length")
    if "parent" in result.column_names:
        parent = plain.positions(result.to_arrow()["parent"])
        plain.require((parent >= 0) == has_path, "a vertex has a parent if and only if it is reached")
        plain.require(~is_root | is_root[parent], "the root is not its own parent")
        to_child = is_tight & (parent[dst] == src)
        in_tree = _has_path(src[to_child], dst[to_child], distance, is_root)
        plain.require(in_tree == has_path, "its parents do not lead to the root along a shortest path")


def _has_path(src: Array, dst: Array, distance: Array, is_root: Array) -> Array:
    """By induction on the distance, a tight edge from nearer proves a path. Those of length 0 need a search."""
    has_path, is_level = is_root.copy(), distance[src] == distance[dst]
    has_path[dst[~is_level]] = True
    level_with = defaultdict(list)
    for source, target in zip(src[is_level].tolist(), dst[is_level].tolist(), strict=True):
        level_with[source].append(target)
    stack = [source for source in level_with if has_path[source]]
    while stack:
        targets = level_with.pop(stack.pop(), [])
        has_path[targets] = True
        stack += targets
    return has_path
