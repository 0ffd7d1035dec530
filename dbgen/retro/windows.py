"""How the columns of a band shrink as its pieces are taken.

A *window* is the range of columns, in a smaller material, that is left of the band after a removal of men and
the loss of some kings. Window 0 is the band itself. The columns of a window that have a victim on one square
match, in order, the columns of a smaller window that have that square empty. A *splice* is one word-to-word
piece of that match, so a row of the smaller window is carried back with one extract and one deposit a splice.
"""

from typing import NamedTuple

import numpy as np

from dbgen.index.bands import Band, Cut
from dbgen.index.columns import CROWNED, MASK_RUNS, OCCUPIED, REAL, describe_strip
from dbgen.index.material import STRIP, Material
from dbgen.index.ranks import PADDING, STRIDE_OF, list_placements, men_at, men_slot
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.spans import Span, load_word
from dbgen.kernel.vectors import VECTOR_RUNS
from dbgen.kernel.words import deposit, extract, lowest_bit, popcount, shift_down
from dbgen.retro.reach import EVEN, EVEN_VICTIMS, MAX_VICTIMS, ODD_VICTIMS, men_taken, remains
from dbgen.retro.sources import first_column_keys

# Fields of a window. Strips are counted in the whole material, which is cut into bands of BAND_STRIPS.
REMOVAL, MEN, KINGS, FIRST_SLOT, END_SLOT, FIRST_STRIP, STRIPS, MASKS, FIRST_KEY, BAND_STRIPS, ALL_STRIPS = range(11)
WINDOW_FIELDS = 11
# Fields of a link, found at [window][victim's square in the row side's frame][is a king].
CHILD, FIRST_SPLICE, END_SPLICE = range(3)
LINK_FIELDS = 3
# Fields of a splice. OFFSETS is source | target << 32, in runs from the start of a working row.
OFFSETS, TAKE, PUT = range(3)
SPLICE_FIELDS = 3

# A working row holds three vectors for each strip.
WINS, HOLDS, CAPTURES = 0, VECTOR_RUNS, 2 * VECTOR_RUNS
WORKING_RUNS = 3 * VECTOR_RUNS


class Windows(NamedTuple):
    table: Span
    masks: Span
    links: Span
    splices: Span
    widest: int  # strips


def plan_windows(band: Band, cut: Cut, arena: Arena) -> Windows:
    table, numbers = _tabulate(band, cut)
    strips = table[:, STRIPS]
    masks = arena.take(int(strips.sum()) * MASK_RUNS, np.uint32)
    links = arena.take(len(table) * 64 * LINK_FIELDS)
    links.array[:] = 0
    windows = Windows(Span(table), masks, links, links, int(strips.max()))
    _describe_windows(windows, len(table), arena.take(STRIP))
    capacity = 32 * int(strips.sum()) * SPLICE_FIELDS
    while True:
        windows = windows._replace(splices=arena.take(capacity))
        needed = _link_windows(windows, len(table), Span(numbers), capacity)
        if needed <= capacity:
            return windows
        capacity = needed


