"""The edges of files and of tables in memory, with all that their formats declare."""

from collections.abc import Collection, Iterator
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_arrow, as_numpy
from sesqui.io.columns import EdgeColumns
from sesqui.io.formats.typed import BATCH_ROWS
from sesqui.io.joined import JoinedIds, require_square
from sesqui.io.objects.frames import Frame
from sesqui.io.places.input_file import Access, Portion
from sesqui.io.source import EdgeBatch, EdgeSource, Share
from sesqui.io.table import Table, Totals
from sesqui.io.tables import Parts
from sesqui.io.vertices import Vertices
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.memory import usable_memory

_LEAST_BYTES_PER_VERTEX = 32
_MOST_VERTICES_PER_RANK = 2**32 - 2


class TableEdges(EdgeSource):
    """Edges from columns, whose ids may be joined, and further vertices."""

    joined: JoinedIds | None = None
    further: list[Vertices]

    def vertices(self, share: Share) -> Iterator[pa.Array]:
        return (ids for vertices in self.further for ids in vertices.read(share))

    def id_parts(self, ids: pa.Array, taken: Collection[str]) -> dict[str, pa.Array]:
        return self.joined.parts(ids.cast(pa.large_string()), taken) if self.joined else {}


class FrameEdges(TableEdges):
    """Every rank holds the same table, and reads its share."""

    def __init__(self, given: Any, wanted: EdgeColumns, vertices: Any, header: bool | None, access: Access) -> None:
        cluster = access.cluster or Cluster()
        self._frame = frame = Frame(given)
        self._columns = wanted.choose(frame)
        holds_strings = frame.load(self._columns)
        if cluster.size > 1 and len(set(cluster.all_gather((len(frame), *frame.fingerprint())))) > 1:
            raise InputError(
                "sesqui.read shares one table out among the ranks, but theirs differ; "
                "where each rank has edges of its own, give their columns to sesqui.from_edges"
            )
        self.joined = JoinedIds(frame, self._columns, cluster) if self._columns.recipes else None
        self.further = [Vertices(vertices, holds_strings, header, self.joined, access)]
        self.name, self.weighted = frame.name, self._columns.weight is not None
        self.ids_are_text = holds_strings is None and self.further[0].are_text
        self.is_volatile = True  # Its numbers are the caller's own memory.

    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        for arrays in self._frame.read(share):
            yield EdgeBatch(*(self.joined.join(arrays, self._columns, self.name) if self.joined else arrays))

    def estimated_edges(self) -> int:
        return len(self._frame)

    def describe(self) -> dict[str, str]:
        return {"format": self._frame.format, **self._frame.roles(self._columns)}


class FileEdges(TableEdges):
    def __init__(self, parts: Parts, wanted: EdgeColumns, directed: bool | None, cluster: Cluster) -> None:
        table, columns = parts.first, parts.columns
        self._parts, self._cluster, self.name, self.further = parts, cluster, parts.name, []
        self._totals: dict[Share, Totals] = {}
        self._whole = table if len(parts.files) == 1 else None  # A header's counts say nothing of other files.
        self.weighted = columns.weight is not None if table else wanted.needs_weights
        self.joined = parts.joined = JoinedIds(table, columns, cluster) if table and columns.recipes else None
        self.ids_are_text = parts.holds_strings is None
        self.directed, self._mirror = table.directed if table else None, 0
        if table and table.symmetry and (directed or self.joined or (table.symmetry < 0 and self.weighted)):
            self.directed, self._mirror = True, table.symmetry
        self._ranges = self._declared_ranges(self._whole) if self._whole else {}

    def _declared_ranges(self, table: Table) -> dict[str | None, int]:
        """By id space, the n of vertices that the header numbers from 1 to n."""
        columns = self._parts.columns
        if not table.declared_vertices or set(columns.ids) != set(table.declared_vertices):
            return {}
        rows, others = (table.declared_vertices[position] for position in columns.ids)
        if not columns.recipes:
            require_square(table.name, rows, others)
        ranges = {space: table.declared_vertices[at[0]] for space, at in columns.recipes} or {None: rows}
        most = min(_MOST_VERTICES_PER_RANK, usable_memory() // _LEAST_BYTES_PER_VERTEX) * self._cluster.size
        if sum(ranges.values()) > most:
            raise InputError(
                f"{table.name}: the header announces {sum(ranges.values()):,} vertices, but at most {most:,} fit here; "
                "if it is right, use more hosts, under mpiexec or srun (--ranks starts ranks on this one)"
            )
        return ranges

    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        totals: list[Totals] = []
        for arrays in self._parts.read(share, totals, self._mirrored if self._mirror else None):
            yield EdgeBatch(*arrays)
        if self._whole and self._whole.declared_rows is not None:
            self._check_totals(self._whole, share, reduce(Totals.plus, totals, Totals()))

    def _check_totals(self, table: Table, share: Share, totals: Totals) -> None:
        self._totals[share] = totals
        if share.of > 1 and share == (self._cluster.rank, self._cluster.size):
            by_share = self._cluster.all_gather(totals)
        else:
            by_share = [totals for other, totals in self._totals.items() if other.of == share.of]
        if len(by_share) == share.of:
            table.check_totals(reduce(Totals.plus, by_share))

    def _mirrored(self, arrays: list[pa.Array]) -> list[pa.Array]:
        """Both halves of a matrix of which one is stored."""
        src, dst, *weights = map(as_numpy, arrays)
        off = np.flatnonzero(src != dst)
        halves = [(src, dst[off]), (dst, src[off]), *((weight, self._mirror * weight[off]) for weight in weights)]
        return [as_arrow(np.concatenate(pair)) for pair in halves]

    def vertices(self, share: Share) -> Iterator[pa.Array]:
        for space, count in self._ranges.items():
            mine = Portion(share.number, share.number + 1, share.of).scaled(count)
            for first in mine[::BATCH_ROWS]:
                ids = as_arrow(np.arange(first, min(first + BATCH_ROWS, mine.stop)) + 1)
                yield self.joined.joined(space, [ids]) if self.joined else ids
        yield from super().vertices(share)

    def declared_vertices(self) -> int | None:
        return sum(self._ranges.values()) if self._ranges else None

    def estimated_edges(self) -> int | None:
        table = self._parts.first
        if table is None:
            return 0
        if (table.declared_rows is not None and not self._whole) or (rows := table.estimated_rows()) is None:
            return None
        return rows * (2 if self._mirror else 1) * sum(file.size for file in self._parts.files) // table.file.size

    def least_edges(self) -> int:
        return sum(table.least_rows() for table in self._parts.tables())

    def describe(self) -> dict[str, str]:
        table, files = self._parts.first, self._parts.files
        if table is None:
            return {"format": "text without rows"}
        facts = {"format": ", ".join(filter(None, [table.format, table.file.compression]))}
        if self.ids_are_text and table.file.encoding:
            facts["encoding"] = table.file.encoding
        if len(files) > 1:
            facts["files"] = str(len(files))
        if self.ids_are_text:
            facts["header"] = "yes" if table.names else "no"
        if named := [vertices.name for vertices in self.further if vertices.name != "vertices"]:
            facts["further vertices"] = ", ".join(named)
        return facts | table.roles(self._parts.columns)
