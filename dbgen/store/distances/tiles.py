"""From a tile of scores to the blocks of its distance table, and from a block back to its cells.

Only losses are stored with their distance. A win is one ply longer than its quickest loss, so that halves the files.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import zstandard

from dbgen.errors import DamagedTableError, ResourceError
from dbgen.index.bands import Tile
from dbgen.index.material import STRIP
from dbgen.index.scores import MATE, NO_MOVE
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.simd.lanes import LANES, exceeding, in_every_lane, larger, largest_lane, load_lanes, minus, where
from dbgen.kernel.simd.sparse import load_marked
from dbgen.kernel.simd.vectors import VECTOR_RUNS, store
from dbgen.kernel.spans import Span
from dbgen.kernel.tuples import Tuples
from dbgen.kernel.words import lowest_bit, popcount
from dbgen.rules.board import BOARD
from dbgen.store.decoder import Planes
from dbgen.store.distances.table import (
    DRAWN,
    LONGEST,
    LONGEST_LOSS,
    LOST,
    NOT_STORED,
    WON,
    DistanceTable,
    DistanceTally,
    digest_term,
)
from dbgen.store.geometry import Geometry, set_columns, set_rows, strip_of
from dbgen.store.layout import sealed
from dbgen.store.tiles import Grid, Sums, as_tally, block_numbers, describe_block, grid_of, tally_stored
from dbgen.store.writer import Blocks

# Level 3 saves 4% in size, and takes twice the time.
_ZSTD_LEVEL = 1
_BATCH_BLOCKS = 32


class _Batch(NamedTuple):
    """Consecutive blocks of a grid. Block i stores `cells[starts[i]:starts[i + 1]]`."""

    starts: Span
    cells: Span
    geometry: Geometry  # the rest is scratch for one block
    planes: Planes

    @classmethod
    def new(cls, arena: Arena) -> "_Batch":
        starts, cells = Span.zeros(_BATCH_BLOCKS + 1), arena.take(_BATCH_BLOCKS * STRIP**2, np.uint8)
        return cls(starts, cells, Geometry.new(), Planes.new())


def encode_tile(tile: Tile, scores: Span, arena: Arena) -> tuple[DistanceTally, Blocks]:
    compress, scores = zstandard.ZstdCompressor(level=_ZSTD_LEVEL).compress, Span(scores.array.view(np.int16))
    grid, batch, sums, numbers = grid_of(tile, arena), _Batch.new(arena), Sums.zeros(), block_numbers(tile).tolist()
    longest, payloads, digest = np.zeros(len(numbers), LONGEST), [], 0
    for first in range(0, len(numbers), _BATCH_BLOCKS):
        chosen = numbers[first : first + _BATCH_BLOCKS]
        _encode(grid, (first, first + len(chosen)), scores, batch, Span(longest.view(np.int16)), sums)
        for number, (start, end) in zip(chosen, pairwise(batch.starts.array.tolist()), strict=False):
            cells = batch.cells.array[start:end].data
            payloads.append(sealed(compress(cells), number))
            digest += digest_term(number, cells)
    if longest["loss"].max() > LONGEST_LOSS:
        raise ResourceError(f"{tile.slice} has a loss in more than the {LONGEST_LOSS} plies that a table can hold")
    lengths = np.array([len(each) for each in payloads], "<u4")
    return DistanceTally.total([(*as_tally(sums), digest)]), Blocks(longest, lengths, b"".join(payloads))


def recount_tile(table: DistanceTable, tile: Tile, arena: Arena) -> DistanceTally:
    """From the table's blocks. The counts over all positions are 0."""
    grid, batch, sums, numbers = grid_of(tile, arena), _Batch.new(arena), Sums.zeros(), block_numbers(tile).tolist()
    digest, decompressor = 0, zstandard.ZstdDecompressor()
    for first in range(0, len(numbers), _BATCH_BLOCKS):
        chosen = numbers[first : first + _BATCH_BLOCKS]
        for index, number in enumerate(chosen):
            cells, start = table.stored_cells(number, decompressor), batch.starts[index]
            batch.starts[index + 1] = start + len(cells)
            batch.cells.array[start : start + len(cells)] = np.frombuffer(cells, np.uint8)
            digest += digest_term(number, cells)
        if (done := _recount(grid, first, len(chosen), batch, sums)) < len(chosen):
            raise _wrong_size(table, chosen[done])
    return DistanceTally.total([(*as_tally(sums), digest)])


