"""Output files that appear whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from sesqui.io.files import PathName
from sesqui.runtime.errors import InputError

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


def is_stream(path: str) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, which is written to and never replaced."""
    is_special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return is_special or _DESCRIPTOR.fullmatch(os.path.abspath(path)) is not None


def check_writable(path: PathName) -> None:
    name = os.path.expanduser(path)
    if is_stream(name):
        return
    target = os.path.realpath(name)
    folder = os.path.dirname(target)
    if os.path.isdir(target):
        raise InputError(f"cannot write {name}: it is a folder")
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
        draft = os.path.join(os.path.dirname(target), f".sesqui-{os.urandom(8).hex()}.tmp")
        try:
            with open(draft, "xb") as file:
                with suppress(OSError):  # There is no earlier file, or the file system has no modes.
                    shutil.copymode(target, draft)
                yield file
            os.replace(draft, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
