"""Values every capture by a tile's row side, a whole row at a time.

The result is left in the tile's own two planes until settling overwrites it:

    first  second
      0      0     no capture
      1      0     every capture loses
      0      1     the best capture draws
      1      1     a capture wins

Where tiles have one plane, a capture that reaches a set bit counts as a draw, and any other as a loss.

Multi-jumps are searched depth first. At each depth there is a *frame*: the piece has landed on a square, and a
working row says, for each column of what is left of the other side, what jumping on from there would give.
"""

import numpy as np

from dbgen.index.columns import MASK_RUNS, occupying
from dbgen.index.material import STRIP
from dbgen.index.ranks import king_rank, kings_of, men_of, squares_of
from dbgen.kernel.arena import Arena
from dbgen.kernel.blocks import fill
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.shared import atomic_load, prefetch_runs
from dbgen.kernel.spans import Span, load_word, store_word
from dbgen.kernel.vectors import VECTOR_RUNS, any_set, load, repeat, runs_where, store
from dbgen.kernel.words import deposit, extract, lowest_bit, popcount, turn
from dbgen.retro.patch import Planes
from dbgen.retro.reach import MAX_VICTIMS
from dbgen.retro.side import Side
from dbgen.retro.sources import Sources, breaks_promise, locate_men, source_tile
from dbgen.retro.windows import (
    ALL_STRIPS,
    BAND_STRIPS,
    CAPTURES,
    CHILD,
    END_SPLICE,
    FIRST_KEY,
    FIRST_SPLICE,
    FIRST_STRIP,
    HOLDS,
    KINGS,
    MASKS,
    MEN,
    OFFSETS,
    PUT,
    SPLICE_FIELDS,
    STRIPS,
    TAKE,
    WINDOW_FIELDS,
    WINS,
    WORKING_RUNS,
    Windows,
    link_of,
)
from dbgen.rules.board import BOARD, JUMP, KING_ROW, STEP
from dbgen.rules.moves import exposed

# Fields of a frame. TAKEN is the squares jumped so far, UNTRIED those that could come next, and OVER the one being
# tried, first with a man on it and then with a king. KEY and ROW locate the placement after that jump.
_WINDOW, _SQUARE, _IS_KING, _TAKEN, _UNTRIED, _OVER, _NEXT_VICTIM, _STARTED, _KEY, _ROW = range(10)
_FRAME_FIELDS = 10
# A tile's strips lie a power of two apart and share cache sets, so several rows are written to each at a time.
_ROWS_AT_ONCE = 16
# Neighbouring rows lead to neighbouring rows, which lie this many runs on.
_LOOKAHEAD = 4 * VECTOR_RUNS


def _landings() -> np.ndarray:
    landings = np.zeros((32, 32), np.int8)
    for square in range(32):
        for over, landing in zip(STEP[square], JUMP[square], strict=True):
            if landing >= 0:
                landings[square, over] = landing
    return landings


_LANDING = _landings()  # [square, over]


def seed_captures(side: Side, windows: Windows, continues: bool, tile: Planes, arena: Arena, stop: Span) -> None:
    """For a column side of two pieces or more."""
    depths = min(windows.table[MEN] + windows.table[KINGS], MAX_VICTIMS + 1)
    working = arena.take((_ROWS_AT_ONCE + depths) * windows.widest * WORKING_RUNS, np.uint32)
    _seed_captures(side, windows, continues, tile, arena.take(depths * _FRAME_FIELDS), working, stop)


@kernel
def seed_last_captures(side: Side, tile: Planes) -> None:
    """For a column side of one piece. Its column is its square, and to take it is to win."""
    for row in range(side.shape.rows):
        placement = side.placements[row]
        own = squares_of(placement)
        tile.lost[row] = tile.not_won[row] = turn(exposed(own, kings_of(placement), BOARD ^ own))


@kernel
def _seed_captures(
    side: Side, windows: Windows, continues: bool, tile: Planes, frames: Span, working: Span, stop: Span
) -> None:
    strips, rows, pitch = windows.table[STRIPS], side.shape.rows, windows.widest * WORKING_RUNS
    for first_row in range(0, rows, _ROWS_AT_ONCE):
        if atomic_load(stop):
            return
        for row in range(_ROWS_AT_ONCE):
            placement, found = side.placements[first_row + row], working + row * pitch
            pieces = squares_of(placement)
            fill(found, strips * WORKING_RUNS, 0)
            while pieces:
                _search_jumps(side.sources, windows, continues, placement, lowest_bit(pieces), frames, found)
                pieces &= pieces - 1
        for strip in range(strips):
            for row in range(_ROWS_AT_ONCE):
                found = working + row * pitch + strip * WORKING_RUNS
                holds, cell = load(found + HOLDS), (strip * rows + first_row + row) * VECTOR_RUNS
                store(tile.lost + cell, load(found + WINS) | load(found + CAPTURES) & ~holds)
                store(tile.not_won + cell, holds)


