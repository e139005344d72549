"""Kernels for rounds in which much of the graph is active. Each takes a range of vertices that starts a word."""

from typing import Any, NamedTuple

import numpy as np

from sesqui.graph.adjacency import Rows
from sesqui.graph.block import FIRST_SOURCES
from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import has_bit, mask_of, set_bit
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import ahead, as_item, load, on_stack, prefetch, span, store, trailing_zeros
from sesqui.vertex.steps import (
    ANY_WILL_DO,
    PRIORITISED,
    Inbox,
    apply,
    apply_total,
    can_matter,
    combine,
    contribution,
    degree_of,
    deliver,
    scatter,
    vertex_at,
)

_ONE = np.uint64(1)
_BYTES_TO_BITS = np.uint64(0x0102040810204080)
_LINE = 16  # Edges in a cache line.


class DenseFrontier(NamedTuple):
    active: Array
    """A bitmap."""
    messages: Array
    """By vertex; set only for the active ones."""


def lowest_vertex(word_index: Any, word: Any) -> np.uint64:
    return np.uint64(word_index << np.uint64(6) | np.uint64(trailing_zeros(word)))


def offer(inbox: Inbox, target: Any, value: Any) -> None:
    if can_matter(inbox, target, value):
        deliver(inbox, target, value)


@kernel
def pull(
    start: int,
    stop: int,
    rows: Rows,
    first: tuple[Array, Array],
    frontier: DenseFrontier,
    inbox: Inbox,
    runs: Array,
) -> None:
    """Each open vertex looks among its sources for active ones, and stops at the first if any will do."""
    run = on_stack(runs[0])
    first_sources, targets = first
    for word_index in span(start >> 6, stop + 63 >> 6):
        seeking = inbox.open[word_index] & targets[word_index]
        if ANY_WILL_DO:
            for tried in range(FIRST_SOURCES):
                found, word = np.uint64(0), seeking
                while word:
                    target = lowest_vertex(word_index, word)
                    word &= word - _ONE
                    found |= mask_of(target) * np.uint64(has_bit(frontier.active, first_sources[tried, target]))
                inbox.touched[word_index] |= found
                seeking &= ~found
                while found:
                    target = lowest_vertex(word_index, found)
                    found &= found - _ONE
                    message = load(frontier.messages, first_sources[tried, target])
                    value = contribution(message, rows.weights, rows.offsets[target] + tried, inbox.totals, run)
                    store(inbox.totals, target, value)
            word = seeking
            while word:
                prefetch(rows.neighbours, rows.offsets[lowest_vertex(word_index, word)] + FIRST_SOURCES)
                word &= word - _ONE
        while seeking:
            target = lowest_vertex(word_index, seeking)
            seeking &= seeking - _ONE
            for edge in span(rows.offsets[target] + FIRST_SOURCES * ANY_WILL_DO, rows.offsets[target + _ONE]):
                source = rows.neighbours[edge]
                if has_bit(frontier.active, source):
                    message = load(frontier.messages, source)
                    offer(inbox, target, contribution(message, rows.weights, edge, inbox.totals, run))
                    if ANY_WILL_DO:
                        break


@kernel
def push_any(
    start: int, stop: int, step: int, rows: Rows, frontier: DenseFrontier, reached: Array, totals: Array, runs: Array
) -> None:
    """Where any contribution will do, threads may overwrite each other's. `reached` is a bitmap, or a byte each."""
    run, words = on_stack(runs[0]), len(frontier.active)
    for word_index in range(start >> 6, stop + 63 >> 6, step):
        soon, later = ahead(word_index, 8 * step, words), ahead(word_index, 16 * step, words)
        if frontier.active[later]:
            prefetch(rows.offsets, lowest_vertex(later, frontier.active[later]))
        if frontier.active[soon]:
            first = rows.offsets[lowest_vertex(soon, frontier.active[soon])]
            prefetch(rows.neighbours, first)
            prefetch(rows.neighbours, first + _LINE)
        word = frontier.active[word_index]
        while word:
            source = lowest_vertex(np.uint64(word_index), word)
            word &= word - _ONE
            message = load(frontier.messages, source)
            for edge in span(rows.offsets[source], rows.offsets[source + _ONE]):
                target = rows.neighbours[edge]
                if reached.itemsize == 1:
                    reached[target] = 1
                else:
                    set_bit(reached, target)
                store(totals, target, contribution(message, rows.weights, edge, totals, run))


