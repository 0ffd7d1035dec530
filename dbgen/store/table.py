"""One table file: its header, and the checksums of all its bytes. Nothing here is compiled."""

import os
import zlib
from pathlib import Path

from dbgen.errors import DamagedTableError, UnsupportedFormatError
from dbgen.index.material import Slice
from dbgen.store.layout import (
    FIRST_UNKNOWN_CODE,
    HEADER_BYTES,
    PAGE_BYTES,
    PAGE_CODES,
    PAGE_LENGTHS,
    Header,
    is_sealed,
    page_count,
    table_path,
)

_READ_BYTES = 1 << 22


def later_codec(path: Path) -> UnsupportedFormatError:
    return UnsupportedFormatError(f"{path} uses a codec that needs a later Crownhead")


class Table:
    def __init__(self, directory: Path, slice_: Slice, base: int = 0) -> None:
        self.path = table_path(directory, slice_, base)
        with open(self.path, "rb", buffering=0) as stream:
            self.header = Header.parse(stream.read(HEADER_BYTES), self.path)
            size = os.fstat(stream.fileno()).st_size
        if self.header.key != (slice_, base):
            raise DamagedTableError(self.path, f"it holds the slice {self.header.key}")
        if size != self.header.file_bytes:
            raise DamagedTableError(self.path, f"it has {size:,} bytes, not {self.header.file_bytes:,}")

    def check_bytes(self) -> None:
        """Check every byte of the file, without decoding any."""
        try:
            with open(self.path, "rb") as stream:
                if stream.read(HEADER_BYTES) != self.header.to_bytes():
                    raise DamagedTableError(self.path, "it was changed while in use")
                for number in range(page_count(self.header.slice)):
                    self._check_page(stream.read(PAGE_BYTES), number)
                checksum = 0
                while data := stream.read(_READ_BYTES):
                    checksum = zlib.crc32(data, checksum)
        except FileNotFoundError:
            raise DamagedTableError(self.path, "it was removed while in use") from None
        if checksum != self.header.payload_checksum:
            raise DamagedTableError(self.path, "its blocks fail their checksum")

    def _check_page(self, page: bytes, number: int) -> None:
        if len(page) != PAGE_BYTES or not is_sealed(page, number):
            raise DamagedTableError(self.path, f"index page {number} fails its checksum")
        if max(page[PAGE_CODES:PAGE_LENGTHS]) >= FIRST_UNKNOWN_CODE:
            raise later_codec(self.path)
