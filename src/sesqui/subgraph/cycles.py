"""Strong components of one rank's edges.

Vertices without in-edges or out-edges are trimmed. What a hub both reaches and is reached from is one component,
mostly the giant; the two searches for it need no levels, and skip most edges by pulling. Tarjan's takes the rest.
"""

from typing import Any

import numpy as np

from sesqui.graph.adjacency import Adjacency
from sesqui.graph.block import EdgeBlock
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_ranges, split, thread_count

_LEAST_FOR_A_PIVOT = 1 << 16
_EDGES_PER_CALL = 1 << 24
_PULL_FROM = 8
"""A search pulls once its queue has more than one in so many of the edges that it has not met."""

_TRIMMED, _OPEN, _REACHES_PIVOT, _WITH_PIVOT = range(4)
_UNSEEN, _DONE = np.uint32(0), np.uint32(0xFFFFFFFF)


def strong_roots(edges: EdgeBlock) -> Array:
    """The lowest index in each vertex's strong component."""
    rows = edges.by_source
    roots, places = np.empty(rows.rows, np.uint32), np.zeros(rows.rows, np.uint32)
    # On one thread, turning the edges round costs more than it saves.
    if len(edges) >= _LEAST_FOR_A_PIVOT and (edges.has_by_target or thread_count() > 1):
        turned, marks = edges.by_target, np.empty(rows.rows, np.uint8)
        _, pivot = max(run_ranges(_trim, rows.rows, rows.offsets, turned.offsets, marks))
        if marks[pivot] == _OPEN:
            _reach(pivot, turned, rows, marks, _OPEN)
            _reach(pivot, rows, turned, marks, _REACHES_PIVOT)
        run_ranges(_settle, rows.rows, marks, int(marks.argmax()), roots, places)
    stack, frames = np.empty(rows.rows + 1, np.uint32), np.empty((rows.rows, 3), np.uint32)
    state = (0, 0, 0)
    while state[0] < rows.rows:
        state = _tarjan(*state, rows.offsets, rows.neighbours, places, stack, frames, roots)
    return roots


@kernel
def _trim(start: int, stop: int, out_offsets: Array, in_offsets: Array, marks: Array) -> tuple[float, int]:
    """Also finds the vertex with the largest product of degrees."""
    best, pivot = 0.0, start
    for vertex in span(start, stop):
        after = vertex + np.uint64(1)
        product = float(out_offsets[after] - out_offsets[vertex]) * (in_offsets[after] - in_offsets[vertex])
        marks[vertex] = _OPEN if product else _TRIMMED
        if product > best:
            best, pivot = product, np.int64(vertex)  # type: ignore[assignment]
    return best, pivot


