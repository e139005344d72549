"""The benchmark's command line."""

import platform
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchmarks import compute, file_to_file
from benchmarks.gap import Gap
from benchmarks.kernels import KERNELS
from benchmarks.libraries import SciPy, Sesqui
from benchmarks.options import some_of, the_chosen
from benchmarks.processes import BenchmarkError
from benchmarks.suite import FULL_SCALE, GRAPHS, WEB, WORK, Settings, SuiteGraph
from sesqui.runtime.threads import thread_count

_PARTS = ("compute", "files")


def main(
    gap: Annotated[Path | None, Option(help="A folder of GAP's programs. Else the peer is SciPy.")] = None,
    part: Annotated[list[str] | None, some_of(_PARTS)] = None,
    graph: Annotated[list[str] | None, some_of(GRAPHS)] = None,
    kernel: Annotated[list[str] | None, some_of(KERNELS)] = None,
    scale: Annotated[int, Option(min=8, max=26, help="kron and uniform have 2^scale vertices.")] = FULL_SCALE,
    threads: Annotated[int, Option(min=1, help="For both sides. SciPy uses only one.")] = thread_count(),
    work: Annotated[Path, Option(help="Where inputs are kept between runs.")] = WORK,
    web: Annotated[Path, Option(help="The web graph, LAW's cnr-2000, as an edge list.")] = WEB,
    quick: Annotated[
        bool, Option("--quick", help="Reuse GAP's earlier build times and deltas; run file to file once.")
    ] = False,
) -> None:
    """Time Sesqui beside a peer, and check the answers. A ratio is the peer's time over Sesqui's.

    File to file runs on kron, or on the graphs that are named.
    """
    parts, names, kernels = the_chosen(part, _PARTS), the_chosen(graph, GRAPHS), the_chosen(kernel, KERNELS)
    settings = Settings(work.resolve(), scale, threads, web, quick)
    work.mkdir(parents=True, exist_ok=True)
    if "web" in names and not web.exists():
        if graph:
            raise typer.BadParameter(f"{web} does not exist", param_hint="--web")
        print(f"Leaving out web, since {web} does not exist.")
        names.remove("web")
    try:
        peer = Gap(gap.resolve(), settings) if gap else SciPy(settings)
        print(f"{threads} threads on {platform.machine()}{', quick run' if quick else ''}", flush=True)
        if "compute" in parts:
            graphs = [_prepared(name, settings) for name in names]
            lacking = [name for name in kernels if gap and name not in Gap.kernels]
            for side, some in ((peer, [name for name in kernels if name not in lacking]), (SciPy(settings), lacking)):
                if some:
                    compute.report(graphs, [KERNELS[name] for name in some], Sesqui(settings), side)
        if "files" in parts and (kernels := [name for name in kernels if name in file_to_file.KERNELS]):
            for name in graph or ["kron"]:
                file_to_file.report(SuiteGraph(name, settings), kernels, settings)
    except BenchmarkError as error:
        raise SystemExit(f"Error: {error}") from None


def _prepared(name: str, settings: Settings) -> SuiteGraph:
    graph = SuiteGraph(name, settings)
    print(f"{name}: {graph.vertices:,} vertices, {graph.edges:,} edges", flush=True)
    return graph


if __name__ == "__main__":
    typer.run(main)
