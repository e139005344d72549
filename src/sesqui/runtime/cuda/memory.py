"""Device memory. Allocating it costs more than a round of most programs, so it is kept from call to call.

Copies and kernels all go through the default stream, so each sees what those before it wrote.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array

_LEAST_WORTH_PINNING = 1 << 20
_MOST_PINNED = 1 << 31


class Buffer:
    """An array on the device."""

    def __init__(self, cuda: Any, count: int, dtype: np.dtype[Any]) -> None:
        self.count, self.dtype, self._driver = count, dtype, cuda.cudadrv.driver
        self.memory = cuda.current_context().memalloc(max(count, 1) * dtype.itemsize)
        if isinstance(self.memory, np.ndarray):  # The simulator's. A kernel that counted on zeros would pass there.
            self.memory.fill(0xA5)
            self.address = 0
        else:
            self.address = self._driver.device_pointer(self.memory)

    def write(self, values: Array) -> "Buffer":
        """Replace the first items."""
        if values.dtype != self.dtype or len(values) > self.count:
            raise ValueError(f"{len(values)} of {values.dtype} do not fit a buffer of {self.count} of {self.dtype}")
        if len(values):
            self._driver.host_to_device(self.memory, np.ascontiguousarray(values).view(np.uint8), values.nbytes)
        return self

    def read(self, into: Array | None = None) -> Array:
        """The first items, once the kernels before have finished."""
        into = np.empty(self.count, self.dtype) if into is None else into
        if len(into):
            self._driver.device_to_host(into.view(np.uint8), self.memory, into.nbytes)
        return into

    def set_bytes(self, byte: int) -> "Buffer":
        if self.count:
            self._driver.device_memset(self.memory, byte, self.count * self.dtype.itemsize)
        return self


class Scratch:
    """The buffers of one call, which the next call on the same graph takes over."""

    def __init__(self, allocate: Callable[[int, np.dtype[Any]], Buffer]) -> None:
        self._allocate = allocate
        self._lent: list[Buffer] = []
        self.idle: defaultdict[tuple[int, np.dtype[Any]], list[Buffer]] = defaultdict(list)

    def empty(self, count: int, dtype: Any) -> Buffer:
        key = count, np.dtype(dtype)
        self._lent.append(self.idle[key].pop() if self.idle[key] else self._allocate(*key))
        return self._lent[-1]

    def bitmap(self, size: int) -> Buffer:
        return self.empty(-(-size // 64), np.uint64)

    def take_back(self) -> None:
        """What this call had no use for is freed."""
        self.idle.clear()
        while self._lent:
            buffer = self._lent.pop()
            self.idle[buffer.count, buffer.dtype].append(buffer)


class Landings:
    """Page-locked host arrays for results, which arrive there several times faster than in fresh pages.

    Locking is slower than the copy, so an array comes back here when its user has dropped it.
    """

    def __init__(self, cuda: Any) -> None:
        self._cuda, self._locked = cuda, 0
        self._idle: defaultdict[int, list[Array]] = defaultdict(list)

    def empty(self, count: int, dtype: np.dtype[Any]) -> Array:
        size = count * dtype.itemsize
        block = None if size < _LEAST_WORTH_PINNING else self._block(size)
        if block is None:
            return np.empty(count, dtype)
        array = np.frombuffer(block.data, dtype)  # Over a memoryview, so that its views hold it and not the block.
        weakref.finalize(array, self._idle[size].append, block)
        return array

    def _block(self, size: int) -> Array | None:
        if self._idle[size]:
            return self._idle[size].pop()
        for idle in self._idle.values():
            while idle and self._locked + size > _MOST_PINNED:
                self._locked -= len(idle.pop())
        if self._locked + size > _MOST_PINNED:
            return None
        try:
            block: Array = self._cuda.pinned_array(size, np.uint8)
        except self._cuda.cudadrv.driver.CudaAPIError:  # The system will lock no more.
            return None
        self._locked += size
        return block
