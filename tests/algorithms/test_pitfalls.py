"""Small inputs that have broken other graph libraries."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from graphs import path
from io_support import save
from numpy.testing import assert_allclose

import sesqui as sq


@pytest.fixture(params=["memory", "text", "parquet"])
def graph_of(request, tmp_path):
    """A graph from rows of (src, dst) or (src, dst, weight), by each way in."""

    def make(rows, **options):
        columns = [list(column) for column in zip(*rows, strict=True)] or [np.zeros(0, np.int64)] * 2
        names = ["src", "dst", "weight"][: len(columns)]
        if request.param == "memory":
            return sq.from_edges(*columns, **options)
        if request.param == "text":
            file = save(tmp_path, "edges.csv", "".join(",".join(map(str, row)) + "\n" for row in [names, *rows]))
        else:
            pq.write_table(pa.table(columns, names), file := tmp_path / "edges.parquet")
        return sq.read(file, weight="weight" in names or None, **options)

    return make


def by_id(result):
    return dict(zip(result.ids.tolist(), result.values.tolist(), strict=True))


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([(1, 2**31), (2**32 + 1, 7)], {1: 1, 7: 7, 2**31: 1, 2**32 + 1: 7}),
        ([(2**53, 1, 0.5), (2**53 + 1, 2, 0.5)], {1: 1, 2: 2, 2**53: 1, 2**53 + 1: 2}),
        ([(-1, 4), (-(2**63), 4)], dict.fromkeys([-(2**63), -1, 4], -(2**63))),
        ([("007", "a"), ("7", "b")], {"007": "007", "7": "7", "a": "007", "b": "7"}),
        ([("NA", "null")], {"NA": "NA", "null": "NA"}),
        ([("m", "n"), ("a", "b")], {"a": "a", "b": "a", "m": "m", "n": "m"}),
    ],
)
def test_ids_come_back_as_given(graph_of, rows, labels):
    graph = graph_of(rows)
    assert list(by_id(sq.components(graph, verify=True)).items()) == list(labels.items())
    assert by_id(sq.components(graph.build())) == labels
    assert by_id(sq.bfs(graph, rows[0][0], verify=True))[rows[0][1]] == 1


@pytest.mark.parametrize(
    ("name", "content", "labels"),
    [
        ("e.txt", "# note\nu#1 v\nu#2 w\n", {"u#1": "u#1", "u#2": "u#2", "v": "u#1", "w": "u#2"}),
        ("e.csv", "\ufeffsrc,dst\r\na,b\r\nb,c", dict.fromkeys("abc", "a")),
        ("e.txt", f"{2**64 - 1} 1\n", {1: 1, 2**64 - 1: 1}),
        ("e.txt", f"{2**64 - 1} -1\n", dict.fromkeys(["-1", str(2**64 - 1)], "-1")),
    ],
)
def test_text_files(tmp_path, name, content, labels):
    assert by_id(sq.components(sq.read(save(tmp_path, name, content)), verify=True)) == labels


def test_an_odd_id_a_million_rows_down_turns_all_ids_into_text(tmp_path):
    graph = sq.read(save(tmp_path, "e.csv", "src,dst\n" + "7,10\n10,9\n" * 500_000 + "007,8\n"))
    assert by_id(sq.components(graph)) == {"007": "007", "10": "10", "7": "10", "8": "007", "9": "10"}
    assert by_id(sq.bfs(graph, 7)) == {"007": -1, "10": 1, "7": 0, "8": -1, "9": 2}


def test_a_large_id_takes_no_memory(graph_of):
    sq.pagerank(graph_of([(5, 900_000_000_000)]))  # Compiling takes some.
    tracemalloc.start()
    try:
        assert len(sq.pagerank(graph_of([(5, 900_000_000_000)]))) == 2
        assert tracemalloc.get_traced_memory()[1] < 32 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("a", "c"), ("b", "")], "(index 1|line 3|row 2).*empty"),
        ([(1.0, 1), (2.0, 2)], "float|decimal"),
        ([(1, 2, 1.0), (3, 4, np.nan)], "(?i)(index 1|line 3|row 2).*nan"),
    ],
)
def test_bad_rows_are_refused(graph_of, rows, cause):
    with pytest.raises(sq.InputError, match=cause):
        sq.components(graph_of(rows))


@pytest.mark.parametrize("search", [sq.bfs, sq.sssp])
def test_a_root_between_two_ids_is_missing(graph_of, search):
    with pytest.raises(sq.InputError, match="root 15 "):
        search(graph_of([(10, 20, 1)]), 15)


@pytest.mark.parametrize("run", [sq.pagerank, lambda graph: sq.sssp(graph, "a")])
def test_a_negative_weight_names_its_edge(graph_of, run):
    with pytest.raises(sq.InputError, match=r"'z' to 'c'.*-2\.5"):
        run(graph_of([("a", "b", 1.0), ("z", "c", -2.5), ("b", "c", 0.0)]))


def test_vertices_without_edges_keep_their_rows(graph_of):
    assert sq.components(graph_of([(2, 3)], vertices=[1, 2, 3, 4])).values.tolist() == [1, 2, 2, 4]
    graph = graph_of([], vertices=[1, 2, 3, 4])
    assert sq.components(graph, verify=True).values.tolist() == [1, 2, 3, 4]
    assert_allclose(sq.pagerank(graph, verify=True).values, [0.25] * 4)
    assert sq.bfs(graph.build(), 2, verify=True).values.tolist() == [-1, 0, -1, -1]
    assert sq.components(graph).values.tolist() == [1, 2, 3, 4]


def test_no_vertices(graph_of):
    graph = graph_of([])
    for result in [sq.components(graph, verify=True), sq.pagerank(graph, verify=True), sq.components(graph.build())]:
        assert (len(result), len(result.values), len(result.to_pandas()), result.top()) == (0, 0, 0, [])
    with pytest.raises(sq.InputError, match="root 0 "):
        sq.bfs(graph, 0)


def test_ranks_with_dangling_vertices(graph_of):
    assert_allclose(sq.pagerank(graph_of([(1, 0), (2, 0), (3, 0)])).values, [0.541985] + [0.152672] * 3, atol=1e-6)
    personal = sq.pagerank(graph_of([(0, 1), (1, 2)]), personalize=[1])
    assert_allclose(personal.values, [0, 0.540541, 0.459459], atol=1e-6)
    assert_allclose(sq.pagerank(graph_of([(0, 1, 0), (1, 0, 2)])).values, [1.85 / 2.85, 1 / 2.85], atol=1e-6)


def test_the_tolerance_does_not_grow_with_the_graph(graph_of):
    ranks = sq.pagerank(graph_of([(0, 1), (1, 2), (2, 3)], vertices=np.arange(10_000))).values
    assert ranks[3] / ranks[0] == pytest.approx(3.186625)


def test_a_weight_of_zero_is_an_edge(graph_of):
    assert sq.sssp(graph_of([(1, 2, 0), (2, 3, 4), (1, 3, 5)], directed=False), 1).values.tolist() == [0, 0, 4]


def test_a_long_path_with_shuffled_ids_and_random_directions():
    edges = path(100_000).with_ids_shuffled().with_rows_shuffled()
    turned = np.random.default_rng(0).random(len(edges.src)) < 0.5
    graph = sq.from_edges(np.where(turned, edges.dst, edges.src), np.where(turned, edges.src, edges.dst))
    assert sq.components(graph, verify=True).values.tolist() == [0] * 100_000
    assert sq.components(graph.build()).values.tolist() == [0] * 100_000


@pytest.mark.parametrize("weight_type", [np.int32, np.uint32])
def test_the_largest_weight_of_its_type_is_kept(weight_type):
    largest = np.iinfo(weight_type).max
    graph = sq.from_edges([0, 0], [1, 2], np.array([largest, 1], weight_type))
    assert sq.sssp(graph, 0).values.tolist() == [0, largest, 1]


@pytest.mark.parametrize("options", [{"threads": 2.5}, {"damping": "0.5"}, {"tol": None}, {"personalize": {1: "x"}}])
def test_options_of_the_wrong_type(options):
    with pytest.raises(sq.InputError):
        sq.pagerank(sq.from_edges([1], [2]), **options)


def test_a_distance_that_overflows_is_not_called_unreached():
    with pytest.raises(sq.InputError):
        sq.sssp(sq.from_edges([0, 1], [1, 2], [1e308, 1e308]), 0, verify=True)


def test_a_file_that_changes_between_two_passes(tmp_path):
    (file := tmp_path / "e.txt").write_text("5 6\n6 7\n")
    sq.components(graph := sq.read(file))
    file.write_text("1 5\n5 6\n")
    with pytest.raises(sq.InputError, match="has changed"):
        sq.bfs(graph, 5)


def test_a_series_to_personalise_on_is_ambiguous():
    with pytest.raises(sq.InputError, match="tolist"):
        sq.pagerank(sq.from_edges([0, 2], [1, 3]), personalize=pd.Series([2, 3]))
