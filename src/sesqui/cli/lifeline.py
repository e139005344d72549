"""A socket between `sesqui --ranks N` and each of its ranks.

Over it a rank gets the command's own standard streams, so that terminals and pipes work as they do on one machine,
and reports its exit status. When either end dies, however it dies, the other sees the line close.
"""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

ADDRESS = "SESQUI_LIFELINE"
_STREAMS = (0, 1, 2)
_SECONDS_TO_CLEAN_UP = 1.0

_line: socket.socket | None = None


def hand_over_streams(line: socket.socket) -> None:
    socket.send_fds(line, [b"\0"], _STREAMS)


def remove(address: str) -> None:
    with suppress(OSError):
        os.unlink(address)
        os.rmdir(os.path.dirname(address))


def is_attached() -> bool:
    return _line is not None


def attach(rank: int) -> None:
    """Does nothing unless `--ranks` started this process."""
    global _line
    if (address := os.environ.pop(ADDRESS, None)) is None:
        return
    _line = socket.socket(socket.AF_UNIX)
    try:
        _line.connect(address)
        streams = socket.recv_fds(_line, 1, len(_STREAMS))[1]
    except OSError:
        streams = []
    if not streams:  # The command is gone already.
        remove(address)
        os._exit(128 + signal.SIGTERM)
    for received, stream in zip(streams, _STREAMS, strict=True):
        os.dup2(received, stream)
        os.close(received)
    sys.stdout.reconfigure(line_buffering=os.isatty(1))  # type: ignore[union-attr]
    threading.Thread(target=_end_with_the_command, args=(_line, address, rank), daemon=True).start()


def report(status: int) -> None:
    if _line is not None:
        with suppress(OSError):
            _line.send(bytes([status]))


def _end_with_the_command(line: socket.socket, address: str, rank: int) -> None:
    with suppress(OSError):
        line.recv(1)
    remove(address)
    if rank == 0:  # It goes first, since it may have to clean up, and mpiexec kills all once one has gone.
        os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SECONDS_TO_CLEAN_UP)
    os._exit(128 + signal.SIGTERM)
