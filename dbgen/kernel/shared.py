"""Words that several threads share, and the way from a kernel back into Python."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import boolean, int64, void

from dbgen.kernel.emit import I8, I32, call_llvm, operation
from dbgen.kernel.spans import RUNS, WORDS


@operation(int64(WORDS))
def atomic_load(builder: Any, word: Any) -> Any:
    """A load that is never hoisted out of a loop, and that later loads never pass."""
    return builder.load_atomic(word, "acquire", 8)


@operation(void(WORDS, int64))
def atomic_store(builder: Any, word: Any, value: Any) -> None:
    """A store that publishes every store before it."""
    builder.store_atomic(value, word, "release", 8)


@operation(int64(WORDS, int64))
def atomic_add(builder: Any, word: Any, amount: Any) -> Any:
    """Returns the word as it was."""
    return builder.atomic_rmw("add", word, amount, "seq_cst")


@operation(int64(WORDS, int64))
def atomic_swap(builder: Any, word: Any, value: Any) -> Any:
    """Returns the word as it was."""
    return builder.atomic_rmw("xchg", word, value, "seq_cst")


@operation(boolean(WORDS, int64, int64))
def atomic_replace(builder: Any, word: Any, expected: Any, value: Any) -> Any:
    """Store `value` only over `expected`, and say whether it did."""
    return builder.extract_value(builder.cmpxchg(word, expected, value, "seq_cst"), 1)


@operation(void())
def finish_loads(builder: Any) -> None:
    """No earlier load moves past this point."""
    builder.fence("acquire")


@operation(void())
def begin_stores(builder: Any) -> None:
    """No later store is seen before an earlier one. It pairs with `finish_loads`."""
    builder.fence("release")


def _prefetch(builder: Any, item: Any) -> None:
    """Ask for the memory of an item, which need not exist."""
    address = builder.bitcast(item, I8.as_pointer())
    call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))


prefetch, prefetch_runs = operation(void(WORDS))(_prefetch), operation(void(RUNS))(_prefetch)


class Callback:
    """A Python function that a kernel can run with `call_back(callback.handle)`, for as long as this lives."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._thunk = ctypes.CFUNCTYPE(None)(function)
        self.handle = ctypes.cast(self._thunk, ctypes.c_void_p).value or 0


@operation(void(int64))
def call_back(builder: Any, handle: Any) -> None:
    """Take the GIL and run a Callback. An exception does not reach the kernel: pass results through a span."""
    builder.call(builder.inttoptr(handle, ir.FunctionType(ir.VoidType(), []).as_pointer()), [])
