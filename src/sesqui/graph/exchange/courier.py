"""Messages between masters and mirrors that no rank waits for, and the count that tells when they have all ended."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sesqui.graph.exchange.links import Block, Header, decode, encode, header_of, selected_in
from sesqui.graph.shard import Flow
from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.cluster import Cluster

BROADCASTS, REDUCES = range(2)
_LIST_BITS = 24


class Courier:
    """Carries both kinds of traffic, over all levels of the trees at once."""

    def __init__(self, cluster: Cluster, flow: Flow) -> None:
        self._cluster = cluster
        self.outgoing: tuple[list[Block], list[Block]] = [], []
        """By kind of traffic."""
        self._incoming: dict[tuple[int, int], Block] = {}
        lists = [(BROADCASTS, level.as_parent, level.as_child) for level in flow.sources.levels]
        lists += [(REDUCES, level.as_child, level.as_parent) for level in flow.targets.levels]
        for position, (traffic, outgoing, incoming) in enumerate(lists):
            first = (position << 1 | traffic) << _LIST_BITS  # A header's block number then tells the list too.
            self.outgoing[traffic].extend(replace(block, number=first + block.number) for block in outgoing)
            self._incoming |= {(block.peer, first + block.number): block for block in incoming}
        self._held: tuple[dict[Block, deque[tuple[Header, Array]]], ...] = {}, {}

    def open(self) -> None:
        """Collective. Messages that arrived earlier and were not taken are kept."""
        self._mailbox = self._cluster.mailbox() if self._cluster.size > 1 else None
        self._sent = self._received = 0
        self._count: Iterator[Array | None] | None = None
        self._last_count: list[int] = []
        self.has_failed = False
        """Whether some rank has."""

    def holds(self, traffic: int) -> bool:
        return bool(self._held[traffic])

    def send(self, traffic: int, selected: Array, values: Array) -> None:
        for block in self.outgoing[traffic]:
            positions = selected_in(block, selected)
            if self._mailbox and (positions is None or len(positions)):
                self._mailbox.send(block.peer, encode(block, positions, None if values.dtype == NOTHING else values, 0))
                self._sent += 1

    def collect(self) -> None:
        for peer, message in self._mailbox.arrived() if self._mailbox else ():
            header = header_of(message)
            held = self._held[header.block >> _LIST_BITS & 1]
            held.setdefault(self._incoming[peer, header.block], deque()).append((header, message))
            self._received += 1

    def take(self, traffic: int, value_type: np.dtype[Any]) -> list[tuple[Array, Array]]:
        """Indices and values, from the oldest message about each block. So no mirror is named twice."""
        held, taken = self._held[traffic], []
        for block in list(held):
            taken.append(decode(block, *held[block].popleft(), value_type))
            if not held[block]:
                del held[block]
        return taken

    def is_over(self, is_busy: bool, has_failed: bool) -> bool:
        """True on every rank once two successive counts find all idle, and as many messages received as sent.

        One count is not enough: ranks add their figures at different times, so a message may pass between them.
        """
        if self._count is None:
            self._count = self._cluster.start_sum(np.array([is_busy, self._sent, self._received, has_failed], np.int64))
        if (totals := next(self._count)) is None:
            return False
        count, self._count = totals.tolist(), None
        busy, sent, received, failed = count
        self.has_failed |= bool(failed)
        is_over, self._last_count = not busy and sent == received and count == self._last_count, count
        if is_over and self._mailbox:
            self._mailbox.close()
        return bool(is_over)
