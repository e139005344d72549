"""This rank's GPU: finding it, what stays on it, and launching kernels."""

import socket
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.cuda.arguments import Layout, Record, as_argument, flattened
from sesqui.runtime.cuda.linking import NativeKernel, SimulatedKernel
from sesqui.runtime.cuda.memory import Buffer, Landings, Scratch
from sesqui.runtime.cuda.primitives import grid_size, thread_index
from sesqui.runtime.errors import InputError
from sesqui.runtime.extras import missing_extra
from sesqui.runtime.primitives import load, store

T = TypeVar("T")

_LEAST_CAPABILITY = (7, 5)
_BLOCKS_PER_PROCESSOR = 32  # Several times what fits at once, so that the hardware evens out unequal blocks.


class Geometry(NamedTuple):
    warp: int
    block: int
    hub_degree: int
    """A row with this many edges gets a block, one with at least `warp` a warp, and a shorter one a thread."""
    most_blocks: int


def geometry_of(processors: int) -> Geometry:
    return Geometry(warp=32, block=256, hub_degree=4096, most_blocks=processors * _BLOCKS_PER_PROCESSOR)


_SIMULATED = Geometry(warp=4, block=8, hub_degree=12, most_blocks=2)  # Each thread is one of Python's there.


class DeviceKernel:
    """A plain function that every thread of a grid runs, with values for its late-bound globals."""

    def __init__(self, function: Callable[..., None], bindings: Mapping[str, Any] | None = None) -> None:
        self.function, self.bindings = function, bindings or {}
        self.compiled: dict[tuple[Device, Geometry, Layout], NativeKernel | SimulatedKernel] = {}


