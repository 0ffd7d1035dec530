"""Placement to row and back, in the side's own frame.

Kings are ranked by their mask as a number. Men are ranked by *advance*, the sum of their rows, and then by mask.
So a man move always leads to a later slot, and taking away the piece on one square keeps rows in order.
In an array, a placement is `men | kings << 32`.
"""

from math import comb

import numpy as np

from dbgen.index.material import STRIDES
from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.spans import Span
from dbgen.kernel.words import lowest_bit, popcount, shift_down, without_lowest
from dbgen.rules.board import BOARD, MAX_PER_SIDE, MEN_SQUARES

# It overlaps itself, so it is not a real placement.
PADDING = -1

# Twelve men, on rows 4 to 6, have advanced by 60.
_ADVANCES = 61
_NO_MEN = 1 << 32  # above every mask


def _count_arrangements() -> np.ndarray:
    """[men, advance, square]: arrangements of that many men, with that advance, wholly below the square."""
    below = np.zeros((MAX_PER_SIDE + 1, _ADVANCES, MEN_SQUARES + 1), np.int32)
    below[0, 0] = 1
    for square in range(MEN_SQUARES):
        row = square // 4
        below[1:, :, square + 1] = below[1:, :, square]
        below[1:, row:, square + 1] += below[:-1, : _ADVANCES - row, square]
    return below


