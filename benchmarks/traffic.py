"""Count the bytes that each placement and routing sends, in real runs, beside what the planner predicts.

    python -m benchmarks.traffic build/benchmark/kron-21.el --grid 4x4

Counts do not depend on the machine, so the ranks may outnumber its cores.
"""

import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from typer import Argument, Option

import sesqui as sq
from benchmarks.report import Table
from sesqui.runtime.grid import Grid
from sesqui.runtime.launchers import find_mpiexec, local_launch

_ROUNDS = 3
_ROOTS = 4
_SIDES = ("within_rows", "across_rows")


def _on_each_rank(edges: Path, shape: str, only_auto: bool) -> None:
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    planned = comm.bcast(_planned(edges, shape) if comm.rank == 0 else None)
    graph = sq.read(edges, directed=False, comm=comm, grid=shape)
    headings = ["placement", "routing", "replication", "imbalance"]
    headings += [f"{run} {side} MB" for run in ("PageRank", "planned", "BFS") for side in ("within", "across")]
    table = Table(*headings) if comm.rank == 0 else None
    auto = _measured(graph, "auto", "auto")
    chosen = auto["placement"], auto["routing"]
    for choice, predicted in planned.items():
        run = auto if choice == chosen else None if only_auto else _measured(graph, *choice)
        if table:
            shown = run or predicted
            counts = [*(run["pagerank"] if run else [None] * 2), *(predicted[f"bytes_{side}"] for side in _SIDES)]
            table.row(
                choice[0] + (" (auto)" if choice == chosen else ""),
                choice[1],
                f"{shown['replication']:.2f}",
                f"{shown['edge_imbalance']:.3f}",
                *(
                    "" if count is None else f"{count / 1e6:.3f}"
                    for count in counts + (run["bfs"] if run else [None] * 2)
                ),
            )


def _planned(edges: Path, shape: str) -> dict[tuple[str, str], dict[str, Any]]:
    rows = sq.plan(sq.read(edges, directed=False), shape).to_pylist()
    return {(row["placement"], row["routing"]): row for row in rows}


def _measured(graph: sq.Graph, placement: str, routing: str) -> dict[str, Any]:
    """PageRank's bytes per round, and those of a search, from the same random roots for every choice."""
    stats = sq.pagerank(graph, iterations=_ROUNDS, placement=placement, routing=routing).stats
    roots = graph.ids_at(np.random.default_rng(0).integers(graph.vertex_count, size=_ROOTS)).to_pylist()
    searches = [sq.bfs(graph, root).stats for root in roots]
    return stats | {
        "pagerank": [stats["bytes"][side] / _ROUNDS for side in _SIDES],
        "bfs": [np.mean([search["bytes"][side] for search in searches]) for side in _SIDES],
    }


def main(
    edges: Annotated[Path, Argument(exists=True, help="An edge file, read as undirected.")],
    grid: Annotated[str, Option(metavar="RxC")] = "4x4",
    only_auto: Annotated[bool, Option("--only-auto", help="Run auto's choice alone, and predict the rest.")] = False,
    launched: Annotated[bool, Option(hidden=True)] = False,
) -> None:
    """Count the bytes of each placement and routing, for a round of PageRank and for a BFS."""
    if launched:
        _on_each_rank(edges, grid, only_auto)
    else:
        words, environment = local_launch(find_mpiexec() or "mpiexec", Grid.parse(grid).size)
        words += ["-m", "mpi4py", "-m", "benchmarks.traffic", *sys.argv[1:], "--launched"]
        raise SystemExit(subprocess.call(words, env=environment))


if __name__ == "__main__":
    typer.run(main)
