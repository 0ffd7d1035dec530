"""The network, its features and alpha-beta against obvious versions; and that fitting is seeded."""

import itertools
import random

import numpy as np
import pytest

from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from solver import Position
from solver.fitting.__main__ import FITS
from solver.fitting.samples import Samples
from solver.position import in_movers_frame
from solver.probe.database import blocks_of
from solver.search.alphabeta import CERTAIN, Plies, alpha_beta
from solver.search.coverage import Coverage
from solver.search.features import FEATURES
from solver.search.leaves import Oracle
from solver.search.network import OUTPUTS, SCORE, SHAPES, Network, look_at, output
from solver.search.weights import cost_weights

TABLE_PIECES = 6


@kernel
def _outputs(network, own, other, kings, results):
    look_at(network, own, other, kings, TABLE_PIECES)
    for which in range(OUTPUTS):
        results[which] = output(network, which)


def _evaluate(position):
    results = Span.zeros(OUTPUTS, np.float32)
    _outputs(Network.of(cost_weights()), *in_movers_frame(position), results)
    return results.array


def _quiet_positions(count):
    generator, found = random.Random(1), []
    while len(found) < count:
        position = Position.start()
        for _ in range(generator.randrange(5, 60)):
            position = position.play(generator.choice(position.legal_moves())) if position.legal_moves() else position
        if any(not move.captured for move in position.legal_moves()) and position.pieces > TABLE_PIECES:
            found.append(position)
    return found


def _features(position):
    (features,) = Samples.of(np.array([in_movers_frame(position)]), TABLE_PIECES, np.zeros((1, OUTPUTS))).features
    return features[features < FEATURES]


def test_the_network_equals_its_matrices():
    parts = np.split(cost_weights(), np.cumsum([np.prod(shape) for shape in SHAPES])[:-1])
    first, second, bias, last, last_bias = (part.reshape(shape) for part, shape in zip(parts, SHAPES, strict=True))
    for position in _quiet_positions(50):
        hidden = np.maximum(np.maximum(first[_features(position)].sum(axis=0), 0) @ second + bias, 0)
        assert _evaluate(position) == pytest.approx(last @ hidden + last_bias, abs=1e-3)


def test_safe_moves_are_those_that_leave_the_piece_unjumped():
    first_safe_feature = FEATURES - 2 * 19
    for position in _quiet_positions(200):
        replies = [(move, position.play(move).legal_moves()) for move in position.legal_moves()]
        safe = sum(all(reply.captured[:1] != move.path[-1:] for reply in after) for move, after in replies)
        assert first_safe_feature + min(safe, 9) in _features(position), position


def test_alpha_beta_equals_minimax(db):
    def minimax(position, depth, is_root=False):
        moves = position.legal_moves()
        quiet = not moves or not moves[0].captured
        if quiet and not is_root and (not moves or position.pieces <= TABLE_PIECES):
            return db.probe(position).score * CERTAIN if moves else -CERTAIN
        if quiet and depth <= 0:
            return min(max(int(_evaluate(position)[SCORE] * CERTAIN), 1 - CERTAIN), CERTAIN - 1)
        return max(-minimax(position.play(move), depth - quiet) for move in moves)

    oracle = Oracle.new(blocks_of(db).reader().lookup, Coverage.full(TABLE_PIECES), cost_weights())
    for position in _quiet_positions(8):
        assert abs(alpha_beta(oracle, Plies.new(), *in_movers_frame(position), 3) - minimax(position, 3, True)) <= 1


@pytest.mark.parametrize("fit", FITS.values())
def test_fitting_is_seeded(request, fit):
    db = request.getfixturevalue("partial_db" if fit is FITS["partial-costs"] else "db")

    def weights(seed):
        *_, fourth = itertools.islice(fit(blocks_of(db), seed, 0.003), 4)
        return fourth.weights

    first = weights(1)
    assert np.isfinite(first).all() and np.array_equal(first, weights(1)) and not np.array_equal(first, weights(2))
