"""Walks what the search claims, in the order of a certificate, and reopens whatever is not supported.

This makes soundness a property of the result. The walk keeps exact positions, not keys. The *prover* is the
defender in a claim that it holds, and the attacker in a claim that it wins.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.shared import atomic_load
from dbgen.kernel.spans import Span
from dbgen.kernel.words import deposit, extract, mix, popcount, shift_down, turn
from dbgen.rules.board import BOARD
from dbgen.rules.moves import MAX_MOVES, MOVE_LIST_WORDS, can_move, must_capture, successor, successors
from dbgen.store.lookup import MOST_TABLES
from solver.search.leaves import Oracle, known_numbers, leaf_numbers, table_for
from solver.search.numbers import UNSEEN, is_final, is_open, is_won, open_numbers, succeeds
from solver.search.transpositions import ABSENT, Transpositions, effort_at, find, key_of, numbers_at, overwrite, recall

COMPLETE, UNSUPPORTED, OUT_OF_ROOM, STOPPED = range(4)
# Counts. LOWEST_REOPENED is the numbers of the win of lowest rank that was not supported, or 0.
POSITIONS, CHOICES, LOWEST_REOPENED = range(3)
BYTES_A_SLOT = 16 + 1 + 16

_NO_PARENT = BOARD
_PROVER_MOVES, _CHOICE_SHIFT, _IDENTITY = 1 << 24, 25, (1 << 25) - 1


class Claim(NamedTuple):
    """The positions of a claim, by open addressing.

    An entry is `own | other << 32`, then `kings among the pieces | _PROVER_MOVES | choice << 25 | parent << 32`.
    Those that wait on the stack look the same.
    """

    holding: bool
    entries: Span
    slots: int
    stack: Span
    choices: Span  # in certificate order
    counts: Span
    tables: Span  # by number, whether a leaf lies in it
    moves: Span

    @classmethod
    def new(cls, holding: bool, slots: int) -> "Claim":
        stack, choices = Span.zeros(2 * (slots + MAX_MOVES), sparse=True), Span.zeros(slots, np.uint8)
        scratch = Span.zeros(3), Span.zeros(MOST_TABLES + 1, np.uint8), Span.zeros(MOVE_LIST_WORDS)
        return cls(holding, Span.zeros(2 * slots), slots, stack, choices, *scratch)


@inline
def _packed(own: int, other: int, kings: int, prover_moves: bool) -> tuple[int, int]:
    return own | other << 32, extract(kings, own | other) | prover_moves * _PROVER_MOVES


@inline
def _unpacked(pieces: int, rest: int) -> tuple[int, int, int, bool]:
    own, other = pieces & BOARD, shift_down(pieces, 32)
    return own, other, deposit(rest & _PROVER_MOVES - 1, own | other), rest & _PROVER_MOVES != 0


@inline
def _slot_of(claim: Claim, pieces: int, identity: int) -> int:
    """Its slot, or the empty one where it belongs."""
    entries, slot = claim.entries, mix(mix(pieces) ^ identity) & claim.slots - 1
    while entries[2 * slot] and (entries[2 * slot] != pieces or entries[2 * slot + 1] & _IDENTITY != identity):
        slot = slot + 1 & claim.slots - 1
    return slot


@routine
def sorted_successors(own: int, other: int, kings: int, crowned_continues: bool, moves: Span) -> int:
    """Ascending, with no position twice."""
    count = 0
    for index in range(successors(own, other, kings, crowned_continues, moves)):
        new, place = successor(moves, index), 0
        while place < count and successor(moves, place) < new:
            place += 1
        if place == count or successor(moves, place) != new:
            for at in range(3 * count - 1, 3 * place - 1, -1):
                moves[at + 3] = moves[at]
            moves[3 * place], moves[3 * place + 1], moves[3 * place + 2] = new
            count += 1
    return count


@routine
def _numbers(oracle: Oracle, table: Transpositions, own: int, other: int, kings: int, defending: bool) -> int:
    numbers = recall(table, key_of(own, other, kings, defending))
    if numbers == UNSEEN or is_open(numbers):
        return leaf_numbers(oracle, own, other, kings, defending)
    return numbers


@inline
def _supports(claim: Claim, numbers: int, child_numbers: int, reversible: bool) -> bool:
    """In a win, ranks must fall wherever play could come round again."""
    return succeeds(child_numbers, claim.holding) and (claim.holding or not reversible or child_numbers < numbers)


@inline
def _is_reversible(own: int, other: int, kings: int, child: tuple[int, int, int]) -> bool:
    return popcount(own | other) == popcount(child[0] | child[1]) and turn(child[1] & ~child[2]) == own & ~kings


@inline
def _choose(
    oracle: Oracle, table: Transpositions, claim: Claim, position: tuple[int, int, int], numbers: int, count: int
) -> int:
    """The prover's move that adds least to the certificate, or -1."""
    best, lowest, defending = -1, 1e38, not claim.holding
    for index in range(count if claim.holding else 0):
        own, other, kings = successor(claim.moves, index)
        pieces, identity = _packed(own, other, kings, False)
        if claim.entries[2 * _slot_of(claim, pieces, identity)]:
            return index
    # First what is settled for good; then leaves, which cost lookups; last what rests on an anchor, and may not stand.
    for resort in range(3):
        for index in range(count):
            own, other, kings = child = successor(claim.moves, index)
            slot = find(table, key_of(own, other, kings, defending))
            found = UNSEEN if slot == ABSENT else numbers_at(table, slot)
            if resort == 1:
                found = leaf_numbers(oracle, own, other, kings, defending)
            usable = is_final(found) or (resort == 2 and found != UNSEEN)
            if usable and _supports(claim, numbers, found, _is_reversible(*position, child)):
                if resort == 1:
                    return index
                if effort_at(table, slot) < lowest:
                    best, lowest = index, effort_at(table, slot)
        if best >= 0:
            break
    return best


