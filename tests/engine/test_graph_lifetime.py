"""A graph stays what it was, whatever happens to its inputs, its results or a call on it."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from inspect import CO_GENERATOR
from itertools import count
from pathlib import Path

import numpy as np
import oracles
import pytest
from graphs import skewed, uniform
from numpy.testing import assert_allclose, assert_array_equal

import sesqui as sq

PACKAGE = str(Path(sq.__file__).parent)


def answers(graph, root):
    results = sq.components(graph), sq.bfs(graph, root), sq.sssp(graph, root), sq.pagerank(graph, iterations=2)
    return [result.values for result in results]


def right_answers(edges):
    paths = oracles.depths(edges, edges.hub), oracles.distances(edges, edges.hub)
    return [oracles.components(edges), *paths, oracles.ranks_after(edges, 2)]


@pytest.mark.parametrize("weight_type", [np.uint8, np.float64])
def test_later_changes_to_the_arrays_do_not_reach_the_graph(weight_type):
    edges = uniform(50, 120).weighted()
    src, dst, weight, vertices = edges.src.copy(), edges.dst.copy(), edges.weight.astype(weight_type), np.arange(50)
    graph = sq.from_edges(src, dst, weight, vertices=vertices)
    src[:], dst[:], weight[:], vertices[:] = 1, 2, 3, 99
    assert_allclose(answers(graph, edges.hub), right_answers(edges))


def test_changes_to_a_result_do_not_reach_the_graph():
    edges = uniform(50, 120).weighted()
    graph = edges.graph().build()
    for array in [sq.components(graph).ids, *answers(graph, edges.hub)]:
        with suppress(ValueError):  # Being read-only is as good as being a copy.
            array[:] = 7
    assert_array_equal(sq.components(graph).ids, np.arange(50))
    assert_allclose(answers(graph, edges.hub), right_answers(edges))


def test_calls_from_several_threads():
    edges = skewed(20_000, 100_000).weighted()
    graph = edges.graph()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: answers(graph, edges.hub), range(4)))
    assert_allclose(found, [right_answers(edges)] * 4)


@contextmanager
def raising_at_call(number, error):
    """Raise `error` as this thread enters one of the package's functions, counting each function once."""
    seen = set()

    def watch(frame, event, _):
        code = frame.f_code
        if event == "call" and code.co_filename.startswith(PACKAGE) and not code.co_flags & CO_GENERATOR:
            seen.add(code)
            if len(seen) > number:
                raise error

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize(("error", "first"), [(KeyboardInterrupt, 0), (MemoryError, 1)])
def test_a_failure_at_any_step_leaves_the_graph_usable(tmp_path, error, first):
    edges = uniform(300, 6000).weighted()
    np.savetxt(tmp_path / "edges.txt", np.c_[edges.src, edges.dst, edges.weight], "%d")
    expected = right_answers(edges)
    answers(sq.read(tmp_path / "edges.txt", weight=True), edges.hub)  # Compiles.
    for step in count(first, 2):
        graph = sq.read(tmp_path / "edges.txt", weight=True)
        with suppress(error), raising_at_call(step, error):
            answers(graph, edges.hub)
            break
        assert_allclose(answers(graph, edges.hub), expected, err_msg=f"after a failure at step {step}")
        assert graph.edge_count == 6000
    assert step > 50


def test_ctrl_c_stops_a_run_on_several_threads():
    edges = skewed(70_000, 300_000).weighted()
    graph, expected = edges.graph(threads=2), right_answers(edges)
    answers(graph, edges.hub)  # Compiles.
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            sq.pagerank(graph, iterations=10**5)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert_allclose(answers(graph, edges.hub), expected)
