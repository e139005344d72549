"""What an algorithm returns: a table with a row per vertex, and what the run did."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_arrow, as_numpy
from sesqui.io.writers import write_table
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import Stopwatch, peak_bytes
from sesqui.runtime.threads import thread_count, use_threads

if TYPE_CHECKING:
    import pandas as pd

_ROWS_PER_BATCH = 1 << 18


@dataclass(frozen=True)
class Column:
    data: Array | pa.Array
    """Numbers as NumPy, or ids as Arrow."""
    unreached: float | None = None
    """The value that stands for null in NumPy."""

    def to_arrow(self) -> pa.Array:
        if isinstance(self.data, np.ndarray):
            return as_arrow(self.data, None if self.unreached is None else self.data != self.unreached)
        return self.data

    def to_numpy(self) -> Array:
        """Strings come as objects. Ids with nulls come as objects too, since no id can stand for "none"."""
        if isinstance(self.data, np.ndarray):
            return self.data
        if self.data.type == pa.large_string() or self.data.null_count:
            return np.array(self.data.to_pylist(), object)
        return as_numpy(self.data)


class Result:
    """A table in ascending order of id. `ids` is its first column and `values` its second; `r[name]` is any."""

    def __init__(
        self,
        columns: Mapping[str, Column],
        stats: dict[str, Any],
        summarise: Callable[["Result"], dict[str, Any]],
    ) -> None:
        self.stats = stats
        self._columns = dict(columns)
        self._summarise = summarise
        self._threads = thread_count()

    def __len__(self) -> int:
        return len(self._columns[self.column_names[0]].data)

    def __repr__(self) -> str:
        return f"<sesqui.Result of {self.stats['algorithm']}: {len(self):,} rows of {', '.join(self._columns)}>"

    def __getitem__(self, name: str) -> Array:
        return self._columns[name].to_numpy()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    @property
    def column_names(self) -> list[str]:
        return list(self._columns)

    @cached_property
    def ids(self) -> Array:
        return self[self.column_names[0]]

    @cached_property
    def values(self) -> Array:
        return self[self.column_names[1]]

    def top(self, count: int = 10) -> list[tuple[Any, Any]]:
        """The (id, value) pairs with the largest values, ties by id. Unreached vertices are left out."""
        import pyarrow.compute as pc

        if count < 0:
            raise InputError(f"top takes a count of 0 or more, not {count}")
        ids, values = self.column_names[:2]
        table = self.to_arrow().select([ids, values]).drop_null()
        if len(table) and count:
            table = table.take(pc.select_k_unstable(table, count, [(values, "descending"), (ids, "ascending")]))
        return list(zip(table[ids][:count].to_pylist(), table[values][:count].to_pylist(), strict=True))

    def summary(self) -> dict[str, Any]:
        """The few facts that describe this answer, such as the number of components."""
        return self._summarise(self)

    def to_arrow(self) -> pa.Table:
        """An unreached vertex is null."""
        return pa.Table.from_arrays([column.to_arrow() for column in self._columns.values()], self.column_names)

    def to_pandas(self) -> "pd.DataFrame":
        """Integer columns with nulls stay integers, so that no id passes through a float."""
        import pandas as pd

        table = self.to_arrow()
        frame = table.to_pandas()
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.null_count and pa.types.is_integer(column.type):
                frame[name] = pd.api.types.pandas_dtype(_nullable(column.type)).__from_arrow__(column)
        return frame

    def write(self, target: str | PathLike[str] | BinaryIO) -> None:
        """Write Parquet, Arrow, CSV or TSV, by the name's ending; or CSV to a binary stream."""
        stopwatch, table = Stopwatch(), self.to_arrow()
        with use_threads(self._threads), stopwatch.phase("write"):
            write_table(target, table.schema, _batches(table))
        self.stats["seconds"]["write"] = stopwatch.seconds["write"]
        self.stats["seconds"]["compile"] += stopwatch.seconds["compile"]
        self.stats["peak_bytes"] = peak_bytes()


def _nullable(integer_type: pa.DataType) -> str:
    return str(integer_type).replace("int", "Int").replace("u", "U")


def _batches(table: pa.Table) -> Iterator[pa.RecordBatch]:
    return iter(table.to_batches(_ROWS_PER_BATCH))
