"""Parquet files, in batches of bounded size whatever the size of their row groups."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from sesqui.io.arrow import as_array
from sesqui.io.files import InputFile, Portion, reading
from sesqui.io.table import Columns, Piece, Table
from sesqui.io.values import RowError, check_types, typed_columns
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import thread_count

BATCH_ROWS = 1 << 18
_MOST_BATCHES_AT_ONCE = 4
_BUFFER_BYTES = 1 << 20


class ParquetTable(Table):
    format = "Parquet"

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self._unpacked = self._metadata = None
        if file.compression:  # Parquet is read from its end, which a compressed stream cannot do.
            with file.open() as stream:
                self._unpacked = stream.read_buffer()
        with self._opened() as parquet:
            self._metadata, self._schema = parquet.metadata, parquet.schema_arrow
            groups = range(parquet.num_row_groups)
            self._group_rows = [parquet.metadata.row_group(group).num_rows for group in groups]
        self.names = ["" if name.startswith("__index_level_") else name for name in self._schema.names]
        self.width = len(self.names)

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        """A reader of its own for each task, since one reader cannot serve two threads."""
        with (
            reading(self.file.path),
            pa.BufferReader(self._unpacked) if self._unpacked else pa.OSFile(os.fsencode(self.file.path)) as raw,
        ):
            yield pq.ParquetFile(
                raw,
                metadata=self._metadata,
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
            )

    def holds_strings(self, columns: Columns) -> bool:
        types = [self._schema[at].type for at in columns.positions]
        try:
            for position in columns.positions:
                if self._schema.names.count(self._schema.names[position]) > 1:
                    raise InputError(f"{self.label(position)} shares its name with another column")
            return check_types(types, [self.label(at) for at in columns.positions], len(columns.ids))
        except InputError as error:
            raise InputError(f"{self.file.path}: {error}") from None

    def pieces(self, portion: Portion, columns: Columns) -> Iterator[Piece]:
        total = sum(self._group_rows)
        mine = portion.scaled(total)
        for groups, rows in self._runs(mine):
            if len(rows) <= _MOST_BATCHES_AT_ONCE * BATCH_ROWS:
                decode = partial(self._read_whole, groups, rows.start, mine, columns)
                yield Piece(decode, len(_overlap(rows, mine)) * portion.size / total)
                continue
            with self._opened() as parquet:
                first = rows.start
                names, use_threads = self._wanted(columns), thread_count() > 1
                for batch in parquet.iter_batches(BATCH_ROWS, groups, names, use_threads):
                    if kept := _overlap(range(first, first + len(batch)), mine):
                        decode = partial(self._checked, batch.select(names).columns, first, mine, columns)
                        yield Piece(decode, len(kept) * portion.size / total)
                    first += len(batch)
                    if first >= mine.stop:
                        break

    def _runs(self, mine: range) -> Iterator[tuple[list[int], range]]:
        """The row groups that hold any of these rows, small ones joined, and the rows that each run holds."""
        groups: list[int] = []
        start = stop = 0
        for group, count in enumerate(self._group_rows):
            if groups and stop - start + count > 2 * BATCH_ROWS:
                yield groups, range(start, stop)
                groups = []
            if not groups:
                start = stop
            if _overlap(range(stop, stop + count), mine):
                groups.append(group)
            elif stop >= mine.stop:
                break
            stop += count
        if groups:
            yield groups, range(start, stop)

    def _wanted(self, columns: Columns) -> list[str]:
        return [self._schema.names[position] for position in columns.positions]

    def _read_whole(self, groups: list[int], first: int, mine: range, columns: Columns) -> list[pa.Array]:
        names = self._wanted(columns)
        with self._opened() as parquet:
            table = parquet.read_row_groups(groups, names, use_threads=False)
            arrays = [as_array(table.column(name)) for name in names]
        return self._checked(arrays, first, mine, columns)

    def _checked(self, arrays: list[pa.Array], first: int, mine: range, columns: Columns) -> list[pa.Array]:
        kept = _overlap(range(first, first + len(arrays[0])), mine)
        arrays = [array.slice(kept.start - first, len(kept)) for array in arrays]
        try:
            return typed_columns(arrays, [self.label(at) for at in columns.positions], len(columns.ids))
        except RowError as error:
            raise InputError(f"{self.file.path}, row {kept.start + error.row + 1}: {error}") from None


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))