@inline
def _search_jumps(
    sources: Sources, windows: Windows, continues: bool, placement: int, origin: int, frames: Span, working: Span
) -> None:
    """OR all captures by the piece on `origin` into the first working row."""
    men, kings = men_of(placement) & ~(1 << origin), kings_of(placement) & ~(1 << origin)
    empty, was_king = BOARD ^ (men | kings), kings_of(placement) >> origin & 1
    pitch = windows.widest * WORKING_RUNS
    frame, found, depth = frames, working, 0
    _enter(frame, 0, origin, was_king, 0, exposed(1 << origin, was_king << origin, empty) & empty)
    frame[_STARTED] = True
    while True:
        if frame[_NEXT_VICTIM] < 2:
            link = link_of(windows, frame[_WINDOW], frame[_OVER], frame[_NEXT_VICTIM])
            frame[_NEXT_VICTIM] += 1
            if link[FIRST_SPLICE] == link[END_SPLICE]:
                continue
            landing, taken = _LANDING[frame[_SQUARE], frame[_OVER]], frame[_TAKEN] | 1 << frame[_OVER]
            is_king = frame[_IS_KING] | (continues and KING_ROW >> landing & 1 != 0)
            onward = exposed(1 << landing, is_king << landing, empty) & empty & ~taken
            smaller = windows.table + link[CHILD] * WINDOW_FIELDS
            if smaller[MEN] + smaller[KINGS] == 1:
                _return_from_last(sources, windows, frame, link, onward, found)
            else:
                frame, found, depth = frame + _FRAME_FIELDS, found + pitch, depth + 1
                _enter(frame, link[CHILD], landing, is_king, taken, onward)
        elif frame[_UNTRIED]:
            over = frame[_OVER] = lowest_bit(frame[_UNTRIED])
            frame[_UNTRIED] ^= 1 << over
            frame[_NEXT_VICTIM] = 0
            landing = _LANDING[frame[_SQUARE], over]
            ends_king = frame[_IS_KING] | KING_ROW >> landing & 1
            new_men, new_kings = men | (1 - ends_king) << landing, kings | ends_king << landing
            key, first_row = locate_men(sources, new_men, popcount(new_kings), ends_king != was_king)
            frame[_KEY], frame[_ROW] = key, first_row + king_rank(new_kings)
            _note_jump(windows, frame, over, landing, found)
        elif depth:
            parent = frame + -_FRAME_FIELDS
            if _finish_row(sources, windows, parent, frame, found):
                took_king = parent[_NEXT_VICTIM] - 1
                link = link_of(windows, parent[_WINDOW], parent[_OVER], took_king)
                if took_king and windows.table[frame[_WINDOW] * WINDOW_FIELDS + KINGS] == 0:
                    _carry_back_only_king(sources, windows, parent, link, found, found + -pitch)
                else:
                    _carry_back(sources, windows, link, found, found + -pitch)
            frame, found, depth = parent, found + -pitch, depth - 1
        else:
            return


@inline
def _enter(frame: Span, window: int, square: int, is_king: int, taken: int, untried: int) -> None:
    frame[_WINDOW], frame[_SQUARE], frame[_IS_KING] = window, square, is_king
    frame[_TAKEN], frame[_UNTRIED], frame[_NEXT_VICTIM], frame[_STARTED] = taken, untried, 2, False


@inline
def _note_jump(windows: Windows, frame: Span, over: int, landing: int, found: Span) -> None:
    """Mark the columns in which this jump is possible."""
    window = windows.table + frame[_WINDOW] * WINDOW_FIELDS
    if not frame[_STARTED]:
        frame[_STARTED] = True
        fill(found, window[STRIPS] * WORKING_RUNS, 0)
    masks, captures = windows.masks + window[MASKS], found + CAPTURES
    for _ in range(window[STRIPS]):
        store(captures, load(captures) | occupying(masks, over) & ~occupying(masks, landing))
        masks, captures = masks + MASK_RUNS, captures + WORKING_RUNS


