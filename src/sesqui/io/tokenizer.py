"""The kernels that read text.

`data` holds `size` bytes of whole rows and then PADDING line feeds, so no loop inside a line tests for the
end. `slots` has an item per field: the output column that it goes to, or SKIPPED.
"""

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import load_word, span, trailing_zeros

PADDING = 16
ANY_BLANK = 0
"""The separator of a whitespace list."""
REJECTED = SKIPPED = -1
AS_TEXT = -2

_TAB, _LINE_FEED, _RETURN, _SPACE, _QUOTE, _HASH, _PERCENT, _MINUS, _ZERO, _BRACE = b'\t\n\r "#%-0{'
_POWERS_OF_TEN = 10 ** np.arange(9, dtype=np.uint64)
_U = np.uint64


def byte_at(data: Array, at: int) -> int:
    return data[_U(at)]  # type: ignore[no-any-return]


def is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB)


def ends_line(byte: int) -> bool:
    return (byte == _LINE_FEED) | (byte == _RETURN)


def _leading_digits(data: Array, at: int) -> tuple[np.uint64, int]:
    """The value and the number of the digits among the next eight bytes, all handled at once in one word."""
    digits = load_word(data, at) ^ _U(0x3030303030303030)
    others = ((digits + _U(0x7676767676767676)) | digits) & _U(0x8080808080808080)
    count = trailing_zeros(others) >> 3
    digits = digits << _U(32 - 4 * count) << _U(32 - 4 * count)  # One shift by 64 is undefined.
    pairs = (digits * _U(10) + (digits >> _U(8))) & _U(0x00FF00FF00FF00FF)
    fours = (pairs * _U(100) + (pairs >> _U(16))) & _U(0x0000FFFF0000FFFF)
    return (fours * _U(10000) + (fours >> _U(32))) & _U(0xFFFFFFFF), count


def read_digits(data: Array, at: int) -> tuple[np.int64, int]:
    """The value of the digits from `at` on, which wraps around if they are many, and where they stop."""
    value, count = _U(0), 8
    while count == 8:
        more, count = _leading_digits(data, at)
        value = value * _POWERS_OF_TEN[_U(count)] + more
        at += count
    return np.int64(value), at


def starts_comment(byte: int) -> bool:
    return (byte == _HASH) | (byte == _PERCENT)


def line_end(data: Array, at: int) -> int:
    while not ends_line(byte_at(data, at)):
        at += 1
    return at


def copy_word(data: Array, at: int, separator: int, text: Array, end: int) -> tuple[int, int]:
    """Copy to `text[end:]` up to a blank, a line end or the separator, and give both new places."""
    byte = byte_at(data, at)
    while ((byte != separator) | (separator == ANY_BLANK)) and (
        byte > _SPACE or not (is_blank(byte) | ends_line(byte))
    ):
        text[_U(end)] = byte
        end += 1
        at += 1
        byte = byte_at(data, at)
    return at, end


@kernel
def count_lines(data: Array, size: int) -> int:
    """The number of line ends. The sum is narrow, so that the compiler can use wide vectors."""
    count = np.uint32(0)
    for at in span(0, size - 1):
        byte = data[at]
        count = np.uint32(count + ((byte == _LINE_FEED) | ((byte == _RETURN) & (data[at + _U(1)] != _LINE_FEED))))
    return int(count) + ends_line(byte_at(data, size - 1))


@kernel
def count_rows(data: Array, size: int) -> int:
    """The lines of a whitespace list that are neither empty nor comments."""
    at = count = 0
    while at < size:
        while is_blank(byte_at(data, at)):
            at += 1
        count += not (starts_comment(byte_at(data, at)) | ends_line(byte_at(data, at)))
        at = line_end(data, at) + 1
    return count


