"""Joins strategies of one side into one. What comes out proves nothing until it has passed the checker.

Where strategies meet in a position, the move of lower rank is kept, and a position's rank is the first strategy that
holds it, then its height within that one. Every move stays in that strategy or enters an earlier one, so the rank
falls, and a union of wins has no cycle.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from dbgen.errors import ResourceError
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix, shift_down
from dbgen.machine import free_memory
from dbgen.store.lookup import FAILED, Lookup, slice_id
from dbgen.store.reader import BlockCache
from dbgen.units import format_size
from solver.certificate.file import MAX_POSITIONS, Certificate, Goal, Strategy, strategies_of
from solver.certificate.leaves import Leaves, held_by_table
from solver.certificate.room import room_for
from solver.certificate.rules import LIST_WORDS, entry, list_captures, list_steps
from solver.errors import CertificateError
from solver.position import Position, in_movers_frame

_FINISHED, _PAUSED, _FULL, _FAULT, _UNREADABLE = range(5)
# Words of a walk's state.
_HEIGHT, _POSITIONS, _CHOICES, _ADDED = range(4)
# A position is `own | other << 32`, then its kings with this flag. In the book, its choice lies above them.
_PROVER_MOVES, _CHOICE_SHIFT = 1 << 32, 33
_SQUARES, _IDENTITY = 0xFFFFFFFF, (1 << _CHOICE_SHIFT) - 1
_STEPS_A_CALL = 1 << 18
_FIRST_ROOM = 1 << 10
# From the room for positions that a walk has filled to its next, with the array of choices that goes with that.
_Widen = Callable[[int], tuple[int, np.ndarray]]


class _Table(NamedTuple):
    """Positions, by open addressing."""

    words: Span
    slots: int

    @classmethod
    def holding(cls, positions: int) -> "_Table":
        slots = positions * 4 // 3 + 2
        if slots > 1 << 20 and 16 * slots > free_memory():
            raise ResourceError(f"joining these certificates needs {format_size(16 * slots)} more memory than is free")
        return cls(Span.zeros(2 * slots), slots)

    def enlarged(self, positions: int) -> "_Table":
        larger = _Table.holding(positions)
        _enter_all(larger, self.words, self.slots)
        return larger


class _Walk(NamedTuple):
    reading: bool  # from `choices` into the book; else from the book into `choices`
    choices: Span
    most_choices: int
    most_positions: int
    leaves: Leaves
    met: _Table
    found: Span
    unfinished: Span
    state: Span


@inline
def _place(table: _Table, pieces: int, rest: int) -> Span:
    """Its entry, or the empty one where it belongs."""
    words, slot = table.words, shift_down(mix(mix(pieces) ^ rest), 1) % table.slots
    while words[2 * slot] and (words[2 * slot] != pieces or words[2 * slot + 1] & _IDENTITY != rest):
        slot = slot + 1 if slot + 1 < table.slots else 0
    return words + 2 * slot


@kernel
def _enter_all(book: _Table, entries: Span, count: int) -> int:
    """Those that the book lacks. Returns how many."""
    added = 0
    for index in range(count):
        pieces, rest = entries[2 * index], entries[2 * index + 1]
        if pieces:
            place = _place(book, pieces, rest & _IDENTITY)
            if not place[0]:
                place[0], place[1] = pieces, rest
                added += 1
    return added


@kernel
def _walk_some(lookup: Lookup, walk: _Walk, book: _Table, stack: Span, stack_words: int) -> int:
    """In a certificate's order. It pauses now and then, and if the stack is nearly full. It can go on after _FULL."""
    state = walk.state
    for _ in range(_STEPS_A_CALL):
        if state[_HEIGHT] == 0:
            return _FINISHED
        if 2 * state[_HEIGHT] + LIST_WORDS > stack_words:
            break
        state[_HEIGHT] -= 1
        pieces, rest = stack[2 * state[_HEIGHT]], stack[2 * state[_HEIGHT] + 1]
        own, other, kings = pieces & _SQUARES, shift_down(pieces, 32), rest & _SQUARES
        met = _place(walk.met, pieces, rest)
        if met[0] or other == 0:
            continue
        count = list_captures(own, other, kings, lookup.crowned_continues, walk.found, walk.unfinished)
        if count == 0 and not walk.leaves.full[slice_id(own, other, kings)]:
            held = held_by_table(lookup, walk.leaves, (own, other, kings), rest & _PROVER_MOVES != 0)
            if held == FAILED:
                return _UNREADABLE
            count = 0 if held else list_steps(own, other, kings, walk.found)
        if count == 0:
            continue
        if state[_POSITIONS] == walk.most_positions:
            state[_HEIGHT] += 1
            return _FULL
        met[0], met[1] = pieces, rest
        state[_POSITIONS] += 1
        first, last = 0, count - 1
        if rest & _PROVER_MOVES and count > 1:
            known = _place(book, pieces, rest)
            if state[_CHOICES] == walk.most_choices or not (walk.reading or known[0]):
                return _FAULT
            if not walk.reading:
                walk.choices[state[_CHOICES]] = known[1] >> _CHOICE_SHIFT
            first = last = walk.choices[state[_CHOICES]]
            state[_CHOICES] += 1
            if first >= count:
                return _FAULT
            if not known[0]:
                known[0], known[1] = pieces, rest | first << _CHOICE_SHIFT
                state[_ADDED] += 1
        for index in range(last, first - 1, -1):
            own, other, kings = entry(walk.found, index)
            top = stack + 2 * state[_HEIGHT]
            top[0], top[1] = own | other << 32, kings | ~rest & _PROVER_MOVES
            state[_HEIGHT] += 1
    return _PAUSED


