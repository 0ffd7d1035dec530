"""One table file, read with every checksum on the way. Nothing here is compiled."""

import os
import struct
import threading
import zlib
from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import zstandard

from dbgen.errors import DamagedTableError, UnsupportedFormatError
from dbgen.index.material import Slice
from dbgen.store.layout import (
    CHECKSUM_BYTES,
    FIRST_UNKNOWN_CODE,
    HEADER_BYTES,
    PAGE_BLOCKS,
    PAGE_BYTES,
    PAGE_CODES,
    PAGE_LENGTHS,
    Header,
    is_sealed,
    page_count,
    table_path,
)

_MAX_OPEN_FILES = 32
_MAX_BLOCK_BYTES = 2 * 256 * 256 // 8
_READ_BYTES = 1 << 22
_PAGE = struct.Struct(f"<Q{PAGE_LENGTHS - PAGE_CODES}s{PAGE_BLOCKS}H")


class Page(NamedTuple):
    codes: bytes
    starts: Sequence[int]  # of each block's payload, and then the end of the last
    payloads: bytes


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstd = _PerThread()


class _Descriptor:
    """Closes when the last reader lets go, so that eviction never pulls a file from under another thread."""

    number = -1

    def __init__(self, path: Path) -> None:
        self.number = os.open(path, os.O_RDONLY)
        self.header = os.pread(self.number, HEADER_BYTES, 0)

    def __del__(self) -> None:
        if self.number >= 0:
            os.close(self.number)


@lru_cache(_MAX_OPEN_FILES)
def _descriptor(table: "Table") -> _Descriptor:
    return _Descriptor(table.path)


def close_files() -> None:
    """Tables that are still in use open theirs again."""
    _descriptor.cache_clear()


class Table:
    """Reads with `pread`: a mapped file that is cut short would kill the process."""

    def __init__(self, directory: Path, slice_: Slice, base: int = 0) -> None:
        self.path = table_path(directory, slice_, base)
        descriptor = _descriptor(self)
        self._header_bytes = descriptor.header
        self.header = Header.parse(descriptor.header, self.path)
        if self.header.key != (slice_, base):
            raise DamagedTableError(self.path, f"it holds the slice {self.header.key}")
        size = os.fstat(descriptor.number).st_size
        if size != self.header.file_bytes:
            raise DamagedTableError(self.path, f"it has {size:,} bytes, not {self.header.file_bytes:,}")

    def page(self, number: int) -> Page:
        """An index page with all its payloads, in one read: a disk takes hardly longer for them than for one."""
        offset, codes, lengths = self._index_page(number)
        return Page(codes, array("I", accumulate(lengths, initial=0)), self._read(offset, sum(lengths)))

    def packed(self, page: Page, block: int) -> bytes:
        """The decompressed payload of a block of that page; nothing if it has none."""
        index = block % PAGE_BLOCKS
        data = page.payloads[page.starts[index] : page.starts[index + 1]]
        if not data:
            return data
        if not is_sealed(data, block):
            raise self._damaged(f"block {block} fails its checksum")
        try:
            size = zstandard.frame_content_size(data)
            if size % 8 or not 0 < size <= _MAX_BLOCK_BYTES:
                raise self._damaged(f"block {block} claims an impossible size")
            return _zstd.decompress(data[:-CHECKSUM_BYTES])
        except zstandard.ZstdError as error:
            raise self._damaged(f"block {block} does not decompress") from error

    def check_bytes(self) -> None:
        """Check every byte of the file, without decoding any."""
        pages = page_count(self.header.slice)
        for number in range(pages):
            self._index_page(number)
        checksum, end = 0, self.header.file_bytes
        for offset in range(HEADER_BYTES + pages * PAGE_BYTES, end, _READ_BYTES):
            checksum = zlib.crc32(self._read(offset, min(_READ_BYTES, end - offset)), checksum)
        if checksum != self.header.payload_checksum:
            raise self._damaged("its blocks fail their checksum")

    def _index_page(self, number: int) -> tuple[int, bytes, list[int]]:
        """The offset of its first payload, and the code and payload length of each of its blocks."""
        data = self._read(HEADER_BYTES + number * PAGE_BYTES, PAGE_BYTES)
        if not is_sealed(data, number):
            raise self._damaged(f"index page {number} fails its checksum")
        offset, codes, *lengths = _PAGE.unpack_from(data)
        if max(codes) >= FIRST_UNKNOWN_CODE:
            raise UnsupportedFormatError(f"{self.path} uses a codec that needs a later Crownhead")
        return offset, codes, lengths

    def _read(self, offset: int, length: int) -> bytes:
        # The file may have been closed since its header was checked, and another may have its name by now.
        try:
            descriptor = _descriptor(self)
        except FileNotFoundError:
            raise self._damaged("it was removed while in use") from None
        if descriptor.header != self._header_bytes:
            raise self._damaged("it was changed while in use")
        data = os.pread(descriptor.number, length, offset) if offset + length <= self.header.file_bytes else b""
        if len(data) != length:
            raise self._damaged("it is cut short")
        return data

    def _damaged(self, reason: str) -> DamagedTableError:
        """Lets go of the file, so that the next read finds its replacement."""
        close_files()
        return DamagedTableError(self.path, reason)