class Launch:
    """A kernel with its arguments, ready to start any number of times."""

    def __init__(self, device: "Device", kernel: DeviceKernel, arguments: tuple[Any, ...]) -> None:
        self._geometry, self._arguments = device.geometry, arguments
        self._words: list[int] = []
        self._records: list[tuple[int, Record]] = []
        key = device, device.geometry, flattened(arguments, self._words, self._records)
        if (compiled := kernel.compiled.get(key)) is None:
            target = SimulatedKernel if device.is_simulated else NativeKernel
            bindings = {**kernel.bindings, **device.geometry._asdict()}
            compiled = kernel.compiled[key] = target(kernel.function, bindings, key[2])
        self._compiled = compiled

    def __call__(self, threads: int) -> None:
        """Start it, and do not wait. `threads` says how many would have work."""
        for at, record in self._records:
            self._words[at : at + len(record.words)] = record.words.tolist()
        wanted = 1 << (max(threads - 1, 0) // self._geometry.block).bit_length()  # Few sizes, each configured once.
        self._compiled.launch(min(wanted, self._geometry.most_blocks), self._words, self._arguments)


@DeviceKernel
def _fill(count: int, item: Any, array: Any) -> None:
    for at in range(thread_index(), count, grid_size()):
        store(array, at, item)


@DeviceKernel
def _take(count: int, values: Any, indices: Any, taken: Any) -> None:
    for at in range(thread_index(), count, grid_size()):
        store(taken, at, load(values, load(indices, at)))


class Device:
    def __init__(self, cuda: Any, index: int) -> None:
        self._cuda, self._index, self.is_simulated = cuda, index, bool(cuda.config.ENABLE_CUDASIM)
        self.name, self.geometry = "the CUDA simulator", _SIMULATED
        if not self.is_simulated:
            gpu = cuda.gpus[index]
            self.name = gpu.name
            self.geometry = geometry_of(gpu.MULTIPROCESSOR_COUNT)
            if tuple(gpu.compute_capability) < _LEAST_CAPABILITY:
                raise InputError(f"{self.name} is older than compute capability 7.5: use the device cpu")
        self._turn, self._landings = threading.RLock(), Landings(cuda)
        self._kept: dict[int, dict[Any, Any]] = {}
        self._scratches: weakref.WeakSet[Scratch] = weakref.WeakSet()
        self._refused_bytes = 0

    @contextmanager
    def in_use(self, owner: object) -> Iterator[Scratch]:
        """Calls take turns. The scratch stays on the device for as long as `owner` lives."""
        with self._turn:
            scratch = self.kept(owner, "scratch", lambda: Scratch(self.empty))
            self._scratches.add(scratch)
            try:
                if (current := self._cuda.gpus.current) is None or current.id != self._index:
                    self._cuda.select_device(self._index)
                yield scratch
            except Exception as error:
                if not _is_out_of_memory(error):
                    raise
                raise InputError(self._lack_of_memory()) from None
            finally:
                scratch.take_back()

    def _lack_of_memory(self) -> str:
        refused, self._refused_bytes = self._refused_bytes, 0
        cause = ""
        if refused:
            free, total = self._cuda.current_context().get_memory_info()
            cause = f" (it refused {refused / 1e6:,.1f} MB more, with {free / 1e6:,.0f} of {total / 1e6:,.0f} MB free)"
        return (
            f"{self.name} has too little memory for this graph{cause}: "
            "drop other graphs, spread it over more ranks with a GPU each, or use the device cpu"
        )

    def empty(self, count: int, dtype: Any) -> Buffer:
        dtype = np.dtype(dtype)
        try:
            return Buffer(self._cuda, count, dtype)
        except Exception as error:
            if not _is_out_of_memory(error):
                raise
        for scratch in self._scratches:
            scratch.idle.clear()
        self._refused_bytes = count * dtype.itemsize
        buffer = Buffer(self._cuda, count, dtype)
        self._refused_bytes = 0
        return buffer

    def kept(self, owner: object, name: Any, make: Callable[[], T]) -> T:
        """`make()`, called once for as long as `owner` lives. The value must not refer to its owner."""
        if id(owner) not in self._kept:
            self._kept[id(owner)] = {}
            weakref.finalize(owner, self._kept.pop, id(owner))
        of_owner = self._kept[id(owner)]
        if name not in of_owner:
            of_owner[name] = make()
        return cast(T, of_owner[name])

    def copy_of(self, array: Array) -> Buffer:
        return self.empty(len(array), array.dtype).write(array)

    def resident(self, array: Array) -> Buffer:
        """The copy of an array that never changes, which stays for as long as the array lives."""
        return self.kept(array, "copy", lambda: self.copy_of(array))

    def launch(self, kernel: DeviceKernel, *arguments: Any) -> Launch:
        return Launch(self, kernel, arguments)

    def fill(self, buffer: Buffer, item: Any) -> Buffer:
        """`item` is a NumPy scalar of the buffer's type."""
        if len(set(item.tobytes())) == 1:
            return buffer.set_bytes(item.tobytes()[0])
        self.launch(_fill, buffer.count, as_argument(item), buffer)(buffer.count)
        return buffer

    def take(self, values: Buffer, indices: Buffer, taken: Buffer, count: int) -> Buffer:
        """Put `values[indices[:count]]` into `taken`."""
        self.launch(_take, count, values, indices, taken)(count)
        return taken

    def result(self, buffer: Buffer) -> Array:
        """A copy on the host for the user to keep."""
        return buffer.read(self._landings.empty(buffer.count, buffer.dtype))


def _is_out_of_memory(error: Exception) -> bool:
    """Numba and NVIDIA's bindings each have an error of their own for it."""
    return "CUDA_ERROR_OUT_OF_MEMORY" in str(error)


@cache
def _driver() -> Any:
    try:
        from numba import cuda
    except ImportError as error:
        raise missing_extra("the device cuda", "cuda", f"The import failed: {error}") from None
    if getattr(cuda, "implementation", None) != "NVIDIA":  # Numba has a target of that name, which is deprecated.
        raise missing_extra("the device cuda", "cuda")
    if not cuda.is_available() or not len(cuda.gpus):
        cause = " ".join((cuda.cuda_error() or "no GPU is visible, or the compiler NVVM is missing").split())
        raise InputError(
            f"the device cuda needs an NVIDIA GPU ({cause.rstrip('.')}): "
            "check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the device cpu"
        )
    return cuda


_device = cache(Device)


def device_of(cluster: Cluster) -> Device:
    """Collective. The ranks of a host take its GPUs in turn; a process alone takes the current one."""
    cuda = _driver()
    if cluster.size == 1:
        return _device(cuda, 0 if (current := cuda.gpus.current) is None else int(current.id))
    hosts = cluster.all_gather(socket.gethostname())
    return _device(cuda, hosts[: cluster.rank].count(hosts[cluster.rank]) % len(cuda.gpus))
