"""Sesqui's cells. Run as a module, alone or under mpiexec, it times the Python calls on one input."""

import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sesqui as sq
from benchmarks import processes
from benchmarks.everything.inputs import PARTS, SAMPLES, Input
from benchmarks.timing import warm_seconds

OPTIONS: dict[str, dict[str, Any]] = {
    "bfs": {"root": None},
    "sssp": {"root": None},
    "pagerank": {},
    "components": {},
    "strong_components": {},
    "forest": {},
    "independent_set": {},
    "triangles": {},
    "clustering": {},
    "cores": {},
    "label_propagation": {},
    "leiden": {},
    "betweenness": {"samples": SAMPLES},
    "partition": {"parts": PARTS},
}
WEIGHTED = ("sssp", "forest")


def _options(algorithm: str, source: Input) -> dict[str, Any]:
    return {name: source.root if name == "root" else value for name, value in OPTIONS[algorithm].items()}


def by_command(source: Input, algorithm: str, ranks: int, threads: int) -> processes.Finished:
    """The whole process, to a Parquet file. A run that had to compile is made again."""
    with TemporaryDirectory(dir=source.path.parent) as folder:
        stats = Path(folder, "stats.json")
        words = [f"--{name}={value}" for name, value in _options(algorithm, source).items()]
        words += [f"--ranks={ranks}", f"--threads={max(1, threads // ranks)}", f"--stats={stats}"]
        words += ["--directed" if source.directed else "--undirected", f"--output={folder}/answer.parquet"]
        command = processes.sesqui(algorithm.replace("_", "-"), source.path, *words)
        finished = processes.run(command, threads)
        return processes.run(command, threads) if json.loads(stats.read_text())["kernels_compiled"] else finished


def in_python(source: Input, algorithms: Sequence[str], ranks: int, threads: int) -> dict[str, float]:
    """Seconds of a warm call on the built graph."""
    launcher = [Path(sys.executable).with_name("mpiexec"), "-n", ranks] if ranks > 1 else []
    order = json.dumps([str(source.path), source.directed, source.root, algorithms, ranks, max(1, threads // ranks)])
    return dict(json.loads(processes.run([*launcher, sys.executable, "-m", __name__, order], threads).output))


def _time_here(path: str, directed: bool, root: Any, algorithms: list[str], ranks: int, threads: int) -> None:
    source, comm, seconds = Input(Path(path), directed, root), None, {}
    if ranks > 1:
        from mpi4py import MPI

        comm = MPI.COMM_WORLD
    for weighted in sorted({name in WEIGHTED for name in algorithms}):
        graph = sq.read(path, weight=weighted or None, directed=directed, threads=threads, comm=comm).build()
        for name in algorithms:
            if (name in WEIGHTED) == weighted:
                seconds[name] = warm_seconds(partial(getattr(sq, name), graph, **_options(name, source)), comm)
        del graph
    if comm is None or comm.rank == 0:
        print(json.dumps(seconds))


if __name__ == "__main__":
    _time_here(*json.loads(sys.argv[1]))
