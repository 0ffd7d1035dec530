"""The transposition table, shared by all threads without locks.

An entry is two words: `key | effort`, and the proof numbers. Four entries make a bucket of one cache line, and a
full bucket spills into the next three: every settled entry that is lost is a gap in a proof. A race,
or two positions with one key, can leave a false entry; nothing here is believed until it has been walked.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.floats import bits_float, float_bits
from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.shared import atomic_load, atomic_replace, atomic_store
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix, shift_down
from solver.search.numbers import UNSEEN, is_final, is_open, is_won, open_numbers

ENTRY_BYTES = 16
ABSENT = -1
# The effort is a logarithm of the expansions spent below a position, in eighths of a doubling.
_EFFORT = 0xFF
_EFFORT_SHIFT, _ONE_BITS = 20, 0x3F800000
# Settled entries are the proof, so a full bucket gives them up last.
_SETTLED_BONUS = 48
_REACH = 16
_BUSY_BITS = 14


class Transpositions(NamedTuple):
    entries: Span
    shift: int  # a key's top bits choose its bucket
    busy: Span  # how many threads are below a position, by a few bits of its key

    @classmethod
    def new(cls, size: int) -> "Transpositions":
        """Of at most `size` bytes."""
        bits = min(max(size // (4 * ENTRY_BYTES), 2).bit_length() - 1, 29)
        return cls(Span.zeros((8 << bits) + 2 * _REACH), 64 - bits, Span.zeros(1 << _BUSY_BITS, np.uint8))

    @property
    def capacity(self) -> int:
        return len(self.entries.array) // 2

    def grown(self, size: int) -> "Transpositions":
        larger = Transpositions.new(size)
        _copy(self, self.capacity, larger)
        return larger


@inline
def key_of(own: int, other: int, kings: int, defending: bool) -> int:
    return mix(mix(own | other << 32) ^ (kings << 1 | defending)) & ~_EFFORT | _EFFORT + 1


@inline
def bucket_of(table: Transpositions, key: int) -> Span:
    return table.entries + 8 * shift_down(key, table.shift)


@inline
def busy_count(table: Transpositions, key: int) -> Span:
    return table.busy + (key >> 9 & (1 << _BUSY_BITS) - 1)


@inline
def find(table: Transpositions, key: int) -> int:
    """The key's slot, or ABSENT."""
    slot = 4 * shift_down(key, table.shift)
    end = slot + _REACH
    while slot < end and table.entries[2 * slot]:
        if table.entries[2 * slot] & ~_EFFORT == key:
            return slot
        slot += 1
    return ABSENT


@inline
def key_at(table: Transpositions, slot: int) -> int:
    return table.entries[2 * slot] & ~_EFFORT


@inline
def numbers_at(table: Transpositions, slot: int) -> int:
    return atomic_load(table.entries + 2 * slot + 1)


@inline
def recall(table: Transpositions, key: int) -> int:
    """Its numbers, or UNSEEN."""
    slot = find(table, key)
    return UNSEEN if slot == ABSENT else numbers_at(table, slot)


@inline
def effort_at(table: Transpositions, slot: int) -> float:
    return bits_float(_ONE_BITS + ((table.entries[2 * slot] & _EFFORT) << _EFFORT_SHIFT)) - 1


@routine
def claim(table: Transpositions, key: int) -> int:
    """The key's slot; if need be, that of the entry within reach that was cheapest to make."""
    while True:
        slot = find(table, key)
        if slot != ABSENT:
            return slot
        first, lowest, evicted = 4 * shift_down(key, table.shift), 1 << 20, 0
        for candidate in range(first, first + _REACH):
            word = atomic_load(table.entries + 2 * candidate)
            worth = (word & _EFFORT) + (0 if is_open(numbers_at(table, candidate)) else _SETTLED_BONUS)
            worth = worth + (_EFFORT if busy_count(table, word)[0] else 0) if word else -1
            if worth < lowest:
                slot, lowest, evicted = candidate, worth, word
            if not word:
                break
        if evicted:
            atomic_store(table.entries + 2 * slot + 1, UNSEEN)
        if atomic_replace(table.entries + 2 * slot, evicted, key):
            return slot


@inline
def overwrite(table: Transpositions, slot: int, numbers: int) -> None:
    atomic_store(table.entries + 2 * slot + 1, numbers)


@routine
def record(table: Transpositions, key: int, numbers: int, expansions: int) -> int:
    """What another thread has settled for good stands. Returns the slot."""
    slot = claim(table, key)
    if not is_final(numbers_at(table, slot)):
        overwrite(table, slot, numbers)
        bits = float_bits(effort_at(table, slot) + expansions + 1) - _ONE_BITS + (1 << _EFFORT_SHIFT - 1)
        table.entries[2 * slot] = key | min(bits >> _EFFORT_SHIFT, _EFFORT)
    return slot


@kernel
def forget_wins(table: Transpositions, capacity: int, lowest: int) -> None:
    """Reopen every win from this rank up, as cheap to find again.

    Any of them may rest on an entry that has been evicted, and would let that position be won in a circle.
    """
    for slot in range(capacity):
        numbers = numbers_at(table, slot)
        if is_won(numbers) and numbers >= lowest:
            overwrite(table, slot, open_numbers(2.0**40, numbers))


@kernel
def _copy(old: Transpositions, capacity: int, new: Transpositions) -> None:
    """Anchors name slots of the old table, so what rests on one is left behind."""
    for slot in range(capacity):
        numbers = numbers_at(old, slot)
        if is_open(numbers) or is_final(numbers):
            target = claim(new, key_at(old, slot))
            new.entries[2 * target], new.entries[2 * target + 1] = old.entries[2 * slot], numbers
