"""Pipes, object stores, and tables in memory."""

import bz2
import gzip
import io
import os
import subprocess
import sys
import threading

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from bucket_server import serving
from io_support import read, rows_of, save
from on_ranks import needs_mpi, on_ranks

import sesqui as sq
from sesqui.io.opening import open_edges

PATH = [(1, 2), (2, 3)]
COLUMNS = {"Weight": [0.5, 2.0], "TO": ["b", "c"], "From": ["a", "b"]}


def parquet_bytes():
    pq.write_table(pa.table({"src": [1, 2], "dst": [2, 3]}), sink := io.BytesIO())
    return sink.getvalue()


@pytest.mark.parametrize("data", [b"1 2\n2 3\n", gzip.compress(b"1,2\n2,3\n"), parquet_bytes()], ids=len)
def test_a_pipe_can_be_read_again(tmp_path, data):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True).start()
    for source in map(open_edges, (pipe, io.BytesIO(data))):
        assert rows_of(source) == rows_of(source, 2) == PATH


@pytest.mark.parametrize("ranks", [[], pytest.param(["--ranks", "2"], marks=needs_mpi)], ids=len)
def test_standard_input(ranks):
    words = [sys.executable, "-m", "sesqui", "components", "-", "--format", "metis", *ranks]
    done = subprocess.run(words, input="3 1\n2\n1\n\n", capture_output=True, text=True, check=True)
    assert done.stdout == "id,component\n1,1\n2,1\n3,3\n"


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lambda data: pa.compress(data, "zstd", asbytes=True)])
def test_joined_archives_are_read_whole_and_cut_ones_refused(tmp_path, pack):
    data = pack(b"1 2\n") + pack(b"2 3\n")
    assert read(save(tmp_path, "whole", data)) == PATH
    with pytest.raises(sq.InputError, match="cut short"):
        read(save(tmp_path, "cut", data[:-3]))


def test_spark_folders_and_file_urls(tmp_path):
    for folder, text in [("my day=1", "1,2\n"), ("my day=2", "2,3\n"), ("_temporary", "9,9\n")]:
        (tmp_path / folder).mkdir()
        save(tmp_path / folder, "part-00000.csv", text)
    for source in (tmp_path, tmp_path / "*" / "*.csv", tmp_path / "**" / "*.csv", tmp_path.as_uri()):
        assert read(source, 2) == PATH
    assert read((tmp_path / "my day=1").as_uri()) == PATH[:1]


def test_an_object_store(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    objects = {"e.parquet": parquet_bytes(), "day/_SUCCESS": b"x", "day/1.csv": b"1,2\n", "bad.txt": b"1 2\n3\n"}
    with serving(objects | {"day/2 b.csv.gz": gzip.compress(b"2,3\n")}) as options:
        address = ("s3://dummy:hidden@bucket/{}" + options).format
        for key in ("e.parquet", "day", "day/", "day/*.csv*", "**/?*.csv*"):
            assert read(address(key), 2) == PATH
        assert read(address("day/2 b.csv.gz")) == PATH[1:]
        for key, message in [("no.csv", "no such object"), ("day/*.tsv", "no data files"), ("bad.txt", "line 2")]:
            with pytest.raises(sq.InputError, match=f"s3://bucket/.*{message}") as caught:
                read(address(key))
            assert "hidden" not in str(caught.value)


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pa.table,
        pa.record_batch,
        lambda columns: pa.table(columns).to_reader(1),
        lambda columns: pd.DataFrame(columns | {"odd": [object(), 1]}, index=[5, 3]),
        lambda columns: pd.DataFrame(columns).astype({"TO": "category", "From": object}),
        lambda columns: pl.DataFrame(columns).cast({"TO": pl.Categorical}),
        pl.LazyFrame,
        lambda columns: duckdb.from_arrow(pa.table(columns)),
    ],
)
def test_tables_in_memory(make):
    source = open_edges(make(COLUMNS), weight=True)
    assert rows_of(source) == rows_of(source, 3) == [("a", "b", 0.5), ("b", "c", 2.0)]
    assert source.estimated_edges() == 2


def test_frames_without_names_or_rows():
    assert read(pd.DataFrame([[1, 2, 7]]), weight=True) == [(1, 2, 7)]
    assert sq.read(pd.DataFrame({"src": [], "dst": []}), vertices=["a"]).vertex_count == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"src": [1, None], "dst": [1, 2]}), "column 'src' holds floats"),
        (pl.DataFrame({"src": [1, None], "dst": [1, 2]}), "at index 1: column 'src' has no value"),
        ({"a": [1], "b": [2], "c": [3]}, "its columns are 'a', 'b', 'c'"),
        ({"src": [1], "dst": [2, 3]}, "equally long"),
    ],
)
def test_bad_tables_fail_at_the_call(table, message):
    with pytest.raises(sq.InputError, match=message):
        sq.read(table)


@on_ranks(2)
def test_ranks_share_one_table_out(comm):
    assert sq.read({"src": [1, 2, 3], "dst": [2, 3, 4]}, comm=comm).edge_count == 3
    with pytest.raises(sq.InputError, match="from_edges"):
        sq.read({"src": [comm.rank], "dst": [9]}, comm=comm)


def test_ends_in_the_index_of_a_frame():
    frame = pd.DataFrame({"src": [1, 1, 2], "dst": [2, 2, 3], "n": [7, 7, 8]})
    assert read(frame.groupby(["src", "dst"]).sum(), weight="n") == [(1, 2, 14), (2, 3, 8)]
    assert read(frame[1:].set_index("src")) == PATH
    assert read(pd.DataFrame({"u": [1, 2], "v": [2, 3]}).rename_axis("row")) == PATH
    assert read(pd.DataFrame({"u": ["a"], "v": ["b"]}).set_index("u"), src="u") == [("a", "b")]


def test_other_columns_of_a_polars_frame_may_have_any_type():
    assert read(pl.DataFrame({"src": [1, 2], "dst": [2, 3]}).with_columns(hash=pl.lit(1, pl.Int128))) == PATH
