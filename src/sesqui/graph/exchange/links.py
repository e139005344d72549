"""Lists of vertices that two ranks have agreed on, and the messages that refer to them by position.

A list is cut into blocks, and a message is about one block. A *sync* message carries values, and an *activate* message
names vertices alone. It names them in the smallest way: not at all if it means the whole block, else by a mask or by
positions.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.bitmaps import bitmap_of, flags_of, mask_of
from sesqui.runtime.bulk import take
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import count_bits, span, trailing_zeros

BLOCK = 1 << 16
"""So that a position has 16 bits, and a message a bounded size."""


class Kind(IntEnum):
    SYNC = 0
    ACTIVATE = 1


class Encoding(IntEnum):
    WHOLE = 0
    MASK = 1
    POSITIONS = 2


class Header(NamedTuple):
    kind: int
    encoding: int
    vertices: int
    block: int
    messages: int
    """In the last message to a peer, how many it was sent in this phase. In the others, 0."""


_HEADER_TYPE = np.dtype([("kind", "u2"), ("encoding", "u2"), ("vertices", "u4"), ("block", "u4"), ("messages", "u4")])


@dataclass(frozen=True, eq=False)
class Block:
    peer: int
    number: int
    indices: Array
    """This rank's indices of the vertices, ascending."""
    words: Array
    masks: Array
    """The same, as those words of a bitmap that have a bit set."""


def blocks_of(indices: Array, starts: Array) -> list[Block]:
    """The list for peer r is `indices[starts[r]:starts[r + 1]]`."""
    blocks = []
    for peer in np.flatnonzero(np.diff(starts)).tolist():
        for number, start in enumerate(range(starts[peer], starts[peer + 1], BLOCK)):
            own = indices[start : min(start + BLOCK, starts[peer + 1])].astype(np.uint32)
            firsts = np.flatnonzero(np.diff(own >> 6, prepend=-1))
            blocks.append(Block(peer, number, own, own[firsts] >> 6, np.bitwise_or.reduceat(mask_of(own), firsts)))
    return blocks


@kernel
def _select(words: Array, masks: Array, bitmap: Array, positions: Array) -> int:
    count = passed = 0
    for at in span(0, len(words)):
        word = bitmap[words[at]] & masks[at]
        while word:
            positions[np.uint64(count)] = passed + count_bits(masks[at] & mask_of(trailing_zeros(word)) - np.uint64(1))
            count += 1
            word &= word - np.uint64(1)
        passed += count_bits(masks[at])
    return count


def selected_in(block: Block, bitmap: Array | None) -> Array | None:
    """The positions of the block's vertices that are in the bitmap; None if that is all of them."""
    if bitmap is None:
        return None
    positions = np.empty(len(block.indices), np.uint16)
    count = _select(block.words, block.masks, bitmap, positions)
    return None if count == len(positions) else positions[:count]


def encode(block: Block, positions: Array | None, values: Array | None, messages: int) -> Array:
    """`values` is by this rank's index."""
    indices, parts = block.indices, []
    if positions is None:
        encoding = Encoding.WHOLE
    elif 16 * len(positions) < len(indices):
        encoding, parts = Encoding.POSITIONS, [positions]
    else:
        flags = np.zeros(len(indices), np.bool_)
        flags[positions] = True
        encoding, parts = Encoding.MASK, [bitmap_of(flags)]
    if values is not None:
        parts.insert(0, take(values, indices if positions is None else indices.take(positions)))
    kind, count = Kind.ACTIVATE if values is None else Kind.SYNC, len(indices if positions is None else positions)
    header = np.array([Header(kind, encoding, count, block.number, messages)], _HEADER_TYPE)
    return np.concatenate([part.view(np.uint8) for part in (header, *parts)])


def header_of(message: Array) -> Header:
    return Header(*message[: _HEADER_TYPE.itemsize].view(_HEADER_TYPE)[0].item())


def decode(block: Block, header: Header, message: Array, value_type: np.dtype[Any]) -> tuple[Array, Array]:
    """This rank's indices of the vertices that a message names, and their values."""
    body = message[_HEADER_TYPE.itemsize :]
    if header.kind == Kind.SYNC:
        values, body = (
            body[: header.vertices * value_type.itemsize].view(value_type),
            body[header.vertices * value_type.itemsize :],
        )
    else:
        values = np.empty(header.vertices, value_type)
    if header.encoding == Encoding.WHOLE:
        return block.indices, values
    if header.encoding == Encoding.MASK:
        return block.indices.take(np.flatnonzero(flags_of(body, len(block.indices)))), values
    return block.indices.take(body.view(np.uint16)), values
