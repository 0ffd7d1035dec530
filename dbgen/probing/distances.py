"""Scores from the distance tables, for arrays of positions as in `dbgen.rules.successors`.

A table stores only the distances of losses without a capture. The others come from a small search of the moves.
"""

import threading
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from dbgen.errors import DamagedTableError
from dbgen.index.material import STRIP, Material, Slice
from dbgen.index.ranks import row_of
from dbgen.index.scores import MATE
from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.records import Record
from dbgen.kernel.shared import atomic_load, atomic_store
from dbgen.kernel.spans import Span, bytes_at
from dbgen.kernel.tuples import by_reference
from dbgen.kernel.words import lowest_bit, mix, popcount, turn
from dbgen.rules.board import MAX_PER_SIDE
from dbgen.rules.moves import MAX_MOVES, MOVE_LIST_WORDS, Masks, must_capture, quiet_moves, successor, successors
from dbgen.store.directory import TableDirectory
from dbgen.store.distances.table import DRAWN, LONGEST_LOSS, LOST, NOT_STORED, WON, DistanceTable
from dbgen.store.distances.tiles import BlockDecoder
from dbgen.store.geometry import STRIP_BITS, strip_of

UNKNOWN = 2 * MATE
"""The score where a table is missing."""

STEP_BITS = 10
"""A *step* is a move with no capture: `(-score << STEP_BITS) | (origin << 5) | destination`, in Black's frame."""

DEFAULT_CACHE_BYTES = 256 << 20
# What stops a search, in place of a score. Each is about the block that the thread's `wanted` names.
_UNREAD, _NO_MEANING, _NO_WINNING_MOVE = range(UNKNOWN + 1, UNKNOWN + 4)
_FAULTS = {
    _NO_MEANING: "it has a cell with no meaning",
    _NO_WINNING_MOVE: "it calls won a position in which no move wins",
}
# How a score is found: from the position's cell, from its moves, or from its cell with no distance for a win.
_BY_CELL, _BY_MOVES, _OF_A_LOSS = range(3)
_MOST_STEPS = LONGEST_LOSS + 2
# The score of a win whose distance is not needed.
_SOME_WIN = 1
# A block's key is four counts of men and kings, 4 bits each, then its strip and its chunk.
_PLACE_BITS = 23
# Far more than one position needs. Below each capture, a win may be followed for a ply.
_LEAST_BLOCKS, _MOST_LEVELS = 1024, 4 * MAX_PER_SIDE + 2


class _Level(Record):
    untried: int  # moves
    best: int
    won_in: int  # the key of the block that calls the position won, or 0 if it has a capture


class _Scratch(NamedTuple):
    """One thread's."""

    crowned_continues: bool
    levels: _Level
    lists: Span
    wanted: Span
    reached: Span  # by the moves that are being rated
    steps: Span  # one for each of those
    line: Span  # steps


class _Blocks:
    """Decoded ones, as pairs of a key and a handle, by open addressing. None leaves: a full set is replaced whole."""

    def __init__(self, most: int) -> None:
        self.mask, self.kept = (1 << (2 * most).bit_length()) - 1, list[Span]()
        self.places = Span.zeros(2 * self.mask + 2)


