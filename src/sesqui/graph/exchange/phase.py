"""One exchange between masters and mirrors, overlapped with the computing that it depends on.

A block leaves as soon as the tasks that write its vertices are done, and one that arrives is combined as soon as they
are. Threads look for both between tasks, and one that finds no task left turns to receiving.
"""

import threading
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from sesqui.graph.exchange.links import Block, Header, decode, encode, header_of, selected_in
from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.progress import wait_clock
from sesqui.runtime.threads import drain, pauses, run_tasks, run_team, thread_count, use_threads

_BLOCKS_PER_THREAD = 8


@dataclass(frozen=True)
class Work:
    """Tasks that each write one range of vertices. The ranges do not overlap, and are taken in this order."""

    ranges: Sequence[tuple[int, int]]
    compute: Callable[[int], Any]
    """Takes a task's position."""

    def run(self) -> None:
        run_tasks(self.compute, range(len(self.ranges)))


@dataclass(frozen=True)
class Cargo:
    """What a phase carries."""

    selected: Array | None
    """A bitmap of the vertices to send; None for all."""
    values: Array
    """By index. If their type is `NOTHING`, vertices are named alone."""
    receive: Callable[[Array, Array], Any]
    """`(indices, values)`; called by one thread at a time."""


class Phase:
    def __init__(
        self, cluster: Cluster, outgoing: Sequence[Block], incoming: Sequence[Block], cargo: Cargo, work: Work | None
    ) -> None:
        self._cargo, self._work = cargo, work or Work([], int)
        self._incoming = {(block.peer, block.number): block for block in incoming}
        self._tasks = deque(range(len(self._work.ranges)))
        self._blocks_of_task = _blocks_by_task([*outgoing, *incoming], self._work.ranges)
        self._tasks_left = Counter(block for blocks in self._blocks_of_task for block in blocks)
        self._outgoing = set(outgoing)
        self._ready = deque(block for block in outgoing if not self._tasks_left[block])
        self._unpacked = Counter(block.peer for block in outgoing)
        self._sent: Counter[int] = Counter()
        self._expected = {block.peer: -1 for block in incoming}
        """By peer, once it has said."""
        self._received: Counter[int] = Counter()
        self._held: list[tuple[Block, Header, Array]] = []
        self._counting, self._receiving, self._waiting = threading.Lock(), threading.Lock(), threading.Lock()
        self._errors: list[Exception] = []
        self._is_called_off = False
        self._mailbox = cluster.mailbox()

    def run(self) -> None:
        """An error in a task is raised only after the exchange, which the other ranks wait for."""
        team = min(thread_count(), max(1, len(self._tasks), len(self._ready) // _BLOCKS_PER_THREAD))
        run_team(team, self._member, lambda: setattr(self, "_is_called_off", True))
        self._mailbox.close()
        if self._errors:
            raise self._errors[0]

    def _member(self, thread: int) -> None:
        with use_threads(1):
            for task in drain(self._tasks):
                if self._is_called_off:
                    return
                self._attempt(self._work.compute, task)
                with self._counting:
                    self._tasks_left.subtract(blocks := self._blocks_of_task[task])
                    self._ready += (
                        block for block in blocks if block in self._outgoing and not self._tasks_left[block]
                    )
                self._communicate()
            self._communicate()
            if thread == 0 or self._waiting.acquire(blocking=False):
                with nullcontext() if thread else wait_clock:
                    for _ in pauses():
                        if self._is_called_off or self._is_complete():
                            return
                        self._communicate()

    def _attempt(self, step: Callable[..., Any], *arguments: Any) -> None:
        try:
            if not self._errors:
                step(*arguments)
        except Exception as error:
            self._errors.append(error)

    def _is_complete(self) -> bool:
        with self._receiving:
            is_received = all(self._received[peer] == count for peer, count in self._expected.items())
            return is_received and not self._held and not self._unpacked.total()

    def _communicate(self) -> None:
        for block in drain(self._ready):
            self._send(block)
        if self._receiving.acquire(blocking=False):
            try:
                self._receive()
            finally:
                self._receiving.release()

    def _send(self, block: Block) -> None:
        positions, values = selected_in(block, self._cargo.selected), self._cargo.values
        with self._counting:
            self._unpacked[block.peer] -= 1
            is_last = not self._unpacked[block.peer]
            if not is_last and positions is not None and not len(positions):
                return
            self._sent[block.peer] += 1
            messages = self._sent[block.peer] if is_last else 0
        self._mailbox.send(block.peer, encode(block, positions, None if values.dtype == NOTHING else values, messages))

    def _receive(self) -> None:
        for peer, message in self._mailbox.arrived():
            header = header_of(message)
            self._received[peer] += 1
            if header.messages:
                self._expected[peer] = header.messages
            if header.vertices:
                self._held.append((self._incoming[peer, header.block], header, message))
        held, self._held = self._held, []
        for block, header, message in held:
            if self._tasks_left[block]:
                self._held.append((block, header, message))
            else:
                self._attempt(self._cargo.receive, *decode(block, header, message, self._cargo.values.dtype))


def _blocks_by_task(blocks: Sequence[Block], ranges: Sequence[tuple[int, int]]) -> list[list[Block]]:
    by_task: list[list[Block]] = [[] for _ in ranges]
    in_order = sorted(range(len(ranges)), key=ranges.__getitem__)
    stops = [ranges[task][1] for task in in_order]
    for block in blocks if ranges else ():
        # Whole words, since tasks and arrivals write the same bitmaps.
        first, last = int(block.indices[0]) & ~63, int(block.indices[-1]) | 63
        for task in in_order[bisect_right(stops, first) :]:
            if ranges[task][0] > last:
                break
            by_task[task].append(block)
    return by_task
