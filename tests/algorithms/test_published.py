"""Answers that others have published for the public data."""

import json

import numpy as np
import pytest
from graphs import public_data
from numpy.testing import assert_allclose, assert_array_equal

import sesqui as sq


@pytest.mark.parametrize("direction", ["directed", "undirected"])
@pytest.mark.parametrize("family", ["example", "test-{}"])
@pytest.mark.parametrize("algorithm", ["bfs", "sssp", "pr", "wcc", "cdlp"])
def test_graphalytics(algorithm, family, direction):
    folder = public_data("graphalytics")
    about = json.loads((folder / "params.json").read_text())[f"{family.format(algorithm)}-{direction}"]
    given = about["algorithms"][algorithm]
    graph = sq.read(
        folder / about["edge_file"],
        vertices=folder / about["vertex_file"],
        directed=about["directed"],
        weight=algorithm == "sssp" or None,
    )
    reference = np.loadtxt(folder / given["reference"])
    ids, expected = reference[reference[:, 0].argsort()].T
    if algorithm == "bfs":
        result = sq.bfs(graph, given["source"], verify=True)
        assert_array_equal(result.values, np.where(expected > len(ids), -1, expected))
    elif algorithm == "sssp":
        result = sq.sssp(graph, given["source"], verify=True)
        assert_allclose(result.values, expected, rtol=1e-4)
    elif algorithm == "pr":
        result = sq.pagerank(graph, iterations=given["iterations"], damping=given["damping"], verify=True)
        assert_allclose(result.values, expected, rtol=1e-4)
    elif algorithm == "cdlp":
        result = sq.label_propagation(graph, iterations=given["iterations"], verify=True)
        assert_array_equal(result.values, expected)
    else:
        result = sq.components(graph, verify=True)
        assert_array_equal(result.values[:, None] == result.values, expected[:, None] == expected)
    assert_array_equal(result.ids, ids)
    assert (result.stats["vertices"], result.stats["edges"]) == (about["vertices"], about["edges"])


@pytest.mark.parametrize(
    ("name", "options", "vertices", "components", "largest"),
    [
        ("cnr-2000.txt.gz", {}, 325557, 1, 325557),
        ("email-Enron.txt.gz", {"directed": False}, 36692, 1065, 33696),
        ("facebook_combined.txt.gz", {"directed": False}, 4039, 1, 4039),
        ("openflights-routes.csv.gz", {"src": "Source", "dst": "Dest"}, 3425, 8, 3397),
        ("soc-Slashdot0902.txt.gz", {}, 82168, 1, 82168),
        ("wiki-Vote.txt.gz", {}, 7115, 24, 7066),
    ],
)
def test_components_of_real_graphs(name, options, vertices, components, largest):
    graph = sq.read(public_data("real") / name, **options)
    streamed = sq.components(graph)
    sizes = np.unique(streamed.values, return_counts=True)[1]
    assert (len(streamed), len(sizes), sizes.max()) == (vertices, components, largest)
    assert_array_equal(sq.components(graph.build()).values, streamed.values)


@pytest.mark.parametrize(
    ("name", "directed", "vertices", "edges"),
    [
        ("edgelist/gapbs-4.wel", True, 13, 256),
        ("edgelist/comments.edgelist", True, 10, 20),  # The file itself does not say that it is undirected.
        ("konect/foodweb-baydry.konect", True, 128, 2137),
        ("konect/out.moreno_train_train", False, 64, 243),
        ("neo4j/roles.csv", True, 6, 9),
    ],
)
def test_sizes_of_files_in_other_dialects(name, directed, vertices, edges):
    stats = sq.components(sq.read(public_data("formats") / name), verify=True).stats
    assert (stats["directed"], stats["vertices"], stats["edges"]) == (directed, vertices, edges)
