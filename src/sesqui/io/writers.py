"""Writing a stream of batches as Parquet, Arrow IPC or text."""

import gzip
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import PurePath
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import string_bytes, string_scalar
from sesqui.io.atomic import (
    check_replaceable_folder,
    check_writable,
    is_folder_target,
    is_stream,
    whole_file,
    whole_folder,
    writing,
)
from sesqui.io.columns import EdgeColumns
from sesqui.io.files import PathName
from sesqui.io.formats import ARROW_ENDINGS, PARQUET_ENDINGS
from sesqui.io.head import SAMPLE_ROWS, SEPARATOR_OF_ENDING, is_header_row
from sesqui.io.rows import SPACES, Row
from sesqui.io.table import Expectation
from sesqui.io.values import first_true, shown
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.threads import map_ahead

__all__ = ["check_output", "whole_file", "write_part", "write_table"]

_SEPARATORS = SEPARATOR_OF_ENDING | dict.fromkeys((".txt", ".el", ".wel", ".edges"), " ")
_ONE_PER_LINE = ".part"  # METIS's form of a partition: NAME.part or NAME.part.16, without ids or a header.
_TEXT_ROWS = 1 << 16
_GROUP_ROWS = 1 << 20
_GZIP_LEVEL = 4
_SAMPLE_BYTES = 1 << 16
_POOR_COMPRESSION = 0.75
_NOT_A_WORD = r'^$|^["#%{\x{feff}]|[ \t\r\n,;\x00]'


def check_output(path: PathName) -> None:
    """Refuse, before any work is done, a file that `write_table` could not write."""
    (check_replaceable_folder if is_folder_target(path) else check_writable)(path)
    _format_of(os.fspath(path))


def _format_of(path: str) -> tuple[str, bool]:
    """The ending that picks the format, and whether the text is gzipped."""
    name = path.lower().rstrip(os.sep)
    is_gzipped = name.endswith(".gz")
    ending = PurePath(name.removesuffix(".gz")).suffix
    if ending in _SEPARATORS or (ending in PARQUET_ENDINGS + ARROW_ENDINGS and not is_gzipped):
        return ending, is_gzipped
    if is_folder_target(path):
        return ".parquet", False
    if re.search(r"\.part(\.\d+)?$", name):
        return _ONE_PER_LINE, False
    if is_stream(path):
        return ".csv", is_gzipped
    raise InputError(
        f"cannot tell which format to write from the name {path}; end it in .parquet, .arrow, "
        ".csv, .tsv or .txt (the last three may be followed by .gz)"
    )


def write_table(target: PathName | BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """Write to a path, whole or not at all, in the format of its ending; or as CSV to a binary stream."""
    if not isinstance(target, str | os.PathLike):
        with writing("the output"):
            _write_text(target, schema, batches, ",", is_gzipped=False)
            target.flush()
    elif is_folder_target(target):
        write_part(os.fspath(target), schema, batches, Cluster())
    else:
        ending, is_gzipped = _format_of(os.fspath(target))
        with whole_file(target) as file:
            _write_as(ending, is_gzipped, file, schema, batches)


def write_part(folder: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], cluster: Cluster) -> None:
    """Write this rank's part, in the format of the folder's ending or else as Parquet. Collective."""
    ending, is_gzipped = _format_of(folder)
    with whole_folder(folder, ending + ".gz" * is_gzipped, cluster) as file:
        _write_as(ending, is_gzipped, file, schema, batches)


def _write_as(
    ending: str, is_gzipped: bool, file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]
) -> None:
    if ending == _ONE_PER_LINE:
        if schema.names != ["id", "part"]:
            raise InputError("a name that ends in .part is for a partition; write .csv, .tsv or .parquet instead")
        file.writelines(_lines(batch.columns[1:], " ") for batch in _sliced(batches, _TEXT_ROWS))
        return
    if ending in _SEPARATORS:
        _write_text(file, schema, batches, _SEPARATORS[ending], is_gzipped)
        return
    slices = _sliced(batches, _GROUP_ROWS)
    first = list(islice(slices, 1))
    with pa.ipc.new_file(file, schema) if ending in ARROW_ENDINGS else _parquet_writer(file, schema, first) as writer:
        for batch in chain(first, slices):
            writer.write_batch(batch)


