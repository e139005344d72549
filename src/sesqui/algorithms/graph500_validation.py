"""Graph500's five rules for a search tree, checked against the generated tuples and not the built graph.

Each rank keeps the tuples that it generated. It fetches the distance and parent of their ends, makes one pass over
them, and sends marks back to the ranks that have those vertices' rows. BFS is the case where every weight is 1.
"""

from typing import NamedTuple

import numpy as np

from sesqui.graph.exchange.routes import Routes
from sesqui.graph.ids.id_table import KeyTable
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import VerificationError
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_ranges

RULES = {
    1: "the parents form a tree from the root, without cycles",
    2: "each tree edge adds one level, or its weight, to the distance",
    3: "the ends of each input edge differ by at most one level, or its weight",
    4: "the tree spans the root's whole component",
    5: "each vertex is joined to its parent by an input edge",
}

# What the tuples show of a vertex. Each mark is a byte of its own, so threads that set them never lose one.
_JOINED, _TIGHT, _LEVEL, _HAS_SHORTCUT, _LEFT_OUT = range(5)
_MARK_BYTES = 8
_WINDOW_BITS = 14
"""The tuples are sorted into tiles between two windows of vertices, which fit in the cache."""


class Tree(NamedTuple):
    """This rank's rows of a search's answer."""

    root: int
    parents: Array
    """Ids; -1 outside the tree."""
    distances: Array
    """float64; infinite outside the tree."""


class _Tuples(NamedTuple):
    src: Array
    dst: Array
    weight: Array


class _Ends(NamedTuple):
    ids: Array
    parents: Array
    distances: Array


class Validator:
    """All but `ids_with_neighbours` is collective."""

    def __init__(self, cluster: Cluster, src: Array, dst: Array, weight: Array, ids: Array) -> None:
        """The tuples are this rank's share, and `ids` its slice of the ascending ids that label the answers' rows."""
        self._cluster, self._ids = cluster, ids
        firsts = cluster.all_gather(int(ids[0]) if len(ids) else np.iinfo(np.int64).max)
        self._first_ids = np.append(np.minimum.accumulate(firsts[::-1])[::-1], np.iinfo(np.int64).max)
        self._met, self._tuples = _in_tiles(src, dst, weight)
        self._homes = Routes.by_ranges(cluster, self._met, self._first_ids)
        self._rows = self._rows_of(self._homes.send(self._met))
        if cluster.reduce(np.count_nonzero(self._rows == len(ids))):
            raise VerificationError("the graph lacks a vertex of the input")

    def ids_with_neighbours(self) -> Array:
        """The ends of this rank's tuples that are not loops."""
        src, dst, _ = self._tuples
        has_neighbour, is_link = np.zeros(len(self._met), np.bool_), src != dst
        has_neighbour[src[is_link]] = has_neighbour[dst[is_link]] = True
        return self._met[has_neighbour]

    def validate(self, tree: Tree, weighted: bool) -> int:
        """How many tuples lie in the tree's component, with loops and repeats. The error names every broken rule."""
        marks, edges = self._marks(tree, weighted)
        is_root, in_tree = self._ids == tree.root, tree.parents >= 0
        is_child = in_tree & ~is_root
        faults = {
            1: (in_tree != np.isfinite(tree.distances))
            | is_root & ((tree.parents != tree.root) | (tree.distances != 0)),
            2: is_child & marks[:, _JOINED] & ~marks[:, _TIGHT],
            3: marks[:, _HAS_SHORTCUT],
            4: marks[:, _LEFT_OUT],
            5: is_child & ~marks[:, _JOINED],
        }
        # Where the rest holds, distances never rise towards the root, so a cycle has only edges that add nothing.
        is_broken = self._cluster.reduce(any(at_fault.any() for at_fault in faults.values()))
        faults[1] |= self._never_reaches_root(tree, is_child if is_broken else is_child & marks[:, _LEVEL])
        own = [(rule, int(self._ids[at_fault.argmax()])) for rule, at_fault in faults.items() if at_fault.any()]
        if broken := {rule: vertex for found in self._cluster.all_gather(own) for rule, vertex in found}:
            rules = "; ".join(f"rule {rule} ({RULES[rule]}) at vertex {broken[rule]}" for rule in sorted(broken))
            raise VerificationError(f"the {'SSSP' if weighted else 'BFS'} from {tree.root} breaks {rules}")
        return int(self._cluster.reduce(edges))

    def _marks(self, tree: Tree, weighted: bool) -> tuple[Array, int]:
        """The marks by row, from all ranks' tuples, and how many of this rank's tuples the tree reaches."""
        ends = _Ends(self._met, *(self._homes.reply(take(column, self._rows)) for column in tree[1:]))
        marks = np.zeros((len(self._met), _MARK_BYTES), np.bool_)
        edges = sum(run_ranges(_mark_ends, len(self._tuples.src), self._tuples, weighted, ends, marks))
        arrived, by_row = self._homes.send(marks.view(np.uint64)[:, 0]), np.zeros(len(self._ids), np.uint64)
        _merge_marks(self._rows, arrived, by_row)
        return by_row.view(np.bool_).reshape(-1, _MARK_BYTES), edges

    def _never_reaches_root(self, tree: Tree, is_suspect: Array) -> Array:
        """By pointer jumping among the suspects. Any other vertex of the tree stands for the root."""
        suspects = self._cluster.reduce(np.count_nonzero(is_suspect))
        if not suspects:
            return is_suspect
        ancestors = np.append(np.where(is_suspect | (tree.parents < 0), tree.parents, tree.root), -1)
        for _ in range(int(suspects).bit_length() + 1):
            climbing = np.flatnonzero((ancestors != tree.root) & (ancestors >= 0))
            homes = Routes.by_ranges(self._cluster, ancestors[climbing], self._first_ids)
            ancestors[climbing] = homes.reply(ancestors[self._rows_of(homes.send(ancestors[climbing]))])
        return np.asarray(is_suspect & (ancestors[:-1] != tree.root))

    def _rows_of(self, ids: Array) -> Array:
        """One past the last row, for an id that has none."""
        rows = np.searchsorted(self._ids, ids)
        return np.where(np.append(self._ids, -1)[rows] == ids, rows, len(self._ids))


