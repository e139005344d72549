"""The edges of a table or a query. The database is read once; later passes replay that one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.io.columns import EdgeColumns
from sesqui.io.databases.address import Address
from sesqui.io.databases.connection import Connection
from sesqui.io.databases.postgres import PostgresRelation
from sesqui.io.databases.relation import Found
from sesqui.io.databases.spool import Spool, packed, unpacked
from sesqui.io.databases.sqlite import SqliteRelation
from sesqui.io.joined import JoinedIds
from sesqui.io.places.input_file import Access
from sesqui.io.source import EdgeBatch, Share
from sesqui.io.table import Columns
from sesqui.io.table_edges import TableEdges
from sesqui.io.values import RowError, shown, typed_columns
from sesqui.io.vertices import Vertices
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity

_CONFLICTS = {
    (Found.INTEGER_IDS, Found.STRING_IDS): "some ids are integers and some are text",
    (Found.FLOAT_WEIGHTS, Found.WEIGHTS_PAST_FLOATS): "some weights need a float, which would change others above 2^53",
}


class DatabaseEdges(TableEdges):
    def __init__(
        self,
        address: Address,
        table: str | None,
        query: str | None,
        wanted: EdgeColumns,
        vertices: Any,
        header: bool | None,
        access: Access,
    ) -> None:
        cluster = access.cluster or Cluster()
        kind = SqliteRelation if address.file else PostgresRelation
        with activity(f"Opening {address.name}"):
            relation = cluster.all_gather(kind(address, table, query, cluster.poll) if cluster.rank == 0 else None)[0]
        assert relation is not None
        relation.address = address  # Hosts may reach the database by different names.
        self._relation, self._cluster, self._columns = relation, cluster, wanted.choose(relation)
        self._labels = relation.labels(self._columns)
        self.joined = JoinedIds(relation, self._columns, cluster) if self._columns.recipes else None
        self.further = [Vertices(vertices, relation.holds_strings(self._columns), header, self.joined, access)]
        self._spool: Spool | None = None
        self.name, self.weighted = relation.name, self._columns.weight is not None

    def describe(self) -> dict[str, str]:
        return {"format": self._relation.format, **self._relation.roles(self._columns)}

    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        """Collective, and `share` must be this rank's."""
        if share != (self._cluster.rank, self._cluster.size):
            raise ValueError("a database is shared among the ranks that opened it")
        if self._spool is not None and not self._spool.is_whole:
            raise InputError(
                f"{self.name} may have changed since it was read, and there was no room for a copy of its edges; "
                "set TMPDIR to a folder with more space"
            )
        return (EdgeBatch(*columns) for columns in self._spool or self._first_pass())

    def _first_pass(self) -> Iterator[list[pa.Array]]:
        spool, cluster = Spool(), self._cluster
        found: set[Found] = set()
        with activity(f"Reading {self.name}"), self._relation.connect(cluster.poll) as connection:
            if cluster.rank == 0:
                self._relation.prepare(connection)
            condition = self._relation.split(connection, cluster) if self._relation.table and cluster.size > 1 else None
            batches = self._fetch(connection, condition, found) if condition or cluster.rank == 0 else iter(())
            for columns in batches if condition or cluster.size == 1 else _dealt(batches, cluster):
                spool.add(columns)
                yield columns
        found = found.union(*cluster.all_gather(found))
        self._refuse_conflicts(found)
        if found & {Found.INTEGER_IDS, Found.STRING_IDS}:
            self.further[0].expect(Found.STRING_IDS in found)
        self._spool = spool

    def _fetch(self, connection: Connection, condition: str | None, found: set[Found]) -> Iterator[list[pa.Array]]:
        relation, columns, done = self._relation, self._columns, 0
        for batch in connection.batches(relation.select(columns, condition), relation.batch_options):
            try:
                checked = typed_columns(relation.decode(batch.columns, columns, found), self._labels, len(columns.ids))
            except RowError as error:
                among = f" of those where {condition}" if condition else ""
                beside = self._good_ids(batch.slice(error.row, 1))
                raise InputError(f"{self.name}, row {done + error.row + 1}{among}{beside}: {error}") from None
            self._refuse_conflicts(found)
            done += len(batch)
            yield self.joined.join(checked, columns, self.name) if self.joined else checked

    def _good_ids(self, row: pa.RecordBatch) -> str:
        """Rows have no fixed order, so their ids are what finds them."""
        each = row.num_columns // len(self._labels)
        known = []
        for index, at in enumerate(self._columns.ids):
            try:
                alone = self._relation.decode(row.columns[index * each :][:each], Columns((at,)), set())
                known.append(f"{self._labels[index]} is {shown(typed_columns(alone, [''], 1)[0][0].as_py())}")
            except RowError:
                continue
        return f" ({', '.join(known)})" if known else ""

    def _refuse_conflicts(self, found: set[Found]) -> None:
        for pair, cause in _CONFLICTS.items():
            if found.issuperset(pair):
                raise InputError(f"{self.name}: {cause}; CAST them to one type in a query")


def _dealt(batches: Iterator[list[pa.Array]], cluster: Cluster) -> Iterator[list[pa.Array]]:
    """A slice of each of rank 0's batches, on every rank. An empty message ends them."""
    while True:
        outgoing = [np.zeros(0, np.uint8)] * cluster.size
        if columns := next(batches, None):
            step = -(-len(columns[0]) // cluster.size)
            slices = ([column[rank * step : (rank + 1) * step] for column in columns] for rank in range(cluster.size))
            outgoing = [np.frombuffer(packed(part), np.uint8) for part in slices]
        if not len(message := cluster.exchange(outgoing)[0]):
            return
        if len((mine := unpacked(message))[0]):
            yield mine
