"""Strong components against SciPy and the published ones, on one rank and on several."""

from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from graphs import Edges, mesh, path, public_data, skewed, small, uniform
from numpy.testing import assert_array_equal
from on_ranks import on_ranks
from ranks_support import Edges as SharedEdges
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import sesqui as sq


def lowest_of_groups(groups):
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    return firsts[places]


def expected(edges):
    matrix = coo_array((np.ones(len(edges.src)), (edges.src, edges.dst)), (edges.size, edges.size))
    return lowest_of_groups(connected_components(matrix, edges.directed, "strong")[1])


def chain_of_cycles(cycles, length=3):
    ring = np.arange(cycles * length).reshape(cycles, length)
    return Edges(ring.size, np.append(ring, ring[:-1, -1]), np.append(np.roll(ring, -1, 1), ring[1:, 0]))


def cycle(size):
    return chain_of_cycles(1, size)


def one_way_streets(side):
    streets = mesh(side, keep=1)
    is_turned = np.random.default_rng(0).random(len(streets.src)) < 0.5
    ends = np.where(is_turned, [streets.dst, streets.src], [streets.src, streets.dst])
    return Edges(streets.size, *ends)


def short_edges(size, count):
    """Small components all along the ids, so that every cut between threads meets some."""
    rng = np.random.default_rng(0)
    src = rng.integers(0, size, count)
    return Edges(size, src, (src + rng.integers(-6, 9, count)) % size)


def scrambled(edges):
    return edges.with_ids_shuffled().with_rows_shuffled()


@pytest.mark.parametrize("seed", range(24))
def test_small_graphs(seed):
    edges = small(seed)
    result = sq.strong_components(edges.graph(), verify=True)
    assert_array_equal(result.values, expected(edges))
    assert result.stats["algorithm"] == "strong_components"


LARGE = {
    "skewed": lambda: skewed(40_000, 200_000),
    "uniform": lambda: uniform(60_000, 100_000),
    "streets": lambda: one_way_streets(220),
    "short edges": lambda: short_edges(40_000, 90_000),
    "cycle in order": lambda: cycle(70_000),
    "chain in order": lambda: chain_of_cycles(20_000),
    "chain": lambda: scrambled(chain_of_cycles(30_000)),
    "path": lambda: scrambled(path(100_000)),
    "cycle": lambda: scrambled(cycle(100_000)),
}


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize("threads", [1, 3])
def test_large_graphs_with_and_without_a_pivot(name, threads):
    edges = LARGE[name]()
    assert_array_equal(sq.strong_components(edges.graph(), threads=threads, verify=True).values, expected(edges))


def test_names_weights_and_empty_graphs():
    result = sq.strong_components(sq.from_edges(list("cbab"), list("bcbc"), [1, -2, 0, 4], vertices=["z"]))
    assert result.values.tolist() == ["a", "b", "b", "z"]
    assert result.summary() == {"components": 3, "largest sizes": [2, 1, 1], "single vertices": 2}
    assert len(sq.strong_components(sq.from_edges([], []), verify=True)) == 0
    assert sq.strong_components(sq.from_edges([], [], vertices=[4, 2]), verify=True).values.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("labels", "fault"),
    [
        ([1, 1, 2, 2, 4], "smallest id"),
        ([0, 0, 0, 0, 4], "does not reach its label"),
        ([0, 0, 2, 2, 0], "does not reach it within"),
        ([0, 0, 2, 3, 4], "cycle of components"),
    ],
)
def test_the_verifier_rejects(labels, fault):
    graph, table = (
        sq.from_edges([0, 1, 1, 2, 3, 4], [1, 0, 2, 3, 2, 0]),
        pa.table({"id": range(5), "component": labels}),
    )
    with patch.object(sq.Result, "to_arrow", lambda _: table), pytest.raises(sq.VerificationError, match=fault):
        sq.strong_components(graph, verify=True)


@on_ranks(1, 2, 4)
def test_the_published_components(comm):
    whole = sq.strong_components(sq.read(public_data("real/cnr-2000.txt.gz"), comm=comm), min_edges=500_000).collect()
    if whole is not None:
        assert_array_equal(whole.values, lowest_of_groups(np.loadtxt(public_data("real/cnr-2000-SCC.gz"), int)[:, 1]))
    for name, options, largest in [
        ("wiki-Vote.txt.gz", {}, 1300),
        ("soc-Slashdot0902.txt.gz", {}, 71307),
        ("rome99.gr", {}, 3353),
        ("openflights-routes.csv.gz", {"src": "Source", "dst": "Dest"}, 3354),
    ]:
        graph = sq.read(public_data(f"real/{name}"), comm=comm, **options)
        assert sq.strong_components(graph, min_edges=20_000).summary()["largest sizes"][0] == largest


def run_on_ranks(edges, comm, min_edges):
    """Checks the answer, and returns the stats."""
    graph = SharedEdges(edges.src, edges.dst, None, edges.directed, np.arange(edges.size)).shared(comm)
    result = sq.strong_components(graph, min_edges=min_edges, verify=True)
    if (whole := result.collect()) is not None:
        assert_array_equal(whole.values, expected(edges))
    return result.stats


@on_ranks(2)
def test_few_rounds_whatever_the_shape(comm):
    deep = [chain_of_cycles(1000), *map(scrambled, [chain_of_cycles(1000), path(3000), cycle(3000)])]
    for edges in [*deep, one_way_streets(30), small(3)]:
        assert run_on_ranks(edges, comm, 300)["rounds"] <= 8


@on_ranks(2, 4)
def test_colours_finish_a_shallow_graph_without_gathering_it(comm):
    with patch("sesqui.subgraph.strong.condensation._ENOUGH_LEFT", 0):  # Every round takes every step.
        stats = run_on_ranks(uniform(1000, 1700), comm, 100)
    assert stats["exchanges"] > 0
    rounds = zip(stats["edges_by_round"], stats["working_ranks_by_round"], strict=True)
    assert all(ranks > 1 or held < 200 for held, ranks in rounds)


@on_ranks(3)
def test_a_built_graph_and_more_ranks_than_vertices(comm):
    edges = skewed(300, 900)
    graph = SharedEdges(edges.src, edges.dst, vertices=np.arange(300)).shared(comm, placement="1.5d").build()
    results = [sq.strong_components(graph, min_edges=limit).collect() for limit in (100, None)]
    pair = sq.strong_components(SharedEdges(np.array([7, 8]), np.array([8, 7])).shared(comm), min_edges=1).collect()
    if comm.rank == 0:
        assert_array_equal([result.values for result in results], [expected(edges)] * 2)
        assert pair.values.tolist() == [7, 7]
