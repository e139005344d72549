"""Breadth-first search: the number of hops from a root, along out-edges.

Any message of a round is as good as another and a reached vertex is settled, so in the wide middle levels the
engine pulls, and stops at each vertex's first active neighbour.
"""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.job import Answer, VertexOptions, engine_options, run_job
from sesqui.algorithms.paths import parent_column, root_number, summarise_paths, verify_paths
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.vertex.combiners import ANY, MIN
from sesqui.vertex.engine import run_program
from sesqui.vertex.modes import choose_mode
from sesqui.vertex.program import MODES, Program


def _reach(v: Any, _: Any, run: Any) -> bool:
    v.depth = run.round
    return True


def _reach_from(v: Any, parent: int, run: Any) -> bool:
    v.parent = parent
    return _reach(v, parent, run)


BFS = Program(
    state={"depth": np.int32(-1)},
    message=None,
    combine=ANY,
    scatter=lambda v, run: None,
    apply=_reach,
    settled=lambda v, run: v.depth >= 0,
)
BFS_TREE = replace(
    BFS,
    state={**BFS.state, "parent": np.int64(-1)},
    message=np.int64,
    scatter=lambda v, run: v.number,
    apply=_reach_from,
)


def _shorten(v: Any, depth: int, run: Any) -> bool:
    v.depth = depth
    return True


def _shorten_from(v: Any, offer: tuple[int, int], run: Any) -> bool:
    is_shorter = bool(offer[0] != v.depth)
    v.depth, v.parent = offer
    return is_shorter


# Where ranks are not in step, the first message to arrive may not have come the shortest way.
HOPS = Program(
    state=BFS.state,
    message=np.int32,
    combine=MIN,
    monotone=True,
    modes=MODES,
    scatter=lambda v, run: v.depth + 1,
    apply=_shorten,
    priority=lambda v, run: v.depth,
)
HOPS_TREE = replace(
    HOPS,
    state=BFS_TREE.state,
    message=(np.int32, np.int64),
    scatter=lambda v, run: (v.depth + 1, v.number),
    apply=_shorten_from,
)


def bfs(graph: Graph, root: Any, *, parents: bool = False, **options: Unpack[VertexOptions]) -> Result:
    """The `depth` of each vertex, -1 where it is not reached. `parents` adds the vertex before it on a path.

    >>> import sesqui as sq
    >>> sq.bfs(sq.from_edges([1, 2, 4], [2, 3, 3]), root=1).values.tolist()
    [0, 1, 2, -1]
    """

    def compute() -> Answer:
        number = root_number(graph, root)
        seed: Any
        if choose_mode(HOPS, graph.shard, engine_options(options)["mode"], has_round_limit=False) == "sync":
            program, seed = (BFS_TREE, number) if parents else (BFS, None)
        else:
            program, seed = (HOPS_TREE, (0, number)) if parents else (HOPS, 0)
        outcome = run_program(graph, program, seeds={number: seed}, **engine_options(options))
        depth = Column(outcome.state["depth"], unreached=-1)
        return Answer({"depth": depth, **parent_column(graph, outcome.state)}, outcome.stats)

    check = partial(verify_paths, root_id=root, lengths=1.0)
    return run_job("bfs", graph, compute, check, summarise_paths, **options)
