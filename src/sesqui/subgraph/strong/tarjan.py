"""Tarjan's search for strong components, without recursion.

Where most edges are short, threads first search ranges of the vertices. What leads to an unfinished vertex of another
range is put off, for one thread to search again. Once the giant component is gone, that is little.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from sesqui.graph.adjacency import Adjacency
from sesqui.runtime.arrays import Array, cut_evenly, starts_of
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_ranges

UNSEEN, _PUT_OFF, DONE = np.uint32(0), np.uint32(1), np.uint32(0xFFFFFFFF)

_FIRST_PLACE = 2
_STEPS_PER_CALL = 1 << 22
_ONE = np.uint64(1)
_SAMPLES = 2048
_EDGES_LIKE_A_VERTEX = 24


def finish_components(rows: Adjacency, places: Array, roots: Array, threads: int) -> None:
    """Give each vertex whose place is UNSEEN the lowest index of its component. The others must be DONE."""

    def search(start: int, stop: int) -> None:
        stack, frames = np.empty(stop - start, np.uint32), np.empty(3 * (stop - start), np.uint32)
        state = (start, 0, 0)
        while state[0] < stop:
            state = _search(*state, start, stop, rows.offsets, rows.neighbours, places, stack, frames, roots)

    if threads == 1:
        return search(0, rows.rows)
    run_ranges(search, _even_ranges(rows, places, threads))
    if len(put_off := np.flatnonzero(places == _PUT_OFF)):
        places[put_off] = UNSEEN
        search(int(put_off[0]), int(put_off[-1]) + 1)


def _even_ranges(rows: Adjacency, places: Array, count: int) -> list[tuple[int, int]]:
    """With about as much work each, by a sample. Every further cut would put more off."""
    sample = np.arange(0, rows.rows, rows.rows // _SAMPLES + 1)
    work = (rows.offsets[sample + 1] - rows.offsets[sample] + _EDGES_LIKE_A_VERTEX) * (places[sample] == UNSEEN)
    return list(pairwise(np.append(sample, rows.rows)[cut_evenly(starts_of(work), count)].tolist()))


@kernel
def _search(
    first: int,
    depth: int,
    height: int,
    start: int,
    stop: int,
    offsets: Array,
    neighbours: Array,
    places: Array,
    stack: Array,
    frames: Array,
    roots: Array,
) -> tuple[int, int, int]:
    """Search a range for a while, and return the first three arguments of the next call.

    The place of a vertex on the stack is its position there, plus a base that keeps the ranges apart. For each vertex
    of the path, `frames` has itself, how many of its edges are behind it, and the lowest place that they led to.
    """
    low: Any
    base, steps = start + _FIRST_PLACE, 0
    while steps < _STEPS_PER_CALL:
        if depth:
            depth -= 1
            top = np.uint64(3 * depth)
            vertex, low = np.uint64(frames[top]), np.int64(frames[top + _ONE + _ONE])
            edge = np.uint64(offsets[vertex] + frames[top + _ONE])
        else:
            while first < stop and places[np.uint64(first)] != UNSEEN:
                first += 1
            if first == stop:
                break
            vertex, low, height = np.uint64(first), base, 1
            places[vertex], stack[0], edge = base, vertex, np.uint64(offsets[vertex])
        end, high = np.uint64(offsets[vertex + _ONE]), np.uint32(0)
        while edge < end:
            target = np.uint64(neighbours[edge])
            place, edge = places[target], edge + _ONE
            if place != UNSEEN:
                low, high = min(low, place), max(high, np.uint32(place + np.uint32(1)))  # DONE wraps to 0.
            elif start <= np.int64(target) < stop:
                top = np.uint64(3 * depth)
                frames[top], frames[top + _ONE] = vertex, np.int64(edge) - offsets[vertex]
                frames[top + _ONE + _ONE] = _PUT_OFF if high > base + height else low
                vertex, low, high = target, base + height, np.uint32(0)
                places[vertex], stack[np.uint64(height)] = low, vertex
                edge, end = np.uint64(offsets[vertex]), np.uint64(offsets[vertex + _ONE])
                depth, height = depth + 1, height + 1
            else:
                low = _PUT_OFF
        steps += offsets[vertex + _ONE] - offsets[vertex] + 1
        low = _PUT_OFF if high > base + height else low
        if low == places[vertex]:
            lowest = np.uint32(vertex)
            for at in span(low - base + 1, height):
                lowest = min(lowest, stack[at])
            for at in span(low - base, height):
                roots[stack[at]], places[stack[at]] = lowest, DONE
            height = low - base
        elif depth:
            top = np.uint64(3 * depth - 1)
            frames[top] = min(frames[top], low)
        else:
            for at in span(0, height):
                places[stack[at]] = _PUT_OFF
    return first, depth, height