@kernel
def touch_flagged(start: int, stop: int, flags: Array, touched: Array, is_open: Array) -> None:
    """Move the bytes that `push_any` has set, here seen as words, into the bitmap."""
    for word_index in span(start >> 6, stop + 63 >> 6):
        word = np.uint64(0)
        for part in span(0, 8):
            eight = word_index * np.uint64(8) + part
            word |= (flags[eight] * _BYTES_TO_BITS >> np.uint64(56)) << part * np.uint64(8)
            flags[eight] = 0
        touched[word_index] |= word & is_open[word_index]


@kernel
def pull_all(
    start: int, stop: int, values: Array, scratch: Array, rows: Rows, frontier: DenseFrontier, inbox: Inbox, runs: Array
) -> None:
    """Give the combiner the whole neighbourhood of each vertex that is active or has an active source."""
    run = on_stack(runs[0])
    for target in span(start, stop):
        first, last = rows.offsets[target], rows.offsets[target + _ONE]
        edge = last if has_bit(frontier.active, target) else first
        has_changed = edge > first
        while edge < last and not has_changed:
            has_changed = has_bit(frontier.active, rows.neighbours[np.uint64(edge)])
            edge += 1
        if has_changed:
            for at in span(first, last):
                message = load(frontier.messages, rows.neighbours[at])
                store(values, at - np.uint64(first), contribution(message, rows.weights, at, values, run))
            store(inbox.totals, target, combine(values[: last - first], load(frontier.messages, target), scratch))
            set_bit(inbox.touched, target)


@kernel
def pull_and_apply(
    start: int, stop: int, columns: Any, totals: Array, messages: Array, runs: Array, rows: Rows
) -> None:
    """Like `apply_all`, but each vertex first adds to its total what its sources have sent by now."""
    run = on_stack(runs[0])
    for target in span(start, stop):
        total = load(totals, target - np.uint64(start))
        for edge in span(rows.offsets[target], rows.offsets[target + _ONE]):
            value = contribution(load(messages, rows.neighbours[edge]), rows.weights, edge, totals, run)
            total = as_item(totals, combine(total, value))
        vertex = vertex_at(columns, target)
        apply(vertex, total, run)
        store(messages, target, scatter(vertex, run))
    runs[0] = run


@kernel
def apply_all(start: int, stop: int, columns: Any, totals: Array, messages: Array, runs: Array) -> None:
    """Apply and scatter on every vertex. `totals` starts at vertex `start`."""
    run = on_stack(runs[0])
    for index in span(start, stop):
        vertex = vertex_at(columns, index)
        apply(vertex, load(totals, index - np.uint64(start)), run)
        store(messages, index, scatter(vertex, run))
    runs[0] = run


@kernel
def apply_touched(
    start: int, stop: int, columns: Any, offsets: Array, inbox: Inbox, frontier: DenseFrontier, runs: Array
) -> tuple[int, int]:
    """Apply the totals and fill the next frontier. Returns its vertices and edges."""
    run = on_stack(runs[0])
    vertices = edges = 0
    for word_index in span(start >> 6, stop + 63 >> 6):
        word, active = inbox.touched[word_index], np.uint64(0)
        inbox.touched[word_index] = 0
        while word:
            index = lowest_vertex(word_index, word)
            word &= word - _ONE
            vertex = vertex_at(columns, index)
            if apply_total(vertex, index, inbox, run):
                active |= mask_of(index)
                vertices += 1
                edges += degree_of(offsets, index)
                if not PRIORITISED:
                    store(frontier.messages, index, scatter(vertex, run))
        frontier.active[word_index] = active
    runs[0] = run
    return vertices, edges
