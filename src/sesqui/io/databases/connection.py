"""An ADBC connection on a thread of its own, so that Ctrl-C and a peer's failure end any wait for it."""

import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import pyarrow as pa
from adbc_driver_manager import AdbcConnection, AdbcDatabase, AdbcStatement, Error

from sesqui.io.databases.address import MALFORMED, Address
from sesqui.runtime.errors import InputError

T = TypeVar("T")

_POLL_SECONDS = 0.05
_CLOSING_SECONDS = 0.5
_LOST = re.compile(r"terminating connection|closed the connection|no connection|could not (receive|send) data|SSL SYS")
_PREFIXES = re.compile(r"(?s)^([A-Z_]+: )?(\[\w+\] )?(.*?(ERROR|FATAL):  |Failed to \w+( query)?: )?")


class Connection:
    def __init__(self, address: Address, driver: Callable[[str], AdbcDatabase], poll: Callable[[], None]) -> None:
        self._name, self._poll = address.name, poll
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._opened = ExitStack()
        self._connect: Callable[[], AdbcConnection] = lambda: AdbcConnection(
            self._opened.enter_context(driver(address.uri))
        )
        self._adbc: AdbcConnection | None = None
        self._is_busy = False
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        # Cancelling may block on the network, and SQLite's driver cannot cancel: wait for neither for long.
        threading.Thread(target=self._stop, daemon=True).start()
        self._thread.join(_CLOSING_SECONDS)

    def _stop(self) -> None:
        if self._is_busy and self._adbc:
            with suppress(Error):
                self._adbc.cancel()
        self._jobs.put(None)

    def _serve(self) -> None:
        with suppress(Error), self._opened:
            while job := self._jobs.get():
                work, outcome = job
                try:
                    outcome.set_result(work())
                except (Error, OSError, pa.ArrowException) as error:
                    outcome.set_exception(self._explained(str(error)))  # Not chained: it may quote the URL.
                except Exception as error:
                    outcome.set_exception(error)

    def _explained(self, message: str) -> InputError:
        cause = _PREFIXES.sub("", message, count=1).partition("\n")[0]
        if self._adbc is None and re.search("URI|percent-encoded", message):
            return InputError(MALFORMED)
        if self._adbc is None:
            return InputError(f"cannot connect to {self._name}: {cause}")
        if _LOST.search(message):
            return InputError(f"the connection to {self._name} was lost: {cause}")
        if "syntax error" in cause or "data-modifying" in cause:
            cause += " (a query must be one SELECT that only reads)"
        return InputError(f"{self._name}: {cause}")

    def _start(self, work: Callable[[], T]) -> Future[T]:
        outcome: Future[T] = Future()
        self._is_busy = True
        self._jobs.put((work, outcome))
        return outcome

    def _finish(self, outcome: Future[T]) -> T:
        while not wait([outcome], _POLL_SECONDS).done:
            self._poll()
        self._is_busy = False
        return outcome.result()

    def _with_statement(self, sql: str, use: Callable[[AdbcStatement], T]) -> T:
        def work() -> T:
            self._adbc = self._adbc or self._opened.enter_context(self._connect())
            statement = self._opened.enter_context(AdbcStatement(self._adbc))
            statement.set_sql_query(sql)
            return use(statement)

        return self._finish(self._start(work))

    def run(self, sql: str) -> None:
        self._with_statement(sql, lambda statement: statement.execute_update())

    def describe(self, sql: str) -> pa.Schema:
        """The columns of a query, which is not evaluated."""
        return self._with_statement(sql, lambda statement: pa.schema(statement.execute_schema()))

    def table(self, sql: str) -> pa.Table:
        return self._with_statement(sql, lambda statement: self._reader(statement).read_all())

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return list(zip(*(column.to_pylist() for column in self.table(sql).columns), strict=True))

    def batches(self, sql: str, options: dict[str, str]) -> Iterator[pa.RecordBatch]:
        """The next batch is fetched while the caller works on one."""

        def begin(statement: AdbcStatement) -> pa.RecordBatchReader:
            statement.set_options(**options)
            return self._reader(statement)

        reader = self._with_statement(sql, begin)
        coming = self._start(lambda: next(reader, None))
        while (batch := self._finish(coming)) is not None:
            coming = self._start(lambda: next(reader, None))
            if len(batch):
                yield batch

    def _reader(self, statement: AdbcStatement) -> pa.RecordBatchReader:
        return self._opened.enter_context(pa.RecordBatchReader.from_stream(statement.execute_query()[0]))
