"""The container of a stored graph: a JSON description, arrays that are mapped into memory, and checksums.

docs/storing.md gives the layout. Files of every earlier version must stay readable.
"""

import json
import mmap
import os
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from sesqui.io.places.input_file import reading
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import run_tasks

MAGIC = b"\x89SESQUI\0"
VERSION = 1
_NUMBER_CODES = ("<i1", "<i2", "<i4", "<i8", "<u1", "<u2", "<u4", "<u8", "<f4", "<f8")
NUMBER_TYPES = {dtype.name: dtype for dtype in map(np.dtype, _NUMBER_CODES)}
_PREFIX = struct.Struct("<8sIIQ")  # The magic, the version, and the lengths of the description and of the body.
_ALIGNMENT = 64
_BLOCK = 1 << 20
_BLOCKS_PER_TASK = 8
# Without it Linux counts a private mapping as memory in use, and refuses one that is larger than the machine's.
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)


class Section(NamedTuple):
    """An array to write, whose parts may still be on their way."""

    type: np.dtype[Any]
    length: int
    parts: Iterable[Array]


def _new_checksum(data: Any = b"") -> Any:
    from xxhash import xxh3_64  # Only stored graphs need it, and the GPU benchmark runs without.

    return xxh3_64(data)


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


def write_sections(file: BinaryIO, facts: Mapping[str, Any], sections: Mapping[str, Section]) -> None:
    listed = [{"name": name, "type": one.type.name, "length": one.length} for name, one in sections.items()]
    text = json.dumps({**facts, "sections": listed}).encode()
    text = text.ljust(_aligned(_PREFIX.size + len(text)) - _PREFIX.size)
    size = _PREFIX.size + len(text) + sum(_aligned(one.length * one.type.itemsize) for one in sections.values())

    def body() -> Iterator[memoryview]:
        yield memoryview(_PREFIX.pack(MAGIC, VERSION, len(text), size) + text)
        for one in sections.values():
            for part in one.parts:
                yield np.ascontiguousarray(part, NUMBER_TYPES[one.type.name]).view(np.uint8).data
            yield memoryview(bytes(-one.length * one.type.itemsize % _ALIGNMENT))

    checksums, running, written = [], _new_checksum(), 0
    for rest in body():
        while rest:
            piece, rest = rest[: _BLOCK - written % _BLOCK], rest[_BLOCK - written % _BLOCK :]
            running.update(piece)
            file.write(piece)
            written += len(piece)
            if written % _BLOCK == 0 or written == size:
                checksums.append(running.intdigest())
                running.reset()
    assert written == size, "a section is not as long as it was declared"
    file.write(np.array(checksums, "<u8").data)


class MappedSections:
    """An opened file. No byte is handed out before the checksum of its block has been compared."""

    def __init__(self, path: str) -> None:
        self.path = path
        with reading(path), open(path, "rb") as file:
            text_size, size = self._sizes(file.read(_PREFIX.size), os.fstat(file.fileno()).st_size)
            # Private and writable, since Numba would compile every kernel again for read-only arrays.
            self._pages = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE | _NO_RESERVE)
        self._bytes = np.frombuffer(self._pages, np.uint8)
        self._body, self._checksums = self._bytes[:size], self._bytes[size:].view("<u8")
        self._is_checked = np.zeros(len(self._checksums), np.bool_)
        self._places: dict[str, tuple[int, np.dtype[Any], int]] = {}
        start = _PREFIX.size + text_size
        self._check(0, min(start, size))
        try:
            self.facts: dict[str, Any] = json.loads(self._body[_PREFIX.size : start].tobytes())
            for listed in self.facts["sections"]:
                dtype, length = NUMBER_TYPES[listed["type"]], listed["length"]
                if type(length) is not int or length < 0:
                    raise ValueError(length)
                self._places[listed["name"]] = start, dtype, length
                start += _aligned(length * dtype.itemsize)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise self.damaged("its description cannot be read") from None
        if start != size or start % _ALIGNMENT:
            raise self.damaged("its sections do not fill it")

    def _sizes(self, prefix: bytes, file_size: int) -> tuple[int, int]:
        if not MAGIC.startswith(prefix[: len(MAGIC)]):
            raise InputError(f"{self.path} is not a stored graph, or its first bytes are damaged")
        if len(prefix) < _PREFIX.size:
            raise self.damaged(f"it is cut short, at {file_size} bytes")
        _, self.version, text_size, size = _PREFIX.unpack(prefix)
        if self.version > VERSION:
            raise InputError(
                f"{self.path} has format version {self.version}, and this Sesqui reads up to version {VERSION}; "
                "a newer Sesqui wrote it, or it is damaged"
            )
        if file_size != (expected := size + 8 * -(-size // _BLOCK)):
            cause = "cut short" if file_size < expected else "too long"
            raise self.damaged(f"it is {cause}, with {file_size:,} bytes in place of {expected:,}")
        return text_size, size

    def damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path} is damaged: {cause}; copy it again, or save it again from its source")

    @property
    def fingerprint(self) -> int:
        """Equal for equal files."""
        return int(_new_checksum(self._checksums.data).intdigest())

    def shape(self, name: str) -> tuple[np.dtype[Any], int] | None:
        """The type and the length of a section, if the file has it."""
        return self._places[name][1:] if name in self._places else None

    def read(self, name: str, start: int = 0, stop: int | None = None) -> Array:
        """A section, or some of its items, in place."""
        first, dtype, length = self._places[name]
        start, stop = (first + item * dtype.itemsize for item in (start, length if stop is None else stop))
        self._check(start, stop)
        return self._body[start:stop].view(dtype)

    def drop_pages(self) -> None:
        """Take what has been read out of the process's memory. It comes back from the file if it is read again."""
        self._pages.madvise(mmap.MADV_DONTNEED)

    def check_all(self) -> None:
        self._check(0, len(self._body))

    def _check(self, start: int, stop: int) -> None:
        def check_some(blocks: Array) -> None:
            for block in blocks.tolist():
                data, checksum = self._body[block * _BLOCK :][:_BLOCK], _new_checksum()
                checksum.update(data.data)  # This form releases the GIL.
                if checksum.intdigest() != int(self._checksums[block]):
                    where = f"bytes {block * _BLOCK:,} to {block * _BLOCK + len(data):,}"
                    raise self.damaged(f"{where} do not match their checksum")
                self._is_checked[block] = True

        first = start // _BLOCK
        blocks = np.flatnonzero(~self._is_checked[first : -(-stop // _BLOCK)]) + first
        run_tasks(check_some, np.array_split(blocks, len(blocks) // _BLOCKS_PER_TASK + 1))
