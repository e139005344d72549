"""Partitioning on ranks, and partitions as placements."""

import numpy as np
import pytest
from on_ranks import on_ranks
from ranks_support import Edges, assert_same, once, skewed

import sesqui as sq


def shuffled_mesh(side=40):
    cells = np.random.default_rng(0).permutation(side * side).reshape(side, side)
    return Edges(np.append(cells[:-1], cells[:, :-1]), np.append(cells[1:], cells[:, 1:]), directed=False)


@on_ranks(3)
@pytest.mark.parametrize("method", ["stream", "greedy"])
def test_ranks_do_not_change_the_partition(comm, method):
    edges = skewed()
    costs = {"id": np.arange(400), "cost": np.arange(400) % 7}
    options = {"method": method, "balance": "cost", "vertex_weights": costs}
    result = sq.partition(edges.shared(comm), 4, memory=0, verify=True, **options)
    assert_same(result, lambda: sq.partition(edges.alone(), 4, **options))


@on_ranks(2)
def test_auto_partitions_a_long_path_with_scattered_ids(comm):
    ids = np.random.default_rng(0).permutation(3000)
    edges = Edges(ids[:-1], ids[1:], directed=False)
    for run in (lambda graph: sq.bfs(graph, ids[0]), sq.cores):
        result = run(edges.shared(comm))
        assert (result.stats["placement"], result.stats["mode"]) == ("stream", "async")
        assert_same(result, lambda: run(edges.alone()))  # noqa: B023


@on_ranks(3)
def test_the_stream_placement_sends_less(comm):
    edges, sent = shuffled_mesh(), {}
    for placement in ("1d", "stream"):
        result = sq.pagerank(edges.shared(comm), iterations=2, placement=placement)
        assert_same(result, lambda: sq.pagerank(edges.alone(), iterations=2))
        sent[result.stats["placement"]] = sum(result.stats["bytes"].values())
    assert sent["1d"] > 5 * sent["stream"]
    [planned] = sq.plan(edges.alone(), "1x3", placement="stream", routing="direct").to_pylist()
    assert planned["replication"] == pytest.approx(result.stats["replication"])


@on_ranks(3)
@pytest.mark.parametrize(("name", "parts"), [("p.csv", 3), ("p.parquet", 2), ("mesh.graph.part.6", 6)])
def test_a_file_decides_the_owners(comm, tmp_path, name, parts):
    edges = shuffled_mesh()
    result = sq.partition(edges.alone(), parts)
    once(comm, lambda: result.write(tmp_path / name))
    graph = edges.shared(comm, placement=tmp_path / name)
    expected = np.flatnonzero(result.values // max(1, parts // 3) == comm.rank)
    for shard in (graph.shard, graph.view("simple", gathering="out")):
        assert sorted(shard.masters.numbers) == expected.tolist()


@on_ranks(3)
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,part\n1,0\n2,1\n", "gives the vertex 3 no part"),
        ("0\n1\n", "has the parts of 2 vertices, but the graph has 3"),
        ("0\n1\n3\n", "has 4 parts, which 3 ranks cannot share evenly"),
        ("id,rank\n1,0\n2,0.5\n3,0.5\n", "row 2: parts are 0, 1, 2 and so on, not 0.5"),
    ],
)
def test_a_file_that_does_not_fit(comm, tmp_path, text, message):
    once(comm, lambda: (tmp_path / "p.csv").write_text(text))
    with pytest.raises(sq.InputError, match=message):
        sq.pagerank(Edges(np.array([1, 2]), np.array([2, 3])).shared(comm), placement=tmp_path / "p.csv")
