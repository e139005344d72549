"""Leiden beside igraph's and NetworKit's, each with its defaults, on graphs without weights.

python -m benchmarks.communities quality
python -m benchmarks.communities speed --graph kron
python -m benchmarks.communities small
"""

import random
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import igraph
import numpy as np
import typer

import sesqui as sq
from benchmarks.report import Table, ratio, seconds
from benchmarks.suite import FULL_SCALE, WEB, WORK, Settings, SuiteGraph
from benchmarks.timing import timed
from sesqui.io.source import Share
from sesqui.runtime.arrays import Array
from sesqui.runtime.threads import thread_count

app = typer.Typer(help=__doc__)

_PUBLIC: dict[str, dict[str, Any]] = {
    "rome99.gr": {},
    "openflights-routes.csv.gz": {"src": "Source", "dst": "Dest"},
    "4elt.graph": {},
    "facebook_combined.txt.gz": {},
    "wiki-Vote.txt.gz": {},
    "email-Enron.txt.gz": {},
    "soc-Slashdot0902.txt.gz": {},
    "cnr-2000.txt.gz": {},
}


def _in_igraph(size: int, src: Array, dst: Array) -> igraph.Graph:
    graph = igraph.Graph(size)
    graph.add_edges(np.column_stack((src, dst)))
    return graph


def _igraphs_leiden(graph: igraph.Graph, seed: int = 0) -> Any:
    random.seed(seed)
    return graph.community_leiden("modularity")


@app.command()
def quality(folder: Path = WEB.parent, seeds: int = 5) -> None:
    """Modularity on the public graphs. igraph measures the answers of both."""
    table = Table("Graph                    ", "Seeds", "Sesqui mean", "worst", "igraph mean", "best", "Mean ratio")
    for name, options in _PUBLIC.items():
        ours = sq.read(folder / name, **options)
        batches = list(ours.source.edges(Share()))
        results = [sq.leiden(ours, seed=seed, verify=not seed) for seed in range(seeds)]
        ends = ([batch.src for batch in batches], [batch.dst for batch in batches])
        src, dst = (np.searchsorted(results[0].ids, np.concatenate(end).astype(results[0].ids.dtype)) for end in ends)
        theirs = _in_igraph(ours.vertex_count, src, dst).simplify(loops=False)
        mine = [theirs.modularity(np.unique(result.values, return_inverse=True)[1]) for result in results]
        peers = [_igraphs_leiden(theirs, seed).modularity for seed in range(seeds)]
        figures = mean(mine), min(mine), mean(peers), max(peers), mean(mine) / mean(peers)
        table.row(name, str(seeds), *(f"{figure:.4f}" for figure in figures))


def _time_igraph(size: int, src: Array, dst: Array, trials: int) -> tuple[float, float]:
    took, found = timed(partial(_igraphs_leiden, _in_igraph(size, src, dst)), trials)
    return took, found.modularity


def _time_networkit(size: int, src: Array, dst: Array, trials: int) -> tuple[float, float]:
    import networkit

    networkit.setNumberOfThreads(thread_count())
    graph = networkit.GraphFromCoo((np.ones(len(src)), (src.astype(np.uint64), dst.astype(np.uint64))), size)
    took, found = timed(lambda: networkit.community.ParallelLeiden(graph).run(), trials)
    return took, networkit.community.Modularity().getQuality(found.getPartition(), graph)


_PEERS = {"igraph": _time_igraph, "networkit": _time_networkit}


@app.command()
def speed(
    graph: str = "web",
    peer: Annotated[list[str] | None, typer.Option(help="igraph or networkit; by default both.")] = None,
    trials: int = 1,
    scale: int = FULL_SCALE,
    work: Path = WORK,
) -> None:
    """Seconds from the call on a built graph of the suite to the answer."""
    work.mkdir(parents=True, exist_ok=True)
    suite = SuiteGraph(graph, Settings(work, scale, thread_count(), WEB, quick=True))
    src, dst = suite.array("src"), suite.array("dst")
    ours = sq.from_edges(src, dst, directed=False, vertices=np.arange(suite.vertices)).build()
    sq.leiden(sq.from_edges(src[:100_000], dst[:100_000]))  # Compiling.
    mine, result = timed(lambda: sq.leiden(ours), trials)
    table = Table("Graph  ", "Program  ", "Seconds", "Ratio", "Modularity", "Passes")
    table.row(graph, "sesqui", seconds(mine), "", f"{result.stats['modularity']:.4f}", str(result.stats["iterations"]))
    for name in peer or _PEERS:
        took, modularity = _PEERS[name](suite.vertices, src, dst, trials)
        table.row(graph, name, seconds(took), ratio(took / mine), f"{modularity:.4f}", "")


@app.command()
def small(edges: int = 1000, trials: int = 50) -> None:
    """A warm call on small random graphs."""
    table = Table("Vertices", "Edges", "Sesqui s", "igraph s")
    for size in (edges // 10, edges // 3, edges):
        src, dst = np.random.default_rng(0).integers(0, size, (2, edges))
        ours, theirs = sq.from_edges(src, dst, directed=False), _in_igraph(size, src, dst).simplify(loops=False)
        calls = partial(sq.leiden, ours), partial(theirs.community_leiden, "modularity")
        table.row(str(size), str(edges), *(seconds(timed(call, trials)[0]) for call in calls))


if __name__ == "__main__":
    app()