def _list_arrangements(most_men: int) -> list[np.ndarray]:
    """For each number of men, their masks by slot."""
    masks, advances, lists = np.zeros(1, np.int64), np.zeros(1, np.int64), []
    squares = np.arange(MEN_SQUARES)[:, None]
    for _ in range(most_men + 1):
        lists.append(masks[np.argsort(advances.astype(np.int8), kind="stable")])
        if len(lists) <= most_men:
            on_top = (masks >> squares) == 0
            masks, advances = (masks | (1 << squares))[on_top], (advances + squares // 4)[on_top]
    return lists


def _least_arrangements(below: np.ndarray) -> np.ndarray:
    """[men, advance]: the least mask, or _NO_MEN. The last column serves an advance of -1 too."""
    least = np.full((MAX_PER_SIDE + 1, _ADVANCES + 1), _NO_MEN)
    least[0, 0] = 0
    for count in range(1, MAX_PER_SIDE + 1):
        advances = np.flatnonzero(below[count, :, -1])
        tops = np.argmax(below[count, advances] > 0, axis=1) - 1
        least[count, advances] = (1 << tops) | least[count - 1, advances - tops // 4]
    return least


# Decoding a block lists up to 512 arrangements, so the common ones are looked up rather than worked out.
_LISTED_MEN = 4
_LISTED = np.concatenate(_list_arrangements(_LISTED_MEN)).astype(np.int32)
_FIRST_LISTED = np.cumsum([0] + [comb(MEN_SQUARES, count) for count in range(_LISTED_MEN)])
# [count, rank]: the masks of up to two kings. More kings run through these below each arrangement of the others.
_FEW_KINGS = np.zeros((3, comb(32, 2)), np.int64)
_FEW_KINGS[1, :32] = 1 << np.arange(32)
_FEW_KINGS[2] = [(1 << upper) | (1 << lower) for upper in range(32) for lower in range(upper)]
_BELOW = _count_arrangements()
_LEAST = _least_arrangements(_BELOW)
_FIRST_SLOT = np.cumsum(_BELOW[:, :, -1], axis=1) - _BELOW[:, :, -1]
_CHOOSE = np.array([[comb(squares, count) for squares in range(33)] for count in range(MAX_PER_SIDE + 1)], np.int64)
STRIDE_OF = np.array(STRIDES, np.int64)


@inline
def men_of(placement: int) -> int:
    return placement & BOARD


@inline
def kings_of(placement: int) -> int:
    return shift_down(placement, 32)


@inline
def squares_of(placement: int) -> int:
    """Zero for a row that holds no real placement."""
    men, kings = men_of(placement), kings_of(placement)
    return 0 if men & kings else men | kings


@inline
def king_rank(kings: int) -> int:
    rank, count = 0, 0
    while kings:
        count += 1
        rank += _CHOOSE[count, lowest_bit(kings)]
        kings &= kings - 1
    return rank


@inline
def men_slot(men: int) -> int:
    slot, count, advance = 0, 0, 0
    while men:
        square = lowest_bit(men)
        count += 1
        advance += square >> 2
        slot += _BELOW[count, advance, square]
        men &= men - 1
    return slot + _FIRST_SLOT[count, advance]


@inline
def row_of(men: int, kings: int) -> int:
    """`men_slot` and `king_rank` in one loop, whose length is easier to predict. Square 0 adds nothing to either."""
    men_count, king_count, slot, rank, advance = popcount(men), popcount(kings), 0, 0, 0
    for count in range(1, men_count + king_count + 1):
        square = lowest_bit(men) & 31
        advance += square >> 2
        slot += _BELOW[count, advance, square]
        rank += _CHOOSE[count, lowest_bit(kings) & 31]
        men, kings = men & (men - 1), kings & (kings - 1)
    return (slot + _FIRST_SLOT[men_count, advance]) * STRIDE_OF[king_count] + rank


@routine
def kings_at(count: int, rank: int) -> int:
    kings, square = 0, 31
    for left in range(count, 0, -1):
        while _CHOOSE[left, square] > rank:
            square -= 1
        kings |= 1 << square
        rank -= _CHOOSE[left, square]
    return kings


@routine
def men_at(count: int, slot: int) -> int:
    advance = 0
    while slot >= _FIRST_SLOT[count, advance] + _BELOW[count, advance, MEN_SQUARES]:
        advance += 1
    rank = slot - _FIRST_SLOT[count, advance]
    men, square = 0, MEN_SQUARES - 1
    for left in range(count, 0, -1):
        while _BELOW[left, advance, square] > rank:
            square -= 1
        men |= 1 << square
        rank -= _BELOW[left, advance, square]
        advance -= square >> 2
    return men


@inline
def next_mask(mask: int) -> int:
    """The next larger number with as many bits set."""
    carried = mask + (mask & -mask)
    return carried | ((mask ^ carried) >> (2 + lowest_bit(mask)))


@inline
def next_men(men: int, count: int, slot: int) -> int:
    """The arrangement in `slot`, given the one before it or 0."""
    if count <= _LISTED_MEN:
        return _LISTED[_FIRST_LISTED[count] + slot]
    if not men:
        return men_at(count, slot)
    # The lowest man that can goes up a square, and those below it start again with the advance that is left.
    advance = 0
    for lower in range(count):
        square, men = lowest_bit(men) + 1, without_lowest(men)
        advance += (square - 1) >> 2
        others = _LEAST[lower, advance - (square >> 2)]
        if others != _NO_MEN and square < MEN_SQUARES and not (men >> square) & 1:
            return men | (1 << square) | others
    return _LEAST[count, advance + 1]


@inline
def _list_ranks(men: int, kings: int, count: int, placements: Span) -> None:
    """So many of one slot, from the one that has these kings."""
    few = min(popcount(kings), 2)
    while count:
        upper = without_lowest(without_lowest(kings))
        first = king_rank(kings ^ upper)
        length = min(count, _CHOOSE[few, min(lowest_bit(upper), 32)] - first)
        for at in range(length):
            placements[at] = men | ((upper | _FEW_KINGS[few, first + at]) << 32)
        kings = next_mask(kings_of(placements[length - 1]))
        placements, count = placements + length, count - length


@kernel
def list_placements(men_count: int, king_count: int, first_row: int, rows: int, placements: Span) -> None:
    """Write the placements of consecutive rows, with PADDING where a row has none."""
    stride, ranks, slots = STRIDE_OF[king_count], _CHOOSE[king_count, 32], _CHOOSE[men_count, MEN_SQUARES]
    slot, rank = divmod(first_row, stride)
    men, kings = 0, kings_at(king_count, rank) if rank < ranks else 0
    done = 0
    while done < rows:
        if slot < slots:
            men = next_men(men, men_count, slot)
        count = min(stride - rank, rows - done)
        real = max(0, min(count, ranks - rank)) if slot < slots else 0
        if king_count:
            _list_ranks(men, kings, real, placements + done)
        else:
            placements[done] = men
        for at in range(done + real, done + count):
            placements[at] = PADDING
        done += count
        slot, rank, kings = slot + 1, 0, (1 << king_count) - 1
