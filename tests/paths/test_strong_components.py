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
    whole = sq.strong_components(sq.read(public_data("real/cnr-2000.txt.gz"), comm=comm), min_edges=50_000).collect()
    if whole is not None:
        assert_array_equal(whole.values, lowest_of_groups(np.loadtxt(public_data("real/cnr-2000-SCC.gz"), int)[:, 1]))
    for name, options, largest in [
        ("wiki-Vote.txt.gz", {}, 1300),
        ("soc-Slashdot0902.txt.gz", {}, 71307),
        ("rome99.gr", {}, 3353),
        ("openflights-routes.csv.gz", {"src": "Source", "dst": "Dest"}, 3354),
    ]:
        if name.endswith(".gr"):
            arcs = [line.split()[1:3] for line in public_data(f"real/{name}").open() if line.startswith("a")]
            graph = SharedEdges(*np.array(arcs, int).T).shared(comm)
        else:
            graph = sq.read(public_data(f"real/{name}"), comm=comm, **options)
        assert sq.strong_components(graph, min_edges=1000).summary()["largest sizes"][0] == largest


@on_ranks(2, 4)
def test_few_rounds_whatever_the_shape(comm):
    shapes = [chain_of_cycles(1000), path(3000), cycle(3000), one_way_streets(30), uniform(1000, 1500)]
    for edges in [*shapes, *map(scrambled, shapes), skewed(500, 2000), small(2), small(3)]:
        graph = SharedEdges(edges.src, edges.dst, None, edges.directed, np.arange(edges.size)).shared(comm)
        result = sq.strong_components(graph, min_edges=10, verify=True)
        assert result.stats["rounds"] <= 2 * np.log2(len(edges.src))
        if (whole := result.collect()) is not None:
            assert_array_equal(whole.values, expected(edges))


@on_ranks(3)
def test_a_built_graph_and_more_ranks_than_vertices(comm):
    edges = skewed(300, 900)
    graph = SharedEdges(edges.src, edges.dst, vertices=np.arange(300)).shared(comm, placement="1.5d").build()
    results = [sq.strong_components(graph, min_edges=limit).collect() for limit in (5, None)]
    pair = sq.strong_components(SharedEdges(np.array([7, 8]), np.array([8, 7])).shared(comm), min_edges=1).collect()
    if comm.rank == 0:
        assert_array_equal([result.values for result in results], [expected(edges)] * 2)
        assert pair.values.tolist() == [7, 7]
