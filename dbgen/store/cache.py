"""One bounded cache of decoded bit planes, shared by any number of threads without locks.

Blocks are numbered across all tables, and a block's first and second plane have the *keys* 2n and 2n + 1. The
*directory* is direct-mapped by key. An entry is `tag << 32 | slot << 3 | code`: the block's code is often answer
enough, and slot 0 means that the plane is not in the cache. Slots are reused in turn. A slot's *stamp* is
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
from dbgen.kernel.spans import Span
from dbgen.kernel.vectors import VECTOR_RUNS, load, store

ABSENT = -1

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
    return _entry(cache, 2 * block) & ((1 << _CODE_BITS) - 1)


@inline
def keep_code(cache: Cache, block: int, code: int) -> None:
    if code and not cached_code(cache, block):
        _enter(cache, 2 * block, 0, code)


@inline
def cached_bit(cache: Cache, key: int, cell: int) -> int:
    """Or ABSENT."""
    slot = _entry(cache, key) >> _CODE_BITS
    stamp = atomic_load(cache.stamps + slot)
    run = cache.slots[slot * BLOCK_RUNS + (cell >> 5)]
    finish_loads()
    if stamp >> _GENERATION_BITS == key and atomic_load(cache.stamps + slot) == stamp:
        return (run >> (cell & 31)) & 1
    return ABSENT


@inline
def warm_bit(cache: Cache, key: int, cell: int) -> None:
    """Ask the processor for the memory that `cached_bit` will read."""
    slot = _entry(cache, key) >> _CODE_BITS
    prefetch(cache.stamps + slot)
    prefetch_runs(cache.slots + slot * BLOCK_RUNS + (cell >> 5))


@routine
def keep_plane(cache: Cache, key: int, code: int, plane: Span, runs: int) -> None:
    while True:
        generation, slot = divmod(atomic_add(cache.next_slot, 1), cache.slot_count)
        slot += 1
        if atomic_swap(cache.stamps + slot, _BUSY) != _BUSY:
            break
    # A reader that sees any of the new plane must then see that the stamp has changed.
    begin_stores()
    for at in range(0, runs, VECTOR_RUNS):
        store(cache.slots + slot * BLOCK_RUNS + at, load(plane + at))
    atomic_store(cache.stamps + slot, (key << _GENERATION_BITS) | (generation & ((1 << _GENERATION_BITS) - 1)))
    _enter(cache, key, slot, code)
