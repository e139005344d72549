"""Columns that a program hands over, as Arrow: NumPy and Arrow arrays, series, and Python sequences."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_arrow, as_strings
from sesqui.io.values import shown
from sesqui.runtime.arrays import starts_of
from sesqui.runtime.errors import InputError


def as_column(values: Any, what: str) -> pa.ChunkedArray:
    """`values` in Arrow's form, shared where their layout allows. Their type is not yet checked."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be an array or a list, not a value of type {type(values).__name__}")
    if len(shape := getattr(values, "shape", (0,))) != 1:
        raise InputError(f"{what} must have one dimension, but its shape is {shape}")
    try:
        column = _converted(values, what)
        return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InputError(f"{what} is not a column of one type: {error}") from None


def _converted(values: Any, what: str) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype):
        if dtype.kind in "biuf":
            valid = ~np.ma.getmaskarray(values) if isinstance(values, np.ma.MaskedArray) else None
            return as_arrow(np.asarray(values), valid)
        if dtype.kind not in "OUT":
            return pa.array(values)
        values = values.tolist()
    elif hasattr(values, "__arrow_c_stream__"):
        return pa.chunked_array(values)
    elif hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_array__"):
        return pa.array(values)
    return _from_objects(values if isinstance(values, list) else list(values), what)


def _from_objects(values: list[Any], what: str) -> pa.Array:
    kinds = set(map(type, values))
    if bool not in kinds and all(issubclass(kind, Integral) for kind in kinds):
        integers = values if kinds == {int} else [int(value) for value in values]
        least, most = min(integers, default=0), max(integers, default=0)
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= least and most <= np.iinfo(dtype).max:
                return as_arrow(np.array(integers, dtype))
        raise InputError(f"{what} runs from {least} to {most}, which neither int64 nor uint64 can hold")
    if all(issubclass(kind, str) for kind in kinds):
        encoded = [value.encode() for value in values]
        return as_strings(starts_of(np.fromiter(map(len, encoded), np.int64)), b"".join(encoded))
    if any(issubclass(kind, str | bool) for kind in kinds) and len(kinds) > 1:
        index = next(index for index, value in enumerate(values) if type(value) is not type(values[0]))
        raise InputError(
            f"{what} mixes types: it holds {shown(values[0])} at index 0 and {shown(values[index])} at index {index}"
        )
    return pa.array(values)
