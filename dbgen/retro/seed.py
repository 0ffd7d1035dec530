"""Seeds a patch with every move that leaves it: the captures, and man moves into finished patches."""

from typing import NamedTuple

import numpy as np

from dbgen.index.columns import MASK_RUNS
from dbgen.index.sieve import BY_ROWS, SIEVE_RUNS, Rows, fill_sieve, list_entries, rows_from, sift
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.shared import atomic_load
from dbgen.kernel.simd.blocks import BLOCK_RUNS, fill, transpose
from dbgen.kernel.simd.pairs import PAIR_RUNS, Pair, first_vector, in_every_word, load_pair, second_vector, store_pair
from dbgen.kernel.simd.vectors import VECTOR_RUNS, any_set
from dbgen.kernel.spans import Span
from dbgen.retro.exits import follow_exits
from dbgen.retro.patch import LOST, NOT_WON, Half, tile_block, tile_offset, undecided_offset
from dbgen.retro.side import Side
from dbgen.retro.sources import Sources

# Blocks are kept a little apart, so that they do not share cache sets.
_PLANE = BLOCK_RUNS + 16 * VECTOR_RUNS


class Seeding(NamedTuple):
    """What one side needs for it."""

    rows: Rows
    column_masks: Span
    sieve: Span
    sieved_strip: Span  # one number
    values: Span  # a block: `lost`, and `not won` at _PLANE
    spare: Span  # two blocks

    @classmethod
    def for_both(cls, a: Side, b: Side, arena: Arena) -> tuple["Seeding", "Seeding"]:
        spare = arena.take(2 * _PLANE, np.uint32)

        def one(own: Side, other: Side) -> "Seeding":
            pieces = own.shape.men + own.shape.kings
            rows = Rows(arena.take(own.shape.rows * pieces, np.int16), pieces, own.shape.strip)
            list_entries(BY_ROWS, own.placements, own.shape.rows, rows)
            sieve, values = arena.take(SIEVE_RUNS, np.uint32), arena.take(2 * _PLANE, np.uint32)
            return cls(rows, other.masks, sieve, Span(np.array([-1])), values, spare)

        return one(a, b), one(b, a)


class _Block(NamedTuple):
    """The one that is being seeded, by its place in a half."""

    chunk: int
    strip: int
    values: Span
    spare: Span


@routine
def seed_patch(
    a: Side, b: Side, halves: tuple[Half, Half], symmetric: bool, seedings: tuple[Seeding, Seeding], stop: Span
) -> None:
    """Replace the captures in both tiles with the values known so far, and mark what is undecided.

    One side's values belong, transposed, where the other's captures lie, so blocks are seeded in pairs. In a
    symmetric patch the two halves are one.
    """
    (half_a, half_b), (for_a, for_b) = halves, seedings
    for chunk in range(a.shape.group // a.shape.strip):
        if atomic_load(stop):
            return
        for strip in range(chunk + 1 if symmetric else b.shape.group // b.shape.strip):
            block_a = _Block(chunk, strip, for_a.values, for_a.spare)
            block_b = _Block(strip, chunk, for_b.values, for_b.spare)
            used_a, used_b = _seed_block(a, for_a, half_a, block_a), _seed_block(b, for_b, half_b, block_b)
            _show(a.sources, block_a, used_a, half_b)
            _show(b.sources, block_b, used_b, half_a)


@inline
def _first_plane_shown(sources: Sources) -> int:
    """With one plane, the attacker shows where it has not won, and the holder where it has lost."""
    return NOT_WON if sources.attacking and not sources.two_planes else LOST


@routine
def _show(sources: Sources, block: _Block, used: int, other: Half) -> None:
    """Put a seeded block, transposed, into the other side's tile."""
    first_plane = _first_plane_shown(sources)
    for plane in range(first_plane, first_plane + 1 + sources.two_planes):
        target = tile_block(other, plane, block.strip, block.chunk)
        if (used >> plane) & 1:
            transpose(block.values + plane * _PLANE, other.columns.strip, other.rows.width, target, False, block.spare)
        else:
            fill(target, other.rows.strip * other.columns.width, 0)


@inline
def _seed_exits(side: Side, half: Half, block: _Block) -> None:
    """OR together, for each row of the block, the rows that its exits lead to."""
    rows, columns, exits = half.rows, half.columns, side.exits
    runs = rows.strip * columns.width
    for plane in range(1 + side.sources.two_planes):
        values = block.values + plane * _PLANE
        if exits.is_gathered:
            gathered = exits.gathered + plane * ((rows.rows * columns.rows) >> 5)
            gathered += tile_offset(half, block.chunk, block.strip)
            for at in range(0, runs, PAIR_RUNS):
                store_pair(values + at, load_pair(gathered + at))
        else:
            fill(values, runs, 0)
    if exits.followed and rows.men:
        first_row, strip = half.first_row + block.chunk * rows.strip, half.first_column // columns.strip + block.strip
        follow_exits(side, columns, first_row, strip, block.values, _PLANE)


@inline
def _is_used(cells: Pair) -> bool:
    return any_set(first_vector(cells) | second_vector(cells))


@routine
def _seed_block(side: Side, seeding: Seeding, half: Half, block: _Block) -> int:
    """Leave the planes `lost` and `not won` in its values. Returns a bit for each plane that is not empty."""
    rows, columns = half.rows, half.columns
    chunk, strip, values, legal, quiet = block.chunk, block.strip, block.values, block.spare, block.spare + _PLANE
    runs, strip_in_tile = rows.strip * columns.width, half.first_column // columns.strip + strip
    _seed_exits(side, half, block)
    if seeding.sieved_strip[0] != strip_in_tile:
        seeding.sieved_strip[0] = strip_in_tile
        fill_sieve(BY_ROWS, seeding.column_masks + strip_in_tile * MASK_RUNS, seeding.sieve)
    sift(seeding.sieve, rows_from(seeding.rows, half.first_row + chunk * rows.strip), columns.width, legal, quiet)

    winning, holding = tile_block(half, LOST, chunk, strip), tile_block(half, NOT_WON, chunk, strip)
    offset = undecided_offset(half, chunk, strip)
    any_lost, any_not_won = in_every_word(0), in_every_word(0)
    if not side.sources.two_planes:
        attacking, plane = side.sources.attacking, _first_plane_shown(side.sources)
        undecided = (half.may_win if attacking else half.may_lose) + offset
        for at in range(0, runs, PAIR_RUNS):
            captures = load_pair(legal + at) ^ load_pair(quiet + at)
            open_cells = load_pair(quiet + at) & ~load_pair(values + at)
            shown = (captures & ~load_pair(holding + at)) | (open_cells & in_every_word(-1 if attacking else 0))
            store_pair(undecided + at, open_cells)
            store_pair(values + plane * _PLANE + at, shown)
            any_lost |= shown
        return _is_used(any_lost) << plane
    for at in range(0, runs, PAIR_RUNS):
        captures = load_pair(legal + at) ^ load_pair(quiet + at)
        may_win = load_pair(quiet + at) & ~load_pair(values + at)
        store_pair(half.may_win + offset + at, may_win)
        store_pair(half.may_lose + offset + at, load_pair(quiet + at) & ~load_pair(values + _PLANE + at))
        lost, not_won = captures & ~load_pair(holding + at), may_win | (captures & ~load_pair(winning + at))
        store_pair(values + at, lost)
        store_pair(values + _PLANE + at, not_won)
        any_lost, any_not_won = any_lost | lost, any_not_won | not_won
    return (_is_used(any_lost) << LOST) | (_is_used(any_not_won) << NOT_WON)
