"""Graphs for the subgraph engine, and what NetworkX and SciPy say of them."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import sesqui as sq

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the public graphs in ../shared/data")

RUNS = {
    "components": sq.components,
    "thresholds": lambda graph, **options: sq.components(graph, threshold=[2, 6, 4.5], **options),
    "forest": sq.forest,
    "independent_set": sq.independent_set,
    "triangles": sq.triangles,
    "clustering": sq.clustering,
    "by_direction": lambda graph, **options: sq.clustering(graph, by_direction=True, **options),
}


def tangle(vertices=500, edges=1500, seed=0):
    """With hubs, loops, repeats, edges both ways, tied weights and small components."""
    rng = np.random.default_rng(seed)
    src, dst = rng.permutation(vertices)[(rng.random((2, edges)) ** 3 * vertices).astype(int)]
    return src, dst, rng.integers(0, 8, edges)


def shuffled_path(vertices):
    rng = np.random.default_rng(0)
    ids, rows = rng.permutation(vertices), rng.permutation(vertices - 1)
    return ids[:-1][rows], ids[1:][rows], rng.integers(0, 8, vertices - 1)


def shared(comm, columns, **options):
    return sq.from_edges(*(column[comm.rank :: comm.size] for column in columns), comm=comm, **options)


def simple(src, dst, kind=nx.Graph):
    graph = kind()
    graph.add_nodes_from(sorted({*np.asarray(src).tolist(), *np.asarray(dst).tolist()}))
    graph.add_edges_from((int(one), int(other)) for one, other in zip(src, dst, strict=True) if one != other)
    return graph


def labels_of(graph):
    label = {vertex: min(members) for members in nx.connected_components(graph) for vertex in members}
    return [label[vertex] for vertex in graph]


def kruskal(src, dst, weight):
    sets, rows = nx.utils.UnionFind(), []
    for own, low, high in sorted(zip(weight, map(min, src, dst), map(max, src, dst), strict=True)):
        if sets[low] != sets[high]:
            sets.union(low, high)
            rows.append((low, high, own))
    return sorted(rows)


def rows_of(result):
    return list(zip(*result.to_arrow().to_pydict().values(), strict=True))
