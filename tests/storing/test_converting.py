"""Every format that `convert` writes reads back as the same graph, or says what it could not hold."""

import bz2
import csv
import gzip
import json
import shutil
import subprocess
import warnings

import networkx as nx
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from on_ranks import on_ranks
from ranks_support import once
from storing_support import INTEGERS, UNSIGNED, WEIGHTS, WORDS, Sample, content_of, quick, samples, skewed
from typer.testing import CliRunner

import sesqui as sq
from sesqui.cli.commands import app

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AS_TEXT = {"int64": WEIGHTS["int64"], "float64": st.floats(allow_nan=False, allow_infinity=False)}
SMALL = Sample(["b", "a", "c"], ["c", "b", "c"], np.array([5, 2, 7]), False, ["a", "b", "c", "lone"])


def read_back(done, sample):
    """As the notes say to."""
    options = {"weight": sample.weight is not None}
    options["vertices"] = next((name for name in done.files if ".vertices." in name), None)
    options["directed"] = False if any("--undirected" in note for note in done.notes) else None
    graph = sq.read(done.files[0], **options)
    if table := next((name for name in done.files if name.endswith(".ids.csv")), None):
        with open(table, newline="", encoding="utf-8") as file:
            ids = {int(row["number"]): type(sample.vertices[0])(row["id"]) for row in csv.DictReader(file)}
        return content_of(graph, ids.__getitem__)
    return content_of(graph)


def round_trip(sample, path):
    assert read_back(sq.convert(sample.graph(), path), sample) == sample.content()


@pytest.mark.parametrize("name", ["g.parquet", "g.arrow"])
@quick
@given(samples())
def test_typed_tables_come_back(tmp_path, name, sample):
    round_trip(sample, tmp_path / name)


@pytest.mark.parametrize("name", ["g.csv", "g.tsv.gz", "g.jsonl", "g.mtx", "g.mtx.zst", "g.gml"])
@quick
@given(samples(weights=AS_TEXT))
def test_text_with_any_ids_comes_back(tmp_path, name, sample):
    round_trip(sample, tmp_path / name)


@pytest.mark.parametrize("name", ["g.txt", "g.el.bz2", "g.e", "h.v.gz", "g.graphml"])
@quick
@given(samples((INTEGERS, UNSIGNED, WORDS), AS_TEXT))
def test_text_with_words_as_ids_comes_back(tmp_path, name, sample):
    round_trip(sample, tmp_path / name)


@quick
@given(samples(weights=AS_TEXT))
def test_dimacs_comes_back(tmp_path, sample):
    if sample.directed and sample.weight is None:
        assert read_back(sq.convert(sample.graph(), tmp_path / "g.gr"), sample) == sample.content()
    else:
        round_trip(sample, tmp_path / "g.dimacs")


@quick
@given(samples(weights={"uint8": WEIGHTS["uint8"]}))
def test_metis_comes_back(tmp_path, sample):
    links = {frozenset(pair): at for at, pair in enumerate(zip(*sample[:2], strict=True)) if pair[0] != pair[1]}
    src, dst = ([ends[at] for at in links.values()] for ends in sample[:2])
    weight = sample.weight[list(links.values())] if links and sample.weight is not None else None
    round_trip(Sample(src, dst, weight, False, sample.vertices), tmp_path / "g.graph")


def test_the_files_are_what_their_formats_say(tmp_path):
    expected = {
        "g.graph": "4 2 001\n2 2\n1 2 3 5\n2 5\n\n",
        "g.graph.loops.csv": "src,dst,weight\nc,c,7\n",
        "g.graph.ids.csv": "number,id\n1,a\n2,b\n3,c\n4,lone\n",
        "g.gr": "p sp 4 5\na 1 2 2\na 2 1 2\na 2 3 5\na 3 2 5\na 3 3 7\n",
        "g.txt": "# Undirected graph\nb c 5\na b 2\nc c 7\n",
        "g.csv": "src,dst,weight,type\nb,c,5,Undirected\na,b,2,Undirected\nc,c,7,Undirected\n",
        "g.csv.vertices.csv": "id\nlone\n",
        "g.v": "a\nb\nc\nlone\n",
    }
    for name in ("g.graph", "g.gr", "g.txt", "g.csv", "g.e"):
        sq.convert(SMALL.graph(), tmp_path / name)
    assert {name: (tmp_path / name).read_text() for name in expected} == expected


def test_other_programs_read_what_is_written(tmp_path):
    """Large enough for several pieces, each compressed on its own."""
    sample = skewed(3000, 70_000, directed=False, weighted=True)
    for name in ("g.mtx.gz", "g.jsonl.bz2"):
        sq.convert(sample.graph(), tmp_path / name)
    src, dst = np.array(sample.src) // 3, np.array(sample.dst) // 3
    lower = scipy.sparse.coo_array((sample.weight, (np.maximum(src, dst), np.minimum(src, dst))), (3005, 3005))
    with gzip.open(tmp_path / "g.mtx.gz") as file:
        assert (scipy.sparse.tril(scipy.io.mmread(file)).tocsr() != lower.tocsr()).nnz == 0
    rows = map(json.loads, bz2.decompress((tmp_path / "g.jsonl.bz2").read_bytes()).splitlines())
    assert [tuple(row.values()) for row in rows] == list(zip(*sample[:3], strict=True))
    sq.convert(SMALL.graph(), tmp_path / "g.graphml")
    assert nx.read_graphml(tmp_path / "g.graphml").size("weight") == 14


@pytest.mark.skipif(not shutil.which("graphchk"), reason="needs METIS's programs")
def test_metis_accepts_what_is_written(tmp_path):
    sq.convert(skewed(300, 2000, directed=False).graph(), tmp_path / "g.graph")
    assert b"is correct" in subprocess.run(["graphchk", tmp_path / "g.graph"], capture_output=True).stdout


