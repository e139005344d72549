"""The planner: what each placement and routing would cost on a grid of ranks, predicted on one machine."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pyarrow as pa

from sesqui.graph.edge_list import EdgeList
from sesqui.graph.forecast import Forecast, Forecaster, choose_arrangement
from sesqui.graph.graph import Graph
from sesqui.partitioning.placement import Degrees
from sesqui.partitioning.policies import ROUTINGS, ArrangementOptions
from sesqui.runtime.errors import InputError
from sesqui.runtime.grid import Grid
from sesqui.runtime.progress import activity

MOST_RANKS = 64 * 64
_SAMPLED_EDGES = 1 << 22

# Fitted to the peaks of real PageRank runs; docs/placements.md compares the two.
_BYTES_OF_A_PROCESS = 245e6
_BYTES_PER_EDGE = 16
_BYTES_PER_COPY = 50
_BYTES_PER_MET_ID = 35


def plan(
    graph: Graph, grid: str | tuple[int, int], *, threads: int | None = None, **options: Unpack[ArrangementOptions]
) -> pa.Table:
    """A row for each placement and routing on `grid`, which has up to 4,096 ranks. No rank is started.

    The bytes are those of one PageRank round, summed over all ranks, and the memory is the largest rank's peak.
    `auto` marks the row that a run with the same options would take.

    >>> import sesqui as sq
    >>> sq.plan(sq.from_edges([1, 2], [2, 3]), "2x2")["placement"].unique().to_pylist()
    ['1d', 'hybrid-cut', '1.5d']
    """
    ranks = Grid.parse(grid, most_ranks=MOST_RANKS)
    if graph.cluster.size > 1:
        raise InputError("a plan is made in one process: open the graph without comm")
    allowed = replace(graph.arrangement, **options)
    routings = ROUTINGS if allowed.routing == "auto" else [allowed.routing]
    with graph.in_use(threads):
        edges = graph.edge_list()
        with activity("Planning"):
            degrees = edges.degrees(graph.directed)
            placement, routing = choose_arrangement(edges, graph.directed, degrees, allowed, ranks)
            forecaster = Forecaster(edges, graph.directed, degrees, _SAMPLED_EDGES, holds_every_edge=True)
            placements = [placement] if allowed.follows_a_partition else allowed.placements(ranks)
            forecasts = [row for one in placements for row in forecaster.forecasts(one, routings, ranks)]
    met_ids = _ids_met_while_reading(degrees, graph.directed, ranks)
    return pa.Table.from_pylist(
        [
            {
                "placement": forecast.placement.name,
                "routing": forecast.routing,
                "replication": forecast.copies.sum() / graph.vertex_count if graph.vertex_count else 1.0,
                "edge_imbalance": forecast.edges.max() / forecast.edges.mean() if forecast.edges.any() else 1.0,
                "bytes_within_rows": round(forecast.within_rows),
                "bytes_across_rows": round(forecast.across_rows),
                "peak_bytes": _peak_bytes(forecast, edges, met_ids),
                "auto": (forecast.placement.name, forecast.routing) == (placement.name, routing),
            }
            for forecast in forecasts
        ]
    )


def _ids_met_while_reading(degrees: Degrees, directed: bool, grid: Grid) -> float:
    """By one rank, if the rows are in no order."""
    ends = degrees.outward + degrees.inward if directed else degrees.outward
    return float(np.sum(1 - (1 - 1 / grid.size) ** ends))


def _peak_bytes(forecast: Forecast, edges: EdgeList, met_ids: float) -> int:
    weight_bytes = 0 if edges.held_weight_type is None else edges.held_weight_type.itemsize
    by_rank = forecast.edges * (_BYTES_PER_EDGE + 2 * weight_bytes) + forecast.copies * _BYTES_PER_COPY
    return round(_BYTES_OF_A_PROCESS + met_ids * _BYTES_PER_MET_ID + float(by_rank.max()))
