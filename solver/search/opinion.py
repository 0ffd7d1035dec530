"""What a timed alpha-beta search makes of a position. It proves nothing."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from dbgen.store.reader import BlockCache
from solver.position import Move, Position, after, in_movers_frame
from solver.search.alphabeta import CERTAIN, MAX_DEPTH, Plies, alpha_beta
from solver.search.leaves import Oracle
from solver.search.network import shipped_weights


@dataclass(frozen=True)
class Opinion:
    """An alpha-beta search over the evaluation. It proves nothing."""

    score: float
    """From -1, surely lost, to 1, surely won, for the side to move."""
    move: Move | None
    depth: int


def opinion_of(
    position: Position,
    blocks: BlockCache,
    table_pieces: int,
    seconds: float,
    most_positions: float = float("inf"),
    stopped: Callable[[], bool] = lambda: False,
) -> Opinion:
    """Deepen on the calling thread until the time or the positions are spent."""
    moves = {in_movers_frame(after(position, move)): move for move in position.legal_moves(blocks.directory.rules)}
    if not moves:
        return Opinion(-1.0, None, 0)
    deadline, reader, plies = time.monotonic() + seconds, blocks.reader(), Plies.new()
    oracle = Oracle.new(reader.lookup, table_pieces, shipped_weights())
    for depth in range(1, MAX_DEPTH + 1):
        score = alpha_beta(oracle, plies, *in_movers_frame(position), depth)
        own, other, kings, seen = plies.results.array.tolist()
        if oracle.failed[0]:
            raise reader.failure()
        if abs(score) == CERTAIN or seen > most_positions or time.monotonic() > deadline or stopped():
            break
    return Opinion(score / CERTAIN, moves[own, other, kings], depth)
