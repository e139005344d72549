"""NetworkX's spanning forests: the very edges that its Kruskal takes, in its order."""

from collections.abc import Hashable, Iterator
from functools import partial
from itertools import compress
from typing import Any

import networkx as nx
import numpy as np

from sesqui.interop.converted import Converted
from sesqui.runtime.arrays import Array
from sesqui.subgraph.boruvka import Keys, spanning_forest


def _edges_at(graph: Converted, is_taken: Array, keys: bool, data: bool) -> list[tuple[Any, ...]]:
    """As `G.edges` gives them."""
    walk = graph.walk
    columns = [graph.nodes[end[is_taken]].tolist() for end in (walk.src, walk.dst)]
    if keys and graph.original.is_multigraph():
        columns.append(compress(walk.keys(), is_taken.tobytes()))
    if data:
        columns.append(compress(walk.attributes(), is_taken.tobytes()))
    return list(zip(*columns, strict=True))


def _kruskal(graph: Converted, weights: Array, keys: bool, data: bool, ignore_nan: bool) -> Iterator[tuple[Any, ...]]:
    is_nan = np.isnan(weights)
    if is_nan.any() and not ignore_nan:
        raise ValueError(f"NaN found as an edge weight. Edge {_edges_at(graph, is_nan, True, True)[0]}")
    usable = np.flatnonzero(~is_nan)
    src, dst, lengths = graph.walk.src[usable], graph.walk.dst[usable], weights[usable]

    def keys_of(edges: Array) -> Keys:
        """Among equal weights the earlier edge wins, as in a stable sort."""
        return Keys(lengths[edges], *[edges.astype(np.uint32)] * 2)

    is_taken = np.zeros(len(weights), np.bool_)
    is_taken[usable[spanning_forest(len(graph.nodes), src, dst, lengths, keys_of)]] = True
    edges = _edges_at(graph, is_taken, keys, data)
    yield from map(edges.__getitem__, np.argsort(weights[is_taken], kind="stable").tolist())


def _spanning_edges(
    sign: float, graph: Converted, algorithm: str, weight: Hashable, keys: bool, data: bool, ignore_nan: bool
) -> Iterator[tuple[Any, ...]]:
    return _kruskal(graph, sign * graph.weights(weight), keys, data, ignore_nan)


def _spanning_tree(sign: float, graph: Converted, weight: Hashable, algorithm: str, ignore_nan: bool) -> Any:
    if graph.original.is_directed():
        raise nx.NetworkXNotImplemented("not implemented for directed type")
    edges = _spanning_edges(sign, graph, algorithm, weight, True, True, ignore_nan)
    tree = graph.original.__class__()
    tree.graph.update(graph.original.graph)
    tree.add_nodes_from(graph.original)
    tree.add_nodes_from((node, attributes) for node, attributes in graph.original.nodes(data=True) if attributes)
    tree.add_edges_from(edges)
    return tree


minimum_spanning_edges, maximum_spanning_edges = partial(_spanning_edges, 1.0), partial(_spanning_edges, -1.0)
minimum_spanning_tree, maximum_spanning_tree = partial(_spanning_tree, 1.0), partial(_spanning_tree, -1.0)
