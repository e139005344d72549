"""What a device kernel may call, beside `load`, `store` and the other plain primitives.

`native` has their code for a GPU, and `simulated` for Numba's simulator. All lanes of a warp must reach a `shuffle` or
a `ballot` together, and all threads of a block a `block_any`. So no thread of a kernel returns early.
"""
# mypy: disable-error-code="empty-body"

from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import mask_of, word_of
from sesqui.runtime.jit import late_bound, primitive
from sesqui.runtime.primitives import load

WARP = late_bound("warp")
BLOCK = late_bound("block")
HUB_DEGREE = late_bound("hub_degree")


@primitive
def thread_in_block() -> int:
    """From 0 to `BLOCK` - 1."""


@primitive
def block_index() -> int:
    """From 0 to `block_count()` - 1."""


@primitive
def block_count() -> int:
    """A grid may be smaller than its work, so every kernel strides by it."""


@primitive
def shuffle(value: Any, lane: Any) -> Any:
    """The value that another lane of the warp gives: a number, a tuple or None."""


@primitive
def ballot(condition: Any) -> int:
    """A bit for each lane of the warp whose condition is true."""


@primitive
def block_any(condition: Any) -> bool:
    """Wait for the block, see all that it has written, and say whether any thread's condition is true."""


@primitive
def atomic_add(array: Array, index: Any, amount: Any) -> Any:
    """For numbers of 4 or 8 bytes. Returns the item from before, as the next two do."""


@primitive
def atomic_or(array: Array, index: Any, bits: Any) -> Any:
    """For integers of 4 or 8 bytes."""


@primitive
def atomic_xor(array: Array, index: Any, bits: Any) -> Any:
    """For integers of 4 or 8 bytes."""


@primitive
def swap_if(array: Array, index: Any, expected: Any, wanted: Any) -> tuple[Any, bool]:
    """Compare-and-swap on the bits of a number of 4 or 8 bytes: the item from before, and whether it was replaced."""


@primitive
def load_once(array: Array, index: Any) -> Any:
    """Read an integer that the caches should drop first."""


@primitive
def fields_of(record: Any) -> tuple[Any, ...]:
    """The values of a record whose fields all have one type."""


def thread_index() -> int:
    return int(block_index() * BLOCK + thread_in_block())


def grid_size() -> int:
    return int(block_count() * BLOCK)


def lane_index() -> int:
    return int(thread_in_block() & (WARP - 1))


def warp_start() -> int:
    """The index of this warp's first thread."""
    return thread_index() - lane_index()


def warp_sum(value: Any) -> Any:
    step = WARP >> 1
    while step:
        value += shuffle(value, lane_index() ^ step)
        step >>= 1
    return value


def claim_bit(bitmap: Array, index: Any) -> bool:
    """Set a bit, and say whether this thread is the one that did."""
    return not atomic_or(bitmap, word_of(index), mask_of(index)) & mask_of(index)


def bits_at(bitmap: Array, start: Any) -> Any:
    """The `WARP` bits from `start` on, which is a multiple of that."""
    return np.int64(load(bitmap, word_of(start)) >> np.uint64(start & 63) & np.uint64((1 << WARP) - 1))


def flip_bits(bitmap: Array, start: Any, bits: Any) -> None:
    """Atomically, since the rest of the word belongs to other threads."""
    if bits:
        atomic_xor(bitmap, word_of(start), np.uint64(bits) << np.uint64(start & 63))
