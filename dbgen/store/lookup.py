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
from dbgen.store.cache import (
    ABSENT,
    FIRST_HALF,
    HALF_RUNS,
    KEYS,
    Cache,
    cached_bits,
    cached_code,
    keep_code,
    keep_planes,
    warm_bits,
    warm_entries,
)
from dbgen.store.codec import HAS_DRAW, HAS_LOSS, HAS_WIN, strip_of
from dbgen.store.layout import PAGE_BLOCKS

# Scores, then the answers that are no score. After FAILED, the thread's Reader knows why.
LOSS, DRAW, WIN = -1, 0, 1
MISSING, FAILED, UNCACHED = 2, 3, 4

SLICE_IDS = 13**4
# In one directory. Twelve pieces have some 1,600 full tables.
MOST_TABLES = 10_000
MAX_CAPTURES_IN_A_ROW = 24

_ALL_THREE = HAS_WIN | HAS_DRAW | HAS_LOSS
_VARIES = 2


def _tabulate_codes() -> tuple[np.ndarray, np.ndarray]:
    """[code, planes]: the answer that all stored cells share, or _VARIES. [code, cached bits]: the score."""
    shared, scores = np.zeros((8, BOTH_PLANES + 1), np.int8), np.zeros((8, 4), np.int8)
    for code in range(1, 8):
        values = [value for value, flag in ((WIN, HAS_WIN), (DRAW, HAS_DRAW), (LOSS, HAS_LOSS)) if code & flag]
        answers = {value == LOSS for value in values}, {value != WIN for value in values}, set(values)
        shared[code, LOST_PLANE:] = [min(each) if len(each) == 1 else _VARIES for each in answers]
        scores[code] = [WIN, LOSS, DRAW, LOSS] if code == _ALL_THREE else [values[0], values[-1]] * 2
    return shared, scores


_SHARED, _SCORES = _tabulate_codes()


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
    return _answer(lookup, table, block, cell, BOTH_PLANES)


@inline
def stored_hold(lookup: Lookup, table: int, position: tuple[int, int, int], for_mover: bool) -> int:
    """From a full table, 1 if the mover, or else the other side, does not lose. Or 0, FAILED or UNCACHED.

    The position has no capture. Only one plane is decoded.
    """
    block, cell = _locate(lookup, table, *position)
    plane = LOST_PLANE if for_mover else NOT_WON_PLANE
    bit = _answer(lookup, table, block, cell, plane)
    return bit if bit > 1 else bit ^ for_mover


@inline
def proved_hold(lookup: Lookup, table: int, position: tuple[int, int, int]) -> int:
    """From a partial table, 1 if the side that is ahead holds. 0 says nothing. Otherwise as `stored_hold`."""
    return stored_hold(lookup, table, position, True)


@inline
def warm_block(lookup: Lookup, own: int, other: int, kings: int) -> tuple[int, int]:
    """Ask the processor for what `stored_score` will read first. Returns the block and cell, for `warm_cell`."""
    block, cell = _locate(lookup, full_table(lookup, own, other, kings), own, other, kings)
    warm_entries(lookup.cache, block)
    return block, cell


@inline
def warm_cell(lookup: Lookup, block: int, cell: int) -> None:
    """And for the rest, once that has come."""
    warm_bits(lookup.cache, *_place_of(block, cell, cached_code(lookup.cache, block), BOTH_PLANES))


@inline
def _locate(lookup: Lookup, table: int, own: int, other: int, kings: int) -> tuple[int, int]:
    """The position's block, and its cell in that."""
    listing = lookup.listings + table
    column, row = row_of(own & ~kings, own & kings), row_of(turn(other & ~kings), turn(other & kings))
    block = listing.first_block + (column >> 8) * listing.row_strips + (row >> 8)
    return block, (row & 255) * strip_of(popcount(own)) + (column & 255)


@inline
def _place_of(block: int, cell: int, code: int, planes: int) -> tuple[int, int]:
    """The key and the run in the cache. A block with two values has one plane, which answers every question."""
    run, has_two = cell >> 5, (code + 1) >> 3  # with no branch, as codes come at random
    if planes == BOTH_PLANES:
        return KEYS * block + has_two * (FIRST_HALF + run // HALF_RUNS), (run << has_two) % (2 * HALF_RUNS)
    return KEYS * block + has_two * (planes == NOT_WON_PLANE), run


@inline
def _answer(lookup: Lookup, table: int, block: int, cell: int, planes: int) -> int:
    """The cell's bit in one plane, or its score by both; or FAILED or UNCACHED."""
    code = cached_code(lookup.cache, block)
    if code:
        if _SHARED[code, planes] != _VARIES:
            return _SHARED[code, planes]
        key, run = _place_of(block, cell, code, planes)
        bits = cached_bits(lookup.cache, key, run, cell & 31)
        if bits != ABSENT:
            return _SCORES[code, bits] if planes == BOTH_PLANES else bits & 1
    if lookup.mailbox.cached_only:
        lookup.mailbox.wanted = block
        return UNCACHED
    return _read_answer(lookup, table, block, cell, planes)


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
def _read_answer(lookup: Lookup, table: int, block: int, cell: int, planes: int) -> int:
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
    if _SHARED[code, planes] != _VARIES:
        return _SHARED[code, planes]

    decoded = planes if code == _ALL_THREE else LOST_PLANE if code & HAS_LOSS else NOT_WON_PLANE
    if read_block(source, file, number, listing.row_strips, decoded, is_new_page) == FAULT:
        lookup.mailbox.failed_table = table
        return FAILED
    first, second = source.lost if decoded & LOST_PLANE else source.not_won, source.not_won
    runs, key = source.cursor.runs, _place_of(block, 0, code, planes)[0]
    step = min(runs, HALF_RUNS) if decoded == BOTH_PLANES else runs
    for part in range(runs // step):
        keep_planes(cache, key + part, code, first + part * step, second + part * step, step)
    bit, next_bit = (first[cell >> 5] >> (cell & 31)) & 1, (second[cell >> 5] >> (cell & 31)) & 1
    return _SCORES[code, bit + 2 * next_bit] if planes == BOTH_PLANES else bit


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
