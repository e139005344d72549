"""Batches as bytes: for other ranks, and in a temporary file for later passes."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import pyarrow as pa


def packed(columns: list[pa.Array], compression: str | None = None) -> pa.Buffer:
    batch = pa.RecordBatch.from_arrays(columns, names=[""] * len(columns))
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def unpacked(data: object) -> list[pa.Array]:
    return list(pa.ipc.open_stream(pa.py_buffer(data)).read_next_batch().columns)


class Spool:
    """A file without a name. It gives up, and does not fail, before it takes half of the free space."""

    def __init__(self) -> None:
        self.is_whole = True
        self._file: IO[bytes] | None = None
        self._places: list[tuple[int, int]] = []

    def add(self, columns: list[pa.Array]) -> None:
        if not self.is_whole:
            return
        data = packed(columns, "lz4")
        with suppress(OSError):
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start = self._file.tell()
            has_room = start + 2 * data.size < shutil.disk_usage(tempfile.gettempdir()).free
            if has_room and self._file.write(data) == data.size:
                self._places.append((data.size, start))
                return
        self.is_whole = False
        if self._file:
            self._file.close()

    def __iter__(self) -> Iterator[list[pa.Array]]:
        for size, start in self._places:
            assert self._file is not None
            yield unpacked(os.pread(self._file.fileno(), size, start))
