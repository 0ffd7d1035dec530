"""The bytes of a distance table: header, index pages, payloads. Nothing here is compiled."""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import zstandard

from dbgen.errors import DamagedTableError, InputError, RulesMismatchError, UnsupportedFormatError
from dbgen.index.material import STRIP, Slice
from dbgen.rules.ruleset import Rules
from dbgen.store.layout import (
    CHECKSUM_BYTES,
    HEADER_BYTES,
    LAYOUT,
    PAGE_BLOCKS,
    RULES_IDS,
    is_sealed,
    page_count,
    sealed,
)
from dbgen.store.tally import Tally
from dbgen.store.writer import Blocks
from dbgen.system import open_shared

SUFFIX, MAGIC, VERSION = ".distances", b"CRWNDTW\n", 1
# A stored cell is one byte. From LOST up, it is a loss in `2 * (byte - LOST)` plies.
DRAWN, WON, LOST, NOT_STORED = 0, 1, 2, 255
LONGEST_LOSS = 2 * (NOT_STORED - 1 - LOST)

# Of a block's positions, those with a capture included; 0 if it has none.
LONGEST = np.dtype([("win", "<u2"), ("loss", "<u2")])
_PAGE = np.dtype([("offset", "<u8"), ("longest", LONGEST, PAGE_BLOCKS), ("lengths", "<u4", PAGE_BLOCKS)])
_PAGE_BYTES = _PAGE.itemsize + CHECKSUM_BYTES
_HEADER = struct.Struct("<8sHBB4BHHI2Q7QIQ2H12x")
_READ_BYTES = 1 << 22
_WORD = (1 << 64) - 1


class DistanceTally(NamedTuple):
    """The Tally of the values that the distances imply, and then the distances' own digest."""

    win: int
    loss: int
    draw: int
    stored_win: int
    stored_loss: int
    stored_draw: int
    value_digest: int
    digest: int

    @classmethod
    def total(cls, parts: Iterable[Iterable[int]]) -> "DistanceTally":
        return cls(*(sum(column) & _WORD for column in zip(*parts, strict=True)))

    @property
    def values(self) -> Tally:
        return Tally(*self[:-1])

    @property
    def positions(self) -> int:
        return self.values.positions


class Header(NamedTuple):
    rules: Rules
    slice: Slice
    file_bytes: int
    tally: DistanceTally
    payload_checksum: int
    longest_win: int
    longest_loss: int

    def to_bytes(self) -> bytes:
        mover, other = self.slice
        identity = MAGIC, VERSION, RULES_IDS[self.rules], LAYOUT, *mover, *other
        shape = other.strip, mover.strip, PAGE_BLOCKS, self.slice.blocks, self.file_bytes
        distances = self.tally.digest, self.longest_win, self.longest_loss
        return sealed(_HEADER.pack(*identity, *shape, *self.tally.values, self.payload_checksum, *distances))

    @classmethod
    def parse(cls, data: bytes, path: Path, slice_: Slice) -> "Header":
        if len(data) < HEADER_BYTES:
            raise DamagedTableError(path, "it ends within its header")
        if not data.startswith(MAGIC):
            raise DamagedTableError(path, "it does not begin as a distance table does")
        if not is_sealed(data):
            raise DamagedTableError(path, "its header fails its checksum")
        _, version, rules_id, layout, *fields = _HEADER.unpack_from(data)
        if (version, layout) != (VERSION, LAYOUT) or rules_id not in RULES_IDS.values():
            raise UnsupportedFormatError(f"{path} (version {version}, layout {layout}) needs a later Crownhead")
        size, *values, checksum, digest, longest_win, longest_loss = fields[8:]
        tally = DistanceTally(*values, digest)  # type: ignore[call-arg]
        header = cls(list(RULES_IDS)[rules_id], slice_, size, tally, checksum, longest_win, longest_loss)
        if header.to_bytes() != data:
            raise DamagedTableError(path, "it holds another slice")
        return header


def distance_name(slice_: Slice) -> str:
    return f"{slice_}{SUFFIX}"


def distance_path(directory: Path, slice_: Slice) -> Path:
    return directory / distance_name(slice_)


def distance_slices(directory: Path) -> list[Slice]:
    """Those that have a distance table, whole or not, in build order."""
    found = []
    for path in directory.glob(f"*{SUFFIX}"):
        with suppress(InputError):
            slice_ = Slice.parse(path.stem)
            if path == distance_path(directory, slice_) and path.is_file():
                found.append(slice_)
    return sorted(found, key=lambda each: each.build_order)


def digest_term(block: int, cells: bytes | memoryview) -> int:
    return zlib.crc32(cells, block & 0xFFFFFFFF) * (2 * block + 1)


