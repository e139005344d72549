"""What a device kernel can be given, and its form on the way: a flat list of 64-bit words.

Numba would look at the type of each array in each launch, pass seven words for it, and copy it there and back if it
were on the host. Here a kernel is compiled for one layout of arguments, an array is one word, and one on the host is
refused. So a kernel cannot ask an array for its length.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sesqui.runtime.arrays import NOTHING, Array
from sesqui.runtime.cuda.memory import Buffer


class Record:
    """A record that travels anew with each launch. Every thread has a private copy, which it may change."""

    def __init__(self, array: Array) -> None:
        """`array` holds the one record, in whole words."""
        self.array, self.words = array, array.view(np.int64)


def as_argument(item: Any) -> Any:
    """An item of an array, as `load` gives it."""
    if item.dtype == NOTHING:
        return None
    return tuple(item[name] for name in item.dtype.names) if item.dtype.names else item


class Kind(IntEnum):
    BUFFER = 0
    RECORD = 1
    NUMBER = 2


class Leaf(NamedTuple):
    kind: Kind
    dtype: np.dtype[Any]

    def words(self) -> range:
        return range(1 if self.kind == Kind.BUFFER else -(-self.dtype.itemsize // 8))


class Group(NamedTuple):
    kind: type
    """`tuple`, or a named one."""
    members: tuple["Layout", ...]


Layout: TypeAlias = Leaf | Group | None
_INTEGER = Leaf(Kind.NUMBER, np.dtype(np.int64))


def flattened(argument: Any, words: list[int], records: list[tuple[int, Record]]) -> Layout:
    """Append the argument's words, and note where those of each `Record` begin."""
    if type(argument) is Buffer:
        words.append(argument.address)
        return Leaf(Kind.BUFFER, argument.dtype)
    if isinstance(argument, tuple):
        return Group(type(argument), tuple([flattened(member, words, records) for member in argument]))
    if type(argument) is Record:
        records.append((len(words), argument))
        words += argument.words.tolist()
        return Leaf(Kind.RECORD, argument.array.dtype)
    if type(argument) is int:
        words.append(argument)
        return _INTEGER
    if isinstance(argument, float | np.number | np.bool_):
        number = np.asarray(argument)
        words.append(int.from_bytes(number.tobytes(), "little", signed=True))
        return Leaf(Kind.NUMBER, number.dtype)
    if argument is not None:
        raise TypeError(f"a device kernel takes buffers, records, numbers and tuples, not {type(argument).__name__}")
    return None


def leaves_of(layout: Layout) -> Iterator[Leaf]:
    if isinstance(layout, Leaf):
        yield layout
    elif layout is not None:
        for member in layout.members:
            yield from leaves_of(member)
