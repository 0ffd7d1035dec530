"""Values the captures of a row side that is one piece, with the same result as `captures.py`.

A batch would be a single row, so here the bits of a column's word are the 32 squares on which the piece may stand, and
each window is valued once, after those that it leads to. A jump reflects the piece in its victim's square, which
reverses the order of the squares and shifts them. So windows with an odd number of victims keep their squares in
reverse order, and carrying back is only a shift.
"""

from typing import NamedTuple

import numpy as np

from dbgen.index.columns import occupying
from dbgen.index.material import STRIP
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.simd.blocks import load_row, vectors_to_words, words_to_vectors
from dbgen.kernel.simd.vectors import VECTOR_RUNS, Vector, load, repeat, store
from dbgen.kernel.spans import Span
from dbgen.kernel.words import turn
from dbgen.retro.carry import WINS_BIT, Carried, carry_back, in_both_planes
from dbgen.retro.jumps import jumpable
from dbgen.retro.patch import Planes
from dbgen.retro.reach import MAX_VICTIMS
from dbgen.retro.side import Side
from dbgen.retro.sources import source_tile
from dbgen.retro.windows import Window, Windows, described_strips, has_one_piece, link_number, locate_strip, masks_of
from dbgen.rules.board import MEN_SQUARES
from dbgen.rules.moves import JUMPS, STEPS

_MOST_VICTIMS_OF_A_MAN = 3
_ROWS = 32
_STAGED_WINS = WINS_BIT * VECTOR_RUNS


class _Scratch(NamedTuple):
    columns: Span  # bit-sliced, for every described strip
    staged: Span  # those of one strip, as a vector for each square and plane


def seed_lone_captures(side: Side, windows: Windows, tile: Planes, arena: Arena) -> None:
    """For a king, or for a man whose move ends when it is crowned."""
    columns = arena.take(described_strips(windows.table) * STRIP)
    columns.array[:] = 0
    _seed_lone_captures(side, windows, tile, _Scratch(columns, arena.take(2 * _STAGED_WINS, np.uint32)))


@kernel
def _seed_lone_captures(side: Side, windows: Windows, tile: Planes, scratch: _Scratch) -> None:
    directions, most_victims = (4, MAX_VICTIMS) if side.shape.kings else (2, _MOST_VICTIMS_OF_A_MAN)
    for number in range(windows.total - 1, -1, -1):
        window = windows.table + number
        if window.victims > most_victims:
            continue
        if window.victims < most_victims:
            _carry_jumps(windows, number, directions, scratch.columns)
        # A shared strip is finished with the earliest window that has it, when all have carried into it.
        for strip in range(window.shared_strips, window.strips):
            columns, masks = _columns_of(window, scratch.columns) + strip * STRIP, masks_of(windows, window, strip)
            words_to_vectors(columns, scratch.staged)
            if number:
                _add_ends(side, window, strip, masks, directions, scratch.staged)
                vectors_to_words(scratch.staged, columns)
            else:
                first = strip * _ROWS * VECTOR_RUNS
                for at in range(0, _ROWS * VECTOR_RUNS, VECTOR_RUNS):
                    # In this order, as the two are one where tiles have one plane.
                    store(tile.lost + (first + at), load(scratch.staged + (_STAGED_WINS + at)))
                    store(tile.not_won + (first + at), load(scratch.staged + at))


@inline
def _columns_of(window: Window, columns: Span) -> Span:
    return columns + window.first_described * STRIP


@inline
def _carry_jumps(windows: Windows, number: int, directions: int, columns: Span) -> None:
    """Give a window's columns the best of every jump, whether or not the piece could stand where it starts."""
    window = windows.table + number
    for victim in range(32):
        for is_king in range(2):
            link = windows.links + link_number(number, victim, is_king)
            if link.smaller:
                landings = 0
                for direction in range(directions):
                    landings |= 1 << STEPS[victim, direction]
                # The start and the landing of every jump over a square have the same sum.
                shift = STEPS[victim, 0] + STEPS[victim, 3] - 31
                bits, shift = (landings, -shift) if window.victims & 1 else (turn(landings), shift)
                carried = Carried(in_both_planes(bits), max(shift, 0), max(-shift, 0))
                source = _columns_of(windows.table + link.smaller, columns)
                carry_back(windows, window, link, source, _columns_of(window, columns), carried)


@inline
def _can_jump(masks: Span, square: int, directions: int) -> Vector:
    columns = repeat(0)
    for direction in range(directions):
        if JUMPS[square, direction] >= 0:
            columns |= jumpable(masks, square, direction)
    return columns


@inline
def _add_ends(side: Side, window: Window, strip: int, masks: Span, directions: int, staged: Span) -> None:
    """Where the piece cannot jump on, a finished tile has the value. Taking from the holder keeps its promise."""
    sources, is_last = side.sources, has_one_piece(window)
    column_key, in_tile, tile_strips = locate_strip(window, strip)
    width = 1 if is_last else VECTOR_RUNS
    for square in range(32):
        row_key = sources.first_crowned_key if side.shape.men and square >= MEN_SQUARES else 0
        ends = source_tile(sources, row_key, column_key) + (in_tile * _ROWS + square) * width
        wins = holds = load_row(ends, width)
        if sources.two_planes:
            holds = load_row(ends + tile_strips * _ROWS * width, width)
        jumps, free = _can_jump(masks, square, directions), ~occupying(masks, square)
        last_jumps = jumps & repeat(-1 if is_last else 0)
        onward = staged + (31 - square if window.victims & 1 else square) * VECTOR_RUNS
        store(onward, ((load(onward) | last_jumps) & free) | (holds & ~jumps))
        wins = ((load(onward + _STAGED_WINS) | last_jumps) & free) | (wins & ~jumps)
        store(onward + _STAGED_WINS, wins & repeat(-1 if sources.two_planes else 0))
