"""The active vertices and their messages: lists while they are few, a bitmap while they are many, or both."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sesqui.graph.exchange.mirrors import Fanout
from sesqui.graph.exchange.phase import Cargo
from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import empty_bitmap
from sesqui.runtime.threads import run_tasks, thread_count, usable_cores
from sesqui.vertex.buckets import new_waiting
from sesqui.vertex.conversions import admit, mark_frontier
from sesqui.vertex.dense import DenseFrontier
from sesqui.vertex.execution import Execution
from sesqui.vertex.lanes import ACTIVE, ACTIVE_EDGES, CLAIMED, MOST_LANES, new_lanes

_VERTICES_WORTH_A_TEAM = 1 << 15


class Frontier:
    def __init__(self, execution: Execution, exported: Array | None) -> None:
        self._execution, shard = execution, execution.shard
        self._offsets = execution.flow.edges.by_source.offsets
        self.team = min(thread_count(), len(usable_cores()), MOST_LANES)
        """A team spins at its barriers, so it is never larger than the machine."""
        self.lanes = new_lanes(
            self.team,
            shard.size,
            shard.has_locality,
            execution.message_type,
            empty_bitmap(0) if exported is None else exported,
        )
        self.waiting = new_waiting(self.lanes, shard.size if execution.program.priority else 0)
        self._dense, self.next_dense = (
            DenseFrontier(empty_bitmap(shard.size), np.empty(shard.size, execution.message_type)) for _ in range(2)
        )
        if execution.program.sees_neighbourhoods:
            self.next_dense = self._dense  # An inactive vertex's message is read too.
        self._words_of_masters = -(-shard.mirrors.start // 64)
        self._is_listed, self._is_marked = True, False
        self.vertices = self.edges = 0

    def take_lists(self) -> None:
        """A kernel has left a new frontier in the lanes."""
        self._is_listed, self._is_marked = True, False
        counts = self.lanes.counters[:-1].sum(axis=0).tolist()
        self.vertices, self.edges = counts[ACTIVE], counts[ACTIVE_EDGES]

    def clear(self) -> None:
        self.lanes.counters[:, [ACTIVE, ACTIVE_EDGES, CLAIMED]] = 0
        self.take_lists()

    def take_next_dense(self, vertices: int, edges: int) -> None:
        """Kernels have left a new frontier in the masters' part of `next_dense`."""
        self._dense, self.next_dense = self.next_dense, self._dense
        self._dense.active[self._words_of_masters :] = 0
        self._is_listed, self._is_marked = False, True
        self.vertices, self.edges = vertices, edges

    def list(self) -> None:
        if not self._is_listed:
            execution = self._execution
            arguments = self._dense, execution.columns, self._offsets, self.lanes, self.waiting, execution.run
            self._on_lanes(execution.kernels.list_frontier, *arguments)
            self._is_listed = True

    def marked(self) -> DenseFrontier:
        if not self._is_marked:
            self._dense.active.fill(0)
            self._on_lanes(mark_frontier, self.lanes, self._dense)
            self._is_marked = True
        return self._dense

    def _on_lanes(self, kernel: Callable[..., None], *arguments: Any) -> None:
        team = self.team if self.vertices > _VERTICES_WORTH_A_TEAM else 1
        run_tasks(lambda thread: kernel(thread, team, *arguments), range(team))

    def admit(self, indices: Array, messages: Array) -> None:
        """Make mirrors active, with their masters' messages."""
        self.vertices += len(indices)
        self.edges += admit(indices, messages, self._dense, self._offsets, self.lanes, self._is_listed)

    def broadcast(self, sources: Fanout) -> None:
        if sources:
            dense = self.marked()
            sources.broadcast(Cargo(dense.active, dense.messages, self.admit))
