"""The partitioner's decisions, balance and cuts, on one rank."""

import os
import resource
from collections import Counter
from itertools import product

import numpy as np
import pytest
from graphs import public_data

import sesqui as sq
from sesqui.partitioning.streaming import restreaming, sorting, space, stream
from sesqui.partitioning.streaming.methods import METHODS


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a small graph has many blocks, pieces and threads, and spills in part."""
    monkeypatch.setattr(sorting, "LEAST_BLOCK", 1)
    monkeypatch.setattr(sorting, "_EDGES_PER_PIECE", 3000)
    monkeypatch.setattr(restreaming, "_WORTH_THREADS", 1)
    monkeypatch.setattr(space, "BYTES_PER_THREAD", 1)


def communities(count=3000, edges=20_000, groups=12, seed=0):
    """Nine edges in ten stay within a group. There are hubs, loops, repeats and vertices without edges."""
    rng = np.random.default_rng(seed)
    src, dst = (rng.random((2, edges)) ** 2 * (count - 50)).astype(int)
    return src, np.where(rng.random(edges) < 0.9, dst - dst % groups + src % groups, dst), count


def graph_of(src, dst, count):
    return sq.from_edges(src, dst, vertices=np.arange(count))


def greedy_by_a_plain_array(src, dst, count, parts, seed):
    neighbours = [set() for _ in range(count)]
    for one, other in zip(src.tolist(), dst.tolist(), strict=True):
        neighbours[one].add(other)
        neighbours[other].add(one)
    part, sizes, capacity = [None] * count, [0] * parts, max(count * 103 // (100 * parts), -(-count // parts))
    for vertex in np.random.default_rng(seed).permutation(count):
        ties = Counter(part[other] for other in neighbours[vertex])
        part[vertex] = min((-ties[one], size, one) for one, size in enumerate(sizes) if size < capacity)[2]
        sizes[part[vertex]] += 1
    return part


def test_two_triangles_are_kept_whole():
    graph = sq.from_edges([0, 1, 2, 3, 4, 5, 2], [1, 2, 0, 4, 5, 3, 3])
    for method, seed in product(("stream", "multilevel"), range(5)):
        result = sq.partition(graph, 2, method=method, seed=seed)
        assert result.values.tolist() in ([0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0])
        assert result.summary() == {
            "parts": 2,
            "cut": 1 / 7,
            "cut_edges": 1,
            "communication_volume": 2,
            "balance of vertices": 1,
            "halo of each part": [1, 1],
        }


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("parts", "memory"), [(2, None), (7, 0), (64, "250KB")])
def test_greedy_decides_as_a_plain_array_does(parts, memory):
    result = sq.partition(graph_of(*communities()), parts, method="greedy", memory=memory, seed=parts, verify=True)
    assert result.values.tolist() == greedy_by_a_plain_array(*communities(), parts, seed=parts)
    assert bool(result.stats["spilled_bytes"]) == (memory is not None)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("method", ["stream", "greedy"])
def test_only_the_simple_graph_and_the_seed_decide(method, tmp_path):
    src, dst, count = communities()

    def parts(graph, **options):
        return sq.partition(graph, 5, method=method, **options).values.tolist()

    expected = parts(graph_of(src, dst, count), threads=1)
    assert parts(graph_of(src, dst, count), threads=3, memory="300KB", spill_dir=tmp_path) == expected
    assert parts(graph_of(*np.unique(np.sort([src, dst], axis=0), axis=1), count)) == expected
    assert parts(graph_of(np.append(dst, src[:999]), np.append(src, dst[:999]), count), memory=0) == expected
    assert parts(graph_of(src, dst, count), seed=1) != expected
    assert not list(tmp_path.iterdir())


def test_a_stored_graph_gives_the_same_parts(tmp_path):
    graph = graph_of(*communities(300, 2000))
    expected = sq.partition(graph, 4).values.tolist()
    graph.save(tmp_path / "graph.sesqui")
    for other in (graph.build(), sq.read(tmp_path / "graph.sesqui")):
        assert sq.partition(other, 4, memory=0, verify=True).values.tolist() == expected


def test_multilevel_repeats_on_one_thread():
    graph = graph_of(*communities())
    first, again = (sq.partition(graph, 12, method="multilevel", threads=1, verify=True) for _ in range(2))
    assert first.values.tolist() == again.values.tolist()
    assert first.stats["cut"] < 0.15


@pytest.mark.usefixtures("small_blocks")
def test_a_row_of_repeats_longer_than_a_block():
    src = np.append(np.zeros(200_000, int), [2, 1])
    assert sq.partition(sq.from_edges(src, src + 1), 2, memory=0, verify=True).stats["cut"] == 1 / 3


@pytest.mark.parametrize(("method", "balance"), list(product(METHODS, ["vertices", "edges", "both", "cost"])))
def test_the_imbalance_is_met(method, balance):
    src, dst, count = communities()
    costs = {"id": np.arange(count), "cost": np.random.default_rng(0).pareto(2, count)} if balance == "cost" else None
    for parts, imbalance in ((3, 0.001), (16, 0.03)):
        options = {"method": method, "imbalance": imbalance, "balance": balance, "vertex_weights": costs}
        stats = sq.partition(graph_of(src, dst, count), parts, verify=True, **options).stats
        assert stats["balanced"]
        assert max(stats["balance"].values()) <= 1 + imbalance + 1e-12


@pytest.mark.parametrize("method", METHODS)
def test_tiny_graphs_are_balanced_wherever_a_search_finds_a_way(method):
    rng = np.random.default_rng(0)
    for _ in range(12):
        count, parts = int(rng.integers(1, 9)), int(rng.integers(1, 4))
        graph, costs = graph_of(*rng.integers(count, size=(2, 2 * count)), count), rng.integers(0, 12, count)
        table = {"id": np.arange(count), "cost": costs}
        result = sq.partition(graph, parts, method=method, balance="cost", vertex_weights=table, verify=True)
        least = min(np.bincount(way, costs).max() for way in product(range(parts), repeat=count))
        assert result.stats["balanced"] == (least <= max(1.03 * costs.sum() / parts, -(-costs.sum() // parts)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("edges", "count", "parts"), [(0, 0, 2), (0, 9, 3), (2, 3, 5), (99, 100, 60), (5, 6, 1)])
def test_stars_and_empty_graphs(method, edges, count, parts):
    star = graph_of(np.zeros(edges, int), np.arange(edges) + 1, count)
    sizes = sq.partition(star, parts, method=method, verify=True).stats["sizes"]
    assert sum(sizes) == count
    assert method == "greedy" or np.count_nonzero(sizes) == min(count, parts)
    sq.partition(star, parts, method=method, balance="edges", verify=True)


def test_a_shuffled_path_is_cut_best_by_clusters_alone(monkeypatch):
    monkeypatch.delattr(stream, "streamed_parts")
    ids = np.random.default_rng(0).permutation(5000)
    assert sq.partition(sq.from_edges(ids[:-1], ids[1:]), 4).stats["cut_edges"] == 3


def test_planted_groups_are_found():
    src, dst, count = communities()
    planted = np.unique(np.sort([src, dst], axis=0)[:, src != dst], axis=1) % 12
    assert sq.partition(graph_of(src, dst, count), 12).stats["cut"] <= (planted[0] != planted[1]).mean()


@pytest.mark.parametrize(("name", "by_metis"), [("email-Enron", 0.329), ("cnr-2000", 0.0029)])
def test_cuts_are_near_those_of_metis(name, by_metis):
    assert sq.partition(sq.read(public_data(f"real/{name}.txt.gz")), 16).stats["cut"] < 1.1 * by_metis


def test_a_full_disk_is_an_error_and_leaves_nothing(tmp_path):
    graph, limits = graph_of(*communities()), resource.getrlimit(resource.RLIMIT_FSIZE)
    sq.partition(graph, 4, method="greedy", memory=0, spill_dir=tmp_path)
    opened = len(os.listdir("/dev/fd"))
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(sq.InputError, match=f"cannot write a spill file in {tmp_path}: File too large"):
            sq.partition(graph, 4, method="greedy", memory=0, spill_dir=tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())
    assert len(os.listdir("/dev/fd")) <= opened


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parts": 0}, "parts must be a whole number from 1 to 65,535"),
        ({"method": "metis"}, "method must be one of stream, greedy, multilevel"),
        ({"imbalance": -0.1}, "imbalance must be a fraction"),
        ({"memory": "lots"}, "a size like 512MB"),
        ({"spill_dir": "no/such/folder"}, "cannot write a spill file in no/such/folder"),
        ({"balance": "cost"}, "balance must be vertices, edges, both or a column"),
        ({"vertex_weights": {"id": [1, 2], "cost": [1, 1]}}, "balance must name one of its columns"),
        ({"balance": "cost", "vertex_weights": {"id": [1, 2], "size": [1, 1]}}, "no column of weights named 'cost'"),
        ({"balance": "cost", "vertex_weights": {"id": [1], "cost": [1]}}, "gives the vertex 2 no weight"),
        ({"balance": "cost", "vertex_weights": {"id": [1, 2, 2], "cost": [1, 1, 2]}}, "2 more than one weight"),
        ({"balance": "cost", "vertex_weights": {"id": [1, 2], "cost": [1, -1]}}, "row 2: a weight must be finite"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sq.InputError, match=message):
        sq.partition(sq.from_edges([1], [2]), **{"parts": 2} | options)


@pytest.mark.parametrize(
    ("parts", "message"), [([0, 0, 1, 2], "no such part"), ([0, 1, 0, 1], "the cut"), ([0, 0, 0, 1], "holds too much")]
)
def test_the_verifier_sees_a_wrong_answer(monkeypatch, parts, message):
    graph = sq.from_edges([0, 1, 2], [1, 2, 3])
    figures = sq.partition(graph, 2).stats
    monkeypatch.setattr("sesqui.algorithms.partition.parts_at_homes", lambda *_: (np.array(parts), figures))
    with pytest.raises(sq.VerificationError, match=message):
        sq.partition(graph, 2, verify=True)
