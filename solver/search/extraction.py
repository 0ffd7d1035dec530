"""Draws a strategy from the transposition table, in the order of a certificate, and reopens what is not supported.

This makes soundness a property of the result: it keeps exact positions, not keys.
"""

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.shared import atomic_load, prefetch
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount, turn
from dbgen.rules.moves import can_move, successor, successors
from solver.search.extracted import (
    CHOICE_SHIFT,
    NO_PARENT,
    Extraction,
    is_full,
    is_used,
    place_of,
    read,
    warm_place,
    write,
)
from solver.search.leaves import Oracle, known_numbers, leaf_numbers, table_for
from solver.search.numbers import HELD, LOOKUP_FAILED, UNKNOWN, is_settled, is_won, open_numbers, succeeds
from solver.search.transpositions import (
    ABSENT,
    Transpositions,
    bucket_of,
    effort_at,
    find,
    key_of,
    numbers_at,
    overwrite,
    recall,
)

# Outcomes, beside LOOKUP_FAILED. After the last two, an extraction can go on.
COMPLETE, UNSUPPORTED, STOPPED, OUT_OF_ROOM, GAP = range(5)

_NO_MOVE = -2
_TRIVIAL_EFFORT = 8


@routine
def _sorted_successors(position: tuple[int, int, int], crowned_continues: bool, moves: Span) -> int:
    """Ascending, with no position twice."""
    count = 0
    for index in range(successors(position[0], position[1], position[2], crowned_continues, moves)):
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
def _numbers(oracle: Oracle, table: Transpositions, position: tuple[int, int, int], defending: bool) -> int:
    numbers = recall(table, key_of(position, defending))
    return numbers if is_settled(numbers) else leaf_numbers(oracle, position, defending)


@inline
def _supports(found: Extraction, numbers: int, child_numbers: int, reversible: bool) -> bool:
    """In a win, ranks must fall wherever play could come round again."""
    return succeeds(child_numbers, found.holding) and (found.holding or not reversible or child_numbers < numbers)


@inline
def _is_reversible(position: tuple[int, int, int], child: tuple[int, int, int]) -> bool:
    own, other, kings = position
    return popcount(own | other) == popcount(child[0] | child[1]) and turn(child[1] & ~child[2]) == (own & ~kings)


@inline
def _choose(
    oracle: Oracle, table: Transpositions, found: Extraction, position: tuple[int, int, int], numbers: int, count: int
) -> int:
    """The prover's move that adds least to the certificate; or _NO_MOVE or LOOKUP_FAILED."""
    for index in range(count):
        prefetch(bucket_of(table, key_of(successor(found.moves, index), not found.holding)))
        warm_place(found, successor(found.moves, index), False)
    for index in range(count if found.holding else 0):
        if is_used(found.entries + place_of(found, successor(found.moves, index), False)):
            return index
    best, least = _NO_MOVE, 1 << 62
    for index in range(count):
        child = successor(found.moves, index)
        place = find(table, key_of(child, not found.holding))
        is_cheaper = place != ABSENT and effort_at(table, place) < least
        if is_cheaper and _supports(found, numbers, numbers_at(table, place), _is_reversible(position, child)):
            best, least = index, effort_at(table, place)
    # Leaves cost lookups, so they come last unless the best so far was dear.
    for index in range(count if least > _TRIVIAL_EFFORT else 0):
        child = successor(found.moves, index)
        child_numbers = leaf_numbers(oracle, child, not found.holding)
        if child_numbers == LOOKUP_FAILED:
            return LOOKUP_FAILED
        if _supports(found, numbers, child_numbers, _is_reversible(position, child)):
            return index
    return best


@inline
def _reopen_position(table: Transpositions, found: Extraction, position: tuple[int, int, int], defending: bool) -> None:
    known = find(table, key_of(position, defending))
    if known != ABSENT:
        numbers, lowest = numbers_at(table, known), found.progress.lowest_reopened
        if is_won(numbers) and (lowest == 0 or numbers < lowest):
            found.progress.lowest_reopened = numbers
        reopened = open_numbers(0.0, 30.0) if found.holding else open_numbers(30.0, 0.0)
        overwrite(table, known, reopened, effort_at(table, known))


