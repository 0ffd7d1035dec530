"""What the tables say of a position, for kernels on any number of threads."""

from typing import NamedTuple

import numpy as np

from dbgen.index.material import STRIP
from dbgen.index.ranks import row_of
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.records import Record
from dbgen.kernel.shared import atomic_load, begin_stores, call_back, finish_loads
from dbgen.kernel.simd.vectors import VECTOR_RUNS, even_words, high_halves, load, low_halves, odd_words, store
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount, turn
from dbgen.probing.cache import (
    ABSENT,
    FIRST_HALF,
    HALF_RUNS,
    KEYS,
    Cache,
    cached_bits,
    cached_code,
    keep_code,
    publish_buffer,
    runs_of,
    take_buffer,
    warm_bits,
)
from dbgen.probing.sketches import (
    Room,
)
from dbgen.rules.board import MAX_PER_SIDE
from dbgen.rules.moves import MOVE_LIST_WORDS, captures, must_capture, successor
from dbgen.store.blocks import (
    BOTH_PLANES,
    FAULT,
    LOST_PLANE,
    NOT_WON_PLANE,
    Source,
    code_on_page,
    read_code,
    read_planes,
    refuse_code,
)
from dbgen.store.decoder import only_plane
from dbgen.store.geometry import STRIP_BITS, strip_of
from dbgen.store.layout import ALL_VALUES, HAS_DRAW, HAS_LOSS, HAS_WIN, PAGE_BLOCKS

# Scores, then the answers that are no score. After FAILED, the thread's Reader knows why.
LOSS, DRAW, WIN = -1, 0, 1
MISSING, FAILED, UNCACHED, IMPOSSIBLE = 2, 3, 4, 5

# A slice id has four digits in this base: the men and kings of the mover, then of the other side.
ID_BASE = MAX_PER_SIDE + 1
SLICE_IDS = ID_BASE**4
# In one directory. Twelve pieces have some 1,600 full tables.
MOST_TABLES = 10_000
MAX_CAPTURES_IN_A_ROW = 24

_VARIES = 2


def _tabulate_codes() -> tuple[np.ndarray, np.ndarray]:
    """[code, planes]: the answer that all stored cells share, or _VARIES. [code, cached bits]: the score."""
    shared, scores = np.zeros((8, BOTH_PLANES + 1), np.int8), np.zeros((8, 4), np.int8)
    for code in range(1, 8):
        values = [value for value, flag in ((WIN, HAS_WIN), (DRAW, HAS_DRAW), (LOSS, HAS_LOSS)) if code & flag]
        answers = {value == LOSS for value in values}, {value != WIN for value in values}, set(values)
        shared[code, LOST_PLANE:] = [min(each) if len(each) == 1 else _VARIES for each in answers]
        scores[code] = [WIN, LOSS, DRAW, LOSS] if code == ALL_VALUES else [values[0], values[-1]] * 2
    return shared, scores


SHARED, _SCORES = _tabulate_codes()


class Listing(Record):
    """A table, as lookups know it."""

    first_block: int
    row_strips: int
    first_page: int  # 0 unless its planes are sketched
    file: int  # 0 until its header has been checked


class Mailbox(Record):
    """Between one thread's kernels and its Reader."""

    cached_only: bool  # answer UNCACHED rather than read a block
    wanted: int  # the slice that was MISSING
    table: int  # for `check_header`
    file: int  # what that made of it, or 0
    last_table: int  # that was read from, or 0 if its header was at fault
    misses: int


class Level(Record):
    """Of a search of captures."""

    untried: int  # moves
    best: int  # score so far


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
    stack: Level
    room: Room


@inline
def slice_id(own: int, other: int, kings: int) -> int:
    mover = popcount(own & ~kings) * ID_BASE + popcount(own & kings)
    return (mover * ID_BASE + popcount(other & ~kings)) * ID_BASE + popcount(other & kings)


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
    block, cell = locate(lookup, table, own, other, kings)
    return cell_answer(lookup, table, block, cell, BOTH_PLANES)


@inline
def warm_cell(cache: Cache, block: int, cell: int) -> None:
    """Ask the processor for the bits of a cell's score."""
    warm_bits(cache, *_place_of(block, cell, cached_code(cache, block), BOTH_PLANES))


@inline
def locate(lookup: Lookup, table: int, own: int, other: int, kings: int) -> tuple[int, int]:
    """The position's block, and its cell in that."""
    listing = lookup.listings + table
    column, row = row_of(own & ~kings, own & kings), row_of(turn(other & ~kings), turn(other & kings))
    block = listing.first_block + (column >> STRIP_BITS) * listing.row_strips + (row >> STRIP_BITS)
    return block, (row & (STRIP - 1)) * strip_of(popcount(own)) + (column & (STRIP - 1))


@inline
def _place_of(block: int, cell: int, code: int, planes: int) -> tuple[int, int]:
    """The key and the run in the cache. A block with two values has one plane, which answers every question."""
    run, has_two = cell >> 5, (code + 1) >> 3  # 1 for ALL_VALUES, with no branch, as codes come at random
    if planes == BOTH_PLANES:
        half = FIRST_HALF + run // HALF_RUNS
        return KEYS * block + has_two * half, (run + has_two * (run & ~1)) % (2 * HALF_RUNS)
    return KEYS * block + has_two * (planes == NOT_WON_PLANE), run


