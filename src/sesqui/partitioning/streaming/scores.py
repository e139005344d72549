"""What every streaming pass shares: the loads of the parts, and the choice of a part for one vertex."""

from typing import Any, NamedTuple

import numpy as np

from sesqui.partitioning.streaming.rows import Block, edges_of, weight_of
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span

MOST_PARTS = 0xFFFF
UNPLACED = np.uint16(0xFFFF)


class Goal(NamedTuple):
    parts: int
    capacity: Array
    """The most that a part may hold, of each measure that is to be balanced."""


class Assignment(NamedTuple):
    """A part for each vertex, and what follows from it."""

    parts: Array
    weights: Array
    """By vertex and measure."""
    capacity: Array
    loads: Array
    """By part and measure."""
    fullness: Array
    """Each part's largest share of a capacity."""
    tournament: Array
    """Over `fullness`."""


def loads_of(labels: Array, weights: Array, count: int) -> Array:
    """The total weights of each label. Those from `count` up are left out."""
    loads = np.zeros((count, weights.shape[1]))
    _add_loads(labels, weights, loads)
    return loads


@kernel
def _add_loads(labels: Array, weights: Array, loads: Array) -> None:
    for vertex in span(0, len(labels)):
        if labels[vertex] < len(loads):
            for measure in span(0, loads.shape[1]):
                loads[labels[vertex], measure] += weights[vertex, measure]


def assignment_of(goal: Goal, weights: Array, parts: Array | None = None) -> Assignment:
    parts = np.full(len(weights), UNPLACED) if parts is None else parts
    loads = loads_of(parts, weights, goal.parts)
    fullness, tournament = (loads / goal.capacity).max(axis=1), np.empty(2 * goal.parts, np.uint32)
    _hold_tournament(tournament, fullness)
    return Assignment(parts, weights, goal.capacity, loads, fullness, tournament)


def excess_of(assignment: Assignment) -> float:
    """How far the parts are over their capacity, in all."""
    return float((np.maximum(assignment.loads - assignment.capacity, 0) / assignment.capacity).sum())


class Tally(NamedTuple):
    """How strongly one vertex is tied to each part. It is all zero between vertices."""

    ties: Array
    touched: Array


def new_tally(parts: int) -> Tally:
    return Tally(np.zeros(parts, np.int64), np.empty(parts, np.uint16))


def new_salt(rng: np.random.Generator) -> int:
    """For `chance`."""
    return int(rng.integers(1 << 62))


# The rest is for kernels. A tournament is a binary tree whose item 1 is the index of the first least key.


def _play(tournament: Array, keys: Array, node: Any) -> None:
    left, right = tournament[np.uint64(2 * node)], tournament[np.uint64(2 * node + 1)]
    wins = (keys[left] < keys[right]) | ((keys[left] == keys[right]) & (left < right))
    tournament[np.uint64(node)] = left if wins else right


def hold_tournament(tournament: Array, keys: Array) -> None:
    for index in range(len(keys)):
        tournament[len(keys) + index] = index
    for node in range(len(keys) - 1, 0, -1):
        _play(tournament, keys, node)


_hold_tournament = kernel(hold_tournament)


def set_key(tournament: Array, keys: Array, index: Any, key: float) -> None:
    keys[index] = key
    node = (len(keys) + np.int64(index)) >> 1
    while node:
        before = tournament[np.uint64(node)]
        _play(tournament, keys, node)
        if before == tournament[np.uint64(node)] and before != index:
            break
        node >>= 1


def chance(item: Any, salt: int) -> float:
    """A number from 0 up to 1 that looks random, and that any thread would draw alike."""
    mixed = (np.uint64(item) + np.uint64(salt)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return float(mixed >> np.uint64(40)) / (1 << 24)


def count_tie(tally: Tally, touched: int, part: Any, weight: int) -> int:
    if not tally.ties[part]:
        tally.touched[np.uint64(touched)] = part
        touched += 1
    tally.ties[part] += weight
    return touched


def count_ties(tally: Tally, block: Block, row: Any, parts: Array) -> int:
    """Returns how many parts the row touches."""
    touched = 0
    for edge in edges_of(block, row):
        part = parts[block.neighbours[edge]]
        if part != UNPLACED:
            touched = count_tie(tally, touched, part, weight_of(block, edge))
    return touched


def clear(tally: Tally, touched: int) -> None:
    for at in span(0, touched):
        tally.ties[tally.touched[at]] = 0


def fits(assignment: Assignment, vertex: Any, part: Any, stretch: float) -> bool:
    """Whether the vertex can join the part, if that may hold `stretch` times its capacity."""
    has_room = True
    for measure in span(0, len(assignment.capacity)):
        load = assignment.loads[np.uint64(part), measure] + assignment.weights[vertex, measure]
        has_room &= load <= assignment.capacity[measure] * stretch
    return has_room


def best_part(assignment: Assignment, tally: Tally, touched: int, vertex: Any, damping: float, stretch: float) -> int:
    """Of the other parts with a neighbour and with room, that with the most ties, damped by its load; or -1.

    Between equals, it is the emptier and then the lower.
    """
    best, best_score, best_fullness = -1, -np.inf, 0.0
    for at in span(0, touched):
        part = tally.touched[at]
        fullness = assignment.fullness[part]
        score = tally.ties[part] * (1 - damping * fullness)
        if score >= best_score and part != assignment.parts[vertex] and fits(assignment, vertex, part, stretch):
            is_emptier = (fullness < best_fullness) | ((fullness == best_fullness) & (part < best))
            if (score > best_score) | is_emptier:
                best, best_score, best_fullness = int(np.int64(part)), score, fullness
    return best


def emptiest_part(assignment: Assignment) -> int:
    return int(np.int64(assignment.tournament[1]))


def _add_load(assignment: Assignment, vertex: Any, part: Any, sign: float) -> None:
    fullness = 0.0
    for measure in span(0, len(assignment.capacity)):
        assignment.loads[part, measure] += sign * assignment.weights[vertex, measure]
        fullness = max(fullness, assignment.loads[part, measure] / assignment.capacity[measure])
    set_key(assignment.tournament, assignment.fullness, part, fullness)


def move(assignment: Assignment, vertex: Any, part: Any) -> None:
    if assignment.parts[vertex] != UNPLACED:
        _add_load(assignment, vertex, assignment.parts[vertex], -1.0)
    assignment.parts[vertex] = part
    _add_load(assignment, vertex, np.uint16(part), 1.0)


def place(assignment: Assignment, tally: Tally, touched: int, vertex: Any, damping: float) -> None:
    """Put a new vertex into its best part, or else into the emptiest."""
    part = best_part(assignment, tally, touched, vertex, damping, 1.0)
    move(assignment, vertex, part if part >= 0 else emptiest_part(assignment))
    clear(tally, touched)
