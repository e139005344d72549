"""What one vertex reaches, found on all threads.

There are no levels to keep, so threads need no atomics: at worst two mark one vertex, and both follow its edges.
"""

import numpy as np

from sesqui.graph.adjacency import Adjacency
from sesqui.graph.walking import prefetch_row
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import load_fresh, span
from sesqui.runtime.threads import run_tasks, split, thread_count

_FIRST_TURN, _LONGEST_TURN = 1 << 15, 1 << 22
"""The edges that a thread pushes before the queue is shared out anew."""
_PULL_FROM = 8
"""A search pulls once its queue has more than one in so many of the edges that it has not met."""


def reach(source: int, along: Adjacency, against: Adjacency, marks: Array, open_edges: int, has_locality: bool) -> int:
    """Raise by one the mark of the source, and of all that it reaches through vertices with the same mark.

    Those have at most `open_edges` in `against`. With locality most are far from the queue, and would pull in vain.
    Returns about how many edges the reached vertices have in `along`.
    """
    mark, size, met, turn = int(marks[source]), len(marks), 0, _FIRST_TURN
    is_dry = np.zeros(1, np.int64)
    queue, waiting, marks[source] = np.array([source], np.uint32), 0, mark + 1

    def push(seeds: Array) -> tuple[Array, int, int]:
        own = np.empty(len(seeds) + size, np.uint32)
        own[: len(seeds)] = seeds
        head, tail, pushed = _push(
            len(seeds), max(turn, len(seeds)), is_dry, along.offsets, along.neighbours, marks, mark, own
        )
        return own[head:tail], _edges_from(own[head:tail], along.offsets), pushed

    def pull(bounds: tuple[int, int]) -> tuple[Array, int, int]:
        room = np.empty(bounds[1] - bounds[0], np.uint32)
        found = room[: _pull(*bounds, against.offsets, against.neighbours, marks, mark, room)]
        return found, _edges_from(found, along.offsets), 0

    while len(queue):
        # A pull reads at most every vertex and unmet edge, and spares the waiting ones. So the total stays linear.
        if waiting > max((open_edges - met) // (1 if has_locality else _PULL_FROM), size // 2):
            met, turns = met + waiting, run_tasks(pull, split(size))
        else:
            team = min(thread_count(), len(queue), waiting // _FIRST_TURN + 1)
            is_dry[0] = team < thread_count()
            turns = run_tasks(push, np.array_split(queue, team))
            turn = _LONGEST_TURN if has_locality else min(4 * turn, _LONGEST_TURN)
        queues, edges, pushed = zip(*turns, strict=True)
        queue, waiting, met = np.concatenate(queues), sum(edges), met + sum(pushed)
    return met


@kernel
def _edges_from(vertices: Array, offsets: Array) -> int:
    edges = 0
    for vertex in vertices:
        edges += offsets[np.uint64(vertex) + np.uint64(1)] - offsets[vertex]
    return edges


@kernel
def _push(
    tail: int, turn: int, is_dry: Array, offsets: Array, neighbours: Array, marks: Array, mark: int, queue: Array
) -> tuple[int, int, int]:
    """Work off the queue for a turn, or until another thread's is dry. Returns the rest, and the edges followed."""
    head = pushed = 0
    look_up_at = max(_FIRST_TURN, tail)
    while head < tail:
        if pushed >= look_up_at:
            if pushed >= turn or load_fresh(is_dry, 0):
                return head, tail, pushed
            look_up_at += _FIRST_TURN
        prefetch_row(offsets, neighbours, queue, head, tail)
        vertex = np.uint64(queue[np.uint64(head)])
        start, stop = offsets[vertex], offsets[vertex + np.uint64(1)]
        for edge in span(start, stop):
            target = neighbours[edge]
            if marks[target] == mark:
                marks[target], queue[np.uint64(tail)] = mark + 1, target
                tail += 1
        head, pushed = head + 1, pushed + stop - start
    is_dry[0] = True
    return head, tail, pushed


@kernel
def _pull(start: int, stop: int, offsets: Array, neighbours: Array, marks: Array, mark: int, found: Array) -> int:
    count = 0
    for vertex in span(start, stop):
        if marks[vertex] == mark:
            for edge in span(offsets[vertex], offsets[vertex + np.uint64(1)]):
                if marks[neighbours[edge]] == mark + 1:
                    marks[vertex], found[np.uint64(count)] = mark + 1, vertex
                    count += 1
                    break
    return count
