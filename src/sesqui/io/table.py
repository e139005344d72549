"""What each file format provides: named columns, and pieces of rows that any thread can decode."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

import pyarrow as pa

from sesqui.io.places.input_file import InputFile, Portion
from sesqui.io.values import common_id_kind, id_type, weight_type
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError


class Recipe(NamedTuple):
    """How an id is joined from several parts."""

    space: str | None
    """A first part that all these ids share."""
    positions: tuple[int, ...]


class Columns(NamedTuple):
    """The positions, from 0, of the columns to read."""

    ids: tuple[int, ...]
    weight: int | None = None
    recipes: tuple[Recipe, ...] = ()
    """One for each id of a row, where ids are joined. `ids` then holds the columns of their parts."""
    are_guessed: bool = False
    """Whether they were taken for the ends only because there are no others."""

    @staticmethod
    def joining(recipes: Sequence[Recipe], weight: int | None = None) -> "Columns":
        parts = dict.fromkeys(position for recipe in recipes for position in recipe.positions)
        return Columns(tuple(parts), weight, tuple(recipes))

    @property
    def positions(self) -> tuple[int, ...]:
        return self.ids if self.weight is None else (*self.ids, self.weight)

    def moved(self, to: Mapping[int, int]) -> "Columns":
        """The same columns in a table that has them in another order."""
        recipes = (Recipe(space, tuple(to[at] for at in positions)) for space, positions in self.recipes)
        weight = None if self.weight is None else to[self.weight]
        return Columns(tuple(to[at] for at in self.ids), weight, tuple(recipes))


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
    needs_direction: bool = False
    """Whether the file's rows decide the direction, as the user has not."""


class Piece(NamedTuple):
    decode: Callable[[], list[pa.Array]]
    """Gives the checked columns, in the order of `Columns.positions`."""
    stored_bytes: float
    """About how much of the file this is, for the progress display."""
    checksum: Array | None = None
    """One uint64 that `decode` fills in. The sum over a sound file is zero."""


class Totals(NamedTuple):
    """Of the pieces that have been read."""

    rows: int = 0
    checksum: int = 0

    def plus(self, other: "Totals") -> "Totals":
        return Totals(self.rows + other.rows, (self.checksum + other.checksum) % 2**64)


class Heading(ABC):
    """The columns of a file, of a database's table or of a data frame."""

    names: list[str] | None
    """None where there is no header."""
    width: int
    """The number of columns; 0 in a text file without any row."""
    is_bipartite = False
    """Whether the format says that the two ends are numbered separately."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What messages call it."""

    def label(self, position: int) -> str:
        name = self.names[position] if self.names else ""
        return f"column {name!r}" if name else f"column {position + 1}"

    def labels(self, columns: Columns) -> list[str]:
        return [self.label(position) for position in columns.positions]

    def roles(self, columns: Columns) -> dict[str, str]:
        """Which columns hold the edges, in words."""
        recipes = columns.recipes or [Recipe(None, (position,)) for position in columns.ids]
        ends = [" + ".join([repr(space)] * (space is not None) + [*map(self.label, at)]) for space, at in recipes]
        return dict(zip(("src", "dst", "weight"), ends + self.labels(columns)[len(columns.ids) :], strict=False))

    def holds_numbers(self, position: int) -> bool:
        """As far as is known before the rows are read."""
        return True

    def holds_strings(self, columns: Columns) -> bool | None:
        """Check the columns' types, and say whether the ids are strings. None where only rows can tell."""
        return None

    def check_types(self, types: Sequence[pa.DataType], columns: Columns) -> bool:
        """`holds_strings` for columns of these types."""
        labels = self.labels(columns)
        try:
            if columns.weight is not None:
                weight_type(types[-1], labels[-1])
            ids = {labels[slot]: id_type(types[slot], labels[slot]) for slot in range(len(columns.ids))}
            return bool(columns.recipes) or common_id_kind(ids)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None


class Table(Heading):
    """One file whose head has been read."""

    file: InputFile
    format: str
    directed: bool | None = None
    symmetry = 0
    """1 where each row stands for its mirror image too, and -1 where that has the opposite weight."""
    stands_alone = False
    """Whether the file is a whole graph, and so never a part."""
    declared_rows: int | None = None
    declared_vertices: Mapping[int, int] = MappingProxyType({})
    """By column: the n of a header that says that its vertices are 1 to n."""

    @property
    def name(self) -> str:
        return self.file.path

    @abstractmethod
    def pieces(self, portion: Portion, columns: Columns) -> Iterator[Piece]: ...

    @abstractmethod
    def estimated_rows(self) -> int | None: ...

    def least_rows(self) -> int:
        """Without a count in the header the estimate comes from a sample, whose rows may be far shorter than most."""
        return (self.estimated_rows() or 0) // (8 if self.declared_rows is None else 1)

    def check_totals(self, totals: Totals) -> None:
        """Called after a pass over the whole file, if it has `declared_rows`."""
        if totals.rows != self.declared_rows:
            is_short = totals.rows < (self.declared_rows or 0)
            raise InputError(
                f"{self.name}: the header announces {self.declared_rows:,} edges, but there are {totals.rows:,}; "
                + ("the file is cut short, or the header is wrong" if is_short else "correct the header")
            )
