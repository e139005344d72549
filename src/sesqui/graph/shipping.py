"""Moving edges from the ranks that read them to the ranks that hold them.

An *address* packs what that needs to know of a vertex: its slot, its owner and its classes. A *slot* is a master's
position among the masters of all ranks, laid end to end.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.adjacency import copy_weight
from sesqui.graph.edge_list import Chunk, Slabs
from sesqui.graph.ids.id_table import KeyTable
from sesqui.partitioning.placement import MOST_CLASSES, TARGET, Placement
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import take
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.grid import Grid
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.progress import activity
from sesqui.runtime.threads import run_tasks, thread_count

_CLASS_BITS, _OWNER_BITS = 4, 20
_SLOT_SHIFT = _CLASS_BITS + _OWNER_BITS
_EDGES_PER_PIECE = 1 << 18


def addresses_of(slots: Array, owners: Array, classes: Array) -> Array:
    return np.asarray(slots << _SLOT_SHIFT | owners.astype(np.int64) << _CLASS_BITS | classes)


def slot_in(address: Any) -> Any:
    return address >> _SLOT_SHIFT


def owner_in(address: Any) -> Any:
    return address >> _CLASS_BITS & (1 << _OWNER_BITS) - 1


class Rules(NamedTuple):
    """A placement on a grid, as tables. The first three are by the source's class and the target's."""

    is_held: Array
    row_from: Array
    column_from: Array
    row_of: Array
    column_of: Array
    rank_at: Array


def rules_of(placement: Placement, grid: Grid, second_copies: bool = False) -> Rules:
    return Rules(
        placement.table(lambda edges: edges.also_at_target or not second_copies),
        placement.table(lambda edges: TARGET if second_copies else edges.row_of),
        placement.table(lambda edges: TARGET if second_copies else edges.column_of),
        grid.row_of,
        grid.column_of,
        grid.rank_at,
    )


@kernel
def _find_holders(src: Array, dst: Array, rules: Rules, no_loops: bool, holders: Array, counts: Array) -> None:
    for edge in span(0, len(src)):
        classes = np.uint64(src[edge] // MOST_CLASSES % MOST_CLASSES), np.uint64(dst[edge] % MOST_CLASSES)
        row = rules.row_of[np.uint64(owner_in(dst[edge] if rules.row_from[classes] == TARGET else src[edge]))]
        column = rules.column_of[np.uint64(owner_in(dst[edge] if rules.column_from[classes] == TARGET else src[edge]))]
        is_held = (rules.is_held[classes] != 0) & ((src[edge] != dst[edge]) | (not no_loops))
        holders[edge] = rules.rank_at[np.uint64(row), np.uint64(column)] if is_held else len(counts) - 1
        counts[holders[edge]] += 1


def holders_of(src: Array, dst: Array, rules: Rules, no_loops: bool = False) -> tuple[Array, Array]:
    """The holder of each edge between these addresses, and how many each holds. One past the last rank is nobody."""
    holders, counts = np.empty(len(src), np.uint32), np.zeros(len(rules.row_of) + 1, np.int64)
    _find_holders(src, dst, rules, no_loops, holders, counts)
    return holders, counts


@kernel
def _sort_by_holder(addressed: Chunk, holders: Array, cursors: Array, outgoing: Chunk) -> None:
    for edge in span(0, len(holders)):
        at = np.uint64(cursors[holders[edge]])
        cursors[holders[edge]] += 1
        outgoing.src[at], outgoing.dst[at] = slot_in(addressed.src[edge]), slot_in(addressed.dst[edge])
        copy_weight(addressed.weight, edge, outgoing.weight, at)


class Shipment:
    """Sends edges off a piece at a time, and keeps those that arrive, with a code for each slot."""

    def __init__(
        self,
        cluster: Cluster,
        address_of_code: Array,
        own_slots: range,
        directed: bool,
        weight_type: np.dtype[Any] | None,
    ) -> None:
        self._cluster, self._addresses, self._directed = cluster, address_of_code, directed
        self._weight_type = weight_type
        self._slot_type = (
            np.uint32 if cluster.reduce(slot_in(address_of_code.max(initial=0)), "max") >> 32 == 0 else np.uint64
        )
        self._own_slots, self.slots = own_slots, KeyTable()
        self.slots.encode(np.arange(own_slots.start, own_slots.stop, dtype=np.uint64))

    def _encode(self, slots: Array) -> Array:
        """A master's code is its index, which spares the look-ups where a placement sends only masters' ends."""
        if self._own_slots.start <= slots.min() and slots.max() < self._own_slots.stop:
            return (slots - self._own_slots.start).astype(np.uint32, copy=False)
        return self.slots.encode(slots.astype(np.uint64, copy=False))

    def ship(self, chunks: list[Chunk], rules: Rules) -> list[Chunk]:
        """Empties `chunks` as it goes, so that edges read and edges held never both fill the memory."""
        cluster, slabs = self._cluster, Slabs()
        held: list[Chunk] = []
        pieces = _pieces(chunks)
        with activity("Placing edges", sum(len(chunk.src) for chunk in chunks)) as progress:
            while True:
                taken = [piece for _, piece in zip(range(thread_count()), pieces, strict=False)]
                if not cluster.reduce(len(taken)):
                    return held
                routed = [part for parts in run_tasks(lambda piece: self._route(piece, rules), taken) for part in parts]
                src, dst = (self._exchange(routed, end, self._slot_type) for end in range(2))
                weight = None if self._weight_type is None else self._exchange(routed, 2, self._weight_type)
                if len(src):
                    held.append(slabs.keep(Chunk(self._encode(src), self._encode(dst), weight)))
                progress.done += sum(len(piece.src) for piece in taken)

    def _route(self, piece: Chunk, rules: Rules) -> list[tuple[Chunk, Array]]:
        """Each direction of the edges, sorted by holder, and where each holder's part starts."""
        src, dst, routed = take(self._addresses, piece.src), take(self._addresses, piece.dst), []
        weight = None if piece.weight is None else piece.weight.astype(self._weight_type, copy=False)
        for is_turned, ends in enumerate([(src, dst)] if self._directed else [(src, dst), (dst, src)]):
            holders, counts = holders_of(*ends, rules, no_loops=bool(is_turned))
            src_slots, dst_slots = np.empty((2, len(src)), self._slot_type)
            outgoing = Chunk(src_slots, dst_slots, None if weight is None else np.empty_like(weight))
            _sort_by_holder(Chunk(*ends, weight), holders, starts_of(counts), outgoing)
            routed.append((outgoing, starts_of(counts)))
        return routed

    def _exchange(self, routed: list[tuple[Any, Array]], column: int, sent_as: Any) -> Array:
        outgoing = [
            np.concatenate([np.empty(0, sent_as), *(chunk[column][at[rank] : at[rank + 1]] for chunk, at in routed)])
            for rank in range(self._cluster.size)
        ]
        return np.concatenate(self._cluster.exchange(outgoing))


def _pieces(chunks: list[Chunk]) -> Iterator[Chunk]:
    while chunks:
        src, dst, weight = chunks.pop()
        for start in range(0, len(src), _EDGES_PER_PIECE):
            part = slice(start, start + _EDGES_PER_PIECE)
            yield Chunk(src[part], dst[part], None if weight is None else weight[part])
