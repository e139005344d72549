"""The charts. Each gives None where it does not apply."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter

from sesqui.graph.trace import DIRECTIONS, EDGES, FIRST_DIRECTION, VERTICES
from sesqui.reporting.drawing import (
    BLUE,
    COLOURS,
    FAINT,
    GREY,
    INK,
    ORANGE,
    RED,
    add_legend,
    counting,
    logarithmic,
    new_figure,
    short,
)
from sesqui.reporting.findings import duration
from sesqui.reporting.record import Histogram, Record, rounds_of
from sesqui.runtime.arrays import Array

_MOST_BARS = 64
_MOST_LABELLED_RANKS = 6


class Chart(NamedTuple):
    title: str
    figure: Figure
    caption: str


def time_by_phase(record: Record) -> Chart:
    seconds = record.stats["seconds"]
    figure, (axes,) = new_figure()
    total, longest = sum(seconds.values()) or 1, max(seconds.values())
    bars = axes.barh(list(seconds), list(seconds.values()), 0.6, color=BLUE)
    bars[list(seconds.values()).index(longest)].set_color(ORANGE)
    axes.bar_label(bars, [f"{duration(one)}  ({one / total:.0%})" for one in seconds.values()], padding=4, color=INK)
    axes.set(xlabel="seconds", xlim=(0, 1.3 * longest or 1))
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    caption = "Compile includes loading kernels from the cache. Read and build are all that the graph has had so far."
    return Chart("Time by phase", figure, caption + " Each is the slowest rank's." * (record.grid.size > 1))


def _plot_histograms(histograms: dict[str, Histogram], of: str, counted: str) -> tuple[Figure, Any]:
    """A bin's count is divided by its width, so that a power law is a straight line."""
    figure, (axes,) = new_figure()
    heights = [1.0]
    for at, (name, (bounds, counts, _, _)) in enumerate(histograms.items()):
        middles, each = np.sqrt(bounds[:-1] * (bounds[1:] - 1.0))[counts > 0], (counts / np.diff(bounds))[counts > 0]
        colour = COLOURS[at % len(COLOURS)]
        axes.plot(middles, each, "os"[at % 2], markersize=4.5, color=colour, alpha=0.8, markeredgewidth=0, label=name)
        heights += each.tolist()
    logarithmic(axes, "x", 0.8, 1.5 * max(2, *(one.largest for one in histograms.values())))
    logarithmic(axes, "y", min(heights) / 1.8, max(heights) * 2.5)
    axes.set(xlabel=of, ylabel=f"{counted} of each {of}")
    if len(histograms) > 1:
        add_legend(figure)
    return figure, axes


def degrees(record: Record) -> Chart:
    figure, axes = _plot_histograms(record.degrees, "degree", "vertices")
    caption = " ".join(
        f"The largest {name} is {one.largest:,}" + (f"; it is 0 for {one.zeros:,}." if one.zeros else ".")
        for name, one in record.degrees.items()
    )
    caption += f" Repeated edges count {'once' if record.has_merged_repeats else 'each time'}."
    if (classes := record.classes) is None:
        return Chart("Degree distribution", figure, f"{caption} One rank has no classes of degree.")
    has_run = classes.name == record.stats["placement"]
    colour, bounds = RED if has_run else FAINT, classes.target_bounds
    axes.set_xlim(right=max(axes.get_xlim()[1], 2 * bounds[-1]))
    for name, bound, height in zip(("high", "extreme"), bounds, (0.96, 0.88), strict=False):
        axes.axvline(bound + 0.5, color=colour, linewidth=1, linestyle="--" if has_run else ":")
        axes.text(bound + 0.5, height, f" {name}: above {bound:,}", color=colour, transform=axes.get_xaxis_transform())
    lines = f"the thresholds of {classes.name}" + ("" if has_run else ", which this run did not use")
    return Chart("Degree distribution", figure, f"{caption} The lines are {lines}.")


