"""Answers do not depend on the ranks, the placement or the way the input is shared out."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from on_ranks import on_ranks
from ranks_support import PLACEMENTS, THRESHOLDS, Edges, assert_programs_agree, assert_same, once, skewed

import sesqui as sq
from sesqui.algorithms.bfs import BFS
from sesqui.graph.exchange.links import BLOCK
from sesqui.vertex.engine import run_program

GRAPHS = {
    "directed": skewed(),
    "undirected": skewed(directed=False),
    "weighted": skewed(weighted=True),
    "strings": Edges(*(np.char.add("é", end.astype(str)) for end in skewed()[:2])),
    "one edge": Edges(np.array([7]), np.array([-(2**63)])),
}
each_placement = pytest.mark.parametrize("placement", PLACEMENTS)


@on_ranks(2, 3, 4, 6)
@each_placement
@pytest.mark.parametrize("kind", GRAPHS)
def test_answers_equal_one_ranks(comm, placement, kind):
    edges = GRAPHS[kind]
    graph = edges.shared(comm, placement=placement, **THRESHOLDS)
    assert_programs_agree(graph, edges.alone(), edges.src[0].item())
    assert graph.shard.stats["placement"] == placement


@on_ranks(6)
@each_placement
def test_no_edges(comm, placement):
    none = np.zeros(0, np.int64)
    four = Edges(none, none, vertices=[1, 2, 3, 4]).shared(comm, placement=placement)
    assert sq.pagerank(four).top() == [(vertex, pytest.approx(0.25)) for vertex in (1, 2, 3, 4)]
    assert sq.bfs(four, 3).top() == [(3, 0)]
    assert len(sq.pagerank(Edges(none, none).shared(comm, placement=placement))) == 0


@on_ranks(3)
def test_pagerank_converges_in_the_same_round(comm):
    edges = GRAPHS["weighted"]
    teleport = {edges.src[0].item(): 3.0, edges.dst[1].item(): 1.0}
    result, expected = (sq.pagerank(g, personalize=teleport, verify=True) for g in (edges.shared(comm), edges.alone()))
    assert_same(result, lambda: expected)
    assert result.stats["rounds"] == expected.stats["rounds"]


@on_ranks(3)
def test_one_graph_takes_each_arrangement_in_turn(comm):
    edges = GRAPHS["directed"]
    graph = edges.shared(comm)
    for placement in PLACEMENTS:
        result = sq.pagerank(graph, iterations=3, placement=placement, **THRESHOLDS)
        assert result.stats["placement"] == placement
        assert_same(result, lambda: sq.pagerank(edges.alone(), iterations=3))


@on_ranks(3)
@each_placement
@pytest.mark.parametrize("along", ["in", "both"])
def test_programs_along_other_edges(comm, placement, along):
    edges = GRAPHS["directed"]
    graph = edges.shared(comm, placement=placement, **THRESHOLDS)
    root = edges.dst[0].item()
    outcome = run_program(graph, replace(BFS, along=along), seeds={int(graph.numbers_of([root], "root")[0]): None})
    turned = sq.from_edges(edges.dst, edges.src, directed=along == "in")
    np.testing.assert_array_equal(np.concatenate(comm.allgather(outcome.state["depth"])), sq.bfs(turned, root).values)


@on_ranks(2)
@pytest.mark.parametrize(("placement", "weighted"), [("1d", False), ("hybrid-cut", True), ("1.5d", False)])
def test_threads_and_lists_longer_than_a_block(comm, placement, weighted):
    edges = skewed(400_000, 1_000_000, weighted)
    graph = edges.shared(comm, placement=placement, threads=3, **THRESHOLDS)
    assert_programs_agree(graph, edges.alone(), np.bincount(edges.src).argmax().item())
    flow = graph.shard.flow()
    lists = [level.as_child for fanout in (flow.sources, flow.targets) for level in fanout.levels]
    assert comm.allreduce(any(sum(len(block.indices) for block in blocks) > BLOCK for blocks in lists))


@on_ranks(2)
def test_a_mesh_in_patch_order(comm):
    at = np.arange(800 * 800).reshape(800, 800)
    src, dst = np.append(at[:, :-1], at[:-1]), np.append(at[:, 1:], at[1:])
    edges = Edges(src, dst, directed=False)
    graph = edges.shared(comm, placement="1d")
    depths = sq.bfs(graph, 0)
    assert graph.shard.masters.order is not None
    np.testing.assert_array_equal(depths.values, depths.ids // 800 + depths.ids % 800)
    assert_same(sq.pagerank(graph, iterations=3), lambda: sq.pagerank(edges.alone(), iterations=3))


@on_ranks(3)
@each_placement
def test_exchanges_in_pieces_of_64_bytes(comm, placement):
    edges = skewed(200, 1000)
    with patch("sesqui.runtime.mpi.PIECE_BYTES", 64):
        graph = edges.shared(comm, placement=placement, **THRESHOLDS)
        assert_programs_agree(graph, edges.alone(), edges.src[0].item())


def _save(folder, layout):
    src, dst = GRAPHS["directed"][:2]
    lines = [f"{a},{b}\n" for a, b in zip(src, dst, strict=True)]
    (folder / "edges").mkdir()
    (folder / "vertices.csv").write_text("id\n" + "".join(f"{vertex}\n" for vertex in range(390, 420)))
    if layout == "row groups":
        pq.write_table(pa.table({"src": src, "dst": dst}), folder / "edges/all.parquet", row_group_size=300)
        return
    files = 5 if layout == "files" else 1
    for file in range(files):
        (folder / f"edges/{file}.csv").write_text("src,dst\n" + "".join(lines[file::files]))


@on_ranks(3, 4)
@pytest.mark.parametrize("layout", ["files", "row groups", "byte ranges"])
def test_ranks_share_files_out(comm, tmp_path, layout):
    once(comm, lambda: _save(tmp_path, layout))
    graph = sq.read(tmp_path / "edges", vertices=tmp_path / "vertices.csv", comm=comm)
    assert 0 < sum(len(chunk.src) for chunk in graph.edge_list().chunks) < graph.edge_count / 2
    expected = GRAPHS["directed"]._replace(vertices=list(range(390, 420)))
    assert_same(sq.pagerank(graph, iterations=3), lambda: sq.pagerank(expected.alone(), iterations=3))


@on_ranks(3)
def test_an_odd_id_on_another_rank_makes_all_ids_text(comm, tmp_path):
    path = tmp_path / "edges.csv"
    once(comm, lambda: path.write_text("src,dst\n7,1\n" + "2,3\n" * 1_000_000 + "007,4\n"))
    graph = sq.read(path, comm=comm)
    assert sq.bfs(graph, "007").top() == [("4", 1), ("007", 0)]
    assert [vertex for ids in comm.allgather(graph.ids.to_pylist()) for vertex in ids] == ["007", *"12347"]


@on_ranks(3)
@pytest.mark.parametrize("placement", ["1d", "hybrid-cut", "1.5d"])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("count", [400, 9000])
def test_components_of_placed_edges(comm, placement, directed, count):
    edges = Edges(*np.random.default_rng(count).integers(0, 700, (2, count)), directed=directed)
    graph = edges.shared(comm, placement=placement, high_degree=14).build()
    for min_edges in (None, 20):
        assert_same(sq.components(graph, min_edges=min_edges), lambda: sq.components(edges.alone()))
