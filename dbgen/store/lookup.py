"""What the tables say of a position, for kernels on any number of threads."""

from typing import NamedTuple

import numpy as np

from dbgen.index.ranks import row_of
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.records import Record
from dbgen.kernel.shared import atomic_load, begin_stores, call_back, finish_loads
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount, turn
from dbgen.rules.moves import MOVE_LIST_WORDS, captures, must_capture, successor
from dbgen.store.blocks import (
    BOTH_PLANES,
    FAULT,
    LOST_PLANE,
    NOT_WON_PLANE,
    Source,
    code_on_page,
    read_block,
    read_code,
    refuse_code,
)
from dbgen.store.cache import ABSENT, Cache, cached_bit, cached_code, keep_code, keep_plane, warm_bit
from dbgen.store.codec import HAS_DRAW, HAS_LOSS, HAS_WIN, strip_of
from dbgen.store.layout import PAGE_BLOCKS

# Scores, then the answers that are no score. After FAILED, the thread's Reader knows why.
LOSS, DRAW, WIN = -1, 0, 1
MISSING, FAILED, UNCACHED = 2, 3, 4

SLICE_IDS = 13**4
# In one directory. Twelve pieces have some 1,600 full tables.
MOST_TABLES = 10_000
MAX_CAPTURES_IN_A_ROW = 24

_FIRST_PLANE, _SECOND_PLANE = 2, 3


def _locate_planes() -> np.ndarray:
    """[code, plane]: the bit that all stored cells have, or else where in the payload the plane lies."""
    found = np.zeros((8, BOTH_PLANES), np.int8)
    for code in range(1, 8):
        for plane, values in ((LOST_PLANE, HAS_LOSS), (NOT_WON_PLANE, HAS_LOSS | HAS_DRAW)):
            found[code, plane] = _FIRST_PLANE if code & values and code & ~values else code & values != 0
    found[HAS_WIN | HAS_DRAW | HAS_LOSS, NOT_WON_PLANE] = _SECOND_PLANE
    return found


_WHERE = _locate_planes()


class Listing(Record):
    """A table, as lookups know it."""

    first_block: int
    row_strips: int
    file: int  # 0 until its header has been checked


class Mailbox(Record):
    """Between one thread's kernels and its Reader."""

    cached_only: bool  # answer UNCACHED rather than read a block
    wanted: int  # the slice that was MISSING, or the block that was UNCACHED
    table: int  # for `check_header`
    file: int  # what that made of it, or 0
    failed_table: int  # in which a read last FAILED, or 0 if its header was at fault
    misses: int


class Lookup(NamedTuple):
    """One thread's way to the tables, which are numbered from 1."""

    cache: Cache
    listings: Listing
    full_tables: Span  # by slice id, or 0
    crowned_continues: bool
    mailbox: Mailbox
    check_header: int  # a callback, once for each table
    source: Source
    move_lists: Span
    stack: Span


@inline
def slice_id(own: int, other: int, kings: int) -> int:
    mover = popcount(own & ~kings) * 13 + popcount(own & kings)
    return (mover * 13 + popcount(other & ~kings)) * 13 + popcount(other & kings)


@inline
def full_table(lookup: Lookup, own: int, other: int, kings: int) -> int:
    """Its number, or 0."""
    return atomic_load(lookup.full_tables + slice_id(own, other, kings))


@inline
def score(lookup: Lookup, own: int, other: int, kings: int) -> int:
    """The score for the side to move, with any captures played out; else MISSING, FAILED or UNCACHED."""
    if must_capture(own, other, kings):
        return _play_out(lookup, own, other, kings)
    return stored_score(lookup, own, other, kings)


@inline
def stored_score(lookup: Lookup, own: int, other: int, kings: int) -> int:
    """`score` for a position in which the mover has no capture."""
    if own == 0 or other == 0:
        return WIN if own else LOSS
    table = full_table(lookup, own, other, kings)
    if table == 0:
        lookup.mailbox.wanted = slice_id(own, other, kings)
        return MISSING
    block, cell = _locate(lookup, table, own, other, kings)
    not_won = _bit(lookup, table, block, cell, NOT_WON_PLANE, BOTH_PLANES)
    if not_won != 1:
        return not_won or WIN
    lost = _bit(lookup, table, block, cell, LOST_PLANE, BOTH_PLANES)
    return LOSS if lost == 1 else lost


@inline
def stored_hold(lookup: Lookup, table: int, position: tuple[int, int, int], for_mover: bool) -> int:
    """From a full table, 1 if the mover, or else the other side, does not lose. Or 0, FAILED or UNCACHED.

    The position has no capture. Only one plane is decoded.
    """
    block, cell = _locate(lookup, table, *position)
    plane = LOST_PLANE if for_mover else NOT_WON_PLANE
    bit = _bit(lookup, table, block, cell, plane, plane)
    return bit if bit > 1 else bit ^ for_mover


