import csv
import io
import json
import os
import shutil
from types import SimpleNamespace

import pytest

import solver
from dbgen.index.material import slices_up_to
from solver import Audit, Position, Result, Value
from solver.analysis.annotate import describe
from solver.analysis.mistakes import LikelyMistake
from tests.reference.published import rows

FIRST_POSITION = (
    '[FEN "W:WK19,K23:B12,K28"] 1. 23-27 28-32 2. 19-23 32-28 3. 27-32 28-24 4. 23-18 24-28 5. 18-15 28-24 '
    "6. 32-28 24-27 7. 15-18 12-16 8. 28-32 27-24 9. 18-15 24-28 10. 15-18 16-19 11. 32-27 19-23 1/2-1/2\n"
)
ILLEGAL = '[Event "Bad"][Opening "Mine"]\n1. 11-15   15-19 {kept\nas it is} 1-0\n'
# It has the notes that `annotate` gives it.
OPENING = (
    '[Event "Opening"]\n[Result "1-0"][Opening "Mine"]\n'
    "1. 11-15 {Old Faithful} (1. 9-13)\n"
    "23-19 {Crownhead's published proofs: Black has a draw} *\n"
)


def games(text):
    return list(solver.read_games(io.StringIO(text)))


def marked(game):
    return [game.label(index) for index, ply in enumerate(game.plies) if ply.comments]


def copy_of(tables, directory, pieces):
    for slice_ in slices_up_to(pieces):
        shutil.copy(tables / f"{slice_}.table", directory)
    return directory


def test_only_the_move_that_gave_up_first_position_is_marked(cli, tables, db):
    outcome = cli("annotate", "-", "--db", tables, stdin=FIRST_POSITION)
    (original,), (game,) = games(FIRST_POSITION), games(outcome.out)
    assert outcome.status == 0 and marked(game) == ["10. 15-18"] and "10. 15-18" in outcome.err
    ply = game.plies[18]
    assert (ply.mark, ply.comments) == ("?", ["Crownhead: turns a win into a draw; 15-11 wins"])
    assert [each.move for each in ply.variations[0].plies] == db.line(game.positions()[18])
    assert solver.annotate(original, db) == game and marked(original) == []


def test_nothing_is_lost_and_nothing_is_added_twice(cli, tables):
    text = "\n".join([OPENING, ILLEGAL, FIRST_POSITION.replace("15-18 16", "15-18! {best} (15-10) 16")])
    once = cli("annotate", "-", "--db", tables, stdin=text)
    opening, bad, ending = games(once.out)
    assert once.status == 2 and "game 2 ('Bad'), line 7" in once.err
    assert opening == games(OPENING)[0] and bad.text.endswith(ILLEGAL.partition("11-15")[2].lstrip())
    ply = ending.plies[18]
    assert (ply.mark, ply.codes, ply.comments[0], len(ply.variations)) == ("!", [2], "best", 2)
    assert cli("annotate", "-", "--db", tables, stdin=once.out).out == once.out


@pytest.mark.parametrize("rest", ["11. 32-23 {a slip} 19-23 1/2-1/2", "(10... 28-20) 11. 32-27 *"])
def test_a_game_with_an_illegal_move_is_judged_as_far_as_it_goes(cli, tables, rest):
    once = cli("annotate", "-", "--db", tables, stdin=FIRST_POSITION.partition("11. 32-27")[0] + rest + "\n" + OPENING)
    assert once.status == 2 and "is not legal" in once.err and "10. 15-18 turns a win into a draw" in once.err
    bad, opening = games(once.out)
    assert "15-18? {Crownhead:" in bad.text.replace("\n", " ") and bad.text.endswith(f"16-19\n{rest}\n")
    assert opening == games(OPENING)[0] and cli("annotate", "-", "--db", tables, stdin=once.out).out == once.out


@pytest.mark.parametrize(
    ("before", "left", "words"), [(0.999, -0.996, "+0.99 to -0.99"), (-0.07, -1.0, "-0.07 to a proved loss")]
)
def test_an_estimate_never_has_the_score_of_a_proof(before, left, words):
    assert f"falls from {words};" in describe(LikelyMistake(0, before, left, (solver.Move((11, 15)),)))


def test_a_lost_draw_is_marked(db):
    (game,) = games('[FEN "B:W14,15,23:B10"] 10x17 *')
    assert solver.annotate(game, db).plies[0].comments == ["Crownhead: turns a draw into a loss; 10x19x26 draws"]


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_the_output(cli, tables, tmp_path, link):
    source = target = tmp_path / "games.pdn"
    source.write_text(FIRST_POSITION)
    if link:
        link(source, target := tmp_path / "other.pdn")
    outcome = cli("annotate", source, "-o", target, "--db", tables)
    assert outcome.status == 2 and "is the input" in outcome.err and source.read_text() == FIRST_POSITION


