"""Clusters of bounded weight by label propagation over the rows, and the smaller graph that they form."""

from typing import Any, NamedTuple

import numpy as np

from sesqui.partitioning.streaming.restreaming import INSIDE, OPEN, RESTLESS, look_then_commit, open_neighbours
from sesqui.partitioning.streaming.rows import Block, Rows, vertex_at, weight_of
from sesqui.partitioning.streaming.scores import chance, loads_of, new_salt
from sesqui.partitioning.streaming.sorting import DROPPED, relabelled
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import prefetch, span

_SLOT_BITS = 11
_MOST_NEIGHBOURS = 512  # A hub goes by a sample, which keeps the table in the cache.
_SHUFFLED_ROWS = 256
_NONE = DROPPED


class Clusters(NamedTuple):
    labels: Array
    """A label is the vertex that began the cluster."""
    sizes: Array
    """Of each vertex, as a share of the most that a cluster may hold."""
    loads: Array
    favourites: Array
    """The cluster that each vertex would join if all had room."""
    moods: Array
    fences: Array
    """Parts that no cluster may straddle; or empty."""


class Table(NamedTuple):
    """The ties of one vertex to each cluster, hashed."""

    labels: Array
    ties: Array
    touched: Array


def _count_ties(table: Table, block: Block, row: int, clusters: Clusters) -> int:
    start, stop, touched = np.int64(block.offsets[row]), np.int64(block.offsets[row + 1]), 0
    stride = (stop - start) // _MOST_NEIGHBOURS + 1
    for edge in range(start, stop, stride):  # A loop without branches, so that its cache misses overlap.
        prefetch(clusters.labels, block.neighbours[np.uint64(edge)])
    for edge in range(start, stop, stride):
        label = clusters.labels[block.neighbours[np.uint64(edge)]]
        slot = np.uint64(label) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _SLOT_BITS)
        while table.ties[slot] and table.labels[slot] != label:
            slot = (slot + np.uint64(1)) & np.uint64((1 << _SLOT_BITS) - 1)
        table.touched[np.uint64(touched)], table.labels[slot] = slot, label
        touched += not table.ties[slot]
        table.ties[slot] += weight_of(block, np.uint64(edge))
    return touched


def _join(clusters: Clusters, vertex: Any, label: Any) -> None:
    clusters.loads[clusters.labels[vertex]] -= clusters.sizes[vertex]
    clusters.loads[label] += clusters.sizes[vertex]
    clusters.labels[vertex] = label


@kernel
def _propagate(
    start: int, stop: int, commits: bool, least: int, block: Block, clusters: Clusters, table: Table, salt: int
) -> int:
    """Low degrees go first, in an order that is shuffled a little, lest one label flood along the rows."""
    moved = 0
    for turn in range(stop - start + -(stop - start) % _SHUFFLED_ROWS):
        row = stop - 1 - (turn - turn % _SHUFFLED_ROWS + (turn * 157 + salt) % _SHUFFLED_ROWS)
        if row < start or clusters.moods[vertex_at(block, row)] < least:
            continue
        vertex = vertex_at(block, row)
        own = clusters.labels[vertex]
        best, best_score, favourite, most = own, 0.0, _NONE, 0.0
        for at in span(0, _count_ties(table, block, row, clusters)):
            slot = table.touched[at]
            label = table.labels[slot]
            score = table.ties[slot] + chance(np.uint64(label) << np.uint64(32) | vertex, salt)
            table.ties[slot] = 0
            if score <= best_score or (len(clusters.fences) and clusters.fences[label] != clusters.fences[vertex]):
                continue
            if score > most:
                favourite, most = label, score
            if label == own or clusters.loads[label] + clusters.sizes[vertex] <= 1:
                best, best_score = label, score
        clusters.favourites[vertex] = favourite
        clusters.moods[vertex] = INSIDE if commits or best == own else RESTLESS
        if commits and best != own:
            _join(clusters, vertex, best)
            open_neighbours(block, row, clusters.moods)
            moved += 1
    return moved


@kernel
def _group_loners(clusters: Clusters, gathering: Array) -> None:
    """Vertices that are still alone join others with the same favourite, as a hub's leaves do, or with none."""
    for vertex in span(0, len(clusters.labels)):
        label = clusters.labels[vertex]
        if clusters.loads[label] <= clusters.sizes[vertex] * 1.001:
            fence = np.int64(clusters.fences[vertex]) if len(clusters.fences) else 0
            favourite = clusters.favourites[vertex]
            key = len(clusters.labels) + fence if favourite == _NONE else np.int64(favourite)
            if gathering[key] != _NONE and clusters.loads[gathering[key]] + clusters.sizes[vertex] <= 1:
                _join(clusters, vertex, gathering[key])
            else:
                gathering[key] = label


def clustered(
    rows: Rows, weights: Array, limit: Array, passes: int, rng: np.random.Generator, fences: Array | None = None
) -> tuple[Array, int]:
    """A cluster for each vertex, from 0 up, and their number. None that has several vertices outweighs `limit`."""
    labels = _labels(rows, weights, limit, passes, rng, np.empty(0, np.uint16) if fences is None else fences)
    is_used = _used(labels)
    return take(np.cumsum(is_used, dtype=np.uint32) - np.uint32(1), labels), int(np.count_nonzero(is_used))


def _used(labels: Array) -> Array:
    is_used = np.zeros(len(labels), np.bool_)
    is_used[labels] = True
    return is_used


def _labels(rows: Rows, weights: Array, limit: Array, passes: int, rng: np.random.Generator, fences: Array) -> Array:
    count, sizes = rows.count, np.zeros(rows.count, np.float32)
    for measure, most in enumerate(limit):
        np.maximum(sizes, np.divide(weights[:, measure], most, out=np.empty_like(sizes)), out=sizes)
    labels = np.arange(count, dtype=np.uint32)
    clusters = Clusters(labels, sizes, sizes.copy(), np.full(count, _NONE), np.full(count, OPEN), fences)

    def visit(start: int, stop: int, commits: bool, least: np.uint8) -> int:
        slots = 1 << _SLOT_BITS
        table = Table(np.empty(slots, np.uint32), np.zeros(slots, np.int64), np.empty(slots, np.uint16))
        return _propagate(start, stop, commits, int(least), block, clusters, table, salt)

    for turn in range(passes):
        salt, moved = new_salt(rng), 0
        for block in rows.blocks(backwards=True):
            moved += look_then_commit(block, visit, looks=turn > 0)  # At first nearly every vertex moves.
        if moved < count / 100:
            break
    if np.count_nonzero(_used(labels)) > count / 2:
        _group_loners(clusters, np.full(count + int(fences.max(initial=0)) + 1, _NONE))
    return labels


def contracted(rows: Rows, weights: Array, labels: Array, count: int) -> tuple[Rows, Array, Array]:
    """The graph of the labels, the weights of its vertices, and the position there of each label."""
    coarse, positions = relabelled(rows, labels).sorted(count)
    coarse_weights = np.empty((count, weights.shape[1]))
    coarse_weights[positions] = loads_of(labels, weights, count)
    return coarse, coarse_weights, positions
