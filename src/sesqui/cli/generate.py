"""The `generate` commands, one for each kind of random graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import typer
from typer import Option

from sesqui.cli.declaring import command
from sesqui.cli.options import Threads, output_option
from sesqui.cli.outputs import check_outputs, deliver, has_table_target
from sesqui.cli.progress import display
from sesqui.cli.terminal import say
from sesqui.runtime.errors import InputError

app = typer.Typer(help="Write a random graph. The same seed gives the same graph.", no_args_is_help=True)

Scale = Annotated[int, Option(metavar="S", help="There are 2^S vertices.")]
EdgeFactor = Annotated[int, Option(metavar="N", help="Edges per vertex.")]


@dataclass(frozen=True)
class Generation:
    seed: Annotated[int, Option(metavar="N", help="Picks the graph.")] = 0
    weighted: Annotated[bool, Option("--weighted", help="Add integer weights from 1 to 255.")] = False
    output: Annotated[str | None, output_option("Without it: CSV into a pipe.")] = None
    threads: Threads = None


@command(app)
def kronecker(generation: Generation, scale: Scale, edge_factor: EdgeFactor = 16) -> None:
    """Graph500's skewed graph, like a social network. It has loops and repeated edges."""
    _generate(generation, "kronecker", scale, edge_factor)


@command(app)
def uniform(generation: Generation, scale: Scale, edge_factor: EdgeFactor = 16) -> None:
    """Both ends of every edge at random."""
    _generate(generation, "uniform", scale, edge_factor)


@command(app)
def grid(
    generation: Generation,
    side: Annotated[int, Option(metavar="N", help="There are N x N vertices.")],
    keep: Annotated[float, Option(help="The share of the lattice's edges to keep.")] = 0.65,
) -> None:
    """A square lattice with some edges missing, like a road map."""
    _generate(generation, "grid", side, keep)


def _generate(generation: Generation, kind: str, *shape: Any) -> None:
    import pyarrow as pa

    from sesqui.io import generators
    from sesqui.io.source import Share
    from sesqui.io.writers import write_table
    from sesqui.runtime.threads import use_threads

    source = getattr(generators, kind)(*shape, seed=generation.seed, weighted=generation.weighted)
    if not has_table_target(generation.output):
        raise InputError("name a file for the edges with -o, or send them into a pipe")
    check_outputs(generation.output)
    names = ["src", "dst", "weight"] if generation.weighted else ["src", "dst"]
    schema = pa.schema([(name, pa.int64()) for name in names])
    edges = 0

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal edges
        for batch in source.edges(Share()):
            edges += len(batch.src)
            yield pa.RecordBatch.from_arrays([getattr(batch, name) for name in names], schema=schema)

    with use_threads(generation.threads):
        deliver(generation.output, lambda target: write_table(target, schema, batches()))
    if generation.output:
        display.hide()
        say(f"{kind}: wrote {edges:,} edges to {generation.output}")
