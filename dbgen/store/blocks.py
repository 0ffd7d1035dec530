"""Reads one block of a table, with every checksum on the way and without Python's lock.

Probes, builds and checks all read through `read_block`, so a new codec has one place to go. It uses `pread`: a mapped
file that is cut short would kill the process.
"""

import errno
import os
from typing import NamedTuple

import numpy as np

from dbgen.errors import DamagedTableError
from dbgen.index.ranks import list_placements
from dbgen.kernel.blocks import BLOCK_RUNS
from dbgen.kernel.foreign import Decompressor, close_file, decompress, open_file, read_at
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.records import Record
from dbgen.kernel.spans import Span, bytes_at, load_bytes
from dbgen.store.codec import (
    MAX_PACKED_WORDS,
    Frame,
    packed_words,
    set_columns,
    set_rows,
    strip_of,
    unpack_lost,
    unpack_not_won,
)
from dbgen.store.crc import passes_checksum
from dbgen.store.layout import (
    CHECKSUM_BYTES,
    FIRST_UNKNOWN_CODE,
    HEADER_BYTES,
    HEADER_MATERIAL,
    HEADER_SIZE,
    PAGE_BLOCKS,
    PAGE_BYTES,
    PAGE_CODES,
    PAGE_LENGTHS,
)
from dbgen.store.table import Table, later_codec

FAULT = -1
# Bits that say which planes are wanted.
LOST_PLANE, NOT_WON_PLANE, BOTH_PLANES = 1, 2, 3

_UNREADABLE, _CHANGED, _CUT_SHORT, _BAD_PAGE, _LATER_CODEC, _BAD_BLOCK, _BAD_FRAME, _WRONG_SIZE = range(1, 9)
_DAMAGE = {
    _CHANGED: "it was changed while in use",
    _CUT_SHORT: "it is cut short",
    _BAD_PAGE: "index page {page} fails its checksum",
    _BAD_BLOCK: "block {block} fails its checksum",
    _BAD_FRAME: "block {block} does not decompress",
    _WRONG_SIZE: "block {block} has the wrong size",
}
# A disk takes hardly longer for this much than for one payload. It is more than any payload's length can say.
_READ_AHEAD_BYTES = 1 << 18


class Cursor(Record):
    """What a thread has read last."""

    file: int  # the one that is open, or 0
    descriptor: int
    page: int  # the index page in hand, or -1
    start: int  # the range of the file that is in `payloads`
    end: int
    strip: int  # whose columns the frame has, or -1
    block: int
    runs: int  # in each of its planes
    cells: int  # that it stores
    fault: int  # the last, which later reads leave alone
    faulty_block: int


class Source(NamedTuple):
    """One thread's means of reading. A block comes out in `lost` and `not_won`, with `frame` to describe it."""

    cursor: Cursor
    decompressor: int
    page: Span
    payloads: Span
    packed: Span
    frame: Frame
    lost: Span
    not_won: Span


def describe_file(table: Table) -> Span:
    """Kernels know a file by the handle of this: its header as it was checked, then its path and a zero."""
    return Span(np.frombuffer(table.header.to_bytes() + os.fsencode(table.path) + b"\0", np.uint8))


class BlockReader:
    """Owns a `source`, and explains its faults. It keeps at most one file open."""

    def __init__(self) -> None:
        self._cursor, self._decompressor = Cursor.zeros(), Decompressor()
        buffers = Span.zeros(PAGE_BYTES, np.uint8), Span.zeros(_READ_AHEAD_BYTES, np.uint8, sparse=True)
        planes = Span.zeros(BLOCK_RUNS, np.uint32), Span.zeros(BLOCK_RUNS, np.uint32)
        packed = Span.zeros(MAX_PACKED_WORDS + 2)
        self.source = Source(self._cursor, self._decompressor.handle, *buffers, packed, Frame.new(), *planes)

    def __del__(self) -> None:
        if self._cursor.file:
            os.close(self._cursor.descriptor)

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


@routine
def _read(cursor: Cursor, target: Span, size: int, offset: int) -> bool:
    is_inside = 0 <= offset <= load_bytes(bytes_at(cursor.file) + HEADER_SIZE) - size
    count = read_at(cursor.descriptor, target, size, offset) if is_inside else 0
    if count != size:
        _let_go(cursor, _UNREADABLE if count < 0 else _CUT_SHORT)
    return count == size


