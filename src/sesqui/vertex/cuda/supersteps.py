"""Synchronous rounds over a frontier on the device: broadcast, gather, reduce, apply.

Priorities are ignored. They save work at the price of more rounds, and here a round costs more than that work.
"""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from sesqui.graph.exchange.phase import Cargo
from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.bitmaps import count_common, mask_of, word_of
from sesqui.runtime.cuda.device import Device, DeviceKernel, Launch
from sesqui.runtime.cuda.memory import Scratch
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import Activity
from sesqui.vertex.cuda.execution import DeviceRun
from sesqui.vertex.cuda.push import Delivery, Listing
from sesqui.vertex.direction import Prospect
from sesqui.vertex.execution import Execution

_EARLY_EXIT_GAIN = 3
"""An estimate of how much more a GPU gains than a CPU from a pull that stops early, whose push needs atomics."""


class DeviceSupersteps(DeviceRun):
    def __init__(self, execution: Execution, inputs: Collection[str], device: Device, scratch: Scratch) -> None:
        self._flow = execution.flow
        self._edge_bits = len(self._flow.edges).bit_length()
        if self._edge_bits + execution.shard.size.bit_length() > 63:
            raise InputError(
                "on the device cuda a rank's vertices times its edges must stay below 2^61: use more ranks"
            )
        super().__init__(execution, inputs, device, scratch)
        self._filled = scratch.empty(1, np.int64)
        self._vertices = self._edges = self._edges_used = self._settled = self._settled_mirrors = 0
        targets = self._flow.edges.targets
        self._targets = device.kept(targets, "count", lambda: count_common(targets, targets))

    def run(self, seeds: Mapping[int, Any], progress: Activity) -> bool:
        execution, program = self._execution, self._execution.program
        if program.init is not None or execution.may_start_settled:
            self._apply(self._starting)
        if program.init is None:
            totals = np.empty(0, NOTHING) if execution.total_type == NOTHING else list(seeds.values())
            self._totals.take_in(np.array(list(seeds), np.uint32), np.array(totals, execution.total_type))
            self._apply(self._applying)
        while (is_quiet := self._run_until_quiet(progress)) and program.in_stages:
            if not (left := execution.cluster.reduce(self._masters - self._settled)) or not execution.may_go_on:
                return not left
            execution.run["stage"] += 1
            self._apply(self._starting)
        return is_quiet

    def _run_until_quiet(self, progress: Activity) -> bool:
        execution, flow = self._execution, self._flow
        while (active := execution.cluster.reduce(self._vertices)) and execution.may_go_on:
            if flow.sources:
                arrived = self._messages.broadcast(flow.sources)
                self._edges += sum(int(flow.edges.out_degrees[indices].sum()) for indices in arrived)
            is_large = active * execution.thresholds.small_round > execution.vertex_count
            if flow.targets and is_large and execution.program.settled:
                self._settle_mirrors()
            self._gather()
            if flow.targets:
                self._totals.reduce(flow.targets)
            self._apply(self._applying)
            progress.done = execution.rounds
        return not active

    def _gather(self) -> None:
        self._edges_used += self._edges
        if self._edges > self._most_edges_to_push():
            self._execution.begin_round("pull", self._vertices, self._edges)
            self._pulling(self._threads_to_pull(self._flow))
            return
        self._execution.begin_round("push", self._vertices, self._edges)
        if self._edges:
            listing, pushing = self._pushing
            listing(self._board.active.count)
            pushing(self._edges)
            if self._kernels.delivery is Delivery.MARKS:
                self._pulling_marked(self._threads_to_pull(self._flow))

    def _most_edges_to_push(self) -> int:
        edges, stops_early = len(self._flow.edges), self._kernels.delivery is Delivery.CLAIMS
        open_vertices = max(0, self._targets - self._settled - self._settled_mirrors)
        open_edges = max(0, edges - self._edges_used) if self._execution.program.settled else edges
        prospect = Prospect(
            self._size, edges, open_vertices, open_edges, stops_early, self._execution.shard.has_locality
        )
        return prospect.most_edges_to_push() // (_EARLY_EXIT_GAIN if stops_early else 1)

    def _apply(self, applying: Launch) -> None:
        self._vertices, self._edges, settled = self._end_round(applying, -(-self._size // self._device.geometry.warp))
        self._settled += settled

    @cached_property
    def _open_on_mirrors(self) -> Array:
        return np.full(self._board.open.count, ~np.uint64(0))

    def _settle_mirrors(self) -> None:
        """Tell mirrors that their masters have settled, so that pulls skip them and pushes send them nothing."""
        told = self._open_on_mirrors
        news = told & ~self._board.open.read()

        def receive(indices: Array, _: Array) -> None:
            np.bitwise_or.at(news, word_of(indices), mask_of(indices))  # A relay passes them on.
            self._settled_mirrors += len(indices)

        self._flow.targets.broadcast(Cargo(news, np.empty(0, NOTHING), receive))
        told &= ~news
        self._board.open.write(told)

    # Each launch is prepared when it is first needed, so rows that no round reads never reach the device.

    def _prepared_apply(self, kernel: DeviceKernel) -> Launch:
        offsets = self._device.resident(self._flow.edges.by_source.offsets)
        shared = self._board, self._filled, self._tallies, self._identity, self._run
        return self._device.launch(kernel, self._size, self._masters, self._columns, offsets, *shared)

    @cached_property
    def _starting(self) -> Launch:
        return self._prepared_apply(self._kernels.init)

    @cached_property
    def _applying(self) -> Launch:
        return self._prepared_apply(self._kernels.apply)

    @cached_property
    def _pushing(self) -> tuple[Launch, Launch]:
        rows, board, launch = self._rows(self._flow.edges.by_source), self._board, self._device.launch
        vertices, starts = (self._scratch.empty(self._size, dtype) for dtype in (np.uint32, np.int64))
        listing = Listing(vertices, starts, self._filled, self._edge_bits)
        return (
            launch(self._kernels.list_frontier, board.active.count, rows.offsets, board.active, listing),
            launch(self._kernels.push, rows, listing, board, self._run),
        )

    @cached_property
    def _pulling(self) -> Launch:
        if self._kernels.delivery is not Delivery.CLAIMS:
            return self._gathering(self._flow, self._board.open)
        rows, targets = self._rows(self._flow.edges.by_target), self._device.resident(self._flow.edges.targets)
        return self._device.launch(self._kernels.find_sources, rows, targets, self._board, self._run)

    @cached_property
    def _pulling_marked(self) -> Launch:
        return self._gathering(self._flow, self._board.touched)
