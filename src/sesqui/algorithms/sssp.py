"""Shortest paths from a root, over weights of at least 0.

The priority makes the engine take near vertices first, as delta-stepping does, so most scatter only once.
"""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.job import Answer, VertexOptions, engine_options, refuse_negative_weights, run_job
from sesqui.algorithms.paths import parent_column, root_number, summarise_paths, verify_paths
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.runtime.errors import InputError
from sesqui.vertex.combiners import MIN
from sesqui.vertex.engine import run_program
from sesqui.vertex.program import MODES, Program

_HEAVIEST_WEIGHT = 1e290


def _shorten(v: Any, distance: float, run: Any) -> bool:
    v.distance = distance
    return True


def _shorten_from(v: Any, offer: tuple[float, int], run: Any) -> bool:
    is_shorter = bool(offer[0] < v.distance)  # Taking an equal offer could close a cycle of zero weights.
    if is_shorter:
        v.distance, v.parent = offer
    return is_shorter


SSSP = Program(
    state={"distance": np.float64(np.inf)},
    message=np.float64,
    combine=MIN,
    monotone=True,
    modes=MODES,
    scatter=lambda v, run: v.distance,
    gather=lambda distance, weight, run: distance + weight,
    apply=_shorten,
    priority=lambda v, run: v.distance,
)
SSSP_IN_WHOLE_NUMBERS = replace(SSSP, message=np.uint32)  # Where it holds every distance, it takes half the cache.
SSSP_TREE = replace(
    SSSP,
    state={**SSSP.state, "parent": np.int64(-1)},
    message=(np.float64, np.int64),
    scatter=lambda v, run: (v.distance, v.number),
    gather=lambda sender, weight, run: (sender[0] + weight, sender[1]),
    apply=_shorten_from,
)


def sssp(graph: Graph, root: Any, *, parents: bool = False, **options: Unpack[VertexOptions]) -> Result:
    """The `distance` of each vertex, infinite where it is not reached. `parents` adds the vertex before it.

    >>> import sesqui as sq
    >>> sq.sssp(sq.from_edges([1, 2, 1], [2, 3, 3], weight=[0, 4, 5]), root=1).values.tolist()
    [0.0, 0.0, 4.0]
    """

    def compute() -> Answer:
        if not graph.weighted:
            raise InputError(f"sssp needs weights, and {graph.source.name} was opened without: pass weight=")
        refuse_negative_weights(graph, "sssp")
        if graph.shard.heaviest_weight > _HEAVIEST_WEIGHT:
            raise InputError(
                f"{graph.source.name}: sssp takes finite weights up to {_HEAVIEST_WEIGHT:g}, whose sums fit"
            )
        number = root_number(graph, root)
        program, seed = (SSSP_TREE, (0.0, number)) if parents else (SSSP, 0.0)
        is_integral = graph.shard.weight_type == np.uint8
        if not parents and is_integral and graph.shard.heaviest_weight * graph.vertex_count < 2**32 - 1:
            program = SSSP_IN_WHOLE_NUMBERS
        outcome = run_program(graph, program, seeds={number: seed}, **engine_options(options))
        distance = Column(outcome.state["distance"], unreached=np.inf)
        return Answer({"distance": distance, **parent_column(graph, outcome.state)}, outcome.stats)

    def check(plain: PlainGraph, result: Result) -> None:
        assert plain.weight is not None
        verify_paths(plain, result, root, plain.weight)

    return run_job("sssp", graph, compute, check, summarise_paths, **options)
