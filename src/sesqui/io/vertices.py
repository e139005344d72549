"""The further vertices of a source, from a file or from memory."""

import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from sesqui.io.arrow import as_array
from sesqui.io.columns import vertex_column
from sesqui.io.joined import JoinedIds
from sesqui.io.objects.frames import Frame, is_frame
from sesqui.io.objects.sequences import as_column
from sesqui.io.places.input_file import LOCAL, Access
from sesqui.io.source import Share
from sesqui.io.tables import Parts, open_vertices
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

    def __init__(
        self,
        given: Any,
        edges_hold_strings: bool | None,
        header: bool | None = None,
        joined: JoinedIds | None = None,
        access: Access = LOCAL,
    ) -> None:
        self._parts: Parts | None = None
        self._held: list[pa.Array] = []
        self.name = "vertices"
        if isinstance(given, str | os.PathLike):
            self._parts = open_vertices(given, header, joined, access)
            self.name = self._parts.name
        elif is_frame(given):
            frame = Frame(given)
            frame.load(columns := joined.vertex_columns(frame) if joined else vertex_column(frame))
            batches = frame.read(Share())
            self._held = [(joined.join(batch, columns, self.name) if joined else batch)[0] for batch in batches]
        elif given is not None and len(ids := id_array(given, self.name)):
            self._held = [joined.checked(ids, self.name) if joined else ids]
        self.are_text = self._parts is not None and (self._parts.holds_strings is None or joined is not None)
        self.expect(True if joined else edges_hold_strings)

    def expect(self, edges_hold_strings: bool | None) -> None:
        self._edges_hold_strings = edges_hold_strings
        if self._parts and not self.are_text:
            self._check_kind(bool(self._parts.holds_strings))
        elif self._held:
            self._check_kind(self._held[0].type == pa.large_string())

    def _check_kind(self, are_strings: bool) -> None:
        if self._edges_hold_strings not in (None, are_strings):
            mine, theirs = ("strings", "integers") if are_strings else ("integers", "strings")
            raise InputError(f"the ids in {self.name} are {mine}, but those of the edges are {theirs}")

    def read(self, share: Share) -> Iterator[pa.Array]:
        yield from self._held  # Ranks may pass different lists, so each gives all of its own.
        for (ids,) in self._parts.read(share) if self._parts else ():
            if self._edges_hold_strings:
                ids = ids.cast(pa.large_string())
            self._check_kind(ids.type == pa.large_string())
            yield ids
