"""A stored graph as a source: its ids and rows in place, or its edges as batches like any other source's."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_arrow, as_strings
from sesqui.io.formats.sections import MAGIC, NUMBER_TYPES, MappedSections
from sesqui.io.joined import free_names, split_ids
from sesqui.io.source import EdgeBatch, EdgeSource, Share
from sesqui.io.vertices import Vertices
from sesqui.runtime.arrays import Array, cut_evenly
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import map_ahead, run_ranges

STORED_ENDING = ".sesqui"
Side = Literal["out", "in"]
_BATCH_ROWS = 1 << 19
_ID_TYPES = {"int64": pa.int64(), "uint64": pa.uint64(), "string": pa.large_string()}
_COUNTS = ("vertices", "edges", "merged_repeats", "parallel_entries")


def stored_path(source: Any) -> str | None:
    """The path, if `source` names one local file that is a stored graph, or is named like one."""
    if isinstance(source, list | tuple) and len(source) == 1:
        (source,) = source
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(path := os.path.expanduser(source)):
        return None
    with suppress(OSError), open(path, "rb") as file:
        return path if path.lower().endswith(STORED_ENDING) or file.read(len(MAGIC)) == MAGIC else None
    return None


class StoredEdges(EdgeSource):
    def __init__(
        self, path: str, weighted: bool | None, directed: bool | None, vertices: Any, header: bool | None
    ) -> None:
        """With `weighted` None, the graph has weights if the file has.

        An undirected graph that is wanted `directed` has each edge in both directions, as a symmetric matrix has.
        """
        self.name, self.file = path, MappedSections(path)
        self._check_description()
        facts = self.file.facts
        self.directed, self.has_locality = facts["directed"], facts["locality"]
        self.vertex_count, self.edge_count, self.merged_repeats, self.parallel_entries = (
            int(facts[name]) for name in _COUNTS
        )
        self._takes_both_ways = bool(directed) and not self.directed
        if self._takes_both_ways:
            self.edge_count, self.merged_repeats = self.entries, 0
        self._id_parts = {name: _ID_TYPES[kind] for name, kind in facts.get("id_parts", {}).items()}
        if self._id_parts and vertices is not None:
            raise InputError(f"the ids of {path} span columns; give --vertices to its source, and store it again")
        self.has_weights = facts["weight_type"] is not None
        if weighted and not self.has_weights:
            raise InputError(f"{path} was stored without weights; store it again from its source, with them")
        self.weighted = self.has_weights and weighted is not False
        self.weight_type = NUMBER_TYPES[facts["weight_type"]] if self.weighted else None
        self._has_further = vertices is not None
        self._further = Vertices(vertices, self._holds_strings if self.vertex_count else None, header)

    @property
    def _holds_strings(self) -> bool:
        return self.file.shape("id_offsets") is not None

    def serves_as(self, directed: bool) -> bool:
        """Whether the file's ids and rows are those of the graph that was asked for."""
        return directed == self.directed and not self._has_further

    def has_rows(self, side: Side) -> bool:
        return self.file.shape(f"{side}_offsets") is not None

    def _check_description(self) -> None:
        facts = self.file.facts
        self._require(
            all(type(facts.get(name)) is int and facts[name] >= 0 for name in _COUNTS)
            and all(type(facts.get(name)) is bool for name in ("directed", "locality"))
            and facts.get("weight_type", "") in (None, *NUMBER_TYPES)
            and isinstance(parts := facts.get("id_parts", {}), dict)
            and all(kind in tuple(_ID_TYPES) for kind in parts.values()),
            "description",
        )

        def length_of(name: str, types: str, length: int | None = None) -> int:
            shape = self.file.shape(name)
            self._require(shape is not None and shape[0].name in types.split() and length in (None, shape[1]), name)
            return shape[1] if shape else 0

        count = facts["vertices"]
        if self._holds_strings:
            length_of("id_offsets", "int64", count + 1)
            length_of("id_bytes", "uint8")
        else:
            length_of("ids", "int64 uint64", count)
        if self.file.shape("order"):
            length_of("order", "uint32", count)
        self.entries = length_of("out_neighbours", "uint32")
        for side in ("out", "in") if self.has_rows("in") else ("out",):
            length_of(f"{side}_offsets", "int64", count + 1)
            length_of(f"{side}_neighbours", "uint32", self.entries)
            if facts["weight_type"]:
                length_of(f"{side}_weights", " ".join(NUMBER_TYPES), self.entries)

    def _require(self, holds: Any, part: str) -> None:
        if not holds:
            raise self.file.damaged(f"there is a fault in its {part}")

    def _offsets(self, name: str, total: int) -> Array:
        offsets = self.file.read(name)
        self._require(offsets[0] == 0 and offsets[-1] == total and (offsets[1:] >= offsets[:-1]).all(), name)
        return offsets

    def _vertices_in(self, name: str, start: int = 0, stop: int | None = None) -> Array:
        items = self.file.read(name, start, stop)
        highest = run_ranges(lambda first, last: items[first:last].max(), len(items))
        self._require(max(highest, default=-1) < self.vertex_count, name)
        return items

    @cached_property
    def ids(self) -> pa.Array:
        """In ascending order."""
        if not self._holds_strings:
            return as_arrow(self.file.read("ids"))
        data = self.file.read("id_bytes")
        return as_strings(self._offsets("id_offsets", len(data)), data)

    @cached_property
    def order(self) -> Array | None:
        """For each row, the position of its id; None if the rows are in the order of the ids."""
        if not self.file.shape("order"):
            return None
        order, has_row = self._vertices_in("order"), np.zeros(self.vertex_count, np.bool_)
        has_row[order] = True
        self._require(has_row.all(), "order")
        return order

    def offsets(self, side: Side) -> Array:
        return self._offsets(f"{side}_offsets", self.entries)

    def entries_between(self, side: Side, start: int, stop: int) -> tuple[Array, Array | None]:
        """Neighbours, and their weights if these were asked for."""
        weights = self.file.read(f"{side}_weights", start, stop) if self.weighted else None
        return self._vertices_in(f"{side}_neighbours", start, stop), weights

    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        """An undirected edge comes once, from its lower id."""
        offsets, ids, order = self.offsets("out"), self.ids, self.order

        def batch(rows: tuple[int, int]) -> EdgeBatch:
            first, last = rows
            dst, weight = self.entries_between("out", int(offsets[first]), int(offsets[last]))
            own = np.arange(first, last, dtype=np.uint32) if order is None else order[first:last]
            src, dst = np.repeat(own, np.diff(offsets[first : last + 1])), dst if order is None else order.take(dst)
            if not (self.directed or self._takes_both_ways):
                kept = np.flatnonzero(src <= dst)
                src, dst, weight = src.take(kept), dst.take(kept), None if weight is None else weight.take(kept)
            typed = None if weight is None else as_arrow(weight.astype(self.weight_type))
            return EdgeBatch(ids.take(as_arrow(src)), ids.take(as_arrow(dst)), typed)

        ranges = list(pairwise(cut_evenly(offsets, (self.entries // _BATCH_ROWS // share.of + 1) * share.of).tolist()))
        return map_ahead(batch, ranges[share.number :: share.of])

    def vertices(self, share: Share) -> Iterator[pa.Array]:
        start, stop = (self.vertex_count * part // share.of for part in (share.number, share.number + 1))
        for first in range(start, stop, _BATCH_ROWS):
            yield self.ids[first : min(first + _BATCH_ROWS, stop)]
        yield from self._further.read(share)

    def id_parts(self, ids: pa.Array, taken: Collection[str]) -> dict[str, pa.Array]:
        if not self._id_parts:
            return {}
        parts = map(pa.Array.cast, split_ids(ids, len(self._id_parts)), self._id_parts.values())
        return dict(zip(free_names(list(self._id_parts), taken), parts, strict=True))

    def estimated_edges(self) -> int:
        return self.edge_count - self.merged_repeats

    def declared_vertices(self) -> int:
        return self.vertex_count

    def describe(self) -> dict[str, str]:
        weights = {"stored weights": self.file.facts["weight_type"]} if self.has_weights else {}
        return {"format": f"stored graph, version {self.file.version}", **weights}
