"""Between a tile's planes and the blocks of its slice's table.

A partial table is coded as if each position that holds were won, and each that is *unproved* were lost.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import zstandard

from dbgen.index.bands import Tile
from dbgen.index.columns import legal_columns
from dbgen.index.ranks import list_placements
from dbgen.kernel.arena import Arena
from dbgen.kernel.blocks import BLOCK_RUNS, store_row
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.records import Record
from dbgen.kernel.spans import Span, load_word
from dbgen.kernel.vectors import VECTOR_RUNS, load, store
from dbgen.kernel.words import popcount, wrapping_add
from dbgen.store.blocks import BOTH_PLANES, FAULT, BlockReader, Source, describe_file, read_block
from dbgen.store.codec import (
    HAS_DRAW,
    HAS_LOSS,
    HAS_WIN,
    MAX_PACKED_WORDS,
    Frame,
    pack,
    packed_words,
    set_columns,
    set_rows,
)
from dbgen.store.digest import block_digest
from dbgen.store.layout import sealed
from dbgen.store.table import Table
from dbgen.store.tally import Tally
from dbgen.store.writer import Blocks

# Level 3 saves a twentieth of the build time, and costs 3% in size.
_ZSTD_LEVEL, _PARTIAL_ZSTD_LEVEL = 6, 1
_BATCH_BLOCKS = 256


class _Sums(Record):
    """A Tally, as kernels add to it."""

    win: int
    loss: int
    draw: int
    stored_win: int
    stored_loss: int
    stored_draw: int
    digest: int


class _Grid(NamedTuple):
    """A tile's blocks, numbered strip by strip as its planes hold them."""

    men: int  # of the columns
    kings: int
    first_strip: int
    width: int
    row_pieces: int
    height: int
    chunks: int
    row_strips: int  # of the whole table
    placements: Span  # of the rows
    plane_runs: int
    one_plane: bool
    holder_waits: bool
    is_partial: bool  # else its table is a full one, even if the tile has one plane


class _Batch(NamedTuple):
    """Consecutive blocks of a grid. Block i has the words `packed[starts[i]:starts[i + 1]]`."""

    codes: Span
    starts: Span
    packed: Span


def encode_tile(tile: Tile, planes: Span, arena: Arena) -> tuple[Tally, Blocks]:
    compress = zstandard.ZstdCompressor(level=_PARTIAL_ZSTD_LEVEL if tile.base else _ZSTD_LEVEL).compress
    grid, batch, frame, keys = _grid(tile, arena), _batch(arena), Frame.new(), arena.take(VECTOR_RUNS)
    numbers, tally = _block_numbers(tile), _Sums.zeros()
    codes, lengths, payloads = np.empty(len(numbers), np.uint8), np.zeros(len(numbers), "<u2"), []
    block = arena.take(BLOCK_RUNS, np.uint32)
    for first, count in _batches(len(numbers)):
        _encode(grid, first, count, planes, frame, keys, block, batch, tally)
        codes[first : first + count] = batch.codes.array[:count]
        starts = batch.starts.array[: count + 1].tolist()
        for index in np.flatnonzero(np.diff(starts)).tolist():
            words = batch.packed.array[starts[index] : starts[index + 1]]
            payloads.append(sealed(compress(words.data), int(numbers[first + index])))
            lengths[first + index] = len(payloads[-1])
    return _as_tally(tally), Blocks(codes, lengths, b"".join(payloads))


def decode_tile(table: Table, tile: Tile, planes: Span | None, arena: Arena) -> Tally:
    """Overwrite the stored cells of `planes`, if given, and tally them. The counts over all positions are 0."""
    grid, keys, tally = _grid(tile, arena), arena.take(VECTOR_RUNS), _Sums.zeros()
    reader, file, numbers = BlockReader(), describe_file(table), Span(_block_numbers(tile))
    target = planes is not None, planes or reader.source.lost
    for first, count in _batches(len(numbers.array)):
        if not _decode(grid, first, count, reader.source, file.handle, numbers, keys, *target, tally):
            raise reader.error(table)
    return _as_tally(tally)


def _as_tally(sums: _Sums) -> Tally:
    return Tally.total([[getattr(sums, field) for field in Tally._fields]])


def _grid(tile: Tile, arena: Arena) -> _Grid:
    rows, columns = tile.waiter.material, tile.mover.material
    placements = arena.take(tile.waiter.rows)
    list_placements(*rows, tile.waiter.first_row, tile.waiter.rows, placements)
    return _Grid(
        men=columns.men,
        kings=columns.kings,
        first_strip=tile.mover.first_row // columns.strip,
        width=columns.strip // 32,
        row_pieces=rows.pieces,
        height=rows.strip,
        chunks=tile.waiter.strips,
        row_strips=rows.strips,
        placements=placements,
        plane_runs=tile.plane_runs,
        one_plane=tile.base > 0,
        holder_waits=tile.holder_waits,
        is_partial=tile.table.base > 0,
    )


