"""Gathering and sorting many strings on all threads. Arrow's own kernels wait for every cache miss in turn."""

from typing import Any, NamedTuple

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, count_bits, load_word, prefetch, span
from sesqui.runtime.threads import run_ranges, run_tasks

_AHEAD = 12
_KEY_BYTES = 7  # The eighth byte of a key is how many bytes are left, up to 8.
_FEW = 24
_WORK_PER_TASK = 1 << 21


class Strings(NamedTuple):
    """Strings laid out as Arrow's large_string."""

    offsets: Array
    data: Array


def bounds_of(strings: Strings, row: Any) -> tuple[Any, Any]:
    """Where a string starts, and its length."""
    first = strings.offsets[np.uint64(row)]
    return first, strings.offsets[np.uint64(row) + np.uint64(1)] - first


def word_at(data: Array, at: int, stop: int) -> np.uint64:
    """Up to eight bytes from `at` on, and zeros in place of those from `stop` on. `at` is below `stop`."""
    if at + 8 <= len(data):
        return load_word(data, at) & (~np.uint64(0) >> np.uint64(8 * max(0, at + 8 - stop)))
    word = np.uint64(0)
    for byte in range(at, stop):
        word |= np.uint64(data[byte]) << np.uint64(8 * (byte - at))
    return word


def copy_string(strings: Strings, row: Any, target: Array, at: Any) -> Any:
    first, length = bounds_of(strings, row)
    for byte in span(0, length):
        target[np.uint64(at) + byte] = strings.data[np.uint64(first) + byte]
    return length


def prefetch_strings(strings: Strings, rows: Array, at: Any, stop: Any, depth: int = 0) -> None:
    """For a loop over `rows`: first a later string's offset, then a nearer one's bytes. A row may be out of bounds."""
    prefetch(strings.offsets, rows[ahead(at, 2 * _AHEAD, stop)])
    near = min(np.uint64(rows[ahead(at, _AHEAD, stop)]), np.uint64(len(strings.offsets) - 2))
    prefetch(strings.data, strings.offsets[near] + depth)
    prefetch(strings.data, strings.offsets[near + np.uint64(1)] - 1)


@kernel
def _measure(start: int, stop: int, strings: Strings, rows: Array, lengths: Array) -> None:
    for at in span(start, stop):
        prefetch(strings.offsets, rows[ahead(at, 4 * _AHEAD, stop)])
        lengths[at] = bounds_of(strings, rows[at])[1]


@kernel
def _gather(start: int, stop: int, strings: Strings, rows: Array, taken: Strings) -> None:
    for at in span(start, stop):
        prefetch_strings(strings, rows, at, stop)
        copy_string(strings, rows[at], taken.data, taken.offsets[at])


def take_strings(strings: Strings, rows: Array) -> Strings:
    """`rows` are uint32, and in bounds."""
    offsets = np.zeros(len(rows) + 1, np.int64)
    run_ranges(_measure, len(rows), strings, rows, offsets[1:])
    taken = Strings(np.cumsum(offsets, out=offsets), np.empty(offsets[-1], np.uint8))
    run_ranges(_gather, len(rows), strings, rows, taken)
    return taken


class _Keyed(NamedTuple):
    rows: Array
    keys: Array


def _key(strings: Strings, row: Any, depth: int) -> Any:
    """The bytes from `depth` on, as a number that sorts as they do."""
    first, length = bounds_of(strings, row)
    if length <= depth:
        return np.uint64(0)
    word, key = word_at(strings.data, first + depth, first + length), np.uint64(min(length - depth, 8))
    for byte in range(_KEY_BYTES):
        key |= (word >> np.uint64(8 * byte) & np.uint64(0xFF)) << np.uint64(56 - 8 * byte)
    return key


def _goes_on(key: Any) -> bool:
    return bool(key & np.uint64(0xFF) > _KEY_BYTES)


@kernel
def _load_keys(start: int, stop: int, strings: Strings, items: _Keyed, depth: int) -> None:
    for at in span(start, stop):
        prefetch_strings(strings, items.rows, at, len(items.rows), depth)
        items.keys[at] = _key(strings, items.rows[at], depth)


