"""Values every capture by a tile's row side.

The result is left in the tile's own planes until seeding overwrites it. Each has the OR of that plane over the
positions that the captures reach. Cells with no capture may hold anything.

Rows that have the same kind of piece on one square make the same jumps, so they are queued up and valued as a *batch*:
32 with two planes, or 64 with one. A batch is *bit-sliced*: each column is one word, with a bit for each row and plane,
so that one OR carries a column back for all of them. At each step of the walk, the rows in which the move would end
there are read from finished tiles and transposed. The origin's columns are transposed back into the tile.
"""

from typing import NamedTuple

import numpy as np

from dbgen.index.columns import occupying
from dbgen.index.material import STRIP
from dbgen.index.ranks import king_rank, kings_of, men_of, squares_of
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.records import Record, Uint32
from dbgen.kernel.shared import atomic_load, prefetch_runs
from dbgen.kernel.simd.blocks import fill, runs_to_words, vectors_to_words, words_to_vectors
from dbgen.kernel.simd.vectors import VECTOR_RUNS, Vector, any_set, as_runs, first_word, load, repeat, store
from dbgen.kernel.spans import Span
from dbgen.kernel.words import lowest_bit, shift_down, without_lowest
from dbgen.retro.carry import WINS_BIT, Carried, carry_back, in_both_planes
from dbgen.retro.jumps import (
    ALL_DIRECTIONS,
    MAX_STEPS,
    PIECES,
    Step,
    Walk,
    begin_walk,
    jumpable,
    open_directions,
    piece_at,
    take_next_jump,
)
from dbgen.retro.lone_captures import seed_lone_captures
from dbgen.retro.patch import Planes
from dbgen.retro.side import Side
from dbgen.retro.sources import Sources, breaks_promise, locate_men, source_tile
from dbgen.retro.windows import Windows, has_one_piece, locate_strip, masks_of
from dbgen.rules.board import BOARD

_WORD_BITS = 64
_ROWS_AT_ONCE = 32
_STRIPS_AT_ONCE = 4
_STAGED_RUNS = _WORD_BITS * VECTOR_RUNS
_STAGED_WINS = WINS_BIT * VECTOR_RUNS
_JUMP_TABLE_RUNS = (ALL_DIRECTIONS + 1) * VECTOR_RUNS


class _Member(Record):
    """A row of a batch."""

    row: Uint32
    rank: Uint32


class _Arrival(Record):
    """What a member's placement becomes when its piece moves to some square."""

    key: Uint32  # with `row`, locates it in the finished tiles
    row: Uint32
    directions: int  # in which none of its own pieces keeps it from jumping on


class _Batch(NamedTuple):
    piece: int
    members: _Member
    size: int


class _Scratch(NamedTuple):
    queues: _Member  # [piece * 64 + place]
    queued: Span  # [piece]
    others: Span  # [member]: the squares of its other pieces
    standing: Span  # [square]: a bit for each member that has another piece there
    able: Span  # [depth]: a bit for each member that can make every jump so far
    arrivals: _Arrival  # [piece as it arrives * 64 + member]
    jump_tables: Span  # for a few strips: see `_tabulate_jumps`
    staged: Span  # for a few strips, a vector for each bit of a word
    columns: Span  # bit-sliced, those of each step's window in turn. The origin's are zero between batches


def seed_captures(side: Side, windows: Windows, continues: bool, tile: Planes, arena: Arena, stop: Span) -> None:
    """For a column side of two pieces or more."""
    if side.shape.men + side.shape.kings == 1 and not (side.shape.men and continues):
        seed_lone_captures(side, windows, tile, arena)
        return
    widest = np.zeros(MAX_STEPS, np.int64)
    np.maximum.at(widest, windows.table.column("victims"), windows.table.column("strips"))
    scratch = _Scratch(
        queues=_Member(arena.take(PIECES * _WORD_BITS)),
        queued=Span.zeros(PIECES),
        others=arena.take(_WORD_BITS, np.uint32),
        standing=arena.take(32),
        able=arena.take(MAX_STEPS),
        arrivals=_Arrival.zeros(PIECES * _WORD_BITS),
        jump_tables=arena.take(_STRIPS_AT_ONCE * _JUMP_TABLE_RUNS, np.uint32),
        staged=arena.take(_STRIPS_AT_ONCE * _STAGED_RUNS, np.uint32),
        columns=arena.take(int(widest.sum()) * STRIP),
    )
    scratch.columns.array[: windows.table.strips * STRIP] = 0
    _seed_captures(side, Walk.new(windows, continues), tile, scratch, stop)


