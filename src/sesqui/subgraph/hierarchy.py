"""Leiden's passes. A pass moves vertices, refines the communities and contracts the refined groups, level by level.

It ends when refining merges nothing, and its communities are the vertices of that level. Each was put together along
edges, so each is connected. The next pass starts from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.progress import activity
from sesqui.subgraph.levels import Level, contracted, weights_by_row
from sesqui.subgraph.merging import NO_GROUP
from sesqui.subgraph.moving import move, singletons
from sesqui.subgraph.rounds import Rounds

_LEAST_IMPROVEMENT = 1e-3
"""Relative to the modularity, by a pass that is followed by another."""
_CAUTION = 2.0
"""The first pass climbs as far as it can at this multiple of the resolution, and only then at the true one. Greedy
early merges are what later passes cannot undo: this lifts the worst seeds on social graphs by 2 to 3%."""


@dataclass(frozen=True)
class Hierarchy:
    groups: list[Array]
    """By level and vertex: the vertex of the next level, or none for one that is a whole community already."""
    top_size: int
    labels: Array
    """By vertex of the first level: its community."""
    modularity: float

    def labels_after(self, levels: int) -> Array:
        return self.labels if levels >= len(self.groups) else _unwound(self.groups[:levels], len(self.groups[levels]))


@kernel
def _number_by_first_use(vertices: Array, labels: Array, number_of_label: Array, numbers: Array) -> int:
    for label in span(0, len(number_of_label)):
        number_of_label[label] = NO_GROUP
    count = 0
    for vertex in vertices:
        if number_of_label[labels[vertex]] == NO_GROUP:
            number_of_label[labels[vertex]] = count
            count += 1
        numbers[vertex] = number_of_label[labels[vertex]]
    return count


@kernel
def _carry_up(live: Array, group_of: Array, volumes: Array, labels: Array, sums: Array, group_labels: Array) -> None:
    for vertex in live:
        sums[group_of[vertex]] += volumes[vertex]
        group_labels[group_of[vertex]] = labels[vertex]


@kernel
def _carry_down(group_of: Array, above: Array, count: int, labels: Array) -> int:
    for vertex in span(0, len(group_of)):
        labels[vertex] = count if group_of[vertex] == NO_GROUP else above[group_of[vertex]]
        count += group_of[vertex] == NO_GROUP
    return count


def _renumbered(live: Array, labels: Array) -> tuple[Array, int]:
    """Labels from 0 up for the live vertices, and their count."""
    numbers = np.full(len(labels), NO_GROUP)
    return numbers, _number_by_first_use(live, labels, np.empty_like(labels), numbers)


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
        self._volume, self._random = int(first.volumes.sum()), Random(seed % 2**64)
        self.passes = 0

    def run(self, most_passes: int, stops_early: bool) -> Hierarchy:
        """The best of the passes."""
        best = Hierarchy([], self._first.size, singletons(self._first), -np.inf if self._volume else 0.0)
        with activity("Finding communities", None if stops_early else most_passes) as progress:
            while self._volume and self.passes < most_passes:
                latest = self._pass(best.labels.copy())
                progress.done = self.passes = self.passes + 1
                improvement = latest.modularity - best.modularity
                best = latest if improvement > 0 or self.passes == 1 else best
                if stops_early and improvement <= _LEAST_IMPROVEMENT * abs(best.modularity):
                    break
        return best

    def _pass(self, labels: Array) -> Hierarchy:
        level, groups = self._first, list[Array]()
        resolution = self._resolution * (1 if self.passes else _CAUTION)
        while len(level.live):
            is_counted = level.cluster.size > 1 or self._rounds.cluster.rank == 0
            self._rounds.record(level.ends // 2 if is_counted else 0)
            refined = singletons(level)
            move(level, labels, self._volume, resolution, self._random.getrandbits(62))
            move(level, refined, self._volume, resolution, self._random.getrandbits(62), fences=labels)
            group_of, count = _renumbered(level.live, refined)
            if count == len(level.live) and resolution > self._resolution:
                resolution = self._resolution
                continue
            if count == len(level.live) and groups:
                break
            groups.append(group_of)
            volumes, communities = np.zeros(count, np.int64), np.empty(count, np.uint32)
            _carry_up(level.live, group_of, level.volumes, _renumbered(level.live, labels)[0], volumes, communities)
            level, labels = contracted(level, group_of, volumes, self._rounds), communities
        labels = _unwound(groups, level.size)
        cut = level.cluster.reduce(int(weights_by_row(level.rows).sum()))
        return Hierarchy(groups, level.size, labels, self._modularity(labels, cut))

    def _modularity(self, labels: Array, cut: int) -> float:
        in_order = self._first.live
        shares = np.bincount(take(labels, in_order), take(self._first.volumes, in_order)) / self._volume
        return float((self._volume - cut) / self._volume - self._resolution * np.square(shares).sum())
