"""NetworkX's components and communities."""

from collections.abc import Hashable, Iterator
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np

import sesqui as sq
from sesqui.interop.converted import Converted
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span


def _sets(graph: Converted, labels: Array) -> Iterator[set[Hashable]]:
    """The nodes of each label, by ascending label."""
    sizes = np.bincount(labels)
    members = graph.nodes[np.argsort(labels, kind="stable")].tolist()
    return (set(members[start:stop]) for start, stop in pairwise(starts_of(sizes[sizes > 0]).tolist()))


def _count(labels: Array) -> int:
    return int(np.count_nonzero(labels == np.arange(len(labels))))


def _is_one(labels: Array) -> bool:
    if not len(labels):
        raise nx.NetworkXPointlessConcept("Connectivity is undefined for the null graph.")
    return not labels.any()


def connected_components(graph: Converted) -> Iterator[set[Hashable]]:
    return _sets(graph, sq.components(graph.simple()).values)


def number_connected_components(graph: Converted) -> int:
    return _count(sq.components(graph.simple()).values)


def is_connected(graph: Converted) -> bool:
    return _is_one(sq.components(graph.simple()).values)


weakly_connected_components = connected_components
number_weakly_connected_components = number_connected_components
is_weakly_connected = is_connected


@kernel
def _append_freed(starts: Array, sources: Array, waiting: Array, order: Array, count: int) -> None:
    """Extend the first `count` of `order`: an item follows once all that it points to are in."""
    for at in span(0, len(order)):
        for edge in span(starts[order[at]], starts[order[at] + 1]):
            waiting[sources[edge]] -= 1
            if not waiting[sources[edge]]:
                order[count] = sources[edge]
                count += 1


def strongly_connected_components(graph: Converted) -> Iterator[set[Hashable]]:
    """Each comes after all that it points to. NetworkX does not promise that, but does it, and callers rely on it."""
    labels = sq.strong_components(graph.simple()).values
    src, dst = take(labels, graph.walk.src), take(labels, graph.walk.dst)
    crossing = np.flatnonzero(src != dst)
    src, dst = src[crossing], dst[crossing]
    waiting, starts = np.bincount(src, minlength=len(labels)), starts_of(np.bincount(dst, minlength=len(labels)))
    order, count = np.argsort(waiting > 0, kind="stable"), int(np.count_nonzero(waiting == 0))
    _append_freed(starts, src[np.argsort(dst, kind="stable")], waiting, order, count)
    return _sets(graph, take(inverse(order), labels))


def number_strongly_connected_components(graph: Converted) -> int:
    return _count(sq.strong_components(graph.simple()).values)


def is_strongly_connected(graph: Converted) -> bool:
    return _is_one(sq.strong_components(graph.simple()).values)


def _leiden(graph: Converted, weight: Hashable, resolution: float, seed: Any, levels: bool) -> list[Array]:
    """The labels of each level, finest first, or of the last alone."""
    weighted = graph.weighted(weight)
    found = sq.leiden(weighted, resolution=resolution, seed=int(seed.randrange(2**31)), levels=levels)
    return [found[name] for name in found.column_names if name.startswith("level_")] or [found.values]


def leiden_partitions(
    graph: Converted, weight: Hashable, resolution: float, seed: Any
) -> Iterator[list[set[Hashable]]]:
    return (list(_sets(graph, labels)) for labels in _leiden(graph, weight, resolution, seed, True))


def leiden_communities(
    graph: Converted, weight: Hashable, resolution: float, max_level: int | None, seed: Any
) -> list[set[Hashable]]:
    if max_level is not None and max_level <= 0:
        raise ValueError("max_level argument must be a positive integer or None")
    return list(_sets(graph, _leiden(graph, weight, resolution, seed, max_level is not None)[:max_level][-1]))
