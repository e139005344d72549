"""One pass over shuffled vertices, each placed from its entry in a dictionary of its neighbours' parts.

The entries of the block being placed are at hand. An addition to a later entry is appended to the log of that entry's
block, in memory or in the second tier, so that a disk is written and read in sequence. A log is freed once it is used.
"""

from typing import Any

import numpy as np

from sesqui.partitioning.streaming.bins import ROW_SHIFT, Bins
from sesqui.partitioning.streaming.rows import Block, Rows, edges_of, row_count, vertex_at
from sesqui.partitioning.streaming.scores import Assignment, Goal, Tally, assignment_of, count_tie, new_tally, place
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span


def _add_to_entry(entries: Array, ends: Array, row: Any, part: Any) -> None:
    entries[ends[row]] = part
    ends[row] += np.uint32(1)


@kernel
def _load_entries(log: Array, entries: Array, ends: Array) -> None:
    for at in span(0, len(log)):
        _add_to_entry(entries, ends, log[at] >> ROW_SHIFT, np.uint16(log[at]))


@kernel
def _place_block(block: Block, assignment: Assignment, tally: Tally, entries: Array, ends: Array, later: Array) -> int:
    """Returns how many additions are for later blocks. `later` gets the vertex and the part of each."""
    count, stop = 0, block.first + row_count(block)
    for row in range(row_count(block)):
        vertex, touched = vertex_at(block, row), 0
        for at in span(block.offsets[row], ends[row]):
            touched = count_tie(tally, touched, entries[at], 1)
        place(assignment, tally, touched, vertex, 0.0)
        for edge in edges_of(block, row):
            neighbour = block.neighbours[edge]
            if neighbour >= stop:
                later[0, count], later[1, count] = neighbour, assignment.parts[vertex]
                count += 1
            elif neighbour > vertex:
                _add_to_entry(entries, ends, neighbour - block.first, assignment.parts[vertex])
    return count


def greedy_parts(rows: Rows, weights: Array, goal: Goal) -> Array:
    assignment, tally = assignment_of(goal, weights), new_tally(goal.parts)
    logs = Bins(rows.space, rows.bounds, rows.sizes, value_bits=0)
    for index, block in enumerate(rows.blocks()):
        size = len(block.neighbours)
        entries, ends, later = np.empty(size, np.uint16), block.offsets.copy(), np.empty((2, size), np.uint32)
        for log in logs.take(index, size + 1):
            _load_entries(log, entries, ends)
        count = _place_block(block, assignment, tally, entries, ends, later)
        logs.add(later[0, :count], later[1, :count])
    return assignment.parts