def _push(stack: Array, count: int, start: Any, stop: Any, depth: int) -> int:
    stack[count, 0], stack[count, 1], stack[count, 2] = start, stop, depth
    return count + 1


def _insertion_sort(items: _Keyed, start: int, stop: int) -> None:
    for at in range(start + 1, stop):
        key, row, place = items.keys[np.uint64(at)], items.rows[np.uint64(at)], at
        while place > start and items.keys[np.uint64(place - 1)] > key:
            items.keys[np.uint64(place)] = items.keys[np.uint64(place - 1)]
            items.rows[np.uint64(place)] = items.rows[np.uint64(place - 1)]
            place -= 1
        items.keys[np.uint64(place)], items.rows[np.uint64(place)] = key, row


def _deal(items: _Keyed, spare: _Keyed, start: int, stop: int, shift: Any, ends: Array) -> None:
    """Sort by the eight bits from `shift` up."""
    for digit in span(0, 256):
        ends[digit] = 0
    for at in span(start, stop):
        ends[items.keys[at] >> shift & np.uint64(0xFF)] += 1
    total = start
    for digit in span(0, 256):
        ends[digit], total = total, total + ends[digit]
    for at in span(start, stop):
        digit = items.keys[at] >> shift & np.uint64(0xFF)
        place = np.uint64(ends[digit])
        spare.keys[place], spare.rows[place] = items.keys[at], items.rows[at]
        ends[digit] += 1
    for at in span(start, stop):
        items.keys[at], items.rows[at] = spare.keys[at], spare.rows[at]


@kernel
def _refine(strings: Strings, items: _Keyed, spare: _Keyed, stack: Array, ends: Array) -> int:
    """Sort the range on the stack for a while, highest bits first, and return how many ranges are left on it."""
    count, work = 1, 0
    while count and work < _WORK_PER_TASK and count + 256 <= len(stack):
        count -= 1
        start, stop, depth = stack[count, 0], stack[count, 1], stack[count, 2]
        work += stop - start
        differing = np.uint64(0)
        for at in span(start, stop):
            differing |= items.keys[at] ^ items.keys[np.uint64(start)]
        if not differing:
            if _goes_on(items.keys[start]):
                _load_keys(start, stop, strings, items, depth + _KEY_BYTES)
                count = _push(stack, count, start, stop, depth + _KEY_BYTES)
        elif stop - start <= _FEW:
            _insertion_sort(items, start, stop)
            first = start
            for last in range(start + 1, stop + 1):
                if last == stop or items.keys[np.uint64(last)] != items.keys[np.uint64(first)]:
                    count, first = _push(stack, count, first, last, depth) if last - first > 1 else count, last
        else:
            for step in range(6):
                differing |= differing >> np.uint64(1 << step)
            _deal(items, spare, start, stop, np.uint64(max(count_bits(differing), 8) - 8), ends)
            for digit in range(255, -1, -1):
                first = ends[digit - 1] if digit else start
                count = _push(stack, count, first, ends[digit], depth) if ends[digit] - first > 1 else count
    return count


def string_order(strings: Strings) -> Array:
    """The rows, as uint32, in ascending order of their bytes."""
    size = len(strings.offsets) - 1
    items = _Keyed(np.arange(size, dtype=np.uint32), np.empty(size, np.uint64))
    spare = _Keyed(np.empty(size, np.uint32), np.empty(size, np.uint64))
    run_ranges(_load_keys, size, strings, items, 0)

    def refine(unsorted: Array) -> list[Array]:
        stack = np.empty((1 << 12, 3), np.int64)
        stack[0] = unsorted
        return list(stack[: _refine(strings, items, spare, stack, np.empty(256, np.int64))].copy())

    pending = [np.array([0, size, 0])] if size > 1 else []
    while pending:
        pending = [unsorted for left in run_tasks(refine, pending) for unsorted in left]
    return items.rows
