"""Kernels that sweep a band of tiles."""

from typing import Any

import numpy as np

from sesqui.graph.tiles import WIDTHS, Tiles
from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import has_bit
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import as_item, load, load_word, on_stack, prefetch, store
from sesqui.vertex.dense import DenseFrontier, offer
from sesqui.vertex.steps import (
    Inbox,
    combine,
    contribution,
)

_ONE = np.uint64(1)
_LINE = 16  # Single edges in a cache line.


@kernel
def sweep_active(band: int, tiles: Tiles, frontier: DenseFrontier, inbox: Inbox, runs: Array) -> None:
    """Deliver along those edges of a band whose source is active."""
    run = on_stack(runs[0])
    first_target = np.uint64(tiles.band_targets[band])
    for tile in range(tiles.band_tiles[band], tiles.band_tiles[band + 1]):
        first_source, edge = np.uint64(tiles.tile_sources[tile]), np.uint64(tiles.tile_edges[tile])
        at = edge + edge
        for width in range(WIDTHS):
            for _ in range(tiles.tile_bundles[tile, width]):
                target = first_target + tiles.bundles[at]
                for _ in range(1 << width):
                    at += _ONE
                    source = first_source + tiles.bundles[at]
                    if has_bit(frontier.active, source):
                        message = load(frontier.messages, source)
                        offer(inbox, target, contribution(message, tiles.weights, edge, inbox.totals, run))
                    edge += _ONE
                at += _ONE


def _part(bundles: Array, at: Any, place: int) -> np.uint64:
    """Of the bundle at `at`. One load serves four parts."""
    return load_word(bundles, at + (place & ~3)) >> np.uint64(16 * (place & 3)) & np.uint64(0xFFFF)


def _add_bundle(size: int, at: Any, edge: Any, tiles: Tiles, window: Array, totals: Array, run: Any) -> None:
    target = _part(tiles.bundles, at, 0)
    total = contribution(load(window, _part(tiles.bundles, at, 1)), tiles.weights, np.uint64(edge), totals, run)
    for step in range(1, size):
        message = load(window, _part(tiles.bundles, at, step + 1))
        value = contribution(message, tiles.weights, np.uint64(edge + step), totals, run)
        total = as_item(totals, combine(total, value))
    store(totals, target, combine(load(totals, target), total))


def _add_bundles(
    size: int, count: int, start: tuple[int, int], tiles: Tiles, window: Array, totals: Array, run: Any
) -> tuple[int, int]:
    """`size` is a constant, so that the loops unroll. Returns the next bundle's place, and its edge."""
    (at, edge), group = start, _LINE // size
    last = at + (count - 1) * (size + 1)
    for _ in range(count // group):
        prefetch(tiles.bundles, at + 64 * _LINE)
        if size < 8:
            prefetch(window, tiles.bundles[np.uint64(min(at + 8 * _LINE * (size + 1), last) + 1)])
        for _ in range(group):
            _add_bundle(size, at, edge, tiles, window, totals, run)
            at, edge = at + size + 1, edge + size
    for _ in range(count % group):
        _add_bundle(size, at, edge, tiles, window, totals, run)
        at, edge = at + size + 1, edge + size
    return at, edge


@kernel
def sweep_all(band: int, tiles: Tiles, messages: Array, totals: Array, runs: Array) -> None:
    """Combine along every edge of a band. `totals` starts at the band's first target."""
    run = on_stack(runs[0])
    for tile in range(tiles.band_tiles[band], tiles.band_tiles[band + 1]):
        window, counts = messages[tiles.tile_sources[tile] :], tiles.tile_bundles[tile]
        start = 2 * tiles.tile_edges[tile], tiles.tile_edges[tile]
        start = _add_bundles(1, counts[0], start, tiles, window, totals, run)
        start = _add_bundles(2, counts[1], start, tiles, window, totals, run)
        start = _add_bundles(4, counts[2], start, tiles, window, totals, run)
        _add_bundles(8, counts[3], start, tiles, window, totals, run)
