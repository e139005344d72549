"""Arrow IPC, as a file (Feather) or as a stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa

from sesqui.io.formats.typed import BATCH_ROWS, TypedHeading
from sesqui.io.places.input_file import InputFile, Portion, reading
from sesqui.io.table import Columns, Piece, Table
from sesqui.runtime.errors import InputError

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class IpcTable(TypedHeading, Table):
    def __init__(self, file: InputFile) -> None:
        self.file = file
        with file.seekable() as raw:
            self._size = raw.size()
            self._is_stream = raw.read(4) == _END_OF_STREAM[:4]
            if self._is_stream and raw.read_at(8, max(0, self._size - 8)) != _END_OF_STREAM:
                raise InputError(f"cannot read {file.path}: it is cut short, as the stream has no end marker")
        self.format = "Arrow IPC stream" if self._is_stream else "Arrow IPC file"
        with self._opened() as reader:
            self.adopt(reader.schema)

    @contextmanager
    def _opened(self, positions: list[int] | None = None) -> Iterator[pa.ipc.RecordBatchFileReader]:
        with self.file.seekable(mapped=True) as raw:
            options = pa.ipc.IpcReadOptions(included_fields=positions, use_threads=False)
            yield (pa.ipc.open_stream if self._is_stream else pa.ipc.open_file)(raw, options=options)

    def estimated_rows(self) -> int | None:
        with self._opened([0]) as reader:
            if not self._is_stream:
                return reader.num_record_batches and int(reader.num_record_batches) * len(reader.get_batch(0))
        with self._opened() as reader:
            first = next(iter(reader), None)
            return 0 if first is None else len(first) * self._size // max(1, int(first.get_total_buffer_size()))

    def least_rows(self) -> int:
        return 0  # One batch says nothing of the lengths of the others.

    def pieces(self, portion: Portion, columns: Columns) -> Iterator[Piece]:
        wanted, total = sorted(columns.positions), max(1, self.estimated_rows() or 0)
        with self._opened(wanted) as reader:
            for index, batch, mine in self._batches(reader, portion):
                batch.validate(full=True)  # The reader trusts the file's offsets and indices.
                arrays = [batch.column(wanted.index(position)) for position in columns.positions]
                for first in mine[::BATCH_ROWS]:
                    rows = [array[first : min(first + BATCH_ROWS, mine.stop)] for array in arrays]
                    decode = partial(self._decode, rows, columns, index, first)
                    yield Piece(decode, len(rows[0]) * portion.size / total)

    def _batches(
        self, reader: pa.ipc.RecordBatchFileReader, portion: Portion
    ) -> Iterator[tuple[int, pa.RecordBatch, range]]:
        """Batches with their numbers, and the rows of each that belong to the portion."""
        if self._is_stream:
            yield from ((index, batch, portion.scaled(len(batch))) for index, batch in enumerate(reader))
            return
        count, size = reader.num_record_batches, portion.size
        for index in range(portion.start * count // size, -(-portion.stop * count // size)):
            start, stop = (min(max(edge * count - index * size, 0), size) for edge in portion[:2])
            batch = reader.get_batch(index)
            yield index, batch, Portion(start, stop, size).scaled(len(batch))

    def _decode(self, arrays: list[pa.Array], columns: Columns, index: int, first: int) -> list[pa.Array]:
        with reading(self.name):
            try:
                return self.checked(arrays, columns, first)
            except InputError:  # Only a message needs the number of rows in the batches before.
                with self._opened([0]) as reader:
                    batches = iter(reader) if self._is_stream else map(reader.get_batch, range(index))
                    before = sum(len(next(batches)) for _ in range(index))
                return self.checked(arrays, columns, before + first)