@inline
def cached_answer(cache: Cache, block: int, cell: int, planes: int) -> int:
    """The cell's bit in one plane, or its score by both; or UNCACHED."""
    code = cached_code(cache, block)
    if code:
        if SHARED[code, planes] != _VARIES:
            return SHARED[code, planes]
        key, run = _place_of(block, cell, code, planes)
        bits = cached_bits(cache, key, run, cell & 31)
        if bits != ABSENT:
            return _SCORES[code, bits] if planes == BOTH_PLANES else bits & 1
    return UNCACHED


@inline
def cell_answer(lookup: Lookup, table: int, block: int, cell: int, planes: int) -> int:
    """As `cached_answer`, but it reads the block if need be. Or FAILED."""
    found = cached_answer(lookup.cache, block, cell, planes)
    if found != UNCACHED or lookup.mailbox.cached_only:
        return found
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


@inline
def fetch_code(lookup: Lookup, table: int, number: int) -> int:
    """Or FAULT. Its page is then in `lookup.source`."""
    lookup.mailbox.misses += 1
    file = _file_of(lookup, table)
    lookup.mailbox.last_table = table if file else 0
    code = read_code(lookup.source, file, number) if file else FAULT
    if code == 0:
        refuse_code(lookup.source)
    return code if code > 0 else FAULT


@routine
def fetch_block(lookup: Lookup, table: int, block: int, planes: int) -> int:
    """The block's code, or FAULT. Unless that `settles` the planes, they are then in `lookup.source`."""
    code = fetch_code(lookup, table, block - (lookup.listings + table).first_block)
    return FAULT if code == FAULT else fetch_planes(lookup, table, block, code, planes)


@inline
def fetch_planes(lookup: Lookup, table: int, block: int, code: int, planes: int) -> int:
    cache, source, listing = lookup.cache, lookup.source, lookup.listings + table
    number = block - listing.first_block
    # The first visit to a page keeps all its codes, and brings its payloads into the system's cache.
    is_new_page = not cached_code(cache, block)
    for index in range(PAGE_BLOCKS if is_new_page else 0):
        keep_code(cache, block - number % PAGE_BLOCKS + index, code_on_page(source, index))
    if settles(code, planes):
        return code
    return read_planes(source, number, listing.row_strips, planes, is_new_page)


@inline
def settles(code: int, planes: int) -> bool:
    """Whether all cells of a block with this code give one answer."""
    return SHARED[code, planes] != _VARIES


@inline
def fetched_answer(source: Source, code: int, cell: int, planes: int) -> int:
    """As `cached_answer`, for the block just fetched."""
    if settles(code, planes):
        return SHARED[code, planes]
    run, bit = cell >> 5, cell & 31
    first = (answering_plane(source, code, planes)[run] >> bit) & 1
    if planes == BOTH_PLANES:
        return _SCORES[code, first + 2 * ((source.planes.not_won[run] >> bit) & 1)]
    return first


@inline
def answering_plane(source: Source, code: int, planes: int) -> Span:
    """Of those that answer the question."""
    return source.planes.not_won if code == ALL_VALUES and planes == NOT_WON_PLANE else only_plane(source.planes, code)


@routine
def keep_block(cache: Cache, source: Source, block: int, code: int, planes: int) -> None:
    """Copy the block just fetched into the cache."""
    runs, key, first = source.cursor.runs, _place_of(block, 0, code, planes)[0], answering_plane(source, code, planes)
    is_halved = key % KEYS >= FIRST_HALF
    for half in range(2 if is_halved and runs > HALF_RUNS else 1):
        buffer, generation = take_buffer(cache)
        target, start = runs_of(cache, buffer), half * HALF_RUNS
        if is_halved:
            for at in range(0, min(runs, HALF_RUNS), VECTOR_RUNS):
                lost, not_won = load(first + (start + at)), load(source.planes.not_won + (start + at))
                even, odd = even_words(lost, not_won), odd_words(lost, not_won)
                store(target + 2 * at, low_halves(even, odd))
                store(target + (2 * at + VECTOR_RUNS), high_halves(even, odd))
        else:
            for at in range(0, runs, VECTOR_RUNS):
                store(target + at, load(first + at))
        publish_buffer(cache, buffer, generation, key + half, code)


@routine
def _read_answer(lookup: Lookup, table: int, block: int, cell: int, planes: int) -> int:
    code = fetch_block(lookup, table, block, planes)
    if code == FAULT:
        return FAILED
    if not settles(code, planes):
        keep_block(lookup.cache, lookup.source, block, code, planes)
    return fetched_answer(lookup.source, code, cell, planes)


@routine
def _play_out(lookup: Lookup, own: int, other: int, kings: int) -> int:
    """Negamax over captures."""
    level, moves, depth = lookup.stack, lookup.move_lists, 0
    level.untried, level.best = captures(own, other, kings, lookup.crowned_continues, moves), LOSS
    while True:
        if level.untried and level.best != WIN:
            level.untried -= 1
            own, other, kings = successor(moves, level.untried)
            if must_capture(own, other, kings):
                level, moves, depth = level + 1, moves + MOVE_LIST_WORDS, depth + 1
                level.untried, level.best = captures(own, other, kings, lookup.crowned_continues, moves), LOSS
                continue
            reply = stored_score(lookup, own, other, kings)
            if reply > MISSING:
                return reply
        elif depth:
            reply = level.best
            level, moves, depth = level + -1, moves + -MOVE_LIST_WORDS, depth - 1
        else:
            return level.best
        # A missing table leaves the score open, unless another capture wins.
        level.best = WIN if reply == LOSS else MISSING if reply == MISSING else max(level.best, -reply)
