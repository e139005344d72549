"""The `plan` command."""

from typing import Annotated, Any

from typer import Option

import sesqui
from sesqui.cli.options import ExtremeDegree, HighDegree, Source, output_option
from sesqui.cli.outputs import check_outputs, deliver, has_table_target
from sesqui.cli.progress import display
from sesqui.cli.terminal import say, show_rows

_HEADINGS = ("placement", "routing", "copies", "imbalance", "within", "across", "memory")


def plan(
    source: Source,
    grid: Annotated[str, Option(metavar="RxC", help="R rows of C ranks; at most 4,096 ranks, such as 64x64.")],
    high_degree: HighDegree = None,
    extreme_degree: ExtremeDegree = None,
    output: Annotated[str | None, output_option("Without it: a table on a terminal, CSV into a pipe.")] = None,
) -> None:
    """Predict the copies, balance, traffic and memory of each placement, on a grid that you need not have."""
    from rich.filesize import decimal

    from sesqui.io.writers import write_table

    check_outputs(output, inputs=[*source.inputs, *filter(None, [source.vertices])])
    graph = source.open()
    table = sesqui.plan(graph, grid, high_degree=high_degree, extreme_degree=extreme_degree)
    direction = "directed" if graph.directed else "undirected"
    title = f"Predicted for {grid} ranks: {direction}, {graph.vertex_count:,} vertices, {graph.edge_count:,} edges"

    def cells(row: dict[str, Any]) -> list[str]:
        sizes = [decimal(row[name]) for name in ("bytes_within_rows", "bytes_across_rows", "peak_bytes")]
        placement = ("*" if row["auto"] else "") + row["placement"]
        return [placement, row["routing"], f"{row['replication']:.2f}", f"{row['edge_imbalance']:.2f}", *sizes]

    if has_table_target(output):
        deliver(output, lambda target: write_table(target, table.schema, table.to_batches()))
    display.hide()
    if output:
        say(f"{title}. Wrote {output}.")
    elif not has_table_target(output):
        show_rows(title, _HEADINGS, map(cells, table.to_pylist()))
        print("\n* is auto's choice. Copies are per vertex, and memory is per rank.")
        print("Within and across are the traffic of a PageRank round, inside rows and between.")
