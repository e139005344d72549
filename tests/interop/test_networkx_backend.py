"""The NetworkX back end gives NetworkX's answers, and steps aside where it cannot or would not gain."""

import copy
import json
import math
import os
import pickle
import random
import subprocess
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from sesqui.interop.backend import Backend
from sesqui.interop.compiled_walk import CompiledWalk
from sesqui.interop.info import FUNCTIONS

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")

KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
NODES = [0, "0", (1, 2), 2.5, frozenset(), -7, 2**70, b"x", "", range(3), (), 9]
OWN_TESTS = [
    "centrality.tests.test_betweenness_centrality",
    "community.tests.test_leiden",
    "components.tests.test_connected",
    "components.tests.test_strongly_connected",
    "components.tests.test_weakly_connected",
    "link_analysis.tests.test_pagerank",
    "shortest_paths.tests.test_generic",
    "shortest_paths.tests.test_unweighted",
    "shortest_paths.tests.test_weighted",
    "tests.test_cluster",
    "tests.test_core",
    "tests.test_dag",
    "tree.tests.test_mst",
]


def run_python(*arguments, folder=None, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NETWORKX_")} | variables
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    return done.stdout


def test_networkx_passes_its_own_tests_with_our_answers(tmp_path):
    """Without the fallback most would end early, as expected failures, in some helper that we do not cover.

    With it they could pass without us. So each covered function must be seen to answer.
    """
    counts = tmp_path / "answers.json"
    run_python(
        *("-m", "pytest", "-q", "-p", "answer_counter", "--pyargs"),
        *(f"networkx.algorithms.{module}" for module in OWN_TESTS),
        folder=tmp_path,
        NETWORKX_TEST_BACKEND="sesqui",
        NETWORKX_FALLBACK_TO_NX="True",
        SESQUI_ANSWERS=str(counts),
        PYTHONPATH=os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])),
    )
    assert json.loads(counts.read_text()).keys() == FUNCTIONS.keys()


def random_graph(kind, seed):
    rng = random.Random(seed)
    graph, nodes = kind(name="g"), rng.sample(NODES, seed % (len(NODES) + 1))
    graph.add_nodes_from((node, {"colour": 1} if rng.random() < 0.5 else {}) for node in nodes)
    for _ in range(rng.randint(0, 4 * len(nodes))):
        one, other = rng.choices(nodes, k=2)
        if one != other or seed % 2:
            weight = rng.randint(0, 3) if seed % 3 else rng.randint(0, 3) / 1.0
            graph.add_edge(one, other, **({"weight": weight} if rng.random() < 0.8 or not seed % 3 else {}))
    return graph


