"""Timing a call."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any, TypeVar

from sesqui.runtime.progress import compile_clock

R = TypeVar("R")

_MOST_SECONDS_WORTH_REPEATING = 2
_MOST_TRIALS = 25
_SECONDS_OF_TRIALS = 0.1


def timed(call: Callable[[], R], trials: int = 1) -> tuple[float, R]:
    """The median seconds, and the last answer."""
    times = []
    for _ in range(trials):
        began = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - began)
    return median(times), answer


def timed_after_first(call: Callable[[], R], trials: int) -> tuple[float, R]:
    """The median seconds after a first call, which may compile; and that call's answer. Later ones are dropped."""

    def without_answer() -> None:
        call()

    answer = call()
    return timed(without_answer, trials)[0], answer


def warm_seconds(call: Callable[[], Any], comm: Any = None) -> float:
    """The median of a few calls after the first. A long first call stands, less its compiling, with its layouts."""

    def once() -> float:
        began = time.perf_counter() - compile_clock.seconds
        call()
        seconds = time.perf_counter() - compile_clock.seconds - began
        return seconds if comm is None else float(max(comm.allgather(seconds)))

    if (first := once()) > _MOST_SECONDS_WORTH_REPEATING:
        return first
    times = [once()]
    while len(times) < _MOST_TRIALS and sum(times) < _SECONDS_OF_TRIALS:
        times.append(once())
    return median(times)
