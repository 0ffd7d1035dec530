"""A tile of one plane without its zero bytes, for working files.

The attacker wins few positions. Written as those, a plane is nine tenths zero bytes, and dropping them first makes
zstd five times as quick and its file a quarter of the size.
"""

from typing import NamedTuple

import numpy as np

from dbgen.index.bands import Tile
from dbgen.index.columns import MASK_RUNS, describe_strip, legal_columns
from dbgen.index.ranks import list_placements
from dbgen.kernel.blocks import BLOCK_RUNS, load_row, store_row
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.spans import Span, load_bytes, load_word, store_bytes, store_word
from dbgen.kernel.vectors import VECTOR_RUNS, load, nonzero_bytes
from dbgen.kernel.words import deposit, extract, lowest_bit, popcount, shift_down, without_lowest

_GROUP_RUNS = 32 * VECTOR_RUNS
# For each of 256 choices of a word's bytes, the mask of their bits.
_BYTE_MASKS = np.array([sum(255 << 8 * n for n in range(8) if chosen >> n & 1) for chosen in range(256)], np.uint64)
_BYTE_MASKS = _BYTE_MASKS.view(np.int64)


class _Layout(NamedTuple):
    strips: int
    chunks: int
    height: int
    width: int
    row_pieces: int
    rows: Span  # placements
    columns: Span
    inverted: bool  # the plane is where the holder holds, and not where the attacker wins
    masks: Span
    block: Span

    @classmethod
    def of(cls, tile: Tile) -> "_Layout":
        placements = [Span.zeros(band.rows) for band in (tile.waiter, tile.mover)]
        for band, listed in zip((tile.waiter, tile.mover), placements if tile.holder_waits else (), strict=False):
            list_placements(*band.material, band.first_row, band.rows, listed)
        rows, columns = tile.waiter.material, tile.mover.material
        shape = tile.mover.strips, tile.waiter.strips, rows.strip, columns.strip // 32, rows.pieces
        scratch = Span.zeros(MASK_RUNS, np.uint32), Span.zeros(BLOCK_RUNS, np.uint32)
        return cls(*shape, placements[0], placements[1], tile.holder_waits, *scratch)


def squeeze(tile: Tile, plane: Span) -> list[np.ndarray]:
    """Arrays to be joined: the number of marks, the marks, and the bytes that are not zero.

    Each group of 32 vectors of a block has a mark, with a bit for each vector that is not zero. Each of those has
    a mark in turn, with a bit for each byte.
    """
    marks = Span.zeros(tile.plane_runs // 4 + 1, np.uint32)
    kept = Span.zeros(tile.bytes, np.uint8)
    mark_count, byte_count = _squeeze(_Layout.of(tile), plane, marks, kept)
    return [np.array([mark_count], "<i8"), marks.array[:mark_count], kept.array[:byte_count]]


def expand(tile: Tile, squeezed: Span) -> Span:
    """From the joined arrays, which must have passed a checksum."""
    end = 8 + 4 * int(squeezed.array[:8].view("<i8")[0])
    plane = Span.zeros(tile.plane_runs, np.uint32)
    _expand(_Layout.of(tile), Span(squeezed.array[8:end].view(np.uint32)), squeezed + end, plane)
    return plane


@inline
def _invert(layout: _Layout, number: int, source: Span, target: Span) -> None:
    """The positions of a block, but no other cell."""
    strip, chunk = divmod(number, layout.chunks)
    width, rows = layout.width, layout.rows + chunk * layout.height
    if chunk == 0:
        describe_strip(layout.columns + strip * 32 * width, 32 * width, layout.masks)
    for row in range(layout.height):
        legal = legal_columns(layout.masks, rows[row], layout.row_pieces)
        store_row(target + row * width, width, load_row(source + row * width, width) ^ legal)


@kernel
def _squeeze(layout: _Layout, plane: Span, marks: Span, kept: Span) -> tuple[int, int]:
    runs, mark_count, byte_count = layout.height * layout.width, 0, 0
    for number in range(layout.strips * layout.chunks):
        block = plane + number * runs
        if layout.inverted:
            _invert(layout, number, block, layout.block)
            block = layout.block
        for first in range(0, runs, _GROUP_RUNS):
            group, group_mark, vectors = block + first, mark_count, 0
            mark_count += 1
            for vector in range(min(runs, _GROUP_RUNS) // VECTOR_RUNS):
                mark = marks[mark_count] = nonzero_bytes(load(group + vector * VECTOR_RUNS))
                vectors |= (mark != 0) << vector
                mark_count += mark != 0
            marks[group_mark] = vectors
            for index in range(group_mark + 1, mark_count):
                words, mark = group + lowest_bit(vectors) * VECTOR_RUNS, marks[index]
                vectors = without_lowest(vectors)
                for word in range(4):
                    chosen = shift_down(mark, 8 * word) & 255
                    store_bytes(kept + byte_count, extract(load_word(words + 2 * word), _BYTE_MASKS[chosen]))
                    byte_count += popcount(chosen)
    return mark_count, byte_count


@kernel
def _expand(layout: _Layout, marks: Span, kept: Span, plane: Span) -> None:
    """Into zeros."""
    runs = layout.height * layout.width
    for number in range(layout.strips * layout.chunks):
        block = plane + number * runs
        for first in range(0, runs, _GROUP_RUNS):
            vectors, marks = marks[0], marks + 1
            while vectors:
                words, mark = block + first + lowest_bit(vectors) * VECTOR_RUNS, marks[0]
                vectors, marks = without_lowest(vectors), marks + 1
                for word in range(4):
                    chosen = shift_down(mark, 8 * word) & 255
                    store_word(words + 2 * word, deposit(load_bytes(kept), _BYTE_MASKS[chosen]))
                    kept += popcount(chosen)
        if layout.inverted:
            _invert(layout, number, block, block)
