"""Alpha-beta over the evaluation and the tables. Its scores are opinions, never proofs.

It is a principal-variation search with a transposition table, in which a repetition is a draw and captures do not
count towards the depth. All its state is in `Plies`, so it can pause after any position. A *selective* search counts
a choice of captures, and looks less deeply at late moves and at positions that seem far too good to be allowed.

Only the rules and the tables give CERTAIN, and a position is lost only once every move has been tried. So that score
is true at any depth.
"""

from typing import NamedTuple

from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.shared import prefetch
from dbgen.kernel.spans import Span
from dbgen.kernel.words import highest_bit, lowest_bit, mix, turn
from dbgen.rules.board import BOARD
from dbgen.rules.moves import MAX_MOVES, MOVE_LIST_WORDS, must_capture, successor, successors
from dbgen.store.lookup import MAX_CAPTURES_IN_A_ROW, MISSING
from solver.search.leaves import Oracle, known_score
from solver.search.network import SCORE, look_at, output

# The score of a win that the tables or the rules give. The evaluation stays below it.
CERTAIN = 1000
UNFINISHED = CERTAIN + 1
MAX_DEPTH = 64
# What the network is told of the tables: unlike a cost, a score does not depend on them.
NOMINAL_TABLE_PIECES = 6
# Words of `Plies.results`, after the three of the best successor. SWITCHED_SCORE is that of a move which has beaten
# the one tried first; else it is UNFINISHED.
VISITED, SWITCHED_SCORE = 3, 4

_PLIES = MAX_DEPTH + MAX_CAPTURES_IN_A_ROW + 2
# Fields of a ply. Its parent writes the first six. ORDER begins a list of `priority << 8 | move`, the tried ones first.
_OWN, _OTHER, _KINGS, _ALPHA, _BETA, _DEPTH = range(6)
_FORCED, _COUNT, _TRIED, _STAGE, _BEST, _BEST_MOVE, _MARGIN, _KILLER, _ORDER = range(6, 15)
_PLY_WORDS = _ORDER + MAX_MOVES
# A move goes through these for as long as it beats alpha: a null window at less depth, at full depth, the whole window.
_REDUCED, _SCOUT, _WHOLE = range(3)
_HISTORY_WORDS, _MAX_HISTORY = 1 << 11, 1 << 14
_NO_MOVE = 255
# A position that seems a margin above beta is first searched this much less deeply, against the raised window.
_TRIAL_PLIES, _LEAST_MARGIN, _EVEN_MARGIN = 4, 10, 100
# An entry is `own | other << 32`, then `kings | facts << 32`; the facts are a move, and the fields at these bits.
# A bucket has two entries: the deepest, and the latest.
_DEPTH_BIT, _BOUND_BIT, _SCORE_BIT = 8, 16, 18
_AT_LEAST, _AT_MOST = 1, 2
_BUCKET_WORDS = 4


class Plies(NamedTuple):
    """One thread's scratch. `results` gets the best successor and counts the positions visited."""

    plies: Span
    moves: Span
    history: Span
    results: Span
    level: Span
    table: Span
    buckets: int
    selective: bool

    @classmethod
    def new(cls, buckets: int = 0, selective: bool = False) -> "Plies":
        """`buckets` of 32 bytes make the table: none, or a power of two. Unless selective, the search is minimax."""
        sizes = _PLIES * _PLY_WORDS, _PLIES * MOVE_LIST_WORDS, _HISTORY_WORDS, 5, 1, buckets * _BUCKET_WORDS
        plies, moves, history, results, level, table = map(Span.zeros, sizes)
        return cls(plies, moves, history, results, level, table, buckets, selective)


@kernel
def alpha_beta(oracle: Oracle, scratch: Plies, own: int, other: int, kings: int, depth: int) -> int:
    """The mover's score, for a position with a legal move and a depth from 1 to MAX_DEPTH."""
    begin(scratch, own, other, kings, depth)
    return resume(oracle, scratch, 1 << 62)


@kernel
def begin(scratch: Plies, own: int, other: int, kings: int, depth: int) -> None:
    """Set up `alpha_beta`'s search for `resume`."""
    _set(scratch.plies, (own, other, kings), -CERTAIN, CERTAIN, depth)
    scratch.level[0], scratch.results[SWITCHED_SCORE] = 0, UNFINISHED


@kernel
def resume(oracle: Oracle, scratch: Plies, positions: int) -> int:
    """The score, or UNFINISHED if it needs more than this many positions."""
    level = scratch.level[0]
    for _ in range(positions):
        scratch.results[VISITED] += 1
        ply = scratch.plies + level * _PLY_WORDS
        ply[_FORCED] = must_capture(ply[_OWN], ply[_OTHER], ply[_KINGS])
        # Here and not in `_enter`, because the lookup is compiled again for each function that it is called through.
        known = MISSING if ply[_FORCED] or level == 0 else known_score(oracle, ply[_OWN], ply[_OTHER], ply[_KINGS])
        score = _enter(oracle, scratch, level) if known == MISSING else known * CERTAIN
        while score != UNFINISHED:
            if level == 0:
                return score
            level -= 1
            score = _back_up(scratch, level, -score)
        _descend(scratch, level)
        level += 1
    scratch.level[0] = level
    return UNFINISHED


