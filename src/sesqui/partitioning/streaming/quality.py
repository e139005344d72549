"""How good a partition is."""

import numpy as np

from sesqui.partitioning.streaming.rows import Block, Rows, edges_of, row_count, vertex_at, weight_of
from sesqui.partitioning.streaming.scores import Goal, Tally, assignment_of, clear, count_ties, excess_of, new_tally
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span


@kernel
def _weight_across(block: Block, labels: Array) -> int:
    across = 0
    for row in range(row_count(block)):
        own = labels[vertex_at(block, row)]
        for edge in edges_of(block, row):
            across += weight_of(block, edge) * (labels[block.neighbours[edge]] != own)
    return across


def cut_of(rows: Rows, labels: Array) -> int:
    return int(sum(rows.on_threads(lambda block: _weight_across(block, labels))) // 2)


def standing_of(rows: Rows, weights: Array, goal: Goal, parts: Array) -> tuple[float, int]:
    """The less the better: balance comes before the cut."""
    return excess_of(assignment_of(goal, weights, parts)), cut_of(rows, parts)


@kernel
def _count_halos(block: Block, parts: Array, tally: Tally, halos: Array) -> None:
    for row in range(row_count(block)):
        touched = count_ties(tally, block, row, parts)
        for at in span(0, touched):
            halos[tally.touched[at]] += tally.touched[at] != parts[vertex_at(block, row)]
        clear(tally, touched)


def halos_of(rows: Rows, parts: Array, count: int) -> Array:
    """For each part, how many vertices outside it have a neighbour inside."""

    def of_block(block: Block) -> Array:
        halos = np.zeros(count, np.int64)
        _count_halos(block, parts, new_tally(count), halos)
        return halos

    return sum(rows.on_threads(of_block), np.zeros(count, np.int64))
