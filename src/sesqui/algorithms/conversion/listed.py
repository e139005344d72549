"""The formats that name vertices by their ids: tables and lists of edges, LDBC, GraphML and GML."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from sesqui.algorithms.conversion.target import Target
from sesqui.graph.exporting import Export
from sesqui.io.arrow import as_array, string_scalar
from sesqui.io.atomic import whole_file
from sesqui.io.formats.detection import ARROW_ENDINGS, PARQUET_ENDINGS
from sesqui.io.formats.typed import UNDIRECTED
from sesqui.io.text.fields import plain_integers
from sesqui.io.text.head import SEPARATOR_OF_ENDING
from sesqui.io.writers import JSON_ENDINGS, ending_and_packing, table_format, write_list, write_table

_LISTS_WITH_COMMENTS = (".txt", ".edges", ".edgelist")
_TEXTS_WITH_DIRECTION = (*_LISTS_WITH_COMMENTS, *SEPARATOR_OF_ENDING)
_OWN_PROPERTIES = b"# Written by sesqui convert\n"


def write_edge_table(graph: Export, target: Target) -> None:
    ending, _ = table_format(target.path)
    is_typed, schema, batches = ending in PARQUET_ENDINGS + ARROW_ENDINGS, graph.schema, graph.batches()
    side_ending = ".vertices.parquet" if is_typed else ".vertices.csv"
    if len(alone := graph.ids_without_edges()):
        table = pa.table({"id": alone})
        note = f"the vertices without edges ({len(alone):,}) go to {{}}; read it back with --vertices"
        target.side_table(side_ending, table.schema, table.to_batches(), note)
    else:
        target.needs_no(side_ending)
    if not is_typed and ending not in JSON_ENDINGS:
        _note_digits(graph, target)

    if is_typed:
        schema = schema if graph.directed else schema.with_metadata(UNDIRECTED)
    elif ending in _LISTS_WITH_COMMENTS and not (graph.directed and graph.edge_count):
        schema = schema.with_metadata({"comment": f"{'Directed' if graph.directed else 'Undirected'} graph"})
    elif not graph.directed and ending in SEPARATOR_OF_ENDING and graph.edge_count:
        schema, batches = schema.append(pa.field("type", pa.large_string())), _marked_undirected(batches)
    if not graph.directed and not (is_typed or (graph.edge_count and ending in _TEXTS_WITH_DIRECTION)):
        target.notes.append(f"{target.path} cannot say that it is undirected; read it back with --undirected")
    write_table(target.path, schema, batches)


def _marked_undirected(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """As Gephi does."""
    return (batch.append_column("type", pa.repeat(string_scalar("Undirected"), len(batch))) for batch in batches)


def _note_digits(graph: Export, target: Target) -> None:
    if graph.ids.type == pa.large_string() and len(graph.ids) and plain_integers(graph.ids) is not None:
        target.notes.append("the ids are strings of digits, which will read back as integers")


def ldbc_files(path: str) -> tuple[str, str, str]:
    """The edges, the vertices, and the properties, which hold the direction."""
    ending, packing = ending_and_packing(path)
    stem = path[: -len(ending + packing)]
    return f"{stem}.e{packing}", f"{stem}.v{packing}", f"{stem}.properties"


def write_ldbc(graph: Export, target: Target) -> None:
    edges, vertices, properties = ldbc_files(target.path)
    target.files = [edges]
    _note_digits(graph, target)
    ids = pa.table({"id": graph.ids})
    write_list(target.open_beside(vertices), target.packing, ids.schema, ids.to_batches())
    _write_properties(graph, target, properties, {"vertex-file": vertices, "edge-file": edges})
    with whole_file(edges) as file:
        write_list(file, target.packing, graph.schema, graph.batches())


def _write_properties(graph: Export, target: Target, path: str, files: dict[str, str]) -> None:
    """One that came with a data set also holds the parameters of its algorithms, so it is never replaced."""
    directed = str(bool(graph.directed)).lower()
    with suppress(FileNotFoundError), open(os.path.expanduser(path), "rb") as file:
        if not (earlier := file.read()).startswith(_OWN_PROPERTIES):
            if not re.search(rf"(?im)^graph\.\S+\.directed\s*=\s*{directed}".encode(), earlier):
                raise target.refusal(f"{path} does not say that directed is {directed}; remove it, or use another name")
            return
    facts = {key: os.path.basename(name) for key, name in files.items()} | {"directed": directed}
    facts |= {"meta.vertices": str(len(graph.ids)), "meta.edges": str(graph.edge_count)}
    if graph.weight_type is not None:
        facts |= {"edge-properties.names": "weight", "edge-properties.types": "real"}
    name = re.sub(r"[\s=:]", "_", os.path.basename(path).removesuffix(".properties")) or "graph"
    lines = "".join(f"graph.{name}.{key} = {value}\n" for key, value in facts.items())
    target.open_beside(path).write(_OWN_PROPERTIES + os.fsencode(lines))


def write_whole_markup(graph: Export, target: Target) -> None:
    from sesqui.io.formats.markup import write_markup

    _note_digits(graph, target)
    src, dst, *weight = map(as_array, pa.Table.from_batches(graph.batches(), graph.schema).columns)
    write_markup(target.path, graph.ids, src, dst, next(iter(weight), None), graph.directed)
