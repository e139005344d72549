"""Passes over the rows that place vertices, and that move them to better parts.

All threads look through a block for vertices that would move, and change nothing else. One thread then scores those
again, in order, and moves them. So the cut is known exactly, and the number of threads changes no result.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sesqui.partitioning.streaming.rows import Block, Rows, edges_of, row_count, vertex_at
from sesqui.partitioning.streaming.scores import (
    Assignment,
    Goal,
    Tally,
    assignment_of,
    best_part,
    chance,
    clear,
    count_ties,
    move,
    new_tally,
    place,
)
from sesqui.runtime.arrays import Array, cut_evenly
from sesqui.runtime.jit import kernel
from sesqui.runtime.threads import run_ranges, thread_count

INSIDE, OPEN, RESTLESS = np.uint8(0), np.uint8(1), np.uint8(3)
"""A vertex with no neighbour in another part, one that may have some, and one that would move."""

_WORTH_THREADS = 1 << 17


class Step(NamedTuple):
    stretch: float
    """Parts may fill to this many times their capacity."""
    heat: float
    """A vertex forgets up to this share of the ties to its own part, which lets it out of a local optimum."""
    salt: int


def look_then_commit(block: Block, visit: Callable[[int, int, bool, np.uint8], int], looks: bool = True) -> int:
    """`visit(start, stop, commits, least)` sees those of the rows whose mood is at least `least`."""
    looks &= len(block.neighbours) >= _WORTH_THREADS
    if looks:
        cuts = cut_evenly(block.offsets, 2 * thread_count()).tolist()
        run_ranges(visit, list(pairwise(cuts)), False, OPEN)
    return visit(0, row_count(block), True, RESTLESS if looks else OPEN)


def open_neighbours(block: Block, row: Any, moods: Array) -> None:
    for edge in edges_of(block, row):
        moods[block.neighbours[edge]] |= OPEN


@kernel
def _place_block(block: Block, assignment: Assignment, tally: Tally) -> None:
    for row in range(row_count(block)):
        place(assignment, tally, count_ties(tally, block, row, assignment.parts), vertex_at(block, row), 1.0)


def streamed_parts(rows: Rows, weights: Array, goal: Goal) -> Array:
    """One pass that places each vertex by the neighbours before it."""
    assignment, tally = assignment_of(goal, weights), new_tally(goal.parts)
    for block in rows.blocks():
        _place_block(block, assignment, tally)
    return assignment.parts


@kernel
def _restream(
    start: int,
    stop: int,
    commits: bool,
    least: int,
    block: Block,
    assignment: Assignment,
    moods: Array,
    tally: Tally,
    step: Step,
) -> int:
    gain = 0
    for row in range(start, stop):
        vertex = vertex_at(block, row)
        if moods[vertex] < least:
            continue
        touched = count_ties(tally, block, row, assignment.parts)
        at_home = tally.ties[assignment.parts[vertex]]
        moods[vertex] = OPEN if touched > (at_home > 0) else INSIDE
        part = best_part(assignment, tally, touched, vertex, 0.0, step.stretch)
        forgotten = step.heat * max(2 * chance(vertex, step.salt) - 1, 0.0) ** 3
        if part >= 0 and tally.ties[part] > at_home * (1 - forgotten):
            if commits:
                gain += tally.ties[part] - at_home
                move(assignment, vertex, part)
                open_neighbours(block, row, moods)
            else:
                moods[vertex] = RESTLESS
        clear(tally, touched)
    return gain


def restream(rows: Rows, assignment: Assignment, moods: Array, step: Step) -> int:
    """Returns by how much the cut fell."""

    def visit(block: Block, start: int, stop: int, commits: bool, least: np.uint8) -> int:
        return _restream(
            start, stop, commits, int(least), block, assignment, moods, new_tally(len(assignment.loads)), step
        )

    return sum(look_then_commit(block, partial(visit, block)) for block in rows.blocks())
