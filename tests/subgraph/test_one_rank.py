"""The local solvers, against independent oracles."""

import json
from unittest.mock import patch

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array, csgraph
from shrinking_support import DATA, RUNS, kruskal, labels_of, needs_data, rows_of, simple, tangle
from typer.testing import CliRunner

import sesqui as sq
from sesqui.algorithms import job
from sesqui.cli.commands import app
from sesqui.graph.result import Column

EDGES = st.lists(st.tuples(st.integers(-3, 9), st.integers(-3, 9), st.integers(0, 3)), min_size=1, max_size=40)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(EDGES, st.booleans(), st.booleans())
def test_small_graphs_agree_with_networkx(edges, directed, built):
    src, dst, weight = map(list, zip(*edges, strict=True))
    plain, weighted = sq.from_edges(src, dst, None, directed), sq.from_edges(src, dst, weight, directed)
    if built:
        plain.build(), weighted.build()
    graph = simple(src, dst)
    assert rows_of(sq.forest(weighted)) == kruskal(src, dst, weight)
    strong = nx.create_empty_copy(graph)
    strong.add_edges_from(edge[:2] for edge in edges if edge[2] >= 2)
    assert sq.components(weighted, threshold=2).values.tolist() == labels_of(strong)
    for ours in (plain, weighted):
        assert sq.components(ours).values.tolist() == labels_of(graph)
        assert sq.triangles(ours).values.tolist() == list(nx.triangles(graph).values())
        assert sq.triangle_count(ours) == sum(nx.triangles(graph).values()) // 3
        assert sq.clustering(ours).values.tolist() == pytest.approx(list(nx.clustering(graph).values()))
        chosen = sq.independent_set(ours)
        members = chosen.ids[chosen.values].tolist()
        assert nx.is_dominating_set(graph, members)
        assert not graph.subgraph(members).number_of_edges()
    arcs = simple(src, dst, nx.DiGraph) if directed else graph.to_directed()
    expected = [nx.density(arcs.subgraph(graph[vertex])) for vertex in graph]
    assert sq.clustering(plain, by_direction=True).values.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("name", RUNS)
def test_threads_and_layout_change_nothing(name):
    edges = tangle(40_000, 150_000)
    expected = RUNS[name](sq.from_edges(*edges), threads=1, verify=True).to_arrow()
    assert RUNS[name](sq.from_edges(*edges).build(), threads=3).to_arrow().equals(expected)


@pytest.mark.parametrize("shape", ["hubs", "mesh", "wheel"])
def test_triangles_of_a_built_graph(shape):
    ids = np.arange(90_000)
    src, dst = {
        "hubs": tangle(40_000, 150_000)[:2],
        "mesh": (np.r_[ids, ids[::2], ids[::7]], np.r_[ids + 1, ids[::2] + 300, ids[::7] + 301]),
        "wheel": (np.r_[ids, ids], np.r_[ids + 1, np.full_like(ids, 10**6)]),
    }[shape]
    graph = sq.from_edges(src, dst, directed=False).build()
    assert sq.triangles(graph, verify=True).values.sum() == 3 * sq.triangle_count(graph) > 0


def test_the_forest_weighs_what_scipys_does():
    rng = np.random.default_rng(0)
    matrix = coo_array((rng.random(200_000) + 1, rng.integers(0, 5000, (2, 200_000))), (5000, 5000)).tocsr().tocoo()
    ours = sq.forest(sq.from_edges(matrix.row, matrix.col, matrix.data))
    assert ours.values.sum() == pytest.approx(csgraph.minimum_spanning_tree(matrix).sum(), rel=1e-12)


@pytest.mark.parametrize("built", [False, True])
@pytest.mark.parametrize("weights", [np.array([2**62 + 1, 2**62, -1]), np.array([0.9, 0.5, -np.inf], np.float32)])
def test_weights_keep_their_type(tmp_path, weights, built):
    pq.write_table(pa.table({"src": [1, 2, 3], "dst": [2, 3, 1], "weight": weights}), tmp_path / "edges.parquet")
    graph = sq.read(tmp_path / "edges.parquet", weight=True)
    threshold = 0.9 if weights.dtype.kind == "f" else 2**62 + 1
    assert sq.components(graph.build() if built else graph, threshold=threshold).values.tolist() == [1, 1, 3]
    forest = sq.forest(graph, verify=True)
    assert forest.values.dtype == weights.dtype
    assert rows_of(forest) == [(1, 3, weights[2]), (2, 3, weights[1])]
    assert forest.top(1) == [(2, 3, weights[1])]


def test_thresholds_take_one_pass_and_keep_no_edge(tmp_path):
    (tmp_path / "pairs.csv").write_text("src,dst,weight\na,b,0.95\nb,c,0.6\nd,e,0.1\n")
    graph = sq.read(tmp_path / "pairs.csv", weight=True)
    with patch.object(graph.source, "edges", wraps=graph.source.edges) as passes:
        result = sq.components(graph, threshold=[0.5, 0.9])
    assert (passes.call_count, graph.is_read) == (1, False)
    assert ["".join(result[name]) for name in ("component_0.5", "component_0.9")] == ["aaade", "aacde"]
    assert result.summary()["largest sizes at 0.5"] == [3, 1, 1]


