"""The cleaned undirected graph as blocks of rows, in memory or on disk.

A vertex's row is its *position* in the stream. Blocks are cut by the graph alone, so neither memory nor threads
change what a pass over them does.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sesqui.partitioning.streaming.bins import NO_VALUES
from sesqui.partitioning.streaming.space import Space, Stored
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_tasks


class Block(NamedTuple):
    """The rows from `first` on. Each lists its neighbours in ascending order. Without weights, each edge weighs 1."""

    first: int
    offsets: Array
    neighbours: Array
    weights: Array


def row_count(block: Block) -> int:
    return len(block.offsets) - 1


def vertex_at(block: Block, row: Any) -> np.uint64:
    return np.uint64(block.first) + np.uint64(row)


def edges_of(block: Block, row: Any) -> range:
    return span(block.offsets[np.uint64(row)], block.offsets[np.uint64(row) + np.uint64(1)])


def weight_of(block: Block, edge: Any) -> int:
    return int(np.int64(block.weights[edge])) if len(block.weights) else 1


@dataclass(frozen=True)
class Rows:
    space: Space
    bounds: Array
    """Where each block starts; the number of vertices comes last."""
    sizes: Array
    """The entries of each block. An edge has one in the row of each end."""
    stored: list[list[Stored]]
    had_repeats: bool

    @property
    def count(self) -> int:
        return int(self.bounds[-1])

    @property
    def entries(self) -> int:
        return int(self.sizes.sum())

    def block(self, index: int) -> Block:
        return Block(int(self.bounds[index]), *(column.read() for column in self.stored[index]))

    def blocks(self, backwards: bool = False) -> Iterator[Block]:
        return map(self.block, range(len(self.stored))[:: -1 if backwards else 1])

    def on_threads(self, task: Callable[[Block], Any]) -> list[Any]:
        return run_tasks(lambda index: task(self.block(index)), range(len(self.stored)))

    def degrees(self) -> Array:
        return np.concatenate([np.diff(offsets.read()) for offsets, _, _ in self.stored] or [NO_VALUES])

    def whole(self) -> Block:
        """A small graph as one block."""
        if len(self.stored) == 1:
            return self.block(0)
        _, _, neighbours, weights = zip(*self.blocks(), strict=True)
        return Block(0, starts_of(self.degrees()).astype(np.uint32), *map(np.concatenate, (neighbours, weights)))
