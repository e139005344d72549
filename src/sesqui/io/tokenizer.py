"""The kernels that read text.

`data` holds `size` bytes of whole rows and then PADDING line feeds, so no loop inside a line tests for the
end. `slots` has an item per field: the output column that it goes to, or -1.
"""

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import load_word, span, trailing_zeros

PADDING = 16
ANY_BLANK = 0
"""The separator of a whitespace list."""
REJECTED = -1

_TAB, _LINE_FEED, _RETURN, _SPACE, _QUOTE, _HASH, _PERCENT, _MINUS, _ZERO, _BRACE = b'\t\n\r "#%-0{'
_POWERS_OF_TEN = 10 ** np.arange(9, dtype=np.uint64)
_U = np.uint64


def _byte(data: Array, at: int) -> int:
    return data[_U(at)]  # type: ignore[no-any-return]


def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB)


def _ends_line(byte: int) -> bool:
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


@kernel
def read_integers(data: Array, size: int, separator: int, slots: Array, columns: Array) -> int:
    """Fill `columns` and count the rows, if each wanted field is a plain int64 and each line a plain row."""
    spaced = separator == ANY_BLANK
    last = len(slots) - 1
    at = row = field = 0
    while at < size:
        byte = _byte(data, at)
        if byte <= _SPACE and ((spaced & _is_blank(byte)) | ((field == 0) & _ends_line(byte))):
            at += 1
            continue
        slot = slots[_U(field)]
        if slot >= 0:
            negative = byte == _MINUS
            if negative:
                at += 1
            first = at
            value, count = _U(0), 8
            while count == 8:
                more, count = _leading_digits(data, at)
                value = value * _POWERS_OF_TEN[_U(count)] + more
                at += count
            padded = (_byte(data, first) == _ZERO) & (negative | (at - first > 1))
            if padded | (at == first) | (at - first > 19) | (np.int64(value) < 0):
                return REJECTED
            columns[_U(slot), _U(row)] = -np.int64(value) if negative else np.int64(value)
            byte = _byte(data, at)
        else:
            if spaced & ((byte == _HASH) | (byte == _PERCENT) | (byte == _BRACE) | _ends_line(byte)):
                return REJECTED
            while not (_ends_line(byte) | (byte == _QUOTE) | (_is_blank(byte) if spaced else byte == separator)):
                at += 1
                byte = _byte(data, at)
        if field < last:
            if not (_is_blank(byte) if spaced else byte == separator):
                return REJECTED
            field += 1
        else:
            while spaced & _is_blank(byte):
                at += 1
                byte = _byte(data, at)
            if not _ends_line(byte):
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
        byte = _byte(data, at)
        if _is_blank(byte):
            at += 1
        elif _ends_line(byte):
            if field == len(slots):
                row += 1
            elif field != 0:
                return REJECTED
            field = 0
            at += 1
        elif (field != 1) & ((byte == _HASH) | (byte == _PERCENT)) | (field > 1) & (byte == _BRACE):
            while not _ends_line(_byte(data, at)):
                at += 1
        elif field == len(slots):
            return REJECTED
        else:
            slot = slots[_U(field)]
            end = offsets[_U(slot), _U(row)] if slot >= 0 else 0
            while byte > _SPACE or not (_is_blank(byte) | _ends_line(byte)):
                if slot >= 0:
                    texts[_U(slot), _U(end)] = byte
                end += 1
                at += 1
                byte = _byte(data, at)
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
        byte = _byte(data, at)
        if _is_blank(byte) & (byte != separator):
            at += 1
            continue
        is_quoted = byte == _QUOTE
        if is_quoted:
            opened = at
            while byte == _QUOTE:  # A doubled quote closes the field and opens it again.
                byte = 0
                while byte != _QUOTE:
                    tidy[_U(end)] = _byte(data, at)
                    end += 1
                    at += 1
                    if at >= size:
                        return REJECTED
                    byte = _byte(data, at)
                tidy[_U(end)] = _QUOTE
                end += 1
                at += 1
                byte = _byte(data, at)
            has_text |= at - opened > 2
        start = kept = end
        while not ((byte == separator) | _ends_line(byte)):
            tidy[_U(end)] = byte
            end += 1
            kept = kept if _is_blank(byte) else end
            at += 1
            byte = _byte(data, at)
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
            if _ends_line(byte):
                end = int(np.int64(at)) + 1
            may_open = _ends_line(byte) | (byte == separator) | (may_open & _is_blank(byte))
    return end