@kernel
def _seed_captures(side: Side, walk: Walk, tile: Planes, scratch: _Scratch, stop: Span) -> None:
    rows, full, rank = side.shape.rows, WINS_BIT if side.sources.two_planes else _WORD_BITS, 0
    for first_row in range(0, rows, _ROWS_AT_ONCE):
        if atomic_load(stop):
            return
        for strip in range(walk.windows.table.strips):
            fill(tile.not_won + (strip * rows + first_row) * VECTOR_RUNS, _ROWS_AT_ONCE * VECTOR_RUNS, 0)
            if side.sources.two_planes:
                fill(tile.lost + (strip * rows + first_row) * VECTOR_RUNS, _ROWS_AT_ONCE * VECTOR_RUNS, 0)
        for row in range(first_row, first_row + _ROWS_AT_ONCE):
            pieces = side.placements[row] if squares_of(side.placements[row]) else 0
            while pieces:
                piece, pieces = lowest_bit(pieces), without_lowest(pieces)
                queue, place = scratch.queues + piece * _WORD_BITS, scratch.queued[piece]
                member = queue + place
                member.row, member.rank = row, rank
                scratch.queued[piece] = (place + 1) & (full - 1)
                if place + 1 == full:
                    _value_batch(side, walk, _Batch(piece, queue, full), tile, scratch)
            rank = rank + 1 if rank + 1 < side.shape.stride else 0
    for piece in range(PIECES):
        if scratch.queued[piece] and not atomic_load(stop):
            batch = _Batch(piece, scratch.queues + piece * _WORD_BITS, scratch.queued[piece])
            _value_batch(side, walk, batch, tile, scratch)


@routine
def _value_batch(side: Side, walk: Walk, batch: _Batch, tile: Planes, scratch: _Scratch) -> None:
    """Add to the tile every capture by the batch's piece."""
    # Each member has obstacles of its own, so the walk is told of none.
    windows, step = walk.windows, begin_walk(walk, batch.piece, 0)
    if not step.untried:
        return
    _begin_batch(side, batch, step, scratch)
    columns, depth, located = scratch.columns, 0, 1 << batch.piece
    while True:
        if take_next_jump(walk, step, 0):
            after = step + 1
            able = scratch.able[depth] & ~(scratch.standing[after.jumped] | scratch.standing[after.square])
            if not able:
                continue
            columns += (windows.table + step.window).strips * STRIP
            step, depth = after, depth + 1
            scratch.able[depth] = able
            if not (located >> piece_at(step)) & 1:
                located |= 1 << piece_at(step)
                _locate_arrivals(side, batch, step, scratch)
            if has_one_piece(windows.table + step.window):
                _read_last_ends(side.sources, walk, depth, scratch, columns)
            else:
                _read_ends(side.sources, walk, depth, scratch, columns)
        elif depth:
            link, able = windows.links + step.link, scratch.able[depth]
            step, depth = step + -1, depth - 1
            window, deeper = windows.table + step.window, columns
            columns += -window.strips * STRIP
            carried = Carried(in_both_planes(able) if side.sources.two_planes else able, 0, 0)
            carry_back(windows, window, link, deeper, columns, carried)
        else:
            _write_batch(side, walk, batch, tile, scratch)
            return


@inline
def _begin_batch(side: Side, batch: _Batch, origin: Step, scratch: _Scratch) -> None:
    """The origin is an arrival too, for a king that jumps round to it."""
    for index in range(batch.size):
        row, arrival = (batch.members + index).row, scratch.arrivals + (batch.piece * _WORD_BITS + index)
        others = side.placements[row] ^ (1 << batch.piece)
        scratch.others[index] = squares = men_of(others) | kings_of(others)
        arrival.key, arrival.row = side.shape.first_slot >> side.sources.shift, row
        arrival.directions = origin.directions & open_directions(origin.square, squares)
    runs_to_words(scratch.others, scratch.standing)
    scratch.able[0] = shift_down(-1, _WORD_BITS - batch.size)


@inline
def _locate_arrivals(side: Side, batch: _Batch, step: Step, scratch: _Scratch) -> None:
    """Those of members that have another piece on the square are nonsense, and are never read."""
    piece, was_king, own_key = piece_at(step), batch.piece >> 5, side.shape.first_slot >> side.sources.shift
    square, directions, is_king = step.square, step.directions, step.is_king
    for index in range(batch.size):
        member, arrival = batch.members + index, scratch.arrivals + (piece * _WORD_BITS + index)
        placement = (side.placements[member.row] ^ (1 << batch.piece)) | (1 << piece)
        if was_king:
            key, first_row = own_key, member.row - member.rank
        else:
            key, first_row = locate_men(side.sources, men_of(placement), side.shape.kings + is_king, is_king != 0)
        arrival.key, arrival.row = key, first_row + (king_rank(kings_of(placement)) if is_king else member.rank)
        arrival.directions = directions & open_directions(square, scratch.others[index])


@inline
def _tabulate_jumps(masks: Span, square: int, always: Vector, table: Span) -> None:
    """For each set of directions, the columns of a strip in which a piece can jump in any, and those of `always`."""
    store(table, always)
    for direction in range(4):
        columns, earlier = jumpable(masks, square, direction), VECTOR_RUNS << direction
        for at in range(0, earlier, VECTOR_RUNS):
            store(table + earlier + at, load(table + at) | columns)


@inline
def _in_the_way(masks: Span, walk: Walk, depth: int) -> Vector:
    """The columns of a strip that have a piece on a square where the walk has landed."""
    columns = repeat(0)
    for earlier in range(1, depth + 1):
        columns |= occupying(masks, (walk.steps + earlier).square)
    return columns


