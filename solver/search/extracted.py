"""What an extraction holds: the exact positions of a strategy, and those that it has still to visit.

The *prover* is the defender in a strategy that holds, and the attacker in one that wins.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.records import Record, Uint32
from dbgen.kernel.shared import prefetch
from dbgen.kernel.spans import Span
from dbgen.kernel.words import deposit, extract, mix, shift_down
from dbgen.reading import MOST_TABLES
from dbgen.rules.moves import MAX_MOVES, MOVE_LIST_WORDS

BYTES_A_PLACE = 16 + 1 + 16
MOST_PLACES = 1 << 31
NO_PARENT = 0xFFFFFFFF
CHOICE_SHIFT = 25

_PROVER_MOVES = 1 << 24
_IDENTITY = (1 << CHOICE_SHIFT) - 1
_ENTRY_WORDS = 2


class Entry(Record):
    own: Uint32
    other: Uint32
    tag: Uint32  # `kings among the pieces | _PROVER_MOVES | choice << CHOICE_SHIFT`
    parent: Uint32  # its place


class Progress(Record):
    positions: int
    choices: int
    height: int  # of the stack
    gaps: int
    is_at_gap: bool  # the top of the stack has been handed to the search
    is_unsupported: bool
    lowest_reopened: int  # the rank of the lowest win that was not supported, or 0


class Extraction(NamedTuple):
    holding: bool
    words: Span  # those of `entries`
    entries: Entry  # by open addressing
    places: int
    stack: Entry
    choices: Span  # in certificate order
    progress: Progress
    tables: Span  # by number, whether a leaf lies in it
    moves: Span

    @classmethod
    def new(cls, holding: bool, places: int) -> "Extraction":
        words, choices = Span.zeros(_ENTRY_WORDS * places), Span.zeros(places, np.uint8)
        stack = Entry(Span.zeros(_ENTRY_WORDS * (places + MAX_MOVES), sparse=True))
        scratch = Progress.zeros(), Span.zeros(MOST_TABLES + 1, np.uint8), Span.zeros(MOVE_LIST_WORDS)
        return cls(holding, words, Entry(words), places, stack, choices, *scratch)

    def moved_to(self, places: int) -> "Extraction":
        """The same extraction in more places. This one is spoilt."""
        larger = Extraction.new(self.holding, places)._replace(progress=self.progress, tables=self.tables)
        height, choices = self.progress.height, self.progress.choices
        larger.stack.as_array[:height] = self.stack.as_array[:height]
        larger.choices.array[:choices] = self.choices.array[:choices]
        _move_entries(self, larger)
        return larger


@inline
def _identity(position: tuple[int, int, int], prover_moves: bool) -> int:
    return extract(position[2], position[0] | position[1]) | (prover_moves * _PROVER_MOVES)


@inline
def write(entry: Entry, position: tuple[int, int, int], prover_moves: bool, parent: int) -> None:
    entry.own, entry.other = position[0], position[1]
    entry.tag, entry.parent = _identity(position, prover_moves), parent


@inline
def read(entry: Entry) -> tuple[tuple[int, int, int], bool]:
    """The position, and whether the prover moves."""
    kings = deposit(entry.tag & (_PROVER_MOVES - 1), entry.own | entry.other)
    return (entry.own, entry.other, kings), (entry.tag & _PROVER_MOVES) != 0


@inline
def is_used(entry: Entry) -> bool:
    return entry.own != 0


@inline
def is_full(found: Extraction) -> bool:
    return 4 * found.progress.positions > 3 * found.places or found.progress.height > found.places


@inline
def _home_of(found: Extraction, own: int, other: int, identity: int) -> int:
    """Homes keep their order at any size, so that moving the entries is one pass."""
    return shift_down(shift_down(mix(mix(own | (other << 32)) ^ identity), 32) * found.places, 32)


@inline
def warm_place(found: Extraction, position: tuple[int, int, int], prover_moves: bool) -> None:
    prefetch(found.words + _ENTRY_WORDS * _home_of(found, position[0], position[1], _identity(position, prover_moves)))


@inline
def place_of(found: Extraction, position: tuple[int, int, int], prover_moves: bool) -> int:
    """Its place, or the empty one where it belongs."""
    own, other, identity = position[0], position[1], _identity(position, prover_moves)
    place = _home_of(found, own, other, identity)
    while True:
        entry = found.entries + place
        if not is_used(entry) or (entry.own, entry.other, entry.tag & _IDENTITY) == (own, other, identity):
            return place
        place = place + 1 if place + 1 < found.places else 0


@kernel
def begin(found: Extraction, root: tuple[int, int, int], prover_first: bool) -> None:
    write(found.stack, root, prover_first, NO_PARENT)
    found.progress.height = 1


@kernel
def next_position(found: Extraction) -> tuple[int, int, int]:
    return read(found.stack + (found.progress.height - 1))[0]


@kernel
def _move_entries(old: Extraction, new: Extraction) -> None:
    """Each old entry is left with its new place for a parent, by which its children then find it."""
    for old_place in range(old.places):
        source = old.entries + old_place
        if is_used(source):
            place = place_of(new, *read(source))
            target = new.entries + place
            target.own, target.other, target.tag, target.parent = source.own, source.other, source.tag, source.parent
            source.parent = place
    for entries, count in ((new.entries, new.places), (new.stack, new.progress.height)):
        for index in range(count):
            entry = entries + index
            # A position on the stack may have no piece to move.
            if (entry.own | entry.other) and entry.parent != NO_PARENT:
                entry.parent = (old.entries + entry.parent).parent
