"""Betweenness against NetworkX and closed forms, with searches apart and joint, on one rank and on several."""

import math
from contextlib import contextmanager
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from graphs import Edges, mesh, path, skewed, small
from numpy.testing import assert_allclose, assert_array_equal
from on_ranks import on_ranks
from ranks_support import PLACEMENTS, THRESHOLDS
from ranks_support import Edges as SharedEdges

import sesqui as sq


def by_networkx(edges, samples=None, **options):
    graph = nx.empty_graph(edges.size, nx.DiGraph if edges.directed else nx.Graph)
    graph.add_edges_from(zip(edges.src.tolist(), edges.dst.tolist(), strict=True))
    return np.nan_to_num(list(nx.betweenness_centrality(graph, samples, **options).values()))


@contextmanager
def jointly():
    """As on a graph too large to copy, where every level is worth the threads."""
    with (
        patch.multiple(
            "sesqui.vertex.searches.dependencies", _MOST_COPIED=0, _LEAST_FOR_JOINT_SEARCH=0, _BYTES_FOR_SEARCHES=0
        ),
        patch("sesqui.vertex.searches.joint_search._WORTH_THREADS", 20),
    ):
        yield


def shared(edges, comm, **options):
    return SharedEdges(edges.src, edges.dst, edges.weight, edges.directed, np.arange(edges.size)).shared(
        comm, **options
    )


@pytest.mark.parametrize("seed", range(20))
def test_small_graphs(seed):
    edges = small(seed)
    graph = (edges.weighted() if seed % 3 == 0 else edges).graph()
    result = sq.betweenness(graph, verify=True)
    assert_allclose(result.values, by_networkx(edges), rtol=1e-9)
    assert result.summary().get("weights") == ("ignored" if seed % 3 == 0 else None)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("samples", [None, 1, 7])
@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize("endpoints", [True, False])
def test_scales_and_samples_are_those_of_networkx(directed, samples, normalized, endpoints):
    edges = skewed(40, 150) if directed else skewed(40, 60).undirected()
    options = {"samples": samples, "seed": 5, "normalized": normalized, "endpoints": endpoints}
    result = sq.betweenness(edges.graph(), verify=True, **options)
    assert_allclose(result.values, by_networkx(edges, **options), rtol=1e-9)


@pytest.mark.parametrize("directed", [True, False])
def test_threads_apart_and_together(directed):
    edges = skewed(3000, 20_000) if directed else skewed(3000, 9000).undirected()
    graph, expected = edges.graph(), by_networkx(edges, 12, seed=0)
    apart = [sq.betweenness(graph, samples=12, threads=threads).values for threads in (1, 3, 3)]
    assert_allclose(apart, [expected] * 3, rtol=1e-9)
    assert_array_equal(apart[1], apart[2])
    with jointly():
        joint = sq.betweenness(graph, samples=12, threads=8)
    assert joint.stats["searches"] == "joint"
    assert_allclose(joint.values, expected, rtol=1e-9)


def test_a_grid_whose_counts_pass_the_range_of_a_float():
    side = 700
    graph = mesh(side, keep=1).graph()
    sums = sq.betweenness(graph, sources=[0], normalized=False, verify=True).values * 2 / (side * side - 1)
    log_factorial = np.array([math.lgamma(count + 1) for count in range(2 * side)])

    def log_paths(down, right):
        return log_factorial[down + right] - log_factorial[down] - log_factorial[right]

    for row, column in [(0, 1), (1, 1), (350, 350), (600, 650), (698, 699), (3, 690)]:
        down, right = np.ogrid[: side - row, : side - column]
        fractions = np.exp(log_paths(row, column) + log_paths(down, right) - log_paths(row + down, column + right))
        assert sums[row * side + column] == pytest.approx(fractions.sum() - 1, rel=1e-9)


def diamonds_beside_a_path(count, width=16):
    """Two ways from vertex 0 to the last: a path, and a chain as long whose count grows by `width` each link."""
    hubs, lane = np.arange(count + 1), np.append(0, count + 1 + np.arange(2 * count))
    middles = lane[-1] + 1 + np.arange(count * width)
    last = middles[-1] + 1
    src = [np.repeat(hubs[:-1], width), middles, lane[:-1], [hubs[-1], lane[-1]]]
    dst = [middles, np.repeat(hubs[1:], width), lane[1:], [last, last]]
    return Edges(last + 1, np.concatenate(src), np.concatenate(dst))


