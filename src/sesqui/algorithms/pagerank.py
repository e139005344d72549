"""PageRank by power iteration, in float64. The rank of dangling vertices follows the teleport vector.

Every vertex is active in every round, so a round is one sweep over the tiles.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from numbers import Integral, Real
from os import PathLike
from typing import Any, TypeAlias, Unpack

import numpy as np

from sesqui.algorithms.job import (
    Answer,
    VertexOptions,
    check_round_limit,
    engine_options,
    refuse_negative_weights,
    run_job,
)
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.io.arrow import as_numpy
from sesqui.io.tables import read_vertex_values
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError, VerificationError
from sesqui.vertex.combiners import SUM
from sesqui.vertex.engine import run_program
from sesqui.vertex.modes import suits_hybrid
from sesqui.vertex.program import MODES, Program

Personalization: TypeAlias = Iterable[Any] | Mapping[Any, float] | PathLike[str]


def _start(v: Any, run: Any) -> bool:
    return _take_rank(v, v.teleport, run)


def _update(v: Any, total: float, run: Any) -> bool:
    return _move_to(v, run.damping * total + (1 - run.damping + run.damping * run.last.dangling) * v.teleport, run)


def _move_to(v: Any, rank: float, run: Any) -> bool:
    if run.round >= run.first_check:
        run.sums.moved += abs(rank - v.rank) > run.tol * max(rank, 1 / run.vertices)
    return _take_rank(v, rank, run)


def _take_rank(v: Any, rank: float, run: Any) -> bool:
    v.rank = rank
    run.sums.dangling += rank if v.out_share == 0 else 0.0
    return True


PAGERANK = Program(
    state={"rank": 0.0},
    parameters={"damping": 0.85, "tol": 1e-6, "first_check": 0},
    message=float,
    combine=SUM,
    always_active=True,
    sums=("dangling", "moved"),
    init=_start,
    scatter=lambda v, run: v.rank * v.out_share,
    gather=lambda share, weight, run: share * weight,
    apply=_update,
    halt=lambda run: run.round >= run.first_check and not run.last.moved,
)


def _start_in_place(v: Any, run: Any) -> bool:
    run.sums.mass += v.teleport
    return _start(v, run)


def _update_in_place(v: Any, total: float, run: Any) -> bool:
    """The ranks' sum drifts, so restarts follow it. What a loop feeds back would fade slowest, and is solved for."""
    restarting = (1 - run.damping) * run.last.mass + run.damping * run.last.dangling
    fed_back = run.damping * v.loop_weight * v.out_share
    rank = (run.damping * total - fed_back * v.rank + restarting * v.teleport) / (1 - fed_back)
    run.sums.mass += rank
    return _move_to(v, rank, run)


PAGERANK_IN_PLACE = replace(
    PAGERANK, modes=("hybrid",), sums=(*PAGERANK.sums, "mass"), init=_start_in_place, apply=_update_in_place
)


def _receive(v: Any, delta: float, run: Any) -> bool:
    v.rank += delta
    v.unsent += delta
    return bool(v.out_share > 0 and v.unsent > run.tol / 2 * max(v.rank, (1 - run.damping) / run.vertices))


def _send(v: Any, run: Any) -> float:
    share: float = run.damping * v.unsent * v.out_share
    v.unsent = 0.0
    return share


# With no rounds there is no sum of dangling rank. Letting it leak only scales the ranks, which is undone at the end.
PAGERANK_BY_DELTAS = Program(
    state={"rank": 0.0, "unsent": 0.0},
    outputs=("rank",),
    parameters=PAGERANK.parameters,
    message=float,
    combine=SUM,
    modes=MODES,
    init=lambda v, run: _receive(v, (1 - run.damping) * v.teleport, run),
    scatter=_send,
    gather=PAGERANK.gather,
    apply=_receive,
    priority=lambda v, run: (v.out_degree + 1) / v.unsent,
)


