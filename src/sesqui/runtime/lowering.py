"""The LLVM code of the primitives. Importing this module imports Numba."""
# mypy: disable-error-code="untyped-decorator, misc"

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, errors, rewrites
from numba.core.ir import SetAttr
from numba.core.typing import signature as signature_of
from numba.core.typing import templates
from numba.extending import (
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from sesqui.runtime.arrays import NOTHING

_BYTE_POINTER = ir.IntType(8).as_pointer()
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of `arguments[0][arguments[1]]`, in a contiguous array."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _call(builder: Any, name: str, returns: Any, arguments: list[Any]) -> Any:
    function_type = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)


@intrinsic
def fetch_add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", _address(context, builder, signature, arguments), arguments[2], "acq_rel")

    return array.dtype(array, types.intp, array.dtype), generate


@intrinsic
def compare_and_swap(_: Any, array: Any, index: Any, expected: Any, wanted: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "monotonic", "monotonic"), 1)

    return types.boolean(array, types.intp, array.dtype, array.dtype), generate


@intrinsic
def load_fresh(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load_atomic(address, "acquire", array.dtype.bitwidth // 8)

    return array.dtype(array, types.intp), generate


@intrinsic
def yield_core(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _call(builder, "sched_yield", _INT32, [])

    return types.none(), generate


@intrinsic
def prefetch(_: Any, arrays: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        members: Any = [(arrays, arguments[0])]
        if isinstance(arrays, types.BaseTuple):
            members = zip(arrays, cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        for array_type, array in members:
            if isinstance(array_type, types.Array):
                address = builder.gep(context.make_array(array_type)(context, builder, array).data, [arguments[1]])
                for_reading, keep_close, is_data = _INT32(0), _INT32(3), _INT32(1)
                operands = [builder.bitcast(address, _BYTE_POINTER), for_reading, keep_close, is_data]
                _call(builder, "llvm.prefetch.p0", ir.VoidType(), operands)

    return types.none(arrays, types.intp), generate


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@intrinsic
def load_word(_: Any, data: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), _INT64.as_pointer())
        return builder.load(address, align=1)

    return types.uint64(data, types.intp), generate


@intrinsic
def float_bits(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(value.bitwidth))

    return types.Integer.from_bitwidth(value.bitwidth)(value), generate


@intrinsic
def first_field(_: Any, value: Any) -> Any:
    is_tuple = isinstance(value, types.BaseTuple)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_value(arguments[0], 0) if is_tuple else arguments[0]

    return signature_of(value[0] if is_tuple else value, value), generate


def _item_type(array: Any) -> Any:
    """A tuple in place of a record: an aligned record is laid out as LLVM lays out the tuple."""
    if isinstance(array.dtype, types.Record):
        if tuple(array.dtype.fields) == NOTHING.names:
            return types.none
        return types.BaseTuple.from_types([member for _, member in array.dtype.members])
    return array.dtype


def _item_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    stored = context.get_data_type(_item_type(signature.args[0]))
    return builder.bitcast(_address(context, builder, signature, arguments), stored.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if signature.return_type == types.none:
            return context.get_dummy_value()
        address = _item_address(context, builder, signature, arguments)
        return context.unpack_value(builder, signature.return_type, address)

    return signature_of(_item_type(array), array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if signature.args[2] != types.none:
            address = _item_address(context, builder, signature, arguments)
            context.pack_value(builder, signature.args[2], arguments[2], address)

    return types.none(array, types.intp, _item_type(array)), generate


@intrinsic
def as_item(_: Any, array: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arguments[1]

    item = _item_type(array)
    return signature_of(item, array, item), generate


@intrinsic
def on_stack(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        copy = cgutils.alloca_once(builder, context.get_data_type(record))
        cgutils.raw_memcpy(builder, copy, arguments[0], _INT64(1), record.size)
        return copy

    return signature_of(record, record), generate


class _Row(types.Type):
    def __init__(self, names: tuple[str, ...], writable: int, columns: Any) -> None:
        self.names, self.writable, self.columns = names, writable, columns
        super().__init__(f"vertex({', '.join(names)})")

    @property
    def key(self) -> Any:
        return self.names, self.writable, self.columns

    @property
    def mangling_args(self) -> Any:
        return "row", (*self.names, self.writable, self.columns)

    def field_type(self, name: str) -> Any:
        if name not in self.names:
            raise errors.TypingError(f"a vertex has no field {name!r}; it has {', '.join(self.names)}")
        column = self.columns[self.names.index(name)]
        return getattr(column, "dtype", column)

    def field(self, context: Any, builder: Any, row: Any, name: str) -> tuple[Any, bool]:
        """The field's address, or else its value, and whether it is the address."""
        position = self.names.index(name)
        column = builder.extract_value(row, [0, position])
        if not isinstance(self.columns[position], types.Array):
            return column, False
        array = context.make_array(self.columns[position])(context, builder, column)
        return builder.gep(array.data, [builder.extract_value(row, 1)]), True


@register_model(_Row)
class _RowModel(models.StructModel):
    def __init__(self, manager: Any, row: _Row) -> None:
        super().__init__(manager, row, [("columns", row.columns), ("index", types.intp)])


@templates.infer_getattr
class _RowAttributes(templates.AttributeTemplate):
    key = _Row

    def generic_resolve(self, row: _Row, name: str) -> Any:
        return row.field_type(name)


@lower_getattr_generic(_Row)
def _read_field(context: Any, builder: Any, row_type: _Row, row: Any, name: str) -> Any:
    field, is_address = row_type.field(context, builder, row, name)
    return context.unpack_value(builder, row_type.field_type(name), field) if is_address else field


@lower_setattr_generic(_Row)
def _write_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    row_type, value_type = signature.args
    if row_type.names.index(name) >= row_type.writable:
        raise errors.TypingError(f"the field {name!r} can only be read: it is not part of the state")
    field_type = row_type.field_type(name)
    value = context.cast(builder, arguments[1], value_type, field_type)
    context.pack_value(builder, field_type, value, row_type.field(context, builder, arguments[0], name)[0])


@rewrites.register_rewrite("after-inference")
class _RefuseTruncation(rewrites.Rewrite):
    """Numba casts an assigned value before `_write_field` sees it, and would drop its fraction."""

    def match(self, function: Any, block: Any, type_of: Any, calls: Any) -> bool:
        for step in block.find_insts(SetAttr):
            row, value = type_of[step.target.name], type_of[step.value.name]
            is_float_for_row = isinstance(row, _Row) and isinstance(value, types.Float)
            if is_float_for_row and isinstance(row.field_type(step.attr), types.Integer):
                cause = f"the field {step.attr!r} holds integers: start it at 0.0, or assign int(...)"
                raise errors.TypingError(cause, step.loc)
        return False


@cache
def row_view(names: tuple[str, ...], writable: int) -> Any:
    @intrinsic
    def row_at(_: Any, columns: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return cgutils.make_anonymous_struct(builder, arguments)

        return signature_of(_Row(names, writable, columns), columns, types.intp), generate

    return row_at
