"""Entries in memory, at about six bytes each. Any number of threads may read while one enters.

Nearly every position packs into a *key* of 58 bits, which a bijection turns into a *hash*. The hash's top bits choose a
bucket of one cache line, so the bucket need keep only its low bits, and the set is still exact:

    a tag for each slot | the rest of each slot | the count of slots, in the last byte
    tag = the hash's lowest byte      rest = worth | its next bits << 4

A full bucket spills into the next six, and a slot has enough bits to tell those seven homes apart. The *wide* table has
whole entries: those that do not pack or found no slot, and the wins, whose slots have the worth 0.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.records import Record
from dbgen.kernel.shared import atomic_load, atomic_store, begin_stores, finish_loads, prefetch
from dbgen.kernel.simd.vectors import as_runs, load, nonzero_bytes, repeat
from dbgen.kernel.spans import Span, as_bytes, load_bytes
from dbgen.kernel.words import (
    extract,
    lowest_bit,
    mix,
    popcount,
    shift_down,
    without_lowest,
    wrapping_multiply,
)
from dbgen.rules.board import BOARD
from solver.book.entries import ABSENT, WORTH_BITS, WORTHS, Masks, rank_of, ranks_of, read_entry, worth_of, write_entry

_KEY_BITS, _REACH, _REACH_BITS = 58, 7, 3
_BUCKET_WORDS, _COUNT_BYTE = 8, 63
_LEAST_BUCKETS, _LEAST_PLACES = 1 << 9, 1 << 9
_BUCKET_LOAD, _WIDE_LOAD = 0.85, 0.7
_SPILLED_SHARE = 1 / 64  # well above the entries that find no slot at that load
_NO_HASH = -1
_FIRST_FACTOR, _SECOND_FACTOR = 0x3F58476D1CE4E5B9, 0x14D049BB133111EB
_BURST, _ENTRIES_A_CALL = 128, 1 << 22


class Filling(Record):
    entries: int
    slots: int
    places: int


class Shape(NamedTuple):
    buckets: int
    slots: int  # in each
    rest_bytes: int
    places: int  # of the wide table

    @classmethod
    def holding(cls, entries: int, wide: int) -> "Shape":
        """`wide` of them are wins or do not pack."""
        places = _LEAST_PLACES + int((wide + entries * _SPILLED_SHARE) / _WIDE_LOAD)
        for rest_bytes in range(4, 7):
            slots = _COUNT_BYTE // (1 + rest_bytes)
            buckets = max(int(entries / _BUCKET_LOAD / slots) + 1, _LEAST_BUCKETS)
            if _KEY_BITS + _REACH_BITS - (buckets.bit_length() - 1) + WORTH_BITS <= 8 * (1 + rest_bytes):
                break
        return cls(buckets, slots, rest_bytes, places)

    @property
    def bytes(self) -> int:
        return 8 * _BUCKET_WORDS * (self.buckets + _REACH) + 16 * self.places


class Index(NamedTuple):
    shape: Shape
    buckets: Span
    wide: Span
    filling: Filling
    most_slots: int
    most_places: int

    @classmethod
    def holding(cls, entries: int, wide: int = 0) -> "Index":
        shape = Shape.holding(entries, wide)
        spans = Span.zeros(_BUCKET_WORDS * (shape.buckets + _REACH)), Span.zeros(2 * shape.places)
        most = int(shape.buckets * shape.slots * _BUCKET_LOAD), int(shape.places * _WIDE_LOAD)
        return cls(shape, *spans, Filling.zeros(), *most)

    @classmethod
    def of(cls, entries: np.ndarray) -> "Index":
        index = cls.holding(len(entries), int(are_wide(entries).sum()))
        while not index.add(entries):
            index = cls.holding(2 * index.most_slots, 2 * index.most_places)
        return index

    @property
    def is_full(self) -> bool:
        return self.filling.slots >= self.most_slots or self.filling.places >= self.most_places

    def add(self, entries: np.ndarray, least_worth: int = 0) -> bool:
        """False if it filled up first."""
        calls = (entries[first : first + _ENTRIES_A_CALL] for first in range(0, len(entries), _ENTRIES_A_CALL))
        return all(_add(self, Span(each), len(each), least_worth, Span.zeros(_BURST)) for each in calls)

    def notes(self, entries: np.ndarray) -> np.ndarray:
        """That it has for their positions."""
        notes = np.zeros(len(entries), np.uint32)
        _look_up(self, Span(entries), len(entries), Span(notes), Span.zeros(_BURST))
        return notes

    def agrees(self, entries: np.ndarray) -> np.ndarray:
        """A mask of the holds that it has as holds, and of the wins that it has as wins."""
        known = self.notes(entries)
        return (known != ABSENT) & ((known >= WORTHS) == (ranks_of(entries) > 0))

    def would_change(self, entries: np.ndarray) -> np.ndarray:
        """A mask of those that it lacks, or has as wins of a higher rank."""
        known, ranks = self.notes(entries), ranks_of(entries)
        return (known == ABSENT) | ((ranks > 0) & (ranks < (known >> WORTH_BITS)))


def are_wide(entries: np.ndarray) -> np.ndarray:
    """A mask."""
    flags = np.zeros(len(entries), np.uint8)
    _mark_wide(Span(entries), len(entries), Span(flags))
    return flags != 0


@inline
def hash_of(position: Masks) -> int:
    """A key is the squares that are taken, a bit for the owner of each, and then the kings in what room is left."""
    own, other, kings = position
    taken = own | other
    pieces, crowned = popcount(taken), extract(kings, taken)
    if 32 + 2 * pieces > _KEY_BITS:
        if 32 + pieces + 5 * popcount(kings) > _KEY_BITS:
            return _NO_HASH
        left, crowned = crowned, 0
        while left:
            left, crowned = without_lowest(left), (crowned << 5) | (lowest_bit(left) + 1)
    key = taken | (extract(own, taken) << 32) | (crowned << (32 + pieces))
    key = wrapping_multiply(key ^ (key >> 29), _FIRST_FACTOR) & ((1 << _KEY_BITS) - 1)
    return wrapping_multiply(key ^ (key >> 29), _SECOND_FACTOR) & ((1 << _KEY_BITS) - 1)


@inline
def _home(index: Index, hashed: int) -> Span:
    return index.buckets + _BUCKET_WORDS * (((hashed >> (_KEY_BITS - 32)) * index.shape.buckets) >> 32)


@inline
def warm(index: Index, hashed: int) -> None:
    prefetch(_home(index, max(hashed, 0)))


@inline
def warm_all(index: Index, hashes: Span, count: int) -> None:
    """A prefetch holds up the processor until its page is found, so they overlap only if little lies between them."""
    for number in range(count):
        warm(index, hashes[number])
    for number in range(count):
        home = _home(index, max(hashes[number], 0))
        prefetch(home + _BUCKET_WORDS * (as_bytes(home)[_COUNT_BYTE] == index.shape.slots))


@inline
def _rest_of(index: Index, hashed: int) -> int:
    return ((hashed >> 8) << WORTH_BITS) & ((1 << (8 * index.shape.rest_bytes)) - 1)


@inline
def _slot_of(index: Index, hashed: int) -> int:
    """Its worth; or -1 if it has none, and -2 if it could not have had one."""
    shape, bucket, rest = index.shape, _home(index, hashed), _rest_of(index, hashed)
    tags = repeat(wrapping_multiply(hashed & 255, 0x0101010101010101))
    for _ in range(_REACH):
        count = as_bytes(bucket)[_COUNT_BYTE]
        finish_loads()
        alike = ~nonzero_bytes(load(as_runs(bucket)) ^ tags) & ((1 << count) - 1)
        while alike:
            stored = load_bytes(as_bytes(bucket) + (shape.slots + lowest_bit(alike) * shape.rest_bytes))
            difference = (stored & ((1 << (8 * shape.rest_bytes)) - 1)) ^ rest
            if difference < WORTHS:
                return difference
            alike = without_lowest(alike)
        if count < shape.slots:
            return -1
        bucket += _BUCKET_WORDS
    return -2


@routine
def _place_of(index: Index, position: Masks) -> Span:
    """In the wide table: its own, or the empty one where it belongs."""
    pieces, places = position[0] | (position[1] << 32), index.shape.places
    place = (shift_down(mix(mix(pieces) ^ position[2]), 33) * places) >> 31
    while True:
        entry = index.wide + 2 * place
        found = atomic_load(entry)
        if found == 0 or (found == pieces and (entry[1] & BOARD) == position[2]):
            return entry
        place = place + 1 if place + 1 < places else 0


@inline
def note_for(index: Index, position: Masks, hashed: int) -> int:
    """Or ABSENT."""
    worth = 0 if hashed == _NO_HASH else _slot_of(index, hashed)
    if worth > 0 or worth == -1:
        return max(worth, ABSENT)
    # An empty place may be filled with another position at any moment.
    entry = _place_of(index, position)
    is_there = atomic_load(entry) == (position[0] | (position[1] << 32)) and (entry[1] & BOARD) == position[2]
    return entry[1] >> 32 if is_there else ABSENT


@inline
def find(index: Index, position: Masks) -> int:
    return note_for(index, position, hash_of(position))


@inline
def has_room(index: Index) -> bool:
    return index.filling.slots < index.most_slots and index.filling.places < index.most_places


@routine
def enter(index: Index, position: Masks, hashed: int, note: int) -> None:
    """A position that it lacks. It must have room."""
    bucket, shape, reach = _home(index, max(hashed, 0)), index.shape, 0 if hashed == _NO_HASH else _REACH
    while reach and as_bytes(bucket)[_COUNT_BYTE] == shape.slots:
        bucket, reach = bucket + _BUCKET_WORDS, reach - 1
    index.filling.entries += 1
    if rank_of(note) or not reach:
        entry = _place_of(index, position)
        entry[1] = position[2] | (note << 32)
        atomic_store(entry, position[0] | (position[1] << 32))
        index.filling.places += 1
    if reach:
        line, rest = as_bytes(bucket), _rest_of(index, hashed) | (0 if rank_of(note) else note)
        slot = line[_COUNT_BYTE]
        line[slot] = hashed & 255
        for byte in range(shape.rest_bytes):
            line[shape.slots + slot * shape.rest_bytes + byte] = (rest >> (8 * byte)) & 255
        begin_stores()
        line[_COUNT_BYTE] = slot + 1
        index.filling.slots += 1


@inline
def _hash_in_bursts(index: Index, entries: Span, number: int, count: int, hashes: Span) -> int:
    """Of this entry. They must be asked for in order."""
    if number % _BURST == 0:
        for ahead in range(min(_BURST, count - number)):
            hashes[ahead] = hash_of(read_entry(entries + 2 * (number + ahead))[0])
        warm_all(index, hashes, min(_BURST, count - number))
    return hashes[number % _BURST]


@kernel
def _add(index: Index, entries: Span, count: int, least_worth: int, hashes: Span) -> bool:
    """Of two ranks for one win the lower stays, as other wins may rest on it."""
    for number in range(count):
        hashed = _hash_in_bursts(index, entries, number, count, hashes)
        position, note = read_entry(entries + 2 * number)
        if worth_of(note) >= least_worth:
            known = note_for(index, position, hashed)
            if known == ABSENT:
                if not has_room(index):
                    return False
                enter(index, position, hashed, note)
            elif 0 < rank_of(note) < rank_of(known):
                write_entry(_place_of(index, position), position, note)
    return True


@kernel
def _look_up(index: Index, entries: Span, count: int, notes: Span, hashes: Span) -> None:
    for number in range(count):
        hashed = _hash_in_bursts(index, entries, number, count, hashes)
        notes[number] = note_for(index, read_entry(entries + 2 * number)[0], hashed)


@kernel
def _mark_wide(entries: Span, count: int, flags: Span) -> None:
    for number in range(count):
        position, note = read_entry(entries + 2 * number)
        flags[number] = rank_of(note) > 0 or hash_of(position) == _NO_HASH
