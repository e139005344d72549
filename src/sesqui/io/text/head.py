"""What the first rows of a text file say: its separator, its header, and where its data starts."""

import codecs
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from sesqui.io.places.input_file import InputFile
from sesqui.io.table import Expectation
from sesqui.io.text.blocks import LONGEST_ROW, error_at
from sesqui.io.text.fields import MISSING
from sesqui.io.text.rows import SPACES, Row, split_rows
from sesqui.io.values import shown
from sesqui.runtime.errors import InputError

SEPARATOR_OF_ENDING = {".csv": ",", ".tsv": "\t", ".tab": "\t"}

_HEAD_BYTES = 1 << 16
SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 20
_NUMBER = re.compile(r"[-+]?((\d[\d.,]*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)", re.IGNORECASE)
_EXCEL_HINT = re.compile(rb'(?i)"?sep=([\t,;|:^~])"?[\t,;]*(?=[\r\n])')
_COMMENTS = re.compile(rb"(?:[ \t]*+(?:[#%][^\r\n]*+)?(?:[\r\n]|\Z))*+")
# In a table, `#tag` may be an id.
_TABLE_COMMENTS = re.compile(rb"(?:[ \t]*+(?:[#%]++(?:[ \t][^\r\n]*+)?)?(?:[\r\n]|\Z))*+")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str] | None
    width: int
    start: int
    """The offset of the first row of data."""
    rows: list[Row]
    """The first rows of data."""

    def sample(self, position: int) -> list[str]:
        return [row.fields[position] for row in self.rows if len(row.fields) == self.width]


def read_layout(file: InputFile, expected: Expectation) -> Layout:
    data, start = read_head(file)
    if hint := _EXCEL_HINT.match(data, start):
        separator, start = hint[1].decode(), hint.end()
    else:
        separator = _separator(file, data, start, expected)
    rows = _sample(data, start, separator, expected)
    if not rows:
        return Layout(separator, None, 0, len(data), [])
    at = _header_row(rows, expected)
    top = rows[at or 0]
    text = shown(data[top.start : top.stop].decode(errors="replace"))
    if top.problem:
        raise error_at(file, top.start, top.problem)
    if len(top.fields) < expected.least_width <= _usual_width(rows):
        cause = f"{text} has 1 field, but the rows below have {_usual_width(rows)}"
        raise error_at(file, top.start, f"{cause}; if it is a title, put `# ` before it")
    is_header = at is not None or is_header_row(rows, expected, separator)
    if is_header is None:
        cause = f"the first row, {text}, could be a header or data"
        raise error_at(file, top.start, f"{cause}; {expected.advice}")
    if is_header:
        return Layout(separator, top.fields, len(top.fields), top.stop, rows[(at or 0) + 1 :])
    return Layout(separator, None, len(top.fields), top.start, rows)


