"""The round loop: repartition, solve locally and delete, until the rest fits one rank."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from sesqui.graph.exchange.routes import Routes
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.checks import require_whole_number
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.progress import activity
from sesqui.subgraph.part import Part

DEFAULT_MIN_EDGES = 1 << 22
"""For solvers whose work is linear: one rank finishes twice as many edges in less time than a round would take."""


class Reduction(ABC):
    """An algorithm as the loop sees it. Every rank calls both methods; one that does not work has no edges."""

    keeps_rows_whole = False
    """Whether all edges from the vertex with number v must lie on rank v mod the number of working ranks."""

    @abstractmethod
    def shrink(self, part: Part, workers: int) -> Part:
        """Solve the part, and return what still matters. Over all ranks, that must be fewer edges."""

    @abstractmethod
    def finish(self, part: Part) -> None:
        """Solve the rest, which is all on rank 0."""


class Rounds:
    """One run of the loop, and its record. All methods are collective."""

    def __init__(self, cluster: Cluster, min_edges: int | None, default: int = DEFAULT_MIN_EDGES) -> None:
        if min_edges is not None:
            require_whole_number("min_edges", min_edges, least=1)
        self.cluster = cluster
        self.min_edges = default if min_edges is None else int(min_edges)
        self._held: list[list[int]] = []

    @property
    def stats(self) -> dict[str, Any]:
        return {
            "rounds": len(self._held),
            "converged": True,
            "min_edges": self.min_edges,
            "edges_by_round": [sum(held) for held in self._held],
            "working_ranks_by_round": [max(1, sum(map(bool, held))) for held in self._held],
            "fewest_edges_by_round": [min(filter(None, held), default=0) for held in self._held],
        }

    def record(self, edges: int) -> None:
        """Count a round in which this rank solves so many edges."""
        self._held.append(self.cluster.all_gather(int(edges)))

    def fit_one_rank(self, edges: int) -> bool:
        """Whether the next round is the last, if this rank keeps so many edges."""
        return self.workers_for(self.cluster.reduce(edges)) == 1

    def run(self, reduction: Reduction, part: Part) -> None:
        with activity("Shrinking") as progress:
            while (counts := np.array(self.cluster.all_gather(len(part)))).any() or not self._held:
                deal = self._deal_rows if reduction.keeps_rows_whole else self._deal_evenly
                part, workers = deal(part, counts)
                self.record(len(part))
                if workers == 1:
                    return reduction.finish(part)
                part = reduction.shrink(part, workers)
                if self.cluster.reduce(len(part)) >= counts.sum():
                    raise RuntimeError(f"a round of {type(reduction).__name__} deleted no edge")
                progress.done += 1

    def workers_for(self, edges: int) -> int:
        """How many ranks work on a graph of so many edges. Not collective."""
        return max(1, min(self.cluster.size, int(edges) // self.min_edges))

    def _deal_evenly(self, part: Part, counts: Array) -> tuple[Part, int]:
        """Cut the edges of all ranks, laid end to end, into equal shares; unless they lie well enough already."""
        total = int(counts.sum())
        workers = self.workers_for(total)
        are_enough = workers == 1 or counts[:workers].min() >= self.min_edges
        if are_enough and not counts[workers:].any() and counts.max() * workers <= 1.5 * total:
            return part, workers
        bounds = np.array([total * min(rank, workers) // workers for rank in range(self.cluster.size + 1)])
        own_bounds = np.clip(bounds - counts[: self.cluster.rank].sum(), 0, len(part))
        return self._moved(part, Routes(self.cluster, np.diff(own_bounds))), workers

    def _deal_rows(self, part: Part, counts: Array) -> tuple[Part, int]:
        for workers in range(self.workers_for(counts.sum()), 1, -1):
            ranks = take((part.numbers % workers).astype(np.min_scalar_type(workers)), part.src)
            if self.cluster.reduce(np.bincount(ranks, minlength=workers)).min() >= self.min_edges:
                return self._moved(part, Routes.to_ranks(self.cluster, ranks)), workers
        if counts[1:].any():
            part = self._moved(part, Routes(self.cluster, np.bincount([0], minlength=len(counts)) * len(part)))
        return part, 1

    def _moved(self, part: Part, routes: Routes) -> Part:
        numbers = narrow_numbers(self.cluster, part.numbers)
        src, dst = (routes.send(take(numbers, end)) for end in (part.src, part.dst))
        return Part.between(src, dst, [routes.send(column) for column in part.columns])


def narrow_numbers(cluster: Cluster, numbers: Array) -> Array:
    """The numbers in 32 bits, if those of all ranks fit. Collective."""
    return numbers if cluster.reduce(int(numbers.max(initial=0)), "max") >> 32 else numbers.astype(np.uint32)
