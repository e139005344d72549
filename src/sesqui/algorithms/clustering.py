"""The local clustering coefficient: the fraction of the pairs of a vertex's neighbours that are linked."""

from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.job import Answer, Options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.algorithms.triangles import links_among_neighbours
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.subgraph.options import require_sync
from sesqui.subgraph.triangles.periphery import count_triangles


def clustering(
    graph: Graph,
    *,
    by_direction: bool = False,
    min_edges: int | None = None,
    mode: str = "auto",
    **options: Unpack[Options],
) -> Result:
    """The `clustering` of each vertex in the simple undirected graph; 0 where it has fewer than two neighbours.

    `by_direction` gives Graphalytics' LCC of a directed graph: neighbours are still those of either direction, but
    a pair of them is fully linked only by an edge each way.

    >>> import sesqui as sq
    >>> cycle = sq.from_edges([1, 2, 3], [2, 3, 1])
    >>> sq.clustering(cycle).values.tolist(), sq.clustering(cycle, by_direction=True).values.tolist()
    ([1.0, 1.0, 1.0], [0.5, 0.5, 0.5])
    """
    require_sync("clustering", mode, options)

    def compute() -> Answer:
        counts_directions = by_direction and graph.directed
        total, credit, degrees, rounds = count_triangles(graph, min_edges, True, counts_directions)
        assert credit is not None
        assert degrees is not None
        fractions = credit * (1 if counts_directions else 2) / np.maximum(degrees * (degrees - 1.0), 1)
        return Answer({"clustering": Column(fractions)}, rounds.stats | {"triangles": total})

    def verify(plain: PlainGraph, result: Result) -> None:
        links, degrees = links_among_neighbours(plain, by_direction)
        is_right = np.isclose(result.values * degrees * (degrees - 1), links, rtol=1e-12, atol=0)
        plain.require(
            np.where(degrees < 2, result.values == 0, is_right), "its neighbours have another number of links"
        )

    def summarise(result: Result) -> dict[str, Any]:
        mean = result.cluster.reduce(float(result.values.sum())) / max(1, result.stats["vertices"])
        direction = {} if by_direction else {"direction": "ignored"}
        return direction | {"triangles": result.stats["triangles"], "mean clustering": mean}

    return run_job("clustering", graph, compute, verify, summarise, **options)
