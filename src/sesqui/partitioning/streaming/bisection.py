"""Parts for a graph of clusters, by halving it again and again.

A half grows from a random vertex, and then Fiduccia-Mattheyses passes move vertices across, through worse cuts too.
"""

from math import ceil, log2
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sesqui.partitioning.streaming.clustering import clustered, contracted
from sesqui.partitioning.streaming.restreaming import streamed_parts
from sesqui.partitioning.streaming.rows import Block, Rows, edges_of, weight_of
from sesqui.partitioning.streaming.scores import Goal, chance, hold_tournament, new_salt, set_key
from sesqui.partitioning.streaming.sorting import DROPPED
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span

MOST_ENTRIES = 1 << 19
"""Of a graph that is read at random, and not as a stream."""

_FEW_VERTICES = 100
_LEAST_CLUSTERS = 24
_MOST_SHRINKING = 16
_CLUSTERING_PASSES = 2
_TRIES = 4
_HALVES_GROWN = 8
_PATIENCE = 100
_MOST_PASSES = 6
_FAR = 2.0**40


class Halves(NamedTuple):
    sides: Array
    weights: Array
    capacity: Array
    loads: Array
    """Both by side and measure."""
    gains: Array
    keys: Array
    """By side: minus the gain of each vertex that may still leave it."""
    tournaments: Array
    moves: Array


def _excess(halves: Halves, side: Any, joining: Any) -> float:
    """Of one side, with a further vertex unless that is -1."""
    excess = 0.0
    for measure in range(halves.weights.shape[1]):
        load = halves.loads[side, measure] + (halves.weights[joining, measure] if joining >= 0 else 0.0)
        excess += max(load / halves.capacity[side, measure] - 1, 0.0)
    return excess


def _start_pass(block: Block, halves: Halves, from_boundary: bool, salt: int) -> int:
    """Returns the cut."""
    cut = 0
    for side in range(2):
        for measure in range(halves.weights.shape[1]):
            halves.loads[side, measure] = 0
    for vertex in span(0, len(halves.sides)):
        side, across, total = halves.sides[vertex], 0, 0
        for edge in edges_of(block, vertex):
            across += weight_of(block, edge) * (halves.sides[block.neighbours[edge]] != side)
            total += weight_of(block, edge)
        for measure in range(halves.weights.shape[1]):
            halves.loads[side, measure] += halves.weights[vertex, measure]
        halves.gains[vertex], cut = 2 * across - total, cut + across
        halves.keys[side, vertex] = chance(vertex, salt) - halves.gains[vertex] + _FAR * (from_boundary & (not across))
        halves.keys[1 - side, vertex] = np.inf
    for side in range(2):
        hold_tournament(halves.tournaments[side], halves.keys[side])
    return cut // 2


def _side_to_leave(halves: Halves) -> int:
    """The side that is too full; else that whose best vertex fits across; else that with the better one."""
    over = _excess(halves, 0, -1) - _excess(halves, 1, -1)
    if over:
        return int(over < 0)
    first, second = np.int64(halves.tournaments[0, 1]), np.int64(halves.tournaments[1, 1])
    first_key = halves.keys[0, first] + 2 * _FAR * (_excess(halves, 1, first) > 0)
    return int(halves.keys[1, second] + 2 * _FAR * (_excess(halves, 0, second) > 0) < first_key)


@kernel
def _pass(block: Block, halves: Halves, from_boundary: bool, salt: int) -> tuple[float, int]:
    """Move each vertex at most once, go back to the best state on the way, and return its excess and its cut."""
    cut = _start_pass(block, halves, from_boundary, salt)
    best, best_count, count = (_excess(halves, 0, -1) + _excess(halves, 1, -1), cut), 0, 0
    while count - best_count < _PATIENCE:
        side = _side_to_leave(halves)
        vertex = halves.tournaments[side, 1]
        if halves.keys[side, vertex] == np.inf:
            break
        set_key(halves.tournaments[side], halves.keys[side], vertex, np.inf)
        halves.sides[vertex], halves.moves[count] = 1 - side, vertex
        count, cut = count + 1, cut - halves.gains[vertex]
        for measure in range(halves.weights.shape[1]):
            halves.loads[side, measure] -= halves.weights[vertex, measure]
            halves.loads[1 - side, measure] += halves.weights[vertex, measure]
        for edge in edges_of(block, vertex):
            other = block.neighbours[edge]
            its_side = halves.sides[other]
            if halves.keys[its_side, other] != np.inf:
                halves.gains[other] += 2 * weight_of(block, edge) * (1 if its_side == side else -1)
                key = chance(other, salt) - halves.gains[other]
                set_key(halves.tournaments[its_side], halves.keys[its_side], other, key)
        standing = _excess(halves, 0, -1) + _excess(halves, 1, -1), cut
        if standing < best:
            best, best_count = standing, count
    for at in range(best_count, count):
        halves.sides[halves.moves[at]] ^= np.uint16(1)
    return best


