"""The command that partitions a graph."""

import os
from math import inf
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
    from sesqui.io.writers import table_format
    from sesqui.partitioning.streaming.methods import MEASURES

    if vertex_weights is None and job.vertices and balance not in MEASURES:
        vertex_weights = Path(job.vertices)

    def partition_and_warn(graph: "sesqui.Graph", **options: Any) -> "sesqui.Result":
        result = sesqui.partition(graph, **options)
        if not result.stats["balanced"] and is_first():
            display.hide()
            say(f"Warning: the weights could not be packed within an imbalance of {imbalance}.")
        if (
            job.output
            and table_format(os.fspath(job.output))[0] == ".part"
            and not _ids_count_up(result)
            and is_first()
        ):
            display.hide()
            say(
                f"Warning: the ids are not 0 to n-1 or 1 to n, so line i of {job.output} is for the i-th id in "
                "ascending order, and not for vertex i. List absent ids in --vertices, or write a table such as .csv."
            )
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


def _ids_count_up(result: "sesqui.Result") -> bool:
    """Whether they are 0 to n-1 or 1 to n. Collective."""
    ids, count = result.to_arrow()["id"], result.stats["vertices"]
    own = [ids[0].as_py(), ids[-1].as_py()] if len(ids) else []
    ends = [end for of_rank in result.cluster.all_gather(own) for end in of_rank]
    return not ends or (ends[0], ends[-1]) in ((0, count - 1), (1, count))


def _fraction(word: str) -> float:
    try:
        fraction = float(f"{word[:-1]}e-2" if word.endswith("%") else word)
    except ValueError:
        raise sesqui.InputError(f"--imbalance takes a fraction like 0.03, or 3%; not {word!r}") from None
    if 1 < fraction < inf and not word.endswith("%"):  # KaHIP spells 3% as 3, and METIS as 30 or 1.03.
        raise sesqui.InputError(
            f"--imbalance {word} would let a part be {fraction * 100:g}% above the mean; "
            "write that if it is meant, or else like 0.03, or 3%"
        )
    return fraction
