"""PostgreSQL. Ranks read ranges of a table's pages, under one exported snapshot."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import ClassVar

import adbc_driver_postgresql
import pyarrow as pa

from sesqui.io.databases.connection import Connection
from sesqui.io.databases.numbers import ids_of_decimals, weights_of_decimals
from sesqui.io.databases.relation import Found, Relation, literal, quoted
from sesqui.io.table import Columns
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError

_BEGIN_SHARED = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
_DECIMALS = ("numeric", "money")
# The driver would give money in cents, an oid with a sign, and char(n) with its padding.
_CONVERSIONS = dict.fromkeys(_DECIMALS, "trim_scale({}::numeric)::text") | {"oid": "{}::int8", "bpchar": "{}::text"}
_FAMILY = """
    WITH RECURSIVE family(oid) AS (
        SELECT {table}::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
    )
    SELECT relkind::text, pg_relation_size(oid) / current_setting('block_size')::int,
        has_table_privilege({table}, 'SELECT')
    FROM family JOIN pg_class USING (oid)
"""


class PostgresRelation(Relation):
    format = "PostgreSQL"
    listing = """
        SELECT nspname::text, relname::text, pg_table_is_visible(c.oid)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
        ORDER BY 3 DESC, 1, 2
    """
    batch_options: ClassVar = {"adbc.postgresql.batch_size_hint_bytes": str(4 << 20)}

    def connect(self, poll: Callable[[], None]) -> Connection:
        return Connection(self.address, adbc_driver_postgresql.connect, poll)

    def prepare(self, connection: Connection) -> None:
        connection.run("SET standard_conforming_strings = on")
        with suppress(InputError):  # It stops the query of a client that has died, but not every server has it.
            connection.run("SET client_connection_check_interval = 500")
        # At this level a statement takes its snapshot after its locks, so it never sees a half-reloaded table.
        connection.run("BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY")

    def describe(self, connection: Connection) -> pa.Schema:
        return connection.describe(f"SELECT * FROM {self.sql} AS given")

    def _type_name(self, position: int) -> str:
        return str((self.schema[position].metadata or {}).get(b"POSTGRESQL:type", b"").decode())

    def holds_strings(self, columns: Columns) -> bool:
        for at in columns.positions:
            is_opaque = getattr(self.schema[at].type, "extension_name", None) == "arrow.opaque"  # Such as inet.
            if is_opaque and self._type_name(at) not in _CONVERSIONS:
                raise InputError(f"{self.name}: {self.label(at)} has type {self._type_name(at)}; CAST it in a query")
        types = [pa.int64() if self._type_name(at) in _DECIMALS else self.schema[at].type for at in columns.positions]
        return self.check_types(types, columns)

    def split(self, connection: Connection, cluster: Cluster) -> str | None:
        plan = cluster.all_gather(self._export(connection) if cluster.rank == 0 else None)[0]
        if plan is None:
            return None
        snapshot, pages = plan
        if cluster.rank:
            self.prepare(connection)
            # Behind an ALTER TABLE that waits for rank 0, this rank would wait for ever.
            connection.run(f"ROLLBACK; {_BEGIN_SHARED}; SET TRANSACTION SNAPSHOT {literal(snapshot)}")
            connection.run(
                f"SET LOCAL lock_timeout = '10s'; SELECT FROM {self.sql} LIMIT 0; SET LOCAL lock_timeout = DEFAULT"
            )
        cluster.reduce(0)  # Rank 0 keeps its snapshot and its lock until all have them.
        start, stop = (_page_at(pages, rank / cluster.size) for rank in (cluster.rank, cluster.rank + 1))
        return f"ctid >= '({start},0)'" + f" AND ctid < '({stop},0)'" * (cluster.rank + 1 < cluster.size)

    def _export(self, connection: Connection) -> tuple[str, list[int]] | None:
        """A snapshot, and the pages of each partition. Views and foreign tables have no pages."""
        family = _FAMILY.format(table=literal(self.sql))
        kinds = {kind if may_read_ctid else "" for kind, _, may_read_ctid in connection.rows(family)}
        if not kinds <= {"r", "p", "m"}:
            return None
        # The lock comes before the snapshot, to which a table truncated since would look empty.
        lock = f"SELECT FROM {self.sql} LIMIT 0" if "m" in kinds else f"LOCK {self.sql} IN ACCESS SHARE MODE"
        connection.run(f"ROLLBACK; {_BEGIN_SHARED}; {lock}")
        [(snapshot,)] = connection.rows("SELECT pg_export_snapshot()")
        return snapshot, [pages for _, pages, _ in connection.rows(family)]

    def select(self, columns: Columns, condition: str | None) -> str:
        # A query's columns may share a name.
        names = [quoted(name) for name in self.names] if self.table else [f"c{at}" for at in range(self.width)]
        values = [_CONVERSIONS.get(self._type_name(at), "{}").format(names[at]) for at in columns.positions]
        renamed = "" if self.table else f"({', '.join(names)})"
        return f"SELECT {', '.join(values)} FROM {self.sql} AS given{renamed} WHERE {condition or 'true'}"

    def decode(self, fetched: Sequence[pa.Array], columns: Columns, found: set[Found]) -> list[pa.Array]:
        def exact(values: pa.Array, at: int) -> pa.Array:
            if self._type_name(at) not in _DECIMALS:
                return values
            if at == columns.weight:
                return weights_of_decimals(values, self.label(at), found)
            return ids_of_decimals(values, self.label(at))

        return list(map(exact, fetched, columns.positions))


def _page_at(pages: list[int], fraction: float) -> int:
    """The page number that has this fraction of all pages below it. Each partition numbers its own from 0."""
    return bisect_left(range(max(pages)), fraction * sum(pages), key=lambda page: sum(min(page, n) for n in pages))
