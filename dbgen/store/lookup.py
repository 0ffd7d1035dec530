"""The value of a position, for kernels on any number of threads, through one bounded cache of decoded blocks.

Blocks are numbered across all tables. The *directory* is direct-mapped by that number: an entry is
`tag << 32 | payload`, where the payload is the code of a block with one value, or FIRST_SLOT + a slot. Slots
are reused in turn, without locks. A slot's *stamp* is `block << 20 | generation`, or BUSY while it is written;
a reader trusts what it read only if the stamp named its block and was the same before and after.
"""

from typing import NamedTuple

from dbgen.index.ranks import list_placements, row_of
from dbgen.kernel.blocks import BLOCK_RUNS
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.shared import atomic_add, atomic_load, atomic_store, atomic_swap, call_back, finish_loads, prefetch
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount, turn
from dbgen.rules.moves import MOVE_LIST_WORDS, captures, must_capture, successor
from dbgen.store.codec import (
    HAS_DRAW,
    HAS_LOSS,
    HAS_WIN,
    Frame,
    packed_words,
    set_columns,
    set_rows,
    strip_of,
    unpack,
)
from dbgen.store.layout import PAGE_BLOCKS

# Scores, then the answers that are no score. After FAILED, the thread's Reader knows why.
LOSS, DRAW, WIN = -1, 0, 1
MISSING, FAILED, UNCACHED = 2, 3, 4

SLOT_WORDS = BLOCK_RUNS  # each word: a run of `lost`, and above it the same run of `not won`
SLICE_IDS = 13**4
MAX_CAPTURES_IN_A_ROW = 24
# Words of a thread's mailbox. WANTED is the slice that was MISSING or, with CACHED_ONLY set, the block that was
# UNCACHED.
SLICE, BLOCK, WORDS, CACHED_ONLY, WANTED, MISSES = range(6)
MAILBOX_WORDS = 8

_FIRST_SLOT = 8
_BUSY = -1
_GENERATION_BITS = 20


class Cache(NamedTuple):
    slices: Span  # [2 * slice id]: the number of its first block, 0 if it has no table; then its blocks a strip
    directory: Span
    directory_bits: int
    stamps: Span
    slots: Span
    slot_count: int
    next_slot: Span


class Lookup(NamedTuple):
    """One thread's way to the tables. `fetch` reads the block that the mailbox names into `codes` and `packed`."""

    cache: Cache
    crowned_continues: bool
    mailbox: Span
    fetch: int
    codes: Span  # of the block's whole index page
    packed: Span
    frame: Frame
    planes: Span
    move_lists: Span
    stack: Span


@inline
def slice_id(own: int, other: int, kings: int) -> int:
    mover = popcount(own & ~kings) * 13 + popcount(own & kings)
    return (mover * 13 + popcount(other & ~kings)) * 13 + popcount(other & kings)


@inline
def has_table(cache: Cache, own: int, other: int, kings: int) -> bool:
    return cache.slices[2 * slice_id(own, other, kings)] != 0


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
    cache, identity = lookup.cache, slice_id(own, other, kings)
    if atomic_load(cache.slices + 2 * identity) == 0:
        lookup.mailbox[WANTED] = identity
        return MISSING
    block, cell = _locate(cache, identity, own, other, kings)
    entry = atomic_load(_entry(cache, block))
    if entry >> 32 == block >> cache.directory_bits:
        payload = entry & 0xFFFFFFFF
        if payload >= _FIRST_SLOT:
            slot = payload - _FIRST_SLOT
            stamp = atomic_load(cache.stamps + slot)
            word = cache.slots[slot * SLOT_WORDS + (cell >> 5)]
            finish_loads()
            if stamp >> _GENERATION_BITS == block and atomic_load(cache.stamps + slot) == stamp:
                return _cell_score(word, cell)
        elif payload:
            return _constant_score(payload)
    if lookup.mailbox[CACHED_ONLY]:
        lookup.mailbox[WANTED] = block
        return UNCACHED
    return _load_block(lookup, identity, block, cell)


