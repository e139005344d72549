"""Tables that the partitioner reads: the weights of vertices, and a partition that is to decide owners."""

import os
from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_numpy
from sesqui.io.columns import named, names_vertices, vertex_column
from sesqui.io.places.files import find_files
from sesqui.io.source import Share
from sesqui.io.table import Columns, Expectation, Heading
from sesqui.io.tables import Parts, read_vertex_values
from sesqui.io.vertex_tables import vertex_columns
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError

_PART_NAMES = ("part", "partition")


def name_of(table: Any) -> str:
    return os.fspath(table) if isinstance(table, str | os.PathLike) else "the table of vertex weights"


def read_weights(table: Any, column: str) -> tuple[pa.Array, Array]:
    ids, columns = vertex_columns(table, {column}, f"{name_of(table)} has no column of weights named {column!r}")
    weights = columns[column].astype(np.float64)
    _require((weights >= 0) & (weights < 1e290), weights, name_of(table), "a weight must be finite and at least 0")
    return ids, weights


def read_partition(path: str) -> tuple[pa.Array | None, Array]:
    """The ids and the part of each. A file with one part per line has no ids, and nor has NumPy's."""
    ids, parts = (None, _numpy_parts(path)) if path.lower().endswith(".npy") else _tabled_parts(path)
    _require((parts >= 0) & (parts < 1 << 31) & (parts == np.floor(parts)), parts, path, "parts are 0, 1, 2 and so on")
    return ids, parts.astype(np.int64)


def _numpy_parts(path: str) -> Array:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            parts = np.lib.format.read_array(file)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    if parts.ndim != 1 or parts.dtype.kind not in "biuf":
        raise InputError(f"{path} must hold one number for each vertex, not {parts.dtype} of shape {parts.shape}")
    return parts.astype(np.float64)


def _tabled_parts(path: str) -> tuple[pa.Array | None, Array]:
    advice = "put the header `id,part` above the rows"
    expected = Expectation(
        1, lambda row: bool(_part_columns(row)) or names_vertices(row), advice, header_if_unsure=False
    )
    table = Parts(find_files(path), path, expected, _id_and_part_columns)
    if table.columns.ids:
        ids, parts = read_vertex_values(path, table.columns if table.first and table.first.names else None)
        return ids, as_numpy(parts)
    return None, np.concatenate([np.zeros(0), *(as_numpy(piece) for (piece,) in table.read(Share()))])


def _part_columns(names: list[str]) -> list[int]:
    return [position for name in _PART_NAMES for position in named(names, name)]


def _id_and_part_columns(table: Heading) -> Columns:
    if table.width == 1:
        return Columns((), 0)
    if table.names is None:
        return Columns((0,), 1)
    (vertex,) = vertex_column(table).ids
    others = [position for position, name in enumerate(table.names) if name and position != vertex]
    if not (parts := _part_columns(table.names)) and len(others) != 1:
        raise InputError(f"{table.name} needs the columns id and part, but has {', '.join(map(repr, table.names))}")
    part = (parts or others)[0]
    if part == vertex:  # The ids have no usual name, and come later or are a data frame's unnamed index.
        vertex = others[0] if others else int(part == 0)
    return Columns((vertex,), part)


def _require(holds: Array, values: Array, name: str, rule: str) -> None:
    if not holds.all():
        row = int(np.argmin(holds))
        raise InputError(f"{name}, row {row + 1}: {rule}, not {values[row]:g}")
