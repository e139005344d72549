"""What a report holds is checked against independent counts, and its page by parsing it."""

import json
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from html.parser import HTMLParser
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from on_ranks import on_ranks
from ranks_support import EXTREME, HIGH, THRESHOLDS, skewed
from typer.testing import CliRunner

import sesqui as sq
from sesqui.cli.commands import app
from sesqui.graph.trace import EDGES, FIRST_DIRECTION, VERTICES
from sesqui.reporting.record import gather_record, rounds_of

matplotlib = pytest.importorskip("matplotlib", reason="needs the extra report")

HOSTILE = "<script>alert(1)</script>$\\frac{$&amp;"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.titles, self.text = [], [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data
        self.titles += [data] if self.tags[-1:] == ["h2"] else []


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "edges.csv").write_text("src,dst,weight\na,b,1\nb,c,2\na,c,5\nx,y,1\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def command(line):
    return CliRunner().invoke(app, line, catch_exceptions=False)


def assert_counts(histogram, values):
    values = np.array(list(values))
    expected = [
        ((values >= low) & (values < high)).sum()
        for low, high in zip(histogram.bounds, histogram.bounds[1:], strict=False)
    ]
    assert histogram.counts.tolist() == expected
    assert (histogram.zeros, histogram.largest, sum(expected)) == (
        (values == 0).sum(),
        values.max(),
        (values > 0).sum(),
    )


def assert_levels(record, edges, root):
    oracle = nx.DiGraph(zip(edges.src.tolist(), edges.dst.tolist(), strict=True))
    levels, (_, rows) = list(nx.bfs_layers(oracle, root)), rounds_of(record.log)
    assert rows[:, VERTICES].tolist() == list(map(len, levels))
    assert rows[:, EDGES].tolist() == [sum(map(oracle.out_degree, level)) for level in levels]
    assert_counts(record.degrees["in-degree"], dict(oracle.in_degree).values())


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("bfs --root a", "Frontier and direction of each round"),
        ("pagerank", "Top results by rank"),
        ("components --threshold 1 --threshold 2", "Sizes of the components"),
        ("forest", "Top results by weight"),
        ("triangle-count", "The answer"),
    ],
)
def test_a_command_draws_what_applies(folder, line, title):
    assert command(f"{line} edges.csv --report run.html").exit_code == 0
    page = Page(folder / "run.html")
    assert {title, "Time by phase", "Degree distribution"} <= set(page.titles)
    assert "Traffic between ranks" not in page.titles


@pytest.mark.parametrize("size", [(400, 2500), (20_000, 100_000)])
def test_each_round_of_a_search_has_its_level(size):
    edges = skewed(*size)
    graph, root = edges.alone(), int(edges.src[0])
    result = sq.bfs(graph, root, threads=2)
    record = gather_record(graph, result)
    assert_levels(record, edges, root)
    assert record.log.rows[:, FIRST_DIRECTION].sum() == result.stats["directions"]["push"]


def test_many_rounds_keep_the_log_and_the_stats_small(tmp_path):
    graph = sq.from_edges(np.arange(100_000), np.arange(100_000) + 1)
    result = sq.bfs(graph, 0)
    bounds, rows = rounds_of(result.trace.log)
    assert bounds[-1] == result.stats["rounds"] == 100_001
    assert rows[:, VERTICES].tolist() == np.diff(bounds).tolist()
    sq.report(graph, result, tmp_path / "run.html")
    assert len(json.dumps(result.stats)) < 1000
    assert (tmp_path / "run.html").stat().st_size < 150_000


def test_a_streamed_graph_stays_streamed(tmp_path):
    edges = skewed(2000, 1500)
    np.savetxt(tmp_path / "edges.txt", np.column_stack(edges[:2]), "%d")
    graph, oracle = sq.read(tmp_path / "edges.txt"), nx.MultiDiGraph(list(zip(*edges[:2], strict=True)))
    record = gather_record(graph, sq.components(graph))
    assert not graph.is_read
    assert not graph.is_built
    assert_counts(record.degrees["out-degree"], dict(oracle.out_degree).values())
    assert_counts(record.groups["component"], map(len, nx.weakly_connected_components(oracle)))


def test_a_graph_without_edges(tmp_path):
    for vertices in ([], [1]):
        graph = sq.from_edges([], [], vertices=vertices)
        sq.report(graph, sq.components(graph), tmp_path / "run.html")
        assert f"{len(vertices)} in all" in Page(tmp_path / "run.html").text


def test_text_stays_text_and_nothing_is_loaded(tmp_path):
    source = tmp_path / "<img src=x>$a^$.csv"
    source.write_text(f"<b>,dst\n{HOSTILE},b\nb,{HOSTILE}\n")
    graph = sq.read(source, src="<b>", dst="dst")
    with matplotlib.rc_context({"text.usetex": True}):
        sq.report(graph, sq.pagerank(graph), tmp_path / "run.html")
    page = Page(tmp_path / "run.html")
    assert all(text in page.text for text in (HOSTILE, source.name, "'<b>'"))
    assert not {"script", "img", "link"} & set(page.tags)
    assert all(link.startswith(("#", "data:")) for link in page.links)


