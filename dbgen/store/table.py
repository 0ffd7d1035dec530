"""One table file: its header, and the checksums of all its bytes. Nothing here is compiled."""

import os
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from dbgen.errors import DamagedTableError, UnsupportedFormatError
from dbgen.index.material import Slice
from dbgen.store.layout import (
    CHECKSUM_BYTES,
    HEADER_BYTES,
    KNOWN_CODES,
    PAGE_BYTES,
    PAGE_CODES,
    PAGE_LENGTHS,
    Header,
    is_sealed,
    page_count,
    table_path,
)
from dbgen.system import open_shared

_READ_BYTES = 1 << 22


def later_codec(path: Path) -> UnsupportedFormatError:
    return UnsupportedFormatError(f"{path} uses a codec that needs a later Crownhead")


class Table:
    def __init__(self, directory: Path, slice_: Slice, base: int = 0) -> None:
        self.path = table_path(directory, slice_, base)
        with open(self.path, "rb", buffering=0, opener=open_shared) as stream:
            self.header = Header.parse(stream.read(HEADER_BYTES), self.path)
            size = os.fstat(stream.fileno()).st_size
        if self.header.key != (slice_, base):
            raise DamagedTableError(self.path, f"it holds the slice {self.header.key}")
        if size != self.header.file_bytes:
            raise DamagedTableError(self.path, f"it has {size:,} bytes, not {self.header.file_bytes:,}")

    def check_bytes(self) -> None:
        """Check every byte of the file, without decoding any."""
        with self._reopened() as (stream, header):
            deque(self._pages(stream), 0)
            checksum = 0
            while data := stream.read(_READ_BYTES):
                checksum = zlib.crc32(data, checksum)
        if checksum != header.payload_checksum:
            raise DamagedTableError(self.path, "its blocks fail their checksum")

    def index(self) -> tuple[np.ndarray, np.ndarray]:
        """Each block's code, and the length of its payload."""
        with self._reopened() as (stream, _):
            pages = np.frombuffer(b"".join(self._pages(stream)), np.uint8).reshape(-1, PAGE_BYTES)
        codes, lengths = pages[:, PAGE_CODES:PAGE_LENGTHS], pages[:, PAGE_LENGTHS:-CHECKSUM_BYTES]
        return codes.ravel()[: self.header.slice.blocks], lengths.ravel().view("<u2")[: self.header.slice.blocks]

    @contextmanager
    def _reopened(self) -> Iterator[tuple[BinaryIO, Header]]:
        """At its first page. It may have been compacted since."""
        try:
            with open(self.path, "rb", opener=open_shared) as stream:
                header = Header.parse(stream.read(HEADER_BYTES), self.path)
                if not header.has_values_of(self.header):
                    raise DamagedTableError(self.path, "it was changed while in use")
                yield stream, header
        except FileNotFoundError:
            raise DamagedTableError(self.path, "it was removed while in use") from None

    def _pages(self, stream: BinaryIO) -> Iterator[bytes]:
        for number in range(page_count(self.header.slice)):
            page = stream.read(PAGE_BYTES)
            if len(page) != PAGE_BYTES or not is_sealed(page, number):
                raise DamagedTableError(self.path, f"index page {number} fails its checksum")
            if not KNOWN_CODES.issuperset(page[PAGE_CODES:PAGE_LENGTHS]):
                raise later_codec(self.path)
            yield page
