"""Graph500: its tuples, its five rules, and its output."""

import re
import statistics as plain

import networkx as nx
import numpy as np
import pytest
from on_ranks import on_ranks
from typer.testing import CliRunner

import sesqui as sq
from sesqui.algorithms.graph500 import statistics
from sesqui.algorithms.graph500_validation import Tree, Validator
from sesqui.cli.commands import app
from sesqui.io.generators import graph500_tuples
from sesqui.io.source import Share
from sesqui.runtime.cluster import cluster_of

# The root's component is 0 to 5, with a repeat, a loop and an edge of weight 0. The other is 7-8.
TUPLES = [(0, 1, 0.5), (1, 0, 0.75), (0, 2, 0.25), (1, 2, 0.5), (2, 3, 0.5), (3, 4, 0), (1, 5, 0.25), (5, 5, 0.5)]
TUPLES += [(7, 8, 0.5)]
IDS = np.array([0, 1, 2, 3, 4, 5, 7, 8])
OUT = (-1, np.inf)
BFS = {0: (0, 0), 1: (0, 1), 2: (0, 1), 3: (2, 2), 4: (3, 3), 5: (1, 2), 7: OUT, 8: OUT}
SSSP = {0: (0, 0), 1: (0, 0.5), 2: (0, 0.25), 3: (2, 0.75), 4: (3, 0.75), 5: (1, 0.75), 7: OUT, 8: OUT}
TAMPERED = [
    (SSSP, {3: (4, 0.75)}, {1}),  # A cycle that no distance gives away.
    (BFS, {7: (8, 1), 8: (7, 2)}, {1, 2}),
    (BFS, {0: (1, 0)}, {1}),
    (BFS, {5: (-1, 2)}, {1}),
    (BFS, {5: (6, 2)}, {1, 5}),
    (BFS, {1: (2, 1)}, {2}),
    (SSSP, {5: (1, 0.625)}, {2}),
    (BFS, {1: (2, 2), 5: (1, 3)}, {3}),
    (SSSP, {1: (2, 0.75), 5: (1, 1)}, {3}),
    (SSSP, {1: (0, 0.75), 5: (1, 1)}, {3}),  # By the heavier of two repeats.
    (BFS, {5: OUT}, {4}),
    (SSSP, {3: OUT, 4: OUT}, {4}),
    (BFS, {5: (2, 2)}, {5}),
    (SSSP, {7: (0, 1), 8: (7, 1.5)}, {5}),
]


def validate(comm, rows, changes):
    cluster = cluster_of(comm)
    src, dst, weight = np.array(TUPLES)[cluster.rank :: cluster.size].T
    ids = np.array_split(IDS, cluster.size)[cluster.rank]
    parents, distances = np.array([(rows | changes)[vertex] for vertex in ids], np.float64).T.copy()
    with cluster.together():
        validator = Validator(cluster, src.astype(np.int64), dst.astype(np.int64), weight.astype(np.float32), ids)
        return validator.validate(Tree(0, parents.astype(np.int64), distances), weighted=rows is SSSP)


@on_ranks(3)
def test_right_trees_pass_and_count_loops_and_repeats(comm):
    assert [validate(where, rows, {}) for where in (None, comm) for rows in (BFS, SSSP)] == [8] * 4


@on_ranks(3)
@pytest.mark.parametrize("case", range(len(TAMPERED)), ids=lambda case: f"rules{TAMPERED[case][2]}")
def test_a_tampered_tree_breaks_its_rules(comm, case):
    rows, changes, rules = TAMPERED[case]
    for where in (None, comm):
        with pytest.raises(sq.VerificationError) as failure:
            validate(where, rows, changes)
        assert set(map(int, re.findall(r"rule (\d)", str(failure.value)))) == rules


def test_tuples_are_shared_evenly_with_uniform_weights():
    whole = graph500_tuples(10, 16, 0, Share())
    shares = [graph500_tuples(10, 16, 0, Share(number, 4)) for number in range(4)]
    assert [len(src) for src, _, _ in shares] == [4096] * 4
    assert all(np.array_equal(whole[column], np.concatenate([s[column] for s in shares])) for column in range(3))
    src, dst, weight = whole
    assert (src == dst).any()
    assert 0 <= weight.min() < weight.max() < 1
    assert np.histogram(weight, 4, (0, 1))[0] == pytest.approx([4096] * 4, rel=0.05)


def test_statistics_follow_the_specification():
    seconds, edges = np.array([1, 2, 4, 8.0]), np.array([8, 8, 8, 16.0])
    fields, rates = statistics(seconds, edges), (edges / seconds).tolist()
    mean = plain.harmonic_mean(rates)
    assert fields["harmonic_mean_TEPS"] == pytest.approx(mean)
    deviation = sum((1 / rate - 1 / mean) ** 2 for rate in rates) ** 0.5 / 3 * mean**2
    assert fields["harmonic_stddev_TEPS"] == pytest.approx(deviation)
    assert fields["stddev_time"] == pytest.approx(plain.stdev(seconds.tolist()))
    assert [fields[f"{name}_time"] for name in ("min", "firstquartile", "median", "max")] == [1, 1.75, 3, 8]


@on_ranks(4)
@pytest.mark.parametrize(("scale", "placement"), [(2, "1d"), (7, "1.5d")])
def test_ranks_search_the_same_components_as_one(comm, scale, placement):
    def counts(fields):
        return {name: value for name, value in fields.items() if name.endswith(("nedge", "NBFS"))}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sesqui.algorithms.graph500.ROOTS", 6)
        fields = sq.graph500(scale, edge_factor=2, comm=comm, grid="2x2", placement=placement, routing="relay")
        assert fields["placement"] == placement
        assert counts(fields) == counts(sq.graph500(scale, edge_factor=2))


def test_every_vertex_with_a_neighbour_is_a_root_where_there_are_few():
    src, dst, _ = graph500_tuples(6, 1, 3, Share())
    graph = nx.MultiGraph(zip(src.tolist(), dst.tolist(), strict=True))
    parts = [graph.subgraph(part) for part in nx.connected_components(graph) if len(part) > 1]
    edges = [part.number_of_edges() for part in parts for _ in part]
    fields = sq.graph500(6, edge_factor=1, seed=3)
    assert fields["NBFS"] == len(edges) < 64
    assert fields["bfs_mean_nedge"] == fields["sssp_mean_nedge"] == pytest.approx(np.mean(edges))


def test_the_command_prints_the_fields():
    fields = dict(line.split(": ") for line in CliRunner().invoke(app, "graph500 --scale 8").stdout.splitlines())
    assert (fields["SCALE"], fields["edgefactor"], fields["NBFS"]) == ("8", "16", "64")
    for kernel in ("bfs", "sssp"):
        least, mean, most = (float(fields[f"{kernel}_{name}_TEPS"]) for name in ("min", "harmonic_mean", "max"))
        assert 0 < least < mean < most


def test_a_wrong_search_ends_the_command_with_status_1(monkeypatch):
    def too_deep(*arguments, **options):
        result = sq.bfs(*arguments, **options)
        result.values[result.values > 0] += 1
        return result

    monkeypatch.setattr("sesqui.algorithms.graph500.bfs", too_deep)
    failed = CliRunner().invoke(app, "graph500 --scale 8")
    assert (failed.exit_code, failed.stdout) == (1, "")
    assert "rule 3" in failed.stderr
