"""Passes over the rows that place vertices, move them to better parts, and evict them from parts that are too full.

All threads look through a block for vertices that would move, and change nothing else. One thread then scores those
again, in order, and moves them. So the cut is known exactly, and the number of threads changes no result.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sesqui.partitioning.rows import Block, Rows, edges_of, row_count, vertex_at
from sesqui.partitioning.scores import (
    Assignment,
    Goal,
    Tally,
    assignment_of,
    best_part,
    chance,
    clear,
    count_ties,
    emptiest_part,
    excess_of,
    fits,
    move,
    new_tally,
    place,
)
from sesqui.runtime.arrays import Array, cut_evenly
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_ranges, thread_count

INSIDE, OPEN, RESTLESS = np.uint8(0), np.uint8(1), np.uint8(3)
"""A vertex with no neighbour in another part, one that may have some, and one that would move."""

_WORTH_THREADS = 1 << 17
_LOSSES = 128  # Classes of what an eviction costs, four to a doubling.
_STAYS = np.uint8(_LOSSES)
_MOST_EVICTIONS = 40
_STRETCH = 0.04
_HEAT = 0.5
_TIE_BREAKING_HEAT = 1e-9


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


def _relief(assignment: Assignment, vertex: Any) -> float:
    """The vertex's share of the capacities that its part exceeds."""
    relief = 0.0
    for measure in span(0, len(assignment.capacity)):
        if assignment.loads[assignment.parts[vertex], measure] > assignment.capacity[measure]:
            relief += assignment.weights[vertex, measure] / assignment.capacity[measure]
    return relief


def _added_strain(assignment: Assignment, vertex: Any, part: Any, sign: float) -> float:
    """What the vertex's coming or going adds to the sum of squared excesses."""
    added = 0.0
    for measure in span(0, len(assignment.capacity)):
        over = assignment.loads[part, measure] / assignment.capacity[measure] - 1
        after = over + sign * assignment.weights[vertex, measure] / assignment.capacity[measure]
        added += max(after, 0.0) ** 2 - max(over, 0.0) ** 2
    return added


def _refuge(assignment: Assignment, tally: Tally, touched: int, vertex: Any) -> int:
    """The best part with room; else that which the vertex strains least, if less than its own; else -1."""
    best = best_part(assignment, tally, touched, vertex, 0.0, 1.0)
    if best >= 0:
        return best
    if fits(assignment, vertex, emptiest_part(assignment), 1.0):
        return emptiest_part(assignment)
    least = -_added_strain(assignment, vertex, assignment.parts[vertex], -1.0) * (1 - 1e-9)
    for part in range(len(assignment.loads)):
        strain = _added_strain(assignment, vertex, part, 1.0)
        if strain < least and part != assignment.parts[vertex]:
            best, least = part, strain
    return best


@kernel
def _evict(commits: bool, block: Block, assignment: Assignment, moods: Array, tally: Tally, losses: Array) -> int:
    """Class the vertices of full parts by the cut that their going adds per weight, or move those with a class."""
    gain = 0
    for row in range(row_count(block)):
        vertex = vertex_at(block, row)
        relief = 0.0 if commits and losses[vertex] == _STAYS else _relief(assignment, vertex)
        if relief > 0:
            touched = count_ties(tally, block, row, assignment.parts)
            part = _refuge(assignment, tally, touched, vertex)
            loss = tally.ties[assignment.parts[vertex]] - tally.ties[part]
            if part >= 0 and commits:
                gain -= loss
                move(assignment, vertex, part)
                moods[vertex] = OPEN
                open_neighbours(block, row, moods)
            elif part >= 0:
                losses[vertex] = min(2 + 4 * np.log2(loss / relief + 1), _LOSSES - 1) if loss > 0 else loss == 0
            clear(tally, touched)
    return gain


@kernel
def _keep_cheapest(assignment: Assignment, losses: Array, quotas: Array) -> None:
    """Take the class from all but the cheapest vertices that together weigh as much as their part's excess."""
    for vertex in span(0, len(losses)):
        if losses[vertex] != _STAYS:
            quotas[assignment.parts[vertex], losses[vertex]] += _relief(assignment, vertex)
    for part in range(len(quotas)):
        excess = 0.0
        for measure in range(len(assignment.capacity)):
            excess += max(assignment.loads[part, measure] / assignment.capacity[measure] - 1, 0.0)
        for loss in range(_LOSSES):
            quotas[part, loss], excess = excess, excess - quotas[part, loss]
    for vertex in span(0, len(losses)):
        if losses[vertex] != _STAYS:
            if quotas[assignment.parts[vertex], losses[vertex]] > 0:
                quotas[assignment.parts[vertex], losses[vertex]] -= _relief(assignment, vertex)
            else:
                losses[vertex] = _STAYS


class Refiner:
    """Improves `parts` in place."""

    def __init__(self, rows: Rows, weights: Array, goal: Goal, parts: Array) -> None:
        self._rows, self._goal = rows, goal
        self.assignment = assignment_of(goal, weights, parts)
        self._moods = np.full(rows.count, OPEN)
        self._gain = 0

    def restream(self, step: Step) -> None:
        def visit(start: int, stop: int, commits: bool, least: np.uint8) -> int:
            tally = new_tally(self._goal.parts)
            return _restream(start, stop, commits, int(least), block, self.assignment, self._moods, tally, step)

        for block in self._rows.blocks():
            self._gain += look_then_commit(block, visit)

    def rebalance(self) -> None:
        """Evict until no part is too full, or until that no longer helps."""

        def visit(block: Block, commits: bool = False) -> int:
            return _evict(commits, block, self.assignment, self._moods, new_tally(self._goal.parts), losses)

        excess = excess_of(self.assignment)
        for _ in range(_MOST_EVICTIONS if excess else 0):
            losses = np.full(self._rows.count, _STAYS)
            self._rows.on_threads(visit)
            _keep_cheapest(self.assignment, losses, np.zeros((self._goal.parts, _LOSSES)))
            self._gain += sum(visit(block, True) for block in self._rows.blocks())
            before, excess = excess, excess_of(self.assignment)
            if not excess or abs(before - excess) < before / 50:
                break

    def refine(self, rounds: int, rng: np.random.Generator) -> None:
        """Each round overfills parts with good moves, then evicts. Rounds cool down, and the best one counts."""
        self.rebalance()
        best, best_parts = self._standing(), self.assignment.parts.copy()
        for turn in range(rounds):
            warmth = max(0.0, 1 - turn / max(1, rounds - 2))
            self.restream(Step(1 + _STRETCH * warmth, _HEAT * warmth + _TIE_BREAKING_HEAT, int(rng.integers(1 << 62))))
            self.rebalance()
            if self._standing() < best:
                best, best_parts[:] = self._standing(), self.assignment.parts
        self.assignment.parts[:] = best_parts

    def _standing(self) -> tuple[float, int]:
        return excess_of(self.assignment), -self._gain
