"""Finds a prover's moves in a book, which keeps only positions. It uses the checker's own move generator.

The prover is the defender in a hold, and the attacker in a win. A *cost* estimates how much a line adds to the
positions that a walk has met: 0 if it ends in those, or in the tables.
"""

from typing import NamedTuple

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.records import Record
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount
from dbgen.reading import FAILED, MAX_CAPTURES_IN_A_ROW, UNCACHED, Lookup
from solver.book.entries import ABSENT, Masks, rank_of, worth_of
from solver.book.index import Index, find, hash_of, warm
from solver.certificate.leaves import Leaves, full_table_for, leaf_of, partial_table_for, verdict_on
from solver.certificate.positions import PositionTable, packed, place_of
from solver.certificate.rules import LIST_WORDS, MOST_MOVES, entry, has_capture, has_step, list_captures, list_moves

# Beside costs. The greater of two is the worse for the prover.
UNSUPPORTED, LOOKUP_FAILED, GOES_ON = 1 << 40, 1 << 60, -1
ANY_RANK = 1 << 20
NO_CHOICE = -1

_TRIED = -(1 << 40)
# Move lists: of the attacker, of the defender, of unfinished jumps, and then of each capture in a row.
_ATTACKS, _DEFENCES, _UNFINISHED, _CAPTURES = range(0, 4 * LIST_WORDS, LIST_WORDS)


class Level(Record):
    """Of the capture search."""

    moves_left: int
    cost: int


class Aim(Record):
    holding: bool
    enough: int  # the first move that costs no more is taken
    has_preferences: bool  # for the next defence
    last_defence: int  # the defender's pieces after it


class Adviser(NamedTuple):
    """For one thread."""

    lookup: Lookup
    leaves: Leaves
    book: Index
    newer: Index  # entries that count beside the book's
    met: PositionTable
    aim: Aim
    preferences: Span  # for each successor; the highest is tried first
    levels: Level
    lists: Span

    @classmethod
    def new(cls, lookup: Lookup, leaves: Leaves, book: Index) -> "Adviser":
        lists = Span.zeros(_CAPTURES + MAX_CAPTURES_IN_A_ROW * LIST_WORDS, sparse=True)
        scratch = Aim.zeros(), Span.zeros(MOST_MOVES), Level.zeros(MAX_CAPTURES_IN_A_ROW), lists
        return cls(lookup, leaves, book, Index.holding(0), PositionTable.holding(0), *scratch)


@inline
def note_in(adviser: Adviser, position: Masks) -> int:
    """If the book has it with the adviser's goal, and else ABSENT."""
    note = find(adviser.newer, position) if adviser.newer.filling.entries else ABSENT
    if note == ABSENT:
        note = find(adviser.book, position)
    return note if (rank_of(note) == 0) == adviser.aim.holding else ABSENT


@routine
def leaf_cost(adviser: Adviser, position: Masks, prover_moves: bool) -> int:
    """By the rules or the tables, for a position without a capture; else GOES_ON."""
    holding = adviser.aim.holding
    if position[1] == 0 or not has_step(position):
        return 0 if prover_moves == (position[1] == 0) else UNSUPPORTED
    full = full_table_for(adviser.leaves, position)
    table = full if full or not holding else partial_table_for(adviser.leaves, position, prover_moves)
    if table == 0:
        return GOES_ON
    leaf = leaf_of(adviser.lookup, table, position, prover_moves == holding or not full, holding)
    verdict = verdict_on(adviser.lookup, leaf)
    if verdict == FAILED:
        return LOOKUP_FAILED
    return 0 if verdict == 1 else UNSUPPORTED if full and verdict != UNCACHED else GOES_ON


@inline
def _booked_cost(adviser: Adviser, position: Masks) -> int:
    """Of a position in which the attacker moves."""
    note, holding = note_in(adviser, position), adviser.aim.holding
    if (holding or note != ABSENT) and place_of(adviser.met, *packed(position, not holding))[0]:
        return 0
    return UNSUPPORTED if note == ABSENT else 1 << worth_of(note)


