"""What the modes share for a program with a frontier: the inbox, the start of each stage, and applying in order."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sesqui.graph.exchange.phase import Work
from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.bitmaps import count_common, empty_bitmap, first_bits
from sesqui.runtime.bulk import filled
from sesqui.runtime.progress import Activity
from sesqui.runtime.threads import run_tasks, split
from sesqui.vertex.execution import Execution
from sesqui.vertex.frontier import Frontier
from sesqui.vertex.lanes import TOUCHED
from sesqui.vertex.pushing import Pusher
from sesqui.vertex.steps import OPEN_SCREEN, SCREENED, Inbox

_VERTICES_WORTH_TASKS = 1 << 16


class FrontierRun(ABC):
    def __init__(self, execution: Execution, exported: Array | None = None) -> None:
        self._execution, self._kernels, self._flow = execution, execution.kernels, execution.flow
        size, self._masters = execution.shard.size, execution.shard.masters.count
        is_monotone = execution.program.monotone
        totals = filled(size, execution.identity) if is_monotone else np.empty(size, execution.total_type)
        screens = np.full(SCREENED + 1 if execution.screened else 0, OPEN_SCREEN)
        self._inbox = Inbox(
            totals, empty_bitmap(size), first_bits(size, size), screens, execution.shard.heaviest_weight or 1.0
        )
        self._frontier = Frontier(execution, exported)
        self._pusher = Pusher(execution, self._frontier, self._inbox)

    def run(self, seeds: Mapping[int, Any], progress: Activity) -> bool:
        """Run from `init`, or from the seeds, which are totals by index. True if no vertex is left active."""
        execution = self._execution
        is_master = first_bits(self._masters, execution.shard.size)
        if execution.program.init is None and not execution.program.sees_neighbourhoods:
            if execution.may_start_settled:
                self._inbox.touched[:] = is_master
                self._apply_in_order(kernel=self._kernels.init_touched)
            totals = np.zeros(len(seeds), execution.total_type)
            if execution.total_type != NOTHING:
                totals[:] = list(seeds.values())
            self._receive(np.array(list(seeds), np.uint32), totals)
            self._pusher.apply()
            execution.end_round()
            return self._run_until_quiet(progress)
        while True:
            np.bitwise_and(is_master, self._inbox.open, out=self._inbox.touched)
            self._apply_in_order(kernel=self._kernels.init_touched)
            execution.end_round()
            if execution.program.priority is not None:
                self._frontier.list()
                self._pusher.release()
            is_quiet = self._run_until_quiet(progress)
            if not (is_quiet and execution.program.in_stages):
                return is_quiet
            left = count_common(is_master, self._inbox.open)
            if not (all_left := execution.cluster.reduce(left)) or not execution.may_go_on:
                return not all_left
            execution.run["stage"] += 1

    @abstractmethod
    def _run_until_quiet(self, progress: Activity) -> bool:
        """False if the run must stop while vertices are still active."""

    def _receive(self, indices: Array, totals: Array) -> None:
        self._kernels.receive(indices, totals, self._inbox, self._frontier.lanes)

    def _forget_mirrors_totals(self) -> None:
        self._inbox.touched[-(-self._execution.shard.mirrors.start // 64) :] = 0

    def _pieces_to_apply(self) -> list[tuple[int, int]]:
        is_large = self._masters >= _VERTICES_WORTH_TASKS
        is_worth_tasks = is_large and count_common(self._inbox.touched, self._inbox.open) >= _VERTICES_WORTH_TASKS
        return split(self._masters) if is_worth_tasks else [(0, self._masters)]

    def _apply_in_order(
        self,
        gather: Work | None = None,
        kernel: Callable[..., tuple[int, int]] | None = None,
    ) -> None:
        """Apply the totals into a dense frontier: each range right after its `gather`, from the cache."""
        execution, frontier = self._execution, self._frontier
        apply: Callable[..., tuple[int, int]] = kernel or self._kernels.apply_touched
        pieces = self._pieces_to_apply() if gather is None else list(gather.ranges)
        runs = execution.runs(len(pieces))
        shared = execution.columns, self._flow.edges.by_source.offsets, self._inbox, frontier.next_dense

        def work(task: int) -> tuple[int, int]:
            if gather is not None:
                gather.compute(task)
            return apply(*pieces[task], *shared, runs[task:])

        counts = run_tasks(work, range(len(pieces)))
        frontier.lanes.counters[:, TOUCHED] = 0
        frontier.take_next_dense(*map(sum, zip((0, 0), *counts, strict=True)))
        execution.add_sums(runs)
