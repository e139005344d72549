"""Graphs for tests on ranks, and the comparison with one rank's answer."""

from typing import NamedTuple

import numpy as np

import sesqui as sq

PLACEMENTS = ("1d", "hybrid-cut", "1.5d")
HIGH, EXTREME = 6, 25
THRESHOLDS = {"high_degree": HIGH, "extreme_degree": EXTREME}  # Low, so that small graphs have every class.


class Edges(NamedTuple):
    src: np.ndarray
    dst: np.ndarray
    weight: np.ndarray | None = None
    directed: bool = True
    vertices: list | None = None

    def alone(self):
        return sq.from_edges(*self)

    def shared(self, comm, **options):
        own = [None if column is None else column[comm.rank :: comm.size] for column in self[:3]]
        return sq.from_edges(*own, self.directed, self.vertices, comm=comm, **options)


def skewed(vertices=400, edges=2500, weighted=False, directed=True):
    """With hubs, loops, repeated edges and zero weights. A vertex's in-degree says little of its out-degree."""
    rng = np.random.default_rng(vertices)
    src, dst = (rng.permutation(vertices)[(rng.random(edges) ** 3 * vertices).astype(int)] for _ in range(2))
    return Edges(src, dst, rng.integers(0, 20, edges) if weighted else None, directed)


def assert_same(result, on_one_rank):
    """`on_one_rank()` gives the expected result. Parents may differ, and are left out."""
    if (whole := result.collect()) is not None:
        expected = on_one_rank()
        assert whole.to_arrow().schema == expected.to_arrow().schema
        np.testing.assert_array_equal(whole.ids, expected.ids)
        if result.stats["algorithm"] == "pagerank":
            np.testing.assert_allclose(whole.values, expected.values, rtol=1e-9)
        else:
            np.testing.assert_array_equal(whole.values, expected.values)
        assert [result.stats[fact] for fact in ("vertices", "edges")] == [
            expected.stats[fact] for fact in ("vertices", "edges")
        ]


def assert_programs_agree(graph, alone, root):
    """Every built-in vertex program. The verifier checks the parents."""
    runs = [
        lambda g: sq.pagerank(g, iterations=4),
        lambda g: sq.pagerank(g, iterations=3, personalize=[root]),
    ]
    search = sq.sssp if graph.weighted else sq.bfs
    runs += [lambda g: search(g, root), lambda g: search(g, root, parents=True, verify=True)]
    for run in runs:
        assert_same(run(graph), lambda run=run: run(alone))


def once(comm, action):
    """Do it on the first rank, while the others wait."""
    if comm.rank == 0:
        action()
    comm.Barrier()
