"""One pool of threads for kernels and Arrow calls, which both release the GIL.

Work goes out in short tasks, so the calling thread is back in Python often enough to see Ctrl-C.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

from sesqui.runtime.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 1024
_LEAST_PER_TASK = 1 << 15
_MOST_PER_TASK = 1 << 23
_POLLS_BEFORE_SLEEPING = 2000

_chosen: ContextVar[int | None] = ContextVar("threads", default=None)


def _start_pool() -> None:
    """A pool thread does not fan out again."""
    global _pool
    _pool = ThreadPoolExecutor(MOST_THREADS, "sesqui", initializer=_chosen.set, initargs=(1,))


_pool: ThreadPoolExecutor
_start_pool()
os.register_at_fork(after_in_child=_start_pool)


def usable_cores() -> set[int]:
    """No more than a container's quota pays for, since a team that is throttled waits at every barrier."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    return set(sorted(cores)[: cores_of_quota(Path("/sys/fs/cgroup/cpu.max"))])


@cache
def cores_of_quota(cpu_max: Path) -> int | None:
    try:
        quota, period = map(int, cpu_max.read_text().split())
    except (OSError, ValueError):  # No such file, or "max".
        return None
    return -(-quota // period)


def thread_count() -> int:
    return _chosen.get() or len(usable_cores())


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Run the block on `count` threads; None keeps the present number."""
    if count is not None and not (isinstance(count, Integral) and 1 <= count <= MOST_THREADS):
        raise InputError(f"threads must be from 1 to {MOST_THREADS}, not {count!r}")
    token = _chosen.set(count or thread_count())
    try:
        yield
    finally:
        _chosen.reset(token)


def run_team(size: int, member: Callable[[int], R], call_off: Callable[[], object]) -> list[R]:
    """Call `member(0)` to `member(size - 1)` at the same time, the first on this thread.

    After an error or Ctrl-C, `call_off` must make the remaining members return soon.
    """

    def guarded(index: int) -> R:
        try:
            return member(index)
        except BaseException:
            call_off()
            raise

    others: list[Future[R]] = []
    try:
        others.extend(_pool.submit(guarded, index) for index in range(1, size))
        return [member(0), *(other.result() for other in others)]
    except BaseException:
        call_off()
        wait(others)
        raise


def run_tasks(task: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`task(item)` for every item, each taken by the next free thread. Results keep the items' order."""
    if len(items) <= 1 or thread_count() == 1:
        return [task(item) for item in items]
    waiting = deque(enumerate(items))
    results: list[Any] = [None] * len(items)

    def work(_: int) -> None:
        with use_threads(1):
            for index, item in drain(waiting):
                results[index] = task(item)

    run_team(min(thread_count(), len(items)), work, waiting.clear)
    return results


def drain(queue: deque[T]) -> Iterator[T]:
    """Take items from a queue that other threads take from too, until it is empty."""
    while True:
        try:
            yield queue.popleft()
        except IndexError:
            return


def split(count: int, item_cost: int = 1, tasks_per_thread: int = 4) -> list[tuple[int, int]]:
    """Cut 0..count into a few ranges per thread, each worth a task and none long enough to delay Ctrl-C."""
    if 0 < count * item_cost <= _LEAST_PER_TASK:
        return [(0, count)]
    threads = thread_count()
    even = -(-count * item_cost // (tasks_per_thread * threads if threads > 1 else 1))
    size = max(1, min(max(even, _LEAST_PER_TASK), _MOST_PER_TASK) // item_cost)
    size += -size % 64 if item_cost < 64 else 0  # Tasks over vertices never share a word of a bitmap.
    return list(pairwise([*range(0, count, size), count]))


def run_ranges(kernel: Callable[..., R], ranges: int | Sequence[tuple[int, int]], *arguments: Any) -> list[R]:
    """`kernel(start, stop, *arguments)` over the given ranges, or over 0..ranges cut by `split`."""
    pieces = ranges if isinstance(ranges, Sequence) else split(ranges)
    if len(pieces) == 1:
        return [kernel(*pieces[0], *arguments)]
    return run_tasks(lambda piece: kernel(*piece, *arguments), pieces)


def map_ahead(task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `task(item)` in order, while the pool works a bounded way ahead of the consumer."""
    threads = thread_count()
    if threads == 1:
        yield from map(task, items)
        return
    started: deque[Future[R]] = deque()
    try:
        for item in items:
            started.append(_pool.submit(task, item))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        wait(started)


def pauses() -> Iterator[None]:
    """For a polling loop: gives the core away between turns, and sleeps once the wait has grown long."""
    for _ in range(_POLLS_BEFORE_SLEEPING):
        os.sched_yield()
        yield
    while True:
        time.sleep(50e-6)
        yield
