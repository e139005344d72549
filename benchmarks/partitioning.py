"""The partitioner beside METIS (`gpmetis`) and KaMinPar.

python -m benchmarks.partitioning cuts ../shared/data/real
python -m benchmarks.partitioning shapes
python -m benchmarks.partitioning speed build/benchmark/kron-21.el
python -m benchmarks.partitioning memory build/benchmark/kron-21.el --memory 60MB
python -m benchmarks.partitioning placement ../shared/data/real/cnr-2000.txt.gz
"""

import json
import re
import shutil
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import typer
from scipy.sparse import csr_array
from typer import Option

import sesqui as sq
from benchmarks import processes
from benchmarks.everything import inputs
from benchmarks.report import Table, megabytes, ratio
from benchmarks.suite import WORK
from sesqui.io.atomic import whole_file
from sesqui.partitioning.streaming.space import bytes_in
from sesqui.runtime.arrays import Array
from sesqui.runtime.threads import thread_count

SOCIAL_AND_WEB = ("facebook_combined", "wiki-Vote", "email-Enron", "soc-Slashdot0902", "cnr-2000")
MESHES_AND_ROADS = ("4elt.graph", "rome99.gr")
_ROWS_AT_A_TIME = 1 << 14

app = typer.Typer(add_completion=False)
Work = Annotated[Path, Option(help="Where the peers' input is kept.")]


def _edges(path: Path) -> tuple[int, Array, Array]:
    """The number of vertices, and the ends as positions in the order of ids."""
    edges = sq.read(path).edge_list()
    numbers = edges.met.by_code(edges.met.numbers()).astype(np.int32)
    src, dst = (numbers[np.concatenate([chunk[end] for chunk in edges.chunks])] for end in range(2))
    return len(numbers), src, dst


def _simple(path: Path) -> csr_array:
    count, src, dst = _edges(path)
    one_way = csr_array((src != dst, (src, dst)), (count, count))
    return one_way + one_way.T


def _for_peers(path: Path, work: Path, by_edges: bool = False) -> Path:
    """The simple undirected graph in METIS's format. With `by_edges`, a vertex weighs its degree."""
    target = work / f"{path.name}{'.by-edges' * by_edges}.metis"
    if not target.exists():
        rows = _simple(path)
        count, starts, items = rows.shape[0], rows.indptr.astype(np.int64), rows.indices + 1
        if by_edges:
            starts, items = starts + np.arange(count + 1), np.insert(items, starts[:-1], np.diff(starts))
        lists = pa.LargeListArray.from_arrays(starts, items)
        work.mkdir(parents=True, exist_ok=True)
        with whole_file(target) as file:
            file.write(f"{count} {rows.nnz // 2}{' 010' * by_edges}\n".encode())
            for start in range(0, count, _ROWS_AT_A_TIME):
                texts = pa.concat_arrays([lists[start : start + _ROWS_AT_A_TIME]]).cast(pa.large_list(pa.string()))
                file.write("".join(f"{line}\n" for line in pc.binary_join(texts, " ").to_pylist()).encode())
    return target


def _metis(graph: Path, parts: int, writes: bool = False) -> tuple[float, float, processes.Finished]:
    """Its cut, and its seconds without reading and writing."""
    if not (program := shutil.which("gpmetis")):
        raise processes.BenchmarkError("gpmetis is not on the PATH; Debian's package metis has it")
    finished = processes.run([program, *["-nooutput"] * (not writes), graph, parts], 1)
    edges, cut, seconds = (
        float(re.findall(rf"{name}:\s+([\d.]+)", finished.output)[0]) for name in ("#Edges", "Edgecut", "Partitioning")
    )
    return cut / edges, seconds, finished


def _kaminpar(graph: Path, parts: int, threads: int) -> tuple[float, float, processes.Finished]:
    script = f"""
import kaminpar, time
graph = kaminpar.load_graph({str(graph)!r}, kaminpar.GraphFileFormat.METIS)
began = time.perf_counter()
parts = kaminpar.KaMinPar({threads}, kaminpar.default_context()).compute_partition(graph, {parts}, 0.03)
seconds = time.perf_counter() - began
print(2 * kaminpar.edge_cut(graph, parts) / graph.m(), seconds)
"""
    finished = processes.run([sys.executable, "-c", script], threads)
    cut, seconds = map(float, finished.output.split())
    return cut, seconds, finished


def _command(name: str, path: Path, *options: Any) -> tuple[dict[str, Any], processes.Finished]:
    with TemporaryDirectory() as folder:
        stats = Path(folder, "stats.json")
        words = [sys.executable, "-m", "sesqui", name, path, *options, "-o", Path(folder, "out.parquet")]
        finished = processes.run([*words, "--stats", stats], thread_count())
        return json.loads(stats.read_text()), finished


def _warm_up(*options: Any) -> int:
    """Fill the compile cache, and return the peak memory of a run on a small graph."""
    with TemporaryDirectory() as folder:
        small = Path(folder, "small.el")
        np.savetxt(small, np.random.default_rng(0).integers(5000, size=(20_000, 2)), "%d")
        _command("partition", small, *options)
        return _command("partition", small, *options)[1].peak_bytes


def _cut_and_balances(rows: csr_array, part: Array, parts: int) -> tuple[float, float, float]:
    """The cut, and the fullest part over the mean in vertices and in edges, counted alike for any program."""
    own = np.repeat(part, np.diff(rows.indptr))
    of_vertices, of_edges = (float(np.bincount(items).max() * parts / len(items)) for items in (part, own))
    return float((own != part[rows.indices]).mean()), of_vertices, of_edges