def test_a_volatile_source_is_read_once(tmp_path):
    (tmp_path / "pairs.txt").write_text("1 2 3\n2 3 4\n3 1 5\n")
    graph = sq.read(tmp_path / "pairs.txt", weight=True)
    graph.source.is_volatile = True
    with patch.object(graph.source, "edges", wraps=graph.source.edges) as passes:
        for run in [*RUNS.values(), sq.Graph.build, *RUNS.values()]:
            run(graph)
    assert passes.call_count == 1


@pytest.mark.parametrize("name", RUNS)
def test_graphs_without_edges(name):
    for vertices in ([], [4, 5]):
        result = RUNS[name](sq.from_edges([], [], [], vertices=vertices), verify=True)
        assert len(result) == (0 if name == "forest" else len(vertices))
        assert result.summary()


def test_another_seed_gives_another_set():
    graph = sq.from_edges(*tangle())
    assert len({sq.independent_set(graph, seed=seed).values.tobytes() for seed in (0, 0, 1, -1)}) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (sq.forest, "needs weights"),
        (lambda graph: sq.components(graph, threshold=1), "needs weights"),
        (lambda graph: sq.components(graph, threshold=float("nan")), "finite number"),
        (lambda graph: sq.components(graph, threshold=[]), "finite number"),
        (lambda graph: sq.triangles(graph, min_edges=0), "from 1 up"),
        (lambda graph: sq.independent_set(graph, seed=0.5), "whole number"),
    ],
)
def test_bad_options(call, message):
    with pytest.raises(sq.InputError, match=message):
        call(sq.from_edges([1], [2]))


@pytest.mark.parametrize("run", [*RUNS.values(), sq.triangle_count])
def test_options_of_the_vertex_engine_are_refused(run):
    graph = sq.from_edges(*tangle())
    run(graph, mode="sync")
    for name, value in [("mode", "async"), ("mode", "hybrid"), ("pull_fraction", 0.1), ("pull_ratio", 0)]:
        with pytest.raises(sq.InputError, match=name):
            run(graph, **{name: value})


@pytest.mark.parametrize("run", [*RUNS.values(), sq.triangle_count])
@pytest.mark.parametrize("fill", [0, 1])
def test_each_verifier_can_fail(run, fill):
    def spoiled(columns, *rest):
        name, column = list(columns.items())[-1]
        return result_type(columns | {name: Column(np.full_like(column.to_numpy(), fill))}, *rest)

    result_type = job.Result
    with patch.object(job, "Result", spoiled), pytest.raises(sq.VerificationError):
        run(sq.from_edges(*tangle(), vertices=[-1]), verify=True)


def public_graph(path):
    if path.suffix not in (".graph", ".gr"):
        return sq.read(path, **({"src": "Source", "dst": "Dest"} if "routes" in path.name else {}))
    lines = [line.split() for line in path.read_text().splitlines()]
    if path.suffix == ".graph":  # METIS: after the header, line v lists the neighbours of v.
        edges = [(vertex, int(word)) for vertex, words in enumerate(lines[1:], 1) for word in words]
    else:  # DIMACS: an arc is `a src dst weight`.
        edges = [(int(words[1]), int(words[2])) for words in lines if words[:1] == ["a"]]
    return sq.from_edges(*np.array(edges).T)


@needs_data
@pytest.mark.parametrize(
    ("name", "triangles", "components"),
    [
        ("4elt.graph", 30269, 1),
        ("cnr-2000.txt.gz", 20977629, 1),
        ("email-Enron.txt.gz", 727044, 1065),
        ("facebook_combined.txt.gz", 1612010, 1),
        ("openflights-routes.csv.gz", 101117, 8),
        ("rome99.gr", 132, 1),
        ("soc-Slashdot0902.txt.gz", 602592, 1),
        ("wiki-Vote.txt.gz", 608389, 24),
    ],
)
def test_public_graphs(name, triangles, components):
    graph = public_graph(DATA / "real" / name)
    assert sq.triangle_count(graph) == triangles
    assert sq.components(graph).summary()["components"] == components


@needs_data
def test_ldbc_clustering():
    folder = DATA / "graphalytics"
    cases = [case for case in json.loads((folder / "params.json").read_text()).values() if "lcc" in case["algorithms"]]
    assert len(cases) == 4
    for case in cases:
        ends, ids = (
            np.loadtxt(folder / case["edge_file"], int, usecols=(0, 1)),
            np.loadtxt(folder / case["vertex_file"], int),
        )
        result = sq.clustering(sq.from_edges(*ends.T, None, case["directed"], ids), by_direction=True)
        expected = dict(np.loadtxt(folder / case["algorithms"]["lcc"]["reference"]))
        assert dict(rows_of(result)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ("components --threshold 2 --threshold 4.5", "id,component_2,component_4.5 a,a,a b,a,b c,a,a"),
        ("forest", "src,dst,weight a,b,1 b,c,2"),
        ("independent-set --seed 3", None),
        ("triangles", "id,triangles a,1 b,1 c,1"),
        ("triangle-count", "triangles 1"),
        ("clustering --by-direction", "id,clustering a,0.5 b,0.5 c,0.5"),
    ],
)
def test_commands(tmp_path, line, rows):
    (path := tmp_path / "edges.csv").write_text("src,dst,weight\na,b,1\nb,c,2\na,c,5\n")
    done = CliRunner().invoke(app, [*line.split(), str(path), "--min-edges", "2", "--verify"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    assert done.stdout.split() == rows.split() if rows else done.stdout.count("true") == 1
