"""A patch: one group of each side's rows, with all the positions that their king moves connect."""

from typing import NamedTuple

from dbgen.kernel.jit import inline
from dbgen.kernel.spans import Span
from dbgen.retro.side import Shape

LOST, NOT_WON = 0, 1


class Planes(NamedTuple):
    """Of a tile that is being solved. If it keeps only one, the other is scratch until its captures are seeded."""

    lost: Span
    not_won: Span


class Half(NamedTuple):
    """A patch as one side sees it, with that side's placements for rows.

    `tile` holds the values *after* its moves. The undecided planes, in blocks [strip][chunk of rows], mark the
    positions with it to move that king moves may yet turn into wins, or into losses.
    """

    tile: Planes
    first_row: int
    may_win: Span
    may_lose: Span


@inline
def tile_block(half: Half, rows: Shape, columns: Shape, first_column: int, plane: int, chunk: int, strip: int) -> Span:
    """A block of the tile, by its chunk of rows and strip of columns within the patch."""
    cells = half.tile.not_won if plane == NOT_WON else half.tile.lost
    bits_before_strip = (first_column + strip * columns.strip) * rows.rows
    return cells + (bits_before_strip >> 5) + (half.first_row + chunk * rows.strip) * columns.width


@inline
def undecided_offset(rows: Shape, columns: Shape, chunk: int, strip: int) -> int:
    return (strip * rows.group + chunk * rows.strip) * columns.width
