"""What only a real process shows: its imports, its terminal, its pipes and its signals."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
from on_ranks import is_writing

SESQUI = [sys.executable, "-m", "sesqui"]
LONG_RUN = "generate kronecker --scale 21"
HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"


@contextmanager
def started(line, **streams):
    def heed_ctrl_c():  # A background job, as CI may be, ignores it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*SESQUI, *line.split()], preexec_fn=heed_ctrl_c, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def on_terminal(line, interrupt_at=None):
    """The exit status, and all that the command showed."""
    screen, terminal = pty.openpty()
    shown = b""
    with started(line, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        with suppress(OSError), open(screen, "rb", 0) as reader:
            while more := reader.read(4096):
                shown += more
                if interrupt_at and interrupt_at.encode() in shown:
                    process.send_signal(signal.SIGINT)
                    interrupt_at = None
        return process.wait(), shown.decode()


@pytest.fixture
def cold_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.mark.parametrize("line", ["--help", "pagerank --help", "generate grid --help", "--version"])
def test_help_imports_no_engine(monkeypatch, line):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    process = subprocess.run([*SESQUI, *line.split()], capture_output=True, text=True, check=True)
    imported = {entry.rpartition("|")[2].strip() for entry in process.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "pyarrow", "numpy"}


@pytest.mark.usefixtures("cold_cache")
def test_a_second_run_compiles_nothing(folder):
    def kernels_compiled():
        command = [*SESQUI, "pagerank", "edges.csv", "--stats", "s.json"]
        assert subprocess.run(command, capture_output=True, check=True).stderr == b""
        return json.loads((folder / "s.json").read_text())["kernels_compiled"]

    assert kernels_compiled() > 0
    assert kernels_compiled() == 0


def test_a_terminal_gets_a_summary_in_which_ids_stay_text(folder):
    (folder / "odd.csv").write_text("src,dst\n[red]a[/b],\x1b]0;title\x07\n:smile:,12345678\n")
    status, shown = on_terminal("pagerank odd.csv --undirected")
    assert status == 0
    for text in ("undirected, 4 vertices", "[red]a[/b]", r"\x1b]0;title\x07", ":smile:", "12345678", "0.25"):
        assert text in shown
    assert "\x1b]0;" not in shown
    assert "Traceback" not in shown


def test_a_terminal_is_not_flooded_with_generated_edges():
    status, shown = on_terminal(LONG_RUN)
    assert status == 2
    assert "-o" in shown


@pytest.mark.usefixtures("cold_cache")
def test_ctrl_c_while_compiling(folder):
    (folder / "out.csv").write_text("earlier")
    status, shown = on_terminal("sssp edges.csv --root a -o out.csv", interrupt_at="Compiling")
    assert status == 130
    assert "Traceback" not in shown
    assert shown.rindex(SHOW_CURSOR) > shown.rindex(HIDE_CURSOR)
    assert sorted(os.listdir()) == ["edges.csv", "out.csv"]
    assert (folder / "out.csv").read_text() == "earlier"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_leaves_the_earlier_output_alone(folder, number):
    (folder / "out.csv").write_text("earlier")
    with started(f"{LONG_RUN} -o out.csv", stderr=subprocess.PIPE) as process:
        while process.poll() is None and not is_writing(process.pid, folder):
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (128 + number, b"")
    assert sorted(os.listdir()) == ["edges.csv", "out.csv"]
    assert (folder / "out.csv").read_text() == "earlier"


def test_ctrl_c_that_a_callback_drops_is_raised_again():
    script = """
import ctypes, signal, time
from sesqui.cli import interrupts
signal.signal(signal.SIGINT, signal.SIG_DFL)
interrupts.install()
with interrupts.unwinding():
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
    for _ in range(2000):
        time.sleep(0.01)
    print("carried on", flush=True)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (process.returncode, process.stdout, process.stderr) == (130, b"", b"")


def test_a_closed_pipe_ends_the_run_quietly():
    with started(LONG_RUN, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"src,dst\n"
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, b"")
