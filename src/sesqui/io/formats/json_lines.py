"""JSON Lines: one object a line. The first lines give the columns and their types, and Arrow reads the bulk."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, product
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from sesqui.io.arrow import as_array
from sesqui.io.formats.typed import TypedHeading
from sesqui.io.places.input_file import InputFile, Portion
from sesqui.io.table import Columns, Piece, Table
from sesqui.io.text.blocks import Block, error_at, read_blocks
from sesqui.io.text.head import SAMPLE_ROWS, read_head
from sesqui.io.text.rows import SPACES, filled_lines
from sesqui.io.values import RowError, shown, typed_columns
from sesqui.runtime.errors import InputError

_TYPES = {
    list: pa.list_(pa.null()),
    dict: pa.struct([]),
    bool: pa.bool_(),
    str: pa.large_string(),
    float: pa.float64(),
    int: pa.int64(),
    type(None): pa.null(),
}
_ONE_A_LINE = 'JSON is read as JSON Lines, with one object like {"src": 1, "dst": 2} on each line'


class JsonLinesTable(TypedHeading, Table):
    format = "JSON Lines"

    def __init__(self, file: InputFile) -> None:
        self.file = file
        data, self._start = read_head(file)
        lines = list(islice(filled_lines(data, self._start), SAMPLE_ROWS))
        self._row_bytes = lines[-1].end() / len(lines) if lines else 1.0
        types: dict[str, pa.DataType] = {}
        for line in lines:
            for key, value in self._parsed(line[0], line.start()).items():
                if types.get(key, pa.null()) == pa.null():
                    types[key] = _TYPES[type(value)]
        if lines and not types:
            raise error_at(file, lines[0].start(), f"the object is empty; {_ONE_A_LINE}")
        if types.get("nodes") == _TYPES[list] and _TYPES[list] in (types.get("links"), types.get("edges")):
            raise InputError(f"{file.path} holds a whole graph in node-link form, but {_ONE_A_LINE}")
        self.adopt(pa.schema({key.encode(errors="replace").decode(): kind for key, kind in types.items()}))

    def _parsed(self, line: bytes, offset: int) -> dict[str, Any]:
        constants: list[str] = []
        try:
            value = json.loads(line.decode(errors="replace"), parse_constant=constants.append)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            text = shown(line.decode(errors="replace"))
            raise error_at(self.file, offset, f"{text} is not a whole JSON object; {_ONE_A_LINE}")
        if constants:
            raise error_at(self.file, offset, f"{constants[0]} is not JSON; write a number, or null in other columns")
        return value

    def estimated_rows(self) -> int:
        return int(self.file.estimated_text_size() / self._row_bytes)

    def pieces(self, portion: Portion, columns: Columns) -> Iterator[Piece]:
        for block in read_blocks(self.file, portion, self._start, SPACES):
            yield Piece(partial(self._decode, block, columns), block.size)

    def _choices(self, position: int, columns: Columns) -> list[pa.DataType]:
        """The types to try. Later rows may need a wider one than the first did."""
        seen = self.schema[position].type
        if position == columns.weight:
            return [pa.int64(), pa.float64()] if seen == pa.int64() else [pa.float64()]
        return [seen] if seen == pa.large_string() else [pa.int64(), pa.uint64()]

    def _decode(self, block: Block, columns: Columns) -> list[pa.Array]:
        names = [self.schema.names[position] for position in columns.positions]
        text = block.data[: block.size + 1]
        if (first := next(filled_lines(block.buffer, 0, block.size), None)) is None:
            return [pa.nulls(0)] * len(names)
        self._parsed(first[0], block.offset + first.start())  # Arrow can crash on a block that starts with null.
        for types in product(*(self._choices(position, columns) for position in columns.positions)):
            schema = pa.schema(zip(names, types, strict=True))
            with suppress(pa.ArrowInvalid):
                table = arrow_json.read_json(
                    pa.BufferReader(pa.py_buffer(text)),
                    arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1),
                    arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
                )
                break
        else:
            raise self._fault(block, columns)
        try:
            return typed_columns([as_array(table[name]) for name in names], self.labels(columns), len(columns.ids))
        except RowError as error:
            line = next(islice(filled_lines(block.buffer, 0, block.size), error.row, None), None)
            if line is None:
                raise self._fault(block, columns) from None
            self._parsed(line[0], block.offset + line.start())
            raise error_at(self.file, block.offset + line.start(), str(error)) from None

    def _fault(self, block: Block, columns: Columns) -> InputError:
        """Arrow does not say which line it refused."""
        for line in filled_lines(block.buffer, 0, block.size):
            row = self._parsed(line[0], block.offset + line.start())
            for position in columns.positions:
                value = row.get(self.schema.names[position])
                if position == columns.weight:
                    fits, kind = type(value) in (int, float), "a number"
                elif self.schema[position].type == pa.large_string():
                    fits, kind = type(value) is str, "a string, as it is in the first row"
                else:
                    fits = type(value) is int and -(2**63) <= value < 2**64
                    kind = "a 64-bit integer, as it is in the first row"
                if not fits:
                    cause = f"{shown(value)} in {self.label(position)} is not {kind}"
                    return error_at(self.file, block.offset + line.start(), cause)
        cause = "from here on, a key is repeated in an object, or a column's values fit no one type"
        return error_at(self.file, block.offset, cause)