def _improve(
    block: Block, weights: Array, capacity: Array, sides: Array, rng: np.random.Generator, grows: bool = False
) -> tuple[float, int]:
    count = len(sides)
    gains, keys, moves = np.empty(count, np.int64), np.empty((2, count)), np.empty(count, np.uint32)
    tournaments = np.empty((2, 2 * count), np.uint32)
    halves = Halves(sides, weights, capacity, np.empty_like(capacity), gains, keys, tournaments, moves)
    standing = np.inf, 0
    for turn in range(_MOST_PASSES):
        before, standing = standing, _pass(block, halves, grows and not turn, new_salt(rng))
        if standing >= before:
            break
    return standing


def _fits_in_memory(rows: Rows) -> bool:
    return rows.entries + rows.count <= MOST_ENTRIES


def _halved(rows: Rows, weights: Array, goal: Goal, rng: np.random.Generator) -> tuple[tuple[float, int], Array]:
    """The excess and the cut, and the side of each vertex. Side 0 is for the lower half of the parts."""
    even = np.maximum(weights.sum(axis=0) / goal.parts, goal.capacity / 2)
    slack = np.maximum(goal.capacity / even, 1) ** (1 / ceil(log2(goal.parts)))  # Each later halving gets its share.
    capacity = np.outer(_shares(goal), even * slack)
    if rows.count > _FEW_VERTICES:
        limit = capacity.sum(axis=0) / max(_LEAST_CLUSTERS, rows.count / _MOST_SHRINKING)
        labels, count = clustered(rows, weights, limit, _CLUSTERING_PASSES, rng)
        if count < 0.9 * rows.count:
            coarse, coarse_weights, positions = contracted(rows, weights, labels, count)
            standing, sides = _halved(coarse, coarse_weights, goal, rng)
            sides = sides[positions[labels]]
            return _improve(rows.whole(), weights, capacity, sides, rng) if _fits_in_memory(rows) else standing, sides
    if not _fits_in_memory(rows):
        return (0.0, 0), (streamed_parts(rows, weights, goal) >= _shares(goal)[0]).astype(np.uint16)
    block, grown = rows.whole(), []
    for turn in range(_HALVES_GROWN):
        sides = np.full(rows.count, turn % 2, np.uint16)
        sides[rng.integers(rows.count)] ^= 1
        grown.append((_improve(block, weights, capacity, sides, rng, grows=turn % 4 != 3), sides))
    return min(grown, key=itemgetter(0))


def _shares(goal: Goal) -> tuple[int, int]:
    return goal.parts // 2, goal.parts - goal.parts // 2


def bisected_parts(rows: Rows, weights: Array, goal: Goal, rng: np.random.Generator, tries: int = _TRIES) -> Array:
    """The first halving is the best of `tries`, and later ones, which matter less, of fewer."""
    parts = np.zeros(rows.count, np.uint16)
    if goal.parts == 1 or rows.count <= 1:
        return parts
    halvings = (_halved(rows, weights, goal, rng) for _ in range(tries if _fits_in_memory(rows) else 1))
    _, sides = min(halvings, key=itemgetter(0))
    for side, share in enumerate(_shares(goal)):
        members = np.flatnonzero(sides == side)
        parts[members] = side * _shares(goal)[0]
        if share > 1 and len(members):
            labels = np.full(rows.count, DROPPED)
            labels[members] = np.arange(len(members))
            half, half_weights, positions = contracted(rows, weights, labels, len(members))
            of_half = bisected_parts(half, half_weights, goal._replace(parts=share), rng, (tries + 1) // 2)
            parts[members] += of_half[positions]
    return parts
