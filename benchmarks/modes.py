"""Time the vertex engine in each mode, with the tutorial's programs beside the built-in ones, on any number of ranks.

python -m benchmarks.modes
mpiexec -n 2 python -m benchmarks.modes --graph kron
"""

import io
import re
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from mpi4py import MPI
from typer import Option

import sesqui as sq
from benchmarks.kernels import PAGERANK_ROUNDS
from benchmarks.report import Table, seconds
from benchmarks.suite import FULL_SCALE, GRAPHS, PROJECT, WEB, WORK, Settings, SuiteGraph

_MODES = ("auto", "sync", "hybrid", "async")
_ROOTS = 4
_COMM = MPI.COMM_WORLD

Call = Callable[..., sq.Result]


def _tutorial() -> dict[str, Any]:
    names: dict[str, Any] = {}
    with chdir(PROJECT), redirect_stdout(io.StringIO()):
        for block in re.findall(r"```python\n(.*?)```", Path("docs/programs.md").read_text(), re.DOTALL):
            exec(block, names)
    return names


def _built(suite: SuiteGraph, weighted: bool) -> sq.Graph:
    src, dst, weight = (np.array_split(suite.array(key), _COMM.size)[_COMM.rank] for key in ("src", "dst", "weight"))
    vertices = np.arange(_COMM.rank, suite.vertices, _COMM.size)
    return sq.from_edges(src, dst, weight if weighted else None, False, vertices, comm=_COMM).build()


def _timed(calls: list[Call], expected: list[Any]) -> str:
    """The mean of the calls, compiling aside. The first answers fill `expected`, and later ones must agree."""
    total = 0.0
    for position, call in enumerate(calls):
        _COMM.Barrier()
        began = time.perf_counter()
        result = call()
        total += time.perf_counter() - began - result.stats["seconds"]["compile"]
        expected += [result.values][len(expected) - position :]
        np.testing.assert_allclose(result.values, expected[position], rtol=1e-4)
    return f"{seconds(total / len(calls))} ({result.stats['rounds']})"


def _rows(graph: sq.Graph, roots: list[int], tutorial: dict[str, Any]) -> dict[str, tuple[list[Call], list[Call]]]:
    """By name: the built-in calls, and those of the tutorial's program."""
    if graph.weighted:
        own = [partial(sq.run, graph, tutorial["paths"], seeds={root: 0.0}) for root in roots]
        return {"sssp": ([partial(sq.sssp, graph, root) for root in roots], list(own))}
    return {
        "bfs": ([partial(sq.bfs, graph, root) for root in roots], []),
        "cores": ([partial(sq.cores, graph)], []),
        "pagerank": ([partial(sq.pagerank, graph)], []),
        "pagerank 10": (
            [partial(sq.pagerank, graph, iterations=PAGERANK_ROUNDS)] * 3,
            [partial(sq.run, graph, tutorial["pagerank"], rounds=PAGERANK_ROUNDS)] * 3,
        ),
    }


def main(
    graph: Annotated[list[str] | None, Option(help=f"Any of {', '.join(GRAPHS)}; repeatable.")] = None,
    mode: Annotated[list[str] | None, Option(help=f"Any of {', '.join(_MODES)}; repeatable.")] = None,
    scale: int = FULL_SCALE,
    work: Path = WORK,
) -> None:
    """Print seconds, and rounds in brackets."""
    work.mkdir(parents=True, exist_ok=True)
    modes, tutorial, settings = mode or list(_MODES), _tutorial(), Settings(work, scale, 0, WEB, quick=True)
    table = (
        Table("Graph", "Kernel     ", *(f"{name:>14}" for name in (*modes, "tutorial"))) if _COMM.rank == 0 else None
    )
    for name in graph or GRAPHS:
        suite = _COMM.bcast(SuiteGraph(name, settings) if _COMM.rank == 0 else None)
        roots = np.random.default_rng(0).choice(np.flatnonzero(np.bincount(suite.array("src"))), _ROOTS).tolist()
        for weighted in (False, True):
            for kernel, (calls, own) in _rows(_built(suite, weighted), roots, tutorial).items():
                expected: list[Any] = []
                _timed(calls[:1], expected)  # Builds what only this kernel needs.
                allowed = _MODES[:2] if kernel == "pagerank 10" else _MODES
                cells = [
                    _timed([partial(call, mode=one) for call in calls], expected) if one in allowed else ""
                    for one in modes
                ]
                cells.append(_timed(own, expected) if own else "")
                if table:
                    table.row(name, kernel, *cells)


if __name__ == "__main__":
    typer.run(main)
