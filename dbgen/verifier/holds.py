"""One ply of a partial table, by the scalar move generator.

A position must hold just if the holder has a move that holds, or the attacker has none that does not. Holds that pass
are a closed set, so unlike a check of values, this one is a complete proof of them.
"""

from typing import NamedTuple

from dbgen.index.partial import MOST_HOLDER_KINGS, TableKey
from dbgen.index.ranks import kings_of, squares_of
from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount, turn
from dbgen.probing.holds import proved_hold
from dbgen.probing.lookup import (
    LOSS,
    MAX_CAPTURES_IN_A_ROW,
    MISSING,
    WIN,
    Level,
    Lookup,
    score,
    slice_id,
)
from dbgen.probing.reader import BlockCache
from dbgen.rules.moves import MOVE_LIST_WORDS, captures, must_capture, quiet_moves, successor
from dbgen.verifier.consistency import INCONSISTENT, Area, AreaChecker, Findings


class _Family(NamedTuple):
    """The partial tables over one base, with one thread's scratch."""

    base: int
    tables: Span  # by slice id
    levels: Level
    move_lists: Span


class HoldChecker(AreaChecker):
    """It counts what holds as a win, and the rest as a loss."""

    def __init__(self, blocks: BlockCache, key: TableKey) -> None:
        super().__init__(blocks.reader(), key.slice)
        tables = blocks.index_of(each for each in blocks.numbers if each.base == key.base)
        scratch = Level.zeros(MAX_CAPTURES_IN_A_ROW), Span.zeros(MAX_CAPTURES_IN_A_ROW * MOVE_LIST_WORDS)
        self._family = _Family(key.base, tables, *scratch)

    def _check_area(self, area: Area) -> int:
        return _check_holds(self._reader.lookup, self._family, area, self._moves, self._findings)


@inline
def _is_decided(family: _Family, own: int, other: int, kings: int, holder_moves: bool) -> bool:
    """Without playing on: by a table, by the promise or by the end of the game."""
    if own == 0 or popcount(own | other) <= family.base or not must_capture(own, other, kings):
        return True
    return not _keeps_promise(own, other, kings, holder_moves)


@inline
def _keeps_promise(own: int, other: int, kings: int, holder_moves: bool) -> bool:
    holder, attacker = (own, other) if holder_moves else (other, own)
    return popcount(holder) > popcount(attacker) and popcount(holder & kings) <= MOST_HOLDER_KINGS


@inline
def _look_up(lookup: Lookup, family: _Family, own: int, other: int, kings: int, holder_moves: bool) -> int:
    if own == 0:
        return int(not holder_moves)
    if popcount(own | other) <= family.base:
        found = score(lookup, own, other, kings)
        return found if found > WIN else int(found != (LOSS if holder_moves else WIN))
    if not _keeps_promise(own, other, kings, holder_moves):
        return 0
    table = family.tables[slice_id(own, other, kings)]
    if table == 0:
        lookup.mailbox.wanted = slice_id(own, other, kings)
        return MISSING
    return proved_hold(lookup, table, (own, other, kings))


@routine
def _holds(lookup: Lookup, family: _Family, position: tuple[int, int, int], holder_moves: bool) -> int:
    """1 or 0, with any captures played out; else MISSING or FAILED."""
    own, other, kings = position
    depth = 0
    while True:
        if not _is_decided(family, own, other, kings, holder_moves):
            moves = family.move_lists + depth * MOVE_LIST_WORDS
            (family.levels + depth).untried = captures(own, other, kings, lookup.crowned_continues, moves)
            depth += 1
        else:
            found = _look_up(lookup, family, own, other, kings, holder_moves)
            # A side stops at the first capture that suits it, and otherwise has the outcome of its last.
            while True:
                if depth == 0 or found > 1:
                    return found
                holder_moves = not holder_moves
                if found != holder_moves and (family.levels + (depth - 1)).untried:
                    break
                depth -= 1
        level = family.levels + (depth - 1)
        level.untried -= 1
        own, other, kings = successor(family.move_lists + (depth - 1) * MOVE_LIST_WORDS, level.untried)
        holder_moves = not holder_moves


@kernel
def _check_holds(lookup: Lookup, family: _Family, area: Area, moves: Span, findings: Findings) -> int:
    """As the check of values."""
    columns, width, rows, height = area
    for row in range(height):
        other, other_kings = turn(squares_of(rows[row])), turn(kings_of(rows[row]))
        for column in range(width):
            own, kings = squares_of(columns[column]), kings_of(columns[column]) | other_kings
            if own == 0 or other == 0 or own & other:
                continue
            holder_moves = popcount(own) > popcount(other)
            found = _holds(lookup, family, (own, other, kings), holder_moves)
            if found > 1:
                return found
            findings.wins += found
            findings.losses += 1 - found
            if must_capture(own, other, kings):
                continue
            outcome = int(not holder_moves)
            for index in range(quiet_moves(own, other, kings, moves)):
                outcome = _holds(lookup, family, successor(moves, index), not holder_moves)
                if outcome > 1:
                    return outcome
                if outcome == holder_moves:
                    break
            if outcome != found:
                findings.own, findings.other, findings.kings = own, other, kings
                return INCONSISTENT
            findings.stored += 1
    return 0
