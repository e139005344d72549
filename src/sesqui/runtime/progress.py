"""What the engine is doing now, for whoever displays it, and how long each phase took."""

import resource
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

Phase = Literal["read", "build", "compile", "compute", "write", "verify"]


@dataclass(eq=False)
class Activity:
    """One piece of work. `total` is None where its size is not known beforehand."""

    label: str
    total: float | None = None
    done: float = 0


# Oldest first. A display polls this list, so reporting progress costs the engine one assignment.
under_way: list[Activity] = []


@contextmanager
def activity(label: str, total: float | None = None) -> Iterator[Activity]:
    entry = Activity(label, total)
    under_way.append(entry)
    try:
        yield entry
    finally:
        under_way.remove(entry)


class _CompileClock:
    """Wall time during which any thread was compiling or loading a kernel."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.compiled = 0
        self.has_failed = False
        """Whether the last attempt did."""
        self._one_at_a_time = threading.RLock()

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._one_at_a_time:
            began, before = time.perf_counter(), self.seconds
            try:
                self.has_failed = True
                yield
                self.has_failed = False
            finally:
                self.seconds = before + time.perf_counter() - began


compile_clock = _CompileClock()


class _WaitClock:
    """Wall time that this rank has spent on exchanges, and on waiting for other ranks."""

    def __init__(self) -> None:
        self.seconds = self._began = 0.0

    def __enter__(self) -> None:
        self._began = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds += time.perf_counter() - self._began


wait_clock = _WaitClock()


class Stopwatch:
    """Seconds per phase. A phase excludes the phases inside it, and compiling."""

    def __init__(self) -> None:
        self.seconds: dict[Phase, float] = {}

    @contextmanager
    def phase(self, name: Phase) -> Iterator[None]:
        began, counted = time.perf_counter(), sum(self.seconds.values())
        compiled_before = compile_clock.seconds - self.seconds.get("compile", 0.0)
        try:
            yield
        finally:
            self.seconds["compile"] = compile_clock.seconds - compiled_before
            inner = sum(self.seconds.values()) - counted
            self.seconds[name] = self.seconds.get(name, 0.0) + max(0.0, time.perf_counter() - began - inner)


def peak_bytes() -> int:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
