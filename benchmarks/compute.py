"""Compute time: from the call on a built graph to the answer."""

import math
from collections.abc import Sequence
from statistics import geometric_mean

from benchmarks.kernels import Kernel, Measurement, Peer, Side
from benchmarks.processes import BenchmarkError
from benchmarks.report import Table, megabytes, ratio, seconds
from benchmarks.suite import SuiteGraph


def report(graphs: Sequence[SuiteGraph], kernels: Sequence[Kernel], ours: Side, peer: Peer) -> None:
    table = Table(
        "Graph", "Kernel        ", f"{ours.name} s", f"{peer.name} s", "Ratio",
        "Build s", f"{peer.name} build s", "Ratio", "Peak MB", f"{peer.name} MB", "      Note",
    )  # fmt: skip
    ratios = []
    for graph in graphs:
        for kernel in kernels:
            roots = peer.roots(graph, 1 + kernel.trials) if kernel.rooted else []
            mine, theirs = ours.measure(graph, kernel, roots), peer.measure(graph, kernel, roots)
            compare(mine, theirs, f"{kernel.name} on {graph.name}")
            ratios.append(theirs.seconds / mine.seconds)
            table.row(
                graph.name,
                kernel.name,
                *_side_by_side(mine.seconds, theirs.seconds),
                *_side_by_side(mine.build_seconds, theirs.build_seconds),
                megabytes(mine.peak_bytes),
                megabytes(theirs.peak_bytes),
                theirs.note,
            )
    print(f"\nCompute: geometric mean {ratio(geometric_mean(ratios))}, lowest {ratio(min(ratios))}.")
    print(f"Sesqui's answers agree with what {peer.name} reports, and those by vertex are verified too.")


def compare(mine: Measurement, theirs: Measurement, cell: str) -> None:
    for name, value in theirs.facts.items():
        if not math.isclose(mine.facts[name], value, rel_tol=1e-10):
            raise BenchmarkError(f"{cell}: {name} is {mine.facts[name]} for us and {value} for the peer")


def _side_by_side(mine: float, theirs: float) -> tuple[str, str, str]:
    return seconds(mine), seconds(theirs), ratio(theirs / mine)
