"""python -m benchmarks.everything --input star --algorithm bfs"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchmarks.everything import inputs, ours, peers
from benchmarks.options import some_of, the_chosen
from benchmarks.report import Table, megabytes, seconds
from benchmarks.suite import WORK
from sesqui.runtime.threads import thread_count

_WAYS = ("python", "python-ranks", "command", "command-ranks")


def main(
    names: Annotated[list[str] | None, some_of(inputs.NAMES, "--input")] = None,
    algorithm: Annotated[list[str] | None, some_of(ours.OPTIONS)] = None,
    way: Annotated[list[str] | None, some_of(_WAYS)] = None,
    peer: Annotated[list[str] | None, some_of([*peers.LIBRARIES, "none"])] = None,
    edges: Annotated[int, Option(min=1000, help="Of all inputs but small and kronecker.")] = 1_000_000,
    scale: Annotated[int, Option(help="Of kronecker.")] = 24,
    limit: Annotated[float, Option(help="Seconds after which a peer's call is given up.")] = 5,
    work: Path = WORK,
) -> None:
    """Seconds on 1 and 2 ranks, beside the fastest of the installed peers."""
    work.mkdir(parents=True, exist_ok=True)
    algorithms, ways, threads = the_chosen(algorithm, ours.OPTIONS), the_chosen(way, _WAYS), thread_count()
    libraries = [name for name in the_chosen(peer, [*peers.LIBRARIES, "none"]) if name != "none"]
    table = Table(
        "Input    ", "Algorithm        ", " Python", "2 ranks", "             Peer",
        "Command", "2 ranks", "             Peer", "Peak MB",
    )  # fmt: skip
    for name in the_chosen(names, inputs.NAMES):
        source = inputs.prepare(name, edges, scale, work.resolve())
        calls = [
            ours.in_python(source, algorithms, ranks, threads) if one in ways else {}
            for ranks, one in enumerate(_WAYS[:2], 1)
        ]
        built, whole = peers.fastest(source, algorithms, libraries, threads, limit)
        for one in algorithms:
            runs = [
                ours.by_command(source, one, ranks, threads) if command in ways else None
                for ranks, command in enumerate(_WAYS[2:], 1)
            ]
            table.row(
                name,
                one,
                *(seconds(times[one]) if times else "" for times in calls),
                _named(built.get(one)),
                *(seconds(run.seconds) if run else "" for run in runs),
                _named(whole.get(one)),
                megabytes(runs[0].peak_bytes) if runs[0] else "",
            )


def _named(best: peers.Best | None) -> str:
    return f"{seconds(best.seconds)} {best.library}" if best else ""


if __name__ == "__main__":
    typer.run(main)
