"""Sorts the cells of a block: which are positions, and in which of those one side has no capture.

A strip's *sieve* has an *entry* for each square, and each set of the landing squares there that the row side leaves
free. It is a pair of vectors: the columns that cannot stand beside a piece on that square, and those along with the
columns in which there is such a capture. A row is the OR of one entry for each of its pieces.
"""

from typing import NamedTuple

import numpy as np

from dbgen.index.columns import CROWNED, OCCUPIED, REAL, occupying
from dbgen.index.ranks import squares_of
from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.simd.pairs import (
    PAIR_RUNS,
    Pair,
    first_vector,
    in_every_word,
    load_pair,
    pair_of,
    second_vector,
    store_pair,
)
from dbgen.kernel.simd.vectors import VECTOR_RUNS, first_word, load, repeat
from dbgen.kernel.spans import Span
from dbgen.kernel.words import extract, lowest_bit, without_lowest
from dbgen.rules.board import JUMP, STEP

# Whose captures a sieve finds.
BY_COLUMNS, BY_ROWS = 0, 1
_ROWS_AT_ONCE = 4
# The entry of a row that is no placement.
_NOTHING = 0


class _Jump(NamedTuple):
    landing: int
    needed: int  # the place among a strip's masks of the columns that have the jumper, or the victim


def _jumps(side: int, square: int) -> list[_Jump]:
    """Over a piece of the row on this square, or by it. Column men move down."""
    steps = STEP[square]
    if side == BY_ROWS:
        paths = zip(steps, JUMP[square], strict=True)
        return sorted(_Jump(landing, OCCUPIED + over * VECTOR_RUNS) for over, landing in paths if landing >= 0)
    jumpers = ((OCCUPIED if way >= 2 else CROWNED) + steps[3 - way] * VECTOR_RUNS for way in range(4))
    return sorted(map(_Jump, steps, jumpers)) if min(steps) >= 0 else []


def _recipe(side: int) -> tuple[list[tuple[int, int, int]], list[tuple[int, int, int, int]]]:
    """How each piece finds its entry; and each entry that has a landing, as an earlier one with a jump added."""
    men, kings, steps, first = [], [], [], PAIR_RUNS
    for square in range(32):
        jumps = _jumps(side, square)
        landings = sum(1 << jump.landing for jump in jumps)
        behind = landings & ((1 << square) - 1) if side == BY_ROWS else 0
        men.append((first, landings ^ behind, PAIR_RUNS << behind.bit_count()))
        kings.append((first, landings, PAIR_RUNS))
        for subset in range(1, 1 << len(jumps)):
            last, entry = subset.bit_length() - 1, first + subset * PAIR_RUNS
            steps.append((subset, (entry, entry - (PAIR_RUNS << last), *jumps[last])))
        first += PAIR_RUNS << len(jumps)
    return men + kings, [step for _, step in sorted(steps)]


_RECIPES = _recipe(BY_COLUMNS), _recipe(BY_ROWS)
# [side, bit of a placement]: its square's first entry, its landings, and the distance between its entries.
_FIRST_ENTRIES, _LANDINGS, _PITCHES = np.array([pieces for pieces, _ in _RECIPES]).transpose(2, 0, 1).copy()
_STEPS = np.array([step for _, steps in _RECIPES for step in steps], np.int16)
_FIRST_STEPS = np.cumsum([0, *(len(steps) for _, steps in _RECIPES)])
SIEVE_RUNS = int(max(_FIRST_ENTRIES.max(), _STEPS[:, 0].max())) + PAIR_RUNS


class Rows(NamedTuple):
    """Of one block, or from it on."""

    entries: Span  # [four rows][piece][row]
    pieces: int
    height: int


@inline
def rows_from(rows: Rows, row: int) -> Rows:
    return Rows(rows.entries + row * rows.pieces, rows.pieces, rows.height)


@kernel
def list_entries(side: int, placements: Span, count: int, rows: Rows) -> None:
    for row in range(count):
        placement, entries = placements[row], rows.entries + ((row & -_ROWS_AT_ONCE) * rows.pieces + (row & 3))
        squares = squares_of(placement)
        for at in range(0, rows.pieces * _ROWS_AT_ONCE, _ROWS_AT_ONCE):
            piece, placement = lowest_bit(placement), without_lowest(placement)
            entries[at] = (
                _FIRST_ENTRIES[side, piece] + extract(~squares, _LANDINGS[side, piece]) * _PITCHES[side, piece]
            )
        entries[0] = entries[0] if squares else _NOTHING


@routine
def fill_sieve(side: int, masks: Span, sieve: Span) -> None:
    store_pair(sieve + _NOTHING, in_every_word(-1))
    for square in range(32):
        taken = occupying(masks, square) | ~load(masks + REAL)
        store_pair(sieve + _FIRST_ENTRIES[side, square], pair_of(taken, taken))
    for step in range(_FIRST_STEPS[side], _FIRST_STEPS[side + 1]):
        captures = load(masks + _STEPS[step, 3]) & ~occupying(masks, _STEPS[step, 2])
        store_pair(sieve + _STEPS[step, 0], load_pair(sieve + _STEPS[step, 1]) | pair_of(repeat(0), captures))


@inline
def _store_two(legal: Span, quiet: Span, width: int, ruled_out: Pair, next_ruled_out: Pair) -> None:
    if width == 1:
        legal[0], legal[1] = ~first_word(first_vector(ruled_out)), ~first_word(first_vector(next_ruled_out))
        quiet[0], quiet[1] = ~first_word(second_vector(ruled_out)), ~first_word(second_vector(next_ruled_out))
    else:
        store_pair(legal, ~pair_of(first_vector(ruled_out), first_vector(next_ruled_out)))
        store_pair(quiet, ~pair_of(second_vector(ruled_out), second_vector(next_ruled_out)))


@routine
def sift(sieve: Span, rows: Rows, width: int, legal: Span, quiet: Span) -> None:
    """Fill two blocks: with the positions, and with those of them that have no capture."""
    entries = rows.entries
    for at in range(0, rows.height * width, _ROWS_AT_ONCE * width):
        first = second = third = fourth = in_every_word(0)
        for _ in range(rows.pieces):
            first, second = first | load_pair(sieve + entries[0]), second | load_pair(sieve + entries[1])
            third, fourth = third | load_pair(sieve + entries[2]), fourth | load_pair(sieve + entries[3])
            entries += _ROWS_AT_ONCE
        _store_two(legal + at, quiet + at, width, first, second)
        _store_two(legal + (at + 2 * width), quiet + (at + 2 * width), width, third, fourth)
