"""The checker's own move generator: plain, square by square, and sharing nothing with the search's.

The mover plays up the board. A position is (own, other, kings), and a successor is turned for the next mover.
"""

import numpy as np

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.spans import Span
from dbgen.kernel.words import lowest_bit, turn

# Room for the successors, and for the jumps that are not finished, at three words each.
LIST_WORDS = 3 * 512


def _diagonal(square: int, rise: int, run: int) -> int:
    row, column = divmod(square, 4)
    row, file = row + rise, 2 * column + (row + 1) % 2 + run
    return 4 * row + file // 2 if 0 <= row < 8 and 0 <= file < 8 else -1


_WAYS = (1, -1), (1, 1), (-1, -1), (-1, 1)  # a man has the first two
_NEXT = np.array([[_diagonal(square, rise, run) for rise, run in _WAYS] for square in range(32)])
_BEYOND = np.array([[_diagonal(square, 2 * rise, 2 * run) for rise, run in _WAYS] for square in range(32)])


@inline
def _has(mask: int, square: int) -> bool:
    return mask >> square & 1 == 1


@inline
def entry(found: Span, index: int) -> tuple[int, int, int]:
    return found[3 * index], found[3 * index + 1], found[3 * index + 2]


@inline
def _put(found: Span, index: int, triple: tuple[int, int, int]) -> None:
    found[3 * index], found[3 * index + 1], found[3 * index + 2] = triple


@inline
def _add(found: Span, count: int, others: int, enemies: int, kings: int, square: int, is_king: bool) -> int:
    """Insert, in order and only once, the position in which the moved piece has come to rest on `square`."""
    crown = 1 << square if is_king or square >= 28 else 0
    new, place = (turn(enemies), turn(others | 1 << square), turn(kings & (others | enemies) | crown)), count
    while place and entry(found, place - 1) > new:
        place -= 1
    if place and entry(found, place - 1) == new:
        return count
    for index in range(count, place, -1):
        _put(found, index, entry(found, index - 1))
    _put(found, place, new)
    return count + 1


@routine
def list_captures(own: int, other: int, kings: int, crowned_continues: bool, found: Span, unfinished: Span) -> int:
    count, pieces = 0, own
    while pieces:
        start = lowest_bit(pieces)
        pieces &= pieces - 1
        others, waiting = own ^ 1 << start, 1
        _put(unfinished, 0, (start, other, kings >> start & 1))
        while waiting:
            waiting -= 1
            square, enemies, is_king = entry(unfinished, waiting)
            jumped_on = False
            for way in range(4 if is_king else 2):
                over, landing = _NEXT[square, way], _BEYOND[square, way]
                if landing >= 0 and _has(enemies, over) and not _has(others | other, landing):
                    crowned = crowned_continues and landing >= 28
                    _put(unfinished, waiting, (landing, enemies ^ 1 << over, is_king | crowned))
                    waiting, jumped_on = waiting + 1, True
            if enemies != other and not jumped_on:
                count = _add(found, count, others, enemies, kings, square, is_king == 1)
    return count


@routine
def list_steps(own: int, other: int, kings: int, found: Span) -> int:
    count, pieces = 0, own
    while pieces:
        start = lowest_bit(pieces)
        pieces &= pieces - 1
        for way in range(4 if _has(kings, start) else 2):
            square = _NEXT[start, way]
            if square >= 0 and not _has(own | other, square):
                count = _add(found, count, own ^ 1 << start, other, kings, square, _has(kings, start))
    return count
