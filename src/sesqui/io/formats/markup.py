"""GraphML and GML, read and written by NetworkX. Where its readers would drop or misread data, that is headed off."""

import gzip
import io
import os
import re
import warnings
from contextlib import nullcontext, suppress
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from sesqui.io.arrow import as_array
from sesqui.io.atomic import whole_file
from sesqui.io.objects.graphs import HeldEdges, edge_weights, weight_attribute
from sesqui.io.objects.networkx_walk import Walk
from sesqui.io.objects.sequences import as_column
from sesqui.io.places.input_file import InputFile, PathName
from sesqui.io.source import EdgeSource
from sesqui.io.text.fields import ids_from_text
from sesqui.io.values import RowError, shown
from sesqui.runtime.errors import InputError
from sesqui.runtime.extras import missing_extra

_XML_OPENING = re.compile(rb"(\xef\xbb\xbf)?\s*<|\xff\xfe|\xfe\xff")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_GML_TROUBLE = re.compile(r'"[^"]*"|#.*|(?P<opening>\bgraph\s*\[)|(?<![\w.])(?P<digits>\d+)(?=[eE][-+]?\d)')
# NetworkX checks little, so a malformed file can end in any of these.
_PARSER_ERRORS = (SyntaxError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


def _networkx() -> Any:
    try:
        import networkx
    except ImportError:
        raise missing_extra("reading GraphML or GML", "networkx") from None
    return networkx


def read_markup(file: InputFile, *, weight: Any) -> EdgeSource:
    """Parse the whole file now. An edge without a weight has the file's default, or else 1."""
    nx = _networkx()
    with file.open() as stream:
        data = bytes(stream.read())
    if file.encoding:  # It is UTF-8 by now, whatever it declares.
        data = re.sub(rb"\A<\?xml[^>]*>", b"", data)
    is_graphml = file.ending == ".graphml" or _XML_OPENING.match(data) is not None
    form = "GraphML" if is_graphml else "GML"
    try:
        with warnings.catch_warnings(action="ignore"):  # About ports and untyped keys, which change no edge.
            graph = _parse_graphml(data) if is_graphml else _parse_gml(data)
    except (nx.NetworkXException, *_PARSER_ERRORS) as error:
        cause = f"unknown value {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0][:200]
        raise InputError(f"cannot read {file.path} as {form}: {cause}") from None
    walk = Walk(graph)
    facts = {"format": ", ".join(filter(None, [form, file.compression]))}
    facts["ids"], texts = ("id", walk.nodes) if is_graphml else _gml_names(graph)
    ids, weights = _typed_ids(file.path, texts), None
    defaults = graph.graph["edge_default"] if is_graphml else {}
    usual = ("weight",) if is_graphml else ("weight", "value")
    if (attribute := weight_attribute(file.path, walk, weight, usual, list(defaults))) is not None:
        facts["weight"] = f"attribute {attribute!r}"
        values = list(map(_number, walk.values(attribute, defaults.get(attribute, 1))))
        weights = edge_weights(file.path, walk, values, lambda position: ids[position].as_py())
    return HeldEdges(file.path, facts, ids, walk.src, walk.dst, weights, graph.is_directed(), ids_are_text=True)


def _parse_graphml(data: bytes) -> Any:
    root = ElementTree.fromstring(data)
    if len(root.findall("{*}graph")) > 1:
        raise ValueError("it holds more than one graph")
    nodes = [node.get("id") for node in root.iterfind(".//{*}graph/{*}node")]
    ends = [edge.get(end) for edge in root.iterfind(".//{*}graph/{*}edge") for end in ("source", "target")]
    if None in nodes or None in ends:
        raise ValueError("a node has no id" if None in nodes else "an edge has no source or no target")
    del root
    # A fresh key for each edge, since parallel edges that share an id would be merged.
    graph = _networkx().read_graphml(io.BytesIO(data), edge_key_type=lambda _: object(), force_multigraph=True)
    if 2 * graph.number_of_edges() != len(ends) or not all(map(graph.has_node, nodes)):
        raise ValueError("it has nested graphs or repeated edge keys, of which NetworkX would leave parts out")
    return graph


def _parse_gml(data: bytes) -> Any:
    def mended(match: re.Match[str]) -> str:
        """NetworkX refuses parallel edges that are not announced, and reads 1e-05 as 1."""
        return match[0] + (" multigraph 1 " if match["opening"] else "." if match["digits"] else "")

    try:
        text = _GML_TROUBLE.sub(mended, data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
    return _networkx().parse_gml(text.encode("ascii", "xmlcharrefreplace").decode(), label=None)


def _gml_names(graph: Any) -> tuple[str, list[str]]:
    """The labels if they tell all nodes apart, else the ids."""
    labels = [str(label) for _, label in graph.nodes(data="label", default="")]
    return ("label", labels) if len(set(labels) - {""}) == len(labels) else ("id", list(map(str, graph)))


def _typed_ids(path: str, texts: list[Any]) -> pa.Array:
    column = as_array(as_column(texts, f"the list of nodes in {path}"))
    try:
        return ids_from_text(column, "its id", []) if texts else column
    except RowError as error:
        raise InputError(f"{path}, node {error.row + 1}: {error}") from None


def _number(value: object) -> object:
    """GML quotes integers beyond 32 bits, and a GraphML key without a type gives text."""
    if isinstance(value, str):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(value)
    return value


def write_markup(
    path: PathName, ids: pa.Array, src: pa.Array, dst: pa.Array, weight: pa.Array | None, directed: bool
) -> None:
    """Write GML if the name ends in .gml or .gml.gz, else GraphML. `src` and `dst` hold ids."""
    nx, name = _networkx(), os.fspath(path).lower()
    is_gml, nodes = name.removesuffix(".gz").endswith(".gml"), ids.to_pylist()
    if not is_gml and (unfit := next(filter(_NOT_IN_XML.search, map(str, nodes)), None)):
        raise InputError(f"cannot write {os.fspath(path)}: XML cannot hold the id {shown(unfit)}; write .gml instead")
    attributes = [{}] * len(src) if weight is None else [{"weight": value} for value in weight.to_pylist()]
    ends = src.to_pylist(), dst.to_pylist()
    has_repeats = len(set(map(tuple if directed else frozenset, zip(*ends, strict=True)))) < len(src)
    if has_repeats:  # GraphML takes the keys as its edges' ids, which must differ.
        graph, keys = nx.MultiDiGraph() if directed else nx.MultiGraph(), [range(len(src))]
    else:
        graph, keys = nx.DiGraph() if directed else nx.Graph(), []
    graph.add_nodes_from(nodes)
    graph.add_edges_from(zip(*ends, *keys, attributes, strict=True))
    with (
        whole_file(path) as file,
        gzip.GzipFile("", "wb", fileobj=file, mtime=0) if name.endswith(".gz") else nullcontext(file) as stream,
    ):
        (nx.write_gml if is_gml else nx.write_graphml)(graph, stream)
