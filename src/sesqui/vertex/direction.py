"""Push, pull or sweep: which is cheapest for a round. Costs are in units of one pushed edge."""

from dataclasses import dataclass
from math import sqrt
from typing import Literal

Direction = Literal["push", "pull", "sweep"]

_SWEPT_EDGE = 1 / 4
_PULLED_EDGE = 1 / 2
_PULLING_VERTEX = 1.0
_PULLED_WORD = 1.0


@dataclass
class Prospect:
    """What a dense round would have to look at."""

    vertices: int
    edges: int
    open_vertices: int
    open_edges: int
    """An estimate of the edges into vertices that are not settled."""
    any_will_do: bool

    def _pull_overhead(self) -> float:
        return self.open_vertices * _PULLING_VERTEX + self.vertices / 64 * _PULLED_WORD

    def dense_direction(self) -> Direction:
        pull = self._pull_overhead() + self.open_edges * _PULLED_EDGE
        return "pull" if self.any_will_do or pull < self.edges * _SWEPT_EDGE else "sweep"

    def most_edges_to_push(self) -> int:
        """A frontier with more edges than this is dense."""
        overhead, scan = self._pull_overhead(), self.open_edges * _PULLED_EDGE
        if not self.any_will_do:
            return int(min(overhead + scan, self.edges * _SWEPT_EDGE))
        # With f of the open edges active, a vertex finds one in open_edges / f tries. Solve push = pull for f.
        with_early_exit = overhead / 2 + sqrt(overhead**2 / 4 + self.open_vertices * scan)
        return int(min(overhead + scan, with_early_exit))
