"""The steps that the kernels of text readers are made of. Line feeds pad the text, so none tests for its end."""

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.primitives import load_word, trailing_zeros

ANY_BLANK = 0
"""The separator of a whitespace list."""
TAB, LINE_FEED, RETURN, SPACE, QUOTE, HASH, PERCENT, MINUS, ZERO, BRACE = b'\t\n\r "#%-0{'
_POWERS_OF_TEN = 10 ** np.arange(9, dtype=np.uint64)
_U = np.uint64


def byte_at(data: Array, at: int) -> int:
    return data[_U(at)]  # type: ignore[no-any-return]


def is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


def ends_line(byte: int) -> bool:
    return (byte == LINE_FEED) | (byte == RETURN)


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
    return (byte == HASH) | (byte == PERCENT)


def line_end(data: Array, at: int) -> int:
    while not ends_line(byte_at(data, at)):
        at += 1
    return at


def copy_word(data: Array, at: int, separator: int, text: Array, end: int) -> tuple[int, int]:
    """Copy to `text[end:]` up to a blank, a line end or the separator, and give both new places."""
    byte = byte_at(data, at)
    while ((byte != separator) | (separator == ANY_BLANK)) and (byte > SPACE or not (is_blank(byte) | ends_line(byte))):
        text[_U(end)] = byte
        end += 1
        at += 1
        byte = byte_at(data, at)
    return at, end


def _bytes_equal(word: np.uint64, byte: int) -> np.uint64:
    """Its lowest set bit lies in the word's first byte that equals `byte`."""
    differences = word ^ (_U(0x0101010101010101) * _U(byte))
    return (differences - _U(0x0101010101010101)) & ~differences & _U(0x8080808080808080)


def copy_until(data: Array, at: int, mark: int, text: Array, end: int) -> tuple[int, int]:
    """Copy to `text[end:]`, eight bytes at a time, up to the mark or a line end. Give both new places."""
    count = 8
    while count == 8:
        word = load_word(data, at)
        for index in range(8):  # The compiler makes one store of these.
            text[_U(end + index)] = word >> _U(8 * index)
        found = _bytes_equal(word, mark) | _bytes_equal(word, LINE_FEED) | _bytes_equal(word, RETURN)
        count = trailing_zeros(found) >> 3
        at += count
        end += count
    return at, end
