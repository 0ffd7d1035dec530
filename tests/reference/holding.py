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
    """Every position holds until its moves show that it does not. One that is not known breaks the promise."""
    count = len(black)
    places = {_number(black[at], white[at], kings[at], black_to_move[at]): at for at in range(count)}
    first, successors = [0], []
    for at in range(count):
        for after in moves(black[at], white[at], kings[at], black_to_move[at], crowned_continues):
            number = _number(after[1], after[2], after[3], not black_to_move[at])
            successors.append(places[number] if number in places else count + (number in known and known[number]))
        first.append(len(successors))
    # The last two stand for positions of other materials.
    holds, changed = np.ones(count + 2, np.bool_), True
    holds[count] = False
    while changed:
        changed = False
        for at in range(count):
            good = 0
            for move in range(first[at], first[at + 1]):
                good += holds[successors[move]]
            if holds[at] and (good == 0 if black_to_move[at] else good < first[at + 1] - first[at]):
                holds[at], changed = False, True
    _remember(black, white, kings, black_to_move, holds, known)
    return holds[:count]
