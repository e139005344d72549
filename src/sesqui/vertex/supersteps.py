"""Synchronous rounds over a frontier: broadcast, gather, reduce, apply."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sesqui.graph.block import EdgeBlock
from sesqui.graph.phase import Cargo, Work
from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.bitmaps import clear_bit, count_common, empty_bitmap, first_bits
from sesqui.runtime.bulk import filled
from sesqui.runtime.jit import kernel
from sesqui.runtime.progress import Activity
from sesqui.runtime.threads import run_tasks, split
from sesqui.vertex.direction import Direction, Prospect, direction_of_class
from sesqui.vertex.execution import Execution
from sesqui.vertex.frontier import Frontier
from sesqui.vertex.lanes import TOUCHED
from sesqui.vertex.program import ANY
from sesqui.vertex.pushing import EDGES_WORTH_A_TEAM, Pusher
from sesqui.vertex.steps import OPEN_SCREEN, SCREENED, Inbox

_VERTICES_PER_EDGE_TO_APPLY_IN_ORDER = 8


@kernel
def _close(indices: Array, _: Array, is_open: Array) -> None:
    for index in indices:
        clear_bit(is_open, index)


class Supersteps:
    def __init__(self, execution: Execution) -> None:
        self._execution, self._kernels, self._flow = execution, execution.kernels, execution.flow
        size, self._masters = execution.shard.size, execution.shard.masters.count
        totals = (
            filled(size, execution.identity) if execution.program.monotone else np.empty(size, execution.total_type)
        )
        screens = np.full(SCREENED + 1 if execution.screened else 0, OPEN_SCREEN)
        self._inbox = Inbox(totals, empty_bitmap(size), first_bits(size, size), screens)
        self._open_on_mirrors = self._inbox.open.copy() if self._flow.targets else self._inbox.open
        self._frontier = Frontier(execution)
        self._pusher = Pusher(execution, self._frontier, self._inbox)
        self._most_to_list = max(size // _VERTICES_PER_EDGE_TO_APPLY_IN_ORDER, EDGES_WORTH_A_TEAM)
        self._edges_used = 0

    def run(self, seeds: Mapping[int, Any], progress: Activity) -> bool:
        """Run from `init`, or from the seeds, which are totals by index. True if no vertex is left active."""
        execution, frontier = self._execution, self._frontier
        if execution.program.init is not None:
            self._inbox.touched[:] = first_bits(self._masters, execution.shard.size)
            self._apply_in_order(kernel=self._kernels.init_touched)
            if execution.program.priority is not None:
                frontier.list()
                self._pusher.release()
        else:
            totals = np.array([0 if total is None else total for total in seeds.values()], execution.total_type)
            self._receive(np.array(list(seeds), np.uint32), totals)
            self._pusher.apply()
        while (active := execution.cluster.reduce(frontier.vertices)) and execution.may_go_on:
            self._round(active)
            progress.done = execution.rounds
        return not active

    def _round(self, active_masters: int) -> None:
        execution, frontier, flow = self._execution, self._frontier, self._flow
        is_prioritised = execution.program.priority is not None
        is_large = active_masters * execution.thresholds.small_round > execution.vertex_count and not is_prioritised
        frontier.broadcast(flow.sources)
        if is_large:
            self._settle_mirrors()
        if is_large and execution.program.along == "out" and execution.shard.blocks:
            self._round_by_class(active_masters)
            return
        prospect = None if is_prioritised or frontier.edges <= EDGES_WORTH_A_TEAM else self._prospect()
        most_to_push = max(prospect.most_edges_to_push() if prospect else 0, EDGES_WORTH_A_TEAM)
        direction = prospect.dense_direction() if prospect and frontier.edges > most_to_push else "push"
        stays_listed = is_prioritised or (direction == "push" and frontier.edges <= self._most_to_list)
        if stays_listed and execution.cluster.size == 1:
            limits = () if is_prioritised else (min(most_to_push, self._most_to_list),)
            self._edges_used += self._pusher.whole_rounds(*limits)
            return
        self._edges_used += frontier.edges
        execution.begin_rounds(direction)
        work = self._gather(flow.edges, direction)
        if flow.targets:
            self._reduce(work)
            work = None
        if stays_listed:
            self._pusher.apply()
        else:
            self._apply_in_order(work)

    def _round_by_class(self, active_masters: int) -> None:
        """Each class of edges takes its own direction."""
        execution, frontier = self._execution, self._frontier
        chosen: dict[str, Direction] = {}
        works = []
        for kind, edges, at_targets in execution.shard.blocks:
            sources, targets = edges.sources, edges.targets
            pairs = (
                (frontier.marked().active, sources),
                (sources, sources),
                (self._inbox.open, targets),
                (targets, targets),
            )
            counts = np.array([count_common(*pair) for pair in pairs])
            if at_targets is not None:  # Either copy serves a round, so all ranks must take the same.
                counts = execution.cluster.reduce(counts)
            direction = direction_of_class(kind, execution.thresholds, execution.program.combine is ANY, *counts)
            if at_targets is not None and direction != "push":
                frontier.broadcast(at_targets.sources)
                edges = at_targets.edges
            if counts[0]:
                chosen[kind.label] = direction
                works.append((edges, direction))
        execution.begin_rounds("by class")
        execution.directions_by_class.append({"round": execution.rounds, **chosen})
        work = None
        for edges, direction in works:
            if work is not None:
                work.run()
            work = self._gather(edges, direction)
        self._reduce(work)
        self._apply_in_order()

    def _prospect(self) -> Prospect:
        program, edges, is_open = self._execution.program, self._flow.edges, self._inbox.open
        open_vertices = count_common(is_open, edges.targets)
        open_edges = max(0, len(edges) - self._edges_used) if program.settled else len(edges)
        return Prospect(self._execution.shard.size, len(edges), open_vertices, open_edges, program.combine is ANY)

    def _gather(self, edges: EdgeBlock, direction: Direction) -> Work | None:
        """Push now, or return the tasks that pull or sweep."""
        execution = self._execution
        if direction == "push":
            self._pusher.push(edges)
            return None
        shared: Any = self._frontier.marked(), self._inbox, execution.run.copy()
        stop = execution.shard.size if self._flow.targets else self._masters
        if direction == "pull":
            rows, first, ranges = execution.rows(edges.by_target), (edges.first_sources, edges.targets), split(stop)
            return Work(ranges, lambda task: self._kernels.pull(*ranges[task], rows, first, *shared))
        tiles = execution.tiles(edges)
        ranges = [band for band in pairwise(tiles.band_targets.tolist()) if band[0] < stop]
        return Work(ranges, lambda band: self._kernels.sweep_active(band, tiles, *shared))

    def _receive(self, indices: Array, totals: Array) -> None:
        self._kernels.receive(indices, totals, self._inbox, self._frontier.lanes)

    def _reduce(self, work: Work | None) -> None:
        self._flow.targets.reduce(Cargo(self._inbox.touched, self._inbox.totals, self._receive), work)
        self._inbox.touched[-(-self._execution.shard.mirrors.start // 64) :] = 0

    def _settle_mirrors(self) -> None:
        """Tell mirrors that their masters have settled, so that pulls skip them and pushes send them nothing."""
        if self._flow.targets and self._execution.program.settled is not None:
            is_open, newly_settled = self._inbox.open, self._open_on_mirrors & ~self._inbox.open

            def receive(indices: Array, nothing: Array) -> None:
                _close(indices, nothing, is_open)
                np.bitwise_and(self._open_on_mirrors, ~is_open, out=newly_settled)  # A relay passes them on.

            self._flow.targets.broadcast(Cargo(newly_settled, np.empty(0, NOTHING), receive))
            self._open_on_mirrors = is_open.copy()

    def _apply_in_order(self, gather: Work | None = None, kernel: Callable[..., tuple[int, int]] | None = None) -> None:
        """Apply into a dense frontier, each range right after its `gather`, while it is in the cache."""
        execution, frontier, apply = self._execution, self._frontier, kernel or self._kernels.apply_touched
        ranges: Sequence[tuple[int, int]] = split(self._masters) if gather is None else gather.ranges
        runs = execution.runs(len(ranges))
        shared: Any = execution.columns, self._flow.edges.by_source.offsets, self._inbox, frontier.next_dense

        def work(task: int) -> tuple[int, int]:
            if gather is not None:
                gather.compute(task)
            return apply(*ranges[task], *shared, runs[task:])

        counts = run_tasks(work, range(len(ranges)))
        frontier.lanes.counters[:, TOUCHED] = 0
        frontier.take_next_dense(*map(sum, zip((0, 0), *counts, strict=True)))
        execution.end_round(runs)
