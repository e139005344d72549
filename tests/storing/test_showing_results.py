"""Results in notebooks and in other libraries, and mistyped keywords."""

from xml.etree import ElementTree

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from on_ranks import on_ranks

import sesqui as sq


def _cells(result):
    return [[cell.text for cell in row] for row in ElementTree.fromstring(result._repr_html_()).iter("tr")]


def test_a_notebook_shows_ids_as_text_and_unreached_as_empty():
    result = sq.bfs(sq.from_edges(["<b>&"], ["</td>"], vertices=["z"]), "<b>&")
    assert _cells(result) == [["id", "depth"], ["</td>", "1"], ["<b>&", "0"], ["z", None]]


def test_a_long_result_shows_both_ends():
    rows = _cells(sq.components(sq.from_edges([], [], vertices=[2**60 + at for at in range(100)])))
    assert [len(rows), rows[1][0], rows[6][0], rows[-1][0]] == [12, str(2**60), "…", str(2**60 + 99)]


@on_ranks(2)
def test_a_collected_result_has_the_same_summary(comm):
    result = sq.components(sq.from_edges(["a", "x"], [f"b{comm.rank}", "y"], comm=comm))
    summary, whole = result.summary(), result.collect()
    assert summary["largest sizes"] == [3, 2]
    assert whole is None or whole.summary() == summary


def test_the_parts_of_ids_are_not_summarised_as_groups():
    graph = sq.read(pa.table({"src": [1, 2, 3], "dst": [1, 2, 3]}), bipartite=True)
    expected = {"direction": "ignored", "components": 3, "largest sizes": [2, 2, 2], "single vertices": 0}
    assert sq.components(graph).summary() == expected


def test_other_libraries_take_a_result_as_a_stream():
    result = sq.components(sq.from_edges(["a"], ["b"]))
    assert pa.table(result).equals(result.to_arrow())
    assert pl.DataFrame(result).rows() == duckdb.sql("from result").fetchall() == [("a", "a"), ("b", "a")]


def test_an_unknown_keyword_names_the_function():
    with pytest.raises(TypeError, match=r"^read\(\) got an unexpected keyword argument 'weighted'.*mean 'weight'"):
        sq.read("edges.csv", weighted=True)
    with pytest.raises(TypeError, match=r"^from_edges\(\) got an unexpected keyword argument 'header'"):
        sq.from_edges([1], [2], header=True)
