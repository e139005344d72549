"""The options that commands share. Each is declared here once, as a field of its group."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sesqui
from sesqui.cli.joining import world

if TYPE_CHECKING:
    from sesqui import Graph


def _input(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Input", show_default=False, **settings)


def _run(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Running and output", show_default=False, **settings)


def _ranks(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Several ranks", show_default=False, **settings)


def output_option(otherwise: str) -> Any:
    explanation = f"Parquet, Arrow, CSV or TSV, by its ending; NAME/ is a folder of parts. {otherwise}"
    return _run("--output", "-o", metavar="FILE", help=explanation)


_MOST_RANKS_HERE = 1024

Threads = Annotated[int | None, _run(metavar="N", help="Per rank. By default, the ranks share all usable cores.")]
HighDegree = Annotated[int | None, _ranks(metavar="N", help="Above it, a degree is high for hybrid-cut and 1.5d.")]
ExtremeDegree = Annotated[int | None, _ranks(metavar="N", help="Above it, a degree is extreme for 1.5d.")]


@dataclass(frozen=True, kw_only=True)
class Ranks:
    """How many ranks there are, and how the graph lies on them. A command that has these options runs on all."""

    ranks: Annotated[
        int | None,
        _ranks(metavar="N", min=1, max=_MOST_RANKS_HERE, help="Start N ranks here. Not needed under mpiexec or srun."),
    ] = None
    grid: Annotated[str | None, _ranks(metavar="RxC", help="R rows of C ranks. By default a row is a host.")] = None
    placement: Annotated[
        str, _ranks(metavar="NAME", help="auto (the default), 1d, hybrid-cut, 1.5d, stream, or a file from partition.")
    ] = "auto"
    routing: Annotated[str, _ranks(metavar="NAME", help="auto (the default), direct or relay.")] = "auto"
    high_degree: HighDegree = None
    extreme_degree: ExtremeDegree = None

    def keywords(self) -> dict[str, Any]:
        """As `sesqui.read` takes them."""
        names = ("grid", "placement", "routing", "high_degree", "extreme_degree")
        return {"comm": world(), **{name: getattr(self, name) for name in names}}


@dataclass(frozen=True)
class Source:
    """Where the graph is, and how to read it."""

    inputs: Annotated[
        list[str],
        typer.Argument(metavar="INPUT", help="Files, a pattern like 'part-*.csv', a URL, or - for standard input."),
    ]
    table: Annotated[
        str | None, _input(metavar="NAME", help="The table or view of a sqlite:///file or postgresql:// input.")
    ] = None
    query: Annotated[str | None, _input(metavar="SQL", help="A SELECT, in place of a table.")] = None
    src: Annotated[str | None, _input(metavar="COLUMN", help="Sources: a name or position, or several: a,b.")] = None
    dst: Annotated[str | None, _input(metavar="COLUMN", help="Targets, likewise. Positions count from 1.")] = None
    weight: Annotated[str | None, _input(metavar="COLUMN", help="Weights: a name, or a position.")] = None
    weighted: Annotated[
        bool, _input("--weighted", help="Use the column named weight or, without a header, the third.")
    ] = False
    directed: Annotated[
        bool | None, _input("--directed/--undirected", help="Directed unless the format says otherwise.")
    ] = None
    bipartite: Annotated[
        bool, _input("--bipartite", help="The two ends are different kinds of thing, so equal ids stay apart.")
    ] = False
    vertices: Annotated[
        str | None, _input(metavar="FILE", help="Further vertices, so that those without edges get a row.")
    ] = None
    header: Annotated[
        bool | None, _input("--header/--no-header", help="Only needed where the first row could be either.")
    ] = None
    format: Annotated[
        str | None, _input(metavar="NAME", help="Such as csv or metis, where the input's name does not say.")
    ] = None
    encoding: Annotated[str | None, _input(metavar="NAME", help="Of text that is not UTF-8, such as cp1252.")] = None
    threads: Threads = None

    def open(self, needs_weights: bool = False) -> "Graph":
        return sesqui.read(
            self.inputs,
            table=self.table,
            query=self.query,
            src=self.src,
            dst=self.dst,
            weight=self.weight if self.weight is not None else (self.weighted or needs_weights or None),
            vertices=self.vertices,
            directed=self.directed,
            header=self.header,
            bipartite=self.bipartite,
            format=self.format,
            encoding=self.encoding,
            threads=self.threads,
            **self.keywords(),
        )

    def keywords(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class Input(Ranks, Source):
    """A source, and the ranks that share it."""


@dataclass(frozen=True)
class Job(Input):
    """An input, and what to do with an algorithm's answer."""

    output: Annotated[str | None, output_option("Without it: a summary on a terminal, CSV into a pipe.")] = None
    verify: Annotated[bool, _run("--verify", help="Check the answer with independent code; exit 1 if it is wrong.")] = (
        False
    )
    stats: Annotated[Path | None, _run(metavar="FILE", readable=False, help="Write what the run did, as JSON.")] = None
    report: Annotated[
        Path | None, _run(metavar="FILE.html", readable=False, help="Draw what the run did, as one web page.")
    ] = None
    mode: Annotated[
        str, _run(metavar="NAME", help="auto (the default) or sync; for vertex programs, hybrid or async too.")
    ] = "auto"
    device: Annotated[str, _run(metavar="NAME", help="cpu (the default) or cuda.")] = "cpu"

    def run_keywords(self) -> dict[str, Any]:
        """As an algorithm takes them."""
        return {"threads": self.threads, "verify": self.verify, "mode": self.mode, "device": self.device}


@dataclass(frozen=True)
class VertexJob(Job):
    """A job for the vertex engine."""

    pull_fraction: Annotated[
        float | None, _ranks(metavar="F", help="1.5d: the active fraction of sources above which a class pulls.")
    ] = None
    pull_ratio: Annotated[
        float | None, _ranks(metavar="R", help="1.5d: the ratio of open targets to active sources below which it does.")
    ] = None

    def run_keywords(self) -> dict[str, Any]:
        return super().run_keywords() | {name: getattr(self, name) for name in ("pull_fraction", "pull_ratio")}
