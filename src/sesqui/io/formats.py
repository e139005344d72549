"""Telling a file's format. One that has no reader is refused, since it might pass for an edge list."""

import re
from typing import NamedTuple

from sesqui.io.files import InputFile
from sesqui.io.table import Expectation, Table
from sesqui.runtime.errors import InputError

PARQUET_ENDINGS = (".parquet", ".pq", ".parq")
ARROW_ENDINGS = (".arrow", ".feather", ".ipc")


class _Unread(NamedTuple):
    name: str
    endings: tuple[str, ...]
    opening: bytes | None = None


_UNREAD = (
    _Unread("a Matrix Market file", (".mtx", ".mm"), rb"(?i)%+ ?MatrixMarket"),
    _Unread("a METIS file", (".graph", ".metis")),
    _Unread("a DIMACS file", (".gr", ".dimacs"), rb"(c\b.*\s+)*+p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+\s+[acen]\s"),
    _Unread("an adjacency list", (".adjlist", ".adj")),
    _Unread("a Pajek file", (".paj",), rb"(?i)\*(vertices|network)\b"),
    _Unread("a GML file", (".gml",), rb"(Creator .*\s+)?(Version .*\s+)?graph\s*\["),
    _Unread("a DOT file", (".dot", ".gv"), rb"(strict )?(di)?graph\b.*\{"),
    _Unread("an XML or HTML file", (".graphml", ".gexf", ".xml"), rb"(?i)<(\?xml|!doctype|html|graphml)\b"),
    _Unread("a JSON file", (".json", ".jsonl", ".ndjson"), rb'\{\s*"|\[\s*[\[{]'),
    _Unread("an Arrow IPC file", ARROW_ENDINGS, rb"ARROW1\0"),
    _Unread("a spreadsheet", (".xlsx", ".xls", ".ods")),
    _Unread("an archive", (".zip", ".tar", ".tgz", ".xz", ".7z"), rb"PK\x03\x04|\xfd7zXZ"),
    _Unread("a Git LFS pointer", (), rb"version https://git-lfs"),
)


def open_table(file: InputFile, expected: Expectation) -> Table:
    head = file.read(0, 4096)
    if re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", head) or file.ending in PARQUET_ENDINGS:
        from sesqui.io.parquet import ParquetTable

        return ParquetTable(file)
    if head.startswith(b"SQLite format 3\0"):
        raise InputError(f"{file.path} is an SQLite database; give it as sqlite:///{file.path}, with --table")
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    for unread in _UNREAD:
        if file.ending in unread.endings or (unread.opening and re.match(unread.opening, text)):
            raise InputError(
                f"{file.path} is {unread.name}, which this version does not read; "
                "it reads edge lists, CSV, TSV and Parquet"
            )
    if b"\0" in head:
        raise InputError(f"{file.path} is not UTF-8 text: it is UTF-16 or binary; save it as UTF-8")
    from sesqui.io.text import TextTable

    return TextTable(file, expected)
