"""One rank's part of a graph, laid out for the cache. On one machine it is the whole graph, and has no mirrors."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from sesqui.graph.block import EdgeBlock
from sesqui.graph.exchange.mirrors import Fanout, Mirrors
from sesqui.graph.exchange.routes import Routes
from sesqui.partitioning.placement import MOST_CLASSES, EdgeClass, Placement
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.progress import Stopwatch

Along = Literal["out", "in", "both"]
_HUB_DEGREE = 128
_FEW_COPIES = 1.2


class Masters:
    """The vertices that this rank owns, and the way between their indices and the id order."""

    def __init__(
        self, count: int, order: Array | None, homes: Routes | None = None, owned: Array | None = None
    ) -> None:
        """`owned` are their numbers, ascending, as `homes` delivers them; `order` is where each index is in those.

        None stands for the plain case: one rank, which owns every number, and indices in that order.
        """
        self.count, self.order, self._homes, self._owned = count, order, homes, owned
        self._indices = None if order is None else inverse(order)

    def reordered(self, order: Array) -> "Masters":
        """`order` is the present index of each new one."""
        return Masters(self.count, order if self.order is None else take(self.order, order), self._homes, self._owned)

    @cached_property
    def numbers(self) -> Array:
        return self._in_order(np.arange(self.count) if self._owned is None else self._owned)

    def to_id_order(self, by_index: Array) -> Array:
        """Collective, as is the reverse."""
        owned = by_index[: self.count] if self._indices is None else take(by_index, self._indices)
        return owned if self._homes is None else self._homes.reply(owned)

    def from_id_order(self, by_number: Array) -> Array:
        return self._in_order(by_number if self._homes is None else self._homes.send(by_number))

    def _in_order(self, owned: Array) -> Array:
        return owned if self.order is None else take(owned, self.order)

    def index_of(self, number: int) -> int | None:
        """None if another rank owns the vertex."""
        place = number if self._owned is None else int(np.searchsorted(self._owned, number))
        if self._owned is not None and self._owned[place : place + 1].tolist() != [number]:
            return None
        return place if self._indices is None else int(self._indices[place])


class Flow(NamedTuple):
    """The edges that messages follow, and the mirrors at their two ends."""

    edges: EdgeBlock
    sources: Fanout
    """They need broadcasts."""
    targets: Fanout
    """They need reduces."""


def flow_over(edges: EdgeBlock, mirrors: Mirrors) -> Flow:
    if mirrors.cluster.size == 1:
        return Flow(edges, Fanout(mirrors.cluster, []), Fanout(mirrors.cluster, []))
    return Flow(edges, mirrors.fanout(edges.out_degrees), mirrors.fanout(edges.in_degrees))


class LabelledBlock(NamedTuple):
    kind: EdgeClass
    edges: EdgeBlock
    at_targets: Flow | None
    """The class's second copy, if it has one."""