@app.command()
def cuts(folder: Path, work: Work = WORK, seed: int = 0, by_edges: bool = False) -> None:
    """The fraction of edges that each method cuts, on the public graphs in a folder."""
    balances = [f"{program}'s {measure}" for program in ("METIS", "stream") for measure in ("vertices", "edges")]
    table, ratios = Table("graph", "parts", "METIS", "KaMinPar", "greedy", "stream", "stream / METIS", *balances), []
    for name in [*(f"{name}.txt.gz" for name in SOCIAL_AND_WEB), *MESHES_AND_ROADS]:
        graph, rows, for_peers = (
            sq.read(folder / name),
            _simple(folder / name),
            _for_peers(folder / name, work, by_edges),
        )
        graph.edge_list()
        for parts in (4, 16, 64):
            _metis(for_peers, parts, writes=True)
            found = [np.loadtxt(f"{for_peers}.part.{parts}", np.int64)]
            for method in ("greedy", "stream"):
                balance = "edges" if by_edges else "vertices"
                found.append(sq.partition(graph, parts, method=method, balance=balance, seed=seed).values)
            metis, greedy, stream = (_cut_and_balances(rows, part, parts) for part in found)
            ratios += [stream[0] / metis[0]] * (name not in MESHES_AND_ROADS)
            table.row(
                name.partition(".")[0],
                str(parts),
                *(f"{cut:#.3g}" for cut in (metis[0], _kaminpar(for_peers, parts, 1)[0], greedy[0], stream[0])),
                ratio(stream[0] / metis[0]),
                *(f"{balance:.2f}" for balance in metis[1:] + stream[1:]),
            )
    print(f"\nSocial and web: {ratio(geometric_mean(ratios))} in geometric mean, and at most {ratio(max(ratios))}.")


@app.command()
def shapes(edges: int = 300_000, parts: int = 16, work: Work = WORK) -> None:
    """Cut edges and milliseconds on a tiny graph, a shuffled path and a mesh. Sesqui's are the best of three calls."""
    table = Table("graph", "program", "cut edges", "ms")
    work.mkdir(parents=True, exist_ok=True)
    for name in ("small", "path", "wide"):
        path = inputs.prepare(name, edges, 0, work).path
        graph, for_peers = sq.read(path), _for_peers(path, work)
        graph.edge_list()
        for method in ("stream", "greedy"):
            runs = [sq.partition(graph, parts, method=method).stats for _ in range(3)]
            seconds = min(stats["seconds"]["compute"] for stats in runs)
            table.row(name, method, f"{runs[0]['cut_edges']:,}", f"{1000 * seconds:.1f}")
        peers = {"METIS": _metis(for_peers, parts), "KaMinPar": _kaminpar(for_peers, parts, thread_count())}
        for program, (cut, seconds, _) in peers.items():
            table.row(name, program, f"{round(cut * runs[0]['simple_edges']):,}", f"{1000 * seconds:.1f}")


@app.command()
def speed(
    path: Path,
    parts: int = 16,
    work: Work = WORK,
    only: Annotated[list[str] | None, Option(help="stream, greedy, KaMinPar or METIS; repeatable.")] = None,
) -> None:
    """Seconds and peak memory, each program in a process of its own."""

    def ours(method: str) -> tuple[float, float, processes.Finished]:
        _warm_up("--parts", parts, "--method", method)
        stats, finished = _command("partition", path, "--parts", parts, "--method", method)
        return stats["cut"], stats["seconds"]["compute"], finished

    programs = {
        "stream": partial(ours, "stream"),
        "greedy": partial(ours, "greedy"),
        "KaMinPar": lambda: _kaminpar(_for_peers(path, work), parts, thread_count()),
        "METIS": lambda: _metis(_for_peers(path, work), parts),
    }
    table = Table("program", "cut", "partitioning s", "whole process s", "peak MB")
    for name in only or programs:
        cut, seconds, finished = programs[name]()
        table.row(name, f"{cut:#.3g}", f"{seconds:.1f}", f"{finished.seconds:.1f}", megabytes(finished.peak_bytes))


@app.command()
def memory(path: Path, memory: str = "60MB", parts: int = 16) -> None:
    """The peak memory under a limit, beside that of the interpreter, which is a run on 20,000 edges."""
    table = Table("method", "cut", "seconds", "spilled MB", "peak MB", "interpreter MB", "beyond, per vertex")
    for method in ("stream", "greedy"):
        options = "--parts", parts, "--method", method, "--memory", memory
        interpreter, (stats, finished) = _warm_up(*options), _command("partition", path, *options)
        beyond = (finished.peak_bytes - interpreter - bytes_in(memory)) / stats["vertices"]
        sizes = map(megabytes, (stats["spilled_bytes"], finished.peak_bytes, interpreter))
        table.row(method, f"{stats['cut']:#.3g}", f"{finished.seconds:.1f}", *sizes, f"{beyond:.0f}")


@app.command()
def placement(path: Path, ranks: int = 8, rounds: int = 3) -> None:
    """The bytes that a round of PageRank sends, once the ids are shuffled."""
    count, src, dst = _edges(path)
    shuffled, table = np.random.default_rng(0).permutation(count), Table("placement", "copies", "imbalance", "bytes")
    with TemporaryDirectory() as folder:
        pq.write_table(pa.table({"src": shuffled[src], "dst": shuffled[dst]}), edges := Path(folder, "edges.parquet"))
        for name in ("1d", "stream"):
            stats, _ = _command("pagerank", edges, "--iterations", rounds, "--ranks", ranks, "--placement", name)
            sent = sum(stats["bytes"].values()) // rounds
            table.row(name, f"{stats['replication']:.3f}", f"{stats['edge_imbalance']:.3f}", f"{sent:,}")


if __name__ == "__main__":
    app()
