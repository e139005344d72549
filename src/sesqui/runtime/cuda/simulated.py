"""The primitives under Numba's simulator, which runs a kernel as plain Python and has no warps of its own.

While a kernel runs, the simulator puts its stand-in in place of this module's `cuda`.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda

from sesqui.runtime.arrays import NOTHING, Array, as_namespace
from sesqui.runtime.cuda.arguments import Record
from sesqui.runtime.cuda.memory import Buffer

_SECONDS_FOR_A_WARP_TO_MEET = 300
_own = threading.local()


class _Warp:
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self._given: list[Any] = [None] * lanes
        self._all: tuple[Any, ...] = ()
        self.barrier = threading.Barrier(lanes, self._take_all, _SECONDS_FOR_A_WARP_TO_MEET)

    def _take_all(self) -> None:
        self._all = tuple(self._given)

    def meet(self, operation: str, value: Any) -> list[Any]:
        """Every lane's value. Lanes that have parted ways would hang a GPU, or read rubbish there."""
        self._given[thread_in_block() % self.lanes] = operation, value
        self.barrier.wait()
        if others := {name for name, _ in self._all} - {operation}:
            raise RuntimeError(f"a warp has diverged: one lane is at {operation}, and another at {min(others)}")
        return [given for _, given in self._all]


def _seen_by_thread(argument: Any) -> Any:
    if isinstance(argument, Buffer):
        return argument.memory.view(argument.dtype)[: argument.count]
    if isinstance(argument, Record):
        return as_namespace(argument.array[0])
    if isinstance(argument, tuple):
        return getattr(argument, "_make", tuple)(map(_seen_by_thread, argument))
    return argument


def _thread(function: Callable[..., None], warps: list[_Warp], arguments: Any, errors: list[Exception]) -> None:
    _own.warp = warps[thread_in_block() // warps[0].lanes]
    try:
        with np.errstate(all="ignore"):
            function(*_seen_by_thread(arguments))
        _own.warp.meet("the kernel's end", None)
    except Exception as error:
        errors.append(error)
        for warp in warps:
            warp.barrier.abort()


def launch(function: Callable[..., None], blocks: int, block: int, warp: int, arguments: tuple[Any, ...]) -> None:
    errors: list[Exception] = []
    cuda.jit(_thread)[blocks, block](function, [_Warp(warp) for _ in range(block // warp)], arguments, errors)
    if errors:
        raise errors[0]


def thread_in_block() -> Any:
    return cuda.threadIdx.x


def block_index() -> Any:
    return cuda.blockIdx.x


def block_count() -> Any:
    return cuda.gridDim.x


def shuffle(value: Any, lane: Any) -> Any:
    return _own.warp.meet("a shuffle", value)[lane]


def ballot(condition: Any) -> int:
    return sum(1 << lane for lane, holds in enumerate(_own.warp.meet("a ballot", condition)) if holds)


def block_any(condition: Any) -> bool:
    _own.warp.meet("a block's barrier", None)
    return bool(cuda.syncthreads_or(condition))


def atomic_add(array: Array, index: Any, amount: Any) -> Any:
    return cuda.atomic.add(array, index, amount)


def atomic_or(array: Array, index: Any, bits: Any) -> Any:
    return cuda.atomic.or_(array, index, bits)


def atomic_xor(array: Array, index: Any, bits: Any) -> Any:
    return cuda.atomic.xor(array, index, bits)


def swap_if(array: Array, index: Any, expected: Any, wanted: Any) -> tuple[Any, bool]:
    word = np.dtype(f"u{array.itemsize}")
    expected, wanted = np.array([expected, wanted], array.dtype).view(word)
    before = cuda.atomic.cas(array.view(word), index, expected, wanted)
    return before.view(array.dtype), before == expected


def compare_and_swap(array: Array, index: Any, expected: Any, wanted: Any) -> bool:
    return swap_if(array, index, expected, wanted)[1]


def trailing_zeros(word: Any) -> int:
    return (int(word) & -int(word)).bit_length() - 1


def fields_of(record: Any) -> Any:
    return tuple(vars(record).values())


def as_item(array: Array, value: Any) -> Any:
    if array.dtype.names == NOTHING.names:
        return None
    if array.dtype.names:
        return tuple(np.asarray(part).astype(array.dtype[at])[()] for at, part in enumerate(value))
    return np.asarray(value).astype(array.dtype)[()]


def load(array: Array, index: Any) -> Any:
    return as_item(array, array[_checked(index)])


load_once = load


def store(array: Array, index: Any, value: Any) -> None:
    if array.dtype.names != NOTHING.names:
        array[_checked(index)] = as_item(array, value)


def _checked(index: Any) -> Any:
    if index < 0:
        raise IndexError("a device does not count from the end")
    return index


def row_view(names: tuple[str, ...], writable: int) -> type:
    def field(position: int) -> property:
        def read(row: Any) -> Any:
            column = row._columns[position]
            return load(column, row._index) if isinstance(column, np.ndarray) else column

        def write(row: Any, value: Any) -> None:
            store(row._columns[position], row._index, value)

        return property(read, write if position < writable else None)

    def point_at(row: Any, columns: Any, index: Any) -> None:
        row._columns, row._index = columns, index

    fields = {name: field(position) for position, name in enumerate(names)}
    return type("vertex", (), {"__slots__": ("_columns", "_index"), "__init__": point_at, **fields})