def _in_tiles(src: Array, dst: Array, weight: Array) -> tuple[Array, _Tuples]:
    """The distinct ids in ascending order, and the tuples with positions in those."""
    table = KeyTable()
    src, dst = (table.encode(end.view(np.uint64)) for end in (src, dst))
    order = table.codes_in_key_order(np.int64)
    positions = inverse(order)
    tuples = _Tuples(take(positions, src), take(positions, dst), weight)
    for end in (1, 0):
        windows = tuples[end] >> _WINDOW_BITS
        unsorted, tuples = tuples, _Tuples(*map(np.empty_like, tuples))
        _sort_by_window(unsorted, windows, starts_of(np.bincount(windows)), tuples)
    return take(table.keys.view(np.int64), order), tuples


@kernel
def _sort_by_window(tuples: _Tuples, windows: Array, cursors: Array, ordered: _Tuples) -> None:
    for edge in span(0, len(windows)):
        at = np.uint64(cursors[windows[edge]])
        cursors[windows[edge]] += 1
        ordered.src[at], ordered.dst[at], ordered.weight[at] = tuples.src[edge], tuples.dst[edge], tuples.weight[edge]


@kernel
def _mark_ends(start: int, stop: int, tuples: _Tuples, weighted: bool, ends: _Ends, marks: Array) -> int:
    reached = 0
    for edge in span(start, stop):
        src, dst = tuples.src[edge], tuples.dst[edge]
        length = np.float64(tuples.weight[edge]) if weighted else np.float64(1)
        _mark_end(src, dst, length, ends, marks)
        _mark_end(dst, src, length, ends, marks)
        reached += ends.distances[src] < np.inf
    return reached


def _mark_end(end: int, other: int, length: np.float64, ends: _Ends, marks: Array) -> None:
    offered = ends.distances[other] + length
    if offered < ends.distances[end]:
        marks[end, _HAS_SHORTCUT if ends.distances[end] < np.inf else _LEFT_OUT] = True
    if ends.parents[end] == ends.ids[other]:
        marks[end, _JOINED] = True
        if offered == ends.distances[end]:
            marks[end, _TIGHT] = True
            if offered == ends.distances[other]:
                marks[end, _LEVEL] = True


@kernel
def _merge_marks(rows: Array, marks: Array, by_row: Array) -> None:
    for at in span(0, len(rows)):
        by_row[np.uint64(rows[at])] |= marks[at]
