"""`analyse`: the tables' answer inside them, and an honest one beyond."""

import io
import json
import os
import threading

import pytest

import dbgen
import solver
from solver import InputError, Position, Result, Value, analyse
from tests.reference.published import rows
from tests.tables.support import copy_tables

FIRST_POSITION = Position.from_fen("W:WK19,K23:B12,K28")


@pytest.mark.parametrize("fen", [FIRST_POSITION.fen, "B:WK19,K23:B12,K28", "B:W14,15,23:B10", "B:WK27,K23:B12,K28"])
def test_inside_the_tables_it_gives_their_moves_and_lines(db, fen):
    position, shown = Position.from_fen(fen), []
    analysis = analyse(fen, db, lines=50, on_depth=shown.append)
    assert shown == [analysis] and (analysis.result, analysis.depth) == (db.probe(fen), 0)
    expected = [(rated.move, rated.value, rated.value.score) for rated in db.moves(fen)]
    assert [(each.move, each.result, each.score) for each in analysis.lines] == expected
    assert all(each.line == (each.move, *db.line(position.play(each.move))) for each in analysis.lines)


def test_a_finished_game_has_no_move(db):
    analysis = analyse("W:WK29:BK22,K25", db)
    assert (analysis.result, analysis.move, analysis.lines) == (Result.LOSS, None, ())


@pytest.mark.parametrize("threads", [1, 3])
def test_each_depth_is_shown_and_estimates_are_not_results(db, threads):
    shown, unproved = [], Position.from_fen("B:W21-27,29-32:B1-4,6-12")
    analysis = analyse(unproved, db, depth=9, lines=4, threads=threads, on_depth=shown.append)
    assert [each.depth for each in shown] == [*range(1, 10)] and shown[-1].lines == analysis.lines
    scores = [each.score for each in analysis.lines]
    assert len({each.move for each in analysis.lines}) == 4 and scores == sorted(scores, reverse=True)
    assert {analysis.result, *(each.result for each in analysis.lines)} == {Result.UNKNOWN} and scores[0] < 0.3
    for each in analysis.lines:
        assert solver.Game.from_moves(unproved, each.line).plies[0].move == each.move and len(each.line) >= 9


def test_several_lines_score_as_each_would_alone(db):
    """Two plies are too few for anything to be pruned by its looks."""
    for each in analyse(Position.start(), db, depth=2, lines=7, threads=1).lines:
        assert each.score == -analyse(Position.start().play(each.move), db, depth=1, threads=1).lines[0].score


def test_two_routes_to_one_position_are_one_line(db):
    for pieces in (0, 6):
        assert len(analyse("B:W14,15,22,23:BK10", db, depth=3, max_pieces=pieces).lines) == 1


def test_any_budget_of_nodes_gives_whole_sorted_lines_and_always_the_same(db):
    for nodes in range(1, 3000, 373):
        first, second = (analyse(Position.start(), db, nodes=nodes, threads=1) for _ in range(2))
        scores = [each.score for each in first.lines]
        assert first.lines == second.lines and len(scores) == 3 and scores == sorted(scores, reverse=True)
        assert first.nodes <= max(nodes, 30)


def test_stopping_and_failing_callbacks_end_every_thread(db):
    stop, before = threading.Event(), threading.active_count()
    analysis = analyse(
        Position.start(), db, 3600, threads=3, stop=stop, on_depth=lambda so_far: so_far.depth < 5 or stop.set()
    )
    assert analysis.depth == 5
    with pytest.raises(ZeroDivisionError):
        analyse(Position.start(), db, 3600, threads=3, on_depth=lambda so_far: 1 / (so_far.depth - 5))
    assert threading.active_count() <= before


def test_a_damaged_table_raises(tables, tmp_path):
    os.truncate(copy_tables(tables, tmp_path / "tables", 3) / "1m0k-0m2k.table", 100)
    with solver.open_database(tmp_path / "tables") as db, pytest.raises(solver.DamagedTableError):
        analyse(FIRST_POSITION, db, depth=30, threads=2)


@pytest.mark.parametrize(
    "options", [{"seconds": 0}, {"lines": 0}, {"depth": 101}, {"nodes": 0.5}, {"threads": 0}, {"max_pieces": -1}]
)
def test_bad_limits_are_refused(db, options):
    with pytest.raises(InputError):
        analyse(FIRST_POSITION, db, **options)


def test_it_keeps_the_value_of_book_problems_two_pieces_beyond_the_tables(db):
    problems = [row for row in rows("book_problems") if int(row["pieces"]) in (5, 6) and row["value"] != "loss"][::8]
    kept = 0
    for row in problems:
        position = Position.from_fen(row["fen"])
        analysis = analyse(position, db, nodes=30_000, lines=1, threads=1, max_pieces=4)
        assert analysis.result.allows(Value(row["value"])), position
        kept += db.probe(position.play(analysis.move)).opposite == row["value"]
    assert kept >= 0.85 * len(problems) > 20


@pytest.fixture(scope="module")
def perfect(tmp_path_factory):
    """Distances make the tables' defence the longest."""
    path = tmp_path_factory.mktemp("perfect")
    dbgen.build(path, 4, distances=4)
    with solver.open_database(path) as database:
        yield database


