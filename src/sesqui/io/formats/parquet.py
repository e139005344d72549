"""Parquet files, in batches of bounded size whatever the size of their row groups."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from sesqui.io.arrow import as_array
from sesqui.io.formats.typed import BATCH_ROWS, TypedHeading
from sesqui.io.places.input_file import InputFile, Portion
from sesqui.io.table import Columns, Piece, Table
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import thread_count

_MOST_BATCHES_AT_ONCE = 4
_BUFFER_BYTES = 1 << 20


class ParquetTable(TypedHeading, Table):
    format = "Parquet"

    def __init__(self, file: InputFile) -> None:
        self.file, self._metadata = file, None
        with self._opened() as parquet:
            self._metadata = parquet.metadata
            self.adopt(parquet.schema_arrow)
            groups = range(parquet.num_row_groups)
            self._group_rows = [parquet.metadata.row_group(group).num_rows for group in groups]

    @contextmanager
    def _opened(self) -> Iterator[pq.ParquetFile]:
        """A reader of its own for each task, since one reader cannot serve two threads."""
        with self.file.seekable() as raw:
            yield pq.ParquetFile(
                raw,
                metadata=self._metadata,
                buffer_size=_BUFFER_BYTES * (16 if self.file.is_remote else 1),
                pre_buffer=False,
                page_checksum_verification=True,
            )

    def holds_strings(self, columns: Columns) -> bool:
        for position in columns.positions:
            if self.schema.names.count(self.schema.names[position]) > 1:
                raise InputError(f"{self.name}: {self.label(position)} shares its name with another column")
        return super().holds_strings(columns)

    def estimated_rows(self) -> int:
        return sum(self._group_rows)

    least_rows = estimated_rows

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
        return [self.schema.names[position] for position in columns.positions]

    def _read_whole(self, groups: list[int], first: int, mine: range, columns: Columns) -> list[pa.Array]:
        names = self._wanted(columns)
        with self._opened() as parquet:
            table = parquet.read_row_groups(groups, names, use_threads=False)
            arrays = [as_array(table.column(name)) for name in names]
        return self._checked(arrays, first, mine, columns)

    def _checked(self, arrays: list[pa.Array], first: int, mine: range, columns: Columns) -> list[pa.Array]:
        kept = _overlap(range(first, first + len(arrays[0])), mine)
        arrays = [array.slice(kept.start - first, len(kept)) for array in arrays]
        return self.checked(arrays, columns, kept.start)


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))
