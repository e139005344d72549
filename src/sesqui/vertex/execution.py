"""One run of a program on a shard: its state, its parameters, and what it has done so far."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sesqui.graph.adjacency import Adjacency
from sesqui.graph.block import EdgeBlock
from sesqui.graph.graph import Graph
from sesqui.graph.shard import Shard
from sesqui.graph.tiles import Tiles
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import filled
from sesqui.vertex.compiled import kernels_of, names_used
from sesqui.vertex.direction import Thresholds
from sesqui.vertex.program import MAX, MIN, Program, identity_of, storage_type
from sesqui.vertex.steps import Rows

_LEAST_WORTH_SCREENS = 1 << 18
_FACTS: dict[str, Callable[[Shard], Array]] = {
    "number": lambda shard: shard.masters.numbers,
    "out_degree": lambda shard: shard.out_degrees,
    "in_degree": lambda shard: shard.in_degrees,
    "out_weight": lambda shard: shard.out_weights,
}


def _run_record(program: Program, parameters: Mapping[str, float], vertex_count: int) -> Array:
    """The `run` that the program's functions see, as an array of one record."""
    sums = np.dtype([(name, np.float64) for name in program.sums] or [("_none", np.float64)], align=True)
    scalars = {"round": 0, "vertices": vertex_count, **parameters}
    fields = [(name, np.asarray(value).dtype) for name, value in scalars.items()]
    record = np.zeros(1, np.dtype([*fields, ("sums", sums), ("last", sums)], align=True))
    for name, value in scalars.items():
        record[name] = value
    return record


class Execution:
    def __init__(
        self,
        graph: Graph,
        program: Program,
        parameters: Mapping[str, float],
        inputs: Mapping[str, Array | float],
        most_rounds: int,
        thresholds: Thresholds,
    ) -> None:
        self.program = program
        self.shard = shard = graph.shard
        self.cluster, self.vertex_count, self.thresholds = graph.cluster, graph.vertex_count, thresholds
        self.flow = shard.flow(program.along)
        self.message_type = storage_type(program.message)
        self.total_type = storage_type(program.contribution or program.message)
        self.identity = identity_of(program.combine, self.total_type)
        given = {
            name: shard.masters.from_id_order(value) if isinstance(value, np.ndarray) else value
            for name, value in inputs.items()
        }
        self.state = {
            name: np.array(given.pop(name), first.dtype) if name in given else filled(shard.masters.count, first)
            for name, first in program.state.items()
        }
        used = names_used(program) - set(self.state) - set(given)
        columns = self.state | given | {name: fact(shard) for name, fact in _FACTS.items() if name in used}
        self.columns = tuple(columns.values())
        is_scattered = shard.size >= _LEAST_WORTH_SCREENS and not shard.has_locality
        self.screened = is_scattered and program.monotone and program.combine in (MIN, MAX)
        self.kernels = kernels_of(program, tuple(columns), self.screened)
        self.run = _run_record(program, parameters, graph.vertex_count)
        self.most_rounds = most_rounds
        self.rounds = 0
        self.halted = False
        self.directions: Counter[str] = Counter()
        self.directions_by_class: list[dict[str, Any]] = []

    @property
    def rounds_left(self) -> int:
        return self.most_rounds - self.rounds

    @property
    def may_go_on(self) -> bool:
        return not self.halted and self.rounds_left > 0

    def rows(self, adjacency: Adjacency) -> Rows:
        """A program without a gather never reads the weights, so its kernels need not know their type."""
        return Rows(adjacency.offsets, adjacency.neighbours, adjacency.weights if self.program.gather else None)

    def tiles(self, edges: EdgeBlock) -> Tiles:
        return edges.tiles if self.program.gather else edges.tiles._replace(weights=None)

    def begin_rounds(self, direction: str, count: int = 1) -> None:
        self.directions[direction] += count
        self.rounds += count
        self.run["round"] = self.rounds

    def runs(self, count: int) -> Array:
        """A copy of the run for each task, to which the task adds its share of the sums."""
        return self.run.repeat(count)

    def end_round(self, runs: Array) -> None:
        if sums := self.program.sums:
            self.run["last"] = tuple(self.cluster.reduce(np.array([runs["sums"][name].sum() for name in sums])))
        if self.program.halt is not None and self.rounds:
            self.halted = bool(self.program.halt(self.run.view(np.recarray)[0]))
