"""NetworkX graphs, SciPy sparse arrays, GraphML and GML as sources."""

import gzip
import sys
from collections import Counter

import igraph
import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from io_support import quick, rows_of, save, vertices_of
from scipy import sparse

from sesqui import InputError
from sesqui.io.columns import IF_ANY
from sesqui.io.formats.markup import read_markup, write_markup
from sesqui.io.objects.graphs import edges_of_object
from sesqui.io.places.files import find_files

KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}<graph edgedefault="directed">{}</graph></graphml>'


def of_object(obj, weight=None, bipartite=False):
    return edges_of_object(obj, weight=weight, bipartite=bipartite)


def of_file(path, weight=None):
    return read_markup(find_files(path)[0], weight=weight)


def test_other_objects_are_passed_over():
    assert of_object("edges.csv") is None
    assert of_object(np.eye(2)) is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("node", [int, str, np.int32, lambda number: number * -(10**15)])
def test_a_networkx_graph_keeps_its_edges_direction_and_lone_nodes(kind, node):
    graph = kind()
    graph.add_node(node(9))
    graph.add_weighted_edges_from((node(a), node(b), w) for a, b, w in [(3, 1, 2), (1, 3, 0.5), (3, 1, 7), (2, 2, 4)])
    graph.add_edge(node(2), node(3))
    for shown in (graph, graph.subgraph(map(node, (1, 2, 3))), graph.edge_subgraph(list(graph.edges)[:1])):
        source = of_object(shown, weight=True)
        assert rows_of(source, shares=3) == list(shown.edges(data="weight", default=1))
        assert vertices_of(source, shares=3) == list(shown)
        assert source.directed == graph.is_directed()
    assert not of_object(graph).weighted


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ([((0, 1), (0, 2))], {}, r"node \(0, 2\) cannot be an id.*convert_node_labels"),
        ([(1.5, 2)], {}, "node 1.5 cannot be an id"),
        ([(1, "1")], {}, "mixes types"),
        ([("", "a")], {}, "a node is empty"),
        ([(1, 2**70)], {}, "neither int64 nor uint64"),
        ([(1, 2, {"cost": 1})], {"weight": True}, "no attribute 'weight'.*they have 'cost'"),
        ([(1, 2, {"cost": "x"})], {"weight": "cost"}, "weight 'x' of edge 1 -> 2 is not a number"),
        ([(1, 2, {"weight": float("nan")})], {"weight": True}, "edge 1 -> 2 is NaN"),
        ([(1, 2)], {"bipartite": True}, "distinct already"),
    ],
)
def test_a_networkx_graph_that_cannot_be_read_says_why(edges, options, message):
    with pytest.raises(InputError, match=message):
        of_object(nx.Graph(edges), **options)


