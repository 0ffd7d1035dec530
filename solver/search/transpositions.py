"""The transposition table: what outlasts a graph. All threads share it without locks.

An entry is two words: the key, and `numbers | effort << 32`, the *effort* being the expansions spent below the
position. Four entries make a bucket of one cache line, and a full bucket spills into the next three. A race, or two
positions with one key, can leave a false entry; nothing here is believed until a certificate has been drawn from it.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.shared import atomic_load, atomic_replace, atomic_store
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix, shift_down
from solver.search.numbers import UNKNOWN, is_settled, is_won, open_numbers

ENTRY_BYTES = 16
ABSENT = -1
MOST_EFFORT = (1 << 31) - 1
_NUMBERS = 0xFFFFFFFF
# Settled entries are the proof, so a full bucket gives them up last.
_SETTLED_WORTH = 64
_REACH = 16
_MOST_BUCKETS = 1 << 29


class Transpositions(NamedTuple):
    entries: Span
    capacity: int
    buckets: int

    @classmethod
    def new(cls, size: int) -> "Transpositions":
        """Of at most `size` bytes."""
        buckets = min(max(size // (4 * ENTRY_BYTES), 2), _MOST_BUCKETS)
        capacity = 4 * buckets + _REACH
        return cls(Span.zeros(2 * capacity), capacity, buckets)

    def most_valuable(self, count: int) -> np.ndarray:
        """Up to so many entries, as rows of two words."""
        rows = self.entries.array.reshape(-1, 2)
        rows = rows[rows[:, 0] != 0]
        return rows[np.argpartition(rows[:, 1], -count)[-count:]] if len(rows) > count else rows

    def add(self, rows: np.ndarray) -> None:
        _add(self, Span(rows), rows.size // 2)


@inline
def key_of(position: tuple[int, int, int], defending: bool) -> int:
    """Never zero."""
    own, other, kings = position
    return mix(mix(own | (other << 32)) ^ ((kings << 1) | defending)) | 1


@inline
def _home_of(table: Transpositions, key: int) -> int:
    """The first place of the bucket that the key's top half chooses."""
    return 4 * shift_down(shift_down(key, 32) * table.buckets, 32)


@inline
def bucket_of(table: Transpositions, key: int) -> Span:
    return table.entries + 2 * _home_of(table, key)


@inline
def find(table: Transpositions, key: int) -> int:
    """The key's place, or ABSENT."""
    place = _home_of(table, key)
    end = place + _REACH
    while place < end and table.entries[2 * place]:
        if table.entries[2 * place] == key:
            return place
        place += 1
    return ABSENT


@inline
def numbers_at(table: Transpositions, place: int) -> int:
    return atomic_load(table.entries + 2 * place + 1) & _NUMBERS


@inline
def effort_at(table: Transpositions, place: int) -> int:
    return table.entries[2 * place + 1] >> 32


@inline
def recall(table: Transpositions, key: int) -> int:
    """Its numbers, or UNKNOWN."""
    place = find(table, key)
    return UNKNOWN if place == ABSENT else numbers_at(table, place)


@inline
def recall_with_effort(table: Transpositions, key: int) -> tuple[int, int]:
    place = find(table, key)
    return (UNKNOWN, 0) if place == ABSENT else (numbers_at(table, place), effort_at(table, place))


@inline
def overwrite(table: Transpositions, place: int, numbers: int, effort: int) -> None:
    atomic_store(table.entries + 2 * place + 1, numbers | (min(effort, MOST_EFFORT) << 32))


@routine
def record(table: Transpositions, key: int, numbers: int, effort: int) -> None:
    """What another thread has settled stands."""
    place = _place_for(table, key)
    if not is_settled(numbers_at(table, place)):
        overwrite(table, place, numbers, max(effort, effort_at(table, place)))


@inline
def _place_for(table: Transpositions, key: int) -> int:
    """The key's own; if need be, that of the entry within reach that was cheapest to make."""
    while True:
        place = find(table, key)
        if place != ABSENT:
            return place
        first, lowest, evicted = _home_of(table, key), 1 << 62, 0
        for candidate in range(first, first + _REACH):
            found = atomic_load(table.entries + 2 * candidate)
            worth = (effort_at(table, candidate) + 1) * (
                _SETTLED_WORTH if is_settled(numbers_at(table, candidate)) else 1
            )
            if worth < lowest or not found:
                place, lowest, evicted = candidate, worth, found
            if not found:
                break
        if evicted:
            overwrite(table, place, UNKNOWN, 0)
        if atomic_replace(table.entries + 2 * place, evicted, key):
            return place


@kernel
def forget_wins(table: Transpositions, lowest: int) -> None:
    """Reopen every win from this rank up, as cheap to find again.

    Any of them may rest on an entry that has been evicted, and would let that position be won in a circle.
    """
    for place in range(table.capacity):
        if is_won(numbers_at(table, place)) and numbers_at(table, place) >= lowest:
            overwrite(table, place, open_numbers(60.0, numbers_at(table, place) / 16), effort_at(table, place))


@kernel
def _add(table: Transpositions, rows: Span, count: int) -> None:
    for index in range(count):
        key, word = rows[2 * index], rows[2 * index + 1]
        if key:
            record(table, key, word & _NUMBERS, shift_down(word, 32))
