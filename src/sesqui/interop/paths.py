"""NetworkX's shortest path lengths, and the sets of nodes that a search reaches."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeAlias

import networkx as nx
import numpy as np

import sesqui as sq
from sesqui.interop.converted import EXACT_BELOW, Converted

Lengths: TypeAlias = dict[Hashable, Any]


def _position(graph: Converted, node: Hashable, error: type[Exception], message: str) -> int:
    if node not in graph.original:
        raise error(message)
    return graph.positions[node]


def _hops(graph: Converted, root: int, cutoff: float | None, backward: bool = False) -> Lengths:
    depths = sq.bfs(graph.simple(backward), root).values
    reached = np.flatnonzero(depths >= 0 if cutoff is None else (depths == 0) | ((depths > 0) & (depths - 1 < cutoff)))
    return graph.by_node(depths, reached[np.argsort(depths[reached], kind="stable")])


def _dijkstra(
    graph: Converted, weight: Hashable, cutoff: float | None, backward: bool = False
) -> Callable[[int], Lengths]:
    """The search from any root. Weights that we cannot take are declined now, and not within a generator."""
    weighted, weights = graph.weighted(weight, backward), graph.weights(weight)
    with np.errstate(over="ignore"):
        if weights.sum(dtype=np.float64) >= (EXACT_BELOW if weights.dtype == np.int64 else 1e290):
            raise NotImplementedError("the lengths might not fit in a float")

    def search(root: int) -> Lengths:
        lengths = (sq.sssp if weighted.weighted else sq.bfs)(weighted, root).values
        is_reached = (lengths >= 0) & (lengths < np.inf if cutoff in (None, np.inf) else lengths <= cutoff)
        is_reached[root] = False
        reached = np.flatnonzero(is_reached)
        order = np.append(root, reached[np.argsort(lengths[reached], kind="stable")])
        found = graph.by_node(np.where(is_reached, lengths, 0).astype(weights.dtype), order)
        found[graph.nodes[root]] = 0
        return found

    return search


def single_source_shortest_path_length(graph: Converted, source: Hashable, cutoff: float | None) -> Lengths:
    return _hops(graph, _position(graph, source, nx.NodeNotFound, f"Source {source} is not in G"), cutoff)


def single_target_shortest_path_length(graph: Converted, target: Hashable, cutoff: float | None) -> Lengths:
    return _hops(graph, _position(graph, target, nx.NodeNotFound, f"Target {target} is not in G"), cutoff, True)


def all_pairs_shortest_path_length(graph: Converted, cutoff: float | None) -> Iterator[tuple[Hashable, Lengths]]:
    return ((node, _hops(graph, root, cutoff)) for root, node in enumerate(graph.walk.nodes))


def single_source_dijkstra_path_length(
    graph: Converted, source: Hashable, cutoff: float | None, weight: Hashable, *, backward: bool = False
) -> Lengths:
    root = _position(graph, source, nx.NodeNotFound, f"Node {source} not found in graph")
    return _dijkstra(graph, weight, cutoff, backward)(root)


def all_pairs_dijkstra_path_length(
    graph: Converted, cutoff: float | None, weight: Hashable
) -> Iterator[tuple[Hashable, Lengths]]:
    search = _dijkstra(graph, weight, cutoff)
    return ((node, search(root)) for root, node in enumerate(graph.walk.nodes))


def shortest_path_length(graph: Converted, source: Hashable, target: Hashable, weight: Hashable, method: str) -> Any:
    if source is None and target is None:
        if weight is None:
            return all_pairs_shortest_path_length(graph, None)
        return all_pairs_dijkstra_path_length(graph, None, weight)
    backward, start = source is None, target if source is None else source
    if weight is None:
        root = _position(graph, start, nx.NodeNotFound, f"Source {start} is not in G")
        lengths = _hops(graph, root, None, backward)
    else:
        lengths = single_source_dijkstra_path_length(graph, start, None, weight, backward=backward)
    if backward or target is None:
        return lengths
    if target in lengths:
        return lengths[target]
    if weight is not None:
        raise nx.NetworkXNoPath(f"Node {target} not reachable from {source}")
    _position(graph, target, nx.NodeNotFound, f"Target {target} is not in G")
    raise nx.NetworkXNoPath(f"No path between {source} and {target}.")


def node_connected_component(graph: Converted, node: Hashable) -> set[Hashable]:
    return set(graph.nodes[sq.bfs(graph.simple(), graph.positions[node]).values >= 0].tolist())


def descendants(graph: Converted, source: Hashable, *, backward: bool = False) -> set[Hashable]:
    kind = "digraph" if graph.original.is_directed() else "graph"
    root = _position(graph, source, nx.NetworkXError, f"The node {source} is not in the {kind}.")
    return set(graph.nodes[sq.bfs(graph.simple(backward), root).values > 0].tolist())


def ancestors(graph: Converted, source: Hashable) -> set[Hashable]:
    return descendants(graph, source, backward=True)
