"""Exact ids and weights from values whose column has no Arrow type."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import as_numpy
from sesqui.io.databases.relation import Found
from sesqui.io.values import RowError, first_failure, first_true, refuse_nulls
from sesqui.runtime.arrays import Array

_EXACT_IN_FLOATS = 2**53
_WHOLE = r"^-?\d+$"


def ids_of_decimals(texts: pa.Array, label: str) -> pa.Array:
    """The texts have no zeros after a point at their end."""
    for integer_type in (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return texts.cast(integer_type)
    widest = pa.int64() if pc.starts_with(texts, "-").true_count else pa.uint64()
    row = first_true(pc.invert(pc.match_substring_regex(texts, _WHOLE)))
    row = first_failure(texts, lambda part: part.cast(widest)) if row is None else row
    raise RowError(row, f"the id {texts[row].as_py()} in {label} is not an integer of 64 bits; cast the ids to text")


def weights_of_decimals(texts: pa.Array, label: str, found: set[Found]) -> pa.Array:
    """int64 if all are whole and fit, else the nearest float64."""
    refuse_nulls(texts, label)
    with suppress(pa.ArrowInvalid):
        integers = texts.cast(pa.int64())
        note_integer_weights(as_numpy(integers), found)
        return integers
    found.add(Found.FLOAT_WEIGHTS)
    floats = texts.cast(pa.float64())
    for row in np.flatnonzero(np.abs(as_numpy(floats)) >= _EXACT_IN_FLOATS).tolist():
        text = texts[row].as_py()
        if text[-1].isdigit() and text != f"{floats[row].as_py():.0f}":
            found.add(Found.WEIGHTS_PAST_FLOATS)
    return floats


def note_integer_weights(integers: Array, found: set[Found]) -> None:
    large = integers[(integers > _EXACT_IN_FLOATS) | (integers < -_EXACT_IN_FLOATS)]
    if Found.WEIGHTS_PAST_FLOATS not in found and any(float(value) != value for value in large.tolist()):
        found.add(Found.WEIGHTS_PAST_FLOATS)
