"""The `graph500` command."""

from typing import Annotated

from typer import Option

import sesqui
from sesqui.cli.generate import EdgeFactor, Scale
from sesqui.cli.options import Ranks, Threads
from sesqui.cli.progress import display


def graph500(
    ranks: Ranks,
    scale: Scale,
    edge_factor: EdgeFactor = 16,
    seed: Annotated[int, Option(metavar="N", help="Picks the graph and the roots.")] = 0,
    threads: Threads = None,
) -> None:
    """Run the Graph500 benchmark: BFS and SSSP from 64 roots, each validated. Exit 1 if one is wrong."""
    fields = sesqui.graph500(scale, edge_factor=edge_factor, seed=seed, threads=threads, **ranks.keywords())
    display.hide()
    for name, value in fields.items():
        print(f"{name}: {value:.17e}" if isinstance(value, float) else f"{name}: {value}")