@dataclass
class Shard:
    edges: EdgeBlock
    masters: Masters
    mirrors: Mirrors
    has_locality: bool
    stopwatch: Stopwatch
    placement: Placement
    classes: Array | None = None
    """By index, where the placement keeps classes of edges apart."""
    second_copies: Flow | None = None
    _flows: dict[Along, Flow] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.mirrors.stop

    @property
    def weight_type(self) -> np.dtype[Any] | None:
        return None if self.edges.by_source.weights is None else self.edges.by_source.weights.dtype

    # What follows is collective.

    def flow(self, along: Along = "out") -> Flow:
        if along not in self._flows:
            with self.stopwatch.phase("build"):
                edges = self.edges if along == "out" else self.edges.reversed if along == "in" else self.edges.both_ways
                self._flows[along] = flow_over(edges, self.mirrors)
        return self._flows[along]

    def build_layouts(self) -> None:
        _ = self.flow(), self.edges.tiles, self.out_shares, self.negative_edge, self.heaviest_weight
        pulled = [self.edges, *(block.edges for block in self.blocks)]
        for edges in pulled + ([self.second_copies.edges] if self.second_copies else []):
            _ = edges.first_sources, edges.sources, edges.targets

    @cached_property
    def blocks(self) -> list[LabelledBlock]:
        """The edges by class; empty where the placement does not keep them apart."""
        if self.classes is None:
            return []
        kinds = list(dict.fromkeys(self.placement.edge_classes.values()))
        table, as_source, as_target = self.placement.table(kinds.index), *np.divmod(self.classes, MOST_CLASSES)
        with self.stopwatch.phase("build"):
            parts = self.edges.divided(lambda src, dst: table[as_source[src], as_target[dst]], len(kinds))
        return [
            LabelledBlock(kind, part, self.second_copies if kind.also_at_target else None)
            for kind, part in zip(kinds, parts, strict=True)
        ]

    @cached_property
    def out_degrees(self) -> Array:
        """Of the masters, counted over all ranks; and so for the next two."""
        return self._summed(self.flow().sources, self.edges.out_degrees)

    @cached_property
    def in_degrees(self) -> Array:
        return self._summed(self.flow().targets, self.edges.in_degrees)

    @cached_property
    def out_weights(self) -> Array:
        return self._summed(self.flow().sources, self.edges.out_weights())

    @cached_property
    def out_shares(self) -> Array:
        """One over the out-weight, or 0 where that is 0. Dividing in every round would cost more than the rest."""
        weights = self.out_weights
        with self.stopwatch.phase("build"), np.errstate(over="ignore"):
            return np.asarray(np.divide(1, weights, out=np.zeros(len(weights)), where=weights != 0))

    @cached_property
    def loop_weights(self) -> Array:
        with self.stopwatch.phase("build"):
            return self._summed(self.flow().sources, self.edges.loop_weights())

    def _summed(self, fanout: Fanout, by_index: Array) -> Array:
        with self.stopwatch.phase("build"):
            return fanout.summed(by_index)[: self.masters.count]

    @cached_property
    def negative_edge(self) -> tuple[float, int, int] | None:
        """The lightest, if there is one: its weight, and the numbers of its ends."""
        cluster, lightest = self.mirrors.cluster, self.edges.lightest_edge()
        if not cluster.reduce(lightest is not None and lightest[0] < 0):
            return None
        numbers = self.mirrors.with_masters_values(self.masters.numbers)
        own = lightest and (lightest[0], int(numbers[lightest[1]]), int(numbers[lightest[2]]))
        return min(filter(None, cluster.all_gather(own)))

    @cached_property
    def heaviest_weight(self) -> float:
        """Of the finite ones; 0 if there are none."""
        weights = self.edges.by_source.weights
        heaviest = 0.0 if weights is None else float(weights.max(initial=0))
        if weights is not None and heaviest == np.inf:
            heaviest = float(weights.max(initial=0, where=weights < np.inf))
        return float(self.mirrors.cluster.reduce(heaviest, "max"))

    @cached_property
    def loop_count(self) -> int:
        with self.stopwatch.phase("build"):
            return int(self.mirrors.cluster.reduce(int(self.edges.loops().sum())))

    @cached_property
    def highest_degree(self) -> int:
        """The longest row on any rank."""
        return int(self.mirrors.cluster.reduce(int(self.edges.out_degrees.max(initial=0)), "max"))

    @property
    def has_hubs(self) -> bool:
        return self.highest_degree > _HUB_DEGREE

    @cached_property
    def is_wide(self) -> bool:
        """Whether it is like a mesh, whose searches take many small rounds: few mirrors, and no hubs."""
        return not self.has_hubs and bool(self.stats["replication"] < _FEW_COPIES)

    @cached_property
    def stats(self) -> dict[str, Any]:
        cluster = self.mirrors.cluster
        copies, edges = np.array(cluster.all_gather((self.masters.count + len(self.mirrors.slots), len(self.edges)))).T
        return {
            "placement": self.placement.name,
            "routing": self.mirrors.routing,
            "replication": float(copies.sum() / self.mirrors.master_starts[-1]) if copies.any() else 1.0,
            "edge_imbalance": float(edges.max() / edges.mean()) if edges.any() else 1.0,
            "edges_by_rank": edges.tolist(),
        }
