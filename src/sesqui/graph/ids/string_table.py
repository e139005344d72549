"""A table that gives each distinct string the next free code.

A slot holds 32 bits of a string's hash above its code plus one. The hash also picks the slot, highest bits first,
so the table grows in one sequential pass. Look-ups run on all threads, in stages, so that each can prefetch.
"""

from typing import Any

import numpy as np

from sesqui.graph.ids.id_table import ABSENT, check_code_count, mix
from sesqui.graph.ids.strings import Strings, bounds_of, copy_string, prefetch_strings, word_at
from sesqui.runtime.arrays import Array, grown
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, load_word, prefetch, span
from sesqui.runtime.threads import run_ranges, thread_count

_AHEAD = 24
_HALF = np.uint64(32)
_ROWS_PER_THREAD = 1 << 16


def _hash(strings: Strings, row: Any) -> np.uint32:
    first, length = bounds_of(strings, row)
    key = np.uint64(length) * np.uint64(0x9E3779B97F4A7C15)
    if length < 8:
        return np.uint32(mix(key ^ word_at(strings.data, first, first + length) if length else key) >> _HALF)
    for at in range(first, first + length - 8, 8):
        key = (key ^ load_word(strings.data, at)) * np.uint64(0xBF58476D1CE4E5B9)
        key ^= key >> np.uint64(29)
    return np.uint32(mix(key ^ load_word(strings.data, first + length - 8)) >> _HALF)


def _are_equal(strings: Strings, row: Any, stored: Strings, code: Any) -> bool:
    (first, length), (other, other_length) = bounds_of(strings, row), bounds_of(stored, code)
    if length != other_length or not length:
        return bool(length == other_length)
    if length < 8:
        return bool(word_at(strings.data, first, first + length) == word_at(stored.data, other, other + length))
    differs = load_word(strings.data, first + length - 8) ^ load_word(stored.data, other + length - 8)
    for at in range(0, length - 8, 8):
        differs |= load_word(strings.data, first + at) ^ load_word(stored.data, other + at)
    return not differs


def _home(slots: Array, key: Any) -> Any:
    return np.uint64(key) * np.uint64(len(slots)) >> _HALF


def _after(slots: Array, slot: Any) -> Any:
    return (slot + np.uint64(1)) & np.uint64(len(slots) - 1)


def _code_in(entry: Any) -> np.uint32:
    """`ABSENT` for a free slot."""
    return np.uint32(entry - np.uint64(1))


@kernel
def _look_up(start: int, stop: int, slots: Array, stored: Strings, strings: Strings, keys: Array, codes: Array) -> None:
    """It tries only the first string with the same hash, and leaves any other to `_add`."""
    for row in span(start, stop):
        keys[row] = _hash(strings, row)
    for row in span(start, stop):
        prefetch(slots, _home(slots, keys[ahead(row, _AHEAD, stop)]))
        slot = _home(slots, keys[row])
        while slots[slot] and slots[slot] >> _HALF != keys[row]:
            slot = _after(slots, slot)
        codes[row] = _code_in(slots[slot])
    for row in span(start, stop):
        prefetch_strings(stored, codes, row, stop)
        if codes[row] != ABSENT and not _are_equal(strings, row, stored, codes[row]):
            codes[row] = ABSENT


@kernel
def _add(rows: Array, slots: Array, stored: Strings, strings: Strings, keys: Array, codes: Array, count: int) -> int:
    for at in span(0, len(rows)):
        prefetch(slots, _home(slots, keys[np.uint64(rows[ahead(at, _AHEAD, len(rows))])]))
        row = np.uint64(rows[at])
        slot = _home(slots, keys[row])
        while slots[slot]:
            if slots[slot] >> _HALF == keys[row] and _are_equal(strings, row, stored, _code_in(slots[slot])):
                break
            slot = _after(slots, slot)
        if not slots[slot]:
            end = stored.offsets[count]
            count += 1
            stored.offsets[count] = end + copy_string(strings, row, stored.data, end)
            slots[slot] = np.uint64(keys[row]) << _HALF | np.uint64(count)
        codes[row] = _code_in(slots[slot])
    return count


@kernel
def _rehash(old: Array, slots: Array) -> None:
    for entry in old:
        if entry:
            slot = _home(slots, entry >> _HALF)
            while slots[slot]:
                slot = _after(slots, slot)
            slots[slot] = entry


class StringTable:
    def __init__(self) -> None:
        self.count = 0
        self._slots = np.zeros(2, np.uint64)
        self._stored = Strings(np.zeros(2, np.int64), np.zeros(0, np.uint8))

    @property
    def strings(self) -> Strings:
        """The string of each code."""
        offsets = self._stored.offsets[: self.count + 1]
        return Strings(offsets, self._stored.data[: offsets[-1]])

    def encode(self, strings: Strings) -> Array:
        codes = np.empty(len(strings.offsets) - 1, np.uint32)
        step = _ROWS_PER_THREAD * thread_count()  # So that adding finds the slots in the cache.
        for start in range(0, len(codes), step):
            self._encode(Strings(strings.offsets[start : start + step + 1], strings.data), codes[start : start + step])
        return codes

    def _encode(self, strings: Strings, codes: Array) -> None:
        keys = np.empty(len(codes), np.uint32)
        run_ranges(_look_up, len(codes), self._slots, self._stored, strings, keys, codes)
        if len(missed := np.flatnonzero(codes == ABSENT)):
            self._make_room(len(missed), int(strings.offsets[-1] - strings.offsets[0]))
            self.count = _add(missed, self._slots, self._stored, strings, keys, codes, self.count)

    def _make_room(self, more: int, more_bytes: int) -> None:
        check_code_count(most := self.count + more)
        if (wanted := min(1 << (most * 5 // 3).bit_length(), 1 << 32)) > len(self._slots):
            old, self._slots = self._slots, np.zeros(wanted, np.uint64)
            _rehash(old, self._slots)
        offsets, data = self._stored
        self._stored = Strings(grown(offsets, most + 1), grown(data, int(offsets[self.count]) + more_bytes))
