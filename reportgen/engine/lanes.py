"""SIMD for the kernels: short vectors of float64, and integers whose bits select their lanes.

numba's own vectoriser cannot keep a vector in registers from one loop to the next, or turn a
comparison into bits. These are plain LLVM vector operations, which any CPU can run. Nothing is
fused or reordered, so results do not depend on the CPU.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from reportgen.engine.spans import Span, element_address

LINE = 8  # float64 values in a cache line
WORD = 32  # rows whose bits share a word
TILE = 256  # rows whose bytes are blended at once

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(name=f"Lanes{count}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_DOUBLE, lanes.count))


def _operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable in kernels, with the type `result(*types)`.

    A leading span and index arrive as one pointer, and integers as int64.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def stub(*arguments: Any) -> None:
            raise TypeError(f"{emit.__name__} runs only inside a compiled kernel")

        def typer(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
            return result(*(kind for kind in (a, b, c, d) if kind is not None))

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.cast(builder, value, kind, _widened(kind))
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            if isinstance(signature.args[0], Span):
                values[:2] = [element_address(context, builder, signature.args, arguments)]
            emitted = emit(builder, *values)
            return context.get_dummy_value() if signature.return_type == types.none else emitted

        type_callable(stub)(lambda context: typer)
        lower_builtin(stub, types.VarArg(types.Any))(lower)
        return stub

    return define


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        return types.UniTuple(types.int64, len(kind))
    return types.int64 if isinstance(kind, types.Integer) else kind


def _spread(builder: Any, value: Any, count: int) -> Any:
    """A scalar in every lane; a vector as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, count), None))


def _address(builder: Any, first: Any, count: int) -> Any:
    return builder.bitcast(first, ir.VectorType(first.type.pointee, count).as_pointer())


def _to_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _INT64)


def _to_flags(builder: Any, bits: Any, count: int) -> Any:
    low = builder.trunc(bits, ir.IntType(count))
    return builder.bitcast(low, ir.VectorType(ir.IntType(1), count))


def _of_width(count: int) -> tuple[Any, Any]:
    @_operation(lambda *_: Lanes(count))
    def load(builder: Any, first: Any) -> Any:
        return builder.load(_address(builder, first, count), align=8)

    @_operation(lambda *_: Lanes(count))
    def choose(builder: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
        options = (_spread(builder, option, count) for option in (if_set, if_clear))
        return builder.select(_to_flags(builder, bits, count), *options)

    return load, choose


# load(span, index) reads lanes. choose(bits, if_set, if_clear) picks from lanes or scalars.
load_line, choose_line = _of_width(LINE)
load_word, choose_word = _of_width(WORD)


@_operation(lambda *_: types.none)
def store(builder: Any, first: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, first, lanes.type.count), align=8)


@_operation(lambda *_: types.none)
def add_to(builder: Any, first: Any, lanes: Any) -> None:
    address = _address(builder, first, lanes.type.count)
    builder.store(builder.fadd(builder.load(address, align=8), lanes), address, align=8)


@_operation(lambda *_: types.int64)
def at_most(builder: Any, lanes: Any, limit: Any) -> Any:
    """The bits of the lanes that are at most `limit`, which NaN is not."""
    limits = _spread(builder, limit, lanes.type.count)
    return _to_bits(builder, builder.fcmp_ordered("<=", lanes, limits))


@_operation(lambda *_: types.int64)
def are_nan(builder: Any, lanes: Any) -> Any:
    return _to_bits(builder, builder.fcmp_unordered("uno", lanes, lanes))


@_operation(lambda *_: types.int64)
def in_word(builder: Any, lanes: Any, word: Any, first_code: Any) -> Any:
    """The bits of the lanes whose integer part, less `first_code`, is a set bit of `word`."""
    count = lanes.type.count

    def integers(value: Any) -> Any:
        return _spread(builder, builder.trunc(value, _INT32), count)

    above, below = (
        builder.fcmp_ordered(test, lanes, _spread(builder, _DOUBLE(bound), count))
        for test, bound in ((">", -1.0), ("<", 2.0**31))
    )
    codes = builder.fptosi(lanes, ir.VectorType(_INT32, count))
    codes = builder.select(builder.and_(above, below), codes, integers(_INT64(-1)))
    places = builder.sub(codes, integers(first_code))
    inside = builder.icmp_unsigned("<", places, integers(_INT64(32)))
    shifted = builder.lshr(integers(word), builder.and_(places, integers(_INT64(31))))
    is_set = builder.trunc(shifted, ir.VectorType(ir.IntType(1), count))
    return _to_bits(builder, builder.and_(inside, is_set))


