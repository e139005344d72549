"""The memory that a graph needs, and the refusal of one that cannot fit. docs/storing.md compares it with peaks."""

import os
from typing import NamedTuple

from sesqui.io.source import EdgeSource
from sesqui.partitioning.streaming.space import bytes_in
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.memory import usable_memory

OVERRIDE = "SESQUI_MEMORY"
_PROCESS = 300_000_000  # With the buffers of its readers.
_LEAST_PROCESS = 100_000_000
_PER_EDGE_AS_READ = 8
_PER_ENTRY_IN_ROWS = 6  # A neighbour, and the low bits of its row while the rows are sorted.
_PER_VERTEX, _PER_STREAMED_VERTEX, _LEAST_PER_VERTEX = 80, 60, 24
_COPIES_OF_STRING_IDS = 3


class TooLargeError(InputError):
    pass


class Size(NamedTuple):
    vertices: int
    edges: int
    directed: bool
    weight_bytes: int
    string_bytes: int = 0

    @property
    def as_read(self) -> int:
        return self.edges * (_PER_EDGE_AS_READ + self.weight_bytes)

    @property
    def in_rows(self) -> int:
        return self.edges * (1 if self.directed else 2) * (_PER_ENTRY_IN_ROWS + self.weight_bytes)

    def peak_of_run(self) -> int:
        """On one rank, where the peak is the sort of the edges into rows."""
        strings = _COPIES_OF_STRING_IDS * self.string_bytes
        return _PROCESS + self.as_read + self.in_rows + _PER_VERTEX * self.vertices + strings

    def peak_of_stream(self) -> int:
        return _PROCESS + _PER_STREAMED_VERTEX * self.vertices + _COPIES_OF_STRING_IDS * self.string_bytes


def in_units(size: float) -> str:
    unit, factor = ("TB", 1e12) if size >= 1e12 else ("GB", 1e9) if size >= 1e9 else ("MB", 1e6)
    return f"{size / factor:,.{0 if unit == 'MB' else 1}f} {unit}"


class Room:
    """The memory of a job's ranks. Only what could never fit is refused, whatever else is running."""

    def __init__(self, cluster: Cluster, source_name: str) -> None:
        """Collective."""
        usable, given = usable_memory(cluster), os.environ.get(OVERRIDE)
        try:
            usable = bytes_in(given) if given else usable
        except InputError as error:
            raise InputError(f"{OVERRIDE}: {error}") from None
        self.per_rank = min(cluster.all_gather(usable))
        self._ranks, self._name = cluster.size, source_name

    def _least(self, size: Size, for_rows: bool) -> int:
        """Several ranks give up the edges as read while they fill their rows."""
        rows = size.in_rows * for_rows
        edges = size.as_read + rows if self._ranks == 1 else max(size.as_read, rows)
        return _LEAST_PROCESS + (edges + _LEAST_PER_VERTEX * size.vertices) // self._ranks

    def holds(self, size: Size, for_rows: bool) -> bool:
        return self._least(size, for_rows) <= self.per_rank

    def announced(self, source: EdgeSource, directed: bool) -> Size:
        """A source's size before it is read. The quick estimate can be far too high, so it is never what is refused."""
        size = Size(source.declared_vertices() or 0, source.estimated_edges() or 0, directed, int(source.weighted))
        return size if self.holds(size, for_rows=True) else size._replace(edges=source.least_edges())

    def require(self, size: Size, for_rows: bool) -> None:
        if not self.holds(size, for_rows):
            counts = [f"{count:,} {what}" for count, what in zip(size, ("vertices", "edges"), strict=False) if count]
            each = f" on each of {self._ranks} ranks" if self._ranks > 1 else ""
            raise TooLargeError(
                f"{self._name} does not fit in memory: {' and '.join(counts) or 'the program alone'} would need at "
                f"least {in_units(self._least(size, for_rows))}{each}, and the limit is {in_units(self.per_rank)}. "
                "Run more --ranks on more hosts, through mpiexec or srun, since the ranks of one host share its "
                f"memory. components and partition do not hold the edges. {OVERRIDE}=64GB sets another limit"
            )
