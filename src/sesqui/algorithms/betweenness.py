"""Betweenness by hops along out-edges: Brandes' two passes from every source, or from a sample.

Weights are ignored, a repeated edge counts once, and a loop not at all. The values are scaled as NetworkX scales them.
"""

import math
import random
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.job import Answer, Options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.runtime.arrays import Array
from sesqui.runtime.checks import require_whole_number
from sesqui.runtime.errors import InputError
from sesqui.runtime.jit import kernel
from sesqui.runtime.threads import run_tasks, thread_count
from sesqui.subgraph.options import require_sync
from sesqui.vertex.searches.dependencies import sum_dependencies


def betweenness(
    graph: Graph,
    *,
    samples: int | None = None,
    seed: int = 0,
    sources: Iterable[Any] | None = None,
    normalized: bool = True,
    endpoints: bool = False,
    mode: str = "auto",
    **options: Unpack[Options],
) -> Result:
    """The `betweenness` of each vertex: its mean fraction of the shortest paths between two others.

    `samples` estimates it from so many sources, which `seed` picks; `sources` names them instead. `normalized` and
    `endpoints` are NetworkX's. A lone source has no estimate of its own, and gets 0.

    >>> import sesqui as sq
    >>> sq.betweenness(sq.from_edges([1, 2], [2, 3], directed=False)).values.tolist()
    [0.0, 1.0, 0.0]
    """
    require_sync("betweenness", mode, options)
    if samples is not None:
        require_whole_number("samples", samples, least=1)
    require_whole_number("the seed", seed)
    if samples is not None and sources is not None:
        raise InputError("give either samples or sources, not both")
    chosen: Array | None = None

    def scaled(sums: Array, is_source: Array) -> Array:
        count = graph.vertex_count
        ends = count if endpoints else count - 1  # The vertices at which a path that counts for a vertex may end.
        if ends < 2:
            return sums
        searches = (count if chosen is None else len(chosen)) - (0 if endpoints else is_source)
        whole = 1 / (ends - 1) if normalized else ends / (1 if graph.directed else 2)
        return np.asarray(sums * (whole / np.maximum(searches, 1)))

    def compute() -> Answer:
        nonlocal chosen
        shard, numbering = graph.view("simple") if graph.weighted else graph.shard, graph.numbering
        chosen = _choose_sources(graph, samples, int(seed), sources)
        is_source = _flags(chosen, numbering.first, len(numbering.ids))
        sums, stats = sum_dependencies(shard, is_source, bool(endpoints))
        stats["sources"] = numbering.count if chosen is None else len(chosen)
        return Answer({"betweenness": Column(scaled(sums, is_source))}, stats)

    def verify(plain: PlainGraph, result: Result) -> None:
        is_source = _flags(chosen, 0, len(result))
        expected = scaled(_textbook_sums(plain, np.flatnonzero(is_source), bool(endpoints)), is_source)
        is_close = np.isclose(result.values, expected, rtol=1e-9, atol=1e-100)
        plain.require(is_close, "its betweenness is not its share of the shortest paths")

    return run_job("betweenness", graph, compute, verify, _summarise, **options)


def _choose_sources(graph: Graph, samples: int | None, seed: int, sources: Any) -> Array | None:
    """Their numbers, or None for all. The sample is the one that NetworkX draws from the ids in ascending order."""
    if sources is not None:
        if isinstance(sources, str | bytes) or not isinstance(sources, Iterable):
            raise InputError(f"sources must be a list of ids, not {sources!r}")
        numbers = np.unique(graph.numbers_of(sources if hasattr(sources, "__array__") else list(sources), "the source"))
        if not len(numbers):
            raise InputError("sources must name at least one vertex")
        return numbers
    if samples is None or samples >= graph.vertex_count:
        return None
    return np.array(random.Random(seed).sample(range(graph.vertex_count), int(samples)))


def _flags(numbers: Array | None, first: int, count: int) -> Array:
    """For `count` vertices from `first` on, whether each is among the numbers."""
    flags = np.full(count, numbers is None)
    if numbers is not None:
        flags[numbers[(numbers >= first) & (numbers < first + count)] - first] = True
    return flags


def _summarise(result: Result) -> dict[str, Any]:
    sources, vertices = result.stats["sources"], result.stats["vertices"]
    return {
        **({"weights": "ignored"} if result.stats["weighted"] else {}),
        "sources": "all" if sources == vertices else sources,
        "largest betweenness": result.cluster.reduce(float(result.values.max(initial=0)), "max"),
    }


def _textbook_sums(plain: PlainGraph, sources: Array, endpoints: bool) -> Array:
    """No property short of the sums themselves proves them, so they are computed again in the plainest way."""
    size, (src, dst) = len(plain.ids), plain.distinct_edges(undirected=False)
    starts, sums = np.searchsorted(src, np.arange(size + 1)), np.zeros(size)
    rooms = [(np.full((3, size), -1), np.zeros((3, size))) for _ in range(min(thread_count(), len(sources)))]
    per_turn = len(rooms) * ((1 << 22) // (size + len(dst) + 1) + 1)

    def search(task: tuple[Array, tuple[Array, Array]]) -> None:
        for source in task[0].tolist():
            _textbook_search(source, starts, dst, endpoints, *task[1][0], *task[1][1])

    for first in range(0, len(sources), max(per_turn, 1)):
        run_tasks(search, list(zip(np.array_split(sources[first : first + per_turn], len(rooms)), rooms, strict=True)))
    return np.asarray(sum((floats[2] for _, floats in rooms), sums))


@kernel
def _textbook_search(
    source: int,
    starts: Array,
    targets: Array,
    endpoints: bool,
    depth: Array,
    queue: Array,
    power: Array,
    paths: Array,
    dependency: Array,
    sums: Array,
) -> None:
    """`paths[v] * 2 ** power[v]` shortest paths lead to v."""
    queue[0], depth[source], paths[source], power[source], head, tail = source, 0, 1, 0, 0, 1
    while head < tail:
        v, head = queue[head], head + 1
        paths[v], excess = math.frexp(paths[v])
        power[v] += excess
        for w in targets[starts[v] : starts[v + 1]]:
            if depth[w] < 0:
                queue[tail], depth[w], paths[w], power[w], tail = w, depth[v] + 1, paths[v], power[v], tail + 1
            elif depth[w] == depth[v] + 1:
                top = max(power[v], power[w])
                paths[w], power[w] = math.ldexp(paths[v], power[v] - top) + math.ldexp(paths[w], power[w] - top), top
    for at in range(tail - 1, -1, -1):
        v = queue[at]
        dependency[v] = 0
        for w in targets[starts[v] : starts[v + 1]]:
            if depth[w] == depth[v] + 1:
                dependency[v] += math.ldexp(paths[v] / paths[w], power[v] - power[w]) * (1 + dependency[w])
        sums[v] += dependency[v] + endpoints if at else (tail - 1) * endpoints
    for v in queue[:tail]:
        depth[v] = -1
