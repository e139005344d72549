"""Synchronous rounds over a frontier: broadcast, gather, reduce, apply."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from sesqui.graph.block import EdgeBlock
from sesqui.graph.exchange.phase import Cargo, Work
from sesqui.runtime.arrays import NOTHING, Array, cut_evenly
from sesqui.runtime.bitmaps import clear_bit, count_common
from sesqui.runtime.jit import kernel
from sesqui.runtime.progress import Activity
from sesqui.runtime.threads import run_ranges, run_tasks, split, thread_count
from sesqui.vertex.combiners import ANY
from sesqui.vertex.dense import touch_flagged
from sesqui.vertex.direction import Direction, Prospect, direction_of_class
from sesqui.vertex.execution import Execution
from sesqui.vertex.frontier_run import FrontierRun
from sesqui.vertex.modes import StalledError
from sesqui.vertex.pushing import EDGES_WORTH_A_TEAM

_VERTICES_PER_EDGE_TO_APPLY_IN_ORDER = 8
_VERTICES_PER_EDGE_TO_MARK = 64
_EDGES_WORTH_LEAVING_THE_KERNEL = 1 << 14
_EDGES_WORTH_TASKS_TO_APPLY = 1 << 20
_VERTICES_OF_A_TINY_ROUND = 256
_EDGES_PER_NEIGHBOURHOOD_TASK = 1 << 20


@kernel
def _close(indices: Array, is_open: Array) -> None:
    for index in indices:
        clear_bit(is_open, index)


class Supersteps(FrontierRun):
    def __init__(self, execution: Execution) -> None:
        super().__init__(execution)
        self._open_on_mirrors = self._inbox.open.copy() if self._flow.targets else self._inbox.open
        self._may_overwrite = execution.program.combine is ANY and len(execution.total_type.names or ()) <= 1
        vertices_per_edge = _VERTICES_PER_EDGE_TO_MARK if self._may_overwrite else _VERTICES_PER_EDGE_TO_APPLY_IN_ORDER
        self._most_to_list = max(execution.shard.size // vertices_per_edge, _EDGES_WORTH_LEAVING_THE_KERNEL)
        self._edges_used = self._active_masters = self._active_edges = 0

    def _run_until_quiet(self, progress: Activity) -> bool:
        execution, frontier = self._execution, self._frontier
        while (active := execution.cluster.reduce(frontier.vertices)) and execution.may_go_on:
            execution.tiny_rounds_left -= active < _VERTICES_OF_A_TINY_ROUND
            if execution.tiny_rounds_left < 0:
                raise StalledError
            self._active_masters = frontier.vertices
            frontier.broadcast(self._flow.sources)
            self._active_edges = frontier.edges
            is_large = active * execution.thresholds.small_round > execution.vertex_count
            is_large &= execution.program.priority is None
            if is_large:
                self._settle_mirrors()
            if execution.program.sees_neighbourhoods:
                self._round_over_neighbourhoods()
            elif is_large and self._flow.edges is execution.shard.edges and execution.shard.blocks:
                self._round_by_class()
            else:
                self._round()
            execution.end_round()
            progress.done = execution.rounds
        return not active

    def _round(self) -> None:
        """Or many, where they are small and no other rank has to hear of them."""
        execution, frontier, flow = self._execution, self._frontier, self._flow
        is_prioritised = execution.program.priority is not None
        prospect = None if is_prioritised or frontier.edges <= EDGES_WORTH_A_TEAM else self._prospect()
        most_to_push = max(prospect.most_edges_to_push() if prospect else 0, EDGES_WORTH_A_TEAM)
        direction = prospect.dense_direction() if prospect and frontier.edges > most_to_push else "push"
        stays_listed = is_prioritised or (direction == "push" and frontier.edges <= self._most_to_list)
        if stays_listed and execution.cluster.size == 1:
            most_rounds = 1 if execution.program.sums or execution.program.halt else execution.rounds_left
            limits = () if is_prioritised else (min(most_to_push, self._most_to_list),)
            rounds, pushed = self._pusher.whole_rounds(most_rounds, *limits)
            execution.begin_rounds("push", rounds)
            self._edges_used += pushed
            return
        self._edges_used += frontier.edges
        self._gather_and_apply(direction, self._gather(flow.edges, direction), stays_listed)

    def _gather_and_apply(self, name: str, work: Work | None, stays_listed: bool = False) -> None:
        self._execution.begin_round(name, self._active_masters, self._active_edges)
        if self._flow.targets:
            self._flow.targets.reduce(Cargo(self._inbox.touched, self._inbox.totals, self._receive), work)
            self._forget_mirrors_totals()
            work = None
        if stays_listed:
            self._pusher.apply()
        else:
            self._apply_in_order(work)

    def _round_by_class(self) -> None:
        """Each class of edges takes its own direction."""
        execution, frontier = self._execution, self._frontier
        chosen: dict[str, Direction] = {}
        work = None
        for kind, edges, at_targets in execution.shard.blocks:
            active, sources, targets = frontier.marked().active, edges.sources, edges.targets
            pairs = (active, sources), (sources, sources), (self._inbox.open, targets), (targets, targets)
            counts = np.array([count_common(*pair) for pair in pairs])
            if at_targets is not None:  # Either copy serves a round, so all ranks must take the same.
                counts = execution.cluster.reduce(counts)
            if not counts[0]:
                continue
            direction = direction_of_class(kind, execution.thresholds, execution.program.combine is ANY, *counts)
            if at_targets is not None and direction != "push":
                frontier.broadcast(at_targets.sources)
                edges = at_targets.edges
            if work is not None:
                work.run()
            chosen[kind.label], work = direction, self._gather(edges, direction)
        execution.directions_by_class.append({"round": execution.rounds + 1, **chosen})
        self._gather_and_apply("by class", work)

    def _round_over_neighbourhoods(self) -> None:
        """Every edge lies with its target, and the one array of messages holds each vertex's latest."""
        execution, rows = self._execution, self._execution.rows(self._flow.edges.by_target)
        execution.begin_round("pull", self._active_masters, self._active_edges)
        shared: Any = rows, self._frontier.marked(), self._inbox, execution.run

        def gather(task: tuple[int, int, int]) -> None:
            start, stop, longest = task
            room = np.empty(longest, execution.total_type), np.empty(4 * longest, np.int64)
            self._kernels.pull_all(start, stop, *room, *shared)

        run_tasks(gather, self._neighbourhood_tasks)
        self._apply_in_order()

    @cached_property
    def _neighbourhood_tasks(self) -> list[tuple[int, int, int]]:
        """Ranges of masters, each with the length of its longest row."""
        edges = self._flow.edges
        pieces = max(len(edges) // _EDGES_PER_NEIGHBOURHOOD_TASK, min(len(split(self._masters)), thread_count()))
        bounds = cut_evenly(edges.by_target.offsets[: self._masters + 1], max(1, pieces)).tolist()
        ranges = pairwise(sorted({*(bound & ~63 for bound in bounds[:-1]), bounds[-1]}))
        return [(start, stop, int(edges.in_degrees[start:stop].max())) for start, stop in ranges]

    def _prospect(self) -> Prospect:
        program, edges = self._execution.program, self._flow.edges
        open_vertices = count_common(self._inbox.open, edges.targets)
        used = self._edges_used + self._frontier.edges
        open_edges, shard = max(0, len(edges) - used) if program.settled else len(edges), self._execution.shard
        return Prospect(shard.size, len(edges), open_vertices, open_edges, program.combine is ANY, shard.has_locality)

    def _gather(self, edges: EdgeBlock, direction: Direction) -> Work | None:
        """Push now, or return the tasks that pull or sweep."""
        execution = self._execution
        if direction == "push":
            is_large = self._frontier.edges > self._most_to_list and execution.program.priority is None
            if self._may_overwrite and is_large:
                return self._push_any(edges)
            self._pusher.push(edges)
            return None
        shared: Any = self._frontier.marked(), self._inbox, execution.next_run()
        stop = execution.shard.size if self._flow.targets else self._masters
        if direction == "pull":
            rows, first, ranges = execution.rows(edges.by_target), (edges.first_sources, edges.targets), split(stop)
            return Work(ranges, lambda task: self._kernels.pull(*ranges[task], rows, first, *shared))
        tiles = execution.tiles(edges)
        ranges = [band for band in pairwise(tiles.band_targets.tolist()) if band[0] < stop]
        return Work(ranges, lambda band: self._kernels.sweep_active(band, tiles, *shared))

    def _push_any(self, edges: EdgeBlock) -> Work | None:
        execution, inbox, team, size = self._execution, self._inbox, self._frontier.team, self._execution.shard.size
        rows, frontier, run = execution.rows(edges.by_source), self._frontier.marked(), execution.next_run()
        push = self._kernels.push_any
        if execution.shard.has_locality:  # Neighbours would wait for each other at the words of a bitmap.
            flags = self._flags.view(np.uint8)
            run_ranges(push, edges.even_rows if team > 1 else size, 1, rows, frontier, flags, inbox.totals, run)
            stop = size if self._flow.targets else self._masters
            ranges = split(stop) if self._frontier.edges > _EDGES_WORTH_TASKS_TO_APPLY else [(0, stop)]
            return Work(ranges, lambda task: touch_flagged(*ranges[task], self._flags, inbox.touched, inbox.open))
        reached = np.zeros((team, len(inbox.open)), np.uint64)  # Hubs come first, so threads take turns at the words.
        run_tasks(lambda t: push(64 * t, size, team, rows, frontier, reached[t], inbox.totals, run), range(team))
        inbox.touched[:] |= np.bitwise_or.reduce(reached) & inbox.open
        return None

    @cached_property
    def _flags(self) -> Array:
        return np.zeros(8 * len(self._inbox.open), np.uint64)

    def _settle_mirrors(self) -> None:
        """Tell mirrors that their masters have settled, so that pulls skip them and pushes send them nothing."""
        if self._flow.targets and self._execution.program.settled is not None:
            is_open, newly_settled = self._inbox.open, self._open_on_mirrors & ~self._inbox.open

            def receive(indices: Array, _: Array) -> None:
                _close(indices, is_open)
                np.bitwise_and(self._open_on_mirrors, ~is_open, out=newly_settled)  # A relay passes them on.

            self._flow.targets.broadcast(Cargo(newly_settled, np.empty(0, NOTHING), receive))
            self._open_on_mirrors = is_open.copy()