@inline
def proved_hold(lookup: Lookup, table: int, position: tuple[int, int, int]) -> int:
    """From a partial table, 1 if the side that is ahead holds. 0 says nothing. Otherwise as `stored_hold`."""
    return stored_hold(lookup, table, position, True)


@inline
def warm(lookup: Lookup, own: int, other: int, kings: int) -> None:
    """Ask the processor for the memory that `stored_score` will read."""
    block, cell = _locate(lookup, full_table(lookup, own, other, kings), own, other, kings)
    warm_bit(lookup.cache, 2 * block, cell)
    warm_bit(lookup.cache, 2 * block + 1, cell)


@inline
def _locate(lookup: Lookup, table: int, own: int, other: int, kings: int) -> tuple[int, int]:
    """The position's block, and its cell in that."""
    listing = lookup.listings + table
    column, row = row_of(own & ~kings, own & kings), row_of(turn(other & ~kings), turn(other & kings))
    block = listing.first_block + (column >> 8) * listing.row_strips + (row >> 8)
    return block, (row & 255) * strip_of(popcount(own)) + (column & 255)


@inline
def _bit(lookup: Lookup, table: int, block: int, cell: int, plane: int, planes: int) -> int:
    """Of one plane; or FAILED or UNCACHED. If the block must be read, `planes` are kept."""
    code = cached_code(lookup.cache, block)
    if code:
        where = _WHERE[code, plane]
        bit = where if where < _FIRST_PLANE else cached_bit(lookup.cache, 2 * block + where - _FIRST_PLANE, cell)
        if bit != ABSENT:
            return bit
    if lookup.mailbox.cached_only:
        lookup.mailbox.wanted = block
        return UNCACHED
    return _read_bit(lookup, table, block, cell, plane, planes)


@inline
def _file_of(lookup: Lookup, table: int) -> int:
    """Or 0 if it cannot be used."""
    listing, mailbox = lookup.listings + table, lookup.mailbox
    mailbox.table, mailbox.file = table, listing.file
    finish_loads()
    if not mailbox.file:
        call_back(lookup.check_header)
        if mailbox.file:
            begin_stores()
            listing.file = mailbox.file
    return mailbox.file


@routine
def _read_bit(lookup: Lookup, table: int, block: int, cell: int, plane: int, planes: int) -> int:
    cache, source, listing = lookup.cache, lookup.source, lookup.listings + table
    lookup.mailbox.misses += 1
    file, number = _file_of(lookup, table), block - listing.first_block
    code = read_code(source, file, number) if file else FAULT
    if code == 0:
        refuse_code(source)
    if code <= 0:
        lookup.mailbox.failed_table = table if file else 0
        return FAILED
    # The first visit to a page keeps all its codes, and brings its payloads into the system's cache.
    is_new_page = not cached_code(cache, block)
    for index in range(PAGE_BLOCKS if is_new_page else 0):
        keep_code(cache, block - number % PAGE_BLOCKS + index, code_on_page(source, index))
    if _WHERE[code, plane] < _FIRST_PLANE:
        return _WHERE[code, plane]

    has_two = _WHERE[code, NOT_WON_PLANE] == _SECOND_PLANE
    planes = planes if has_two else plane
    if read_block(source, file, number, listing.row_strips, planes, is_new_page) == FAULT:
        lookup.mailbox.failed_table = table
        return FAILED
    for each in (LOST_PLANE, NOT_WON_PLANE):
        if planes & each:
            key = 2 * block + (has_two and each == NOT_WON_PLANE)
            keep_plane(cache, key, code, source.lost if each == LOST_PLANE else source.not_won, source.cursor.runs)
    return ((source.lost if plane == LOST_PLANE else source.not_won)[cell >> 5] >> (cell & 31)) & 1


@routine
def _play_out(lookup: Lookup, own: int, other: int, kings: int) -> int:
    """Negamax over captures. Each level of the stack holds the moves left to try and the best score so far."""
    level, moves, depth = lookup.stack, lookup.move_lists, 0
    level[0], level[1] = captures(own, other, kings, lookup.crowned_continues, moves), LOSS
    while True:
        if level[0] and level[1] != WIN:
            level[0] -= 1
            own, other, kings = successor(moves, level[0])
            if must_capture(own, other, kings):
                level, moves, depth = level + 2, moves + MOVE_LIST_WORDS, depth + 1
                level[0], level[1] = captures(own, other, kings, lookup.crowned_continues, moves), LOSS
                continue
            reply = stored_score(lookup, own, other, kings)
            if reply > MISSING:
                return reply
        elif depth:
            reply = level[1]
            level, moves, depth = level + -2, moves + -MOVE_LIST_WORDS, depth - 1
        else:
            return level[1]
        # A missing table leaves the score open, unless another capture wins.
        level[1] = WIN if reply == LOSS else MISSING if reply == MISSING else max(level[1], -reply)
