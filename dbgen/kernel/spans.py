"""Spans: how kernels see memory.

A span is a flat run of numbers with no shape and, but in tests, no bounds check. In a kernel it is one machine word,
so a record of many spans is cheap to pass; any integer reads as int64, and `span + n` starts n items later.
A *handle* is a span turned into an int64, so that a table can list spans that lie in different buffers.
"""

import ctypes
import operator
from typing import Any

import numpy as np
from numba import int64, types, void
from numba.extending import NativeValue, lower_builtin, models, register_model, type_callable, unbox
from numpy.typing import DTypeLike

from dbgen.kernel.bounds import IS_CHECKED, Bounds, guarded
from dbgen.kernel.emit import I8, I32, I64, operation
from dbgen.system import zeroed_pages

# A vector may be loaded from, or stored at, the last item of a buffer.
SLACK = 64
# A span of fewer bytes comes from the heap.
SMALLEST_MAPPED = 256 << 10


class SpanType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        self.read_as = item if isinstance(item, types.Float) else int64
        super().__init__(f"Span[{item}]")


WORDS, RUNS, BYTES = SpanType(int64), SpanType(types.uint32), SpanType(types.uint8)
SHORTS, FLOATS = SpanType(types.int16), SpanType(types.float32)
_SPAN_TYPES = {np.int64: WORDS, np.uint32: RUNS, np.int16: SHORTS, np.uint8: BYTES, np.float32: FLOATS}


class Span:
    """Python's side of a span. It keeps `array` alive, which has `slack` bytes of spare memory after it."""

    def __init__(self, array: np.ndarray, slack: int = 0, *, within: Bounds | None = None, address: int = 0) -> None:
        """Whoever knows its `address` saves the microsecond that NumPy takes to say."""
        if not array.flags.c_contiguous:
            raise ValueError("a span needs a contiguous array")
        self.array = array if array.ndim == 1 else array.reshape(-1)
        self._bounds = within or (Bounds(array, slack) if IS_CHECKED else None)
        self.address: int = address or array.ctypes.data
        self.handle: int = self.address | self._bounds.tag if self._bounds else self.address
        self._numba_type_ = _SPAN_TYPES[array.dtype.type]

    @classmethod
    def zeros(cls, count: int, dtype: DTypeLike = np.int64, *, sparse: bool = False) -> "Span":
        """Aligned zeros. Large ones go back to the system when dropped; `sparse` ones cost only what is touched."""
        size = count * np.dtype(dtype).itemsize
        if size < SMALLEST_MAPPED:
            raw = np.zeros(size + 2 * SLACK, np.uint8)
            address = ctypes.addressof(ctypes.c_char.from_buffer(raw.data))
            return cls(np.ndarray(count, dtype, raw, -address % SLACK), SLACK, address=address + -address % SLACK)
        return cls(np.frombuffer(zeroed_pages(size + SLACK, huge=not sparse), dtype, count), SLACK)

    def __getitem__(self, index: int) -> Any:
        return self.array.item(index)

    def __setitem__(self, index: int, value: float) -> None:
        self.array[index] = value

    def __add__(self, offset: int) -> "Span":
        return Span(self.array[offset:], within=self._bounds, address=self.address + offset * self.array.itemsize)


@register_model(SpanType)
class _SpanModel(models.PrimitiveModel):
    def __init__(self, manager: Any, span: SpanType) -> None:
        super().__init__(manager, span, manager.lookup(span.item).get_value_type().as_pointer())


@unbox(SpanType)
def unbox_handle(kind: Any, instance: Any, context: Any) -> Any:
    handle = context.pyapi.object_getattr_string(instance, "handle")
    pointer = context.pyapi.long_as_voidptr(handle)
    context.pyapi.decref(handle)
    return NativeValue(context.builder.bitcast(pointer, context.context.get_value_type(kind)))


def _indexes(span: Any, index: Any) -> bool:
    return isinstance(span, SpanType) and isinstance(index, types.Integer)


def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(arguments[0], [context.cast(builder, arguments[1], signature.args[1], int64)], inbounds=True)


type_callable(operator.getitem)(lambda _: lambda span, index: span.read_as if _indexes(span, index) else None)
type_callable(operator.setitem)(lambda _: lambda span, index, value: void if _indexes(span, index) else None)
for _add in (operator.add, operator.iadd):
    type_callable(_add)(lambda _: lambda span, offset: span if _indexes(span, offset) else None)
    lower_builtin(_add, SpanType, types.Integer)(_item)


@lower_builtin(operator.getitem, SpanType, types.Integer)
def _get(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = guarded(context, builder).load(_item(context, builder, signature, arguments))
    return context.cast(builder, value, signature.args[0].item, signature.return_type)


@lower_builtin(operator.setitem, SpanType, types.Integer, types.Number)
@lower_builtin(operator.setitem, SpanType, types.Integer, types.Boolean)
def _set(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    value = context.cast(builder, arguments[2], signature.args[2], signature.args[0].item)
    guarded(context, builder).store(value, _item(context, builder, signature, arguments))
    return context.get_dummy_value()


@operation(RUNS(int64))
def runs_at(builder: Any, handle: Any) -> Any:
    """The span of uint32 that has this handle."""
    return builder.inttoptr(handle, I32.as_pointer())


@operation(BYTES(int64))
def bytes_at(builder: Any, handle: Any) -> Any:
    return builder.inttoptr(handle, I8.as_pointer())


def _address(builder: Any, first: Any, size: Any) -> Any:
    """For a C function that may touch so many bytes from here."""
    return builder.ptrtoint(builder.address(first, size) if IS_CHECKED else first, I64)


address_of_bytes, address_of_runs = operation(int64(BYTES, int64))(_address), operation(int64(RUNS, int64))(_address)


@operation(BYTES(WORDS))
def as_bytes(builder: Any, words: Any) -> Any:
    return builder.bitcast(words, I8.as_pointer())


@operation(int64(RUNS))
def load_word(builder: Any, runs: Any) -> Any:
    """Two runs as one word, the first in the low half."""
    return builder.load(builder.bitcast(runs, I64.as_pointer()), align=4)


@operation(int64(BYTES))
def load_bytes(builder: Any, first: Any) -> Any:
    """Eight as one word, the first in the low end."""
    return builder.load(builder.bitcast(first, I64.as_pointer()), align=1)


@operation(void(BYTES, int64))
def store_bytes(builder: Any, first: Any, word: Any) -> None:
    builder.store(word, builder.bitcast(first, I64.as_pointer()), align=1)


@operation(void(RUNS, int64))
def store_word(builder: Any, runs: Any, word: Any) -> None:
    builder.store(word, builder.bitcast(runs, I64.as_pointer()), align=4)
