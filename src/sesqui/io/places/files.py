"""Finding the files that an input names: paths, globs, folders, object stores and pipes."""

import glob
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sesqui.io.databases.address import FORMS, database_address
from sesqui.io.places.input_file import LOCAL, Access, InputFile, PathName, reading
from sesqui.io.places.pipes import PipeCopy
from sesqui.runtime.errors import InputError

_STANDARD_INPUT = ("-", "/dev/stdin")
_STORE = re.compile(r"(?i)(s3|gs|gcs|abfss?|hdfs|viewfs)://")
_FILE_URL = re.compile(r"(?i)file://(localhost)?(?=/)")
_LIKE_AN_ADDRESS = re.compile(r"(?is)://|:.*@|(password|pwd)\s*=|^postgres\w*:")


def find_files(source: Any, access: Access = LOCAL) -> list[InputFile]:
    """The files of a path, a glob, a folder of parts or a list of these, in the same order on every rank."""
    is_one = isinstance(source, str | os.PathLike) or hasattr(source, "readable")
    files = []
    for name in source if isinstance(source, Iterable) and not is_one else [source]:
        if not (found := list(_files_of(name, access))):
            raise InputError(f"{input_name(name)} holds no data files")
        files += found
    if not files:
        raise InputError("the list of input files is empty")
    return [replace(file, given_ending=access.ending, given_encoding=access.encoding) for file in files]


def input_name(name: PathName) -> str:
    """What messages call it: an address loses its credentials and options."""
    text = os.fspath(name)
    if _STORE.match(text):
        return re.sub(r"(?s)(?<=://)[^/]*:[^/]*@|\?\w+=.*", "", text)
    return "standard input" if text in _STANDARD_INPUT else text


def local_files(inputs: Iterable[PathName]) -> list[str]:
    """The paths that reading these inputs opens, be they files or databases."""
    paths: list[str] = []
    for name in (os.fspath(given) for given in inputs):
        if address := database_address(name):
            paths += filter(None, [address.file])
        elif name not in _STANDARD_INPUT and not _STORE.match(name):
            paths += [path for match in _matches(name) for path, _ in _entries(match)]
    return list(filter(os.path.isfile, paths))


def is_pipe(name: PathName) -> bool:
    return os.fspath(name) in _STANDARD_INPUT or Path(name).is_fifo()


def sibling(file: InputFile, ending: str) -> str | None:
    """The local file that is named like this one but for its ending, compressed alike or not at all."""
    if file.place is None:
        stem, _, packing = file.path.rpartition(file.ending)
        return next(filter(os.path.isfile, (stem + ending + packing, stem + ending)), None)
    return None


def _files_of(given: Any, access: Access) -> Iterator[InputFile]:
    if not isinstance(given, str | os.PathLike):
        if not hasattr(given, "readable"):
            raise InputError(
                f"expected a path, an open file, a table or a graph, not a value of type {type(given).__name__}; "
                "give arrays and lists of ends to sesqui.from_edges"
            )
        name = getattr(given, "name", None)
        yield _copied(name if isinstance(name, str) else "the open file", lambda: nullcontext(given), access)
    elif (name := os.fspath(given)) in _STANDARD_INPUT:
        yield _copied(input_name(name), lambda: open(0, "rb", closefd=False), access)  # noqa: SIM115
    elif _STORE.match(name):
        from sesqui.io.places.stores import stored_files

        for shown, store, info in stored_files(name, _is_part):
            yield InputFile(shown, info.size, (store, info.path))
    else:
        for path, status in (entry for match in _matches(name) for entry in _entries(match)):
            if stat.S_ISREG(status.st_mode):
                yield InputFile(path, status.st_size)
            elif stat.S_ISFIFO(status.st_mode):
                yield _copied(path, lambda path=path: open(path, "rb"), access)  # type: ignore[misc]  # noqa: SIM115
            else:
                raise InputError(f"cannot read {path}: it is a device or a socket, not a file or a pipe")


def _copied(name: str, opener: Callable[[], Any], access: Access) -> InputFile:
    if access.cluster is None:
        raise InputError(f"cannot read {name}: only edges and vertices may come from a pipe; save it to a file first")
    copy = PipeCopy(name, opener, access.cluster)
    return InputFile(name, copy.size, copy)


def _matches(name: str) -> list[str]:
    name = unquote(name[url.end() :]) if (url := _FILE_URL.match(name)) else os.path.expanduser(name)
    if _LIKE_AN_ADDRESS.search(name) and not (os.path.lexists(name) or glob.glob(name, recursive=True)):
        scheme = re.match(r"[A-Za-z0-9+]+://", name)  # The rest may hold a password.
        found = f"{scheme[0]} addresses" if scheme else "the one given, which is not shown as it may hold a password"
        raise InputError(
            "an input is a local file, an address with s3://, gs://, abfs:// or hdfs:// or, for edges, "
            f"a URL like {FORMS}; not {found}"
        )
    if os.path.lexists(name) or glob.escape(name) == name:
        return [name]
    matches = sorted(glob.glob(name, recursive=True))
    if "**" in name:  # It lists both a folder and the files in it.
        matches = [path for path in matches if not os.path.isdir(path)]
    # What a wildcard finds must be a part, and lie in no folder such as _temporary.
    spelled = name.split(os.sep)
    if not spelled[-1].startswith("_"):
        matches = [path for path in matches if all(_is_part(step) or step in spelled for step in path.split(os.sep))]
    if not matches:
        raise InputError(f"no file matches {name}")
    return matches


def _is_part(name: str) -> bool:
    return not name.startswith(("_", "."))


def _entries(path: str) -> Iterator[tuple[str, os.stat_result]]:
    with reading(path):
        status = os.stat(path)
        names = sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else None
    if names is None:
        yield path, status
    elif "_delta_log" in names:
        raise InputError(f"{path} is a Delta table, whose files may hold deleted rows; export it as Parquet")
    else:
        for name in filter(_is_part, names):
            yield from _entries(os.path.join(path, name))