@routine
def played_out_cost(adviser: Adviser, position: Masks, prover_moves: bool) -> int:
    """With the captures played out, as far as the tables or the book."""
    depth, holding, unfinished = 0, adviser.aim.holding, adviser.lists + _UNFINISHED
    while True:
        is_quiet = not has_capture(position)
        cost = leaf_cost(adviser, position, prover_moves) if is_quiet else GOES_ON
        if cost == GOES_ON:
            cost = UNSUPPORTED if prover_moves == holding else _booked_cost(adviser, position)
        if cost == UNSUPPORTED and not is_quiet:
            level, found = adviser.levels + depth, adviser.lists + (_CAPTURES + depth * LIST_WORDS)
            own, other, kings = position
            level.moves_left = list_captures(own, other, kings, adviser.lookup.crowned_continues, found, unfinished)
            level.cost, depth, cost = UNSUPPORTED if prover_moves else 0, depth + 1, GOES_ON
        while cost != GOES_ON:
            if depth == 0 or cost == LOOKUP_FAILED:
                return cost
            level, prover_moves = adviser.levels + (depth - 1), not prover_moves
            cost = level.cost = min(level.cost, cost) if prover_moves else min(level.cost + cost, UNSUPPORTED)
            if level.moves_left and (cost > adviser.aim.enough if prover_moves else cost < UNSUPPORTED):
                break
            depth -= 1
        level = adviser.levels + (depth - 1)
        level.moves_left -= 1
        position = entry(adviser.lists + (_CAPTURES + (depth - 1) * LIST_WORDS), level.moves_left)
        prover_moves = not prover_moves


@inline
def _successors(adviser: Adviser, position: Masks, found: Span) -> int:
    return list_moves(position, adviser.lookup.crowned_continues, found, adviser.lists + _UNFINISHED)


@routine
def best_defence(adviser: Adviser, position: Masks) -> tuple[int, int]:
    """In a hold: the cost and the index of the successor. The position is no leaf."""
    found, aim, preferences = adviser.lists + _DEFENCES, adviser.aim, adviser.preferences
    count = _successors(adviser, position, found)
    for index in range(count):
        child = entry(found, index)
        warm(adviser.book, hash_of(child))
        if not aim.has_preferences:
            preferences[index] = 2 * (child[1] == aim.last_defence) - has_capture(child)
    least, choice = UNSUPPORTED, NO_CHOICE
    for _ in range(count):
        best = 0
        for index in range(1, count):
            best = index if preferences[index] > preferences[best] else best
        preferences[best], cost = _TRIED, played_out_cost(adviser, entry(found, best), False)
        if cost < least or cost == LOOKUP_FAILED:
            least, choice = cost, best
        if cost <= aim.enough or cost == LOOKUP_FAILED:
            aim.last_defence = entry(found, best)[1]
            break
    return least, choice


@routine
def all_defences(adviser: Adviser, position: Masks, pieces: int, rank: int) -> int:
    """In a win: the cost of every move. Quiet positions that still have so many pieces must be below the rank."""
    found, total = adviser.lists + _DEFENCES, 0
    for index in range(_successors(adviser, position, found)):
        child = entry(found, index)
        may_return = popcount(child[0] | child[1]) == pieces and not has_capture(child)
        if may_return and leaf_cost(adviser, child, True) == GOES_ON and rank_of(note_in(adviser, child)) >= rank:
            return UNSUPPORTED
        cost = played_out_cost(adviser, child, True)
        if cost >= UNSUPPORTED:
            return cost
        total += cost
    return total


@inline
def defence_cost(adviser: Adviser, position: Masks, pieces: int, rank: int) -> int:
    """Of a position in which the defender moves. The rest is as for `all_defences`."""
    holding = adviser.aim.holding
    cost = GOES_ON if has_capture(position) else leaf_cost(adviser, position, holding)
    if cost != GOES_ON:
        return cost
    return best_defence(adviser, position)[0] if holding else all_defences(adviser, position, pieces, rank)


@routine
def best_attack(adviser: Adviser, position: Masks, rank: int) -> tuple[int, int]:
    """In a win of this rank: the cost and the index of the successor. The position is no leaf."""
    found, least, choice = adviser.lists + _ATTACKS, UNSUPPORTED, NO_CHOICE
    for index in range(_successors(adviser, position, found)):
        cost = defence_cost(adviser, entry(found, index), popcount(position[0] | position[1]), rank)
        if cost < least or cost == LOOKUP_FAILED:
            least, choice = cost, index
        if cost <= adviser.aim.enough or cost == LOOKUP_FAILED:
            break
    return least, choice


@inline
def best_move(adviser: Adviser, position: Masks) -> tuple[int, int]:
    """The prover's, with its cost."""
    if adviser.aim.holding:
        return best_defence(adviser, position)
    rank = rank_of(note_in(adviser, position))
    return best_attack(adviser, position, rank if rank else ANY_RANK)
