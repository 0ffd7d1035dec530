"""Handles: how a user's own compiled code calls kernels.

Numba's cache keeps the user's machine code until their own file changes, whatever happens to ours. So that code holds
nothing of a kernel. It finds the kernel's address in a handle, as in a table of virtual methods, and calls that:

    word 2n: the address of entry n      word 2n + 1: its first argument

An entry takes whole numbers and int64 arrays, each as one word, and returns an int64. Users' caches also hold the name
and module of `HandleType`: keep both, and raise `_VERSION` if this layout or the meaning of any entry changes.
"""

import ctypes
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import binding
from numba import int64, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    models,
    overload,
    register_jitable,
    register_model,
    unbox,
)

from dbgen.kernel.emit import I64
from dbgen.kernel.spans import WORDS, Span

Function = TypeVar("Function", bound=Callable[..., Any])

_VERSION = 2
_ARRAY = types.Array(int64, 1, "C")

# Python's own needs no GIL, and is there on every system. Its result has only 32 bits on Windows.
binding.add_symbol("crownhead_thread", ctypes.cast(ctypes.pythonapi.PyThread_get_thread_ident, ctypes.c_void_p).value)
thread_id = types.ExternalFunction("crownhead_thread", types.uint32())


class HandleType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"CrownheadHandle{_VERSION}")


class Entry:
    """A kernel with its first argument. `kinds` has `int` or `Span` for each of the others."""

    def __init__(self, kernel: Any, first: Any, kinds: Sequence[type]) -> None:
        signature = numba.typeof(first), *(WORDS if kind is Span else int64 for kind in kinds)
        self.call, self.first = kernel.compile(signature), first
        compiled = kernel.overloads[signature]
        self.address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


class EntryTable:
    """Python's side of a handle. Compiled code that has it keeps it alive, as it would an array."""

    _numba_type_ = HandleType()

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._words = Span(np.array([(entry.address, entry.first.handle) for entry in entries], np.int64))
        self._address = self._words.array.ctypes.data


def jitable(function: Function) -> Function:
    """Let users' compiled code call a Python function. It is compiled into theirs, so it must never change."""
    return register_jitable(forceinline=True)(function)


def call_entry(table: EntryTable, number: int, arguments: tuple[Any, ...]) -> int:
    """From Python or from users' compiled code."""
    if not isinstance(table, EntryTable):
        raise TypeError(f"give the result of db.handle(), not {type(table).__name__}")
    entry = table._entries[number]
    return entry.call(entry.first, *map(_as_word, arguments))


def _as_word(argument: Any) -> int | Span:
    if not isinstance(argument, np.ndarray):
        return operator.index(argument)
    if numba.typeof(argument) != _ARRAY:
        raise TypeError(f"give a flat, contiguous, writable array of int64, not {numba.typeof(argument)}")
    return Span(argument)


@overload(call_entry, jit_options={"forceinline": True})
def _compiled_call(table, number, arguments):  # type: ignore[no-untyped-def]  # Numba compares the annotations
    if not isinstance(table, HandleType):
        raise TypingError(f"give the result of db.handle(), not {table}")
    for kind in arguments:
        if not isinstance(kind, types.Integer) and kind != _ARRAY:
            raise TypingError(f"give whole numbers, and flat, contiguous, writable arrays of int64, not {kind}")
    return lambda table, number, arguments: _call(table, number, arguments)


@intrinsic
def _call(_: Any, table: Any, number: Any, arguments: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = cgutils.create_struct_proxy(table)(context, builder, values[0]).words
        entry = builder.gep(words, [builder.mul(values[1], I64(2))])
        passed = [builder.load(builder.gep(entry, [I64(1)]))]
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[2]), strict=True):
            if isinstance(kind, types.Array):
                passed.append(builder.ptrtoint(context.make_array(kind)(context, builder, value).data, I64))
            else:
                passed.append(context.cast(builder, value, kind, int64))
        return _emit_call(context, builder, builder.load(entry), passed)[1]

    return int64(table, int64, arguments), lower


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """From our own kernels, which thereby share one copy of another: an Entry's address, and all its whole numbers."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = zip(arguments, cgutils.unpack_tuple(builder, values[1]), strict=True)
        passed = [context.cast(builder, value, kind, int64) for kind, value in given]
        status, result = _emit_call(context, builder, values[0], passed)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return result

    return int64(int64, arguments), lower


def _emit_call(context: Any, builder: Any, address: Any, words: list[Any]) -> tuple[Any, Any]:
    """Its status and its result."""
    kinds = [int64] * len(words)
    function = builder.inttoptr(address, context.call_conv.get_function_type(int64, kinds).as_pointer())
    return context.call_conv.call_function(builder, function, int64, kinds, words)


@register_model(HandleType)
class _HandleModel(models.StructModel):
    def __init__(self, manager: Any, kind: HandleType) -> None:
        members = ("meminfo", types.MemInfoPointer(types.voidptr)), ("words", types.CPointer(int64))
        super().__init__(manager, kind, members)


@unbox(HandleType)
def _unbox(kind: HandleType, table: Any, context: Any) -> Any:
    """The `meminfo` holds a reference to the Python object, and has that as its data."""
    native, builder = cgutils.create_struct_proxy(kind)(context.context, context.builder), context.builder
    address = context.pyapi.object_getattr_string(table, "_address")
    native.words = builder.bitcast(context.pyapi.long_as_voidptr(address), I64.as_pointer())
    context.pyapi.decref(address)
    pointer = builder.bitcast(table, cgutils.voidptr_t)
    native.meminfo = context.pyapi.nrt_meminfo_new_from_pyobject(pointer, pointer)
    return NativeValue(native._getvalue())


@box(HandleType)
def _box(kind: HandleType, value: Any, context: Any) -> Any:
    meminfo = cgutils.create_struct_proxy(kind)(context.context, context.builder, value).meminfo
    table = context.builder.bitcast(context.context.nrt.meminfo_data(context.builder, meminfo), context.pyapi.pyobj)
    context.pyapi.incref(table)
    context.context.nrt.decref(context.builder, kind, value)
    return table
