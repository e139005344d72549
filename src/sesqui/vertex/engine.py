"""Running a vertex program on a graph."""

import sys
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sesqui.graph.graph import Graph
from sesqui.graph.shard import Along, Shard
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError, ProgramError
from sesqui.runtime.progress import Activity, activity
from sesqui.vertex.diagnosis import explaining_mistakes
from sesqui.vertex.direction import Thresholds
from sesqui.vertex.execution import Execution, Outline
from sesqui.vertex.interpreter import Interpreter
from sesqui.vertex.modes import check_mode, choose_mode, tiny_rounds_tolerated
from sesqui.vertex.program import Program
from sesqui.vertex.supersteps import Supersteps
from sesqui.vertex.sweeps import Sweeps
from sesqui.vertex.unsynchronised import Unsynchronised

if TYPE_CHECKING:
    from sesqui.vertex.cuda.execution import DeviceRun


@dataclass(frozen=True)
class Outcome:
    state: dict[str, Array]
    """The program's outputs, in id order."""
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
    mode: str = "auto",
    thresholds: Thresholds | None = None,
    debug: bool = False,
    device: str = "cpu",
) -> Outcome:
    """Run until no vertex is active, the program halts, or `rounds` rounds are done.

    `inputs` are further fields that vertices can read, each one value for all or an array in id order; one that is
    named as a field of the state gives that field's first values. `seeds` starts a program that has no `init`:
    each of these vertices, given by number, applies its seed as a total before the first round.
    """
    if seeds and (program.init or program.always_active or program.sees_neighbourhoods):
        raise ProgramError("seeds start a program that has no init, and whose vertices are not all active at first")
    if device == "cuda":
        _check_runs_on_device(program, mode, debug)
    with graph.in_use(), ExitStack() as on_device:
        if not all(0 <= number < graph.vertex_count for number in seeds or ()):
            raise InputError("a seed must be the number of a vertex")
        shard, directions = _shard_for(graph, program)
        execution = (Outline if device == "cuda" else Execution)(
            shard,
            directions,
            program,
            choose_mode(
                program, shard, "sync" if (debug or device == "cuda") and mode == "auto" else mode, rounds is not None
            ),
            {**program.parameters, **(parameters or {})},
            inputs or {},
            sys.maxsize if rounds is None else rounds,
            thresholds or Thresholds(),
        )
        if graph.is_placement_on_trial and mode == "auto" and rounds is None and not (shard.is_wide or shard.has_hubs):
            execution.tiny_rounds_left = tiny_rounds_tolerated(graph.edge_count)
        by_index = {shard.masters.index_of(number): total for number, total in (seeds or {}).items()}
        own_seeds = {at: total for at, total in by_index.items() if at is not None}
        sent_before = graph.cluster.bytes_sent.copy()
        gpu = on_device.enter_context(_on_device(execution, inputs or {})) if device == "cuda" else None
        with activity("Computing rounds") as progress, explaining_mistakes(execution):
            ran_dry = gpu.run(own_seeds, progress) if gpu else _run(execution, own_seeds, progress, debug)
        if graph.trace is not None:
            graph.trace.log, graph.trace.sent_in_rounds = execution.log, graph.cluster.bytes_sent - sent_before
        # Ranks choose their own directions; these are the first rank's.
        taken, by_class = graph.cluster.all_gather((execution.directions, execution.directions_by_class))[0]
        stats = {
            "mode": execution.mode,
            "rounds": execution.rounds,
            "converged": ran_dry or execution.halted,
            "directions": dict(+taken),
            **({"directions_by_class": by_class} if by_class else {}),
            **shard.stats,
            "bytes": graph.cluster.traffic_since(sent_before),
        }
        state = {
            name: gpu.output(name) if gpu else shard.masters.to_id_order(execution.state[name])
            for name in program.outputs or program.state
        }
        return Outcome(state, {name: float(execution.run["last"][name][0]) for name in program.sums}, stats)


def _check_runs_on_device(program: Program, mode: str, debug: bool) -> None:
    check_mode(mode)
    if debug:
        raise InputError("debug runs uncompiled on the CPU: leave it out, or use the device cpu")
    if program.sees_neighbourhoods:
        raise InputError("a program with a Neighbourhood does not run on the device cuda: use the device cpu")
    if mode not in ("auto", "sync") or "sync" not in program.modes:
        raise InputError("the device cuda runs in sync mode only: use that mode, or the device cpu")


def _on_device(execution: Execution, inputs: Collection[str]) -> AbstractContextManager["DeviceRun"]:
    from sesqui.vertex.cuda.running import device_run

    return device_run(execution, inputs)


def _shard_for(graph: Graph, program: Program) -> tuple[Shard, tuple[Along, ...]]:
    if program.sees_neighbourhoods:  # All of a hub's neighbours must come together, whatever the placement.
        return graph.view(program.form, gathering=program.directions[0]), ("out",)
    is_symmetric = not graph.directed or program.form == "simple undirected"
    return graph.view(program.form), tuple("out" if is_symmetric else along for along in program.directions)


def _run(execution: Execution, seeds: dict[int, Any], progress: Activity, debug: bool) -> bool:
    if debug:
        return Interpreter(execution).run(seeds)
    if execution.program.always_active:
        Sweeps(execution).run(progress)
        return False
    return (Supersteps if execution.mode == "sync" else Unsynchronised)(execution).run(seeds, progress)
