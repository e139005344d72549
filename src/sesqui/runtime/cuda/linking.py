"""Linking a plain function, with all that it calls, into a kernel for the device or for the simulator."""

import hashlib
import re
import warnings
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

from sesqui.runtime.cuda.arguments import Layout
from sesqui.runtime.jit import Linker, Primitive, late_bound
from sesqui.runtime.progress import activity, compile_clock

body = late_bound("body")
unpack = late_bound("unpack")


class DeviceCompileError(RuntimeError):
    """The device's compiler refused a kernel."""


def _entry(words: Any) -> None:
    body(*unpack(words))


@cache
def _own_source() -> str:
    sources = (Path(__file__).with_name(name).read_bytes() for name in ("native.py", "ufuncs.py"))
    return hashlib.blake2b(b"".join(sources), digest_size=4).hexdigest()


_native_functions: dict[tuple[str, bool], Any] = {}


class _NativeLinker(Linker):
    def operation(self, name: str) -> Any:
        from sesqui.runtime.cuda import native

        return getattr(native, name)

    def wrapped(self, clone: FunctionType, is_entry: bool) -> Any:
        clone.__qualname__ += _own_source()
        return clone if is_entry else self.operation("inlined")(clone)


class _SimulatedLinker(Linker):
    def operation(self, name: str) -> Any:
        from sesqui.runtime.cuda import simulated

        return getattr(simulated, name)

    def wrapped(self, clone: FunctionType, is_entry: bool) -> Any:
        return clone


def entry_point(function: Callable[..., None], bindings: Mapping[str, Any], layout: Layout) -> tuple[Any, Any]:
    """What numba-cuda compiles: a function of one flat tuple, and its signature. This needs no GPU."""
    from sesqui.runtime.cuda.native import signature_of

    whole = {**bindings, "body": function, "unpack": Primitive("unpacker", (layout,))}
    entry = _NativeLinker(whole, _native_functions).entry_point(_entry)  # type: ignore[arg-type]
    return entry, signature_of(layout)


class NativeKernel:
    """Compiled, or loaded from Numba's cache, for the present device."""

    def __init__(self, function: Callable[..., None], bindings: Mapping[str, Any], layout: Layout) -> None:
        from numba import cuda

        with compile_clock.running(), activity("Compiling or loading kernels (kept for later runs)"):
            entry, signature = entry_point(function, bindings, layout)
            try:
                self._dispatcher = cuda.jit(signature, lto=False, cache=_can_be_cached(entry))(entry)
            except Exception as error:  # Numba, NVVM and the linker refuse with errors of many types.
                if isinstance(error, OSError | MemoryError) or "CUDA_ERROR_" in str(error):
                    raise
                raise DeviceCompileError(_cause_of(error)) from error
            compile_clock.compiled += self._dispatcher.stats.cache_misses.total()
        self._block = bindings["block"]
        self._by_blocks: dict[int, Callable[..., None]] = {}

    def launch(self, blocks: int, words: list[int], arguments: tuple[Any, ...]) -> None:
        if blocks not in self._by_blocks:
            self._by_blocks[blocks] = self._launcher(blocks)
        self._by_blocks[blocks](*words)

    def _launcher(self, blocks: int) -> Callable[..., None]:
        """The call that numba-cuda's own launch ends in. What comes before it would double the cost of a round."""
        from cuda.core import LaunchConfig, launch  # type: ignore[import-untyped]

        with warnings.catch_warnings(action="ignore"):  # That a small round does not fill the device.
            stream = self._dispatcher[blocks, self._block].stream
        (compiled,) = self._dispatcher.overloads.values()
        config = LaunchConfig(grid=(blocks, 1, 1), block=(self._block, 1, 1), shmem_size=0)
        return partial(launch, stream, config, compiled.library.get_cufunc().kernel)


class SimulatedKernel:
    """Run as plain Python, with a thread for each of the device's."""

    def __init__(self, function: Callable[..., None], bindings: Mapping[str, Any], layout: Layout) -> None:
        self._function = _SimulatedLinker(bindings).callee(function)
        self._warp, self._block = bindings["warp"], bindings["block"]

    def launch(self, blocks: int, words: list[int], arguments: tuple[Any, ...]) -> None:
        from sesqui.runtime.cuda.simulated import launch

        launch(self._function, blocks, self._block, self._warp, arguments)


def _can_be_cached(entry: FunctionType) -> bool:
    from numba import cuda

    try:
        cuda.jit(entry, cache=True)
    except RuntimeError:  # No folder is writable.
        return False
    return True


def _cause_of(error: Exception) -> str:
    report = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = re.split(r"ptxas error\s*:", report, maxsplit=1)[-1].splitlines()
    return next((line.strip() for line in lines if line.strip() and "Failed in" not in line), repr(error))
