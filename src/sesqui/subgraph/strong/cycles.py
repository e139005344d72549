"""Strong components of one rank's edges.

Vertices without in-edges or out-edges are trimmed. What a hub both reaches and is reached from is one component,
mostly the giant; the two searches for it need no levels, and skip most edges by pulling. Tarjan's takes the rest.
"""

import numpy as np

from sesqui.graph.block import EdgeBlock
from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import flags_of
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_ranges, thread_count
from sesqui.subgraph.strong.reach import reach
from sesqui.subgraph.strong.tarjan import DONE, UNSEEN, finish_components

_LEAST_FOR_A_PIVOT = 1 << 16
_SAMPLES = 512

_TRIMMED, _OPEN, _REACHES_PIVOT, _WITH_PIVOT = range(4)


def strong_roots(edges: EdgeBlock, has_locality: bool = False) -> Array:
    """The lowest index in each vertex's strong component."""
    rows, threads = edges.by_source, thread_count() if len(edges) >= _LEAST_FOR_A_PIVOT else 1
    roots, places = np.empty(rows.rows, np.uint32), np.empty(rows.rows, np.uint32)
    # On one thread, turning the edges round costs more than it saves.
    if threads > 1 or (len(edges) >= _LEAST_FOR_A_PIVOT and edges.has_by_target):
        marks, pivot = flags_of(edges.sources & edges.targets, rows.rows).view(np.uint8), _hub(edges)
        if marks[pivot] == _OPEN:
            met = reach(pivot, edges.by_target, rows, marks, len(edges), has_locality)
            reach(pivot, rows, edges.by_target, marks, met, has_locality)
        run_ranges(_settle, rows.rows, marks, int(marks.argmax()), roots, places)
    else:
        places.fill(UNSEEN)
    finish_components(rows, places, roots, threads if has_locality else 1)
    return roots


def _hub(edges: EdgeBlock) -> int:
    """Among the targets of a sample of the edges, the one with the largest product of degrees."""
    targets = edges.by_source.neighbours[:: len(edges) // _SAMPLES + 1]
    return int(targets[np.argmax(edges.in_degrees[targets].astype(np.float64) * edges.out_degrees[targets])])


@kernel
def _settle(start: int, stop: int, marks: Array, lowest: int, roots: Array, places: Array) -> None:
    for vertex in span(start, stop):
        roots[vertex] = np.uint32(lowest) if marks[vertex] == _WITH_PIVOT else np.uint32(vertex)
        places[vertex] = DONE if marks[vertex] == _WITH_PIVOT or marks[vertex] == _TRIMMED else UNSEEN