@pytest.mark.parametrize("form", ["coo", "csr", "csc", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("kind", [sparse.coo_array, sparse.coo_matrix])
def test_a_sparse_matrix_in_any_format(kind, form):
    matrix = kind(([1.5, 2, 4, 7], ([0, 0, 1, 2], [1, 1, 0, 2])), shape=(4, 4))
    source = of_object(matrix.tobsr((2, 2)) if form == "bsr" else matrix.asformat(form), weight=True)
    assert sorted(rows_of(source, shares=2)) == [(0, 1, 3.5), (1, 0, 4), (2, 2, 7)]
    assert vertices_of(source, shares=3) == [0, 1, 2, 3]


def test_a_matrix_that_is_no_graph_or_is_bipartite():
    wide = sparse.csr_array([[0, 1, 0], [1, 0, 0]])
    with pytest.raises(InputError, match=r"2 x 3.*--bipartite"):
        of_object(wide)
    with pytest.raises(InputError, match="no graph"):
        of_object(sparse.csr_array([[1j]]))
    with pytest.raises(InputError, match="vertices"):
        of_object(sparse.coo_array((2**40, 2**40)))
    source = of_object(wide, bipartite=True)
    assert rows_of(source) == [("left:0", "right:1"), ("left:1", "right:0")]
    assert vertices_of(source) == ["left:0", "left:1", "right:0", "right:1", "right:2"]


@settings(quick, max_examples=60)
@given(
    data=st.data(),
    ids=st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=5, unique=True)
    | st.lists(st.text('a7 "&<#\n\t[]é字', max_size=4).map("v{}".format), min_size=1, max_size=5, unique=True),
    weights=st.sampled_from([st.floats(allow_nan=False), st.integers(-(2**62), 2**62)]),
    directed=st.booleans(),
    name=st.sampled_from(["g.gml", "g.graphml", "g.GML.gz", "g.graphml.gz"]),
)
def test_markup_reads_back(tmp_path, data, ids, weights, directed, name):
    rows = data.draw(st.lists(st.tuples(st.sampled_from(ids), st.sampled_from(ids), weights), max_size=6))
    write_markup(tmp_path / name, pa.array(ids), *(pa.array([row[at] for row in rows]) for at in range(3)), directed)
    source = of_file(tmp_path / name, weight=True)

    def counted(rows):
        return Counter((a, b, w) if directed else (min(a, b), max(a, b), w) for a, b, w in rows)

    assert (counted(rows_of(source)), vertices_of(source), source.directed) == (counted(rows), ids, directed)


def test_what_igraph_writes(tmp_path):
    graph = igraph.Graph(3, [(0, 1), (0, 1)], directed=True, edge_attrs={"weight": [1e-05, 2]})
    graph.write_gml(str(tmp_path / "g.gml"))
    graph.write_graphml(str(tmp_path / "g.graphml"))
    assert rows_of(of_file(tmp_path / "g.gml", True)) == [(0, 1, 1e-05), (0, 1, 2)]
    assert rows_of(of_file(tmp_path / "g.graphml", True)) == [("n0", "n1", 1e-05), ("n0", "n1", 2)]


@pytest.mark.parametrize(
    ("labels", "ids"), [(("é", "1e5"), ("é", "1e5")), (("007", "7"), ("007", "7")), ("87", (8, 7)), ("aa", (1, 2))]
)
def test_gml_labels_are_the_ids_where_they_differ(tmp_path, labels, ids):
    text = '\ufeffgraph [\r\nnode [ id 1 label "{}" ] node [ id 2 label "{}" ] edge [ source 1 target 2 value 3 ] ]'
    assert rows_of(of_file(save(tmp_path, "g.gml", text.format(*labels)), True)) == [(*ids, 3)]


def test_graphml_defaults_and_repeated_edge_ids(tmp_path):
    key = '<key id="w" for="edge" attr.name="Weight" attr.type="double"><default>2.5</default></key>'
    edges = '<edge id="e" source="1" target="2"/><edge id="e" source="1" target="2"><data key="w">4</data></edge>'
    assert rows_of(of_file(save(tmp_path, "g.graphml", GRAPHML.format(key, edges)), True)) == [(1, 2, 2.5), (1, 2, 4)]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<node id="a"><graph><node id="b"/></graph></node>', "nested graphs"),
        ("</graph><graph>", "more than one graph"),
        ('<edge source="a"/>', "no target"),
        ('<node id=""/>', "node 1: its id is empty"),
        ('<edge source="a" target="b" directed="false"/>', "directed=false"),
    ],
)
def test_graphml_that_would_be_misread_is_refused(tmp_path, body, message):
    with pytest.raises(InputError, match=rf"g\.graphml.*{message}"):
        of_file(save(tmp_path, "g.graphml", GRAPHML.format("", body)))


@pytest.mark.parametrize("name", ["g.gml", "g.graphml"])
def test_every_truncation_is_refused(tmp_path, name):
    write_markup(tmp_path / name, pa.array(["a", "b"]), pa.array(["a"]), pa.array(["b"]), pa.array([0.5]), True)
    whole = (tmp_path / name).read_bytes().rstrip()
    for content in [*(whole[:length] for length in range(len(whole))), gzip.compress(whole)[:-12]]:
        with pytest.raises(InputError, match=name):
            of_file(save(tmp_path, name, content))


def test_an_id_that_xml_cannot_hold_leaves_no_file(tmp_path):
    ids = pa.array(["a\x01"])
    with pytest.raises(InputError, match="XML cannot hold"):
        write_markup(tmp_path / "g.graphml", ids, ids, ids, None, True)
    assert not list(tmp_path.iterdir())


def test_without_networkx_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(InputError, match=r"\[networkx\]"):
        of_file(save(tmp_path, "g.gml", "graph [ ]"))


def test_weights_if_there_are_any():
    assert rows_of(of_object(nx.Graph([(1, 2, {"weight": 3})]), IF_ANY)) == [(1, 2, 3)]
    assert rows_of(of_object(nx.Graph([(1, 2, {"cost": 3})]), IF_ANY)) == [(1, 2)]
    assert rows_of(of_object(sparse.csr_array([[3]]), IF_ANY)) == [(0, 0, 3)]
    assert rows_of(of_object(sparse.csr_array([[True]]), IF_ANY)) == [(0, 0)]
