"""The ascending order of all ids, cut into one slice per rank. A vertex's *home* is the rank that has its id."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from sesqui.graph.exchange.routes import Routes
from sesqui.graph.ids.coding import IdCoder, lower_bound, order_of, positions_in, take_ids
from sesqui.graph.ids.id_table import distinct_of
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.cluster import Cluster

_SAMPLES_PER_RANK = 256


class Numbering:
    """All methods are collective."""

    def __init__(self, cluster: Cluster, ids: pa.Array) -> None:
        self.cluster = cluster
        self.ids = ids
        """This rank's slice."""
        self.starts = starts_of(np.array(cluster.all_gather(len(ids))))
        self.first, self.count = int(self.starts[cluster.rank]), int(self.starts[-1])

    def numbers_of(self, wanted: pa.Array) -> Array:
        """The number of each id, or -1. Every rank passes the same ids."""
        positions = positions_in(self.ids, wanted)
        return np.asarray(self.cluster.reduce(np.where(positions < 0, -1, positions + self.first), "max"))

    def ids_at(self, numbers: Array) -> pa.Array:
        """The id with each number, and null for -1. Each rank asks for its own."""
        if self.cluster.size == 1:
            return take_ids(self.ids, numbers)
        is_number = numbers >= 0
        distinct, places = distinct_of(numbers[is_number])  # Many vertices may ask for one label.
        routes = Routes.by_ranges(self.cluster, distinct, self.starts)
        answers = routes.reply_ids(take_ids(self.ids, routes.send(distinct) - self.first))
        positions = np.full(len(numbers), -1)
        positions[is_number] = places
        return take_ids(answers, positions)


@dataclass(frozen=True)
class MetIds:
    """The ids that this rank met while reading, in ascending order, and the way to their homes."""

    codes: Array
    """The code of each."""
    numbering: Numbering
    routes: Routes
    positions: Array | None
    """For each id that arrives here by those routes, its place in this rank's slice. None on one rank."""

    def from_homes(self, by_home: Array) -> Array:
        """From a value per vertex of each rank's slice, the value for each met id."""
        return by_home if self.positions is None else self.routes.reply(take(by_home, self.positions))

    def combine_at_homes(self, by_met_id: Array, combine: np.ufunc, identity: float) -> Array:
        """For each vertex of this rank's slice, the combined values of the ranks that met it."""
        if self.positions is None:
            return by_met_id
        combined = np.full(len(self.numbering.ids), identity, by_met_id.dtype)
        combine.at(combined, self.positions, self.routes.send(by_met_id))
        return combined

    def by_code(self, by_met_id: Array) -> Array:
        return take(by_met_id, self._places)

    @cached_property
    def _places(self) -> Array:
        return inverse(self.codes)

    def numbers(self) -> Array:
        """The number of each met id."""
        return self.from_homes(np.arange(len(self.numbering.ids)) + self.numbering.first)


def number_ids(cluster: Cluster, coder: IdCoder) -> MetIds:
    """Sort the ids that all ranks' coders met, by sampling splitters."""
    coder.admit(set().union(*cluster.all_gather(coder.traits)))
    ids, codes = coder.in_order()
    if cluster.size == 1:
        return MetIds(codes, Numbering(cluster, ids), Routes(cluster, np.array([len(ids)])), None)
    step = cluster.reduce(len(ids)) // (_SAMPLES_PER_RANK * cluster.size) + 1
    samples = pa.concat_arrays(cluster.all_gather(take_ids(ids, np.arange(step // 2, len(ids), step))))
    order = order_of(samples)
    splitters = [samples[order[len(order) * rank // cluster.size]] for rank in range(1, cluster.size) if len(order)]
    cuts = [lower_bound(ids, splitter.as_py()) for splitter in splitters] or [0] * (cluster.size - 1)
    routes = Routes(cluster, np.diff([0, *cuts, len(ids)]))
    at_home = coder.fresh()
    arrived = at_home.encode(routes.send_ids(ids))
    own_ids, own_codes = at_home.in_order()
    return MetIds(codes, Numbering(cluster, own_ids), routes, take(inverse(own_codes), arrived))