@inline
def warm(cache: Cache, own: int, other: int, kings: int) -> None:
    """Ask the processor for the memory that `stored_score` will read."""
    block, cell = _locate(cache, slice_id(own, other, kings), own, other, kings)
    slot = max((_entry(cache, block)[0] & 0xFFFFFFFF) - _FIRST_SLOT, 0)
    prefetch(cache.stamps + slot)
    prefetch(cache.slots + slot * SLOT_WORDS + (cell >> 5))


@inline
def _locate(cache: Cache, identity: int, own: int, other: int, kings: int) -> tuple[int, int]:
    """The position's block, and its cell in that."""
    column, row = row_of(own & ~kings, own & kings), row_of(turn(other & ~kings), turn(other & kings))
    block = cache.slices[2 * identity] + (column >> 8) * cache.slices[2 * identity + 1] + (row >> 8)
    return block, (row & 255) * strip_of(popcount(own)) + (column & 255)


@inline
def _entry(cache: Cache, block: int) -> Span:
    return cache.directory + (block & (1 << cache.directory_bits) - 1)


@inline
def _enter(cache: Cache, block: int, payload: int) -> None:
    atomic_store(_entry(cache, block), block >> cache.directory_bits << 32 | payload)


@inline
def _cell_score(word: int, cell: int) -> int:
    return 1 - (word >> (cell & 31) & 1) - (word >> 32 + (cell & 31) & 1)


@inline
def _is_constant(code: int) -> bool:
    return (code == HAS_WIN) | (code == HAS_DRAW) | (code == HAS_LOSS)


@inline
def _constant_score(code: int) -> int:
    return (code == HAS_WIN) - (code == HAS_LOSS)


@routine
def _load_block(lookup: Lookup, identity: int, block: int, cell: int) -> int:
    cache, mailbox, frame = lookup.cache, lookup.mailbox, lookup.frame
    number = block - cache.slices[2 * identity]
    mailbox[SLICE], mailbox[BLOCK], mailbox[WORDS] = identity, number, -1
    mailbox[MISSES] += 1
    call_back(lookup.fetch)
    if mailbox[WORDS] < 0:
        return FAILED
    code = lookup.codes[number % PAGE_BLOCKS]
    if _is_constant(code):
        for index in range(PAGE_BLOCKS):
            if _is_constant(lookup.codes[index]):
                _enter(cache, block - number % PAGE_BLOCKS + index, lookup.codes[index])
        return _constant_score(code)

    men, kings, other_men, other_kings = identity // 13**3, identity // 13**2 % 13, identity // 13 % 13, identity % 13
    strip, chunk = divmod(number, cache.slices[2 * identity + 1])
    height, width = strip_of(other_men + other_kings), strip_of(men + kings) // 32
    set_columns(frame, men, kings, strip)
    list_placements(other_men, other_kings, chunk * height, height, frame.rows)
    cells = set_rows(frame, frame.rows, other_men + other_kings, width)
    if code == 0 or mailbox[WORDS] != packed_words(code, cells):
        return FAILED
    lost, not_won = lookup.planes, lookup.planes + BLOCK_RUNS
    unpack(code, lookup.packed, frame.stored, height * width, cells, lost, not_won)

    while True:
        generation, slot = divmod(atomic_add(cache.next_slot, 1), cache.slot_count)
        if atomic_swap(cache.stamps + slot, _BUSY) != _BUSY:
            break
    words = cache.slots + slot * SLOT_WORDS
    for run in range(height * width):
        words[run] = lost[run] | not_won[run] << 32
    found = _cell_score(words[cell >> 5], cell)
    atomic_store(cache.stamps + slot, block << _GENERATION_BITS | generation & (1 << _GENERATION_BITS) - 1)
    _enter(cache, block, _FIRST_SLOT + slot)
    return found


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
