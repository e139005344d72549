"""What the formats with typed columns share."""

from collections.abc import Sequence

import pyarrow as pa

from sesqui.io.table import Columns, Heading
from sesqui.io.values import RowError, typed_columns
from sesqui.runtime.errors import InputError

BATCH_ROWS = 1 << 18
UNDIRECTED = {b"sesqui.directed": b"false"}
"""The metadata by which a table says that its edges have no direction."""


class TypedHeading(Heading):
    schema: pa.Schema
    directed: bool | None = None

    def adopt(self, schema: pa.Schema) -> None:
        """The unnamed index of a pandas frame stays unnamed, and so is never taken for an end."""
        self.schema, self.width = schema, len(schema)
        self.names = ["" if name.startswith("__index_level_") else name for name in schema.names]
        self.directed = False if UNDIRECTED.items() <= (schema.metadata or {}).items() else None

    def holds_strings(self, columns: Columns) -> bool:
        return self.check_types([self.schema[position].type for position in columns.positions], columns)

    def checked(self, arrays: Sequence[pa.Array], columns: Columns, rows_before: int) -> list[pa.Array]:
        try:
            return typed_columns(arrays, self.labels(columns), len(columns.ids))
        except RowError as error:
            raise InputError(f"{self.place(rows_before + error.row)}: {error}") from None

    def place(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"
