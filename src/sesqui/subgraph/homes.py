"""State by vertex lies at the vertices' homes: each rank has the items of its slice of the numbers."""

import numpy as np

from sesqui.graph.exchange.routes import Routes
from sesqui.graph.ids.id_table import distinct_of
from sesqui.graph.ids.numbering import Numbering
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take


class Homes:
    """The way from some numbers to their homes, and back. All methods are collective."""

    def __init__(self, numbering: Numbering, numbers: Array) -> None:
        cluster = numbering.cluster
        if cluster.size == 1:
            self._routes, self.positions = Routes(cluster, np.array([len(numbers)])), numbers
        else:
            self._routes = Routes.by_ranges(cluster, numbers, numbering.starts)
            self.positions = self._routes.send(numbers) - numbering.first
        """For each item that `send` brings here, its place in this rank's slice."""

    def send(self, values: Array) -> Array:
        return self._routes.send(values)

    def fetch(self, by_home: Array) -> Array:
        """The item of each number."""
        return self._routes.reply(take(by_home, self.positions))

    def combine(self, by_home: Array, values: Array, how: np.ufunc) -> None:
        """Fold a value for each number into its item."""
        how.at(by_home, self.positions, self.send(values))


def fetch_repeated(numbering: Numbering, by_home: Array, numbers: Array) -> Array:
    """The item of each number, asking once for each: a popular vertex must not swamp its home."""
    distinct, places = distinct_of(numbers)
    return take(Homes(numbering, distinct).fetch(by_home), places)
