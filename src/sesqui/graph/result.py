"""What an algorithm returns: a table with a row per vertex, and what the run did."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesqui.graph.output import write_rows
from sesqui.graph.trace import Trace
from sesqui.io.arrow import as_arrow, as_numpy
from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import Stopwatch, peak_bytes
from sesqui.runtime.threads import thread_count, use_threads

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_EACH_END = 5


@dataclass(frozen=True)
class Column:
    data: Array | pa.Array
    """Numbers as NumPy, or ids as Arrow."""
    unreached: float | None = None
    """The value that stands for null in NumPy."""
    numbers: Array | None = None
    """Where the data are ids of vertices, their numbers may come along. These are far quicker to count."""

    @staticmethod
    def joined(parts: Sequence["Column"]) -> "Column":
        join = np.concatenate if isinstance(parts[0].data, np.ndarray) else pa.concat_arrays
        numbers = [part.numbers for part in parts if part.numbers is not None]
        data = join([part.data for part in parts])
        return Column(data, parts[0].unreached, np.concatenate(numbers) if numbers else None)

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
    """A table in ascending order of id. `ids` is its first column and `values` its second; `r[name]` is any.

    A table of edges is in ascending order of (src, dst), and its `values` are the weights.
    On several ranks each has a slice of the rows. `collect`, `top`, `summary` and `write` are then collective.
    """

    def __init__(
        self,
        columns: Mapping[str, Column],
        stats: dict[str, Any],
        summarise: Callable[["Result"], dict[str, Any]],
        cluster: Cluster,
        key_count: int = 1,
    ) -> None:
        self.stats, self.cluster = stats, cluster
        self.trace: Trace | None = None
        self._columns = dict(columns)
        self._summarise, self._key_count = summarise, key_count
        self._threads = thread_count()

    def __len__(self) -> int:
        return len(self._columns[self.column_names[0]].data)

    def __repr__(self) -> str:
        return f"<sesqui.Result of {self.stats['algorithm']}: {len(self):,} rows of {', '.join(self._columns)}>"

    def __getitem__(self, name: str) -> Array:
        return self._columns[name].to_numpy()

    __iter__ = None  # Else Python would iterate by r[0], r[1] and so on.

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def _repr_html_(self) -> str:
        """For notebooks: the first and last rows. On several ranks, those of this rank."""
        columns = self._columns.values()

        def rows(start: int, stop: int) -> list[str]:
            some = (Column(one.data[start:stop], one.unreached).to_arrow().to_pylist() for one in columns)
            return [_html_row("td", cells) for cells in zip(*some, strict=True)]

        if len(self) <= 2 * _ROWS_AT_EACH_END:
            body = rows(0, len(self))
        else:
            gap = _html_row("td", "\N{HORIZONTAL ELLIPSIS}" * len(columns))
            body = [*rows(0, _ROWS_AT_EACH_END), gap, *rows(len(self) - _ROWS_AT_EACH_END, len(self))]
        caption = escape(f"{self.stats['algorithm']}: {len(self):,} row{'s' * (len(self) != 1)}")
        head = _html_row("th", self._columns)
        # The two classes keep MathJax from typesetting an id that holds dollar signs.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{caption}</caption>'
            f"<thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"
        )

    @property
    def column_names(self) -> list[str]:
        return list(self._columns)

    @property
    def label_numbers(self) -> dict[str, Array]:
        """The columns that label groups, as numbers of vertices. The parts of ids, which follow them, are not."""
        return {name: column.numbers for name, column in self._columns.items() if column.numbers is not None}

    @cached_property
    def ids(self) -> Array:
        return self[self.column_names[0]]

    @cached_property
    def values(self) -> Array:
        return self[self.column_names[self._key_count]]

    def collect(self) -> "Result | None":
        """The whole result on rank 0, and None on the others."""
        if self.cluster.size == 1:
            return self
        with self.cluster.together():
            parts = self.cluster.gather_at_root(self._columns)
            if parts is None:
                return None
            columns = {name: Column.joined([part[name] for part in parts]) for name in self._columns}
            return Result(columns, self.stats, self._summarise, Cluster(), self._key_count)

    def top(self, count: int = 10) -> list[tuple[Any, ...]]:
        """The (id, value) pairs with the largest values, ties by id. Unreached vertices are left out."""
        if count < 0:
            raise InputError(f"top takes a count of 0 or more, not {count}")
        with self.cluster.together():
            own = _largest(self.to_arrow().select(range(self._key_count + 1)).drop_null(), count)
            table = _largest(pa.concat_tables(self.cluster.all_gather(own)), count)
            return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    def summary(self) -> dict[str, Any]:
        """The few facts that describe this answer, such as the number of components."""
        with self.cluster.together(), use_threads(self._threads):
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
                nullable = str(column.type).replace("int", "Int").replace("u", "U")
                frame[name] = pd.api.types.pandas_dtype(nullable).__from_arrow__(column)
        return frame

    def write(self, target: str | PathLike[str] | BinaryIO) -> None:
        """Write Parquet, Arrow, CSV or TSV, by the name's ending; or CSV to a binary stream.

        A string that ends in `/` is a folder, into which each rank writes a part.
        """
        stopwatch = Stopwatch()
        with self.cluster.together(), use_threads(self._threads):
            with stopwatch.phase("write"):
                write_rows(self.cluster, self.to_arrow(), target)
            self.stats["seconds"]["write"] = self.cluster.reduce(stopwatch.seconds["write"], "max")
            self.stats["seconds"]["compile"] += self.cluster.reduce(stopwatch.seconds["compile"], "max")
            self.stats["peak_bytes"] = self.cluster.reduce(peak_bytes(), "max")


def _html_row(tag: str, cells: Iterable[object]) -> str:
    texts = ("" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{escape(text)}</{tag}>' for text in texts)}</tr>"


def _largest(table: pa.Table, count: int) -> pa.Table:
    *keys, values = table.column_names
    if not (len(table) and count):
        return table.schema.empty_table()
    order = [(values, "descending"), *((key, "ascending") for key in keys)]
    return table.take(pc.select_k_unstable(table, count, order))
