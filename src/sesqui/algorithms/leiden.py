"""Connected communities of high modularity, by the Leiden method. Direction is ignored.

Vertices move in batches whose outcome does not depend on who computes it, and weights are summed as integers. So one
seed gives one answer, on any threads and ranks.
"""

import math
from functools import partial
from numbers import Real
from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.groups import summarise_groups
from sesqui.algorithms.job import Answer, Options, refuse_negative_weights, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.graph.shard import Shard
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.checks import require_whole_number
from sesqui.runtime.errors import InputError, VerificationError
from sesqui.subgraph.leiden.hierarchy import Leiden
from sesqui.subgraph.leiden.levels import first_level
from sesqui.subgraph.options import require_sync
from sesqui.subgraph.rounds import Rounds

_MIN_EDGES = 1 << 16


def leiden(
    graph: Graph,
    *,
    resolution: float = 1.0,
    seed: int = 0,
    iterations: int | None = None,
    levels: bool = False,
    min_edges: int | None = None,
    mode: str = "auto",
    **options: Unpack[Options],
) -> Result:
    """The `community` of each vertex, as its smallest id. `stats["modularity"]` is that of the answer.

    Weights count if the graph has them. A higher `resolution` gives smaller communities. `iterations` fixes the number
    of passes. With `levels`, the columns `level_1`, `level_2` and so on hold the nested groups that the communities
    were put together from, finest first; the last is the communities.

    >>> import sesqui as sq
    >>> result = sq.leiden(sq.from_edges([1, 2, 3, 3, 4, 5, 6], [2, 3, 1, 4, 5, 6, 4]))
    >>> result.values.tolist(), round(result.stats["modularity"], 3)
    ([1, 1, 1, 4, 4, 4], 0.357)
    """
    require_sync("leiden", mode, options)
    if not (isinstance(resolution, Real) and 0 <= resolution < math.inf):
        raise InputError(f"the resolution must be a finite number from 0 up, not {resolution!r}")
    require_whole_number("the seed", seed)
    if iterations is not None:
        require_whole_number("iterations", iterations, least=1)

    def compute() -> Answer:
        rounds = Rounds(graph.cluster, min_edges, _MIN_EDGES)
        shard = _undirected_shard(graph)
        first = first_level(shard, graph.vertex_count, rounds)
        search = Leiden(first, rounds, float(resolution), int(seed))
        best = search.run(iterations, graph.cluster.reduce(len(shard.edges)) // 2)
        labels = {"community": best.labels}
        if levels:
            labels |= {f"level_{count}": best.labels_after(count) for count in range(1, max(len(best.groups), 1) + 1)}
        columns = {name: _smallest_ids(graph, take(own, first.live)) for name, own in labels.items()}
        facts = {"modularity": best.modularity, "resolution": float(resolution), "iterations": search.passes}
        return Answer(columns, rounds.stats | facts)

    return run_job("leiden", graph, compute, partial(_verify, resolution=float(resolution)), _summarise, **options)


def _undirected_shard(graph: Graph) -> Shard:
    shard = graph.view("undirected") if graph.directed else graph.shard
    if (weights := shard.edges.by_source.weights) is not None:
        if shard.negative_edge is not None:
            refuse_negative_weights(graph, "leiden")
        if graph.cluster.reduce(int(weights.max(initial=0) == np.inf)):
            raise InputError(f"{graph.source.name} has an infinite weight, and leiden needs finite ones")
    return shard


def _smallest_ids(graph: Graph, labels: Array) -> Column:
    """For this rank's slice of the labels, which are by number."""
    lowest, first = np.full(len(labels), len(labels)), graph.numbering.first
    np.minimum.at(lowest, labels, np.arange(len(labels)))
    numbers = take(lowest, labels[first : first + len(graph.ids)])
    return Column(graph.ids_at(numbers), numbers=numbers)


def _summarise(result: Result) -> dict[str, Any]:
    return summarise_groups(result, "communities") | {"modularity": result.stats["modularity"]}


def _verify(plain: PlainGraph, result: Result, resolution: float) -> None:
    """Many answers are right. Each is connected, has the modularity it reports, and is no worse than singletons."""
    labels = plain.positions(result.to_arrow()["community"])
    is_inner = labels[plain.src] == labels[plain.dst]
    connected = plain.lowest_connected(plain.src[is_inner], plain.dst[is_inner])
    plain.require(labels == connected, "its label is not the smallest id that it reaches within its community")
    if plain.weight is None:
        src, dst = plain.distinct_edges(undirected=True, loops=True)
        weight = np.ones(len(src))
    else:
        src, dst, weight = plain.src, plain.dst, plain.weight / (plain.weight.max(initial=0) or 1)
    if plain.weight is None or not result.stats["directed"]:
        src, dst, weight = src[src <= dst], dst[src <= dst], weight[src <= dst]

    def modularity(labels: Array) -> float:
        if not (total := weight.sum()):
            return 0.0
        volumes = np.bincount(labels[src], weight, len(labels)) + np.bincount(labels[dst], weight, len(labels))
        return float(weight[labels[src] == labels[dst]].sum() / total - resolution * np.sum((volumes / total / 2) ** 2))

    found, reported, slack = modularity(labels), result.stats["modularity"], 1e-7 * max(1, resolution)
    if not abs(found - reported) <= slack:
        raise VerificationError(f"the modularity is {found:.9g}, not {reported:.9g}")
    if found < modularity(np.arange(len(labels))) - slack:
        raise VerificationError(f"the modularity {found:.9g} is below that of leaving every vertex alone")
