"""SQLite. Ranks read ranges of rowids.

Any row may hold any type, and the driver converts values to the types of its first batch. So each value is fetched
as three columns that have one type each: its type's first letter, its integer, and its text or its float.
"""

import os
import stat
from collections.abc import Callable, Sequence
from typing import ClassVar

import adbc_driver_sqlite
import pyarrow as pa

from sesqui.io.arrow import as_numpy
from sesqui.io.databases.connection import Connection
from sesqui.io.databases.numbers import note_integer_weights
from sesqui.io.databases.relation import Found, Relation, literal, quoted
from sesqui.io.places.input_file import reading
from sesqui.io.table import Columns
from sesqui.io.values import RowError
from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError

_INTEGER, _REAL, _TEXT, _BLOB, _NULL = b"irtbn"
_HOLDS = {_INTEGER: "an integer", _REAL: "a float", _TEXT: "text", _BLOB: "a blob"}
_VALUE = "unicode(typeof({0})), iif(typeof({0}) = 'integer', {0}, 0), "
_ID, _WEIGHT = _VALUE + "iif(typeof({0}) = 'text', {0}, '')", _VALUE + "coalesce(CAST({0} AS REAL), 0.0)"


class SqliteRelation(Relation):
    format = "SQLite"
    listing = """
        SELECT schema, name, 1 FROM pragma_table_list
        WHERE type != 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY name
    """
    batch_options: ClassVar = {"adbc.sqlite.query.batch_rows": str(1 << 16)}

    def connect(self, poll: Callable[[], None]) -> Connection:
        return Connection(self.address, adbc_driver_sqlite.connect, poll)

    def prepare(self, connection: Connection) -> None:
        assert self.address.file is not None
        with reading(self.address.file):  # The driver would not say that the file is missing.
            is_file = stat.S_ISREG(os.stat(self.address.file).st_mode)
        if not is_file:
            raise InputError(f"{self.address.name} is not a file")
        connection.rows("PRAGMA busy_timeout = 10000")

    def _given(self, condition: str | None = None) -> str:
        """With an OFFSET, SQLite evaluates a subquery's column once, however often it is named outside."""
        if condition:
            return f"{self.sql} AS given WHERE {condition}"
        return f"(SELECT * FROM {self.sql} LIMIT -1 OFFSET 0) AS given"

    def describe(self, connection: Connection) -> pa.Schema:
        return connection.table(f"SELECT * FROM {self._given()} LIMIT 0").schema

    def split(self, connection: Connection, cluster: Cluster) -> str | None:
        assert self.table is not None
        if cluster.rank:
            self.prepare(connection)
        rowid = next((name for name in ("rowid", "_rowid_", "oid") if name not in map(str.lower, self.names)), None)
        has_rowids = f"SELECT 1 FROM pragma_table_list({literal(self.table.name)}) WHERE type = 'table' AND NOT wr"
        # SQLite shares no snapshots. But ranks that see no commit from before a barrier to after it have the same.
        version = connection.rows("PRAGMA data_version")
        if not cluster.reduce(bool(rowid and connection.rows(has_rowids)), "min"):
            return None
        connection.run("BEGIN")
        ends = (f"coalesce((SELECT {end}({rowid}) FROM {self.sql}), 0)" for end in ("min", "max"))
        [(least, most)] = connection.rows(f"SELECT {', '.join(ends)}")
        if not cluster.reduce(connection.rows("PRAGMA data_version") == version, "min"):
            connection.run("ROLLBACK")
            return None
        start, stop = (least + (most + 1 - least) * rank // cluster.size for rank in (cluster.rank, cluster.rank + 1))
        return f"{rowid} BETWEEN {start} AND {stop - 1}" if start < stop else "false"

    def select(self, columns: Columns, condition: str | None) -> str:
        # Without `given.`, SQLite takes the quoted name of a missing column for a string.
        values = [
            (_WEIGHT if at == columns.weight else _ID).format(f"given.{quoted(self.names[at])}")
            for at in columns.positions
        ]
        return f"SELECT {', '.join(values)} FROM {self._given(condition)}"

    def decode(self, fetched: Sequence[pa.Array], columns: Columns, found: set[Found]) -> list[pa.Array]:
        decoded = []
        for index, at in enumerate(columns.positions):
            letters, integers, others = fetched[3 * index : 3 * index + 3]
            read = _weights if at == columns.weight else _ids
            is_part = columns.recipes and at != columns.weight  # The parts of an id need not have one type.
            decoded.append(read(as_numpy(letters), integers, others, self.label(at), set() if is_part else found))
        return decoded


def _ids(letters: Array, integers: pa.Array, texts: pa.Array, label: str, found: set[Found]) -> pa.Array:
    are_strings = Found.STRING_IDS in found or (Found.INTEGER_IDS not in found and letters[0] == _TEXT)
    found.add(Found.STRING_IDS if are_strings else Found.INTEGER_IDS)
    _require(letters == (_TEXT if are_strings else _INTEGER), letters, label, "ids must be all integers or all text")
    return texts if are_strings else integers


def _weights(letters: Array, integers: pa.Array, floats: pa.Array, label: str, found: set[Found]) -> pa.Array:
    _require((letters == _INTEGER) | (letters == _REAL), letters, label, "weights must be numbers")
    note_integer_weights(as_numpy(integers), found)
    if _REAL not in letters:
        return integers
    found.add(Found.FLOAT_WEIGHTS)
    return floats


def _require(holds: Array, letters: Array, label: str, rule: str) -> None:
    if not holds.all():
        row = int(holds.argmin())
        if letters[row] == _NULL:
            raise RowError(row, f"{label} has no value (it is null)")
        raise RowError(row, f"{label} holds {_HOLDS[int(letters[row])]}, but {rule}; CAST it in a query")
