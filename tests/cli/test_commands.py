import csv
import io
import json
import re
from importlib.metadata import version
from pathlib import Path

import networkx as nx
import pyarrow.parquet
import pytest

import sesqui
from sesqui.runtime.errors import VerificationError

EDGES = [("a", "b", 1), ("b", "c", 2), ("a", "c", 5), ("x", "y", 1)]
EXAMPLES = Path(__file__).parents[2] / "examples"


def rows(result):
    return list(csv.reader(io.StringIO(result.stdout)))


def column(result, number=1):
    return {row[0]: row[number] for row in rows(result)[1:]}


def test_a_pipe_gets_csv_and_nothing_else(sesqui_command):
    result = sesqui_command("components edges.csv --verify")
    assert rows(result) == [["id", "component"], *map(list, ["aa", "ba", "ca", "xx", "yx"])]
    assert result.stderr == ""


def test_bfs_follows_the_direction_that_is_asked_for(sesqui_command):
    unreached = dict.fromkeys("abcxy", "")
    assert column(sesqui_command("bfs edges.csv --root b")) == unreached | {"b": "0", "c": "1"}
    assert column(sesqui_command("bfs edges.csv --root b --undirected"))["a"] == "1"
    assert column(sesqui_command("bfs edges.csv --root b --src dst --dst 1"))["c"] == ""


def test_sssp_asks_for_weights_itself(sesqui_command):
    result = sesqui_command("sssp edges.csv --root a --parents")
    assert rows(result)[0] == ["id", "distance", "parent"]
    assert (float(column(result)["c"]), column(result, 2)["c"]) == (3, "b")


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("", {}),
        ("--weighted", {"weight": "weight"}),
        ("--weight 3 --damping 0.5", {"weight": "weight", "alpha": 0.5}),
        ("--personalize a --personalize x", {"personalization": {"a": 1, "x": 1}}),
        ("--personalize b", {"personalization": {"b": 1}}),
        ("--personalize seeds.csv", {"personalization": {"a": 3, "y": 1}}),
    ],
)
def test_pagerank_agrees_with_networkx(sesqui_command, folder, options, settings):
    (folder / "seeds.csv").write_text("id,weight\na,3\ny,1\n")
    (folder / "b").write_text("A file that happens to have the name of a vertex.")
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(EDGES)
    expected = nx.pagerank(graph, tol=1e-13, max_iter=1000, **{"weight": None} | settings)
    ranks = column(sesqui_command(f"pagerank edges.csv --tol 1e-10 {options}"))
    assert {vertex: float(rank) for vertex, rank in ranks.items()} == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("inputs", ["part-1.txt part-2.txt", "'part-*.txt'"])
def test_several_inputs_and_further_vertices(sesqui_command, folder, inputs):
    for name, text in {"part-1.txt": "1 2\n", "part-2.txt": "2 3\n", "more.txt": "9\n"}.items():
        (folder / name).write_text(text)
    result = sesqui_command(f"components {inputs} --vertices more.txt")
    assert column(result) == {"1": "1", "2": "1", "3": "1", "9": "9"}


def test_the_header_can_be_declared(sesqui_command, folder):
    (folder / "pairs.csv").write_text("p,q\nr,s\n")
    assert list(column(sesqui_command("components pairs.csv --header"))) == ["r", "s"]
    assert list(column(sesqui_command("components pairs.csv --no-header"))) == ["p", "q", "r", "s"]


def test_an_output_file_comes_with_stats_and_a_brief_summary(sesqui_command, folder):
    result = sesqui_command("pagerank edges.csv --iterations 3 --threads 3 -o r.parquet --stats s.json")
    assert result.stdout == ""
    assert "directed, 5 vertices, 4 edges" in result.stderr
    assert pyarrow.parquet.read_table("r.parquet")["id"].to_pylist() == list("abcxy")
    stats = json.loads((folder / "s.json").read_text())
    assert (stats["vertices"], stats["edges"], stats["rounds"], stats["threads"]) == (5, 4, 3, 3)
    assert stats["seconds"]["write"] > 0


def test_info(sesqui_command):
    output = sesqui_command("info edges.csv --undirected").stdout
    assert re.search(r"^vertices +5$", output, re.MULTILINE)
    assert "undirected" in output


