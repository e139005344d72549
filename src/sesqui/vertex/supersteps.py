"""Synchronous rounds over a frontier, which is a list while it is small and a bitmap while it is large."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import empty_bitmap, first_bits, set_bit
from sesqui.runtime.bulk import filled
from sesqui.runtime.progress import Activity
from sesqui.runtime.team import call_off, new_barrier
from sesqui.runtime.threads import run_tasks, run_team, split, thread_count, usable_cores
from sesqui.vertex.buckets import new_waiting
from sesqui.vertex.dense import DenseFrontier
from sesqui.vertex.direction import Prospect
from sesqui.vertex.execution import Execution
from sesqui.vertex.lanes import ACTIVE, ACTIVE_EDGES, MOST_LANES, SETTLED, TOUCHED, lane_count, new_lanes, new_outboxes
from sesqui.vertex.program import ANY
from sesqui.vertex.sparse import APPLY, FILL_BUCKETS, PUSH, RELEASE, Orders, mark_frontier
from sesqui.vertex.steps import OPEN_SCREEN, SCREENED, Inbox, Rows

_EDGES_WORTH_A_TEAM = 2048
_VERTICES_WORTH_A_TEAM = 1 << 15
_EDGES_TOO_FEW_FOR_A_TEAM = 256
_VERTICES_PER_EDGE_TO_APPLY_IN_ORDER = 8


class Supersteps:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._kernels = execution.kernels
        program, shard, by_source = execution.program, execution.shard, execution.edges.by_source
        self._rows = Rows(by_source.offsets, by_source.neighbours, execution.weights_of(by_source))
        self._prioritised = program.priority is not None
        self._final_stage = RELEASE if self._prioritised else APPLY
        totals = filled(shard.size, execution.identity) if program.monotone else self._by_vertex(execution.total_type)
        screens = np.full(SCREENED + 1 if execution.screened else 0, OPEN_SCREEN)
        self._inbox = Inbox(totals, empty_bitmap(shard.size), first_bits(shard.size, shard.size), screens)
        # A team spins at its barriers, so it is never larger than the machine.
        self._team = min(thread_count(), len(usable_cores()), MOST_LANES)
        self._lanes = new_lanes(self._team, shard.size, shard.has_locality, execution.message_type)
        self._outboxes = new_outboxes(self._team, lane_count(self._lanes), execution.total_type)
        self._waiting = new_waiting(self._lanes, shard.size if self._prioritised else 0)
        self._dense, self._next_dense = (
            DenseFrontier(empty_bitmap(shard.size), self._by_vertex(execution.message_type)) for _ in range(2)
        )
        self._is_dense = False
        self._active = self._active_edges = self._settled = self._edges_used = 0

    def _by_vertex(self, dtype: np.dtype[Any]) -> Array:
        return np.empty(self._execution.shard.size, dtype)

    def run(self, seeds: Mapping[int, Any], progress: Activity) -> bool:
        """Run from `init` and from the seeds, which are totals by vertex index. True if no vertex is left active."""
        execution, masters = self._execution, self._execution.shard.masters
        if execution.program.init is not None:
            self._inbox.touched[:] = first_bits(masters, execution.shard.size)
            self._apply_in_order(split(masters), kernel=self._kernels.init_touched)
            if self._prioritised:
                self._run_stages(FILL_BUCKETS, RELEASE)
        else:
            self._seed(seeds)
            self._run_stages(APPLY, self._final_stage)
        while self._active and execution.may_go_on:
            self._step()
            progress.done = execution.rounds
        return not self._active

    def _seed(self, seeds: Mapping[int, Any]) -> None:
        lanes = self._lanes
        for index, total in seeds.items():
            lane = lanes.lane_of_stripe[index >> lanes.stripe_bits]
            lanes.touched[lanes.starts[lane] + lanes.counters[lane, TOUCHED]] = index
            lanes.counters[lane, TOUCHED] += 1
            if total is not None:
                self._inbox.totals[index] = total
            set_bit(self._inbox.touched, index)

    def _step(self) -> None:
        execution, size = self._execution, self._execution.shard.size
        if self._prioritised:
            self._run_stages(PUSH, RELEASE)
            return
        prospect = self._prospect()
        most_to_push, most_to_list = (
            prospect.most_edges_to_push(),
            size // _VERTICES_PER_EDGE_TO_APPLY_IN_ORDER,
        )
        if self._active_edges > max(most_to_push, _EDGES_WORTH_A_TEAM):
            self._dense_round(prospect.dense_direction())
        elif self._active_edges > max(most_to_list, _EDGES_WORTH_A_TEAM):
            self._run_stages(PUSH, PUSH)
            self._lanes.counters[:, TOUCHED] = 0
            self._apply_in_order(split(execution.shard.masters))
        else:
            self._run_stages(PUSH, APPLY, max(min(most_to_push, most_to_list), _EDGES_WORTH_A_TEAM))

    def _prospect(self) -> Prospect:
        program, edges, size = self._execution.program, self._execution.edges, self._execution.shard.size
        targets = edges.first_sources.target_count if edges.has_by_target else size
        open_edges = max(0, len(edges) - self._edges_used) if program.settled else len(edges)
        return Prospect(size, len(edges), max(0, targets - self._settled), open_edges, program.combine is ANY)

    def _run_stages(self, first: int, last: int, most_edges: int = sys.maxsize) -> None:
        """Some stages of a sparse round; or, given them all, as many rounds as suit one team."""
        execution, lanes, rows = self._execution, self._lanes, self._rows
        if self._is_dense:
            arguments = self._dense, execution.columns, rows.offsets, lanes, self._waiting, execution.run
            self._on_lanes(self._kernels.list_frontier, *arguments)
            self._is_dense = False
        team = self._team if self._active_edges > _EDGES_WORTH_A_TEAM else 1
        loops = (first, last) == (PUSH, self._final_stage) and not (execution.program.sums or execution.program.halt)
        orders = Orders(
            team,
            first,
            last,
            execution.most_rounds - execution.rounds if loops else 0,
            _EDGES_TOO_FEW_FOR_A_TEAM if team > 1 else 0,
            most_edges if team == self._team else min(most_edges, _EDGES_WORTH_A_TEAM),
        )
        barrier, runs = new_barrier(), execution.runs(team)
        shared = execution.columns, rows, lanes, self._outboxes, self._waiting, self._inbox, runs
        rounds, pushed = run_team(
            team,
            lambda thread: self._kernels.run_rounds(thread, orders, barrier, execution.shard.masters, *shared),
            partial(call_off, barrier),
        )[0]
        execution.begin_rounds("push", rounds)
        if first <= APPLY <= last:
            execution.end_round(runs)
        counts = lanes.counters.sum(axis=0).tolist()
        lanes.counters[:, SETTLED] = 0
        self._active, self._active_edges = counts[ACTIVE], counts[ACTIVE_EDGES]
        self._settled += counts[SETTLED]
        self._edges_used += pushed

    def _on_lanes(self, kernel: Callable[..., None], *arguments: Any) -> None:
        team = self._team if self._active > _VERTICES_WORTH_A_TEAM else 1
        run_tasks(lambda thread: kernel(thread, team, *arguments), range(team))

    def _dense_round(self, direction: str) -> None:
        execution, edges = self._execution, self._execution.edges
        if not self._is_dense:
            self._dense.active.fill(0)
            self._on_lanes(mark_frontier, self._lanes, self._dense)
        shared = self._dense, self._inbox, execution.run.copy()
        self._edges_used += self._active_edges
        execution.begin_rounds(direction)
        if direction == "pull":
            rows = Rows(edges.by_target.offsets, edges.by_target.neighbours, execution.weights_of(edges.by_target))
            first = edges.first_sources.source, edges.first_sources.targets
            ranges = split(execution.shard.size)
            self._apply_in_order(ranges, lambda task: self._kernels.pull(*ranges[task], rows, first, *shared))
        else:
            tiles = edges.tiles._replace(weights=execution.weights_of(edges.tiles))
            ranges = list(pairwise(tiles.band_targets.tolist()))
            self._apply_in_order(ranges, lambda band: self._kernels.sweep_active(band, tiles, *shared))

    def _apply_in_order(
        self,
        ranges: Sequence[tuple[int, int]],
        gather: Callable[[int], None] | None = None,
        kernel: Callable[..., tuple[int, int, int]] | None = None,
    ) -> None:
        """Apply by ranges into a dense frontier, each range right after its `gather`, while it is in the cache."""
        execution, apply = self._execution, kernel or self._kernels.apply_touched
        runs = execution.runs(len(ranges))
        shared = execution.columns, self._rows.offsets, self._inbox, self._next_dense

        def work(task: int) -> tuple[int, int, int]:
            if gather is not None:
                gather(task)
            return apply(*ranges[task], *shared, runs[task:])

        counts = run_tasks(work, range(len(ranges)))
        self._active, self._active_edges, settled = map(sum, zip((0, 0, 0), *counts, strict=True))
        self._settled += settled
        self._dense, self._next_dense, self._is_dense = self._next_dense, self._dense, True
        execution.end_round(runs)
