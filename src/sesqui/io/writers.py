"""Writing a stream of batches as Parquet, Arrow IPC or text."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import PurePath
from typing import BinaryIO

import pyarrow as pa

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
from sesqui.io.formats.detection import ARROW_ENDINGS, PARQUET_ENDINGS
from sesqui.io.places.input_file import PathName
from sesqui.io.table import Expectation
from sesqui.io.text.head import SAMPLE_ROWS, SEPARATOR_OF_ENDING, is_header_row
from sesqui.io.text.lines import PACKERS, TEXT_ROWS, delimited_lines, json_lines, unfit_for_list, write_text
from sesqui.io.text.rows import SPACES, Row
from sesqui.io.values import shown
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError

JSON_ENDINGS = (".jsonl", ".ndjson")
_SEPARATORS = SEPARATOR_OF_ENDING | dict.fromkeys((".txt", ".el", ".wel", ".edges", ".edgelist"), " ")
_ONE_PER_LINE = ".part"  # METIS's form of a partition: NAME.part or NAME.part.16, without ids or a header.
_GROUP_ROWS = 1 << 20
_SAMPLE_BYTES = 1 << 16
_POOR_COMPRESSION = 0.75


def check_output(path: PathName) -> None:
    """Refuse, before any work is done, a file that `write_table` could not write."""
    (check_replaceable_folder if is_folder_target(path) else check_writable)(path)
    table_format(os.fspath(path))


def ending_and_packing(path: str) -> tuple[str, str]:
    """Such as `.csv` and `.gz`. Either may be empty."""
    name = PurePath(path.lower())
    return (PurePath(name.stem).suffix, name.suffix) if name.suffix and name.suffix in PACKERS else (name.suffix, "")


def table_format(path: str) -> tuple[str, str]:
    """The ending that picks the format, and that of the compression."""
    ending, packing = ending_and_packing(path)
    if ending in (*_SEPARATORS, *JSON_ENDINGS) or (ending in PARQUET_ENDINGS + ARROW_ENDINGS and not packing):
        return ending, packing
    if is_folder_target(path):
        return ".parquet", ""
    if re.search(r"\.part(\.\d+)?$", path.lower()):
        return _ONE_PER_LINE, ""
    if is_stream(path):
        return ".csv", packing
    raise InputError(
        f"cannot tell which format to write from the name {path}; end it in .parquet, .arrow, "
        ".csv, .tsv, .txt or .jsonl (the last four may be followed by .gz, .bz2 or .zst)"
    )


def write_table(target: PathName | BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """Write to a path, whole or not at all, in the format of its ending; or as CSV to a binary stream."""
    if not isinstance(target, str | os.PathLike):
        with writing("the output"):
            _write_delimited(target, "", schema, batches, ",")
            target.flush()
    elif is_folder_target(target):
        write_part(os.fspath(target), schema, batches, Cluster())
    else:
        check_output(target)
        with whole_file(target) as file:
            write_as(os.fspath(target), file, schema, batches)


def write_part(folder: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], cluster: Cluster) -> None:
    """Write this rank's part, in the format of the folder's ending or else as Parquet. Collective."""
    with whole_folder(folder, "".join(table_format(folder)), cluster) as file:
        write_as(folder, file, schema, batches)


def write_as(name: str, file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """Write to an open file in the format that its name asks for."""
    ending, packing = table_format(name)
    if ending == _ONE_PER_LINE:
        if schema.names[:2] != ["id", "part"]:
            raise InputError("a name that ends in .part is for a partition; write .csv, .tsv or .parquet instead")
        file.writelines(delimited_lines(batch.columns[1:2], " ") for batch in _sliced(batches, TEXT_ROWS))
    elif ending in JSON_ENDINGS:
        write_text(file, packing, b"", json_lines, _sliced(batches, TEXT_ROWS))
    elif _SEPARATORS.get(ending) == " ":
        write_list(file, packing, schema, batches)
    elif ending in _SEPARATORS:
        _write_delimited(file, packing, schema, batches, _SEPARATORS[ending])
    else:
        slices = _sliced(batches, _GROUP_ROWS)
        first = list(islice(slices, 1))
        writer = pa.ipc.new_file(file, schema) if ending in ARROW_ENDINGS else _parquet_writer(file, schema, first)
        with writer:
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


def _write_delimited(
    file: BinaryIO, packing: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch], separator: str
) -> None:
    head = delimited_lines([pa.repeat(string_scalar(name), 1) for name in schema.names], separator)
    slices = _sliced(batches, TEXT_ROWS)
    write_text(file, packing, head, lambda batch: delimited_lines(batch.columns, separator), slices)


def write_list(file: BinaryIO, packing: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """Fields between spaces, without a header. A `comment` in the schema's metadata comes first."""
    slices = _sliced(batches, TEXT_ROWS)
    for batch in (first := list(islice(slices, 1))):
        _refuse_header_lookalike(batch)
    head = b"# %s\n" % comment if (comment := (schema.metadata or {}).get(b"comment")) else b""
    write_text(file, packing, head, lambda batch: delimited_lines(batch.columns, " "), chain(first, slices))


def _refuse_header_lookalike(batch: pa.RecordBatch) -> None:
    columns = [column[:SAMPLE_ROWS].cast(pa.large_string()).to_pylist() for column in batch.columns]
    rows = [Row(0, 0, [field or "" for field in fields]) for fields in zip(*columns, strict=True)]
    has_strings = not all(map(pa.types.is_primitive, batch.schema.types[:2]))
    is_edges = batch.schema.names[:2] == ["src", "dst"]
    if is_edges and has_strings and is_header_row(rows, Expectation(2, EdgeColumns().named_in, ""), SPACES):
        raise unfit_for_list(f"the first row, {shown(' '.join(rows[0].fields))}, would read back as a header")
