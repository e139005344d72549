"""Sets of vertices as arrays of 64-bit words."""

from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array


def empty_bitmap(size: int) -> Array:
    return np.zeros(-(-size // 64), np.uint64)


def bitmap_of(flags: Array) -> Array:
    bitmap = empty_bitmap(len(flags))
    packed = np.packbits(flags, bitorder="little")
    bitmap.view(np.uint8)[: len(packed)] = packed
    return bitmap


def flags_of(bitmap: Array, size: int) -> Array:
    return np.unpackbits(bitmap.view(np.uint8), count=size, bitorder="little").view(np.bool_)


def count_common(one: Array, other: Array) -> int:
    return int(np.bitwise_count(one & other).sum())


def first_bits(count: int, size: int) -> Array:
    """A bitmap of `size` bits whose first `count` are set."""
    bitmap = empty_bitmap(size)
    bitmap[: count // 64] = ~np.uint64(0)
    if count % 64:
        bitmap[count // 64] = (1 << count % 64) - 1
    return bitmap


# The rest is for kernels.


def word_of(index: Any) -> np.uint64:
    return np.uint64(index) >> np.uint64(6)


def mask_of(index: Any) -> Any:
    return np.uint64(1) << (np.uint64(index) & np.uint64(63))


def has_bit(bitmap: Array, index: Any) -> bool:
    return bool(bitmap[word_of(index)] & mask_of(index))


def set_bit(bitmap: Array, index: Any) -> None:
    bitmap[word_of(index)] |= mask_of(index)


def clear_bit(bitmap: Array, index: Any) -> None:
    bitmap[word_of(index)] &= ~mask_of(index)
