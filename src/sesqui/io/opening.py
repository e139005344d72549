"""Opening a source of edges."""

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import Any

import pyarrow as pa

from sesqui.io.columns import IF_ANY, ColumnName, EdgeColumns, WeightChoice
from sesqui.io.databases.address import FORMS, database_address
from sesqui.io.files import PathName
from sesqui.io.source import EdgeBatch, EdgeSource, Share
from sesqui.io.table import Expectation
from sesqui.io.tables import Parts
from sesqui.io.vertices import Vertices
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError


def open_edges(
    source: PathName | Iterable[PathName],
    *,
    src: ColumnName | None = None,
    dst: ColumnName | None = None,
    weight: WeightChoice = None,
    header: bool | None = None,
    bipartite: bool = False,
    vertices: Any = None,
    table: str | None = None,
    query: str | None = None,
    cluster: Cluster | None = None,
) -> EdgeSource:
    """Open a file, a glob, a folder of parts, a list of these or a database, and check its columns.

    Columns are names, or positions from 1. `vertices` is a file, or an array or list of ids.
    """
    wanted = EdgeColumns(src, dst, weight)
    if table is not None and query is not None:
        raise InputError("give --table or --query, not both")
    if address := database_address(source):
        if not all(map(find_spec, ("adbc_driver_sqlite", "adbc_driver_postgresql"))):
            raise InputError("reading a database needs its driver: run pip install '.[sql]' in a clone of Sesqui")
        from sesqui.io.databases.edges import DatabaseEdges

        return DatabaseEdges(address, table, query, wanted, vertices, header, cluster or Cluster())
    if table is not None or query is not None:
        raise InputError(f"--table and --query need a database as the input: {FORMS}")
    advice = "say which with --header or --no-header (header= in Python)"
    expected = Expectation(2, wanted.named_in, advice, header, True if wanted.names else None)
    parts = Parts(source, expected, wanted.choose)
    if cluster and len(set(cluster.all_gather(hash(tuple(file.size for file in parts.files))))) > 1:
        raise InputError(f"{parts.name} is not the same on every rank: each must see the whole input under that path")
    # Often the trace of a failed export. A header or a comment alone is a graph without edges.
    if parts.first is None and vertices is None and not any(file.read(0, 1) for file in parts.files):
        raise InputError(f"{parts.name} is empty")
    return _FileEdges(
        parts,
        parts.columns.weight is not None if parts.first else weight not in (None, False, IF_ANY),
        Vertices(vertices, parts.holds_strings, header),
    )


class _FileEdges(EdgeSource):
    def __init__(self, parts: Parts, weighted: bool, vertices: Vertices) -> None:
        self._parts, self._vertices = parts, vertices
        self.name = parts.name
        self.weighted = weighted
        self.directed = parts.first.directed if parts.first else None
        self.ids_are_text = parts.holds_strings is None

    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        return (EdgeBatch(*columns) for columns in self._parts.read(share))

    def vertices(self, share: Share) -> Iterator[pa.Array]:
        return self._vertices.read(share)

    def describe(self) -> dict[str, str]:
        table, files = self._parts.first, self._parts.files
        if table is None:
            return {"format": "text without rows"}
        facts = {"format": ", ".join(filter(None, [table.format, table.file.compression]))}
        if len(files) > 1:
            facts["files"] = str(len(files))
        if self.ids_are_text:
            facts["header"] = "yes" if table.names else "no"
        labels = map(table.label, self._parts.columns.positions)
        return facts | dict(zip(("src", "dst", "weight"), labels, strict=False))
