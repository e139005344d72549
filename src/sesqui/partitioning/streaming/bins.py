"""Records dealt into bins of consecutive rows, so that each bin is written in sequence and later read on its own.

A record is one word: its row within the bin in the top 16 bits, then a *column*, then a *value*.
"""

import threading
from collections.abc import Iterator

import numpy as np

from sesqui.partitioning.streaming.space import Shelf, Space
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span

ROW_SHIFT = np.uint64(48)
MOST_ROWS = 1 << 16
NO_VALUES = np.empty(0, np.uint32)
_GROUP_BITS = 6  # The table from row to bin has an item per group of rows, which keeps it in the cache.


@kernel
def _find_bins(rows: Array, bounds: Array, bin_of_group: Array, bins: Array, counts: Array) -> None:
    for at in span(0, len(rows)):
        found = np.uint64(bin_of_group[rows[at] >> _GROUP_BITS])
        while rows[at] >= bounds[found + np.uint64(1)]:
            found += np.uint64(1)
        bins[at] = found
        counts[found] += 1


@kernel
def _pack(
    rows: Array, columns: Array, values: Array, value_bits: int, bounds: Array, bins: Array, cursors: Array, out: Array
) -> None:
    for at in span(0, len(rows)):
        value = min(values[at], (1 << value_bits) - 1) if len(values) else 0
        row = np.uint64(rows[at] - bounds[bins[at]])
        out[np.uint64(cursors[bins[at]])] = row << ROW_SHIFT | np.uint64(columns[at] << value_bits | value)
        cursors[bins[at]] += 1


class Bins:
    """Bin `b` takes at most `sizes[b]` records of the rows from `bounds[b]` up to `bounds[b + 1]`."""

    def __init__(self, space: Space, bounds: Array, sizes: Array, value_bits: int) -> None:
        self._bounds, self._value_bits, shelf = bounds, value_bits, Shelf(space)
        self._bin_of_group = np.searchsorted(bounds, np.arange(0, bounds[-1], 1 << _GROUP_BITS), "right") - 1
        self._stored = {index: shelf.reserve(size, np.uint64) for index, size in enumerate(sizes.tolist())}
        self._filled, self._lock = np.zeros(len(sizes), np.int64), threading.Lock()

    def add(self, rows: Array, columns: Array, values: Array = NO_VALUES) -> None:
        """All are uint32. A value that has too many bits becomes the largest that fits. Any thread may call it."""
        bins, counts = np.empty(len(rows), np.uint32), np.zeros(len(self._filled), np.int64)
        _find_bins(rows, self._bounds, self._bin_of_group, bins, counts)
        starts, records = starts_of(counts), np.empty(len(rows), np.uint64)
        _pack(rows, columns, values, self._value_bits, self._bounds, bins, starts.copy(), records)
        with self._lock:
            places, self._filled = self._filled.tolist(), self._filled + counts
        cuts = starts.tolist()
        for index in np.flatnonzero(counts).tolist():
            self._stored[index].write(places[index], records[cuts[index] : cuts[index + 1]])

    def take(self, index: int, most: int) -> Iterator[Array]:
        """The records of a bin, in no order and `most` at a time. Its room is then free."""
        stored, count = self._stored.pop(index), int(self._filled[index])
        for start in range(0, count, most):
            yield stored.read(start, min(start + most, count))