@inline
def _finish_row(sources: Sources, windows: Windows, parent: Span, frame: Span, found: Span) -> bool:
    """Where the piece cannot jump on, the move ends and a finished tile has its value. True if any column holds."""
    window = windows.table + frame[_WINDOW] * WINDOW_FIELDS
    masks, rows, band_strips = windows.masks + window[MASKS], sources.band_rows[parent[_KEY]], window[BAND_STRIPS]
    band, strip = 0, window[FIRST_STRIP]
    if strip >= band_strips:
        band, strip = divmod(strip, band_strips)
    left, started, landing, held = window[STRIPS], frame[_STARTED], frame[_SQUARE], repeat(0)
    while left:
        tile_strips = min(band_strips, window[ALL_STRIPS] - band * band_strips)
        lost = source_tile(sources, parent[_KEY], window[FIRST_KEY] + band)
        lost += (strip * rows + parent[_ROW]) * VECTOR_RUNS
        count = min(left, tile_strips - strip)
        broken = breaks_promise(sources, parent[_KEY], window[FIRST_KEY] + band)
        for _ in range(count):
            if sources.two_planes:
                wins, holds = load(lost), load(lost + tile_strips * rows * VECTOR_RUNS)
            elif broken:
                wins, holds = repeat(0), ~occupying(masks, landing) & repeat(-1 if sources.attacking else 0)
            else:
                wins, holds = repeat(0), load(lost)
            prefetch_runs(lost + _LOOKAHEAD)
            if started:
                stops, free = ~load(found + CAPTURES), ~occupying(masks, landing)
                wins, holds = wins & stops | load(found + WINS) & free, holds & stops | load(found + HOLDS) & free
            store(found + WINS, wins)
            store(found + HOLDS, holds)
            held |= holds
            lost, found, masks = lost + rows * VECTOR_RUNS, found + WORKING_RUNS, masks + MASK_RUNS
        left, band, strip = left - count, band + 1, 0
    return any_set(held)


@inline
def _apply(splice: Span, cells: int, found: Span) -> None:
    target = found + (splice[OFFSETS] >> 32)
    store_word(target, load_word(target) | deposit(extract(cells, splice[TAKE]), splice[PUT]))


@inline
def _carry_back(sources: Sources, windows: Windows, link: Span, smaller: Span, found: Span) -> None:
    for at in range(link[FIRST_SPLICE], link[END_SPLICE], SPLICE_FIELDS):
        splice = windows.splices + at
        source = smaller + (splice[OFFSETS] & BOARD)
        _apply(splice, load_word(source + HOLDS), found + HOLDS)
        if sources.two_planes:
            _apply(splice, load_word(source + WINS), found + WINS)


@inline
def _carry_back_only_king(
    sources: Sources, windows: Windows, frame: Span, link: Span, smaller: Span, found: Span
) -> None:
    """Each column of the smaller window is a whole run of this one, where splices would move two bits at a time."""
    window = windows.table + frame[_WINDOW] * WINDOW_FIELDS
    slot = VECTOR_RUNS * window[FIRST_STRIP] - STRIP * windows.table[link[CHILD] * WINDOW_FIELDS + FIRST_STRIP]
    victim = turn(1 << frame[_OVER])
    for _ in range(window[STRIPS]):
        run = smaller + (slot >> 8) * WORKING_RUNS + (slot >> 5 & 7)
        store(found + HOLDS, load(found + HOLDS) | runs_where(run[HOLDS] >> (slot & 31), victim))
        if sources.two_planes:
            store(found + WINS, load(found + WINS) | runs_where(run[WINS] >> (slot & 31), victim))
        slot, found = slot + VECTOR_RUNS, found + WORKING_RUNS


@inline
def _return_from_last(sources: Sources, windows: Windows, frame: Span, link: Span, onward: int, found: Span) -> None:
    """A frame for one piece left is a single word, and a further jump wins."""
    last = windows.table + link[CHILD] * WINDOW_FIELDS
    lost = source_tile(sources, frame[_KEY], last[FIRST_KEY]) + frame[_ROW]
    if sources.two_planes:
        wins, holds = lost[0], lost[sources.band_rows[frame[_KEY]]]
    elif breaks_promise(sources, frame[_KEY], last[FIRST_KEY]):
        wins, holds = 0, turn(BOARD ^ (1 << _LANDING[frame[_SQUARE], frame[_OVER]])) * sources.attacking
    else:
        wins, holds = 0, lost[0]
    for at in range(link[FIRST_SPLICE], link[END_SPLICE], SPLICE_FIELDS):
        _apply(windows.splices + at, holds | turn(onward), found + HOLDS)
        if sources.two_planes:
            _apply(windows.splices + at, wins | turn(onward), found + WINS)
