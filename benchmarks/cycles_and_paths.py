"""Time strong components beside SciPy's, sampled betweenness beside GAP's bc, and small calls beside igraph's.

python -m benchmarks.cycles_and_paths strong
python -m benchmarks.cycles_and_paths betweenness --gap FOLDER
python -m benchmarks.cycles_and_paths small
"""

import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, Any

import numpy as np
import typer
from typer import Option

import sesqui as sq
from benchmarks import processes
from benchmarks.gap import Gap
from benchmarks.report import Table, ratio, seconds
from benchmarks.suite import FULL_SCALE, WEB, WORK, Settings, SuiteGraph
from benchmarks.timing import timed_after_first

app = typer.Typer(add_completion=False)
Graphs = Annotated[list[str] | None, Option("--graph", help="Of the suite; by default web and kron.")]


def _values(algorithm: Callable[..., sq.Result], graph: sq.Graph, **options: Any) -> Any:
    return algorithm(graph, **options).values


def _suite(names: list[str] | None, work: Path, threads: int) -> tuple[Settings, list[SuiteGraph]]:
    work.mkdir(parents=True, exist_ok=True)
    settings = Settings(work, FULL_SCALE, threads, WEB, quick=True)
    return settings, [SuiteGraph(name, settings) for name in names or ("web", "kron")]


@app.command()
def strong(names: Graphs = None, work: Path = WORK, threads: int = 2, trials: int = 5) -> None:
    """The web graph as published; each edge of the others in the direction in which it was generated."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    table = Table("Graph", "Components", "Sesqui", "SciPy", "Speed-up", "Sesqui's build", "SciPy's build")
    for suite in _suite(names, work, threads)[1]:
        is_web, size = suite.name == "web", suite.vertices
        src, dst = np.loadtxt(WEB, np.int64, unpack=True) if is_web else (suite.array("src"), suite.array("dst"))
        graph = sq.from_edges(src, dst, vertices=np.arange(size), threads=threads)
        ours, labels = timed_after_first(partial(_values, sq.strong_components, graph), trials)
        began = time.perf_counter()
        matrix = csr_array((np.ones(len(src)), (src.astype(np.int32), dst.astype(np.int32))), (size, size))
        their_build = time.perf_counter() - began
        theirs, (count, groups) = timed_after_first(partial(connected_components, matrix, connection="strong"), trials)
        np.testing.assert_array_equal(labels, np.unique(groups, return_index=True)[1][groups])
        builds = sum(graph.stopwatch.seconds[phase] for phase in ("read", "build")), their_build
        table.row(suite.name, f"{count:,}", *map(seconds, (ours, theirs)), ratio(theirs / ours), *map(seconds, builds))


@app.command()
def betweenness(
    gap: Annotated[Path, Option(help="The folder of GAP's programs.")],
    names: Graphs = None,
    work: Path = WORK,
    threads: int = 2,
    sources: Annotated[list[int] | None, Option(help="How many; by default 16.")] = None,
    trials: int = 3,
) -> None:
    """Both search from the sources that GAP draws, all of which have edges."""
    settings, suites = _suite(names, work, threads)
    table = Table("Graph", "Sources", "Sesqui", "GAP", "Speed-up")
    for suite in suites:
        Gap(gap, settings).roots(suite, 1)  # Makes GAP's file.
        graph = sq.from_edges(suite.array("src"), suite.array("dst"), None, False, np.arange(suite.vertices))
        for count in sources or [16]:
            runs = [
                processes.run([gap / "bc", "-f", suite.path(".sg"), "-i", count, "-n", 1, "-l"], threads).output
                for _ in range(trials)
            ]
            theirs = median(float(re.findall(r"Trial Time: +(\S+)", log)[0]) for log in runs)
            drawn = list(map(int, re.findall(r"Source: +(\d+)", runs[0])))
            ours, _ = timed_after_first(partial(_values, sq.betweenness, graph, sources=drawn, threads=threads), trials)
            table.row(suite.name, str(len(set(drawn))), seconds(ours), seconds(theirs), ratio(theirs / ours))


@app.command()
def small(threads: int = 2, trials: int = 200) -> None:
    """Warm calls on a random directed graph of 250 vertices and 1,000 edges."""
    import igraph

    edges = np.random.default_rng(0).integers(0, 250, (1000, 2))
    ours, theirs = sq.from_edges(*edges.T, threads=threads), igraph.Graph(250, edges, directed=True).simplify()
    table = Table("Algorithm", "Edges", "Sesqui", "igraph")
    for own, other in (sq.strong_components, theirs.connected_components), (sq.betweenness, theirs.betweenness):
        times = (timed_after_first(call, trials)[0] for call in (partial(_values, own, ours), other))
        table.row(own.__name__, f"{len(edges):,}", *map(seconds, times))


if __name__ == "__main__":
    app()
