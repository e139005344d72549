"""Edges as they were read, with codes in place of ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.ids.coding import IdCoder
from sesqui.graph.ids.numbering import MetIds
from sesqui.io.arrow import as_numpy
from sesqui.io.source import EdgeSource, Share
from sesqui.partitioning.placement import Degrees
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_tasks, thread_count

_SLAB_BYTES = 33 << 20  # glibc may keep freed blocks of up to 32 MiB.


class Chunk(NamedTuple):
    """Some edges, whose ends are uint32."""

    src: Array
    dst: Array
    weight: Array | None

    def where(self, is_kept: Array) -> "Chunk":
        if is_kept.all():
            return self
        return Chunk(self.src[is_kept], self.dst[is_kept], None if self.weight is None else self.weight[is_kept])


@dataclass
class EdgeList:
    """The edges that this rank has read."""

    chunks: list[Chunk]
    met: MetIds
    weight_type: np.dtype[Any] | None
    """The source's own type."""
    held_weight_type: np.dtype[Any] | None
    """The narrowest type that holds the weights of all chunks, on all ranks."""

    def degrees(self, directed: bool) -> Degrees:
        """Of the vertices in this rank's slice of the id order. Collective."""
        size = len(self.met.codes)
        outward, inward = (count_ends([chunk[end] for chunk in self.chunks], size) for end in (0, 1))

        def at_homes(by_code: Array) -> Array:
            return self.met.combine_at_homes(take(by_code, self.met.codes), np.add, 0)

        if directed:
            return Degrees(at_homes(outward), at_homes(inward))
        both = at_homes(outward + inward - count_loops(self.chunks, size))
        return Degrees(both, both)


def coded_chunks(source: EdgeSource, share: Share, coder: IdCoder) -> Iterator[Chunk]:
    """Stream a share of the source. The coder meets its further vertices too."""
    for batch in source.edges(share):
        if len(batch.src):
            weight = None if batch.weight is None else as_numpy(batch.weight)
            yield Chunk(coder.encode(batch.src), coder.encode(batch.dst), weight)
    for ids in source.vertices(share):
        coder.encode(ids)


def narrowed(chunk: Chunk) -> Chunk:
    """The chunk with a copy of its weights, in the smallest type that changes none of them."""
    if chunk.weight is None:
        return chunk
    weight = chunk.weight
    with np.errstate(invalid="ignore", over="ignore"):
        for narrow in (np.uint8, np.float32) if weight.min() >= 0 else (np.float32,):
            held = weight.astype(narrow)
            # Integers are compared as float64, which is exact only so far.
            if np.array_equal(held, weight) and (weight.dtype.kind == "f" or np.abs(held).max() < 2**53):
                return chunk._replace(weight=held)
    return chunk._replace(weight=weight.astype(f"{weight.dtype.kind}8"))


@kernel
def _count(ends: Array, low_bytes: Array, carries: Array) -> None:
    """Random access goes to one byte per vertex, which stays in the cache longest."""
    for at in span(0, len(ends)):
        low_bytes[ends[at]] += np.uint8(1)
        if not low_bytes[ends[at]]:
            carries[ends[at]] += np.uint32(1)


def count_ends(columns: Sequence[Any], size: int) -> Array:
    """How often each of 0..size occurs in the columns."""
    # A thread counts into arrays of its own, so use no more than the edges can pay for.
    copies = max(1, min(thread_count(), len(columns), sum(map(len, columns)) // max(2 * size, 1 << 16)))
    low_bytes, carries = np.zeros((copies, size), np.uint8), np.zeros((copies, size), np.uint32)

    def count_some(copy: int) -> None:
        for column in columns[copy::copies]:
            _count(column, low_bytes[copy], carries[copy])

    run_tasks(count_some, range(copies))
    counts: Array = carries.sum(axis=0, dtype=np.int64)
    counts <<= 8
    for some in low_bytes:
        counts += some
    return counts


def count_loops(chunks: Iterable[Chunk], size: int) -> Array:
    return count_ends([chunk.src[chunk.src == chunk.dst] for chunk in chunks], size)


class Slabs:
    """Room for many chunks in a few large blocks, which go back to the system when they are freed."""

    def __init__(self) -> None:
        self._room, self._kept = np.empty(0, np.uint8), 0

    def keep(self, chunk: Chunk) -> Chunk:
        return Chunk(
            self._keep(chunk.src), self._keep(chunk.dst), None if chunk.weight is None else self._keep(chunk.weight)
        )

    def _keep(self, column: Array) -> Array:
        self._kept += column.nbytes
        if self._kept < _SLAB_BYTES // 16:
            return column
        size = column.nbytes + -column.nbytes % 8
        if size > len(self._room):
            self._room = np.empty(max(size, _SLAB_BYTES), np.uint8)
        kept, self._room = self._room[: column.nbytes].view(column.dtype), self._room[size:]
        kept[:] = column
        return kept
