"""Choosing the columns that hold the ends, the vertices and the weights."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from numbers import Integral
from typing import Final, TypeAlias

from sesqui.io.table import Columns, Heading, Recipe
from sesqui.io.values import shown
from sesqui.runtime.errors import InputError


class _Wish(Enum):
    IF_ANY = auto()


IF_ANY: Final = _Wish.IF_ANY
"""As `weight`: the weights that `True` would find, and none where there is no such column."""

ColumnName: TypeAlias = str | int
EndChoice: TypeAlias = ColumnName | Sequence[ColumnName] | None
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
_NEO4J_ID = re.compile(r"(?i).*:(?:start_|end_)?id(\(.*\))?(?:\{.*\})?")
_NEO4J_NUMBER = re.compile(r":(?:byte|short|int|long|float|double)$")
_SPLINK_TABLES = ("source_dataset_l", "source_dataset_r")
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


def has_usual_names(names: list[str]) -> bool:
    return bool(usual_pairs(names))


def id_group(name: str) -> str | None:
    """Neo4j's group of an id column, such as `(Person)`, and `()` for the global one. None for other columns."""
    return (match[1] or "()") if (match := _NEO4J_ID.fullmatch(name.strip())) else None


def id_groups(table: Heading) -> set[str]:
    return set(filter(None, map(id_group, table.names or [])))


def named(names: list[str], name: str) -> list[int]:
    folded = [_folded(other) for other in names]
    untyped = [_NEO4J_NUMBER.sub("", other) for other in folded]
    return _where(names, name) or _where(folded, _folded(name)) or _where(untyped, _folded(name))


def namesakes(names: list[str], name: str) -> list[int]:
    """Where another file has this column. Letter case counts only in Neo4j's groups."""
    return _where(names, name) if id_group(name) else named(names, name)


def has_splink_tables(names: list[str]) -> bool:
    return all(named(names, name) for name in _SPLINK_TABLES)


def _points_back(first: str, second: str) -> bool:
    """Whether these are names like `to_address` and `from_address`, in this order."""
    one, other = (re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) for name in (first, second))
    return any(end in one and other == [start if word == end else word for word in one] for start, end in _PAIRS)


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
    matches = named(table.names or [], choice) if isinstance(choice, str) else []
    if len(matches) > 1:
        raise InputError(f"{table.name} has several columns named {choice!r}; give {role} as a position")
    if matches:
        return matches[0]
    if _is_name(choice) or not 1 <= int(choice) <= table.width:
        counting = "" if _is_name(choice) else " (positions count from 1)"
        raise InputError(f"{table.name} has no column {choice!r} for {role}{counting}; {_listing(table)}")
    return int(choice) - 1


def _parts(choice: EndChoice | WeightChoice, names: list[str]) -> list[ColumnName]:
    """The columns of one id. A comma separates them, unless it is part of a column's name."""
    if isinstance(choice, list | tuple):
        return list(choice)
    if isinstance(choice, str) and not named(names, choice):
        return [part.strip() for part in choice.split(",")]
    return [] if choice is None else [choice]  # type: ignore[list-item]


