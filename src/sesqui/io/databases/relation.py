"""What both kinds of database provide: a table or a query with named columns, and shares of its rows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import ClassVar, NamedTuple

import pyarrow as pa

from sesqui.io.databases.address import Address
from sesqui.io.databases.connection import Connection
from sesqui.io.table import Columns, Heading
from sesqui.io.values import shown
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError

_MOST_LISTED = 40
_LAST_SEMICOLON = re.compile(r";(?:[\s;]|--[^\n']*+)*+\Z")


class Found(Enum):
    """What some rows hold, where the column's type does not tell."""

    INTEGER_IDS = auto()
    STRING_IDS = auto()
    FLOAT_WEIGHTS = auto()
    WEIGHTS_PAST_FLOATS = auto()


class Listed(NamedTuple):
    """A table or a view."""

    schema: str
    name: str
    needs_no_schema: bool

    @property
    def sql(self) -> str:
        return f"{quoted(self.schema)}.{quoted(self.name)}"

    @property
    def spellings(self) -> list[str]:
        """The shortest comes first."""
        own = [self.name, quoted(self.name)]
        qualified = [f"{schema}.{name}" for schema in (self.schema, quoted(self.schema)) for name in own]
        return own * self.needs_no_schema + qualified


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Relation(Heading, ABC):
    """A table, a view or a query whose columns are known. It holds no connection, so it can go to other ranks."""

    format: ClassVar[str]
    listing: ClassVar[str]
    """The query for the fields of every `Listed`."""
    batch_options: ClassVar[dict[str, str]]
    names: list[str]

    def __init__(self, address: Address, table: str | None, query: str | None, poll: Callable[[], None]) -> None:
        self.address = address
        with self.connect(poll) as connection:
            self.prepare(connection)
            if query is None:
                self.table: Listed | None = self._find(connection, table)
                self.sql, self._name = self.table.sql, f"table {self.table.spellings[0]!r} of {address.name}"
            else:
                self.table = None
                self.sql, self._name = f"(\n{_LAST_SEMICOLON.sub('', query)}\n)", f"the query on {address.name}"
            self.schema = self.describe(connection)
        self.names, self.width = self.schema.names, len(self.schema)

    @property
    def name(self) -> str:
        return self._name

    def _find(self, connection: Connection, wanted: str | None) -> Listed:
        tables = [Listed(schema, name, bool(bare)) for schema, name, bare in connection.rows(self.listing)]
        problem = "needs --table or --query (table= or query= in Python)"
        if wanted is not None:
            matches = [table for table in tables if wanted in table.spellings] or [
                table for table in tables if wanted.casefold() in map(str.casefold, table.spellings)
            ]
            if len(matches) == 1:
                return matches[0]
            if matches:
                choices = " or ".join(table.sql for table in matches)
                raise InputError(f"{self.address.name}: the table {shown(wanted)} could be {choices}")
            problem = f"has no table {shown(wanted)}"
        names = [shown(table.spellings[0]) for table in tables[:_MOST_LISTED]] + ["..."] * (len(tables) > _MOST_LISTED)
        known = f"its tables are {', '.join(names)}" if names else "it has no tables"
        raise InputError(f"{self.address.name} {problem}; {known}")

    @abstractmethod
    def connect(self, poll: Callable[[], None]) -> Connection:
        """It reaches the database only with its first statement."""

    @abstractmethod
    def prepare(self, connection: Connection) -> None:
        """The first statements of every connection."""

    @abstractmethod
    def describe(self, connection: Connection) -> pa.Schema:
        """The columns, without evaluating any row."""

    @abstractmethod
    def split(self, connection: Connection, cluster: Cluster) -> str | None:
        """Put all ranks on one state of the table, and give the condition for this rank's rows. Collective.

        None, on all ranks, where that cannot be done.
        """

    @abstractmethod
    def select(self, columns: Columns, condition: str | None) -> str: ...

    @abstractmethod
    def decode(self, fetched: Sequence[pa.Array], columns: Columns, found: set[Found]) -> list[pa.Array]:
        """Typed columns from a batch of `select`. `found` is carried from batch to batch."""
