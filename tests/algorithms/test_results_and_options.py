"""What a result offers, and how a wrong call is refused."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sesqui as sq

BIG = 2**64 - 1
RUNS = [sq.components, sq.pagerank, lambda g, **o: sq.bfs(g, BIG, **o), lambda g, **o: sq.sssp(g, BIG, **o)]


@pytest.fixture
def graph():
    """BIG > BIG - 1 > 3, BIG > 2, and 1 alone."""
    return sq.from_edges([BIG, BIG - 1, BIG], [BIG - 1, 3, 2], weight=[5, 1, 5], vertices=[1])


def test_an_unreached_vertex_is_null_in_tables(graph):
    depths, distances = sq.bfs(graph, BIG, parents=True), sq.sssp(graph, BIG)
    assert depths.values.tolist() == [-1, 1, 2, 1, 0]
    assert distances.values.tolist() == [np.inf, 5, 6, 5, 0]
    assert depths["parent"].tolist() == [None, BIG, BIG - 1, BIG, BIG]
    assert depths.to_arrow().to_pydict() == {
        "id": [1, 2, 3, BIG - 1, BIG],
        "depth": [None, 1, 2, 1, 0],
        "parent": [None, BIG, BIG - 1, BIG, BIG],
    }
    assert pa.table(distances)["distance"].to_pylist() == [None, 5, 6, 5, 0]


@pytest.mark.parametrize("ids", [[BIG - 2, BIG - 1, BIG], [-(2**63), 2**53 + 1, 2**63 - 1], ["007", "7", "NA"]])
def test_pandas_keeps_ids_exact_beside_nulls(ids):
    frame = sq.bfs(sq.from_edges([ids[1]], [ids[2]], vertices=ids), ids[1], parents=True).to_pandas()
    assert frame["id"].tolist() == ids
    assert frame.isna().to_numpy().tolist() == [[False, True, True], [False] * 3, [False] * 3]
    assert frame["parent"][1:].tolist() == [ids[1]] * 2
    assert frame["depth"].dtype.kind == "i"


def test_top_breaks_ties_by_id_and_leaves_out_the_unreached(graph):
    distances = sq.sssp(graph, BIG)
    everything = [(3, 6), (2, 5), (BIG - 1, 5), (BIG, 0)]
    for count in (0, 1, 2, 4, 10):
        assert distances.top(count) == everything[:count]
    assert sq.components(sq.from_edges(["a", "c"], ["b", "d"])).top(3) == [("c", "c"), ("d", "c"), ("a", "a")]
    with pytest.raises(sq.InputError, match="-1"):
        distances.top(-1)


def test_writing(graph, tmp_path):
    result = sq.sssp(graph, BIG, parents=True)
    result.write(tmp_path / "out.parquet")
    result.write(tmp_path / "out.csv")
    assert pq.read_table(tmp_path / "out.parquet").equals(result.to_arrow())
    assert (tmp_path / "out.csv").read_text().splitlines()[:2] == ["id,distance,parent", "1,,"]
    assert result.stats["seconds"]["write"] > 0


@pytest.mark.parametrize("run", RUNS)
def test_stats(graph, run):
    stats = json.loads(json.dumps(run(graph, threads=3).stats))
    expected = {"vertices": 5, "edges": 3, "ranks": 1, "threads": 3, "converged": True, "device": "cpu"}
    expected["bytes"] = {"within_rows": 0, "across_rows": 0}
    if run is not sq.components:  # They place no edges.
        expected |= {"replication": 1, "edge_imbalance": 1}
    assert {name: stats[name] for name in expected} == expected
    assert stats.keys() >= {"placement", "mode"}
    assert stats["seconds"].keys() >= {"read", "build", "compile", "compute", "write"}
    assert min(stats["seconds"].values()) >= 0
    assert min(stats["rounds"], stats["peak_bytes"], stats["seconds"]["compute"]) > 0
    assert not stats["verified"]


def test_too_few_iterations_have_not_converged(graph):
    assert not sq.pagerank(graph, iterations=1).stats["converged"]


def test_summaries(graph):
    expected = {"components": 2, "largest sizes": [4, 1], "single vertices": 1}
    assert sq.components(graph).summary().items() >= expected.items()
    assert sq.sssp(graph, BIG).summary() == {"reached": 4, "largest distance": 6}


@pytest.mark.parametrize("root", [0, 4, -1, 2**64, "02", "x", None, 2.5])
def test_a_root_that_is_no_vertex(graph, root):
    with pytest.raises(sq.InputError, match="root"):
        sq.bfs(graph, root)


def test_sssp_needs_weights():
    with pytest.raises(sq.InputError, match="needs weights"):
        sq.sssp(sq.from_edges([1], [2]), 1)


@pytest.mark.parametrize(
    ("option", "values"),
    [
        ("damping", [-0.1, 1, 1.5, np.nan]),
        ("tol", [0, -1, np.nan, np.inf]),
        ("iterations", [-1, 2.5, "3"]),
        ("personalize", [[], {}, [4], {1: 0}, {1: 2, 2: -1}, {1: np.nan}, {1: np.inf}]),
        ("threads", [0, -1, 10**6]),
    ],
)
def test_bad_options(graph, option, values):
    for value in values:
        with pytest.raises(sq.InputError, match=option[:8]):
            sq.pagerank(graph, **{option: value})


@pytest.mark.parametrize("run", RUNS)
def test_wrong_calls(graph, run):
    with pytest.raises(TypeError, match="thread"):
        run(graph, thread=2)
    with pytest.raises(TypeError, match="takes a graph"):
        run("edges.csv")


def test_weights_that_cannot_be_summed_are_refused():
    with pytest.raises(sq.InputError, match="must sum to"):
        sq.pagerank(sq.from_edges([0, 0], [1, 2], weight=[1e308, 1e308]))
