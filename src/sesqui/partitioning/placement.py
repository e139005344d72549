"""A placement answers two questions: who owns a vertex, and who holds an edge.

A vertex has a class as a source, by its out-degree, and one as a target, by its in-degree. A table by the two classes
says which end's owner gives the holder its row, and which its column. The engines know no placement by name.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster

SOURCE, TARGET = 0, 1
MOST_CLASSES = 4


class Degrees(NamedTuple):
    """Of the vertices in one rank's slice of the id order. Repeated edges count."""

    outward: Array
    inward: Array


@dataclass(frozen=True)
class EdgeClass:
    label: str
    row_of: int
    column_of: int
    """SOURCE or TARGET."""
    weighs_both_ends: bool = False
    """Whether its direction follows the ratio of open targets to active sources, or the sources alone."""
    also_at_target: bool = False
    """Whether the target's owner has a second copy, which a pull uses."""


@dataclass(frozen=True)
class Placement:
    name: str
    owners: Callable[[Degrees, Cluster, int], Array]
    """`(degrees, cluster, ranks)`: the owner of each vertex. Collective; a plan's `ranks` is not the cluster's."""
    edge_classes: Mapping[tuple[int, int], EdgeClass]
    """By the source's class and the target's."""
    source_bounds: tuple[int, ...] = ()
    target_bounds: tuple[int, ...] = ()
    """A vertex's class is the number of these bounds that its degree is above."""
    keeps_classes_apart: bool = False
    """Whether each class of edges is a block that chooses its own direction."""

    def vertex_classes(self, degrees: Degrees) -> Array:
        """The class as a source times `MOST_CLASSES`, plus the class as a target."""
        classes = np.zeros(len(degrees.outward), np.uint8)
        for bound in self.source_bounds:
            classes += (degrees.outward > bound) * np.uint8(MOST_CLASSES)
        for bound in self.target_bounds:
            classes += degrees.inward > bound
        return classes

    def table(self, fact: Callable[[EdgeClass], int]) -> Array:
        """A fact about each class of edges, by the source's class and the target's."""
        table = np.zeros((MOST_CLASSES, MOST_CLASSES), np.int8)
        for classes, edge_class in self.edge_classes.items():
            table[classes] = fact(edge_class)
        return table


def ranges_by_load(loads: Array, cluster: Cluster, ranks: int) -> Array:
    """Owners that keep the id order, and so its locality, and that share the load evenly."""
    totals = cluster.all_gather(float(loads.sum()))
    middles = sum(totals[: cluster.rank]) + np.cumsum(loads) - loads / 2
    return np.asarray(np.minimum(middles * (ranks / max(sum(totals), 1)), ranks - 1), np.uint32)


def dealt_by_load(loads: Array, cluster: Cluster, ranks: int) -> Array:
    """Owners dealt like cards, heaviest first and to and fro, so that every class of vertices is shared evenly."""
    turns = np.arange(len(loads)) % (2 * ranks)
    seats = (np.minimum(turns, 2 * ranks - 1 - turns) + cluster.rank * ranks // cluster.size) % ranks
    owners = np.empty(len(loads), np.uint32)
    owners[np.argsort(-loads, kind="stable")] = seats
    return owners
