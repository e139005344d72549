"""Users' ids, and the small integers that stand for them.

An *id* is the user's. A *code* is given to an id when this rank first meets it. A *number* is an id's position in
the ascending order of all ids. An *index* is a vertex's position in a shard.
"""

import re
from bisect import bisect_left
from collections.abc import Set
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesqui.graph.ids.id_table import KeyTable
from sesqui.graph.ids.string_table import StringTable
from sesqui.graph.ids.strings import Strings, string_order, take_strings
from sesqui.io.arrow import as_arrow, as_numpy, as_strings, string_parts
from sesqui.io.source import EdgeSource
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.errors import InputError

_FEW_IDS = 64
_STRINGS_WORTH_A_KERNEL = 1 << 17
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")


class Trait(Enum):
    """What some ids show about the type that all of them need."""

    NEGATIVE = auto()
    UNSIGNED = auto()
    ABOVE_INT64 = auto()
    STRING = auto()


def _traits_of(ids: pa.Array) -> set[Trait]:
    if ids.type == pa.large_string():
        return {Trait.STRING}
    top_bit = len(ids) > 0 and as_numpy(ids).view(np.int64).min() < 0
    if ids.type == pa.int64():
        return {Trait.NEGATIVE} if top_bit else set()
    return {Trait.UNSIGNED, Trait.ABOVE_INT64} if top_bit else {Trait.UNSIGNED}


def _strings_of(ids: pa.Array) -> Strings:
    """Read-only whatever their origin, so that each kernel is compiled once."""
    strings = Strings(*string_parts(ids))
    strings.offsets.flags.writeable = strings.data.flags.writeable = False
    return strings


class IdCoder:
    """Gives codes to the ids of one source as its batches arrive. A code never changes, though the type may."""

    def __init__(self, source: EdgeSource) -> None:
        self._source = source
        self._table: KeyTable | StringTable = KeyTable()
        self.traits: set[Trait] = set()
        self.type = pa.int64()

    def __len__(self) -> int:
        return self._table.count

    def fresh(self) -> "IdCoder":
        """An empty coder for ids of the same type."""
        coder = IdCoder(self._source)
        coder.admit(self.traits)
        return coder

    def encode(self, ids: pa.Array) -> Array:
        if not len(ids):
            return np.empty(0, np.uint32)
        self.admit(_traits_of(ids))
        if isinstance(self._table, StringTable):
            return self._table.encode(_strings_of(ids.cast(pa.large_string())))
        return self._table.encode(as_numpy(ids).view(np.uint64))

    def admit(self, traits: Set[Trait]) -> None:
        """Widen the type of the ids so that it also holds ids with these traits."""
        self.traits |= traits
        if isinstance(self._table, StringTable):
            return
        fits_no_integer = {Trait.NEGATIVE, Trait.ABOVE_INT64} <= self.traits
        if fits_no_integer and not self._source.ids_are_text:
            raise InputError(f"{self._source.name}: no integer type holds both negative ids and ids from 2^63 up")
        if fits_no_integer or Trait.STRING in self.traits:
            so_far = self._ids_by_code()
            self._table, self.type = StringTable(), pa.large_string()
            self.encode(so_far)
        else:
            unsigned = Trait.UNSIGNED in self.traits and Trait.NEGATIVE not in self.traits
            self.type = pa.uint64() if unsigned else pa.int64()

    def _ids_by_code(self) -> pa.Array:
        if isinstance(self._table, StringTable):
            return as_strings(*self._table.strings)
        return as_arrow(self._table.keys).view(self.type)

    def in_order(self) -> tuple[pa.Array, Array]:
        """The ids in ascending order, and the code of each."""
        ids = self._ids_by_code()
        if isinstance(self._table, StringTable):
            codes = order_of(ids).astype(np.uint32, copy=False)
        else:
            codes = self._table.codes_in_key_order(np.int64 if self.type == pa.int64() else np.uint64)
        return take_ids(ids, codes), codes


def type_name(ids: pa.Array) -> str:
    return "string" if ids.type == pa.large_string() else str(ids.type)


def order_of(ids: pa.Array) -> Array:
    """The positions that put `ids` in ascending order."""
    if ids.type == pa.large_string() and len(ids) >= _STRINGS_WORTH_A_KERNEL:
        return string_order(_strings_of(ids))
    return as_numpy(pc.sort_indices(ids)).view(np.int64)


def take_ids(ids: pa.Array, positions: Array) -> pa.Array:
    """The ids at these positions, and null for -1."""
    valid = positions >= 0 if positions.dtype.kind == "i" and positions.min(initial=0) < 0 else None
    if ids.type == pa.large_string():
        if valid is not None or len(positions) < _STRINGS_WORTH_A_KERNEL:
            return ids.take(as_arrow(positions, valid))
        return as_strings(*take_strings(_strings_of(ids), positions.astype(np.uint32, copy=False)))
    values = as_numpy(ids)
    return as_arrow(take(values, positions) if len(ids) else np.zeros(len(positions), values.dtype), valid)


def positions_in(ordered: pa.Array, wanted: pa.Array) -> Array:
    """Where each wanted id stands in the ascending ids `ordered`, or -1.

    An integer and its plain digits name the same vertex, so that an id can come from a command line.
    """
    if wanted.type != ordered.type:
        wanted = _cast_or_null(wanted.cast(pa.large_string()), ordered.type)
    if len(wanted) <= _FEW_IDS:
        return np.array([_position_of(ordered, one) for one in wanted.to_pylist()], np.int64)
    found = pc.index_in(wanted, ordered).cast(pa.int64())
    return as_numpy(pc.coalesce(found, as_arrow(np.full(len(wanted), -1))))


def lower_bound(ordered: pa.Array, wanted: int | str) -> int:
    return bisect_left(ordered, wanted, key=lambda held: held.as_py())


def _position_of(ordered: pa.Array, wanted: int | str | None) -> int:
    if wanted is None:
        return -1
    position = lower_bound(ordered, wanted)
    return position if position < len(ordered) and ordered[position].as_py() == wanted else -1


def _cast_or_null(texts: pa.Array, id_type: pa.DataType) -> pa.Array:
    if id_type == pa.large_string():
        return texts
    limits = np.iinfo(np.int64 if id_type == pa.int64() else np.uint64)
    numbers = [int(text) if _PLAIN_INTEGER.fullmatch(text) else None for text in texts.to_pylist()]
    valid = [number is not None and limits.min <= number <= limits.max for number in numbers]
    held = [number if fits else 0 for number, fits in zip(numbers, valid, strict=True)]
    return as_arrow(np.array(held, limits.dtype), np.array(valid, np.bool_))
