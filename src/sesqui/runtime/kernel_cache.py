"""Numba's cache on disk, with the lock that it lacks and without the imports that only compiling needs."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from sesqui.runtime.progress import activity, compile_clock


def cached_on_disk(dispatcher: Any, is_all_ours: bool) -> Any:
    """One process compiles, and the rest load."""
    turn: Callable[[], AbstractContextManager[Any]] = nullcontext
    # With no writable folder, or in a bare source tree without filelock, every process compiles for itself.
    with suppress(RuntimeError, ImportError):
        from filelock import FileLock

        dispatcher.enable_caching()
        path = Path(dispatcher.stats.cache_path, f"{dispatcher.py_func.__qualname__}.lock")

        def turn() -> AbstractContextManager[Any]:  # A new lock each time, since a fork may not use its parent's.
            return FileLock(path).acquire(poll_interval=0.002)

        if is_all_ours:
            _load_without_refresh(dispatcher)
    compile_or_load = dispatcher.compile

    def compile_in_turn(signature: Any) -> Any:
        with compile_clock.running(), activity("Compiling or loading kernels (kept for later runs)"), turn():
            misses = dispatcher.stats.cache_misses.total()
            entry = compile_or_load(signature)
            compile_clock.compiled += dispatcher.stats.cache_misses.total() - misses
            return entry

    dispatcher.compile = compile_in_turn
    return dispatcher


def _load_without_refresh(dispatcher: Any) -> None:
    """Before it loads, Numba imports all that it can compile, SciPy too, which is a third of a small run.

    Our kernels call nothing that those imports register. A user's function might.
    """
    with suppress(AttributeError):  # These names are private, so another Numba may lack them.
        dispatcher._cache.load_overload = dispatcher._cache._load_overload
