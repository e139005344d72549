"""Ids from different tables never fuse, and results say which table each came from."""

import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from io_support import quick, read, rows_of, save, vertices_of
from on_ranks import on_ranks
from ranks_support import once

import sesqui as sq
from sesqui.io.opening import open_edges

LINKED = "match_probability,source_dataset_l,unique_id_l,source_dataset_r,unique_id_r\n.9,a,1,b,2\n.8,a,2,b,3\n"
SIDES = [("left:1", "right:2"), ("left:2", "right:3")]
TABLES = [("a:1", "b:2"), ("a:2", "b:3")]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1,2\n2,3\n", {"bipartite": True}, SIDES),
        ("% bip unweighted\n1 2\n2 3\n", {}, SIDES),
        (LINKED, {}, TABLES),
        (LINKED, {"src": "unique_id_r", "dst": "unique_id_l"}, [edge[::-1] for edge in TABLES]),
        ("t,i,u,j\na,1,b,2\na,2,b,3\n", {"src": "T,i", "dst": ["u", 4]}, TABLES),
        ("t,i,j\na,1,2\n", {"src": "t,i", "dst": "t,j"}, [("a:1", "a:2")]),
        ("t,i,j\na,1,x:y\n", {"src": "t,i", "dst": "j", "bipartite": True}, [("left:a:1", "right:x%3Ay")]),
        ('"x,y",z\n1,2\n', {"src": "x,y", "dst": "z"}, [(1, 2)]),
        (":START_ID(a),:END_ID(b)\n1,2\n2,3\n", {}, TABLES),
        (":START_ID(a),:END_ID(A)\n1,1\n", {}, [("a:1", "A:1")]),
        (":START_ID(a),:END_ID(a)\n1,2\n", {}, [(1, 2)]),
    ],
)
def test_joined_ids(tmp_path, content, options, expected):
    assert read(save(tmp_path, "e.csv", content), **options) == expected


def test_neo4j_groups_across_files(tmp_path):
    texts = [":START_ID(P),:END_ID(P)\n", "x,y\n", ":START_ID(P),:END_ID(M)\n", "x,y\n"]
    files = [save(tmp_path, f"{number}.csv", text) for number, text in enumerate(texts)]
    assert read(files, 3) == [("P:x", "P:y"), ("P:x", "M:y")]
    source = open_edges(files[:2], vertices=save(tmp_path, "movies.csv", "title,key:ID(M)\nUp,x\n"))
    assert (rows_of(source), vertices_of(source)) == ([("P:x", "P:y")], ["M:x"])


@pytest.mark.parametrize(
    ("edges", "vertices", "expected"),
    [
        ("user,item\n1,2\n", "id\nright:7\n", "right:7"),
        ("user,item\n1,2\n", "item,price\n7,1\n", "right:7"),
        ("user,item\n1,2\n", "side,id\nright,7\n", "right:7"),
        (LINKED, "name,unique_id,source_dataset\nx,7,c\n", "c:7"),
        (LINKED, "id\nc:7\n", "c:7"),
        (LINKED, {"source_dataset": ["c"], "unique_id": [7]}, "c:7"),
        (LINKED, ["c:7"], "c:7"),
        (LINKED, [7], None),
        ("user,item\n1,2\n", "id\n7\n", None),
        ("user,item\n1,2\n", "side,id\nmiddle,7\n", None),
    ],
)
def test_further_vertices_say_where_they_belong(tmp_path, edges, vertices, expected):
    def further():
        given = save(tmp_path, "v.csv", vertices) if isinstance(vertices, str) else vertices
        return vertices_of(open_edges(save(tmp_path, "e.csv", edges), bipartite=edges != LINKED, vertices=given))

    if expected:
        assert further() == [expected]
    else:
        with pytest.raises(sq.InputError, match="does not say where it belongs"):
            further()


@quick
@given(st.lists(st.tuples(*[st.text("a:%3A25é", min_size=1, max_size=4)] * 3), min_size=1, unique=True))
def test_any_parts_give_distinct_ids_and_come_back(rows):
    table = dict(zip("xyz", map(list, zip(*rows, strict=True)), strict=True)) | {"w": ["w"] * len(rows)}
    source = open_edges(table, src="x,y,z", dst="x,y,w")
    ids = [src for src, _ in rows_of(source)]
    parts = source.id_parts(pa.array(ids, pa.large_string()), ["id"])
    assert len(set(ids)) == len(rows)
    assert list(zip(*(part.to_pylist() for part in parts.values()), strict=True)) == rows


def test_results_carry_the_parts_in_their_own_types(tmp_path):
    columns = {"t_l": [7, 7], "id_l": ["1", "2"], "t_r": [8, 8], "id_r": ["2", "3"]}
    pq.write_table(pa.table(columns), tmp_path / "e.parquet")
    with closing(sqlite3.connect(tmp_path / "e.db")) as database, database:
        database.execute("CREATE TABLE e (t_l, id_l, t_r, id_r)")
        database.executemany("INSERT INTO e VALUES (?, ?, ?, ?)", zip(*columns.values(), strict=True))
    for source, table in [(columns, None), (tmp_path / "e.parquet", None), (f"sqlite:///{tmp_path}/e.db", "e")]:
        result = sq.components(sq.read(source, table=table, src="t_l,id_l", dst="t_r,id_r"))
        assert result.to_arrow().to_pydict() == {
            "id": ["7:1", "7:2", "8:2", "8:3"],
            "component": ["7:1", "7:2", "7:1", "7:2"],
            "t": [7, 7, 8, 8],
            "original_id": ["1", "2", "2", "3"],
        }


def test_a_summary_does_not_count_the_parts_as_groups():
    summary = sq.components(sq.read({"src": [1, 2, 3], "dst": [1, 2, 3]}, bipartite=True)).summary()
    assert summary == {"direction": "ignored", "components": 3, "largest sizes": [2, 2, 2], "single vertices": 0}


def test_a_sparse_array_has_sides_too():
    result = sq.components(sq.read(scipy.sparse.coo_array([[0, 1]]), bipartite=True))
    assert (list(result["side"]), list(result["original_id"])) == (["left", "right", "right"], [0, 0, 1])


@on_ranks(3)
def test_ranks_agree_on_parts_and_on_truncation(comm, tmp_path):
    def write():
        save(tmp_path, "e.csv", "1,2\n2,3\n3,007\n")
        save(tmp_path, "cut.gr", "p sp 9 9\n" + "a 1 2 30000\n" * 8)

    once(comm, write)
    result = sq.components(sq.read(tmp_path / "e.csv", bipartite=True, comm=comm)).collect()
    assert result is None or list(result["original_id"]) == ["1", "2", "3", "007", "2", "3"]
    with pytest.raises(sq.InputError, match="announces 9 edges, but there are 8"):
        sq.components(sq.read(tmp_path / "cut.gr", comm=comm))
