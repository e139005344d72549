"""Moving the vertices that cost the cut least out of parts that are too full, in two passes over the rows."""

from typing import Any

import numpy as np

from sesqui.partitioning.streaming.restreaming import OPEN, open_neighbours
from sesqui.partitioning.streaming.rows import Block, Rows, row_count, vertex_at
from sesqui.partitioning.streaming.scores import (
    Assignment,
    Tally,
    best_part,
    clear,
    count_ties,
    emptiest_part,
    fits,
    move,
    new_tally,
)
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span

_LOSSES = 128  # Classes of what an eviction costs, four to a doubling.
_STAYS = np.uint8(_LOSSES)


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


def evict(rows: Rows, assignment: Assignment, moods: Array) -> int:
    """Returns by how much the cut fell, which is mostly less than nothing."""
    losses, parts = np.full(rows.count, _STAYS), len(assignment.loads)

    def visit(block: Block, commits: bool = False) -> int:
        return _evict(commits, block, assignment, moods, new_tally(parts), losses)

    rows.on_threads(visit)
    _keep_cheapest(assignment, losses, np.zeros((parts, _LOSSES)))
    return sum(visit(block, True) for block in rows.blocks())
