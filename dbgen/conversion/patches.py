"""The distance of any lost position, from a cache of counted patches."""

import itertools
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from math import comb
from typing import Any

import numpy as np

from dbgen.conversion.count import Digits, decide, show
from dbgen.conversion.planes import Force, View, new_view
from dbgen.conversion.seed import SCRATCH_RUNS, seed_loser, seed_winner
from dbgen.errors import DamagedTableError, InputError, ResourceError
from dbgen.index.material import STRIP, Material, Slice
from dbgen.kernel.simd.blocks import BLOCK_RUNS
from dbgen.kernel.spans import Span
from dbgen.probing.lookup import MISSING
from dbgen.probing.reader import BlockCache
from dbgen.rules.board import bits, turned
from dbgen.store.layout import table_path
from dbgen.support.machine import free_memory, thread_count
from dbgen.support.progress import progress_bar
from dbgen.support.units import format_size

# Three planes for each side, and the binary digits of distances of up to 511 plies.
_MOST_PLANES = 6 + 9
_SHARE_OF_FREE_MEMORY = 0.25
_BLOCKS_IN_A_CALL = 32
# With fewer, a step is over sooner than a thread wakes.
_BLOCKS_FOR_A_THREAD = 512
_QUIET_SECONDS = 2

Mapper = Callable[..., Iterable[Any]]
# Positions of a patch that count as draws: whether the loser is to move, and own, other and kings in the mover's frame.
Drawn = frozenset[tuple[bool, int, int, int]]


