"""Reads one block of a table, with every checksum on the way and without Python's lock.

Probes, builds and checks all read through one kernel, so a new codec has one place to go, and is compiled once. It uses
`pread`: a mapped file that is cut short would kill the process.
"""

import errno
import os
import weakref
from typing import NamedTuple

import numpy as np

from dbgen.errors import DamagedTableError
from dbgen.kernel.foreign import CAN_ADVISE, Decompressor, advise_reading, close_file, decompress, open_file, read_at
from dbgen.kernel.handles import Entry, call_at
from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.records import Record
from dbgen.kernel.spans import Span, bytes_at, load_bytes
from dbgen.kernel.tuples import Tuples
from dbgen.kernel.words import popcount
from dbgen.store.crc import passes_checksum
from dbgen.store.decoder import (
    MOST_PACKED_BYTES,
    Decoder,
    Planes,
    Shape,
    complete_planes,
    decode_flips,
    intersect,
    unpack_planes,
)
from dbgen.store.geometry import Geometry, set_columns, set_rows, strip_of
from dbgen.store.golomb import BitString
from dbgen.store.guided import decode_guided
from dbgen.store.layout import (
    ALL_VALUES,
    CHECKSUM_BYTES,
    FLIPS,
    GUIDE_BYTES,
    GUIDE_REACH,
    GUIDED_FLIPS,
    HEADER_BASE,
    HEADER_BLOCKS,
    HEADER_BYTES,
    HEADER_MATERIAL,
    HEADER_PAYLOAD_CHECKSUM,
    HEADER_SIZE,
    HEADER_TALLY,
    KNOWN_CODES,
    PACKED_FLIPS,
    PAGE_BLOCKS,
    PAGE_BYTES,
    PAGE_CODES,
    PAGE_LENGTHS,
    ZSTD,
)
from dbgen.store.table import Table, later_codec
from dbgen.system import c_path

FAULT = -1
# Bits that say which planes are wanted.
LOST_PLANE, NOT_WON_PLANE, BOTH_PLANES = 1, 2, 3

# What `_serve` is asked for.
_CODE, _PLANES, _PLANES_AND_AHEAD, _BLOCK = range(4)
# Faults of the file, of a page and of a block.
_UNREADABLE, _CHANGED, _CUT_SHORT = 1, 2, 3
_BAD_PAGE, _LATER_CODEC = 4, 5
_BAD_BLOCK, _BAD_PAYLOAD, _WRONG_SIZE = 6, 7, 8
_DAMAGE = {
    _CHANGED: "it was changed while in use",
    _CUT_SHORT: "it is cut short",
    _BAD_PAGE: "index page {page} fails its checksum",
    _BAD_BLOCK: "block {block} fails its checksum",
    _BAD_PAYLOAD: "block {block} does not decompress",
    _WRONG_SIZE: "block {block} has the wrong size",
}
# A disk takes hardly longer for this much than for one payload. It is more than any payload's length can say.
_READ_AHEAD_BYTES = 1 << 18
# A payload this soon after the last read is taken for part of a pass through the file.
_NEARBY_BYTES, _STREAMED_BYTES = 1 << 12, 1 << 16
# A bit for each code. The last stands for all above it too.
_UNKNOWN_CODES, _LAST_CODE = sum(1 << code for code in range(33) if code not in KNOWN_CODES), 32


class Cursor(Record):
    """What a thread has read last."""

    file: int  # the one that is open, or 0
    descriptor: int
    file_bytes: int
    runs: int  # in each plane of its blocks
    page: int  # the index page in hand, or -1
    start: int  # the range of the file that is in `payloads`
    end: int
    strip: int  # whose columns the geometry has, or -1
    block: int
    cells: int  # that the geometry stores
    fault: int  # the last, which later reads leave alone
    faulty_block: int
    server: int  # the address of `_serve`,
    source: int  # and its first argument


class _Guide(NamedTuple):
    """It has room of its own, so that a pass through the file keeps what it has read ahead."""

    page: Span
    payload: Span
    planes: Planes


class Source(NamedTuple):
    """One thread's means of reading. A block comes out in `planes`."""

    cursor: Cursor
    decompressor: int
    page: Span
    payloads: Span
    decoder: Decoder
    geometry: Geometry
    planes: Planes
    guide: _Guide


def describe_file(table: Table) -> Span:
    """Kernels know a file by the handle of this: its header as it was checked, then its path."""
    return Span(np.frombuffer(table.header.to_bytes() + c_path(table.path), np.uint8))


def _close_file(cursor: Cursor) -> None:
    if cursor.file:
        os.close(cursor.descriptor)


