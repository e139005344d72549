"""The graph that users hold: a source of edges, read and laid out on first use."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pyarrow as pa

from sesqui.graph.edge_list import Chunk, EdgeList, coded_chunks, narrowed
from sesqui.graph.ids import IdCoder, positions_in, take_ids
from sesqui.graph.shard import Shard, build_shard
from sesqui.io.memory import edges_in_memory, id_array
from sesqui.io.opening import open_edges
from sesqui.io.source import EdgeSource, Share
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import Stopwatch
from sesqui.runtime.threads import use_threads


class Graph:
    """A graph from `read` or `from_edges`. It never changes, and any number of algorithms may run on it."""

    def __init__(self, source: EdgeSource, directed: bool | None = None, threads: int | None = None) -> None:
        self.source = source
        self.directed = next(choice for choice in (directed, source.directed, True) if choice is not None)
        self.threads = threads
        self.stopwatch = Stopwatch()
        self._turn = threading.RLock()
        self._is_in_use = False
        self._ids: pa.Array | None = None
        self._edge_count = 0
        self._edge_list: EdgeList | None = None
        self._shard: Shard | None = None

    def __repr__(self) -> str:
        size = "not read yet" if self._ids is None else f"{self.vertex_count:,} vertices, {self.edge_count:,} edges"
        return f"<sesqui.Graph of {self.source.name}: {'' if self.directed else 'un'}directed, {size}>"

    @property
    def weighted(self) -> bool:
        return self.source.weighted

    @property
    def ids(self) -> pa.Array:
        """The ids, in ascending order."""
        if self._ids is None:
            self.edge_list()
        return self._ids

    @property
    def vertex_count(self) -> int:
        return len(self.ids)

    @property
    def edge_count(self) -> int:
        """How many edges the source has, repeats included."""
        if self._ids is None:
            self.edge_list()
        return self._edge_count

    def build(self) -> Self:
        """Read the edges and build every layout now, so that no later call has to."""
        with self.in_use():
            edges = self.shard.edges
            _ = edges.tiles, edges.first_sources, edges.out_weights, edges.lightest_edge
        return self

    def info(self) -> dict[str, Any]:
        """What was understood of the source, and the graph's size and degrees."""
        with self.in_use():
            edges = self.shard.edges
            loops = int(edges.loops().sum())
            held = len(edges) if self.directed else (len(edges) + loops) // 2
            degrees = {"out-degree": edges.out_degrees, "in-degree": edges.in_degrees}
            return {
                "source": self.source.name,
                **self.source.describe(),
                "id type": "string" if self.ids.type == pa.large_string() else str(self.ids.type),
                "direction": "directed" if self.directed else "undirected",
                "vertices": self.vertex_count,
                "edges": self.edge_count,
                "repeats merged": self.edge_count - held,
                "loops": loops,
                "vertices without edges": int(np.count_nonzero(edges.out_degrees + edges.in_degrees == 0)),
                "mean degree": round(len(edges) / max(1, self.vertex_count), 2),
                **{
                    f"largest {name}": int(counts.max(initial=0))
                    for name, counts in (degrees if self.directed else {"degree": edges.out_degrees}).items()
                },
            }

    # The rest is for the engines.

    @contextmanager
    def in_use(self, threads: int | None = None) -> Iterator[None]:
        """Calls on one graph take turns: each uses all the threads anyway, and may build layouts."""
        with self._turn, use_threads(threads if threads is not None or self._is_in_use else self.threads):
            was_in_use, self._is_in_use = self._is_in_use, True
            try:
                yield
            finally:
                self._is_in_use = was_in_use

    @property
    def is_read(self) -> bool:
        return self._edge_list is not None or self.is_built

    @property
    def is_built(self) -> bool:
        return self._shard is not None

    def stream(self, coder: IdCoder) -> Iterator[Chunk]:
        """One pass over the source, keeping nothing but the count. `adopt_ids` ends it."""
        count = 0
        for chunk in coded_chunks(self.source, Share(), coder):
            count += len(chunk.src)
            yield chunk
        self._edge_count = count

    def adopt_ids(self, coder: IdCoder) -> Array:
        """Take the ids that a pass met as the graph's, and return the code of each."""
        self._ids, codes = coder.in_order()
        return codes

    def edge_list(self) -> EdgeList:
        """The edges as read. They are dropped once the shard is built."""
        with self.in_use(), self.stopwatch.phase("read"):
            if self._edge_list is None:
                coder, chunks, types = IdCoder(self.source), [], set()
                for chunk in self.stream(coder):
                    types |= set() if chunk.weight is None else {chunk.weight.dtype}
                    chunks.append(narrowed(chunk))
                weight_type = np.result_type(*(types or [np.float64])) if self.weighted else None
                codes = self.adopt_ids(coder)
                self._edge_list = EdgeList(chunks, self._ids, codes, weight_type)
            return self._edge_list

    @property
    def shard(self) -> Shard:
        if self._shard is None:
            with self.stopwatch.phase("build"):
                self._shard = build_shard(self.edge_list(), self.directed, self.stopwatch)
            self._edge_list = None
        return self._shard

    def numbers_of(self, ids: Sequence[Any] | pa.Array, role: str) -> Array:
        """The numbers of ids that a user named. `role` says what for, should one be missing."""
        wanted = id_array(ids, role)
        numbers = positions_in(self.ids, wanted)
        if len(missing := np.flatnonzero(numbers < 0)):
            raise InputError(f"{role} {wanted[int(missing[0])].as_py()!r} is not a vertex of {self.source.name}")
        return numbers

    def ids_at(self, numbers: Array) -> pa.Array:
        """The ids with these numbers, and null for -1."""
        return take_ids(self.ids, numbers)


def read(
    source: Any,
    *,
    src: str | int | None = None,
    dst: str | int | None = None,
    weight: str | int | bool | None = None,
    vertices: Any = None,
    directed: bool | None = None,
    header: bool | None = None,
    threads: int | None = None,
) -> Graph:
    """Open a file, a glob, a folder or a list of files, and check its columns. The edges are read on first use.

    `src`, `dst` and `weight` are column names, or positions from 1; `weight=True` finds the column. `vertices`
    is a file or a list of further ids. Edges are directed unless the format or `directed` says otherwise.
    """
    with use_threads(threads):
        opened = open_edges(source, src=src, dst=dst, weight=weight, header=header, vertices=vertices)
    return Graph(opened, directed, threads)


def from_edges(
    src: Any,
    dst: Any,
    weight: Any = None,
    directed: bool = True,
    vertices: Any = None,
    *,
    threads: int | None = None,
) -> Graph:
    """A graph from columns in memory: NumPy, Arrow, pandas, Polars or lists.

    >>> from_edges([1, 2], [2, 3], vertices=[9]).vertex_count
    4
    """
    graph = Graph(edges_in_memory(src, dst, weight, vertices), directed, threads)
    graph.edge_list()  # Now, so that later changes to the caller's arrays do not change the graph.
    return graph
