"""One run of a program on a GPU: its buffers, and the launches that every kind of round shares."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from sesqui.graph.adjacency import Adjacency
from sesqui.graph.device_rows import DeviceRows, in_id_order, rows_on
from sesqui.graph.shard import Flow
from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.cuda.arguments import Record, as_argument
from sesqui.runtime.cuda.device import Device, Launch
from sesqui.runtime.cuda.memory import Buffer, Scratch
from sesqui.runtime.progress import Activity
from sesqui.vertex.cuda.applying import FIRST_SUM, TALLY_COPIES
from sesqui.vertex.cuda.board import Board
from sesqui.vertex.cuda.compiled import device_kernels_of
from sesqui.vertex.cuda.exchange import Gate
from sesqui.vertex.cuda.pull import Partials
from sesqui.vertex.execution import FACTS, Execution


class DeviceRun(ABC):
    def __init__(self, execution: Execution, inputs: Collection[str], device: Device, scratch: Scratch) -> None:
        self._execution, self._device, self._scratch = execution, device, scratch
        self._kernels = device_kernels_of(execution)
        self._size, self._masters = execution.shard.size, execution.shard.masters.count
        self._fields = {name: self._field(name, values, name in inputs) for name, values in execution.fields.items()}
        self._columns = tuple(self._fields.values())
        self._run, self._identity = Record(execution.run), as_argument(execution.identity)
        touched, is_open, active = (
            None if execution.program.always_active else scratch.bitmap(self._size).set_bytes(byte)
            for byte in (0, 0xFF, 0)
        )
        totals, messages = (
            scratch.empty(self._size, dtype) for dtype in (execution.total_type, execution.message_type)
        )
        self._board = Board(totals, touched, is_open, active, messages)
        if totals.dtype != NOTHING and not execution.program.always_active:
            device.fill(totals, execution.identity)
        self._tallied = np.empty((TALLY_COPIES, FIRST_SUM + len(execution.program.sums)))
        self._tallies = scratch.empty(self._tallied.size, np.float64)

    def _field(self, name: str, values: Any, is_input: bool) -> Any:
        if not np.ndim(values):
            return values
        if name in FACTS and name not in self._execution.state and not is_input:
            return self._device.resident(values)
        column = self._scratch.empty(self._masters, values.dtype)
        return column.write(values) if len(values) == self._masters else self._device.fill(column, values[0])

    @abstractmethod
    def run(self, seeds: Mapping[int, Any], progress: Activity) -> bool:
        """Run from `init`, or from the seeds, which are totals by index. True if no vertex is left active."""

    def output(self, name: str) -> Array:
        """A field of the state, in id order. Collective."""
        return in_id_order(self._device, self._scratch, self._execution.shard, self._fields[name])

    def _rows(self, adjacency: Adjacency) -> DeviceRows:
        return rows_on(self._device, self._execution.shard, adjacency, self._execution.program.gather is not None)

    @cached_property
    def _partials(self) -> Partials:
        geometry = self._device.geometry
        warps = geometry.most_blocks * geometry.block // geometry.warp
        return Partials(self._scratch.empty(warps, self._board.totals.dtype), self._scratch.empty(warps, np.bool_))

    def _gathering(self, flow: Flow, wanted: Buffer | None) -> Launch:
        shared = self._board, self._partials, self._identity, self._run
        return self._device.launch(self._kernels.gather_rows, self._rows(flow.edges.by_target), wanted, *shared)

    def _threads_to_pull(self, flow: Flow) -> int:
        return max(self._size, len(flow.edges) // 4)

    @cached_property
    def _totals(self) -> Gate:
        board = self._board
        return Gate(self._device, self._scratch, board, board.totals, board.touched, self._kernels.receive_totals)

    @cached_property
    def _messages(self) -> Gate:
        board = self._board
        return Gate(self._device, self._scratch, board, board.messages, board.active, self._kernels.receive_messages)

    def _end_round(self, applying: Launch, threads: int) -> list[int]:
        """Apply, and return the counts. Reading them is the round's only wait for the device."""
        execution = self._execution
        self._tallies.set_bytes(0)
        applying(threads)
        self._tallies.read(self._tallied.reshape(-1))
        if execution.program.sums:
            execution.add_sums({"sums": dict(zip(execution.program.sums, self._tallied.T[FIRST_SUM:], strict=True))})
        execution.end_round()
        return [int(count) for count in self._tallied.sum(axis=0).tolist()[:FIRST_SUM]]


class DeviceSweeps(DeviceRun):
    """Rounds of a program whose vertices are always active."""

    def run(self, seeds: Mapping[int, Any], progress: Activity) -> bool:
        execution = self._execution
        shared = self._masters, self._columns, self._board, self._tallies, self._run
        starting, applying = (self._device.launch(one, *shared) for one in (self._kernels.init, self._kernels.apply))
        turns = [(flow, self._gathering(flow, None)) for flow in execution.flows]
        self._end_round(starting, self._masters)
        while execution.may_go_on:
            flow, gathering = turns[execution.rounds % len(turns)]
            if flow.sources:
                self._messages.broadcast(flow.sources)
            execution.begin_round("sweep", self._masters, len(flow.edges))
            gathering(self._threads_to_pull(flow))
            if flow.targets:
                self._totals.reduce(flow.targets)
            self._end_round(applying, self._masters)
            progress.done = execution.rounds
        return False
