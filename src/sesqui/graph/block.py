"""A set of directed edges on one shard, and its layouts. Each layout is built when it is first needed."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from sesqui.graph.adjacency import Adjacency, build_adjacency, turned, turned_without_loops
from sesqui.graph.edge_list import Chunk, count_ends, count_loops
from sesqui.graph.tiles import Tiles, build_tiles
from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import bitmap_of
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, span
from sesqui.runtime.progress import Stopwatch
from sesqui.runtime.threads import run_ranges, split

FIRST_SOURCES = 3


class EdgeBlock:
    def __init__(self, by_source: Adjacency, first_mirror: int, symmetric: bool, stopwatch: Stopwatch) -> None:
        self.by_source = by_source
        self.symmetric = symmetric
        self._first_mirror = first_mirror
        self._stopwatch = stopwatch

    def __len__(self) -> int:
        return len(self.by_source.neighbours)

    @cached_property
    def by_target(self) -> Adjacency:
        if self.symmetric:
            return self.by_source
        with self._stopwatch.phase("build"):
            return self._rebuilt(lambda chunk: [turned(chunk)], self.in_degrees)

    @property
    def has_by_target(self) -> bool:
        return self.symmetric or "by_target" in vars(self)

    @cached_property
    def tiles(self) -> Tiles:
        with self._stopwatch.phase("build"):
            return build_tiles(self.by_source, self._first_mirror)

    @cached_property
    def first_sources(self) -> Array:
        """Row k has each target's k-th lowest source, or its last, or else itself. Most pulls look no further."""
        rows = self.by_target
        with self._stopwatch.phase("build"):
            firsts = np.empty((FIRST_SOURCES, rows.rows), np.uint32)
            run_ranges(_first_of_rows, rows.rows, rows.offsets, rows.neighbours, firsts)
            return firsts

    @cached_property
    def even_rows(self) -> list[tuple[int, int]]:
        """A few ranges of sources for each thread, with about as many edges each."""
        return self.by_source.row_ranges(max(len(split(len(self), tasks_per_thread=6)), 1))

    @cached_property
    def out_degrees(self) -> Array:
        return self.by_source.degrees()

    @cached_property
    def in_degrees(self) -> Array:
        if self.symmetric:
            return self.out_degrees
        neighbours = self.by_source.neighbours
        return count_ends(np.array_split(neighbours, len(neighbours) // (1 << 22) + 1), self.by_source.rows)

    def out_weights(self) -> Array:
        """The float64 sum of each vertex's out-edges."""
        rows = self.by_source
        if rows.weights is None:
            return self.out_degrees.astype(np.float64)
        sums = np.zeros(rows.rows)
        with self._stopwatch.phase("build"):
            run_ranges(_sum_rows, rows.row_ranges(len(self) // (1 << 22) + 1), rows.offsets, rows.weights, sums)
        return sums

    def lightest_edge(self) -> tuple[float, int, int] | None:
        """Its weight, source and target; None if there are no weights."""
        rows = self.by_source
        if rows.weights is None or not len(self):
            return None
        edge = int(np.argmin(rows.weights))
        source = int(np.searchsorted(rows.offsets, edge, "right")) - 1
        return rows.weights[edge].item(), source, int(rows.neighbours[edge])

    @cached_property
    def reversed(self) -> "EdgeBlock":
        """The same edges, each from its target to its source."""
        if self.symmetric:
            return self
        block = EdgeBlock(self.by_target, self._first_mirror, False, self._stopwatch)
        block.by_target = self.by_source
        return block

    @cached_property
    def both_ways(self) -> "EdgeBlock":
        """Every edge, and every edge but a loop in reverse too."""
        if self.symmetric:
            return self
        with self._stopwatch.phase("build"):
            degrees = self.out_degrees + self.in_degrees - self.loops()
            rows = self._rebuilt(lambda chunk: [chunk, turned_without_loops(chunk)], degrees)
            return EdgeBlock(rows, self._first_mirror, True, self._stopwatch)

    @cached_property
    def sources(self) -> Array:
        """A bitmap of the vertices that have an out-edge."""
        return bitmap_of(self.out_degrees > 0)

    @cached_property
    def targets(self) -> Array:
        return bitmap_of(self.in_degrees > 0)

    def divided(self, part_of: Callable[[Array, Array], Array], parts: int) -> list["EdgeBlock"]:
        """Split the edges by `part_of(src, dst)`, which is below `parts`."""
        rows = self.by_source
        labels = np.concatenate([np.zeros(0, np.int8), *(part_of(*make()[:2]) for make in rows.chunk_makers())])
        blocks = []
        for part in range(parts):
            kept = np.flatnonzero(labels == part)
            weights = None if rows.weights is None else rows.weights[kept]
            kept_rows = Adjacency(np.searchsorted(kept, rows.offsets), rows.neighbours[kept], weights)
            blocks.append(EdgeBlock(kept_rows, self._first_mirror, False, self._stopwatch))
        return blocks

    def loops(self) -> Array:
        """How many edges lead from each vertex to itself."""
        return count_loops((make() for make in self.by_source.chunk_makers()), self.by_source.rows)

    def loop_weights(self) -> Array:
        sums = np.zeros(self.by_source.rows)
        for make in self.by_source.chunk_makers():
            chunk = make()
            loops = chunk.where(chunk.src == chunk.dst)
            np.add.at(sums, loops.src, 1 if loops.weight is None else loops.weight)
        return sums

    def _rebuilt(self, change: Callable[[Chunk], list[Chunk]], degrees: Array) -> Adjacency:
        makers = [partial(lambda make: change(make()), make) for make in self.by_source.chunk_makers()]
        weights = self.by_source.weights
        return build_adjacency(makers, degrees, None if weights is None else weights.dtype, merges_repeats=False)


@kernel
def _first_of_rows(start: int, stop: int, offsets: Array, neighbours: Array, firsts: Array) -> None:
    for row in range(start, stop):
        for place in range(FIRST_SOURCES):
            is_empty = offsets[row] == offsets[row + 1]
            firsts[place, row] = row if is_empty else neighbours[ahead(offsets[row], place, offsets[row + 1])]


@kernel
def _sum_rows(start: int, stop: int, offsets: Array, weights: Array, sums: Array) -> None:
    for row in range(start, stop):
        total = 0.0
        for edge in span(offsets[row], offsets[row + 1]):
            total += weights[edge]
        sums[row] = total
