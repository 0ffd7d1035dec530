"""The proof numbers of a position that has not been searched.

Captures are played out with cut-offs, as in a quiescence search. Each quiet position that they end in is settled
by the tables or the book, or else priced by the cost network.
"""

from typing import NamedTuple

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.records import Record
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount
from dbgen.reading import FAILED, MAX_CAPTURES_IN_A_ROW, UNCACHED, Lookup, slice_id, stored_hold
from dbgen.rules.moves import MOVE_LIST_WORDS, can_move, captures, must_capture, successor
from solver.book.coverage import Coverage
from solver.book.entries import ABSENT, Masks, rank_of
from solver.book.index import find
from solver.book.writing import OpenBook
from solver.evaluation.costs import predicted_costs
from solver.evaluation.network import Network
from solver.search.numbers import (
    HELD,
    HOLD_OPTIMISM,
    LOOKUP_FAILED,
    UNKNOWN,
    WIN_OPTIMISM,
    WON,
    exp2,
    is_open,
    is_won,
    log2,
    numbers_for,
    open_numbers,
    own_cost,
    succeeds,
)


class Level(Record):
    """Of the capture search."""

    moves_left: int
    numbers: int


class Oracle(NamedTuple):
    """All that one thread knows of a position without searching it."""

    lookup: Lookup
    coverage: Coverage
    book: OpenBook
    may_hurry: bool  # it may pass over a block that is not in the cache; the search then depends on what that holds
    network: Network
    move_lists: Span
    levels: Level

    @classmethod
    def new(cls, lookup: Lookup, coverage: Coverage, book: OpenBook, costs: Network) -> "Oracle":
        scratch = Span.zeros(MAX_CAPTURES_IN_A_ROW * MOVE_LIST_WORDS), Level.zeros(MAX_CAPTURES_IN_A_ROW)
        return cls(lookup, coverage, book, False, costs.for_another_thread(), *scratch)


@inline
def when_mover_loses(defending: bool) -> int:
    return WON if defending else HELD


@inline
def numbers_of_note(note: int) -> int:
    return UNKNOWN if note == ABSENT else rank_of(note) if rank_of(note) else HELD


@inline
def _by_tables(oracle: Oracle, position: Masks, defending: bool) -> int:
    own, other, kings = position
    pieces, coverage = popcount(own | other), oracle.coverage
    table, is_partial = coverage.full_tables[slice_id(own, other, kings)] if pieces <= coverage.pieces else 0, False
    if table == 0 and pieces <= coverage.partial_pieces and (popcount(own) > popcount(other)) == defending:
        table, is_partial = coverage.partial_tables[slice_id(own, other, kings)], True
    if table == 0:
        return UNKNOWN
    holds = stored_hold(oracle.lookup, table, position, defending or is_partial)
    if holds in (FAILED, UNCACHED):
        return LOOKUP_FAILED if holds == FAILED else UNKNOWN
    return HELD if holds else UNKNOWN if is_partial else WON


@routine
def _known_quiet_numbers(oracle: Oracle, position: Masks, defending: bool) -> int:
    if not can_move(*position):
        return when_mover_loses(defending)
    if position[1] == 0:
        return when_mover_loses(not defending)
    numbers = _by_tables(oracle, position, defending)
    return numbers_of_note(find(oracle.book.known, position)) if numbers == UNKNOWN and not defending else numbers


@inline
def known_numbers(oracle: Oracle, position: Masks, defending: bool) -> int:
    """Settled by the rules, the tables or the book, with no move played. Else a status."""
    if must_capture(*position):
        return UNKNOWN if defending else numbers_of_note(find(oracle.book.known, position))
    return _known_quiet_numbers(oracle, position, defending)


@inline
def _price(oracle: Oracle, position: Masks, defending: bool) -> int:
    tables = oracle.coverage.pieces, oracle.coverage.partial_pieces > 0
    hold, win = predicted_costs(oracle.network, position, defending, tables)
    return open_numbers(HOLD_OPTIMISM * hold, WIN_OPTIMISM * win)


@inline
def _with_option(numbers: int, option: int, defending: bool) -> int:
    """The mover's numbers, given one more capture. After a capture, a win's rank does not matter."""
    if succeeds(option, defending) or not is_open(numbers):
        return WON if is_won(option) else option
    if not is_open(option):
        return numbers
    opposing = log2(exp2(own_cost(numbers, not defending)) + exp2(own_cost(option, not defending)))
    return numbers_for(defending, min(own_cost(numbers, defending), own_cost(option, defending)), opposing)


@routine
def leaf_numbers(oracle: Oracle, position: Masks, defending: bool, priced: bool) -> int:
    """Or LOOKUP_FAILED. Unless they are `priced`, they only say whether the defender holds."""
    depth = 0
    while True:
        own, other, kings = position
        if must_capture(own, other, kings):
            level, moves = oracle.levels + depth, oracle.move_lists + depth * MOVE_LIST_WORDS
            level.moves_left = captures(own, other, kings, oracle.lookup.crowned_continues, moves)
            level.numbers, numbers, depth = when_mover_loses(defending), UNKNOWN, depth + 1
        else:
            numbers = _known_quiet_numbers(oracle, position, defending)
            if numbers == UNKNOWN:
                numbers = _price(oracle, position, defending) if priced else WON
        while numbers != UNKNOWN:
            if depth == 0 or numbers == LOOKUP_FAILED:
                return numbers
            level, defending = oracle.levels + (depth - 1), not defending
            numbers = level.numbers = _with_option(level.numbers, numbers, defending)
            if level.moves_left and not succeeds(numbers, defending):
                break
            depth -= 1
        level = oracle.levels + (depth - 1)
        level.moves_left -= 1
        position = successor(oracle.move_lists + (depth - 1) * MOVE_LIST_WORDS, level.moves_left)
        defending = not defending