@dataclass(frozen=True)
class EdgeColumns:
    """The columns that the user asked for; the usual ones stand in for the rest."""

    src: EndChoice = None
    dst: EndChoice = None
    weight: WeightChoice = None
    bipartite: bool = False
    by_group: bool = False
    """Whether an id starts with its Neo4j group even where both ends have the same."""

    @property
    def needs_weights(self) -> bool:
        return self.weight not in (None, False, IF_ANY)

    @property
    def names(self) -> list[str]:
        return self._names_for([])

    def _names_for(self, row: list[str]) -> list[str]:
        parts = (part for choice in (self.src, self.dst, self.weight) for part in _parts(choice, row))
        return [str(part) for part in parts if _is_name(part)]

    def named_in(self, row: list[str]) -> bool:
        asked = self.names and all(named(row, name) for name in self._names_for(row))
        return bool(asked or usual_pairs(row) or named(row[2:], "weight"))

    def choose(self, table: Heading) -> Columns:
        if table.width < 2:
            raise InputError(f"{table.name} needs two columns, one for each end, but {_listing(table)}")
        weight = self._weight(table)
        src, dst = self._ends(table, weight)
        if self.weight is IF_ANY and weight in src + dst:
            weight = None
        if src == dst or weight in src + dst:
            raise InputError(
                f"{table.name}: src, dst and weight must be different columns, "
                f"but two of them are {table.label(src[0] if src == dst or weight is None else weight)}"
            )
        src, dst = _with_splink_tables(table.names or [], src, dst)
        spaces = self._spaces(table, src, dst)
        if len(src) != len(dst) and spaces[0] == spaces[1]:
            raise InputError(f"{table.name}: give src and dst equally many columns, or add --bipartite")
        columns = Columns(src + dst, weight)
        if len(src) > 1 or spaces[0] is not None:
            columns = Columns.joining([Recipe(spaces[0], src), Recipe(spaces[1], dst)], weight)
        are_guessed = self.src is None and self.dst is None and not usual_pairs(table.names or [])
        return columns._replace(are_guessed=are_guessed)

    def _spaces(self, table: Heading, src: tuple[int, ...], dst: tuple[int, ...]) -> Sequence[str | None]:
        if self.bipartite or table.is_bipartite:
            is_reversed = table.is_bipartite and src > dst
            return ("right", "left") if is_reversed else ("left", "right")
        groups = [id_group(table.names[end[0]]) for end in (src, dst)] if table.names else [None]
        if all(groups) and (self.by_group or groups[0] != groups[1]):
            return [str(group)[1:-1] for group in groups]
        return None, None

    def _weight(self, table: Heading) -> int | None:
        if self.weight is None or self.weight is False:
            return None
        if isinstance(self.weight, _Wish):
            if table.names is None:
                return 2 if table.width > 2 and table.holds_numbers(2) else None
            return _position(table, "weight", "weight") if named(table.names, "weight") else None
        if self.weight is not True:
            return _position(table, self.weight, "weight")
        if table.names is None and table.width > 2:
            return 2
        if named(table.names or [], "weight"):
            return _position(table, "weight", "weight")
        advice = "; choose one with --weight" if table.width > 2 else ""
        raise InputError(f"{table.name} has no weight column: {_listing(table)}{advice}")

    def _ends(self, table: Heading, weight: int | None) -> tuple[tuple[int, ...], tuple[int, ...]]:
        src, dst = (
            tuple(_position(table, part, role) for part in _parts(choice, table.names or []))
            for role, choice in (("src", self.src), ("dst", self.dst))
        )
        if src and dst:
            return src, dst

        def fitting(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
            return [(a, b) for a, b in pairs if src in ((), (a,)) and dst in ((), (b,))]

        names = table.names or ["first", "second"]
        others = [position for position, name in enumerate(names) if name and position != weight]
        pairs = fitting(usual_pairs(names))
        pairs = [(a, b) for a, b in pairs if _folded(names[a]) != _SPLINK_TABLES[0]] or pairs
        if not pairs and len(others) == 2:
            a, b = others[::-1] if _points_back(names[others[0]], names[others[1]]) else others
            pairs = fitting([(a, b), (b, a)])[:1]
        if len(pairs) == 1:
            return pairs[0][:1], pairs[0][1:]
        candidates = ", or ".join(f"{shown(names[a])} and {shown(names[b])}" for a, b in pairs[:_MOST_LISTED])
        found = f"they could be {candidates}" if pairs else _listing(table)
        raise InputError(f"{table.name}: choose the columns of the two ends with --src and --dst; {found}")


def _with_splink_tables(names: list[str], *ends: tuple[int, ...]) -> Sequence[tuple[int, ...]]:
    """Splink's ids are unique only within their table, which it names in two further columns."""
    tables = {name[-2:]: named(names, name) for name in _SPLINK_TABLES}
    if not all(tables.values()) or any(table[0] in end for table in tables.values() for end in ends):
        return ends
    sides = [_folded(names[end[0]])[-2:] for end in ends]
    if set(sides) != set(tables):
        return ends
    return [(tables[side][0], *end) for side, end in zip(sides, ends, strict=True)]


def _vertex_positions(names: list[str]) -> list[int]:
    squeezed = [_squeezed(name) for name in names]
    of_neo4j = [at for at, name in enumerate(names) if id_group(name) and not _NEO4J_END.fullmatch(_folded(name))]
    return of_neo4j or [position for name in _VERTEX_NAMES for position in _where(squeezed, name)]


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
    valued = named(names, "weight") or named(names, "part")
    candidates = [position for position in valued if position != vertex] or others
    if len(candidates) != 1:
        raise InputError(f"{table.name} needs the two columns id and weight, but {_listing(table)}")
    return Columns((vertex,), candidates[0])
