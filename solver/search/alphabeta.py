"""Alpha-beta over the evaluation and the tables. Its scores are opinions, never proofs."""

from typing import NamedTuple

from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix, turn
from dbgen.rules.moves import MAX_MOVES, MOVE_LIST_WORDS, must_capture, successor, successors
from dbgen.store.lookup import MAX_CAPTURES_IN_A_ROW, MISSING
from solver.search.leaves import Oracle, known_score
from solver.search.network import SCORE, look_at, output

# The score of a win that the tables or the rules give. The evaluation stays below it.
CERTAIN = 1000
MAX_DEPTH = 32

_PLIES = MAX_DEPTH + MAX_CAPTURES_IN_A_ROW + 1
# Fields of a ply. ORDER begins a list of `priority << 8 | move`.
_OWN, _ALPHA, _BETA, _DEPTH, _LEFT, _MOVE, _BEST, _BEST_MOVE, _ORDER = range(9)
_PLY_WORDS = _ORDER + MAX_MOVES
_HISTORY_WORDS = 1 << 12


class Plies(NamedTuple):
    """One thread's scratch. `results` gets the best successor and counts the positions visited."""

    plies: Span
    moves: Span
    history: Span
    results: Span

    @classmethod
    def new(cls) -> "Plies":
        sizes = _PLIES * _PLY_WORDS, _PLIES * MOVE_LIST_WORDS, _HISTORY_WORDS, 4
        return cls(*map(Span.zeros, sizes))


@inline
def _history(scratch: Plies, own: int, child_other: int, ply: int) -> Span:
    """Cut-offs by the move that turns `own` into the child's `other`."""
    return scratch.history + (mix((own ^ turn(child_other)) << 1 | ply & 1) & _HISTORY_WORDS - 1)


@inline
def _static_score(oracle: Oracle, own: int, other: int, kings: int, at_horizon: bool) -> int:
    """Of a quiet position; beyond CERTAIN if it is to be searched."""
    score = known_score(oracle, own, other, kings)
    if score != MISSING:
        return score * CERTAIN
    if not at_horizon:
        return CERTAIN + 1
    look_at(oracle.network, own, other, kings, oracle.table_pieces)
    return min(max(int(output(oracle.network, SCORE) * CERTAIN), 1 - CERTAIN), CERTAIN - 1)


@kernel
def alpha_beta(oracle: Oracle, scratch: Plies, own: int, other: int, kings: int, depth: int) -> int:
    """The mover's score, for a position with a legal move. Captures do not count towards the depth."""
    level, alpha, beta = 0, -CERTAIN, CERTAIN
    while True:
        scratch.results[3] += 1
        forced = must_capture(own, other, kings)
        score = CERTAIN + 1 if forced or level == 0 else _static_score(oracle, own, other, kings, depth <= 0)
        if score > CERTAIN:
            ply, moves = scratch.plies + level * _PLY_WORDS, scratch.moves + level * MOVE_LIST_WORDS
            ply[_ALPHA], ply[_BETA], ply[_DEPTH], ply[_BEST] = alpha, beta, depth - (not forced), -CERTAIN - 1
            ply[_OWN], ply[_LEFT] = own, successors(own, other, kings, oracle.lookup.crowned_continues, moves)
            for move in range(ply[_LEFT]):
                ply[_ORDER + move] = _history(scratch, own, successor(moves, move)[1], level)[0] << 8 | move
        while score <= CERTAIN:
            level -= 1
            ply, moves = scratch.plies + level * _PLY_WORDS, scratch.moves + level * MOVE_LIST_WORDS
            if -score > ply[_BEST]:
                ply[_BEST], ply[_BEST_MOVE] = -score, ply[_MOVE]
            if ply[_LEFT] and ply[_BEST] < ply[_BETA]:
                break
            _history(scratch, ply[_OWN], successor(moves, ply[_BEST_MOVE])[1], level)[0] += 1 << max(ply[_DEPTH], 0)
            score = ply[_BEST]
            if level == 0:
                scratch.results[0], scratch.results[1], scratch.results[2] = successor(moves, ply[_BEST_MOVE])
                return score
        ply = scratch.plies + level * _PLY_WORDS
        own, other, kings = successor(scratch.moves + level * MOVE_LIST_WORDS, _take_next(ply))
        level, depth, alpha, beta = level + 1, ply[_DEPTH], -ply[_BETA], -max(ply[_ALPHA], ply[_BEST])


@inline
def _take_next(ply: Span) -> int:
    order, best = ply + _ORDER, 0
    for index in range(ply[_LEFT]):
        best = index if order[index] > order[best] else best
    ply[_LEFT] -= 1
    ply[_MOVE], order[best] = order[best] & 255, order[ply[_LEFT]]
    return ply[_MOVE]
