"""Arrays as the kernels see them: an address and a shape.

A span offers `span[i, j]`, `span.shape` and `len(span)`, and nothing else. An index is never
negative and never checked. numba's own arrays take several times as long to compile, and their
handling of negative indices slows the tightest loops.
"""

import operator
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import (
    NativeValue,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
    unbox,
)


class Span(types.Type):
    def __init__(self, element: types.Type, ndim: int) -> None:
        self.element, self.shape = element, types.UniTuple(types.int64, ndim)
        super().__init__(name=f"Span({element}, {ndim})")


@register_model(Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: Span) -> None:
        super().__init__(manager, span, [("data", types.voidptr), ("shape", span.shape)])


make_attribute_wrapper(Span, "shape", "shape")


@cache
def _span_type(dtype: np.dtype[Any], ndim: int) -> Span:
    return Span(from_dtype(dtype), ndim)


class _Argument:
    def __init__(self, array: np.ndarray) -> None:
        if not array.flags.c_contiguous:
            raise TypeError("kernels take only C-contiguous arrays")
        self._numba_type_ = _span_type(array.dtype, array.ndim)
        self.fields = (array.ctypes.data, *array.shape)


def as_spans(value: Any) -> Any:
    """An argument for a kernel. The caller keeps its arrays alive."""
    if isinstance(value, np.ndarray):
        return _Argument(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(as_spans, value))
    return value


@unbox(Span)
def _unbox(span: Span, argument: Any, unboxing: Any) -> NativeValue:
    python, builder = unboxing.pyapi, unboxing.builder
    fields = python.object_getattr_string(argument, "fields")
    value = ir.Constant(unboxing.context.get_value_type(span), ir.Undefined)
    value = builder.insert_value(value, python.long_as_voidptr(python.tuple_getitem(fields, 0)), 0)
    for axis in range(span.shape.count):
        length = python.long_as_longlong(python.tuple_getitem(fields, axis + 1))
        value = builder.insert_value(value, length, (1, axis))
    python.decref(fields)
    return NativeValue(value)


def keep_loops_plain(builder: Any) -> None:
    """Stop LLVM from unrolling and vectorising this function, which triples the time to compile."""
    builder.function.attributes.add("optsize")


def element_address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """The pointer to `span[index]`, where these are the first two arguments of a call."""
    (span_type, index_type), (span, index) = kinds[:2], values[:2]
    keep_loops_plain(builder)
    parts = [(index_type, index)]
    if not isinstance(index_type, types.Integer):
        parts = [(kind, builder.extract_value(index, axis)) for axis, kind in enumerate(index_type)]
    flat, *rest = (context.cast(builder, part, kind, types.int64) for kind, part in parts)
    for axis, part in enumerate(rest, start=1):
        flat = builder.add(builder.mul(flat, builder.extract_value(span, (1, axis))), part)
    element = context.get_data_type(span_type.element)
    return builder.gep(
        builder.bitcast(builder.extract_value(span, 0), element.as_pointer()), [flat]
    )


@type_callable(operator.getitem)
def _type_getitem(context: Any) -> Any:
    return lambda span, index: span.element if isinstance(span, Span) else None


@lower_builtin(operator.getitem, Span, types.Any)
def _getitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = element_address(context, builder, signature.args, arguments)
    return context.unpack_value(builder, signature.return_type, address)


@type_callable(operator.setitem)
def _type_setitem(context: Any) -> Any:
    return lambda span, index, value: types.none if isinstance(span, Span) else None


@lower_builtin(operator.setitem, Span, types.Any, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    element = signature.args[0].element
    value = context.cast(builder, arguments[2], signature.args[2], element)
    address = element_address(context, builder, signature.args, arguments)
    context.pack_value(builder, element, value, address)
    return context.get_dummy_value()


@type_callable(len)
def _type_len(context: Any) -> Any:
    return lambda span: types.int64 if isinstance(span, Span) else None


@lower_builtin(len, Span)
def _len(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], (1, 0))
