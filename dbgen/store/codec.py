"""One block, between its two bit planes and the words that zstd compresses.

Only *stored* cells are kept: positions in which the mover has no capture. A block's *code* has a bit for each
value that occurs among them, so a block with one value needs nothing more, and one with two needs one plane.
"""

from typing import NamedTuple

import numpy as np

from dbgen.index.columns import CROWNED, MASK_RUNS, REAL, describe_strip, occupying
from dbgen.index.ranks import list_placements, squares_of
from dbgen.kernel.blocks import BLOCK_RUNS, store_row
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.spans import Span, load_word, store_word
from dbgen.kernel.vectors import VECTOR_RUNS, load, repeat, store
from dbgen.kernel.words import deposit, extract, lowest_bit, popcount, shift_down
from dbgen.rules.board import STEP
from dbgen.rules.moves import STEPS

HAS_WIN, HAS_DRAW, HAS_LOSS = 1, 2, 4
MAX_PACKED_WORDS = BLOCK_RUNS

# The four neighbours of each square that can be jumped. In ascending order they lie in directions 2, 3, 0, 1.
_NEIGHBOURS = np.array(
    [sum(1 << step for step in STEP[square]) if min(STEP[square]) >= 0 else 0 for square in range(32)], np.int64
)


class Frame(NamedTuple):
    """Scratch that says which cells of one block are stored."""

    columns: Span  # placements
    rows: Span  # placements
    masks: Span
    ruled_out: Span  # [square][own neighbours]: the columns that a row with a piece there does not store
    stored: Span  # a block

    @classmethod
    def new(cls) -> "Frame":
        runs = (Span.zeros(count, np.uint32) for count in (MASK_RUNS, 32 * 16 * VECTOR_RUNS, BLOCK_RUNS))
        return cls(Span.zeros(256), Span.zeros(256), *runs)


@inline
def strip_of(pieces: int) -> int:
    return 32 if pieces == 1 else 256


@routine
def set_columns(frame: Frame, men: int, kings: int, strip: int) -> None:
    count = strip_of(men + kings)
    list_placements(men, kings, strip * count, count, frame.columns)
    masks = frame.masks
    describe_strip(frame.columns, count, masks)
    for square in range(32):
        table = frame.ruled_out + square * 16 * VECTOR_RUNS
        store(table, occupying(masks, square))
        if _NEIGHBOURS[square]:
            store(table + 15 * VECTOR_RUNS, occupying(masks, square))
            # Each neighbour that the row leaves empty lets the piece opposite jump. Column men move down.
            for neighbour in range(4):
                direction = neighbour ^ 2
                jumpers = masks + (0 if direction >= 2 else CROWNED) + STEPS[square, 3 - direction] * VECTOR_RUNS
                threat = load(jumpers) & ~occupying(masks, STEPS[square, direction])
                for free in range(1 << neighbour):
                    known = table + (15 ^ free) * VECTOR_RUNS
                    store(known + (-VECTOR_RUNS << neighbour), load(known) | threat)


@routine
def set_rows(frame: Frame, placements: Span, pieces: int, width: int) -> int:
    """Fill `frame.stored` for these rows against the columns already set, and return the count of stored cells."""
    real, height = load(frame.masks + REAL), strip_of(pieces)
    for row in range(height):
        squares = left = squares_of(placements[row])
        stored = real & repeat(-1 if squares else 0)
        for _ in range(pieces):
            square = lowest_bit(left) & 31
            left &= left - 1
            stored &= ~load(frame.ruled_out + (16 * square + extract(squares, _NEIGHBOURS[square])) * VECTOR_RUNS)
        store_row(frame.stored + row * width, width, stored)
    cells = 0
    for at in range(0, height * width, 2):
        cells += popcount(load_word(frame.stored + at))
    return cells


@inline
def _has_lost_plane(code: int) -> bool:
    return code > HAS_LOSS


@inline
def _has_not_won_plane(code: int) -> bool:
    return code & (HAS_WIN | HAS_DRAW) == HAS_WIN | HAS_DRAW


@inline
def packed_words(code: int, cells: int) -> int:
    return (cells + 63 >> 6) * (_has_lost_plane(code) + _has_not_won_plane(code))


@inline
def _pack_plane(plane: Span, stored: Span, runs: int, packed: Span) -> None:
    position, pending = 0, 0
    for at in range(0, runs, 2):
        mask = load_word(stored + at)
        cells, used = extract(load_word(plane + at), mask), position & 63
        pending |= cells << used
        packed[position >> 6] = pending
        position += popcount(mask)
        pending = shift_down(shift_down(cells, 1), 63 - used) if used + popcount(mask) >= 64 else pending
    packed[position >> 6] = pending


@routine
def pack(code: int, lost: Span, not_won: Span, stored: Span, runs: int, cells: int, packed: Span) -> None:
    """Writes `packed_words`, and may spoil one word more."""
    if _has_lost_plane(code):
        _pack_plane(lost, stored, runs, packed)
        packed += cells + 63 >> 6
    if _has_not_won_plane(code):
        _pack_plane(not_won, stored, runs, packed)


@routine
def _unpack_plane(packed: Span, stored: Span, runs: int, plane: Span) -> None:
    position = 0
    for at in range(0, runs, 2):
        mask, word, used = load_word(stored + at), packed + (position >> 6), position & 63
        store_word(plane + at, deposit(shift_down(word[0], used) | word[1] << 1 << 63 - used, mask))
        position += popcount(mask)


@inline
def _fill_stored(stored: Span, runs: int, is_set: bool, plane: Span) -> None:
    for at in range(0, runs, VECTOR_RUNS):
        store(plane + at, load(stored + at) & repeat(-1 if is_set else 0))


@inline
def unpack_lost(code: int, packed: Span, stored: Span, runs: int, lost: Span) -> None:
    """Cells that are not stored come out 0. Reads up to two words past `packed_words`."""
    if _has_lost_plane(code):
        _unpack_plane(packed, stored, runs, lost)
    else:
        _fill_stored(stored, runs, code == HAS_LOSS, lost)


@inline
def unpack_not_won(code: int, packed: Span, stored: Span, runs: int, cells: int, not_won: Span) -> None:
    """It is the last plane of the payload, if that has a win and any other value."""
    if code & HAS_WIN and code != HAS_WIN:
        _unpack_plane(packed + (packed_words(code, cells) - ((cells + 63) >> 6)), stored, runs, not_won)
    else:
        _fill_stored(stored, runs, code != HAS_WIN, not_won)
