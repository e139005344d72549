"""Compressed sparse rows, and the parallel sort that builds them.

Edges are first dealt into bins of consecutive rows, each about the size of a core's cache. One thread then
radix-sorts a bin in place, so no step scatters over the whole array.
"""

import mmap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.edge_list import Chunk
from sesqui.runtime.arrays import Array, cut_evenly, starts_of
from sesqui.runtime.errors import InputError
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import fetch_add, span
from sesqui.runtime.progress import activity
from sesqui.runtime.threads import run_tasks

_EDGES_PER_BIN = 1 << 16
_EDGES_STAGED = 1 << 17
_MOST_BINS = 1 << 11
_MOST_ROWS_PER_BIN = 1 << 16
_GROUP_BITS = 4  # A bin starts at a multiple of 16 rows, which keeps the table from row to bin in the cache.
_MOST_DIGIT_BITS = 12
_EDGES_PER_CHUNK = 1 << 20
_LOW_HALF = np.uint64(0xFFFFFFFF)


class Rows(NamedTuple):
    """An adjacency, as kernels take it."""

    offsets: Array
    neighbours: Array
    weights: Array | None


@dataclass(frozen=True)
class Adjacency:
    """Row `r` holds `neighbours[offsets[r]:offsets[r + 1]]`, in ascending order."""

    offsets: Array
    neighbours: Array
    weights: Array | None

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    def for_kernels(self, with_weights: bool = True) -> Rows:
        """A kernel that never reads the weights need not be compiled for each of their types."""
        return Rows(self.offsets, self.neighbours, self.weights if with_weights else None)

    def degrees(self) -> Array:
        return np.diff(self.offsets)

    def row_ranges(self, pieces: int) -> list[tuple[int, int]]:
        """At most `pieces` ranges of rows, with about as many edges each."""
        return list(pairwise(cut_evenly(self.offsets, pieces).tolist()))

    def chunk(self, start: int, stop: int) -> Chunk:
        """The edges of some rows, from row to neighbour."""
        edges = slice(self.offsets[start], self.offsets[stop])
        rows = np.repeat(np.arange(start, stop, dtype=np.uint32), np.diff(self.offsets[start : stop + 1]))
        return Chunk(rows, self.neighbours[edges], None if self.weights is None else self.weights[edges])

    def chunk_makers(self) -> list[Callable[[], Chunk]]:
        pieces = len(self.neighbours) // _EDGES_PER_CHUNK + 1
        return [partial(self.chunk, *rows) for rows in self.row_ranges(pieces)]


class Dealt(NamedTuple):
    """Edges in their bins. Within a bin, the low 16 bits of a row tell it from the others."""

    low_rows: Array
    neighbours: Array
    weights: Array | None


def _room_for(edges: int, weight_type: np.dtype[Any] | None) -> Dealt:
    weights = None if weight_type is None else np.empty(edges, weight_type)
    return Dealt(np.empty(edges, np.uint16), np.empty(edges, np.uint32), weights)


def copy_weight(source: Array | None, source_at: Any, target: Any, target_at: Any) -> None:
    if source is not None:
        target[target_at] = source[source_at]


def _to_starts(counts: Array) -> None:
    total = 0
    for at in span(0, len(counts)):
        counts[at], total = total, total + counts[at]


@kernel
def _deal(
    start: int, stop: int, chunk: Chunk, bin_of_group: Array, ends: Array, staged: Dealt, filled: Array, dealt: Dealt
) -> None:
    """Sort a few edges by bin where they fit the cache, then append each run to its bin."""
    for bin_index in span(0, len(ends)):
        ends[bin_index] = 0
    for edge in span(start, stop):
        ends[bin_of_group[chunk.src[edge] >> _GROUP_BITS]] += np.uint32(1)
    _to_starts(ends)
    for edge in span(start, stop):
        bin_index = bin_of_group[chunk.src[edge] >> _GROUP_BITS]
        at = ends[bin_index]
        ends[bin_index] = at + np.uint32(1)
        staged.low_rows[at], staged.neighbours[at] = chunk.src[edge], chunk.dst[edge]
        copy_weight(chunk.weight, edge, staged.weights, at)
    first = 0
    for bin_index in span(0, len(ends)):
        shift = np.uint64(fetch_add(filled, bin_index, ends[bin_index] - first) - first)
        for at in span(first, ends[bin_index]):
            dealt.low_rows[at + shift], dealt.neighbours[at + shift] = staged.low_rows[at], staged.neighbours[at]
            copy_weight(staged.weights, at, dealt.weights, at + shift)
        first = ends[bin_index]


def _digit(key: Any, place: int, digit_bits: int) -> np.uint64:
    """Where `counts` holds the key's digit at this place."""
    digit = (key >> np.uint64(32 + place * digit_bits)) & np.uint64((1 << digit_bits) - 1)
    return np.uint64(digit + np.uint64(place << digit_bits))


@kernel
def _sort_bin(
    first_row: int,
    dealt: Dealt,
    sorted_weights: Array | None,
    row_cursors: Array,
    keys: Array,
    spare: Array,
    counts: Array,
    digit_bits: int,
) -> None:
    """Sort by neighbour, a digit at a time, and last by row. A key is a neighbour and where its edge was."""
    low_rows, neighbours, weights = dealt
    for at in span(0, len(keys)):
        keys[at] = np.uint64(neighbours[at]) << np.uint64(32) | at
    for place in range(len(counts) >> digit_bits):
        for at in span(0, len(keys)):
            counts[_digit(keys[at], place, digit_bits)] += np.uint32(1)
        _to_starts(counts[place << digit_bits : place + 1 << digit_bits])
        for at in span(0, len(keys)):
            digit = _digit(keys[at], place, digit_bits)
            spare[counts[digit]] = keys[at]
            counts[digit] += np.uint32(1)
        keys, spare = spare, keys
    for at in span(0, len(keys)):
        was_at = keys[at] & _LOW_HALF
        row = np.uint16(low_rows[was_at] - first_row)
        position = row_cursors[row]
        row_cursors[row] = position + np.uint32(1)
        neighbours[position] = keys[at] >> np.uint64(32)
        copy_weight(weights, was_at, sorted_weights, position)