def _past(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start


def read_head(file: InputFile) -> tuple[bytes, int]:
    """Whole lines from the top of the file, some of them past the comments, and where the text starts."""
    for size in (_HEAD_BYTES, 16 * _HEAD_BYTES, LONGEST_ROW):
        data = file.read(0, size)
        start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
        if len(data) < size:
            return data, start
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
        if len(data[_past(_COMMENTS, data, start) :].splitlines()) > _MOST_TITLE_ROWS:
            return data, start
    if not data[_past(_COMMENTS, data, start) :].strip(b' \t\r\n,;|"'):
        raise InputError(f"{file.path} has no complete row in its first {LONGEST_ROW >> 20} MiB")
    return data, start


def _sample(data: bytes, start: int, separator: str, expected: Expectation) -> list[Row]:
    if separator == SPACES:
        return list(islice(split_rows(data, separator, start), SAMPLE_ROWS))
    below = _past(_TABLE_COMMENTS, data, start)
    rows = list(islice(split_rows(data, separator, below), SAMPLE_ROWS))
    while rows and len(rows[0].fields) < expected.least_width and rows[0].fields[0].startswith(("#", "%")):
        del rows[0]
    # NumPy, for one, writes the header as a comment.
    above = list(split_rows(data[:below], separator, start))[-1:]
    if above and rows and len(above[0].fields) == len(rows[0].fields) > 1 and expected.header is not False:
        is_commented = expected.names_columns(above[0].fields) and not expected.names_columns(rows[0].fields)
        return above + rows if is_commented else rows
    return rows


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of fields; among equals, the latest, since titles come first."""
    return Counter(len(row.fields) for row in reversed(rows)).most_common(1)[0][0] if rows else 0


def _separator(file: InputFile, data: bytes, start: int, expected: Expectation) -> str:
    """The separator that splits the most rows alike. The file's ending settles what the rows leave open."""
    declared = SEPARATOR_OF_ENDING.get(file.ending)
    below = _past(_COMMENTS, data, start)
    below = start if declared and below == len(data) else below

    def sample(separator: str) -> list[Row]:
        return list(islice(split_rows(data, separator, below), SAMPLE_ROWS))

    def agreement(rows: list[Row]) -> int:
        width = _usual_width(rows)
        return sum(len(row.fields) == width and not row.problem for row in rows) if width > 1 else 0

    # A comma comes after these, because it may be a decimal comma between them.
    samples = {separator: sample(separator) for separator in "\t;,|"}
    if declared and samples[declared] and expected.names_columns(samples[declared][0].fields):
        return declared
    mark = max(samples, key=lambda separator: agreement(samples[separator]))
    marked, spaced = samples[mark], sample(SPACES)
    is_quoted = any(word.startswith('"') for row in spaced for word in row.fields)
    if not agreement(marked):
        if declared and (expected.least_width == 1 or not agreement(spaced)):
            return declared
        return " " if is_quoted else SPACES
    if agreement(marked) > agreement(spaced):
        return mark
    if mark == "\t":
        if is_quoted or not any(" " in field for row in marked for field in row.fields):
            return mark if declared or is_quoted else SPACES
        # Spaces beside tabs separate numbers, but belong to names.
        are_numbers = all(is_number(word) for row in spaced[1:] or spaced for word in row.fields)
        return SPACES if are_numbers or agreement(marked) < agreement(spaced) else mark
    if declared or is_quoted:
        return mark
    if agreement(marked) < agreement(spaced) or mark == "|":
        return SPACES
    if all(any(word.endswith(mark) for word in row.fields) for row in spaced):
        return mark
    if not any(mark in word for row in spaced for word in row.fields[:2]):
        return SPACES
    if expected.names_columns(marked[0].fields):
        return mark
    raise InputError(
        f"{file.path}: the columns could be separated by {mark!r} or by spaces; "
        "end the file's name in .csv for the first, or separate the columns with tabs"
    )


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _above_numbers(first: list[str], below: list[Row]) -> bool:
    """Whether some column has a word on top, and only numbers under it."""
    for position, name in enumerate(first):
        column = [row.fields[position] for row in below if len(row.fields) == len(first)]
        values = [value for value in column if value.casefold() not in MISSING]
        is_word = not is_number(name) and name.casefold() not in MISSING
        if is_word and values and all(map(is_number, values)):
            return True
    return False


def _header_row(rows: list[Row], expected: Expectation) -> int | None:
    """Which row is the header, if title rows stand above it. No row that could be data counts as a title."""
    if expected.header is False:
        return None
    width = _usual_width(rows)
    ends_in_numbers = all(map(is_number, rows[-1].fields[:2]))
    could_be_data = False
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = [field for field in row.fields if field]
        fits = len(row.fields) == width and len(filled) >= min(width, 2)
        if expected.names_columns(row.fields) and (fits or at == 0):
            return at if ends_in_numbers or not could_be_data else None
        if all(map(is_number, filled)):
            return None
        if fits and not could_be_data:
            is_text = not any(map(is_number, filled))
            is_declared = expected.header and all(sum(map(bool, title.fields)) == 1 for title in rows[:at])
            if is_declared or (at > 0 and is_text and _above_numbers(row.fields, rows[at + 1 :])):
                return at
        could_be_data |= fits
    return None


def is_header_row(rows: list[Row], expected: Expectation, separator: str) -> bool | None:
    """Whether the first row is a header; None where it could be either."""
    first, below = rows[0].fields, rows[1:]
    if expected.header is not None:
        return expected.header
    if expected.names_columns(first):
        return True
    has_numbers = any(map(is_number, first))
    above_numbers = _above_numbers(first, below)
    recurs = any(field and field in first[:2] for row in below for field in row.fields[:2])
    if above_numbers and not has_numbers and not recurs:
        return True
    if separator == SPACES or (has_numbers and not above_numbers):
        return False
    return expected.header_if_unsure
