"""A cluster of MPI ranks.

Every collective begins with a checkpoint: a reduction of one fixed shape that also says whether a rank has failed.
A rank that raises joins whichever checkpoint the others come to next, so none waits for ever and no request is left
open. Waits are polled, so that they yield the core to other ranks and let Ctrl-C through.
"""

import pickle
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np
from mpi4py import MPI

from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.cluster import Cluster, Mailbox, Reduction
from sesqui.runtime.errors import InputError, VerificationError
from sesqui.runtime.grid import Grid
from sesqui.runtime.progress import wait_clock
from sesqui.runtime.threads import pauses, usable_cores

T = TypeVar("T")

PIECE_BYTES = 1 << 26
"""The most that one message carries. MPI counts overflow at 2^31."""
_OPERATIONS = {"sum": MPI.SUM, "min": MPI.MIN, "max": MPI.MAX}
_EXCHANGE_TAG, _MAILBOX_TAGS = 0, 32767
_SECONDS_TO_BE_HEARD = 4


class _PeerFailedError(Exception):
    pass


def _complete(*requests: MPI.Request) -> None:
    with wait_clock:
        for _ in pauses():
            if MPI.Request.Testall(requests):
                return


class _Channel:
    """Our own duplicate of a communicator. It is cached on the original, so all graphs share one."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm = comm.Dup()
        on_host = self.comm.Split_type(MPI.COMM_TYPE_SHARED)
        neighbours = on_host.allgather((self.comm.rank, usable_cores()))
        on_host.Free()
        self.hosts = self.comm.allgather(min(rank for rank, _ in neighbours))
        self.threads = max(1, len(usable_cores()) // sum(bool(cores & usable_cores()) for _, cores in neighbours))
        self.depth = self.phases = 0
        self.checkpoint: tuple[MPI.Request, Array] | None = None
        self.shared_error: Exception | None = None
        self.give_up: Callable[[Exception], NoReturn] | None = None


@cache
def _channel_key() -> int:
    return MPI.Comm.Create_keyval(delete_fn=lambda _comm, _key, channel: channel.comm.Free())


class MpiCluster(Cluster):
    def __init__(self, comm: MPI.Intracomm, grid: Grid | None) -> None:
        if comm.Get_attr(_channel_key()) is None:
            comm.Set_attr(_channel_key(), _Channel(comm))
        channel = comm.Get_attr(_channel_key())
        assert isinstance(channel, _Channel)
        self._channel, self._comm = channel, channel.comm
        super().__init__(grid or Grid(channel.hosts), comm.rank)

    @property
    def threads(self) -> int:
        return self._channel.threads

    @contextmanager
    def together(self) -> Iterator[None]:
        self._channel.depth += 1
        try:
            yield
            if self._channel.depth == 1:
                self._meet()
        except Exception as error:
            if self._channel.depth > 1:
                raise
            first = self._first_failure(error)
            if self._channel.give_up is not None:
                self._channel.shared_error = first
            if first is error:
                raise
            raise first from None
        finally:
            self._channel.depth -= 1

    @contextmanager
    def ending_together(self, give_up: Callable[[Exception], NoReturn]) -> Iterator[None]:
        self._channel.give_up = give_up
        try:
            yield
        except Exception as error:
            if error is self._channel.shared_error:
                raise
            with self.together():
                raise
        else:
            with self.together():
                pass
        finally:
            self._channel.give_up = self._channel.shared_error = None

    def _be_heard(self, error: Exception) -> None:
        # Of several ranks that have failed, the lowest gives up first, so the cause is shown once.
        deadline = time.monotonic() + _SECONDS_TO_BE_HEARD + self.rank.bit_length() / 2 + self.rank / self.size
        for _ in pauses():
            if self._start_checkpoint(failed=True, busy=False).Test() and self._finish_checkpoint(True, False)[0]:
                return
            if self._channel.give_up is not None and time.monotonic() > deadline:
                self._channel.give_up(error)

    def _first_failure(self, error: Exception) -> Exception:
        if isinstance(error, _PeerFailedError):
            failures = self._gather(None)
        else:
            self._be_heard(error)
            failures = self._gather(_portable(error, self.rank))
        rank = next(rank for rank, failure in enumerate(failures) if failure is not None)
        first: Exception = failures[rank]
        return error if rank == self.rank else first

    def _start_checkpoint(self, failed: bool, busy: bool) -> MPI.Request:
        if self._channel.checkpoint is None:
            flags = np.array([failed, busy], np.int64)
            self._channel.checkpoint = self._comm.Iallreduce(MPI.IN_PLACE, flags), flags
        return self._channel.checkpoint[0]

    def _finish_checkpoint(self, failed: bool, busy: bool) -> list[int]:
        """How many ranks have failed, and how many only polled."""
        _complete(self._start_checkpoint(failed, busy))
        assert self._channel.checkpoint is not None
        (_, counts), self._channel.checkpoint = self._channel.checkpoint, None
        return list(counts.tolist())

    def _meet(self) -> None:
        busy = 1
        while busy:
            failed, busy = self._finish_checkpoint(failed=False, busy=False)
            if failed:
                raise _PeerFailedError

    def poll(self) -> None:
        if self._start_checkpoint(failed=False, busy=True).Test() and self._finish_checkpoint(False, True)[0]:
            raise _PeerFailedError

    def all_gather(self, value: T) -> list[T]:
        self._meet()
        return self._gather(value)

    def _gather(self, value: Any) -> list[Any]:
        mine, sizes = np.frombuffer(pickle.dumps(value), np.uint8), np.empty(self.size, np.int64)
        _complete(self._comm.Iallgather(np.array([len(mine)]), sizes))
        starts = starts_of(sizes)
        gathered = np.empty(starts[-1], np.uint8)
        _complete(self._comm.Iallgatherv(mine, (gathered, (sizes, starts[:-1]))))
        return [pickle.loads(part.data) for part in np.split(gathered, starts[1:-1])]

    def reduce(self, values: Any, how: Reduction = "sum") -> Any:
        reduced = np.array(values, ndmin=1)
        reduced = reduced.astype(np.int64) if reduced.dtype == np.bool_ else reduced
        self._meet()
        _complete(self._comm.Iallreduce(MPI.IN_PLACE, reduced, _OPERATIONS[how]))
        return reduced if np.ndim(values) else reduced.item()

    def start_sum(self, values: Array) -> Iterator[Array | None]:
        request = self._comm.Iallreduce(MPI.IN_PLACE, values)
        while not request.Test():
            yield None
        yield values

    def exchange(self, outgoing: Sequence[Array]) -> list[Array]:
        outgoing = [np.ascontiguousarray(part) for part in outgoing]
        sizes = np.array([len(part) for part in outgoing], np.int64)
        self._meet()
        _complete(self._comm.Ialltoall(MPI.IN_PLACE, sizes))
        incoming = [np.empty(size, outgoing[0].dtype) for size in sizes]
        incoming[self.rank] = outgoing[self.rank]
        self._meet()  # A rank may have run out of memory just now.
        requests = []
        for step in range(1, self.size):
            source, target = (self.rank - step) % self.size, (self.rank + step) % self.size
            requests += [self._comm.Irecv(piece, source, _EXCHANGE_TAG) for piece in _pieces(incoming[source])]
            requests += [self._comm.Isend(piece, target, _EXCHANGE_TAG) for piece in _pieces(outgoing[target])]
            self.bytes_sent[target] += outgoing[target].nbytes
        _complete(*requests)
        return incoming

    def mailbox(self) -> Mailbox:
        self._meet()
        self._channel.phases += 1
        return _MpiMailbox(self._comm, 1 + self._channel.phases % _MAILBOX_TAGS, self.bytes_sent)


def _pieces(array: Array) -> list[Array]:
    data = array.view(np.uint8)
    return [data[start : start + PIECE_BYTES] for start in range(0, len(data), PIECE_BYTES)]


def _portable(error: Exception, rank: int) -> Exception:
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, InputError | VerificationError):
        copy.add_note(f"Raised on rank {rank}:\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}")
    return copy


class _Transfer(NamedTuple):
    request: MPI.Request
    peer: int
    message: Array


class _MpiMailbox:
    def __init__(self, comm: MPI.Intracomm, tag: int, bytes_sent: Array) -> None:
        self._comm, self._tag, self._bytes_sent = comm, tag, bytes_sent
        self._turn = threading.Lock()
        # Where the site's MPI takes calls from one thread only, the others leave their messages for it.
        self._only_thread = None if MPI.Query_thread() >= MPI.THREAD_SERIALIZED else threading.get_ident()
        self._unsent: list[tuple[int, Array]] = []
        self._leaving: list[_Transfer] = []
        self._coming: list[_Transfer] = []
        self._status = MPI.Status()

    def send(self, peer: int, message: Array) -> None:
        with self._turn:
            self._bytes_sent[peer] += message.nbytes
            self._unsent.append((peer, message))
            self._start_sends()

    def _start_sends(self) -> bool:
        if self._only_thread not in (None, threading.get_ident()):
            return False
        self._leaving += [_Transfer(self._comm.Isend(data, peer, self._tag), peer, data) for peer, data in self._unsent]
        self._unsent.clear()
        return True

    def arrived(self) -> list[tuple[int, Array]]:
        with self._turn:
            if not self._start_sends():
                return []
            while (match := self._comm.Improbe(MPI.ANY_SOURCE, self._tag, self._status)) is not None:
                message = np.empty(self._status.Get_count(), np.uint8)
                self._coming.append(_Transfer(match.Irecv(message), self._status.source, message))
            done = [transfer for transfer in self._coming if transfer.request.Test()]
            self._coming = [transfer for transfer in self._coming if transfer.request]
            self._leaving = [transfer for transfer in self._leaving if not transfer.request.Test()]
            return [(transfer.peer, transfer.message) for transfer in done]

    def close(self) -> None:
        self._start_sends()
        _complete(*(transfer.request for transfer in self._leaving))