class BlockDecoder:
    """For one thread."""

    def __init__(self) -> None:
        self._geometry, self._decompressor = Geometry.new(), zstandard.ZstdDecompressor()
        self._stored, self._unstored = Span.zeros(STRIP**2, np.uint8), Span.zeros(LANES, np.uint8)
        self._unstored.array[:] = NOT_STORED
        self._scratch = Tuples((self._geometry, self._stored, self._unstored))

    def decode(self, table: DistanceTable, strip: int, chunk: int) -> Span:
        """A byte for each of the block's cells, stored or not."""
        mover, other = table.header.slice
        number, cells = strip * other.strips + chunk, Span(np.empty(mover.strip * other.strip // 4, np.uint32))
        stored = table.stored_cells(number, self._decompressor)
        self._stored.array.data[: len(stored)] = stored
        if not _spread((*mover, *other), (strip, chunk), self._scratch, len(stored), cells):
            raise _wrong_size(table, number)
        return cells


def _wrong_size(table: DistanceTable, number: int) -> DamagedTableError:
    return DamagedTableError(table.path, f"block {number} has the wrong size")


@inline
def _cell_of(score: int) -> int:
    """The score is for the side that has just moved."""
    return LOST + ((MATE - 1 - score) >> 1) if score > 0 else WON if score else DRAWN


@kernel
def _encode(grid: Grid, blocks: tuple[int, int], scores: Span, batch: _Batch, longest: Span, sums: Sums) -> None:
    first, end = blocks
    for index in range(first, end):
        rows, stored = describe_block(grid, index, index == first, batch.geometry)
        strip, chunk = divmod(index, grid.chunks)
        block = scores + (strip * grid.width * grid.chunks + chunk) * grid.height * LANES
        start = batch.starts[index - first]
        longest[2 * index], longest[2 * index + 1] = _encode_block(grid, block, batch, batch.cells + start, sums)
        batch.starts[index - first + 1] = start + stored
        tally_stored(grid, batch.geometry, rows, stored, batch.planes, sums)


@inline
def _encode_block(grid: Grid, scores: Span, batch: _Batch, cells: Span, sums: Sums) -> tuple[int, int]:
    """Write its cells and its planes of values, and count its positions. Returns its longest win and loss."""
    pitch, zero = grid.chunks * grid.height * LANES, in_every_lane(0)
    positions, losses, not_wins = 0, 0, 0
    slowest_win = slowest_loss = in_every_lane(NO_MOVE + 1)
    for row in range(grid.height):
        for run in range(grid.width):
            at, source = row * grid.width + run, scores + run * pitch + row * LANES
            lanes = load_lanes(source)
            lost = batch.planes.lost[at] = exceeding(lanes, zero)
            not_won = batch.planes.not_won[at] = exceeding(lanes, in_every_lane(-1))
            positions += popcount(exceeding(lanes, in_every_lane(NO_MOVE)))
            losses, not_wins = losses + popcount(lost), not_wins + popcount(not_won)
            slowest_win = where(not_won, slowest_win, larger(slowest_win, lanes))
            slowest_loss = where(lost, larger(slowest_loss, minus(zero, lanes)), slowest_loss)
            pending = batch.geometry.stored[at]
            while pending:
                cells[0] = _cell_of(source[lowest_bit(pending)])
                cells, pending = cells + 1, pending & (pending - 1)
    sums.win += positions - not_wins
    sums.loss += losses
    sums.draw += not_wins - losses
    return largest_lane(slowest_win) + MATE - 1, largest_lane(slowest_loss) + MATE - 1


@kernel
def _recount(grid: Grid, first: int, count: int, batch: _Batch, sums: Sums) -> int:
    """Returns how many blocks it got through before one of the wrong size."""
    cells = batch.cells
    for index in range(count):
        rows, stored = describe_block(grid, first + index, index == 0, batch.geometry)
        if stored != batch.starts[index + 1] - batch.starts[index]:
            return index
        for at in range(grid.height * grid.width):
            pending, lost, not_won = batch.geometry.stored[at], 0, 0
            while pending:
                bit = pending & -pending
                lost, not_won = lost | (bit * (cells[0] >= LOST)), not_won | (bit * (cells[0] != WON))
                cells, pending = cells + 1, pending ^ bit
            batch.planes.lost[at], batch.planes.not_won[at] = lost, not_won
        tally_stored(grid, batch.geometry, rows, stored, batch.planes, sums)
    return count


@kernel
def _spread(
    material: tuple[int, int, int, int], place: tuple[int, int], scratch: Tuples, count: int, cells: Span
) -> bool:
    """False if the block, at this strip and chunk, does not store so many cells."""
    (men, kings, other_men, other_kings), (geometry, stored, unstored) = material, scratch[0]
    height, width = strip_of(other_men + other_kings), strip_of(men + kings) // LANES
    set_columns(geometry, men, kings, place[0])
    if set_rows(geometry, other_men, other_kings, place[1], width) != count:
        return False
    for at in range(height * width):
        mark = geometry.stored[at]
        store(cells + at * VECTOR_RUNS, load_marked(stored, mark) | load_marked(unstored, mark ^ BOARD))
        stored += popcount(mark)
    return True
