"""Turning Numba's pages about a failed kernel into one message about the user's line.

After a failure, each of the program's functions is compiled alone, with the types that the engine gives it.
"""

import dis
import linecache
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.errors import InputError, ProgramError
from sesqui.runtime.jit import code_reached, compile_only, late_bound
from sesqui.runtime.primitives import load, store
from sesqui.runtime.progress import compile_clock
from sesqui.vertex.compiled import bindings_of
from sesqui.vertex.execution import Execution
from sesqui.vertex.program import place_of
from sesqui.vertex.steps import apply, combine, gather, priority, scatter, settled, vertex_at

init = late_bound("init")
_PACKAGE = Path(__file__).parents[1]
_LOCATION = re.compile(r'^File "(.+)", line (\d+):', re.MULTILINE)
_NOISE = re.compile(r"Failed in \w+ mode pipeline|Internal error at|During:|There are \d+ candidate|\s*$")
_HINTS = {
    "NRT required": "a program cannot create lists, strings or arrays",
    "Untyped global name": "a program can use numbers, tuples, arrays, math, NumPy and plain functions",
}


def _probes(execution: Execution) -> dict[str, tuple[Callable[..., Any], str]]:
    """By role: a kernel that uses the function, and what the function must return."""
    message, total = _named(execution.message_type), _named(execution.total_type)
    is_whole = execution.program.sees_neighbourhoods
    probes: dict[str, tuple[Callable[[Any, Array, Array, Array, Array], Any], str]] = {
        "init": (lambda c, m, t, r, s: bool(init(vertex_at(c, 0), r[0])), "True or False"),
        "scatter": (lambda c, m, t, r, s: store(m, 0, scatter(vertex_at(c, 0), r[0])), f"the message, {message}"),
        "gather": (lambda c, m, t, r, s: store(t, 0, gather(load(m, 0), 1.0, r[0])), f"the contribution, {total}"),
        "combine": (
            (lambda c, m, t, r, s: store(t, 0, combine(t, load(m, 0), s)))
            if is_whole
            else (lambda c, m, t, r, s: store(t, 0, combine(load(t, 0), load(t, 0)))),
            f"the total, {total}",
        ),
        "apply": (lambda c, m, t, r, s: bool(apply(vertex_at(c, 0), load(t, 0), r[0])), "True or False"),
        "settled": (lambda c, m, t, r, s: bool(settled(vertex_at(c, 0), r[0])), "True or False"),
        "priority": (lambda c, m, t, r, s: np.float64(priority(vertex_at(c, 0), r[0])) + 0.0, "a number"),
    }
    return dict(probes)


def _named(dtype: np.dtype[Any]) -> str:
    if dtype == NOTHING:
        return "which is None"
    return f"a tuple ({', '.join(dtype[name].name for name in dtype.names)})" if dtype.names else f"one {dtype.name}"


@contextmanager
def explaining_mistakes(execution: Execution) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Numba's errors have many types, so the probes decide whether compiling was the cause.
        if (
            not isinstance(error, InputError | MemoryError)
            and compile_clock.has_failed
            and (message := _first_mistake(execution))
        ):
            raise ProgramError(message) from None
        raise


def _first_mistake(execution: Execution) -> str | None:
    bindings = bindings_of(execution.program, tuple(execution.fields), screened=False)
    arrays = (np.empty(1, dtype) for dtype in (execution.message_type, execution.total_type))
    arguments = execution.columns, *arrays, execution.run, np.empty(1, np.int64)
    for role, (probe, wanted) in _probes(execution).items():
        try:
            compile_only(probe, bindings, arguments)
        except Exception as error:
            report = f"the run has no parameter or sum {error}" if type(error) is KeyError else str(error)
            return _explained(re.sub(r"\x1b\[[0-9;]*m", "", report), role, bindings[role], wanted)
    return None


def _explained(report: str, role: str, function: Any, wanted: str) -> str:
    cause = _shortened(next((line.strip() for line in report.splitlines() if not _NOISE.match(line)), report), report)
    name = re.search(r"(?:name|field|sum) '(\w+)'", cause)
    places = [*(_uses_of(name[1], function) if name else ()), *_LOCATION.findall(report)]
    file, line = next(((file, int(line)) for file, line in places if _is_users(file)), (None, 0))
    if file is not None:
        source = linecache.getline(file, line).strip()
        return f"{file}, line {line}: in {role}: {cause}" + (f": {source}" if source else "")
    if re.search(r"NRT required|unsupported (?:byte|op)code", report, re.IGNORECASE):
        return f"{place_of(function)}: in {role}: {cause}"
    is_ours = not _is_users(place_of(function).rpartition(", line")[0])
    return f"{'' if is_ours else place_of(function) + ': '}{role} must return {wanted}"


def _uses_of(name: str, function: Any) -> list[tuple[str, int]]:
    """Numba does not always say where it met a name. Assignments come first."""
    steps = [(code, step) for code in code_reached((function,)) for step in dis.get_instructions(code)]
    uses = sorted((pair for pair in steps if pair[1].argval == name), key=lambda pair: "STORE" not in pair[1].opname)
    return [(code.co_filename, step.positions.lineno or 0) for code, step in uses if step.positions]


def _is_users(file: str) -> bool:
    path = Path(file).resolve()
    return not path.is_relative_to(_PACKAGE) and "numba" not in path.parts and file != "unknown location"


def _shortened(cause: str, report: str) -> str:
    if call := re.search(r"No implementation of function .*\n\s*\n\s*>>> (.*)", report):
        cause = f"cannot compute {call[1]}"
    cause = re.sub(r"Literal\[(\w+)\]\([^)]*\)", r"\1", cause).replace("unicode_type", "str")
    hint = next((f"; {hint}" for sign, hint in _HINTS.items() if sign in report), "")
    return cause[:200] + hint
