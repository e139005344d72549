"""Seeded random graphs against SciPy and NetworkX."""

import numpy as np
import oracles
import pytest
from graphs import WEIGHTS, Edges, small, sparse_ids, uniform
from io_support import save
from numpy.testing import assert_allclose, assert_array_equal

import sesqui as sq

SEEDS = range(30)


@pytest.mark.parametrize("parents", [False, True])
def test_bfs(parents):
    for edges in map(small, SEEDS):
        graph = edges.graph()
        for root in {0, edges.hub, edges.size - 1}:
            result = sq.bfs(graph, root, parents=parents, verify=True)
            assert_array_equal(result.values, oracles.depths(edges, root))
            if parents:
                oracles.assert_parents_form_a_shortest_tree(edges, root, result)


@pytest.mark.parametrize(("kind", "parents"), [*((kind, False) for kind in WEIGHTS), ("small with zeros", True)])
def test_sssp(kind, parents):
    for edges in (small(seed).weighted(kind) for seed in SEEDS):
        graph = edges.graph()
        for root in {0, edges.hub, edges.size - 1}:
            result = sq.sssp(graph, root, parents=parents, verify=True)
            assert_array_equal(result.values, oracles.distances(edges, root))
            if parents:
                oracles.assert_parents_form_a_shortest_tree(edges, root, result)


@pytest.mark.parametrize("kind", [None, *WEIGHTS])
def test_pagerank(kind):
    for seed in SEEDS[:12]:
        edges, damping = small(seed).weighted(kind) if kind else small(seed), [0.85, 0.5, 0][seed % 3]
        graph, expected = edges.graph(), oracles.converged_ranks(edges, alpha=damping)
        result = sq.pagerank(graph, damping=damping, verify=True)
        assert result.stats["converged"]
        assert result.values.sum() == pytest.approx(1, abs=1e-12)
        assert_allclose(result.values, expected, rtol=1e-4)
        assert_allclose(sq.pagerank(graph, damping=damping, tol=1e-13).values, expected, rtol=1e-9)
        fixed = sq.pagerank(graph, damping=damping, iterations=seed, verify=True)
        assert fixed.stats["rounds"] == seed
        assert_allclose(fixed.values, oracles.ranks_after(edges, seed, damping=damping), rtol=1e-12)


@pytest.mark.parametrize("tol", [1e-2, 1e-6])
def test_pagerank_stops_in_the_first_round_in_which_no_vertex_moves(tol):
    edges = uniform(300, 700)
    rounds = sq.pagerank(edges.graph(), tol=tol).stats["rounds"]
    ranks = np.array([oracles.ranks_after(edges, count) for count in range(rounds + 1)])
    has_moved = (abs(np.diff(ranks, axis=0)) > tol * np.maximum(ranks[1:], 1 / edges.size)).any(axis=1)
    assert has_moved.tolist() == [True] * (rounds - 1) + [False]


@pytest.mark.parametrize("form", ["list", "dict", "table"])
def test_personalised_pagerank(tmp_path, form):
    for seed in SEEDS[:12]:
        edges, rng = small(seed).weighted() if seed % 3 else small(seed), np.random.default_rng(seed)
        chosen = rng.choice(edges.size, min(edges.size, [3, 100][seed // 2 % 2]), replace=False).tolist()
        shares = {vertex: 1 if form == "list" else 0.5 + vertex for vertex in chosen}
        named = {10 * vertex: share for vertex, share in shares.items()}
        table = save(tmp_path, "shares.csv", "id,weight\n" + "".join(f"{one},{named[one]}\n" for one in named))
        given = {"list": [*named, 10 * chosen[0]], "dict": named, "table": table}[form]
        result = sq.pagerank(edges.graph(10 * np.arange(edges.size)), personalize=given, tol=1e-13, verify=True)
        assert_allclose(result.values, oracles.converged_ranks(edges, personalization=shares), atol=1e-11)


def test_components_by_every_route(tmp_path):
    for edges in map(small, SEEDS):
        expected, graph = oracles.components(edges), edges.graph()
        np.savetxt(tmp_path / "edges.txt", np.c_[edges.src, edges.dst], "%d")
        unread = sq.read(tmp_path / "edges.txt", directed=edges.directed, vertices=np.arange(edges.size))
        assert_array_equal(sq.components(unread, verify=True).values, expected)
        assert_array_equal(sq.components(graph).values, expected)
        sq.pagerank(graph, iterations=0)  # This lays out the out-edges alone.
        assert_array_equal(sq.components(graph).values, expected)
        assert_array_equal(sq.components(graph.build()).values, expected)


@pytest.mark.parametrize("kind", ["int64", "uint64", "string"])
def test_sparse_ids(kind):
    for edges in (small(seed).weighted() for seed in SEEDS[:12]):
        ids, root = sparse_ids(kind, edges.size), edges.hub
        graph = edges.graph(ids)
        labels = sq.components(graph, verify=True)
        assert (labels.ids.dtype, labels.ids.tolist()) == (ids.dtype, ids.tolist())
        assert labels.values.tolist() == ids[oracles.components(edges)].tolist()
        for search, oracle in [(sq.bfs, oracles.depths), (sq.sssp, oracles.distances)]:
            result = search(graph, ids[root], parents=True, verify=True)
            assert_array_equal(result.values, oracle(edges, root))
            oracles.assert_parents_form_a_shortest_tree(edges, root, result)
        ranks = sq.pagerank(graph, iterations=3, personalize=[ids[root]])
        assert_allclose(ranks.values, oracles.ranks_after(edges, 3, np.eye(edges.size)[root]), rtol=1e-12)


@pytest.mark.parametrize("kinds", [("small with zeros", "float32"), ("above 2^24", "float32"), tuple(WEIGHTS)])
def test_parts_whose_weights_need_different_types(tmp_path, kinds):
    parts = [uniform(40 + number, 80).weighted(kind) for number, kind in enumerate(kinds)]
    for number, part in enumerate(parts):
        rows = zip(part.src.tolist(), part.dst.tolist(), part.weight.tolist(), strict=True)
        save(tmp_path, f"{number}.txt", "".join(f"{src} {dst} {weight}\n" for src, dst, weight in rows))
    columns = [np.concatenate([getattr(part, name) for part in parts]) for name in ("src", "dst", "weight")]
    whole = Edges(50, *columns)
    graph = sq.read(tmp_path, weight=True, vertices=np.arange(50))
    assert_array_equal(sq.sssp(graph, whole.hub).values, oracles.distances(whole, whole.hub))
