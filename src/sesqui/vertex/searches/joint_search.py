"""One search at a time, level by level, on all threads and ranks.

Every mirror is a full copy: once a rank has summed a level over its own edges, the sums are reduced to the masters and
broadcast again. So the steps of `levels` run on a shard as they do on a whole graph.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from sesqui.graph.exchange.phase import Cargo
from sesqui.graph.shard import Shard
from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import clear_bit, empty_bitmap, has_bit, set_bit
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_ranges, run_tasks, thread_count
from sesqui.vertex.searches import levels
from sesqui.vertex.searches.levels import START, TOO_MANY_PATHS, Search
from sesqui.vertex.searches.path_counts import PLAIN, WIDE, Arithmetic, plus

_WORTH_THREADS = 1 << 17
_TASKS_PER_THREAD = 16


@kernel
def _mark(vertices: Array, bitmap: Array, is_in: bool) -> None:
    for vertex in vertices:
        if is_in:
            set_bit(bitmap, vertex)
        else:
            clear_bit(bitmap, vertex)


@kernel
def _receive(vertices: Array, arrived: Array, adds: bool, search: Search, in_level: Array, end: int) -> int:
    """Vertices that this rank had not found join the level. Says where it ends now."""
    for at in span(0, len(vertices)):
        vertex = vertices[at]
        search.values[vertex] = plus(search.values[vertex], arrived[at]) if adds else arrived[at]
        if not has_bit(in_level, vertex):
            set_bit(in_level, vertex)
            search.order[end] = vertex
            end += 1
    return end


class JointSearch:
    """All methods are collective."""

    def __init__(self, shard: Shard, endpoints: bool) -> None:
        self._edges, self._cluster = shard.edges, shard.mirrors.cluster
        self._copies = shard.mirrors.fanout(shard.edges.out_degrees + shard.edges.in_degrees)
        self._in_level = empty_bitmap(shard.size)
        self.scores, self._endpoints = np.zeros(shard.size), endpoints
        self._count_with(PLAIN)

    def _count_with(self, arithmetic: Arithmetic) -> None:
        self._with, self._search = arithmetic, levels.new_search(self._edges, arithmetic, self.scores, self._endpoints)

    def run(self, source: int | None) -> None:
        """`source` is its index on the rank that owns it, and None on the others."""
        depth = self._go_outward(source)
        if depth == TOO_MANY_PATHS:
            self._count_with(WIDE)
            depth = self._go_outward(source)
        reached = int(self._search.levels[depth, START])
        levels.clear(self._search, reached)
        self._go_backward(depth - 1, reached)
        levels.clear(self._search, reached)

    def _bounds(self, depth: int) -> list[int]:
        return list(self._search.levels[depth : depth + 2, START].tolist())

    def _go_outward(self, source: int | None) -> int:
        """The first level that is empty on all ranks."""
        search, depth, end = self._search, 0, 0
        if source is not None:
            search.order[0], search.values[source], end = source, 1, 1
        while True:
            if depth + 2 > len(search.levels):  # A rank may have fewer vertices than the search has levels.
                self._search = search = search._replace(levels=np.concatenate((search.levels, search.levels)))
            end = self._agree(int(search.levels[depth, START]), end)
            fits = self._with(levels.close_level)(search, depth, end)
            if self._cluster.size == 1 and fits:
                depth = self._with(levels.go_outward)(search, depth, _WORTH_THREADS)
                fits = depth != TOO_MANY_PATHS
            start, stop = self._bounds(depth) if fits else (0, 0)
            overflows, vertices = self._cluster.reduce(np.array([not fits, stop - start]))
            if overflows or not vertices:
                return TOO_MANY_PATHS if overflows else depth
            pushed, pulled = levels.outward_costs(search, depth)
            is_pushed = pushed * thread_count() <= pulled  # A push has one thread.
            end = self._with(levels.push_counts)(start, stop, search) if is_pushed else self._pull_counts(stop)
            depth += 1

    def _pull_counts(self, end: int) -> int:
        search = self._search

        def pull(bounds: tuple[int, int]) -> tuple[Array, Array]:
            room = bounds[1] - bounds[0]
            found, counts = np.empty(room, np.uint32), np.empty(room, search.counts.dtype)
            count = self._with(levels.pull_counts)(*bounds, search, found, counts)
            return found[:count], counts[:count]

        for found, counts in run_tasks(pull, self._edges.by_target.row_ranges(_TASKS_PER_THREAD * thread_count())):
            search.order[end : end + len(found)], search.values[found] = found, counts
            end += len(found)
        return end

    def _go_backward(self, depth: int, reached: int) -> None:
        search = self._search
        while depth >= 0:
            if self._cluster.size == 1:
                depth = self._with(levels.go_backward)(search, depth, reached, _WORTH_THREADS)
                if depth < 0:
                    return
            start, stop = self._bounds(depth)
            pushed, pulled = levels.backward_costs(search, depth, reached)
            tasks = min(_TASKS_PER_THREAD * thread_count(), int(pulled) // _WORTH_THREADS + 1)
            pieces = list(pairwise(start + (stop - start) * task // tasks for task in range(tasks + 1)))
            if pushed * min(tasks, thread_count()) < pulled:
                self._with(levels.push_shares)(search, depth)
            else:
                run_ranges(self._with(levels.pull_shares), pieces, search)
            if self._copies:
                search.values[search.order[start:stop]] = search.shares[start:stop]
                self._agree(start, stop)
                search.shares[start:stop] = search.values[search.order[start:stop]]
            run_ranges(self._with(levels.credit), pieces, search, depth)
            depth -= 1

    def _agree(self, start: int, end: int) -> int:
        """Give all copies of each vertex in this part of the order the sum of their values. Says where it ends then."""
        if not self._copies:
            return end
        search, in_level = self._search, self._in_level

        def receive(vertices: Array, arrived: Array, adds: bool) -> None:
            nonlocal end
            end = self._with(_receive)(vertices, arrived, adds, search, in_level, end)

        _mark(search.order[start:end], in_level, True)
        self._copies.reduce(Cargo(in_level, search.values, partial(receive, adds=True)))
        self._copies.broadcast(Cargo(in_level, search.values, partial(receive, adds=False)))
        _mark(search.order[start:end], in_level, False)
        return end
