"""Push, pull or sweep: which is cheapest for a round. Costs are in units of one pushed edge."""

from dataclasses import dataclass
from math import sqrt
from typing import Literal

from sesqui.partitioning.placement import EdgeClass
from sesqui.runtime.errors import InputError

Direction = Literal["push", "pull", "sweep"]

_SWEPT_EDGE = 1 / 4
_PULLED_EDGE = 1 / 2
_PULLING_VERTEX = 1.0
_PULLED_WORD = 1.0
_MARKED_EDGE = 0.6  # A push that only marks its target, as it may where any contribution will do.


@dataclass
class Prospect:
    """What a dense round would have to look at."""

    vertices: int
    edges: int
    open_vertices: int
    open_edges: int
    """An estimate of the edges into vertices that are not settled."""
    any_will_do: bool
    has_locality: bool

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
        overhead, scan = overhead / _MARKED_EDGE, scan / _MARKED_EDGE
        if self.has_locality:  # Most open vertices are then far from the frontier, and read all their edges in vain.
            return int(overhead + scan)
        # With f of the open edges active, a vertex finds one in open_edges / f tries. Solve push = pull for f.
        with_early_exit = overhead / 2 + sqrt(overhead**2 / 4 + self.open_vertices * scan)
        return int(min(overhead + scan, with_early_exit))


@dataclass(frozen=True)
class Thresholds:
    """When a class of edges pulls, where a placement keeps classes apart."""

    pull_fraction: float = 1 / 50
    """When more than this fraction of its sources is active; or, for a class that weighs both ends,"""
    pull_ratio: float = 16.0
    """when the open fraction of its targets is less than this many times the active fraction of its sources."""
    small_round: int = 2000
    """With at most one in this many vertices active, all classes push together."""

    def __post_init__(self) -> None:
        if not (self.pull_fraction >= 0 and self.pull_ratio >= 0):
            raise InputError("pull_fraction and pull_ratio must be at least 0")


def direction_of_class(
    kind: EdgeClass, thresholds: Thresholds, any_will_do: bool, active: int, sources: int, is_open: int, targets: int
) -> Direction:
    active_fraction, open_fraction = active / max(sources, 1), is_open / max(targets, 1)
    # Without an early exit a pull reads every edge of an open target, so it must replace far more pushes.
    worth = active_fraction if any_will_do else active_fraction / 16
    if kind.weighs_both_ends:
        return "pull" if open_fraction < thresholds.pull_ratio * worth else "push"
    return "pull" if worth > thresholds.pull_fraction else "push"
