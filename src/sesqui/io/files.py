"""Finding input files, opening their bytes, and sharing them out among ranks."""

import glob
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from sesqui.io.databases.address import FORMS, database_address
from sesqui.io.source import Share
from sesqui.runtime.errors import InputError

PathName: TypeAlias = str | os.PathLike[str]

_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
}
_COMPRESSED_ENDING = re.compile(r"\.(gz|bz2|zst|zstd|lz4)$")
_LIKE_AN_ADDRESS = re.compile(r"(?is)://|:.*@|(password|pwd)\s*=|^postgres\w*:")


@dataclass(frozen=True)
class InputFile:
    path: str
    size: int

    @property
    def ending(self) -> str:
        """Such as `.csv`, also for `EDGES.CSV.gz`."""
        return PurePath(_COMPRESSED_ENDING.sub("", self.path.lower())).suffix

    @cached_property
    def compression(self) -> str | None:
        """Told from the first bytes, since downloads often keep a name that no longer fits."""
        with reading(self.path), open(self.path, "rb") as file:
            first = file.read(16)
        return next((name for name, magic in _COMPRESSIONS.items() if re.match(magic, first)), None)

    @contextmanager
    def open(self, offset: int = 0) -> Iterator[pa.NativeFile]:
        """The decompressed bytes from `offset` on."""
        with reading(self.path), pa.OSFile(os.fsencode(self.path)) as raw:
            if self.compression is None:
                raw.seek(offset)
                yield raw
            else:
                with pa.CompressedInputStream(raw, self.compression) as stream:
                    stream.read(offset)
                    yield stream

    def read(self, offset: int, count: int) -> bytes:
        with self.open(offset) as stream:
            return bytes(stream.read(count))


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn what the system and Arrow raise about a file into a message that names it."""
    try:
        yield
    except (OSError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number else f"it is damaged or cut short ({str(error).strip()})"
        raise InputError(f"cannot read {path}: {cause}") from None


def find_files(source: PathName | Iterable[PathName]) -> list[InputFile]:
    """The files of a path, a glob, a folder of parts or a list of these, in the same order on every rank."""
    if hasattr(source, "columns"):  # Iterating over a data frame would give its columns' names as paths.
        raise InputError("expected the path of a file, not a table in memory; give its columns to sesqui.from_edges")
    is_one = isinstance(source, str | os.PathLike | io.IOBase)
    names: Iterable[object] = source if isinstance(source, Iterable) and not is_one else [source]
    files = []
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise InputError(f"expected the path of a file, not a value of type {type(name).__name__}")
        found = [file for path in _matches(os.fspath(name)) for file in _files_at(path)]
        if not found:
            raise InputError(f"{os.fspath(name)} holds no data files")
        files += found
    if not files:
        raise InputError("the list of input files is empty")
    return files


def local_files(inputs: Iterable[PathName]) -> list[str]:
    """The paths that reading these inputs opens, be they files or databases."""
    paths: list[str] = []
    for name in inputs:
        address = database_address(name)
        paths += filter(None, [address.file]) if address else [file.path for file in find_files(name)]
    return list(filter(os.path.exists, paths))


def _matches(name: str) -> list[str]:
    name = os.path.expanduser(name)
    if _LIKE_AN_ADDRESS.search(name) and not (os.path.lexists(name) or glob.glob(name, recursive=True)):
        scheme = re.match(r"[A-Za-z0-9+]+://", name)  # The rest may hold a password.
        found = f"{scheme[0]} addresses" if scheme else "the one given, which is not shown as it may hold a password"
        raise InputError(f"an input is a local file or, for edges, a URL like {FORMS}; not {found}")
    if os.path.lexists(name) or glob.escape(name) == name:
        return [name]
    matches = sorted(glob.glob(name, recursive=True))
    if "**" in name:  # It lists both a folder and the files in it.
        matches = [path for path in matches if not os.path.isdir(path)]
    if not os.path.basename(name).startswith("_"):
        matches = [path for path in matches if _is_part(os.path.basename(path))]
    if not matches:
        raise InputError(f"no file matches {name}")
    return matches


def _is_part(name: str) -> bool:
    return not name.startswith(("_", "."))


def _files_at(path: str) -> Iterator[InputFile]:
    with reading(path):
        status = os.stat(path)
        names = sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else None
    if names is None:
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"cannot read {path}: it is a pipe or a device; save the data to a file first")
        yield InputFile(path, status.st_size)
    elif "_delta_log" in names:
        raise InputError(f"{path} is a Delta table, whose files may hold deleted rows; export it as Parquet")
    else:
        for name in filter(_is_part, names):
            yield from _files_at(os.path.join(path, name))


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