def frontier(record: Record) -> Chart | None:
    if record.log is None:
        return None
    bounds, rows = rounds_of(record.log)
    widths, taken = np.diff(bounds), rows[:, FIRST_DIRECTION:].argmax(axis=1)
    vertices, edges = rows[:, VERTICES] / widths, rows[:, EDGES] / widths
    figure, (axes,) = new_figure()
    handles = []
    for way in np.unique(taken).tolist():
        _bars(axes, bounds + 0.5, np.where(taken == way, vertices, 0), COLOURS[way])
        handles.append(Patch(color=COLOURS[way], label=f"active vertices: {DIRECTIONS[way]}"))
    middles, marker = bounds[:-1] + widths / 2 + 0.5, "o" if len(rows) <= _MOST_BARS else ""
    shown = np.where(edges > 0, edges, np.nan)
    handles += axes.plot(middles, shown, color=INK, linewidth=1, marker=marker, markersize=3, label="their edges")
    logarithmic(axes, "y", 0.6, 2 * max(vertices.max(), edges.max(), 1))
    counting(axes.xaxis)
    axes.set(xlabel="round", xlim=(0.4, bounds[-1] + 0.6))
    add_legend(figure, handles)
    caption = "A push follows the active vertices' edges, a pull those of the open vertices, and a sweep all."
    if record.log.shift:
        caption += f" Each step is the mean of {1 << record.log.shift:,} rounds."
    if record.grid.size > 1:
        caption += " Ranks choose for themselves; the colour is the most common choice."
        if record.stats["mode"] != "sync":
            caption += " They were not in step, so round n sums the nth that each ran, mirrors included."
    if by_class := record.stats.get("directions_by_class"):
        pulled = sorted({name for one in by_class for name, way in one.items() if way in ("pull", "sweep")})
        caption += f" By class, {', '.join(pulled) or 'none'} pulled or swept at times, and the rest pushed."
    return Chart("Frontier and direction of each round", figure, caption)


def _bars(axes: Any, bounds: Array, heights: Any, colour: str, **settings: Any) -> None:
    """Many become one outline, which keeps the page small."""
    if len(heights) <= _MOST_BARS:
        axes.bar((bounds[:-1] + bounds[1:]) / 2, heights, 0.8, color=colour, **settings)
    else:
        axes.stairs(heights, bounds, fill=True, color=colour, **settings)


def _bars_from(first: int, axes: Any, heights: Any, colour: str, **settings: Any) -> None:
    _bars(axes, np.arange(len(heights) + 1) + first - 0.5, heights, colour, **settings)
    counting(axes.xaxis)
    axes.set_xlim(first - 0.6, first + len(heights) - 0.4)
    axes.grid(False, axis="x")


def shrinking(record: Record) -> Chart | None:
    edges = record.stats.get("edges_by_round", [])
    if len(edges) < 2:
        return None
    figure, (axes,) = new_figure()
    _bars_from(1, axes, edges, BLUE)
    counting(axes.yaxis)
    axes.set(xlabel="round", ylabel="edges at its start", ylim=(0, 1.25 * max(*edges, 1)))
    if len(edges) <= 12:
        for at, (count, ranks) in enumerate(zip(edges, record.stats["working_ranks_by_round"], strict=True), 1):
            label = short(count) + f"\n{ranks} rank{'s' * (ranks > 1)}" * (record.grid.size > 1)
            axes.annotate(label, (at, count), (0, 3), textcoords="offset points", ha="center", color=INK, size=8)
    caption = f"From {edges[0]:,} edges to {edges[-1]:,} in {len(edges):,} rounds."
    if record.grid.size > 1:
        caption += f" Fewer ranks work once each would hold under {record.stats['min_edges']:,} (--min-edges)."
    return Chart("Shrinking of the edges", figure, caption)


def load(record: Record) -> Chart | None:
    if record.grid.size == 1:
        return None
    traces = record.traces
    edges = record.stats.get("edges_by_rank") or [trace.edges_read for trace in traces]
    figure, (held, time, memory) = new_figure(3)
    _bars_from(0, held, edges, BLUE)
    held.axhline(np.mean(edges), color=INK, linewidth=1, linestyle="--")
    counting(held.yaxis)
    _bars_from(0, time, [trace.elapsed for trace in traces], GREY, label="exchanging or waiting")
    _bars_from(0, time, [max(0, trace.elapsed - trace.waited) for trace in traces], ORANGE, label="working")
    _bars_from(0, memory, [trace.peak_bytes for trace in traces], BLUE)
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
    caption = f"Bytes sent. {across / max(sent.sum(), 1):.0%} crossed between the rows of the {record.grid} grid."
    return Chart("Traffic between ranks", figure, caption)


def group_sizes(record: Record) -> Chart | None:
    if not record.groups:
        return None
    figure, _ = _plot_histograms(record.groups, "size", record.kind_of_groups)
    vertices = max(record.stats["vertices"], 1)
    caption = " ".join(
        f"{name}: " * (len(record.groups) > 1)
        + f"{one.counts.sum():,} in all; the largest holds {one.largest / vertices:.1%} of the vertices."
        for name, one in record.groups.items()
    )
    return Chart(f"Sizes of the {record.kind_of_groups}", figure, caption)


def part_sizes(record: Record) -> Chart | None:
    if "halos" not in record.stats:
        return None
    figure, panels = new_figure(2)
    for axes, key, title in zip(panels, ("sizes", "halos"), ("vertices", "halo"), strict=True):
        _bars_from(0, axes, record.stats[key], BLUE)
        counting(axes.yaxis)
        axes.set(title=title, xlabel="part")
    return Chart("Sizes of the parts", figure, "A part's halo is the vertices of other parts that have an edge to it.")


CHARTS = (time_by_phase, degrees, frontier, shrinking, load, traffic, group_sizes, part_sizes)