@inline
def _read_ends(sources: Sources, walk: Walk, depth: int, scratch: _Scratch, columns: Span) -> None:
    """Set the step's columns to the value of ending the move there, or to 0 where it cannot end there."""
    step = walk.steps + depth
    window, arrivals = walk.windows.table + step.window, scratch.arrivals + piece_at(step) * _WORD_BITS
    first = 0
    while first < window.strips:
        column_key, first_in_tile, tile_strips = locate_strip(window, first)
        count = min(_STRIPS_AT_ONCE, window.strips - first, tile_strips - first_in_tile)
        for strip in range(count):
            masks, table = masks_of(walk.windows, window, first + strip), scratch.jump_tables + strip * _JUMP_TABLE_RUNS
            _tabulate_jumps(masks, step.square, _in_the_way(masks, walk, depth), table)
        pending = scratch.able[depth]
        while pending:
            index, pending = lowest_bit(pending), without_lowest(pending)
            arrival, staged = arrivals + index, scratch.staged + index * VECTOR_RUNS
            ruled_out, pitch = scratch.jump_tables + arrival.directions * VECTOR_RUNS, sources.band_rows[arrival.key]
            if breaks_promise(sources, arrival.key, column_key):
                for strip in range(count):
                    may_end = ~load(ruled_out + strip * _JUMP_TABLE_RUNS)
                    store(staged + strip * _STAGED_RUNS, may_end & repeat(-1 if sources.attacking else 0))
                continue
            ends = source_tile(sources, arrival.key, column_key) + (first_in_tile * pitch + arrival.row) * VECTOR_RUNS
            for _ in range(count):
                may_end = ~load(ruled_out)
                if sources.two_planes:
                    store(staged, load(ends + tile_strips * pitch * VECTOR_RUNS) & may_end)
                    store(staged + _STAGED_WINS, load(ends) & may_end)
                else:
                    store(staged, load(ends) & may_end)
                ends, staged, ruled_out = (
                    ends + pitch * VECTOR_RUNS,
                    staged + _STAGED_RUNS,
                    ruled_out + _JUMP_TABLE_RUNS,
                )
        for strip in range(count):
            vectors_to_words(scratch.staged + strip * _STAGED_RUNS, columns + (first + strip) * STRIP)
        first += count


@inline
def _read_last_ends(sources: Sources, walk: Walk, depth: int, scratch: _Scratch, columns: Span) -> None:
    """`_read_ends` where one piece is left. Its rows are single runs, and to jump on is to win."""
    step = walk.steps + depth
    window, arrivals = walk.windows.table + step.window, scratch.arrivals + piece_at(step) * _WORD_BITS
    masks, column_key = masks_of(walk.windows, window, 0), window.first_key
    _tabulate_jumps(masks, step.square, repeat(0), scratch.jump_tables)
    clear, pending = ~first_word(_in_the_way(masks, walk, depth)), scratch.able[depth]
    while pending:
        index, pending = lowest_bit(pending), without_lowest(pending)
        arrival = arrivals + index
        onward = scratch.jump_tables[arrival.directions * VECTOR_RUNS]
        if breaks_promise(sources, arrival.key, column_key):
            scratch.staged[index] = (BOARD if sources.attacking else onward) & clear
            continue
        ends = source_tile(sources, arrival.key, column_key) + arrival.row
        if sources.two_planes:
            scratch.staged[index] = (ends[sources.band_rows[arrival.key]] | onward) & clear
            scratch.staged[WINS_BIT + index] = (ends[0] | onward) & clear
        else:
            scratch.staged[index] = (ends[0] | onward) & clear
    runs_to_words(scratch.staged, columns)


@inline
def _write_batch(side: Side, walk: Walk, batch: _Batch, tile: Planes, scratch: _Scratch) -> None:
    """Merge the origin's columns with what the rows' other pieces have found, and clear them."""
    band, origin = walk.windows.table, walk.steps
    directions, pitch = origin.directions & open_directions(origin.square, 0), side.shape.rows * VECTOR_RUNS
    for strip in range(band.strips):
        masks, captures = masks_of(walk.windows, band, strip), repeat(0)
        for direction in range(4):
            captures |= jumpable(masks, origin.square, direction) & repeat(-((directions >> direction) & 1))
        if not any_set(captures):
            continue
        columns = scratch.columns + strip * STRIP
        words_to_vectors(columns, scratch.staged)
        fill(as_runs(columns), _STAGED_RUNS, 0)
        for index in range(batch.size):
            staged, at = scratch.staged + index * VECTOR_RUNS, strip * pitch + (batch.members + index).row * VECTOR_RUNS
            store(tile.not_won + at, load(tile.not_won + at) | load(staged))
            prefetch_runs(tile.not_won + (at + pitch))
            if side.sources.two_planes:
                store(tile.lost + at, load(tile.lost + at) | load(staged + _STAGED_WINS))
                prefetch_runs(tile.lost + (at + pitch))