@routine
def _reopen(table: Transpositions, found: Extraction, place: int) -> None:
    """The position, and the line that led to it, so that the search goes straight there."""
    found.progress.is_unsupported = True
    while place != NO_PARENT:
        entry = found.entries + place
        position, prover_moves = read(entry)
        _reopen_position(table, found, position, prover_moves == found.holding)
        place, entry.parent = entry.parent, NO_PARENT


@routine
def extract_strategy(oracle: Oracle, table: Transpositions, found: Extraction, stop: Span) -> int:
    """Go on with an extraction. It is a proof only if this returns COMPLETE.

    A GAP is a position of a hold for which the table has no move, most likely because it has evicted the entry. It is
    the `next_position`, and the search should settle it before the extraction goes on.
    """
    progress = found.progress
    while progress.height:
        if atomic_load(stop):
            return STOPPED
        if is_full(found):
            return OUT_OF_ROOM
        progress.height -= 1
        outcome = _visit(oracle, table, found)
        progress.is_at_gap = outcome == GAP
        if outcome != COMPLETE:
            progress.height += 1
            return outcome
    return UNSUPPORTED if progress.is_unsupported else COMPLETE


@inline
def _visit(oracle: Oracle, table: Transpositions, found: Extraction) -> int:
    """The position just taken from the stack. COMPLETE, GAP or LOOKUP_FAILED."""
    progress, top = found.progress, found.stack + found.progress.height
    (position, prover_moves), parent = read(top), top.parent
    defending = prover_moves == found.holding
    known = known_numbers(oracle, position, defending)
    if known == LOOKUP_FAILED:
        return known
    if known != UNKNOWN:
        found.tables[table_for(oracle, position, defending)[0]] |= position[1] != 0 and can_move(*position)
        if not succeeds(known, found.holding):
            _reopen(table, found, parent)
        return COMPLETE
    place = place_of(found, position, prover_moves)
    entry = found.entries + place
    if is_used(entry):
        return COMPLETE

    # A win needs its ranks. A hold needs the table only to choose, and is supported if all its lines end well.
    numbers = HELD if found.holding else _numbers(oracle, table, position, defending)
    first, end = 0, _sorted_successors(position, oracle.lookup.crowned_continues, found.moves)
    supported = succeeds(numbers, found.holding)
    has_choice = supported and prover_moves and end > 1
    if has_choice:
        first = _choose(oracle, table, found, position, numbers, end)
        supported, end = first >= 0, first + 1
    if numbers == LOOKUP_FAILED or first == LOOKUP_FAILED:
        return LOOKUP_FAILED
    if found.holding and not (supported or progress.is_at_gap or progress.is_unsupported):
        _reopen_position(table, found, position, defending)
        return GAP

    write(entry, position, prover_moves, parent)
    progress.positions += 1
    if has_choice and supported:
        entry.tag |= first << CHOICE_SHIFT
        found.choices[progress.choices] = first
        progress.choices += 1
    for index in range(end - 1, first - 1, -1) if supported else range(0, 0, -1):
        child = successor(found.moves, index)
        if not found.holding and _is_reversible(position, child):
            child_numbers = _numbers(oracle, table, child, not defending)
            if child_numbers == LOOKUP_FAILED:
                return child_numbers
            supported &= _supports(found, numbers, child_numbers, True)
        write(found.stack + progress.height, child, not prover_moves, place)
        warm_place(found, child, not prover_moves)
        progress.height += 1
    if not supported:
        _reopen(table, found, place)
    return COMPLETE


@kernel
def reopen_all(table: Transpositions, found: Extraction) -> None:
    """An extraction reopens only the lines that it took, and other lines may lead to the same gap."""
    for place in range(found.places):
        if is_used(found.entries + place):
            _reopen(table, found, place)


@kernel
def main_successor(
    table: Transpositions,
    found: Extraction,
    position: tuple[int, int, int],
    prover_moves: bool,
    crowned_continues: bool,
) -> tuple[int, int, int]:
    """After the prover's move, or the reply that took longest to answer; zeros where the strategy ends."""
    entry = found.entries + place_of(found, position, prover_moves)
    if not is_used(entry):
        return 0, 0, 0
    count = _sorted_successors(position, crowned_continues, found.moves)
    best, most = entry.tag >> CHOICE_SHIFT, 0
    for index in range(0 if prover_moves else count):
        place = find(table, key_of(successor(found.moves, index), found.holding))
        if place != ABSENT and effort_at(table, place) > most:
            best, most = index, effort_at(table, place)
    return successor(found.moves, best)
