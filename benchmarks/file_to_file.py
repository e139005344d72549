"""File-to-file time: the whole process, from an edge list to a CSV file, with warm caches."""

import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import processes
from benchmarks.report import Table, megabytes, ratio, seconds
from benchmarks.suite import Settings, SuiteGraph

KERNELS = ("components", "pagerank")
# Two runs that stop at a tolerance of 1e-6 may each be that far, times 1 / (1 - damping), from the limit.
_TOLERANCES = {"components": 0, "pagerank": 2e-5}


def report(graph: SuiteGraph, kernels: Sequence[str], settings: Settings) -> None:
    table = Table(
        "Graph", "Kernel    ", "Sesqui s", "Polars+SciPy s", "Ratio",
        "Peak MB", "Bytes/edge", "Peer MB", "Peer bytes/edge",
    )  # fmt: skip
    source, threads = graph.text(weighted=False), settings.threads
    for kernel in kernels:
        with TemporaryDirectory(dir=settings.work) as folder:
            mine, theirs = Path(folder, "sesqui.csv"), Path(folder, "peer.csv")
            python = [sys.executable, "-m"]
            commands = (
                [*python, "sesqui", kernel, source, "--undirected", "--threads", threads, "-o", mine],
                [*python, "benchmarks.with_polars", kernel, source, theirs],
            )
            processes.run(commands[0], threads)  # Fills the compile cache, and the page cache for both.
            turns = [
                [processes.run(command, threads) for command in commands] for _ in range(1 if settings.quick else 3)
            ]
            compare(mine, theirs, kernel)
        times = [median(run.seconds for run in runs) for runs in zip(*turns, strict=True)]
        peaks = [max(run.peak_bytes for run in runs) for runs in zip(*turns, strict=True)]
        memory = [cell for peak in peaks for cell in (megabytes(peak), f"{peak / graph.edges:.1f}")]
        table.row(graph.name, kernel, *map(seconds, times), ratio(times[1] / times[0]), *memory)
    print("\nFile to file: both sides wrote the same answers.")


def compare(mine: Path, theirs: Path, kernel: str) -> None:
    (ids, values), (peer_ids, peer_values) = (
        np.loadtxt(path, delimiter=",", skiprows=1, unpack=True) for path in (mine, theirs)
    )
    if not np.array_equal(ids, peer_ids) or not np.allclose(values, peer_values, _TOLERANCES[kernel], atol=0):
        raise processes.BenchmarkError(f"{kernel}: the two output files differ")
