"""Whole-array operations on all threads, for the places where NumPy's one thread would be the bottleneck."""

from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, prefetch, span
from sesqui.runtime.threads import run_ranges

_PLAIN_WORDS = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}
_WORTH_A_KERNEL = 1 << 14
_BEYOND_THE_CACHE = 1 << 20
_AHEAD = 32


@kernel
def _take(start: int, stop: int, values: Array, indices: Array, taken: Array) -> None:
    for at in span(start, stop):
        taken[at] = values[indices[at]]


def take(values: Array, indices: Array) -> Array:
    """`values[indices]`, for indices known to be in bounds."""
    word = _PLAIN_WORDS.get(values.itemsize)
    if word is None or len(indices) < _WORTH_A_KERNEL:
        return values.take(indices)
    taken = np.empty(len(indices), values.dtype)
    run_ranges(_take, len(indices), values.view(word), indices, taken.view(word))
    return taken


def filled(size: int, value: Any) -> Array:
    """`np.full`, with the type of the NumPy scalar `value`."""
    array = np.empty(size, value.dtype)
    run_ranges(lambda start, stop: array[start:stop].fill(value), size)
    return array


@kernel
def _invert(start: int, stop: int, permutation: Array, positions: Array) -> None:
    for at in span(start, stop):
        prefetch(positions, permutation[ahead(at, _AHEAD, stop)])
        positions[permutation[at]] = at


def inverse(permutation: Array, size: int | None = None) -> Array:
    """The position of each item in `permutation`, as uint32; zero for items up to `size` that it lacks."""
    positions = np.zeros(len(permutation) if size is None else size, np.uint32)
    if len(permutation) < _BEYOND_THE_CACHE:
        positions[permutation] = np.arange(len(permutation), dtype=np.uint32)
    else:
        run_ranges(_invert, len(permutation), permutation, positions)
    return positions
