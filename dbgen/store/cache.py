"""One bounded cache of decoded bit planes, shared by any number of threads without locks.

Blocks are numbered across all tables, and each has four *keys*: for its first and its second plane, and for its two
halves with the runs of both planes in turn. A search wants one plane, and a value is quicker from one cache line.

The *directory* is direct-mapped by key. An entry is `tag << 32 | slot << 3 | code`: the block's code is often answer
enough, and slot 0 means that the key's bits are not in the cache. Slots are reused in turn. A slot's *stamp* is
`key << 20 | generation`, or BUSY while it is written; a reader trusts what it read only if the stamp named its key and
was the same before and after.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.blocks import BLOCK_RUNS
from dbgen.kernel.jit import inline, routine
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
from dbgen.kernel.spans import Span, load_word
from dbgen.kernel.vectors import VECTOR_RUNS, load, store

ABSENT = -1
KEYS, FIRST_HALF, HALF_RUNS = 4, 2, BLOCK_RUNS // 2

_CODE_BITS, _GENERATION_BITS = 3, 20
_MOST_SLOTS = (1 << (32 - _CODE_BITS)) - 1
_BUSY = -1


class Cache(NamedTuple):
    directory: Span
    directory_bits: int
    stamps: Span
    slots: Span  # numbered from 1
    slot_count: int
    next_slot: Span

    @classmethod
    def new(cls, size: int) -> "Cache":
        """Of at most `size` bytes. Only what it touches is resident."""
        bits = (size // 64).bit_length() - 1
        count = min((size - (8 << bits)) // (4 * BLOCK_RUNS + 8) - 1, _MOST_SLOTS)
        slots = Span.zeros((count + 1) * BLOCK_RUNS, np.uint32)
        return cls(Span.zeros(1 << bits), bits, Span.zeros(count + 1), slots, count, Span.zeros(1))


@inline
def _place(cache: Cache, key: int) -> Span:
    return cache.directory + (key & ((1 << cache.directory_bits) - 1))


@inline
def _entry(cache: Cache, key: int) -> int:
    """Its low half, or 0 if the place has another key's."""
    entry = atomic_load(_place(cache, key))
    return entry & 0xFFFFFFFF if entry >> 32 == key >> cache.directory_bits else 0


@inline
def _enter(cache: Cache, key: int, slot: int, code: int) -> None:
    atomic_store(_place(cache, key), ((key >> cache.directory_bits) << 32) | (slot << _CODE_BITS) | code)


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
    """That bit of that run, plus twice the same bit of the next run; or ABSENT."""
    slot = _entry(cache, key) >> _CODE_BITS
    stamp = atomic_load(cache.stamps + slot)
    word = load_word(cache.slots + slot * BLOCK_RUNS + run) >> bit
    finish_loads()
    if stamp >> _GENERATION_BITS == key and atomic_load(cache.stamps + slot) == stamp:
        return (word & 1) | ((word >> 31) & 2)
    return ABSENT


@inline
def warm_entries(cache: Cache, block: int) -> None:
    prefetch(_place(cache, KEYS * block))


@inline
def warm_bits(cache: Cache, key: int, run: int) -> None:
    """Ask the processor for the memory that `cached_bits` will read."""
    slot = _entry(cache, key) >> _CODE_BITS
    prefetch(cache.stamps + slot)
    prefetch_runs(cache.slots + slot * BLOCK_RUNS + run)


@routine
def keep_planes(cache: Cache, key: int, code: int, first: Span, second: Span, runs: int) -> None:
    """So many runs of the first; or, if the key is a half's, of both in turn."""
    while True:
        generation, slot = divmod(atomic_add(cache.next_slot, 1), cache.slot_count)
        slot += 1
        if atomic_swap(cache.stamps + slot, _BUSY) != _BUSY:
            break
    # A reader that sees any of the new bits must then see that the stamp has changed.
    begin_stores()
    target = cache.slots + slot * BLOCK_RUNS
    if key % KEYS >= FIRST_HALF:
        for at in range(runs):
            target[2 * at], target[2 * at + 1] = first[at], second[at]
    else:
        for at in range(0, runs, VECTOR_RUNS):
            store(target + at, load(first + at))
    atomic_store(cache.stamps + slot, (key << _GENERATION_BITS) | (generation & ((1 << _GENERATION_BITS) - 1)))
    _enter(cache, key, slot, code)
