"""Repertoires, held against larger tables than they were grown on."""

import json
import re
import threading
from html.parser import HTMLParser

import pytest

import solver
from solver import Game, Position
from solver.repertoires import api

SIX = Position.from_fen("B:W22,26,27:B6,9,11")


@pytest.fixture
def grow(partial_db, monkeypatch):
    """It stops after so many searches, whatever the machine's speed."""
    judge = api.judge

    def run(opening, searches, **options):
        stop, made = threading.Event(), []

        def counting(position, *rest):
            made.append(position)
            if len(made) > searches:
                stop.set()
            return judge(position, *rest)

        monkeypatch.setattr(api, "judge", counting)
        return solver.repertoire(opening, partial_db, 600, nodes=5000, threads=1, stop=stop, **options), made[1:]

    return run


def test_nothing_that_it_calls_proved_is_wrong_and_its_estimates_are_mostly_right(grow, db):
    grown, _ = grow(SIX, 80)
    judged = [
        (db.probe(at.play(b.move)).opposite, b, db.probe(at)) for at, each in grown.branches.items() for b in each
    ]
    assert len(grown.branches) == 80 and all(branch.result.allows(value) for value, branch, _ in judged)
    assert sum(branch.result != "unknown" for _, branch, _ in judged) > 20
    traps = [value for value, branch, _ in judged if branch.trap]
    assert len(traps) > 1 and traps.count("loss") > 0.9 * len(traps)
    assert sum(value != best for value, branch, best in judged if branch.recommended) < 5


def test_inside_the_tables_its_marks_are_exact(grow, db):
    grown, _ = grow("W:WK19,K23:B12,K28", 40)
    for position, branches in grown.branches.items():
        values = [db.probe(position.play(branch.move)).opposite for branch in branches]
        assert [branch.result for branch in branches] == values and values[0] == db.probe(position)
        assert branches[0].only_move == (len(values) - values.count("loss") == 1)


def test_it_goes_on_from_its_file(grow, tmp_path):
    options = {"results": tmp_path / "kept.jsonl"}
    _, first = grow(SIX, 10, **options)
    with open(options["results"], "ab") as stream:
        stream.write(b'{"fen": "B:W1')
    grown, second = grow(SIX, 10, **options)
    assert len({*first, *second}) == len(grown.branches) == 20
    options["results"].write_text(options["results"].read_text().replace('"11-15', '"11-14', 1))
    with pytest.raises(solver.InputError, match="line 2, is not the result of a position"):
        grow(SIX, 1, **options)


def test_published_play_is_counted_and_its_errors_are_marked(grow):
    games = [Game.from_moves(Position.from_fen("W:WK19,K23:B12,K28"), [move]) for move in ("19-16", "23-27", "23-27")]
    grown, _ = grow(games[0].start, 5, games=games)
    marks = {str(each.move): (each.played, each.errs) for each in grown.branches[grown.position] if each.played}
    assert marks == {"19-16": (1, True), "23-27": (2, False)}
    assert "19-16: loses, proved, published play errs, played in 1 of 3 games" in grown.as_pdn()


@pytest.mark.parametrize("side", [None, "white"])
def test_each_line_is_a_game_that_checkerboard_can_read(grow, tmp_path, side):
    ballot = solver.find_ballot("White Doctor")
    grown, _ = grow(ballot, 120, side=side)
    (tmp_path / "lines.pdn").write_text(text := grown.as_pdn(12))
    games = list(solver.read_games(tmp_path / "lines.pdn"))
    assert len({tuple(game.positions()) for game in games}) == len(games) == 12
    assert games[0].tag("Event").endswith("Doctor, the trunk")
    assert "(" not in text and max(map(len, re.findall(r"\{.*?\}", text))) < 1023
    assert {f"Variation {number}" for number in range(1, 12)} == set(re.findall(r"see (Variation \d+)", text))
    for game in games:
        assert game.positions()[3] == ballot.position and all(len(ply.comments) < 2 for ply in game.plies)
        for position, ply in zip(game.positions(), game.plies, strict=False):
            if position in grown.branches and (game is games[0] or (side and not position.black_to_move)):
                assert ply.move == grown.branches[position][0].move


def test_a_name_stays_text_on_the_page(grow):
    tags = []
    parser = type("Tags", (HTMLParser,), {"handle_starttag": lambda _, tag, __: tags.append(tag)})()
    parser.feed(grow(SIX, 20, name="</title><script>")[0].as_html(4))
    assert tags.count("svg") == tags.count("section") == 4 and "script" not in tags


def test_the_command_keeps_its_searches_beside_its_output(cli, tables, tmp_path):
    words = "repertoire", "--ballot", "Old 14th", "--time", 0.2, "--nodes", "5K", "--db", tables
    (tmp_path / "games.pdn").write_text("1. 11-15 23-19 2. 8-11 22-17 3. 4-8 17-13 *\n\n1. 11-19 *\n")
    outcome = cli(*words, "-o", tmp_path / "old.html", "--games", tmp_path / "games.pdn", "--json")
    assert outcome.status == 2 and "left out" in outcome.err and "Old Fourteenth" in (tmp_path / "old.html").read_text()
    positions = json.loads(outcome.out)["positions"]
    assert [each["move"] for each in positions[0]["moves"] if each["played"]] == ["17-13"]
    assert len((tmp_path / "old.jsonl").read_text().splitlines()) > len(positions)
    assert cli(*words).out.startswith('[Event "classic:17 Old Fourteenth, the trunk"]')
    for fault in (["--lines", 0], ["--games", tmp_path / "games.pdn", "-o", tmp_path / "games.pdn"], ["-o", "a.pdf"]):
        assert cli(*words, *fault).status == 2
    assert "game is over" in cli("repertoire", "W:WK29:BK22,K25", "--db", tables).err