class DistanceTable:
    """It keeps no file open."""

    def __init__(self, directory: Path, slice_: Slice, rules: Rules) -> None:
        self.path = distance_path(directory, slice_)
        with open(self.path, "rb", buffering=0, opener=open_shared) as stream:
            self._header_bytes = stream.read(HEADER_BYTES)
            self.header = Header.parse(self._header_bytes, self.path, slice_)
            size = os.fstat(stream.fileno()).st_size
        if size != self.header.file_bytes:
            raise DamagedTableError(self.path, f"it has {size:,} bytes, not {self.header.file_bytes:,}")
        if self.header.rules != rules:
            raise RulesMismatchError(f"{self.path} follows the {self.header.rules} rules, not {rules}")

    def check_bytes(self) -> None:
        """Check every byte of the file, without decoding any."""
        longest, checksum = self.longest(), 0
        if (longest["win"].max(), longest["loss"].max()) != (self.header.longest_win, self.header.longest_loss):
            raise DamagedTableError(self.path, "its header and its index differ on the longest distances")
        with self._opened() as stream:
            stream.seek(HEADER_BYTES + page_count(self.header.slice) * _PAGE_BYTES)
            while data := stream.read(_READ_BYTES):
                checksum = zlib.crc32(data, checksum)
        if checksum != self.header.payload_checksum:
            raise DamagedTableError(self.path, "its blocks fail their checksum")

    def longest(self) -> np.ndarray:
        """The LONGEST of each block."""
        with self._opened() as stream:
            pages = [self._page(stream, number)["longest"] for number in range(page_count(self.header.slice))]
        return np.concatenate(pages)[: self.header.slice.blocks]

    def stored_cells(self, block: int, decompressor: zstandard.ZstdDecompressor) -> bytes:
        number, index = divmod(block, PAGE_BLOCKS)
        with self._opened() as stream:
            page = self._page(stream, number)
            *earlier, length = page["lengths"][: index + 1].tolist()
            stream.seek(min(int(page["offset"]) + sum(earlier), self.header.file_bytes))
            payload = stream.read(min(length, 2 * STRIP**2))
        if not is_sealed(payload, block):
            raise DamagedTableError(self.path, f"block {block} fails its checksum")
        with suppress(zstandard.ZstdError):
            if 0 <= zstandard.frame_content_size(payload) <= STRIP**2:
                return decompressor.decompress(payload[:-CHECKSUM_BYTES])
        raise DamagedTableError(self.path, f"block {block} does not decompress")

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with open(self.path, "rb", buffering=0, opener=open_shared) as stream:
                if stream.read(HEADER_BYTES) != self._header_bytes:
                    raise DamagedTableError(self.path, "it was changed while in use")
                yield stream
        except FileNotFoundError:
            raise DamagedTableError(self.path, "it was removed while in use") from None

    def _page(self, stream: BinaryIO, number: int) -> np.void:
        stream.seek(HEADER_BYTES + number * _PAGE_BYTES)
        data = stream.read(_PAGE_BYTES)
        if len(data) != _PAGE_BYTES or not is_sealed(data, number):
            raise DamagedTableError(self.path, f"index page {number} fails its checksum")
        return np.frombuffer(data, _PAGE, 1)[0]


def write_distance_table(
    stream: BinaryIO, rules: Rules, slice_: Slice, contents: Iterable[Iterable[int] | Blocks]
) -> Header:
    """The blocks must cover the slice in order, with their LONGEST for codes; the tallies may come at any point."""
    pages = np.zeros(page_count(slice_), _PAGE)
    longest, lengths = np.zeros(len(pages) * PAGE_BLOCKS, LONGEST), np.zeros(len(pages) * PAGE_BLOCKS, np.int64)
    first_payload = stream.seek(HEADER_BYTES + len(pages) * _PAGE_BYTES)
    done, checksum, tallies = 0, 0, []
    for run in contents:
        if not isinstance(run, Blocks):
            tallies.append(run)
            continue
        longest[done : done + len(run.codes)], lengths[done : done + len(run.codes)] = run.codes, run.lengths
        done += len(run.codes)
        stream.write(run.payloads)
        checksum = zlib.crc32(run.payloads, checksum)
    if done != slice_.blocks:
        raise AssertionError(f"{done} blocks were given for the {slice_.blocks} of {slice_}")
    pages["longest"], pages["lengths"] = longest.reshape(len(pages), -1), lengths.reshape(len(pages), -1)
    pages["offset"] = (first_payload + np.cumsum(lengths) - lengths)[::PAGE_BLOCKS]
    extremes = int(longest["win"].max()), int(longest["loss"].max())
    header = Header(rules, slice_, stream.tell(), DistanceTally.total(tallies), checksum, *extremes)
    stream.seek(0)
    stream.write(header.to_bytes())
    for number, page in enumerate(pages):
        stream.write(sealed(page.tobytes(), number))
    return header
