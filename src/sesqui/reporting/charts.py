"""The charts of the time, the graph, the rounds and the answer. Each gives None where it does not apply."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from sesqui.graph.trace import DIRECTIONS, EDGES, FIRST_DIRECTION, VERTICES
from sesqui.reporting.drawing import (
    BLUE,
    COLOURS,
    FAINT,
    INK,
    MOST_BARS,
    ORANGE,
    RED,
    Chart,
    add_bars,
    add_legend,
    add_numbered_bars,
    counting,
    logarithmic,
    new_figure,
    short,
)
from sesqui.reporting.findings import duration
from sesqui.reporting.record import Histogram, Record, rounds_of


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
    caption = "Compile includes loading kernels from the cache. Read and build include earlier calls on this graph."
    return Chart(
        "Time by phase",
        figure,
        caption + " Each is the slowest rank's, so their sum may exceed the wall time." * (record.grid.size > 1),
    )


def _plot_histograms(histograms: dict[str, Histogram], of: str, counted: str) -> tuple[Figure, Any]:
    """Cumulative, so that the heights are whole counts and a power law is a straight line."""
    figure, (axes,) = new_figure()
    for at, (name, (bounds, counts, _, _)) in enumerate(histograms.items()):
        values, at_least = bounds[:-1], np.cumsum(counts[::-1])[::-1]
        look = {"color": COLOURS[at % len(COLOURS)], "marker": "o", "markersize": 3.5, "linewidth": 1.2}
        axes.plot(values, at_least, markevery=(counts > 0).tolist() or None, label=name, **look)
    logarithmic(axes, "x", 0.8, 1.5 * max(2, *(one.largest for one in histograms.values())))
    logarithmic(axes, "y", 0.7, 2 * max(1, *(one.counts.sum() for one in histograms.values())))
    axes.set(xlabel=of, ylabel=f"{counted} of at least this {of}")
    return figure, axes


def degrees(record: Record) -> Chart:
    figure, axes = _plot_histograms(record.degrees, "degree", "vertices")
    caption = " ".join(
        f"The largest {name} is {one.largest:,}"
        + (f"; it is 0 for {one.zeros:,} of the vertices." if one.zeros else ".")
        for name, one in record.degrees.items()
    )
    caption += f" Repeated edges count {'once' if record.has_merged_repeats else 'each time'}."
    if (classes := record.classes) is None:
        caption += " One rank has no classes of degree."
    else:
        has_run, bounds = classes.name == record.stats["placement"], classes.target_bounds
        axes.set_xlim(right=max(axes.get_xlim()[1], 2 * bounds[-1]))
        for name, bound, dashes in zip(("high", "extreme"), bounds, ("--", ":"), strict=False):
            label = f"{name}: above {bound:,}"
            axes.axvline(bound + 0.5, color=RED if has_run else FAINT, linewidth=1.2, linestyle=dashes, label=label)
        caption += (
            f" The lines are the thresholds of {classes.name}{'' if has_run else ', which this run did not use'}."
        )
    add_legend(figure)
    return Chart("Degree distribution", figure, caption)


def frontier(record: Record) -> Chart | None:
    if record.log is None:
        return None
    bounds, rows = rounds_of(record.log)
    widths, taken = np.diff(bounds), rows[:, FIRST_DIRECTION:].argmax(axis=1)
    vertices, edges = rows[:, VERTICES] / widths, rows[:, EDGES] / widths
    figure, (axes,) = new_figure()
    handles = []
    for way in np.unique(taken).tolist():
        add_bars(axes, bounds + 0.5, np.where(taken == way, vertices, 0), COLOURS[way])
        handles.append(Patch(color=COLOURS[way], label=f"active vertices: {DIRECTIONS[way]}"))
    middles, marker = bounds[:-1] + widths / 2 + 0.5, "o" if len(rows) <= MOST_BARS else ""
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
    return Chart("Frontier and direction of each round", figure, caption)


def directions_by_class(record: Record) -> Chart | None:
    if not (rounds := record.stats.get("directions_by_class", [])[:MOST_BARS]):
        return None
    labels = sorted({label for one in rounds for label in one} - {"round"})
    figure, (axes,) = new_figure()
    for way, colour in zip(DIRECTIONS, COLOURS, strict=False):
        if cells := [(one["round"], at) for one in rounds for at, name in enumerate(labels) if one.get(name) == way]:
            numbers, rows = np.array(cells).T
            axes.bar(numbers, 0.8, 0.9, rows - 0.4, color=colour, label=way)
    axes.set(xlabel="round", yticks=range(len(labels)), yticklabels=labels)
    axes.grid(False)
    counting(axes.xaxis)
    if labels:
        add_legend(figure)
    caption = f"Rank 0's choices, in {len(rounds)} rounds. E, H and R are extreme, high and regular degrees."
    return Chart("Direction of each class of edges", figure, caption)


def shrinking(record: Record) -> Chart | None:
    edges = record.stats.get("edges_by_round", [])
    if len(edges) < (2 if record.grid.size == 1 else 1):
        return None
    figure, (axes,) = new_figure()
    add_numbered_bars(1, axes, edges, BLUE)
    counting(axes.yaxis)
    axes.set(xlabel="round", ylabel="edges at its start", ylim=(0, 1.25 * max(*edges, 1)))
    if len(edges) <= 12:
        for at, (count, ranks) in enumerate(zip(edges, record.stats["working_ranks_by_round"], strict=True), 1):
            label = short(count) + f"\n{ranks} rank{'s' * (ranks > 1)}" * (record.grid.size > 1)
            axes.annotate(label, (at, count), (0, 3), textcoords="offset points", ha="center", color=INK, size=8)
    caption = f"From {edges[0]:,} edges to {edges[-1]:,}." if len(edges) > 1 else "One round was enough."
    if record.grid.size > 1:
        caption += f" Fewer ranks work once each would hold under {record.stats['min_edges']:,} (--min-edges)."
    return Chart("Shrinking of the edges", figure, caption)


def group_sizes(record: Record) -> Chart | None:
    if not record.groups:
        return None
    figure, _ = _plot_histograms(record.groups, "size", record.kind_of_groups)
    add_legend(figure)
    caption = " ".join(
        f"{name}: " * (len(record.groups) > 1)
        + f"{one.counts.sum():,} in all; the largest holds {one.largest:,} vertices."
        for name, one in record.groups.items()
    )
    return Chart(f"Sizes of the {record.kind_of_groups}", figure, caption)


def part_sizes(record: Record) -> Chart | None:
    if "halos" not in record.stats:
        return None
    figure, panels = new_figure(2)
    for axes, key, title in zip(panels, ("sizes", "halos"), ("vertices", "halo"), strict=True):
        add_numbered_bars(0, axes, record.stats[key], BLUE)
        counting(axes.yaxis)
        axes.set(title=title, xlabel="part")
    return Chart("Sizes of the parts", figure, "A part's halo is the vertices of other parts that have an edge to it.")
