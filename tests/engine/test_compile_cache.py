"""Kernels are compiled once, and never run stale code."""

import json
import os
import subprocess
import sys

import pytest
from io_support import save

from sesqui.runtime.jit import digest, kernel, late_bound

HELPERS = """
import numpy as np

SCALE = 2
TABLE = np.array([1, 2])

def callee(x):
    return x + 1

def scaled(x):
    return x * SCALE

def shifted(x, by=3):
    return x + by

def adding(amount):
    return lambda x: x + amount

closure = adding(4)
"""

# The edits go to the helpers alone, since Numba itself notices a change to a kernel's own file.
MAIN = """
import json
import helpers
from helpers import TABLE, callee, closure, scaled, shifted
from sesqui.runtime.jit import kernel
from sesqui.runtime.progress import compile_clock

def untouched(x): return -x
def by_name(x): return callee(x)
def by_module(x): return helpers.callee(x)
def constant(x): return scaled(x)
def module_constant(x): return helpers.SCALE
def array(x): return TABLE[1]
def default(x): return shifted(x)
def cell(x): return closure(x)

functions = untouched, by_name, by_module, constant, module_constant, array, default, cell
print(json.dumps([[kernel(function)(10) for function in functions], compile_clock.compiled]))
"""
EDITS = {"x + 1": "x - 1", "SCALE = 2": "SCALE = 5", "[1, 2]": "[1, 7]", "by=3": "by=6", "adding(4)": "adding(8)"}


def run_together(folder, count):
    """What each of `count` processes computes, and how many kernels it compiles."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, folder / "main.py"]
    started = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(count)]
    outputs = [process.communicate()[0] for process in started]
    assert [process.returncode for process in started] == [0] * count
    return [json.loads(output) for output in outputs]


def test_the_cache_across_processes(tmp_path):
    save(tmp_path, "main.py", MAIN)
    save(tmp_path, "helpers.py", HELPERS)
    first = [-10, 11, 11, 20, 2, 2, 13, 14]
    values, compiled = zip(*run_together(tmp_path, 3), strict=True)
    assert values == (first,) * 3
    assert sum(compiled) == 8
    edited = HELPERS
    for old, new in EDITS.items():
        edited = edited.replace(old, new)
    save(tmp_path, "helpers.py", edited)
    assert run_together(tmp_path, 1) == [[[-10, 9, 9, 50, 5, 7, 16, 18], 7]]
    save(tmp_path, "helpers.py", HELPERS)
    assert run_together(tmp_path, 1) == [[first, 0]]


step = late_bound("step")


@kernel
def twice(x):
    return step(step(x))


@pytest.mark.parametrize("amount", [1, 1.0, 2])
def test_bindings_that_differ_only_in_a_closure(amount):
    result = twice.bind({"step": lambda x: x + amount})(10)
    assert (result, type(result)) == (10 + 2 * amount, type(amount))


def defined(source):
    module = type(sys)("edited")
    sys.modules["edited"] = module
    try:
        exec(source, vars(module))
        return digest(module.f)
    finally:
        del sys.modules["edited"]


@pytest.mark.parametrize(
    ("source", "before", "after"),
    [
        ("import enum\nclass C(enum.IntEnum): K = {}\ndef f(x): return x + C.K.value", "1", "2"),
        ("def g{}\ndef f(x): return g(a=x, b=1)", "(a, b): return a - b", "(b, a): return b - a"),
    ],
)
def test_edits_that_the_digest_must_see(source, before, after):
    assert defined(source.format(before)) != defined(source.format(after))


def test_a_fork_compiles_for_types_that_its_parent_has_not_met():
    script = """
import multiprocessing, sys
import numpy as np
from sesqui.runtime.bulk import take

def run(kind):
    assert take(np.arange(20_000, dtype=kind), np.arange(20_000)[::-1].copy())[0] == 19_999

run(np.int64)
child = multiprocessing.get_context("fork").Process(target=run, args=[np.int16])
child.start()
child.join()
sys.exit(child.exitcode)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
