"""The example programs and the tutorial's, compiled and in the debug mode, against NetworkX."""

import re
import runpy
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
import oracles
import pytest
from graphs import small, uniform
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import sesqui as sq
from sesqui.cli.commands import app

ROOT = Path(__file__).parents[2]
EDGES = uniform(80, 400).weighted()
both_ways_of_running = pytest.mark.parametrize("debug", [False, True])


@cache
def example(name):
    return runpy.run_path(str(ROOT / "examples" / "programs" / f"{name}.py"))["program"]


def as_networkx(edges):
    return nx.from_scipy_sparse_array(oracles.matrix(edges, np.add), create_using=nx.DiGraph)


@both_ways_of_running
def test_katz(debug):
    expected = nx.katz_centrality_numpy(as_networkx(EDGES), 0.02, normalized=False, weight="weight")
    result = sq.run(EDGES.graph(), example("katz"), parameters={"alpha": 0.02}, debug=debug)
    assert_allclose(result.values, list(expected.values()), rtol=1e-7)


@both_ways_of_running
def test_hits(debug):
    result = sq.run(EDGES.graph(), example("hits"), debug=debug)
    for name, expected in zip(("hub", "authority"), nx.hits(as_networkx(EDGES)), strict=True):
        assert_allclose(result[name] / result[name].sum(), list(expected.values()), atol=1e-8)


@pytest.mark.parametrize("options", [{"debug": True}, {}, {"mode": "hybrid"}, {"mode": "async"}])
def test_widest_path(options):
    expected = np.where(np.arange(EDGES.size) == 3, np.inf, 0)
    for _ in range(EDGES.size):
        np.maximum.at(expected, EDGES.dst, np.minimum(expected[EDGES.src], EDGES.weight))
    assert_array_equal(sq.run(EDGES.graph(), example("widest_path"), roots=[3], **options).values, expected)


@both_ways_of_running
def test_risk(debug):
    graph = sq.from_edges(["b", "b", "c", "d", "x"], ["a", "c", "d", "e", "y"])
    start = {"id": ["a", "e"], "risk": [1.0, 0.3]}
    result = sq.run(graph, example("risk"), start=start, parameters={"floor": 0.2}, debug=debug)
    assert result.values.tolist() == [1, 0.5, 0.25, 0, 0.3, 0, 0]
    assert result["source"].tolist() == ["a", "a", "a", None, "e", None, None]


def test_the_command_runs_a_file(tmp_path):
    (tmp_path / "edges.csv").write_text("src,dst\nb,a\nb,c\nx,y\n")
    (tmp_path / "flagged.csv").write_text("ID,note,Risk\na,chargeback,1\n")
    files = ROOT / "examples/programs/risk.py", tmp_path / "edges.csv"
    result = CliRunner().invoke(
        app, ["run", *map(str, files), f"--start={tmp_path}/flagged.csv", "--parameter=fade=0.25"]
    )
    assert result.stdout.split() == ["id,risk,source", "a,1,a", "b,0.25,a", "c,0.0625,a", "x,0,", "y,0,"]


def test_the_tutorials_programs_equal_the_built_in_ones(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "programs.md").read_text(), re.DOTALL):
        exec(block, names)
    for edges in (small(4).weighted(), small(5).weighted()):
        graph = edges.graph()
        assert_allclose(sq.run(graph, names["pagerank"]).values, sq.pagerank(graph).values, rtol=1e-9)
        assert_array_equal(sq.run(graph, names["paths"], seeds={0: 0.0}).values, oracles.distances(edges, 0))
