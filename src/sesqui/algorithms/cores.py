"""Core numbers of the simple undirected graph, by peeling.

Stage k removes the vertices that have at most k neighbours left, and those that this leaves with as few. The order
within a stage does not matter, so the program runs in any mode.
"""

from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.job import Answer, VertexOptions, engine_options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.vertex.combiners import SUM
from sesqui.vertex.engine import run_program
from sesqui.vertex.modes import suits_async
from sesqui.vertex.program import MODES, Program


def _lose_neighbours(v: Any, count: int, run: Any) -> bool:
    v.lost += count
    is_removed = bool(v.out_degree - v.lost <= run.stage)
    if is_removed:
        v.core = run.stage
    return is_removed


CORES = Program(
    state={"core": np.int32(-1), "lost": np.uint32(0)},
    outputs=("core",),
    form="simple undirected",
    message=None,
    contribution=np.uint32,
    combine=SUM,
    in_stages=True,
    modes=MODES,
    init=lambda v, run: _lose_neighbours(v, 0, run),
    scatter=lambda v, run: None,
    gather=lambda message, weight, run: 1,
    apply=_lose_neighbours,
    settled=lambda v, run: v.core >= 0,
)


def cores(graph: Graph, **options: Unpack[VertexOptions]) -> Result:
    """The `core` of each vertex: the largest k for which it is in a subgraph whose degrees are all at least k.

    >>> import sesqui as sq
    >>> sq.cores(sq.from_edges([1, 2, 3, 3], [2, 3, 1, 4])).values.tolist()
    [2, 2, 2, 1]
    """

    def compute() -> Answer:
        settings = engine_options(options)
        if settings["mode"] == "auto" and suits_async(graph.view(CORES.form)):  # No mode changes a core number.
            settings["mode"] = "async"
        outcome = run_program(graph, CORES, **settings)
        return Answer({"core": Column(outcome.state["core"])}, outcome.stats)

    return run_job("cores", graph, compute, _verify, _summarise, **options)


def _summarise(result: Result) -> dict[str, Any]:
    largest = result.cluster.reduce(int(result.values.max(initial=0)), "max")
    return {"largest core": largest, "vertices in it": result.cluster.reduce(int((result.values == largest).sum()))}


def _verify(plain: PlainGraph, result: Result) -> None:
    """Each claimed core has the degrees that it needs, and the vertices of each level can be peeled off."""
    core, count = result.values, len(result)
    src, dst = plain.distinct_edges(undirected=True)
    is_support = core[dst] >= core[src]
    left = np.bincount(src[is_support], minlength=count)
    plain.require((left >= core) & (core >= 0), "it has too few neighbours for its core")
    is_level = core[dst] == core[src]
    starts, neighbours = np.searchsorted(src[is_level], np.arange(count + 1)), dst[is_level]
    is_peeled = left <= core
    peeled = np.flatnonzero(is_peeled)
    while len(peeled):
        degrees = starts[peeled + 1] - starts[peeled]
        reached = neighbours[np.repeat(starts[peeled + 1] - np.cumsum(degrees), degrees) + np.arange(degrees.sum())]
        np.subtract.at(left, reached, 1)
        peeled = np.unique(reached[(left[reached] <= core[reached]) & ~is_peeled[reached]])
        is_peeled[peeled] = True
    plain.require(is_peeled, "it is in a higher core")
