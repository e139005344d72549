"""From loose edges to rows, by a distribution sort that works alike in memory and on disk."""

from collections.abc import Callable
from math import isqrt

import numpy as np

from sesqui.partitioning.streaming.bins import MOST_ROWS, NO_VALUES, ROW_SHIFT, Bins
from sesqui.partitioning.streaming.rows import Block, Rows, edges_of, row_count, vertex_at, weight_of
from sesqui.partitioning.streaming.space import Held, Shelf, Space, Stored
from sesqui.runtime.arrays import Array, cut_evenly
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_tasks

DROPPED = np.uint32(0xFFFFFFFF)
LEAST_BLOCK = 1 << 19
_EDGES_PER_PIECE = 1 << 18
_HIGHEST_DEGREE_TOLD_APART = 0xFFFF


def by_falling_degree(degrees: Array) -> Array:
    # NumPy radix-sorts 16-bit keys.
    return np.argsort(~np.minimum(degrees, _HIGHEST_DEGREE_TOLD_APART).astype(np.uint16), kind="stable")


class LooseEdges:
    """Edges in no order, which may repeat. Their ends are uint32 *codes*."""

    def __init__(self, space: Space, weighted: bool = False) -> None:
        self.space, self.weighted = space, weighted
        self._shelf = Shelf(space)
        self._pieces: list[list[Stored]] = []

    def add(self, src: Array, dst: Array, weights: Array = NO_VALUES, borrows: bool = False) -> None:
        """Loops are left out. With `borrows`, the arrays are in memory anyway and need no copy."""
        for start in range(0, len(src), _EDGES_PER_PIECE):
            columns = [column[start : start + _EDGES_PER_PIECE] for column in (src, dst, weights)]
            is_kept = columns[0] != columns[1]
            if is_kept.all():
                self._pieces.append(list(map(Held if borrows else self._shelf.keep, columns)))
            else:
                self._pieces.append([self._shelf.keep(ends[is_kept[: len(ends)]]) for ends in columns])

    @property
    def piece_count(self) -> int:
        return len(self._pieces)

    def pop(self) -> list[Array]:
        """Give up a piece: its sources, targets and weights."""
        return [column.read() for column in self._pieces.pop()]

    def sorted(
        self, count: int, order: Callable[[Array], Array] = by_falling_degree, number_of_code: Array | None = None
    ) -> tuple[Rows, Array]:
        """The rows of `count` vertices, and the position of each. The edges are used up.

        `order` puts the vertices in stream order, given their degrees. Repeats merge, and their weights add up.
        """
        degrees = np.zeros(count if number_of_code is None else len(number_of_code), np.int64)
        for piece in self._pieces:
            for ends in piece[:2]:
                _count(ends.read(), degrees)
        if number_of_code is not None:
            by_code, degrees = degrees, np.zeros(count, np.int64)
            degrees[number_of_code] = by_code
            del by_code
        positions = inverse(order(degrees))
        starts = np.zeros(count + 1, np.int64)
        starts[1:][positions] = degrees
        del degrees
        np.cumsum(starts, out=starts)
        block_size = max(LEAST_BLOCK, 64 * isqrt(starts[-1]))  # Else the writes to each bin would become tiny.
        bounds = np.union1d(cut_evenly(starts, starts[-1] // block_size + 1), np.arange(0, count, MOST_ROWS))
        value_bits = min(32, int(ROW_SHIFT) - count.bit_length()) if self.weighted else 0
        sizes = np.diff(starts[bounds])
        del starts
        bins = Bins(self.space, bounds, sizes, value_bits)
        self._deal(bins, positions if number_of_code is None else take(positions, number_of_code))
        kept, stored = _sort_bins(bins, bounds, value_bits, 2 * block_size, Shelf(self.space))
        return Rows(self.space, bounds, kept, stored, bool((kept < sizes).any())), positions

    def _deal(self, bins: Bins, position_of_code: Array) -> None:
        def deal(_: int) -> None:
            src, dst, weights = self.pop()
            src, dst = take(position_of_code, src), take(position_of_code, dst)
            bins.add(src, dst, weights)
            bins.add(dst, src, weights)

        run_tasks(deal, range(self.piece_count))
        self._shelf = Shelf(self.space)


@kernel
def _count(ends: Array, degrees: Array) -> None:
    for at in span(0, len(ends)):
        degrees[ends[at]] += 1


@kernel
def _merge_repeats(records: Array, value_bits: int) -> int:
    shift, most, kept = np.uint64(value_bits), np.uint64((1 << value_bits) - 1), 0
    for at in span(0, len(records)):
        last = np.uint64(kept - 1)
        if kept and records[last] >> shift == records[at] >> shift:
            records[last] += min(records[at] & most, most - (records[last] & most))
        else:
            records[np.uint64(kept)] = records[at]
            kept += 1
    return kept


@kernel
def _unpack(records: Array, value_bits: int, block: Block) -> None:
    below_row = (np.uint64(1) << ROW_SHIFT) - np.uint64(1)
    for at in span(0, len(records)):
        block.offsets[(records[at] >> ROW_SHIFT) + np.uint64(1)] = at + np.uint64(1)
        block.neighbours[at] = (records[at] & below_row) >> np.uint64(value_bits)
        if value_bits:
            block.weights[at] = records[at] & np.uint64((1 << value_bits) - 1)
    for row in range(row_count(block)):
        block.offsets[row + 1] = max(block.offsets[row], block.offsets[row + 1])


def _sort_bins(
    bins: Bins, bounds: Array, value_bits: int, most_at_once: int, shelf: Shelf
) -> tuple[Array, list[list[Stored]]]:
    sizes = np.zeros(len(bounds) - 1, np.int64)

    def sort(index: int) -> list[Stored]:
        records = np.empty(0, np.uint64)
        for more in bins.take(index, most_at_once):  # Repeats can make a single row longer than the memory.
            records = np.concatenate((records, more))
            records.sort()
            records = records[: _merge_repeats(records, value_bits)]
        sizes[index], offsets = len(records), np.zeros(bounds[index + 1] - bounds[index] + 1, np.uint32)
        block = Block(0, offsets, *(np.empty(size, np.uint32) for size in (len(records), value_bits and len(records))))
        _unpack(records, value_bits, block)
        return [shelf.keep(column) for column in block[1:]]

    return sizes, run_tasks(sort, range(len(sizes)))


@kernel
def _edges_between(block: Block, labels: Array, src: Array, dst: Array, weights: Array) -> int:
    """Each once, from the lower label."""
    count = np.uint64(0)
    for row in range(row_count(block)):
        own = labels[vertex_at(block, row)]
        for edge in edges_of(block, row):
            other = labels[block.neighbours[edge]]
            src[count], dst[count], weights[count] = own, other, weight_of(block, edge)
            count += np.uint64((own < other) & (other != DROPPED))
    return int(count)


def relabelled(rows: Rows, labels: Array, weighted: bool = True) -> LooseEdges:
    """The edges with a label in place of each end, less those within one label and those at `DROPPED`."""
    edges = LooseEdges(rows.space, weighted)

    def add(block: Block) -> None:
        src, dst, weights = np.empty((3, len(block.neighbours)), np.uint32)
        count = _edges_between(block, labels, src, dst, weights)
        edges.add(src[:count], dst[:count], weights[: count * weighted])

    rows.on_threads(add)
    return edges
