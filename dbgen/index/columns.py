"""Which columns of a strip have a piece on each square.

The masks of a strip are vectors, one bit a column. Their squares are in the frame of the *row* side.
"""

from dbgen.index.ranks import kings_of, squares_of
from dbgen.kernel.blocks import transpose_lanes
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.spans import Span
from dbgen.kernel.vectors import VECTOR_RUNS, Vector, load, repeat, store
from dbgen.kernel.words import lowest_bit

# Offsets in runs: 32 vectors for any piece, 32 for kings, one for the columns that are real placements.
OCCUPIED, CROWNED, REAL = 0, 32 * VECTOR_RUNS, 64 * VECTOR_RUNS
MASK_RUNS = 65 * VECTOR_RUNS


@routine
def describe_strip(placements: Span, columns: int, masks: Span) -> None:
    for lane in range(VECTOR_RUNS):
        for column in range(32):
            placement = placements[32 * lane + column] if 32 * lane < columns else 0
            squares = squares_of(placement)
            masks[OCCUPIED + column * VECTOR_RUNS + lane] = squares
            masks[CROWNED + column * VECTOR_RUNS + lane] = kings_of(placement) & squares
    real = repeat(0)
    for kind in (OCCUPIED, CROWNED):
        transpose_lanes(masks + kind)
        for square in range(16):
            near, far = masks + kind + square * VECTOR_RUNS, masks + kind + (31 - square) * VECTOR_RUNS
            near_columns, far_columns = load(near), load(far)
            store(near, far_columns)
            store(far, near_columns)
            real |= near_columns | far_columns
    store(masks + REAL, real)


@inline
def occupying(masks: Span, square: int) -> Vector:
    return load(masks + OCCUPIED + square * VECTOR_RUNS)


@inline
def legal_columns(masks: Span, placement: int, pieces: int) -> Vector:
    """The columns that make a position with this row: both are real, and they do not overlap."""
    squares = squares_of(placement)
    legal = load(masks + REAL) & repeat(-1 if squares else 0)
    for _ in range(pieces):
        legal &= ~occupying(masks, lowest_bit(squares) & 31)
        squares &= squares - 1
    return legal
