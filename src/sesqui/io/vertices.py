"""The further vertices of a source, from a file or from memory."""

import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from sesqui.io.arrow import as_array
from sesqui.io.sequences import as_column
from sesqui.io.source import Share
from sesqui.io.tables import open_vertices
from sesqui.io.values import RowError, typed_ids
from sesqui.runtime.errors import InputError


def id_array(values: Any, what: str) -> pa.Array:
    """Ids that a user names, as int64, uint64 or large_string. `what` is their name in messages."""
    column = as_column(values, what)
    if len(column) == 0:
        return pa.nulls(0, pa.int64())
    try:
        return typed_ids(as_array(column), what)
    except RowError as error:
        raise InputError(f"at index {error.row}, {error}") from None


class Vertices:
    """`edges_hold_strings` is None where the edges leave the type open: they are text, or there are none."""

    def __init__(self, given: Any, edges_hold_strings: bool | None, header: bool | None = None) -> None:
        self._parts = open_vertices(given, header) if isinstance(given, str | os.PathLike) else None
        self._ids = id_array([] if given is None or self._parts else given, "vertices")
        self.name = self._parts.name if self._parts else "vertices"
        self.are_text = self._parts is not None and self._parts.holds_strings is None
        self.expect(edges_hold_strings)

    def expect(self, edges_hold_strings: bool | None) -> None:
        self._edges_hold_strings = edges_hold_strings
        if self._parts and not self.are_text:
            self._check_kind(bool(self._parts.holds_strings))
        elif len(self._ids):
            self._check_kind(self._ids.type == pa.large_string())

    def _check_kind(self, are_strings: bool) -> None:
        if self._edges_hold_strings not in (None, are_strings):
            mine, theirs = ("strings", "integers") if are_strings else ("integers", "strings")
            raise InputError(f"the ids in {self.name} are {mine}, but those of the edges are {theirs}")

    def read(self, share: Share) -> Iterator[pa.Array]:
        if len(self._ids):  # Ranks may pass different lists, so each gives all of its own.
            yield self._ids
        for (ids,) in self._parts.read(share) if self._parts else ():
            if self._edges_hold_strings:
                ids = ids.cast(pa.large_string())
            self._check_kind(ids.type == pa.large_string())
            yield ids
