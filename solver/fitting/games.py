"""Self-play, which teaches the score and supplies positions like those of real games."""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.rules.moves import must_capture, successor, successors
from dbgen.store.lookup import MISSING
from solver.fitting.samples import Samples
from solver.position import Position, in_movers_frame
from solver.search.alphabeta import CERTAIN, MAX_DEPTH, VISITED, Plies, alpha_beta
from solver.search.leaves import Oracle, known_score
from solver.search.network import MAX_LOG_COST, OUTPUTS, SCORE

_LEAST_DEPTH = 3
_TABLE_BUCKETS = 1 << 12
_MAX_PLIES = 130
_RANDOM_LATER = 0.03


class Style(NamedTuple):
    effort: int  # a search deepens until it has visited so many positions
    random_plies: int  # at the start
    hindsight: float  # how much of a position's target comes from later in the game, and not from its own search


QUICK = Style(0, 3, 0.75)


class Game(NamedTuple):
    positions: np.ndarray  # [ply] (own, other, kings)
    scores: np.ndarray  # -1 to 1
    table_pieces: int

    @property
    def pieces(self) -> np.ndarray:
        return np.bitwise_count(self.positions[:, 0] | self.positions[:, 1]).astype(np.int64)

    def samples(self, *, by_material: bool, guess_costs: bool) -> Samples:
        """The two flags give a first, crude target where the network has nothing yet to improve on."""
        targets, scores = np.full((len(self.scores), OUTPUTS), np.nan), self.scores
        if by_material:
            own, other = np.bitwise_count(self.positions[:, :2]).astype(np.int64).T
            scores = np.tanh(0.8 * (own - other))
        targets[:, SCORE] = scores
        if guess_costs:
            beyond = 2.0 * (self.pieces - self.table_pieces)
            for first, score in ((SCORE + 1, scores), (SCORE + 3, -scores)):
                targets[:, first] = beyond * (1 - 0.5 * score) + 25 * np.maximum(-score, 0)
                targets[:, first + 1] = 1.5 * beyond + 20 * (1 + score)
        return Samples.of(self.positions, self.table_pieces, np.minimum(targets, MAX_LOG_COST))


def play(oracle: Oracle, generator: np.random.Generator, style: Style = QUICK) -> Game:
    at_random = generator.random(_MAX_PLIES) < _RANDOM_LATER
    at_random[: style.random_plies] = True
    picks = np.where(at_random, generator.integers(1 << 30, size=_MAX_PLIES), -1)
    record = np.zeros((_MAX_PLIES + 1, 4), np.int64)
    record[0, :3] = in_movers_frame(Position.start())
    scratch = Plies.new(_TABLE_BUCKETS, selective=True) if style.effort else Plies.new()
    plies = _play(oracle, scratch, style.effort, Span(picks), Span(record))
    scores = (record[: plies + 1, 3] / CERTAIN).tolist()
    for ply in reversed(range(plies)):
        if not at_random[ply]:
            scores[ply] = (1 - style.hindsight) * scores[ply] - style.hindsight * scores[ply + 1]
    return Game(record[:plies, :3], np.array(scores[:plies]), oracle.coverage.pieces)


@kernel
def _play(oracle: Oracle, scratch: Plies, effort: int, picks: Span, record: Span) -> int:
    """Record (own, other, kings, score) for each ply, and return their number. A game that drags on is drawn."""
    for ply in range(_MAX_PLIES):
        own, other, kings = record[0], record[1], record[2]
        known = MISSING if must_capture(own, other, kings) else known_score(oracle, own, other, kings)
        if known != MISSING:
            record[3] = known * CERTAIN
            return ply
        enough = scratch.results[VISITED] + effort
        for depth in range(_LEAST_DEPTH, MAX_DEPTH):
            record[3] = alpha_beta(oracle, scratch, own, other, kings, depth)
            if scratch.results[VISITED] >= enough or abs(record[3]) == CERTAIN:
                break
        record += 4
        record[0], record[1], record[2] = successor(scratch.results, 0)
        if picks[ply] >= 0:
            count = successors(own, other, kings, oracle.lookup.crowned_continues, scratch.moves)
            record[0], record[1], record[2] = successor(scratch.moves, picks[ply] % count)
    return _MAX_PLIES
