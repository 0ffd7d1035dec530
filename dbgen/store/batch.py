"""Scores for arrays of positions."""

import numpy as np

from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount, turn
from dbgen.rules.board import KING_ROW, MAX_PER_SIDE
from dbgen.rules.moves import MAX_MOVES, captures, must_capture, successor
from dbgen.store.lookup import (
    FAILED,
    MISSING,
    UNCACHED,
    WIN,
    Lookup,
    full_table,
    score,
    slice_id,
    warm_block,
    warm_cell,
)
from dbgen.store.reader import Reader

IMPOSSIBLE = 5
# Positions that are sorted together, and that one call may decode blocks for before Ctrl-C is heard.
_SORTED_TOGETHER, _DECODED_IN_A_CALL = 1 << 21, 1 << 13
_GROUP = 16

Arrays = tuple[Span, Span, Span, Span]


def score_arrays(
    reader: Reader, black: np.ndarray, white: np.ndarray, kings: np.ndarray, black_to_move: np.ndarray
) -> np.ndarray:
    """int8 scores, MISSING or IMPOSSIBLE, for flat uint32 masks and bools.

    A position counts as covered only if its own slice has a table, whatever its captures lead to.
    """
    scores = np.empty(len(black), np.int8)
    for start in range(0, len(black), _SORTED_TOGETHER):
        part = slice(start, start + _SORTED_TOGETHER)
        arrays = Span(black[part]), Span(white[part]), Span(kings[part]), Span(black_to_move[part].view(np.uint8))
        _score_part(reader, arrays, scores[part])
    return scores


def _score_part(reader: Reader, arrays: Arrays, scores: np.ndarray) -> None:
    """First all that the cache can answer; then the rest in block order, so that each block is decoded once."""
    answers, order, wanted = Span(scores.view(np.uint8)), np.arange(len(scores)), np.empty(len(scores), np.int64)
    group = Span(np.empty((4 + 2 * MAX_MOVES) * _GROUP, np.int64))
    _score(reader.lookup, arrays, Span(order), len(order), True, group, answers, Span(wanted))
    order = np.flatnonzero(scores == UNCACHED)
    order = order[np.argsort(wanted[order])]
    for start in range(0, len(order), _DECODED_IN_A_CALL):
        indices = order[start : start + _DECODED_IN_A_CALL]
        if not _score(reader.lookup, arrays, Span(indices), len(indices), False, group, answers, Span(wanted)):
            raise reader.failure()


@inline
def _in_movers_frame(arrays: Arrays, index: int) -> tuple[int, int, int]:
    black, white, kings = arrays[0][index], arrays[1][index], arrays[2][index]
    keep = -1 if arrays[3][index] else 0
    return black & keep | turn(white) & ~keep, white & keep | turn(black) & ~keep, kings & keep | turn(kings) & ~keep


@inline
def _is_possible(own: int, other: int, kings: int) -> bool:
    misplaced = own & other | kings & ~(own | other) | (own & KING_ROW | other & turn(KING_ROW)) & ~kings
    return misplaced == 0 and own | other != 0 and max(popcount(own), popcount(other)) <= MAX_PER_SIDE


@kernel
def _score(
    lookup: Lookup, arrays: Arrays, order: Span, count: int, cached_only: bool, group: Span, scores: Span, wanted: Span
) -> bool:
    """False if a lookup FAILED. A whole group is prepared before any of it is read, so its waits for memory overlap."""
    lookup.mailbox.cached_only = cached_only
    for first in range(0, count, _GROUP):
        size, cells, cell_count = min(_GROUP, count - first), group + 4 * _GROUP, 0
        for at in range(size):
            own, other, kings = _in_movers_frame(arrays, order[first + at])
            cell_count += _prepare(lookup, own, other, kings, group + 4 * at, cells + 2 * cell_count)
        for at in range(cell_count):
            warm_cell(lookup, cells[2 * at], cells[2 * at + 1])
        for at in range(size):
            own, other, kings, sign = group[4 * at], group[4 * at + 1], group[4 * at + 2], group[4 * at + 3]
            if abs(sign) == 1:
                found = score(lookup, own, other, kings)
                found = found * sign if found <= WIN else found
            else:
                found = sign
                lookup.mailbox.wanted = slice_id(own, other, kings)
            if found == FAILED:
                return False
            scores[order[first + at]], wanted[order[first + at]] = found, lookup.mailbox.wanted
    lookup.mailbox.cached_only = False
    return True


@inline
def _prepare(lookup: Lookup, own: int, other: int, kings: int, prepared: Span, cells: Span) -> int:
    """Leave the position after any captures that offer no choice, then the sign of its score, or why it has none.

    Returns how many pairs of a block and a cell it has listed as likely to be read.
    """
    sign, moves, listed = 1, lookup.move_lists, 0
    if not _is_possible(own, other, kings):
        sign = IMPOSSIBLE
    elif own and other and not full_table(lookup, own, other, kings):
        sign = MISSING
    else:
        count = 0
        while count == 0 and must_capture(own, other, kings):
            count = captures(own, other, kings, lookup.crowned_continues, moves)
            if count == 1:
                (own, other, kings), sign, count = successor(moves, 0), -sign, 0
        listed = max(count, 1)
        for index in range(listed):
            ahead = successor(moves, index) if count else (own, other, kings)
            cells[2 * index], cells[2 * index + 1] = warm_block(lookup, ahead[0], ahead[1], ahead[2])
    prepared[0], prepared[1], prepared[2], prepared[3] = own, other, kings, sign
    return listed
