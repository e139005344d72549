"""Contracting weighted rows: the rows of a group become one, and so do its edges to each other group."""

from collections import deque
from itertools import pairwise

import numpy as np

from sesqui.runtime.arrays import Array, cut_evenly, starts_of
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import drain, run_tasks, split
from sesqui.subgraph.leiden.tally import Rows, Tally, add_row, hashing_for, new_tally, pop_sum, prefetch_rows

NO_GROUP = np.uint32(0xFFFFFFFF)
_ENDS_WORTH_THREADS = 1 << 16
_RUN_BITS = 4  # Ranks take rows in turns, in runs so short that all have a share of every batch of moves.


@kernel
def _sort_by_group(rows: Rows, group_of: Array, firsts: Array, members: Array, edges_before: Array) -> None:
    """`firsts` has two items more than there are groups, and `edges_before` one. Both start as zeros."""
    for row in span(0, len(group_of)):
        if group_of[row] != NO_GROUP and rows.stops[row] > rows.starts[row]:
            firsts[group_of[row] + 2] += 1
            edges_before[group_of[row] + 1] += rows.stops[row] - rows.starts[row]
    for group in range(1, len(edges_before)):
        firsts[group + 1] += firsts[group]
        edges_before[group] += edges_before[group - 1]
    for row in span(0, len(group_of)):
        if group_of[row] != NO_GROUP and rows.stops[row] > rows.starts[row]:
            members[firsts[group_of[row] + 1]] = row
            firsts[group_of[row] + 1] += 1


@kernel
def _merge(
    start: int,
    stop: int,
    rows: Rows,
    labels: Array,
    firsts: Array,
    members: Array,
    edges_before: Array,
    tally: Tally,
    merged: Rows,
) -> None:
    """A range of groups writes from where its edges would start if none merged. The pages of the gaps stay unused."""
    filled = edges_before[start]
    for group in range(start, stop):
        hashing, count = hashing_for(edges_before[group + 1] - edges_before[group], len(merged.starts)), 0
        for at in span(firsts[group], firsts[group + 1]):
            prefetch_rows(rows, members, at, firsts[stop])
            count = add_row(tally, hashing, count, rows, members[at], labels, None)
        merged.starts[group] = filled
        for position in span(0, count):
            label, weight = pop_sum(tally, position)
            merged.neighbours[np.uint64(filled)], merged.weights[np.uint64(filled)] = label, weight
            filled += label != group
        merged.stops[group] = filled


def merged_rows(rows: Rows, group_of: Array, labels: Array, groups: int) -> Rows:
    """A row per group, without loops. `group_of` is by row, and `labels` is the group of each neighbour."""
    firsts, edges_before = np.zeros(groups + 2, np.int64), np.zeros(groups + 1, np.int64)
    members = np.empty(len(group_of), np.uint32)
    _sort_by_group(rows, group_of, firsts, members, edges_before)
    edges = int(edges_before[-1])
    bounds = np.empty(groups, np.int64), np.empty(groups, np.int64)
    merged = Rows(*bounds, np.empty(edges, np.uint32), np.empty(edges, rows.weights.dtype))

    idle: deque[Tally] = deque()

    def merge(piece: tuple[int, int]) -> None:
        tally = next(drain(idle), None) or new_tally(groups)
        _merge(*piece, rows, labels, firsts, members, edges_before, tally, merged)
        idle.append(tally)

    if edges < _ENDS_WORTH_THREADS:
        merge((0, groups))
    else:
        run_tasks(merge, list(pairwise(cut_evenly(edges_before, len(split(edges))).tolist())))
    return merged


@kernel
def _pack(rows: Rows, chosen: Array, neighbours: Array, weights: Array) -> None:
    filled = np.uint64(0)
    for row in chosen:
        for edge in span(rows.starts[row], rows.stops[row]):
            neighbours[filled], weights[filled] = rows.neighbours[edge], rows.weights[edge]
            filled += np.uint64(1)


def dealt_rows(cluster: Cluster, rows: Rows, workers: int) -> tuple[Rows, Array]:
    """Send this rank's piece of each row to the row's owner, or to every rank if there is one worker. Collective.

    Returns the pieces that arrive, and the row that each is of.
    """
    degrees = rows.stops - rows.starts
    held = np.flatnonzero(degrees).astype(np.uint32)
    owners = (held >> _RUN_BITS) % workers

    def parcel(rank: int) -> tuple[Array, ...]:
        chosen = held[owners == rank]
        edges = int(degrees[chosen].sum())
        neighbours, weights = np.empty(edges, np.uint32), np.empty(edges, rows.weights.dtype)
        _pack(rows, chosen, neighbours, weights)
        return chosen, degrees[chosen].astype(np.uint32), neighbours, weights

    parcels = run_tasks(parcel, range(cluster.size)) if workers > 1 else [parcel(0)] * cluster.size
    columns = list(zip(*parcels, strict=True))
    parcels.clear()
    row_of, lengths, neighbours, weights = (np.concatenate(cluster.exchange(columns.pop(0))) for _ in range(4))
    offsets = starts_of(lengths)
    return Rows(offsets[:-1], offsets[1:], neighbours, weights), row_of
