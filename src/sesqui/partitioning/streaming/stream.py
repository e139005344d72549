"""The default method: stream and restream the vertices and, where that pays, their clusters first."""

from functools import partial

import numpy as np

from sesqui.partitioning.streaming.bisection import MOST_ENTRIES, bisected_parts
from sesqui.partitioning.streaming.clustering import clustered, contracted
from sesqui.partitioning.streaming.quality import cut_of, standing_of
from sesqui.partitioning.streaming.refining import Refiner
from sesqui.partitioning.streaming.restreaming import streamed_parts
from sesqui.partitioning.streaming.rows import Rows
from sesqui.partitioning.streaming.scores import Goal
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take

_CLUSTERS_PER_PART = 32
_FEW_VERTICES_PER_PART = 100
_CLUSTERING_PASSES = 3
_LEAST_SHARE_INSIDE = 0.1
_SHARE_INSIDE_THAT_DECIDES = 0.5  # From here on a plain stream is far worse, and not worth trying.
_ENTRIES_WORTH_VISITING = 1 << 24
_LEAST_ROUNDS, _MOST_ROUNDS = 4, 16


def stream_parts(rows: Rows, weights: Array, goal: Goal, rng: np.random.Generator) -> Array:
    labels, count = _clusters(rows, weights, goal, rng)
    inside, found = 1 - 2 * cut_of(rows, labels) / max(rows.entries, 1), []
    if inside < _SHARE_INSIDE_THAT_DECIDES:
        found.append(_refined(rows, weights, goal, streamed_parts(rows, weights, goal), rng))
    if inside < _LEAST_SHARE_INSIDE and rows.entries > MOST_ENTRIES:
        return found[0]
    found.append(_by_clusters(rows, weights, goal, labels, count, rng))
    best = min(found, key=partial(standing_of, rows, weights, goal))
    del found, labels
    return _by_clusters(rows, weights, goal, *_clusters(rows, weights, goal, rng, best), rng, best)


def _clusters(
    rows: Rows, weights: Array, goal: Goal, rng: np.random.Generator, parts: Array | None = None
) -> tuple[Array, int]:
    return clustered(rows, weights, goal.capacity / _CLUSTERS_PER_PART, _CLUSTERING_PASSES, rng, parts)


def _by_clusters(
    rows: Rows,
    weights: Array,
    goal: Goal,
    labels: Array,
    count: int,
    rng: np.random.Generator,
    parts: Array | None = None,
) -> Array:
    """Partition the graph of these clusters, and refine that here. With `parts`, improve on those."""
    if count > 0.95 * rows.count or rows.count <= _FEW_VERTICES_PER_PART * goal.parts:
        return _refined(rows, weights, goal, bisected_parts(rows, weights, goal, rng) if parts is None else parts, rng)
    coarse, coarse_weights, positions = contracted(rows, weights, labels, count)
    labels[:], coarse_parts = take(positions, labels), None
    if parts is not None:
        coarse_parts = np.empty(count, np.uint16)
        coarse_parts[labels] = parts
    clusters = _clusters(coarse, coarse_weights, goal, rng, coarse_parts)
    coarse_parts = _by_clusters(coarse, coarse_weights, goal, *clusters, rng, coarse_parts)
    return _refined(rows, weights, goal, take(coarse_parts, labels), rng)


def _refined(rows: Rows, weights: Array, goal: Goal, parts: Array, rng: np.random.Generator) -> Array:
    rounds = min(max(_ENTRIES_WORTH_VISITING // (rows.entries + 1), _LEAST_ROUNDS), _MOST_ROUNDS)
    Refiner(rows, weights, goal, parts).refine(rounds, rng)
    return parts
