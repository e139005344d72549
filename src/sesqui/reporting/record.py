"""Gathering all that a report shows. Its size depends on the ranks alone, and not on the graph."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sesqui.algorithms.groups import group_sizes
from sesqui.graph.describing import streamed_counts
from sesqui.graph.graph import Graph
from sesqui.graph.result import Result
from sesqui.graph.trace import RoundLog, Trace
from sesqui.partitioning.placement import Placement
from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.grid import Grid

_TOP_ROWS = 10
_BINS_PER_DOUBLING = 4
_VALUES_AT_A_TIME = 1 << 20
_GROUPS = {
    "components": "components",
    "strong_components": "components",
    "leiden": "communities",
    "label-propagation": "communities",
}
_WITHOUT_A_TOP = (*_GROUPS, "partition", "independent_set", "triangle_count")


class Histogram(NamedTuple):
    """Of whole numbers, in bins that grow geometrically."""

    bounds: Array
    """From 1 up; a bin holds its lower bound and not its upper."""
    counts: Array
    zeros: int
    largest: int


@dataclass(frozen=True)
class Record:
    stats: dict[str, Any]
    source: str
    understood: dict[str, str]
    summary: dict[str, Any]
    degrees: dict[str, Histogram]
    has_merged_repeats: bool
    classes: Placement | None
    """The placement whose thresholds to draw: the one that ran, or else 1.5d. None on one rank."""
    grid: Grid
    traces: list[Trace]
    log: RoundLog | None
    """The sum over all ranks."""
    groups: dict[str, Histogram]
    """The sizes, by column."""
    kind_of_groups: str
    top_columns: list[str]
    top: list[tuple[Any, ...]]


def gather_record(graph: Graph, result: Result) -> Record | None:
    """Collective. None on all ranks but the first."""
    assert result.trace is not None
    cluster, algorithm = graph.cluster, result.stats["algorithm"]
    degrees = {name: _histogram(cluster, values) for name, values in _degrees(graph).items()}
    groups = {name: _histogram(cluster, group_sizes(result, name)) for name in result.label_numbers}
    top = [] if algorithm in _WITHOUT_A_TOP else result.top(_TOP_ROWS)
    summary, traces = result.summary(), cluster.gather_at_root(result.trace)
    if traces is None:
        return None
    return Record(
        stats=result.stats,
        source=graph.source.name,
        understood=graph.source.describe(),
        summary=summary,
        degrees=degrees,
        has_merged_repeats=graph.is_built and not graph.weighted,
        classes=_placement_with_classes(result.trace, result.stats["placement"], cluster.grid),
        grid=cluster.grid,
        traces=traces,
        log=_summed([trace.log for trace in traces if trace.log is not None and trace.log.rounds]),
        groups=groups,
        kind_of_groups=_GROUPS.get(algorithm, ""),
        top_columns=result.column_names[: len(top[0])] if top else [],
        top=top,
    )


def _degrees(graph: Graph) -> dict[str, Array]:
    """From whatever the graph holds already."""
    if graph.is_built:
        outward, inward = graph.shard.out_degrees, graph.shard.in_degrees
    elif graph.is_read:
        outward, inward = graph.edge_list().degrees(graph.directed)
    else:
        outward, inward, _, _ = streamed_counts(graph)
    return {"out-degree": outward, "in-degree": inward} if graph.directed else {"degree": outward}


def _histogram(cluster: Cluster, values: Array) -> Histogram:
    largest = int(cluster.reduce(int(values.max(initial=0)), "max"))
    steps = np.arange(_BINS_PER_DOUBLING * largest.bit_length() + 1)
    growing = np.ceil(2 ** (steps / _BINS_PER_DOUBLING)).astype(np.int64)
    bounds = np.union1d(growing[growing < largest], [max(largest, 1), largest + 1])
    counts = np.zeros(len(bounds), np.int64)
    for start in range(0, len(values), _VALUES_AT_A_TIME):
        bins = np.searchsorted(bounds, values[start : start + _VALUES_AT_A_TIME], "right")
        counts += np.bincount(bins, minlength=len(bounds))
    counts = cluster.reduce(counts)
    return Histogram(bounds, counts[1:], int(counts[0]), largest)


def _placement_with_classes(trace: Trace, ran: str, grid: Grid) -> Placement | None:
    if grid.size == 1:
        return None
    return replace(trace.arrangement, placement=ran if ran == "hybrid-cut" else "1.5d").placements(grid)[0]


def _summed(logs: list[RoundLog]) -> RoundLog | None:
    if not logs:
        return None
    longest, *others = sorted(deepcopy(logs), key=lambda log: -log.rounds)
    for log in others:
        log.widen(longest.shift)
        longest.rows += log.rows
    return longest


def rounds_of(log: RoundLog) -> tuple[Array, Array]:
    """The bounds of the rows that are in use, counting rounds from 0, and those rows."""
    bounds = np.append(np.arange(0, log.rounds, 1 << log.shift), log.rounds)
    return bounds, log.rows[: len(bounds) - 1]
