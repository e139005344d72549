"""What a result is on each rank, what it writes, and how errors reach every rank."""

import os
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq
import pytest
from on_ranks import on_ranks
from ranks_support import PLACEMENTS, THRESHOLDS, Edges, assert_same, once, skewed

import sesqui as sq
from sesqui import SUM, Program
from sesqui.vertex.engine import run_program

EDGES = skewed()
ROOT = EDGES.src[0].item()


def _assert_usable(comm):
    assert comm.allreduce(1) == comm.size
    assert_same(sq.bfs(EDGES.shared(comm), ROOT), lambda: sq.bfs(EDGES.alone(), ROOT))


@on_ranks(3)
def test_every_rank_has_a_slice_and_the_same_facts(comm):
    graph = EDGES.shared(comm, placement="1d")
    result, expected = sq.bfs(graph, ROOT), sq.bfs(EDGES.alone(), ROOT)
    assert 0 < len(result) < len(expected)
    np.testing.assert_array_equal(np.concatenate(comm.allgather(result.ids)), expected.ids)
    assert (result.collect() is None) == (comm.rank > 0)
    assert (result.top(7), result.summary()) == (expected.top(7), expected.summary())
    assert graph.info() | {"memory limit": ""} == EDGES.alone().info() | {"memory limit": ""}  # Ranks share it.
    assert comm.allgather(result.stats) == [result.stats] * 3
    assert result.stats["ranks"] == 3
    assert 1 < result.stats["replication"] <= 3
    assert result.stats["bytes"]["within_rows"] > 0 == result.stats["bytes"]["across_rows"]


@on_ranks(3)
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_one_file_in_id_order(comm, tmp_path, name):
    result = sq.bfs(EDGES.shared(comm), ROOT)
    with patch("sesqui.graph.output._ROWS_PER_BATCH", 50):
        result.write(tmp_path / name)
    assert comm.allgather(result.stats) == [result.stats] * 3
    sq.bfs(EDGES.alone(), ROOT).write(expected := tmp_path / f"{comm.rank}{name}")
    read = pq.read_table if name.endswith("parquet") else type(expected).read_text
    assert read(tmp_path / name) == read(expected)


@on_ranks(1, 4)
@pytest.mark.parametrize(("name", "ending"), [("out", ".parquet"), ("out.csv.gz", ".csv.gz")])
def test_a_folder_of_parts_replaces_an_earlier_one_and_reads_back(comm, tmp_path, name, ending):
    folder = tmp_path / name

    def earlier():
        folder.mkdir()
        (folder / "sesqui-part-000009.parquet").write_text("earlier")
        (folder / ".note").write_text("mine")

    once(comm, earlier)
    path = Edges(np.arange(2), np.arange(1, 3))  # Fewer vertices than ranks, so a part is empty.
    sq.bfs(path.shared(comm), 0, parents=True).write(f"{folder}/")
    assert os.listdir(tmp_path) == [name]
    assert sorted(os.listdir(folder)) == [".note", *(f"sesqui-part-{rank:06}{ending}" for rank in range(comm.size))]
    assert sq.bfs(sq.read(folder, src="parent", dst="id", comm=comm), 0).top() == [(2, 2), (1, 1), (0, 0)]


@on_ranks(3)
def test_parts_are_in_id_order_by_name(comm, tmp_path):
    sq.bfs(EDGES.shared(comm), ROOT).write(f"{tmp_path}/out/")
    assert pq.read_table(tmp_path / "out") == sq.bfs(EDGES.alone(), ROOT).to_arrow()


@on_ranks(2)
def test_a_folder_that_holds_other_files_is_left_alone(comm, tmp_path):
    once(comm, lambda: (tmp_path / "part-00000.parquet").write_text("mine"))
    with pytest.raises(sq.InputError, match=r"holds part-00000\.parquet"):
        sq.bfs(EDGES.shared(comm), ROOT).write(f"{tmp_path}/")
    assert os.listdir(tmp_path) == ["part-00000.parquet"]


@on_ranks(3)
@pytest.mark.parametrize("name", ["out.txt", "out.txt/"])
@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_an_earlier_output_survives_rows_of_the_last_rank_that_cannot_be_written(
    comm, tmp_path, name, has_unnamed_files
):
    def contents():
        return {path: path.is_file() and path.read_text() for path in tmp_path.rglob("*")}

    sq.bfs(EDGES.shared(comm), ROOT).write(f"{tmp_path}/{name}")
    before = contents()
    result = sq.bfs(Edges(np.array([*"abcde"]), np.array([*"bcde", "z z"])).shared(comm), "a")
    descriptors = "/proc/self/fd" if has_unnamed_files else f"{tmp_path}/absent"
    with patch("sesqui.io.atomic._OWN_DESCRIPTORS", descriptors), pytest.raises(sq.InputError, match="z z"):
        result.write(f"{tmp_path}/{name}")
    assert contents() == before


@on_ranks(3)
def test_a_bad_line_in_the_second_ranks_share(comm, tmp_path):
    path = tmp_path / "edges.csv"
    once(comm, lambda: path.write_text("src,dst\n" + "1,2\n" * 50_000 + "3,\n" + "1,2\n" * 50_000))
    with pytest.raises(sq.InputError, match=r"edges\.csv.*50,?002"):
        sq.pagerank(sq.read(path, comm=comm))
    _assert_usable(comm)


@on_ranks(3)
def test_bad_input_is_raised_on_every_rank(comm):
    with pytest.raises(sq.InputError, match="12345"):
        sq.bfs(EDGES.shared(comm), 12345)
    with pytest.raises(sq.InputError, match="from 2 to 3"):
        sq.sssp(Edges(np.arange(4), np.arange(1, 5), np.array([1.0, 1, -1, 1])).shared(comm), 0)
    with pytest.raises(sq.InputError, match="NaN"):
        sq.from_edges([1], [2], [np.nan if comm.rank == 2 else 1.0], comm=comm)
    with pytest.raises(sq.InputError, match="disagree"):
        sq.from_edges([1], [2], directed=comm.rank == 1, comm=comm)
    with pytest.raises(sq.InputError, match="2x2"):
        EDGES.shared(comm, grid="2x2")
    _assert_usable(comm)


def _fail_at_one_vertex(v, total, run):
    if v.number == 399 and run.round == 2:
        raise ArithmeticError("in the program")
    return True


@on_ranks(3)
@pytest.mark.parametrize("placement", PLACEMENTS)
def test_an_exception_inside_a_program_on_one_rank(comm, placement):
    program = Program(
        state={"value": np.float64(0)},
        message=np.float64,
        combine=SUM,
        scatter=lambda v, run: v.value,
        apply=_fail_at_one_vertex,
        always_active=True,
    )
    graph = EDGES._replace(vertices=list(range(400))).shared(comm, placement=placement, **THRESHOLDS)
    with pytest.raises(ArithmeticError, match="in the program"), graph.in_use():
        run_program(graph, program, rounds=5)
    assert_same(sq.bfs(graph, ROOT), lambda: sq.bfs(EDGES._replace(vertices=list(range(400))).alone(), ROOT))


@on_ranks(2)
def test_ranks_that_see_different_files_are_refused(comm, tmp_path):
    (file := tmp_path / f"copy{comm.rank}.txt").write_text("1 2\n" + "2 3\n" * comm.rank)
    with pytest.raises(sq.InputError, match="ranks"):
        sq.read(file, comm=comm)
