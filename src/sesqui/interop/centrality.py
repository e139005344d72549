"""NetworkX's PageRank and betweenness."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import repeat
from typing import Any, TypeAlias

import networkx as nx
import numpy as np

import sesqui as sq
from sesqui.algorithms.pagerank import PAGERANK
from sesqui.interop.converted import Converted
from sesqui.runtime.arrays import Array
from sesqui.vertex.engine import run_program

Shares: TypeAlias = Mapping[Hashable, float] | None


def _pool_if_dangling(v: Any, run: Any) -> bool:
    run.sums.dangling += v.rank * (v.out_share == 0)
    return True


def _step(v: Any, total: float, run: Any) -> bool:
    rank = run.damping * (total + run.last.dangling * v.share_of_dangling) + (1 - run.damping) * v.teleport
    run.sums.moved += abs(rank - v.rank)
    v.rank = rank
    return _pool_if_dangling(v, run)


def _has_converged(run: Any) -> bool:
    return bool(run.last.moved < run.vertices * run.tol)


# Unlike ours, it starts anywhere, may send dangling rank elsewhere than restarts, and scales tol by n.
_PAGERANK_OF_NETWORKX = replace(PAGERANK, init=_pool_if_dangling, apply=_step, halt=_has_converged)


def _normalised(graph: Converted, shares: Shares, default: Array) -> Array:
    if shares is None:
        return default
    values = np.array(list(map(shares.get, graph.walk.nodes, repeat(0))), np.float64)
    return np.asarray(values / values.sum())


def pagerank(
    graph: Converted,
    alpha: float,
    personalization: Shares,
    max_iter: int,
    tol: float,
    nstart: Shares,
    weight: Hashable,
    dangling: Shares,
) -> dict[Hashable, float]:
    if not (size := len(graph.walk.nodes)):
        return {}
    if personalization is not None and not sum(map(personalization.get, graph.walk.nodes, repeat(0))):
        raise ZeroDivisionError
    even = np.full(size, 1 / size)
    teleport = _normalised(graph, personalization, even)
    outcome = run_program(
        graph.weighted(weight),
        _PAGERANK_OF_NETWORKX,
        parameters={"damping": float(alpha), "tol": float(tol)},
        inputs={
            "rank": _normalised(graph, nstart, even),
            "teleport": teleport,
            "share_of_dangling": _normalised(graph, dangling, teleport),
        },
        rounds=len(range(max_iter)),
        mode="sync",
    )
    if not outcome.stats["converged"]:
        raise nx.PowerIterationFailedConvergence(max_iter)
    return graph.by_node(outcome.state["rank"])


def betweenness_centrality(
    graph: Converted, k: int | None, normalized: bool, weight: None, endpoints: bool, seed: Any
) -> dict[Hashable, float]:
    size = len(graph.walk.nodes)
    sources = None if k in (None, size) else seed.sample(list(range(size)), k)  # The draw that NetworkX makes.
    values = sq.betweenness(graph.simple(), sources=sources, normalized=normalized, endpoints=endpoints).values
    found = graph.by_node(values)
    if sources is not None and len(sources) == 1 and size > 2 and not endpoints:
        found[graph.walk.nodes[sources[0]]] = np.nan  # No other source gives an estimate for it.
    return found
