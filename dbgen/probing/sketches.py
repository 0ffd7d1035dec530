"""Planes kept in a small form, from which one bit is read without decoding. Searches use it for the large tables.

A search asks about three cells of a block and moves on, through millions of blocks, so decoded planes hardly help it.
A *sketch* has the plane as the codec does, in lines that copy a reference and then flip some cells, but in bytes:

    the count of flips | that of changes << 16, in a run | each flip's column | its line
    | each line that changes its reference | that reference

They are written once and never dropped, so readers need no stamps. Their room is claimed from the cache's buffers, up
to a share; after that planes are cached as usual. A page of a table has, for each plane, a *list* of where its sketches
are. The cache's `lists` is direct-mapped by the page's key to `(tag << 32) | the list`. All places count words.
"""

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.records import Record
from dbgen.kernel.shared import atomic_load, atomic_replace, begin_stores, finish_loads
from dbgen.kernel.simd.blocks import BLOCK_RUNS
from dbgen.kernel.simd.vectors import VECTOR_RUNS, as_runs, load, nonzero_bytes, nonzero_words, repeat, store
from dbgen.kernel.spans import Span, as_bytes, load_word
from dbgen.kernel.words import highest_bit, lowest_bit, without_lowest, wrapping_multiply
from dbgen.probing.cache import ABSENT, Cache, claim_buffer
from dbgen.store.decoder import MOST_LINES, ONES, referred_line
from dbgen.store.layout import PAGE_BLOCKS

# Beside places. In a list, 1 + a bit stands for a plane that has only that.
NOWHERE, ALL_ALIKE = 0, 1

_MOST_FLIPS = 1800
_LINE_CELLS, _VECTOR_BYTES = 32 * VECTOR_RUNS, 4 * VECTOR_RUNS
_BUFFER_WORDS = BLOCK_RUNS // 2


class Room(Record):
    """What one thread has left of the buffer that it claimed last."""

    start: int
    end: int


@inline
def _reserve(cache: Cache, room: Room, words: int) -> int:
    """Or NOWHERE."""
    if room.end - room.start < words:
        buffer = claim_buffer(cache)
        if buffer == 0:
            return NOWHERE
        room.start, room.end = buffer * _BUFFER_WORDS, (buffer + 1) * _BUFFER_WORDS
    room.start += words
    return room.start - words


@inline
def _slot_of(cache: Cache, key: int) -> Span:
    return cache.lists + (key & ((1 << cache.list_bits) - 1))


@inline
def list_for(cache: Cache, key: int) -> int:
    """Or NOWHERE."""
    entry = atomic_load(_slot_of(cache, key))
    finish_loads()
    return (entry & 0xFFFFFFFF) if (entry >> 32) == (key >> cache.list_bits) else NOWHERE


@inline
def reserve_list(cache: Cache, room: Room, key: int) -> int:
    """Or NOWHERE. The caller fills it, and then publishes it."""
    return NOWHERE if atomic_load(_slot_of(cache, key)) else _reserve(cache, room, PAGE_BLOCKS // 2)


@inline
def publish_list(cache: Cache, key: int, place: int) -> None:
    """Unless another thread was first."""
    begin_stores()
    atomic_replace(_slot_of(cache, key), 0, ((key >> cache.list_bits) << 32) | place)


@inline
def listed(cache: Cache, place: int) -> Span:
    return as_runs(cache.words + place)


@inline
def sketched_bit(cache: Cache, key: int, index: int, cell: int) -> int:
    """Of the block with this index on its page; or ABSENT."""
    places = list_for(cache, key)
    place = listed(cache, places)[index] if places != NOWHERE else NOWHERE
    finish_loads()
    if place == NOWHERE:
        return ABSENT
    return place - ALL_ALIKE if place <= ALL_ALIKE + 1 else _bit_of(cache.words + place, cell)


@routine
def _bit_of(sketch: Span, cell: int) -> int:
    """Follow the references back to a constant, and count the flips of this column on the way."""
    flips, change = as_runs(sketch)[0] & 0xFFFF, (as_runs(sketch)[0] >> 16) - 1
    lines = as_bytes(sketch) + (4 + flips)
    starts, references = lines + flips, lines + (flips + change + 1)
    line, column = divmod(cell, _LINE_CELLS)
    wanted, bit = repeat(wrapping_multiply(column, 0x0101010101010101)), 0
    # Of the flips from `first` on, `alike` has those in the column that are yet to be passed.
    first, alike = -(-flips // _VECTOR_BYTES) * _VECTOR_BYTES, 0
    while True:
        while first and not alike:
            first -= _VECTOR_BYTES
            alike = ~nonzero_bytes(load(as_runs(sketch) + (1 + first // 4)) ^ wanted)
            alike &= (1 << min(flips - first, _VECTOR_BYTES)) - 1
        flipped = lines[first + highest_bit(alike)] if alike else -1
        while line > flipped:
            while starts[change] > line:
                change -= 1
            if references[change] <= ONES:
                return bit ^ references[change]
            line -= references[change] - 1
        bit, alike = bit ^ (line == flipped), alike ^ (1 << highest_bit(alike))


@routine
def sketch(cache: Cache, room: Room, plane: Span, lines: int, references: Span, scratch: Span) -> int:
    """Its place, or NOWHERE. Any `references` give a true sketch, and those of its payload a small one."""
    flips, changes, last = 0, 0, -1
    changed, cells = scratch + VECTOR_RUNS, scratch + (VECTOR_RUNS + MOST_LINES)
    for line in range(lines):
        reference = min(references[line], line + 1, 255)
        changed[changes], changes, last = line | (reference << 8), changes + (reference != last), reference
        differences = load(plane + line * VECTOR_RUNS) ^ referred_line(plane, line, reference)
        store(scratch, differences)
        words = nonzero_words(differences)
        while words:
            word, words = lowest_bit(words), without_lowest(words)
            bits = load_word(scratch + 2 * word)
            while bits:
                cells[flips], flips = line * _LINE_CELLS + 64 * word + lowest_bit(bits), flips + 1
                bits = without_lowest(bits)
        if flips > _MOST_FLIPS:
            return NOWHERE
    place = _reserve(cache, room, (4 + 2 * (flips + changes) + 7) >> 3)
    if place != NOWHERE:
        as_runs(cache.words + place)[0], target = flips | (changes << 16), as_bytes(cache.words + place) + 4
        _write_both_bytes(cells, flips, target)
        _write_both_bytes(changed, changes, target + 2 * flips)
        begin_stores()
    return place


@inline
def _write_both_bytes(numbers: Span, count: int, target: Span) -> None:
    """All the low ones, and then all the high."""
    for index in range(count):
        target[index], target[count + index] = numbers[index] & 255, numbers[index] >> 8
