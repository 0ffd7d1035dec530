"""Moves and lines with distance tables, and the ranking of equal conversions without."""

import json
import os
import pickle
import random
import shutil
import statistics

import pytest

import dbgen
import solver
from dbgen.index.material import slices_up_to
from solver import Position, Value
from solver.probe.caveats import IMPERFECT
from tests.analysis.test_distances import won_positions
from tests.reference.published import rows

FIRST = "W:WK19,K23:B12,K28"
ENDS_AT_ONCE, WON_IN_FIVE = "W:W9,14,K19:B6,K15", "B:W12,K13:B3,6,K18"


@pytest.fixture(scope="module")
def perfect(distance_tables):
    with solver.open_database(distance_tables) as database:
        yield database


def test_lines_are_as_long_as_the_published_distances(perfect):
    for row in rows("distances")[::12]:
        position = Position.from_fen(row["fen"])
        assert len(perfect.line(position)) == int(row["distance"]) == perfect.distance(position)


def test_moves_go_by_distance_and_keep_their_conversions(perfect, db):
    for position in won_positions(perfect, random.Random(3).sample(slices_up_to(4), 12), 1, seed=3):
        rated, plain = perfect.moves(position), db.moves(position)
        assert {(each.move, each.value, each.conversion) for each in rated} == {
            (each.move, each.value, each.conversion) for each in plain
        }
        assert rated == sorted(rated, key=lambda each: (-each.value.score, each.value.score * (each.distance or 0)))
        assert [each.distance is None for each in rated] == [each.value is Value.DRAW for each in rated]
        assert (rated[0].move, rated[0].distance) == (perfect.line(position)[0], perfect.distance(position))
        assert {each.distance for each in plain} == {None} and db.distance(position) is None


def _ranked_slowly(database, position):
    def rank(move):
        reached = position.play(move)
        value, plies = database.probe(reached).opposite, database.distance(reached)
        return -value.score, value.score * (plies or 0), move, value, None if plies is None else plies + 1

    return [ranked[2:] for ranked in sorted(map(rank, position.legal_moves()))]


def test_moves_and_lines_equal_those_of_one_probe_at_a_time(perfect):
    for row in zip(*perfect.sample(["2v2", "3v1", "1v3", "2v1"], 150, seed=5)[:4], strict=True):
        position = Position(*row)
        rated = [(each.move, each.value, each.distance) for each in perfect.moves(position)]
        assert rated == _ranked_slowly(perfect, position)
        for move in perfect.line(position) if perfect.probe(position) is not Value.DRAW else ():
            assert move == _ranked_slowly(perfect, position)[0][0]
            position = position.play(move)
        assert perfect.probe(position) is Value.DRAW or not position.legal_moves()


def test_five_pieces_are_won_by_the_shortest_way(distance_tables, tmp_path):
    directory = shutil.copytree(distance_tables, tmp_path / "tables")
    dbgen.build(directory, slices=["2m1k-1m1k"], distances=5)
    with solver.open_database(directory) as database:
        assert [len(database.line(fen)) for fen in (ENDS_AT_ONCE, WON_IN_FIVE)] == [1, 5]


def test_without_distances_the_winner_ends_the_game_or_keeps_its_pieces(db):
    assert [str(move) for move in db.line(ENDS_AT_ONCE)] == ["19x10x1"]
    first, second, *_ = db.moves(WON_IN_FIVE)
    assert (str(first.move), str(second.move), first.conversion) == ("6-10", "3-7", second.conversion)
    assert db.line(WON_IN_FIVE)[0] == first.move


def test_without_distances_the_lines_of_the_books_are_about_as_long_as_perfect_play(db):
    problems = rows("book_distances")[::8]
    shares = [len(db.line(row["fen"])) / int(row["distance"]) for row in problems]
    assert 0.8 <= statistics.median(shares) <= 1.2 and sum(share < 0.5 for share in shares) <= len(shares) / 20


@pytest.mark.parametrize(
    ("fen", "distance"), [(FIRST, 61), ("B:WK8,12,13:BK1,3,6", 105), ("W:WK2,12,K18:B4,10,K11", 95)]
)
def test_without_distances_the_loser_does_not_give_up(db, fen, distance):
    line, position = db.line(fen), Position.from_fen(fen)
    assert len(line) > distance / 2
    for move in line[:20]:
        assert db.moves(position)[0].move == move
        position = position.play(move)


def test_first_position_is_defended_as_in_the_books(db, perfect):
    position = solver.Game.from_moves(Position.from_fen(FIRST), db.line(FIRST)[:15]).positions()[-1]
    assert db.moves(position)[0].move == perfect.moves(position)[0].move == solver.Move((27, 24))


@pytest.mark.parametrize("command", [("probe", FIRST, "--line"), ("analyse", FIRST), ("solve", "-"), ("annotate", "-")])
def test_a_line_that_may_not_be_perfect_says_so(cli, tables, distance_tables, command):
    for directory, is_perfect in ((tables, False), (distance_tables, True)):
        options = {"stdin": f'[FEN "{FIRST}"] 1. 19-16 *'}
        assert (IMPERFECT in cli(*command, "--db", directory, **options).out) is not is_perfect
        if command[0] != "annotate":
            found = json.loads(cli(*command, "--json", "--db", directory, **options).out)
            assert found.get("lines", [found])[0]["perfect"] is is_perfect


def test_a_line_still_ends_where_some_distance_tables_are_missing(distance_tables, tmp_path):
    directory = shutil.copytree(distance_tables, tmp_path / "tables")
    for name in ("0m2k-0m2k", "0m1k-0m2k"):
        os.remove(directory / f"{name}.distances")
    with solver.open_database(directory) as database:
        position = Position.from_fen("W:WK19,K23:B12,K28")
        for move in database.line(position):
            position = position.play(move)
        assert position.black_to_move and not position.legal_moves()


def test_probe_gives_distances_beside_conversions(cli, perfect, distance_tables, tables):
    fen = "B:WK1,29:BK12,17"
    found = json.loads(cli("probe", fen, "--moves", "--line", "--json", "--db", distance_tables).out)
    assert found["distance"] == found["moves"][0]["distance"] == len(found["line"]) == 103
    assert found["conversion"] == perfect.conversion(fen)
    assert json.loads(cli("probe", fen, "--line", "--json", "--db", distance_tables).out)["distance"] == 103
    assert "win in 103 plies" in cli("probe", fen, "--moves", "--db", distance_tables).out
    assert json.loads(cli("probe", fen, "--json", "--db", distance_tables).out) == {"fen": fen, "value": "win"}
    plain = json.loads(cli("probe", fen, "--moves", "--json", "--db", tables).out)
    assert {plain["distance"], *(each["distance"] for each in plain["moves"])} == {None}


def test_a_conversion_is_counted_only_when_it_is_read_even_after_closing(distance_tables, db, monkeypatch):
    from dbgen.conversion.patches import Distances

    fen, counts, count = "W:WK19,K23:B12,K28", [], Distances.of_lost
    monkeypatch.setattr(Distances, "of_lost", lambda *given: counts.append(1) or count(*given))
    with solver.open_database(distance_tables) as database:
        moves = database.moves(fen)
    assert (moves[0].distance, counts) == (61, [])
    assert {each.move: each.conversion for each in moves} == {each.move: each.conversion for each in db.moves(fen)}
    assert pickle.loads(pickle.dumps(moves)) == moves