class Distances:
    """Keeps the patches used last, within a share of the memory that was free at the start."""

    def __init__(self, blocks: BlockCache, progress: bool) -> None:
        self._blocks, self._progress = blocks, progress
        self._capacity = free_memory() * _SHARE_OF_FREE_MEMORY
        self._patches: OrderedDict[tuple[Force, Force, Drawn], list[Span]] = OrderedDict()
        self._counting = threading.Lock()
        self._is_closed = False

    def close(self) -> None:
        """A count on another thread ends at its next step, with an error."""
        self._is_closed = True

    def _require_open(self) -> None:
        if self._is_closed:
            raise InputError("the database is closed")

    def of_lost(self, own: int, other: int, kings: int, drawn: Drawn = frozenset()) -> int:
        """Plies to conversion from a position, in the mover's frame, that the mover has lost.

        It is 0 if the mover is blocked, or can force the game into one of the `drawn`.
        """
        loser = Force(own & ~kings, (own & kings).bit_count())
        winner = Force(turned(other & ~kings), (other & kings).bit_count())
        run, bit = _cell(loser.rows, own, other, kings)
        digits = self._digits(loser, winner, drawn)
        return sum(((plane[run] >> bit) & 1) << digit for digit, plane in enumerate(digits))

    def _digits(self, loser: Force, winner: Force, drawn: Drawn = frozenset()) -> list[Span]:
        """The distances of a patch's lost positions, one plane for each binary digit."""
        key = loser, winner, drawn
        with self._counting:
            if key not in self._patches:
                self._make_room(_MOST_PLANES * loser.rows * winner.rows // 8)
                self._patches[key] = self._count(*key)
            self._patches.move_to_end(key)
            return self._patches[key]

    def _make_room(self, needed: int) -> None:
        held = sum(plane.array.nbytes for digits in self._patches.values() for plane in digits)
        while self._patches and held + needed > self._capacity:
            held -= sum(plane.array.nbytes for plane in self._patches.popitem(last=False)[1])
        if needed > self._capacity and needed > free_memory():
            raise ResourceError(f"these distances need {format_size(needed)} of memory, more than is free")

    def _count(self, loser: Force, winner: Force, drawn: Drawn) -> list[Span]:
        views = new_view(loser, winner.rows), new_view(winner, loser.rows)
        blocks = loser.rows * winner.rows // STRIP**2
        with _mapping(thread_count(None) if blocks > _BLOCKS_IN_A_CALL else 1) as each:
            self._seed(*views, blocks, each)
        for loser_moves, *position in drawn:
            _never_decide(views[not loser_moves], *position)
        threads = min(thread_count(None), blocks // _BLOCKS_FOR_A_THREAD) if blocks > _BLOCKS_FOR_A_THREAD else 1
        with _mapping(threads) as each:
            digits, is_whole = self._step_until_done(*views, threads, each)
        if not is_whole and not drawn:
            slice_ = Slice(*(Material(force.men.bit_count(), force.kings) for force in (loser, winner)))
            path = table_path(self._blocks.directory.path, slice_)
            raise DamagedTableError(path, "it calls lost a position in which the win cannot be forced")
        return digits

    def _seed(self, loser: View, winner: View, blocks: int, each: Mapper) -> None:
        not_won = Span.zeros(len(winner.seen.array), np.uint32)

        def seed(is_winner: bool, first: int) -> int:
            self._require_open()
            reader, end = self._blocks.reader(), min(first + _BLOCKS_IN_A_CALL, blocks)
            if is_winner:
                outcome = seed_winner(reader.lookup, winner, loser, not_won, (first, end))
            else:
                scratch = Span.zeros(SCRATCH_RUNS, np.uint32)
                outcome = seed_loser(reader.lookup, loser, winner, not_won, scratch, (first, end))
            if outcome:
                raise reader.missing() if outcome == MISSING else reader.failure()
            return end - first

        with progress_bar(self._progress, "Reading values", 2 * blocks, "blocks", delay=_QUIET_SECONDS) as bar:
            for is_winner in (True, False):
                for done in each(partial(seed, is_winner), range(0, blocks, _BLOCKS_IN_A_CALL)):
                    bar.update(done)

    def _step_until_done(self, loser: View, winner: View, threads: int, each: Mapper) -> tuple[list[Span], bool]:
        """With whether every lost position got a distance."""
        digits: list[Span] = []
        loser_shares, winner_shares = _shares(winner.rows, threads), _shares(loser.rows, threads)
        with progress_bar(self._progress, "Counting", None, "plies", delay=_QUIET_SECONDS) as bar:
            for step in itertools.count(1):
                self._require_open()
                if step.bit_length() > len(digits):
                    digits.append(Span.zeros(len(loser.decided.array), np.uint32))
                handles = [digits[digit].handle for digit in bits(step)]
                unfinished = sum(each(partial(decide, loser, False), *loser_shares))
                sum(each(partial(decide, winner, True), *winner_shares))
                changes = sum(each(partial(_show, loser, winner, handles), *loser_shares))
                changes += sum(each(partial(_show, winner, loser, []), *winner_shares))
                if not unfinished or not changes:
                    break
                bar.update()
        return digits, not unfinished


def _cell(rows: int, own: int, other: int, kings: int) -> tuple[int, int]:
    """Its run and bit, in the planes of the side to move."""
    row, column = _rank(own & kings), _rank(turned(other & kings))
    return divmod((column // STRIP * rows + row) * STRIP + column % STRIP, 32)


def _never_decide(view: View, own: int, other: int, kings: int) -> None:
    run, bit = _cell(view.rows, own, other, kings)
    for plane in (view.undecided, view.decided):
        plane.array[run] &= ~np.uint32(1 << bit)


def _show(view: View, other: View, handles: list[int], first_strip: int, end_strip: int) -> bool:
    digits, scratch = Digits(Span(np.array(handles, np.int64)), len(handles)), Span.zeros(BLOCK_RUNS, np.uint32)
    return show(view, other, digits, first_strip, end_strip, scratch)


def _shares(columns: int, threads: int) -> tuple[list[int], list[int]]:
    """The first and end strips of each thread."""
    edges = [columns // STRIP * share // threads for share in range(threads + 1)]
    return edges[:-1], edges[1:]


@contextmanager
def _mapping(threads: int) -> Iterator[Mapper]:
    if threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def _rank(kings: int) -> int:
    return sum(comb(square, count) for count, square in enumerate(bits(kings), start=1))
