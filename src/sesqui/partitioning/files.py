"""Tables that the partitioner reads: the weights of vertices, and a partition that is to decide owners."""

import os
from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_numpy
from sesqui.io.source import Share
from sesqui.io.tables import open_vertices, read_vertex_values
from sesqui.io.vertex_tables import vertex_columns
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError


def name_of(table: Any) -> str:
    return os.fspath(table) if isinstance(table, str | os.PathLike) else "the table of vertex weights"


def read_weights(table: Any, column: str) -> tuple[pa.Array, Array]:
    ids, columns = vertex_columns(table, {column}, f"{name_of(table)} has no column of weights named {column!r}")
    weights = columns[column].astype(np.float64)
    _require((weights >= 0) & (weights < 1e290), weights, name_of(table), "a weight must be finite and at least 0")
    return ids, weights


def read_partition(path: str) -> tuple[pa.Array | None, Array]:
    """The ids and the part of each. A file with one part per line has no ids."""
    lines = open_vertices(path, header=False)
    if lines.first is None:
        return None, np.zeros(0, np.int64)
    if lines.first.width == 1:
        ids, pieces = None, [piece for (piece,) in lines.read(Share())]
        if any(piece.type == pa.large_string() for piece in pieces):
            raise InputError(f"{path}: a partition is a table of id and part, or one whole number on each line")
        parts = np.concatenate([np.zeros(0), *map(as_numpy, pieces)])
    else:
        ids, values = read_vertex_values(path)
        parts = as_numpy(values)
    _require((parts >= 0) & (parts < 1 << 31) & (parts == np.floor(parts)), parts, path, "parts are 0, 1, 2 and so on")
    return ids, parts.astype(np.int64)


def _require(holds: Array, values: Array, name: str, rule: str) -> None:
    if not holds.all():
        row = int(np.argmin(holds))
        raise InputError(f"{name}, row {row + 1}: {rule}, not {values[row]:g}")
