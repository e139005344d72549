"""The Graph500 benchmark: construction, and then BFS and SSSP from 64 roots, each validated.

The kernels are the ordinary `from_edges`, `bfs` and `sssp`.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, Unpack

import numpy as np

from sesqui.algorithms.bfs import bfs
from sesqui.algorithms.graph500_validation import Tree, Validator
from sesqui.algorithms.sssp import sssp
from sesqui.graph.ids.id_table import mix
from sesqui.graph.opening import from_edges
from sesqui.graph.result import Result
from sesqui.io.generators import graph500_tuples
from sesqui.io.source import Share
from sesqui.partitioning.policies import Arrangement, ArrangementOptions
from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster, cluster_of
from sesqui.runtime.progress import activity, compile_clock, peak_bytes
from sesqui.runtime.threads import thread_count, use_threads

T = TypeVar("T")

ROOTS = 64
_QUARTILES = ("min", "firstquartile", "median", "thirdquartile", "max")


def graph500(
    scale: int,
    *,
    edge_factor: int = 16,
    seed: int = 0,
    threads: int | None = None,
    comm: Any = None,
    grid: str | tuple[int, int] | None = None,
    **arrangement: Unpack[ArrangementOptions],
) -> dict[str, Any]:
    """The specification's output fields, for a graph of 2^scale vertices, and then what ran it.

    A search that breaks a rule of the specification raises `VerificationError`. With `comm`, every rank makes the
    call and gets the same fields.

    >>> graph500(8)["NBFS"]
    64
    """
    cluster = cluster_of(comm, grid)
    with cluster.together(), use_threads(cluster.threads if threads is None else threads):
        Arrangement(**arrangement)  # Refuses a bad option before the long work.
        tuples = graph500_tuples(scale, edge_factor, seed, Share(cluster.rank, cluster.size))
        graph, construction_time = _timed(
            cluster,
            lambda: from_edges(*tuples, directed=False, threads=threads, comm=comm, grid=grid, **arrangement).build(),
        )
        validator = Validator(cluster, *tuples, graph.ids.to_numpy())
        roots = _roots(cluster, validator.ids_with_neighbours(), seed)
        fields = {"SCALE": scale, "edgefactor": edge_factor, "NBFS": len(roots), "construction_time": construction_time}
        for name, search in (("bfs", bfs), ("sssp", sssp)):
            seconds, edges, validating = np.zeros((3, len(roots)))
            with activity(f"Searching by {name.upper()}", len(roots)) as progress:
                for turn, root in enumerate(roots):
                    result, seconds[turn] = _timed(cluster, partial(search, graph, root, parents=True))
                    check = partial(validator.validate, _tree_of(result, root), weighted=name == "sssp")
                    edges[turn], validating[turn] = _timed(cluster, check)
                    progress.done += 1
            fields |= {f"{name}_{field}": value for field, value in statistics(seconds, edges).items()}
            fields[f"{name}_mean_validate"] = _mean(validating)
        return fields | {
            "ranks": cluster.size,
            "grid": str(cluster.grid),
            "threads": cluster.reduce(thread_count(), "max"),
            "placement": graph.shard.stats["placement"],
            "routing": graph.shard.stats["routing"],
            "peak_bytes": cluster.reduce(peak_bytes(), "max"),
        }


def _timed(cluster: Cluster, work: Callable[[], T]) -> tuple[T, float]:
    """The seconds of the slowest rank from a common start, less those that it spent compiling."""
    cluster.reduce(0)
    began = time.perf_counter() - compile_clock.seconds
    value = work()
    return value, cluster.reduce(time.perf_counter() - compile_clock.seconds - began, "max")


def _roots(cluster: Cluster, candidates: Array, seed: int) -> list[int]:
    """Those with the smallest hashes: a uniform sample, which is the same for any number of ranks."""

    def first(ids: Array) -> Array:
        return ids[np.argsort(mix(mix(ids.astype(np.uint64) + np.uint64(1)) ^ np.uint64(seed)))[:ROOTS]]

    return list(first(np.unique(np.concatenate(cluster.all_gather(first(candidates))))).tolist())


def _tree_of(result: Result, root: int) -> Tree:
    parents = result.to_arrow()["parent"].fill_null(-1).to_numpy()
    return Tree(root, parents, np.where(result.values < 0, np.inf, result.values))


def statistics(seconds: Array, edges: Array) -> dict[str, float]:
    """One kernel's output fields, from the time and the edge count of each search. Without searches, zeros."""
    rates = edges / seconds
    fields: dict[str, float] = {}
    for quantity, values in (("time", seconds), ("nedge", edges), ("TEPS", rates)):
        quartiles = np.quantile(values if len(values) else 0, np.linspace(0, 1, len(_QUARTILES))).tolist()
        fields |= {f"{name}_{quantity}": value for name, value in zip(_QUARTILES, quartiles, strict=True)}
        if quantity != "TEPS":
            fields |= {f"mean_{quantity}": _mean(values), f"stddev_{quantity}": _deviation(values)}
    harmonic_mean = 1 / _mean(1 / rates) if len(rates) else 0.0
    # Norris's standard error of a harmonic mean, which the specification calls its standard deviation.
    error = harmonic_mean**2 * _deviation(1 / rates) / max(1, len(rates) - 1) ** 0.5
    return fields | {"harmonic_mean_TEPS": harmonic_mean, "harmonic_stddev_TEPS": error}


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else 0.0


def _deviation(values: Array) -> float:
    return float(values.std(ddof=1)) if len(values) > 1 else 0.0
