"""The ranks of a job, and what they do together. One machine is a cluster of one, which needs no MPI.

Every rank calls the same methods in the same order, inside `together`.
"""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NoReturn, Protocol, TypeVar

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.grid import Grid

T = TypeVar("T")
Reduction = Literal["sum", "min", "max"]


class Mailbox(Protocol):
    """Messages of one phase, which travel while threads compute. Any thread may use it."""

    def send(self, peer: int, message: Array) -> None: ...

    def arrived(self) -> list[tuple[int, Array]]:
        """Keep messages moving, and return the new ones, each with its sender."""
        ...

    def close(self) -> None:
        """Wait until all that this rank sent has left."""
        ...


class Cluster:
    def __init__(self, grid: Grid | None = None, rank: int = 0) -> None:
        self.grid = grid or Grid([0])
        self.rank, self.size = rank, self.grid.size
        self.bytes_sent = np.zeros(self.size, np.int64)
        """By peer, so far."""

    @property
    def threads(self) -> int | None:
        """This rank's share of its host's cores; None where it has them all."""
        return None

    @contextmanager
    def together(self) -> Iterator[None]:
        """An exception on any rank ends the block on every rank, with that same exception."""
        yield

    @contextmanager
    def ending_together(self, give_up: Callable[[Exception], NoReturn]) -> Iterator[None]:
        """Around a whole program, so that errors outside `together` reach every rank too.

        A rank that has failed, and that the others do not hear within seconds, calls `give_up` to end the job.
        """
        yield

    def poll(self) -> None:
        """Not collective. Long work of one rank calls it now and then, to stop soon after another has failed."""

    def all_gather(self, value: T) -> list[T]:
        """Every rank's small Python value."""
        return [value]

    def reduce(self, values: Any, how: Reduction = "sum") -> Any:
        """Combine a number, or a small array item by item, over all ranks."""
        return values

    def start_sum(self, values: Array) -> Iterator[Array | None]:
        """A sum over all ranks that nobody waits for: None while it is under way. No rank may fail meanwhile."""
        yield values

    def exchange(self, outgoing: Sequence[Array]) -> list[Array]:
        """Send `outgoing[r]` to rank r, and return what each rank sent here. All have one dtype, and any size."""
        return list(outgoing)

    def mailbox(self) -> Mailbox:
        raise NotImplementedError("a cluster of one has no peer to write to")

    def traffic_since(self, bytes_sent: Array) -> dict[str, int]:
        """The bytes that all ranks have sent since each took this copy of its `bytes_sent`."""
        if self.size == 1:
            return {"within_rows": 0, "across_rows": 0}
        sent, is_near = self.bytes_sent - bytes_sent, self.grid.row_of == self.grid.row_of[self.rank]
        within, across = self.reduce(np.array([sent[is_near].sum(), sent[~is_near].sum()])).tolist()
        return {"within_rows": within, "across_rows": across}

    def gather_at_root(self, value: T) -> list[T] | None:
        """Every rank's value, of any size, on rank 0."""
        if self.size == 1:
            return [value]
        nothing, packed = np.zeros(0, np.uint8), np.frombuffer(pickle.dumps(value), np.uint8)
        arrived = self.exchange([packed] + [nothing] * (self.size - 1))
        return [pickle.loads(part.data) for part in arrived] if self.rank == 0 else None


def cluster_of(comm: Any, grid: str | tuple[int, int] | None = None) -> Cluster:
    """`comm` is an mpi4py communicator, or None for this process alone."""
    size = 1 if comm is None else comm.Get_size()
    shape = None if grid is None else Grid.parse(grid, size)
    if size == 1:
        return Cluster()
    from sesqui.runtime.mpi import MpiCluster

    return MpiCluster(comm, shape)
