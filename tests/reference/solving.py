"""Solves endings of up to 4 pieces one position at a time, with no use of symmetry between the colours."""

from itertools import combinations
from math import comb

import numpy as np
from numba import njit

from tests.reference.moves import moves

LOSS, DRAW, WIN, UNSOLVED = -1, 0, 1, 2
MAX_PIECES = 4

_CHOOSE = np.array([[comb(codes, count) for count in range(MAX_PIECES + 1)] for codes in range(129)])
_WITH_FEWER = np.cumsum([0, *_CHOOSE[128]])
# The powers of two up to 2**35 differ modulo 37.
_EXPONENT = np.zeros(37, np.int64)
_EXPONENT[[2**exponent % 37 for exponent in range(32)]] = range(32)


def positions(black, white):
    """Arrays (black, white, kings, black_to_move) of all positions in which each side has these (men, kings)."""
    kinds = (black[0], range(28)), (black[1], range(32)), (white[0], range(4, 32)), (white[1], range(32))
    placed = np.zeros((1, 0), np.int64)
    for count, squares in kinds:
        masks = np.array([sum(1 << square for square in chosen) for chosen in combinations(squares, count)])
        earlier, added = np.nonzero(placed.sum(axis=1)[:, None] & masks == 0)
        placed = np.column_stack([placed[earlier], masks[added]])
    black_men, black_kings, white_men, white_kings = np.repeat(placed, 2, axis=0).T
    return (
        black_men | black_kings,
        white_men | white_kings,
        black_kings | white_kings,
        np.tile([True, False], len(placed)),
    )


class Solver:
    def __init__(self, crowned_continues):
        self._crowned_continues = crowned_continues
        self._values = np.full(2 * _WITH_FEWER[-1], UNSOLVED, np.int8)
        self.solved = {}

    def solve(self, black, white):
        """The values of `positions(black, white)`. `solved` keeps them, and those of all that play can reach."""
        if (black, white) not in self.solved:
            for smaller in _next_materials(black):
                self.solve(smaller, white)
            for smaller in _next_materials(white):
                self.solve(black, smaller)
            self.solved[black, white] = _solve(*positions(black, white), self._crowned_continues, self._values)
        return self.solved[black, white]


def _next_materials(material):
    men, kings = material
    return [side for side in ((men - 1, kings + 1), (men - 1, kings), (men, kings - 1)) if min(side) >= 0]


@njit
def _number(black, white, kings, black_to_move):
    """A position is a set of codes below 128, one for each piece. This is the set's rank, and then the turn."""
    left, rank, count = black | white, 0, 0
    while left:
        piece = left & -left
        left ^= piece
        count += 1
        rank += _CHOOSE[4 * _EXPONENT[piece % 37] + (2 if white & piece else 0) + (1 if kings & piece else 0), count]
    return 2 * (_WITH_FEWER[count] + rank) + (1 if black_to_move else 0)


@njit
def _solve(black, white, kings, black_to_move, crowned_continues, values):
    """Every position starts as a draw, and becomes a win or a loss only when its moves prove that."""
    numbers, first, successors = np.empty(len(black), np.int64), [0], []
    for at in range(len(black)):
        numbers[at] = _number(black[at], white[at], kings[at], black_to_move[at])
        values[numbers[at]] = DRAW
        for after in moves(black[at], white[at], kings[at], black_to_move[at], crowned_continues):
            successors.append(_number(after[1], after[2], after[3], not black_to_move[at]))
        first.append(len(successors))
    undecided, before = list(range(len(black))), -1
    while len(undecided) != before:
        before, still = len(undecided), []
        for at in undecided:
            best = LOSS
            for move in range(first[at], first[at + 1]):
                assert values[successors[move]] != UNSOLVED
                best = max(best, -values[successors[move]])
            values[numbers[at]] = best
            if best == DRAW:
                still.append(at)
        undecided = still
    return values[numbers]
