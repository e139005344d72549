"""The charts that compare ranks. On one rank they give None."""

import numpy as np
from matplotlib.ticker import FuncFormatter

from sesqui.reporting.drawing import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Chart,
    add_legend,
    add_numbered_bars,
    counting,
    new_figure,
    short,
)
from sesqui.reporting.record import Record

_MOST_LABELLED_RANKS = 6


def load(record: Record) -> Chart | None:
    if record.grid.size == 1:
        return None
    traces = record.traces
    edges = record.stats.get("edges_by_rank") or [trace.edges_read for trace in traces]
    figure, (held, time, memory) = new_figure(3)
    add_numbered_bars(0, held, edges, BLUE)
    held.axhline(np.mean(edges), color=INK, linewidth=1, linestyle="--")
    counting(held.yaxis)
    add_numbered_bars(0, time, [trace.elapsed for trace in traces], GREY, label="exchanging or waiting")
    add_numbered_bars(0, time, [max(0, trace.elapsed - trace.waited) for trace in traces], ORANGE, label="working")
    add_numbered_bars(0, memory, [trace.peak_bytes for trace in traces], BLUE)
    memory.yaxis.set_major_formatter(FuncFormatter(short))
    of_edges = "edges held" if "edges_by_rank" in record.stats else "edges read"
    for axes, title in zip((held, time, memory), (of_edges, "seconds", "peak bytes"), strict=True):
        axes.set(title=title, xlabel="rank")
    add_legend(figure)
    caption = "The dashed line is the mean. The rank that waits least is the one that the others wait for."
    return Chart("Load per rank", figure, caption)


def traffic(record: Record) -> Chart | None:
    if (size := record.grid.size) == 1:
        return None
    sent = np.array([trace.sent for trace in record.traces])
    matrices = {"the whole run": sent}
    if record.traces[0].sent_in_rounds is not None:
        in_rounds = np.array([trace.sent_in_rounds for trace in record.traces])
        matrices = {"in the rounds": in_rounds, "reading, building and the answer": sent - in_rounds}
    figure, panels = new_figure(len(matrices))
    for axes, (name, matrix) in zip(panels, matrices.items(), strict=True):
        most = max(matrix.max(), 1)
        image = axes.imshow(matrix, cmap="Blues", vmin=0, vmax=most, interpolation="none")
        axes.set(title=f"{name}: {short(matrix.sum())}", xlabel="to rank", ylabel="from rank")
        axes.grid(False)
        counting(axes.xaxis)
        counting(axes.yaxis)
        if size > _MOST_LABELLED_RANKS:
            figure.colorbar(image, format=FuncFormatter(short), shrink=0.8)
            continue
        for source, target in zip(*np.nonzero(matrix), strict=True):
            colour = "white" if matrix[source, target] > 0.6 * most else INK
            axes.text(target, source, short(matrix[source, target]), ha="center", va="center", color=colour, size=8)
    across = sent[record.grid.row_of[:, None] != record.grid.row_of].sum()
    caption = "Bytes sent."
    if record.grid.rows > 1:
        caption += f" {across / max(sent.sum(), 1):.0%} crossed between the rows of the {record.grid} grid."
    return Chart("Traffic between ranks", figure, caption)
