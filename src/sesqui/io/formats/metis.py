"""METIS: under the header `n m [fmt [ncon]]`, line k lists the neighbours of vertex k.

Each edge is listed at both ends and read at the lower one. A checksum shows that the other end agrees.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_arrow, as_numpy, as_strings
from sesqui.io.formats.numbered import NumberedTable, head_rows, header_numbers, refuse_too_short
from sesqui.io.places.input_file import InputFile, Portion
from sesqui.io.table import Columns, Piece, Totals
from sesqui.io.text.blocks import Block, error_at, walk_blocks
from sesqui.io.text.fields import weights_from_text
from sesqui.io.text.rows import SPACES
from sesqui.io.text.scanning import (
    ANY_BLANK,
    LINE_FEED,
    RETURN,
    byte_at,
    copy_word,
    ends_line,
    is_blank,
    line_end,
    read_digits,
    starts_comment,
)
from sesqui.io.values import RowError, refuse_nan, shown
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import float_bits, span

_LONGEST_LINE = 1 << 30  # A hub's neighbours are all on one line.
_NO_WEIGHTS, _INTEGER_WEIGHTS, _TEXT_WEIGHTS = range(3)
_NOT_A_VERTEX, _NOT_AN_INTEGER, _NO_WEIGHT, _TOO_FEW, _TOO_MANY = range(-5, 0)
_WORD = re.compile(rb"[^ \t\r\n]*")
_U = np.uint64


class MetisTable(NumberedTable):
    def __init__(self, file: InputFile) -> None:
        header = next(head_rows(file), None)
        vertices, edges, *rest = header_numbers(file, header, "vertices edges [format [constraints]]", range(2, 5))
        assert header is not None
        flags = f"{rest[0] if rest else 0:03}"
        if not re.fullmatch("[01]{3}", flags):
            raise error_at(file, header.start, f"METIS's format is up to three digits 0 or 1, not {rest[0]}")
        has_sizes, has_vertex_weights, has_weights = map(int, flags)
        self._skipped = has_sizes + has_vertex_weights * min(max([1, *rest[1:]]), _LONGEST_LINE)
        refuse_too_short(file, header, vertices, "vertices", 0.5)
        refuse_too_short(file, header, edges, "edges", 1)
        header = header._replace(stop=header.stop + (2 if file.read(header.stop, 2) == b"\r\n" else 1))
        super().__init__(file, header, ["source", "target"] + ["weight"] * has_weights, (vertices, vertices), edges)
        self.format, self.directed, self.symmetry, self._count = "METIS", False, 1, vertices

    def check_totals(self, totals: Totals) -> None:
        if totals.checksum:
            raise InputError(
                f"{self.name}: an edge is missing at one of its ends, or has two weights; "
                "METIS lists each edge alike at both ends, so the file is damaged or cut short"
            )
        super().check_totals(totals)

    def pieces(self, portion: Portion, columns: Columns) -> Iterator[Piece]:
        before = 0
        for block, is_mine in walk_blocks(self.file, portion, self.layout.start, SPACES, _LONGEST_LINE):
            if is_mine:
                checksum = np.zeros(1, np.uint64)
                yield Piece(partial(self._edges, block, before + 1, columns, checksum), block.size, checksum)
            before += block.count_lines()
            if block.holds(b"%") or block.holds(b"#"):
                before -= _count_comments(block.data, block.size)
        # The last line, if it is empty and has no line end, is nothing at all.
        if portion.stop == portion.size and before < self._count - (not self._skipped):
            raise InputError(f"{self.name} is cut short: it has lines for {before:,} of its {self._count:,} vertices")

    def _edges(self, block: Block, first: int, columns: Columns, checksum: Array) -> list[pa.Array]:
        room = block.size // (4 if self.width > 2 else 2) + 2
        src, dst = np.empty(room, np.int64), np.empty(room, np.int64)
        weights, place = np.empty(room * (self.width > 2), np.int64), np.zeros(1, np.int64)

        def read(mode: int, text: Array) -> int:
            shape = first, self._count, self._skipped
            return _read_arcs(block.data, block.size, *shape, mode, src, dst, weights, text, place)

        count = read(_INTEGER_WEIGHTS if self.width > 2 else _NO_WEIGHTS, np.empty(0, np.uint8))
        if count == _NOT_AN_INTEGER and (count := read(_TEXT_WEIGHTS, text := np.empty(block.size, np.uint8))) >= 0:
            try:
                numbers = weights_from_text(as_strings(weights[: count + 1], text), "the list", [], False)
                refuse_nan([as_arrow(src), as_arrow(dst)], numbers)
            except RowError as error:
                raise InputError(f"{self.name}, the line of vertex {src[error.row]}: {error}") from None
            weights = as_numpy(numbers).copy()
        if count < 0:
            raise error_at(self.file, block.offset + int(place[0]), self._cause(count, block, int(place[0])))
        kept = _keep_lower_ends(count, src, dst, weights, checksum)
        return [as_arrow((src, dst, weights)[position][:kept]) for position in columns.positions]

    def _cause(self, fault: int, block: Block, at: int) -> str:
        word = _WORD.findall(block.buffer[at : at + 80])[0].decode(errors="replace")
        return {
            _NOT_A_VERTEX: f"{shown(word)} is not a vertex in the header's range, 1 to {self._count:,}",
            _NO_WEIGHT: "the last neighbour has no weight, though the header's format says that all have one",
            _TOO_FEW: f"the header's format says that each line starts with {self._skipped} values of its vertex",
            _TOO_MANY: f"the header announces {self._count:,} vertices, but there are more lines",
        }[fault]


@kernel
def _count_comments(data: Array, size: int) -> int:
    at = count = 0
    while at < size:
        while is_blank(byte_at(data, at)):
            at += 1
        count += starts_comment(byte_at(data, at))
        at = line_end(data, at) + 1
    return count


@kernel
def _read_arcs(
    data: Array,
    size: int,
    vertex: int,
    count: int,
    skipped: int,
    mode: int,
    src: Array,
    dst: Array,
    weights: Array,
    text: Array,
    place: Array,
) -> int:
    """Count the arcs, or give a fault and its `place`. Text weights lie in `text`, between the offsets `weights`."""
    at = arcs = 0
    if mode == _TEXT_WEIGHTS:
        weights[0] = 0
    while at < size:
        words, awaits_weight, is_comment = 0, False, False
        while True:
            byte = byte_at(data, at)
            while is_blank(byte):
                at += 1
                byte = byte_at(data, at)
            place[0] = at
            if ends_line(byte):
                break
            if (words == 0) & starts_comment(byte):
                at, is_comment = line_end(data, at), True
                break
            if vertex > count:
                return _TOO_MANY
            words += 1
            if words <= skipped:
                while not (is_blank(byte_at(data, at)) | ends_line(byte_at(data, at))):
                    at += 1
                continue
            if awaits_weight & (mode == _TEXT_WEIGHTS):
                at, weights[_U(arcs)] = copy_word(data, at, ANY_BLANK, text, weights[_U(arcs - 1)])
                awaits_weight = False
                continue
            value, stop = read_digits(data, at)
            byte = byte_at(data, stop)
            is_number = (is_blank(byte) | ends_line(byte)) & (stop - at <= 18)
            at = stop
            if awaits_weight:
                if not is_number:
                    return _NOT_AN_INTEGER
                weights[_U(arcs - 1)], awaits_weight = value, False
            else:
                if (not is_number) | (value < 1) | (value > count):
                    return _NOT_A_VERTEX
                src[_U(arcs)], dst[_U(arcs)], awaits_weight = vertex, value, mode != _NO_WEIGHTS
                arcs += 1
        if awaits_weight:
            return _NO_WEIGHT
        if (words < skipped) & (vertex <= count) & (not is_comment):
            return _TOO_FEW
        vertex += not is_comment
        at += 1 + ((byte_at(data, at) == RETURN) & (byte_at(data, at + 1) == LINE_FEED))
    return arcs


@kernel
def _keep_lower_ends(count: int, src: Array, dst: Array, weights: Array, checksum: Array) -> int:
    """Move the arcs with src <= dst to the front and count them. An arc and its reverse cancel in the checksum."""
    kept, total = 0, _U(0)
    for at in span(0, count):
        start, end = src[at], dst[at]
        mixed = _U(min(start, end)) * _U(0x9E3779B97F4A7C15) + _U(max(start, end))
        if len(weights):
            mixed = (mixed ^ (mixed >> _U(32))) * _U(0xD6E8FEB86659FD93) + _U(float_bits(np.float64(weights[at])))
            weights[_U(kept)] = weights[at]
        mixed = (mixed ^ (mixed >> _U(32))) * _U(0xBF58476D1CE4E5B9)
        total += (mixed ^ (mixed >> _U(29))) * _U(np.int64(start < end) - np.int64(start > end))
        src[_U(kept)], dst[_U(kept)] = start, end
        kept += start <= end
    checksum[0] = total
    return kept
