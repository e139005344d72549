"""Reopening a stored graph, and components of pairs with string ids: `python -m benchmarks.storing`."""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import sesqui as sq
from benchmarks import processes
from benchmarks.report import Table, megabytes, ratio, seconds
from benchmarks.suite import FULL_SCALE, WEB, WORK, Settings, SuiteGraph
from sesqui.io.atomic import whole_file
from sesqui.io.values import typed_ids
from sesqui.runtime.threads import thread_count, use_threads


def _names(random: np.random.Generator, count: int) -> pa.Array:
    digits = pa.array(random.choice(10**10, count, replace=False)).cast(pa.string())
    return pc.binary_join_element_wise("customer", digits, "-")


def _uuids(random: np.random.Generator, count: int) -> pa.Array:
    return pa.Array.from_buffers(pa.uuid(), count, [None, pa.py_buffer(random.bytes(16 * count))])


IDS: dict[str, Callable[[np.random.Generator, int], pa.Array]] = {
    "strings": _names,
    "uuid-text": lambda random, count: typed_ids(_uuids(random, count), "id"),
    "uuid": _uuids,
}


def pairs_file(work: Path, kind: str, pairs: int) -> Path:
    """As from record linkage: as many records as pairs, each pair within a block of 8 records, in random order."""
    path = work / f"pairs-{kind}-{pairs}.parquet"
    if not path.exists():
        random = np.random.default_rng(0)
        ids, src = IDS[kind](random, pairs + 8), random.integers(0, pairs, pairs)
        with whole_file(path) as file:
            pq.write_table(pa.table({"src": ids.take(src), "dst": ids.take(src ^ random.integers(1, 8, pairs))}), file)
    return path


def link(kinds: list[str], pairs: int, trials: int, settings: Settings) -> None:
    table = Table("Ids      ", "Vertices ", "Sesqui s", "Polars+SciPy s", "Ratio", "Peak MB", "Peer MB")
    mine, theirs = settings.work / "linked-sesqui.parquet", settings.work / "linked-peer.parquet"

    def commands(source: Path) -> list[list[object]]:
        return [
            [sys.executable, "-m", "sesqui", "components", source, "--threads", settings.threads, "-o", mine],
            [sys.executable, "-m", "benchmarks.pairs_with_polars", source, theirs],
        ]

    for kind in kinds:
        for command in commands(pairs_file(settings.work, kind, min(pairs, 300_000))):  # Fills the caches.
            processes.run(command, settings.threads)
        source = pairs_file(settings.work, kind, pairs)
        turns = [[processes.run(command, settings.threads) for command in commands(source)] for _ in range(trials)]
        vertices = _compare(mine, theirs)
        times = [median(run.seconds for run in runs) for runs in zip(*turns, strict=True)]
        peaks = [max(run.peak_bytes for run in runs) for runs in zip(*turns, strict=True)]
        table.row(kind, f"{vertices:,}", *map(seconds, times), ratio(times[1] / times[0]), *map(megabytes, peaks))


def _compare(mine: Path, theirs: Path) -> int:
    def texts(path: Path, name: str) -> pa.Array:
        column = pq.read_table(path, columns=[name])[name].combine_chunks()
        if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            column = column.cast(pa.binary(16)).cast(pa.uuid())
        return typed_ids(column, name)

    if not all(texts(mine, name).equals(texts(theirs, name)) for name in ("id", "component")):
        raise processes.BenchmarkError("the two output files differ")
    return int(pq.read_metadata(mine).num_rows)


def _parquet_of(graph: SuiteGraph) -> Path:
    if not (path := graph.path(".parquet")).exists():
        with whole_file(path) as file:
            pq.write_table(pa.table({key: graph.array(key) for key in ("src", "dst")}), file)
    return path


def _time_reopening(source: Path, stored: Path, directed: bool) -> tuple[float, float]:
    """Seconds to build the rows from Parquet, and to reopen them and search."""
    began = time.perf_counter()
    graph = sq.read(source, directed=directed)
    _ = graph.shard
    building = time.perf_counter() - began
    root = next(pq.ParquetFile(source).iter_batches(1))["src"][0].as_py()
    expected = sq.bfs(graph, root).values
    graph.save(stored)
    del graph
    began = time.perf_counter()
    depths = sq.bfs(sq.read(stored), root).values
    reopening = time.perf_counter() - began
    if not np.array_equal(depths, expected):
        raise processes.BenchmarkError("the stored graph gave other depths")
    return building, reopening


def reopen(trials: int, settings: Settings) -> None:
    table = Table("Graph", "Direction ", "Build s", "Reopen and BFS s", "Share", "File MB")
    source, stored = _parquet_of(SuiteGraph("kron", settings)), settings.work / "kron.sesqui"
    for directed in (False, True):
        _, *turns = (_time_reopening(source, stored, directed) for _ in range(trials + 1))  # The first compiles.
        building, reopening = map(median, zip(*turns, strict=True))
        figures = seconds(building), seconds(reopening), f"{reopening / building:.3f}", megabytes(stored.stat().st_size)
        table.row("kron", "directed" if directed else "undirected", *figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of reopen, {', '.join(IDS)}; by default all")
    parser.add_argument("--work", type=Path, default=WORK, help="the folder for the inputs, which are kept")
    parser.add_argument("--scale", type=int, default=FULL_SCALE)
    parser.add_argument("--pairs", type=int, default=10_000_000)
    parser.add_argument("--threads", type=int, default=thread_count())
    parser.add_argument("--trials", type=int, default=3)
    options = parser.parse_args()
    parts = options.parts or ["reopen", *IDS]
    if unknown := set(parts) - {"reopen", *IDS}:
        parser.error(f"no such part: {min(unknown)}")
    options.work.mkdir(parents=True, exist_ok=True)
    settings = Settings(options.work.resolve(), options.scale, options.threads, WEB, quick=False)
    if "reopen" in parts:
        with use_threads(options.threads):
            reopen(options.trials, settings)
    if kinds := [part for part in parts if part in IDS]:
        link(kinds, options.pairs, options.trials, settings)


if __name__ == "__main__":
    main()
