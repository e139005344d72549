"""For kernels that read rows in the order of a queue."""

from typing import Any

from sesqui.runtime.arrays import Array
from sesqui.runtime.primitives import ahead, prefetch

_AHEAD = 8


def prefetch_row(offsets: Array, neighbours: Array, queue: Array, at: Any, stop: int) -> None:
    """Fetch the row of a vertex further down the queue, and the offset of one further still."""
    prefetch(offsets, queue[ahead(at, 2 * _AHEAD, stop)])
    prefetch(neighbours, offsets[queue[ahead(at, _AHEAD, stop)]])
