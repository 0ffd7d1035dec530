"""Between a tile's planes and the blocks of its slice's table.

A partial table is coded as if each position that holds were won, and each that is *unproved* were lost.
"""

from typing import NamedTuple

import numpy as np

from dbgen.index.bands import Band, Tile
from dbgen.index.partial import TableKey
from dbgen.index.ranks import list_placements
from dbgen.index.sieve import BY_COLUMNS, Rows, list_entries, rows_from, sift
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.records import Record
from dbgen.kernel.simd.pairs import PAIR_RUNS, in_every_word, load_pair, popcounts, store_pair, sum_of_words
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount, wrapping_add
from dbgen.store.blocks import BlockReader, Source, describe_file, read_block
from dbgen.store.crc import seal
from dbgen.store.decoder import Planes, Shape
from dbgen.store.digest import block_digest
from dbgen.store.encoder import MOST_PAYLOAD_BYTES, Encoder, encode_flips
from dbgen.store.geometry import Geometry, count_cells, set_columns
from dbgen.store.layout import FLIPS, HAS_DRAW, HAS_LOSS, HAS_WIN, PACKED_FLIPS
from dbgen.store.table import Table
from dbgen.store.tally import Tally
from dbgen.store.writer import Blocks

# Packing saves a sixth of the size, and a probe must then work out which cells are stored. Smaller tables than these
# all fit in the system's file cache, so that decoding is all that a probe waits for.
_FEWEST_PACKED_PIECES = 8
# Ctrl-C is heard between calls.
_BLOCKS_IN_A_CALL = 1024
_PAYLOAD_ROOM = 1 << 20


class Sums(Record):
    """A Tally, as kernels add to it."""

    win: int
    loss: int
    draw: int
    stored_win: int
    stored_loss: int
    stored_draw: int
    digest: int


class Grid(NamedTuple):
    """A rectangle of a table's blocks, numbered strip by strip as a tile's planes hold them."""

    men: int  # of the columns
    kings: int
    first_strip: int
    strips: int
    width: int
    height: int
    first_chunk: int
    chunks: int
    row_strips: int  # of the whole table
    placements: Span  # of the rows
    rows: Rows
    codec: int
    is_partial: bool  # else its table is a full one, even if the tile has one plane
    one_plane: bool
    holder_waits: bool


class _Batch(NamedTuple):
    """What `_encode` makes."""

    codes: Span  # of all the grid's blocks
    lengths: Span
    payloads: Span  # of the blocks of one call
    sums: Sums


class _Scratch(NamedTuple):
    geometry: Geometry
    encoder: Encoder

    @classmethod
    def new(cls) -> "_Scratch":
        return cls(Geometry.new(), Encoder.new())


def encode_tile(tile: Tile, planes: Span, arena: Arena) -> tuple[Tally, Blocks]:
    return encode_grid(grid_of(tile, arena), planes, arena)


def decode_tile(table: Table, tile: Tile, planes: Span | None, arena: Arena) -> Tally:
    """Overwrite the stored cells of `planes`, if given, and tally them. The counts over all positions are 0."""
    return decode_grid(table, grid_of(tile, arena), planes)


def encode_grid(grid: Grid, planes: Span, arena: Arena) -> tuple[Tally, Blocks]:
    count, done, payloads = grid.strips * grid.chunks, 0, []
    codes, lengths = np.empty(count, np.uint8), np.zeros(count, np.uint32)
    with arena.borrowed():
        batch = _Batch(Span(codes), Span(lengths), arena.take(_PAYLOAD_ROOM, np.uint8), Sums.zeros())
        scratch = arena.kept(_Scratch.new)
        while done < count:
            done, size = _encode(grid, done, planes, scratch, batch)
            payloads.append(batch.payloads.array[:size].tobytes())
    return as_tally(batch.sums), Blocks(codes, lengths.astype("<u2"), b"".join(payloads))


def decode_grid(table: Table, grid: Grid, planes: Span | None) -> Tally:
    """As `decode_tile`."""
    reader, file, sums = BlockReader(), describe_file(table), Sums.zeros()
    target = planes is not None, planes or reader.source.planes.lost
    for first in range(0, grid.strips * grid.chunks, _BLOCKS_IN_A_CALL):
        if not _decode(grid, first, reader.source, file.handle, target, sums):
            raise reader.error(table)
    return as_tally(sums)


def as_tally(sums: Sums) -> Tally:
    return Tally.total([[getattr(sums, field) for field in Tally._fields]])


def grid_over(key: TableKey, strips: range, chunks: range, arena: Arena) -> Grid:
    """With the table's own planes: *lost* and *not won*, or for a partial table *unproved* alone."""
    columns, rows = key.slice
    count = len(chunks) * rows.strip
    placements, entries = arena.take(count), Rows(arena.take(count * rows.pieces, np.int16), rows.pieces, rows.strip)
    list_placements(*rows, chunks.start * rows.strip, count, placements)
    list_entries(BY_COLUMNS, placements, count, entries)
    return Grid(
        men=columns.men,
        kings=columns.kings,
        first_strip=strips.start,
        strips=len(strips),
        width=columns.strip // 32,
        height=rows.strip,
        first_chunk=chunks.start,
        chunks=len(chunks),
        row_strips=rows.strips,
        placements=placements,
        rows=entries,
        codec=PACKED_FLIPS if key.base or key.slice.pieces >= _FEWEST_PACKED_PIECES else FLIPS,
        is_partial=key.base > 0,
        one_plane=key.base > 0,
        holder_waits=False,
    )