def test_a_query_is_not_shown(folder):
    pytest.importorskip("adbc_driver_sqlite")
    with closing(sqlite3.connect("edges.db")) as database:
        database.executescript("create table t(src, dst); insert into t values (1, 2);")
    query = "select * from t where 'hunter2' != ''"
    assert command(["components", "sqlite:///edges.db", "--query", query, "--report", "run.html"]).exit_code == 0
    assert "sqlite:///edges.db" in Page(folder / "run.html").text
    assert "hunter2" not in (folder / "run.html").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("edges.csv --report edges.csv", "must end in .html"),
        ("edges.csv --report link.html", "must end in .html"),
        ("edges.html --format csv --report edges.html", "is an input"),
        ("edges.csv --report run.html --stats run.html", "a file each"),
        ("absent.csv --report absent/run.html", "there is no folder"),
    ],
)
def test_a_bad_target_is_refused_first(folder, words, message):
    (folder / "link.html").symlink_to("edges.csv")
    (folder / "edges.html").write_text("1,2\n")
    before = {path: path.read_text() for path in folder.iterdir()}
    outcome = command(f"components {words}")
    assert (outcome.exit_code, outcome.stdout, outcome.stderr.count(message)) == (2, "", 1)
    assert {path: path.read_text() for path in folder.iterdir()} == before


def test_python_refuses_its_input_and_another_graph(folder):
    (folder / "edges.html").write_text("1,2\n")
    result = sq.components(graph := sq.read("edges.html", format="csv"))
    with pytest.raises(sq.InputError, match="is an input"):
        sq.report(graph, result, "edges.html")
    with pytest.raises(sq.InputError, match="the graph that it ran on"):
        sq.report(sq.read("edges.csv"), result, "run.html")


def test_a_bare_count_is_refused_with_what_to_call(folder):
    with pytest.raises(sq.InputError, match="use triangles"):
        sq.report(graph := sq.read("edges.csv"), sq.triangle_count(graph), "run.html")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("algorithm", [sq.pagerank, sq.components])
def test_an_empty_graph_gives_no_warning(folder, algorithm):
    (folder / "run.html").write_text("An earlier report.")
    sq.report(graph := sq.from_edges(*np.zeros((2, 0), int)), algorithm(graph), "run.html")
    assert "Time by phase" in Page(folder / "run.html").titles


def test_the_time_that_is_said_is_the_wall_time_and_not_the_sum_of_the_phases(folder, monkeypatch):
    monkeypatch.setattr("sesqui.cli.running.time", SimpleNamespace(perf_counter=iter((100.0, 142.5)).__next__))
    assert "Wrote out.csv in 42.50 s." in command("components edges.csv -o out.csv").stderr


def test_without_matplotlib_the_extra_is_named_before_any_work(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    outcome = command("pagerank absent.csv --report run.html")
    assert (outcome.exit_code, outcome.stderr.count('pip install ".[report]"')) == (2, 1)


@on_ranks(4)
def test_a_search_on_ranks(comm, tmp_path):
    edges = skewed()
    graph, root = edges.shared(comm, placement="1.5d", grid="2x2", **THRESHOLDS), int(edges.src[0])
    result = sq.bfs(graph, root, mode="sync")
    sq.report(graph, result, tmp_path / "run.html")
    if (record := gather_record(graph, result)) is not None:
        assert_levels(record, edges, root)
        sent = np.array([trace.sent_in_rounds for trace in record.traces])
        assert 0 < sent[:2, 2:].sum() + sent[2:, :2].sum() == result.stats["bytes"]["across_rows"]
        assert all(0 < trace.waited < trace.elapsed for trace in record.traces)
        page = Page(tmp_path / "run.html")
        assert {"Load per rank", "Traffic between ranks", "Direction of each class of edges"} <= set(page.titles)
        assert f"high: above {HIGH}" in page.text
        assert f"extreme: above {EXTREME}" in page.text


@on_ranks(3)
def test_shrinking_on_ranks(comm, tmp_path):
    graph = skewed(2000, 1500).shared(comm)
    result = sq.components(graph, min_edges=20)
    sq.report(graph, result, tmp_path / "run.html")
    record, whole = gather_record(graph, result), result.collect()
    if record is not None:
        assert_counts(record.groups["component"], Counter(whole.values.tolist()).values())
        assert [trace.edges_read for trace in record.traces] == [500] * 3
        assert "Shrinking of the edges" in Page(tmp_path / "run.html").titles
    with pytest.raises(sq.InputError, match="there is no folder"):
        sq.report(graph, result, tmp_path / "absent" / "run.html")
