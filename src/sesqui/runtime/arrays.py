"""Array types and the NumPy helpers that every layer needs."""

from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

NOTHING = np.dtype([("nothing", np.uint8)])
"""The type of an array whose items kernels see as None, and never touch."""


def as_namespace(record: Any) -> Any:
    """A copy of a record whose fields are attributes, as they are in a kernel."""
    names = record.dtype.names
    return SimpleNamespace(**{name: as_namespace(record[name]) for name in names}) if names else record


def starts_of(counts: Array) -> Array:
    """Where each run of `counts` items starts when laid end to end; the total comes last."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def cut_evenly(starts: Array, pieces: int) -> Array:
    """Bounds that cut the runs at `starts` into at most `pieces` ranges with about as many items each."""
    if pieces == 1 and len(starts) > 1:
        return np.array([0, len(starts) - 1])
    inner = np.searchsorted(starts, np.linspace(starts[0], starts[-1], pieces + 1)[1:-1].astype(np.int64))
    return np.unique(np.concatenate(([0], inner, [len(starts) - 1])))


def grown(array: Array, size: int) -> Array:
    """`array` with room for `size` items, the new ones zero. It doubles, so repeated growth is linear."""
    if size <= len(array):
        return array
    larger = np.zeros(max(size, 2 * len(array)), array.dtype)
    larger[: len(array)] = array
    return larger
