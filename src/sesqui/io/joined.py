"""Ids that are joined from parts, so that equal ids from different tables stay apart.

The parts are joined by `:`. In all but the last, `%` is written `%25` and `:` is written `%3A`.
"""

import re
from collections.abc import Collection, Iterator
from itertools import takewhile

import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import string_bytes, string_scalar
from sesqui.io.columns import id_group, named, vertex_column
from sesqui.io.table import Columns, Heading, Recipe
from sesqui.io.text.fields import plain_integers
from sesqui.io.values import first_true, shown
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError

_ESCAPES = (("%", "%25"), (":", "%3A"))
_COLON = ":"


class JoinedIds:
    """Joins the ids of one source, and takes them apart again for its results."""

    def __init__(self, table: Heading, columns: Columns, cluster: Cluster) -> None:
        self._cluster = cluster
        self._spaces = [recipe.space for recipe in columns.recipes]
        self._column_names = [[table.names[at] if table.names else "" for at in r.positions] for r in columns.recipes]
        self._has_space = self._spaces[0] is not None
        self._are_sides = self._has_space and not any(id_group(names[0]) for names in self._column_names)
        self._sizes = [self._has_space + len(names) for names in self._column_names]
        self._holds_strings = [False] * max(self._sizes)

    @property
    def part_names(self) -> list[str]:
        """What the columns of both ends have in common, such as `table` for `table_l` and `table_r`."""
        names = [] if not self._has_space else ["side" if self._are_sides else "group"]
        for left, right in zip(*self._column_names, strict=False):
            names.append(_stem(left, right))
        names += [""] * (max(self._sizes) - len(names))
        return [name or ("id" if at + 1 == len(names) else f"id_part_{at + 1}") for at, name in enumerate(names)]

    def join(self, arrays: list[pa.Array], columns: Columns, source: str) -> list[pa.Array]:
        """One column for each id, and then the weights. Ids that come joined are checked."""
        if not columns.recipes:
            return [self.checked(arrays[0], source)]
        by_position = dict(zip(columns.ids, arrays, strict=False))
        ids = [self.joined(space, [by_position[at] for at in positions]) for space, positions in columns.recipes]
        if self._are_sides and columns.recipes[0].space is None:  # A table of vertices names the side in a column.
            self.checked(ids[0], source)
        return ids + arrays[len(columns.ids) :]

    def joined(self, space: str | None, parts: list[pa.Array]) -> pa.Array:
        texts = [] if space is None else [string_scalar(space.replace(*_ESCAPES[0]).replace(*_ESCAPES[1]))]
        for at, part in enumerate(parts, len(texts)):
            if part.type == pa.large_string():
                self._holds_strings[at] = True
                for mark, escape in _ESCAPES if at + 1 < max(self._sizes) else ():
                    part = pc.replace_substring(part, mark, escape) if ord(mark) in string_bytes(part) else part
            texts.append(part.cast(pa.large_string()))
        return pc.binary_join_element_wise(*texts, string_scalar(_COLON))

    def checked(self, ids: pa.Array, source: str) -> pa.Array:
        ids = ids.cast(pa.large_string())
        is_side = self._are_sides
        forms = [
            f"{space if is_side else '[^:]*'}{':[^:]+' * (size - 2)}:."
            for space, size in zip(self._spaces, self._sizes, strict=True)
        ]
        if (row := first_true(pc.invert(pc.match_substring_regex(ids, f"(?s)^({'|'.join(forms)})")))) is not None:
            example = "left:17 or right:17" if is_side else ":".join(name.upper() for name in self.part_names)
            raise InputError(
                f"{source}: the vertex {shown(ids[row].as_py())} does not say where it belongs; write it like "
                f"{example}, or give the columns {', '.join(self.part_names)}"
            )
        return ids

    def vertex_columns(self, table: Heading) -> Columns:
        """The parts of further vertices: under the names of a result or of one end, else already joined."""
        names = table.names or []
        plain = vertex_column(table)
        if self._has_space and not self._are_sides and names and (group := id_group(names[plain.ids[0]])):
            return Columns.joining([Recipe(group.strip("()"), plain.ids)])
        if recipes := self._recipes_in(names):
            return Columns.joining(recipes[:1]) if len(recipes) == 1 or not self._has_space else plain
        return plain

    def names_parts(self, row: list[str]) -> bool:
        return bool(self._recipes_in(row))

    def _recipes_in(self, names: list[str]) -> list[Recipe]:
        of_result = free_names(self.part_names, ["id"])
        for choices in (
            [(None, of_result)],
            [(None, self.part_names)],
            list(zip(self._spaces, self._column_names, strict=True)),
        ):
            found = [(space, [named(names, name) if name else [] for name in wanted]) for space, wanted in choices]
            if recipes := [Recipe(space, tuple(at[0] for at in each)) for space, each in found if all(each)]:
                return recipes
        return []

    def parts(self, ids: pa.Array, taken: Collection[str]) -> dict[str, pa.Array]:
        """A part comes back as integers if it was nothing else on any rank. Collective."""
        columns = [
            self._typed(part, self._holds_strings[at] or (at == 0 and self._has_space))
            for at, part in enumerate(split_ids(ids, max(self._sizes)))
        ]
        return dict(zip(free_names(self.part_names, taken), columns, strict=True))

    def _typed(self, part: pa.Array, holds_strings: bool) -> pa.Array:
        present = part.drop_null()
        integers = None if holds_strings else plain_integers(present)
        is_negative = integers is not None and ord("-") in string_bytes(present)
        found = self._cluster.all_gather((None if integers is None else str(integers.type), is_negative))
        types = {kind for kind, _ in found}
        if None in types or ("uint64" in types and any(negative for _, negative in found)):
            return part
        return part.cast(pa.uint64() if "uint64" in types else pa.int64())


def split_ids(ids: pa.Array, count: int) -> Iterator[pa.Array]:
    """The `count` parts of joined ids, as text."""
    lists = pc.split_pattern(ids.cast(pa.large_string()), _COLON, max_splits=count - 1)
    for at in range(count):
        part = pc.list_slice(lists, at, at + 1, return_fixed_size_list=True).values
        for mark, escape in reversed(_ESCAPES) if at + 1 < count and ord("%") in string_bytes(part) else ():
            part = pc.replace_substring(part, escape, mark)
        yield part


def _stem(left: str, right: str) -> str:
    """The words that two names start with, or else those after a first word that differs."""
    one, other = (re.split(r"[_ ]|(?=\d+$)", name) for name in (left, right))
    start = [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]
    return "_".join(start or (one[1:] if one[1:] == other[1:] else []))


def free_names(names: list[str], taken: Collection[str]) -> list[str]:
    used, free = {name.casefold() for name in taken}, []
    for name in names:
        while name.casefold() in used:
            name = f"original_{name}"
        used.add(name.casefold())
        free.append(name)
    return free


def require_square(name: str, rows: int, columns: int) -> None:
    """For a matrix whose rows and columns are not kept apart."""
    if rows != columns:
        raise InputError(
            f"{name} is {rows} x {columns}, which is not square; if its rows and columns are different "
            "kinds of thing, give --bipartite (bipartite=True in Python)"
        )
