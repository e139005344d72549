"""The command on ranks, as real processes: starting, printing, failing and being killed."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from on_ranks import MPIEXEC, TIMEOUT, is_writing, needs_mpi

from sesqui.runtime.launchers import Task, launched_task, local_launch

pytestmark = needs_mpi
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds the ranks in /proc")

DEPTHS = "id,depth\n1,0\n2,1\n3,2\n4,\n"
BFS = "bfs edges.csv --root 1"
HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"
each_start = pytest.mark.parametrize("start", ["--ranks", "mpiexec"])


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    """The working folder. Whatever happens, the command must leave it as it is, but for a whole output."""
    (tmp_path / "edges.csv").write_text("src,dst\n1,2\n2,3\n4,1\n")
    (tmp_path / "out.csv").write_text("earlier")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmp")))
    return tmp_path


@pytest.fixture
def sabotage(tmp_path_factory, monkeypatch):
    """Have each new Python run some code first; with `rank`, only on that rank."""

    def install(code, rank=None):
        place = tmp_path_factory.mktemp("site")
        guard = "True" if rank is None else f"launched_task() and launched_task().rank == {rank}"
        lines = ["import os, sys, time", "from sesqui.runtime.launchers import launched_task"]
        (place / "sitecustomize.py").write_text("\n".join([*lines, f"if {guard}: exec({code!r})"]))
        monkeypatch.setenv("PYTHONPATH", str(place), prepend=os.pathsep)

    return install


def processes():
    """Those of this test, by the TMPDIR that they inherit; each with its environment."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            environment = path.read_bytes().split(b"\0")
            if f"TMPDIR={os.environ['TMPDIR']}".encode() in environment:
                found[int(path.parent.name)] = environment
    return found


