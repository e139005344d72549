"""Moving data between NumPy, Python and Arrow through buffers.

PyArrow's own converters (`pa.array`, `pa.scalar`, `to_numpy`) import pandas where it is installed, which
would add a third of a second to every command.
"""

import numpy as np
import pyarrow as pa

from sesqui.runtime.arrays import Array

_NUMBER_CODES = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
_NUMPY_TYPES = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code) for code in _NUMBER_CODES}


def as_numpy(array: pa.Array) -> Array:
    """A read-only view of a numeric array without nulls."""
    dtype = _NUMPY_TYPES[array.type]
    if len(array) == 0:
        return np.empty(0, dtype)
    view = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    view.flags.writeable = False
    return view


def as_arrow(values: Array, valid: Array | None = None) -> pa.Array:
    """Numbers or booleans as an Arrow array, null where `valid` is false. Contiguous numbers are shared."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    data = _bitmap(values) if values.dtype == np.bool_ else pa.py_buffer(values)
    validity = None if valid is None else _bitmap(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, data])


def _bitmap(flags: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def as_strings(offsets: Array, data: Array | bytes) -> pa.Array:
    """The large strings that lie between int64 `offsets` in `data`, which is not checked for being UTF-8."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def string_parts(strings: pa.Array) -> tuple[Array, Array]:
    """Views of the int64 offsets and of the bytes of an array of large strings."""
    if len(strings) == 0:
        return np.zeros(1, np.int64), np.empty(0, np.uint8)
    _, offsets, data = strings.buffers()
    return (
        np.frombuffer(offsets, np.int64, len(strings) + 1, strings.offset * 8),
        np.frombuffer(data or b"", np.uint8),
    )


def string_bytes(strings: pa.Array) -> Array:
    """A view of the bytes of all the large strings, end to end."""
    offsets, data = string_parts(strings)
    return data[offsets[0] : offsets[-1]]


def string_scalar(text: str) -> pa.Scalar:
    data = text.encode()
    return as_strings(np.array([0, len(data)], np.int64), data)[0]


def as_array(column: pa.ChunkedArray) -> pa.Array:
    """The chunks as one array. A single chunk is not copied."""
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)
