"""C functions that kernels call without Python's lock: those of files, and zstd's decompressor.

The zstd is the one inside `zstandard`, reached through its cffi back end.
"""

import os

import numpy as np
from llvmlite import binding
from numba import int32, int64, types
from zstandard.backend_cffi import ffi, lib

from dbgen.kernel.jit import inline
from dbgen.kernel.spans import BYTES, WORDS, Span

_READ_ONLY = os.O_RDONLY | os.O_CLOEXEC

binding.add_symbol("crownhead_decompress", int(ffi.cast("uintptr_t", ffi.addressof(lib, "ZSTD_decompressDCtx"))))
_open = types.ExternalFunction("open", int32(BYTES, int32))
_close = types.ExternalFunction("close", int32(int32))
_pread = types.ExternalFunction("pread", int64(int32, BYTES, int64, int64))
_decompress = types.ExternalFunction("crownhead_decompress", int64(int64, WORDS, int64, BYTES, int64))


class Decompressor:
    """One thread's. Its `handle` is good for as long as it lives."""

    def __init__(self) -> None:
        context = lib.ZSTD_createDCtx()
        if context == ffi.NULL:
            raise MemoryError
        self._context = ffi.gc(context, lib.ZSTD_freeDCtx)
        self.handle = int(ffi.cast("uintptr_t", context))


@inline
def open_file(path: Span) -> int:
    """For reading. The path ends with a zero byte. Negative if it fails."""
    return _open(path, np.int32(_READ_ONLY))


@inline
def close_file(descriptor: int) -> None:
    _close(np.int32(descriptor))


@inline
def read_at(descriptor: int, target: Span, size: int, offset: int) -> int:
    """How many bytes there were, which is fewer only at the end of the file; negative if it fails."""
    done = 0
    while done < size:
        count = _pread(np.int32(descriptor), target + done, size - done, offset + done)
        if count <= 0:
            return count if count < 0 else done
        done += count
    return done


@inline
def decompress(decompressor: int, target: Span, capacity: int, frame: Span, size: int) -> int:
    """The size of the content in bytes. zstd's error codes are negative as signed words."""
    return _decompress(decompressor, target, capacity, frame, size)