def test_version(sesqui_command):
    assert sesqui_command("--version").stdout == f"sesqui {version('sesqui')}\n"


def test_a_generated_file_can_be_read_back(sesqui_command):
    assert "12 edges" in sesqui_command("generate grid --side 3 --keep 1 --weighted -o g.tsv").stderr
    assert column(sesqui_command("bfs g.tsv --root 0"))["8"] == "4"


@pytest.mark.parametrize("kind", ["kronecker", "uniform"])
def test_generating_into_a_pipe(sesqui_command, kind):
    line = f"generate {kind} --scale 4 --edge-factor 2 --seed"
    first, again, other = (rows(sesqui_command(f"{line} {seed}")) for seed in (1, 1, 2))
    assert (first[0], len(first)) == (["src", "dst"], 33)
    assert first == again != other


@pytest.mark.parametrize("line", re.findall(r"^sesqui (.*)", (EXAMPLES / "README.md").read_text(), re.MULTILINE))
def test_the_examples_run(sesqui_command, monkeypatch, line):
    monkeypatch.chdir(EXAMPLES.parent)
    assert len(column(sesqui_command(f"{line} --verify"))) == 15


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("components missing.csv -o out.csv", "missing.csv"),
        ("components ragged.csv -o out.csv", "ragged.csv"),
        ("components edges.csv --src payer -o out.csv", "payer"),
        ("components edges.csv --threads 0 -o out.csv", "threads"),
        ("bfs edges.csv --root [bold]nobody -o out.csv", "[bold]nobody"),
        ("pagerank edges.csv --damping 2 -o out.csv", "damping"),
        ("generate kronecker --scale 99 -o out.csv", "scale"),
        # The paths of outputs are checked before the input is.
        ("components missing.csv -o nowhere/out.csv", "nowhere"),
        ("components missing.csv -o out.docx", "out.docx"),
        ("components missing.csv -o out.csv --stats nowhere/s.json", "nowhere"),
        ("components edges.csv -o out.csv --stats ./out.csv", "a file each"),
        ("components edges.csv -o ./edges.csv", "is an input"),
        ("components edges.csv -o link.csv", "is an input"),
        ("components edges.csv --stats edges.csv", "is an input"),
        ("components '*.csv' -o out.csv", "is an input"),
        ("components edges.csv --vertices out.csv -o out.csv", "is an input"),
        ("pagerank edges.csv --personalize out.csv -o out.csv", "is an input"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(sesqui_command, folder, line, cause):
    (folder / "out.csv").write_text("id\nearlier\n")
    (folder / "ragged.csv").write_text("src,dst\na,b\nc,\n")
    (folder / "link.csv").symlink_to("edges.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = sesqui_command(line, status=2)
    [message] = result.output.splitlines()
    assert cause in message
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(VerificationError("b is mislabelled"), 1, "b is mislabelled"), (MemoryError(), 2, "memory")],
)
def test_a_failed_run_writes_nothing(sesqui_command, folder, monkeypatch, error, status, message):
    def fail(graph, *, threads, verify, **options):
        assert verify
        raise error

    monkeypatch.setattr(sesqui, "components", fail)
    result = sesqui_command("components edges.csv --verify -o out.csv --stats s.json", status)
    assert message in result.stderr
    assert [path.name for path in folder.iterdir()] == ["edges.csv"]


@pytest.mark.parametrize("mode", ["sync", "hybrid", "async"])
def test_cores_in_each_mode(sesqui_command, folder, mode):
    result = sesqui_command(f"cores edges.csv --mode {mode} --stats stats.json")
    assert result.stdout.split() == ["id,core", "a,2", "b,2", "c,2", "x,1", "y,1"]
    assert json.loads((folder / "stats.json").read_text())["mode"] == mode


def test_label_propagation(sesqui_command):
    result = sesqui_command("label-propagation edges.csv --iterations 1")
    assert result.stdout.split() == ["id,community", "a,b", "b,a", "c,a", "x,y", "y,x"]


@pytest.mark.parametrize("option", ["--pull-fraction", "--pull-ratio"])
def test_a_negative_threshold_of_direction(sesqui_command, option):
    assert "at least 0" in sesqui_command(f"bfs edges.csv --root a {option}=-1", status=2).stderr
