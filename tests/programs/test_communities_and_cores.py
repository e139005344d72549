from collections import Counter

import networkx as nx
import numpy as np
import pytest
from graphs import skewed, small
from numpy.testing import assert_array_equal

import sesqui as sq
from sesqui.algorithms import cores, label_propagation


def neighbours_of(edges):
    """One that is linked both ways in a directed graph is there twice."""
    arcs = {(a, b) for a, b in zip(edges.src.tolist(), edges.dst.tolist(), strict=True) if a != b}
    neighbours = [[] for _ in range(edges.size)]
    for a, b in arcs if edges.directed else {tuple(sorted(arc)) for arc in arcs}:
        neighbours[a].append(b)
        neighbours[b].append(a)
    return neighbours


GRAPHS = [*map(small, range(12)), small(12).weighted(), small(13).weighted(), skewed(20_000, 60_000)]


@pytest.mark.parametrize("edges", GRAPHS)
def test_cores_equal_networkx(edges):
    expected = nx.core_number(nx.Graph(dict(enumerate(neighbours_of(edges)))))
    for graph, mode in ((edges.graph(), "sync"), (edges.graph().build(), "hybrid"), (edges.graph(), "async")):
        assert sq.cores(graph, mode=mode, verify=True).values.tolist() == [expected[v] for v in range(edges.size)]


@pytest.mark.parametrize("edges", GRAPHS)
def test_labels_in_step(edges):
    labels, neighbours = list(range(edges.size)), neighbours_of(edges)
    for _ in range(4):
        counts = [Counter(labels[other] for other in around) for around in neighbours]
        labels = [
            min(seen, key=lambda x, seen=seen: (-seen[x], x), default=own)
            for seen, own in zip(counts, labels, strict=True)
        ]
    for graph in (edges.graph(), edges.graph().build()):
        assert sq.label_propagation(graph, iterations=4, verify=True).values.tolist() == labels


@pytest.mark.parametrize("edges", GRAPHS)
def test_labels_converge_whatever_the_row_order_and_threads(edges):
    result = sq.label_propagation(edges.graph(), verify=True)
    assert result.stats["converged"]
    for own, around in zip(result.values, neighbours_of(edges), strict=True):
        seen = Counter(result.values[around].tolist())
        assert seen[own] == max(seen.values(), default=0)
    assert_array_equal(sq.label_propagation(edges.with_rows_shuffled().graph(), threads=1).values, result.values)


@pytest.mark.parametrize("ends", [([1], [2]), ([3, 4, 5], [4, 5, 3])])
def test_graphs_that_oscillate_in_step_get_one_label(ends):
    assert sq.label_propagation(sq.from_edges(*ends, directed=False)).summary()["communities"] == 1


@pytest.mark.parametrize(
    ("module", "run", "wrong"),
    [
        (cores, sq.cores, [1, 1, 1, 1]),
        (cores, sq.cores, [2, 2, 2, 2]),
        (label_propagation, sq.label_propagation, [0, 0, 0, 3]),
        (
            label_propagation,
            lambda graph, verify: sq.label_propagation(graph, iterations=1, verify=verify),
            [0, 0, 0, 0],
        ),
    ],
)
def test_wrong_answers_are_rejected(monkeypatch, module, run, wrong):
    right = module.run_program

    def tampered(*arguments, **options):
        outcome = right(*arguments, **options)
        outcome.state.update(dict.fromkeys(outcome.state, np.array(wrong)))
        return outcome

    monkeypatch.setattr(module, "run_program", tampered)
    with pytest.raises(sq.VerificationError):
        run(sq.from_edges([0, 1, 2, 2], [1, 2, 0, 3]), verify=True)
