"""Finding a large graph's neighbours without waiting for memory.

Each key of an adjacency dict is an object somewhere on the heap, and a Python loop stalls on every one, which takes
longer than counting triangles does. A kernel gets their addresses through Python's stable C interface, prefetches
them, and takes their hashes. Where no two nodes share a hash, the hash tells the node.
"""

import sys
from typing import Any

import numpy as np
from numba import types

from sesqui.graph.ids.id_table import ABSENT, KeyTable
from sesqui.io.objects.networkx_walk import Walk
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, prefetch, span

_LEAST_NODES = 1000
_ROWS_AHEAD = 4
_KEYS_BEHIND = np.uint64(32)
_ONE, _WORD = np.uint64(1), np.uint64(8)
# Offsets in bytes. They only steer prefetches, so a Python with another layout would be slower but as right.
_TABLE_IN_DICT, _TABLE_BYTES, _TYPE_IN_KEY, _VALUE_IN_KEY, _LINE = 32, 384, 8, 24, 64
_PLAINLY_HASHED = {int, str, np.int32, np.int64}  # No Python code runs, which might free the keys that we borrow.

_ADDRESS = types.uint64
_take_gil = types.ExternalFunction("PyGILState_Ensure", types.intc())
_release_gil = types.ExternalFunction("PyGILState_Release", types.void(types.intc))
_list_item = types.ExternalFunction("PyList_GetItem", _ADDRESS(_ADDRESS, types.uint64))
_size = types.ExternalFunction("PyDict_Size", types.int64(_ADDRESS))
_next_key = types.ExternalFunction("PyDict_Next", types.intc(_ADDRESS, _ADDRESS, _ADDRESS, _ADDRESS))
_copy = types.ExternalFunction("memcpy", _ADDRESS(_ADDRESS, _ADDRESS, types.uint64))
_hash = types.ExternalFunction("PyObject_Hash", types.uint64(_ADDRESS))


def _prefetch_at(words: Array, address: Any, offset: int) -> None:
    prefetch(words, (address + np.uint64(offset) - words.ctypes.data) // _WORD)


def _prefetch_rows(rows: np.uint64, at: Any, row_count: int, scratch: Array) -> None:
    """A later dict, and the table of a nearer one."""
    _prefetch_at(scratch, _list_item(rows, ahead(at, 2 * _ROWS_AHEAD, row_count)), _TABLE_IN_DICT)
    _copy(scratch.ctypes.data, _list_item(rows, ahead(at, _ROWS_AHEAD, row_count)) + np.uint64(_TABLE_IN_DICT), _WORD)
    for offset in range(0, _TABLE_BYTES, _LINE):
        _prefetch_at(scratch, scratch[0], offset)


@kernel
def _count_keys(rows: np.uint64, row_count: int) -> int:
    state, count = _take_gil(), 0
    for at in span(0, row_count):
        count += _size(_list_item(rows, at))
    _release_gil(state)
    return count


@kernel
def _hash_keys(rows: np.uint64, cursor: Array, hashes: Array, stops: Array) -> None:
    """Hash the keys of the dicts in the list at address `rows`. A slot of `hashes` first holds the key's address."""
    state, count, room = _take_gil(), np.uint64(0), np.uint64(len(hashes))
    for at in span(0, len(stops)):
        _prefetch_rows(rows, at, len(stops), cursor)
        row, cursor[0] = _list_item(rows, at), 0
        while count < room and _next_key(row, cursor.ctypes.data, hashes.ctypes.data + _WORD * count, np.uint64(0)):
            _prefetch_at(hashes, hashes[count], _TYPE_IN_KEY)
            _prefetch_at(hashes, hashes[count], _VALUE_IN_KEY)
            if count >= _KEYS_BEHIND:
                hashes[count - _KEYS_BEHIND] = _hash(hashes[count - _KEYS_BEHIND])
            count += _ONE
        stops[at] = count
    for at in span(count - min(count, _KEYS_BEHIND), count):
        hashes[at] = _hash(hashes[at])
    _release_gil(state)


def _hashes_of(rows: list[dict[Any, Any]]) -> tuple[Array, Array]:
    """And where those of each row stop."""
    address = np.uint64(id(rows))
    hashes, stops = np.empty(_count_keys(address, len(rows)), np.uint64), np.empty(len(rows), np.uint64)
    _hash_keys(address, np.zeros(1, np.uint64), hashes, stops)
    return hashes[: stops[-1]], stops


@kernel
def _keep_once(stops: Array, is_directed: bool, src: Array, dst: Array, is_kept: Array) -> int:
    """`dst` comes with every row's entries. Those that are kept close up; returns how many."""
    count = start = np.uint64(0)
    for row in span(0, len(stops)):
        for entry in span(start, stops[row]):
            is_kept[entry] = is_directed | (row <= dst[entry])
            src[count], dst[count] = row, dst[entry]
            count += np.uint64(is_kept[entry])
        start = stops[row]
    return int(count)


class CompiledWalk(Walk):
    """Small graphs, other kinds of node, and nodes that share a hash take the plain walk."""

    def _ends(self) -> tuple[Array, Array, Array]:
        is_supported = sys.implementation.name == "cpython" and sys.hash_info.width == 64
        if not (is_supported and len(self.nodes) >= _LEAST_NODES and set(map(type, self.nodes)) <= _PLAINLY_HASHED):
            return super()._ends()
        table = KeyTable()
        table.encode(_hashes_of([self._adjacency])[0])
        if table.count < len(self.nodes):
            return super()._ends()
        hashes, stops = _hashes_of(self._rows)
        dst = table.look_up(hashes)
        if dst.max(initial=0) == ABSENT:
            raise NotImplementedError("a neighbour is not among the graph's nodes")
        src, is_kept = np.empty_like(dst), np.empty(len(dst), np.bool_)
        count = _keep_once(stops, bool(self._is_directed), src, dst, is_kept)
        return src[:count], dst[:count], is_kept