def test_the_output_keeps_its_link_and_its_permissions(cli, tables, tmp_path):
    real, link = tmp_path / "real.pdn", tmp_path / "link.pdn"
    real.touch(0o600)
    link.symlink_to(real)
    assert cli("annotate", "-", "-o", link, "--db", tables, stdin=FIRST_POSITION)[:2] == (0, "")
    assert link.is_symlink() and "15-11 wins" in real.read_text() and real.stat().st_mode & 0o777 == 0o600


def test_a_damaged_table_gives_no_verdict(cli, tables, tmp_path):
    os.truncate(copy_of(tables, tmp_path, 4) / "0m2k-1m1k.table", 200)
    annotated = cli("annotate", "-", "--db", tmp_path, stdin=FIRST_POSITION + OPENING)
    assert annotated.status == 1 and games(annotated.out) == games(FIRST_POSITION + OPENING)
    audited = cli("audit", "-", "--json", "--db", tmp_path, stdin=FIRST_POSITION)
    assert audited.status == 1 and "0m2k-1m1k.table is damaged" in json.loads(audited.out)["error"]


def test_audit_judges_the_set_up_position_or_else_the_last(cli, tables):
    problems = '[Event "Right"][FEN "W:W18:BK2"] 1-0\n[FEN "W:W18:BK2"] *\n'
    text = "\n".join([FIRST_POSITION, OPENING, ILLEGAL, problems])
    outcome = cli("audit", "-", "--json", "--db", tables, stdin=text)
    wrong, beyond, bad, right, unstated = map(json.loads, outcome.out.splitlines())
    facts = {"event": None, "fen": "W:WK19,K23:B12,K28", "stated": "draw", "value": "win", "agrees": False}
    assert wrong.items() >= (facts | {"author_fails": "15-18"}).items()
    last, no_faults = games(OPENING)[0].positions()[-1].fen, solver.Soundness().as_json()
    assert beyond == {"event": "Opening", "fen": last, "stated": "win", "value": None, "agrees": None} | no_faults
    assert outcome.status == 2 and set(bad) == {"event", "error"} and bad["event"] == "Bad"
    assert (right["stated"], right["agrees"]) == ("loss", True)
    assert (unstated["stated"], unstated["value"], unstated["agrees"]) == (None, "loss", None)


def test_audit_as_text(cli, tables):
    outcome = cli("audit", "-", "--db", tables, stdin='[Event "a\x1b[2J"]' + FIRST_POSITION + OPENING)
    assert outcome.status == 0 and outcome.err.startswith("2 games, 1 wrong, 1 beyond the tables.")
    assert outcome.out.splitlines()[0] == "   1  WRONG   stated draw  value win      W:WK19,K23:B12,K28  a\\x1b[2J"


def test_audit_finds_the_wrong_results_in_the_books(cli, tables):
    problems = [row for row in rows("book_problems") if int(row["pieces"]) <= 6]
    text = "".join(f'[FEN "{row["fen"]}"] {row["result"]}\n\n' for row in problems)
    found = [json.loads(line) for line in cli("audit", "-", "--json", "--db", tables, stdin=text).out.splitlines()]
    assert [each["value"] for each in found] == [row["value"] for row in problems]
    assert sum(each["agrees"] is False for each in found) == 7


@pytest.mark.parametrize(
    ("stated", "proved", "agrees"),
    [("loss", "at-least-draw", False), ("draw", "at-least-draw", None), ("win", "unknown", None), ("win", "win", True)],
)
def test_a_bound_refutes_but_never_confirms(stated, proved, agrees):
    found = Audit(Position.start(), Value(stated), Result(proved))
    assert found.agrees is agrees and found.value == (proved if agrees else None)


def test_time_buys_proofs_beyond_the_tables(cli, tables, tmp_path):
    copy_of(tables, tmp_path, 3)
    text = '[FEN "B:W14,15,23:B10"] 1. 10x17 0-1'
    assert json.loads(cli("audit", "-", "--json", "--db", tmp_path, stdin=text).out)["value"] is None
    assert marked(games(cli("annotate", "-", "--db", tmp_path, stdin=text).out)[0]) == []
    found = json.loads(cli("audit", "-", "--json", "--time", 30, "--db", tmp_path, stdin=text).out)
    assert (found["value"], found["agrees"]) == ("draw", False)
    (game,) = games(cli("annotate", "-", "--time", 30, "--db", tmp_path, stdin=text).out)
    assert game.plies[0].comments == ["Crownhead: turns a draw into a loss; 10x19x26 draws"]
    assert len(game.plies[0].variations[0].plies) > 10


