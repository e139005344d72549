"""From loose edges to a partition and its figures, by any method."""

from dataclasses import dataclass
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np

from sesqui.partitioning.streaming.balance import allowance_of, fill_empty_parts, goal_of, within_capacity
from sesqui.partitioning.streaming.greedy import greedy_parts
from sesqui.partitioning.streaming.multilevel import load_kaminpar, multilevel_parts
from sesqui.partitioning.streaming.quality import cut_of, halos_of
from sesqui.partitioning.streaming.rows import Rows
from sesqui.partitioning.streaming.scores import MOST_PARTS, loads_of
from sesqui.partitioning.streaming.sorting import LooseEdges, relabelled
from sesqui.partitioning.streaming.stream import stream_parts
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.checks import require_whole_number
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity

METHODS = ("stream", "greedy", "multilevel")
MEASURES = {"vertices": ("vertices",), "edges": ("edges",), "both": ("vertices", "edges")}


@dataclass(frozen=True)
class Request:
    parts: int
    method: str = "stream"
    imbalance: float = 0.03
    balance: str = "vertices"
    """A key of `MEASURES`, or the name of weights that come with the edges."""
    seed: int = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.parts, Integral) and 1 <= self.parts <= MOST_PARTS):
            raise InputError(f"parts must be a whole number from 1 to {MOST_PARTS:,}, not {self.parts!r}")
        if self.method not in METHODS:
            raise InputError(f"method must be one of {', '.join(METHODS)}; not {self.method!r}")
        if not (isinstance(self.imbalance, Real) and isfinite(self.imbalance) and self.imbalance >= 0):
            raise InputError(f"imbalance must be a fraction from 0 up, such as 0.03, not {self.imbalance!r}")
        require_whole_number("seed", self.seed)
        if self.method == "multilevel":
            load_kaminpar()


def partitioned(
    edges: LooseEdges, count: int, request: Request, number_of_code: Array | None = None, given: Array | None = None
) -> tuple[Array, dict[str, Any]]:
    """The part of each of `count` vertices, and the figures. `given` holds a weight for each."""
    rng = np.random.default_rng(int(request.seed) % (1 << 64))
    with activity("Sorting edges"):
        rows, positions = _stream_of(edges, count, number_of_code, rng if request.method == "greedy" else None)
    measures = MEASURES[request.balance] if given is None else (request.balance,)
    weights = np.ones((count, len(measures)))
    if given is not None:
        weights[positions, 0] = given
    elif "edges" in measures:
        weights[:, -1] = rows.degrees()
    with activity("Partitioning"):
        parts = _parts_of(rows, weights, request, rng)
        return take(parts, positions), _figures(rows, weights, measures, request, parts)


def _stream_of(
    edges: LooseEdges, count: int, number_of_code: Array | None, shuffler: np.random.Generator | None
) -> tuple[Rows, Array]:
    """The rows, shuffled or else by falling degree, and the position of each vertex."""
    if shuffler:
        return edges.sorted(count, lambda _: shuffler.permutation(count), number_of_code)
    rows, positions = edges.sorted(count, number_of_code=number_of_code)
    if not rows.had_repeats:
        return rows, positions
    edges = relabelled(rows, inverse(positions), weighted=False)  # Repeats must have no say in the order.
    del rows, positions
    return edges.sorted(count)


def _parts_of(rows: Rows, weights: Array, request: Request, rng: np.random.Generator) -> Array:
    if request.parts == 1 or not rows.count:
        return np.zeros(rows.count, np.uint16)
    goal = goal_of(weights if weights.any() else np.add(weights, 1, out=weights), int(request.parts), request.imbalance)
    if request.method == "greedy":
        return within_capacity(rows, weights, goal, greedy_parts(rows, weights, goal), rng)
    is_trivial = not rows.entries or rows.count <= goal.parts
    method = multilevel_parts if request.method == "multilevel" and not is_trivial else stream_parts
    parts = within_capacity(rows, weights, goal, method(rows, weights, goal, rng), rng)
    fill_empty_parts(parts, goal.parts)
    return parts


def _figures(rows: Rows, weights: Array, measures: tuple[str, ...], request: Request, parts: Array) -> dict[str, Any]:
    count = int(request.parts)
    loads, halos, cut = loads_of(parts, weights, count), halos_of(rows, parts, count), cut_of(rows, parts)
    balances = [float(column.max() / column.mean()) if column.any() else 1.0 for column in loads.T]
    return {
        "method": request.method,
        "parts": count,
        "cut": 2 * cut / max(rows.entries, 1),
        "cut_edges": cut,
        "simple_edges": rows.entries // 2,
        "communication_volume": int(halos.sum()),
        "balance": dict(zip(measures, balances, strict=True)),
        "balanced": bool((loads <= allowance_of(weights, count, request.imbalance) * (1 + 1e-12)).all()),
        "sizes": loads_of(parts, np.broadcast_to(1.0, (len(parts), 1)), count)[:, 0].astype(int).tolist(),
        "halos": halos.tolist(),
        "spilled_bytes": rows.space.spilled_bytes,
    }
