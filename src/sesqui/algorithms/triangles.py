"""Triangles of the simple undirected graph: direction, loops and repeated edges are ignored.

Each triangle is found once, from its middle vertex in order of degree, so that no hub's row is ever scanned.
"""

from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.job import Answer, Options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import VerificationError
from sesqui.runtime.jit import kernel
from sesqui.subgraph.options import require_sync
from sesqui.subgraph.triangles.periphery import count_triangles

_EDGES_PER_CALL = 1 << 16


def triangles(graph: Graph, *, min_edges: int | None = None, mode: str = "auto", **options: Unpack[Options]) -> Result:
    """How many `triangles` each vertex is a corner of.

    >>> import sesqui as sq
    >>> sq.triangles(sq.from_edges([1, 2, 3, 3], [2, 3, 1, 4])).values.tolist()
    [1, 1, 1, 0]
    """
    require_sync("triangles", mode, options)

    def compute() -> Answer:
        counts = count_triangles(graph, min_edges, by_vertex=True)
        assert counts.credit is not None
        return Answer({"triangles": Column(counts.credit)}, counts.rounds.stats | {"triangles": counts.total})

    def verify(plain: PlainGraph, result: Result) -> None:
        links, _ = links_among_neighbours(plain, by_direction=False)
        plain.require(2 * result.values == links, "it has another number of triangles")

    return run_job("triangles", graph, compute, verify, _summarise, **options)


def triangle_count(
    graph: Graph, *, min_edges: int | None = None, mode: str = "auto", **options: Unpack[Options]
) -> int:
    """How many triangles the graph has. Every rank gets the total.

    >>> import sesqui as sq
    >>> sq.triangle_count(sq.from_edges([1, 1, 2, 2, 3], [2, 2, 1, 3, 1]))
    1
    """
    return int(triangle_total(graph, min_edges=min_edges, mode=mode, **options).stats["triangles"])


def triangle_total(
    graph: Graph, *, min_edges: int | None = None, mode: str = "auto", **options: Unpack[Options]
) -> Result:
    """`triangle_count` as a table of one row, with the stats of the run."""
    require_sync("triangle_count", mode, options)

    def compute() -> Answer:
        counts = count_triangles(graph, min_edges, by_vertex=False)
        rows = np.array([counts.total] if graph.cluster.rank == 0 else [], np.int64)
        return Answer({"triangles": Column(rows)}, counts.rounds.stats | {"triangles": counts.total}, keys={})

    def verify(plain: PlainGraph, result: Result) -> None:
        total = int(links_among_neighbours(plain, by_direction=False)[0].sum()) // 6
        if result.values[0] != total:
            raise VerificationError(f"the graph has {total:,} triangles, not {result.values[0]:,}")

    return run_job("triangle_count", graph, compute, verify, _summarise, **options)


def _summarise(result: Result) -> dict[str, Any]:
    return {"direction": "ignored", "triangles": result.stats["triangles"]}


@kernel
def _merge_rows(start: int, stop: int, src: Array, dst: Array, ways: Array, offsets: Array, links: Array) -> None:
    for edge in range(start, stop):
        one, other = offsets[src[edge]], offsets[dst[edge]]
        while one < offsets[src[edge] + 1] and other < offsets[dst[edge] + 1]:
            if dst[one] == dst[other]:
                links[src[edge]] += ways[other]
                links[dst[edge]] += ways[one]
                links[dst[one]] += ways[edge]
            one, other = one + (dst[one] <= dst[other]), other + (dst[other] <= dst[one])


def links_among_neighbours(plain: PlainGraph, by_direction: bool) -> tuple[Array, Array]:
    """For verifiers: how many directed edges join two neighbours of each vertex, and how many neighbours it has.

    Unless `by_direction`, every edge counts as running both ways. It merges sorted rows, on one thread.
    """
    size, (src, dst) = len(plain.ids), plain.distinct_edges(undirected=False)
    busy = np.bincount(np.append(src, dst), minlength=size)
    rises = (busy[src] < busy[dst]) | ((busy[src] == busy[dst]) & (src < dst))
    pairs, ways = np.unique(np.where(rises, src * size + dst, dst * size + src), return_counts=True)
    src, dst = np.divmod(pairs, size)
    offsets, links = np.searchsorted(src, np.arange(size + 1)), np.zeros(size, np.int64)
    ways = ways if by_direction else np.full_like(ways, 2)
    for start in range(0, len(src), _EDGES_PER_CALL):
        _merge_rows(start, min(start + _EDGES_PER_CALL, len(src)), src, dst, ways, offsets, links)
    return links, np.bincount(np.append(src, dst), minlength=size)
