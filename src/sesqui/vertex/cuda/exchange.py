"""The mirror exchange for values on the device. Only those that are sent or received pass through the host."""

from functools import cached_property

import numpy as np

from sesqui.graph.exchange.links import BLOCK, Block
from sesqui.graph.exchange.mirrors import Fanout
from sesqui.graph.exchange.phase import Cargo, Phase
from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.bitmaps import flags_of
from sesqui.runtime.cuda.device import Device, DeviceKernel
from sesqui.runtime.cuda.memory import Buffer, Scratch
from sesqui.vertex.cuda.board import Board


class Gate:
    """Between one array of the board and the host."""

    def __init__(
        self, device: Device, scratch: Scratch, board: Board, values: Buffer, marks: Buffer | None, kernel: DeviceKernel
    ) -> None:
        """`marks` is the bitmap of the values that are set, if not all are. `kernel` takes in those that arrive."""
        self._device, self._board, self._values, self._marks, self._kernel = device, board, values, marks, kernel
        room = min(max(values.count, 1), 16 * BLOCK)
        self._indices, self._passing = scratch.empty(room, np.uint32), scratch.empty(room, values.dtype)

    def _pieces(self, count: int) -> list[slice]:
        return [slice(start, start + self._indices.count) for start in range(0, count, self._indices.count)]

    def take_in(self, indices: Array, values: Array) -> None:
        """No index comes twice."""
        for piece in self._pieces(len(indices)):
            count = len(indices[piece])
            self._indices.write(indices[piece])
            if values.dtype != NOTHING:
                self._passing.write(values[piece])
            self._device.launch(self._kernel, count, self._indices, self._passing, self._board)(count)

    def broadcast(self, fanout: Fanout) -> list[Array]:
        """Returns the indices that have arrived."""
        return [part for level in fanout.levels for part in self._carry(fanout, level.as_parent, level.as_child)]

    def reduce(self, fanout: Fanout) -> None:
        for level in reversed(fanout.levels):
            self._carry(fanout, level.as_child, level.as_parent)

    @cached_property
    def _on_host(self) -> Array:
        return np.empty(self._values.count, self._values.dtype)

    def _carry(self, fanout: Fanout, outgoing: list[Block], incoming: list[Block]) -> list[Array]:
        """One level at a time, since a relay sends on what it has combined."""
        marks = None if self._marks is None else self._marks.read()
        if outgoing and self._values.dtype != NOTHING:
            leaving = self._device.kept(outgoing[0], "level", lambda: _union(outgoing))
            self._fetch(leaving if marks is None else leaving[flags_of(marks, self._values.count)[leaving]])
        arrived: list[tuple[Array, Array]] = []  # Any thread may receive, but only this one has the device.
        cargo = Cargo(marks, self._on_host, lambda indices, values: arrived.append((indices, values.copy())))
        Phase(fanout.cluster, outgoing, incoming, cargo, None).run()
        for indices, values in arrived:
            self.take_in(indices, values)
        return [indices for indices, _ in arrived]

    def _fetch(self, indices: Array) -> None:
        for piece in self._pieces(len(indices)):
            wanted = indices[piece]
            taken = self._device.take(self._values, self._indices.write(wanted), self._passing, len(wanted))
            self._on_host[wanted] = taken.read(np.empty(len(wanted), taken.dtype))


def _union(blocks: list[Block]) -> Array:
    return np.unique(np.concatenate([block.indices for block in blocks]))
