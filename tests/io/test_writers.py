import csv
import gzip
import io
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from io_support import as_text, quick, read, save

from sesqui.io.writers import check_output, write_table
from sesqui.runtime.errors import InputError

RESULT = pa.table({"id": ["a", 'b,"c"'], "depth": [1, None], "member": [True, False], "rank": [0.1, 1e-30]})
RESULT_CSV = b'id,depth,member,rank\na,1,true,0.1\n"b,""c""",,false,1e-30\n'


def write(target, table=RESULT):
    write_table(target, table.schema, iter(table.to_batches(2)))
    return target


def test_text_is_plain(tmp_path):
    assert write(io.BytesIO()).getvalue() == RESULT_CSV
    assert gzip.decompress(write(tmp_path / "r.CSV.gz").read_bytes()) == RESULT_CSV
    assert write(tmp_path / "r.tsv", RESULT[:0]).read_text() == "id\tdepth\tmember\trank\n"
    assert write(tmp_path / "r.wel", pa.table({"src": [1], "dst": [2], "w": [0.5]})).read_text() == "1 2 0.5\n"


@pytest.mark.parametrize("table", [RESULT, RESULT[:0]])
def test_binary_formats(tmp_path, table):
    assert pq.read_table(write(tmp_path / "r.parquet", table)) == table
    assert pa.ipc.open_file(write(tmp_path / "r.arrow", table)).read_all() == table


ids = st.text('ab7,;"#\n\r\t é', min_size=1, max_size=5)


@quick
@given(st.lists(st.tuples(ids, ids, st.floats(allow_nan=False)), min_size=1))
@pytest.mark.parametrize("name", ["e.csv", "e.tsv", "e.txt"])
def test_edges_read_back_exactly(tmp_path, name, edges):
    table = pa.table(list(map(list, zip(*edges, strict=True))), names=["src", "dst", "weight"])
    try:
        path = write(tmp_path / name, table)
    except InputError:
        assert name == "e.txt"
        return
    rows = read(path, weight=True)
    assert [(*as_text([row[:2]])[0], row[2]) for row in rows] == edges
    if name == "e.csv":
        with open(path, newline="", encoding="utf-8") as file:
            assert [(src, dst, float(weight)) for src, dst, weight in list(csv.reader(file))[1:]] == edges


@pytest.mark.parametrize(("src", "dst"), [("a b", "c"), ("#a", "b"), ("from", "to")])
def test_a_list_refuses_what_would_not_read_back(tmp_path, src, dst):
    with pytest.raises(InputError, match="read back"):
        write(tmp_path / "e.txt", pa.table({"src": [src], "dst": [dst]}))
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", ["r.csv", "r.parquet", "r.arrow"])
def test_an_earlier_file_survives_an_interrupt(tmp_path, name):
    def batches():
        yield from RESULT.to_batches()
        raise KeyboardInterrupt

    path = save(tmp_path, name, "earlier")
    with pytest.raises(KeyboardInterrupt):
        write_table(path, RESULT.schema, batches())
    assert (os.listdir(tmp_path), path.read_text()) == ([name], "earlier")


def test_links_and_modes_are_kept(tmp_path):
    real, link = save(tmp_path, "real.csv", "earlier"), tmp_path / "link.csv"
    assert write(tmp_path / "new.csv").stat().st_mode == real.stat().st_mode
    real.chmod(0o600)
    link.symlink_to(real)
    assert write(link).is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (RESULT_CSV, 0o600)


def test_pipes_and_descriptors_are_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        assert write(pipe).is_fifo()
        assert received.result() == RESULT_CSV
    with open(save(tmp_path, "log", "earlier\n"), "ab") as log:
        write(f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_bytes() == b"earlier\n" + RESULT_CSV


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no /dev/full")
@pytest.mark.parametrize("name", ["r.csv", "r.parquet", "r.arrow"])
def test_a_full_disk_is_an_input_error(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(InputError, match="No space left"):
        write(tmp_path / name, pa.table({"id": range(9999)}))


@pytest.mark.parametrize(
    ("name", "message"),
    [("r.xlsx", "which format"), ("r.parquet.gz", "which format"), ("no/r.csv", "no folder"), ("", "a folder")],
)
def test_bad_targets_are_refused_early(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name)
