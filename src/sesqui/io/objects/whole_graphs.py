"""Options on sources that are graphs and not tables: NetworkX graphs, sparse arrays, GraphML and GML."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from sesqui.io.columns import EdgeColumns
from sesqui.io.joined import JoinedIds
from sesqui.io.objects.graphs import HeldEdges
from sesqui.io.places.input_file import Access
from sesqui.io.source import EdgeBatch, EdgeSource, Share
from sesqui.io.table import Heading
from sesqui.io.table_edges import TableEdges
from sesqui.io.vertices import Vertices
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError


class _TwoEnds(Heading):
    names, width, name = None, 2, "the graph"


class _WholeGraph(TableEdges):
    def __init__(self, graph: HeldEdges) -> None:
        self._graph, self.name, self.directed = graph, graph.name, graph.directed
        self.weighted, self.ids_are_text = graph.weighted, graph.ids_are_text

    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        return self._graph.edges(share)

    def vertices(self, share: Share) -> Iterator[pa.Array]:
        yield from self._graph.vertices(share)
        yield from super().vertices(share)

    def estimated_edges(self) -> int:
        return len(self._graph.src)

    def declared_vertices(self) -> int:
        return len(self._graph.ids)

    def describe(self) -> dict[str, str]:
        return self._graph.describe()


def with_vertices(
    graph: EdgeSource, wanted: EdgeColumns, vertices: Any, header: bool | None, access: Access
) -> EdgeSource:
    assert isinstance(graph, HeldEdges)
    if wanted.src is not None or wanted.dst is not None:
        raise InputError(f"{graph.name} has no columns; leave out --src and --dst")
    source, ends = _WholeGraph(graph), _TwoEnds()
    if wanted.bipartite:
        source.joined = JoinedIds(ends, EdgeColumns(bipartite=True).choose(ends), access.cluster or Cluster())
    holds_strings = None if graph.ids_are_text or not len(graph.ids) else graph.ids.type == pa.large_string()
    source.further = [Vertices(vertices, holds_strings, header, source.joined, access)]
    return source