@kernel
def read_integers(data: Array, size: int, separator: int, slots: Array, columns: Array, text: Array) -> int:
    """Fill `columns` and count the rows, if each wanted field is a plain int64 and each line a plain row.

    A field whose slot is AS_TEXT is copied to `text`, and the last column holds the offsets. A lower slot is a
    negated letter, which the field must be.
    """
    spaced = separator == ANY_BLANK
    last = len(slots) - 1
    at = row = field = 0
    while at < size:
        byte = byte_at(data, at)
        is_quoted = False
        if byte <= _PERCENT:
            if (is_blank(byte) & (byte != separator)) | ((field == 0) & ends_line(byte)):
                at += 1
                continue
            if spaced & starts_comment(byte):
                if field:
                    return REJECTED
                at = line_end(data, at)
                continue
            is_quoted = (byte == _QUOTE) & (not spaced)
            at += is_quoted
            byte = byte_at(data, at)
        slot, first = slots[_U(field)], at
        if slot >= 0:
            negative = byte == _MINUS
            if negative:
                first += 1
            value, at = read_digits(data, first)
            padded = (byte_at(data, first) == _ZERO) & (negative | (at - first > 1))
            if padded | (at == first) | (at - first > 19) | (value < 0):
                return REJECTED
            columns[_U(slot), _U(row)] = -value if negative else value
        elif slot == SKIPPED:
            if spaced & ((byte == _BRACE) | ends_line(byte)):
                return REJECTED
            stop = _QUOTE if is_quoted else separator
            while not (ends_line(byte) | (is_blank(byte) if spaced else (byte == stop) | (byte == _QUOTE))):
                at += 1
                byte = byte_at(data, at)
        elif slot == AS_TEXT:
            at, columns[-1, _U(row + 1)] = copy_word(
                data, at, _QUOTE if is_quoted else separator, text, columns[-1, _U(row)]
            )
            if (at == first) | (byte == _BRACE):
                return REJECTED
        elif byte == -slot:
            at += 1
        else:
            return REJECTED
        byte = byte_at(data, at)
        if is_quoted:
            if byte != _QUOTE:
                return REJECTED
            at += 1
            byte = byte_at(data, at)
        if field < last:
            while (not spaced) & is_blank(byte) & (byte != separator):
                at += 1
                byte = byte_at(data, at)
            if not (is_blank(byte) if spaced else byte == separator):
                return REJECTED
            field += 1
        else:
            while is_blank(byte) & (byte != separator):
                at += 1
                byte = byte_at(data, at)
                if spaced & (last > 0) & (starts_comment(byte) | (byte == _BRACE)):
                    at = line_end(data, at)
                    byte = byte_at(data, at)
            if not ends_line(byte):
                return REJECTED
            field = 0
            row += 1
        at += 1
    return row if field == 0 else REJECTED


@kernel
def split_words(data: Array, size: int, slots: Array, offsets: Array, texts: Array) -> int:
    """Copy the wanted words of a whitespace list into string columns, and count the rows, if all are as wide.

    A word that starts with # or % begins a comment, unless it is the second, which is an id. After the
    second, so does the { of the attributes that NetworkX writes.
    """
    at = row = field = 0
    while at <= size:
        byte = byte_at(data, at)
        if is_blank(byte):
            at += 1
        elif ends_line(byte):
            if field == len(slots):
                row += 1
            elif field != 0:
                return REJECTED
            field = 0
            at += 1
        elif (field != 1) & starts_comment(byte) | (field > 1) & (byte == _BRACE):
            at = line_end(data, at)
        elif field == len(slots):
            return REJECTED
        else:
            slot = slots[_U(field)]
            end = offsets[_U(slot), _U(row)] if slot >= 0 else 0
            while byte > _SPACE or not (is_blank(byte) | ends_line(byte)):
                if slot >= 0:
                    texts[_U(slot), _U(end)] = byte
                end += 1
                at += 1
                byte = byte_at(data, at)
            if slot >= 0:
                offsets[_U(slot), _U(row + 1)] = end
            field += 1
    return row


@kernel
def tidy_rows(data: Array, size: int, separator: int, tidy: Array) -> int:
    """Copy separated rows without the blanks around fields and without empty rows, and give the new size.

    Arrow's reader cannot tell such blanks from quoted ones, and lets a stray quote swallow rows.
    """
    at = end = row_start = 0
    has_text = False
    while at <= size:
        byte = byte_at(data, at)
        if is_blank(byte) & (byte != separator):
            at += 1
            continue
        is_quoted = byte == _QUOTE
        if is_quoted:
            opened = at
            while byte == _QUOTE:  # A doubled quote closes the field and opens it again.
                byte = 0
                while byte != _QUOTE:
                    tidy[_U(end)] = byte_at(data, at)
                    end += 1
                    at += 1
                    if at >= size:
                        return REJECTED
                    byte = byte_at(data, at)
                tidy[_U(end)] = _QUOTE
                end += 1
                at += 1
                byte = byte_at(data, at)
            has_text |= at - opened > 2
        start = kept = end
        while not ((byte == separator) | ends_line(byte)):
            tidy[_U(end)] = byte
            end += 1
            kept = kept if is_blank(byte) else end
            at += 1
            byte = byte_at(data, at)
        if is_quoted & (kept > start):
            return REJECTED
        has_text |= kept > start
        tidy[_U(kept)] = byte
        end = kept + 1
        at += 1
        if byte != separator:
            end = row_start = end if has_text else row_start
            has_text = False
    return end


@kernel
def last_row_end(data: Array, size: int, separator: int, in_quotes: bool) -> int:
    """Just past the last line end outside quotes, or 0. A quote opens only at the start of a field."""
    end = 0
    may_open = True
    for at in span(0, size):
        byte = data[at]
        if byte == _QUOTE:
            may_open |= in_quotes
            in_quotes = may_open & (not in_quotes)
        elif not in_quotes:
            if ends_line(byte):
                end = int(np.int64(at)) + 1
            may_open = ends_line(byte) | (byte == separator) | (may_open & is_blank(byte))
    return end