def _tabulate(band: Band, cut: Cut) -> tuple[np.ndarray, np.ndarray]:
    """The windows, and [removal][kings lost] -> window number, or 0 where there is none."""
    men, kings = band.material
    removals, first_slots, last_slots = remains(band)
    lost = men_taken(removals)[:, None] + np.arange(kings + 1)
    index, kings_lost = np.nonzero((lost < men + kings) & (lost <= MAX_VICTIMS))
    men_lost = men_taken(removals[index])
    left = [Material(m, k) for m in range(men, -1, -1) for k in range(kings, -1, -1)]
    which = men_lost * (kings + 1) + kings_lost
    stride, band_strips, all_strips = np.array([(m.stride, cut.bands(m)[0].strips, m.strips) for m in left])[which].T
    first_slot, end_slot = first_slots[index], last_slots[index] + 1
    first_strip = first_slot * stride // STRIP
    strips = -(-end_slot * stride // STRIP) - first_strip
    first_key = first_column_keys(band.material, cut)[which]
    fields = (removals[index], men - men_lost, kings - kings_lost, first_slot, end_slot, first_strip, strips)
    table = np.column_stack((*fields, (np.cumsum(strips) - strips) * MASK_RUNS, first_key, band_strips, all_strips))
    numbers = np.zeros((2 * EVEN, kings + 2), np.int64)
    numbers[removals[index], kings_lost] = np.arange(len(table))
    return table, numbers


@inline
def link_of(windows: Windows, number: int, square: int, is_king: int) -> Span:
    return windows.links + ((number * 32 + square) * 2 + is_king) * LINK_FIELDS


@kernel
def _describe_windows(windows: Windows, count: int, placements: Span) -> None:
    for number in range(count):
        window = windows.table + number * WINDOW_FIELDS
        stride = STRIDE_OF[window[KINGS]]
        for strip in range(window[STRIPS]):
            start = (window[FIRST_STRIP] + strip) * STRIP
            first = max(0, window[FIRST_SLOT] * stride - start)
            end = min(STRIP, window[END_SLOT] * stride - start)
            if end - first < STRIP:
                for column in range(STRIP):
                    placements[column] = PADDING
            list_placements(window[MEN], window[KINGS], start + first, end - first, placements + first)
            describe_strip(placements, window[STRIPS] * STRIP, windows.masks + window[MASKS] + strip * MASK_RUNS)


@kernel
def _link_windows(windows: Windows, count: int, numbers: Span, capacity: int) -> int:
    """Returns the words that the splices need. Past `capacity` they are only counted."""
    kings, used = windows.table[KINGS], 0
    for number in range(count):
        window = windows.table + number * WINDOW_FIELDS
        removal, kings_lost = window[REMOVAL], kings - window[KINGS]
        squares = EVEN_VICTIMS if removal >= EVEN else ODD_VICTIMS if removal else EVEN_VICTIMS | ODD_VICTIMS
        while squares:
            victim = squares & -squares
            squares ^= victim
            with_man = removal | (
                extract(victim, ODD_VICTIMS) if victim & ODD_VICTIMS else EVEN | extract(victim, EVEN_VICTIMS)
            )
            if with_man == removal:
                continue
            square = 31 - lowest_bit(victim)
            for is_king in range(2):
                child = numbers[(removal if is_king else with_man) * (kings + 2) + kings_lost + is_king]
                if child:
                    link = link_of(windows, number, square, is_king)
                    link[CHILD], link[FIRST_SPLICE] = child, used
                    smaller = windows.table + child * WINDOW_FIELDS
                    used = link[END_SPLICE] = _splice(windows, window, smaller, square, is_king, used, capacity)
    return used


@inline
def _mask_word(masks: Span, offset: int, word: int) -> int:
    return load_word(masks + (word >> 2) * MASK_RUNS + offset + 2 * (word & 3))


@inline
def _working_offset(word: int) -> int:
    return (word >> 2) * WORKING_RUNS + 2 * (word & 3)


@inline
def _splice(windows: Windows, window: Span, smaller: Span, square: int, is_king: int, used: int, capacity: int) -> int:
    masks, smaller_masks, at = windows.masks + window[MASKS], windows.masks + smaller[MASKS], square * VECTOR_RUNS
    first_slot = smaller[FIRST_SLOT]
    if not is_king:
        first_slot = men_slot(men_at(smaller[MEN], first_slot) | 1 << 31 - square)
    first_column = first_slot * STRIDE_OF[window[KINGS]] - window[FIRST_STRIP] * STRIP
    target, put, allowed = (first_column >> 6) - 1, 0, -1 << (first_column & 63)
    for source in range(4 * smaller[STRIPS]):
        take = _mask_word(smaller_masks, REAL, source) & ~_mask_word(smaller_masks, OCCUPIED + at, source)
        while take:
            while not put:
                target += 1
                put = _mask_word(masks, CROWNED + at, target)
                if not is_king:
                    put ^= _mask_word(masks, OCCUPIED + at, target)
                put, allowed = put & allowed, -1
            common = shift_down(-1, 64 - min(popcount(take), popcount(put)))
            taken, placed = deposit(common, take), deposit(common, put)
            if used < capacity:
                splice = windows.splices + used
                splice[OFFSETS] = _working_offset(source) | _working_offset(target) << 32
                splice[TAKE], splice[PUT] = taken, placed
            used += SPLICE_FIELDS
            take, put = take ^ taken, put ^ placed
    return used
