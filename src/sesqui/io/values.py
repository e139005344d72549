"""The rules for ids and weights, on typed Arrow columns."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import as_numpy, string_bytes, string_parts
from sesqui.io.uuids import uuid_texts
from sesqui.runtime.errors import InputError

ENCODING_ADVICE = "save it as UTF-8, or name the encoding of a text file: from Excel it is often --encoding cp1252"

_STRING_TYPES = (
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
)


class RowError(Exception):
    """A bad value in a row of a batch, counted from 0. Whoever read the batch knows where that is."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


def shown(value: object) -> str:
    """A value as messages quote it: escaped, and cut if it is long."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def first_true(mask: pa.Array) -> int | None:
    return int(pc.indices_nonzero(mask)[0].as_py()) if mask.true_count else None


def first_failure(values: pa.Array, attempt: Callable[[pa.Array], object]) -> int:
    """The first row that `attempt` rejects, by halving: Arrow's errors do not say."""
    start, stop = 0, len(values)
    while stop - start > 1:
        middle = (start + stop) // 2
        try:
            attempt(values[start:middle])
            start = middle
        except pa.ArrowInvalid:
            stop = middle
    return start


def refuse_empty(texts: pa.Array, label: str) -> None:
    offsets, _ = string_parts(texts)
    empty = offsets[1:] == offsets[:-1]
    if empty.any():
        raise RowError(int(empty.argmax()), f"{label} is empty")


def refuse_bad_bytes(texts: pa.Array, label: str) -> None:
    data = string_bytes(texts)
    if data.max(initial=0) < 128:
        return
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        row = first_failure(texts, lambda part: part.validate(full=True))
        raise RowError(row, f"{label} is not UTF-8 text; {ENCODING_ADVICE}") from None


def refuse_nulls(values: pa.Array, label: str) -> None:
    if values.null_count:
        raise RowError(first_true(values.is_null()) or 0, f"{label} has no value (it is null)")


def _value_type(given: pa.DataType) -> pa.DataType:
    return given.value_type if pa.types.is_dictionary(given) else given


def id_type(given: pa.DataType, label: str) -> pa.DataType:
    """The type that ids of the `given` type are read as."""
    given = _value_type(given)
    if given in _STRING_TYPES or given == pa.uuid():
        return pa.large_string()
    if pa.types.is_integer(given) or pa.types.is_null(given):
        return given if given == pa.uint64() else pa.int64()
    if pa.types.is_decimal(given) and given.scale == 0:
        return pa.int64()
    if pa.types.is_floating(given):
        raise InputError(
            f"{label} holds floats, which lose the digits of large ids; cast it to integers or strings "
            "(a missing value is what often turns a column of integers into floats)"
        )
    raise InputError(f"{label} has type {given}, but ids must be integers or strings")


def weight_type(given: pa.DataType, label: str) -> pa.DataType:
    """The type that weights of the `given` type are read as."""
    given = _value_type(given)
    if pa.types.is_integer(given) or pa.types.is_floating(given):
        return pa.float32() if given == pa.float16() else given
    if pa.types.is_decimal(given) or pa.types.is_null(given):
        return pa.float64()
    raise InputError(f"{label} has type {given}, but weights must be numbers")


def common_id_kind(types: dict[str, pa.DataType]) -> bool:
    """Whether these labelled id columns hold strings. Either all of them do or none."""
    strings = [label for label, id_type in types.items() if id_type == pa.large_string()]
    integers = [label for label in types if label not in strings]
    if strings and integers:
        raise InputError(f"{integers[0]} holds integers but {strings[0]} holds strings; give them one type")
    return bool(strings)


def _decoded(values: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(values.type):
        return values
    entries = values.dictionary
    if entries.type in (pa.string(), pa.string_view()):  # The first may overflow, the second has no `take`.
        entries = entries.cast(pa.large_string())
    return entries.take(values.indices)


def typed_ids(values: pa.Array, label: str) -> pa.Array:
    wanted = id_type(values.type, label)
    values = _decoded(values)
    refuse_nulls(values, label)
    if values.type == pa.uuid():
        return uuid_texts(values.storage)
    try:
        ids = values.cast(wanted)
    except pa.ArrowInvalid:
        row = first_failure(values, lambda part: part.cast(wanted))
        problem = "is not UTF-8 text" if wanted == pa.large_string() else "does not fit in 64 bits"
        raise RowError(row, f"the id {shown(values[row].as_py())} in {label} {problem}") from None
    if wanted == pa.large_string():
        refuse_empty(ids, label)
        refuse_bad_bytes(ids, label)
    return ids


def typed_weights(values: pa.Array, label: str) -> pa.Array:
    wanted = weight_type(values.type, label)
    values = _decoded(values)
    refuse_nulls(values, label)
    if pa.types.is_decimal(values.type):  # The direct cast does not always give the nearest float.
        values = values.cast(pa.string())
    return values.cast(wanted)


def refuse_nan(ids: Sequence[pa.Array], weights: pa.Array) -> None:
    if pa.types.is_floating(weights.type) and (is_nan := np.isnan(as_numpy(weights))).any():
        row = int(is_nan.argmax())
        owner = (" -> " if len(ids) == 2 else ", ").join(shown(column[row].as_py()) for column in ids)
        raise RowError(row, f"the weight of {'edge' if len(ids) > 1 else 'vertex'} {owner} is NaN")


def typed_columns(columns: Sequence[pa.Array], labels: Sequence[str], id_count: int) -> list[pa.Array]:
    """Check `id_count` columns of ids, and the weights if a column follows them."""
    checked = [typed_ids(columns[index], labels[index]) for index in range(id_count)]
    if len(columns) > id_count:
        checked.append(typed_weights(columns[-1], labels[-1]))
        refuse_nan(checked[:-1], checked[-1])
    return checked
