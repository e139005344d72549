"""The kernels that read text.

`data` holds `size` bytes of whole rows and then PADDING line feeds, so no loop inside a line tests for the
end. `slots` has an item per field: the output column that it goes to, or SKIPPED.
"""

import numpy as np

from sesqui.io.text.scanning import (
    ANY_BLANK,
    BRACE,
    LINE_FEED,
    MINUS,
    PERCENT,
    QUOTE,
    RETURN,
    SPACE,
    ZERO,
    byte_at,
    copy_until,
    copy_word,
    ends_line,
    is_blank,
    line_end,
    read_digits,
    starts_comment,
)
from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.primitives import span

PADDING = 16
REJECTED = SKIPPED = -1
AS_TEXT = -2

_U = np.uint64


@kernel
def count_lines(data: Array, size: int) -> int:
    """The number of line ends. The sum is narrow, so that the compiler can use wide vectors."""
    count = np.uint32(0)
    for at in span(0, size - 1):
        byte = data[at]
        count = np.uint32(count + ((byte == LINE_FEED) | ((byte == RETURN) & (data[at + _U(1)] != LINE_FEED))))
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
        if byte <= PERCENT:
            if (is_blank(byte) & (byte != separator)) | ((field == 0) & ends_line(byte)):
                at += 1
                continue
            if spaced & starts_comment(byte):
                if field:
                    return REJECTED
                at = line_end(data, at)
                continue
            is_quoted = (byte == QUOTE) & (not spaced)
            at += is_quoted
            byte = byte_at(data, at)
        slot, first = slots[_U(field)], at
        if slot >= 0:
            negative = byte == MINUS
            if negative:
                first += 1
            value, at = read_digits(data, first)
            padded = (byte_at(data, first) == ZERO) & (negative | (at - first > 1))
            if padded | (at == first) | (at - first > 19) | (value < 0):
                return REJECTED
            columns[_U(slot), _U(row)] = -value if negative else value
        elif slot == SKIPPED:
            if spaced & ((byte == BRACE) | ends_line(byte)):
                return REJECTED
            stop = QUOTE if is_quoted else separator
            while not (ends_line(byte) | (is_blank(byte) if spaced else (byte == stop) | (byte == QUOTE))):
                at += 1
                byte = byte_at(data, at)
        elif slot == AS_TEXT:
            at, columns[-1, _U(row + 1)] = copy_word(
                data, at, QUOTE if is_quoted else separator, text, columns[-1, _U(row)]
            )
            if (at == first) | (byte == BRACE):
                return REJECTED
        elif byte == -slot:
            at += 1
        else:
            return REJECTED
        byte = byte_at(data, at)
        if is_quoted:
            if byte != QUOTE:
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
                if spaced & (last > 0) & (starts_comment(byte) | (byte == BRACE)):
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
        elif (field != 1) & starts_comment(byte) | (field > 1) & (byte == BRACE):
            at = line_end(data, at)
        elif field == len(slots):
            return REJECTED
        else:
            slot = slots[_U(field)]
            end = offsets[_U(slot), _U(row)] if slot >= 0 else 0
            while byte > SPACE or not (is_blank(byte) | ends_line(byte)):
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
def split_fields(data: Array, size: int, separator: int, slots: Array, offsets: Array, texts: Array) -> int:
    """As `split_words`, for separated rows. Fields that are not wanted go to the last row of `texts`.

    Blanks around fields and empty rows are dropped. Arrow's reader cannot tell such blanks from quoted ones, and
    lets a stray quote swallow rows.
    """
    at = row = field = 0
    has_text = False
    while at <= size:
        byte = byte_at(data, at)
        if is_blank(byte) & (byte != separator):
            at += 1
            continue
        slot = slots[_U(field)] if field < len(slots) else SKIPPED
        text = texts[slot]
        start = end = offsets[_U(slot), _U(row)] if slot >= 0 else 0
        if byte == QUOTE:
            while True:
                at, end = copy_until(data, at + 1, QUOTE, text, end)
                if at >= size:
                    return REJECTED
                if byte_at(data, at) == QUOTE:
                    at += 1
                    if byte_at(data, at) != QUOTE:
                        break
                text[_U(end)] = byte_at(data, at)
                end += 1
            while is_blank(byte_at(data, at)) & (byte_at(data, at) != separator):
                at += 1
        else:
            at, end = copy_until(data, at, separator, text, end)
            while end > start and is_blank(text[_U(end - 1)]):
                end -= 1
        if slot >= 0:
            offsets[_U(slot), _U(row + 1)] = end
        has_text |= end > start
        field += 1
        byte = byte_at(data, at)
        at += 1
        if byte != separator:
            if (not ends_line(byte)) | (has_text & (field != len(slots))):
                return REJECTED
            row += has_text
            field, has_text = 0, False
    return row


@kernel
def last_row_end(data: Array, size: int, separator: int, in_quotes: bool) -> int:
    """Just past the last line end outside quotes, or 0. A quote opens only at the start of a field."""
    end = 0
    may_open = True
    for at in span(0, size):
        byte = data[at]
        if byte == QUOTE:
            may_open |= in_quotes
            in_quotes = may_open & (not in_quotes)
        elif not in_quotes:
            if ends_line(byte):
                end = int(np.int64(at)) + 1
            may_open = ends_line(byte) | (byte == separator) | (may_open & is_blank(byte))
    return end
