"""Running a vertex program on a graph."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sesqui.graph.graph import Graph
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity
from sesqui.vertex.execution import Execution
from sesqui.vertex.program import Program
from sesqui.vertex.supersteps import Supersteps
from sesqui.vertex.sweeps import run_sweeps


@dataclass(frozen=True)
class Outcome:
    state: dict[str, Array]
    """Each field, in id order."""
    sums: dict[str, float]
    """Those of the last round."""
    stats: dict[str, Any]


def run_program(
    graph: Graph,
    program: Program,
    *,
    parameters: Mapping[str, float] | None = None,
    inputs: Mapping[str, Array | float] | None = None,
    seeds: Mapping[int, Any] | None = None,
    rounds: int | None = None,
) -> Outcome:
    """Run until no vertex is active, the program halts, or `rounds` rounds are done.

    `inputs` are further fields that vertices can read, each one value for all or an array in id order; one that is
    named as a field of the state gives that field's first values. `seeds` starts a program that has no `init`:
    each of these vertices, given by number, applies its seed as a total before the first round.
    """
    if seeds and (program.init or program.always_active):
        raise InputError("a program starts from `init` or from seeds, not from both")
    execution = Execution(graph, program, parameters or {}, inputs or {}, sys.maxsize if rounds is None else rounds)
    with activity("Computing rounds") as progress:
        if program.always_active:
            run_sweeps(execution, progress)
            ran_dry = False
        else:
            indices = graph.shard.indices_of(np.array(list(seeds or {}), np.int64)).tolist()
            ran_dry = Supersteps(execution).run(dict(zip(indices, (seeds or {}).values(), strict=True)), progress)
    stats = {
        "mode": "sync",
        "rounds": execution.rounds,
        "converged": ran_dry or execution.halted,
        "directions": dict(+execution.directions),
    }
    state = {name: graph.shard.to_id_order(field) for name, field in execution.state.items()}
    return Outcome(state, {name: float(execution.run["last"][name][0]) for name in program.sums}, stats)
