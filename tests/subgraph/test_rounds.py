"""The round loop and the reductions, on real ranks."""

from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from on_ranks import on_ranks
from shrinking_support import RUNS, shared, shuffled_path, tangle

import sesqui as sq
from sesqui.runtime.cluster import cluster_of
from sesqui.subgraph.part import Part
from sesqui.subgraph.rounds import Reduction, Rounds


def assert_as_on_one_rank(graph, alone, min_edges, names=RUNS):
    """Returns the stats of each run."""
    stats = {}
    for name in names:
        result, expected = RUNS[name](graph, min_edges=min_edges), RUNS[name](alone)
        assert result.summary() == {fact: pytest.approx(value) for fact, value in expected.summary().items()}
        if (whole := result.collect()) is not None:
            assert whole.to_arrow().equals(expected.to_arrow()), name
        stats[name] = result.stats
    return stats


@on_ranks(2, 3, 6)
def test_rounds_shrink_the_graph_and_change_no_answer(comm):
    src, dst, weight = shuffled_path(1000)  # Hubs alone would join all there is in one round.
    edges = np.hstack([tangle(), (src + 490, dst + 490, weight)])
    for name, stats in assert_as_on_one_rank(shared(comm, edges), sq.from_edges(*edges), 20).items():
        assert stats["rounds"] == len(stats["edges_by_round"]) > 1, name
        assert all(before > after for before, after in pairwise(stats["edges_by_round"]))
        assert stats["working_ranks_by_round"][0] == comm.size
        for ranks, fewest in zip(stats["working_ranks_by_round"], stats["fewest_edges_by_round"], strict=True):
            assert ranks == 1 or fewest >= 20


@on_ranks(2)
@pytest.mark.parametrize(("directed", "placement"), [(True, "1d"), (False, "1.5d")])
def test_a_file_of_names_unread_and_built(comm, tmp_path, directed, placement):
    path = tmp_path / "edges.csv"
    if comm.rank == 0:
        path.write_text("src,dst,weight\n" + "".join(f"v{u},v{v},{w}\n" for u, v, w in zip(*tangle(), strict=True)))
    comm.Barrier()
    graph = sq.read(path, weight=True, directed=directed, comm=comm, placement=placement)
    alone = sq.read(path, weight=True, directed=directed)
    assert_as_on_one_rank(graph, alone, 100, ["components", "thresholds"])
    assert not graph.is_read
    assert_as_on_one_rank(graph.build(), alone, 100)
    assert sq.forest(graph, verify=True).stats["edges_by_round"][0] > 1400


@on_ranks(1, 2)
def test_each_file_meets_a_threshold_in_its_own_type(comm, tmp_path):
    if comm.rank == 0:
        for first, kind in [(1, np.float32), (4, np.float64)]:
            weight = np.array([0.9, np.float32(0.9)], kind)
            table = pa.table({"src": [first, first + 1], "dst": [first + 1, first + 2], "weight": weight})
            pq.write_table(table, tmp_path / f"{first}.parquet")
    comm.Barrier()
    graph = sq.read(tmp_path / "*.parquet", weight=True, comm=comm)
    for prepare in (repr, sq.Graph.edge_list, sq.Graph.build):
        prepare(graph)
        labels = sq.components(graph, threshold=0.9, verify=True).values
        assert np.concatenate(comm.allgather(labels)).tolist() == [1, 1, 1, 4, 4, 6]


@on_ranks(3)
@pytest.mark.parametrize("count", [0, 2])
def test_more_ranks_than_edges(comm, count):
    edges = tangle(4, count)
    assert_as_on_one_rank(shared(comm, edges, vertices=[7]), sq.from_edges(*edges, vertices=[7]), 1)


@on_ranks(3)
def test_a_path_takes_few_rounds(comm):
    edges = shuffled_path(20_000)
    stats = assert_as_on_one_rank(shared(comm, edges), sq.from_edges(*edges), 20_000 // 32, ["components", "forest"])
    assert all(2 < one["rounds"] <= 6 for one in stats.values())


@on_ranks(2)
def test_components_without_a_shared_vertex_are_finished_at_once(comm):
    own = np.arange(100) * 2 + comm.rank
    result = sq.components(sq.from_edges(own[:-1], own[1:], comm=comm), min_edges=1)
    assert (result.stats["rounds"], result.summary()["largest sizes"]) == (1, [100, 100])


@on_ranks(2)
def test_rows_are_borrowed_in_turns(comm):
    edges = tangle(200, 3000)
    with patch("sesqui.subgraph.triangles.periphery._LEAST_BORROWED", 1):
        assert_as_on_one_rank(shared(comm, edges), sq.from_edges(*edges), 100, ["triangles", "by_direction"])


@on_ranks(2)
def test_a_reduction_that_deletes_nothing_is_stopped(comm):
    class Idle(Reduction):
        def shrink(self, part, workers):
            return part

        def finish(self, part):
            pass

    cluster = cluster_of(comm)
    with pytest.raises(RuntimeError, match="deleted no edge"), cluster.together():
        Rounds(cluster, 1).run(Idle(), Part.between(np.arange(4), np.arange(4) + 1))
