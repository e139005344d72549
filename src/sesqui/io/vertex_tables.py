"""Tables that give vertices values by name, from a file or from memory."""

import os
from collections.abc import Set
from typing import Any

import pyarrow as pa

from sesqui.io.arrow import as_array, as_numpy
from sesqui.io.columns import vertex_column
from sesqui.io.table import Columns
from sesqui.io.tables import open_vertices, read_vertex_values
from sesqui.io.vertices import id_array
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError


def vertex_columns(
    table: Any, wanted: Set[str], if_none: str = "the program reads none of the starting table's columns"
) -> tuple[pa.Array, dict[str, Array]]:
    """The ids, and those columns whose names are wanted. There must be at least one, or the error is `if_none`."""
    ids, names, columns = (_from_file if isinstance(table, str | os.PathLike) else _from_memory)(table, wanted)
    if not columns:
        raise InputError(f"{if_none}: {', '.join(names) or 'it has no header'}")
    return ids, columns


def _from_file(path: Any, wanted: Set[str]) -> tuple[pa.Array, list[str], dict[str, Array]]:
    head = open_vertices(path, header=True).first
    names, ids, columns = (head.names if head else None) or [], None, {}
    for position, name in enumerate(names):
        field = name if name in wanted else name.strip().casefold()
        if field in wanted and head and position not in vertex_column(head).ids:
            ids, values = read_vertex_values(path, Columns(vertex_column(head).ids, position))
            columns[field] = as_numpy(values)
    return ids, names, columns


def _from_memory(given: Any, wanted: Set[str]) -> tuple[pa.Array, list[str], dict[str, Array]]:
    try:
        table = pa.table(given)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the starting values must be a file, a table or a dict of columns: {error}") from None
    if "id" not in table.column_names:
        raise InputError(f"the starting table needs a column id; it has {', '.join(table.column_names)}")
    columns = {}
    for name in wanted & set(table.column_names) - {"id"}:
        values = as_array(table[name]).to_numpy(zero_copy_only=False)
        if table[name].null_count or values.dtype.kind not in "biuf":
            raise InputError(f"the starting column {name} must hold numbers or bools, and no nulls")
        columns[name] = values
    return id_array(table["id"], "the starting ids"), table.column_names, dict(sorted(columns.items()))
