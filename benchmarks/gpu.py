"""The GPU beside our CPU path and beside cuSPARSE, with every answer checked: `python -m benchmarks.gpu`.

It runs from a source tree in which Sesqui is not installed, with NumPy, Numba, numba-cuda, PyArrow and CuPy.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import harmonic_mean, mean
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "src"))

import sesqui as sq
from benchmarks.processes import BenchmarkError
from benchmarks.report import Table, ratio
from benchmarks.suite import GRAPHS, WEB, WORK, Settings
from benchmarks.timing import timed, timed_after_first
from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.cuda.device import Device, device_of
from sesqui.runtime.threads import thread_count

_DAMPING = 0.85


def _check(name: str, found: Array, expected: Array, peer: str = "the CPU's") -> None:
    is_same = np.allclose(found, expected, rtol=1e-9, atol=0) if name == "pagerank" else np.array_equal(found, expected)
    if not is_same:
        raise BenchmarkError(f"{name}: the device's answer is not {peer}")


def _report_bandwidth(device: Device, size: int, trials: int) -> None:
    from numba import cuda

    with device.in_use(device):
        source, target = (device.empty(size, np.uint8).set_bytes(1) for _ in range(2))

        def copy() -> None:
            cuda.cudadrv.driver.device_to_device(target.memory, source.memory, size)
            cuda.synchronize()

        within, to_host = (timed_after_first(work, trials)[0] for work in (copy, partial(device.result, source)))
    print(f"Copy bandwidth: {2 * size / within / 1e9:.1f} GB/s on the device, reads and writes counted;", end=" ")
    print(f"{size / to_host / 1e9:.1f} GB/s to the host.")


def _time_both(name: str, calls: list[Callable[..., sq.Result]], table: Table) -> list[float]:
    """The device's seconds for each call, from the built graph to the values on the host."""
    seconds: dict[str, list[float]] = {"cuda": [], "cpu": []}
    for is_timed in (False, True):  # Any root may be the first to need a kernel.
        for call in calls:
            values = {}
            for device, taken in seconds.items():
                began = time.perf_counter()
                values[device] = call(device=device).values
                taken += [time.perf_counter() - began] * is_timed
            _check(name, values["cuda"], values["cpu"])
    ours, on_cpu = (mean(taken) for taken in seconds.values())
    table.row(name, str(len(calls)), f"{ours * 1e3:.3f}", f"{on_cpu * 1e3:.3f}", ratio(on_cpu / ours))
    return seconds["cuda"]


def sparse_pagerank(
    arrays: Any, sparse: Any, size: int, src: Array, dst: Array, rounds: int, trials: int
) -> tuple[Array, float]:
    """The ranks, and the seconds of one float64 CSR product on the ids as given. For CuPy's modules, or SciPy's."""
    src, dst = arrays.asarray(src, np.int64), arrays.asarray(dst, np.int64)
    entries = arrays.unique(arrays.concatenate((dst * size + src, src * size + dst)))
    starts, sources = arrays.searchsorted(entries, arrays.arange(size + 1) * size), entries % size
    degrees = arrays.diff(starts)
    parts = 1.0 / degrees[sources], sources.astype(np.int32), starts.astype(np.int32)
    matrix, ranks = sparse.csr_matrix(parts, shape=(size, size)), arrays.full(size, 1 / size)
    for _ in range(rounds):
        ranks = _DAMPING * (matrix @ ranks) + (1 - _DAMPING + _DAMPING * ranks[degrees == 0].sum()) / size

    def products() -> None:
        for _ in range(rounds):
            product = matrix @ ranks
        float(product[0])  # Waits for the device.

    return getattr(arrays, "asnumpy", np.asarray)(ranks), timed_after_first(products, trials)[0] / rounds


def _report_round(graph: sq.Graph, src: Array, dst: Array, rounds: int, trials: int) -> None:
    run = partial(sq.pagerank, graph, damping=_DAMPING, device="cuda")
    fewer, more = (timed_after_first(partial(run, iterations=count), trials)[0] for count in (rounds, 2 * rounds))
    ours = (more - fewer) / rounds
    print(f"PageRank: {ours * 1e3:.3f} ms a round, with apply, scatter and the sums.")
    if find_spec("cupy") is None:
        print("cuSPARSE is left out, since CuPy is not installed.")
        return
    import cupy
    import cupyx.scipy.sparse

    ranks, theirs = sparse_pagerank(cupy, cupyx.scipy.sparse, graph.vertex_count, src, dst, rounds, trials)
    _check("pagerank", run(iterations=rounds).values, ranks, "cuSPARSE's")
    print(f"cuSPARSE: {theirs * 1e3:.3f} ms for the product alone, so a round of ours is {ratio(theirs / ours)}.")


def main(name: str, scale: int, roots: int, rounds: int, trials: int) -> None:
    device = device_of(Cluster())
    print(f"{device.name}, beside {thread_count()} threads.", flush=True)
    if device.is_simulated:
        print("These times are the simulator's, and say nothing about a GPU.")
    _report_bandwidth(device, min(1 << 30, 64 << scale), trials)
    size, src, dst, weight = GRAPHS[name](Settings(WORK, scale, thread_count(), WEB, quick=False))
    build = partial(sq.from_edges, src, dst, directed=False, vertices=np.arange(size))
    graph = build()
    print(f"{name}: {size:,} vertices, {len(src):,} edges, built in {timed(graph.build)[0]:.1f} s.", flush=True)
    edges_from = np.bincount(src, minlength=size)
    chosen = np.random.default_rng(0).permutation(np.unique(src[src != dst]))[:roots].tolist()

    table = Table("Algorithm ", "Calls", "cuda ms", "  cpu ms", "Ratio")
    searches = _time_both("bfs", [partial(sq.bfs, graph, root) for root in chosen], table)
    _time_both("pagerank", [partial(sq.pagerank, graph, iterations=rounds)] * trials, table)
    _time_both("components", [partial(sq.components, graph)] * trials, table)
    weighted = build(weight=weight).build()
    _time_both("sssp", [partial(sq.sssp, weighted, root) for root in chosen], table)
    del weighted

    traversed = np.array([edges_from[sq.bfs(graph, root).values >= 0].sum() for root in chosen])
    print(f"\nBFS: {harmonic_mean((traversed / searches).tolist()) / 1e9:.2f} GTEPS, as Graph500 counts them.")
    _report_round(graph, src, dst, rounds, trials)
    print("All answers agree.")


def _from(least: int, most: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return int(text)

    return whole_number


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--graph", dest="name", choices=("kron", "uniform", "grid"), default="kron")
    # Past scale 25 the edges overflow the 32-bit offsets that CuPy gives cuSPARSE.
    parser.add_argument("--scale", type=_from(3, 25), default=24, help="2^scale vertices; 24 by default")
    parser.add_argument("--roots", type=_from(1, 1000), default=16)
    parser.add_argument("--rounds", type=_from(1, 1000), default=10, help="of PageRank")
    parser.add_argument("--trials", type=_from(1, 1000), default=5)
    try:
        main(**vars(parser.parse_args()))
    except (BenchmarkError, sq.InputError) as error:
        raise SystemExit(f"Error: {error}") from None
