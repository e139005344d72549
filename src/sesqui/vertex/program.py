"""The vertex program: a few scalar functions and a combiner, with no word of threads, ranks or direction."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from sesqui.runtime.arrays import NOTHING


@dataclass(frozen=True)
class Combiner:
    """How two contributions to one vertex become one. The function must be commutative and associative."""

    function: Callable[[Any, Any], Any]
    identity: Callable[[np.dtype[Any]], Any]
    """The total of no contributions, for each field's type."""


def _highest(dtype: np.dtype[Any]) -> Any:
    return np.inf if dtype.kind == "f" else np.iinfo(dtype).max


def _lowest(dtype: np.dtype[Any]) -> Any:
    return -np.inf if dtype.kind == "f" else np.iinfo(dtype).min


SUM = Combiner(lambda a, b: a + b, lambda _: 0)
MIN = Combiner(lambda a, b: b if b < a else a, _highest)
MAX = Combiner(lambda a, b: b if b > a else a, _lowest)
ANY = Combiner(lambda _, b: b, lambda _: 0)
"""For programs to which all contributions of one round are equally good. A pull stops at the first."""


@dataclass(frozen=True, kw_only=True)
class Program:
    """What every vertex does in a round.

    The functions see a vertex `v`, whose attributes are its state and its inputs, and the `run`, whose attributes
    are the parameters, `round`, `vertices`, `sums` and `last`. Besides a run's own inputs, a vertex can read its
    `number` in id order, `out_degree`, `in_degree` and `out_weight`.
    """

    state: Mapping[str, np.generic]
    """Each field's first value, which also gives its type."""
    message: Any
    """A NumPy scalar type, or a tuple of them. None for messages that only activate."""
    combine: Combiner
    scatter: Callable[[Any, Any], Any]
    """`(v, run)`: the one message that an active vertex sends along all its edges. It may change the state."""
    apply: Callable[[Any, Any, Any], Any]
    """`(v, total, run)`: fold the total into the state, and say whether the vertex is now active."""
    gather: Callable[[Any, float, Any], Any] | None = None
    """`(message, weight, run)`: an edge's contribution. By default it is the message."""
    contribution: Any = None
    """The type of contributions and totals, where it is not the message's."""
    init: Callable[[Any, Any], Any] | None = None
    """`(v, run)`: called on every vertex before the first round; says whether it starts active."""
    settled: Callable[[Any, Any], Any] | None = None
    """`(v, run)`: whether the vertex answers no further message."""
    priority: Callable[[Any, Any], Any] | None = None
    """`(v, run)`: active vertices with lower values scatter first, and the others wait."""
    sums: tuple[str, ...] = ()
    """Global sums: `init` and `apply` add to `run.sums.name`, and the next round reads `run.last.name`."""
    halt: Callable[[Any], Any] | None = None
    """`(run)`: called in Python after each round; says whether the answer is reached."""
    along: Literal["out", "in", "both"] = "out"
    """The edges that a vertex scatters along."""
    always_active: bool = False
    """Every vertex applies and scatters in every round, also one that receives nothing."""
    monotone: bool = False
    """A total matters only if it beats every earlier one, as with a shortest distance. Others are dropped."""


def storage_type(declared: Any) -> np.dtype[Any]:
    if declared is None:
        return NOTHING
    if isinstance(declared, tuple):
        return np.dtype([(f"f{position}", field) for position, field in enumerate(declared)], align=True)
    scalar: np.dtype[Any] = np.dtype(declared)
    return scalar


def identity_of(combiner: Combiner, dtype: np.dtype[Any]) -> Any:
    if dtype.names is not None:
        return np.array(tuple(combiner.identity(dtype[name]) for name in dtype.names), dtype)[()]
    return dtype.type(combiner.identity(dtype))
