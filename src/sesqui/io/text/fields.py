"""Ids and weights from columns of text.

Where a value's meaning depends on its column, a `sample` from the file's head decides, so that every batch
and every rank reads it alike.
"""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import as_arrow, as_numpy, string_bytes, string_parts, string_scalar
from sesqui.io.values import RowError, first_failure, first_true, refuse_bad_bytes, refuse_empty, shown

MISSING = ("", "na", "n/a", "nan", "null", "none", "\\n")
"""How programs write that there is no value, in lower case."""

_ZERO, _PLUS, _MINUS, _POINT, _COMMA = b"0+-.,"
_LOWER_CASE = 0x20
_MOST_DIGITS = 20
_PROBE_ROWS = 64
_WHOLE_FLOAT = r"^-?(\d+\.0+|\d(\.\d+)?[eE]\+\d+)$"
_COMMENT = "# "
_TOTAL = (
    r"(?i)^((grand |sub-?)?totals?|sum|count|average|mean|summe|gesamt|gesamtergebnis|totale|totaal|total général"
    r"|suma|somme|итого|всего|合计|总计|合計|\(?\d+ rows?\)?):?$"
)
_INTEGER = r"^-?\d+$"
_UNSEEN = "[\x01-\x08\x0b\x0c\x0e-\x1f\x7f\xa0\xad\u2000-\u200f\u202a-\u202f\u2060\u3000]"
_PADDED_INTEGER = rf"^({_UNSEEN}+ *-?\d+ *{_UNSEEN}*|-?\d+ *{_UNSEEN}+)$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


def ids_from_text(texts: pa.Array, label: str, sample: list[str]) -> pa.Array:
    """Integers if every text is a plain integer, else the texts, checked to be UTF-8."""
    refuse_empty(texts, label)
    if (integers := plain_integers(texts)) is not None:
        return integers
    if string_bytes(texts).max() > 127:
        refuse_bad_bytes(texts, label)
        if (row := first_true(pc.starts_with(texts, "\ufeff"))) is not None:
            raise RowError(row, f"{label} starts with a byte-order mark; give joined files as separate inputs")
    usual = [text for text in sample if not (text.startswith(_COMMENT) or re.match(_TOTAL, text))]
    usual = [re.sub(_UNSEEN, "", text).strip() for text in usual]
    are_numbers = all(re.match(f"{_INTEGER}|{_WHOLE_FLOAT}", text) or text.lower() in MISSING for text in usual)
    if usual and are_numbers:
        _refuse_lookalikes(texts, label)
    if are_numbers and (_POINT in string_bytes(texts) or _PLUS in string_bytes(texts)):
        row = first_true(pc.match_substring_regex(texts, _WHOLE_FLOAT))
        if row is not None:
            raise RowError(
                row,
                f"the id {shown(texts[row].as_py())} in {label} was saved as a float, which can lose digits "
                "and does not match the same id saved as an integer; save the ids as integers",
            )
    return texts


def _refuse_lookalikes(texts: pa.Array, label: str) -> None:
    """In a column of numbers, which one such word would turn into strings."""
    if (row := first_true(pc.starts_with(texts, _COMMENT))) is not None:
        raise RowError(
            row,
            f"{shown(texts[row].as_py())} in {label} looks like a comment among numbers; "
            "a table may have comments only at its top",
        )
    has_unseen = not 32 <= string_bytes(texts).min() <= string_bytes(texts).max() < 127
    if has_unseen and (row := first_true(pc.match_substring_regex(texts, _PADDED_INTEGER))) is not None:
        raise RowError(
            row,
            f"{texts[row].as_py()[:40]!a} in {label} has an invisible character, such as a no-break space, "
            "and would not match the same number without it; remove that",
        )
    offsets, data = string_parts(texts)
    words = np.flatnonzero(data[offsets[1:] - 1] - _ZERO > 9)
    if (found := first_true(pc.match_substring_regex(texts.take(as_arrow(words)), _TOTAL))) is not None:
        row = int(words[found])
        raise RowError(
            row, f"{shown(texts[row].as_py())} in {label} looks like a row of totals among numbers; remove it"
        )


def refuse_header(ids: list[pa.Array], names: list[str], in_any_form: bool) -> None:
    """Refuse a row that repeats the names; `in_any_form`, also in another letter case or the other way round."""
    offsets, data = string_parts(ids[0])
    sizes = np.diff(offsets)
    for order in (names, names[::-1])[: 1 + in_any_form]:
        start = order[0].encode() or b" "
        rows = np.flatnonzero(sizes == len(start))
        rows = rows[(data[offsets[rows]] | _LOWER_CASE == start[0] | _LOWER_CASE) | (start[0] > 127)]
        for column, name in zip(ids, order, strict=True):
            found, wanted = column.take(as_arrow(rows)), string_scalar(name)
            is_same = pc.equal(pc.utf8_lower(found), pc.utf8_lower(wanted)) if in_any_form else pc.equal(found, wanted)
            rows = rows[as_numpy(pc.indices_nonzero(is_same))] if len(rows) else rows
        if len(rows):
            raise RowError(int(rows[0]), "the header is repeated; give files that were joined as separate inputs")


def weights_from_text(texts: pa.Array, label: str, sample: list[str], among_semicolons: bool) -> pa.Array:
    """int64 if every text is a plain integer that fits, else float64."""
    refuse_empty(texts, label)
    integers = plain_integers(texts)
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


def plain_integers(texts: pa.Array) -> pa.Array | None:
    """The integers, if each prints back as its text. Arrow's cast alone would take 007, -0 and 0x7."""
    if len(texts) > _PROBE_ROWS and plain_integers(texts[:_PROBE_ROWS]) is None:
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
