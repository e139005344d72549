"""The file that a conversion writes, and those beside it."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import BinaryIO

import pyarrow as pa

from sesqui.io.atomic import is_stream, whole_file
from sesqui.io.writers import ending_and_packing, write_as
from sesqui.runtime.errors import InputError


class Target:
    """A side file takes its place only once the main file has, when `drafts` closes."""

    def __init__(self, path: str, drafts: ExitStack) -> None:
        self.path, self._drafts = path, drafts
        self.ending, self.packing = ending_and_packing(path)
        self.files, self.notes = [path], list[str]()

    def refusal(self, cause: str) -> InputError:
        return InputError(f"cannot write {self.path}: {cause}")

    def open_beside(self, path: str) -> BinaryIO:
        self.files.append(path)
        return self._drafts.enter_context(whole_file(path))

    def side_table(self, ending: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], note: str) -> None:
        """`note` says what the table holds, with {} for its path."""
        if is_stream(self.path):
            raise self.refusal(f"a pipe has no place beside it, and {note.format('a second file')}")
        path = self._beside(ending)
        write_as(path, self.open_beside(path), schema, batches)
        self.notes.append(note.format(path))

    def needs_no(self, ending: str) -> None:
        if os.path.exists(os.path.expanduser(path := self._beside(ending))):
            self.notes.append(f"{path} is from an earlier conversion, and does not belong to this one")

    def _beside(self, ending: str) -> str:
        return self.path.rstrip(os.sep) + ending
