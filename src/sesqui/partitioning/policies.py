"""The placements, and the options that choose among them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import TypedDict

import numpy as np

from sesqui.partitioning.placement import SOURCE, TARGET, Degrees, EdgeClass, Placement, dealt_by_load, ranges_by_load
from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.grid import Grid

ROUTINGS = ("direct", "relay")
_LOAD_OF_A_VERTEX = 0.5  # In edges. It also spreads the vertices that have none.
_HYBRID_CUT_HIGH_DEGREE = 100
_HIGH_DEGREE_PER_COLUMN = 8
_EXTREME_DEGREE_PER_RANK = 16


class ArrangementOptions(TypedDict, total=False):
    """The keywords that say how a graph lies on the ranks. One rank ignores them."""

    placement: str | os.PathLike[str]
    routing: str
    high_degree: int | None
    extreme_degree: int | None


@dataclass(frozen=True)
class Arrangement:
    """What the user asks of how a graph lies on the ranks."""

    placement: str | os.PathLike[str] = "auto"
    """A name, or a file that holds a partition."""
    routing: str = "auto"
    high_degree: int | None = None
    extreme_degree: int | None = None

    def __post_init__(self) -> None:
        is_file = isinstance(self.placement, str | os.PathLike) and os.path.exists(os.path.expanduser(self.placement))
        if self.placement not in ("auto", *PLACEMENTS, "stream") and not is_file:
            raise InputError(
                f"placement must be one of auto, {', '.join(PLACEMENTS)}, stream, or a file that holds a partition; "
                f"not {str(self.placement)!r}"
            )
        if self.routing not in ("auto", *ROUTINGS):
            raise InputError(f"routing must be one of auto, {', '.join(ROUTINGS)}; not {self.routing!r}")
        if min(self.high_degree or 0, self.extreme_degree or 0) < 0:
            raise InputError("high_degree and extreme_degree must be at least 0")
        if None not in (self.high_degree, self.extreme_degree) and (self.extreme_degree or 0) < (self.high_degree or 0):
            raise InputError("extreme_degree must not be below high_degree")

    @property
    def follows_a_partition(self) -> bool:
        return self.placement not in ("auto", *PLACEMENTS)

    def with_edges_at_targets(self) -> "Arrangement":
        return self if self.follows_a_partition else replace(self, placement="1d")

    def placements(self, grid: Grid) -> list[Placement]:
        """Those that it allows, the simplest first. A partition's has the owners of `1d` until it gets its own."""
        if self.follows_a_partition:
            return [replace(one_dimensional(self, grid), name=os.fspath(self.placement))]
        return [make(self, grid) for name, make in PLACEMENTS.items() if self.placement in ("auto", name)]

    def routings(self, grid: Grid) -> list[str]:
        can_gain = grid.rows > 1 and grid.columns > 1
        return [self.routing] if self.routing != "auto" else list(ROUTINGS if can_gain else ROUTINGS[:1])


def loads_at_targets(degrees: Degrees) -> Array:
    """The work that each vertex brings its owner, where every edge lies with its target."""
    return degrees.inward + _LOAD_OF_A_VERTEX


def one_dimensional(arrangement: Arrangement, grid: Grid) -> Placement:
    """Every edge lies with its target, so values are only ever broadcast."""

    def owners(degrees: Degrees, cluster: Cluster, ranks: int) -> Array:
        return ranges_by_load(loads_at_targets(degrees), cluster, ranks)

    return Placement("1d", owners, {(0, 0): EdgeClass("all", TARGET, TARGET)})


def hybrid_cut(arrangement: Arrangement, grid: Grid) -> Placement:
    """The in-edges of a vertex of low degree lie with it, and those of a hub with their sources."""
    high = _HYBRID_CUT_HIGH_DEGREE if arrangement.high_degree is None else arrangement.high_degree

    def owners(degrees: Degrees, cluster: Cluster, ranks: int) -> Array:
        gathered_here = np.where(degrees.inward > high, 0, degrees.inward)
        to_low, edges = cluster.reduce(np.array([gathered_here.sum(), degrees.inward.sum()]))
        to_hubs = degrees.outward * (1 - to_low / max(edges, 1))
        return ranges_by_load(gathered_here + to_hubs + _LOAD_OF_A_VERTEX, cluster, ranks)

    classes = {(0, 0): EdgeClass("to low", TARGET, TARGET), (0, 1): EdgeClass("to high", SOURCE, SOURCE)}
    return Placement("hybrid-cut", owners, classes, target_bounds=(high,))


def one_and_a_half_dimensional(arrangement: Arrangement, grid: Grid) -> Placement:
    """The dense core of Extreme and High degrees is cut in 2D, and edges of Regular vertices stay near them."""
    high, extreme = arrangement.high_degree, arrangement.extreme_degree
    if extreme is None:
        extreme = max(_EXTREME_DEGREE_PER_RANK * grid.size, high or 0)
    if high is None:
        high = min(_HIGH_DEGREE_PER_COLUMN * grid.columns, extreme)
    r, h, e = range(3)
    classes = {
        **dict.fromkeys(product((e, h), (e, h)), EdgeClass("EH->EH", TARGET, SOURCE)),
        (e, r): EdgeClass("E->R", TARGET, TARGET),
        (h, r): EdgeClass("H->R", TARGET, SOURCE, weighs_both_ends=True),
        (r, e): EdgeClass("R->E", SOURCE, SOURCE),
        (r, h): EdgeClass("R->H", SOURCE, SOURCE, weighs_both_ends=True),
        (r, r): EdgeClass("R->R", SOURCE, SOURCE, weighs_both_ends=True, also_at_target=True),
    }

    def owners(degrees: Degrees, cluster: Cluster, ranks: int) -> Array:
        return dealt_by_load(degrees.outward + degrees.inward, cluster, ranks)

    return Placement("1.5d", owners, classes, (high, extreme), (high, extreme), keeps_classes_apart=True)


PLACEMENTS: dict[str, Callable[[Arrangement, Grid], Placement]] = {
    "1d": one_dimensional,
    "hybrid-cut": hybrid_cut,
    "1.5d": one_and_a_half_dimensional,
}


def parents_of(holders: Array | int, owners: Array, grid: Grid, routing: str) -> Array:
    """The rank from which each mirror hears: its master's, or by relay the one in its row and its master's column."""
    if routing == "direct":
        return owners
    relays = grid.rank_at[grid.row_of[holders], grid.column_of[owners]]
    return np.where(relays == holders, owners, relays)
