"""What a timed alpha-beta search makes of a position. It proves nothing."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from dbgen.store.reader import BlockCache
from solver.position import Move, Position, after, in_movers_frame
from solver.search.alphabeta import CERTAIN, MAX_DEPTH, SWITCHED_SCORE, UNFINISHED, VISITED, Plies, begin, resume
from solver.search.coverage import Coverage
from solver.search.leaves import Oracle
from solver.search.weights import score_weights

# Between two looks at the clock: a few milliseconds.
_STRIDE = 4096
# These only size the transposition table, which takes from 8K to 64M.
_POSITIONS_A_SECOND, _POSITIONS_A_BUCKET = 4e6, 8
_MIN_BUCKETS, _MAX_BUCKETS = 1 << 8, 1 << 21


@dataclass(frozen=True)
class Opinion:
    """An alpha-beta search over the evaluation. It proves nothing."""

    score: float
    """From -1, surely lost, to 1, surely won, for the side to move."""
    move: Move | None
    depth: int
    """Of the last search that finished, in plies. Forced captures are free, and unlikely lines get fewer."""


def opinion_of(
    position: Position,
    blocks: BlockCache,
    table_pieces: int,
    seconds: float,
    most_positions: float = float("inf"),
    stopped: Callable[[], bool] = lambda: False,
) -> Opinion:
    """Deepen on the calling thread until the time or the positions are spent. The first ply is always searched."""
    moves = {in_movers_frame(after(position, move)): move for move in position.legal_moves(blocks.directory.rules)}
    opinion = Opinion(-1.0, None, 0)
    if not moves:
        return opinion
    deadline, reader = time.monotonic() + seconds, blocks.reader()
    plies = Plies.new(_buckets_for(min(seconds * _POSITIONS_A_SECOND, most_positions)), selective=True)
    oracle = Oracle.new(reader.lookup, Coverage.full(table_pieces), score_weights())

    def found(score: int, depth: int) -> Opinion:
        return Opinion(score / CERTAIN, moves[plies.results[0], plies.results[1], plies.results[2]], depth)

    for depth in range(1, MAX_DEPTH + 1):
        begin(plies, *in_movers_frame(position), depth)
        score = UNFINISHED
        while score == UNFINISHED:
            left = most_positions - plies.results[VISITED]
            if depth > 1 and (left <= 0 or time.monotonic() > deadline or stopped()):
                switched = plies.results[SWITCHED_SCORE]
                return opinion if switched == UNFINISHED else found(switched, opinion.depth)
            score = resume(oracle, plies, _STRIDE if depth == 1 else max(int(min(left, _STRIDE)), 1))
            if oracle.failed[0]:
                raise reader.failure()
        opinion = found(score, depth)
        if abs(score) == CERTAIN:
            break
    return opinion


def _buckets_for(positions: float) -> int:
    return 1 << int(min(max(positions / _POSITIONS_A_BUCKET, _MIN_BUCKETS), _MAX_BUCKETS)).bit_length() - 1
