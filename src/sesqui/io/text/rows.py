"""Rows of text, split in Python. This serves a file's head and the search for a bad line, never the bulk."""

import re
from collections.abc import Iterator
from typing import NamedTuple

SPACES = ""
"""The separator of a whitespace list: any run of spaces and tabs."""

_LINE = re.compile(rb"[^\r\n]+")
_FILLED_LINE = re.compile(rb"\S[^\r\n]*")
_WORD = re.compile(rb"[^ \t]+")


class Row(NamedTuple):
    start: int
    stop: int
    fields: list[str]
    problem: str | None = None


def split_rows(data: bytes, separator: str, start: int = 0) -> Iterator[Row]:
    """The rows that hold anything: the same ones that the kernels of `tokenizer` count."""
    return _spaced_rows(data, start) if separator == SPACES else _separated_rows(data, separator, start)


def filled_lines(data: bytes | bytearray, start: int, stop: int | None = None) -> Iterator[re.Match[bytes]]:
    return _FILLED_LINE.finditer(data, start, len(data) if stop is None else stop)


def _spaced_rows(data: bytes, start: int) -> Iterator[Row]:
    for line in _LINE.finditer(data, start):
        fields = []
        for index, word in enumerate(_WORD.findall(line[0])):
            if (index == 0 and word[0] in b"#%") or (index >= 2 and word[0] in b"#%{"):
                break
            fields.append(word.decode(errors="replace"))
        if fields:
            yield Row(line.start(), line.end(), fields)


def _separated_rows(data: bytes, separator: str, start: int) -> Iterator[Row]:
    blanks, mark = " \t".replace(separator, ""), re.escape(separator)
    field = re.compile(rf'[{blanks}]*+(?:"((?:[^"]++|"")*+)")?([^{mark}\r\n]*)({mark})?'.encode())
    at = start
    while at < len(data):
        row_start, fields, problem = at, [], None
        while match := field.match(data, at):
            quoted, bare, at = match[1], match[2].rstrip(blanks.encode()), match.end()
            if quoted is None and bare.startswith(b'"'):
                problem = "a quote opens here and never closes"
            elif quoted is not None and bare:
                problem = 'text follows a closing quote; a quote inside a quoted field is written ""'
            fields.append((bare if quoted is None else quoted.replace(b'""', b'"')).decode(errors="replace"))
            if match[3] is None:
                break
        if any(fields) or problem:
            yield Row(row_start, at, fields, problem)
        at += 1
