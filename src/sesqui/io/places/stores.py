"""Files in the object stores that Arrow's file systems reach."""

import glob
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from urllib.parse import quote

import pyarrow as pa
from pyarrow import fs

from sesqui.runtime.errors import InputError

_ADDRESS = re.compile(r"(?s)(?P<scheme>\w+://)(?P<login>[^/]*@)?(?P<place>.*?)(?P<options>\?\w+=.*)?")


def stored_files(address: str, is_part: Callable[[str], bool]) -> Iterator[tuple[str, fs.FileSystem, fs.FileInfo]]:
    """The files of an object, a folder or a glob, each with a name that holds no secret."""
    parts = _ADDRESS.fullmatch(address)
    assert parts is not None
    scheme, login = parts["scheme"].lower(), parts["login"] or ""
    if "@" in parts["place"] and ":" in parts["place"].partition("/")[0]:
        raise InputError(f"the {scheme} address is not shown as it may hold a secret; percent-encode any / in that")
    steps = parts["place"].rstrip("/").split("/")
    fixed = next((at for at, step in enumerate(steps) if at and glob.escape(step) != step), len(steps))
    folder, pattern = "/".join(steps[:fixed]), steps[fixed:]
    name = scheme + login * (":" not in login) + folder
    try:
        store, root = fs.FileSystem.from_uri(scheme + login + quote(folder, "/:%=") + (parts["options"] or ""))
        top = store.get_file_info(root)
        below = store.get_file_info(fs.FileSelector(root, recursive=True)) if top.type == fs.FileType.Directory else []
    except (OSError, pa.ArrowException, ImportError) as error:
        is_told = not isinstance(error, pa.ArrowInvalid) or not (":" in login or parts["options"])  # It quotes the URI.
        raise InputError(f"cannot read {name}: {error if is_told else 'Arrow does not accept the address'}") from None
    if top.type == fs.FileType.NotFound:
        raise InputError(f"cannot read {name}: there is no such object or folder")
    if top.is_file and not pattern:
        yield name, store, top
    for info in sorted(below, key=lambda info: str(info.path)):
        path = info.path[len(root) :].strip("/").split("/")
        if "_delta_log" in path:
            raise InputError(f"{name} holds a Delta table, whose files may hold deleted rows; export it as Parquet")
        if info.is_file and all(map(is_part, path)) and _matches(path, pattern):
            yield "/".join([name, *path]), store, info


def _matches(path: list[str], pattern: list[str]) -> bool:
    """Whether the pattern names the file, or a folder that holds it."""
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return any(_matches(path[skipped:], pattern[1:]) for skipped in range(len(path)))
    return fnmatchcase(path[0], pattern[0]) and _matches(path[1:], pattern[1:])
