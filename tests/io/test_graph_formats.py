"""Matrix Market, METIS, DIMACS, published lists, JSON Lines and Arrow IPC."""

import gzip
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from io_support import quick, read, rows_of, save, vertices_of
from pyarrow import feather

from sesqui.io.columns import IF_ANY
from sesqui.io.opening import open_edges
from sesqui.io.source import Share
from sesqui.io.text import blocks
from sesqui.runtime.errors import InputError

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public data in ../shared is absent")
REAL = "%%MatrixMarket matrix coordinate real "
SAMPLES = {
    "g.mtx": REAL + "symmetric\n% note\n4 4 2\n2 1 5\n3 3 7\n",
    "dense.mtx": "%%MatrixMarket matrix array real symmetric\n2 2\n0\n1.5\n2\n",
    "g.graph": "4 2 11\n5 2 7\n1 1 7 3 9\n% note\n2 2 9\n4\n",
    "floats.graph": "3 1 1\n\n3 0.5\n2 .5\n",
    "g.gr": "c roads\np sp 3 2\nc 1 2 3\na 1 2 4\na 2 1 5\n",
    "g.jsonl": '{"to": 2, "from": 1, "weight": 1}\n\n{"from": 2, "weight": 0.5, "to": 3, "x": [{}]}\n',
    "out.g": "% asym posweighted\n% 2 4 4\n1 2 1\n2 3 2\n",
    "gephi.csv": "Source,Target,Type,Id,Weight\n1,2,Undirected,0,1.5\n2,3,Undirected,1,2\n",
}
EXPECTED = {
    "g.mtx": (False, [(2, 1, 5), (3, 3, 7)], 4),
    "dense.mtx": (False, [(2, 1, 1.5), (2, 2, 2)], 2),
    "g.graph": (False, [(1, 2, 7), (2, 3, 9)], 4),
    "floats.graph": (False, [(2, 3, 0.5)], 3),
    "g.gr": (True, [(1, 2, 4), (2, 1, 5)], 3),
    "g.jsonl": (None, [(1, 2, 1), (2, 3, 0.5)], 0),
    "out.g": (True, [(1, 2, 1), (2, 3, 2)], 4),
    "gephi.csv": (False, [(1, 2, 1.5), (2, 3, 2)], 0),
}
FORMS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "bare CR": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text[:-1].encode(),
    "messy": lambda text: re.sub(r"(?<=\d) ", " \t ", text).replace("\n", " \n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 11)


@pytest.mark.usefixtures("tiny_blocks")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", SAMPLES)
def test_direction_weights_and_edgeless_vertices(tmp_path, name, form):
    directed, edges, count = EXPECTED[name]
    source = open_edges(save(tmp_path, name, FORMS[form](SAMPLES[name])), weight=IF_ANY)
    for shares in (1, 2, 7):
        assert (source.directed, sorted(rows_of(source, shares))) == (directed, edges)
        assert vertices_of(source, shares) == list(range(1, count + 1))
    assert sorted(read(tmp_path / name)) == [edge[:2] for edge in edges]


@pytest.mark.parametrize(
    ("name", "content", "options", "directed", "expected"),
    [
        ("g.mtx", SAMPLES["g.mtx"], {"directed": True}, True, [(2, 1), (3, 3), (1, 2)]),
        ("g.mtx", REAL + "skew-symmetric\n2 2 1\n2 1 5\n", {}, False, [(2, 1)]),
        ("g.mtx", REAL + "skew-symmetric\n2 2 1\n2 1 5\n", {"weight": True}, True, [(2, 1, 5), (1, 2, -5)]),
        ("g.mtx", REAL + "general\n1 3 1\n1 3 5\n", {"bipartite": True}, True, [("left:1", "right:3")]),
        ("g.txt", REAL + "general\n2 2 1\n01 2 5\n", {"src": 2, "dst": 1}, True, [(2, 1)]),
        ("g.graph", "3 1\n2\n1\n", {"directed": True}, True, [(1, 2), (2, 1)]),
        ("g.graph", "2 1 111 2\n9 8 7 2 3\n9 8 7 1 3\n\n\n", {"weight": True}, False, [(1, 2, 3)]),
        ("g", "2 1\n2\n1\n", {"format": "metis"}, False, [(1, 2)]),
        ("g.txt", "c x\np edge 2 1\ne 1 2\n", {"weight": IF_ANY}, False, [(1, 2)]),
        ("g.gr", "p tw 2 1\n1 2\n", {}, False, [(1, 2)]),
        ("g.txt", "# Undirected graph: g\n# Nodes: 2 Edges: 1\n1\t2\n2\t1\n", {}, False, [(1, 2), (2, 1)]),
        ("g.txt", "a b friend\n", {"weight": IF_ANY}, None, [("a", "b")]),
        ("g.sif", "a pp b\nb pd c\n", {}, None, [("a", "b"), ("b", "c")]),
        ("g.sif", "a 1\tbinds to\tb\n", {}, None, [("a 1", "b")]),
        ("g.csv", "Source,Target,Type\n1,2,Directed\n2,3,Undirected\n", {"directed": False}, None, [(1, 2), (2, 3)]),
        ("g.csv", ":START_ID,:END_ID,weight:float\n1,2,0.5\n", {"weight": True}, None, [(1, 2, 0.5)]),
        ("g.json", '{"src": 1, "dst": 18446744073709551615}', {}, None, [(1, 2**64 - 1)]),
        ("g.json", '{"src": "2020-01-01", "dst": "007"}', {}, None, [("2020-01-01", "007")]),
        ("g.gml", "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]", {}, False, [(1, 2)]),
        ("g.csv", "sep=|\nsrc|dst\na,b|c\n", {}, None, [("a,b", "c")]),
        ("g.csv", "src;dst\nZoë;€\n".encode("cp1252"), {"encoding": "cp1252"}, None, [("Zoë", "€")]),
        ("g.csv", "a,b\nA,B\n", {"src": "a", "dst": "b"}, None, [("A", "B")]),
    ],
)
def test_options_and_dialects(tmp_path, name, content, options, directed, expected):
    source = open_edges(save(tmp_path, name, content), **options)
    assert (source.directed, rows_of(source)) == (directed, expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.mtx", REAL + "general\n4 4 3\n1 2 1\n2 3 1\n", "announces 3 edges, but there are 2; the file is cut short"),
        ("g.mtx", REAL + "general\n4 4 1\n1 2 1\n2 3 1\n", "announces 1 edges, but there are 2"),
        ("g.mtx", REAL + "general\n4 4 2\n1 2 1\n2 3", "line 4: '2 3' has 2 fields"),
        ("g.mtx", REAL + "general\n4 4 1\n0 2 1\n", "line 3: vertex 0 is outside"),
        ("g.mtx", REAL + "general\n4 4 1\n1 x 1\n", "line 3: 'x' is not the number of a vertex"),
        ("g.mtx", REAL + "general\n4 4 99999999999\n1 2 1\n", "line 2: .* cannot hold"),
        ("g.mtx", REAL + "general\n99999999999999 99999999999999 1\n1 2 1\n", "99,999,999,999,999 vertices.*--ranks"),
        ("g.mtx", REAL + "general\n3 4 0\n", "not square.*--bipartite"),
        ("g.mtx", REAL + "general\n", "cut short"),
        ("g.mtx", "%%MatrixMarket matrix coordinate complex hermitian\n1 1 0\n", "complex matrix, which is no graph"),
        ("g.mtx", "3 3 1\n1 2\n", "line 1: .* starts with"),
        ("g.mtx", SAMPLES["dense.mtx"][:-2], "cut short: it has 2 of its 3"),
        ("g.mtx", SAMPLES["dense.mtx"] + "4\n", "line 6: .* only 3 entries"),
        ("g.graph", "4 2\n2\n1 3\n", "cut short"),
        ("g.graph", "3 2\n2\n1 3\n1\n", "missing at one of its ends"),
        ("g.graph", "2 1 1\n2 5\n1 6\n", "two weights"),
        ("g.graph", "2 1 1\n2 5\n1\n", "line 3: the last neighbour has no weight"),
        ("g.graph", "2 1\n2\n1\n1\n", "line 4: .* more lines"),
        ("g.graph", "2 1\n1\n0\n", "line 3: '0' is not a vertex"),
        ("g.graph", "2 2\n2\n1\n", "announces 2 edges, but there are 1"),
        ("g.graph", "999999999999 1\n2\n1\n", "line 1: .* cannot hold"),
        ("g.gr", "p sp 3 2\na 1 2 3\n", "cut short"),
        ("g.gr", "p sp 3 2\na 1 2 3\nv 1 2 3\n", "line 3: expected a line that starts with `a`"),
        ("g.gr", "a 1 2 3\n", "line 1: expected the header"),
        ("g.txt", "# Nodes: 3 Edges: 2\n1 2\n", "cut short"),
        ("g.txt", "# Nodes: 3 Edges: 2\n", "cut short"),
        ("g.txt", "99999 1\n1e+05 2\n", "line 2: the id '1e.05' .* float"),
        ("out.g", "% sym unweighted\n% 2 3 3\n1 2\n", "cut short"),
        ("g.csv", "Source,Target,Type\n1,2,Directed\n2,3,Undirected\n", "line 3: .*--directed or --undirected"),
        ("g.csv", "src,dst\n1,2\n2,3\nTotal,2\n", "line 4: 'Total' .* totals"),
        ("g.csv", "src,dst\na,b\nSRC,Dst\n", "line 3: the header is repeated"),
        ("g.csv", "src,dst\nZoë,b\n".encode("cp1252"), "line 2: .*--encoding cp1252"),
        ("g.csv", "src,dst\na,b\n".encode("utf-16")[:-1], "cut short"),
        ("g.sif", "a pp b\nb pp c d\n", "line 2: .* 4 fields"),
        ("g.jsonl", '{"src": 1, "dst": 2}\n' * 300 + '{"src": 1, "ds', "line 301: .* not a whole JSON object"),
        ("g.jsonl", '{"src": 1, "dst": 2}\n{"src": "a", "dst": 2}\n', "line 2: 'a' in column 'src' is not a 64-bit"),
        ("g.jsonl", '{"src": 1, "dst": 2}\n\n{"src": 1}\n', "line 3: column 'dst' has no value"),
        ("g.jsonl", '{"src": 1, "dst": 2}\n' * 300 + "null\n", "line 301: 'null' is not"),
        ("g.jsonl", '{"src": 1, "dst": 2, "x": NaN}', "line 1: NaN is not JSON"),
        ("g.json", '[{"src": 1, "dst": 2}]', "one object .* on each line"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "",
)
@pytest.mark.parametrize("shares", [1, 3])
def test_faults_are_named(tmp_path, name, content, message, shares):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(save(tmp_path, name, content), shares)


@pytest.mark.usefixtures("tiny_blocks")
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array])
@pytest.mark.parametrize(("symmetry", "sign"), [("general", 0), ("symmetric", 1), ("skew-symmetric", -1)])
def test_what_scipy_writes_reads_back(tmp_path, form, symmetry, sign):
    rng = np.random.default_rng(1)
    matrix = rng.normal(size=(9, 9)) * (rng.random((9, 9)) < 0.3)
    matrix += sign * matrix.T
    scipy.io.mmwrite(tmp_path / "g.mtx", form(matrix), symmetry=symmetry)
    expected = [(row + 1, column + 1, matrix[row, column]) for row, column in np.argwhere(matrix)]
    assert sorted(read(tmp_path / "g.mtx", 3, weight=True, directed=True)) == expected