class BlockReader:
    """Owns a `source`, and explains its faults. It keeps at most one file open."""

    def __init__(self) -> None:
        self._cursor, self._decompressor = Cursor.zeros(), Decompressor()
        page, payloads = Span.zeros(PAGE_BYTES, np.uint8), Span.zeros(_READ_AHEAD_BYTES, np.uint8, sparse=True)
        guide = _Guide(
            Span.zeros(PAGE_BYTES, np.uint8), Span.zeros(_READ_AHEAD_BYTES, np.uint8, sparse=True), Planes.new()
        )
        scratch = Decoder.new(), Geometry.new(), Planes.new(), guide
        self.source = Source(self._cursor, self._decompressor.handle, page, payloads, *scratch)
        self._server = Entry(_serve, Tuples(self.source), [int] * 5)
        self._cursor.server, self._cursor.source = self._server.address, self._server.first.handle
        # Not at exit, when other threads may still read. `__del__` would then find this module half gone.
        weakref.finalize(self, _close_file, self._cursor).atexit = False

    def error(self, table: Table) -> Exception:
        """For the last FAULT."""
        fault, block = self._cursor.fault, self._cursor.faulty_block
        if fault == _LATER_CODEC:
            return later_codec(table.path)
        if fault != _UNREADABLE:
            return DamagedTableError(table.path, _DAMAGE[fault].format(block=block, page=block // PAGE_BLOCKS))
        try:
            table.path.open("rb").close()
        except FileNotFoundError:
            return DamagedTableError(table.path, "it was removed while in use")
        except OSError as error:
            return error
        return OSError(errno.EIO, os.strerror(errno.EIO), os.fspath(table.path))


@inline
def _close(cursor: Cursor) -> None:
    if cursor.file:
        close_file(cursor.descriptor)
    cursor.file = 0


@routine
def _let_go(cursor: Cursor, fault: int) -> int:
    """Of the file, so that the next read finds its replacement."""
    _close(cursor)
    cursor.fault, cursor.faulty_block = fault, cursor.block
    return FAULT


@inline
def _fails(cursor: Cursor, fault: int) -> bool:
    _let_go(cursor, fault)
    return False


@routine
def _read(cursor: Cursor, target: Span, size: int, offset: int) -> bool:
    is_inside = 0 <= offset <= cursor.file_bytes - size
    count = read_at(cursor.descriptor, target, size, offset) if is_inside else 0
    if count != size:
        _let_go(cursor, _UNREADABLE if count < 0 else _CUT_SHORT)
    return count == size


@inline
def _open(source: Source, file: int) -> bool:
    """Another file may have its name by now. One with the same values will do, as after compacting."""
    cursor, header = source.cursor, bytes_at(file)
    _close(cursor)
    cursor.descriptor = open_file(header + HEADER_BYTES)
    if cursor.descriptor < 0:
        return _fails(cursor, _UNREADABLE)
    cursor.file, cursor.page, cursor.strip, cursor.start, cursor.end = file, -1, -1, 0, 0
    cursor.file_bytes = HEADER_BYTES
    if not _read(cursor, source.page, HEADER_BYTES, 0):
        return False
    if not _has_values_of(source.page, header):
        return _fails(cursor, _CHANGED)
    material = header + HEADER_MATERIAL
    cursor.file_bytes = max(load_bytes(source.page + HEADER_SIZE), 0)
    cursor.runs = strip_of(material[0] + material[1]) * strip_of(material[2] + material[3]) // 32
    return True


@inline
def _has_values_of(header: Span, known: Span) -> bool:
    """As `Header.has_values_of`."""
    differences = 0
    for at in range(0, HEADER_SIZE, 8):
        differences |= load_bytes(header + at) ^ load_bytes(known + at)
    for at in range(HEADER_TALLY, HEADER_PAYLOAD_CHECKSUM, 8):
        differences |= load_bytes(header + at) ^ load_bytes(known + at)
    for at in range(HEADER_BASE, HEADER_BYTES - CHECKSUM_BYTES, 8):
        differences |= load_bytes(header + at) ^ load_bytes(known + at)
    return differences == 0 and passes_checksum(header, HEADER_BYTES, 0)


@routine
def _read_page(cursor: Cursor, page: Span, number: int) -> bool:
    if not _read(cursor, page, PAGE_BYTES, HEADER_BYTES + number * PAGE_BYTES):
        return False
    if not passes_checksum(page, PAGE_BYTES, number):
        return _fails(cursor, _BAD_PAGE)
    codes = 0
    for index in range(PAGE_BLOCKS):
        codes |= 1 << min(page[PAGE_CODES + index], _LAST_CODE)
    return _fails(cursor, _LATER_CODEC) if codes & _UNKNOWN_CODES else True


@routine
def _read_code(source: Source, file: int, block: int) -> int:
    cursor, number = source.cursor, block // PAGE_BLOCKS
    cursor.block = block
    if cursor.file != file and not _open(source, file):
        return FAULT
    if cursor.page != number and not _read_page(cursor, source.page, number):
        return FAULT
    cursor.page = number
    return code_on_page(source, block % PAGE_BLOCKS)


@inline
def code_on_page(source: Source, index: int) -> int:
    """Without its codec, as are all codes that this module gives."""
    return source.page[PAGE_CODES + index] & ALL_VALUES


@inline
def _payload_bytes(page: Span, first: int, end: int) -> int:
    """Of these of its blocks."""
    total = 0
    for index in range(first, end):
        total += page[PAGE_LENGTHS + 2 * index] | (page[PAGE_LENGTHS + 2 * index + 1] << 8)
    return total


@inline
def _read_payload(source: Source, block: int, length: int, ahead: bool) -> int:
    """Returns where it is in `payloads`, or FAULT."""
    cursor, first = source.cursor, load_bytes(source.page)
    offset = first + _payload_bytes(source.page, 0, block % PAGE_BLOCKS)
    if not cursor.start <= offset <= cursor.end - length:
        start, end = offset, offset + length
        page_end = first + _payload_bytes(source.page, 0, PAGE_BLOCKS)
        if cursor.start < offset <= cursor.end + _NEARBY_BYTES:
            end = min(page_end, start + (_READ_AHEAD_BYTES if ahead else _STREAMED_BYTES))
        elif ahead:
            start = max(first, min(offset, page_end - _READ_AHEAD_BYTES))
            end = min(page_end, start + _READ_AHEAD_BYTES)
            if CAN_ADVISE:  # which copies nothing
                advise_reading(cursor.descriptor, end - start, start)
                start, end = offset, offset + length
        if not _read(cursor, source.payloads, end - start, start):
            return FAULT
        cursor.start, cursor.end = start, end
    if not passes_checksum(source.payloads + (offset - cursor.start), length, block):
        return _let_go(cursor, _BAD_BLOCK)
    return offset - cursor.start


@routine
def _find_stored(source: Source, block: int, row_strips: int) -> None:
    """Fill `geometry`, and count the stored cells."""
    cursor, geometry, material = source.cursor, source.geometry, bytes_at(source.cursor.file) + HEADER_MATERIAL
    men, kings, other_men, other_kings = material[0], material[1], material[2], material[3]
    strip, chunk = divmod(block, row_strips)
    if cursor.strip != strip:
        set_columns(geometry, men, kings, strip)
        cursor.strip = strip
    cursor.cells = set_rows(geometry, other_men, other_kings, chunk, strip_of(men + kings) // 32)


@inline
def _codec(source: Source, block: int) -> int:
    return source.page[PAGE_CODES + block % PAGE_BLOCKS] & ~ALL_VALUES


@routine
def _read_guide(source: Source, block: int, row_strips: int, code: int, wants_lost: int) -> bool:
    """Decode it, for a block with this code."""
    cursor, guide, index = source.cursor, source.guide, block % PAGE_BLOCKS
    page = source.page if block // PAGE_BLOCKS == cursor.page else guide.page
    if not 0 <= block < load_bytes(bytes_at(cursor.file) + HEADER_BLOCKS):
        return _fails(cursor, _BAD_PAYLOAD)
    guided, cursor.block = cursor.block, block
    if block // PAGE_BLOCKS != cursor.page and not _read_page(cursor, page, block // PAGE_BLOCKS):
        return False
    offset, length = load_bytes(page) + _payload_bytes(page, 0, index), _payload_bytes(page, index, index + 1)
    if page[PAGE_CODES + index] != PACKED_FLIPS + code:
        cursor.block = guided
        return _fails(cursor, _BAD_PAYLOAD)
    is_at_hand = cursor.start <= offset <= cursor.end - length
    payload = source.payloads + (offset - cursor.start) if is_at_hand else guide.payload
    if not is_at_hand and not _read(cursor, payload, length, offset):
        return False
    if not passes_checksum(payload, length, block):
        return _fails(cursor, _BAD_BLOCK)
    _find_stored(source, block, row_strips)
    shape = Shape(PACKED_FLIPS + code, cursor.runs, source.geometry.stored, cursor.cells)
    if not decode_flips(
        source.decoder, BitString(payload, 8 * (length - CHECKSUM_BYTES)), shape, wants_lost, guide.planes
    ):
        return _fails(cursor, _BAD_PAYLOAD)
    cursor.block = guided
    return True


@routine
def _read_planes(source: Source, block: int, row_strips: int, planes: int, ahead: bool) -> int:
    cursor, index, codec, wants_lost = source.cursor, block % PAGE_BLOCKS, _codec(source, block), planes & LOST_PLANE
    code, length = code_on_page(source, index), _payload_bytes(source.page, index, index + 1)
    start = _read_payload(source, block, length, ahead) if length else _let_go(cursor, _WRONG_SIZE)
    if start == FAULT:
        return FAULT
    payload, size = source.payloads + start, length - CHECKSUM_BYTES
    if codec == GUIDED_FLIPS:
        guide = block + (load_bytes(payload) & (2 * GUIDE_REACH - 1)) - GUIDE_REACH if size > GUIDE_BYTES else -1
        if not _read_guide(source, guide, row_strips, code, wants_lost):
            return FAULT
    if codec != FLIPS:
        _find_stored(source, block, row_strips)
    shape = Shape(codec + code, cursor.runs, source.geometry.stored, cursor.cells)
    if codec == ZSTD:
        size = decompress(source.decompressor, source.decoder.packed, MOST_PACKED_BYTES, payload, size)
        if size <= 0:
            return _let_go(cursor, _BAD_PAYLOAD)
        is_sound = unpack_planes(source.decoder.packed, size, shape, wants_lost, source.planes)
        return code if is_sound else _let_go(cursor, _WRONG_SIZE)
    if codec == GUIDED_FLIPS:
        bits = BitString(payload + GUIDE_BYTES, 8 * (size - GUIDE_BYTES))
        is_sound = decode_guided(source.decoder, bits, shape, wants_lost, source.guide.planes, source.planes)
    else:
        is_sound = decode_flips(source.decoder, BitString(payload, 8 * size), shape, wants_lost, source.planes)
    if code == ALL_VALUES and wants_lost:
        intersect(source.planes.lost, source.planes.not_won, cursor.runs, source.planes.lost)
    return code if is_sound else _let_go(cursor, _BAD_PAYLOAD)


@routine
def _read_block(source: Source, file: int, block: int, row_strips: int) -> bool:
    cursor, code, index = source.cursor, _read_code(source, file, block), block % PAGE_BLOCKS
    if code == FAULT:
        return False
    is_mixed = popcount(code) > 1
    if is_mixed and _read_planes(source, block, row_strips, BOTH_PLANES, True) == FAULT:
        return False
    if not is_mixed or _codec(source, block) == FLIPS:
        _find_stored(source, block, row_strips)
    if (code == 0) != (cursor.cells == 0) or is_mixed != (_payload_bytes(source.page, index, index + 1) > 0):
        return _fails(cursor, _WRONG_SIZE)
    complete_planes(source.planes, code, source.geometry.stored, cursor.runs)
    return True


@kernel
def _serve(sources: Tuples, request: int, file: int, block: int, row_strips: int, planes: int) -> int:
    source = sources[0]
    if request == _CODE:
        return _read_code(source, file, block)
    if request == _BLOCK:
        return int(_read_block(source, file, block, row_strips))
    return _read_planes(source, block, row_strips, planes, request == _PLANES_AND_AHEAD)


@inline
def read_code(source: Source, file: int, block: int) -> int:
    """The block's code, or FAULT. Its index page stays in `source.page`."""
    return call_at(source.cursor.server, (source.cursor.source, _CODE, file, block, 0, 0))


@inline
def read_planes(source: Source, block: int, row_strips: int, planes: int, ahead: bool) -> int:
    """Decode a block of the page in hand that has several values, and return its code or FAULT.

    One with two values fills its `only_plane`. Cells that are not stored may come out as anything. The table has
    `row_strips` blocks down each strip. With `ahead`, the neighbours' payloads come from the disk too.
    """
    request = _PLANES_AND_AHEAD if ahead else _PLANES
    return call_at(source.cursor.server, (source.cursor.source, request, 0, block, row_strips, planes))


@inline
def read_block(source: Source, file: int, block: int, row_strips: int) -> bool:
    """For a pass through the file: fill `geometry` and both planes, with 0 in the cells that are not stored."""
    return call_at(source.cursor.server, (source.cursor.source, _BLOCK, file, block, row_strips, 0)) != 0


@inline
def refuse_code(source: Source) -> None:
    """For a block that is said to store nothing, and must."""
    _let_go(source.cursor, _WRONG_SIZE)
