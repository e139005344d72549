"""Which order of the vertices suits the cache."""

from collections.abc import Sequence

import numpy as np

from sesqui.graph.adjacency import Adjacency
from sesqui.graph.edge_list import Chunk
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span

_FITS_THE_CACHE = 1 << 14
_PATCH = 1 << 10  # About a page of each array.
_PATCHES_TRIED = 16
_LEAST_WORTH_PATCHES = 1 << 18
_MOST_MEAN_DEGREE_OF_A_MESH = 32
_SEEDS_PER_CALL = 1 << 22
_SAMPLES_PER_CHUNK = 256
_HIGHEST_DEGREE_TOLD_APART = 0xFFFF


def edge_lengths(chunks: Sequence[Chunk], number_of_code: Array) -> Array:
    """How far apart in id order the ends of a sample of the edges are."""
    lengths = [np.zeros(0, np.int64)]
    for src, dst, _ in chunks:
        step = len(src) // _SAMPLES_PER_CHUNK + 1
        lengths.append(np.abs(number_of_code[src[::step]].astype(np.int64) - number_of_code[dst[::step]]))
    return np.concatenate(lengths)


def has_locality(lengths: Array, vertex_count: int) -> bool:
    """Whether id order already keeps most neighbours close, as in a mesh or a web crawl."""
    return not len(lengths) or bool(np.median(lengths) < vertex_count / 64)


def hubs_first(degrees: Array) -> Array | None:
    """The vertices by falling degree, or None if there are too few, or no hubs that would gain from it."""
    if len(degrees) < _FITS_THE_CACHE or degrees[degrees > 4 * degrees.mean()].sum() < degrees.sum() / 8:
        return None
    # NumPy radix-sorts 16-bit keys.
    keys = (_HIGHEST_DEGREE_TOLD_APART - np.minimum(degrees, _HIGHEST_DEGREE_TOLD_APART)).astype(np.uint16)
    return np.argsort(keys, kind="stable").astype(np.uint32)


@kernel
def _grow_patches(seeds: Array, offsets: Array, neighbours: Array, placed: Array, order: Array, count: int) -> int:
    """Append to `order` a breadth-first ball of free vertices around each free seed."""
    for seed in seeds:
        if not placed[seed]:
            placed[seed], order[count] = True, seed
            at, full, count = count, count + _PATCH, count + 1
            while at < count < full:
                vertex = np.uint64(order[np.uint64(at)])
                at += 1
                for edge in span(offsets[vertex], offsets[vertex + np.uint64(1)]):
                    order[np.uint64(count)] = neighbours[edge]
                    count += not placed[neighbours[edge]]
                    placed[neighbours[edge]] = True
    return count


def patch_order(rows: Adjacency, size: int, lengths: Array) -> Array | None:
    """The first `size` vertices of a mesh or a road map in compact patches; None if that would not keep more close.

    A search's wavefront crosses a thousand rows of a grid in row order, each on pages of its own, but few patches.
    """
    if size < _LEAST_WORTH_PATCHES or not size < len(rows.neighbours) < _MOST_MEAN_DEGREE_OF_A_MESH * size:
        return None
    placed, order = np.arange(rows.rows) >= size, np.empty(size + 1, np.uint32)
    arrays = rows.offsets, rows.neighbours, placed, order
    tried = order[: _grow_patches(np.arange(size // _PATCHES_TRIED // 2, size, size // _PATCHES_TRIED), *arrays, 0)]
    degrees = rows.offsets[tried + 1] - rows.offsets[tried]
    has_hubs = degrees.max() > _PATCH // 8
    reached = rows.neighbours[
        np.repeat(rows.offsets[tried] - starts_of(degrees)[:-1], degrees) + np.arange(degrees.sum())
    ]
    if has_hubs or not len(reached) or (~placed[reached]).mean() * 3 >= (lengths > _PATCH // 4).mean():
        return None
    placed[tried], count = False, 0
    for start in range(0, size, _SEEDS_PER_CALL):
        count = _grow_patches(np.arange(start, min(start + _SEEDS_PER_CALL, size)), *arrays, count)
    return order[:size]
