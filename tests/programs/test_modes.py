"""The three modes: what each may see, and that all give one answer."""

import random
from dataclasses import replace

import numpy as np
import oracles
import pytest
from graphs import mesh, path, small
from numpy.testing import assert_allclose, assert_array_equal
from on_ranks import on_ranks
from ranks_support import PLACEMENTS, THRESHOLDS, assert_same, skewed

import sesqui as sq
from sesqui.algorithms.bfs import HOPS

MODES = ("sync", "hybrid", "async")


def test_sync_sees_only_the_last_superstep_and_hybrid_sees_this_one():
    graph = path(20).graph()
    reached = {mode: (sq.run(graph, HOPS, seeds={0: 0}, rounds=1, mode=mode).values >= 0).sum() for mode in MODES[:2]}
    assert reached["sync"] == 2
    assert 2 < reached["hybrid"] < 20


def count_on(v, total, run):
    v.count = total + 1


def test_a_hybrid_sweep_sees_the_vertices_before():
    program = sq.Program(
        state={"count": 0},
        message=int,
        combine=sq.SUM,
        always_active=True,
        modes=MODES[:2],
        scatter=lambda v, run: v.count,
        apply=count_on,
    )
    assert sq.run(path(4).graph(), program, rounds=1, mode="sync").values.tolist() == [1, 1, 1, 1]
    assert sq.run(path(4).graph(), program, rounds=1, mode="hybrid").values.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("mode", MODES[1:])
@pytest.mark.parametrize("seed", range(8))
def test_one_rank_against_the_oracles(mode, seed):
    edges = small(seed).weighted()
    graph, options = edges.graph(), {"mode": mode, "verify": True}
    assert_array_equal(sq.bfs(graph, edges.hub, parents=seed > 5, **options).values, oracles.depths(edges, edges.hub))
    assert_array_equal(sq.sssp(graph, edges.hub, **options).values, oracles.distances(edges, edges.hub))
    result = sq.pagerank(graph, tol=1e-9, **options)
    assert_allclose(result.values, oracles.converged_ranks(edges), rtol=1e-7)
    assert (result.stats["mode"], result.stats["converged"]) == (mode, True)


@on_ranks(2, 4, 6)
@pytest.mark.parametrize("placement", PLACEMENTS)
def test_the_modes_agree_on_ranks(comm, placement):
    edges, grid = skewed(150, 700, weighted=True), (comm.size // 2, 2)
    graph = edges.shared(comm, placement=placement, routing="relay", grid=grid, **THRESHOLDS)
    alone, root = edges.alone(), int(np.bincount(edges.src).argmax())
    for mode in MODES:
        for run in (sq.bfs, sq.sssp):
            assert_same(run(graph, root, mode=mode), lambda run=run: run(alone, root))
        assert_same(sq.cores(graph, mode=mode), lambda: sq.cores(alone))
        if (whole := sq.pagerank(graph, damping=0.6, mode=mode).collect()) is not None:
            assert whole.stats["mode"] == mode
            assert_allclose(whole.values, sq.pagerank(alone, damping=0.6, tol=1e-12).values, rtol=1e-5)


@on_ranks(2, 3, 6)
@pytest.mark.parametrize("directed", [True, False])
def test_label_propagation_on_ranks(comm, directed):
    edges = skewed(directed=directed)
    graph = edges.shared(comm, placement="hybrid-cut", **THRESHOLDS)
    for iterations in (3, None):
        result = sq.label_propagation(graph, iterations=iterations)
        assert_same(result, lambda iterations=iterations: sq.label_propagation(edges.alone(), iterations=iterations))


class SlowMailbox:
    """Holds each message back for a random number of looks, so that messages overtake each other."""

    def __init__(self, mailbox, chance):
        self.send, self.close, self._mailbox, self._chance, self._held = (
            mailbox.send,
            mailbox.close,
            mailbox,
            chance,
            [],
        )

    def arrived(self):
        self._held += [(self._chance.choice([0, 0, 1, 3, 12]), letter) for letter in self._mailbox.arrived()]
        due = [letter for looks, letter in self._held if not looks]
        self._held = [(looks - 1, letter) for looks, letter in self._held if looks]
        return due


@on_ranks(3)
def test_async_neither_stops_early_nor_hangs_when_messages_are_late(comm):
    """Long thin paths often leave one late message as the only work that is left."""
    edges = mesh(5, keep=0.9).with_ids_shuffled().weighted()
    own = (column[comm.rank :: comm.size] for column in (edges.src, edges.dst, edges.weight))
    graph = sq.from_edges(*own, directed=False, vertices=np.arange(edges.size), comm=comm, high_degree=3)
    open_mailbox, chance = graph.cluster.mailbox, random.Random()
    graph.cluster.mailbox = lambda: SlowMailbox(open_mailbox(), chance)
    for seed in range(200):
        chance.seed(seed * comm.size + comm.rank)
        result = sq.sssp(graph, seed % edges.size, mode="async", placement=PLACEMENTS[seed // 100])
        assert_array_equal(result.values, oracles.distances(edges, seed % edges.size)[result.ids])


def fail_far_away(v, depth, run):
    if depth > 30:
        raise ValueError("too far")
    v.depth = depth
    return True


@on_ranks(2)
@pytest.mark.parametrize("mode", MODES[1:])
def test_an_error_in_a_program_reaches_every_rank(comm, mode):
    graph = path(40).graph(comm=comm)
    with pytest.raises(ValueError, match="too far"):
        sq.run(graph, replace(HOPS, apply=fail_far_away), seeds={0: 0}, mode=mode)
    assert sq.bfs(graph, 0).stats["mode"] == "async"  # A path is wide.
