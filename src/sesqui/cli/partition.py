"""The command that partitions a graph."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import sesqui
from sesqui.cli.joining import is_first
from sesqui.cli.options import Job
from sesqui.cli.progress import display
from sesqui.cli.running import run
from sesqui.cli.terminal import say


def partition(
    job: Job,
    parts: Annotated[int, Option(metavar="K", help="How many parts.")],
    method: Annotated[str, Option(metavar="NAME", help="stream, greedy, or multilevel (KaMinPar).")] = "stream",
    imbalance: Annotated[
        str, Option(metavar="F", help="How far a part may be above the mean: a fraction, or like 3%.")
    ] = "0.03",
    balance: Annotated[
        str, Option(metavar="WHAT", help="vertices, edges, both, or a column of the vertex weights.")
    ] = "vertices",
    vertex_weights: Annotated[
        Path | None, Option(metavar="FILE", help="A table of id and weights. By default that of --vertices.")
    ] = None,
    memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="Like 512MB; edges beyond it go to disk. By default half the machine's."),
    ] = None,
    spill_dir: Annotated[
        str | None, Option(metavar="FOLDER", help="Where they go. By default the temporary folder.")
    ] = None,
    seed: Annotated[int, Option(help="Another seed gives another partition.")] = 0,
) -> None:
    """Cut the graph into even parts with few edges between them.

    An output named like NAME.part or NAME.part.16 gets one part per line, as METIS writes it.
    """
    from sesqui.partitioning.methods import MEASURES

    if vertex_weights is None and job.vertices and balance not in MEASURES:
        vertex_weights = Path(job.vertices)

    def partition_and_warn(graph: "sesqui.Graph", **options: Any) -> "sesqui.Result":
        result = sesqui.partition(graph, **options)
        if not result.stats["balanced"] and is_first():
            display.hide()
            say(f"Warning: the weights could not be packed within an imbalance of {imbalance}.")
        return result

    run(
        job,
        partition_and_warn,
        parts=parts,
        method=method,
        imbalance=_fraction(imbalance),
        balance=balance,
        vertex_weights=vertex_weights,
        memory=memory,
        spill_dir=spill_dir,
        seed=seed,
    )


def _fraction(word: str) -> float:
    try:
        return float(f"{word[:-1]}e-2" if word.endswith("%") else word)
    except ValueError:
        raise sesqui.InputError(f"--imbalance takes a fraction like 0.03, or 3%; not {word!r}") from None
