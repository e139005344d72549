"""Leiden's answers, measured by NetworkX and igraph."""

import json
import random
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from unittest.mock import patch

import graphs
import networkx as nx
import numpy as np
import pytest
from on_ranks import on_ranks
from shrinking_support import shared, tangle

import sesqui as sq
from sesqui.subgraph.leiden.hierarchy import Leiden


def in_networkx(edges):
    graph = nx.empty_graph(edges.size, nx.Graph if edges.weight is None else nx.MultiGraph)
    weight = np.ones(len(edges.src)) if edges.weight is None else edges.weight
    graph.add_weighted_edges_from(zip(edges.src.tolist(), edges.dst.tolist(), weight.tolist(), strict=True))
    return graph


def groups_of(labels):
    return nx.utils.groups(dict(enumerate(labels.tolist())))


def ring_of_cliques(count, size):
    return graphs.Edges(count * size, *np.array(nx.ring_of_cliques(count, size).edges).T, directed=False)


@pytest.mark.parametrize("seed", range(36))
def test_communities_are_connected_and_have_the_modularity_reported(seed):
    edges, resolution = graphs.small(seed), (1, 0.4, 2.5, 1)[seed // 3 % 4]
    edges = edges.weighted(("small with zeros", "nine orders")[seed % 3 - 1]) if seed % 3 else edges
    result, graph = sq.leiden(edges.graph(), resolution=resolution, seed=seed, verify=True), in_networkx(edges)
    groups = groups_of(result.values)
    assert all(label == min(group) and nx.is_connected(graph.subgraph(group)) for label, group in groups.items())
    expected = nx.community.modularity(graph, groups.values(), resolution=resolution)
    assert result.stats["modularity"] == result.summary()["modularity"] == pytest.approx(expected, abs=1e-12)
    assert result.summary()["communities"] == len(groups)
    louvain = nx.community.louvain_communities(graph, resolution=resolution, seed=0)
    assert expected > nx.community.modularity(graph, louvain, resolution=resolution) - 0.02


def test_the_karate_club_gets_its_best_partition():
    club = sq.from_edges(*np.array(nx.karate_club_graph().edges).T)
    assert {round(sq.leiden(club, seed=seed).stats["modularity"], 4) for seed in range(10)} == {0.4198}


@pytest.mark.parametrize("name", ["wiki-Vote", "email-Enron", "facebook_combined"])
def test_public_graphs_are_within_a_percent_of_igraph(name):
    igraph = pytest.importorskip("igraph")
    path = graphs.public_data(f"real/{name}.txt.gz")
    result = sq.leiden(sq.from_edges(*(ends := np.loadtxt(path, np.int64)).T), verify=True)
    theirs = igraph.Graph(np.searchsorted(result.ids, ends).tolist()).simplify(loops=False)
    random.seed(0)
    assert result.stats["modularity"] > 0.99 * theirs.community_leiden("modularity").modularity


def test_a_graph_with_little_structure_keeps_the_plain_start():
    graph = graphs.uniform(4000, 60_000).graph()
    assert sq.leiden(graph).stats["modularity"] >= sq.leiden(graph, iterations=2).stats["modularity"]


@pytest.mark.parametrize("edges", [graphs.skewed(20_000, 70_000), graphs.mesh(160).weighted("nine orders")])
def test_one_seed_gives_one_answer(edges):
    expected = sq.leiden(edges.graph(), seed=5, threads=1, iterations=2)
    for graph, threads in [(edges.graph(), 2), (edges.with_rows_shuffled().reversed().graph(), 3)]:
        result = sq.leiden(graph, seed=5, threads=threads, iterations=2)
        np.testing.assert_array_equal(result.values, expected.values)
        assert result.stats["modularity"] == expected.stats["modularity"]
    assert (sq.leiden(edges.graph(), seed=6, iterations=2).values != expected.values).any()


def test_the_layout_does_not_change_the_answer():
    edges = graphs.skewed(20_000, 40_000).undirected()
    by_degree, by_id = edges.graph(), edges.graph()
    with patch("sesqui.graph.layout.has_locality", return_value=True):
        assert graphs.layout_of(by_id) == "ids, local"
    assert graphs.layout_of(by_degree) == "degrees"
    np.testing.assert_array_equal(sq.leiden(by_degree).values, sq.leiden(by_id).values)


def test_parallel_weights_add_up_and_plain_repeats_do_not():
    src, dst = [0, 2, 1, 3], [1, 3, 2, 0]  # A square, with one pair of sides listed thrice.
    src, dst = src + dst[:2] + src[:2], dst + src[:2] + dst[:2]
    assert sq.leiden(sq.from_edges(src, dst)).stats["modularity"] == 0
    assert sq.leiden(sq.from_edges(src, dst, [1, 1, 2, 2, 1, 1, 1, 1])).values.tolist() == [0, 0, 2, 2]
    assert sq.leiden(sq.from_edges(src[:4], dst[:4], [1, 1, 2, 2])).values.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("unit", [5e-324, 1e-30, 1e307])
def test_the_unit_of_the_weights_does_not_matter(unit):
    edges = ring_of_cliques(6, 5)
    result = sq.leiden(replace(edges, weight=np.full(len(edges.src), unit)).graph(), verify=True)
    np.testing.assert_array_equal(result.values, np.arange(30) // 5 * 5)


def test_a_faint_edge_still_joins_its_ends_and_one_of_no_weight_does_not():
    graph = sq.from_edges([0, 2, 4], [1, 3, 5], [1e200, 1e-200, 0])
    assert sq.leiden(graph, verify=True).values.tolist() == [0, 0, 2, 2, 4, 5]


def test_the_resolution_leads_from_components_to_single_vertices():
    graph = ring_of_cliques(12, 4).graph()
    counts = [sq.leiden(graph, resolution=one, verify=True).summary()["communities"] for one in (0, 1, 1e3, 1e308)]
    assert counts == [1, 12, 48, 48]


@pytest.mark.parametrize(("src", "dst", "weight"), [([], [], None), (["b"], ["b"], None), (["a"], ["b"], [0])])
def test_vertices_that_nothing_joins_stay_alone(src, dst, weight):
    result = sq.leiden(sq.from_edges(src, dst, weight, vertices=["a", "b"]), levels=True, verify=True)
    assert result.values.tolist() == result["level_1"].tolist() == ["a", "b"]
    assert result.stats["modularity"] == 0


@pytest.mark.parametrize(("shape", "modularity"), [("star", 0), ("path", 0.985), ("pairs", 0.9999)])
def test_awkward_shapes_take_few_levels(shape, modularity):
    at = np.arange(30_000)
    src, dst = {"star": (0 * at, at + 1), "path": (at, at + 1), "pairs": (2 * at, 2 * at + 1)}[shape]
    stats = sq.leiden(sq.from_edges(src, dst), iterations=1, verify=True).stats
    assert stats["rounds"] <= 14
    assert stats["modularity"] >= modularity


def test_no_pass_is_spent_on_a_modularity_that_is_nearly_1():
    at = np.arange(60_000)
    triangles, path = sq.from_edges(at, at // 3 * 3 + (at + 1) % 3), sq.from_edges(at, at + 1)
    assert [sq.leiden(graph).stats["iterations"] for graph in (triangles, path)] == [1, 2]
    assert sq.leiden(triangles, iterations=3).stats["iterations"] == 3


def test_levels_are_nested_and_rise_to_the_communities():
    edges = graphs.mesh(25)
    result, graph = sq.leiden(edges.graph(), levels=True), in_networkx(edges)
    levels = [result[name] for name in result.column_names[2:]]
    assert len(levels) > 2
    np.testing.assert_array_equal(levels[-1], sq.leiden(edges.graph()).values)
    for finer, coarser in pairwise(levels):
        np.testing.assert_array_equal(coarser[finer], coarser)
        assert nx.community.modularity(graph, groups_of(finer).values()) < nx.community.modularity(
            graph, groups_of(coarser).values()
        )


@pytest.mark.parametrize(
    ("weight", "options", "message"),
    [
        (-2, {}, "the edge from 1 to 2 has the weight -2, and leiden needs weights of at least 0"),
        (np.inf, {}, "infinite weight"),
        (1, {"resolution": -1}, "resolution must be"),
        (1, {"resolution": np.nan}, "resolution must be"),
        (1, {"seed": 0.5}, "seed must be"),
        (1, {"iterations": 0}, "iterations must be"),
        (1, {"mode": "async"}, "mode is auto or sync"),
    ],
)
def test_refusals(weight, options, message):
    with pytest.raises(sq.InputError, match=message):
        sq.leiden(sq.from_edges([0, 1], [1, 2], [1, weight]), **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": np.array([0, 1, 0, 1], np.uint32)}, "smallest id that it reaches"),
        ({"modularity": 0.4}, "the modularity is 0.5, not 0.4"),
    ],
)
def test_the_verifier_finds_faults(change, message):
    run = Leiden.run
    with (
        patch.object(Leiden, "run", lambda *given: run(*given)._replace(**change)),
        pytest.raises(sq.VerificationError, match=message),
    ):
        sq.leiden(sq.from_edges([0, 2], [1, 3]), verify=True)


def test_the_command(tmp_path):
    (tmp_path / "in.csv").write_text("src,dst,w\na,b,1\nb,c,9\nc,d,1\nd,a,9\n")
    words = [
        "leiden",
        "in.csv",
        "--weight",
        "w",
        "--resolution",
        "0.5",
        "--seed",
        "3",
        "--verify",
        "-o",
        "out.csv",
        "--stats",
        "stats.json",
    ]
    done = subprocess.run([sys.executable, "-m", "sesqui", *words], cwd=tmp_path, capture_output=True, text=True)
    assert "modularity: 0.65" in done.stdout + done.stderr
    assert (tmp_path / "out.csv").read_text().replace('"', "").split() == ["id,community", "a,a", "b,b", "c,b", "d,a"]
    assert json.loads((tmp_path / "stats.json").read_text())["modularity"] == pytest.approx(0.65)


@on_ranks(2)
@pytest.mark.parametrize(("directed", "weighted", "placement"), [(True, False, "1d"), (False, True, "1.5d")])
def test_ranks_share_the_first_levels_and_change_no_answer(comm, directed, weighted, placement):
    src, dst, weight = tangle(300, 900)
    edges = (src, dst, weight / 7) if weighted else (src, dst)
    graph = shared(comm, edges, directed=directed, placement=placement)
    result = sq.leiden(graph, min_edges=100, iterations=2, verify=True)
    alone = sq.leiden(sq.from_edges(*edges, directed=directed), iterations=2)
    assert result.summary() == alone.summary()
    assert np.concatenate(comm.allgather(result.values)).tolist() == alone.values.tolist()
    assert result.stats["working_ranks_by_round"][:2] == [comm.size, comm.size]
    assert result.stats["working_ranks_by_round"][-1] == 1
    assert result.stats["edges_by_round"][0] > 1.5 * result.stats["fewest_edges_by_round"][0] > 0


@on_ranks(3)
def test_more_ranks_than_edges_and_a_negative_weight_on_one(comm):
    pair = np.array([4]), np.array([5])
    result = sq.leiden(shared(comm, (*pair, np.array([0.5])), vertices=[7]), min_edges=1, verify=True)
    assert np.concatenate(comm.allgather(result.values)).tolist() == [4, 4, 7]
    with pytest.raises(sq.InputError, match="weight -1"):
        sq.leiden(shared(comm, (*pair, np.array([-1]))))