@on_ranks(1, 2)
def test_counts_of_one_level_that_differ_by_more_than_that_range(comm):
    count, edges = 280, diamonds_beside_a_path(280)
    graph = shared(edges, comm)
    apart = sq.betweenness(graph, sources=[0], normalized=False, verify=True).collect()
    with jointly(), patch("sesqui.graph.shard.Shard.is_wide", False):
        joint = sq.betweenness(graph, sources=[0], normalized=False, threads=2).collect()
    if comm.rank == 0:
        assert joint.stats["searches"] == "joint"
        for result in (apart, joint):
            sums = result.values / (edges.size - 1)
            assert_allclose(sums[1 : count + 1], 17 * np.arange(count)[::-1] + 1, rtol=1e-9)
            assert_allclose(sums[count + 1 : 3 * count + 1], np.arange(2 * count)[::-1], rtol=1e-9, atol=1e-100)


@on_ranks(2, 4)
@pytest.mark.parametrize("directed", [True, False])
def test_ranks_with_copies_and_with_shards(comm, directed):
    edges = skewed(120, 700).weighted() if directed else skewed(120, 300).undirected()
    runs = [(sq.betweenness(shared(edges, comm), verify=True), "apart", {})]
    for placement in PLACEMENTS if comm.size == 2 else ["1.5d"]:  # Ranks that outnumber the cores wait dearly.
        graph = shared(edges, comm, placement=placement, grid=(2, comm.size // 2), routing="relay", **THRESHOLDS)
        options = {"samples": 2, "seed": 3, "endpoints": placement == "1d"}
        runs.append((sq.betweenness(graph, **options), "apart", options))
        with jointly():
            runs.append((sq.betweenness(graph, **options), "joint", options))
    for result, searches, options in runs:
        assert result.stats["searches"] == searches
        if (whole := result.collect()) is not None:
            assert_allclose(whole.values, by_networkx(edges, **options), rtol=1e-9)


@on_ranks(4)
def test_ranks_with_no_vertices_or_fewer_than_levels(comm):
    size = 3
    graph = shared(path(size), comm)
    apart = sq.betweenness(graph).collect()
    with jointly():
        joint = sq.betweenness(graph).collect()
    if comm.rank == 0:
        assert_allclose([apart.values, joint.values], [by_networkx(path(size))] * 2, rtol=1e-9)


def test_named_sources_and_graphs_without_pairs():
    graph = sq.from_edges(list("abc"), list("bcd"))
    assert sq.betweenness(graph, sources={"a"}).values.tolist() == [0, 1, 0.5, 0]
    assert_array_equal(sq.betweenness(graph, sources=list("dcbaa")).values, sq.betweenness(graph, samples=9).values)
    assert sq.betweenness(graph, samples=2).summary()["sources"] == 2
    for vertices in ([], [1], [1, 2, 3]):
        assert sq.betweenness(sq.from_edges([], [], vertices=vertices), verify=True).values.tolist() == [0] * len(
            vertices
        )


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"samples": 0}, "from 1 up"),
        ({"samples": 0.5}, "whole number"),
        ({"seed": "x"}, "seed"),
        ({"samples": 1, "sources": [1]}, "not both"),
        ({"sources": []}, "at least one"),
        ({"sources": 1}, "list of ids"),
        ({"sources": [1, 15]}, "15 is not a vertex"),
        ({"mode": "async"}, "auto or sync"),
    ],
)
def test_bad_options(options, fault):
    with pytest.raises(sq.InputError, match=fault):
        sq.betweenness(path(3).graph(), **options)


def test_the_verifier_rejects_a_small_error():
    graph = path(5).graph()
    wrong = sq.betweenness(graph).values * [1, 1, 1 + 1e-7, 1, 1]
    with patch.object(sq.Result, "values", wrong), pytest.raises(sq.VerificationError, match="vertex 2"):
        sq.betweenness(graph, verify=True)