def test_ldbc_finds_its_vertices_and_direction(tmp_path):
    edges, vertices = save(tmp_path, "g.e", "1 2 0.5\n"), save(tmp_path, "g.v", "1\n2\n9\n")
    save(tmp_path, "g.properties", "graph.g.directed = false\n")
    for source in map(open_edges, (edges, [vertices, edges])):
        assert (source.directed, rows_of(source), vertices_of(source, 2)) == (False, [(1, 2)], [1, 2, 9])


@pytest.mark.parametrize("kind", ["uncompressed", "lz4", "stream"])
def test_arrow_ipc(tmp_path, kind):
    def saved(dst):
        table = pa.table({"dst": dst, "note": ["x"] * 20, "src": range(20)})
        if kind != "stream":
            feather.write_feather(table, tmp_path / "g", compression=kind, chunksize=7)
            return tmp_path / "g"
        with pa.ipc.new_stream(tmp_path / "g", table.schema) as writer:
            writer.write_table(table, 7)
        return tmp_path / "g"

    for shares in (1, 2, 30):
        assert sorted(read(saved(range(1, 21)), shares)) == [(index, index + 1) for index in range(20)]
    with pytest.raises(InputError, match="row 17: column 'dst' has no value"):
        read(saved([1] * 16 + [None] * 4), 2)
    with pytest.raises(InputError, match="cut short"):
        read(save(tmp_path, "cut", saved(range(20)).read_bytes()[:-8]))


