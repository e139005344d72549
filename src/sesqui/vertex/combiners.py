"""How the contributions of a vertex's edges become its total."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.primitives import span


@dataclass(frozen=True)
class Combiner:
    """`function(a, b)` makes two contributions one. It must be commutative and associative.

    `identity` is the total of no contributions: a value, or a function of each field's dtype.
    """

    function: Callable[[Any, Any], Any]
    identity: Any

    def identity_of(self, dtype: np.dtype[Any]) -> Any:
        identity = self.identity
        if dtype == NOTHING:
            identity = 0
        elif callable(identity):
            identity = tuple(identity(dtype[name]) for name in dtype.names) if dtype.names else identity(dtype)
        return np.array(identity, dtype)[()]


@dataclass(frozen=True)
class Neighbourhood:
    """`function(contributions, own_message, scratch)` gives the total from all of a vertex's edges at once.

    It sees the latest message of every neighbour, whenever the vertex or one of them is active. It may reorder the
    array of contributions. `scratch` is an int64 array at least four times as long.
    """

    function: Callable[[Array, Any, Array], Any]


def _highest(dtype: np.dtype[Any]) -> Any:
    return {"f": np.inf, "b": True}.get(dtype.kind) or np.iinfo(dtype).max


def _lowest(dtype: np.dtype[Any]) -> Any:
    return -np.inf if dtype.kind == "f" else dtype.kind != "b" and np.iinfo(dtype).min


SUM = Combiner(lambda a, b: a + b, 0)
MIN = Combiner(lambda a, b: b if b < a else a, _highest)
MAX = Combiner(lambda a, b: b if b > a else a, _lowest)
ANY = Combiner(lambda _, b: b, 0)
"""For programs to which all contributions of one round are equally good. A pull stops at the first."""


def most_common(values: Array, scratch: Array) -> tuple[Any, int]:
    """For a `Neighbourhood`: the most common of some integers, the smallest among ties, and how often it occurs."""
    bits = 1
    while 1 << bits < 2 * len(values):
        bits += 1
    for slot in span(0, 1 << bits):
        scratch[slot] = 0
    best, most = values[0], 0
    for at in span(0, len(values)):
        value = values[at]
        home = np.uint64(value) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)
        # A slot holds a count above the position of its value.
        while scratch[home] and values[np.uint32(scratch[home] & 0xFFFFFFFF)] != value:
            home = (home + np.uint64(1)) & np.uint64((1 << bits) - 1)
        count = (scratch[home] >> 32) + 1
        scratch[home] = count << 32 | np.int64(at)
        wins = (count > most) | ((count == most) & (value < best))
        best, most = (value if wins else best), (count if wins else most)
    return best, most
