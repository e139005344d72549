"""Time every function of the NetworkX back end beside NetworkX itself, and check that the answers agree.

python -m benchmarks.networkx_backend
python -m benchmarks.networkx_backend --function triangles --function clustering
"""

import gc
import math
import time
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import networkx as nx
import numpy as np
import typer
from typer import Option

from benchmarks.report import Table, ratio, seconds
from benchmarks.suite import WEB
from sesqui.interop.info import FUNCTIONS

_SLASHDOT = WEB.with_name("soc-Slashdot0902.txt.gz")
_ALL_PAIRS_SOURCES = 3
_TRIALS = 3
_DIRECTED = ("pagerank", "weakly", "strongly", "descendants", "ancestors", "single_target")
_WEIGHTED = ("dijkstra", "spanning")
_FROM_A_NODE = ("single_", "shortest_path_length", "node_connected", "descendants", "ancestors")


@cache
def _graph(path: Path, directed: bool, weighted: bool) -> Any:
    """Without loops, which `core_number` refuses. Weights are 1 to 255."""
    edges = np.loadtxt(path, np.int64)
    edges, graph = edges[edges[:, 0] != edges[:, 1]], nx.DiGraph() if directed else nx.Graph()
    if weighted:
        weights = np.random.default_rng(0).integers(1, 256, len(edges))
        graph.add_weighted_edges_from(np.column_stack([edges, weights]).tolist())
    else:
        graph.add_edges_from(edges.tolist())
    gc.freeze()  # Else whichever side starts a full collection pays for all the graphs.
    return graph


def _timed(name: str, graph: Any, backend: str, samples: int) -> tuple[float, Any]:
    function = getattr(nx, name, None) or getattr(nx.community, name)
    args = [next(iter(graph))] if name.startswith(_FROM_A_NODE) else []
    options = {"betweenness": {"k": samples, "seed": 0}, "leiden": {"seed": 0}}.get(name.partition("_")[0], {})
    began = time.perf_counter()
    answer = function(graph, *args, **options, backend=backend)
    if isinstance(answer, Iterator):
        answer = list(islice(answer, _ALL_PAIRS_SOURCES if name.startswith("all_pairs") else None))
    return time.perf_counter() - began, answer


def _check(name: str, ours: Any, theirs: Any) -> None:
    if name in ("pagerank", "betweenness_centrality"):
        agree = all(math.isclose(ours[node], value, rel_tol=1e-9, abs_tol=1e-18) for node, value in theirs.items())
    elif name == "strongly_connected_components":
        agree = set(map(frozenset, ours)) == set(map(frozenset, theirs))
    else:
        agree = nx.utils.graphs_equal(ours, theirs) if isinstance(ours, nx.Graph) else ours == theirs
    if not agree:
        raise SystemExit(f"{name}: the answers differ")


def main(
    function: Annotated[list[str] | None, Option(help="A covered function; repeatable. By default all.")] = None,
    edges: Annotated[Path, Option(help="An edge list of integers.")] = _SLASHDOT,
    samples: Annotated[int, Option(help="The sources of betweenness.")] = 16,
    directed: Annotated[bool, Option(help="Keep the direction for every function.")] = False,
    peer: Annotated[bool, Option(help="Also time NetworkX.")] = True,
) -> None:
    """Print seconds: one call of NetworkX, and the median of three of ours, with converting and with it cached."""
    nx.config.warnings_to_ignore.add("cache")
    table = Table(f"{'Function':36}", f"{'Graph':10}", "NetworkX", "Converting", "Faster", "Cached", "Faster")
    for name in function or FUNCTIONS:
        is_directed = directed or any(word in name for word in _DIRECTED)
        graph = _graph(edges, is_directed, any(word in name for word in _WEIGHTED))
        answer = _timed(name, graph, "sesqui", samples)[1]  # Loads the kernels.
        fresh, cached = [], []
        for _ in range(_TRIALS):
            graph.__networkx_cache__.clear()
            fresh.append(_timed(name, graph, "sesqui", samples)[0])
            cached.append(_timed(name, graph, "sesqui", samples)[0])
        ours = float(np.median(fresh)), float(np.median(cached))
        cells = ["", seconds(ours[0]), "", seconds(ours[1]), ""]
        if peer and not name.startswith("leiden"):  # NetworkX declares it, and leaves it to back ends.
            theirs, expected = _timed(name, graph, "networkx", samples)
            _check(name, answer, expected)
            cells[::2] = seconds(theirs), *(ratio(theirs / one) for one in ours)
        table.row(name, "directed" if is_directed else "undirected", *cells)


if __name__ == "__main__":
    typer.run(main)
