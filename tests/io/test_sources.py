import decimal
import subprocess
import sys
import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from io_support import read, rows_of, save, vertices_of

from sesqui.io.formats import parquet
from sesqui.io.opening import open_edges
from sesqui.io.source import Share
from sesqui.io.tables import read_vertex_values
from sesqui.runtime.errors import InputError

REAL = Path(__file__).parents[3] / "shared" / "data" / "real"


def save_parquet(folder, name="e.parquet", group_rows=None, **columns):
    pq.write_table(pa.table(columns), folder / name, row_group_size=group_rows)
    return folder / name


@pytest.mark.parametrize("group_rows", [1, 7, 30, 100])
@pytest.mark.parametrize("shares", [1, 3, 150])
def test_parquet_shares_hold_each_row_once_in_bounded_batches(tmp_path, monkeypatch, group_rows, shares):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 4)
    path = save_parquet(tmp_path, group_rows=group_rows, dst=range(1, 101), note=["x"] * 100, src=range(100))
    assert read(path, shares) == [(index, index + 1) for index in range(100)]
    assert max(len(batch.src) for batch in open_edges(path).edges(Share())) <= 16


def test_parquet_types_are_kept_or_widened(tmp_path):
    path = save_parquet(tmp_path, src=np.array([2**64 - 1], np.uint64), dst=np.int16([-1]), weight=np.float32([0.9]))
    (batch,) = open_edges(path, weight=True).edges(Share())
    assert (batch.src.type, batch.dst.type, batch.weight.type) == (pa.uint64(), pa.int64(), pa.float32())
    assert read(path, weight=True) == [(2**64 - 1, -1, np.float32(0.9))]


def test_parquet_uuids_dictionaries_and_decimals(tmp_path):
    key = uuid.UUID(int=0x0123456789ABCDEF_FEDCBA9876543210)
    src, dst = pa.array([key.bytes], pa.uuid()), pa.array(["7"]).dictionary_encode()
    path = save_parquet(tmp_path, src=src, dst=dst, weight=[decimal.Decimal("0.3")])
    assert read(path, weight=True) == [(str(key), "7", 0.3)]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"src": [1, 2, 3], "dst": [1, 2, None]}, "row 3: column 'dst' has no value"),
        ({"src": ["a", "b", ""], "dst": ["a"] * 3}, "row 3: column 'src' is empty"),
        ({"src": [1.0], "dst": [1]}, "column 'src' holds floats"),
        ({"src": [1], "dst": ["1"]}, "column 'src' holds integers but column 'dst' holds strings"),
        ({"src": [1], "dst": [2], "weight": [float("nan")]}, "row 1: the weight of edge 1 -> 2 is NaN"),
        ({"src": [1], "dst": [2], "weight": ["heavy"]}, "weights must be numbers"),
    ],
)
def test_bad_parquet(tmp_path, columns, message):
    with pytest.raises(InputError, match=rf"e\.parquet.*{message}"):
        read(save_parquet(tmp_path, group_rows=2, **columns), 2, weight="weight" in columns)


@pytest.mark.parametrize("shares", [1, 2, 5])
def test_folders_globs_and_lists(tmp_path, shares):
    parts = ["x,y\n1,2\n", "", "y,x\n3,2\n", "3,4\n"]
    paths = [save(tmp_path, f"part-{number}.csv", text) for number, text in enumerate(parts)]
    save(tmp_path, "_SUCCESS", "done")
    save(tmp_path, ".part-0.csv.crc", b"\0")
    for source in (tmp_path, str(tmp_path / "*"), paths):
        assert read(source, shares) == [(1, 2), (2, 3), (3, 4)]


def test_parts_must_be_alike(tmp_path):
    save_parquet(tmp_path, "a.parquet", src=[1], dst=[2])
    save_parquet(tmp_path, "b.parquet", src=["1"], dst=["2"])
    with pytest.raises(InputError, match=r"b\.parquet holds string ids"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "message"), [("no.csv", "No such file"), ("*.csv", "no file matches"), ("", "holds no data files")]
)
def test_missing_input(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        open_edges(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("g.v", "1\n2\n2\n", [1, 2, 2]),
        ("v.txt", "a\nb\n", ["a", "b"]),
        ("v.csv", "label,ID\nx,1\ny,2\n", [1, 2]),
        ("v.csv", "id\nNew York\n", ["New York"]),
        ("v.csv", "account\n1\n", [1]),
    ],
)
def test_vertex_files(tmp_path, name, content, expected):
    source = open_edges(save(tmp_path, "e.txt", ""), vertices=save(tmp_path, name, content))
    assert (rows_of(source), vertices_of(source, 2)) == ([], expected)


def test_vertices_take_the_kind_of_typed_edges(tmp_path):
    edges = save_parquet(tmp_path, src=["1"], dst=["2"])
    assert vertices_of(open_edges(edges, vertices=save(tmp_path, "g.v", "3\n"))) == ["3"]
    with pytest.raises(InputError, match="are integers, but those of the edges are strings"):
        open_edges(edges, vertices=[3])


def test_vertex_values(tmp_path):
    save(tmp_path, "a.csv", "weight,id\n2,7\n")
    save(tmp_path, "b.csv", "weight,id\n0.5,007\n")
    assert [column.to_pylist() for column in read_vertex_values(tmp_path)] == [["7", "007"], [2.0, 0.5]]
    with pytest.raises(InputError, match="line 2: the weight of vertex 'b' is NaN"):
        read_vertex_values(save(tmp_path, "c.txt", "a 1\nb nan\n"))


def test_opening_needs_no_numba_and_nothing_needs_pandas(tmp_path):
    paths = [save(tmp_path, "e.csv", 'src,dst\n"a",1\n'), save_parquet(tmp_path, src=["a"], dst=["b"])]
    script = """if True:
        import sys, pyarrow
        from sesqui.io.objects import arrays as memory
        from sesqui.io import opening
        from sesqui.io import source
        from sesqui.io import writers
        sources = [opening.open_edges(path, vertices=["z"]) for path in sys.argv[1:]]
        assert "numba" not in sys.modules
        for path, opened in zip(sys.argv[1:], sources):
            (edges,) = opened.edges(source.Share())
            batch = pyarrow.RecordBatch.from_arrays([edges.src, edges.dst], ["src", "dst"])
            writers.write_table(path, batch.schema, [batch])
        assert "pandas" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script, *paths], check=True)


@pytest.mark.skipif(not REAL.exists(), reason="the public data in ../shared is absent")
@pytest.mark.parametrize(("name", "vertices"), [("wiki-Vote.txt.gz", 7115), ("openflights-routes.csv.gz", 3425)])
def test_published_vertex_counts(name, vertices):
    assert len({end for edge in read(REAL / name, 2) for end in edge}) == vertices
