"""The debug mode: synchronous rounds in plain Python, so that `print` and a debugger work in a program."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from sesqui.runtime.arrays import NOTHING
from sesqui.runtime.errors import InputError, ProgramError
from sesqui.vertex.combiners import Neighbourhood
from sesqui.vertex.execution import Execution


class _Vertex:
    def __init__(self, execution: Execution, index: int) -> None:
        vars(self).update(_execution=execution, _index=index)

    def __getattr__(self, name: str) -> Any:
        if name not in self._execution.fields:
            raise AttributeError(f"a vertex has no field {name!r}; it has {', '.join(self._execution.fields)}")
        column = self._execution.fields[name]
        return column[self._index] if isinstance(column, np.ndarray) else column

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._execution.state:
            raise AttributeError(f"the field {name!r} cannot be set: it is not part of the state")
        column = self._execution.state[name]
        column[self._index] = _as(column.dtype, value)

    def __repr__(self) -> str:
        return f"vertex({', '.join(f'{name}={getattr(self, name)}' for name in self._execution.fields)})"


def _as(dtype: np.dtype[Any], value: Any) -> Any:
    """The value as a kernel would hold it."""
    if dtype == NOTHING:
        return None
    if dtype.names:
        return tuple(_as(dtype[name], part) for name, part in zip(dtype.names, value, strict=True))
    if dtype.kind in "iu" and isinstance(value, float | np.floating) and not float(value).is_integer():
        raise ProgramError(f"a field or message of type {dtype.name} cannot hold {value}; declare it as a float")
    return np.array(value, dtype)[()]


class Interpreter:
    """It ignores priorities, which only order the work."""

    def __init__(self, execution: Execution) -> None:
        if execution.cluster.size > 1 or execution.mode != "sync":
            raise InputError("debug runs on one rank, in sync mode")
        self._execution, self._program = execution, execution.program
        self._vertices = [_Vertex(execution, index) for index in range(execution.shard.size)]
        self._open = set(range(execution.shard.size))
        self._messages: dict[int, Any] = {}
        self._best: dict[int, Any] = {}

    def run(self, seeds: Mapping[int, Any]) -> bool:
        execution, program = self._execution, self._program
        active = self._apply(None)
        if seeds:
            active = self._apply(self._totals({at: [total] for at, total in seeds.items()}, set()))
        while execution.may_go_on:
            if active:
                execution.begin_round("push", len(active), int(execution.flow.edges.out_degrees[list(active)].sum()))
                active = self._apply(self._totals(self._gather(active), active))
            elif program.in_stages and self._open:
                execution.run["stage"] += 1
                active = self._apply(None)
            else:
                break
        return not active and not (program.in_stages and self._open)

    def _gather(self, active: set[int]) -> dict[int, list[Any]]:
        execution, gather, run = self._execution, self._program.gather, self._execution.plain_run()
        rows = execution.flows[(execution.rounds - 1) % len(execution.flows)].edges.by_source
        arrived: dict[int, list[Any]] = {index: [] for index in self._open if self._program.always_active}
        for source in sorted(self._messages if self._program.sees_neighbourhoods else active):
            for edge in range(rows.offsets[source], rows.offsets[source + 1]):
                message, weight = self._messages[source], 1.0 if rows.weights is None else float(rows.weights[edge])
                value = _as(execution.total_type, gather(message, weight, run) if gather else message)
                arrived.setdefault(int(rows.neighbours[edge]), []).append(value)
        return arrived

    def _totals(self, arrived: dict[int, list[Any]], active: set[int]) -> dict[int, Any]:
        execution, combine, totals = self._execution, self._program.combine, {}
        by_target = execution.flow.edges.by_target
        for index in sorted(self._open & arrived.keys()):
            values = arrived[index]
            if isinstance(combine, Neighbourhood):
                sources = by_target.neighbours[by_target.offsets[index] : by_target.offsets[index + 1]].tolist()
                if not active.isdisjoint([index, *sources]):
                    room = (
                        np.array(values, execution.total_type),
                        self._messages[index],
                        np.zeros(4 * len(values), np.int64),
                    )
                    totals[index] = _as(execution.total_type, combine.function(*room))
                continue
            before = self._best.get(index, _as(execution.total_type, execution.identity))
            total = _as(
                execution.total_type,
                reduce(combine.function, values, before)
                if self._program.monotone or not values
                else reduce(combine.function, values),
            )
            if not self._program.monotone:
                totals[index] = total
            elif total != before:
                totals[index] = self._best[index] = total
        return totals

    def _apply(self, totals: dict[int, Any] | None) -> set[int]:
        """None stands for `init`. Returns the active vertices."""
        execution, program, run, active = self._execution, self._program, self._execution.plain_run(), set()
        for index in sorted(self._open if totals is None else totals):
            vertex = self._vertices[index]
            if totals is None:
                is_active = (program.init and program.init(vertex, run)) or program.sees_neighbourhoods
            else:
                is_active = program.apply(vertex, totals[index], run)
            if program.settled and program.settled(vertex, run):
                self._open.remove(index)
            if is_active or program.always_active:
                active.add(index)
                self._messages[index] = _as(execution.message_type, program.scatter(vertex, run))
        execution.add_sums({"sums": {name: np.array(total) for name, total in vars(run.sums).items()}})
        execution.end_round()
        return active
