"""Operations that kernels may call and that Python has no syntax for."""
# mypy: disable-error-code="empty-body"

from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import Primitive, primitive


@primitive
def fetch_add(array: Array, index: Any, amount: int) -> int:
    """Add atomically, and return the value from before. Orders the memory accesses around it."""


@primitive
def compare_and_swap(array: Array, index: Any, expected: Any, wanted: Any) -> bool:
    """Store `wanted` if the item is `expected`, atomically, and say whether it was."""


@primitive
def load_fresh(array: Array, index: Any) -> int:
    """Read an item that another thread writes, and see all that the writer did before."""


@primitive
def yield_core() -> None:
    """Let another thread have this core."""


@primitive
def prefetch(arrays: Any, index: Any) -> None:
    """Start to bring an item of an array, or of each array in a tuple, into the cache. It may be out of bounds."""


@primitive
def trailing_zeros(word: Any) -> int:
    """The position of the lowest set bit of a 64-bit word."""


@primitive
def count_bits(word: Any) -> int:
    """How many bits of a 64-bit word are set."""


@primitive
def load_word(data: Array, index: Any) -> np.uint64:
    """The eight bytes from `data[index]` on, the first lowest. All eight must lie in the array."""


@primitive
def float_bits(value: Any) -> int:
    """The bits of a float as a signed integer of the same size. For values from 0 up, they keep the order."""


@primitive
def first_field(value: Any) -> Any:
    """The first item of a tuple, or a scalar itself."""


def span(start: Any, stop: Any) -> range:
    """A range of unsigned indices, which spare each access Numba's test for a negative one."""
    return range(np.uint64(start), np.uint64(stop))


@primitive
def load(array: Array, index: Any) -> Any:
    """An item of the array. One with several fields comes as a tuple."""


@primitive
def store(array: Array, index: Any, value: Any) -> None:
    """The reverse of `load`."""


@primitive
def as_item(array: Array, value: Any) -> Any:
    """`value` as `load` would return it after `store`."""


@primitive
def on_stack(record: Any) -> Any:
    """A private copy of a record, whose fields the compiler may keep in registers."""


def row_view(names: tuple[str, ...], writable: int) -> Primitive:
    """An operation `(columns, index)` that gives a row whose attributes are the items of the named columns.

    Only the first `writable` can be assigned to. A column may be a scalar, which all rows share.
    """
    return Primitive("row_view", (names, writable))


def ahead(at: Any, steps: int, stop: Any) -> np.uint64:
    """The position `steps` after `at`, but before `stop`: where a loop looks for what to prefetch."""
    wanted: Any = np.int64(at) + steps
    return np.uint64(min(wanted, stop - 1))