def _tag_bit(tags: Array | None, edge: Any) -> int:
    if tags is None:
        return 1
    return 1 << int(tags[edge])


@kernel
def drop_repeats(neighbours: Array, degrees: Array, tags: Array | None) -> int:
    """Close up sorted rows, lower their degrees, and return how many edges are left. Edges with other tags differ."""
    kept = start = 0
    for row in range(len(degrees)):
        first, previous, tags_seen = kept, -1, 0
        for at in span(start, start + degrees[row]):
            neighbour, tag = neighbours[at], _tag_bit(tags, at)
            neighbours[np.uint64(kept)] = neighbour
            tags_seen = tags_seen if neighbour == previous else 0
            kept += not tags_seen & tag
            previous, tags_seen = neighbour, tags_seen | tag
        start += degrees[row]
        degrees[row] = kept - first
    return kept


def _bin_bounds(offsets: Array) -> Array:
    rows = len(offsets) - 1
    by_edges = cut_evenly(offsets, min(offsets[-1] // _EDGES_PER_BIN + 1, _MOST_BINS))
    aligned = by_edges >> _GROUP_BITS << _GROUP_BITS
    return np.unique(np.concatenate((aligned, np.arange(0, rows, _MOST_ROWS_PER_BIN), [rows])))


def build_adjacency(
    makers: Sequence[Callable[[], Sequence[Chunk]]],
    degrees: Array,
    weight_type: np.dtype[Any] | None,
    merges_repeats: bool,
) -> Adjacency:
    """Sort edges into rows by their `src`. `degrees` must count them exactly.

    Each maker yields its chunks on a thread, so that only a few exist at a time.
    """
    offsets = starts_of(degrees)
    bounds = _bin_bounds(offsets)
    bin_starts = offsets[bounds]
    groups = np.diff(-(-bounds >> _GROUP_BITS))
    bin_of_group = np.repeat(np.arange(len(groups), dtype=np.uint32), groups)
    if np.diff(bin_starts).max(initial=0) >> 32:
        raise InputError("one rank holds fewer than 2^32 edges of one vertex; use more ranks")
    # Small pages, which fill as the edges arrive, while a caller that gives its chunks up frees them.
    low_rows = np.frombuffer(mmap.mmap(-1, 2 * offsets[-1] + 2, mmap.MAP_PRIVATE), np.uint16)
    _, neighbours, weights = all_dealt = _room_for(offsets[-1], weight_type)._replace(low_rows=low_rows)
    filled = bin_starts.copy()
    index_bits = max(1, (len(degrees) - 1).bit_length())
    places = -(-index_bits // _MOST_DIGIT_BITS)
    digit_bits = -(-index_bits // places)
    degrees = degrees.astype(np.uint32)

    def deal(maker: Callable[[], Sequence[Chunk]]) -> None:
        for chunk in maker():
            if chunk.weight is not None:
                chunk = chunk._replace(weight=chunk.weight.astype(weight_type, copy=False))
            ends, staged = np.empty(len(groups), np.uint32), _room_for(min(len(chunk.src), _EDGES_STAGED), weight_type)
            for start in range(0, len(chunk.src), _EDGES_STAGED):
                stop = min(start + _EDGES_STAGED, len(chunk.src))
                _deal(start, stop, chunk, bin_of_group, ends, staged, filled, all_dealt)
            progress.done += len(chunk.src)

    def sort(rows: tuple[int, int]) -> int:
        start, stop = offsets[rows[0]], offsets[rows[1]]
        in_bin = None if weights is None else weights[start:stop]
        dealt = Dealt(low_rows[start:stop], neighbours[start:stop], None if in_bin is None else in_bin.copy())
        row_cursors = (offsets[slice(*rows)] - start).astype(np.uint32)
        keys, spare = np.empty((2, stop - start), np.uint64)
        counts = np.zeros(places << digit_bits, np.uint32)
        _sort_bin(rows[0], dealt, in_bin, row_cursors, keys, spare, counts, digit_bits)
        progress.done += stop - start
        return drop_repeats(dealt.neighbours, degrees[slice(*rows)], None) if merges_repeats else int(stop - start)

    with activity("Sorting edges", 2 * len(neighbours)) as progress:
        run_tasks(deal, makers)
        kept = run_tasks(sort, list(pairwise(bounds.tolist())))
    if sum(kept) == len(neighbours):
        return Adjacency(offsets, neighbours, weights)
    offsets = starts_of(degrees)
    for was_at, start, count in zip(bin_starts, offsets[bounds], kept, strict=False):
        neighbours[start : start + count] = neighbours[was_at : was_at + count]
    neighbours.resize(offsets[-1], refcheck=False)
    return Adjacency(offsets, neighbours, weights)


def turned(chunk: Chunk) -> Chunk:
    return Chunk(chunk.dst, chunk.src, chunk.weight)


def turned_without_loops(chunk: Chunk) -> Chunk:
    """The other direction of undirected edges: a loop has only one."""
    return turned(chunk).where(chunk.src != chunk.dst)