@inline
def _set(ply: Span, position: tuple[int, int, int], alpha: int, beta: int, depth: int) -> None:
    ply[_OWN], ply[_OTHER], ply[_KINGS] = position
    ply[_ALPHA], ply[_BETA], ply[_DEPTH] = alpha, beta, depth


@inline
def _enter(oracle: Oracle, scratch: Plies, level: int) -> int:
    """The position's score if it needs no search. Otherwise its moves are listed."""
    ply = scratch.plies + level * _PLY_WORDS
    own, other, kings, beta, depth = ply[_OWN], ply[_OTHER], ply[_KINGS], ply[_BETA], ply[_DEPTH]
    if own & kings and other & kings and _repeats(ply, level):
        return 0
    first, margin = _NO_MOVE, 0
    facts = _recall(scratch, ply) if depth > 0 and scratch.buckets > 0 else 0
    if facts:
        first = facts & 255
        if level and _settles(facts, ply, scratch.selective):
            return facts >> _SCORE_BIT
    if not ply[_FORCED] and (depth <= 0 or (scratch.selective and level > 0 and beta - ply[_ALPHA] == 1)):
        look_at(oracle.network, own, other, kings, NOMINAL_TABLE_PIECES)
        guess = min(max(int(output(oracle.network, SCORE) * CERTAIN), 1 - CERTAIN), CERTAIN - 1)
        if depth <= 0:
            return guess
        if depth > _TRIAL_PLIES:
            margin = _margin(beta) if guess >= beta + _margin(beta) else 0
        elif guess >= beta + _margin(beta) * (depth + 1) // 2 and not must_capture(turn(other), turn(own), turn(kings)):
            return guess
    _list_moves(scratch, level, first, oracle.lookup.crowned_continues)
    _shift_window(ply, margin, _TRIAL_PLIES if margin else 0)
    ply[_MARGIN] = margin
    return UNFINISHED


@inline
def _repeats(ply: Span, level: int) -> bool:
    for back in range(2, level + 1, 2):
        earlier = ply + -back * _PLY_WORDS
        if earlier[_OWN] & ~earlier[_KINGS] != ply[_OWN] & ~ply[_KINGS]:
            break
        if earlier[_OWN] == ply[_OWN] and earlier[_OTHER] == ply[_OTHER] and earlier[_KINGS] == ply[_KINGS]:
            return True
    return False


@inline
def _margin(beta: int) -> int:
    """Scores crowd together as they near CERTAIN, so the same advantage is a smaller step there."""
    return _LEAST_MARGIN + _EVEN_MARGIN * (CERTAIN * CERTAIN - beta * beta) // (CERTAIN * CERTAIN)


@inline
def _shift_window(ply: Span, margin: int, plies: int) -> None:
    """And start on the moves afresh."""
    ply[_ALPHA] += margin
    ply[_BETA] += margin
    ply[_DEPTH] -= plies
    ply[_TRIED], ply[_BEST], ply[_MARGIN] = 0, -UNFINISHED, 0
    _take_next(ply)


@inline
def _history_index(own: int, moves: Span, move: int, level: int) -> int:
    """By the side, and the squares that the piece leaves and reaches."""
    moved = turn(successor(moves, move)[1])
    return (level & 1) << 10 | (lowest_bit(own & ~moved) & 31) << 5 | lowest_bit(moved & ~own) & 31


@inline
def _list_moves(scratch: Plies, level: int, first: int, crowned_continues: bool) -> None:
    ply, moves = scratch.plies + level * _PLY_WORDS, scratch.moves + level * MOVE_LIST_WORDS
    ply[_COUNT] = successors(ply[_OWN], ply[_OTHER], ply[_KINGS], crowned_continues, moves)
    for move in range(ply[_COUNT]):
        index = _history_index(ply[_OWN], moves, move, level)
        priority = scratch.history[index] + (2 * _MAX_HISTORY if index == ply[_KILLER] else 0)
        ply[_ORDER + move] = (8 * _MAX_HISTORY if move == first else priority) << 8 | move


@inline
def _take_next(ply: Span) -> None:
    order, tried = ply + _ORDER, ply[_TRIED]
    best = tried
    for index in range(tried + 1, ply[_COUNT]):
        best = index if order[index] > order[best] else best
    order[tried], order[best] = order[best], order[tried]
    ply[_STAGE] = _REDUCED if tried else _WHOLE


