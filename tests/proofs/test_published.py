"""Every command knows the published proofs with no tables, and they agree with their record."""

import csv
import hashlib
import json
from pathlib import Path

import pytest

import solver
from solver.proved.published import OUTLINES

ROOT = Path(__file__).parents[2]
RESULTS = list(csv.DictReader((ROOT / "data" / "opening_results.csv").read_text().splitlines()))
DRAWN = solver.find_ballot("three-move:115").position.fen


@pytest.fixture
def answer(cli, tmp_path):
    def run(*arguments):
        outcome = cli(*arguments, "--db", tmp_path / "none", "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


def test_each_outline_has_a_record_of_its_check():
    outlines = {path.stem: solver.Outline.load(path) for path in OUTLINES.iterdir()}
    claims = {(name, root.fen, result) for name, outline in outlines.items() for root, result in outline.claims}
    assert claims == {(row["outline"], row["fen"], row["result"]) for row in RESULTS if row["outline"]}
    assert all(row["outline"] or row["certificate"] for row in RESULTS)
    assert all(row[key] for row in RESULTS for key in ("sha256", "bytes", "tables", "checked_by"))
    assert sum(path.stat().st_size for path in OUTLINES.iterdir()) < 5_000_000


def test_the_certificates_that_are_kept_are_those_that_were_checked():
    kept = list((ROOT / "data" / "openings").iterdir())
    assert "three-move-115.proof" in [path.name for path in kept]
    for path in kept:
        certificate, rows = solver.Certificate.load(path), [row for row in RESULTS if row["certificate"] == path.name]
        assert {(row["fen"], row["result"]) for row in rows} == {(root.fen, each) for root, each in certificate.claims}
        assert {row["sha256"] for row in rows} == {hashlib.sha256(path.read_bytes()).hexdigest()}


def test_the_ballots_have_what_the_outlines_show_and_no_more():
    from solver.proved.published import Published

    alone = Published([solver.Outline.load(path) for path in OUTLINES.iterdir()], {})
    ballots = solver.list_ballots("three-move", outside=True)
    assert [each.proved or "unknown" for each in ballots] == [alone.find(each.position).result for each in ballots]
    assert all(each.proved for each in ballots if each.status == "outside")


def test_the_start_position_is_a_draw_and_every_first_move_has_its_answer(answer):
    start = answer("explain")
    assert (start["result"], start["move"], start["source"]) == ("draw", "11-15", "published")
    assert len(start["moves"]) == 7 and all(each["answer"] and "draw" in each["result"] for each in start["moves"])
    manual = (ROOT / "docs" / "published.md").read_text()
    assert all(f"\n| `{each['move']}` | `{each['answer']}` |" in manual for each in start["moves"])
    assert all(each["answer"] for each in answer("explain", "--moves", "11-15")["moves"])
    assert answer("probe", "B:W21-32:B1-12")["value"] == answer("prove", "--moves", "")["result"] == "draw"
    assert solver.list_ballots("go-as-you-please")[0].proved == "draw"


def test_probe_gives_only_exact_values(answer, cli, tmp_path):
    assert {"value": "draw", "source": "published"}.items() <= answer("probe", DRAWN).items()
    bound = solver.find_ballot("three-move:3").position.fen
    outcome = cli("probe", "--file", "-", "--db", tmp_path / "none", "--json", stdin=f"{DRAWN}\n{bound}\n")
    assert outcome.status == 3
    assert [json.loads(line).get("value") for line in outcome.out.splitlines()] == ["draw", None]
    assert cli("probe", DRAWN, "--db", tmp_path / "none", "--rules", "crown-and-continue").status == 3
    assert "published" in cli("probe", DRAWN, "--db", tmp_path / "none", "--moves", "--line").out


def test_prove_answers_at_once_unless_it_must_give_a_certificate(answer, tmp_path):
    proof = answer("prove", "--ballot", "three-move:115")
    assert (proof["result"], proof["source"], proof["nodes"], proof["certificate"]) == ("draw", "published", 0, None)
    assert proof["line"][0] == proof["move"]
    for option in (["--afresh"], ["--certificate", tmp_path / "a.proof"]):
        proof = answer("prove", "--ballot", "three-move:115", "--nodes", "1K", *option)
        assert (proof["result"], proof["source"]) == ("unknown", None)
    half = answer("prove", "--ballot", "three-move:3", "--nodes", "1K")
    assert (half["result"], list(half["estimated_remaining"])) == ("at-least-draw", ["black"])


def test_analyse_and_explain_name_the_source(answer):
    analysis, explanation = (
        answer(*words, "--ballot", "three-move:115") for words in (["analyse", "--depth", 4], ["explain"])
    )
    assert (
        (analysis["result"], analysis["source"])
        == (explanation["result"], explanation["source"])
        == ("draw", "published")
    )
    assert analysis["published_move"] == explanation["move"] == explanation["line"][0]
    assert {line["move"]: line["result"] for line in analysis["lines"]}[explanation["move"]] == "draw"
    assert len(explanation["line"]) > 8 and explanation["gaps"] == []
    assert solver.explain_published("11-15 21-17").result == "draw"
    assert solver.explain_published(position="W:WK19,K23:B12,K28").result == "unknown"


def test_annotate_marks_where_a_game_leaves_them(cli, tmp_path):
    (tmp_path / "in.pdn").write_text("1. 11-15 21-17 2. 15-19 *\n")
    once = cli("annotate", tmp_path / "in.pdn", "--db", tmp_path / "none").out
    assert "15-19 {Crownhead's published proofs: White has a draw}" in " ".join(once.split())
    (tmp_path / "in.pdn").write_text(once)
    assert cli("annotate", tmp_path / "in.pdn", "--db", tmp_path / "none").out == once


def test_a_crowded_position_is_looked_up_in_few_steps(monkeypatch):
    from solver.proved.published import Published

    source, steps, legal_moves = (
        Published([], {solver.Position.from_fen("B:W21:B1"): "draw"}),
        [],
        solver.Position.legal_moves,
    )
    monkeypatch.setattr(solver.Position, "legal_moves", lambda position: steps.append(1) or legal_moves(position))
    crowded = solver.Position.from_fen("B:W13,19,20,21,23,24,25,26,27,29,30,32:B1,2,3,5,6,7,10,11,12,14,15,18")
    assert source.find(crowded).result == "unknown" and len(steps) < 2000


def test_an_opening_that_is_lost_has_its_winning_move_and_line(answer):
    won = answer("explain", "--ballot", "three-move:196")
    assert (won["result"], won["source"], won["line"][:3]) == ("win", "published", ["21x14", "9x18", "22x15"])
    lost = solver.explain_published("10-14 24-19 14-17 21x14").position.fen
    assert answer("probe", lost)["value"] == "loss"


@pytest.mark.parametrize("fen", ["W:WK19,K23:B12,K28", "B:W21,K26:B10,K14,K15", "W:W14,15,23:B6,10"])
def test_what_follows_from_the_outline_of_a_win_is_true(db, fen):
    from solver.proved.published import Published

    proof = solver.prove(fen, db, threads=1, nodes=5_000_000, max_pieces=2)
    assert proof.result in ("win", "loss")
    source, last, decided = Published([solver.outline(proof.certificate, db, share=1)], {}), {proof.position}, 0
    for _ in range(5):
        for position in last:
            found = source.find(position)
            assert source.value(position) == found.result.exact and found.result.exact in (None, db.probe(position))
            assert not found.move or db.probe(position.play(found.move)) == "loss"
            decided += found.result.exact is not None
        last = {position.play(move) for position in last for move in position.legal_moves()}
    assert decided > 5
