"""A shard's mirrors, and the trees along which they hear from their masters and report to them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sesqui.graph.exchange.links import Block, blocks_of
from sesqui.graph.exchange.phase import Cargo, Phase, Work
from sesqui.graph.exchange.routes import Routes
from sesqui.partitioning.policies import parents_of
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.cluster import Cluster


class Level(NamedTuple):
    """One level of the trees, on this rank."""

    as_parent: list[Block]
    as_child: list[Block]


@dataclass(frozen=True)
class Fanout:
    """The links to some of the mirrors. A level that no rank needs is left out, so it costs nothing.

    Each method first does `work`, which writes what is sent, and overlaps it with the sending.
    """

    cluster: Cluster
    levels: list[Level]
    """From the masters outward."""

    def __bool__(self) -> bool:
        return bool(self.levels)

    def broadcast(self, cargo: Cargo, work: Work | None = None) -> None:
        self._run([(level.as_parent, level.as_child) for level in self.levels], cargo, work)

    def reduce(self, cargo: Cargo, work: Work | None = None) -> None:
        self._run([(level.as_child, level.as_parent) for level in reversed(self.levels)], cargo, work)

    def _run(self, phases: list[tuple[list[Block], list[Block]]], cargo: Cargo, work: Work | None) -> None:
        if work is not None and not phases:
            work.run()
        for outgoing, incoming in phases:
            Phase(self.cluster, outgoing, incoming, cargo, work).run()
            work = None

    def summed(self, values: Array) -> Array:
        """Each master's value plus those of its mirrors."""
        sums = values.copy() if self else values
        self.reduce(Cargo(None, sums, lambda indices, arrived: np.add.at(sums, indices, arrived)))
        return sums


@dataclass(frozen=True)
class Mirrors:
    """They follow the masters, from the next whole word of a bitmap on, in the order of their slots."""

    cluster: Cluster
    routing: str
    master_starts: Array
    """The first slot of each rank."""
    slots: Array

    @cached_property
    def masters(self) -> int:
        return int(self.master_starts[self.cluster.rank + 1] - self.master_starts[self.cluster.rank])

    @cached_property
    def start(self) -> int:
        return self.masters + -self.masters % 64 if len(self.slots) else self.masters

    @cached_property
    def stop(self) -> int:
        return self.start + len(self.slots)

    def owners(self) -> Array:
        return np.repeat(np.arange(self.cluster.size), np.diff(np.searchsorted(self.slots, self.master_starts)))

    def parents(self) -> Array:
        return parents_of(self.cluster.rank, self.owners(), self.cluster.grid, self.routing)

    def indices_of(self, slots: Array) -> Array:
        """Each slot must be that of a master or mirror here."""
        own = slots - self.master_starts[self.cluster.rank]
        return np.where((own >= 0) & (own < self.masters), own, self.start + np.searchsorted(self.slots, slots))

    def with_relays(self) -> "Mirrors":
        """Add a mirror of each vertex that this rank relays, though it holds no edge of it. Collective."""
        parents = self.parents()
        is_relayed = parents != self.owners()
        relayed = Routes.to_ranks(self.cluster, parents[is_relayed]).send(self.slots[is_relayed])
        slots = np.union1d(self.slots, relayed) if len(relayed) else self.slots
        return Mirrors(self.cluster, self.routing, self.master_starts, slots)

    def ask_masters(self, by_master: Array) -> Array:
        """For each mirror, its master's value. Collective."""
        routes = Routes.by_ranges(self.cluster, self.slots, self.master_starts)
        return routes.reply(by_master[self.indices_of(routes.send(self.slots))])

    def with_masters_values(self, by_master: Array) -> Array:
        """The values by index, each mirror's its master's. Collective."""
        return np.concatenate(
            (by_master, np.zeros(self.start - self.masters, by_master.dtype), self.ask_masters(by_master))
        )

    def fanout(self, degrees: Array) -> Fanout:
        """The links to the mirrors whose degree, by index, is above 0. Collective."""
        levels: list[Level] = []
        is_needed = degrees[self.start :] > 0
        parents = self.parents()
        hears_master = parents == self.owners()
        for is_in_level in (~hears_master, hears_master):
            children = np.flatnonzero(is_needed & is_in_level)
            if self.cluster.reduce(len(children)):
                children = children[np.argsort(parents[children], kind="stable")]
                counts = np.bincount(parents[children], minlength=self.cluster.size)
                routes = Routes(self.cluster, counts)
                served = self.indices_of(routes.send(self.slots[children]))
                is_needed[served[served >= self.masters] - self.start] = True
                as_child = blocks_of(children + self.start, starts_of(counts))
                levels.insert(0, Level(blocks_of(served, routes.received_starts), as_child))
        return Fanout(self.cluster, levels)
