"""A patch: one group of each side's rows, with all the positions that their king moves connect."""

from typing import NamedTuple

from dbgen.kernel.jit import inline
from dbgen.kernel.spans import Span
from dbgen.retro.graph import Graph
from dbgen.retro.side import Shape

LOST, NOT_WON = 0, 1


class Planes(NamedTuple):
    """Of a tile that is being solved. If it has only one, both are that."""

    lost: Span
    not_won: Span


class Half(NamedTuple):
    """A patch as one side sees it, with that side's placements for rows.

    `tile` holds the values *after* its moves. The undecided planes, in blocks [strip][chunk of rows], mark the
    positions with it to move that king moves may yet turn into wins, or into losses.
    """

    rows: Shape
    columns: Shape
    graph: Graph
    tile: Planes
    may_win: Span
    may_lose: Span
    first_row: int = 0
    first_column: int = 0


@inline
def moved(half: Half, first_row: int, first_column: int) -> Half:
    """To another patch of its tile."""
    return Half(half.rows, half.columns, half.graph, half.tile, half.may_win, half.may_lose, first_row, first_column)


@inline
def tile_offset(half: Half, chunk: int, strip: int) -> int:
    """Of a block within a plane of the tile, by its chunk of rows and strip of columns within the patch."""
    rows, columns = half.rows, half.columns
    bits_before_strip = (half.first_column + strip * columns.strip) * rows.rows
    return (bits_before_strip >> 5) + (half.first_row + chunk * rows.strip) * columns.width


@inline
def tile_block(half: Half, plane: int, chunk: int, strip: int) -> Span:
    return (half.tile.not_won if plane == NOT_WON else half.tile.lost) + tile_offset(half, chunk, strip)


@inline
def undecided_offset(half: Half, chunk: int, strip: int) -> int:
    return (strip * half.rows.group + chunk * half.rows.strip) * half.columns.width