@inline
def _open(source: Source, file: int) -> bool:
    """Another file may have its name by now."""
    cursor, header = source.cursor, bytes_at(file)
    _close(cursor)
    cursor.descriptor = open_file(header + HEADER_BYTES)
    if cursor.descriptor < 0:
        _let_go(cursor, _UNREADABLE)
        return False
    cursor.file, cursor.page, cursor.strip, cursor.start, cursor.end = file, -1, -1, 0, 0
    if not _read(cursor, source.page, HEADER_BYTES, 0):
        return False
    for at in range(0, HEADER_BYTES, 8):
        if load_bytes(source.page + at) != load_bytes(header + at):
            _let_go(cursor, _CHANGED)
    return cursor.file != 0


@routine
def read_code(source: Source, file: int, block: int) -> int:
    """The block's code, or FAULT. Its index page stays in `source.page`."""
    cursor, number = source.cursor, block // PAGE_BLOCKS
    cursor.block = block
    if cursor.file != file and not _open(source, file):
        return FAULT
    if cursor.page != number:
        if not _read(cursor, source.page, PAGE_BYTES, HEADER_BYTES + number * PAGE_BYTES):
            return FAULT
        if not passes_checksum(source.page, PAGE_BYTES, number):
            return _let_go(cursor, _BAD_PAGE)
        highest = 0
        for index in range(PAGE_BLOCKS):
            highest = max(highest, code_on_page(source, index))
        if highest >= FIRST_UNKNOWN_CODE:
            return _let_go(cursor, _LATER_CODEC)
        cursor.page = number
    return code_on_page(source, block % PAGE_BLOCKS)


@inline
def code_on_page(source: Source, index: int) -> int:
    return source.page[PAGE_CODES + index]


@inline
def _payload_bytes(source: Source, first: int, end: int) -> int:
    """Of these blocks of the page."""
    total = 0
    for index in range(first, end):
        total += source.page[PAGE_LENGTHS + 2 * index] | (source.page[PAGE_LENGTHS + 2 * index + 1] << 8)
    return total


@inline
def _decompress(source: Source, block: int, ahead: bool) -> int:
    """Into `packed`. Returns the number of bytes, or FAULT."""
    cursor, index = source.cursor, block % PAGE_BLOCKS
    length = _payload_bytes(source, index, index + 1)
    if length == 0:
        return 0
    first = load_bytes(source.page)
    offset = first + _payload_bytes(source, 0, index)
    if not cursor.start <= offset <= cursor.end - length:
        start, end = offset, offset + length
        if ahead:
            page_end = first + _payload_bytes(source, 0, PAGE_BLOCKS)
            start = max(first, min(offset, page_end - _READ_AHEAD_BYTES))
            end = min(page_end, start + _READ_AHEAD_BYTES)
        if not _read(cursor, source.payloads, end - start, start):
            return FAULT
        cursor.start, cursor.end = start, end
    payload = source.payloads + (offset - cursor.start)
    if not passes_checksum(payload, length, block):
        return _let_go(cursor, _BAD_BLOCK)
    size = decompress(source.decompressor, source.packed, 8 * MAX_PACKED_WORDS, payload, length - CHECKSUM_BYTES)
    return size if size > 0 else _let_go(cursor, _BAD_FRAME)


@routine
def read_block(source: Source, file: int, block: int, row_strips: int, planes: int, ahead: bool) -> int:
    """Fill the planes that are wanted, and return the block's code or FAULT.

    The table has `row_strips` blocks down each strip. With `ahead`, the neighbours' payloads are read along.
    """
    cursor, frame, material = source.cursor, source.frame, bytes_at(file) + HEADER_MATERIAL
    code = read_code(source, file, block)
    size = FAULT if code == FAULT else _decompress(source, block, ahead)
    if size == FAULT:
        return FAULT
    strip, chunk = divmod(block, row_strips)
    if cursor.strip != strip:
        set_columns(frame, material[0], material[1], strip)
        cursor.strip = strip
    row_pieces, width = material[2] + material[3], strip_of(material[0] + material[1]) // 32
    height = strip_of(row_pieces)
    list_placements(material[2], material[3], chunk * height, height, frame.rows)
    cells = set_rows(frame, frame.rows, row_pieces, width)
    cursor.runs, cursor.cells = height * width, cells
    if size != 8 * packed_words(code, cells) or (code == 0) != (cells == 0):
        return _let_go(cursor, _WRONG_SIZE)
    if planes & LOST_PLANE:
        unpack_lost(code, source.packed, frame.stored, height * width, source.lost)
    if planes & NOT_WON_PLANE:
        unpack_not_won(code, source.packed, frame.stored, height * width, cells, source.not_won)
    return code


@inline
def refuse_code(source: Source) -> None:
    """For a block that is said to store nothing, and must."""
    _let_go(source.cursor, _WRONG_SIZE)
