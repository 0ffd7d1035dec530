"""The generated decks against the published ones, and the ways to name a ballot."""

import csv
import io
import json
import subprocess
import sys
from collections import Counter
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import solver
from solver.ballots.openings import DECKS, sequences
from tests.reference.published import ROOT, rows


@pytest.mark.parametrize("deck", DECKS[1:4])
def test_a_deck_equals_the_published_one(cli, deck):
    published = rows(deck.replace("-", "_"))
    listed = csv.DictReader(io.StringIO(cli("ballots", deck, "--csv").out))
    assert [{column: row[column] for column in published[0]} for row in listed] == published


def test_transpositions_are_merged():
    ballots = solver.list_ballots("three-move", outside=True)
    assert len(sequences("three-move")) == 302 and len({ballot.position for ballot in ballots}) == 216
    assert Counter(ballot.status for ballot in ballots) == {"playable": 156, "barred": 18, "outside": 42}
    assert [ballot.number for ballot in ballots] == list(range(1, 217))


@pytest.mark.parametrize("rules", list(solver.Rules))
def test_the_moves_lead_to_the_position_under_either_rules(rules):
    for deck in DECKS:
        for ballot in solver.list_ballots(deck, outside=True)[::7]:
            assert reduce(lambda at, move: at.play(move, rules), ballot.moves, ballot.start) == ballot.position


def test_only_two_ballots_have_a_published_proof():
    ballots = [ballot for deck in DECKS for ballot in solver.list_ballots(deck, outside=True)]
    proved = {str(ballot): ballot.published_value for ballot in ballots if ballot.published_value}
    assert proved == {"go-as-you-please:1": "draw", "three-move:68": "draw"}
    assert solver.find_ballot("go-as-you-please").position == solver.Position.start()


@pytest.mark.parametrize(
    "text",
    [
        "three-move:68",
        " Three Move : #068 ",
        "3-move:white-doctor",
        "The White Doctor",
        "10-14 22-18 12-16",
        "three-move:1. 12-16 22-18 2. 10-14",
        "12-16, 22-18, 10-14",
    ],
)
def test_ways_to_name_a_ballot(text):
    assert str(solver.find_ballot(text)) == "three-move:68"


def test_every_move_order_finds_its_ballot():
    for opening in sequences("two-move") + sequences("three-move"):
        assert solver.find_ballot(" ".join(map(str, opening.moves))).position == opening.position
    assert solver.find_ballot("eleven-man:9 28 10-14 24-19") == solver.find_ballot("eleven-man:28, 10 9-14 24-19")
    assert solver.find_ballot("eleven-man:9 28 10-14 24-19").number == 16


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "name a ballot"),
        ("three-move", "name a ballot"),
        ("68", "needs its deck"),
        ("four-move:1", "not a deck"),
        ("three-move:0", "from 1 to 216"),
        ("two-move:50", "from 1 to 49"),
        ("Octopus", "three-move:86 or three-move:133"),
        ("White Docter", "did you mean White Doctor"),
        ("three-move:11-15 22-18", "has 3 moves"),
        ("11-15 22-18 9-13", "must capture"),
        ("eleven-man:8-11 24-19", "emptied squares"),
        ("eleven-man:5 21 1-5 22-17", "back row"),
        ("three-move:" + "9" * 5000, "too long"),
    ],
    ids=lambda text: text[:30],
)
def test_text_that_names_no_ballot_is_told_why(text, cause):
    with pytest.raises(solver.InputError, match=cause):
        solver.find_ballot(text)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(["", *(f"{deck}:" for deck in DECKS)]),
    st.text("0123456789-x .:#²٣é{(\n\0", max_size=16) | st.integers(0, 50).map(str),
)
def test_any_text_gives_a_ballot_or_an_input_error(deck, key):
    try:
        ballot = solver.find_ballot(deck + key)
    except solver.InputError:
        assert not (deck and key.isascii() and key.isdigit() and 1 <= int(key) <= len(solver.list_ballots(deck[:-1])))
    else:
        assert solver.find_ballot(str(ballot)) == ballot and str(ballot).startswith(deck)


def test_the_lot_reaches_every_playable_ballot_and_no_other(cli):
    drawn = {solver.draw_ballot("two-move", seed) for seed in range(600)}
    assert drawn == {ballot for ballot in solver.list_ballots("two-move") if ballot.status == "playable"}
    numbers = {json.loads(cli("ballots", "three-move", "--draw", "--seed", 7, "--json").out)["number"] for _ in "ab"}
    assert numbers == {solver.draw_ballot("three-move", 7).number}


@pytest.mark.parametrize("which", ["go-as-you-please", "three-move", "eleven-man:2500"])
def test_pdn_reads_back(cli, which):
    games = list(solver.read_games(io.StringIO(cli("ballots", which, "--pdn").out)))
    fens = [json.loads(line)["fen"] for line in cli("ballots", which, "--json").out.splitlines()]
    assert fens and [game.positions()[-1].fen for game in games] == fens


def test_the_table_keeps_labels_and_proofs_apart(cli):
    lines = cli("ballots", "three-move", "--all").out.splitlines()
    assert len(lines) == 218 and "not a proof" in lines[-1]
    assert [line.split()[0] for line in lines if "proved a draw" in line] == ["68"]
    refused = cli("ballots", "four-move")
    assert refused.status == 2 and "eleven-man" in refused.err


def test_listing_loads_no_numba():
    words = [sys.executable, "-X", "importtime", "-m", "solver", "ballots", "two-move", "--pdn"]
    process = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True, timeout=600)
    assert "solver.ballots" in process.stderr and "numba" not in process.stderr


def test_what_is_proved_has_all_of_the_table_of_results(cli):
    listed = [json.loads(line) for line in cli("ballots", "three-move", "--all", "--json").out.splitlines()]
    proved, results = {each["fen"]: each["proved"] for each in listed}, rows("opening_results")
    assert len(listed) == 216 and len(results) > 40
    for row in (row for row in results if row["ballot"].startswith("three-move")):
        ballot = solver.find_ballot(row["ballot"])
        assert ballot.position.fen == row["fen"] and ballot.proved == proved[row["fen"]]
        assert ballot.proved.together(solver.Result(row["result"])) is ballot.proved
        assert f"proved {ballot.proved}" in cli("ballots", row["ballot"]).out


def test_the_classic_openings_are_ballots_too(cli, tmp_path):
    classics = solver.list_ballots("classic")
    assert len({each.position for each in classics}) == len(classics) > 30
    assert all(solver.find_ballot(text) == each for each in classics for text in (each.name, str(each)))
    old = solver.find_ballot("the old 14th")
    assert " ".join(map(str, old.moves)) == "11-15 23-19 8-11 22-17 4-8"
    assert solver.find_ballot("classic:11-15 22-17 8-11 23-19 4-8") == old
    (tmp_path / "game.pdn").write_text("1. 11-15 22-17 2. 8-11 23-19 3. 11-16 24-20 *")
    assert '[Opening "Glasgow"]' in cli("annotate", tmp_path / "game.pdn").out
    assert cli("ballots", "classic", "--earlier").status == 2