def pid_of(rank):
    names = {f"{name}={rank}".encode() for name in ("PMI_RANK", "OMPI_COMM_WORLD_RANK")}
    return next((pid for pid, environment in processes().items() if names & set(environment)), None)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def started(line, start=None, ranks=2, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
    python, environment = local_launch(MPIEXEC, ranks) if start == "mpiexec" else ([sys.executable], None)
    words = [*python, "-m", "sesqui", *line.split(), *(["--ranks", str(ranks)] if start == "--ranks" else [])]
    with subprocess.Popen(
        words,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores Ctrl-C.
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def run(*arguments, **options):
    with started(*arguments, **options) as process:
        out, errors = process.communicate(timeout=TIMEOUT)
        return process.returncode, out, errors


def assert_nothing_is_left():
    wait_until(lambda: not processes())
    assert sorted(os.listdir()) == ["edges.csv", "out.csv"]
    assert Path("out.csv").read_text() == "earlier"
    assert not list(Path(os.environ["TMPDIR"]).glob("sesqui*"))


@each_start
def test_a_pipe_gets_the_table_once(start):
    assert run(f"{BFS} --stats s.json --grid 2x1 --placement 1.5d --routing relay", start) == (0, DEPTHS, "")
    stats = json.loads(Path("s.json").read_text())
    assert [stats[fact] for fact in ("ranks", "grid", "placement", "routing")] == [2, "2x1", "1.5d", "relay"]


def test_a_folder_of_parts_and_one_summary():
    status, out, errors = run(f"{BFS} --verify -o depths/", "--ranks", 3)
    assert (status, out, errors.count("Wrote depths/")) == (0, "", 1)
    assert len(os.listdir("depths")) == 3
    assert pq.read_table("depths")["depth"].to_pylist() == [0, 1, 2, None]


def test_info_speaks_once():
    status, out, _ = run("info edges.csv", "--ranks")
    assert (status, out.count("mean degree")) == (0, 1)


def test_generate_runs_once():
    status, out, _ = run("generate grid --side 3 --keep 1", "mpiexec")
    assert (status, len(out.splitlines())) == (0, 1 + 12)


def test_a_terminal_gets_progress_and_a_summary(monkeypatch, sabotage):
    monkeypatch.setenv("TERM", "xterm")
    sabotage("import sesqui; read = sesqui.read; sesqui.read = lambda *a, **k: time.sleep(1.5) or read(*a, **k)", 1)
    (screen, terminal), shown = pty.openpty(), b""
    with started(BFS, "--ranks", stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError), open(screen, "rb", 0) as reader:
            while more := reader.read(4096):
                shown += more
        assert process.wait() == 0
    assert [shown.decode().count(text) for text in ("Farthest", HIDE_CURSOR, SHOW_CURSOR, "id,depth")] == [1, 1, 1, 0]


def test_a_closed_pipe_ends_the_job_quietly(folder):
    (folder / "edges.csv").write_text("src,dst\n" + "".join(f"1,{vertex}\n" for vertex in range(100_000)))
    with started(BFS, "--ranks") as process:
        assert process.stdout.readline() == "id,depth\n"
        process.stdout.close()
        assert (process.wait(TIMEOUT), process.stderr.read()) == (0, "")


def test_ranks_on_a_cold_cache_compile_each_kernel_once(monkeypatch, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(cache))
    assert run(f"{BFS} --stats s.json", "--ranks", 3) == (0, DEPTHS, "")
    assert json.loads(Path("s.json").read_text())["kernels_compiled"] == len(list(cache.rglob("*.nbc"))) > 0


@each_start
def test_a_bad_line_in_the_second_ranks_share(folder, start):
    (folder / "edges.csv").write_text("src,dst\n" + "1,2\n" * 100_000 + "3,\n")
    status, out, errors = run(f"{BFS} -o out.csv", start)
    assert (status, out, errors.count("Error: edges.csv"), errors.count("Traceback")) == (2, "", 1, 0)
    assert_nothing_is_left()


@pytest.mark.parametrize(
    ("line", "cause"), [(f"{BFS} -o no/out.csv", "no folder"), ("bfs edges.csv", "Missing option")]
)
def test_a_wrong_command_line_is_explained_once(line, cause):
    status, out, errors = run(line, "mpiexec")
    assert (status, out, errors.count(cause)) == (2, "", 1)


def test_a_wrong_answer_fails_its_check(sabotage):
    sabotage("from sesqui.graph.shard import Masters as M; f = M.to_id_order; "
             "M.to_id_order = lambda *a: (x := f(*a)) + (x.dtype == 'int32')", 1)  # fmt: skip
    status, _, errors = run(f"{BFS} --verify -o out.csv", "--ranks")
    assert (status, errors.count("failed its check")) == (1, 1)
    assert_nothing_is_left()


def test_a_bug_outside_the_engine_on_one_rank(sabotage):
    sabotage("import sesqui; sesqui.read = lambda *a, **k: 1 / 0", 1)
    status, _, errors = run(f"{BFS} -o out.csv", "--ranks", 3)
    assert (status, errors.count("ZeroDivisionError"), errors.count("Raised on rank 1")) == (1, 1, 1)
    assert_nothing_is_left()


@each_start
def test_failed_ranks_do_not_wait_for_one_that_is_busy(sabotage, start):
    sabotage("import sesqui.graph.opening as o; o.open_edges = lambda *a, **k: time.sleep(1000)", 0)
    status, _, errors = run("bfs absent.csv --root 1", start, 3)
    assert (status, errors.count("absent.csv")) == (2, 1)
    assert_nothing_is_left()


@needs_proc
@pytest.mark.parametrize(
    ("start", "victim", "number", "expected"),
    [
        ("--ranks", 0, signal.SIGKILL, 137),
        ("--ranks", 1, signal.SIGKILL, 137),
        ("--ranks", "command", signal.SIGKILL, -signal.SIGKILL),
        ("--ranks", "command", signal.SIGINT, 130),
        ("mpiexec", "command", signal.SIGINT, None),
        ("mpiexec", 1, signal.SIGKILL, None),
    ],
)
def test_a_signal_while_writing_leaves_nothing(folder, sabotage, start, victim, number, expected):
    stall = "lambda file, *a: (file.write(bytes(2_000_000)), time.sleep(1000))"
    sabotage(f"import sesqui.io.writers as w; w._write_delimited = {stall}", 0)
    with started(f"{BFS} -o out.csv", start) as process:
        wait_until(lambda: process.poll() is not None or is_writing(pid_of(0), folder))
        os.kill(process.pid if victim == "command" else pid_of(victim), number)
        errors = process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == expected if expected else process.returncode != 0
    assert (errors.count("memory ran out"), errors.count("Traceback")) == (expected == 137, 0)
    assert_nothing_is_left()


def test_without_mpi4py(sabotage):
    sabotage("sys.modules['mpi4py'] = None")
    assert run(BFS) == (0, DEPTHS, "")
    for start in ("--ranks", "mpiexec"):
        status, out, errors = run(BFS, start)
        assert (status, out, errors.count('pip install ".[mpi]"')) == (2, "", 1)


def test_tasks_that_mpi_does_not_know_of_stop(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    outcomes = []
    for task in "01":
        monkeypatch.setenv("SLURM_PROCID", task)
        status, out, errors = run(BFS)
        outcomes.append((status, out, errors.count("started 2 tasks, but MPI sees 1")))
    assert outcomes == [(2, "", 1), (2, "", 0)]


def test_tasks_with_different_inputs_are_not_mixed():
    Path("other.csv").write_text("src,dst\n1,2\n2,7\n7,8\n")
    second = f": -n 1 {sys.executable} -m sesqui bfs other.csv --root 1"
    status, out, errors = run(f"{BFS} {second}", "mpiexec", ranks=1)
    assert (status, out, errors.count("command lines differ")) == (2, "", 1)


def test_a_temporary_folder_too_deep_for_a_socket(monkeypatch):
    (deep := Path(os.environ["TMPDIR"], "deep" * 30)).mkdir()
    monkeypatch.setenv("TMPDIR", str(deep))
    status, _, errors = run("info absent.csv", "--ranks")
    assert (status, errors.count("absent.csv")) == (2, 1)


def test_ranks_do_not_inherit_an_outer_launchers_count(monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "1")
    assert "OMPI_COMM_WORLD_SIZE" not in local_launch(MPIEXEC, 2)[1]


BATCH_SCRIPT = {"SLURM_JOB_ID": "1", "SLURM_NTASKS": "8", "SLURM_NPROCS": "8", "SLURM_PROCID": "0"}


@pytest.mark.parametrize(
    ("variables", "task"),
    [
        (BATCH_SCRIPT, None),
        (BATCH_SCRIPT | {"SLURM_STEP_NUM_TASKS": "1"}, None),
        (BATCH_SCRIPT | {"SLURM_STEP_NUM_TASKS": "8", "SLURM_PTY_PORT": "1"}, None),
        (BATCH_SCRIPT | {"SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "3"}, Task(3, 8)),
        (BATCH_SCRIPT | {"SLURM_STEP_NUM_TASKS": "2", "PMI_RANK": "5", "PMI_SIZE": "8"}, Task(5, 8)),
        ({"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"}, Task(1, 2)),
        ({"PMIX_RANK": "1"}, Task(1, None)),
    ],
)
def test_what_launchers_say(monkeypatch, variables, task):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert launched_task() == task
