"""What each file format provides: named columns, and pieces of rows that any thread can decode."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from sesqui.io.files import InputFile, Portion


class Columns(NamedTuple):
    """The positions, from 0, of the columns to read."""

    ids: tuple[int, ...]
    weight: int | None = None

    @property
    def positions(self) -> tuple[int, ...]:
        return self.ids if self.weight is None else (*self.ids, self.weight)


@dataclass(frozen=True)
class Expectation:
    """What the caller knows about a text file before its head is read."""

    least_width: int
    names_columns: Callable[[list[str]], bool]
    """Whether a row holds column names that the caller knows."""
    advice: str
    """How to settle whether the first row is a header."""
    header: bool | None = None
    header_if_unsure: bool | None = None


class Piece(NamedTuple):
    decode: Callable[[], list[pa.Array]]
    """Gives the checked columns, in the order of `Columns.positions`."""
    stored_bytes: float
    """About how much of the file this is, for the progress display."""


class Heading(ABC):
    """The columns of a file or of a database's table."""

    names: list[str] | None
    """None where there is no header."""
    width: int
    """The number of columns; 0 in a text file without any row."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What messages call it."""

    def label(self, position: int) -> str:
        name = self.names[position] if self.names else ""
        return f"column {name!r}" if name else f"column {position + 1}"

    def holds_strings(self, columns: Columns) -> bool | None:
        """Check the columns' types, and say whether the ids are strings. None where only rows can tell."""
        return None


class Table(Heading):
    """One file whose head has been read."""

    file: InputFile
    format: str
    directed: bool | None = None

    @property
    def name(self) -> str:
        return self.file.path

    @abstractmethod
    def pieces(self, portion: Portion, columns: Columns) -> Iterator[Piece]: ...
