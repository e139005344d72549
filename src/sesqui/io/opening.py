"""Opening a source of edges."""

import codecs
import os
import re
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from sesqui.io.columns import EdgeColumns, EndChoice, WeightChoice, id_groups
from sesqui.io.databases.address import FORMS, database_address
from sesqui.io.formats.detection import ending_of_format, is_markup, open_table
from sesqui.io.objects.frames import is_frame
from sesqui.io.objects.graphs import edges_of_object
from sesqui.io.objects.whole_graphs import with_vertices
from sesqui.io.places.files import find_files, is_pipe, sibling
from sesqui.io.places.input_file import Access, InputFile
from sesqui.io.source import EdgeSource
from sesqui.io.table import Expectation
from sesqui.io.table_edges import FileEdges, FrameEdges
from sesqui.io.tables import Parts, name_of, open_vertices
from sesqui.io.vertices import Vertices
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.extras import missing_extra

_HEADER_ADVICE = "say which with --header or --no-header (header= in Python)"
_LDBC_DIRECTION = re.compile(rb"(?im)^graph\.\S+\.directed\s*=\s*(true|false)")


def open_edges(
    source: Any,
    *,
    src: EndChoice = None,
    dst: EndChoice = None,
    weight: WeightChoice = None,
    header: bool | None = None,
    bipartite: bool = False,
    directed: bool | None = None,
    format: str | None = None,
    encoding: str | None = None,
    vertices: Any = None,
    table: str | None = None,
    query: str | None = None,
    cluster: Cluster | None = None,
) -> EdgeSource:
    """Open files, a database, or a table or a graph in memory, and check the columns.

    Columns are names, or positions from 1. `vertices` is a file, a table, or an array or list of ids.
    `directed` is the user's choice, if there is one: it says how to read formats that have a direction.
    """
    wanted = EdgeColumns(src, dst, weight, bipartite)
    access = Access(cluster or Cluster(), None, _known_encoding(encoding))
    if table is not None and query is not None:
        raise InputError("give --table or --query, not both")
    if address := database_address(source):
        if not all(map(find_spec, ("adbc_driver_sqlite", "adbc_driver_postgresql"))):
            raise missing_extra("reading a database", "sql")
        from sesqui.io.databases.edges import DatabaseEdges

        return DatabaseEdges(address, table, query, wanted, vertices, header, access)
    if table is not None or query is not None:
        raise InputError(f"--table and --query need a database as the input: {FORMS}")
    if (held := edges_of_object(source, weight=weight, bipartite=bipartite)) is not None:
        return with_vertices(held, wanted, vertices, header, access)
    if is_frame(source):
        return FrameEdges(source, wanted, vertices, header, access)
    files = find_files(source, access._replace(ending=format and ending_of_format(format)))
    name = name_of(source, files)
    if cluster and len(set(cluster.all_gather(hash(tuple(file.size for file in files))))) > 1:
        raise InputError(f"{name} is not the same on every rank: each must see the whole input under that path")
    if len(files) == 1 and is_markup(files[0]):
        from sesqui.io.formats.markup import read_markup

        if bipartite:
            raise InputError(f"the nodes of {name} are all distinct already; leave out --bipartite")
        return with_vertices(read_markup(files[0], weight=weight), wanted, vertices, header, access)
    expected = Expectation(2, wanted.named_in, _HEADER_ADVICE, header, bool(wanted.names) or None, directed is None)
    return _of_files(files, name, wanted, expected, directed, vertices, access)


def _known_encoding(name: str | None) -> str | None:
    try:
        if name is not None:
            b"text".decode(name, "ignore")  # Unlike a look-up, this refuses codecs such as zip.
    except (LookupError, TypeError, ValueError):
        raise InputError(f"the encoding {name!r} is unknown; examples are cp1252, latin-1 and utf-16") from None
    return name and codecs.lookup(name).name


def _of_files(
    files: list[InputFile],
    name: str,
    wanted: EdgeColumns,
    expected: Expectation,
    directed: bool | None,
    vertices: Any,
    access: Access,
) -> EdgeSource:
    # LDBC keeps a graph's vertices in NAME.v, beside NAME.e.
    ldbc = [file for file in files if file.ending == ".e"]
    listed = [file.path for file in files if ldbc and file.ending == ".v"]
    beside = dict.fromkeys([*listed, *filter(None, (sibling(file, ".v") for file in ldbc))])
    files = [file for file in files if file.path not in listed]
    parts = Parts(files, name, expected, wanted.choose)
    if parts.first and not parts.columns.recipes and _has_several_groups(parts, expected, vertices, access):
        parts = Parts(files, name, expected, replace(wanted, by_group=True).choose)
    # Often the trace of a failed export. A header or a comment alone is a graph without edges.
    if parts.first is None and vertices is None and not beside and not any(file.read(0, 1) for file in files):
        raise InputError(f"{name} is empty")
    edges = FileEdges(parts, wanted, directed, access.cluster or Cluster())
    edges.further = [Vertices(vertices, parts.holds_strings, expected.header, edges.joined, access)]
    for path in listed if edges.joined else beside:
        if path != str(vertices):
            edges.further.append(Vertices(path, parts.holds_strings, False, edges.joined, access))
    properties = sibling(ldbc[0], ".properties") if ldbc else None
    if properties and (said := _LDBC_DIRECTION.search(find_files(properties)[0].read(0, 1 << 16))):
        edges.directed = said[1].lower() == b"true"
    return edges


def _has_several_groups(parts: Parts, expected: Expectation, vertices: Any, access: Access) -> bool:
    """Neo4j spreads a graph over files, of which each may hold other id groups."""
    assert parts.first is not None
    if not (groups := id_groups(parts.first)):
        return False
    expected = replace(expected, header_if_unsure=False)
    tables = [open_table(file, expected) for file in parts.files if file is not parts.first.file]
    if isinstance(vertices, str | os.PathLike) and not is_pipe(vertices):  # A pipe could not be read again.
        tables += open_vertices(vertices, False, None, access).tables()
    return len(groups.union(*map(id_groups, tables))) > 1
