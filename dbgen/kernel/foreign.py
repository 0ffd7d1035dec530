"""C functions that kernels call without Python's lock: those of files, and zstd's decompressor.

The zstd is the one inside `zstandard`, reached through its cffi back end.
"""

import errno
import os
from typing import Any

import numpy as np
from llvmlite import binding
from numba import int32, int64, types, uint32
from zstandard.backend_cffi import ffi, lib

from dbgen.kernel.jit import inline
from dbgen.kernel.spans import Span, address_of_bytes, address_of_runs, runs_at
from dbgen.system import ERRNO_FUNCTION, GENERIC_READ, IS_WINDOWS, OPEN_EXISTING, SHARE_ALL, address_of


def _declare(name: str, signature: Any, address: int | None = None) -> Any:
    """Cached code calls it by name, so its address may differ from one process to the next."""
    binding.add_symbol(f"crownhead_{name}", address or address_of(name))
    return types.ExternalFunction(f"crownhead_{name}", signature)


_decompress = _declare(
    "decompress",
    int64(int64, int64, int64, int64, int64),
    int(ffi.cast("uintptr_t", ffi.addressof(lib, "ZSTD_decompressDCtx"))),
)

if IS_WINDOWS:
    _create_file = _declare("CreateFileW", int64(int64, uint32, uint32, int64, uint32, uint32, int64))
    _descriptor_of = _declare("_open_osfhandle", int32(int64, int32))
    _close_handle = _declare("CloseHandle", int32(int64))
    _seek = _declare("_lseeki64", int64(int32, int64, int32))
    _read = _declare("_read", int32(int32, int64, uint32))
    _close = _declare("_close", int32(int32))

    @inline
    def open_file(path: Span) -> int:
        access, sharing, disposition = np.uint32(GENERIC_READ), np.uint32(SHARE_ALL), np.uint32(OPEN_EXISTING)
        handle = _create_file(address_of_bytes(path, 1), access, sharing, 0, disposition, np.uint32(0), 0)
        if handle == -1:
            return -1
        descriptor = _descriptor_of(handle, np.int32(os.O_RDONLY))
        if descriptor < 0:
            _close_handle(handle)
        return descriptor

    @inline
    def _pread(descriptor: np.int32, target: int, size: int, offset: int) -> int:
        """No two threads share a descriptor."""
        if _seek(descriptor, offset, np.int32(os.SEEK_SET)) < 0:
            return -1
        return _read(descriptor, target, np.uint32(min(size, 1 << 30)))

else:
    _READ_ONLY, _INTERRUPTED = os.O_RDONLY | os.O_CLOEXEC, errno.EINTR
    _open = _declare("open", int32(int64, int32))
    _pread_once = _declare("pread", int64(int32, int64, int64, int64))
    _close = _declare("close", int32(int32))
    _errno_address = _declare(ERRNO_FUNCTION, int64())

    @inline
    def _was_interrupted(result: int) -> bool:
        """Python's signal handlers do not restart calls, and a network's or a user's file system passes that on."""
        return result < 0 and runs_at(_errno_address())[0] == _INTERRUPTED

    @inline
    def open_file(path: Span) -> int:
        """For reading, by its `c_path`. The descriptor is of the kind that `os.close` takes; negative if it fails."""
        while True:
            descriptor = _open(address_of_bytes(path, 1), np.int32(_READ_ONLY))
            if not _was_interrupted(descriptor):
                return descriptor

    @inline
    def _pread(descriptor: np.int32, target: int, size: int, offset: int) -> int:
        while True:
            count = _pread_once(descriptor, target, size, offset)
            if not _was_interrupted(count):
                return count


CAN_ADVISE = hasattr(os, "posix_fadvise")
if CAN_ADVISE:
    _WILL_NEED, _advise = os.POSIX_FADV_WILLNEED, _declare("posix_fadvise", int32(int32, int64, int64, int32))

    @inline
    def advise_reading(descriptor: int, size: int, offset: int) -> None:
        """Have the system bring so much into its cache, without waiting for that."""
        _advise(np.int32(descriptor), offset, size, np.int32(_WILL_NEED))

else:

    @inline
    def advise_reading(descriptor: int, size: int, offset: int) -> None:
        pass


class Decompressor:
    """One thread's. Its `handle` is good for as long as it lives."""

    def __init__(self) -> None:
        context = lib.ZSTD_createDCtx()
        if context == ffi.NULL:
            raise MemoryError
        self._context = ffi.gc(context, lib.ZSTD_freeDCtx)
        self.handle = int(ffi.cast("uintptr_t", context))


@inline
def close_file(descriptor: int) -> None:
    _close(np.int32(descriptor))


@inline
def read_at(descriptor: int, target: Span, size: int, offset: int) -> int:
    """How many bytes there were, which is fewer only at the end of the file; negative if it fails."""
    address, done = address_of_bytes(target, size), 0
    while done < size:
        count = _pread(np.int32(descriptor), address + done, size - done, offset + done)
        if count <= 0:
            return count if count < 0 else done
        done += count
    return done


@inline
def decompress(decompressor: int, target: Span, capacity: int, frame: Span, size: int) -> int:
    """The size of the content in bytes. zstd's error codes are negative as signed words."""
    return _decompress(decompressor, address_of_runs(target, capacity), capacity, address_of_bytes(frame, size), size)