@inline
def _descend(scratch: Plies, level: int) -> None:
    ply = scratch.plies + level * _PLY_WORDS
    child = successor(scratch.moves + level * MOVE_LIST_WORDS, ply[_ORDER + ply[_TRIED]] & 255)
    alpha, depth = max(ply[_ALPHA], ply[_BEST]), ply[_DEPTH]
    if not ply[_FORCED] or (scratch.selective and ply[_COUNT] > 1 and depth > 0):
        depth -= 1
    if ply[_STAGE] == _REDUCED:
        if scratch.selective and not ply[_FORCED] and depth > 1 and ply[_TRIED] > 1:
            depth -= min(1 + highest_bit(depth) * highest_bit(ply[_TRIED]) // 3, depth - 1)
        else:
            ply[_STAGE] = _SCOUT if depth > 0 else _WHOLE
    if depth > 0 and scratch.buckets > 0:
        prefetch(_bucket(scratch, child[0] | child[1] << 32, child[2]))
    _set(ply + _PLY_WORDS, child, -ply[_BETA] if ply[_STAGE] == _WHOLE else -alpha - 1, -alpha, depth)


@inline
def _back_up(scratch: Plies, level: int, score: int) -> int:
    """Take in the score of the move in hand. Returns the position's, once it has no more to try."""
    ply, moves = scratch.plies + level * _PLY_WORDS, scratch.moves + level * MOVE_LIST_WORDS
    beats_alpha = score > max(ply[_ALPHA], ply[_BEST])
    if beats_alpha and score < CERTAIN and ply[_STAGE] < (_WHOLE if score < ply[_BETA] else _SCOUT):
        ply[_STAGE] += 1
        return UNFINISHED
    if score > ply[_BEST]:
        ply[_BEST], ply[_BEST_MOVE] = score, ply[_ORDER + ply[_TRIED]] & 255
        if level == 0:
            scratch.results[0], scratch.results[1], scratch.results[2] = successor(moves, ply[_BEST_MOVE])
            scratch.results[SWITCHED_SCORE] = score if ply[_TRIED] else UNFINISHED
    ply[_TRIED] += 1
    if score >= ply[_BETA]:
        _reward(scratch, level)
    elif ply[_TRIED] < ply[_COUNT]:
        _take_next(ply)
        return UNFINISHED
    elif ply[_MARGIN]:
        _shift_window(ply, -ply[_MARGIN], -_TRIAL_PLIES)
        return UNFINISHED
    if ply[_DEPTH] > 0 and scratch.buckets > 0:
        _remember(scratch, ply)
    return ply[_BEST]


@inline
def _reward(scratch: Plies, level: int) -> None:
    """The last move tried has cut the search off, and those before it failed to."""
    ply, moves = scratch.plies + level * _PLY_WORDS, scratch.moves + level * MOVE_LIST_WORDS
    if ply[_COUNT] > 1:
        step = min(16 * (ply[_DEPTH] * ply[_DEPTH] + 1), _MAX_HISTORY // 8)
        for tried in range(ply[_TRIED]):
            index = ply[_KILLER] = _history_index(ply[_OWN], moves, ply[_ORDER + tried] & 255, level)
            target = _MAX_HISTORY if tried == ply[_TRIED] - 1 else -_MAX_HISTORY
            scratch.history[index] += (target - scratch.history[index]) * step // _MAX_HISTORY


@inline
def _bucket(scratch: Plies, pieces: int, kings: int) -> Span:
    return scratch.table + (mix(pieces ^ mix(kings)) & scratch.buckets - 1) * _BUCKET_WORDS


@inline
def _recall(scratch: Plies, ply: Span) -> int:
    """The position's facts, or 0."""
    pieces = ply[_OWN] | ply[_OTHER] << 32
    bucket = _bucket(scratch, pieces, ply[_KINGS])
    for entry in range(0, _BUCKET_WORDS, 2):
        if bucket[entry] == pieces and bucket[entry + 1] & BOARD == ply[_KINGS]:
            return bucket[entry + 1] >> 32
    return 0


@inline
def _settles(facts: int, ply: Span, selective: bool) -> bool:
    score, depth, bound = facts >> _SCORE_BIT, facts >> _DEPTH_BIT & 255, facts >> _BOUND_BIT & 3
    if depth != ply[_DEPTH] and not (selective and (depth > ply[_DEPTH] or abs(score) == CERTAIN)):
        return False
    return (bound != _AT_LEAST or score >= ply[_BETA]) and (bound != _AT_MOST or score <= ply[_ALPHA])


@inline
def _remember(scratch: Plies, ply: Span) -> None:
    pieces, best = ply[_OWN] | ply[_OTHER] << 32, ply[_BEST]
    entry = _bucket(scratch, pieces, ply[_KINGS])
    if entry[0] != pieces and entry[1] >> 32 + _DEPTH_BIT & 255 > ply[_DEPTH]:
        entry += 2
    bound = (best > ply[_ALPHA]) * _AT_LEAST | (best < ply[_BETA]) * _AT_MOST
    # When every move fails low, their scores are only bounds: the one tried first is still the best guess.
    move = ply[_ORDER] & 255 if bound == _AT_MOST else ply[_BEST_MOVE]
    facts = best << _SCORE_BIT | bound << _BOUND_BIT | ply[_DEPTH] << _DEPTH_BIT | move
    entry[0], entry[1] = pieces, ply[_KINGS] | facts << 32
