"""A mistake in a program gets a short message that points at it."""

from dataclasses import replace

import pytest
from typer.testing import CliRunner

import sesqui as sq
from sesqui.cli.commands import app

SOURCE = """import sesqui as sq
K = 1
def helper(x):
    return x + K
def apply(v, total, run):
    v.value = helper(total)
program = sq.Program(
    state={"value": 0.0}, message=float, combine=sq.SUM, always_active=True, apply=apply,
    scatter=lambda v, run: 1.0,
)
"""


def run_file(tmp_path, source, *words):
    (tmp_path / "mine.py").write_text(source)
    (tmp_path / "edges.txt").write_text("1 2\n")
    return CliRunner().invoke(app, ["run", f"{tmp_path}/mine.py", f"{tmp_path}/edges.txt", "--rounds=1", *words])


@pytest.mark.parametrize(
    ("right", "wrong", "line", "cause"),
    [
        ("v.value =", "v.valeu =", 6, "no field 'valeu'; it has value"),
        ("helper(total)", "run.alpha", 6, "no parameter or sum 'alpha'"),
        ("x + K", "x + Q", 4, "'Q'"),
        ("x + K", "x + 'one'", 4, "cannot compute add(float64, str)"),
        ("x + K", "sum([x] * 3)", 4, "cannot create lists"),
        ("v.value = helper(total)", "v.out_degree = 1", 6, "can only be read"),
        ("run: 1.0", "run: (1.0, 2.0)", 9, "scatter must return the message, one float64"),
        ("(v, total, run)", "(v, total)", 5, "apply must take (v, total, run)"),
        ('{"value": 0.0}', '{"value": 0}', 6, "holds integers"),
        ("K = 1", "K = (", 2, "never closed"),
        ("K = 1", "K = 1 / 0", 2, "ZeroDivisionError"),
        ("message=float", "message='text'", 7, "a message's type"),
        ("always_active=True", "init=lambda v, run: True", 5, "apply returns nothing"),
        ("run: 1.0,", "run: 1.0, sums=('n',), halt=lambda run: run.sums.n == 0,", 9, "read a sum from run.last"),
        ("v.value = helper(total)", "run.sums.most = total", 6, "can only be added to"),
    ],
)
def test_the_message_names_the_line(tmp_path, right, wrong, line, cause):
    result = run_file(tmp_path, SOURCE.replace(right, wrong))
    message = " ".join(result.stderr.split())
    assert result.exit_code == 2
    assert f"mine.py, line {line}:" in message
    assert cause in message
    assert len(message) < 400


def test_an_edit_of_a_constant_is_seen(tmp_path):
    answers = [run_file(tmp_path, SOURCE.replace("K = 1", f"K = {k}")).stdout.split()[-1] for k in (1, 5, 1)]
    assert answers == ["2,2", "2,6", "2,2"]


def test_a_program_does_not_get_the_constants_of_its_twin():
    first, twin = {}, {}
    for names in (first, twin):
        exec(SOURCE.replace("K = 1", "K = 7"), names)
    graph = sq.from_edges([1], [2])
    sq.run(graph, first["program"], rounds=0)
    first["K"] = 1
    assert sq.run(graph, twin["program"], rounds=1).values.tolist() == [7, 8]


def test_the_debug_mode_runs_any_python(tmp_path):
    result = run_file(tmp_path, SOURCE.replace("helper(total)", "print(f'{v} got {total}') or 0"), "--debug")
    assert "vertex(value=0.0) got 1.0" in result.stdout


COUNT = sq.Program(
    state={"count": 0},
    parameters={"step": 1},
    message=int,
    combine=sq.SUM,
    init=lambda v, run: True,
    scatter=lambda v, run: run.step,
    apply=lambda v, total, run: False,
)


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({}, {"mode": "async"}, "tolerates only sync"),
        ({}, {"mode": "fast"}, "mode must be one of"),
        ({"modes": ("async",), "sums": ("total",)}, {}, "no rounds to take global sums over"),
        ({"modes": ("async",)}, {"rounds": 2}, "no rounds to count"),
        ({}, {"parameters": {"stride": 1}}, "no parameter 'stride'; it has step"),
        ({}, {"parameters": {"step": 0.5}}, "cannot hold 0.5"),
        ({}, {"start": {"id": [1], "count": [0.5]}}, "cannot hold 0.5"),
        ({}, {"start": {"id": [1, 1], "count": [1, 2]}}, "1 has several rows"),
        ({}, {"start": {"id": [9], "count": [1]}}, "9 is not a vertex"),
        ({}, {"start": {"id": [1], "cuont": [1]}}, "reads none of"),
        ({}, {"roots": [1]}, "never reads v.is_root"),
        ({"init": None}, {}, "no vertex would ever be active"),
        ({"always_active": True}, {}, "needs a number of rounds"),
        ({"always_active": True, "monotone": True}, {}, "cannot be settled, monotone"),
        ({"monotone": True}, {}, "sums is not monotone"),
        ({"init": None}, {"seeds": {1: 0.5}}, "cannot hold 0.5"),
        ({"init": None}, {"seeds": {1: (1, 2)}}, "must be a number"),
        ({"scatter": lambda v, run: v.number}, {"start": {"id": [1], "number": [7]}}, "would hide"),
        ({"scatter": lambda v, run: 0.5}, {"debug": True}, "cannot hold 0.5"),
    ],
)
def test_refusals(changes, options, cause):
    with pytest.raises(sq.InputError, match=cause):
        sq.run(sq.from_edges([1], [2]), replace(COUNT, **changes), **options)
