"""Ids and weights from columns of text.

Where a value's meaning depends on its column, a `sample` from the file's head decides, so that every batch
and every rank reads it alike.
"""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import string_bytes, string_parts
from sesqui.io.values import RowError, first_failure, first_true, refuse_bad_bytes, refuse_empty, shown

MISSING = ("", "na", "n/a", "nan", "null", "none", "\\n")
"""How programs write that there is no value, in lower case."""

_ZERO, _MINUS, _POINT, _COMMA = b"0-.,"
_MOST_DIGITS = 20
_PROBE_ROWS = 64
_WHOLE_FLOAT = r"^-?(\d+\.0+|\d\.\d+[eE]\+\d+)$"
_COMMENT = "# "
_INTEGER = r"^-?\d+$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def ids_from_text(texts: pa.Array, label: str, sample: list[str]) -> pa.Array:
    """Integers if every text is a plain integer, else the texts, checked to be UTF-8."""
    refuse_empty(texts, label)
    if (integers := _plain_integers(texts)) is not None:
        return integers
    refuse_bad_bytes(texts, label)
    if string_bytes(texts).max() > 127 and (row := first_true(pc.starts_with(texts, "\ufeff"))) is not None:
        raise RowError(row, f"{label} starts with a byte-order mark; give joined files as separate inputs")
    usual = [text for text in sample if not text.startswith(_COMMENT)]
    are_numbers = all(re.match(f"{_INTEGER}|{_WHOLE_FLOAT}", text) or text.lower() in MISSING for text in usual)
    if usual and are_numbers and (row := first_true(pc.starts_with(texts, _COMMENT))) is not None:
        raise RowError(
            row,
            f"{shown(texts[row].as_py())} in {label} looks like a comment among numbers; "
            "a table may have comments only at its top",
        )
    if are_numbers and _POINT in string_bytes(texts):
        row = first_true(pc.match_substring_regex(texts, _WHOLE_FLOAT))
        if row is not None:
            raise RowError(
                row,
                f"the id {shown(texts[row].as_py())} in {label} was saved as a float, which can lose digits "
                "and does not match the same id saved as an integer; save the ids as integers",
            )
    return texts


def weights_from_text(texts: pa.Array, label: str, sample: list[str], among_semicolons: bool) -> pa.Array:
    """int64 if every text is a plain integer that fits, else float64."""
    refuse_empty(texts, label)
    integers = _plain_integers(texts)
    if integers is not None and integers.type == pa.int64():
        return integers
    refuse_bad_bytes(texts, label)
    numbers = _with_decimal_points(texts, label, sample, among_semicolons)
    try:
        return numbers.cast(pa.float64())
    except pa.ArrowInvalid:
        row = first_failure(numbers, lambda part: part.cast(pa.float64()))
        raise RowError(row, f"the weight {shown(texts[row].as_py())} in {label} is not a number") from None


def _with_decimal_points(texts: pa.Array, label: str, sample: list[str], among_semicolons: bool) -> pa.Array:
    with_commas = [text for text in sample if "," in text]
    if not with_commas and _COMMA not in string_bytes(texts):
        return texts
    row = first_true(pc.match_substring(texts, "."))
    if row is not None:  # A weight that has both marks shows the trouble best.
        telling = first_true(pc.match_substring_regex(texts, r",.*\.|\..*," if with_commas else ","))
        row = row if telling is None else telling
    if row is None and not among_semicolons and all(re.match(_THOUSANDS, text) for text in with_commas):
        row = first_true(pc.match_substring_regex(texts, _THOUSANDS))
    if row is not None:
        raise RowError(
            row,
            f"the weight {shown(texts[row].as_py())} is ambiguous, as the commas in {label} could mark decimals "
            "or thousands; save the weights with a decimal point and no thousands separator",
        )
    return pc.replace_substring(texts, ",", ".")


def _plain_integers(texts: pa.Array) -> pa.Array | None:
    """The integers, if each prints back as its text. Arrow's cast alone would take 007, -0 and 0x7."""
    if len(texts) > _PROBE_ROWS and _plain_integers(texts[:_PROBE_ROWS]) is None:
        return None
    offsets, data = string_parts(texts)
    negative = data[offsets[:-1]] == _MINUS
    if np.count_nonzero(string_bytes(texts) - _ZERO > 9) != np.count_nonzero(negative):
        return None
    lengths = np.diff(offsets)
    leading = data.take(offsets[:-1] + negative, mode="clip")
    if ((leading == _ZERO) & (lengths > 1)).any() or lengths.max(initial=0) > _MOST_DIGITS:
        return None
    for integer_type in (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return texts.cast(integer_type)
    return None
