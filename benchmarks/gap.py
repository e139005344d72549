"""The GAP Benchmark Suite's programs as the peer."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import processes
from benchmarks.kernels import PAGERANK_ROUNDS, Kernel, Measurement
from benchmarks.suite import Settings, SuiteGraph

_COMMANDS: dict[str, tuple[Any, ...]] = {
    "bfs": ("bfs",),
    "sssp": ("sssp",),
    "components": ("cc",),
    "pagerank": ("pr_spmv", "-i", PAGERANK_ROUNDS, "-t", 0),  # No error is below 0, so every round runs.
    "triangle_count": ("tc",),  # Its time includes relabelling by degree, which is part of our build.
}
_FACTS = {
    "vertices": r"Graph has (\d+) nodes",
    "edges": r"and (\d+) undirected edges",
    "reached": r"Tree (?:has|reaches) (\d+) nodes",
    "components": r"There are (\d+) components",
    "triangles": r"(\d+) triangles",
}


def _figures(label: str, output: str) -> list[float]:
    return [float(figure) for figure in re.findall(rf"^{label}: +(\S+)", output, re.MULTILINE)]


class Gap:
    name = "GAP"
    kernels = tuple(_COMMANDS)

    def __init__(self, folder: Path, settings: Settings) -> None:
        for program in ("converter", *(command[0] for command in _COMMANDS.values())):
            if not (folder / program).is_file():
                raise processes.BenchmarkError(f"{folder} does not hold GAP's program {program}")
        self._folder, self._settings = folder, settings
        self._measured: set[Path] = set()

    def roots(self, graph: SuiteGraph, count: int) -> list[int]:
        """Its bfs and its sssp draw the same sources, from a fixed seed."""
        if not graph.path(".sg").exists():
            self._build(graph, weighted=False)
        log = self._run("bfs", "-f", graph.path(".sg"), "-n", count, "-l").output
        return [int(root) for root in _figures("Source", log)]

    def measure(self, graph: SuiteGraph, kernel: Kernel, roots: Sequence[int]) -> Measurement:
        build_seconds, build_peak = self._build(graph, kernel.weighted)
        command, note = (*_COMMANDS[kernel.name], "-f", _serialized(graph, kernel.weighted)), ""
        if kernel.name == "sssp":
            delta = self._once(graph, "delta", lambda: self._best_delta(command))
            command, note = (*command, "-d", delta), f"delta {delta}"
        finished = self._run(*command, "-n", 1 + kernel.trials, "-a")
        matches = {name: re.search(pattern, finished.output) for name, pattern in _FACTS.items()}
        return Measurement(
            fmean(_figures("Trial Time", finished.output)[1:]),
            build_seconds,
            max(build_peak, finished.peak_bytes),
            {name: int(match[1]) for name, match in matches.items() if match},
            note,
        )

    def _run(self, program: Any, *arguments: Any) -> processes.Finished:
        return processes.run([self._folder / program, *arguments], self._settings.threads)

    def _build(self, graph: SuiteGraph, weighted: bool) -> Any:
        """Serialize the graph. GAP's Build Time leaves out its reading, and its sorting of neighbours."""
        target = _serialized(graph, weighted)

        def convert() -> tuple[float, int]:
            partial = target.with_suffix(".partial")
            finished = self._run("converter", "-swf" if weighted else "-sf", graph.text(weighted), "-b", partial)
            partial.replace(target)
            return _figures("Build Time", finished.output)[0], finished.peak_bytes

        return self._once(graph, f"build{target.suffix}", convert)

    def _best_delta(self, command: Sequence[Any]) -> int:
        seconds: dict[int, float] = {}
        for delta in (2**power for power in range(15)):
            seconds[delta] = fmean(_figures("Trial Time", self._run(*command, "-d", delta, "-n", 3).output))
            if seconds[delta] > 2 * min(seconds.values()):
                break
        return min(seconds, key=seconds.__getitem__)

    def _once(self, graph: SuiteGraph, what: str, measure: Callable[[], Any]) -> Any:
        """Measure once per run or, in a quick run, take the figure of an earlier one."""
        record = graph.path(f".{what}.{self._settings.threads}.json")
        if record not in self._measured and not (self._settings.quick and record.exists()):
            record.write_text(json.dumps(measure()))
            self._measured.add(record)
        return json.loads(record.read_text())


def _serialized(graph: SuiteGraph, weighted: bool) -> Path:
    return graph.path(".wsg" if weighted else ".sg")