def grid_of(tile: Tile, arena: Arena) -> Grid:
    strips, chunks = (_strips_of(band) for band in (tile.mover, tile.waiter))
    grid = grid_over(tile.table, strips, chunks, arena)
    return grid._replace(one_plane=tile.base > 0, holder_waits=tile.holder_waits)


def _strips_of(band: Band) -> range:
    first = band.first_row // band.material.strip
    return range(first, first + band.strips)


def block_numbers(tile: Tile) -> np.ndarray:
    """In the table, of the tile's blocks."""
    strips, chunks = (np.array(_strips_of(band)) for band in (tile.mover, tile.waiter))
    return (strips[:, None] * tile.waiter.material.strips + chunks).reshape(-1)


@inline
def _number_in_table(grid: Grid, index: int) -> int:
    strip, chunk = divmod(index, grid.chunks)
    return (grid.first_strip + strip) * grid.row_strips + grid.first_chunk + chunk


@inline
def _plane_runs(grid: Grid) -> int:
    return grid.strips * grid.chunks * grid.height * grid.width


@inline
def describe_block(grid: Grid, index: int, is_first: bool, geometry: Geometry) -> tuple[Span, int]:
    """Returns the block's row placements and its count of stored cells."""
    strip, chunk = divmod(index, grid.chunks)
    if is_first or chunk == 0:
        set_columns(geometry, grid.men, grid.kings, grid.first_strip + strip)
    sift(geometry.sieve, rows_from(grid.rows, chunk * grid.height), grid.width, geometry.legal, geometry.stored)
    return grid.placements + chunk * grid.height, count_cells(geometry.stored, grid.height * grid.width)


@inline
def _count_stored(plane: Span, stored: Span, runs: int) -> int:
    cells = in_every_word(0)
    for at in range(0, runs, PAIR_RUNS):
        cells += popcounts(load_pair(plane + at) & load_pair(stored + at))
    return sum_of_words(cells)


@inline
def tally_stored(grid: Grid, geometry: Geometry, rows: Span, cells: int, planes: Planes, sums: Sums) -> int:
    """Returns the block's code, without a codec."""
    runs = grid.height * grid.width
    not_wins = _count_stored(planes.not_won, geometry.stored, runs)
    losses = not_wins if grid.is_partial or not not_wins else _count_stored(planes.lost, geometry.stored, runs)
    sums.stored_win += cells - not_wins
    sums.stored_loss += losses
    sums.stored_draw += not_wins - losses
    if not_wins:
        sums.digest = wrapping_add(sums.digest, block_digest(geometry, rows, planes, grid.height, grid.width))
    return ((cells > not_wins) * HAS_WIN) | ((not_wins > losses) * HAS_DRAW) | ((losses > 0) * HAS_LOSS)


@inline
def _tally_positions(grid: Grid, legal: Span, lost: Span, sums: Sums) -> Planes:
    """Of the block that begins at `lost` in the tile. Returns its planes as the table has them, perhaps in `legal`."""
    runs = grid.height * grid.width
    positions = count_cells(legal, runs)
    if grid.holder_waits:
        for at in range(0, runs, PAIR_RUNS):
            store_pair(legal + at, load_pair(legal + at) ^ load_pair(lost + at))
        lost = legal
    not_won = lost if grid.one_plane else lost + _plane_runs(grid)
    not_wins = count_cells(not_won, runs)
    losses = not_wins if grid.one_plane else count_cells(lost, runs)
    sums.win += positions - not_wins
    sums.loss += losses
    sums.draw += not_wins - losses
    return Planes(lost, not_won)


@kernel
def _encode(grid: Grid, first: int, planes: Span, scratch: _Scratch, batch: _Batch) -> tuple[int, int]:
    """Some blocks from `first`. Returns the next one, and the size of their payloads."""
    runs, geometry, size = grid.height * grid.width, scratch.geometry, 0
    end = min(first + _BLOCKS_IN_A_CALL, grid.strips * grid.chunks)
    for index in range(first, end):
        if size > _PAYLOAD_ROOM - MOST_PAYLOAD_BYTES:
            return index, size
        rows, cells = describe_block(grid, index, index == first, geometry)
        block = _tally_positions(grid, geometry.legal, planes + index * runs, batch.sums)
        code = tally_stored(grid, geometry, rows, cells, block, batch.sums)
        if popcount(code) > 1:
            code, payload = code + grid.codec, batch.payloads + size
            length = encode_flips(scratch.encoder, block, Shape(code, runs, geometry.stored, cells), payload)
            batch.lengths[index] = seal(payload, length, _number_in_table(grid, index))
            size += batch.lengths[index]
        batch.codes[index] = code
    return end, size


@kernel
def _decode(grid: Grid, first: int, source: Source, file: int, target: tuple[bool, Span], sums: Sums) -> bool:
    """Some blocks from `first`. The target is whether to overwrite planes, and which. False if a read fails."""
    (overwrite, planes), runs, geometry = target, grid.height * grid.width, source.geometry
    for index in range(first, min(first + _BLOCKS_IN_A_CALL, grid.strips * grid.chunks)):
        if not read_block(source, file, _number_in_table(grid, index), grid.row_strips):
            return False
        tally_stored(grid, geometry, geometry.rows, source.cursor.cells, source.planes, sums)
        for plane in range((2 - grid.one_plane) * overwrite):
            decoded = source.planes.not_won if plane or grid.holder_waits else source.planes.lost
            block = planes + plane * _plane_runs(grid) + index * runs
            for at in range(0, runs, PAIR_RUNS):
                stored, cells_set = load_pair(geometry.stored + at), load_pair(decoded + at)
                if grid.is_partial and grid.holder_waits:
                    cells_set ^= stored
                store_pair(block + at, (load_pair(block + at) & ~stored) | cells_set)
    return True
