"""Output files, and folders of parts, that appear whole or not at all."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO

from sesqui.io.places.files import local_files
from sesqui.io.places.input_file import PathName
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")
_OWN_DESCRIPTORS = "/proc/self/fd"
_PART = re.compile(r"sesqui-part-\d{6}\.\w+(\.(gz|bz2|zst))?")


def is_stream(path: str) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, which is written to and never replaced."""
    is_special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return is_special or _DESCRIPTOR.fullmatch(os.path.abspath(path)) is not None


def check_writable(path: PathName) -> None:
    name = os.path.expanduser(path)
    if is_stream(name):
        return
    target = os.path.realpath(name)
    if os.path.isdir(target):
        raise InputError(f"cannot write {name}: it is a folder")
    _check_place(name, target)


def refuse_overwriting(targets: Iterable[PathName], inputs: Sequence[PathName]) -> None:
    """A target may be neither a file that these inputs name, nor the folder of one."""
    for target in filter(os.path.exists, (os.path.realpath(os.path.expanduser(path)) for path in targets)):
        read = map(os.path.realpath, local_files(inputs))
        if any(os.path.samefile(target, place) for path in read for place in (path, os.path.dirname(path))):
            raise InputError(f"{target} is an input of this run; write to another file")


def _check_place(name: str, target: str) -> None:
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise InputError(f"cannot write {name}: there is no folder {folder}")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {name}: the folder {folder} is not writable")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise InputError(f"cannot write {name}: it is read-only")


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Turn a failure such as a full disk into a message. A reader that closed its pipe is not bad input."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror or error}") from None


class Draft:
    """A new file in `folder`, which vanishes unless it is kept.

    Where the file system allows, it has no name until then, so that not even a killed process leaves it behind.
    """

    def __init__(self, folder: str) -> None:
        self._path, self._unnamed = _hidden_path(folder), _unnamed_file(folder)
        self.file = open(self._path, "xb") if self._unnamed is None else open(os.dup(self._unnamed), "wb")  # noqa: SIM115

    def copy_mode(self, earlier: str) -> None:
        with suppress(OSError):  # There is no earlier file, or the file system has no modes.
            os.fchmod(self.file.fileno(), stat.S_IMODE(os.stat(earlier).st_mode))

    def keep_as(self, target: str) -> None:
        self.file.close()
        if self._unnamed is not None:  # With a descriptor Python calls linkat, which alone follows this link.
            os.link(f"{_OWN_DESCRIPTORS}/{self._unnamed}", self._path, src_dir_fd=self._unnamed)
        os.replace(self._path, target)

    def close(self) -> None:
        with suppress(OSError):  # Its last bytes may not fit either.
            self.file.close()
        if self._unnamed is not None:
            os.close(self._unnamed)
        with suppress(FileNotFoundError):
            os.unlink(self._path)


def _hidden_path(folder: str) -> str:
    return os.path.join(folder, f".sesqui-{os.urandom(8).hex()}.tmp")


def _unnamed_file(folder: str) -> int | None:
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OWN_DESCRIPTORS):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


@contextmanager
def whole_file(path: PathName) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path`, or of what it links to, only if the block succeeds."""
    name = os.path.expanduser(path)
    check_writable(name)
    with writing(name):
        if is_stream(name):
            with open(name, "ab") as stream:
                yield stream
            return
        target = os.path.realpath(name)
        with closing(Draft(os.path.dirname(target))) as draft:
            draft.copy_mode(target)
            yield draft.file
            draft.keep_as(target)


def is_folder_target(target: object) -> bool:
    return isinstance(target, str) and target.endswith(os.sep)


def check_replaceable_folder(path: PathName) -> None:
    name = os.path.expanduser(path)
    target = os.path.realpath(name)
    if os.path.ismount(target) or target == os.getcwd():
        raise InputError(f"cannot write {name}: a mount point or the working folder; name a new folder inside it")
    _check_place(name, target)
    if os.path.exists(target):
        if not os.path.isdir(target):
            raise InputError(f"cannot write {name}: it is a file")
        for entry in sorted(os.listdir(target)):
            if not (entry.startswith((".", "_")) or _is_our_part(target, entry)):
                raise InputError(f"cannot write {name}: it holds {entry}, which is not a part of an earlier result")


def _is_our_part(folder: str, entry: str) -> bool:
    return _PART.fullmatch(entry) is not None and os.path.isfile(os.path.join(folder, entry))


@contextmanager
def whole_folder(path: PathName, ending: str, cluster: Cluster) -> Iterator[BinaryIO]:
    """This rank's part of a folder that takes the place of `path` only if the block succeeds on all. Collective."""
    name = os.path.expanduser(path)
    check_replaceable_folder(name)
    target = os.path.realpath(name)
    with writing(name), closing(Draft(os.path.dirname(target))) as draft:
        yield draft.file
        draft.file.flush()
        fresh = cluster.all_gather(_hidden_path(os.path.dirname(target)))[0]
        try:
            if cluster.rank == 0:
                os.mkdir(fresh)
            cluster.reduce(0)
            draft.keep_as(os.path.join(fresh, f"sesqui-part-{cluster.rank:06}{ending}"))
            cluster.reduce(0)
            if cluster.rank == 0:
                _replace_folder(fresh, target)
        finally:
            if cluster.rank == 0:
                shutil.rmtree(fresh, ignore_errors=True)


def _replace_folder(fresh: str, target: str) -> None:
    """Whatever else the earlier folder holds, such as hidden files, moves into the new one."""
    if not os.path.exists(target):
        os.rename(fresh, target)
        return
    with suppress(OSError):
        shutil.copymode(target, fresh)
    earlier = _hidden_path(os.path.dirname(target))
    try:
        os.rename(target, earlier)
        os.rename(fresh, target)
    finally:
        if not os.path.exists(target):
            os.rename(earlier, target)
    for entry in os.listdir(earlier):
        if _is_our_part(earlier, entry):
            os.unlink(os.path.join(earlier, entry))
        else:
            os.rename(os.path.join(earlier, entry), os.path.join(target, entry))
    os.rmdir(earlier)
