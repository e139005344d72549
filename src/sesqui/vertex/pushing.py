"""Running the stages of sparse rounds on a team of threads."""

import sys
from functools import partial

import numpy as np

from sesqui.graph.block import EdgeBlock
from sesqui.runtime.team import call_off, new_barrier
from sesqui.runtime.threads import run_team
from sesqui.vertex.buckets import HIGHEST, LOWEST
from sesqui.vertex.execution import Execution
from sesqui.vertex.frontier import Frontier
from sesqui.vertex.lanes import CLAIMED, TOUCHED, WAITING, WAITING_EDGES, lane_count, new_outboxes
from sesqui.vertex.sparse import APPLY, FILL_BUCKETS, PUSH, RELEASE, Orders
from sesqui.vertex.steps import Inbox

EDGES_WORTH_A_TEAM = 2048
_EDGES_TOO_FEW_FOR_A_TEAM = 256


class Pusher:
    def __init__(self, execution: Execution, frontier: Frontier, inbox: Inbox) -> None:
        self._execution, self._frontier, self._inbox = execution, frontier, inbox
        self._outboxes = new_outboxes(frontier.team, lane_count(frontier.lanes), execution.total_type)
        self._is_prioritised = execution.program.priority is not None
        self._final_stage = RELEASE if self._is_prioritised else APPLY

    def whole_rounds(self, most_edges: int = sys.maxsize) -> int:
        """As many rounds as suit one team, on a shard that needs no exchange. Returns the edges pushed."""
        execution = self._execution
        needs_python = execution.program.sums or execution.program.halt
        rounds, pushed = self._run(PUSH, self._final_stage, 0 if needs_python else execution.rounds_left, most_edges)
        execution.begin_rounds("push", rounds)
        execution.end_round(self._runs)
        self._frontier.take_lists()
        return pushed

    def push(self, edges: EdgeBlock) -> None:
        self._frontier.lanes.counters[:, CLAIMED] = 0
        self._run(PUSH, PUSH, edges=edges)

    def apply(self) -> None:
        """Apply the listed totals, which gives the next frontier."""
        self._run(APPLY, APPLY)
        self._execution.end_round(self._runs)
        self.release()

    def release(self) -> None:
        """With priorities, choose the frontier among the waiting vertices of all ranks."""
        if self._is_prioritised:
            cluster, counters, waiting = self._execution.cluster, self._frontier.lanes.counters, self._frontier.waiting
            # The last row stands for the other ranks.
            own = counters[:-1, [WAITING, WAITING_EDGES]].sum(axis=0)
            counters[-1, [WAITING, WAITING_EDGES]] = cluster.reduce(own) - own
            bounds = np.array([-waiting.extremes[:-1, LOWEST].min(), waiting.extremes[:-1, HIGHEST].max()])
            waiting.extremes[-1, [LOWEST, HIGHEST]] = cluster.reduce(bounds, "max") * [-1, 1]
            self._run(FILL_BUCKETS, FILL_BUCKETS)
            own = waiting.bucket_edges[:-1].sum(axis=0)
            waiting.bucket_edges[-1] = cluster.reduce(own) - own
            self._run(RELEASE, RELEASE)
            counters[-1], waiting.bucket_edges[-1] = 0, 0
            waiting.extremes[-1, [LOWEST, HIGHEST]] = np.inf, -np.inf
        self._frontier.take_lists()

    def _run(
        self, first: int, last: int, most_rounds: int = 0, most_edges: int = sys.maxsize, edges: EdgeBlock | None = None
    ) -> tuple[int, int]:
        execution, frontier = self._execution, self._frontier
        if first != APPLY:
            frontier.list()
        work = (
            frontier.edges
            if first == PUSH
            else frontier.lanes.counters[:-1, TOUCHED if first == APPLY else WAITING].sum()
        )
        team = frontier.team if work > EDGES_WORTH_A_TEAM else 1
        least_edges = _EDGES_TOO_FEW_FOR_A_TEAM if team > 1 else 0
        most_edges = most_edges if team == frontier.team else min(most_edges, EDGES_WORTH_A_TEAM)
        orders = Orders(team, first, last, most_rounds, least_edges, most_edges)
        barrier, self._runs = new_barrier(), execution.runs(team)
        rows = execution.rows((execution.flow.edges if edges is None else edges).by_source)
        shared = execution.columns, rows, frontier.lanes, self._outboxes, frontier.waiting, self._inbox, self._runs
        masters = execution.shard.masters.count
        return run_team(
            team,
            lambda thread: execution.kernels.run_rounds(thread, orders, barrier, masters, *shared),
            partial(call_off, barrier),
        )[0]
