"""Running a vertex program on a graph."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sesqui.graph.graph import Graph
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity
from sesqui.vertex.direction import Thresholds
from sesqui.vertex.execution import Execution
from sesqui.vertex.program import Program
from sesqui.vertex.supersteps import Supersteps
from sesqui.vertex.sweeps import Sweeps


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
    thresholds: Thresholds | None = None,
) -> Outcome:
    """Run until no vertex is active, the program halts, or `rounds` rounds are done.

    `inputs` are further fields that vertices can read, each one value for all or an array in id order; one that is
    named as a field of the state gives that field's first values. `seeds` starts a program that has no `init`:
    each of these vertices, given by number, applies its seed as a total before the first round.
    """
    if seeds and (program.init or program.always_active):
        raise InputError("a program starts from `init` or from seeds, not from both")
    most_rounds = sys.maxsize if rounds is None else rounds
    execution = Execution(graph, program, parameters or {}, inputs or {}, most_rounds, thresholds or Thresholds())
    masters, sent_before = execution.shard.masters, graph.cluster.bytes_sent.copy()
    with activity("Computing rounds") as progress:
        if program.always_active:
            Sweeps(execution).run(progress)
            ran_dry = False
        else:
            own_seeds = {masters.index_of(number): total for number, total in (seeds or {}).items()}
            ran_dry = Supersteps(execution).run(
                {at: total for at, total in own_seeds.items() if at is not None}, progress
            )
    # Ranks choose their own directions; these are the first rank's.
    directions, by_class = graph.cluster.all_gather((execution.directions, execution.directions_by_class))[0]
    stats = {
        "mode": "sync",
        "rounds": execution.rounds,
        "converged": ran_dry or execution.halted,
        "directions": dict(+directions),
        **({"directions_by_class": by_class} if by_class else {}),
        **execution.shard.stats,
        "bytes": graph.cluster.traffic_since(sent_before),
    }
    state = {name: masters.to_id_order(field) for name, field in execution.state.items()}
    return Outcome(state, {name: float(execution.run["last"][name][0]) for name in program.sums}, stats)
