"""Rounds of restreaming and eviction that lower the cut of a partition and keep its balance."""

import numpy as np

from sesqui.partitioning.streaming.eviction import evict
from sesqui.partitioning.streaming.restreaming import OPEN, Step, restream
from sesqui.partitioning.streaming.rows import Rows
from sesqui.partitioning.streaming.scores import (
    Goal,
    assignment_of,
    excess_of,
    new_salt,
)
from sesqui.runtime.arrays import Array

_MOST_EVICTIONS = 40
_LEAST_RELIEF = 0.98
_STRETCH = 0.04
_HEAT = 0.5
_TIE_BREAKING_HEAT = 1e-9


class Refiner:
    """Improves `parts` in place."""

    def __init__(self, rows: Rows, weights: Array, goal: Goal, parts: Array) -> None:
        self._rows, self._goal = rows, goal
        self._assignment = assignment_of(goal, weights, parts)
        self._moods = np.full(rows.count, OPEN)
        self._gain = 0

    def _rebalance(self) -> None:
        """Evict until no part is too full, or until that no longer helps."""
        excess, aim = excess_of(self._assignment), self._goal.capacity
        for _ in range(_MOST_EVICTIONS if excess else 0):
            parts, weights = self._assignment.parts, self._assignment.weights
            aimed = assignment_of(self._goal._replace(capacity=aim), weights, parts)
            self._gain += evict(self._rows, aimed, self._moods)
            self._assignment = assignment_of(self._goal, weights, parts)
            before, excess = excess, excess_of(self._assignment)
            if not excess or (excess > _LEAST_RELIEF * before and aim is not self._goal.capacity):
                break
            # Parts that are full in different measures can only trade if they make some room for each other.
            aim = np.minimum((self._goal.capacity + self._assignment.loads.mean(axis=0)) / 2, self._goal.capacity)

    def refine(self, rounds: int, rng: np.random.Generator) -> None:
        """Each round overfills parts with good moves, then evicts. Rounds cool down, and the best one counts."""
        self._rebalance()
        best, best_parts = self._standing(), self._assignment.parts.copy()
        for turn in range(rounds):
            warmth = max(0.0, 1 - turn / max(1, rounds - 2))
            step = Step(1 + _STRETCH * warmth, _HEAT * warmth + _TIE_BREAKING_HEAT, new_salt(rng))
            self._gain += restream(self._rows, self._assignment, self._moods, step)
            self._rebalance()
            if self._standing() < best:
                best, best_parts[:] = self._standing(), self._assignment.parts
        self._assignment.parts[:] = best_parts

    def _standing(self) -> tuple[float, int]:
        return excess_of(self._assignment), -self._gain