@_operation(lambda *_: types.none)
def assign_flag(builder: Any, first: Any, flag: Any, bits: Any) -> None:
    """In each of 32 uint32 words, set `flag` if its bit of `bits` is set, or else clear it."""
    address = _address(builder, first, WORD)
    old = builder.load(address, align=4)
    on, off = (_spread(builder, builder.trunc(f, _INT32), WORD) for f in (flag, builder.not_(flag)))
    chosen = _to_flags(builder, bits, WORD)
    new = builder.select(chosen, builder.or_(old, on), builder.and_(old, off))
    builder.store(new, address, align=4)


@_operation(lambda *_: types.int64)
def disjoint(builder: Any, first: Any, word: Any) -> Any:
    """Which of 64 uint32 words share no bit with `word`."""
    loaded = builder.load(_address(builder, first, 64), align=4)
    shared = builder.and_(loaded, _spread(builder, builder.trunc(word, _INT32), 64))
    return _to_bits(builder, builder.icmp_unsigned("==", shared, ir.Constant(shared.type, None)))


@_operation(lambda *_: types.none)
def fill_tile(builder: Any, first: Any, byte: Any) -> None:
    filled = _spread(builder, builder.trunc(byte, first.type.pointee), TILE)
    builder.store(filled, _address(builder, first, TILE), align=1)


@_operation(lambda *_: types.none)
def blend_tile(builder: Any, bits: Any, tiles: Any, lines: Any) -> None:
    """Of three lines of `tiles`, the first takes bytes of the second where a bit is set, and
    bytes of the third elsewhere."""
    start = builder.bitcast(builder.extract_value(tiles, 0), ir.IntType(8).as_pointer())
    places = (builder.mul(builder.extract_value(lines, i), _INT64(TILE)) for i in range(3))
    target, if_set, if_clear = (builder.gep(start, [place]) for place in places)
    words = builder.bitcast(bits, _INT64.as_pointer())
    for word in range(TILE // 64):
        flags = _to_flags(builder, builder.load(builder.gep(words, [_INT64(word)]), align=4), 64)
        to, one, other = (
            _address(builder, builder.gep(line, [_INT64(64 * word)]), 64)
            for line in (target, if_set, if_clear)
        )
        chosen = builder.select(flags, builder.load(one, align=1), builder.load(other, align=1))
        builder.store(chosen, to, align=1)


@_operation(lambda *_: types.int64)
def differing(builder: Any, first: Any, distance: Any) -> Any:
    """Which of 64 bytes differ from the byte `distance` further on."""
    one, other = (_address(builder, at, 64) for at in (first, builder.gep(first, [distance])))
    loaded = builder.load(one, align=1), builder.load(other, align=1)
    return _to_bits(builder, builder.icmp_unsigned("!=", *loaded))


@_operation(lambda *_: types.none)
def prefetch_word(builder: Any, first: Any) -> None:
    """Start to fetch a word's worth of floats into the cache."""
    pointer = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [pointer, _INT32, _INT32, _INT32])
    prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    for line in range(0, WORD, LINE):
        address = builder.bitcast(builder.gep(first, [_INT64(line)]), pointer)
        builder.call(prefetch, [address, _INT32(0), _INT32(3), _INT32(1)])


@_operation(lambda *_: types.int64)
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_operation(lambda *_: types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, ir.IntType(1)(0))


def _define_arithmetic(symbol: Any, instruction: str) -> None:
    """Lanes on the left; lanes or a float on the right."""

    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, Lanes) and right in (left, types.float64) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        return getattr(builder, instruction)(left, _spread(builder, right, left.type.count))

    type_callable(symbol)(lambda context: typer)
    lower_builtin(symbol, Lanes, types.Any)(lower)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.mul, "fmul")
