"""Running the stages of sparse rounds on a team of threads."""

import sys
from functools import cached_property, partial

import numpy as np

from sesqui.graph.block import EdgeBlock
from sesqui.runtime.team import call_off, new_barrier
from sesqui.runtime.threads import run_team
from sesqui.vertex.buckets import HIGHEST, LOWEST
from sesqui.vertex.execution import Execution
from sesqui.vertex.frontier import Frontier
from sesqui.vertex.lanes import CLAIMED, TOUCHED, WAITING, WAITING_EDGES, Outboxes, lane_count, new_outboxes
from sesqui.vertex.sparse import APPLY, FILL_BUCKETS, PUSH, RELEASE, Orders
from sesqui.vertex.steps import Inbox

EDGES_WORTH_A_TEAM = 2048
_EDGES_TOO_FEW_FOR_A_TEAM = 256
_WORK_BETWEEN_SIGNALS = 1 << 25  # Then Python gets to see Ctrl-C.


class Pusher:
    def __init__(self, execution: Execution, frontier: Frontier, inbox: Inbox) -> None:
        self._execution, self._frontier, self._inbox = execution, frontier, inbox
        self._is_prioritised = execution.program.priority is not None
        self._final_stage = RELEASE if self._is_prioritised else APPLY
        may_read_half_a_total = execution.program.monotone and len(execution.total_type.names or ()) > 1
        self._keeps_own = lane_count(frontier.lanes) == frontier.team and not may_read_half_a_total
        self.agrees_on_priorities = True

    @cached_property
    def _outboxes(self) -> Outboxes:
        return new_outboxes(self._frontier.team, lane_count(self._frontier.lanes), self._execution.total_type)

    def whole_rounds(
        self, most_rounds: int, most_edges: int = sys.maxsize, most_work: int = _WORK_BETWEEN_SIGNALS
    ) -> tuple[int, int]:
        """As many rounds as suit one team, with no exchange. Returns how many, and the edges pushed."""
        log = self._execution.log
        done = self._run(PUSH, self._final_stage, min(most_rounds, log.make_room()), most_edges, most_work)
        log.rounds += done[0]
        self._frontier.take_lists()
        return done

    def push(self, edges: EdgeBlock) -> None:
        self._frontier.lanes.counters[:, CLAIMED] = 0
        self._run(PUSH, PUSH, edges=edges)

    def apply(self) -> None:
        """Apply the listed totals, which gives the next frontier."""
        self._run(APPLY, APPLY)
        self.release()

    def release(self) -> None:
        """With priorities, choose the frontier among the waiting vertices."""
        if self._is_prioritised and self.agrees_on_priorities and self._execution.cluster.size > 1:
            self._release_with_other_ranks()
        elif self._is_prioritised:
            self._run(FILL_BUCKETS, RELEASE)
        self._frontier.take_lists()

    def _release_with_other_ranks(self) -> None:
        """The last row of the counters and of the buckets stands for them."""
        cluster, counters, waiting = self._execution.cluster, self._frontier.lanes.counters, self._frontier.waiting
        own = counters[:-1, [WAITING, WAITING_EDGES]].sum(axis=0)
        counters[-1, [WAITING, WAITING_EDGES]] = cluster.reduce(own) - own
        bounds = np.array([-waiting.extremes[:-1, LOWEST].min(), waiting.extremes[:-1, HIGHEST].max()])
        waiting.extremes[-1, [LOWEST, HIGHEST]] = cluster.reduce(bounds, "max") * [-1, 1]
        self._run(FILL_BUCKETS, FILL_BUCKETS)
        own = waiting.bucket_edges[:-1].sum(axis=0)
        waiting.bucket_edges[-1] = cluster.reduce(own) - own
        self._run(RELEASE, RELEASE)

    def _run(
        self,
        first: int,
        last: int,
        most_rounds: int = 0,
        most_edges: int = sys.maxsize,
        most_work: int = 0,
        edges: EdgeBlock | None = None,
    ) -> tuple[int, int]:
        execution, frontier, log = self._execution, self._frontier, self._execution.log
        if first != APPLY:
            frontier.list()
        listed = frontier.lanes.counters[:-1, TOUCHED if first == APPLY else WAITING]
        team = frontier.team if (frontier.edges if first == PUSH else listed.sum()) > EDGES_WORTH_A_TEAM else 1
        least_edges = _EDGES_TOO_FEW_FOR_A_TEAM if team > 1 else 0
        most_edges = most_edges if team == frontier.team else min(most_edges, EDGES_WORTH_A_TEAM)
        orders = Orders(
            team, first, last, most_rounds, least_edges, most_edges, most_work, self._keeps_own, log.rounds, log.shift
        )
        barrier, runs = new_barrier(), execution.runs(team)
        rows = execution.rows((execution.flow.edges if edges is None else edges).by_source)
        shared = execution.columns, rows, frontier.lanes, self._outboxes, frontier.waiting, self._inbox, runs
        masters = execution.shard.masters.count
        done = run_team(
            team,
            lambda thread: execution.kernels.run_rounds(thread, orders, barrier, masters, *shared, log.rows),
            partial(call_off, barrier),
        )
        execution.add_sums(runs)
        return done[0]
