"""Edges in tiles, so that a sweep over all of them reads and writes only what is in the cache.

A tile holds the edges from one window of 65,536 sources into one band of at most as many targets, as 16-bit offsets.
It is a list of *bundles*: a target, then 1, 2, 4 or 8 of its sources. Those of one source come first, sorted by it.
A wider one is summed in a register, and takes half the bytes. One thread takes a whole band, so it needs no atomics.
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
WIDTHS = 4
"""Bundles have up to 2 ** (WIDTHS - 1) sources."""
_LEAST_EDGES_TO_BUNDLE = 1 << 16
_SAMPLES = 1024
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
    tile_bundles: Array
    """By tile and width: how many bundles."""
    bundles: Array
    """A tile's start at twice its first edge. Four items may be read at once, up to the end."""
    weights: Array | None
    """By edge, in the order of the bundles."""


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
        for edge in span(offsets[source], offsets[source + 1]):
            band = band_of_group[neighbours[edge] >> _GROUP_BITS]
            at = np.uint64(cursors[band])
            cursors[band] += 1
            tiles.bundles[at + at] = neighbours[edge] - tiles.band_targets[band]
            tiles.bundles[at + at + np.uint64(1)] = source % WINDOW
            copy_weight(weights, edge, tiles.weights, at)


@kernel
def _bundle(tile: int, tiles: Tiles, counts: Array, sources: Array, weights: Array | None) -> None:
    """Regroup a tile of single edges in place. `counts` has three zeros for each target, and the rest is room."""
    first, stop, bundles = tiles.tile_edges[tile], tiles.tile_edges[tile + 1], tiles.bundles
    bundled, single, cursors = counts[0], counts[1], counts[2]
    for edge in span(first, stop):
        bundled[bundles[edge + edge]] += 1
    taken = 0
    for target in span(0, len(bundled)):
        single[target] = bundled[target] & 1
        bundled[target] -= single[target]
        cursors[target] = taken
        taken += bundled[target]
    kept = first
    for edge in span(first, stop):
        target, source = bundles[edge + edge], bundles[edge + edge + np.uint64(1)]
        if single[target]:
            single[target] -= 1
            bundles[np.uint64(2 * kept)], bundles[np.uint64(2 * kept + 1)] = target, source
            copy_weight(tiles.weights, edge, tiles.weights, kept)
            kept += 1
        else:
            sources[cursors[target]] = source
            copy_weight(tiles.weights, edge, weights, cursors[target])
            cursors[target] += 1
    tiles.tile_bundles[tile, 0], at = kept - first, 2 * kept
    for width in range(1, WIDTHS):
        for target in span(0, len(bundled)):
            count = bundled[target] >> width & (1 if width < WIDTHS - 1 else -1)
            tiles.tile_bundles[tile, width] += count
            for _ in range(count):
                bundles[at] = target
                for step in range(1 << width):
                    cursors[target] -= 1
                    bundles[np.uint64(at + 1 + step)] = sources[cursors[target]]
                    copy_weight(weights, cursors[target], tiles.weights, kept + step)
                at, kept = at + 1 + (1 << width), kept + (1 << width)


def _has_near_ends(rows: Adjacency) -> bool:
    """Only then do a bundle's sources share cache lines. Scattered ones are better read in order, one at a time."""
    edges = np.arange(0, len(rows.neighbours), len(rows.neighbours) // _SAMPLES + 1)
    lengths = np.abs(np.searchsorted(rows.offsets, edges, "right") - rows.neighbours[edges])
    return bool(np.median(lengths) < WINDOW // 16)


def _bundle_dense_tiles(tiles: Tiles) -> None:
    sizes = np.diff(tiles.tile_edges)
    targets = np.repeat(np.diff(tiles.band_targets), np.diff(tiles.band_tiles))

    def bundle(tile: int) -> None:
        weights = None if tiles.weights is None else np.empty(sizes[tile], tiles.weights.dtype)
        _bundle(tile, tiles, np.zeros((3, targets[tile]), np.int64), np.empty(sizes[tile], np.uint16), weights)

    run_tasks(bundle, np.flatnonzero(sizes >= targets).tolist())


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
            np.zeros((len(held), WIDTHS), np.int64),
            np.empty(2 * len(neighbours) + 4, np.uint16),
            None if weights is None else np.empty_like(weights),
        )
        run_tasks(fill, range(len(tasks)))
        tiles.tile_bundles[:, 0] = np.diff(tiles.tile_edges)
        if len(neighbours) >= _LEAST_EDGES_TO_BUNDLE and _has_near_ends(by_source):
            _bundle_dense_tiles(tiles)
    return tiles