def pagerank(
    graph: Graph,
    *,
    damping: float = 0.85,
    tol: float = 1e-6,
    iterations: int | None = None,
    personalize: Personalization | None = None,
    **options: Unpack[VertexOptions],
) -> Result:
    """The `rank` of each vertex; the ranks sum to 1. Weights count if the graph has them.

    It runs exactly `iterations` rounds, or else until no vertex moves by more than tol x max(its rank, 1/n).
    `personalize` says where a walk restarts: a list of ids, a dict of id and weight, or the `Path` of such a table.

    >>> import sesqui as sq
    >>> sq.pagerank(sq.from_edges([0, 1], [1, 2]), personalize=[1]).values.round(4).tolist()
    [0.0, 0.5405, 0.4595]
    """
    check_round_limit("iterations", iterations)
    if not (isinstance(damping, Real) and 0 <= damping <= 1) or (damping == 1 and iterations is None):
        raise InputError(f"damping must be at least 0 and below 1, not {damping!r}")
    if iterations is not None and options.get("mode") in ("hybrid", "async"):
        raise InputError("iterations counts synchronous rounds, so it needs the mode sync or auto")
    if not (isinstance(tol, Real) and 0 < tol < math.inf):
        raise InputError(f"tol must be above 0, not {tol!r}")
    restarts = cache(lambda: None if personalize is None else _restarts(graph, personalize))

    def compute() -> Answer:
        refuse_negative_weights(graph, "pagerank")
        _refuse_extreme_weights(graph)
        mode = engine_options(options)["mode"]
        if mode == "auto" and iterations is None and suits_hybrid(graph.shard):
            mode = "hybrid"
        is_async = mode == "async"
        program = {"hybrid": PAGERANK_IN_PLACE, "async": PAGERANK_BY_DELTAS}.get(mode, PAGERANK)
        limit = None if is_async else _rounds_that_suffice(graph, damping, tol) if iterations is None else iterations
        outcome = run_program(
            graph,
            program,
            parameters={"damping": float(damping), "tol": float(tol), "first_check": int(iterations or 0)},
            inputs={"teleport": _teleport(restarts(), graph.vertex_count, graph.numbering.first, len(graph.ids))},
            rounds=limit,
            **engine_options(options),
        )
        ranks, is_sync = outcome.state["rank"], outcome.stats["mode"] == "sync"
        converged = is_async or (bool(outcome.stats["rounds"]) and not outcome.sums["moved"])
        return Answer(
            {"rank": Column(ranks if is_sync else ranks / graph.cluster.reduce(ranks.sum()))},
            outcome.stats | {"converged": converged},
        )

    def check(plain: PlainGraph, result: Result) -> None:
        _verify(plain, result.values, _teleport(restarts(), len(result), 0, len(result)), damping, tol, iterations)

    return run_job("pagerank", graph, compute, check, lambda result: {}, **options)


def _refuse_extreme_weights(graph: Graph) -> None:
    if graph.weighted:
        sums = graph.shard.out_weights
        if graph.cluster.reduce(bool(((sums > 1e300) | ((sums < 1e-300) & (sums > 0))).any())):
            raise InputError(
                f"{graph.source.name}: a vertex's out-weights must sum to 0, or to between 1e-300 and 1e300"
            )


def _rounds_that_suffice(graph: Graph, damping: float, tol: float) -> int:
    """Moves shrink by `damping` each round. Past this many rounds, only rounding error is still moving."""
    smallest_move = math.log(min(tol, 1.0)) - math.log(2 * graph.vertex_count + 2)
    return 2 + (math.ceil(smallest_move / math.log(damping)) if damping else 0)


def _teleport(restarts: tuple[Array, Array] | None, vertices: int, first: int, count: int) -> Array | float:
    """The chance of restarting at each of `count` vertices, from number `first` on."""
    if restarts is None:
        return 1 / max(1, vertices)
    numbers, chances = restarts
    is_here = (numbers >= first) & (numbers < first + count)
    return np.bincount(numbers[is_here] - first, chances[is_here], count).astype(np.float64)


def _restarts(graph: Graph, personalize: Personalization) -> tuple[Array, Array]:
    """The numbers of the vertices at which a walk restarts, and the chance of each."""
    if isinstance(personalize, PathLike):
        ids, column = read_vertex_values(personalize)
        weights = as_numpy(column).astype(np.float64)
    elif isinstance(personalize, Mapping):
        ids = list(personalize)
        weights = np.array([weight if isinstance(weight, Real) else np.nan for weight in personalize.values()], float)
    elif hasattr(personalize, "items"):
        raise InputError("personalize could mean this series' values or its index: pass .tolist() or .to_dict()")
    else:
        ids = [personalize] if isinstance(personalize, str | Integral) else list(dict.fromkeys(personalize))
        weights = np.ones(len(ids))
    if not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise InputError("personalize needs at least one id, and weights that are finite, at least 0 and not all 0")
    return graph.numbers_of(ids, "the personalised id"), weights / weights.sum()


def _verify(
    plain: PlainGraph,
    ranks: Array,
    teleport: Array | float,
    damping: float,
    tol: float,
    iterations: int | None,
) -> None:
    count, src, dst, weight = len(ranks), plain.src, plain.dst, plain.weight
    if weight is None:
        src, dst = plain.distinct_edges(undirected=False, loops=True)
        weight = np.ones(len(src))
    out_weight = np.bincount(src, weight, count)
    share = np.divide(weight, out_weight[src], out=np.zeros(len(src)), where=weight > 0)

    def step(before: Array) -> Array:
        restarting = 1 - damping + damping * before[out_weight == 0].sum()
        return np.asarray(damping * np.bincount(dst, before[src] * share, count) + restarting * teleport)

    if iterations is None:
        # The last round moved the ranks by at most 2 tol in all, and each round moves them less.
        if not (moved := np.abs(step(ranks) - ranks).sum()) <= 2 * tol + 1e-12:
            raise VerificationError(f"the ranks have not converged: one more round moves them by {moved:.3g}")
        return
    expected = np.zeros(count) + teleport
    for _ in range(iterations):
        expected = step(expected)
    plain.require(np.isclose(ranks, expected, rtol=1e-9, atol=1e-300), "a plain iteration gives another rank")
