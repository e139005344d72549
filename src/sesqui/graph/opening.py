"""The two ways to get a graph."""

from typing import Any, Unpack

from sesqui.graph.graph import Graph
from sesqui.io.memory import edges_in_memory
from sesqui.io.opening import open_edges
from sesqui.partitioning.policies import Arrangement, ArrangementOptions
from sesqui.runtime.cluster import cluster_of
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import use_threads


def read(
    source: Any,
    *,
    src: str | int | None = None,
    dst: str | int | None = None,
    weight: str | int | bool | None = None,
    vertices: Any = None,
    directed: bool | None = None,
    header: bool | None = None,
    bipartite: bool = False,
    table: str | None = None,
    query: str | None = None,
    threads: int | None = None,
    comm: Any = None,
    grid: str | tuple[int, int] | None = None,
    **arrangement: Unpack[ArrangementOptions],
) -> Graph:
    """Open a file, a glob, a folder or a list of files, and check its columns. The edges are read on first use.

    `src`, `dst` and `weight` are column names, or positions from 1; `weight=True` finds the column. `vertices`
    is a file or a list of further ids. Edges are directed unless the format or `directed` says otherwise.
    A `sqlite:///file` or `postgresql://` source takes a `table` or a `query`.
    With an mpi4py communicator as `comm`, its ranks share the source out.
    """
    cluster = cluster_of(comm, grid)
    with cluster.together(), use_threads(threads):
        opened = open_edges(
            source,
            src=src,
            dst=dst,
            weight=weight,
            header=header,
            bipartite=bipartite,
            vertices=vertices,
            table=table,
            query=query,
            cluster=cluster,
        )
        return Graph(opened, directed, threads, cluster, Arrangement(**arrangement))


def from_edges(
    src: Any,
    dst: Any,
    weight: Any = None,
    directed: bool = True,
    vertices: Any = None,
    *,
    threads: int | None = None,
    comm: Any = None,
    grid: str | tuple[int, int] | None = None,
    **arrangement: Unpack[ArrangementOptions],
) -> Graph:
    """A graph from columns in memory: NumPy, Arrow, pandas, Polars or lists. With `comm`, each rank gives its own.

    >>> from_edges([1, 2], [2, 3], vertices=[9]).vertex_count
    4
    """
    cluster = cluster_of(comm, grid)
    with cluster.together():
        source = edges_in_memory(src, dst, weight, vertices)
        if len(set(cluster.all_gather((source.weighted, bool(directed))))) > 1:
            raise InputError("the ranks disagree on whether the edges have weights, or a direction")
        graph = Graph(source, directed, threads, cluster, Arrangement(**arrangement))
        graph.edge_list()  # Now, so that later changes to the caller's arrays do not change the graph.
        return graph
