"""Rows for edges that an algorithm has gathered on the way, and that belong to no shard."""

from functools import partial

from sesqui.graph.adjacency import build_adjacency
from sesqui.graph.block import EdgeBlock
from sesqui.graph.edge_list import Chunk, count_ends
from sesqui.runtime.arrays import Array
from sesqui.runtime.progress import Stopwatch

_EDGES_PER_CHUNK = 1 << 20


def block_of(src: Array, dst: Array, size: int, symmetric: bool = False) -> EdgeBlock:
    """The ends are uint32 below `size`. Repeats are merged, and the time counts as computing."""
    pieces = [slice(start, start + _EDGES_PER_CHUNK) for start in range(0, len(src), _EDGES_PER_CHUNK)]
    makers = [partial(list[Chunk], [Chunk(src[piece], dst[piece], None)]) for piece in pieces]
    degrees = count_ends([src[piece] for piece in pieces], size)
    return EdgeBlock(build_adjacency(makers, degrees, None, merges_repeats=True), size, symmetric, Stopwatch())
