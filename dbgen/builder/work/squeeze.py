"""A tile's planes without what is easily foreseen, for working files.

Within a block, most positions in which the mover must capture have one value, and most of the others have one. With
those two *backgrounds* flipped away, four bytes in five are zero, and only the rest are kept. That is smaller than zstd
makes the planes themselves, and several times as quick.

A *chunk* is a run of blocks: a header, the marks, and the bytes that are not zero. For each block the marks are its
backgrounds and then, for each plane, one for each group of 32 vectors with a bit for each vector that is not zero. Each
of those has a mark in turn, with a bit for each byte.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dbgen.index.bands import Tile
from dbgen.index.columns import MASK_RUNS, describe_strip
from dbgen.index.ranks import PADDING, list_placements
from dbgen.index.sieve import BY_COLUMNS, SIEVE_RUNS, Rows, fill_sieve, list_entries, rows_from, sift
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.simd.blocks import BLOCK_RUNS, fill
from dbgen.kernel.simd.pairs import PAIR_RUNS, in_every_word, load_pair, popcounts, store_pair, sum_of_words
from dbgen.kernel.simd.sparse import load_marked, store_marked
from dbgen.kernel.simd.vectors import VECTOR_RUNS, load, nonzero_bytes, store
from dbgen.kernel.spans import Span
from dbgen.kernel.tuples import Tuples
from dbgen.kernel.words import lowest_bit, popcount, without_lowest
from dbgen.rules.board import KING_ROW

# Of the planes, at most. Each chunk takes Python's lock a few times, for which many threads would queue.
CHUNK_BYTES = 4 << 20
_HEADER = struct.Struct("<3Q")  # the first block, the number of blocks, the number of marks
_WORD_BYTES = 8
_GROUP_RUNS = 32 * VECTOR_RUNS
# Backgrounds are chosen from one pair of vectors in seven.
_SAMPLE_RUNS = 7 * PAIR_RUNS
_CAPTURES_SET, _QUIET_SET, _BACKGROUND_BITS = 1, 2, 2  # of a block's first mark, for each plane


class _Layout(NamedTuple):
    planes: int
    strip_blocks: int
    width: int
    blanking: bool  # rows that hold no placement are not kept
    rows: Rows
    column_men: int
    column_kings: int
    first_column: int
    columns: Span  # placements, of one strip
    masks: Span
    sieve: Span
    legal: Span  # a block
    quiet: Span  # the positions in which the mover has no capture
    flipped: Span  # a block


class Squeezer:
    """For one tile, on one thread. Its blocks are numbered as its planes hold them."""

    def __init__(self, tile: Tile, arena: Arena) -> None:
        waiter, mover, count = tile.waiter.material, tile.mover.material, tile.waiter.rows
        rows, width = Rows(arena.take(count * waiter.pieces, np.int16), waiter.pieces, waiter.strip), mover.strip // 32
        with arena.borrowed():
            placements = arena.take(count)
            list_placements(*waiter, tile.waiter.first_row, count, placements)
            if tile.crownings_only:
                placements.array[((placements.array >> 32) & KING_ROW) == 0] = PADDING
            list_entries(BY_COLUMNS, placements, count, rows)
        shape = tile.plane_count, tile.waiter.strips, width, tile.crownings_only, rows, *mover, tile.mover.first_row
        sizes = MASK_RUNS, SIEVE_RUNS, BLOCK_RUNS, BLOCK_RUNS, BLOCK_RUNS
        masks, sieve, legal, quiet, flipped = (arena.take(runs, np.uint32) for runs in sizes)
        self._layout = _Layout(*shape, arena.take(mover.strip), masks, sieve, legal, quiet, flipped)
        self._packed, self._tile, self._arena = Tuples(self._layout), tile, arena
        self._block_runs = waiter.strip * width
        self._chunk_blocks = CHUNK_BYTES // (4 * self._block_runs * tile.plane_count)
        self.strips_at_once = min(max(self._chunk_blocks // tile.waiter.strips, 1), tile.mover.strips)

    def strip_ranges(self) -> Iterator[range]:
        """No chunk lies in two of them."""
        strips, step = self._tile.mover.strips, self.strips_at_once
        return (range(first, min(first + step, strips)) for first in range(0, strips, step))

    def squeeze(self, planes: Span) -> Iterator[memoryview]:
        """Each chunk lies in the place of the last."""
        most = min(self._tile.bytes, CHUNK_BYTES)
        marks = self._arena.take(most // 16, np.uint32)
        room = self._arena.take(_HEADER.size + marks.array.nbytes + most + _WORD_BYTES, np.uint8)
        kept = room + (_HEADER.size + marks.array.nbytes)
        for strips in self.strip_ranges():
            for blocks in self._chunks(strips):
                cells = planes + blocks[0] * self._block_runs
                mark_count, byte_count = _squeeze(self._packed, blocks, cells, self._tile.plane_runs, marks, kept)
                chunk = room.array[marks.array.nbytes - 4 * mark_count :]
                _HEADER.pack_into(chunk.data, 0, *blocks, mark_count)
                chunk[_HEADER.size :][: 4 * mark_count] = marks.array[:mark_count].view(np.uint8)
                yield chunk[: _HEADER.size + 4 * mark_count + byte_count + _WORD_BYTES].data

    def expand(self, chunks: Iterator[bytes], strips: range, cells: Span, plane_runs: int) -> bool:
        """One of `strip_ranges`, from chunks that have passed a checksum. False if they are not its chunks."""
        for blocks in self._chunks(strips):
            chunk = next(chunks, b"")
            if len(chunk) < _HEADER.size or (header := _HEADER.unpack_from(chunk))[:2] != blocks:
                return False
            marks = Span(np.frombuffer(chunk, np.uint32, header[2], _HEADER.size))
            kept = Span(np.frombuffer(chunk, np.uint8, offset=_HEADER.size + marks.array.nbytes))
            offset = (blocks[0] - strips.start * self._layout.strip_blocks) * self._block_runs
            _expand(self._packed, blocks, cells + offset if offset else cells, plane_runs, marks, kept)
        return True

    def _chunks(self, strips: range) -> Iterator[tuple[int, int]]:
        """The first block of each, and its number of blocks."""
        start, end = strips.start * self._layout.strip_blocks, strips.stop * self._layout.strip_blocks
        return ((first, min(self._chunk_blocks, end - first)) for first in range(start, end, self._chunk_blocks))


@routine
def _describe_columns(layout: _Layout, strip: int) -> None:
    count = 32 * layout.width
    list_placements(layout.column_men, layout.column_kings, layout.first_column + strip * count, count, layout.columns)
    describe_strip(layout.columns, count, layout.masks)
    fill_sieve(BY_COLUMNS, layout.masks, layout.sieve)


@inline
def _classify(layout: _Layout, chunk: int) -> None:
    """Its columns must have been described."""
    sift(layout.sieve, rows_from(layout.rows, chunk * layout.rows.height), layout.width, layout.legal, layout.quiet)


@inline
def _choose_background(layout: _Layout, block: Span) -> int:
    captures, quiet, set_captures, set_quiet = in_every_word(0), in_every_word(0), in_every_word(0), in_every_word(0)
    for at in range(0, layout.rows.height * layout.width, _SAMPLE_RUNS):
        cells, others = load_pair(block + at), load_pair(layout.quiet + at)
        capturing = load_pair(layout.legal + at) ^ others
        captures, set_captures = captures + popcounts(capturing), set_captures + popcounts(capturing & cells)
        quiet, set_quiet = quiet + popcounts(others), set_quiet + popcounts(others & cells)
    most_captures = 2 * sum_of_words(set_captures) > sum_of_words(captures)
    return most_captures * _CAPTURES_SET + (2 * sum_of_words(set_quiet) > sum_of_words(quiet)) * _QUIET_SET


@inline
def _flip(layout: _Layout, background: int, source: Span, target: Span) -> None:
    flip_captures = in_every_word(-1 if background & _CAPTURES_SET else 0)
    flip_quiet = in_every_word(-1 if background & _QUIET_SET else 0)
    keep = in_every_word(0 if layout.blanking else -1)
    for at in range(0, layout.rows.height * layout.width, PAIR_RUNS):
        legal, quiet = load_pair(layout.legal + at), load_pair(layout.quiet + at)
        cells = load_pair(source + at) & (keep | legal)
        store_pair(target + at, cells ^ (((legal ^ quiet) & flip_captures) | (quiet & flip_quiet)))


@kernel
def _squeeze(
    packed: Tuples, blocks: tuple[int, int], cells: Span, plane_runs: int, marks: Span, kept: Span
) -> tuple[int, int]:
    layout = packed[0]
    runs, mark_count, byte_count = layout.rows.height * layout.width, 0, 0
    for index in range(blocks[1]):
        strip, chunk = divmod(blocks[0] + index, layout.strip_blocks)
        if index == 0 or chunk == 0:
            _describe_columns(layout, strip)
        _classify(layout, chunk)
        block_mark, mark_count = mark_count, mark_count + 1
        marks[block_mark] = 0
        for plane in range(layout.planes):
            block = cells + plane * plane_runs + index * runs
            background = _choose_background(layout, block)
            marks[block_mark] |= background << (_BACKGROUND_BITS * plane)
            _flip(layout, background, block, layout.flipped)
            for first in range(0, runs, _GROUP_RUNS):
                group_mark, vectors, mark_count = mark_count, 0, mark_count + 1
                for index_in_group in range(min(runs, _GROUP_RUNS) // VECTOR_RUNS):
                    vector = load(layout.flipped + (first + index_in_group * VECTOR_RUNS))
                    mark = marks[mark_count] = nonzero_bytes(vector)
                    store_marked(kept + byte_count, vector, mark)
                    vectors |= (mark != 0) << index_in_group
                    mark_count, byte_count = mark_count + (mark != 0), byte_count + popcount(mark)
                marks[group_mark] = vectors
    return mark_count, byte_count


@kernel
def _expand(packed: Tuples, blocks: tuple[int, int], cells: Span, plane_runs: int, marks: Span, kept: Span) -> None:
    layout = packed[0]
    runs, described = layout.rows.height * layout.width, -1
    for index in range(blocks[1]):
        strip, chunk = divmod(blocks[0] + index, layout.strip_blocks)
        backgrounds, marks = marks[0], marks + 1
        if backgrounds:
            if strip != described:
                _describe_columns(layout, strip)
                described = strip
            _classify(layout, chunk)
        for plane in range(layout.planes):
            block = cells + plane * plane_runs + index * runs
            fill(block, runs, 0)
            for first in range(0, runs, _GROUP_RUNS):
                vectors, marks = marks[0], marks + 1
                while vectors:
                    store(block + first + lowest_bit(vectors) * VECTOR_RUNS, load_marked(kept, marks[0]))
                    vectors, kept, marks = without_lowest(vectors), kept + popcount(marks[0]), marks + 1
            background = (backgrounds >> (_BACKGROUND_BITS * plane)) & (_CAPTURES_SET | _QUIET_SET)
            if background:
                _flip(layout, background, block, block)
