"""SIMD for the kernels: short vectors of float64, and integers whose bits select their lanes.

numba's own vectoriser cannot keep a vector in registers from one loop to the next, or turn a
comparison into bits. These are plain LLVM vector operations, which any CPU can run. Nothing is
fused or reordered, so results do not depend on the CPU.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from reportgen.engine.spans import Span, element_address

LINE = 8  # float64 values in a cache line
WORD = 32  # rows whose bits share a word
TILE = 256  # rows whose bytes are blended at once

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    def __init__(self, count: int, element: Any = _DOUBLE) -> None:
        self.count, self.element = count, element
        super().__init__(name=f"Lanes({count}, {element})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(lanes.element, lanes.count))


def _operation(result: types.Type) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable in kernels.

    A span and the index after it arrive as one pointer, and integers as int64.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kinds, values = signature.args[0], []
            given = ((kind, builder.extract_value(arguments[0], i)) for i, kind in enumerate(kinds))
            for kind, value in given:
                if isinstance(kind, Span):
                    index_kind, index = next(given)
                    value = element_address(context, builder, (kind, index_kind), (value, index))
                elif isinstance(kind, types.Integer):
                    value = context.cast(builder, value, kind, types.int64)
                values.append(value)
            emitted = emit(builder, *values)
            return context.get_dummy_value() if result == types.none else emitted

        return intrinsic(lambda context, *kinds: (result(types.StarArgTuple(kinds)), lower))

    return define


def _spread(builder: Any, value: Any, count: int) -> Any:
    """A scalar in every lane; a vector as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, count), None))


def _after(builder: Any, first: Any, elements: int) -> Any:
    return builder.gep(first, [_INT64(elements)])


def _load(builder: Any, first: Any, count: int) -> Any:
    vector = ir.VectorType(first.type.pointee, count)
    return builder.load(builder.bitcast(first, vector.as_pointer()), align=1)


def _store(builder: Any, first: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(first, vector.type.as_pointer()), align=1)


def _add(builder: Any, first: Any, lanes: Any) -> None:
    _store(builder, first, builder.fadd(_load(builder, first, lanes.type.count), lanes))


def _to_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _INT64)


def _to_flags(builder: Any, bits: Any, count: int) -> Any:
    low = builder.trunc(bits, ir.IntType(count))
    return builder.bitcast(low, ir.VectorType(ir.IntType(1), count))


