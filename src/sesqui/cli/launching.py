"""`--ranks N`: run this same command line on N ranks of this host, and stand in for them."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from selectors import EVENT_READ, DefaultSelector

from sesqui.cli import lifeline
from sesqui.cli.interrupts import unwinding
from sesqui.cli.terminal import say, show_error
from sesqui.runtime.extras import missing_extra
from sesqui.runtime.launchers import find_mpiexec, local_launch

BESIDE_A_SITE_MPI = "Where the site has its own MPI, install mpi4py alone"
_SECONDS_TO_END = 3
_LONGEST_SOCKET_FOLDER = 80  # A socket's whole path has about 100 bytes at most.
_KILLED = 128 + signal.SIGKILL
_ERASE_PROGRESS = "\r\x1b[2K\x1b[?25h"


def run_on_ranks(count: int) -> int:
    """The exit status."""
    has_mpi4py, mpiexec = find_spec("mpi4py") is not None, find_mpiexec()
    if not has_mpi4py or mpiexec is None:
        raise missing_extra("--ranks finds no mpiexec, and" if has_mpi4py else "--ranks", "mpi", BESIDE_A_SITE_MPI)
    words, environment = local_launch(mpiexec, count)
    with unwinding(), tempfile.TemporaryFile() as log:
        with _listening() as listener, ExitStack() as lines:
            launcher = subprocess.Popen(
                [*words, "-P", "-m", "sesqui", *sys.argv[1:]],
                env=environment | {lifeline.ADDRESS: listener.getsockname()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                close_fds=False,  # The output may be a descriptor, such as /dev/fd/63.
                start_new_session=True,  # Ctrl-C comes here alone, and reaches the ranks as their lines close.
            )
            statuses: list[int] = []
            try:
                _watch(launcher, listener, count, lines, statuses)
            finally:
                listener.close()
                lines.close()
                _await_end(launcher)
                if len(statuses) < count and sys.stderr.isatty():
                    print(_ERASE_PROGRESS, end="", file=sys.stderr, flush=True)
        if any(statuses) or len(statuses) == count:
            return max(statuses)
        log.seek(0)
        return _explain(launcher.returncode, log.read().decode(errors="replace"))


@contextmanager
def _listening() -> Iterator[socket.socket]:
    place = None if len(tempfile.gettempdirb()) <= _LONGEST_SOCKET_FOLDER else "/tmp"
    with tempfile.TemporaryDirectory(prefix="sesqui-", dir=place) as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(os.path.join(folder, "ranks"))
        listener.listen(socket.SOMAXCONN)
        yield listener


def _watch(
    launcher: subprocess.Popen[bytes], listener: socket.socket, count: int, lines: ExitStack, statuses: list[int]
) -> None:
    """Collect the ranks' exit statuses, until they or their launcher have ended."""
    attached, reported = 0, set()
    with DefaultSelector() as selector:
        selector.register(listener, EVENT_READ, listener)
        while attached < count or len(selector.get_map()) > 1:
            has_ended = launcher.poll() is not None
            if not (events := selector.select(0 if has_ended else 0.1)) and has_ended:
                return
            for line in (key.data for key, _ in events):
                if line is listener:
                    selector.register(line := lines.enter_context(listener.accept()[0]), EVENT_READ, line)
                    with suppress(ConnectionError):
                        lifeline.hand_over_streams(line)
                    if (attached := attached + 1) == count:
                        lifeline.remove(listener.getsockname())
                elif status := _next_byte(line):
                    statuses += status
                    reported.add(line)
                else:
                    selector.unregister(line)
                    if line not in reported:
                        _await_end(launcher)  # It learns why the rank died, and ends the others.


def _next_byte(line: socket.socket) -> bytes:
    try:
        return line.recv(1, socket.MSG_DONTWAIT)
    except OSError:
        return b""


def _await_end(launcher: subprocess.Popen[bytes]) -> None:
    for end in (launcher.terminate, launcher.kill):
        try:
            launcher.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            end()
    launcher.wait()


def _explain(status: int, log: str) -> int:
    """A rank ended without a word. MPICH gives a signal's number as its status, and Open MPI 128 more."""
    if status in (signal.SIGKILL, _KILLED):
        show_error(
            "a rank was killed (SIGKILL), most likely because memory ran out. "
            "Use a host with more memory, or several hosts under mpiexec or srun"
        )
        return _KILLED
    show_error(f"a rank crashed or could not start, and mpiexec ended with status {status}")
    for line in filter(str.strip, log.splitlines()):
        say(line)
    return status if status > 128 else os.EX_SOFTWARE
