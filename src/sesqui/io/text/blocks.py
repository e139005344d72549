"""Cutting a text file into blocks of whole rows, and finding a rank's rows without reading the others'."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sesqui.io.places.input_file import InputFile, Portion
from sesqui.io.text import tokenizer
from sesqui.io.text.rows import SPACES, Row, split_rows
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError

BLOCK_BYTES = 4 << 20
LONGEST_ROW = 16 << 20
_FIRST_WINDOW = 1 << 16
_GOLDEN_RATIO = 0.6180339887498949


class Block(NamedTuple):
    """`size` bytes of rows from `offset` in the decompressed file. Line ends pad them, for the kernels."""

    buffer: bytearray
    size: int
    offset: int

    @property
    def data(self) -> Array:
        return np.frombuffer(self.buffer, np.uint8)

    def holds(self, byte: bytes) -> bool:
        return self.buffer.find(byte, 0, self.size) >= 0

    def count_lines(self) -> int:
        """CRLF ends one line, and the last needs no end."""
        return tokenizer.count_lines(self.data, self.size) + (self.buffer[self.size - 1] not in b"\r\n")

    def rows(self, separator: str) -> Iterator[Row]:
        return split_rows(bytes(self.buffer[: self.size]), separator)


def _line_number(file: InputFile, offset: int) -> int:
    """The line, from 1, of the byte at `offset`. It reads all that comes before, so only messages ask."""
    line, last = 1, b""
    with file.open() as stream:
        while offset > 0 and (data := stream.read(min(offset, BLOCK_BYTES))):
            line += data.count(b"\n") - (last == b"\r" and data.startswith(b"\n"))
            if b"\r" in data:
                line += data.count(b"\r") - data.count(b"\r\n")
            offset, last = offset - len(data), data[-1:]
    return line


def error_at(file: InputFile, offset: int, cause: str) -> InputError:
    return InputError(f"{file.path}, line {_line_number(file, offset)}: {cause}")


def _too_long(file: InputFile, offset: int, longest: int = LONGEST_ROW) -> InputError:
    return error_at(file, offset, f"the row is over {longest >> 20} MiB, or a quote in it never closes")


def read_blocks(file: InputFile, portion: Portion, start: int, separator: str) -> Iterator[Block]:
    """The rows from `start` on that belong to `portion`."""
    if file.is_sequential:
        yield from (block for block, is_mine in walk_blocks(file, portion, start, separator) if is_mine)
    else:
        first, stop = (_row_start(file, offset, start, separator) for offset in portion[:2])
        yield from _blocks(file, first, stop, separator, LONGEST_ROW)


def walk_blocks(
    file: InputFile, portion: Portion, start: int, separator: str, longest: int = LONGEST_ROW
) -> Iterator[tuple[Block, bool]]:
    """Every block from `start` on, as far as the portion needs, and whether it belongs to the portion.

    This serves compressed files, which cannot be entered in the middle, and formats that count their lines.
    """
    for index, block in enumerate(_blocks(file, start, None if file.is_sequential else file.size, separator, longest)):
        place = int(index * _GOLDEN_RATIO % 1 * portion.size) if file.is_sequential else block.offset
        if place >= portion.stop and not file.is_sequential:
            return
        yield block, portion.start <= place < portion.stop


def _blocks(file: InputFile, offset: int, stop: int | None, separator: str, longest: int) -> Iterator[Block]:
    carried = bytearray()
    with file.open(offset) as stream:
        while True:
            wanted = max(BLOCK_BYTES, len(carried))
            wanted = wanted if stop is None else max(0, min(wanted, stop - offset - len(carried)))
            buffer = bytearray(len(carried) + wanted + tokenizer.PADDING)
            buffer[: len(carried)] = carried
            fresh = stream.readinto(memoryview(buffer)[len(carried) :][:wanted]) if wanted else 0
            filled = len(carried) + fresh
            # A final CR waits, as it may be half of a CRLF.
            size = _block_end(buffer, filled - (buffer[filled - 1] == ord("\r")), separator) if fresh else filled
            carried = buffer[size:filled]
            if len(carried) > longest:
                raise _too_long(file, offset + size, longest)
            if size:
                buffer[size : size + tokenizer.PADDING] = b"\n" * tokenizer.PADDING
                yield Block(buffer, size, offset)
            if not fresh:
                return
            offset += size


def _block_end(buffer: bytearray, size: int, separator: str) -> int:
    """`_last_row_end` of rows that start at 0. Where there are quotes, the last few lines mostly settle it."""
    if separator != SPACES and (line := buffer.rfind(b"\n", 0, max(0, size - _FIRST_WINDOW)) + 1):
        tail = buffer[line:size]
        outside, inside = (_last_row_end(tail, len(tail), separator, in_quotes) for in_quotes in (False, True))
        if outside and outside == inside:
            return line + outside
    return _last_row_end(buffer, size, separator)


def _last_row_end(buffer: bytearray, size: int, separator: str, in_quotes: bool = False) -> int:
    """Just past the last line end outside quotes, or 0."""
    if separator != SPACES and buffer.find(b'"', 0, size) >= 0:
        return tokenizer.last_row_end(np.frombuffer(buffer, np.uint8), size, ord(separator), in_quotes)
    if in_quotes:
        return 0
    line_feed = buffer.rfind(b"\n", 0, size) + 1
    return max(line_feed, buffer.rfind(b"\r", line_feed, size) + 1)


def _row_start(file: InputFile, offset: int, start: int, separator: str) -> int:
    """The start of the row that holds the byte at `offset`, in a file whose rows begin at `start`.

    A line in mid-file begins either a row or inside quotes. Both readings are followed up to `offset`: they
    soon agree, or the second makes a row longer than is allowed. Until then, the window widens.
    """
    if offset <= start or offset == file.size:
        return max(offset, start)
    size = _FIRST_WINDOW
    while offset - size > start:
        window = bytearray(file.read(offset - size, size))
        line = min(window.find(b"\n") % (size + 1), window.find(b"\r") % (size + 1)) + 1
        del window[:line]
        outside = _last_row_end(window, len(window), separator)
        inside = outside if separator == SPACES else _last_row_end(window, len(window), separator, True)
        if (outside and outside == inside) or (len(window) > LONGEST_ROW and not (outside and inside)):
            return offset - len(window) + max(outside, inside)
        if not window and size > LONGEST_ROW:
            raise _too_long(file, offset)
        size = size * 2 if size >= LONGEST_ROW else min(size * 16, LONGEST_ROW + _FIRST_WINDOW)
    window = bytearray(file.read(start, offset - start))
    return start + _last_row_end(window, len(window), separator)