@pytest.mark.parametrize("name", ["e.txt", "e.txt.gz", "e.jsonl"])
def test_the_estimate_is_near(tmp_path, name):
    line = '{{"src": {}, "dst": {}}}\n' if "json" in name else "{} {}\n"
    text = "".join(line.format(*pair) for pair in np.random.default_rng(0).integers(0, 10**6, (30_000, 2)).tolist())
    path = save(tmp_path, name, gzip.compress(text.encode(), 1) if "gz" in name else text)
    assert open_edges([path, path]).estimated_edges() == pytest.approx(60_000, rel=0.05)


SCRAPS = [b"", b"9" * 25, b"null", b"\r\n", *(bytes([byte]) for byte in b'0129 \t\n\n\r-.%#ace{}",\xff\0')]


@pytest.mark.usefixtures("tiny_blocks")
@pytest.mark.parametrize("name", SAMPLES)
@settings(quick, max_examples=100)
@given(
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 2), st.sampled_from(SCRAPS)), max_size=3), st.integers(2, 5)
)
def test_mangled_files_are_read_alike_by_any_shares_or_refused(tmp_path, name, changes, shares):
    text = bytearray(SAMPLES[name].encode())
    for back, size, scrap in changes:
        at = len(text) - back % len(text)
        text[at : at + size] = scrap

    def outcome(shares):
        try:
            return sorted(tuple(map(str, row[:2])) for row in read(save(tmp_path, name, text), shares, weight=IF_ANY))
        except InputError:
            return None

    assert outcome(1) == outcome(shares)


