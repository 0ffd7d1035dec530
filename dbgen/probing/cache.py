"""One bounded cache of decoded bit planes, shared by any number of threads without locks.

Blocks are numbered across all tables, and each has four *keys*: for its first and its second plane, and for its two
halves with the words of both planes in turn. A search wants one plane, and a value is quicker from one cache line.

The *directory* is direct-mapped by key. An entry is `(tag << 32) | (buffer << 3) | code`: the values in the block's
code are often answer enough, and buffer 0 means that the key's bits are not in the cache. Buffers are reused in turn.
A buffer's *stamp* is `(key << 20) | generation`, or BUSY while it is written; a reader trusts what it read only if the
stamp named its key and was the same before and after. A buffer that is claimed for sketches stays BUSY.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline
from dbgen.kernel.shared import (
    atomic_add,
    atomic_load,
    atomic_store,
    atomic_swap,
    begin_stores,
    finish_loads,
    prefetch,
    prefetch_runs,
)
from dbgen.kernel.simd.blocks import BLOCK_RUNS
from dbgen.kernel.spans import SLACK, Span

ABSENT = -1
KEYS, FIRST_HALF, HALF_RUNS = 4, 2, BLOCK_RUNS // 2

_CODE_BITS, _GENERATION_BITS = 3, 20
_MOST_BUFFERS = (1 << (32 - _CODE_BITS)) - 1
_BUSY = -1
# The directory has an entry for at most so many bytes of the cache.
_BYTES_AN_ENTRY = 64
# `lists` has so many doublings fewer. The place of a sketch must fit 32 bits.
_FEWER_LISTS, _MOST_CLAIMED = 4, (1 << 33) // BLOCK_RUNS - 1


class Cache(NamedTuple):
    directory: Span
    directory_bits: int
    stamps: Span
    buffers: Span  # numbered from 1
    buffer_count: int
    turns: Span  # how many buffers have been taken, and how many claimed
    words: Span  # those of `buffers`
    lists: Span
    list_bits: int

    @classmethod
    def new(cls, size: int) -> "Cache":
        """Of at most `size` bytes. Only what it touches is resident."""
        bits = (size // _BYTES_AN_ENTRY).bit_length() - 1
        list_bits = bits - _FEWER_LISTS
        count = min((size - (8 << bits) - (8 << list_bits)) // (4 * BLOCK_RUNS + 8) - 1, _MOST_BUFFERS)
        buffers = Span.zeros((count + 1) * BLOCK_RUNS, np.uint32)
        sketches = Span(buffers.array.view(np.int64), SLACK), Span.zeros(1 << list_bits), list_bits
        return cls(Span.zeros(1 << bits), bits, Span.zeros(count + 1), buffers, count, Span.zeros(2), *sketches)


@inline
def _place(cache: Cache, key: int) -> Span:
    return cache.directory + (key & ((1 << cache.directory_bits) - 1))


@inline
def _entry(cache: Cache, key: int) -> int:
    """Its low half, or 0 if the place has another key's."""
    entry = atomic_load(_place(cache, key))
    return (entry & 0xFFFFFFFF) if (entry >> 32) == (key >> cache.directory_bits) else 0


@inline
def _enter(cache: Cache, key: int, buffer: int, code: int) -> None:
    atomic_store(_place(cache, key), ((key >> cache.directory_bits) << 32) | (buffer << _CODE_BITS) | code)


@inline
def runs_of(cache: Cache, buffer: int) -> Span:
    return cache.buffers + buffer * BLOCK_RUNS


@inline
def cached_code(cache: Cache, block: int) -> int:
    """Or 0."""
    return _entry(cache, KEYS * block) & ((1 << _CODE_BITS) - 1)


@inline
def keep_code(cache: Cache, block: int, code: int) -> None:
    if code and not cached_code(cache, block):
        _enter(cache, KEYS * block, 0, code)


@inline
def cached_bits(cache: Cache, key: int, run: int, bit: int) -> int:
    """That bit of that run, plus twice the same bit a word later; or ABSENT."""
    buffer = _entry(cache, key) >> _CODE_BITS
    stamp = atomic_load(cache.stamps + buffer)
    runs = runs_of(cache, buffer) + run
    first, second = runs[0] >> bit, runs[2] >> bit
    finish_loads()
    if (stamp >> _GENERATION_BITS) == key and atomic_load(cache.stamps + buffer) == stamp:
        return (first & 1) | ((second & 1) << 1)
    return ABSENT


@inline
def warm_entries(cache: Cache, block: int) -> None:
    prefetch(_place(cache, KEYS * block))


@inline
def warm_bits(cache: Cache, key: int, run: int) -> None:
    """Ask the processor for the memory that `cached_bits` will read."""
    buffer = _entry(cache, key) >> _CODE_BITS
    prefetch(cache.stamps + buffer)
    prefetch_runs(runs_of(cache, buffer) + run)


@inline
def take_buffer(cache: Cache) -> tuple[int, int]:
    """The oldest buffer, and its new generation. The caller fills its runs, and then publishes it."""
    while True:
        generation, buffer = divmod(atomic_add(cache.turns, 1), cache.buffer_count)
        if atomic_swap(cache.stamps + buffer + 1, _BUSY) != _BUSY:
            # A reader that sees any of the new bits must then see that the stamp has changed.
            begin_stores()
            return buffer + 1, generation & ((1 << _GENERATION_BITS) - 1)


@inline
def claim_buffer(cache: Cache) -> int:
    """For good, from the last towards those that are taken first; or 0 once three quarters are gone."""
    last = min(cache.buffer_count, _MOST_CLAIMED)
    while 4 * atomic_load(cache.turns + 1) < 3 * last:
        claimed = atomic_add(cache.turns + 1, 1)
        if 4 * claimed < 3 * last and atomic_swap(cache.stamps + (last - claimed), _BUSY) != _BUSY:
            begin_stores()
            return last - claimed
    return 0


@inline
def publish_buffer(cache: Cache, buffer: int, generation: int, key: int, code: int) -> None:
    atomic_store(cache.stamps + buffer, (key << _GENERATION_BITS) | generation)
    _enter(cache, key, buffer, code)
