"""Edges as they were read, with codes in place of ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sesqui.graph.ids import IdCoder
from sesqui.io.arrow import as_numpy
from sesqui.io.source import EdgeSource, Share
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span
from sesqui.runtime.threads import run_tasks, thread_count


class Chunk(NamedTuple):
    """Some edges, whose ends are uint32."""

    src: Array
    dst: Array
    weight: Array | None


@dataclass
class EdgeList:
    """This rank's edges, the ids that it met in ascending order, and the code of each of those ids."""

    chunks: list[Chunk]
    ids: pa.Array
    codes: Array
    weight_type: np.dtype[Any] | None
    """The source's own type; the chunks may hold the same values in a narrower one."""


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
    with np.errstate(invalid="ignore", over="ignore"):
        for narrow in (np.uint8, np.float32):
            if np.array_equal((held := chunk.weight.astype(narrow)).astype(chunk.weight.dtype), chunk.weight):
                if (
                    narrow is np.float32 or chunk.weight.min() >= 0
                ):  # int8's -1 survives a trip through uint8.
                    return chunk._replace(weight=held)
    return chunk._replace(weight=chunk.weight.astype(f"{chunk.weight.dtype.kind}8"))


@kernel
def _count(ends: Array, counts: Array) -> None:
    for at in span(0, len(ends)):
        counts[ends[at]] += np.uint32(1)


def count_ends(columns: Sequence[Array], size: int) -> Array:
    """How often each of 0..size occurs in the columns."""
    total = sum(map(len, columns))
    # A thread counts into an array of its own, so use no more than the edges can pay for.
    copies = max(1, min(thread_count(), len(columns), total // max(2 * size, 1 << 16)))

    def count_some(first: int) -> Array:
        counts = np.zeros(size, np.uint32)
        for column in columns[first::copies]:
            _count(column, counts)
        return counts

    counts = np.zeros(size, np.int64)
    for some in run_tasks(count_some, range(copies)):
        counts += some
    if counts.sum() != total:
        raise InputError("one rank holds fewer than 2^32 edges of one vertex; use more ranks")
    return counts


def count_loops(chunks: Iterable[Chunk], size: int) -> Array:
    return count_ends([chunk.src[chunk.src == chunk.dst] for chunk in chunks], size)