@pytest.mark.parametrize(
    ("name", "edges", "message"),
    [
        ("g.graph", ([1], [2]), "give --undirected"),
        ("g.graph", ([1], [2], [0.5], False), "whole numbers from 1 up.*--no-weights"),
        ("g.graph", ([1], [2], [0], False), "whole numbers from 1 up"),
        ("g.graph", ([1, 2], [2, 1], [3, 4], False), "parallel edges"),
        ("g.txt", (["a b"], ["c"], None, True, ["lone"]), "'a b' would not read back"),
        ("g.e", (["a"], ["c"], None, True, ["#"]), "'#' would not read back"),
        ("g.jsonl", ([1], [2], [np.inf]), "JSON cannot hold the weight inf"),
        ("g.sesqui.gz", ([1], [2]), "cannot be compressed"),
        ("g.xlsx", ([1], [2]), r"end it in \.sesqui"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_leaves_no_file(tmp_path, name, edges, message):
    with pytest.raises(sq.InputError, match=message):
        sq.convert(sq.from_edges(*edges), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "edges", "note"),
    [
        ("g.csv", (["1"], ["2"]), "will read back as integers"),
        ("g.csv", ([1], [2], np.float32([0.9])), "float32 weights"),
        ("g.jsonl", ([1], [2], None, False), "--undirected"),
        ("g.gr", ([1], [2]), "weight 1"),
        ("g.mtx", ([1, 1], [2, 2]), "written once"),
        ("g.mtx", ([0], [2]), r"ids go to .*g\.mtx\.ids\.csv"),
    ],
)
def test_every_change_is_a_warning(tmp_path, name, edges, note):
    with pytest.warns(UserWarning, match=note):
        sq.convert(sq.from_edges(*edges), tmp_path / name)


def test_weights_are_kept_unasked_and_nothing_is_said_when_nothing_changes(tmp_path):
    (source := tmp_path / "in.csv").write_text("src,dst,weight\n1,2,0.5\n2,3,4\n")
    with warnings.catch_warnings(action="error"):
        for name in ("a.sesqui", "b.mtx", "c.e", "d.parquet"):
            sq.convert(source, source := tmp_path / name)
    assert pq.read_table(source).to_pydict() == {"src": [1, 2], "dst": [2, 3], "weight": [0.5, 4]}
    sq.convert(source, tmp_path / "e.txt", weight=False)
    assert (tmp_path / "e.txt").read_text() == "1 2\n2 3\n"


def test_a_stored_graph_keeps_the_parts_of_its_ids(tmp_path):
    pairs = pa.table({"t_l": ["a:", "b"], "id_l": [1, 2], "t_r": ["b", "a:"], "id_r": [2, 3]})
    options = {"src": "t_l,id_l", "dst": "t_r,id_r"}
    sq.convert(pairs, tmp_path / "g.sesqui", **options)
    expected = sq.components(sq.read(pairs, **options)).to_arrow()
    assert expected["t"].to_pylist() == ["a:", "a:", "b"]
    assert sq.components(sq.read(tmp_path / "g.sesqui")).to_arrow().equals(expected)


def test_the_properties_of_a_data_set_are_not_replaced(tmp_path):
    (properties := tmp_path / "g.properties").write_text(text := "graph.g.directed = false\ngraph.g.bfs.source = 1\n")
    sq.convert(SMALL.graph(), tmp_path / "g.e")
    with pytest.raises(sq.InputError, match="does not say that directed is true"):
        sq.convert(sq.from_edges([1], [2]), tmp_path / "g.e")
    assert properties.read_text() == text


@pytest.mark.parametrize(
    ("source", "target", "vertices"), [("g.csv", "g.csv", None), ("g.e", "g.v", None), ("g.csv", "g.e", "g.v")]
)
def test_no_input_is_replaced(tmp_path, source, target, vertices):
    texts = {"g.csv": "src,dst,note\n1,2,x\n", "g.e": "1 2 3 4\n", "g.v": "2\n1\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(sq.InputError, match="is an input of this run"):
        sq.convert(tmp_path / source, tmp_path / target, vertices=vertices and tmp_path / vertices)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == texts


def test_the_command(tmp_path, monkeypatch):
    def run(line, status=0):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "b.csv", "c.csv"):
        (tmp_path / name).write_text("src,dst,weight\nx,y,2\n")
    assert "undirected, weighted, 2 vertices, 2 edges" in run("convert a.csv b.csv g.sesqui --undirected")
    assert run("sssp g.sesqui --root y") == "id,distance\nx,2\ny,0\n"
    assert "go to g.graph.ids.csv" in run("convert g.sesqui -o g.graph --no-weights")
    assert "looks like one more input" in run("convert a.csv b.csv c.csv", 2)
    assert "is an input of this run" in run("convert a.csv a.csv", 2)
    assert "name the output" in run("convert a.csv", 2)
    assert "must be the only input" in run("info g.sesqui a.csv", 2)


@on_ranks(3)
def test_ranks_write_what_one_writes(comm, tmp_path):
    sample = skewed(300, 2000, directed=False, weighted=True, strings=True)
    once(comm, lambda: sq.convert(sample.graph(), tmp_path / "g.sesqui"))
    for name in ("g.csv", "g.mtx"):
        assert read_back(sq.convert(tmp_path / "g.sesqui", tmp_path / name, comm=comm), sample) == sample.content()
    with pytest.raises(sq.InputError, match="parallel edges"):
        sq.convert(tmp_path / "g.sesqui", tmp_path / "g.graph", comm=comm)