class Union:
    """A book of one side's choices, in which the first to be added for a position stays."""

    def __init__(self, blocks: BlockCache) -> None:
        self._blocks = blocks
        self._book, self._room, self._choices = _Table.holding(0), 0, 0

    def add(self, certificate: Certificate) -> None:
        """It has one strategy, which is this side's."""
        ((goal, strategy),) = strategies_of(certificate)

        def widen(room: int) -> tuple[int, np.ndarray]:
            room = room_for(max(room + 1, _FIRST_ROOM), strategy.positions)
            choices = np.frombuffer(strategy.choices[:room], np.uint8)  # a position takes at most one
            self._make_room(len(choices))
            return room, choices

        if self._walk(certificate.position, goal, certificate.tables, widen, reading=True) is None:
            raise CertificateError(f"the certificate of {certificate.position} has more positions than it says")

    def add_choices(self, choices: Mapping[Position, int]) -> None:
        """In further positions, which lead only to each other and to what was added before."""
        self._make_room(len(choices))
        rows = [(*in_movers_frame(position), choice) for position, choice in choices.items()]
        words = [
            (own | other << 32, kings | _PROVER_MOVES | index << _CHOICE_SHIFT) for own, other, kings, index in rows
        ]
        self._choices += _enter_all(self._book, Span(np.array(words, np.uint64).view(np.int64)), len(words))

    def strategy(self, root: Position, goal: Goal, tables: Collection[str]) -> Strategy:
        """`tables` includes those of every certificate that was added."""
        choices = np.zeros(self._choices, np.uint8)

        def widen(room: int) -> tuple[int, np.ndarray]:
            return min(2 * max(room, len(choices)) + 1, MAX_POSITIONS), choices

        if (state := self._walk(root, goal, tables, widen, reading=False)) is None:
            raise ResourceError(f"a certificate holds at most {MAX_POSITIONS:,} positions for each side")
        return Strategy(state[_POSITIONS], choices[: state[_CHOICES]].tobytes())

    def _make_room(self, more: int) -> None:
        if self._choices + more > self._room:
            self._room = max(self._choices + more, 2 * self._choices)
            self._book = self._book.enlarged(self._room)

    def _walk(self, root: Position, goal: Goal, tables: Collection[str], widen: _Widen, reading: bool) -> Span | None:
        """Its last state, or None if it needs more room than `widen` gives."""
        leaves, reader, state = Leaves.of(tables, self._blocks, goal.holding), self._blocks.reader(), Span.zeros(4)
        scratch = _Table.holding(0), Span.zeros(LIST_WORDS), Span.zeros(LIST_WORDS), state
        walk = _Walk(reading, Span.zeros(0, np.uint8), 0, 0, leaves, *scratch)
        own, other, kings = in_movers_frame(root)
        stack = np.zeros(2 * LIST_WORDS, np.uint64)
        stack[:2], state[_HEIGHT] = (own | other << 32, kings | goal.prover_first * _PROVER_MOVES), 1
        outcome = _PAUSED
        while outcome in (_PAUSED, _FULL):
            outcome = _walk_some(reader.lookup, walk, self._book, Span(stack.view(np.int64)), len(stack))
            self._choices, state[_ADDED] = self._choices + state[_ADDED], 0
            if outcome == _FULL:
                room, choices = widen(walk.most_positions)
                if room == walk.most_positions:
                    return None
                met = walk.met.enlarged(room)
                walk = walk._replace(choices=Span(choices), most_choices=len(choices), most_positions=room, met=met)
            if 2 * state[_HEIGHT] + LIST_WORDS > len(stack):
                stack = np.concatenate((stack, stack))
        if outcome == _UNREADABLE:
            raise reader.failure()
        if outcome == _FAULT:
            raise CertificateError(f"the moves that are known do not make a strategy for {root}")
        return state
