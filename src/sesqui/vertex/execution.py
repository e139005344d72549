"""One run of a program on a shard: its state, its parameters, and what it has done so far."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from sesqui.graph.adjacency import Adjacency, Rows
from sesqui.graph.block import EdgeBlock
from sesqui.graph.shard import Along, Shard
from sesqui.graph.tiles import Tiles
from sesqui.graph.trace import RoundLog
from sesqui.runtime.arrays import Array, as_namespace
from sesqui.runtime.bulk import filled
from sesqui.runtime.errors import InputError
from sesqui.runtime.jit import names_reached
from sesqui.vertex.combiners import MAX, MIN, Combiner
from sesqui.vertex.compiled import Kernels, kernels_of, names_used
from sesqui.vertex.direction import Thresholds
from sesqui.vertex.program import Mode, Program, storage_type

_LEAST_WORTH_SCREENS = 1 << 18
FACTS: dict[str, Callable[[Shard], Array]] = {
    "number": lambda shard: shard.masters.numbers,
    "out_degree": lambda shard: shard.out_degrees,
    "in_degree": lambda shard: shard.in_degrees,
    "out_weight": lambda shard: shard.out_weights,
    "out_share": lambda shard: shard.out_shares,
    "loop_weight": lambda shard: shard.loop_weights,
}


def _run_record(program: Program, parameters: Mapping[str, float], vertex_count: int) -> Array:
    """The `run` that the program's functions see, as an array of one record."""
    sums = np.dtype([(name, np.float64) for name in program.sums] or [("_none", np.float64)], align=True)
    scalars = {"round": 0, "stage": 0, "vertices": vertex_count, **parameters}
    fields = [(name, np.asarray(value).dtype) for name, value in scalars.items()]
    record = np.zeros(1, np.dtype([*fields, ("sums", sums), ("last", sums)], align=True))
    for name, value in scalars.items():
        record[name] = value
    return record


class _Fields:
    """The fields of an array's one record, as attributes. Only those that are asked for cost time."""

    def __init__(self, records: Array) -> None:
        self._records = records

    def __getattr__(self, name: str) -> Any:
        if name not in (self._records.dtype.fields or ()):
            raise AttributeError(f"run has no {name!r}", name=name)
        field = self._records[name]
        return _Fields(field) if field.dtype.names else field[0]


class Execution:
    def __init__(
        self,
        shard: Shard,
        directions: tuple[Along, ...],
        program: Program,
        mode: Mode,
        parameters: Mapping[str, float],
        inputs: Mapping[str, Array | float],
        most_rounds: int,
        thresholds: Thresholds,
    ) -> None:
        self.program, self.shard, self.mode, self.thresholds = program, shard, mode, thresholds
        self.cluster, self.vertex_count = shard.mirrors.cluster, int(shard.mirrors.master_starts[-1])
        self.flows = [shard.flow(along) for along in directions]
        self.flow = self.flows[0]
        self.message_type = storage_type(program.message)
        self.total_type = storage_type(program.contribution or program.message)
        self.identity = program.combine.identity_of(self.total_type) if isinstance(program.combine, Combiner) else None
        given = {name: self._by_index(name, value) for name, value in inputs.items()}
        self.state = {
            name: self._first_values(np.asarray(first)[()], given.pop(name, None))
            for name, first in program.state.items()
        }
        used = names_used(program) - set(self.state) - set(given)
        self.fields = self.state | given | {name: fact(shard) for name, fact in FACTS.items() if name in used}
        self.columns = tuple(self.fields.values())
        self.may_start_settled = bool(program.settled and names_reached((program.settled,)) & {*inputs, *FACTS})
        is_scattered = shard.size >= _LEAST_WORTH_SCREENS and not shard.has_locality
        self.screened = is_scattered and program.monotone and program.combine in (MIN, MAX)
        self.run = _run_record(program, parameters, self.vertex_count)
        self.most_rounds, self.rounds, self.halted = most_rounds, 0, False
        self.tiny_rounds_left = sys.maxsize
        self.directions: Counter[str] = Counter()
        self.directions_by_class: list[dict[str, Any]] = []
        self.log = RoundLog()
        self._sums = np.zeros(len(program.sums))

    def _first_values(self, first: Any, given: Any) -> Array:
        column = filled(self.shard.masters.count, first)
        if given is not None:
            column[:] = given
        return column

    def _by_index(self, name: str, given: Any) -> Any:
        """Kernels check no bounds, and take arrays as contiguous."""
        values = np.asarray(given)
        if values.dtype.kind not in "biuf" or values.ndim > 1:
            raise InputError(f"the input {name} must be a number, or a number for each vertex")
        if not values.ndim:
            return values[()]
        if self.cluster.reduce(len(values)) != self.vertex_count:
            raise InputError(f"the input {name} needs a value for each of the {self.vertex_count:,} vertices")
        return self.shard.masters.from_id_order(np.ascontiguousarray(values))

    @cached_property
    def kernels(self) -> Kernels:
        return kernels_of(self.program, tuple(self.fields), self.screened)

    @property
    def rounds_left(self) -> int:
        return self.most_rounds - self.rounds

    @property
    def may_go_on(self) -> bool:
        return not self.halted and self.rounds_left > 0

    def rows(self, adjacency: Adjacency) -> Rows:
        return adjacency.for_kernels(with_weights=self.program.gather is not None)

    def tiles(self, edges: EdgeBlock) -> Tiles:
        return edges.tiles if self.program.gather else edges.tiles._replace(weights=None)

    def begin_round(self, direction: str, vertices: int, edges: int) -> None:
        """So many of this rank's masters are active, and so many of its edges have an active source."""
        self.log.add(direction, vertices, edges)
        self.begin_rounds(direction)

    def begin_rounds(self, direction: str, count: int = 1) -> None:
        """Count rounds that the kernel logs."""
        self.directions[direction] += count
        self.rounds += count
        self.run["round"] = self.rounds

    def runs(self, count: int) -> Array:
        """A copy of the run for each task, to which the task adds its share of the sums."""
        return np.ndarray(count, self.run.dtype, bytearray(self.run.tobytes() * count))  # Quicker than `repeat`.

    def next_run(self) -> Array:
        """The run as the gathers of a round that has not begun yet see it."""
        run = self.runs(1)
        run["round"] = self.rounds + 1
        return run

    def plain_run(self) -> Any:
        """The run for uncompiled functions."""
        return as_namespace(self.run[0])

    def add_sums(self, runs: Any) -> None:
        for position, name in enumerate(self.program.sums):
            self._sums[position] += np.add.reduce(runs["sums"][name], None)

    def end_round(self) -> None:
        if self.program.sums:
            self.run["last"] = tuple(self.cluster.reduce(self._sums).tolist())
            self._sums = np.zeros(len(self._sums))
        if self.program.halt is not None and self.rounds:
            self.halted = bool(self.program.halt(_Fields(self.run)))


class Outline(Execution):
    """An execution whose state is on a GPU. The host keeps one first value of a field, unless they differ."""

    def _first_values(self, first: Any, given: Any) -> Array:
        return np.array(first if given is None else given, first.dtype, ndmin=1)
