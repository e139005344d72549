"""The vertex engine under programs that are not built in. Each costs seconds to compile, so each does much."""

from dataclasses import replace

import networkx as nx
import numpy as np
import oracles
import pytest
from graphs import Edges, layout_of, path, skewed, small, spindle, uniform
from numpy.testing import assert_allclose, assert_array_equal

import sesqui as sq
from sesqui import MAX, SUM, Combiner, Program
from sesqui.vertex.engine import run_program


def raise_to(v, total, run):
    is_higher = total > v.value
    v.value = max(v.value, total)
    return is_higher


FLOOD = Program(
    state={"value": np.int64(0)},
    message=np.int64,
    combine=MAX,
    init=lambda v, run: True,
    scatter=lambda v, run: v.value,
    apply=raise_to,
)


def flooded(edges, values):
    """The values before the first round and after each, until they stay."""
    links, history = oracles.matrix(edges).tocoo(), [values]
    while len(history) < 2 or (history[-1] != history[-2]).any():
        history.append(history[-1].copy())
        np.maximum.at(history[-1], links.col, history[-2][links.row])
    return history


@pytest.mark.parametrize("along", ["out", "in", "both"])
def test_a_round_reads_only_the_values_of_the_round_before(along):
    directions = set()
    for edges in [*map(small, range(8)), path(150), skewed(70_001, 300_000).weighted()]:
        graph, first = edges.graph(), -np.random.default_rng(0).permutation(edges.size)
        history = flooded({"out": edges, "in": edges.reversed(), "both": edges.undirected()}[along], first.copy())
        for rounds in (0, 1, 2, 5, None):
            outcome = run_program(graph, replace(FLOOD, along=along), inputs={"value": first}, rounds=rounds)
            done = len(history) - 1 if rounds is None else min(rounds, len(history) - 1)
            assert_array_equal(outcome.state["value"], history[done])
            assert (outcome.stats["rounds"], outcome.stats["converged"]) == (done, done == len(history) - 1)
            directions |= outcome.stats["directions"].keys()
        assert_array_equal(first, history[0])
    assert directions >= {"push", "sweep"}


def start_peeling(v, run):
    v.left = v.in_degree
    return peel(v, 0, run)


def peel(v, lost, run):
    v.left -= lost
    if v.left < run.k:
        v.peeled_in = run.round
        run.sums.peeled += 1
    return v.left < run.k


PEEL = Program(
    state={"left": np.int64(0), "peeled_in": np.int32(-1)},
    message=np.int32,
    combine=SUM,
    sums=("peeled",),
    init=start_peeling,
    scatter=lambda v, run: 1,
    apply=peel,
    settled=lambda v, run: v.peeled_in >= 0,
)


def peeling_rounds(edges, k):
    links, peeled_in = oracles.matrix(edges), np.full(edges.size, -1)
    while (peeled := (peeled_in < 0) & ((peeled_in < 0) @ links < k)).any():
        peeled_in[peeled] = peeled_in.max() + 1
    return peeled_in


def test_peeling_leaves_the_k_core():
    simple = nx.gnm_random_graph(300, 900, seed=1)
    graph = sq.from_edges(*np.array(simple.edges).T, directed=False, vertices=list(simple))
    for k in range(7):
        peeled_in = run_program(graph, PEEL, parameters={"k": k}).state["peeled_in"]
        assert np.flatnonzero(peeled_in < 0).tolist() == sorted(nx.k_core(simple, k))


def test_sums_are_exact_in_every_direction():
    directions = set()
    for edges in [uniform(70_001, 400_000).undirected(), skewed(70_001, 400_000), spindle(100_000)]:
        graph = edges.graph()
        for k in (1, 3, 8, 9, 16):
            seen, expected = [], peeling_rounds(edges, k)
            watched = replace(PEEL, halt=lambda run, seen=seen: seen.append(run.last.peeled))
            outcome = run_program(graph, watched, parameters={"k": k})
            assert_array_equal(outcome.state["peeled_in"], expected)
            assert seen == [(expected == number + 1).sum() for number in range(expected.max() + 1)]
            directions |= outcome.stats["directions"].keys()
    assert directions == {"push", "pull", "sweep"}


