"""The capacity of a part, and the last resorts for vertices whose weights are hard to pack."""

from fractions import Fraction
from math import ceil, floor

import numpy as np

from sesqui.partitioning.streaming.quality import standing_of
from sesqui.partitioning.streaming.refining import Refiner
from sesqui.partitioning.streaming.rows import Rows
from sesqui.partitioning.streaming.scores import (
    Assignment,
    Goal,
    assignment_of,
    chance,
    emptiest_part,
    excess_of,
    fits,
    move,
    new_salt,
)
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel

_ROUNDS_AFTER_PACKING = 4
_SWAPS_TRIED = 1 << 21


def allowance_of(weights: Array, parts: int, imbalance: float) -> Array:
    """The most that `imbalance` lets a part hold, of each measure. Whole numbers may need the mean rounded up."""

    def of_measure(column: Array) -> float:
        mean = Fraction(column.sum()) / parts
        most = mean * (1 + Fraction(str(imbalance)))
        return float(min(max(floor(most), ceil(mean)) if (column == np.floor(column)).all() else most, mean * parts))

    return np.array([of_measure(column) for column in weights.T])


def goal_of(weights: Array, parts: int, imbalance: float) -> Goal:
    """A part must at least hold the heaviest vertex."""
    capacity = np.maximum(allowance_of(weights, parts, imbalance), weights.max(axis=0, initial=0))
    return Goal(parts, np.where(capacity > 0, capacity, 1.0))


@kernel
def _pack(assignment: Assignment, order: Array, wanted: Array, keeps: bool) -> None:
    for vertex in order:
        stays = keeps and fits(assignment, vertex, wanted[vertex], 1.0)
        move(assignment, vertex, np.int64(wanted[vertex]) if stays else emptiest_part(assignment))


@kernel
def _swap_at_random(assignment: Assignment, tries: int, salt: int) -> None:
    """Trade vertices of overfull parts for others, or give them away. A few trades go uphill."""
    parts, fullness, count = assignment.parts, assignment.fullness, len(assignment.parts)
    for turn in range(0, 4 * tries, 4):
        one, other = int(chance(turn, salt) * count), int(chance(turn + 1, salt) * count)
        gives = chance(turn + 2, salt) < 0.25
        here, there = np.int64(parts[one]), emptiest_part(assignment) if gives else np.int64(parts[other])
        if fullness[here] > 1 and here != there:
            before = max(fullness[here], fullness[there])
            for is_undone in range(2):
                move(assignment, one, here if is_undone else there)
                if not gives:
                    move(assignment, other, there if is_undone else here)
                if max(fullness[here], fullness[there]) <= before or chance(turn + 3, salt) * count < 0.5:
                    break


def within_capacity(rows: Rows, weights: Array, goal: Goal, parts: Array, rng: np.random.Generator) -> Array:
    """`parts` if none is overfull, and else the closest that ever rougher means can find.

    Weights make this bin packing, so they may miss a way that exists.
    """
    if not excess_of(assignment_of(goal, weights, parts)):
        return parts
    heaviest_first = np.argsort(-(weights / goal.capacity).max(axis=1), kind="stable")
    found = [parts]
    for means in ("evict", "pack where they are", "pack anew", "swap"):
        if means.startswith("pack"):
            assignment = assignment_of(goal, weights)
            _pack(assignment, heaviest_first, parts, means == "pack where they are")
        else:
            assignment = assignment_of(goal, weights, found[-1].copy())
        if means == "swap":
            _swap_at_random(assignment, _SWAPS_TRIED, new_salt(rng))
        Refiner(rows, weights, goal, assignment.parts).refine(_ROUNDS_AFTER_PACKING, rng)
        if not excess_of(assignment_of(goal, weights, assignment.parts)):
            return assignment.parts
        found.append(assignment.parts)
    return min(found, key=lambda parts: standing_of(rows, weights, goal, parts))


def fill_empty_parts(parts: Array, count: int) -> None:
    """Give each empty part one of the last vertices, whose degrees are lowest, as far as they go round."""
    is_empty = np.ones(count, np.bool_)
    is_empty[parts] = False
    if len(empty := np.flatnonzero(is_empty)):
        spare = np.delete(np.arange(len(parts)), np.unique(parts, return_index=True)[1])[::-1][: len(empty)]
        parts[spare] = empty[: len(spare)]
