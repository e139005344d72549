"""Which order of the vertices suits the cache."""

from collections.abc import Sequence

import numpy as np

from sesqui.graph.edge_list import Chunk
from sesqui.runtime.arrays import Array

_FITS_THE_CACHE = 1 << 14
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
