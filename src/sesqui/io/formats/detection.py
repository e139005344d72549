"""Telling a file's format. One that has no reader is refused, since it might pass for an edge list."""

import re
from typing import NamedTuple

from sesqui.io.formats.sections import MAGIC
from sesqui.io.places.input_file import InputFile
from sesqui.io.table import Expectation, Table
from sesqui.runtime.errors import InputError

PARQUET_ENDINGS = (".parquet", ".pq", ".parq")
ARROW_ENDINGS = (".arrow", ".feather", ".ipc")


class _Format(NamedTuple):
    name: str
    endings: tuple[str, ...]
    opening: bytes | None = None


_PARQUET = _Format("Parquet", PARQUET_ENDINGS, rb"PAR1[\x00-\x08\x0e-\x1f]")
_ARROW = _Format("Arrow IPC", (*ARROW_ENDINGS, ".arrows"), rb"ARROW1\0|\xff\xff\xff\xff")
_SQLITE = _Format("SQLite", (), rb"SQLite format 3\0")
_STORED = _Format("a stored graph", (), re.escape(MAGIC))
_MATRIX = _Format("Matrix Market", (".mtx", ".mm"), rb"(?i)%+ ?MatrixMarket")
_METIS = _Format("METIS", (".metis", ".graph"))
_DIMACS = _Format(
    "DIMACS",
    (".gr", ".dimacs", ".col", ".clq"),
    rb"(c\b[^\r\n]*\s+)*+p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+\s+[acen]\s",
)
_JSON = _Format("JSON Lines", (".jsonl", ".json", ".ndjson"), rb'\{\s*"|\[\s*[\[{]')
_GML = _Format("GML", (".gml",), rb"(Creator .*\s+)?(Version .*\s+)?graph\s*\[")
_GRAPHML = _Format("GraphML", (".graphml",), rb"(?s)(<[?!].*)?<graphml\b")
_LIST = _Format("edge list", (".txt", ".csv", ".tsv", ".sif"))
_READ = (_PARQUET, _ARROW, _MATRIX, _METIS, _DIMACS, _JSON, _GML, _GRAPHML, _LIST)
_UNREAD = (
    _Format("an adjacency list", (".adjlist", ".adj")),
    _Format("a Pajek file", (".paj",), rb"(?i)\*(vertices|network)\b"),
    _Format("a DOT file", (".dot", ".gv"), rb"(strict )?(di)?graph\b.*\{"),
    _Format("an XML or HTML file", (".gexf", ".xml"), rb"(?i)<(\?xml|!doctype|html)\b"),
    _Format("a spreadsheet", (".xlsx", ".xls", ".ods")),
    _Format("an archive", (".zip", ".tar", ".tgz", ".xz", ".7z"), rb"PK\x03\x04|\xfd7zXZ"),
    _Format("a Git LFS pointer", (), rb"version https://git-lfs"),
)
_HEAD_BYTES = 4096


def ending_of_format(name: str) -> str:
    """For a format that the user names, by an ending of its files."""
    ending = "." + str(name).lower().lstrip(".")
    if not any(ending in known.endings for known in _READ):
        names = [ending[1:] for known in _READ for ending in known.endings[: None if known is _LIST else 1]]
        raise InputError(f"the format {name!r} is unknown; it may be {', '.join(names)}")
    return ending


def _format_of(file: InputFile) -> _Format:
    """What the first bytes say, else what the name says."""
    with file.open(decoded=False) as stream:
        head = stream.read(_HEAD_BYTES)
    for binary in (_PARQUET, _ARROW, _SQLITE, _STORED):
        if binary.opening and re.match(binary.opening, head):
            return binary
    named = next((known for known in _READ + _UNREAD if file.ending in known.endings), _LIST)
    if named in (_PARQUET, _ARROW):
        return named
    head = file.read(0, _HEAD_BYTES) if file.encoding else head
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    found = next((known for known in _READ + _UNREAD if known.opening and re.match(known.opening, text)), named)
    if found in _READ and b"\0" in head:
        raise InputError(
            f"{file.path} is not UTF-8 text: it is binary, or UTF-16 without a byte-order mark; "
            "for that, give --encoding utf-16-le"
        )
    return named if named in _UNREAD and found is not _GRAPHML else found


def is_markup(file: InputFile) -> bool:
    return _format_of(file) in (_GML, _GRAPHML)


def open_table(file: InputFile, expected: Expectation) -> Table:
    found = _format_of(file)
    if found is _SQLITE:
        raise InputError(f"{file.path} is an SQLite database; give it as sqlite:///{file.path}, with --table")
    if found is _STORED:
        raise InputError(f"{file.path} is a stored graph, which must be the only input: a local, uncompressed file")
    if found in _UNREAD:
        raise InputError(
            f"{file.path} is {found.name}, which is not read; "
            f"the formats are CSV, {', '.join(known.name for known in _READ)}"
        )
    if found in (_GML, _GRAPHML):
        raise InputError(f"{file.path} is {found.name}, which holds a whole graph, so it must be the only input")
    if found is _PARQUET:
        from sesqui.io.formats.parquet import ParquetTable

        return ParquetTable(file)
    if found is _ARROW:
        from sesqui.io.formats.ipc import IpcTable

        return IpcTable(file)
    if found is _JSON:
        from sesqui.io.formats.json_lines import JsonLinesTable

        return JsonLinesTable(file)
    from sesqui.io.formats import dimacs, edge_lists, matrix_market, metis

    readers = {_MATRIX: matrix_market.open_matrix, _METIS: metis.MetisTable, _DIMACS: dimacs.DimacsTable}
    return readers[found](file) if found in readers else edge_lists.open_text(file, expected)
