"""What SciPy, igraph and NetworKit offer for each algorithm. They are timed, and their answers are not compared."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks import processes
from benchmarks.everything.inputs import PARTS, SAMPLES, Input
from benchmarks.timing import warm_seconds
from sesqui.runtime.arrays import Array

Calls = dict[str, Callable[[], Any]]


class _Edges(NamedTuple):
    size: int
    src: Array
    dst: Array
    weight: Array
    directed: bool


class Best(NamedTuple):
    seconds: float
    library: str


def _scipy(edges: _Edges, threads: int) -> Calls:
    from scipy.sparse import csgraph

    from benchmarks import with_scipy

    given = with_scipy.one_way(edges.size, edges.src, edges.dst, edges.weight)
    matrix, root = given if edges.directed else with_scipy.both_ways(given), edges.src[0]
    return {
        "bfs": lambda: csgraph.breadth_first_order(matrix, root),
        "sssp": lambda: csgraph.dijkstra(matrix, indices=root),
        "components": lambda: csgraph.connected_components(given, directed=False),
        "strong_components": lambda: csgraph.connected_components(matrix, connection="strong"),
        "forest": lambda: csgraph.minimum_spanning_tree(given),
    }


def _igraph(edges: _Edges, threads: int) -> Calls:
    import igraph

    graph, root = igraph.Graph(edges.size, directed=edges.directed), int(edges.src[0])
    graph.add_edges(np.column_stack((edges.src, edges.dst)))
    simple, weights = graph.as_undirected().simplify(), edges.weight.tolist()
    return {
        "bfs": lambda: graph.distances(root),
        "sssp": lambda: graph.distances(root, weights=weights),
        "pagerank": graph.pagerank,
        "components": lambda: graph.connected_components("weak"),
        "strong_components": lambda: graph.connected_components("strong"),
        "forest": lambda: graph.spanning_tree(weights, return_tree=False),
        **dict.fromkeys(("triangles", "clustering"), simple.transitivity_local_undirected),
        "cores": simple.coreness,
        "label_propagation": simple.community_label_propagation,
        "leiden": lambda: simple.community_leiden("modularity"),
        "betweenness": lambda: graph.betweenness(sources=edges.src[-SAMPLES:].tolist()),
    }


def _networkit(edges: _Edges, threads: int) -> Calls:
    import networkit as nk

    nk.setNumberOfThreads(1)  # OpenMP's threads would not survive the fork.
    ends, root = (edges.src.astype(np.uint64), edges.dst.astype(np.uint64)), int(edges.src[0])
    graph = nk.GraphFromCoo(ends, edges.size, directed=edges.directed)
    weighted = nk.GraphFromCoo((edges.weight, ends), edges.size, weighted=True, directed=edges.directed)
    simple = nk.GraphFromCoo(ends, edges.size)
    simple.removeMultiEdges()
    simple.removeSelfLoops()
    clustering = partial(nk.centrality.LocalClusteringCoefficient, simple, True)
    algorithms = {
        "bfs": partial(nk.distance.BFS, graph, root, False),
        "sssp": partial(nk.distance.Dijkstra, weighted, root, False),
        "components": partial(nk.components.ParallelConnectedComponents, simple),
        "triangles": clustering,
        "clustering": clustering,
        "cores": partial(nk.centrality.CoreDecomposition, simple),
        "label_propagation": partial(nk.community.PLP, simple),
        "leiden": partial(nk.community.ParallelLeiden, simple),
        "betweenness": partial(nk.centrality.EstimateBetweenness, graph, SAMPLES, parallel=True),
    }

    def run(make: Callable[[], Any], *arguments: Any) -> None:
        nk.setNumberOfThreads(threads)
        make().run(*arguments)

    calls: Calls = {name: partial(run, make) for name, make in algorithms.items()}
    return calls | {"independent_set": partial(run, nk.independentset.Luby, simple)}


def _kaminpar(edges: _Edges, threads: int) -> Calls:
    """Through Sesqui, since it reads only files."""
    import sesqui as sq

    graph = sq.from_edges(edges.src, edges.dst, directed=False, threads=threads).build()
    return {"partition": partial(sq.partition, graph, PARTS, method="multilevel")}


LIBRARIES = {"scipy": _scipy, "igraph": _igraph, "networkit": _networkit, "kaminpar": _kaminpar}


def _numbered(source: Input) -> _Edges:
    table = pl.read_parquet(source.path)
    ends = pl.concat([table["src"], table["dst"]])
    codes = (ends.cast(pl.Categorical).to_physical() if ends.dtype == pl.String else ends).to_numpy()
    weight = table["weight"].to_numpy().astype(np.float64)
    return _Edges(int(codes.max()) + 1, codes[: len(table)], codes[len(table) :], weight, source.directed)


def _within(limit: float, call: Callable[[], Any]) -> float | None:
    """In a fork, which can be ended when a library takes too long."""
    context = multiprocessing.get_context("fork")
    seconds = context.Value("d", -1.0)
    child = context.Process(target=lambda: setattr(seconds, "value", warm_seconds(call)))
    child.start()
    child.join(limit)
    child.kill()
    child.join()
    return seconds.value if seconds.value >= 0 else None


def _time_library(
    library: str, source: Input, algorithms: Sequence[str], threads: int, limit: float, launched: float
) -> tuple[float, dict[str, float | None]]:
    calls = LIBRARIES[library](_numbered(source), threads)
    ready = time.time() - launched
    return ready, {name: _within(limit, call) for name, call in calls.items() if name in algorithms}


def fastest(
    source: Input, algorithms: Sequence[str], libraries: Sequence[str], threads: int, limit: float
) -> tuple[dict[str, Best], dict[str, Best]]:
    """By algorithm: on a built graph, and from the start of the process. The second does not write its answer."""
    built: dict[str, Best] = {}
    whole: dict[str, Best] = {}
    for library in filter(find_spec, libraries):
        timing = partial(_time_library, library, source, algorithms, threads, limit, time.time())
        ready, times = processes.call(timing, threads)
        for name, seconds in times.items():
            if seconds is not None:
                for table, entry in ((built, Best(seconds, library)), (whole, Best(ready + seconds, library))):
                    table[name] = min(table.get(name, entry), entry)
    return built, whole