def calls_on(graph, rng):
    some, other = (rng.choice([*graph, "absent"]) for _ in range(2))
    shares = [{node: rng.randint(1, 3) for node in NODES[::step]} for step in (1, 2, 1)]
    for name in FUNCTIONS:
        if name.endswith(("components", "connected", "clustering", "tree", "edges", "number")):
            yield name, {}
    for weight in ("weight", None):
        yield "pagerank", {"weight": weight}
        for source, target in ((some, None), (None, some), (some, other), (None, None)):
            yield "shortest_path_length", {"source": source, "target": target, "weight": weight}
    yield "pagerank", {"alpha": 0.6, "personalization": shares[1], "nstart": shares[0], "dangling": shares[2]}
    yield "pagerank", {"max_iter": 6, "tol": 1e-3}
    for cutoff in (None, 0, 1.5, math.inf):
        yield "single_source_shortest_path_length", {"source": some, "cutoff": cutoff}
        yield "single_target_shortest_path_length", {"target": some, "cutoff": cutoff}
        yield "single_source_dijkstra_path_length", {"source": some, "cutoff": cutoff}
    yield "all_pairs_shortest_path_length", {"cutoff": 2}
    yield "all_pairs_dijkstra_path_length", {"cutoff": 2}
    yield from ((name, {"source": some}) for name in ("ancestors", "descendants"))
    yield "node_connected_component", {"n": some}
    for nodes in (None, [other, "absent", some], *list(graph)[:1]):
        yield from ((name, {"nodes": nodes}) for name in ("triangles", "clustering"))
    yield "average_clustering", {"count_zeros": False}
    if not graph.is_directed():
        yield "transitivity", {}
    yield "minimum_spanning_edges", {"keys": False, "data": False}
    for k in {None, min(1, len(graph)) or None, len(graph) // 2 or None}:
        options = {"normalized": rng.random() < 0.5, "endpoints": rng.random() < 0.5}
        yield "betweenness_centrality", {"k": k, "seed": 5, **options}


def outcome(name, graph, options, backend):
    try:
        return plain(name, getattr(nx, name)(graph, **options, backend=backend))
    except (nx.NetworkXException, KeyError, ZeroDivisionError) as error:
        return type(error), str(error)


def plain(name, value):
    """In a form whose equality covers types, and order wherever we keep NetworkX's."""
    if isinstance(value, nx.Graph):
        return type(value), value.graph, list(value.nodes(data=True)), nx.to_dict_of_dicts(value)
    if isinstance(value, Iterator):
        items = [plain(name, item) for item in value]
        return "iterator", set(map(frozenset, items)) if name.startswith("strongly") else items
    if isinstance(value, tuple) and "path_length" in name:
        return value[0], plain(name, value[1])
    if isinstance(value, dict):
        return (
            (value, list(value.values())) if "path_length" in name else [(n, plain(name, v)) for n, v in value.items()]
        )
    if isinstance(value, float) and name in ("pagerank", "betweenness_centrality"):
        return "nan" if math.isnan(value) else Close(value)
    return (value, type(value)) if isinstance(value, int | float) and "path_length" not in name else value


class Close(float):
    def __eq__(self, other):
        return isinstance(other, Close) and math.isclose(self, other, rel_tol=1e-10, abs_tol=1e-15)


@pytest.mark.parametrize("kind", KINDS)
def test_answers_and_errors_are_those_of_networkx(kind):
    for seed in range(len(NODES) + 1):
        graph = random_graph(kind, seed)
        for name, options in calls_on(graph, random.Random(seed)):
            expected = outcome(name, graph, options, "networkx")
            assert outcome(name, graph, options, "sesqui") == expected, (seed, name, options)


def test_lengths_are_integers_where_the_weights_are():
    for weight, kind in ((2, int), (np.int32(2), int), (1.0, float), (2.0, float)):
        lengths = nx.single_source_dijkstra_path_length(nx.Graph([(0, 1, {"weight": weight})]), 0, backend="sesqui")
        assert (lengths, list(map(type, lengths.values()))) == ({0: 0, 1: weight}, [int, kind])


def test_strong_components_come_after_those_they_point_to():
    graph = nx.gnm_random_graph(300, 420, seed=1, directed=True)
    found = nx.strongly_connected_components(graph, backend="sesqui")
    place = {node: at for at, members in enumerate(found) for node in members}
    assert all(place[one] >= place[other] for one, other in graph.edges)


def test_leiden_finds_planted_groups_again_for_a_seed():
    graph = nx.relabel_nodes(nx.ring_of_cliques(5, 6), lambda node: divmod(node, 6))
    found = nx.community.leiden_communities(graph, seed=np.random.RandomState(1), backend="sesqui")
    assert found == [{(clique, member) for member in range(6)} for clique in range(5)]


@pytest.mark.parametrize("weight", [-1, math.inf, None, Fraction(1, 3), 2**53, "1"])
def test_weights_that_we_cannot_take_are_left_to_networkx(weight):
    with pytest.raises(NotImplementedError):
        nx.all_pairs_dijkstra_path_length(nx.DiGraph([(0, 1, {"weight": weight})]), backend="sesqui")


def test_what_we_cannot_do_is_declined_with_a_reason():
    class Complement(nx.Graph):
        def neighbors(self, node):
            return nx.non_neighbors(self, node)

    graph = nx.path_graph(3)
    assert Backend.can_run("clustering", (graph,), {}) is True
    for name, args, kwargs in [
        ("clustering", (graph, None, "weight"), {}),
        ("betweenness_centrality", (), {"G": graph, "weight": "weight"}),
        ("pagerank", (graph,), {"weight": len}),
        ("minimum_spanning_tree", (graph,), {"algorithm": "prim"}),
        ("transitivity", (graph.to_directed(),), {}),
        ("core_number", (Complement(graph),), {}),
    ]:
        assert isinstance(Backend.can_run(name, args, kwargs), str)


def test_lengths_are_declined_where_a_view_weighs_an_edge_differently_from_each_end():
    view = nx.DiGraph([(0, 1, {"weight": 5}), (1, 0, {"weight": 1})]).to_undirected(as_view=True)
    assert [nx.shortest_path_length(view, end, 1 - end, "weight") for end in (0, 1)] == [5, 1]
    for shown in (view, view.subgraph([0, 1])):
        with pytest.raises(NotImplementedError):
            nx.single_source_dijkstra_path_length(shown, 1, backend="sesqui")
        assert nx.shortest_path_length(shown, 1, backend="sesqui") == {1: 0, 0: 1}


def test_a_parameter_that_networkx_adds_later_is_declined():
    converted = Backend.convert_from_nx(nx.path_graph(3))
    with pytest.raises(NotImplementedError, match="other parameters"):
        Backend.descendants(converted, 0, True)
    with pytest.raises(TypeError):
        Backend.single_source_shortest_path_length(converted, 0, "far")


def test_one_conversion_serves_until_the_graph_changes():
    def conversions():
        return set(graph.__networkx_cache__["backends"]["sesqui"].values())

    graph = nx.complete_graph(4)
    view = graph.subgraph([0, 1, 2])
    assert (nx.triangles(graph, 0, backend="sesqui"), nx.triangles(view, 0, backend="sesqui")) == (3, 1)
    first = conversions()
    nx.pagerank(graph, backend="sesqui")
    assert conversions() == first
    for twin in (pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph)):
        assert nx.triangles(twin, 0, backend="sesqui") == 3
    graph.remove_edge(0, 1)
    assert (nx.triangles(graph, 0, backend="sesqui"), nx.triangles(view, 0, backend="sesqui")) == (1, 0)