class DistanceReader:
    """For any number of threads. It sees new tables, or with `only`, no others than those."""

    def __init__(
        self, directory: TableDirectory, cache_bytes: int = DEFAULT_CACHE_BYTES, only: Collection[Slice] | None = None
    ) -> None:
        self._directory, self._only = directory, only
        self._tables: dict[Slice, DistanceTable] = {}
        self._most_blocks = max(cache_bytes // STRIP**2, _LEAST_BLOCKS)
        self._blocks, self._adding, self._threads = _Blocks(0), threading.Lock(), threading.local()

    def table(self, slice_: Slice) -> DistanceTable | None:
        if slice_ not in self._tables and (self._only is None or slice_ in self._only):
            with suppress(FileNotFoundError):
                self._tables[slice_] = DistanceTable(self._directory.path, slice_, self._directory.rules)
        return self._tables.get(slice_)

    def scores(self, positions: np.ndarray, *, by_moves: bool = False) -> np.ndarray:
        """For the side to move, or UNKNOWN; `by_moves`, from those one ply on. Raises DamagedTableError.

        It is quickest if positions that share their blocks are neighbours.
        """
        scratch, rows, done = self._scratch(), Span(np.ascontiguousarray(positions)), 0
        scores = Span(np.empty(len(positions), np.int64))
        while done < len(positions):
            blocks, way = self._blocks, _BY_MOVES if by_moves else _BY_CELL
            done = _score_each(blocks.places, scratch, rows, scores, (done, len(positions), blocks.mask, way))
            if done < len(positions) and not self._go_on(scratch.wanted[0], scores[done]):
                scores[done], done = UNKNOWN, done + 1
        return scores.array

    def steps(self, masks: Masks, black_to_move: bool) -> list[int]:
        """Each move as a step, best first. There are none if the mover must capture, or if a table is missing."""
        scratch = self._scratch()
        while True:
            blocks = self._blocks
            count = _rate_steps(blocks.places, blocks.mask, scratch, masks, black_to_move)
            if count < UNKNOWN:
                return sorted(scratch.steps.array[:count].tolist())
            if count == UNKNOWN or not self._go_on(scratch.wanted[0], count):
                return []

    def line(self, masks: Masks, black_to_move: bool, is_won: bool) -> tuple[list[int], Masks]:
        """The best step of each side in turn, up to a capture or the end, and the position then.

        There are none if a table is missing on the way.
        """
        scratch, line, reached = self._scratch(), list[int](), masks
        while True:
            blocks, turned = self._blocks, len(line) & 1
            sides = black_to_move != turned, is_won != turned
            count, reason, reached = _follow_steps(blocks.places, blocks.mask, scratch, reached, *sides)
            line += scratch.line.array[:count].tolist()
            if not reason:
                return line, reached
            if reason == UNKNOWN or not self._go_on(scratch.wanted[0], reason):
                return [], masks

    def _scratch(self) -> _Scratch:
        if not hasattr(self._threads, "scratch"):
            levels, lists = _Level.zeros(_MOST_LEVELS), Span.zeros(_MOST_LEVELS * MOVE_LIST_WORDS, sparse=True)
            others = map(Span.zeros, (1, MOVE_LIST_WORDS, MAX_MOVES, _MOST_STEPS))
            scratch = _Scratch(self._directory.rules.crowned_continues, levels, lists, *others)
            self._threads.scratch = by_reference(scratch)
            self._threads.decoder = BlockDecoder()
        return self._threads.scratch

    def _go_on(self, key: int, reason: int) -> bool:
        """Read the block that a search stopped at. False if it has no table."""
        counts, place = divmod(key, 1 << (2 * _PLACE_BITS))
        slice_ = Slice(Material(counts >> 12, (counts >> 8) & 15), Material((counts >> 4) & 15, counts & 15))
        if (table := self.table(slice_)) is None:
            return False
        if reason in _FAULTS:
            raise DamagedTableError(table.path, _FAULTS[reason])
        cells = self._threads.decoder.decode(table, *divmod(place, 1 << _PLACE_BITS))
        with self._adding:
            if len(self._blocks.kept) in (self._most_blocks, self._blocks.mask):
                self._blocks = _Blocks(self._most_blocks)
            self._blocks.kept.append(cells)
            _add(self._blocks.places, self._blocks.mask, key, cells.handle)
        return True


def plies_of(scores: Any) -> Any:
    """Of one score or an array: the distance, or -1 for a draw or where a table is missing."""
    return (MATE - abs(scores) + 1) * (scores != 0) * (scores != UNKNOWN) - 1


def by_block(positions: np.ndarray) -> np.ndarray:
    """An order of the positions that makes neighbours of those in one block."""
    keys = np.empty(len(positions), np.int64)
    _locate_each(Span(np.ascontiguousarray(positions)), len(positions), Span(keys))
    return np.argsort(keys)


@inline
def _counts(side: int, kings: int) -> int:
    return (popcount(side & ~kings) << 4) | popcount(side & kings)


@inline
def _locate(own: int, other: int, kings: int) -> tuple[int, int]:
    """The key of its block, or 0 if no table could have it; and its cell."""
    column, row = row_of(own & ~kings, own & kings), row_of(turn(other & ~kings), turn(other & kings))
    strip, chunk, material = column >> STRIP_BITS, row >> STRIP_BITS, (_counts(own, kings) << 8) | _counts(other, kings)
    key = (
        0
        if other == 0 or (strip | chunk) >> _PLACE_BITS
        else (((material << _PLACE_BITS) | strip) << _PLACE_BITS) | chunk
    )
    return key, (row & (STRIP - 1)) * strip_of(popcount(own)) + (column & (STRIP - 1))


@kernel
def _locate_each(positions: Span, count: int, keys: Span) -> None:
    for index in range(count):
        own, other, kings = successor(positions, index)
        keys[index] = _locate(own, other, kings)[0]


@inline
def _place_of(places: Span, mask: int, key: int) -> Span:
    """Its pair, or the empty one where it belongs."""
    place = mix(key) & mask
    while atomic_load(places + 2 * place) not in (0, key):
        place = (place + 1) & mask
    return places + 2 * place


@kernel
def _add(places: Span, mask: int, key: int, handle: int) -> None:
    place = _place_of(places, mask, key)
    atomic_store(place + 1, handle)
    atomic_store(place, key)


@inline
def _ply_before(score: int) -> int:
    return (score > 0) - (score < 0) - score


@routine
def _score(places: Span, mask: int, scratch: _Scratch, position: Masks, way: int) -> int:
    """Below a position that is won, only the replies that lose need a distance."""
    (own, other, kings), depth = position, 0
    while True:
        key, cell = 0, WON if (way == _BY_MOVES and depth == 0) or must_capture(own, other, kings) else LOST
        if own and cell == LOST:
            key, at = _locate(own, other, kings)
            place, scratch.wanted[0] = _place_of(places, mask, key), key
            if key == 0 or atomic_load(place) != key:
                return _UNREAD if key else UNKNOWN
            cell = bytes_at(place[1])[at]
        if cell == NOT_STORED:
            return _NO_MEANING
        score = 0 if cell == DRAWN else _SOME_WIN if cell == WON else 2 * (cell - LOST) - MATE
        only_a_loss = (scratch.levels + (depth - 1)).won_in != 0 if depth else way == _OF_A_LOSS
        is_final = cell != WON or (key != 0 and only_a_loss)
        if not is_final:
            level, moves, depth = scratch.levels + depth, scratch.lists + depth * MOVE_LIST_WORDS, depth + 1
            level.untried = successors(own, other, kings, scratch.crowned_continues, moves)
            level.best = -MATE
            level.won_in = key
        while True:
            if depth == 0:
                return score
            level = scratch.levels + (depth - 1)
            if is_final:
                level.best = max(level.best, _ply_before(score))
            if level.untried:
                break
            if level.won_in and level.best <= 0:
                scratch.wanted[0] = level.won_in
                return _NO_WINNING_MOVE
            score, is_final, depth = level.best, True, depth - 1
        level.untried -= 1
        own, other, kings = successor(scratch.lists + (depth - 1) * MOVE_LIST_WORDS, level.untried)


@kernel
def _score_each(places: Span, scratch: _Scratch, positions: Span, scores: Span, task: tuple[int, int, int, int]) -> int:
    """Returns the index at which it stopped, whose score says why, or else the end."""
    first, end, mask, way = task
    for index in range(first, end):
        scores[index] = _score(places, mask, scratch, successor(positions, index), way)
        if scores[index] > UNKNOWN:
            return index
    return end


@routine
def _list_steps(places: Span, mask: int, scratch: _Scratch, position: Masks, black_to_move: bool, way: int) -> int:
    """Returns their count, or UNKNOWN, or what stopped a search."""
    own, other, kings = position
    count = 0 if must_capture(own, other, kings) else quiet_moves(own, other, kings, scratch.reached)
    for index in range(count):
        reached = successor(scratch.reached, index)
        score = _score(places, mask, scratch, reached, way)
        if score >= UNKNOWN:
            return score
        squares = (lowest_bit(own & ~turn(reached[1])) << 5) | lowest_bit(turn(reached[1]) & ~own)
        step = squares if black_to_move else squares ^ ((1 << STEP_BITS) - 1)
        scratch.steps[index] = (-_ply_before(score) << STEP_BITS) | step
    return count


@kernel
def _rate_steps(places: Span, mask: int, scratch: _Scratch, position: Masks, black_to_move: bool) -> int:
    return _list_steps(places, mask, scratch, position, black_to_move, _BY_CELL)


@kernel
def _follow_steps(
    places: Span, mask: int, scratch: _Scratch, position: Masks, black_to_move: bool, is_won: bool
) -> tuple[int, int, Masks]:
    """Returns the length of `scratch.line`; 0, UNKNOWN, or what stopped a search; and the position reached."""
    for length in range(_MOST_STEPS):
        count = _list_steps(places, mask, scratch, position, black_to_move, _OF_A_LOSS if is_won else _BY_CELL)
        if count == 0 or count >= UNKNOWN:
            return length, count, position
        best = 0
        for index in range(1, count):
            best = index if scratch.steps[index] < scratch.steps[best] else best
        negated_score = scratch.steps[best] >> STEP_BITS
        if negated_score == 0 or (negated_score < 0) != is_won:
            break
        scratch.line[length], position = scratch.steps[best], successor(scratch.reached, best)
        black_to_move, is_won = not black_to_move, not is_won
    return 0, UNKNOWN, position