@routine
def _reopen(table: Transpositions, claim: Claim, slot: int) -> None:
    """The position, and the line that led to it, so that the search goes straight there."""
    while slot != _NO_PARENT:
        rest = claim.entries[2 * slot + 1]
        own, other, kings, prover_moves = _unpacked(claim.entries[2 * slot], rest)
        found = find(table, key_of(own, other, kings, prover_moves == claim.holding))
        if found != ABSENT:
            numbers, lowest = numbers_at(table, found), claim.counts[LOWEST_REOPENED]
            if numbers != UNSEEN and is_won(numbers) and (lowest == 0 or numbers < lowest):
                claim.counts[LOWEST_REOPENED] = numbers
            overwrite(table, found, open_numbers(1.0, 1.0))
        claim.entries[2 * slot + 1] = rest | _NO_PARENT << 32
        slot = shift_down(rest, 32)


@kernel
def walk(
    oracle: Oracle,
    table: Transpositions,
    claim: Claim,
    root: tuple[int, int, int],
    prover_first: bool,
    stop: Span,
) -> int:
    """Fill an empty claim. It is a proof only if this returns COMPLETE."""
    stack, counts, outcome, height = claim.stack, claim.counts, COMPLETE, 1
    stack[0], stack[1] = _packed(*root, prover_first)
    stack[1] |= _NO_PARENT << 32
    while height:
        if atomic_load(stop) or oracle.failed[0]:
            return STOPPED
        if 4 * counts[POSITIONS] > 3 * claim.slots or height > claim.slots:
            return OUT_OF_ROOM if outcome == COMPLETE else outcome
        height -= 1
        pieces, rest = stack[2 * height], stack[2 * height + 1]
        own, other, kings, prover_moves = _unpacked(pieces, rest)
        defending = prover_moves == claim.holding
        known = UNSEEN if must_capture(own, other, kings) else known_numbers(oracle, own, other, kings, defending)
        if known != UNSEEN:
            table_number, _ = table_for(oracle, (own, other, kings), defending)
            claim.tables[table_number] |= other != 0 and can_move(own, other, kings)
            if not succeeds(known, claim.holding):
                outcome = UNSUPPORTED
                _reopen(table, claim, shift_down(rest, 32))
            continue
        slot = _slot_of(claim, pieces, rest & _IDENTITY)
        if claim.entries[2 * slot]:
            continue
        claim.entries[2 * slot], claim.entries[2 * slot + 1] = pieces, rest
        counts[POSITIONS] += 1

        numbers = _numbers(oracle, table, own, other, kings, defending)
        first, end = 0, sorted_successors(own, other, kings, oracle.lookup.crowned_continues, claim.moves)
        supported = succeeds(numbers, claim.holding)
        if supported and prover_moves and end > 1:
            first = _choose(oracle, table, claim, (own, other, kings), numbers, end)
            supported, end = first >= 0, first + 1
            claim.entries[2 * slot + 1] |= max(first, 0) << _CHOICE_SHIFT
            claim.choices[counts[CHOICES]] = first
            counts[CHOICES] += 1
        for index in range(end - 1, first - 1, -1) if supported else range(0, 0, -1):
            child = successor(claim.moves, index)
            if not claim.holding and _is_reversible(own, other, kings, child):
                supported &= _supports(claim, numbers, _numbers(oracle, table, *child, not defending), True)
            stack[2 * height], stack[2 * height + 1] = _packed(*child, not prover_moves)
            stack[2 * height + 1] |= slot << 32
            height += 1
        if not supported:
            outcome = UNSUPPORTED
            _reopen(table, claim, slot)
    return outcome


@kernel
def reopen_all(table: Transpositions, claim: Claim) -> None:
    """A walk reopens only the lines that it took, and other lines may lead to the same gap."""
    for slot in range(claim.slots):
        if claim.entries[2 * slot]:
            _reopen(table, claim, slot)


@kernel
def main_successor(
    oracle: Oracle, table: Transpositions, claim: Claim, position: tuple[int, int, int], prover_moves: bool
) -> tuple[int, int, int]:
    """After the prover's move, or the reply that took longest to answer; zeros where the claim ends."""
    pieces, identity = _packed(*position, prover_moves)
    slot = _slot_of(claim, pieces, identity)
    if not claim.entries[2 * slot]:
        return 0, 0, 0
    count = sorted_successors(*position, oracle.lookup.crowned_continues, claim.moves)
    best, highest = (claim.entries[2 * slot + 1] & BOARD) >> _CHOICE_SHIFT, 0.0
    for index in range(0 if prover_moves else count):
        found = find(table, key_of(*successor(claim.moves, index), claim.holding))
        if found != ABSENT and effort_at(table, found) > highest:
            best, highest = index, effort_at(table, found)
    return successor(claim.moves, best)
