"""The `convert` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sesqui.cli.interrupts import unwinding
from sesqui.cli.joining import is_first
from sesqui.cli.options import Input
from sesqui.cli.progress import display
from sesqui.cli.terminal import say
from sesqui.runtime.errors import InputError


def convert(
    source: Input,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="The output, if it is not the last argument.")
    ] = None,
    no_weights: Annotated[bool, Option("--no-weights", help="Leave the weights out.")] = False,
) -> None:
    """Write a graph in another format: sesqui convert INPUT OUTPUT.

    The ending picks it: .sesqui (a stored graph, which opens at once), .parquet, .arrow, .csv, .tsv, .txt, .jsonl,
    .mtx, .graph (METIS), .gr (DIMACS), .e (LDBC), .graphml or .gml. Text may be followed by .gz, .bz2 or .zst.
    """
    from sesqui.algorithms.convert import check_target, write_graph
    from sesqui.io.columns import IF_ANY

    if no_weights and (source.weighted or source.weight is not None):
        raise InputError("give --no-weights or ask for weights, not both")
    if output is None:
        source, output = replace(source, inputs=source.inputs[:-1]), _last_as_output(source.inputs)
    if is_first():
        check_target(output, [*source.inputs, *filter(None, [source.vertices])])
    weights: Any = False if no_weights else IF_ANY
    graph = source.open(weights)
    with unwinding():
        done = write_graph(graph, output)
    display.hide()
    kind = f"{'' if graph.directed else 'un'}directed, {'' if graph.weighted else 'un'}weighted"
    say(f"Wrote {', '.join(done.files)}: {kind}, {graph.vertex_count:,} vertices, {graph.edge_count:,} edges.")
    for note in done.notes:
        say(f"Note: {note}.")


def _last_as_output(words: list[str]) -> str:
    if len(words) < 2:
        raise InputError("name the output too: sesqui convert INPUT OUTPUT")
    last = Path(words[-1])
    if len(words) > 2 and last.is_file() and last.suffix == Path(words[-2]).suffix:  # As a shell expands *.csv.
        raise InputError(f"{last} looks like one more input; name the output with -o")
    return words[-1]
