"""The proof numbers of a position that has not been searched.

Captures are played out with cut-offs, as in a quiescence search. Each quiet position that they end in is settled
by the tables, or else priced by the cost network.
"""

from typing import NamedTuple

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.records import Record
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount
from dbgen.reading import FAILED, MAX_CAPTURES_IN_A_ROW, UNCACHED, Lookup, full_table, slice_id, stored_hold
from dbgen.rules.moves import MOVE_LIST_WORDS, can_move, captures, must_capture, successor
from solver.evaluation.costs import predicted_costs
from solver.evaluation.features import NOMINAL_TABLE_PIECES
from solver.evaluation.network import SCORE, Network, Weights, look_at, output
from solver.evaluation.weights import score_weights
from solver.search.coverage import Coverage
from solver.search.numbers import (
    HELD,
    LOOKUP_FAILED,
    NOT_IN_CACHE,
    UNKNOWN,
    WON,
    exp2,
    is_open,
    log2,
    numbers_for,
    open_numbers,
    own_cost,
    succeeds,
)

# The network's costs are taken at this share. Then a move that has not been tried looks better than one that has, so
# the search compares more moves, and finds smaller proofs in fewer nodes.
OPTIMISM = 0.8
# Beyond this score, a hasty search guesses rather than wait for a block.
_FOREGONE, _LIKELY_COST, _UNLIKELY_COST = 0.55, 1.0, 40.0


class Level(Record):
    """Of the capture search."""

    moves_left: int
    numbers: int


class Oracle(NamedTuple):
    """All that one thread knows of a position without searching it."""

    lookup: Lookup
    coverage: Coverage
    may_guess: bool  # where a block is not in the cache; the search then depends on what the cache holds
    may_price: bool  # else all open positions get the same numbers, at once
    cost_network: Network
    score_network: Network
    move_lists: Span
    levels: Level

    @classmethod
    def new(cls, lookup: Lookup, coverage: Coverage, weights: Weights, may_guess: bool = False) -> "Oracle":
        scratch = Span.zeros(MAX_CAPTURES_IN_A_ROW * MOVE_LIST_WORDS), Level.zeros(MAX_CAPTURES_IN_A_ROW)
        return cls(lookup, coverage, may_guess, True, Network.of(weights), Network.of(score_weights()), *scratch)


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
def known_numbers(oracle: Oracle, position: tuple[int, int, int], defending: bool) -> int:
    """HELD or WON by the rules or the tables, if the mover has no capture. Else a status."""
    own, other, kings = position
    if must_capture(own, other, kings):
        return UNKNOWN
    if not can_move(own, other, kings):
        return when_mover_loses(defending)
    if other == 0:
        return when_mover_loses(not defending)
    table, is_partial = table_for(oracle, position, defending)
    if table == 0:
        return UNKNOWN
    holds = stored_hold(oracle.lookup, table, position, defending or is_partial)
    if holds == FAILED:
        return LOOKUP_FAILED
    if holds == UNCACHED:
        return NOT_IN_CACHE
    return HELD if holds else UNKNOWN if is_partial else WON


@inline
def when_mover_loses(defending: bool) -> int:
    return WON if defending else HELD


@inline
def _quiet_numbers(oracle: Oracle, position: tuple[int, int, int], defending: bool) -> int:
    numbers = known_numbers(oracle, position, defending)
    if numbers == NOT_IN_CACHE:
        look_at(oracle.score_network, position[0], position[1], position[2], NOMINAL_TABLE_PIECES)
        expectation = output(oracle.score_network, SCORE) * (1 if defending else -1)
        if abs(expectation) > _FOREGONE:
            return numbers_for(expectation > 0, _LIKELY_COST, _UNLIKELY_COST)
        oracle.lookup.mailbox.cached_only = False
        numbers = known_numbers(oracle, position, defending)
        oracle.lookup.mailbox.cached_only = True
    if numbers != UNKNOWN:
        return numbers
    if not oracle.may_price:
        return open_numbers(_UNLIKELY_COST, _UNLIKELY_COST)
    tables = oracle.coverage.pieces, oracle.coverage.partial_pieces > 0
    hold, win = predicted_costs(oracle.cost_network, position, defending, tables)
    return open_numbers(OPTIMISM * hold, OPTIMISM * win)


@inline
def _with_option(numbers: int, option: int, defending: bool) -> int:
    """The mover's numbers, given one more move."""
    if succeeds(option, defending) or not is_open(numbers):
        return option
    if not is_open(option):
        return numbers
    opposing = log2(exp2(own_cost(numbers, not defending)) + exp2(own_cost(option, not defending)))
    return numbers_for(defending, min(own_cost(numbers, defending), own_cost(option, defending)), opposing)


@routine
def leaf_numbers(oracle: Oracle, position: tuple[int, int, int], defending: bool) -> int:
    """Or LOOKUP_FAILED. `defending` says whether the mover is the defender."""
    depth = 0
    while True:
        own, other, kings = position
        if must_capture(own, other, kings):
            level, moves = oracle.levels + depth, oracle.move_lists + depth * MOVE_LIST_WORDS
            level.moves_left = captures(own, other, kings, oracle.lookup.crowned_continues, moves)
            level.numbers = when_mover_loses(defending)
            depth += 1
        else:
            numbers = _quiet_numbers(oracle, position, defending)
            while True:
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


@inline
def hasty_numbers(oracle: Oracle, position: tuple[int, int, int], defending: bool) -> int:
    """These may be open even in the tables: most such positions are never needed, and a block is slow to read."""
    oracle.lookup.mailbox.cached_only = oracle.may_guess
    numbers = leaf_numbers(oracle, position, defending)
    oracle.lookup.mailbox.cached_only = False
    return numbers
