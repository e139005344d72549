"""Writing a graph in another format. What the format cannot hold is refused, or goes to a side file with a note."""

import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from sesqui.algorithms.conversion.listed import ldbc_files, write_edge_table, write_ldbc, write_whole_markup
from sesqui.algorithms.conversion.numbered import convert_to_dimacs, convert_to_matrix_market, convert_to_metis
from sesqui.algorithms.conversion.target import Target
from sesqui.graph.exporting import Export, export_at_root
from sesqui.graph.graph import Graph
from sesqui.graph.opening import read, refuse_unknown_keywords
from sesqui.io.atomic import check_writable, is_folder_target, refuse_overwriting
from sesqui.io.columns import IF_ANY
from sesqui.io.formats.detection import ARROW_ENDINGS, PARQUET_ENDINGS
from sesqui.io.formats.stored import STORED_ENDING
from sesqui.io.places.input_file import PathName
from sesqui.io.writers import check_output, ending_and_packing, table_format
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity

_WRITERS: dict[str, Callable[[Export, Target], None]] = {
    **dict.fromkeys((".mtx", ".mm"), convert_to_matrix_market),
    **dict.fromkeys((".graph", ".metis"), convert_to_metis),
    **dict.fromkeys((".gr", ".dimacs"), convert_to_dimacs),
    **dict.fromkeys((".e", ".v"), write_ldbc),
    **dict.fromkeys((".graphml", ".gml"), write_whole_markup),
}
_EXACT_FOR_FLOAT32 = (*PARQUET_ENDINGS, *ARROW_ENDINGS, ".graphml", ".gml")


class Conversion(NamedTuple):
    files: list[str]
    """All that were written, the main one first."""
    notes: list[str]
    """What the format could not hold, and what became of it."""


def convert(source: Any, target: PathName, **options: Any) -> Conversion:
    """Write a graph, or anything that `read` opens with these `options`, in the format of the target's ending.

    A source's weights are kept unless `weight=False`. Each note of the answer is also issued as a warning.
    """
    refuse_unknown_keywords("convert", options, read)
    if isinstance(source, Graph) and options:
        raise TypeError(f"convert() takes no options for a graph that is open; give {min(options)!r} to read()")
    if options.get("weight") is None:
        options["weight"] = IF_ANY
    graph = source if isinstance(source, Graph) else read(source, **options)
    listed = source if isinstance(source, list | tuple) else [source]
    inputs = [name for name in (*listed, options.get("vertices")) if isinstance(name, str | os.PathLike)]
    done = write_graph(graph, target, inputs)
    for note in done.notes:
        warnings.warn(note, stacklevel=2)
    return done


def check_target(path: str, inputs: Sequence[PathName]) -> None:
    ending, packing = ending_and_packing(path)
    refuse_overwriting(ldbc_files(path) if _WRITERS.get(ending) is write_ldbc else [path], inputs)
    if is_folder_target(path) or (ending != STORED_ENDING and ending not in _WRITERS):
        try:
            is_table = table_format(path)[0] != ".part"
        except InputError:
            is_table = False
        if not is_table:
            raise InputError(
                f"cannot tell which format to write from the name {path}; end it in .sesqui, .parquet or .arrow, or in "
                ".csv, .tsv, .txt, .jsonl, .mtx, .graph, .gr, .e, .graphml or .gml, which may be followed by .gz"
            )
        check_output(path)
        return
    if packing and (ending == STORED_ENDING or (_WRITERS[ending] is write_whole_markup and packing != ".gz")):
        raise InputError(f"cannot write {path}: a {ending} file cannot be compressed as {packing}")
    check_writable(path)


def write_graph(graph: Graph, path: PathName, inputs: Sequence[PathName] = ()) -> Conversion:
    """Collective. Rank 0 writes and, but for a stored graph, holds all the edges meanwhile."""
    path = os.fspath(path)
    with graph.in_use():
        if graph.cluster.rank == 0:
            check_target(path, inputs)
        with ExitStack() as drafts:
            target = Target(path, drafts)
            write = write_edge_table if is_folder_target(path) else _WRITERS.get(target.ending, write_edge_table)
            if write is convert_to_metis and graph.directed:
                raise target.refusal("METIS holds undirected graphs; give --undirected (directed=False in Python)")
            if target.ending == STORED_ENDING and not is_folder_target(path):
                graph.save(path)
            else:
                export, parts = export_at_root(graph), graph.source.id_parts(graph.ids[:0], ())
                if export is not None:
                    with activity(f"Writing {path}"):
                        write(export, target)
                    _note_changes(export, target, list(parts))
        return graph.cluster.all_gather(Conversion(target.files, target.notes))[0]


def _note_changes(graph: Export, target: Target, id_parts: list[str]) -> None:
    if id_parts:
        target.notes.append(f"each id is written as one text, {':'.join(id_parts)}; .sesqui keeps the parts")
    is_text = target.ending not in _EXACT_FOR_FLOAT32 and not is_folder_target(target.path)
    if is_text and graph.weight_type == np.float32 and graph.held_weight_type != np.uint8:
        target.notes.append("float32 weights are written in their shortest digits, and will read back as float64")
