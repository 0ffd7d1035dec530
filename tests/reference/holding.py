"""Partial tables, one position at a time: where Black, ahead in pieces, holds while it keeps its promise."""

import numpy as np
from numba import njit, typed, types

from tests.reference.moves import moves
from tests.reference.solving import Solver, positions


class Holder:
    def __init__(self, crowned_continues, base):
        self._crowned_continues, self._base = crowned_continues, base
        self._full = Solver(crowned_continues)
        self._holds = typed.Dict.empty(types.int64, types.boolean)
        self.solved = {}

    def solve(self, black, white):
        """Whether Black holds in each of `positions(black, white)`, or None if this material breaks the promise."""
        pieces = sum(black) + sum(white)
        if pieces > self._base and min(sum(black), sum(white)) and (sum(black) <= sum(white) or black[1] > 1):
            return None
        if (black, white) not in self.solved:
            listed = positions(black, white)
            for material in _after_a_move(black, white):
                self.solve(*material)
            if not min(sum(black), sum(white)):
                holds = np.full(len(listed[0]), sum(black) > 0)
                _remember(*listed, holds, self._holds)
            elif pieces <= self._base:
                holds = self._full.solve(black, white) * np.where(listed[3], 1, -1) >= 0
                _remember(*listed, holds, self._holds)
            else:
                holds = _solve(*listed, self._crowned_continues, self._holds)
            self.solved[black, white] = holds
        return self.solved[black, white]


def _after_a_move(black, white):
    """One side may crown a man, and the other may lose any pieces."""

    def crowned(side):
        return [side, (side[0] - 1, side[1] + 1)] if side[0] else [side]

    def reduced(side):
        return [(men, kings) for men in range(side[0] + 1) for kings in range(side[1] + 1)]

    if not min(sum(black), sum(white)):
        return set()
    found = {(one, two) for one in crowned(black) for two in reduced(white)}
    found |= {(one, two) for one in reduced(black) for two in crowned(white)}
    return found - {(black, white)}


@njit
def _number(black, white, kings, black_to_move):
    """Seven bits for each piece, and a leading one."""
    number = 2 + black_to_move
    for square in range(32):
        if (black | white) >> square & 1:
            number = number << 7 | square << 2 | (white >> square & 1) << 1 | kings >> square & 1
    return number


@njit
def _remember(black, white, kings, black_to_move, holds, known):
    for at in range(len(black)):
        known[_number(black[at], white[at], kings[at], black_to_move[at])] = holds[at]


@njit
def _solve(black, white, kings, black_to_move, crowned_continues, known):
    """Every position holds until its moves show that it does not. A position that is not known breaks the promise."""
    holds = np.ones(len(black), np.bool_)
    _remember(black, white, kings, black_to_move, holds, known)
    waiting = list(range(len(black)))
    while waiting:
        at = waiting.pop()
        if not holds[at]:
            continue
        good = bad = False
        for after in moves(black[at], white[at], kings[at], black_to_move[at], crowned_continues):
            if known.get(_number(after[1], after[2], after[3], not black_to_move[at]), False):
                good = True
            else:
                bad = True
        if not good if black_to_move[at] else bad:
            holds[at] = known[_number(black[at], white[at], kings[at], black_to_move[at])] = False
    return holds
