"""Sesqui and SciPy as sides. Each measurement has an interpreter to itself."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

import sesqui
from benchmarks import processes, with_scipy
from benchmarks.kernels import Kernel, Measurement
from benchmarks.paths_check import are_shortest
from benchmarks.suite import Settings, SuiteGraph
from sesqui.runtime.arrays import Array
from sesqui.runtime.progress import compile_clock

R = TypeVar("R")


def _timed(function: Callable[..., R], *arguments: Any) -> tuple[float, R]:
    """A call that needed a kernel which the warm-up did not is made again."""
    loaded, began = compile_clock.seconds, time.perf_counter()
    answer = function(*arguments)
    seconds = time.perf_counter() - began
    return (seconds, answer) if compile_clock.seconds == loaded else _timed(function, *arguments)


def _checksum(values: Array) -> float:
    weights = np.random.default_rng(0).uniform(1, 2, len(values))
    return float(np.sum(weights * np.nan_to_num(values, posinf=-1)))


@dataclass
class _Library(ABC):
    settings: Settings

    @abstractmethod
    def build(self, vertices: int, src: Array, dst: Array, weight: Array | None = None) -> Any: ...

    @abstractmethod
    def solve(self, kernel: Kernel, built: Any, *roots: int) -> Array: ...

    def is_right(self, answer: Array, kernel: Kernel, built: Any, edges: list[Array], *roots: int) -> bool:
        """A peer's answer is only compared with ours, through the facts."""
        return True

    def measure(self, graph: SuiteGraph, kernel: Kernel, roots: Sequence[int]) -> Measurement:
        return processes.call(partial(self._measure_here, graph, kernel, roots), self.settings.threads)

    def _measure_here(self, graph: SuiteGraph, kernel: Kernel, roots: Sequence[int]) -> Measurement:
        warm_up, *trials = [(root,) for root in roots] if kernel.rooted else [()] * (1 + kernel.trials)
        edges = [graph.array(key) for key in ("src", "dst", "weight")[: 3 if kernel.weighted else 2]]
        self.solve(kernel, self.build(graph.vertices, *edges), *warm_up)
        peak_bytes = processes.peak_bytes()

        build_seconds, built = _timed(self.build, graph.vertices, *edges)
        answers = np.repeat([self.solve(kernel, built, *warm_up)], len(trials), axis=0)
        seconds = []
        for kept, trial in enumerate(trials):
            # As in GAP, a trial's answer is freed before the next. A copy is checked afterwards.
            took, answers[kept] = _timed(self.solve, kernel, built, *trial)
            seconds.append(took)

        for answer, trial in zip(answers, trials, strict=True):
            if not self.is_right(answer, kernel, built, edges, *trial):
                raise processes.BenchmarkError(f"{kernel.name} on {graph.name} gave a wrong answer")
        last = answers[-1]
        facts: dict[str, float] = {
            "vertices": len(last) if kernel.by_vertex else graph.vertices,
            "edges": len(edges[0]),
        }
        facts |= {"checksum": _checksum(last)} if kernel.by_vertex else {}
        return Measurement(
            fmean(seconds), build_seconds, peak_bytes, facts | (kernel.facts(last) if kernel.facts else {})
        )


class Sesqui(_Library):
    name = "Sesqui"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._verified: Array | None = None

    def build(self, vertices: int, src: Array, dst: Array, weight: Array | None = None) -> Any:
        return sesqui.from_edges(src, dst, weight, False, np.arange(vertices), threads=self.settings.threads).build()

    def solve(self, kernel: Kernel, built: Any, *roots: int, verify: bool = False) -> Array:
        function = getattr(sesqui, kernel.name)
        result = function(built, *roots, **kernel.options, threads=self.settings.threads, verify=verify)
        return np.array([result]) if isinstance(result, int) else np.asarray(result.values)

    def is_right(self, answer: Array, kernel: Kernel, built: Any, edges: list[Array], *roots: int) -> bool:
        if kernel.rooted:
            return are_shortest(answer, *roots, *edges)
        if not kernel.by_vertex:
            return True
        if self._verified is None:
            self._verified = self.solve(kernel, built, verify=True)
        return np.allclose(answer, self._verified, rtol=1e-9, atol=0)


class SciPy(_Library):
    name = "SciPy"

    def roots(self, graph: SuiteGraph, count: int) -> list[int]:
        with_edges = np.flatnonzero(np.bincount(graph.array("src")))
        return [int(root) for root in np.random.default_rng(0).choice(with_edges, count)]

    def build(self, vertices: int, src: Array, dst: Array, weight: Array | None = None) -> Any:
        return with_scipy.both_ways(with_scipy.one_way(vertices, src, dst, weight))

    def solve(self, kernel: Kernel, built: Any, *roots: int) -> Array:
        return np.asarray(getattr(with_scipy, kernel.name)(built, *roots, **kernel.options))