def test_halt_ends_a_run_and_may_raise():
    graph, options = path(50).undirected().graph(), {"parameters": {"k": 2}}
    with pytest.raises(ZeroDivisionError):
        run_program(graph, replace(PEEL, halt=lambda run: 1 / 0), **options)
    answers = iter([False, False, True])
    outcome = run_program(graph, replace(PEEL, halt=lambda run: next(answers)), **options)
    assert outcome.state["peeled_in"].tolist() == [0, 1, 2, 3, *[-1] * 42, 3, 2, 1, 0]
    assert (outcome.stats["rounds"], outcome.stats["converged"], outcome.sums) == (3, True, {"peeled": 2})


def take_walks(v, total, run):
    v.walks, v.sender = total
    return True


# The weight of all walks that end at a vertex, and the lowest vertex that the last step came from.
WALKS = Program(
    state={"walks": np.float64(0), "sender": np.int32(-1)},
    message=(np.int32, np.float64),
    contribution=(np.float64, np.int32),
    combine=Combiner(lambda a, b: (a[0] + b[0], min(a[1], b[1])), lambda dtype: 0 if dtype.kind == "f" else 10**9),
    scatter=lambda v, run: (v.number, v.walks * v.toll),
    gather=lambda message, weight, run: (message[1] * weight * run.decay, message[0]),
    apply=take_walks,
)


@pytest.mark.parametrize("always_active", [False, True])
def test_tuples_under_a_combiner_of_ones_own(always_active):
    edges = skewed(70_001, 300_000).weighted()
    links, rng = oracles.matrix(edges, np.add).tocoo(), np.random.default_rng(0)
    toll, walks, sender = rng.random(edges.size), np.zeros(edges.size), np.full(edges.size, -1)
    seeds = edges.src[:3].tolist()
    walks[seeds] = 1
    start = {"inputs": {"toll": toll}, "seeds": dict.fromkeys(seeds, (1.0, -1))}
    if always_active:
        start = {"inputs": {"toll": toll, "walks": walks.copy()}}
    program = replace(WALKS, always_active=always_active)
    outcome = run_program(edges.graph(), program, parameters={"decay": 0.5}, rounds=5, **start)
    active = (walks > 0) | always_active
    for _ in range(5):
        lowest, used = np.full(edges.size, 10**9), active[links.row]
        np.minimum.at(lowest, links.col[used], links.row[used])
        totals = 0.5 * (walks * toll * active) @ links
        active = (lowest < 10**9) | always_active
        walks[active], sender[active] = totals[active], lowest[active]
    assert_allclose(outcome.state["walks"], walks, rtol=1e-9)
    assert_array_equal(outcome.state["sender"], sender)
    assert outcome.stats["directions"].keys() >= ({"sweep"} if always_active else {"push", "sweep"})


def send_budget(v, run):
    v.sent += 1
    return v.value


# The most that is left of any source's budget on arrival. It may be negative.
BUDGET = Program(
    state={"value": np.float64(-np.inf), "sent": np.int64(0)},
    message=np.float64,
    combine=MAX,
    monotone=True,
    init=lambda v, run: v.value > -np.inf,
    scatter=send_budget,
    gather=lambda budget, weight, run: budget - weight,
    apply=raise_to,
    priority=lambda v, run: -v.value,
)


@pytest.mark.parametrize("sources", [0, 3, 40_000])
def test_priorities_from_init_with_screened_maxima(sources):
    edges, rng = uniform(270_001, 800_000).weighted(), np.random.default_rng(0)
    graph, budgets = edges.graph(), np.full(edges.size, -np.inf)
    assert layout_of(graph) == "ids, scattered"
    budgets[edges.src[:sources]] = 8 + rng.integers(0, 4096, sources) / 1024  # Closer than 16 bits can tell.
    outcome = run_program(graph, BUDGET, inputs={"value": budgets})
    # A further vertex, with an edge to each source, turns this into a shortest-path problem.
    columns = [edges.src, edges.dst, edges.weight]
    further = [np.full(sources, edges.size), edges.src[:sources], 12 - budgets[edges.src[:sources]]]
    joined = Edges(edges.size + 1, *map(np.append, columns, further))
    expected = 12 - oracles.distances(joined, edges.size)[:-1]
    assert_array_equal(outcome.state["value"], expected)
    assert_array_equal(outcome.state["sent"] > 0, np.isfinite(expected))
    assert outcome.state["sent"].sum() <= 1.5 * np.isfinite(expected).sum()


def test_a_program_starts_from_init_or_from_seeds():
    with pytest.raises(sq.InputError, match="has no init"):
        run_program(path(3).graph(), FLOOD, seeds={0: 1})