def _reach(pivot: int, along: Adjacency, against: Adjacency, marks: Array, mark: int) -> None:
    """Raise by one the marks of all that the pivot reaches through vertices with this mark."""
    queue, unmet = np.empty(len(marks) + 1, np.uint32), len(along.neighbours)
    queue[0], marks[pivot] = pivot, mark + 1
    head, tail, waiting = 0, 1, int(along.offsets[pivot + 1] - along.offsets[pivot])
    while head < tail:
        # A pull reads at most every vertex and unmet edge, and spares the waiting ones. So the total stays linear.
        most = max(unmet // _PULL_FROM, len(marks))
        if waiting <= most:
            head, tail, waiting, pushed = _push(
                head, tail, waiting, most, along.offsets, along.neighbours, marks, mark, queue
            )
            unmet -= pushed
            continue
        ranges = split(len(marks))
        found = run_ranges(_pull, ranges, against.offsets, against.neighbours, along.offsets, marks, mark, queue)
        unmet, head, tail, waiting = unmet - waiting, 0, 0, sum(edges for _, edges in found)
        for (start, _), (count, _) in zip(ranges, found, strict=True):
            queue[tail : tail + count] = queue[start : start + count]
            tail += count


@kernel
def _push(
    head: int,
    tail: int,
    waiting: int,
    most: int,
    offsets: Array,
    neighbours: Array,
    marks: Array,
    mark: int,
    queue: Array,
) -> tuple[int, int, int, int]:
    """Work off the queue, until more than `most` edges wait in it."""
    pushed = 0
    while head < tail and waiting <= most and pushed < _EDGES_PER_CALL:
        vertex = np.uint64(queue[np.uint64(head)])
        start, stop = offsets[vertex], offsets[vertex + np.uint64(1)]
        for edge in span(start, stop):
            target = neighbours[edge]
            if marks[target] == mark:
                marks[target], queue[np.uint64(tail)] = mark + 1, target
                waiting += offsets[np.uint64(target) + np.uint64(1)] - offsets[target]
                tail += 1
        head, waiting, pushed = head + 1, waiting - (stop - start), pushed + stop - start
    return head, tail, waiting, pushed


@kernel
def _pull(
    start: int, stop: int, offsets: Array, neighbours: Array, onward: Array, marks: Array, mark: int, queue: Array
) -> tuple[int, int]:
    """List the newly reached from `queue[start]` on. Says how many they are, and how many edges lead on from them."""
    count = edges = 0
    for vertex in span(start, stop):
        if marks[vertex] == mark:
            after = vertex + np.uint64(1)
            for edge in span(offsets[vertex], offsets[after]):
                if marks[neighbours[edge]] == mark + 1:
                    marks[vertex], queue[np.uint64(start + count)] = mark + 1, vertex
                    count, edges = count + 1, edges + onward[after] - onward[vertex]
                    break
    return count, edges


@kernel
def _settle(start: int, stop: int, marks: Array, lowest: int, roots: Array, places: Array) -> None:
    for vertex in span(start, stop):
        roots[vertex] = np.uint32(lowest) if marks[vertex] == _WITH_PIVOT else np.uint32(vertex)
        places[vertex] = _DONE if marks[vertex] == _WITH_PIVOT or marks[vertex] == _TRIMMED else _UNSEEN


@kernel
def _tarjan(
    first: int,
    depth: int,
    height: int,
    offsets: Array,
    neighbours: Array,
    places: Array,
    stack: Array,
    frames: Array,
    roots: Array,
) -> tuple[int, int, int]:
    """Search on for a while, and return the first three arguments for the next call.

    A vertex's place is its position on the stack, from 1. A frame holds a vertex of the path, how many of its edges are
    behind it, and the lowest place that they led to.
    """
    work = 0
    while work < _EDGES_PER_CALL:
        if depth == 0:
            while first < len(places) and places[np.uint64(first)] != _UNSEEN:
                first += 1
            if first == len(places):
                break
            depth, height = _enter(np.uint32(first), depth, height, places, stack, frames)
        top = np.uint64(depth - 1)
        vertex, low = frames[top, 0], frames[top, 2]
        start, stop = offsets[vertex], offsets[np.uint64(vertex) + np.uint64(1)]
        resumed = edge = start + frames[top, 1]
        while edge < stop:
            place = places[neighbours[np.uint64(edge)]]
            if place == _UNSEEN:
                break
            low, edge = min(low, place), edge + 1
        work += edge - resumed + 1
        if edge < stop:
            frames[top, 1], frames[top, 2] = edge + 1 - start, low
            depth, height = _enter(neighbours[np.uint64(edge)], depth, height, places, stack, frames)
            continue
        depth -= 1
        if low < places[vertex]:
            frames[np.uint64(depth - 1), 2] = min(frames[np.uint64(depth - 1), 2], low)
        else:
            for at in span(low + 1, height + 1):
                vertex = min(vertex, stack[at])
            for at in span(low, height + 1):
                roots[stack[at]], places[stack[at]] = vertex, _DONE
            height = low - 1
    return first, depth, height


def _enter(vertex: Any, depth: int, height: int, places: Array, stack: Array, frames: Array) -> tuple[int, int]:
    top = np.uint64(depth)
    frames[top, 0], frames[top, 1], frames[top, 2] = vertex, 0, height + 1
    places[vertex], stack[np.uint64(height + 1)] = height + 1, vertex
    return depth + 1, height + 1
