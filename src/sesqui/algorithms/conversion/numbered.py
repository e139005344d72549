"""The formats that number their vertices from 1: Matrix Market, METIS and DIMACS."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sesqui.algorithms.conversion.target import Target
from sesqui.graph.adjacency import Adjacency, turned, turned_without_loops
from sesqui.graph.edge_list import Chunk
from sesqui.graph.exporting import Export
from sesqui.graph.saving import parallel_entries
from sesqui.io.arrow import as_arrow
from sesqui.io.atomic import whole_file
from sesqui.io.formats.numbered_writers import NumberedRows, write_dimacs, write_matrix_market, write_metis

_FOR_METIS = "leave the weights out with --no-weights (weight=False in Python), or write .mtx"


def _keep_ids(graph: Export, target: Target) -> None:
    ids, count = graph.ids, len(graph.ids)
    if not count or (ids[0].as_py(), ids[-1].as_py()) == (1, count):
        target.needs_no(".ids.csv")
        return
    table = pa.table({"number": as_arrow(np.arange(count) + 1), "id": ids})
    note = f"the format numbers the vertices from 1 to {count:,}, so their ids go to {{}}"
    target.side_table(".ids.csv", table.schema, table.to_batches(), note)


def _lower_triangle(chunk: Chunk) -> list[Chunk]:
    return [Chunk(np.maximum(chunk.src, chunk.dst), np.minimum(chunk.src, chunk.dst), chunk.weight)]


def _parallels(rows: NumberedRows) -> int:
    return 0 if rows.weights is None else parallel_entries(Adjacency(*rows[:3]))


def _note_repeats(target: Target, merged: int) -> None:
    if merged:
        target.notes.append(f"repeated edges ({merged:,}) are written once, as they count once without weights")


def _as_integers(rows: NumberedRows) -> NumberedRows | None:
    """The rows with weights that print as integers; None if some are not whole."""
    if rows.weights is None or rows.weight_type is None or rows.weight_type.kind != "f":
        return rows
    are_whole = (np.trunc(rows.weights) == rows.weights).all() and np.abs(rows.weights).max(initial=0) < 2.0**63
    return rows._replace(weight_type=np.dtype(np.int64)) if are_whole else None


def convert_to_matrix_market(graph: Export, target: Target) -> None:
    rows = graph.rows((lambda chunk: [chunk]) if graph.directed else _lower_triangle)
    _note_repeats(target, graph.edge_count - len(rows.neighbours))
    if count := _parallels(rows):
        target.notes.append(f"parallel edges ({count:,}) are entries of their own, which other programs may add up")
    _keep_ids(graph, target)
    with whole_file(target.path) as file:
        write_matrix_market(file, target.packing, rows, graph.directed)


def convert_to_dimacs(graph: Export, target: Target) -> None:
    """`.gr` is the form for shortest paths, which has only arcs. The other endings can hold undirected edges."""
    as_arcs = graph.directed or target.ending == ".gr"
    if graph.directed or not as_arcs:
        rows = graph.rows((lambda chunk: [chunk]) if graph.directed else _lower_triangle)
        _note_repeats(target, graph.edge_count - len(rows.neighbours))
    else:
        rows = graph.rows(lambda chunk: [chunk, turned_without_loops(chunk)])
        target.notes.append("a .gr file is directed, so each edge is an arc in each direction; .dimacs keeps it as one")
    if as_arcs and rows.weights is None:
        target.notes.append("the format needs weights, so each arc has the weight 1")
    if (whole := _as_integers(rows)) is None:
        target.notes.append("some weights are not whole numbers, which other programs may expect of DIMACS")
    _keep_ids(graph, target)
    with whole_file(target.path) as file:
        write_dimacs(file, target.packing, whole or rows, as_arcs)


def convert_to_metis(graph: Export, target: Target) -> None:
    loops = replace(graph, chunks=[chunk.where(chunk.src == chunk.dst) for chunk in graph.chunks])
    links = replace(graph, chunks=[chunk.where(chunk.src != chunk.dst) for chunk in graph.chunks])
    rows = _as_integers(links.rows(lambda chunk: [chunk, turned(chunk)]))
    if rows is None or (rows.weights is not None and rows.weights.min(initial=1) < 1):
        raise target.refusal(f"METIS's weights are whole numbers from 1 up; {_FOR_METIS}")
    if count := _parallels(rows) // 2:
        raise target.refusal(f"METIS cannot hold parallel edges, of which there are {count:,}; {_FOR_METIS}")
    _note_repeats(target, links.edge_count - len(rows.neighbours) // 2)
    if loops.edge_count:
        note = f"METIS cannot hold loops, so these ({loops.edge_count:,}) go to {{}}"
        target.side_table(".loops.csv", loops.schema, loops.batches(), note)
    else:
        target.needs_no(".loops.csv")
    _keep_ids(graph, target)
    with whole_file(target.path) as file:
        write_metis(file, target.packing, rows)
