"""Edges that a program already holds."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from sesqui.io.objects.sequences import as_column
from sesqui.io.source import EdgeBatch, EdgeSource, Share
from sesqui.io.values import RowError, common_id_kind, id_type, typed_columns, weight_type
from sesqui.io.vertices import Vertices
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import map_ahead

BATCH_ROWS = 1 << 20


def edges_in_memory(src: Any, dst: Any, weight: Any = None, vertices: Any = None) -> EdgeSource:
    """Edges from arrays, series or lists. Numeric arrays are shared, so they must not change afterwards."""
    given = {"src": src, "dst": dst} | ({} if weight is None else {"weight": weight})
    return _MemoryEdges({name: as_column(values, name) for name, values in given.items()}, vertices)


class _MemoryEdges(EdgeSource):
    """Each rank passes its own edges, so shares play no part."""

    name = "the edges in memory"

    is_volatile = True

    def __init__(self, columns: dict[str, pa.ChunkedArray], vertices: Any) -> None:
        if len({len(column) for column in columns.values()}) > 1:
            lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
            raise InputError(f"the columns must be equally long, but {lengths}")
        self._table = pa.Table.from_arrays(list(columns.values()), list(columns))
        self.weighted = "weight" in columns
        holds_strings = None
        if len(self._table):  # An empty array has whatever type its library defaults to.
            holds_strings = common_id_kind({end: id_type(columns[end].type, end) for end in ("src", "dst")})
            if self.weighted:
                weight_type(columns["weight"].type, "weight")
        self._vertices = Vertices(vertices, holds_strings)
        self.ids_are_text = holds_strings is None and self._vertices.are_text
        # An error is most useful at the call that passed the data. Integers without nulls cannot hold one.
        if any(column.null_count or not pa.types.is_integer(column.type) for column in columns.values()):
            deque(self.edges(Share()), maxlen=0)

    def _numbered_batches(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        first = 0
        for batch in self._table.to_batches(BATCH_ROWS):
            if len(batch):
                yield first, batch
            first += len(batch)

    def _checked(self, numbered: tuple[int, pa.RecordBatch]) -> EdgeBatch:
        first, batch = numbered
        try:
            return EdgeBatch(*typed_columns(batch.columns, batch.schema.names, 2))
        except RowError as error:
            raise InputError(f"at index {first + error.row}, {error}") from None

    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        return map_ahead(self._checked, self._numbered_batches())

    def vertices(self, share: Share) -> Iterator[pa.Array]:
        return self._vertices.read(share)

    def describe(self) -> dict[str, str]:
        return {"format": "arrays in memory"}
