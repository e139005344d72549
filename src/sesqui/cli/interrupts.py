"""Ending promptly on Ctrl-C or a request to terminate, with status 128 plus the signal's number.

Python raises KeyboardInterrupt only between bytecodes, and drops it inside LLVM's callbacks. So a thread
waits for the signal and ends the process itself, unless there is a half-written file to remove first.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from sesqui.cli.progress import display

_may_exit = threading.Lock()
_received = 0
_must_unwind = False


def install() -> None:
    wakeups, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _on_signal)
    sys.unraisablehook = _on_dropped_exception
    threading.Thread(target=_watch, args=(wakeups,), daemon=True).start()


@contextmanager
def unwinding() -> Iterator[None]:
    """In this block a signal raises KeyboardInterrupt, so that what it began is cleaned up."""
    global _must_unwind
    with _may_exit:
        try:
            _must_unwind = True
            if not _received:
                yield
        finally:
            _must_unwind = False
            if _received:
                _exit(_received)


def _on_signal(number: int, _frame: Any) -> None:
    global _received, _must_unwind
    _received = number
    if _must_unwind:
        _must_unwind = False  # A second Ctrl-C must not break off the cleaning.
        raise KeyboardInterrupt


def _on_dropped_exception(dropped: Any) -> None:
    if dropped.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _interrupt_again).start()
    else:
        sys.__unraisablehook__(dropped)


def _interrupt_again() -> None:
    global _must_unwind
    _must_unwind = True
    signal.raise_signal(_received)


def _watch(wakeups: int) -> None:
    number = os.read(wakeups, 1)[0]
    with _may_exit:
        _exit(number)


def _exit(number: int) -> NoReturn:
    try:
        display.hide()
    finally:
        os._exit(128 + number)