def _of_width(count: int) -> tuple[Any, Any]:
    @_operation(Lanes(count))
    def load(builder: Any, first: Any) -> Any:
        return _load(builder, first, count)

    @_operation(Lanes(count))
    def choose(builder: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
        options = (_spread(builder, option, count) for option in (if_set, if_clear))
        return builder.select(_to_flags(builder, bits, count), *options)

    return load, choose


# load(span, index) reads lanes. choose(bits, if_set, if_clear) picks from lanes or scalars.
load_line, choose_line = _of_width(LINE)
load_word, choose_word = _of_width(WORD)
load_one, _ = _of_width(1)
# store(span, index, lanes) and add_to(span, index, lanes) write them.
store, add_to = _operation(types.none)(_store), _operation(types.none)(_add)


@_operation(types.int64)
def at_most(builder: Any, lanes: Any, limit: Any) -> Any:
    """The bits of the lanes that are at most `limit`, which NaN is not."""
    limits = _spread(builder, limit, lanes.type.count)
    return _to_bits(builder, builder.fcmp_ordered("<=", lanes, limits))


@_operation(types.int64)
def not_above(builder: Any, lanes: Any, limit: Any) -> Any:
    """The bits of the lanes that are at most `limit`, or NaN."""
    limits = _spread(builder, limit, lanes.type.count)
    return _to_bits(builder, builder.fcmp_unordered("<=", lanes, limits))


@_operation(types.int64)
def are_nan(builder: Any, lanes: Any) -> Any:
    return _to_bits(builder, builder.fcmp_unordered("uno", lanes, lanes))


@_operation(types.int64)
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


@_operation(types.none)
def assign_flag(builder: Any, first: Any, flag: Any, bits: Any) -> None:
    """In each of 32 uint32 words, set `flag` if its bit of `bits` is set, or else clear it."""
    old = _load(builder, first, WORD)
    on, off = (_spread(builder, builder.trunc(f, _INT32), WORD) for f in (flag, builder.not_(flag)))
    chosen = _to_flags(builder, bits, WORD)
    new = builder.select(chosen, builder.or_(old, on), builder.and_(old, off))
    _store(builder, first, new)


@_operation(types.int64)
def disjoint(builder: Any, first: Any, word: Any) -> Any:
    """Which of 64 uint32 words share no bit with `word`."""
    loaded = _load(builder, first, 64)
    shared = builder.and_(loaded, _spread(builder, builder.trunc(word, _INT32), 64))
    return _to_bits(builder, builder.icmp_unsigned("==", shared, ir.Constant(shared.type, None)))


@_operation(types.none)
def fill_tile(builder: Any, first: Any, byte: Any) -> None:
    _store(builder, first, _spread(builder, builder.trunc(byte, first.type.pointee), TILE))


@_operation(types.none)
def blend_tile(builder: Any, target: Any, bits: Any, if_set: Any, if_clear: Any) -> None:
    """Fill a tile with bytes of two others, as one bit for each says."""
    words = builder.bitcast(bits, _INT64.as_pointer())
    for word in range(TILE // 64):
        flags = _to_flags(builder, builder.load(_after(builder, words, word), align=4), 64)
        one, other = (_load(builder, _after(builder, t, 64 * word), 64) for t in (if_set, if_clear))
        _store(builder, _after(builder, target, 64 * word), builder.select(flags, one, other))


@_operation(types.int64)
def differing(builder: Any, one: Any, other: Any) -> Any:
    """Which of 64 pairs of bytes differ."""
    both = _load(builder, one, 64), _load(builder, other, 64)
    return _to_bits(builder, builder.icmp_unsigned("!=", *both))


@_operation(types.none)
def add_lines(builder: Any, sums: Any, table: Any, indices: Any) -> None:
    """To each of eight lines, add the line of `table` that its uint32 index names."""
    for line in range(LINE):
        index = builder.zext(builder.load(_after(builder, indices, line)), _INT64)
        entry = _load(builder, builder.gep(table, [builder.mul(index, _INT64(LINE))]), LINE)
        _add(builder, _after(builder, sums, line * LINE), entry)


_KEYS = Lanes(WORD, ir.IntType(16))


@_operation(_KEYS)
def empty_keys(builder: Any) -> Any:
    return ir.Constant(ir.VectorType(_KEYS.element, WORD), None)


@_operation(_KEYS)
def shift_in(builder: Any, keys: Any, bits: Any) -> Any:
    """Give each key a new lowest bit."""
    flags = builder.sext(_to_flags(builder, bits, WORD), keys.type)
    return builder.sub(builder.add(keys, keys), flags)


@_operation(types.none)
def store_keys(builder: Any, first: Any, keys: Any, scale: Any) -> None:
    """As uint32, times `scale`."""
    scales = _spread(builder, builder.trunc(scale, _INT32), WORD)
    _store(builder, first, builder.mul(builder.zext(keys, scales.type), scales))


@_operation(types.none)
def add_pairs(builder: Any, one: Any, other: Any, table: Any, places: Any) -> None:
    """At each of 16 uint32 places, `table` has a float for `one` and then a float for `other`."""

    def picked(left: Any, right: Any, *lanes: int) -> Any:
        return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT32, 4), lanes))

    def pair(row: int) -> Any:
        place = builder.zext(builder.load(_after(builder, places, row)), _INT64)
        return _load(builder, builder.gep(table, [place]), 2)

    for row in range(0, 2 * LINE, 4):
        even, odd = (picked(pair(first), pair(first + 2), 0, 1, 2, 3) for first in (row, row + 1))
        _add(builder, _after(builder, one, row), picked(even, odd, 0, 4, 2, 6))
        _add(builder, _after(builder, other, row), picked(even, odd, 1, 5, 3, 7))


@_operation(types.none)
def tally(builder: Any, counts: Any, indices: Any) -> None:
    """Count eight indices into lines of integers. Each has its own lane, so that none waits."""
    for lane in range(LINE):
        index = builder.zext(builder.load(_after(builder, indices, lane)), _INT64)
        place = _after(builder, builder.gep(counts, [builder.mul(index, _INT64(LINE))]), lane)
        builder.store(builder.add(builder.load(place), _INT32(1)), place)


@_operation(types.int64)
def take_tally(builder: Any, first: Any) -> Any:
    """The sum of a line of counts, which is left at 0."""
    counts = _load(builder, first, LINE)
    _store(builder, first, ir.Constant(counts.type, None))
    lanes = (builder.extract_element(counts, _INT32(lane)) for lane in range(LINE))
    return builder.zext(reduce(builder.add, lanes), _INT64)


@_operation(Lanes(LINE))
def take_lane(builder: Any, first: Any) -> Any:
    """One lane of eight consecutive lines, which is left at 0."""
    taken = ir.Constant(ir.VectorType(_DOUBLE, LINE), ir.Undefined)
    for line in range(LINE):
        place = _after(builder, first, line * LINE)
        taken = builder.insert_element(taken, builder.load(place), _INT32(line))
        builder.store(_DOUBLE(0), place)
    return taken


@_operation(types.none)
def prefetch_word(builder: Any, first: Any) -> None:
    """Start to fetch a word's worth of floats into the cache."""
    pointer = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [pointer, _INT32, _INT32, _INT32])
    prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
    for line in range(0, WORD, LINE):
        address = builder.bitcast(_after(builder, first, line), pointer)
        builder.call(prefetch, [address, _INT32(0), _INT32(3), _INT32(1)])


@_operation(types.int64)
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@_operation(types.int64)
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