@pytest.mark.parametrize(
    ("before", "after", "comment"),
    [
        ("win", "at-least-draw", "turns a win into a draw or worse; 1-5 wins"),
        ("at-least-draw", "win", "turns a draw or better into a loss; 1-5 does not lose"),
        ("at-least-draw", "draw", None),
        ("win", "at-most-draw", None),
        ("win", "unknown", None),
    ],
)
def test_bounds_mark_a_move_only_where_they_cannot_meet(db, monkeypatch, before, after, comment):
    def prove(position, *_, **__):
        result = Result(before if position.black_to_move else after)
        return SimpleNamespace(result=result, line=tuple(position.legal_moves()[:1]))

    monkeypatch.setattr("solver.search.api.prove", prove)
    (ply,) = solver.annotate(games('[FEN "B:W21-27,29-32:B1-4,7-12"] 11-15 *')[0], db, seconds=1).plies
    assert ply.comments == ([f"Crownhead: {comment}"] if comment else [])


def test_audit_takes_several_files_and_lists_the_wrong_ones_as_csv(cli, tables, tmp_path):
    one, two = tmp_path / "one.pdn", tmp_path / "two.pdn"
    one.write_text(OPENING + ILLEGAL)
    two.write_text('[FEN "W:W18:BK2"] 1-0\n[Event "=1+1, or so"]' + FIRST_POSITION)
    outcome = cli("audit", one, two, "--csv", "--threads", 1, "--memory", "1G", "--db", tables)
    table = list(csv.DictReader(io.StringIO(outcome.out)))
    expected = [(one, "1", ""), (one, "2", ""), (two, "1", "true"), (two, "2", "false")]
    assert [(row["file"], row["game"], row["agrees"]) for row in table] == [(str(f), *rest) for f, *rest in expected]
    assert "15-19" in table[1]["error"] and table[3]["event"] == "'=1+1, or so" and table[3]["value"] == "win"
    assert outcome.status == 2 and "4 games, " in outcome.err and "The results of 2 could be judged." in outcome.err
    assert (
        list(csv.DictReader(io.StringIO(cli("audit", one, two, "--csv", "--wrong", "--db", tables).out))) == table[3:]
    )
    record = json.loads(cli("audit", one, two, "--json", "--wrong", "--db", tables).out)
    assert (record["file"], record["game"], record["agrees"]) == (str(two), 2, False)
    assert cli("audit", two, "--wrong", "--db", tables).out.split()[:2] == ["2", "WRONG"]


def test_annotate_joins_several_files_and_checks_them_all_first(cli, tables, tmp_path):
    one, two, out = (tmp_path / name for name in ("one.pdn", "two.pdn", "out.pdn"))
    one.write_text(OPENING)
    two.write_text(FIRST_POSITION)
    outcome = cli("annotate", one, two, "-o", out, "--db", tables)
    assert [marked(game) for game in games(out.read_text())] == [["1. 11-15", "1... 23-19"], ["10. 15-18"]]
    assert f"{two}, game 1: 10. 15-18" in outcome.err
    assert "is the input" in cli("annotate", one, two, "-o", two, "--db", tables).err
    outcome = cli("annotate", two, tmp_path / "absent.pdn", "-o", out, "--db", tables)
    assert outcome.status == 2 and "15-18" not in outcome.err and len(games(out.read_text())) == 2


@pytest.mark.parametrize(
    ("text", "ballot"),
    [
        ("1. 12-16 22-18 2. 10-14 24-20 *", "three-move:68 White Doctor"),
        (f'[FEN "{solver.find_ballot("three-move:68").position}"] 24-20 *', "three-move:68 White Doctor"),
        ('[FEN "B:W21-27,29-32:B1-10,12"] 8-11 24-19 *', str(solver.find_ballot("eleven-man:11 28 8-11 24-19"))),
        ('[Ballot "mine"] 1. 10-14 22-18 2. 12-16 *', "mine"),
        ("1. 11-15 23-19 *", None),
    ],
)
def test_the_ballot_is_named_once(db, text, ballot):
    game = solver.annotate(solver.annotate(games(text)[0], db), db)
    assert [value for name, value in game.tags if name == "Ballot"] == [ballot] * bool(ballot)
