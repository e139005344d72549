"""Run a test on real MPI ranks. All tests of a pytest process share one `mpiexec` launch.

    @on_ranks(2, 3)
    @pytest.mark.parametrize("directed", [True, False])
    def test_something(comm, tmp_path, directed):
        ...  # Runs on every rank of `comm`. The other arguments arrive pickled.

A test that fails or hangs ends the launch, and the next test starts a new one.
"""

import atexit
import importlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache, wraps
from importlib.util import find_spec
from multiprocessing.connection import Connection, wait
from pathlib import Path

import pytest

from sesqui.runtime.launchers import find_mpiexec, local_launch

MOST_RANKS = 6
TIMEOUT = 180  # One test may have to compile every kernel.
MPIEXEC = find_mpiexec()
needs_mpi = pytest.mark.skipif(not (MPIEXEC and find_spec("mpi4py")), reason="needs mpi4py and an mpiexec")


def on_ranks(*sizes):
    def decorate(test):
        @wraps(test)
        def run(comm, **arguments):
            __tracebackhide__ = True
            if failure := _launch().run(comm, test, arguments):
                pytest.fail(failure, pytrace=False)

        return needs_mpi(pytest.mark.parametrize("comm", sizes, ids="{}ranks".format)(run))

    return decorate


def is_writing(pid, folder):
    """Whether the process has put a megabyte into a draft in the folder. On Linux a draft has no name."""
    with suppress(OSError):
        for path in [*folder.iterdir(), *Path(f"/proc/{pid}").glob("fd/*")]:
            target = Path(os.path.realpath(path))
            if target.parent == folder and target.name[0] in ".#" and path.stat().st_size > 1e6:
                return True
    return False


class _Launch:
    def __init__(self):
        words, environment = local_launch(MPIEXEC, MOST_RANKS)
        with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address := f"{folder}/ranks")
            listener.listen()
            listener.settimeout(TIMEOUT)
            self.process = subprocess.Popen([*words, __file__, address], env=environment, stdin=subprocess.DEVNULL)
            atexit.register(self.end)
            self.ranks = [Connection(listener.accept()[0].detach()) for _ in range(MOST_RANKS)]
        self.ranks.sort(key=Connection.recv)

    def run(self, size, test, arguments):
        """What went wrong, if anything."""
        failure = "interrupted"
        try:
            for rank in self.ranks[:size]:
                rank.send(sys.path)
                rank.send((size, test.__module__, test.__name__, arguments))
            failure = self._first_failure(self.ranks[:size])
        finally:
            if failure:
                self.end()
        return failure

    def _first_failure(self, running):
        deadline = time.monotonic() + TIMEOUT
        while running:
            if not (finished := wait(running, max(0, deadline - time.monotonic()))):
                return f"ranks {[self.ranks.index(rank) for rank in running]} still ran after {TIMEOUT} s"
            for rank in finished:
                running.remove(rank)
                try:
                    failure = rank.recv()
                except (EOFError, ConnectionError):
                    failure = "the process died"
                if failure:
                    return f"On rank {self.ranks.index(rank)}:\n{failure}"
        return None

    def end(self):
        _launch.cache_clear()
        self.process.terminate()
        self.process.wait()


_launch = cache(_Launch)


def _serve(address):
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    first = {size: world.Split(world.rank < size) for size in range(1, world.size + 1)}
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(address)
        orders = Connection(client.detach())
    orders.send(world.rank)
    while True:
        try:
            sys.path[:] = orders.recv()
        except EOFError:
            os._exit(0)
        try:
            size, module, name, arguments = orders.recv()
            getattr(importlib.import_module(module), name).__wrapped__(comm=first[size], **arguments)
            orders.send(None)
        except BaseException:
            failure = pytest.ExceptionInfo.from_current()
            orders.send(str(failure.getrepr(style="short", showlocals=True, tbfilter=lambda f: f.traceback[1:])))


if __name__ == "__main__":
    _serve(sys.argv[1])
