"""Connected components, direction ignored. A component's label is its smallest id.

Edges that are not laid out yet are folded into a union-find as they arrive, and never held. On a built graph
the union-find samples instead, and skips most edges. On several ranks, rounds then merge what each has found.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.groups import summarise_groups
from sesqui.algorithms.job import Answer, Options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.ids.coding import IdCoder
from sesqui.graph.result import Column, Result
from sesqui.io.source import EdgeSource, Share
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.errors import InputError
from sesqui.subgraph.options import require_sync
from sesqui.subgraph.part import held_edges
from sesqui.subgraph.rounds import Rounds
from sesqui.subgraph.stars import Stars, lowest_connected
from sesqui.subgraph.thresholds import Fold, depends_on_width
from sesqui.subgraph.union_find import Sets, UnionFind, roots_by_sampling


def components(
    graph: Graph,
    *,
    threshold: float | Iterable[float] | None = None,
    min_edges: int | None = None,
    mode: str = "auto",
    **options: Unpack[Options],
) -> Result:
    """The `component` of each vertex: the smallest id that it is connected to.

    A `threshold` keeps the edges that weigh at least as much. Several give a column each, in one pass.

    >>> import sesqui as sq
    >>> sq.components(sq.from_edges([2], [3], vertices=[1, 4])).values.tolist()
    [1, 2, 2, 4]
    >>> sq.components(sq.from_edges([1, 2], [2, 3], [0.95, 0.6]), threshold=[0.5, 0.9])["component_0.9"].tolist()
    [1, 1, 3]
    """
    require_sync("components", mode, options)
    names = _column_names(threshold)

    def compute() -> Answer:
        if None not in names and not graph.weighted:
            raise InputError(f"a threshold needs weights, and {graph.source.name} has none; ask for them with weight=")
        runs = {threshold: Rounds(graph.cluster, min_edges) for threshold in names}
        labels: dict[float | None, Array]
        if options.get("device") == "cuda":
            labels = _labels_on_device(graph, runs)
        elif graph.is_built and None in names:
            labels = {None: _labels_of_shard(graph, runs[None])}
        else:
            labels = _labels_by_folding(graph, runs, UnionFind)
        columns = {name: Column(graph.ids_at(labels[key]), numbers=labels[key]) for key, name in names.items()}
        return Answer(columns, max((rounds.stats for rounds in runs.values()), key=lambda stats: stats["rounds"]))

    return run_job(
        "components",
        graph,
        compute,
        partial(_verify, graph=graph, names=names),
        partial(summarise_groups, plural="components"),
        **options,
    )


def _column_names(given: Any) -> dict[float | None, str]:
    if given is None:
        return {None: "component"}
    thresholds = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not thresholds or not all(isinstance(one, Real) and math.isfinite(one) for one in thresholds):
        raise InputError(f"a threshold is a finite number, or a list of some; not {given!r}")
    plain = [int(one) if isinstance(one, Integral) else float(one) for one in thresholds]
    names = [f"component_{one}" for one in thresholds] if len(set(plain)) > 1 else ["component"]
    return dict(zip(plain, names, strict=False))


def _labels_of_shard(graph: Graph, rounds: Rounds) -> Array:
    """The first round takes the edges where they are placed."""
    masters, roots = graph.shard.masters, roots_by_sampling(graph.shard.edges)
    if graph.cluster.size > 1:
        rounds.record(len(graph.shard.edges))
        stars = Stars(graph.numbering, rounds)
        rounds.run(stars, stars.merge(graph.shard.mirrors.with_masters_values(masters.numbers), roots))
        return stars.contraction.roots()
    rounds.record(graph.edge_count)
    return roots if masters.order is None else masters.to_id_order(lowest_connected(roots, masters.order))


def _labels_on_device(graph: Graph, runs: dict[float | None, Rounds]) -> dict[float | None, Array]:
    from sesqui.runtime.cuda.device import device_of
    from sesqui.subgraph.device_union_find import DeviceUnionFind, labels_on_device

    device = device_of(graph.cluster)
    is_laid_out = graph.is_built and None in runs and graph.cluster.size == 1
    with device.in_use(graph.shard.edges if is_laid_out else graph) as scratch:
        if not is_laid_out:
            return _labels_by_folding(graph, runs, partial(DeviceUnionFind, device))
        runs[None].record(graph.edge_count)
        return {None: labels_on_device(device, scratch, graph.shard)}


def _labels_by_folding(
    graph: Graph, runs: dict[float | None, Rounds], new_sets: Callable[[], Sets]
) -> dict[float | None, Array]:
    """The fold is the first round, which takes the edges where they are read."""
    fold, numbers = _fold_held(graph, list(runs), new_sets) or _fold_streamed(graph, list(runs), new_sets)
    labels = {}
    for threshold, roots in fold.roots(len(numbers)):
        rounds = runs[threshold]
        rounds.record(fold.edges)
        if graph.cluster.size == 1:
            labels[threshold] = take(lowest_connected(roots, numbers.astype(np.uint32)), inverse(numbers))
        else:
            stars = Stars(graph.numbering, rounds)
            rounds.run(stars, stars.merge(numbers, roots))
            labels[threshold] = stars.contraction.roots()
    return labels


def _fold_held(graph: Graph, thresholds: list[float | None], new_sets: Callable[[], Sets]) -> tuple[Fold, Array] | None:
    """The fold, and the number of each index; or None where the source should be streamed."""
    is_volatile = graph.source.is_volatile  # A later call could not read such a one again.
    if not (graph.is_read or graph.is_built or is_volatile):
        return None
    fold, needs_source = Fold(thresholds, new_sets), False
    numbers, makers = held_edges(graph, weighted=None not in thresholds)
    for make in makers:
        chunk = make()
        if chunk.weight is not None:
            chunk = chunk._replace(weight=(weight := chunk.weight.astype(graph.weight_type)))
            # Some files may have had float32 weights, and the graph does not remember which.
            if weight.dtype == np.float64 and not is_volatile:
                needs_source = needs_source or depends_on_width(weight, filter(None, thresholds))
        fold.add(chunk, len(numbers))
    return None if graph.cluster.reduce(int(needs_source)) else (fold, numbers)


def _fold_streamed(graph: Graph, thresholds: list[float | None], new_sets: Callable[[], Sets]) -> tuple[Fold, Array]:
    fold = Fold(thresholds, new_sets)
    with graph.stopwatch.phase("read"):
        coder = IdCoder(graph.source)
        for chunk in graph.stream(coder):
            with graph.stopwatch.phase("compute"):
                fold.add(chunk, len(coder))
        met = graph.adopt_ids(coder)
        return fold, met.by_code(met.numbers())


def _edges_that_pass(plain: PlainGraph, source: EdgeSource, threshold: float) -> Iterator[tuple[Array, Array]]:
    def passes(weight: Array) -> Array:
        with np.errstate(over="ignore"):
            is_float = weight.dtype.kind == "f"
            return weight >= (np.array(threshold, weight.dtype) if is_float else -(-Fraction(threshold) // 1))

    assert plain.given_weight is not None
    is_kept = passes(plain.given_weight)
    yield plain.src[is_kept], plain.dst[is_kept]
    if plain.given_weight.dtype == np.float64 and "files" in source.describe():  # Some may have been float32.
        for batch in source.edges(Share()):
            if batch.weight is not None and batch.weight.type == "float32":
                is_kept = passes(np.asarray(batch.weight))
                yield plain.positions(batch.src)[is_kept], plain.positions(batch.dst)[is_kept]


def _verify(plain: PlainGraph, result: Result, graph: Graph, names: dict[float | None, str]) -> None:
    """Find the labels again, by hooking trees under their lowest neighbour and jumping pointers."""
    for threshold, name in names.items():
        src, dst = plain.src, plain.dst
        if threshold is not None:
            src, dst = map(np.concatenate, zip(*_edges_that_pass(plain, graph.source, threshold), strict=True))
        label = plain.lowest_connected(src, dst)
        found = plain.positions(result.to_arrow()[name])
        plain.require(found == label, f"its {name} is not the smallest id that it is connected to")