def _batch(arena: Arena) -> _Batch:
    packed = arena.take(_BATCH_BLOCKS * MAX_PACKED_WORDS + 2)
    return _Batch(arena.take(_BATCH_BLOCKS, np.uint8), arena.take(_BATCH_BLOCKS + 1), packed)


def _batches(blocks: int) -> Iterator[tuple[int, int]]:
    return ((first, min(_BATCH_BLOCKS, blocks - first)) for first in range(0, blocks, _BATCH_BLOCKS))


def _block_numbers(tile: Tile) -> np.ndarray:
    """In the table, of the tile's blocks."""
    chunks, strips = (band.first_row // band.material.strip + np.arange(band.strips) for band in tile[:2])
    return (strips[:, None] * tile.waiter.material.strips + chunks).reshape(-1)


@inline
def _frame_block(grid: _Grid, number: int, is_first: bool, frame: Frame) -> tuple[Span, int]:
    """Returns the block's row placements and its count of stored cells."""
    strip, chunk = divmod(number, grid.chunks)
    if is_first or chunk == 0:
        set_columns(frame, grid.men, grid.kings, grid.first_strip + strip)
    rows = grid.placements + chunk * grid.height
    return rows, set_rows(frame, rows, grid.row_pieces, grid.width)


@inline
def _tally_stored(
    grid: _Grid, frame: Frame, rows: Span, cells: int, lost: Span, not_won: Span, keys: Span, tally: _Sums
) -> int:
    """Returns the block's code."""
    losses, not_wins = 0, 0
    for at in range(0, grid.height * grid.width, 2):
        losses += popcount(load_word(lost + at) & load_word(frame.stored + at))
    for at in range(0, 0 if grid.is_partial else grid.height * grid.width, 2):
        not_wins += popcount(load_word(not_won + at) & load_word(frame.stored + at))
    not_wins = losses if grid.is_partial else not_wins
    tally.stored_win += cells - not_wins
    tally.stored_loss += losses
    tally.stored_draw += not_wins - losses
    if not_wins:
        digest = block_digest(frame, rows, lost, not_won, grid.height, grid.width, keys)
        tally.digest = wrapping_add(tally.digest, digest)
    return (cells > not_wins) * HAS_WIN | (not_wins > losses) * HAS_DRAW | (losses > 0) * HAS_LOSS


@kernel
def _encode(
    grid: _Grid,
    first: int,
    count: int,
    planes: Span,
    frame: Frame,
    keys: Span,
    block: Span,
    batch: _Batch,
    tally: _Sums,
) -> None:
    runs = grid.height * grid.width
    batch.starts[0] = 0
    for index in range(count):
        rows, cells = _frame_block(grid, first + index, index == 0, frame)
        lost = planes + (first + index) * runs
        positions, losses, not_wins = 0, 0, 0
        for row in range(grid.height):
            store_row(block + row * grid.width, grid.width, legal_columns(frame.masks, rows[row], grid.row_pieces))
        for at in range(0, runs, 2):
            positions += popcount(load_word(block + at))
        if grid.holder_waits:
            for at in range(0, runs, VECTOR_RUNS):
                store(block + at, load(block + at) ^ load(lost + at))
            lost = block
        not_won = lost if grid.one_plane else lost + grid.plane_runs
        for at in range(0, runs, 2):
            losses += popcount(load_word(lost + at))
            not_wins += popcount(load_word(not_won + at))
        tally.win += positions - not_wins
        tally.loss += losses
        tally.draw += not_wins - losses
        code = batch.codes[index] = _tally_stored(grid, frame, rows, cells, lost, not_won, keys, tally)
        pack(code, lost, not_won, frame.stored, runs, cells, batch.packed + batch.starts[index])
        batch.starts[index + 1] = batch.starts[index] + packed_words(code, cells)


@kernel
def _decode(
    grid: _Grid,
    first: int,
    count: int,
    source: Source,
    file: int,
    numbers: Span,
    keys: Span,
    overwrite: bool,
    planes: Span,
    tally: _Sums,
) -> bool:
    """False if a block cannot be read."""
    runs, frame = grid.height * grid.width, source.frame
    for index in range(count):
        if read_block(source, file, numbers[first + index], grid.row_strips, BOTH_PLANES, True) == FAULT:
            return False
        _tally_stored(grid, frame, frame.rows, source.cursor.cells, source.lost, source.not_won, keys, tally)
        for plane in range((2 - grid.one_plane) * overwrite):
            decoded = source.not_won if plane or grid.holder_waits else source.lost
            target = planes + plane * grid.plane_runs + (first + index) * runs
            for at in range(0, runs, VECTOR_RUNS):
                stored, cells_set = load(frame.stored + at), load(decoded + at)
                if grid.is_partial and grid.holder_waits:
                    cells_set ^= stored
                store(target + at, load(target + at) & ~stored | cells_set)
    return True
