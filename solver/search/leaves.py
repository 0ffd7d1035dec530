"""The proof numbers of a position that has not been searched.

Captures are played out with cut-offs, as in a quiescence search. Each quiet position that they end in is settled
by the tables, or else priced by the network.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount
from dbgen.rules.moves import MOVE_LIST_WORDS, can_move, captures, must_capture, successor
from dbgen.store.lookup import (
    DRAW,
    FAILED,
    LOSS,
    MAX_CAPTURES_IN_A_ROW,
    MISSING,
    UNCACHED,
    WIN,
    Lookup,
    full_table,
    slice_id,
    stored_hold,
    stored_score,
)
from solver.search.coverage import Coverage
from solver.search.network import MAX_LOG_COST, MOVER_HOLDS, OTHER_HOLDS, SCORE, Network, look_at, output
from solver.search.numbers import (
    HELD,
    MAX_COST,
    UNSEEN,
    WON,
    doubled,
    is_open,
    numbers_for,
    open_numbers,
    own_cost,
    succeeds,
)

# Fields of a level of the capture search.
_LEFT, _NUMBERS = range(2)
_LEVEL_WORDS = 2
_NOT_IN_CACHE = -1  # no numbers are negative
# Beyond this score, a hasty search guesses rather than wait for a block.
_FOREGONE, _LIKELY_COST, _UNLIKELY_COST = 0.55, 2.0, 2.0**30


class Oracle(NamedTuple):
    """All that one thread knows of a position without searching it."""

    lookup: Lookup
    coverage: Coverage
    may_guess: bool  # where a block is not in the cache; the search then depends on what the cache holds
    network: Network
    failed: Span  # set for good once a lookup has FAILED; every answer since is worthless
    move_lists: Span
    levels: Span

    @classmethod
    def new(cls, lookup: Lookup, coverage: Coverage, weights: np.ndarray, may_guess: bool = True) -> "Oracle":
        scratch = (Span.zeros(MAX_CAPTURES_IN_A_ROW * words) for words in (MOVE_LIST_WORDS, _LEVEL_WORDS))
        return cls(lookup, coverage, may_guess, Network.of(weights), Span.zeros(1), *scratch)


@routine
def known_score(oracle: Oracle, own: int, other: int, kings: int) -> int:
    """Of a position without a capture: by the rules, by the tables, or else MISSING. It uses no partial table."""
    if not can_move(own, other, kings):
        return LOSS
    if other == 0:
        return WIN
    if popcount(own | other) > oracle.coverage.pieces:
        return MISSING
    found = stored_score(oracle.lookup, own, other, kings)
    if found == FAILED:
        oracle.failed[0] = True
        return DRAW
    return found


@inline
def table_for(oracle: Oracle, position: tuple[int, int, int], defending: bool) -> tuple[int, bool]:
    """The number of the table that may say whether the defender holds, or 0; and whether it is a partial one."""
    own, other, kings = position
    pieces = popcount(own | other)
    table = full_table(oracle.lookup, own, other, kings) if pieces <= oracle.coverage.pieces else 0
    if table == 0 and pieces <= oracle.coverage.partial_pieces and (popcount(own) > popcount(other)) == defending:
        return oracle.coverage.partial_tables[slice_id(own, other, kings)], True
    return table, False


@routine
def known_numbers(oracle: Oracle, own: int, other: int, kings: int, defending: bool) -> int:
    """Of a position without a capture: HELD or WON by the rules or the tables. Else UNSEEN, or _NOT_IN_CACHE."""
    if not can_move(own, other, kings):
        return _when_mover_loses(defending)
    if other == 0:
        return HELD if defending else WON
    table, is_partial = table_for(oracle, (own, other, kings), defending)
    if table == 0:
        return UNSEEN
    holds = stored_hold(oracle.lookup, table, (own, other, kings), defending or is_partial)
    if holds == FAILED:
        oracle.failed[0] = True
    if holds == 0:
        return UNSEEN if is_partial else WON
    return _NOT_IN_CACHE if holds == UNCACHED else HELD


@inline
def _when_mover_loses(defending: bool) -> int:
    return WON if defending else HELD


@inline
def _cost(logarithm: float) -> float:
    return doubled(min(max(logarithm, 0.0), MAX_LOG_COST))


@inline
def _quiet_numbers(oracle: Oracle, own: int, other: int, kings: int, defending: bool) -> int:
    numbers = known_numbers(oracle, own, other, kings, defending)
    if numbers == _NOT_IN_CACHE:
        look_at(oracle.network, own, other, kings, oracle.coverage.pieces - 2)
        outlook = output(oracle.network, SCORE) * (1 if defending else -1)
        if abs(outlook) > _FOREGONE:
            return numbers_for(outlook > 0, _LIKELY_COST, _UNLIKELY_COST)
        oracle.lookup.mailbox.cached_only = False
        numbers = known_numbers(oracle, own, other, kings, defending)
        oracle.lookup.mailbox.cached_only = True
    if numbers != UNSEEN:
        return numbers
    look_at(oracle.network, own, other, kings, oracle.coverage.pieces)
    holds = MOVER_HOLDS if defending else OTHER_HOLDS
    return open_numbers(_cost(output(oracle.network, holds)), _cost(output(oracle.network, holds + 1)))


@inline
def _with_option(numbers: int, option: int, defending: bool) -> int:
    """The mover's numbers, given one more move."""
    if succeeds(option, defending) or not is_open(numbers):
        return option
    if not is_open(option):
        return numbers
    own = min(own_cost(numbers, defending), own_cost(option, defending))
    return numbers_for(
        defending, own, min(own_cost(numbers, not defending) + own_cost(option, not defending), MAX_COST)
    )


@routine
def leaf_numbers(oracle: Oracle, own: int, other: int, kings: int, defending: bool) -> int:
    """`defending` says whether the mover is the defender."""
    level, moves, depth = oracle.levels, oracle.move_lists, 0
    while True:
        if must_capture(own, other, kings):
            level[_LEFT] = captures(own, other, kings, oracle.lookup.crowned_continues, moves)
            level[_NUMBERS] = _when_mover_loses(defending)
            level, moves, depth = level + _LEVEL_WORDS, moves + MOVE_LIST_WORDS, depth + 1
        else:
            numbers = _quiet_numbers(oracle, own, other, kings, defending)
            while True:
                if depth == 0:
                    return numbers
                parent, defending = level + -_LEVEL_WORDS, not defending
                numbers = parent[_NUMBERS] = _with_option(parent[_NUMBERS], numbers, defending)
                if parent[_LEFT] and not succeeds(numbers, defending):
                    break
                level, moves, depth = parent, moves + -MOVE_LIST_WORDS, depth - 1
        level[_LEFT - _LEVEL_WORDS] -= 1
        own, other, kings = successor(moves + -MOVE_LIST_WORDS, level[_LEFT - _LEVEL_WORDS])
        defending = not defending


@inline
def hasty_numbers(oracle: Oracle, position: tuple[int, int, int], defending: bool) -> int:
    """These may be open even in the tables: most such positions are never needed, and a block is slow to read."""
    oracle.lookup.mailbox.cached_only = oracle.may_guess
    numbers = leaf_numbers(oracle, position[0], position[1], position[2], defending)
    oracle.lookup.mailbox.cached_only = False
    return numbers
