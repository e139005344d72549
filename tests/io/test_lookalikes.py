"""Lines and values that could pass for edges or for paths."""

import pyarrow as pa
import pytest
from io_support import read, save

from sesqui.io.opening import open_edges
from sesqui.io.source import Share
from sesqui.runtime.errors import InputError


def edges(folder, name, text, **options):
    (folder / name).write_text(text)
    batches = open_edges(folder / name, **options).edges(Share())
    return [pair for batch in batches for pair in zip(batch.src.to_pylist(), batch.dst.to_pylist(), strict=True)]


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("e.csv", "payer,payee\nx,y\npayer,payee\n", {"src": "payer", "dst": "payee"}, "line 3: the header is"),
        ("e.csv", "src,dst\n1,2\n# second batch, 2024\n2,3\n", {}, "line 3: .* looks like a comment"),
        ("e.txt", "src dst\n--- ---\n1 2\n", {}, "line 2: a rule of dashes"),
        ("e.csv", "src,dst\n-,-\n1,2\n", {}, "line 2: a rule of dashes"),
        ("e.txt", "1 -> 2\n2 -> 3\n", {}, "--src 1 --dst 3"),
        ("e.txt", "a -- b\nb -- c\n", {}, "--src 1 --dst 3"),
        ("e.csv", "src,dst\n1,2\n2,\xa03\n3,4\n", {}, r"line 3: '\\xa03' .* invisible"),
        ("e.csv", "src,dst\n" + "1,2\n" * 300 + "2\u200b,3\n", {}, "line 302: .* invisible"),
        ("e.txt", "1 2\n2 3\x1a", {}, "line 2: .* invisible"),
        ("e.csv", "0,1,0,1\n1,0,1,0\n0,1,0,1\n1,0,1,0\n", {}, "adjacency matrix"),
        ("e.json", '{"nodes": [{"id": 1}], "links": []}', {}, "node-link"),
    ],
)
def test_what_is_no_edge_is_refused(tmp_path, name, text, options, message):
    with pytest.raises(InputError, match=message):
        edges(tmp_path, name, text, **options)


def test_what_is_an_edge_is_kept(tmp_path):
    assert edges(tmp_path, "e.txt", "1 -> 2\n2 -> 3\n", src=1, dst=3) == [(1, 2), (2, 3)]
    assert edges(tmp_path, "e.csv", "src,dst\na,b\n# 1 fan,b\n") == [("a", "b"), ("# 1 fan", "b")]
    assert edges(tmp_path, "e.csv", "a,b,weight\na,b,1\n", src="a", dst="b", weight=True) == [("a", "b")]
    assert edges(tmp_path, "e.csv", "src,dst\nJo\xa0Li,1\xa0\n7,b\n") == [("Jo\xa0Li", "1\xa0"), ("7", "b")]
    assert edges(tmp_path, "e.csv", "0,1,0,1\n1,0,1,0\n") == [(0, 1), (1, 0)]


@pytest.mark.parametrize("header", ["to_address,from_address", "ip_dst,ip_src", "targetUser,sourceUser"])
def test_names_that_point_back_keep_their_direction(tmp_path, header):
    assert edges(tmp_path, "e.csv", header + "\n1,2\n") == [(2, 1)]


@pytest.mark.parametrize(
    ("texts", "options", "expected"),
    [
        (["src,dst\n1,2\n", "id,age\n1,30\n"], {}, "'id, age', but .* 'src, dst'"),
        (["id,age\n1,30\n", "src,dst\n1,2\n"], {}, "'src, dst', but .* 'id, age'"),
        (["u,v\na,b\n", "b,c\nc,d\n"], {"header": True}, "'b, c', but .* 'u, v'"),
        (["id_l,id_r\n1,2\n", "id_l,id_r,source_dataset_l,source_dataset_r\n1,2,a,b\n"], {}, "the same parts"),
        (["src,dst\n1,2\n", "to,from\n4,3\n"], {}, None),
        (["u,v\n1,2\n", "V,U\n4,3\n"], {}, None),
        (["u,v\n1,2\n", "x,y\n3,4\n"], {"src": 1, "dst": 2}, None),
    ],
)
def test_a_table_of_something_else_is_no_part(tmp_path, texts, options, expected):
    for number, text in enumerate(texts):
        save(tmp_path, f"{number}.csv", text)
    if expected is None:
        assert read(tmp_path, **options) == [(1, 2), (3, 4)]
    else:
        with pytest.raises(InputError, match=expected):
            read(tmp_path, **options)


def test_lists_of_neighbours_are_no_table():
    with pytest.raises(InputError, match="lists of neighbours"):
        open_edges({0: [1, 2], 1: [0, 2], 2: [0, 1]})


@pytest.mark.parametrize("source", [[(1, 2), (2, 3)], pa.array([1, 2]), b"1 2"])
def test_data_in_memory_is_not_taken_for_paths(source):
    with pytest.raises(InputError, match="from_edges"):
        open_edges(source)
