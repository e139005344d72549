"""Graphs just large enough for the tuned paths: vertex orders, pulls, teams, full outboxes and screens."""

from dataclasses import replace

import numpy as np
import oracles
import pytest
from graphs import crawl, layout_of, mesh, path, skewed, spindle, uniform
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import tril

import sesqui as sq
from sesqui.algorithms.sssp import SSSP

# A graph, the order that it should get, and the directions that a search from its hub should take.
# Above 2^18 vertices, shortest paths are screened in degree order and in scattered id order.
SHAPES = {
    "skewed": (lambda: skewed(140_001, 900_000), "degrees", {"push", "pull"}),
    "skewed undirected": (lambda: skewed(270_001, 600_000).undirected(), "degrees", {"push", "pull"}),
    "uniform": (lambda: uniform(70_001, 700_000), "ids, scattered", {"push", "pull"}),
    "beyond the screens": (lambda: uniform(1_100_001, 1_700_000), "ids, scattered", {"push"}),
    "crawl": (lambda: crawl(70_001, 900_000).undirected(), "ids, local", {"push"}),
    "small mesh": (lambda: mesh(200), "ids, local", {"push"}),
    "mesh": (lambda: mesh(520), "patches", {"push"}),
    "shuffled mesh": (lambda: mesh(520).with_ids_shuffled(), "patches", {"push"}),
    "path": (lambda: path(100_000), "ids, local", {"push"}),
    "wider than an outbox": (lambda: spindle(200_000), "degrees", {"pull"}),
}


@pytest.fixture(scope="module", params=SHAPES)
def case(request):
    make, layout, directions = SHAPES[request.param]
    edges = make().weighted()
    graph = edges.graph()
    assert layout_of(graph) == layout
    return edges, graph, directions


def test_bfs(case):
    edges, graph, directions = case
    expected = oracles.depths(edges, edges.hub)
    assert (expected >= 0).mean() > 0.5
    result, tree = sq.bfs(graph, edges.hub), sq.bfs(graph, edges.hub, parents=True, threads=1)
    assert result.stats["directions"].keys() >= directions
    assert result.stats["rounds"] == sum(result.stats["directions"].values()) == expected.max() + 1
    assert_array_equal(result.values, expected)
    assert_array_equal(tree.values, expected)
    oracles.assert_parents_form_a_shortest_tree(edges, edges.hub, tree)


def test_sssp(case):
    edges, graph, _ = case
    expected = oracles.distances(edges, edges.hub)
    tree = sq.sssp(graph, edges.hub, parents=True)
    assert_array_equal(tree.values, expected)
    oracles.assert_parents_form_a_shortest_tree(edges, edges.hub, tree)
    assert_array_equal(sq.sssp(graph, edges.hub, threads=1).values, expected)


def test_pagerank(case):
    edges, graph, _ = case
    result = sq.pagerank(graph, iterations=3, personalize={1: 1, edges.hub: 3})
    teleport = np.bincount([1, edges.hub], [0.25, 0.75], edges.size)
    assert result.stats["directions"] == {"sweep": 3}
    assert_allclose(result.values, oracles.ranks_after(edges, 3, teleport), rtol=1e-9)
    assert_allclose(sq.pagerank(graph, iterations=2).values, oracles.ranks_after(edges, 2), rtol=1e-9)


def test_components(case):
    edges, graph, _ = case
    expected, fresh = oracles.components(edges), edges.graph()
    assert_array_equal(sq.components(fresh).values, expected)
    sq.pagerank(fresh, iterations=0)  # This lays out the out-edges alone.
    assert_array_equal(sq.components(fresh).values, expected)
    assert_array_equal(sq.components(graph.build()).values, expected)


@pytest.mark.parametrize("directed", [True, False])
def test_the_answer_depends_on_neither_row_order_nor_threads(directed):
    edges = replace(skewed(70_000, 400_000), directed=directed).weighted("nine orders")
    labels, depths = oracles.components(edges), oracles.depths(edges, edges.hub)
    distances, ranks = oracles.distances(edges, edges.hub), oracles.ranks_after(edges, 5)
    for threads in (1, 2, 5):
        edges = edges.with_rows_shuffled()
        graph = edges.graph(threads=threads)
        assert_array_equal(sq.components(graph).values, labels)
        assert_array_equal(sq.bfs(graph, edges.hub).values, depths)
        assert_array_equal(sq.sssp(graph, edges.hub).values, distances)
        assert_allclose(sq.pagerank(graph, iterations=5).values, ranks, rtol=1e-9)
        assert_array_equal(sq.components(graph).values, labels)


@pytest.mark.parametrize("directed", [True, False])
def test_repeats_count_once_without_weights(directed):
    edges = replace(skewed(70_000, 400_000), directed=directed)
    result = sq.pagerank(edges.graph(), iterations=3, verify=True)
    assert_allclose(result.values, oracles.ranks_after(edges, 3), rtol=1e-9)


def test_weights_over_many_orders_make_few_vertices_scatter_twice():
    def count(v, distance, run):
        v.distance, v.visits = distance, v.visits + 1
        return True

    counting = replace(SSSP, state={**SSSP.state, "visits": 0}, apply=count)
    edges = mesh(300, keep=1).weighted("nine orders")
    result = sq.run(edges.graph(), counting, seeds={0: 0.0})
    assert_array_equal(result["distance"], oracles.distances(edges, 0))
    assert result["visits"].mean() < 5


def test_a_negative_weight_names_its_edge_after_reordering():
    edges = skewed(20_000, 100_000).weighted("float32")
    edges.weight[777] = -1
    graph = edges.graph()
    assert layout_of(graph) == "degrees"
    with pytest.raises(sq.InputError, match=f"from {edges.src[777]} to {edges.dst[777]} "):
        sq.pagerank(graph)


@pytest.mark.parametrize("make", [lambda: crawl(20_000, 300_000), lambda: uniform(1 << 19, 2_300_000)])
def test_triangles_of_rows_that_are_renumbered_or_sieved(make):
    edges = make().undirected()
    lower = tril(oracles.matrix(edges.weighted("nine orders")) != 0, -1, "csr").astype(int)
    graph = edges.graph().build()
    assert sq.triangle_count(graph) == (lower @ lower).multiply(lower).sum() > 0
    assert_array_equal(sq.triangles(graph).values, sq.triangles(edges.graph()).values)
