"""Follows man moves into finished patches: each ORs a range of rows into another.

Seeding follows them block by block, with all their tiles in memory. Where those would not fit, the exits to other tiles
are *gathered* first, from a few strips of one tile at a time.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dbgen.index.bands import Tile
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.simd.blocks import load_row, store_row
from dbgen.kernel.simd.pairs import PAIR_RUNS, load_pair, store_pair
from dbgen.kernel.spans import Span
from dbgen.kernel.tuples import Tuples
from dbgen.retro.side import CROWNING_SHIFT, KEY_SHIFT, NO_RANK, Shape, Side
from dbgen.retro.sources import breaks_promise, source_tile
from dbgen.rules.board import BOARD, MEN_SQUARES

_KEY_MASK = (1 << (CROWNING_SHIFT - KEY_SHIFT)) - 1


class Strips(NamedTuple):
    """Consecutive strips of a tile."""

    first: int
    end: int
    cells: Span
    plane_runs: int  # from the first plane to the second


class _Rows(NamedTuple):
    """Which rows of a slot are followed, and how they lie."""

    first_rank: int
    ranks: int
    stride: int
    crowned_ranks: Span
    width: int
    target_plane: int  # runs from the first plane to the second
    source_plane: int  # the same, or 0 where tiles have one plane


class _Gathering(NamedTuple):
    """The exits into one tile."""

    exit_count: int
    slots: Span
    moves: Span
    stride: int
    crowned_ranks: Span
    width: int
    source_rows: int
    target_rows: int
    target: Span
    target_plane: int


def gather_exits(side: Side, tile: Tile, source: Tile, parts: Iterable[Strips]) -> None:
    """OR into what the side has gathered all that its exits reach in the source, whose strips come in `parts`."""
    exits, crowns = side.exits, source.waiter.material != tile.waiter.material
    slots = np.repeat(np.arange(side.shape.slots), np.diff(exits.first.array))
    moves = exits.moves.array[: len(slots)]
    chosen = ((moves >> KEY_SHIFT) & _KEY_MASK) == source.waiter.number + crowns * side.sources.first_crowned_key
    gathering = _Gathering(
        exit_count=int(chosen.sum()),
        slots=Span(slots[chosen]),
        moves=Span(moves[chosen]),
        stride=side.shape.stride,
        crowned_ranks=exits.crowned_ranks,
        width=tile.mover.material.strip // 32,
        source_rows=source.waiter.rows,
        target_rows=tile.waiter.rows,
        target=exits.gathered,
        target_plane=tile.plane_runs,
    )
    packed = Tuples(gathering)
    for first, end, cells, plane_runs in parts:
        _gather(packed, first, end, cells, plane_runs * side.sources.two_planes)


@kernel
def _gather(packed: Tuples, first_strip: int, end_strip: int, cells: Span, source_plane: int) -> None:
    job = packed[0]
    rows = _Rows(0, job.stride, job.stride, job.crowned_ranks, job.width, job.target_plane, source_plane)
    for strip in range(first_strip, end_strip):
        source = cells + (strip - first_strip) * job.source_rows * job.width
        for index in range(job.exit_count):
            target = job.target + (strip * job.target_rows + job.slots[index] * job.stride) * job.width
            _follow(job.moves[index], rows, source, target)


@inline
def follow_exits(side: Side, columns: Shape, first_row: int, strip: int, block: Span, block_plane: int) -> None:
    """OR into each row of a block the rows that its exits lead to, bar those gathered already."""
    shape, exits, sources, width = side.shape, side.exits, side.sources, columns.width
    first_slot, first_rank = divmod(first_row, shape.stride)
    ranks, own_key = min(shape.stride, shape.strip), shape.first_slot >> sources.shift
    for slot in range(first_slot, min(first_slot + shape.strip // ranks, shape.slots)):
        target = block + (slot - first_slot) * ranks * width
        for index in range(exits.first[slot], exits.first[slot + 1]):
            move = exits.moves[index]
            key = (move >> KEY_SHIFT) & _KEY_MASK
            if (exits.is_gathered and key != own_key) or breaks_promise(sources, key, sources.opponent_key):
                continue
            band_rows = sources.band_rows[key]
            source_plane = (band_rows * columns.rows) >> 5 if sources.two_planes else 0
            rows = _Rows(first_rank, ranks, shape.stride, exits.crowned_ranks, width, block_plane, source_plane)
            _follow(move, rows, source_tile(sources, key, sources.opponent_key) + strip * band_rows * width, target)


@inline
def _follow(move: int, rows: _Rows, strip: Span, target: Span) -> None:
    """From a strip of the tile in which the move ends."""
    width, crowning_square = rows.width, move >> CROWNING_SHIFT
    source = strip + (move & BOARD) * width
    if crowning_square:
        new_ranks = rows.crowned_ranks + (crowning_square - MEN_SQUARES) * rows.stride + rows.first_rank
        for rank in range(rows.ranks):
            if new_ranks[rank] != NO_RANK:
                _or_row(target + rank * width, source + new_ranks[rank] * width, rows, width)
    elif rows.ranks == 1:
        _or_row(target, source, rows, width)
    else:
        source += rows.first_rank * width
        for plane in range(1 + (rows.source_plane != 0)):
            into, reached = target + plane * rows.target_plane, source + plane * rows.source_plane
            for at in range(0, rows.ranks * width, PAIR_RUNS):
                store_pair(into + at, load_pair(into + at) | load_pair(reached + at))


@inline
def _or_row(target: Span, source: Span, rows: _Rows, width: int) -> None:
    store_row(target, width, load_row(target, width) | load_row(source, width))
    if rows.source_plane:
        second = target + rows.target_plane
        store_row(second, width, load_row(second, width) | load_row(source + rows.source_plane, width))
