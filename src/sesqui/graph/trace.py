"""What a run leaves for its report, beyond the stats. It stays on the rank that made it, and its size is fixed."""

from dataclasses import dataclass

import numpy as np

from sesqui.partitioning.policies import Arrangement
from sesqui.runtime.arrays import Array

DIRECTIONS = ("push", "pull", "sweep", "by class")
VERTICES, EDGES, FIRST_DIRECTION = range(3)
_ROWS = 512


class RoundLog:
    """Each round's frontier and direction. A row sums 2^`shift` rounds, and takes twice as many when all are full."""

    def __init__(self) -> None:
        self.rows = np.zeros((_ROWS, FIRST_DIRECTION + len(DIRECTIONS)), np.int64)
        self.shift = self.rounds = 0

    def add(self, direction: str, vertices: int, edges: int) -> None:
        self.make_room()
        row = self.rows[self.rounds >> self.shift]
        row[VERTICES] += vertices
        row[EDGES] += edges
        row[FIRST_DIRECTION + DIRECTIONS.index(direction)] += 1
        self.rounds += 1

    def make_room(self) -> int:
        """For one more round at least. Returns for how many."""
        if self.rounds == _ROWS << self.shift:
            self.widen(self.shift + 1)
        return (_ROWS << self.shift) - self.rounds

    def widen(self, shift: int) -> None:
        while self.shift < shift:
            self.rows[: _ROWS // 2] = self.rows[::2] + self.rows[1::2]
            self.rows[_ROWS // 2 :] = 0
            self.shift += 1


@dataclass
class Trace:
    """This rank's part in one call of an algorithm."""

    arrangement: Arrangement
    log: RoundLog | None = None
    sent: Array | None = None
    """Bytes by peer."""
    sent_in_rounds: Array | None = None
    """Those of them that a vertex program's rounds sent."""
    edges_read: int = 0
    elapsed: float = 0.0
    waited: float = 0.0
    """The seconds of `elapsed` that went on exchanges, and on waiting for other ranks."""
    peak_bytes: int = 0
