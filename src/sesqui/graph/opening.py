"""The two ways to get a graph."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from inspect import signature
from typing import Any, Unpack

from sesqui.graph.graph import Graph
from sesqui.io.columns import IF_ANY, EndChoice
from sesqui.io.formats.stored import StoredEdges, stored_path
from sesqui.io.objects.arrays import edges_in_memory
from sesqui.io.opening import open_edges
from sesqui.partitioning.policies import Arrangement, ArrangementOptions
from sesqui.runtime.cluster import Cluster, cluster_of
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import use_threads


def read(
    source: Any,
    *,
    src: EndChoice = None,
    dst: EndChoice = None,
    weight: str | int | bool | None = None,
    vertices: Any = None,
    directed: bool | None = None,
    header: bool | None = None,
    bipartite: bool = False,
    format: str | None = None,
    encoding: str | None = None,
    table: str | None = None,
    query: str | None = None,
    threads: int | None = None,
    comm: Any = None,
    grid: str | tuple[int, int] | None = None,
    **arrangement: Unpack[ArrangementOptions],
) -> Graph:
    """Open files, a data frame, a sparse array or a NetworkX graph. The edges of files are read on first use.

    `src`, `dst` and `weight` are column names, or positions from 1; `weight=True` finds the column. `vertices`
    is a file or a list of further ids. Edges are directed unless the format or `directed` says otherwise.
    An id may span a list of columns; with `bipartite`, equal ids at the two ends are different vertices.
    A `sqlite:///file` or `postgresql://` source takes a `table` or a `query`.
    With an mpi4py communicator as `comm`, its ranks share the source out.
    """
    refuse_unknown_keywords("read", arrangement, read)
    cluster = cluster_of(comm, grid)
    with cluster.together(), use_threads(threads):
        if any(cluster.all_gather(path := stored_path(source))):
            choices = {"src": src, "dst": dst, "table": table, "query": query, "bipartite": bipartite or None}
            stored = _open_stored(path, cluster, choices, weight, directed, vertices, header)
            return Graph(stored, directed, threads, cluster, Arrangement(**arrangement))
        opened = open_edges(
            source,
            src=src,
            dst=dst,
            weight=weight,
            header=header,
            bipartite=bipartite,
            directed=directed,
            format=format,
            encoding=encoding,
            vertices=vertices,
            table=table,
            query=query,
            cluster=cluster,
        )
        return Graph(opened, directed, threads, cluster, Arrangement(**arrangement))


def _open_stored(
    path: str | None,
    cluster: Cluster,
    choices: dict[str, Any],
    weight: Any,
    directed: bool | None,
    vertices: Any,
    header: bool | None,
) -> StoredEdges:
    if path is None:
        raise InputError(f"rank {cluster.rank} does not see the stored graph: each rank must, under the same path")
    if given := [name for name, choice in choices.items() if choice is not None]:
        raise InputError(f"{path} is a stored graph, whose ends were settled when it was saved; leave out --{given[0]}")
    if not isinstance(weight, bool) and weight not in (None, IF_ANY, "weight"):
        raise InputError(f"{path} is a stored graph and has no columns; ask for its weights with --weighted")
    stored = StoredEdges(path, None if weight is IF_ANY else bool(weight), directed, vertices, header)
    if len(set(cluster.all_gather(stored.file.fingerprint))) > 1:
        raise InputError(f"{path} is not the same on every rank: each must see the same file under that path")
    return stored


def refuse_unknown_keywords(name: str, keywords: Iterable[str], opener: Callable[..., Graph]) -> None:
    """For the function `name`, which takes the keywords of `opener`."""
    known = {*signature(opener).parameters, *ArrangementOptions.__annotations__} - {"arrangement"}
    if unknown := set(keywords) - known:
        hint = "".join(f"; did you mean {close!r}?" for close in get_close_matches(min(unknown), known, 1))
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}{hint}")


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
    refuse_unknown_keywords("from_edges", arrangement, from_edges)
    cluster = cluster_of(comm, grid)
    with cluster.together():
        source = edges_in_memory(src, dst, weight, vertices)
        if len(set(cluster.all_gather((source.weighted, bool(directed))))) > 1:
            raise InputError("the ranks disagree on whether the edges have weights, or a direction")
        graph = Graph(source, directed, threads, cluster, Arrangement(**arrangement))
        graph.edge_list()  # Now, so that later changes to the caller's arrays do not change the graph.
        return graph
