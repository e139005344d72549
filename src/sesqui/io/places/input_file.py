"""Opening the bytes of input files, and sharing them out among ranks."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from sesqui.io.places.pipes import PipeCopy
from sesqui.io.source import Share
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError

PathName: TypeAlias = str | os.PathLike[str]

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
}
_COMPRESSED_ENDING = re.compile(r"\.(gz|bz2|zst|zstd|lz4)$")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # Before UTF-16's mark, with which it starts.
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_LEAST_CHARACTER_BYTES = {"utf-16": 2, "utf-32": 4}
_SAMPLE_BYTES = 4 << 20


class Access(NamedTuple):
    """How the files of an input are to be opened."""

    cluster: Cluster | None = None
    """The ranks that open it together. Without it, no pipe can be read."""
    ending: str | None = None
    """In place of the names' own."""
    encoding: str | None = None


LOCAL = Access()


@dataclass(frozen=True)
class InputFile:
    path: str
    """What messages call it, and where it is unless it has a `place`."""
    size: int
    place: PipeCopy | tuple[Any, str] | None = None
    """The copy of a pipe, or one of Arrow's file systems and a path in it."""
    given_ending: str | None = None
    given_encoding: str | None = None

    @property
    def ending(self) -> str:
        """Such as `.csv`, also for `EDGES.CSV.gz`."""
        return self.given_ending or PurePath(_COMPRESSED_ENDING.sub("", self.path.lower())).suffix

    @property
    def is_remote(self) -> bool:
        return isinstance(self.place, tuple)

    @cached_property
    def compression(self) -> str | None:
        """Told from the first bytes, since downloads often keep a name that no longer fits."""
        with self._stored() as raw:
            first = raw.read(16)
        return next((name for name, magic in _COMPRESSIONS.items() if re.match(magic, first)), None)

    @cached_property
    def encoding(self) -> str | None:
        """That of the byte-order mark, else the one given. None for UTF-8."""
        with self.open(decoded=False) as stream:
            first = stream.read(4)
        found = next((name for mark, name in _MARKS.items() if first.startswith(mark)), self.given_encoding)
        return None if found in ("utf-8", "utf-8-sig") else found

    @property
    def is_sequential(self) -> bool:
        """Whether its text can be read only from the start."""
        return bool(self.compression or self.encoding)

    @contextmanager
    def _stored(self, mapped: bool = False) -> Iterator[pa.NativeFile]:
        with reading(self.path):
            if isinstance(self.place, tuple):
                raw = self.place[0].open_input_file(self.place[1])
            else:
                path = os.fsencode(self.place.path if self.place else self.path)
                raw = pa.memory_map(path) if mapped else pa.OSFile(path)
            with raw:
                yield raw

    @contextmanager
    def open(self, offset: int = 0, decoded: bool = True) -> Iterator[pa.NativeFile]:
        """The decompressed bytes from `offset` on; if `decoded`, as UTF-8."""
        encoding = self.encoding if decoded else None
        with self._stored() as stream, ExitStack() as layers:
            if self.compression:
                stream = layers.enter_context(pa.CompressedInputStream(stream, self.compression))
            if encoding:
                stream = pa.transcoding_input_stream(stream, encoding, "utf-8")
            if self.compression or encoding:
                stream.read(offset)
            else:
                stream.seek(min(offset, self.size))
            yield stream

    def read(self, offset: int, count: int) -> bytes:
        with self.open(offset) as stream:
            return bytes(stream.read(count))

    @cached_property
    def _unpacked(self) -> pa.Buffer:
        with self.open(decoded=False) as stream:
            return stream.read_buffer()

    @contextmanager
    def seekable(self, mapped: bool = False) -> Iterator[pa.NativeFile]:
        """For formats that are read from their end. A file that is compressed as a whole is unpacked into memory."""
        with reading(self.path), pa.BufferReader(self._unpacked) if self.compression else self._stored(mapped) as raw:
            yield raw

    def estimated_text_size(self) -> int:
        """The size as UTF-8, if the rest shrank as the start did and its characters are ASCII."""
        size = self.size // _LEAST_CHARACTER_BYTES.get((self.encoding or "")[:6], 1)
        if not self.compression:
            return size
        with self._stored() as raw, pa.CompressedInputStream(raw, self.compression) as stream:
            unpacked = len(stream.read(_SAMPLE_BYTES))
            return size * unpacked // (self.size if unpacked < _SAMPLE_BYTES else int(raw.tell()))


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn what the system and Arrow raise about a file into a message that names it."""
    try:
        yield
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "its encoding")
        raise InputError(f"cannot read {path}: it is cut short, or is not text in {encoding} ({error})") from None
    except (OSError, pa.ArrowException) as error:
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number else str(error).strip()
        if not number and not (isinstance(error, OSError) and "://" in path):
            cause = f"it is damaged or cut short ({cause})"
        raise InputError(f"cannot read {path}: {cause}") from None


class Portion(NamedTuple):
    """The bytes `start` to `stop` of a file of `size` bytes. Each format maps them onto whole rows."""

    start: int
    stop: int
    size: int

    def scaled(self, count: int) -> range:
        """The same portion of `count` items."""
        return range(count * self.start // self.size, count * self.stop // self.size)


def portions(files: Sequence[InputFile], share: Share) -> list[tuple[InputFile, Portion]]:
    """Lay the files end to end, and take an even stretch of their bytes."""
    total = sum(file.size for file in files)
    start, stop = total * share.number // share.of, total * (share.number + 1) // share.of
    found = []
    for file in files:
        portion = Portion(max(start, 0), min(stop, file.size), file.size)
        if portion.start < portion.stop:
            found.append((file, portion))
        start, stop = start - file.size, stop - file.size
    return found
