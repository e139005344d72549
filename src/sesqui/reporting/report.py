"""Writing the report of a run."""

import os
from importlib.util import find_spec

from sesqui.graph.graph import Graph
from sesqui.graph.result import Result
from sesqui.io.atomic import check_writable, refuse_overwriting, whole_file
from sesqui.io.places.input_file import PathName
from sesqui.reporting.record import gather_record
from sesqui.runtime.errors import InputError
from sesqui.runtime.extras import missing_extra
from sesqui.runtime.progress import activity


def report(graph: Graph, result: Result, path: PathName) -> None:
    """Draw what the run that gave `result` on `graph` did, as one page that works offline. Rank 0 writes it.

    A result does not keep its graph alive, so both are passed. A graph that was only streamed is streamed once more.

    >>> import tempfile, sesqui as sq
    >>> graph = sq.from_edges([1, 2], [2, 3])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sq.report(graph, sq.bfs(graph, root=1), f"{folder}/run.html")
    """
    if not isinstance(graph, Graph):
        raise TypeError("report() takes a graph, the result of an algorithm on it, and a path")
    if isinstance(result, int):
        raise InputError("a bare count keeps no record of its run; for a report, use triangles, not triangle_count")
    with graph.in_use(), activity("Drawing the report"):
        if graph.cluster.rank == 0:
            check_report(path)
            if os.path.isfile(os.path.expanduser(graph.source.name)):  # Other names only describe the source.
                refuse_overwriting([path], [graph.source.name])
        if not isinstance(result, Result) or result.trace is None or result.cluster is not graph.cluster:
            raise InputError("a report needs a result as its algorithm returned it, and the graph that it ran on")
        if (record := gather_record(graph, result)) is not None:
            from sesqui.reporting.page import page_of

            page = page_of(record).encode()
            with whole_file(path) as file:
                file.write(page)


def check_report(path: PathName) -> None:
    """Refuse now what would fail after the work. The ending keeps a slip from replacing a file of data."""
    if find_spec("matplotlib") is None:
        raise missing_extra("a report", "report")
    if not os.path.realpath(os.path.expanduser(path)).lower().endswith((".html", ".htm")):
        raise InputError(f"cannot write {os.fspath(path)}: a report's file must end in .html")
    check_writable(path)
