"""What the engine is given besides the graph: inputs, seeds and threads."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from graphs import path, skewed
from numpy.testing import assert_array_equal

import sesqui as sq
from sesqui import ANY, SUM, Program
from sesqui.runtime.threads import thread_count
from sesqui.vertex.engine import run_program


def copy_input(v, total, run):
    v.value += v.given
    return True


ADD = Program(
    state={"value": np.float64(0)},
    message=np.float64,
    combine=SUM,
    always_active=True,
    scatter=lambda v, run: 0.0,
    apply=copy_input,
)


def added(graph, **inputs):
    return run_program(graph, ADD, inputs=inputs, rounds=1).state["value"]


def test_an_input_that_is_a_column_of_a_matrix():
    table = np.arange(8.0).reshape(4, 2)
    assert_array_equal(added(path(4).graph(), given=table[:, 0]), table[:, 0])


@pytest.mark.parametrize("form", [list, pd.Series])
def test_first_values_that_are_no_numpy_array(form):
    edges = skewed(20_000, 100_000)
    first = np.arange(edges.size, dtype=np.float64)
    assert_array_equal(added(edges.graph(), given=0.0, value=form(first)), first)


def test_an_input_of_the_wrong_length():
    with pytest.raises(sq.InputError):
        added(path(4).graph(), given=np.ones(3))


def reach(v, total, run):
    v.depth = run.round
    return True


AROUND_WALLS = Program(
    state={"depth": np.int32(-1)},
    message=None,
    combine=ANY,
    scatter=lambda v, run: None,
    apply=reach,
    settled=lambda v, run: v.depth >= 0 or v.is_wall,
)
WALLS = {"is_wall": np.array([False, False, True, False])}


def test_a_vertex_that_is_settled_from_the_start():
    outcome = run_program(path(4).graph(), AROUND_WALLS, inputs=WALLS, seeds={0: None})
    assert outcome.state["depth"].tolist() == [0, 1, -1, -1]


def test_a_seed_that_is_no_vertex():
    with pytest.raises(sq.InputError):
        run_program(path(4).graph(), AROUND_WALLS, inputs=WALLS, seeds={9: None})


def test_halt_can_read_the_round():
    program = replace(ADD, halt=lambda run: run.round == 3)
    assert run_program(path(4).graph(), program, inputs={"given": 1.0}, rounds=9).stats["rounds"] == 3


def test_a_program_runs_on_the_graphs_threads():
    seen = []
    program = replace(ADD, halt=lambda run: seen.append(thread_count()))
    run_program(path(4).graph(threads=7), program, inputs={"given": 1.0}, rounds=1)
    assert seen == [7]


def test_one_first_value_for_all():
    assert added(path(100).graph(), given=1.0, value=5.0).tolist() == [6] * 100