def published(section, pattern):
    text = (
        (DATA / "README.md").read_text().partition(f"## {section}/")[2].partition("\n## ")[0] if DATA.exists() else ""
    )
    return re.findall(pattern, text)


@needs_data
@pytest.mark.parametrize(
    ("name", "direction", "vertices", "entries"),
    published("formats", r"\| (\S+/\S+) \|.*\| (\w+) \| ([\dx]+) \| (\d+) \|\n"),
)
def test_published_formats(name, direction, vertices, entries):
    path = DATA / "formats" / name
    if "complex" in name:
        with pytest.raises(InputError, match="no graph"):
            open_edges(path)
        return
    source = open_edges(path, bipartite="x" in vertices)
    edges = rows_of(source, 3)
    ids = {str(vertex) for vertex in [*vertices_of(source, 3), *(end for edge in edges for end in edge)]}
    assert (len(ids), len(edges)) == (sum(map(int, vertices.split("x"))), int(entries))
    assert source.directed in (None, direction in ("directed", "rectangular"))


@needs_data
@pytest.mark.parametrize(
    ("name", "vertices", "edges"), published("real", r"\| (\S+) \|.*directed \| (\d+) \| (\d+) \|")
)
def test_published_graphs(name, vertices, edges):
    source = open_edges(DATA / "real" / name)
    batches = [batch for number in range(2) for batch in source.edges(Share(number, 2))]
    ends = pa.chunked_array([batch.src for batch in batches] + [batch.dst for batch in batches])
    codes = ends.combine_chunks().dictionary_encode()
    src, dst = codes.indices.to_numpy().reshape(2, -1)
    upper = scipy.sparse.triu(
        scipy.sparse.coo_array((np.ones(len(src)), (np.minimum(src, dst), np.maximum(src, dst)))), 1
    )
    assert (len(codes.dictionary), upper.tocsr().nnz) == (int(vertices), int(edges))
