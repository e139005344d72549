"""The independent set that a greedy pass in order of priority would choose, found on all threads.

Every edge points from its winner, the end of higher priority, to its loser. A vertex that loses no live edge is a
member, and puts its neighbours out. An edge dies when either end is out.
"""

from typing import Any

import numpy as np

from sesqui.graph.ids.id_table import mix
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_tasks, split

_WORTH_ANOTHER_PASS = 7 / 8


def _priority(number: Any, salt: np.uint64) -> Any:
    """One to one, so there are no ties."""
    return mix(np.uint64(number) + salt)


@kernel
def _orient(src: Array, dst: Array, numbers: Array, salt: np.uint64, winners: Array, losers: Array) -> int:
    count = np.uint64(0)
    for edge in span(0, len(src)):
        one, other = src[edge], dst[edge]
        swap = (one ^ other) * np.uint32(_priority(numbers[one], salt) < _priority(numbers[other], salt))
        winners[count], losers[count] = one ^ swap, other ^ swap
        count += np.uint64(one != other)
    return int(count)


@kernel
def _flag(losers: Array, has_lost: Array) -> None:
    for edge in span(0, len(losers)):
        if not has_lost[losers[edge]]:  # A write would take the cache line from the other threads.
            has_lost[losers[edge]] = True


@kernel
def _put_out(winners: Array, losers: Array, has_lost: Array, is_out: Array) -> None:
    for edge in span(0, len(losers)):
        if not has_lost[winners[edge]]:
            is_out[losers[edge]] = True


@kernel
def _keep_live(winners: Array, losers: Array, is_out: Array) -> int:
    count = np.uint64(0)
    for edge in span(0, len(losers)):
        winner, loser = winners[edge], losers[edge]
        winners[count], losers[count] = winner, loser
        count += np.uint64(not (is_out[winner] | is_out[loser]))
    return int(count)


class Contest:
    """The live edges of one rank, in pieces, and the vertices that are out."""

    def __init__(self, numbers: Array, src: Array, dst: Array, seed: int) -> None:
        with np.errstate(over="ignore"):
            salt = mix(np.uint64(seed % 2**64) + np.uint64(0x9E3779B97F4A7C15))

        def oriented(bounds: tuple[int, int]) -> tuple[Array, Array]:
            winners, losers = np.empty((2, bounds[1] - bounds[0]), np.uint32)
            count = _orient(src[slice(*bounds)], dst[slice(*bounds)], numbers, salt, winners, losers)
            return winners[:count], losers[:count]

        self._pieces = run_tasks(oriented, split(len(src)))
        self.is_out = np.zeros(len(numbers), np.bool_)

    def __len__(self) -> int:
        return sum(len(losers) for _, losers in self._pieces)

    def live_edges(self) -> list[Array]:
        return [np.concatenate([np.zeros(0, np.uint32), *(piece[end] for piece in self._pieces)]) for end in (0, 1)]

    def losers(self) -> Array:
        """Which vertices lose a live edge here."""
        has_lost = np.zeros(len(self.is_out), np.bool_)
        run_tasks(lambda piece: _flag(piece[1], has_lost), self._pieces)
        return has_lost

    def settle(self, waiting: Array | None = None) -> None:
        """Decide every vertex or, if some are `waiting` for an edge on another rank, most that can be."""
        while before := len(self):
            self._play(self.losers() if waiting is None else self.losers() | waiting)
            if waiting is not None and len(self) > before * _WORTH_ANOTHER_PASS:
                return

    def _play(self, has_lost: Array) -> None:
        run_tasks(lambda piece: _put_out(*piece, has_lost, self.is_out), self._pieces)
        self.drop_dead_edges()

    def drop_dead_edges(self) -> None:
        counts = run_tasks(lambda piece: _keep_live(*piece, self.is_out), self._pieces)
        kept = zip(self._pieces, counts, strict=True)
        self._pieces = [(winners[:count], losers[:count]) for (winners, losers), count in kept if count]