def test_only_calls_that_gain_are_taken():
    def takes(name, *args, **kwargs):
        return Backend.should_run(name, (graph, *args), kwargs) is True

    nx.triangles(nx.path_graph(3), backend="sesqui")  # Loads Numba.
    graph = nx.karate_club_graph()
    assert not takes("pagerank")
    graph = nx.fast_gnp_random_graph(5000, 0.003, seed=1)
    graph.add_edge("far", "away")
    searches = [takes("single_source_shortest_path_length", 0) for _ in range(12)]
    assert (searches[0], searches[-1]) == (False, True)
    assert takes("clustering")
    assert not takes("clustering", 0)
    assert not takes("single_source_shortest_path_length", "far")
    assert not takes("single_source_shortest_path_length", 0, cutoff=1)
    assert not takes("shortest_path_length", 0, 1)


def test_by_priority_nothing_heavy_is_imported_until_a_graph_is_large():
    script = """
import sys, networkx as nx
heavy = lambda: sorted({"numba", "numpy", "pyarrow"} & set(sys.modules))
print(heavy(), "sesqui" in nx.triangles.backends)
print(sum(nx.triangles(nx.complete_graph(100)).values()), heavy())
print(sum(nx.clustering(nx.complete_graph(700)).values()), heavy())
"""
    assert run_python("-c", script, NETWORKX_BACKEND_PRIORITY="sesqui").splitlines() == [
        "[] True",
        "485100 []",
        "700.0 ['numba', 'numpy', 'pyarrow']",
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "node",
    [int, str, np.int64, lambda n: -n, lambda n: n * 10**30 + 1, lambda n: (n, 0)],
    ids=["int", "str", "NumPy", "-1 hashes as -2", "huge", "tuple"],
)
def test_the_walk_over_a_large_graph_gives_its_edges(kind, node):
    rng, graph = random.Random(1), kind()
    graph.add_nodes_from(map(node, rng.sample(range(1200), 1200)))
    graph.add_weighted_edges_from((node(rng.randrange(1100)), node(rng.randrange(40)), at) for at in range(2000))
    for shown in (graph, graph.edge_subgraph(list(graph.edges)[50:]), nx.create_empty_copy(graph)):
        walk = CompiledWalk(shown)
        ends = ([walk.nodes[position] for position in end] for end in (walk.src, walk.dst))
        assert list(zip(*ends, walk.values("weight", 1), strict=True)) == list(shown.edges(data="weight"))
