"""The asynchronous and hybrid modes, for a program with a frontier.

A rank runs rounds of its own on its queue of active vertices, with the synchronous mode's kernels. Between them it
sends what has gathered, folds in what has come, and waits for nobody. The hybrid mode ends a superstep after a few
such rounds, when all their messages have arrived; the asynchronous mode goes on until the ranks count that all is done.
"""

import sys

import numpy as np

from sesqui.graph.exchange.courier import BROADCASTS, REDUCES, Courier
from sesqui.runtime.bitmaps import empty_bitmap
from sesqui.runtime.progress import Activity, wait_clock
from sesqui.runtime.threads import pauses
from sesqui.vertex.execution import Execution
from sesqui.vertex.frontier_run import FrontierRun
from sesqui.vertex.lanes import TOUCHED

_ROUNDS_PER_SUPERSTEP = 8
_WORK_BETWEEN_SENDS = 1 << 15


class Unsynchronised(FrontierRun):
    def __init__(self, execution: Execution) -> None:
        self._courier = Courier(execution.cluster, execution.flow)
        exported = empty_bitmap(execution.shard.size if self._courier.outgoing[BROADCASTS] else 0)
        for block in self._courier.outgoing[BROADCASTS]:
            exported[block.words] |= block.masks
        super().__init__(execution, exported)
        self._pusher.agrees_on_priorities = False

    def _run_until_quiet(self, progress: Activity) -> bool:
        execution = self._execution
        self._frontier.list()
        if execution.mode == "async":
            execution.begin_rounds("push", execution.cluster.reduce(self._exchange_and_run(sys.maxsize), "max"))
            return True
        while (active := execution.cluster.reduce(self._has_work())) and execution.may_go_on:
            self._exchange_and_run(_ROUNDS_PER_SUPERSTEP)
            execution.begin_rounds("push")
            execution.end_round()
            progress.done = execution.rounds
        return not active

    def _has_work(self) -> bool:
        lanes = self._frontier.lanes
        return bool(
            self._frontier.vertices
            or lanes.counters[:, TOUCHED].any()
            or any(map(self._courier.holds, (BROADCASTS, REDUCES)))
        )

    def _exchange_and_run(self, most_rounds: int) -> int:
        """Until no rank has rounds left to run and no message is under way. Returns the rounds that this rank ran."""
        courier, rounds, idling = self._courier, 0, pauses()
        error: Exception | None = None
        courier.open()
        self._send()
        while True:
            courier.collect()
            is_busy = rounds < most_rounds and error is None and not courier.has_failed and self._has_work()
            if is_busy:
                try:
                    rounds += self._step(most_rounds - rounds)
                except Exception as raised:  # The others wait for this rank's counts, so it goes on counting.
                    error = raised
                idling = pauses()
            with wait_clock:
                next(idling)
            if courier.is_over(is_busy, error is not None):
                break
        if error is not None:
            raise error
        return rounds

    def _step(self, most_rounds: int) -> int:
        execution, frontier, courier = self._execution, self._frontier, self._courier
        # All that has come is folded in before anything is applied. Else small messages would breed smaller ones.
        while courier.holds(REDUCES):
            for indices, totals in courier.take(REDUCES, execution.total_type):
                self._receive(indices, totals)
        while courier.holds(BROADCASTS):
            for indices, messages in courier.take(BROADCASTS, execution.message_type):
                frontier.admit(indices, messages)
            if courier.holds(BROADCASTS):
                self._pusher.push(self._flow.edges)
                frontier.clear()
                self._send_broadcasts()
        if execution.cluster.size == 1:
            return self._pusher.whole_rounds(most_rounds)[0]
        rounds, _ = self._pusher.whole_rounds(most_rounds, most_work=_WORK_BETWEEN_SENDS)
        self._send()
        return rounds

    def _send_broadcasts(self) -> None:
        lanes = self._frontier.lanes
        if self._flow.sources:
            self._courier.send(BROADCASTS, lanes.unsent, lanes.unsent_messages)
            lanes.unsent.fill(np.uint64(0))

    def _send(self) -> None:
        self._send_broadcasts()
        if self._flow.targets:
            self._courier.send(REDUCES, self._inbox.touched, self._inbox.totals)
            self._forget_mirrors_totals()
