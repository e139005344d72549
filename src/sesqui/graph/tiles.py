"""Edges in tiles, so that a sweep over all of them reads and writes only what is in the cache.

A tile holds the edges from one window of 65,536 sources into one band of at most as many targets. An edge is two
16-bit offsets in one word, and a tile is sorted by source. One thread takes a whole band, so it needs no atomics.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sesqui.graph.adjacency import Adjacency, copy_weight
from sesqui.runtime.arrays import Array, cut_evenly, starts_of
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.progress import activity
from sesqui.runtime.threads import run_tasks, thread_count

WINDOW_BITS = 16
WINDOW = 1 << WINDOW_BITS
_GROUP_BITS = 6  # A band starts at a multiple of 64 targets, so it has its words of a bitmap to itself.
_BANDS_PER_THREAD = 6
_LEAST_EDGES_PER_BAND = 1 << 18
_EDGES_PER_TASK = 1 << 20


class Tiles(NamedTuple):
    """Only tiles that hold edges are stored."""

    band_targets: Array
    """Band `b` has the targets from `band_targets[b]` up to the next band's."""
    band_tiles: Array
    """The same, for its tiles."""
    tile_edges: Array
    """The same, for a tile's edges."""
    tile_sources: Array
    """The first source of each tile's window."""
    edges: Array
    """The source's offset in the high half, the target's in the low."""
    weights: Array | None


@kernel
def _count(start: int, stop: int, neighbours: Array, band_of_group: Array, counts: Array) -> None:
    for edge in span(start, stop):
        counts[band_of_group[neighbours[edge] >> _GROUP_BITS]] += 1


@kernel
def _fill(
    start: int,
    stop: int,
    rows: tuple[Array, Array, Array | None],
    band_of_group: Array,
    cursors: Array,
    tiles: Tiles,
) -> None:
    offsets, neighbours, weights = rows
    for source in range(start, stop):
        high_half = source % WINDOW << WINDOW_BITS
        for edge in span(offsets[source], offsets[source + 1]):
            band = band_of_group[neighbours[edge] >> _GROUP_BITS]
            at = np.uint64(cursors[band])
            cursors[band] += 1
            tiles.edges[at] = high_half | neighbours[edge] - tiles.band_targets[band]
            copy_weight(weights, edge, tiles.weights, at)


def _band_bounds(by_source: Adjacency, first_mirror: int) -> Array:
    """Bands as wide as a window, but narrower where hubs would leave one thread too much of the work."""
    edges, bounds = len(by_source.neighbours), np.arange(0, by_source.rows, WINDOW)
    bands = min(_BANDS_PER_THREAD * max(thread_count(), 2), edges // _LEAST_EDGES_PER_BAND)
    if bands > 1:
        sample = np.sort(by_source.neighbours[:: edges // (64 * bands)]).astype(np.int64)
        by_edges = sample[:: len(sample) // bands] >> _GROUP_BITS << _GROUP_BITS
        heavy = np.bincount(sample >> WINDOW_BITS) > len(sample) // bands
        bounds = np.concatenate((bounds, by_edges[heavy[by_edges >> WINDOW_BITS]]))
    return np.unique(np.append(bounds, [first_mirror, by_source.rows]))


def build_tiles(by_source: Adjacency, first_mirror: int | None = None) -> Tiles:
    """No band has both masters and mirrors. `first_mirror` is a multiple of 64, or the number of rows."""
    offsets, neighbours, weights = by_source.offsets, by_source.neighbours, by_source.weights
    band_targets = _band_bounds(by_source, first_mirror or 0)
    groups = np.diff(-(-band_targets >> _GROUP_BITS))
    band_of_group = np.repeat(np.arange(len(groups), dtype=np.uint32), groups)
    windows = np.arange(0, by_source.rows, WINDOW)
    bounds = np.union1d(windows, cut_evenly(offsets, len(neighbours) // _EDGES_PER_TASK + 1))
    tasks = list(pairwise(bounds.tolist()))
    counts = np.zeros((len(groups), len(tasks)), np.int64)

    def count(task: int) -> None:
        own = np.zeros(len(groups), np.int64)
        _count(offsets[tasks[task][0]], offsets[tasks[task][1]], neighbours, band_of_group, own)
        counts[:, task] = own

    def fill(task: int) -> None:
        _fill(*tasks[task], (offsets, neighbours, weights), band_of_group, starts[:, task].copy(), tiles)
        progress.done += 1

    with activity("Cutting tiles", len(tasks)) as progress:
        run_tasks(count, range(len(tasks)))
        starts = starts_of(counts.ravel())[:-1].reshape(counts.shape)
        tile_edges = np.append(starts[:, np.searchsorted(bounds, windows)], len(neighbours))
        held = np.flatnonzero(np.diff(tile_edges))
        tiles = Tiles(
            band_targets,
            np.searchsorted(held, np.arange(len(groups) + 1) * len(windows)),
            np.append(tile_edges[held], len(neighbours)),
            windows[held % max(1, len(windows))],
            np.empty(len(neighbours), np.uint32),
            None if weights is None else np.empty_like(weights),
        )
        run_tasks(fill, range(len(tasks)))
    return tiles
