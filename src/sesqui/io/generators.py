"""Random graphs, as sources of edges.

Every edge is computed from the seed and its own number, so a graph is the same on any machine and with any
number of threads or ranks. Ids run from 0, and weights are integers from 1 to 255, but for Graph500's own.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_arrow
from sesqui.io.source import EdgeBatch, EdgeSource, Share
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.runtime.jit import Kernel, kernel
from sesqui.runtime.progress import activity
from sesqui.runtime.threads import map_ahead, run_ranges

MOST_SCALE = 40
MOST_EDGES = 1 << MOST_SCALE
MOST_SIDE = 1 << 19
_BATCH = 1 << 18

# Graph500's quadrants A=0.57, B=0.19, C=0.19 and D=0.05, as the bounds of a draw of 21 bits.
_DRAW_BITS = 21
_DRAWS_PER_WORD = 3
_END_OF_A, _END_OF_B, _END_OF_C = (round(share * 2**_DRAW_BITS) for share in (0.57, 0.76, 0.95))

# Each purpose has a stream of its own, so asking for weights leaves the edges as they were.
_ENDS, _SHUFFLE, _WEIGHTS = range(3)


def kronecker(scale: int, edge_factor: int = 16, seed: int = 0, weighted: bool = False) -> EdgeSource:
    """Graph500's skewed graph: 2^scale shuffled vertices and `edge_factor` edges for each.

    Loops and repeats are kept.
    """
    return _at_scale("kronecker", _kronecker_edges, scale, edge_factor, seed, weighted)


def uniform(scale: int, edge_factor: int = 16, seed: int = 0, weighted: bool = False) -> EdgeSource:
    """2^scale vertices and `edge_factor` edges for each, both ends at random. Loops and repeats are kept."""
    return _at_scale("uniform", _uniform_edges, scale, edge_factor, seed, weighted)


def grid(side: int, keep: float = 0.65, seed: int = 0, weighted: bool = False) -> EdgeSource:
    """A square lattice numbered row by row, each edge kept with probability `keep`. It is like a road map."""
    _check_range("side", side, 1, MOST_SIDE)
    _check_range("keep", keep, 0, 1)
    return _Generated("grid", _grid_edges, (side, float(keep)), side**2, 2 * side**2, seed, weighted)


def graph500_tuples(scale: int, edge_factor: int, seed: int, share: Share) -> tuple[Array, Array, Array]:
    """An even share of `kronecker`'s edges as int64 ends, with float32 weights uniform in [0, 1)."""
    edges, keys = _edges_at_scale(scale, edge_factor), _keys_of(seed)
    first, last = (edges * number // share.of for number in (share.number, share.number + 1))
    (src, dst), weight = np.empty((2, last - first), np.int64), np.empty(last - first, np.float32)

    def fill(start: int, stop: int) -> None:
        _kronecker_edges(first + start, first + stop, keys, src[start:stop], dst[start:stop], scale)
        _draw_fractions(first + start, keys, weight[start:stop])

    with activity("Generating kronecker"):
        run_ranges(fill, last - first)
    return src, dst, weight


def _at_scale(name: str, fill: Kernel[..., int], scale: int, edge_factor: int, seed: int, weighted: bool) -> EdgeSource:
    slots = _edges_at_scale(scale, edge_factor)
    return _Generated(name, fill, (scale,), 1 << scale, slots, seed, weighted)


def _edges_at_scale(scale: int, edge_factor: int) -> int:
    _check_range("scale", scale, 1, MOST_SCALE)
    _check_range(f"at scale {scale}, the edge factor", edge_factor, 1, MOST_EDGES >> scale)
    return edge_factor << scale


def _keys_of(seed: int) -> Array:
    _check_range("seed", seed, 0, 2**64 - 1)
    return np.random.SeedSequence(seed).generate_state(3, np.uint64)


def _check_range(what: str, value: float, least: int, most: int) -> None:
    if not least <= value <= most:
        raise InputError(f"{what} must be from {least} to {most}, not {value}")


class _Generated(EdgeSource):
    """`fill(start, stop, keys, src, dst, *shape)` writes the edges of those slots, and returns how many."""

    directed = False

    def __init__(
        self,
        name: str,
        fill: Kernel[..., int],
        shape: tuple[float, ...],
        vertex_count: int,
        slots: int,
        seed: int,
        weighted: bool,
    ) -> None:
        self.name, self.weighted = name, weighted
        self._fill, self._shape, self._vertex_count, self._slots = fill, shape, vertex_count, slots
        self._keys = _keys_of(seed)

    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        starts = _batch_starts(self._slots, share)
        with activity(f"Generating {self.name}", len(starts)) as progress:
            for batch in map_ahead(self._batch, starts):
                progress.done += 1
                yield batch

    def vertices(self, share: Share) -> Iterator[pa.Array]:
        for start in _batch_starts(self._vertex_count, share):
            yield as_arrow(np.arange(start, min(start + _BATCH, self._vertex_count), dtype=np.int64))

    def describe(self) -> dict[str, str]:
        return {"format": f"generated ({self.name})"}

    def _batch(self, start: int) -> EdgeBatch:
        stop = min(start + _BATCH, self._slots)
        columns = [np.empty(stop - start, np.int64) for _ in range(3 if self.weighted else 2)]
        count = self._fill(start, stop, self._keys, *columns[:2], *self._shape)
        if self.weighted:
            _draw_weights(start, self._keys, columns[2])
        return EdgeBatch(*(as_arrow(column[:count]) for column in columns))


def _batch_starts(count: int, share: Share) -> range:
    starts = range(0, count, _BATCH)
    return starts[len(starts) * share.number // share.of : len(starts) * (share.number + 1) // share.of]


def _random(key: Any, number: Any) -> Any:
    """Word `number` of the SplitMix64 stream that starts at `key`."""
    word = key + np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


def _random_bits(key: Any, number: Any, bits: int) -> Any:
    return np.int64(_random(key, number) >> np.uint64(64 - bits))


def _shuffled(vertex: Any, scale: int, key: Any) -> Any:
    """A permutation of 0..2^scale: adding, multiplying by an odd number and xor-shifting can be undone."""
    vertex = np.uint64(vertex)
    for step in range(4):
        offset, factor = _random(key, 2 * step), _random(key, 2 * step + 1) | np.uint64(1)
        vertex = ((vertex + offset) * factor) & np.uint64((1 << scale) - 1)
        vertex ^= vertex >> np.uint64((scale + 1) // 2)
    return vertex


@kernel
def _kronecker_edges(start: int, stop: int, keys: Array, src: Array, dst: Array, scale: int) -> int:
    ends_key, shuffle_key = keys[_ENDS], keys[_SHUFFLE]
    words = -(-scale // _DRAWS_PER_WORD)
    for edge in range(start, stop):
        row = column = 0
        for number in range(edge * words, (edge + 1) * words):
            word = _random_bits(ends_key, number, _DRAWS_PER_WORD * _DRAW_BITS)
            for level in range(_DRAWS_PER_WORD):
                draw = (word >> (level * _DRAW_BITS)) & ((1 << _DRAW_BITS) - 1)
                row = 2 * row + (draw >= _END_OF_B)
                column = 2 * column + ((draw >= _END_OF_A) ^ (draw >= _END_OF_B) ^ (draw >= _END_OF_C))
        spare_levels = words * _DRAWS_PER_WORD - scale
        src[edge - start] = _shuffled(row >> spare_levels, scale, shuffle_key)
        dst[edge - start] = _shuffled(column >> spare_levels, scale, shuffle_key)
    return stop - start


@kernel
def _uniform_edges(start: int, stop: int, keys: Array, src: Array, dst: Array, scale: int) -> int:
    for edge in range(start, stop):
        src[edge - start] = _random_bits(keys[_ENDS], 2 * edge, scale)
        dst[edge - start] = _random_bits(keys[_ENDS], 2 * edge + 1, scale)
    return stop - start


@kernel
def _grid_edges(start: int, stop: int, keys: Array, src: Array, dst: Array, side: int, keep: float) -> int:
    count = 0
    for slot in range(start, stop):
        vertex, goes_down = slot // 2, slot % 2
        place = vertex // side if goes_down else vertex % side
        if place + 1 < side and _random_bits(keys[_ENDS], slot, 53) < keep * 2.0**53:
            src[count], dst[count] = vertex, vertex + (side if goes_down else 1)
            count += 1
    return count


@kernel
def _draw_weights(start: int, keys: Array, weight: Array) -> None:
    for index in range(len(weight)):
        weight[index] = 1 + (255 * _random_bits(keys[_WEIGHTS], start + index, 48) >> 48)


@kernel
def _draw_fractions(start: int, keys: Array, weight: Array) -> None:
    for index in range(len(weight)):
        weight[index] = _random_bits(keys[_WEIGHTS], start + index, 24) / 2**24  # Exact, so never rounded up to 1.