@pytest.mark.parametrize(("max_pieces", "most_plies"), [(4, 61), (3, 99)])
def test_it_wins_first_position_against_the_best_defence(perfect, max_pieces, most_plies):
    """With the tables of 3 pieces the search must find it all. It finds each move afresh."""
    db, position, passed = perfect, FIRST_POSITION, []
    while position.legal_moves():
        assert position not in passed and db.probe(position) is (Value.LOSS if position.black_to_move else Value.WIN)
        passed.append(position)
        if position.black_to_move:
            move = db.moves(position)[0].move
        else:
            move = analyse(position, db, nodes=2_000_000, lines=1, threads=1, max_pieces=max_pieces).move
        position = position.play(move)
    assert position.black_to_move and 61 <= len(passed) <= most_plies


def test_a_return_to_an_earlier_position_scores_as_a_draw(db):
    game = solver.Game.from_moves(FIRST_POSITION, ["23-27", "28-32", "27-23"])
    *earlier, position = game.positions()
    assert analyse(position, db, depth=6, max_pieces=0).lines[0].score < -0.2
    best = analyse(position, db, depth=6, max_pieces=0, earlier=earlier).lines[0]
    assert (str(best.move), best.score, best.result) == ("32-28", 0, Result.UNKNOWN)


def test_the_command_shows_each_depth_and_words_estimates_as_such(cli, tables):
    question = "analyse", "--ballot", "White Doctor", "--depth", 7, "--lines", 2, "--threads", 1, "--db", tables
    text, answer = cli(*question), json.loads(cli(*question, "--json").out)
    assert [row.split()[:2] for row in text.err.splitlines()] == [["depth", str(depth)] for depth in range(1, 8)]
    assert text.out.count("an estimate at depth 7") == 2 and ", proved" not in text.out
    assert (answer["fen"], answer["result"]) == (solver.find_ballot("White Doctor").position.fen, "at-least-draw")
    first, second = answer["lines"]
    assert answer["move"] == first["move"] == first["line"][0] and first["score"] >= second["score"]
    assert (first["depth"], first["result"]) == (7, "unknown")
    assert "23-27  wins" in cli("analyse", FIRST_POSITION, "--db", tables).out


@pytest.mark.parametrize(
    "words", [(), ("--moves", "11-12"), ("W:W33:B1",), ("W:W18:B2", "--ballot", "1"), ("W:W18:B2", "--lines", 0)]
)
def test_the_command_refuses_bad_questions(cli, tables, words):
    outcome = cli("analyse", *words, "--db", tables)
    assert (outcome.status, outcome.out) == (2, "") and outcome.err.startswith("crownhead: ")


def test_annotate_words_a_likely_mistake_as_an_estimate(cli, tables):
    """20-16 gives a man for nothing. With eleven men a side, no published proof has these games."""
    games = "1. 11-15 24-20 2. 8-11 20-16 3. 11x20 *", "1. 11-15 23-19 2. 8-11 22-17 *"
    text = "".join(f'[FEN "B:W21-28,30-32:B1-3,5-12"]\n\n{game}\n\n' for game in games)
    once = cli("annotate", "-", "--estimate", 0.001, "--threads", 2, "--db", tables, stdin=text)
    blunder, sound = solver.read_games(io.StringIO(once.out))
    assert [ply.mark for game in (blunder, sound) for ply in game.plies] == ["", "", "", "?!", "", "", "", "", ""]
    (*_, comment), (better,) = blunder.plies[3].comments, blunder.plies[3].variations
    assert comment.startswith("Crownhead estimates: probably a mistake, not proved")
    assert comment.endswith(f"{better.plies[0].move} looks better") and len(better.plies) >= 10
    assert "0 could be judged and 0 changed the value. Of the other 9, estimates call 1 likely" in once.err
    assert cli("annotate", "-", "--estimate", 0.001, "--db", tables, stdin=once.out).out == once.out


def test_what_the_estimating_search_proves_is_marked_as_proved(tables, tmp_path):
    game = solver.Game.from_moves(Position.from_fen("B:W14,15,23:B10"), ["10x17"])
    game.plies[0].comments = ["Crownhead estimates: probably a mistake"]
    with solver.open_database(copy_tables(tables, tmp_path / "tables", 3)) as db:
        assert solver.annotate(game, db) == game
        (ply,) = solver.annotate(game, db, estimate=0.001).plies
    assert (ply.mark, ply.comments) == ("?", ["Crownhead: turns a draw into a loss; 10x19x26 draws"])


def test_a_file_of_positions_is_answered_line_by_line(cli, tables):
    listed = "B:W21-27,29-32:B1-4,6-12\nB:W33:B1\nW:WK26,K27:B21,K25\n"
    outcome = cli("analyse", "--file", "-", "--depth", 4, "--json", "--db", tables, stdin=listed)
    start, fault, ending = map(json.loads, outcome.out.splitlines())
    assert (outcome.status, start["depth"], fault["input"], ending["result"]) == (2, 4, "B:W33:B1", "win")
    assert 0 < start["lines"][0]["chance_of_losing"] < 0.3 and abs(start["lines"][0]["men"]) < 0.3
    assert ending["lines"][0]["chance_of_losing"] == 0
    assert cli("analyse", "B:W21-32:B1-12", "--file", "-", "--db", tables).status == 2


def test_a_man_ahead_at_the_start_is_one_man(db):
    """A longer search sees a little more in it."""
    start, men = Position.start(), []
    for bit in range(12):
        for sign, black, white in ((-1, 1 << bit, 0), (1, 0, 1 << 31 - bit)):
            position = Position(start.black ^ black, start.white ^ white, 0, True)
            men.append(sign * analyse(position, db, nodes=100_000, lines=1, threads=1, max_pieces=0).lines[0].men)
    assert 0.85 < sum(men) / len(men) < 1.05
