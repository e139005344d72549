"""The kernels that are timed, and what every side reports about one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from benchmarks.suite import SuiteGraph
from sesqui.runtime.arrays import Array

PAGERANK_ROUNDS = 10

Facts = dict[str, float]
"""Figures about the graph and the last answer. Two sides must agree on those that both report."""


def _reached(values: Array) -> Facts:
    return {"reached": int(np.sum((values >= 0) & np.isfinite(values)))}


def _components(labels: Array) -> Facts:
    return {"components": len(np.unique(labels))}


def _triangles(total: Array) -> Facts:
    return {"triangles": int(total[0])}


def _forest(weights: Array) -> Facts:
    return {"forest edges": len(weights), "forest weight": float(weights.sum())}


@dataclass(frozen=True)
class Kernel:
    """`name` and `options` are those of Sesqui's function. One call warms up, and `trials` more are timed."""

    name: str
    trials: int
    rooted: bool = False
    weighted: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    facts: Callable[[Array], Facts] | None = None
    by_vertex: bool = True
    """Otherwise the facts are the whole check of the answer, and so the peer is the verifier."""


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("bfs", 16, rooted=True, facts=_reached),
        Kernel("sssp", 16, rooted=True, weighted=True, facts=_reached),
        Kernel("components", 16, facts=_components),
        Kernel("pagerank", 5, options={"iterations": PAGERANK_ROUNDS}),
        Kernel("triangle_count", 2, facts=_triangles, by_vertex=False),
        Kernel("forest", 2, weighted=True, facts=_forest, by_vertex=False),
    )
}


@dataclass(frozen=True)
class Measurement:
    """`seconds` is the mean of the trials. The peak covers building from edges and running once."""

    seconds: float
    build_seconds: float
    peak_bytes: int
    facts: Facts
    note: str = ""


class Side(Protocol):
    name: str

    def measure(self, graph: SuiteGraph, kernel: Kernel, roots: Sequence[int]) -> Measurement: ...


class Peer(Side, Protocol):
    def roots(self, graph: SuiteGraph, count: int) -> list[int]:
        """Vertices with edges, for both sides to start from."""