def _parquet_writer(file: BinaryIO, schema: pa.Schema, samples: list[pa.RecordBatch]) -> pa.RecordBatchFileWriter:
    """Writing is the serial part of a run, so strings such as UUIDs are spared a compression that gains nothing."""
    import pyarrow.parquet as pq

    codecs = dict.fromkeys(schema.names, "snappy")
    strings = [field.name for field in schema if field.type == pa.large_string()]
    for name in strings if samples else ():
        sample = string_bytes(samples[0][name])[:_SAMPLE_BYTES]
        if len(sample) == _SAMPLE_BYTES and len(pa.compress(sample, "snappy")) > _POOR_COMPRESSION * len(sample):
            codecs[name] = "none"
    # Readers skip row groups by the range of the first column, which is sorted. That of other strings is of no use.
    ranged = [name for name in schema.names if name not in strings or name == schema.names[0]]
    return pq.ParquetWriter(file, schema, use_dictionary=False, compression=codecs, write_statistics=ranged)


def _sliced(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.RecordBatch]:
    return (batch.slice(start, rows) for batch in batches for start in range(0, len(batch), rows))


def _write_text(
    file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch], separator: str, is_gzipped: bool
) -> None:
    def packed(text: memoryview) -> bytes | memoryview:
        # Gzip members may follow one another, so each thread compresses its own.
        return gzip.compress(text, _GZIP_LEVEL, mtime=0) if is_gzipped else text

    slices = _sliced(batches, _TEXT_ROWS)
    first = next(slices, None)
    if separator == " ":
        file.write(packed(memoryview(b"")))
        if first is not None:
            _refuse_header_lookalike(first)
    else:
        file.write(packed(_lines([pa.repeat(string_scalar(name), 1) for name in schema.names], separator)))
    if first is not None:
        for text in map_ahead(lambda batch: packed(_lines(batch.columns, separator)), chain([first], slices)):
            file.write(text)


def _lines(columns: list[pa.Array], separator: str) -> memoryview:
    fields = [_fields(column, separator) for column in columns]
    nulls_empty = pc.JoinOptions("replace", "")
    fields[-1] = pc.binary_join_element_wise(fields[-1], string_scalar(""), string_scalar("\n"), options=nulls_empty)
    lines = pc.binary_join_element_wise(*fields, string_scalar(separator), options=nulls_empty)
    return string_bytes(lines).data


def _fields(column: pa.Array, separator: str) -> pa.Array:
    texts = column.cast(pa.large_string())
    if pa.types.is_primitive(column.type):
        return texts
    if separator == " ":
        if (row := first_true(pc.match_substring_regex(texts, _NOT_A_WORD))) is not None:
            raise _unfit_for_list(f"the id {shown(texts[row].as_py())} would not read back")
        return texts
    needs_quotes = pc.match_substring_regex(texts, rf'^$|^[ \t]|[ \t]$|["\r\n{separator}]')
    if not needs_quotes.true_count:
        return texts
    quote = string_scalar('"')
    quoted = pc.binary_join_element_wise(quote, pc.replace_substring(texts, '"', '""'), quote, string_scalar(""))
    return pc.if_else(needs_quotes, quoted, texts)


def _refuse_header_lookalike(batch: pa.RecordBatch) -> None:
    columns = [column[:SAMPLE_ROWS].cast(pa.large_string()).to_pylist() for column in batch.columns]
    rows = [Row(0, 0, [field or "" for field in fields]) for fields in zip(*columns, strict=True)]
    has_strings = not all(map(pa.types.is_primitive, batch.schema.types[:2]))
    is_edges = batch.schema.names[:2] == ["src", "dst"]
    if is_edges and has_strings and is_header_row(rows, Expectation(2, EdgeColumns().named_in, ""), SPACES):
        raise _unfit_for_list(f"the first row, {shown(' '.join(rows[0].fields))}, would read back as a header")


def _unfit_for_list(cause: str) -> InputError:
    return InputError(f"cannot write a space-separated list: {cause}; write .csv, .tsv or .parquet instead")
