"""Tables that a program holds: pandas, Polars, a dict of columns, and whatever offers an Arrow stream."""

import sys
import zlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from sesqui.io.arrow import as_numpy, string_bytes
from sesqui.io.columns import has_usual_names
from sesqui.io.formats.typed import BATCH_ROWS, TypedHeading
from sesqui.io.objects.sequences import as_column
from sesqui.io.places.input_file import Portion
from sesqui.io.source import Share
from sesqui.io.table import Columns
from sesqui.io.values import shown
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import run_tasks


def _is_a(value: object, module: str, name: str) -> bool:
    """A library that is not imported has no objects."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def is_frame(value: object) -> bool:
    if isinstance(value, dict) or _is_a(value, "polars", "LazyFrame"):
        return True
    is_column = isinstance(value, pa.ChunkedArray) or len(getattr(value, "shape", (0, 0))) == 1
    return hasattr(value, "__arrow_c_stream__") and not is_column


def _column_names(given: dict[Any, Any]) -> list[Any]:
    for key in given:
        if not isinstance(key, str):
            raise InputError(
                f"a dict is read as a table, whose keys name its columns, but one key is {shown(key)}; "
                "for lists of neighbours, pass networkx.DiGraph(lists)"
            )
    return list(given)


def _index_names(frame: Any) -> list[str]:
    """`groupby` and `set_index` move ends into the index. One level of another name more often labels rows."""
    levels = [name for name in frame.index.names if isinstance(name, str) and name not in frame.columns]
    are_ends = len(levels) > 1 or has_usual_names([*map(str, frame), *levels])
    return levels if are_ends or frame.shape[1] < 2 else []


def _pandas_column(frame: Any, position: int, key: Any) -> Any:
    """By position, as its columns may share a name."""
    return frame.iloc[:, position] if position < frame.shape[1] else frame.index.get_level_values(key).to_series()


class Frame(TypedHeading):
    """Only the chosen columns are converted and kept. A stream is read once, as some can be read no more often."""

    def __init__(self, given: Any) -> None:
        self._given, self._stream = given, None
        self._batches: list[list[pa.Array]] = []
        self.format = f"{type(given).__module__.partition('.')[0].lstrip('_')} {type(given).__name__}"
        if isinstance(given, dict):
            self._keys = _column_names(given)
        elif _is_a(given, "pandas", "DataFrame"):
            self._keys = [*given, *_index_names(given)]
        elif _is_a(given, "polars", "LazyFrame") or _is_a(given, "polars", "DataFrame"):
            self._keys = given.collect_schema().names()
        else:
            try:
                self._stream = pa.RecordBatchReader.from_stream(given)
            except pa.ArrowException as error:
                raise InputError(f"{self.name} does not offer an Arrow stream of rows: {error}") from None
            self.adopt(self._stream.schema)
            return
        self.width = len(self._keys)
        is_headless = self._keys == list(range(self.width))  # So pandas calls the columns of a file without a header.
        self.names = None if is_headless else list(map(str, self._keys))

    @property
    def name(self) -> str:
        return "the table in memory"

    def place(self, row: int) -> str:
        return f"{self.name}, at index {row}"

    def load(self, columns: Columns) -> bool | None:
        """Take and check these columns, and say whether the ids are strings. None if there are no rows."""
        try:
            table = self._selected(list(columns.positions))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"cannot read {self.name}: {error}") from None
        self._given = self._stream = None
        if not len(table):  # An empty column has whatever type its library defaults to.
            return None
        holds_strings = self.check_types(table.schema.types, columns)
        pieces, before = [], 0
        for batch in table.to_batches(BATCH_ROWS):
            pieces += [(batch.columns, before)] * bool(len(batch))
            before += len(batch)
        self._batches = run_tasks(lambda piece: self.checked(piece[0], columns, piece[1]), pieces)
        return holds_strings

    def _selected(self, positions: list[int]) -> pa.Table:
        if self._stream is not None:
            schema = pa.schema([self.schema[position] for position in positions])
            return pa.Table.from_batches((batch.select(positions) for batch in self._stream), schema)
        given, keys = self._given, [self._keys[position] for position in positions]
        if _is_a(given, "polars", "LazyFrame"):
            given = given.select(keys).collect()
        is_pandas = _is_a(given, "pandas", "DataFrame")
        series = [_pandas_column(given, at, self._keys[at]) if is_pandas else given[self._keys[at]] for at in positions]
        arrays = [as_column(values, self.label(at)) for values, at in zip(series, positions, strict=True)]
        if len(set(map(len, arrays))) > 1:
            raise InputError(f"the columns of {self.name} must be equally long")
        return pa.Table.from_arrays(arrays, list(map(str, positions)))

    def __len__(self) -> int:
        return sum(len(batch[0]) for batch in self._batches)

    def fingerprint(self) -> list[int]:
        """The same for equal tables, however they are cut into batches."""
        sums = []
        for column in zip(*self._batches, strict=True):
            total = 0
            for part in column:
                total = zlib.crc32((string_bytes if part.type == pa.large_string() else as_numpy)(part).data, total)
            sums.append(total)
        return sums

    def read(self, share: Share) -> Iterator[list[pa.Array]]:
        mine, before = Portion(share.number, share.number + 1, share.of).scaled(len(self)), 0
        for batch in self._batches:
            start, stop = max(mine.start - before, 0), min(mine.stop - before, len(batch[0]))
            if start < stop:
                yield [column[start:stop] for column in batch]
            before += len(batch[0])
