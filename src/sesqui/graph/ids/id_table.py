"""A table that gives each distinct 64-bit key the next free code.

Look-ups run on all threads and only read; the few keys that they miss are then added on one. Keys that lie close
together index an array directly, and others go through a hash table. The form is chosen anew as the table grows.
"""

from typing import Any

import numpy as np

from sesqui.runtime.arrays import Array, grown
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.errors import InputError
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, prefetch, span
from sesqui.runtime.threads import run_ranges

ABSENT = np.uint32(0xFFFFFFFF)
MOST_CODES = 4_000_000_000
_DIRECT_SLOTS_PER_KEY = 8
_KEYS_AT_A_TIME = 1 << 21
_AHEAD = 16


def mix(key: Any) -> Any:
    """Spread every bit of a 64-bit key over all bits (the SplitMix64 finaliser)."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


def check_code_count(count: int) -> None:
    if count > MOST_CODES:
        raise InputError(f"one rank holds at most {MOST_CODES:,} vertices; use more ranks")


def _home(slots: Array, key: Any) -> Any:
    return (mix(key) << np.uint64(1)) & np.uint64(len(slots) - 1)


def _find_slot(slots: Array, keys: Array, row: Any) -> Any:
    """A slot is two words: the key, and its code plus one. This finds the key's slot or else a free one."""
    prefetch(slots, _home(slots, keys[ahead(row, _AHEAD, len(keys))]))
    slot = _home(slots, keys[row])
    while slots[slot + np.uint64(1)] and slots[slot] != keys[row]:
        slot = (slot + np.uint64(2)) & np.uint64(len(slots) - 1)
    return slot


@kernel
def _look_up_hashed(start: int, stop: int, slots: Array, keys: Array, codes: Array) -> None:
    for row in span(start, stop):
        codes[row] = slots[_find_slot(slots, keys, row) + np.uint64(1)] - np.uint64(1)


@kernel
def _add_hashed(slots: Array, keys: Array, codes: Array, known: Array, count: int) -> int:
    for row in span(0, len(keys)):
        if codes[row] == ABSENT:
            slot = _find_slot(slots, keys, row)
            if not slots[slot + np.uint64(1)]:
                known[count] = slots[slot] = keys[row]
                count += 1
                slots[slot + np.uint64(1)] = count
            codes[row] = slots[slot + np.uint64(1)] - np.uint64(1)
    return count


@kernel
def _rehash(slots: Array, known: Array) -> None:
    for code in range(len(known)):
        prefetch(slots, _home(slots, known[ahead(code, _AHEAD, len(known))]))
        slot = _home(slots, known[code])
        while slots[slot + np.uint64(1)]:
            slot = (slot + np.uint64(2)) & np.uint64(len(slots) - 1)
        slots[slot], slots[slot + np.uint64(1)] = known[code], code + 1


@kernel
def _look_up_direct(start: int, stop: int, direct: Array, base: np.uint64, keys: Array, codes: Array) -> None:
    beyond = np.uint64(len(direct) - 1)  # This last slot is always absent.
    for row in span(start, stop):
        codes[row] = direct[min(keys[row] - base, beyond)]


@kernel
def _add_direct(direct: Array, base: np.uint64, keys: Array, codes: Array, known: Array, count: int) -> int:
    for row in span(0, len(keys)):
        if codes[row] == ABSENT:
            if direct[keys[row] - base] == ABSENT:
                direct[keys[row] - base] = count
                known[count] = keys[row]
                count += 1
            codes[row] = direct[keys[row] - base]
    return count


class KeyTable:
    """Codes for uint64 keys."""

    def __init__(self) -> None:
        self.count = 0
        self._known = np.zeros(0, np.uint64)
        self._range = (2**63, -(2**63))
        self._direct: Array | None = np.full(1, ABSENT)
        self._base = 0
        self._slots = np.zeros(2, np.uint64)

    @property
    def keys(self) -> Array:
        """The key of each code."""
        return self._known[: self.count]

    def codes_in_key_order(self, key_type: type[np.integer[Any]]) -> Array:
        if self._direct is not None and (key_type is np.int64 or self._range[0] >= 0):
            return np.compress(self._direct != ABSENT, self._direct)
        return np.argsort(self.keys.view(key_type)).astype(np.uint32)

    def encode(self, keys: Array) -> Array:
        if len(keys) > _KEYS_AT_A_TIME:  # Room is made for every miss, though many may be the same key.
            return np.concatenate(
                [self.encode(part) for part in np.array_split(keys, len(keys) // _KEYS_AT_A_TIME + 1)]
            )
        codes = self.look_up(keys)
        missed = np.flatnonzero(codes == ABSENT)
        if len(missed):
            codes[missed] = self._add(keys[missed], codes[missed])
        return codes

    def look_up(self, keys: Array) -> Array:
        """The code of each key, or `ABSENT`."""
        codes = np.empty(len(keys), np.uint32)
        if self._direct is None:
            run_ranges(_look_up_hashed, len(keys), self._slots, keys, codes)
        else:
            run_ranges(_look_up_direct, len(keys), self._direct, self._unsigned_base, keys, codes)
        return codes

    @property
    def _unsigned_base(self) -> np.uint64:
        return np.uint64(self._base % 2**64)

    def _add(self, keys: Array, codes: Array) -> Array:
        most = self._make_room(len(keys))
        signed = keys.view(np.int64)
        low, high = self._range = (
            min(self._range[0], int(signed.min())),
            max(self._range[1], int(signed.max())),
        )
        if self._direct is None:
            fits = 4 * most <= len(self._slots)
        else:
            fits = self._base <= low and high - self._base < len(self._direct) - 1
        if not fits and high - low < _DIRECT_SLOTS_PER_KEY * most + 1024:
            margin = (high - low) // 4
            self._base, self._slots = low - margin, np.zeros(2, np.uint64)
            self._direct = np.full(high - self._base + margin + 2, ABSENT)
            self._direct[self.keys - self._unsigned_base] = np.arange(self.count, dtype=np.uint32)
        elif not fits:
            self._grow_slots(most)
        if self._direct is None:
            self.count = _add_hashed(self._slots, keys, codes, self._known, self.count)
        else:
            self.count = _add_direct(self._direct, self._unsigned_base, keys, codes, self._known, self.count)
        return codes

    def _make_room(self, more: int) -> int:
        check_code_count(self.count + more)
        self._known = grown(self._known, self.count + more)
        return self.count + more

    def _grow_slots(self, most: int) -> None:
        self._direct, self._slots = None, np.zeros(1 << (4 * most - 1).bit_length(), np.uint64)
        _rehash(self._slots, self.keys)


def distinct_of(values: Array) -> tuple[Array, Array]:
    """The distinct integers in ascending order, as int64, and where each value stands among them."""
    table = KeyTable()
    codes = table.encode(values.astype(np.int64, copy=False).view(np.uint64))
    order = table.codes_in_key_order(np.int64)
    return take(table.keys.view(np.int64), order), take(inverse(order), codes)
