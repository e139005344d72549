"""Leiden's passes. A pass moves vertices, refines the communities and contracts the refined groups, level by level.

It ends when refining merges nothing, and its communities are the vertices of that level. Each was put together along
edges, so each is connected. The next pass starts from them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.progress import activity
from sesqui.subgraph.leiden.levels import Level, contracted, weights_by_row
from sesqui.subgraph.leiden.merging import NO_GROUP
from sesqui.subgraph.leiden.moving import Mover
from sesqui.subgraph.rounds import Rounds

_MOST_PASSES = 8
_LEAST_IMPROVEMENT = 2e-3
"""Relative to the modularity, by a pass that is followed by another."""
_TINY_EDGES, _MOST_PASSES_IF_TINY = 2000, 3  # There a level costs more in calls than in edges.
_MOST_EDGES_FOR_TWO_STARTS = 1_000_000
_ENOUGH_FOR_ONE_START = 0.99  # No modularity exceeds 1.
_CAUTION = 2.0
"""A second start climbs as far as it can at this multiple of the resolution, and only then at the true one.

That avoids greedy early merges, which later passes cannot undo, and lifts the worst seeds on social graphs by 2%.
On graphs with little structure it loses 10%, so it competes with a plain start.
"""


class Hierarchy(NamedTuple):
    groups: list[Array]
    """By level and vertex: the vertex of the next level, or none for one that is a whole community already."""
    labels: Array
    """By vertex of the first level: its community."""
    modularity: float
    is_settled: bool = False
    """Whether a further pass is unlikely to pay."""

    def labels_after(self, levels: int) -> Array:
        return self.labels if levels >= len(self.groups) else _unwound(self.groups[:levels], len(self.groups[levels]))


@kernel
def _carry_up(
    live: Array, volumes: Array, labels: Array, refined: Array, numbers: Array, sums: Array, communities: Array
) -> None:
    """Number the groups, in `refined`, and give each its volume and community. `numbers` has two rows of room."""
    groups = community_count = 0
    for label in span(0, len(labels)):
        numbers[0, label] = numbers[1, label] = NO_GROUP
    for vertex in live:
        group, community = refined[vertex], labels[vertex]
        if numbers[0, group] == NO_GROUP:
            if numbers[1, community] == NO_GROUP:
                numbers[1, community] = community_count
                community_count += 1
            numbers[0, group], sums[groups], communities[groups] = groups, 0, numbers[1, community]
            groups += 1
        refined[vertex] = numbers[0, group]
        sums[refined[vertex]] += volumes[vertex]


@kernel
def _carry_down(group_of: Array, above: Array, count: int, labels: Array) -> int:
    for vertex in span(0, len(group_of)):
        labels[vertex] = count if group_of[vertex] == NO_GROUP else above[group_of[vertex]]
        count += group_of[vertex] == NO_GROUP
    return count


def _unwound(groups: Sequence[Array], top_size: int) -> Array:
    labels, count = np.arange(top_size, dtype=np.uint32), top_size
    for group_of in reversed(groups):
        above, labels = labels, np.empty_like(group_of)
        count = _carry_down(group_of, above, count, labels)
    return labels


class Leiden:
    """All methods are collective."""

    def __init__(self, first: Level, rounds: Rounds, resolution: float, seed: int) -> None:
        self._first, self._rounds, self._resolution = first, rounds, resolution
        self._mover = Mover(first, seed)
        self.passes = 0

    def run(self, passes: int | None, edges: int) -> Hierarchy:
        """The best of so many passes, or by default of as many as pay on a graph of so many edges."""
        if not self._mover.volume:
            return Hierarchy([], inverse(self._first.live), 0.0)
        with activity("Finding communities", passes) as self._progress:
            if passes is not None:
                return self._improved(self._start(), passes - 1, stops_early=False)
            if edges < _TINY_EDGES:
                return self._improved(self._start(), _MOST_PASSES_IF_TINY - 1)
            starts = [self._improved(self._start(), 1)]  # One pass says too little.
            if edges <= _MOST_EDGES_FOR_TWO_STARTS and starts[0].modularity < _ENOUGH_FOR_ONE_START:
                starts.append(self._improved(self._start(_CAUTION), 1))
            return self._improved(max(starts, key=lambda start: start.modularity), _MOST_PASSES - 2)

    def _start(self, caution: float = 1.0) -> Hierarchy:
        return self._pass(inverse(self._first.live), self._resolution * caution)

    def _improved(self, best: Hierarchy, passes: int, stops_early: bool = True) -> Hierarchy:
        for _ in range(passes):
            if stops_early and (best.is_settled or 1 - best.modularity <= _LEAST_IMPROVEMENT):
                break
            latest = self._pass(best.labels.copy(), self._resolution)
            improvement = latest.modularity - best.modularity
            is_settled = improvement <= _LEAST_IMPROVEMENT * abs(latest.modularity)
            best = (latest if improvement > 0 else best)._replace(is_settled=is_settled)
        return best

    def _pass(self, labels: Array, resolution: float) -> Hierarchy:
        level = self._first
        groups: list[Array] = []
        while len(level.live):
            is_counted = level.cluster.size > 1 or self._rounds.cluster.rank == 0
            self._rounds.record(level.ends // 2 if is_counted else 0)
            count = self._mover.move(level, labels, resolution)
            if count < len(level.live) or not groups:
                group_of, count = self._mover.refine(level, labels, resolution)
            # The first level is contracted in any case, since the top must have no loops.
            if count < len(level.live) or not groups:
                volumes, communities = np.empty(count, np.int64), np.empty(count, np.uint32)
                numbers = np.empty((2, level.size), np.uint32)
                _carry_up(level.live, level.volumes, labels, group_of, numbers, volumes, communities)
                groups.append(group_of)
                level, labels = contracted(level, group_of, volumes, self._rounds), communities
            elif resolution > self._resolution:
                resolution = self._resolution
            else:
                break
        labels = _unwound(groups, level.size)
        self._progress.done = self.passes = self.passes + 1
        return Hierarchy(groups, labels, self._modularity(labels, level))

    def _modularity(self, labels: Array, top: Level) -> float:
        in_order, volume = self._first.live, self._mover.volume
        cut = top.cluster.reduce(int(weights_by_row(top.rows).sum()))
        shares = np.bincount(take(labels, in_order), take(self._first.volumes, in_order)) / volume
        return float((volume - cut) / volume - self._resolution * np.square(shares).sum())
