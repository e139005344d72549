"""Room for arrays as long as the edges: memory up to a limit, and beyond it files that are mapped a piece at a time."""

import mmap
import os
import re
import tempfile
import threading
import weakref
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from sesqui.io.atomic import writing
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.runtime.memory import usable_memory
from sesqui.runtime.threads import thread_count

BYTES_PER_THREAD = 48 << 20
"""Set aside for the buffers in which a thread reads and sorts."""

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *(?:([kmgt])(i?))?b?", re.IGNORECASE)
_WORTH_OWN_PAGES = 1 << 18  # Those go back to the system when they are freed, which the heap's may not.
_POPULATE = getattr(mmap, "MAP_POPULATE", 0)


def bytes_in(size: float | str) -> int:
    """
    >>> bytes_in("512MB"), bytes_in("1.5 KiB"), bytes_in(2e9)
    (512000000, 1536, 2000000000)
    """
    if isinstance(size, Real) and 0 <= float(size) < inf:
        return int(float(size))
    if not (match := isinstance(size, str) and _SIZE.fullmatch(size.strip())):
        raise InputError(f"memory must be a number of bytes or a size like 512MB or 2GiB, not {size!r}")
    number, prefix, is_binary = match.groups()
    return int(float(number) * (1024 if is_binary else 1000) ** " kmgt".index((prefix or " ").lower()))


class Space:
    """The memory that one run may fill, by default half the machine's, and the folder for the rest."""

    def __init__(self, memory: float | str | None = None, spill_dir: str | os.PathLike[str] | None = None) -> None:
        limit = usable_memory() // 2 if memory is None else bytes_in(memory)
        self.threads = max(1, min(thread_count(), limit // (2 * BYTES_PER_THREAD)))
        self.folder = tempfile.gettempdir() if spill_dir is None else os.path.expanduser(spill_dir)
        self.name = f"a spill file in {self.folder}"
        self.spilled_bytes = 0
        self.lock = threading.RLock()  # A finaliser may run while it is held.
        self._free = limit - self.threads * BYTES_PER_THREAD
        if spill_dir is not None:
            self.new_file().close()

    def new_file(self) -> Any:
        """It has no name, so it cannot outlive the process."""
        with writing(self.name):
            return tempfile.TemporaryFile(dir=self.folder, buffering=0)

    def claim(self, size: int) -> bool:
        with self.lock:
            fits = size <= self._free
            self._free -= size * fits
            return fits

    def release(self, size: int) -> None:
        with self.lock:
            self._free += size

    def write(self, file: Any, position: int, values: Array) -> None:
        """Not through a mapping, where a full disk would be a SIGBUS."""
        left = np.ascontiguousarray(values).view(np.uint8).data
        with self.lock:
            self.spilled_bytes += len(left)
        with writing(self.name):
            while left:
                written = os.pwrite(file.fileno(), left, position)
                left, position = left[written:], position + written


class Held:
    """An array in memory."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def write(self, at: int, values: Array) -> None:
        self._array[at : at + len(values)] = values

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        return self._array[start:stop]


class Spilled:
    """An array in a file. What `read` returns is mapped for as long as it is referred to."""

    def __init__(self, shelf: "Shelf", position: int, count: int, dtype: np.dtype[Any]) -> None:
        self._shelf, self._position, self._count, self._dtype = shelf, position, count, dtype

    def write(self, at: int, values: Array) -> None:
        self._shelf.space.write(self._shelf.file, self._position + at * self._dtype.itemsize, values)

    def read(self, start: int = 0, stop: int | None = None) -> Array:
        count = (self._count if stop is None else stop) - start
        if not count:
            return np.empty(0, self._dtype)
        position = self._position + start * self._dtype.itemsize
        lead = position % mmap.ALLOCATIONGRANULARITY
        size, file = lead + count * self._dtype.itemsize, self._shelf.file.fileno()
        pages = mmap.mmap(file, size, mmap.MAP_SHARED | _POPULATE, offset=position - lead)
        return np.frombuffer(pages, self._dtype, count, lead)


Stored = Held | Spilled


class Shelf:
    """Arrays that are given up at about the same time. Those that spill share a file, which goes with the last."""

    def __init__(self, space: Space) -> None:
        self.space, self._end = space, 0
        self.file: Any = None

    def reserve(self, count: int, dtype: Any, fills_at_once: bool = False) -> Stored:
        """Pages come as they are written, while what they are written from is freed; but it is quicker all at once."""
        size = count * np.dtype(dtype).itemsize
        if not size or self.space.claim(size):
            if size < _WORTH_OWN_PAGES:
                held = Held(np.empty(count, dtype))
            else:
                held = Held(np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | _POPULATE * fills_at_once), dtype))
            weakref.finalize(held, self.space.release, size)
            return held
        with self.space.lock:
            if self.file is None:
                self.file = self.space.new_file()
                weakref.finalize(self, self.file.close)
            position, self._end = self._end, self._end + size + -size % 8
        return Spilled(self, position, count, np.dtype(dtype))

    def keep(self, values: Array) -> Stored:
        stored = self.reserve(len(values), values.dtype, fills_at_once=True)
        stored.write(0, values)
        return stored
