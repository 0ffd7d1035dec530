"""The bytes of a table file: header, index pages, payloads."""

import struct
import zlib
from pathlib import Path
from typing import NamedTuple

from dbgen.errors import DamagedTableError, UnsupportedFormatError
from dbgen.index.material import Material, Slice
from dbgen.index.partial import TableKey
from dbgen.rules.board import MAX_PER_SIDE
from dbgen.rules.ruleset import Rules
from dbgen.store.tally import Tally

SUFFIX, PARTIAL_SUFFIX = ".table", ".holds"
MAGIC, PARTIAL_MAGIC = b"CRWNTBL\n", b"CRWNHLD\n"
VERSION = 1
LAYOUT = 1
RULES_IDS = {Rules.ENGLISH: 0, Rules.CROWN_AND_CONTINUE: 1}
CHECKSUM_BYTES = 4
# The CRC-32 of any data followed by its own CRC-32.
SEALED_CRC = 0x2144DF1C

# In every version the header is 128 bytes that begin with the magic and version and end with their checksum.
HEADER_BYTES = 128
_HEADER = struct.Struct("<8sHBB4BHHI2Q7QIB23x")
# Offsets, for kernels.
HEADER_MATERIAL, HEADER_BLOCKS, HEADER_SIZE, HEADER_TALLY, HEADER_PAYLOAD_CHECKSUM, HEADER_BASE = (
    12,
    24,
    32,
    40,
    96,
    100,
)

# A page: the offset of its first payload, a code for each block, a payload length for each block, a checksum.
PAGE_BLOCKS = 128
PAGE_CODES, PAGE_LENGTHS = 8, 8 + PAGE_BLOCKS
PAGE_BYTES = PAGE_LENGTHS + 2 * PAGE_BLOCKS + CHECKSUM_BYTES

# A block's code has a bit for each value that occurs among its stored cells. With two or more, it adds a codec.
HAS_WIN, HAS_DRAW, HAS_LOSS, ALL_VALUES = 1, 2, 4, 7
ZSTD, FLIPS, PACKED_FLIPS, GUIDED_FLIPS = 0, 8, 16, 24
_MIXED = HAS_WIN | HAS_DRAW, HAS_WIN | HAS_LOSS, HAS_DRAW | HAS_LOSS, ALL_VALUES
_CODECS = ZSTD, FLIPS, PACKED_FLIPS, GUIDED_FLIPS
# Any other is of some later release.
KNOWN_CODES = frozenset(range(ALL_VALUES + 1)) | {codec + each for codec in _CODECS for each in _MIXED}
# A guided payload begins with its guide's number, less its own, plus GUIDE_REACH.
GUIDE_BYTES, GUIDE_REACH = 3, 1 << 23


def table_path(directory: Path, slice_: Slice, base: int = 0) -> Path:
    return directory / f"{TableKey(slice_, base)}{PARTIAL_SUFFIX if base else SUFFIX}"


def page_count(slice_: Slice) -> int:
    return -(-slice_.blocks // PAGE_BLOCKS)


def sealed(data: bytes, number: int = 0) -> bytes:
    """The data and its CRC-32. Starting the CRC from a page or block number catches bytes in the wrong place."""
    return data + zlib.crc32(data, number & 0xFFFFFFFF).to_bytes(CHECKSUM_BYTES, "little")


def is_sealed(data: bytes, number: int = 0) -> bool:
    return len(data) > CHECKSUM_BYTES and zlib.crc32(data, number & 0xFFFFFFFF) == SEALED_CRC


class Header(NamedTuple):
    rules: Rules
    slice: Slice
    file_bytes: int
    tally: Tally
    payload_checksum: int
    base: int = 0

    @property
    def key(self) -> TableKey:
        return TableKey(self.slice, self.base)

    def has_values_of(self, other: "Header") -> bool:
        """Whether they differ at most in how their blocks are compressed."""
        return (self.rules, self.key, self.tally) == (other.rules, other.key, other.tally)

    def to_bytes(self) -> bytes:
        mover, other = self.slice
        identity = PARTIAL_MAGIC if self.base else MAGIC, VERSION, RULES_IDS[self.rules], LAYOUT, *mover, *other
        shape = other.strip, mover.strip, PAGE_BLOCKS, self.slice.blocks
        return sealed(_HEADER.pack(*identity, *shape, self.file_bytes, *self.tally, self.payload_checksum, self.base))

    @classmethod
    def parse(cls, data: bytes, path: Path) -> "Header":
        if len(data) < HEADER_BYTES:
            raise DamagedTableError(path, "it ends within its header")
        if not data.startswith((MAGIC, PARTIAL_MAGIC)):
            raise DamagedTableError(path, "it does not begin as a table does")
        if not is_sealed(data):
            raise DamagedTableError(path, "its header fails its checksum")
        fields = _HEADER.unpack_from(data)
        version, rules_id, layout = fields[1:4]
        if (version, layout) != (VERSION, LAYOUT) or rules_id not in RULES_IDS.values():
            raise UnsupportedFormatError(f"{path} (version {version}, layout {layout}) needs a later Crownhead")
        slice_ = Slice(Material(*fields[4:6]), Material(*fields[6:8]))
        if max(side.pieces for side in slice_) > MAX_PER_SIDE:
            raise DamagedTableError(path, "its header names an impossible slice")
        header = cls(list(RULES_IDS)[rules_id], slice_, fields[12], Tally(*fields[13:20]), *fields[20:])
        if header.to_bytes() != data:
            raise DamagedTableError(path, "its header does not fit its slice")
        return header
