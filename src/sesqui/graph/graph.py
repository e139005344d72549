"""The graph that users hold: a source of edges, read and laid out on first use."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from sesqui.graph.describing import describe
from sesqui.graph.edge_list import Chunk, EdgeList, Slabs, coded_chunks, narrowed
from sesqui.graph.footprint import Room
from sesqui.graph.ids.coding import IdCoder
from sesqui.graph.ids.numbering import MetIds, Numbering, number_ids
from sesqui.graph.layout import build_shard
from sesqui.graph.reopening import mapped_shard
from sesqui.graph.saving import save_graph
from sesqui.graph.shard import Along, Shard
from sesqui.graph.trace import Trace
from sesqui.graph.views import Form, build_view, edges_of_whole
from sesqui.io.formats.stored import StoredEdges
from sesqui.io.places.input_file import PathName
from sesqui.io.source import EdgeSource, Share
from sesqui.io.vertices import id_array
from sesqui.partitioning.policies import Arrangement
from sesqui.runtime.arrays import Array
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import Stopwatch
from sesqui.runtime.threads import use_threads


class Graph:
    """A graph from `read` or `from_edges`. It never changes, and any number of algorithms may run on it.

    On several ranks every rank makes the same calls, and reads the same properties.
    """

    def __init__(
        self,
        source: EdgeSource,
        directed: bool | None = None,
        threads: int | None = None,
        cluster: Cluster | None = None,
        arrangement: Arrangement | None = None,
    ) -> None:
        self.source = source
        self.directed = next(choice for choice in (directed, source.directed, True) if choice is not None)
        self.cluster = cluster or Cluster()
        self.threads = self.cluster.threads if threads is None else threads
        self.arrangement = arrangement or Arrangement()
        self.is_placement_on_trial = False
        """Whether the present call would take another placement, should this one prove slow."""
        self.stopwatch = Stopwatch()
        self.trace: Trace | None = None
        """That of the algorithm which is running."""
        self._turn = threading.RLock()
        self._is_in_use = False
        self._numbering: Numbering | None = None
        self.weight_type: np.dtype[Any] | None = None
        """The source's own type, once the edges are read."""
        self._edge_count = 0
        self.edges_read = 0
        """By this rank, in the last pass."""
        self._edge_list: EdgeList | None = None
        self._shard: Shard | None = None
        self._views: dict[tuple[Form, Along, Arrangement], Shard] = {}
        self._mapped: StoredEdges | None = None
        """A stored graph whose rows serve as the shard. Any other is read as a stream of edges."""
        if isinstance(source, StoredEdges) and self.cluster.size == 1 and source.serves_as(self.directed):
            self._mapped, self.weight_type, self._edge_count = source, source.weight_type, source.edge_count

    def __repr__(self) -> str:
        size = (
            "not read yet" if self._numbering is None else f"{self.vertex_count:,} vertices, {self.edge_count:,} edges"
        )
        return f"<sesqui.Graph of {self.source.name}: {'' if self.directed else 'un'}directed, {size}>"

    @property
    def weighted(self) -> bool:
        return self.source.weighted

    @property
    def ids(self) -> pa.Array:
        """The ids in ascending order; on several ranks, this rank's slice of them."""
        return self.numbering.ids

    @property
    def vertex_count(self) -> int:
        return self.numbering.count

    @property
    def edge_count(self) -> int:
        """How many edges the source has, repeats included."""
        _ = self.numbering
        return self._edge_count

    def build(self) -> Self:
        """Read the edges and build every layout now, so that no later call has to."""
        with self.in_use():
            self.shard.build_layouts()
        return self

    def save(self, path: PathName) -> None:
        """Write a `.sesqui` file, which `read` opens at once, on any number of ranks. Rank 0 writes it."""
        with self.in_use():
            save_graph(self, path)

    def info(self) -> dict[str, Any]:
        """What was understood of the source, the graph's size and degrees, and the memory that a run will need."""
        with self.in_use():
            return describe(self)

    # The rest is for the engines.

    @contextmanager
    def in_use(self, threads: int | None = None) -> Iterator[None]:
        """Calls on one graph take turns: each uses all the threads anyway, and may build layouts."""
        threads = threads if threads is not None or self._is_in_use else self.threads
        with self._turn, self.cluster.together(), use_threads(threads):
            was_in_use, self._is_in_use = self._is_in_use, True
            try:
                yield
            finally:
                self._is_in_use = was_in_use

    @property
    def is_read(self) -> bool:
        """Whether `edge_list` has the edges at hand."""
        return self._edge_list is not None

    @property
    def is_built(self) -> bool:
        """Whether `shard` is at hand, or only needs mapping."""
        return self._shard is not None or self._mapped is not None

    @property
    def numbering(self) -> Numbering:
        if self._numbering is None and self._mapped is not None:
            with self.in_use(), self.stopwatch.phase("read"):
                self._numbering = Numbering(self.cluster, self._mapped.ids)
        return self._numbering or self.edge_list().met.numbering

    @cached_property
    def room(self) -> Room:
        return Room(self.cluster, self.source.name)

    def stream(self, coder: IdCoder) -> Iterator[Chunk]:
        """One pass over this rank's share of the source, keeping nothing but the count. `adopt_ids` ends it."""
        count = 0
        for chunk in coded_chunks(self.source, Share(self.cluster.rank, self.cluster.size), coder):
            self.cluster.poll()
            count += len(chunk.src)
            yield chunk
        self.edges_read = count
        count = self.cluster.reduce(count) + (self.source.merged_repeats if isinstance(self.source, StoredEdges) else 0)
        self._refuse_change(count == self._edge_count)
        self._edge_count = count

    def adopt_ids(self, coder: IdCoder) -> MetIds:
        """Number the ids that a pass met, and take them as the graph's."""
        met = number_ids(self.cluster, coder)
        self._refuse_change(self._numbering is None or met.numbering.ids.equals(self._numbering.ids))
        self._numbering = met.numbering
        return met

    def _refuse_change(self, is_same: bool) -> None:
        if self._numbering is not None and not is_same:
            raise InputError(f"{self.source.name} has changed since it was first read; open it again")

    def edge_list(self, for_rows: bool = False) -> EdgeList:
        """The edges as read. Once a shard is built they are dropped, and this would read them again.

        Reading stops as soon as it is plain that they cannot fit, or with `for_rows` that their shard cannot.
        """
        with self.in_use(), self.stopwatch.phase("read"):
            if self._edge_list is None:
                coder, chunks, slabs = IdCoder(self.source), [], Slabs()
                given: set[np.dtype[Any]] = set()
                self.room.require(size := self.room.announced(self.source, self.directed), for_rows)
                size = size._replace(edges=0)
                for chunk in self.stream(coder):
                    size = size._replace(vertices=len(coder), edges=size.edges + len(chunk.src) * self.cluster.size)
                    # One rank may read more than its share, but the rows are spread over all.
                    self.room.require(size, for_rows and self.cluster.size == 1)
                    given |= set() if chunk.weight is None else {chunk.weight.dtype}
                    chunks.append(slabs.keep(narrowed(chunk)))
                self.room.require(size._replace(edges=self.cluster.reduce(self.edges_read)), for_rows)
                held = {chunk.weight.dtype for chunk in chunks if chunk.weight is not None}
                self.weight_type, held_type = map(self._weight_type, (given, held))
                if held_type == np.float64 and self.weight_type is not None and self.weight_type.kind in "iu":
                    held_type = self.weight_type  # NumPy joins int64 and float32 as float64, which would round.
                self._edge_list = EdgeList(chunks, self.adopt_ids(coder), self.weight_type, held_type)
            return self._edge_list

    def _weight_type(self, types: set[np.dtype[Any]]) -> np.dtype[Any] | None:
        on_all_ranks = set().union(*self.cluster.all_gather(types))
        return np.result_type(*(on_all_ranks or [np.uint8])) if self.weighted else None

    def arrange(self, **changes: Any) -> None:
        """Change the placement or the routing. The shard is built again if the present one is not what is asked."""
        wanted = replace(self.arrangement, **changes)
        if wanted != self.arrangement:
            self.arrangement = wanted
            if self.cluster.size > 1:
                self._shard = None

    @property
    def shard(self) -> Shard:
        if self._shard is None and self._mapped is not None:
            with self.in_use(), self.stopwatch.phase("read"):
                self._shard = mapped_shard(self._mapped, self.cluster, self.arrangement, self.stopwatch)
        elif self._shard is None:
            with self.in_use(), self.stopwatch.phase("build"):
                edges = self.edge_list(for_rows=True)
                if self.cluster.size > 1 and self.source.is_volatile:
                    edges = replace(edges, chunks=list(edges.chunks))  # Kept, for another arrangement.
                elif self.cluster.size > 1:
                    self._edge_list = None
                self._shard = build_shard(edges, self.directed, self.arrangement, self.stopwatch)
                if self.cluster.size == 1:
                    self._edge_list = None
        return self._shard

    def view(self, form: Form, gathering: Along | None = None) -> Shard:
        """The shard of this form. For `gathering`, all edges along that direction lie at their targets' owners."""
        along = gathering if gathering and self.directed else "out"
        arrangement = (
            self.arrangement.with_edges_at_targets() if gathering and self.cluster.size > 1 else self.arrangement
        )
        form = "simple" if form == "simple undirected" and not self.directed else form
        if along == "out" and arrangement == self.arrangement:
            is_simple = form == "simple" and not self.weighted and self.is_built and not self.shard.loop_count
            if form == "as given" or is_simple:
                return self.shard
        if (form, along, arrangement) not in self._views:
            with self.in_use(), self.stopwatch.phase("build"):
                view = build_view(self.edges_at_hand(), self.directed, form, along, arrangement, self.stopwatch)
                self._views[form, along, arrangement] = view
        return self._views[form, along, arrangement]

    def edges_at_hand(self) -> EdgeList:
        """Out of the shard, where one rank holds it; else as read."""
        if self.cluster.size == 1 and self.is_built:
            return edges_of_whole(self.shard, self.numbering, self.weight_type)
        return self.edge_list()

    def numbers_of(self, ids: Sequence[Any] | pa.Array, role: str) -> Array:
        """The numbers of ids that a user named. `role` says what for, should one be missing."""
        wanted = id_array(ids, role)
        numbers = self.numbering.numbers_of(wanted)
        if len(missing := np.flatnonzero(numbers < 0)):
            raise InputError(f"{role} {wanted[int(missing[0])].as_py()!r} is not a vertex of {self.source.name}")
        return numbers

    def ids_at(self, numbers: Array) -> pa.Array:
        """The ids with these numbers, and null for -1."""
        return self.numbering.ids_at(numbers)
