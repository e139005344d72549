"""Choosing the columns that hold the ends, the vertices and the weights."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from numbers import Integral
from typing import Final, TypeAlias

from sesqui.io.table import Columns, Heading
from sesqui.io.values import shown
from sesqui.runtime.errors import InputError


class _Wish(Enum):
    IF_ANY = auto()


IF_ANY: Final = _Wish.IF_ANY
"""As `weight`: the weights that `True` would find, and none where it would fail."""

ColumnName: TypeAlias = str | int
WeightChoice: TypeAlias = ColumnName | bool | _Wish | None

_PAIRS = [
    *((start, end) for start in ("src", "source") for end in ("dst", "dest", "destination", "target")),
    ("from", "to"),
]
_ID_PAIRS = [
    *((start + ending, end + ending) for start, end in _PAIRS for ending in ("id", "node", "nodeid")),
    *((f"{stem}1", f"{stem}2") for stem in ("id", "node", "vertex")),
]
_NEO4J_END = re.compile(r".*:(start|end)_id(\(.*\))?")
_VERTEX_NAMES = ("id", "vertex", "node", "vertexid", "nodeid")
_MOST_LISTED = 40


def _folded(name: str) -> str:
    return name.lstrip("#% ").strip().casefold()


def _squeezed(name: str) -> str:
    return re.sub(r"[ _:-]", "", _folded(name))


def _where(names: list[str], name: str) -> list[int]:
    return [position for position, other in enumerate(names) if other == name]


def usual_pairs(names: list[str]) -> list[tuple[int, int]]:
    """The positions of every pair of names that commonly stand for an edge's two ends."""
    folded = [_NEO4J_END.sub(r":\1_id", _folded(name)) for name in names]
    sided = [(name, name[:-1] + "r") for name in dict.fromkeys(folded) if name.endswith("_l")]

    def found(spelled: list[str], pairs: list[tuple[str, str]]) -> list[tuple[int, int]]:
        return [(a, b) for start, end in pairs for a in _where(spelled, start) for b in _where(spelled, end)]

    return found(folded, [*_PAIRS, (":start_id", ":end_id"), *sided]) or found(
        [_squeezed(name) for name in names], _ID_PAIRS
    )


def _named(names: list[str], name: str) -> list[int]:
    return _where(names, name) or _where([_folded(other) for other in names], _folded(name))


def _listing(table: Heading) -> str:
    if table.names is None:
        return f"it has {table.width} column{'s' * (table.width != 1)} and no header"
    more = ", ..." if table.width > _MOST_LISTED else ""
    return f"its columns are {', '.join(map(shown, table.names[:_MOST_LISTED]))}{more}"


def _is_name(choice: object) -> bool:
    return isinstance(choice, str) and not choice.isdecimal()


def _position(table: Heading, choice: ColumnName, role: str) -> int:
    if isinstance(choice, bool) or not isinstance(choice, str | Integral | int):
        raise InputError(f"{role} must be a column's name or its position from 1, not {shown(choice)}")
    matches = _named(table.names or [], choice) if isinstance(choice, str) else []
    if len(matches) > 1:
        raise InputError(f"{table.name} has several columns named {choice!r}; give {role} as a position")
    if matches:
        return matches[0]
    if _is_name(choice) or not 1 <= int(choice) <= table.width:
        counting = "" if _is_name(choice) else " (positions count from 1)"
        raise InputError(f"{table.name} has no column {choice!r} for {role}{counting}; {_listing(table)}")
    return int(choice) - 1


@dataclass(frozen=True)
class EdgeColumns:
    """The columns that the user asked for; the usual ones stand in for the rest."""

    src: ColumnName | None = None
    dst: ColumnName | None = None
    weight: WeightChoice = None

    @property
    def names(self) -> list[str]:
        return [str(choice) for choice in (self.src, self.dst, self.weight) if _is_name(choice)]

    def named_in(self, row: list[str]) -> bool:
        asked = self.names and all(_named(row, name) for name in self.names)
        return bool(asked or usual_pairs(row) or _named(row[2:], "weight"))

    def choose(self, table: Heading) -> Columns:
        if table.width < 2:
            raise InputError(f"{table.name} needs two columns, one for each end, but {_listing(table)}")
        weight = self._weight(table)
        columns = Columns(self._ends(table, weight), weight)
        for position in columns.positions:
            if columns.positions.count(position) > 1:
                raise InputError(
                    f"{table.name}: src, dst and weight must be different columns, "
                    f"but two of them are {table.label(position)}"
                )
        _refuse_id_groups(table, columns)
        return columns

    def _weight(self, table: Heading) -> int | None:
        if self.weight is None or self.weight is False:
            return None
        if self.weight is IF_ANY:
            found = [2] if table.names is None and table.width > 2 else _named(table.names or [], "weight")
            return found[0] if len(found) == 1 else None
        if self.weight is not True:
            return _position(table, self.weight, "weight")
        if table.names is None and table.width > 2:
            return 2
        if _named(table.names or [], "weight"):
            return _position(table, "weight", "weight")
        advice = "; choose one with --weight" if table.width > 2 else ""
        raise InputError(f"{table.name} has no weight column: {_listing(table)}{advice}")

    def _ends(self, table: Heading, weight: int | None) -> tuple[int, int]:
        src = None if self.src is None else _position(table, self.src, "src")
        dst = None if self.dst is None else _position(table, self.dst, "dst")
        if src is not None and dst is not None:
            return src, dst

        def fitting(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
            return [(a, b) for a, b in pairs if src in (None, a) and dst in (None, b)]

        names = table.names or ["first", "second"]
        others = [position for position, name in enumerate(names) if name and position != weight]
        pairs = fitting(usual_pairs(names))
        if not pairs and len(others) == 2:
            pairs = fitting([(others[0], others[1]), (others[1], others[0])])[:1]
        if len(pairs) == 1:
            return pairs[0]
        candidates = ", or ".join(f"{shown(names[a])} and {shown(names[b])}" for a, b in pairs[:_MOST_LISTED])
        found = f"they could be {candidates}" if pairs else _listing(table)
        raise InputError(f"{table.name}: choose the columns of the two ends with --src and --dst; {found}")


def _refuse_id_groups(table: Heading, columns: Columns) -> None:
    ends = [_NEO4J_END.fullmatch(_folded(table.names[end])) for end in columns.ids] if table.names else []
    if len({end[2] for end in ends if end}) > 1:
        raise InputError(
            f"{table.name}: {' and '.join(map(table.label, columns.ids))} number their vertices "
            "separately, and this version cannot keep two sets of ids apart"
        )


def _vertex_positions(names: list[str]) -> list[int]:
    squeezed = [_squeezed(name) for name in names]
    return [position for name in _VERTEX_NAMES for position in _where(squeezed, name)]


def names_vertices(row: list[str]) -> bool:
    return bool(_vertex_positions(row))


def vertex_column(table: Heading) -> Columns:
    """The column `id` or one with a like name, else the first that is not a data frame's unnamed index."""
    names = table.names or []
    named = [position for position, name in enumerate(names) if name]
    return Columns(((_vertex_positions(names) or named or [0])[0],))


def vertex_and_weight_columns(table: Heading) -> Columns:
    (vertex,) = vertex_column(table).ids
    names = table.names or ["first", "second"][: table.width]
    others = [position for position, name in enumerate(names) if name and position != vertex]
    candidates = [position for position in _named(names, "weight") if position != vertex] or others
    if len(candidates) != 1:
        raise InputError(f"{table.name} needs the two columns id and weight, but {_listing(table)}")
    return Columns((vertex,), candidates[0])
