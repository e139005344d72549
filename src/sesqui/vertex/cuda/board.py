"""What the device's traversals share: the frontier, the totals, and taking in values from outside.

A total that is not monotone goes back to the combiner's identity once it is applied, so it can always be combined into.
"""

from typing import Any, NamedTuple

from sesqui.runtime.cuda.primitives import claim_bit, grid_size, thread_index
from sesqui.runtime.jit import late_bound
from sesqui.runtime.primitives import load, store
from sesqui.vertex.steps import can_matter, combine

HAS_FRONTIER = late_bound("has_frontier")
"""Otherwise all vertices are always active, and no bitmap is read or written."""


class Board(NamedTuple):
    """All by index. It serves as the steps' inbox. Kernels see arrays in place of the buffers."""

    totals: Any
    touched: Any
    """A bitmap of the vertices that have a total to apply."""
    open: Any
    """A bitmap of those that are not settled."""
    active: Any
    """A bitmap."""
    messages: Any
    """Set only for the active vertices."""


def take_in(board: Any, target: Any, value: Any) -> None:
    """For the only thread that has a value for this target."""
    if can_matter(board, target, value):
        store(board.totals, target, combine(load(board.totals, target), value))
        if HAS_FRONTIER:
            claim_bit(board.touched, target)


def receive_totals(count: int, indices: Any, totals: Any, board: Board) -> None:
    """Mirrors' partial results, or seeds. No index comes twice."""
    for at in range(thread_index(), count, grid_size()):
        take_in(board, load(indices, at), load(totals, at))


def receive_messages(count: int, indices: Any, messages: Any, board: Board) -> None:
    """Make mirrors active, with their masters' messages."""
    for at in range(thread_index(), count, grid_size()):
        store(board.messages, load(indices, at), load(messages, at))
        if HAS_FRONTIER:
            claim_bit(board.active, load(indices, at))
