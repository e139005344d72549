"""The options that commands share. Each is declared here once, as a field of its group."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sesqui

if TYPE_CHECKING:
    from sesqui import Graph


def _input(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Input", show_default=False, **settings)


def _run(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Running and output", show_default=False, **settings)


def output_option(otherwise: str) -> Any:
    explanation = f"Parquet, Arrow, CSV or TSV, by its ending. {otherwise}"
    return _run("--output", "-o", metavar="FILE", readable=False, help=explanation)


Threads = Annotated[int | None, _run(metavar="N", help="By default, every core that this process may use.")]


@dataclass(frozen=True)
class Input:
    """Where the graph is, and how to read it."""

    inputs: Annotated[list[str], typer.Argument(metavar="INPUT", help="Edge files, or a pattern like 'part-*.csv'.")]
    src: Annotated[str | None, _input(metavar="COLUMN", help="Sources: a name, or a position from 1.")] = None
    dst: Annotated[str | None, _input(metavar="COLUMN", help="Targets: a name, or a position from 1.")] = None
    weight: Annotated[str | None, _input(metavar="COLUMN", help="Weights: a name, or a position.")] = None
    weighted: Annotated[
        bool, _input("--weighted", help="Use the column named weight or, without a header, the third.")
    ] = False
    directed: Annotated[
        bool | None, _input("--directed/--undirected", help="Directed unless the format says otherwise.")
    ] = None
    vertices: Annotated[
        str | None, _input(metavar="FILE", help="Further vertices, so that those without edges get a row.")
    ] = None
    header: Annotated[
        bool | None, _input("--header/--no-header", help="Only needed where the first row could be either.")
    ] = None
    threads: Threads = None

    def open(self, needs_weights: bool = False) -> "Graph":
        return sesqui.read(
            self.inputs,
            src=self.src,
            dst=self.dst,
            weight=self.weight if self.weight is not None else (self.weighted or needs_weights or None),
            vertices=self.vertices,
            directed=self.directed,
            header=self.header,
            threads=self.threads,
        )


@dataclass(frozen=True)
class Job(Input):
    """An input, and what to do with an algorithm's answer."""

    output: Annotated[Path | None, output_option("Without it: a summary on a terminal, CSV into a pipe.")] = None
    verify: Annotated[bool, _run("--verify", help="Check the answer with independent code; exit 1 if it is wrong.")] = (
        False
    )
    stats: Annotated[Path | None, _run(metavar="FILE", readable=False, help="Write what the run did, as JSON.")] = None
