"""Columns as lines of text, made and compressed on all threads."""

import bz2
import gzip
from collections.abc import Callable, Iterable, Sequence
from typing import BinaryIO, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import string_bytes, string_scalar
from sesqui.io.values import first_true, shown
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import map_ahead

T = TypeVar("T")
Text = bytes | memoryview

TEXT_ROWS = 1 << 16
# Each of these formats lets compressed pieces follow one another, so each thread compresses its own.
PACKERS: dict[str, Callable[[Text], Text]] = {
    "": lambda text: text,
    ".gz": lambda text: gzip.compress(text, 4, mtime=0),
    ".bz2": bz2.compress,
    ".zst": lambda text: bytes(pa.compress(text, "zstd")),
}
_NOT_A_WORD = r'^$|^["#%{\x{feff}]|[ \t\r\n,;\x00]'
_JSON_ESCAPES = {"\\": "\\\\", '"': '\\"'} | {chr(code): f"\\u{code:04x}" for code in range(32)}


def write_text(file: BinaryIO, packing: str, head: Text, text_of: Callable[[T], Text], pieces: Iterable[T]) -> None:
    pack = PACKERS[packing]
    file.write(pack(head))
    for text in map_ahead(lambda piece: pack(text_of(piece)), pieces):
        file.write(text)


def joined(parts: Sequence[pa.Array | str], separator: str = "") -> pa.Array:
    """For each row its parts as text, with nothing for a null."""
    texts = [string_scalar(part) if isinstance(part, str) else part.cast(pa.large_string()) for part in parts]
    return pc.binary_join_element_wise(*texts, string_scalar(separator), options=pc.JoinOptions("replace", ""))


def plain_lines(parts: Sequence[pa.Array | str], separator: str) -> memoryview:
    return string_bytes(joined([*parts[:-1], joined([parts[-1], "\n"])], separator)).data


def delimited_lines(columns: Sequence[pa.Array], separator: str) -> memoryview:
    """Strings are quoted where they need it. Between spaces nothing can be quoted, so there they are refused."""
    return plain_lines([_fields(column, separator) for column in columns], separator)


def _fields(column: pa.Array, separator: str) -> pa.Array:
    texts = column.cast(pa.large_string())
    if pa.types.is_primitive(column.type):
        return texts
    if separator == " ":
        if (row := first_true(pc.match_substring_regex(texts, _NOT_A_WORD))) is not None:
            raise unfit_for_list(f"the id {shown(texts[row].as_py())} would not read back")
        return texts
    needs_quotes = pc.match_substring_regex(texts, rf'^$|^[ \t]|[ \t]$|["\r\n{separator}]')
    if not needs_quotes.true_count:
        return texts
    return pc.if_else(needs_quotes, joined(['"', pc.replace_substring(texts, '"', '""'), '"']), texts)


def unfit_for_list(cause: str) -> InputError:
    return InputError(f"cannot write a space-separated list: {cause}; write .csv, .tsv or .parquet instead")


def json_lines(batch: pa.RecordBatch) -> memoryview:
    parts: list[pa.Array | str] = []
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        key = "".join(_JSON_ESCAPES.get(character, character) for character in name)
        parts += [f'{"," if parts else "{"}"{key}":', pc.coalesce(_json_values(column, name), string_scalar("null"))]
    return string_bytes(joined([*parts, "}\n"])).data


def _json_values(column: pa.Array, name: str) -> pa.Array:
    if pa.types.is_floating(column.type) and (row := first_true(pc.invert(pc.is_finite(column)))) is not None:
        raise InputError(f"JSON cannot hold the {name} {column[row].as_py()}; write .csv, .tsv or .parquet instead")
    texts = column.cast(pa.large_string())
    if pa.types.is_primitive(column.type):
        return texts
    data = string_bytes(texts)
    present = set(data[(data < 32) | (data == ord("\\")) | (data == ord('"'))].tobytes().decode())
    for character in filter(present.__contains__, _JSON_ESCAPES):  # The backslash first.
        texts = pc.replace_substring(texts, character, _JSON_ESCAPES[character])
    quote = string_scalar('"')
    return pc.binary_join_element_wise(quote, texts, quote, string_scalar(""))
