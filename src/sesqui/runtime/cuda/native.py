"""The primitives on a GPU. Importing this module imports numba-cuda."""
# mypy: disable-error-code="untyped-decorator, misc"

from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import ir
from numba import cuda, from_dtype, types
from numba.core import cgutils
from numba.cuda.core.ir import SetAttr
from numba.cuda.core.rewrites import Rewrite, register_rewrite
from numba.extending import intrinsic

from sesqui.runtime import lowering
from sesqui.runtime.cuda.arguments import Kind, Layout, Leaf, leaves_of
from sesqui.runtime.cuda.ufuncs import complete_table

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_ALL_LANES = 0xFFFFFFFF

inlined = cuda.jit(device=True, forceinline=True)
complete_table()


def __getattr__(name: str) -> Any:
    """The CPU's LLVM serves where it names no instruction of the CPU."""
    return getattr(lowering, name)


@register_rewrite("after-inference")
class _RefuseTruncation(Rewrite):
    """The CPU's check. numba-cuda has its own registry, and its own classes of statements."""

    def match(self, function: Any, block: Any, type_of: Any, calls: Any) -> bool:
        assignments = SimpleNamespace(find_insts=lambda _: block.find_insts(SetAttr))
        return lowering._RefuseTruncation().match(function, assignments, type_of, calls)


@inlined
def thread_in_block() -> Any:
    return np.int64(np.uint32(cuda.threadIdx.x))


@inlined
def block_index() -> Any:
    return np.int64(np.uint32(cuda.blockIdx.x))


@inlined
def block_count() -> Any:
    return np.int64(np.uint32(cuda.gridDim.x))


@inlined
def ballot(condition: Any) -> Any:
    return np.int64(np.uint32(cuda.ballot_sync(_ALL_LANES, condition)))  # It comes signed.


@inlined
def block_any(condition: Any) -> Any:
    return cuda.syncthreads_or(np.int32(condition)) != 0


@inlined
def atomic_add(array: Any, index: Any, amount: Any) -> Any:
    return cuda.atomic.add(array, np.uint64(index), amount)


@inlined
def atomic_or(array: Any, index: Any, bits: Any) -> Any:
    return cuda.atomic.or_(array, np.uint64(index), bits)


@inlined
def atomic_xor(array: Any, index: Any, bits: Any) -> Any:
    return cuda.atomic.xor(array, np.uint64(index), bits)


@inlined
def load_once(array: Any, index: Any) -> Any:
    return cuda.ldcs(array, np.uint64(index))


@intrinsic
def swap_if(_: Any, array: Any, index: Any, expected: Any, wanted: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, data = ir.IntType(array.dtype.bitwidth), context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), word.as_pointer())
        pair = builder.cmpxchg(address, *(builder.bitcast(one, word) for one in arguments[2:]), "monotonic")
        before = builder.bitcast(builder.extract_value(pair, 0), arguments[2].type)
        return context.make_tuple(builder, signature.return_type, [before, builder.extract_value(pair, 1)])

    return types.Tuple((array.dtype, types.boolean))(array, types.intp, array.dtype, array.dtype), generate


@inlined
def compare_and_swap(array: Any, index: Any, expected: Any, wanted: Any) -> Any:
    is_swapped = swap_if(array, index, expected, wanted)[1]
    if not is_swapped:
        cuda.threadfence()  # The caller reads again, and a block's own cache could repeat the old item for ever.
    return is_swapped


@intrinsic
def shuffle(_: Any, value: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        returns = ir.LiteralStructType((_INT32, ir.IntType(1)))
        instruction = ir.FunctionType(returns, [_INT32] * 5)
        function = cgutils.get_or_insert_function(builder.module, instruction, "llvm.nvvm.shfl.sync.i32")
        by_lane, last_lane = _INT32(0), _INT32(31)

        def moved_word(word: Any) -> Any:
            operands = [_INT32(_ALL_LANES), by_lane, word, arguments[1], last_lane]
            return builder.extract_value(builder.call(function, operands), 0)

        def moved(kind: Any, item: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, list(map(moved, kind, cgutils.unpack_tuple(builder, item))))
            if kind == types.none:
                return item
            bits = builder.bitcast(item, ir.IntType(kind.bitwidth)) if isinstance(kind, types.Float) else item
            if bits.type.width <= 32:
                return builder.bitcast(builder.trunc(moved_word(builder.zext(bits, _INT32)), bits.type), item.type)
            halves = bits, builder.lshr(bits, _INT64(32))
            low, high = (builder.zext(moved_word(builder.trunc(half, _INT32)), _INT64) for half in halves)
            return builder.bitcast(builder.or_(low, builder.shl(high, _INT64(32))), item.type)

        return moved(signature.args[0], arguments[0])

    return types.unliteral(value)(types.unliteral(value), types.int32), generate


@intrinsic
def fields_of(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.bitcast(arguments[0], context.get_value_type(signature.return_type).as_pointer()))

    return types.BaseTuple.from_types([member for _, member in record.members])(record), generate


def signature_of(layout: Layout) -> tuple[Any, ...]:
    """That of a kernel's entry point: one flat tuple of words. The compiler takes pointers for global memory."""
    word_types = {Kind.BUFFER: types.CPointer(types.uint8), Kind.RECORD: types.int64, Kind.NUMBER: types.int64}
    return (types.BaseTuple.from_types([word_types[leaf.kind] for leaf in leaves_of(layout) for _ in leaf.words()]),)


def _type_of(layout: Layout) -> Any:
    if layout is None:
        return types.none
    if isinstance(layout, Leaf):
        item = from_dtype(layout.dtype)
        return types.Array(item, 1, "C") if layout.kind == Kind.BUFFER else item
    return types.BaseTuple.from_types(list(map(_type_of, layout.members)), layout.kind)


def _built(context: Any, builder: Any, layout: Layout, words: Iterator[Any]) -> Any:
    """The value of an argument, from the next of the words."""
    kind = _type_of(layout)
    if layout is None:
        return context.get_dummy_value()
    if not isinstance(layout, Leaf):
        return context.make_tuple(builder, kind, [_built(context, builder, one, words) for one in layout.members])
    stored = context.get_data_type(from_dtype(layout.dtype))
    if layout.kind != Kind.BUFFER:
        copy = cgutils.alloca_once(builder, ir.ArrayType(_INT64, len(layout.words())))
        for at in layout.words():
            builder.store(next(words), cgutils.gep_inbounds(builder, copy, 0, at))
        address = builder.bitcast(copy, stored.as_pointer())
        return address if layout.kind == Kind.RECORD else context.unpack_value(builder, kind, address)
    data = builder.bitcast(next(words), stored.as_pointer())
    array, size = context.make_array(kind)(context, builder), _INT64(layout.dtype.itemsize)
    context.populate_array(array, data=data, shape=[_INT64(0)], strides=[size], itemsize=size, meminfo=None)
    return array._getvalue()


@cache
def unpacker(layout: Layout) -> Any:
    @intrinsic
    def unpack(_: Any, words: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _built(context, builder, layout, iter(cgutils.unpack_tuple(builder, arguments[0])))

        return _type_of(layout)(words), generate

    return unpack
