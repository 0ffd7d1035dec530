"""The timed engine: equal to minimax unless selective, and right whenever it is certain."""

import random
from functools import cache
from itertools import count, product

import pytest

import solver
from dbgen.kernel.jit import kernel
from solver import Position, Value
from solver.position import after, in_movers_frame
from solver.probe.database import blocks_of
from solver.search.alphabeta import CERTAIN, NOMINAL_TABLE_PIECES, UNFINISHED, VISITED, Plies, begin, resume
from solver.search.coverage import Coverage
from solver.search.leaves import Oracle
from solver.search.network import SCORE, Network, look_at, output
from solver.search.opinion import opinion_of
from solver.search.weights import score_weights

FOR_EVER = float("inf")


@kernel
def _evaluation(network, own, other, kings):
    look_at(network, own, other, kings, NOMINAL_TABLE_PIECES)
    return output(network, SCORE)


def _minimax(root, depth, repetition_draws=True):
    network = Network.of(score_weights())
    successors = cache(lambda at: [(after(at, move), not move.captured) for move in at.legal_moves()])
    guess = cache(lambda at: int(_evaluation(network, *in_movers_frame(at)) * CERTAIN))

    def score(position, depth, passed):
        if not successors(position):
            return -CERTAIN
        if repetition_draws and position in passed:
            return 0
        if depth <= 0 and successors(position)[0][1]:
            return min(max(guess(position), 1 - CERTAIN), CERTAIN - 1)
        return max(-score(child, depth - quiet, (*passed, position)) for child, quiet in successors(position))

    return score(root, depth, ())


def _search(db, plies, position, depth, stride=1 << 40):
    oracle = Oracle.new(blocks_of(db).reader().lookup, Coverage.full(0), score_weights())
    begin(plies, *in_movers_frame(position), depth)
    while (score := resume(oracle, plies, stride)) == UNFINISHED:
        pass
    return score


def _sampled(db, slice_name, number):
    positions = (Position(*row) for row in zip(*db.sample(slice_name, number, seed=1)[:4], strict=True))
    return [position for position in positions if position.legal_moves(db.rules)]


def _opening(seed):
    generator, position = random.Random(seed), Position.start()
    for _ in range(8):
        position = position.play(generator.choice(position.legal_moves()))
    return position


def test_it_equals_minimax_in_which_a_repetition_draws(db):
    # The weaker side's king shuttles in the double corner.
    endings = [Position.from_fen(f"W:WK{corner}:BK{king},12") for corner in (1, 5) for king in (7, 9, 10, 13, 14, 15)]
    cases = [*product(endings, (5, 6)), *product(map(_opening, range(2)), (1, 3))]
    scores = [_search(db, Plies.new(), position, depth) for position, depth in cases]
    assert scores == pytest.approx([_minimax(*case) for case in cases], abs=1)
    assert any(abs(score - _minimax(*case, False)) > 1 for score, case in zip(scores, cases, strict=True))


@pytest.mark.parametrize("buckets", [1, 16, 1 << 14])
def test_the_table_changes_no_score(db, buckets):
    """No line this short from an opening repeats, which would tie a score to its path."""
    for position in map(_opening, range(3)):
        plies = Plies.new(buckets)
        for depth in range(1, 8):
            assert _search(db, plies, position, depth) == _search(db, Plies.new(), position, depth)


def test_the_table_and_selectivity_each_save_positions(db):
    visited = []
    for plies in (Plies.new(), Plies.new(1 << 14), Plies.new(1 << 14, selective=True)):
        for depth in range(1, 10):
            _search(db, plies, Position.start(), depth)
        visited.append(plies.results[VISITED])
    assert visited[0] > visited[1] > visited[2]


def test_pausing_changes_nothing(db):
    whole, paused = (Plies.new(256, selective=True) for _ in range(2))
    assert _search(db, whole, _opening(0), 9) == _search(db, paused, _opening(0), 9, stride=7)
    assert whole.results.array.tolist() == paused.results.array.tolist()


@pytest.mark.parametrize(
    ("fixture", "slices", "table_pieces"),
    [
        ("tables", ["2m1k-2m1k", "3m0k-3m0k", "1m2k-0m2k", "2m0k-1m2k"], 4),
        ("tables", ["2m0k-2m0k", "0m2k-0m1k", "0m1k-1m1k"], 0),
        ("continue_tables", ["2m0k-3m0k", "1m1k-2m1k"], 3),
    ],
)
def test_a_certain_score_is_true_and_its_move_wins(request, fixture, slices, table_pieces):
    certain = []
    with solver.open_database(request.getfixturevalue(fixture)) as db:
        for position in (position for name in slices for position in _sampled(db, name, 40)):
            opinion = opinion_of(position, blocks_of(db), table_pieces, FOR_EVER, 6000)
            if abs(opinion.score) == 1:
                certain.append(opinion.score)
                assert db.probe(position).score == opinion.score, position
            if opinion.score == 1:
                assert db.probe(position.play(opinion.move, db.rules)) is Value.LOSS, position
    assert certain.count(1) >= 5 and certain.count(-1) >= 5


def test_it_stops_within_an_iteration(db):
    def stopped_at(look):
        looks = count()
        return opinion_of(Position.start(), blocks_of(db), 6, 3600, stopped=lambda: next(looks) >= look)

    assert stopped_at(0).depth == 1 and stopped_at(0).move in Position.start().legal_moves()
    assert stopped_at(40).depth < 20
    assert opinion_of(Position.start(), blocks_of(db), 6, 0).depth == 1


def test_a_budget_of_positions_always_gives_the_same_opinion(db):
    first, second = (opinion_of(_opening(1), blocks_of(db), 6, FOR_EVER, 30_000) for _ in range(2))
    assert first == second and first.depth > 5
