import bz2
import gzip

import pyarrow as pa
import pytest
from io_support import read, save

from sesqui.io.opening import open_edges
from sesqui.io.source import Share
from sesqui.runtime.errors import InputError

PATH = [(1, 2), (2, 3)]
NAMES = [("a", "b"), ("b", "c")]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("e.txt", "1 2\n2 3", PATH),
        ("e.txt", "% one\n\n  1 \t 2  \r\n# two\n2\t3 # three\n\n", PATH),
        ("e.txt", "1 2\r2 3\r", PATH),
        ("e.txt", "1\t\t2\n2\t\t3\n", PATH),
        ("e.txt", "1 2 {}\n2 3 {'weight': 4}\n", PATH),
        ("e.txt", "1,2\n2,3\n", PATH),
        ("e.txt", "1, 2\n2, 3\n", PATH),
        ("e.txt", "left right\n1 2\n2 3\n", PATH),
        ("e.txt", "My graph\nsrc dst\n1 2\n2 3\n", PATH),
        ("e.txt", "Target Source\nb a\nc b\n", NAMES),
        ("e.txt", "a b\nb c\n", NAMES),
        ("e.txt", "a b\nb 1\n", [("a", "b"), ("b", "1")]),
        ("e.txt", '"from" "to"\n"a" "b c"\n', [("a", "b c")]),
        ("e.txt", "from\tto\nNew York\tSan Jose\n", [("New York", "San Jose")]),
        ("e.txt", "# note\nu#1 v\nu#2 #w\n", [("u#1", "v"), ("u#2", "#w")]),
        ("e.txt", b"# caf\xe9\n1 2\n2 3\n", PATH),
        ("e.txt", "1 2147483648\n4294967297 7\n", [(1, 2147483648), (4294967297, 7)]),
        ("e.txt", "-1 4\n-9223372036854775808 4\n", [(-1, 4), (-(2**63), 4)]),
        ("e.txt", "18446744073709551615 18446744073709551616\n", [(2**64 - 1, str(2**64))]),
        ("e.txt", "1.0 1.1\n1.1 1.10\n", [("1.0", "1.1"), ("1.1", "1.10")]),
        ("e.txt", "# nothing here\n", []),
        ("e.tsv", "1\t2\n2 3\n", PATH),
        ("e.tsv", "# FromNodeId\tToNodeId\n1\t2\n2\t3\n", PATH),
        ("e.csv", "\ufeffsrc,dst\r\na,b\r\nb,c", NAMES),
        ("e.csv", "src,dst\n007,a\n7,b\n", [("007", "a"), ("7", "b")]),
        ("e.csv", "src,dst\nNA,null\n#tag,%b\n", [("NA", "null"), ("#tag", "%b")]),
        ("e.csv", 'SRC , DST\n a , "b" \n\n,\n  \n"b",c\n', NAMES),
        ("e.csv", "Report for May,,\n,,\nnote,to,from\nx,b,a\n,c,b\n", NAMES),
        ("e.csv", "sep=;\nsource;target\n1;2\n2;3\n", PATH),
        ("e.csv", "#exported\n1,2\n2,3\n", PATH),
        ("e.csv", "# dst,src\n2,1\n3,2\n", PATH),
        ("e.csv", ",x,y\n0,1,2\n1,2,3\n", PATH),
        ("e.csv", "p,id_r,id_l\n.5,b,a\n.5,c,b\n", NAMES),
        ("e.csv", ":END_ID,role,:START_ID\nb,x,a\nc,y,b\n", NAMES),
        ("e.csv", "1 2\n2 3\n", PATH),
        ("e.csv", "src,dst\n", []),
        ("e.csv.gz", gzip.compress(b"1,2\n2,3\n"), PATH),
        ("e.txt.gz", b"1 2\n2 3\n", PATH),
        ("e.bz2", bz2.compress(b"1 2\n2 3\n"), PATH),
        ("e.zst", pa.compress(b"1 2\n2 3\n", "zstd", asbytes=True), PATH),
    ],
)
@pytest.mark.parametrize("shares", [1, 3])
def test_files_as_people_save_them(tmp_path, name, content, expected, shares):
    rows = read(save(tmp_path, name, content), shares)
    if shares == 1:
        assert rows == expected
    assert [tuple(map(str, row)) for row in rows] == [tuple(map(str, row)) for row in expected]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("9007199254740993,2,0.5\n", {"weight": True}, [(9007199254740993, 2, 0.5)]),
        ("1,2,9007199254740993\n", {"weight": True}, [(1, 2, 9007199254740993)]),
        ("Weight,to,from\n1e-3,2,1\n", {"weight": True}, [(1, 2, 0.001)]),
        ("1;2;0,5\n2;3;1,250\n", {"weight": True}, [(1, 2, 0.5), (2, 3, 1.25)]),
        ("x,y,cost\na,b,3\n", {"weight": "cost"}, [("a", "b", 3)]),
        ("x,y,z\na,b,c\n", {"src": "Z", "dst": "1"}, [("c", "a")]),
        ("1,2,3\n", {"src": 3, "dst": 1, "weight": "2"}, [(3, 1, 2)]),
        ("1,2\n", {"src": 2}, [(2, 1)]),
        ("x,y\na,b\n", {"header": True}, [("a", "b")]),
        ("Title\nx,y\na,b\n", {"header": True}, [("a", "b")]),
        ("src,dst\na,b\n", {"header": False}, [("src", "dst"), ("a", "b")]),
    ],
)
def test_columns_and_weights(tmp_path, content, options, expected):
    assert read(save(tmp_path, "e.csv", content), **options) == expected


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("e.csv", "src,dst\na,\nb,\n", {}, "line 2: column 'dst' is empty"),
        ("e.csv", "src,dst\n1.0,1\n2.0,2\n", {}, "line 2: the id '1.0' .* float"),
        ("e.csv", "src,dst\n1,1\n1.23457E+15,2\n", {}, "line 3: .* float"),
        ("e.csv", 'src,dst\n"a\nb",c\n\nd\n', {}, "line 5: 'd' has 1 field, but the header has 2"),
        ("e.csv", 'src,dst\na,b\nc,"d\ne,f\n', {}, "line 3: a quote opens"),
        ("e.csv", 'src,dst\na,"b\nc,"d"\n', {}, "line 2: text follows a closing quote"),
        ("e.csv", "src,dst\n1,2\nsrc,dst\n2,3\n", {}, "line 3: the header is repeated"),
        ("e.csv", b"src,dst\na,b\nZo\xeb,c\n", {}, "line 3: column 'src' is not UTF-8"),
        ("e.csv", "src,dst\n".encode("utf-16-le"), {}, "UTF-16"),
        ("e.csv", "a,b\nb,c\n", {}, "line 1: .* could be a header or data"),
        ("e.csv", "a,b,NA\nc,d,1\n", {}, "line 1: .* could be a header or data"),
        ("e.csv", "x,y\na,b,c\nd,e,f\n", {"header": True}, "line 2: .* 3 fields"),
        ("e.csv", "a,b,c\n1,2,3\n", {}, "its columns are 'a', 'b', 'c'"),
        ("e.csv", "src,dst,from,to\n1,2,3,4\n", {}, "'src' and 'dst', or 'from' and 'to'"),
        ("e.csv", "a,b\n1,2\n", {"src": "c"}, "no column 'c' for src; its columns are 'a', 'b'"),
        ("e.csv", "1,2\n", {"src": 0}, "positions count from 1"),
        ("e.csv", "1,2\n", {"src": 1, "dst": 1}, "different columns"),
        ("e.txt", "1 2\n", {"weight": True}, "no weight column"),
        ("e.txt", "1 2 1\n2 3 nan\n", {"weight": True}, "line 2: the weight of edge 2 -> 3 is NaN"),
        ("e.txt", "1 2 1\n2 3 x\n", {"weight": True}, "line 2: the weight 'x' .* not a number"),
        ("e.txt", "1 2 1,250\n", {"weight": True}, "decimals or thousands"),
        ("e.csv", '1,2,1.5\n2,3,"1,200.5"\n', {"weight": True}, "line 2: the weight '1,200.5' is ambiguous"),
        ("e.csv", "1;2;0,5\n2;3;1.200\n", {"weight": True}, "line 2: the weight '1.200' is ambiguous"),
        ("e.csv", "src,dst\n\ufeff1,2\n", {}, "line 2: .* byte-order mark"),
        ("e.txt", "# c\r\n1 2\r\n3\r\n", {}, "line 3: '3' has 1 field"),
        ("e.txt", "1 2\n3 4 5\n", {}, "line 2: '3 4 5' has 3 fields"),
        ("e.txt", "3\n1 2\n2 3\n", {}, "line 1: '3' has 1 field"),
        ("e.txt", "Ann Lee,Bo Ek\nCy Ng,Di Wu\n", {}, "separated by ',' or by spaces"),
        ("e.txt", "", {}, "is empty"),
        ("e.gz", gzip.compress(b"1 2\n" * 99_999, mtime=0)[:-9], {}, "cut short"),
        ("e.parquet", "1 2\n", {}, "damaged"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_input_names_the_place_and_the_cause(tmp_path, name, content, options, message):
    path = save(tmp_path, name, content)
    with pytest.raises(InputError, match=message) as caught:
        read(path, **options)
    assert str(path) in str(caught.value)


@pytest.mark.parametrize(("word", "directed"), [("sym", False), ("asym", True), ("symbols", None)])
def test_konect_declares_its_direction(tmp_path, word, directed):
    assert open_edges(save(tmp_path, "out.g", f"% {word} unweighted\n1 2\n")).directed is directed


def test_an_odd_id_a_million_rows_down_stays_text(tmp_path):
    source = open_edges(save(tmp_path, "e.csv", "src,dst\n" + "7,1234\n" * 1_000_000 + "007,1\n"))
    first, *_, last = (batch for number in range(2) for batch in source.edges(Share(number, 2)))
    assert source.ids_are_text
    assert (first.src[0].as_py(), last.src[-1].as_py()) == (7, "007")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("shares", [1, 3])
def test_a_late_error_has_its_true_line(tmp_path, pack, shares):
    path = save(tmp_path, "e", pack(b"# c\r\n" + b"1000 2000\r\n" * 900_000 + b"\r\n5\r\n1 2\r\n"))
    source = open_edges(path)
    with pytest.raises(InputError, match="line 900003: '5' has 1 field"):
        [batch for number in range(shares) for batch in source.edges(Share(number, shares))]


@pytest.mark.parametrize("shares", [1, 3])
def test_an_endless_row_is_refused(tmp_path, shares):
    path = save(tmp_path, "e.csv", "src,dst\n" + "a,b\n" * 300 + 'c,"' + "d,e\n" * 14_000_000)
    with pytest.raises(InputError, match=r"line 302: .*quote.* never closes"):
        read(path, shares)
