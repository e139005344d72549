"""Running a user's own vertex program."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from sesqui.algorithms.job import Answer, VertexOptions, check_round_limit, engine_options, run_job
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.io.vertex_tables import vertex_columns
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.vertex.compiled import names_used
from sesqui.vertex.engine import run_program
from sesqui.vertex.execution import FACTS
from sesqui.vertex.program import Program, storage_type


def run(
    graph: Graph,
    program: Program,
    *,
    parameters: Mapping[str, float] | None = None,
    start: Any = None,
    roots: Iterable[Any] | None = None,
    seeds: Mapping[Any, Any] | None = None,
    rounds: int | None = None,
    debug: bool = False,
    **options: Unpack[VertexOptions],
) -> Result:
    """Run a program until no vertex is active, it halts, or `rounds` rounds are done. Its state is the result.

    `start` is a table of `id` and numbers: a file, a data frame, an Arrow table, an earlier result or a dict of
    columns. A column named as a field of the state gives those vertices' first values; any other is a field that the
    program can read, 0 for vertices that the table lacks. `v.is_root` is true for the ids in `roots`. A program without
    `init` starts from `seeds`: each of these ids applies its value as a total. `debug` runs it uncompiled.

    >>> import sesqui as sq
    >>> count = sq.Program(
    ...     state={"sources": 0}, message=int, combine=sq.SUM, always_active=True,
    ...     scatter=lambda v, run: 1, apply=lambda v, total, run: setattr(v, "sources", total))
    >>> sq.run(sq.from_edges([1, 2], [3, 3]), count, rounds=1, debug=True).values.tolist()
    [0, 0, 2]
    """
    if not isinstance(program, Program):
        raise TypeError(f"run() takes a sesqui.Program, not {type(program).__name__}")
    if options.get("verify"):
        raise InputError("only the built-in algorithms can be verified")
    check_round_limit("rounds", rounds)
    if program.always_active and program.halt is None and rounds is None:
        raise InputError("this program is always active and has no halt, so it needs a number of rounds")
    if not (program.init or program.always_active or program.sees_neighbourhoods or seeds):
        raise InputError("no vertex would ever be active: give the program an init, or the run some seeds")
    values = {name: _parameter(program, name, value) for name, value in (parameters or {}).items()}
    for vertex, total in (seeds or {}).items():
        _check_seed(program, vertex, total)

    def compute() -> Answer:
        inputs = _start_columns(graph, program, start) | _root_column(graph, program, roots)
        seeded = graph.numbers_of(list(seeds or {}), "the seed").tolist()
        outcome = run_program(
            graph,
            program,
            parameters=values,
            inputs=inputs,
            seeds=dict(zip(seeded, (seeds or {}).values(), strict=True)),
            rounds=rounds,
            debug=debug,
            **engine_options(options),
        )
        columns = {
            name: Column(_ids(graph, name, field) if name in program.id_fields else field)
            for name, field in outcome.state.items()
        }
        return Answer(columns, outcome.stats | ({"sums": outcome.sums} if outcome.sums else {}))

    return run_job("run", graph, compute, None, lambda result: dict(result.stats.get("sums", {})), **options)


def _parameter(program: Program, name: str, value: Any) -> Any:
    if name not in program.parameters:
        raise InputError(f"the program has no parameter {name!r}; it has {', '.join(program.parameters) or 'none'}")
    if not isinstance(value, Real | np.bool_):
        raise InputError(f"the parameter {name} must be a number, not {value!r}")
    return _held_as(np.asarray(value), np.asarray(program.parameters[name]).dtype, f"the parameter {name}")[()]


def _check_seed(program: Program, vertex: Any, total: Any) -> None:
    if (declared := program.contribution or program.message) is None:
        return
    kinds, parts = (one if isinstance(one, tuple) else (one,) for one in (declared, total))
    if len(parts) != len(kinds) or not all(isinstance(part, Real | np.bool_) for part in parts):
        wanted = f"a tuple of {len(kinds)} numbers" if isinstance(declared, tuple) else "a number"
        raise InputError(f"the seed of {vertex!r} must be {wanted}, not {total!r}")
    for kind, part in zip(kinds, parts, strict=True):
        _held_as(np.asarray(part), storage_type(kind), f"the seed of {vertex!r}")


def _held_as(values: Array, dtype: np.dtype[Any], what: str) -> Array:
    with np.errstate(invalid="ignore"):
        held = values.astype(dtype)
    if dtype.kind != "f" and not np.array_equal(held, values):
        raise InputError(f"{what} is {dtype.name} in the program, which cannot hold {values[held != values].flat[0]}")
    return held


def _by_vertex(graph: Graph, numbers: Array, values: Any, default: Any) -> Array:
    """Values for this rank's slice of the id order."""
    column, places = np.full(len(graph.ids), default), numbers - graph.numbering.first
    is_here = (places >= 0) & (places < len(column))
    column[places[is_here]] = np.broadcast_to(values, len(numbers))[is_here]
    return column


def _start_columns(graph: Graph, program: Program, start: Any) -> dict[str, Array | float]:
    if start is None:
        return {}
    if isinstance(start, Result):
        start = pa.concat_tables(start.cluster.all_gather(start.to_arrow()))
    ids, columns = vertex_columns(start, names_used(program) | set(program.state))
    if hidden := sorted(columns.keys() & FACTS.keys() - program.state.keys()):
        raise InputError(f"the starting column {hidden[0]} would hide the graph's own v.{hidden[0]}; rename it")
    numbers = graph.numbers_of(ids, "the starting id")
    distinct, first_rows = np.unique(numbers, return_index=True)
    if len(distinct) < len(numbers):
        repeated = ids[int(np.setdiff1d(np.arange(len(numbers)), first_rows)[0])].as_py()
        raise InputError(f"the id {repeated!r} has several rows of starting values")
    inputs: dict[str, Array | float] = {}
    for name, values in columns.items():
        default = np.asarray(program.state.get(name, np.zeros((), values.dtype)))[()]
        inputs[name] = _by_vertex(graph, numbers, _held_as(values, default.dtype, f"the field {name}"), default)
    return inputs


def _root_column(graph: Graph, program: Program, roots: Any) -> dict[str, Array | float]:
    if ("is_root" in names_used(program)) != (roots is not None):
        raise InputError("this program needs roots" if roots is None else "this program never reads v.is_root")
    if roots is None:
        return {}
    wanted = [roots] if isinstance(roots, str | Integral) else roots
    return {"is_root": _by_vertex(graph, graph.numbers_of(wanted, "the root"), True, np.False_)}


def _ids(graph: Graph, name: str, numbers: Array) -> pa.Array:
    if numbers.dtype.kind not in "iu" or ((numbers < -1) | (numbers >= graph.vertex_count)).any():
        raise InputError(f"the id field {name} must hold the number of a vertex, or -1")
    return graph.ids_at(numbers.astype(np.int64))
