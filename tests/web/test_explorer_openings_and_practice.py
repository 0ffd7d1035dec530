"""Openings, certificates, and play with the answers hidden."""

import re

import pytest
from playwright.sync_api import expect

import solver
from solver import Position
from tests.web.support import EIGHT_PIECES, FIRST, START, after, button, download, open_file, press, row, shows, square

SOLVED = "11-15 21-17 15-19"
# White wins at once, and Black holds only by 5-9.
ONE_MOVE = "W:WK24:B19"


def move(page, *squares):
    for number in squares:
        square(page, number).click()


def test_the_openings_are_known_with_no_tables(visit, serve, tmp_path):
    client, _ = serve(tmp_path)
    page, ballot = visit("", client.url), solver.find_ballot(SOLVED)
    verdict, opening = page.locator("#verdict"), page.locator("#opening")
    page.get_by_role("tab", name="Openings").click()
    expect(page.locator("#opening-tally")).to_contain_text(re.compile(r"Solved: [1-9]\d* of 156 playable"))
    assert page.locator(".chip").count() == 7 + 49 + 302
    page.get_by_role("button", name=f"{SOLVED}; Three-move ballot 115; playable; solved: a draw").click()
    shows(page, ballot.position.fen)
    expect(verdict).to_contain_text("DrawWhite must capture, proved and published by Crownhead")
    expect(opening).to_have_text(f"Three-move ballot 115 {SOLVED}, playable")
    move(page, 24, 15)
    expect(opening).to_contain_text("playable; solved: a draw")
    expect(verdict).to_contain_text(re.compile("Draw|Black does not lose"))

    for typed, name in (
        ("white doctor", "White Doctor (three-move ballot 68)"),
        ("8", "Edinburgh"),
        ("9-14 21-17", "barred"),
    ):
        page.get_by_label("Ballot", exact=True).fill(typed)
        press(page, "Enter")
        expect(opening).to_contain_text(name)
    page.get_by_label("Ballot", exact=True).fill("White Docter")
    press(page, "Enter")
    expect(page.locator("#ballot-error")).to_contain_text("did you mean White Doctor")
    page.get_by_label("Deck", exact=True).select_option("eleven-man")
    button(page, "Draw a ballot").click()
    expect(opening).to_contain_text("Eleven-man ballot")
    assert page.locator("#board .piece").count() == 22


def test_the_tree_has_each_proved_defence_and_the_size_of_its_proof(serve, tmp_path):
    start = serve(tmp_path)[0].get("/api/openings").body
    leaves = [third for first in start["replies"] for second in first["replies"] for third in second["replies"]]
    assert start["defence"] == "11-15"
    assert all(bool(each["defence"]) == (each["result"] in ("win", "draw", "at-least-draw")) for each in leaves)
    assert {each["ballot"]: each["entries"] for each in leaves}["three-move:156"] == 3_368_423


def test_nothing_is_published_under_the_other_rules(serve, continue_tables):
    client, _ = serve(continue_tables)
    known = client.get("/api/known", fen=START, moves=SOLVED).body
    assert (known["result"], known["opening"]["result"]) == ("unknown", "unknown")
    assert {each["result"] for first in client.get("/api/openings").body["replies"] for each in first["replies"]} == {
        "unknown"
    }


@pytest.fixture(scope="module")
def certificates(db, tmp_path_factory):
    directory = tmp_path_factory.mktemp("certificates")
    for name, holds in (("draw.proof", None), ("bound.proof", "white")):
        solver.prove(EIGHT_PIECES, db, 600, holds=holds, threads=1).certificate.save(directory / name)
    return directory


def test_a_certificate_is_served_or_opened_and_only_its_own_claim_is_offered(visit, serve, tables, db, certificates):
    client, _ = serve(tables, certificates=[certificates / "bound.proof"])
    page = visit("", client.url)
    page.locator("#newest-proof .position").click()
    expect(page.locator("#newest-proof")).to_contain_text(re.compile("Proved: White does not lose.*bound.proof"))
    data = (certificates / "draw.proof").read_bytes()
    open_file(page, data[:-1] + b"!")
    expect(page.locator("#text-error")).to_contain_text(re.compile("games.pdn.*(damaged|checksum)"))
    open_file(page, data)
    expect(page.locator("#newest-proof")).to_contain_text("Proved: Draw")
    expect(page.locator("#verdict")).to_contain_text("DrawBlack to move")
    assert solver.check(download(page, "Download the certificate"), db).claim == "draw"
    row(page, "7-10").click()
    expect(page.locator("#verdict")).to_contain_text("the proof plays 15x6")
    expect(button(page, "Download the certificate")).to_be_hidden()
    for each in client.get("/api/known", fen=EIGHT_PIECES).body["moves"]:
        assert client.get("/api/known", fen=each["fen"]).body["certificate"] is None


def test_a_game_is_played_at_a_level_with_the_answers_hidden(visit):
    page = visit(f"?fen={START}&moves={SOLVED.replace(' ', ',')}")
    page.get_by_role("tab", name="Play").click()
    page.get_by_label("Level").select_option("1")
    button(page, "Play from here").click()
    expect(page.locator("#verdict")).to_have_text(re.compile("Your moveYou have Black against level 1"))
    expect(page.locator(".ply")).to_have_count(4)
    press(page, "b", "p")
    assert page.locator("#arrows *, .move:visible, .badge:visible").count() == 0
    assert not re.search("(?i)draw|proved|solved", "".join(page.locator("#opening, #verdict").all_text_contents()))
    position = Position.from_fen(page.locator("#text").input_value())
    move(page, *position.legal_moves()[0].path)
    expect(page.locator(".ply")).to_have_count(6)
    page.reload()
    button(page, "Take back").click()
    shows(page, position.fen)
    (game,) = solver.read_games(download(page, "Save as PDN"))
    assert (game.tag("Black"), game.tag("White"), game.result, len(game.plies)) == (
        "You",
        "Crownhead, level 1",
        None,
        6,
    )


def test_an_ending_tells_at_once_of_a_lost_value_and_problems_come_one_by_one(visit):
    page = visit()
    verdict = page.locator("#verdict")
    page.get_by_role("tab", name="Play").click()
    expect(verdict).to_contain_text("The answers are hidden")
    button(page, "Practise this position").click()
    expect(verdict).to_contain_text("You have White, and can win")
    move(page, 19, 16)
    expect(verdict).to_contain_text("19-16 throws the win awayAgainst best play it loses")
    button(page, "Try again").click()
    shows(page, FIRST)
    move(page, 23, 27)
    expect(page.locator(".ply")).to_have_count(3)
    expect(verdict).to_contain_text("Your move")

    problems = f'[FEN "{ONE_MOVE}"] 1. 24x15 *\n[FEN "W:W40:B1"] *\n[FEN "B:WK15:B7"] *\n[FEN "B:WK32:BK1"] *'
    open_file(page, problems.encode())
    expect(page.locator("#problems-hint")).to_contain_text("from game 1 of 4")
    expect(page.locator("#game")).to_be_hidden()
    button(page, "Solve them one by one").click()
    expect(verdict).to_contain_text("Your move")
    move(page, 24, 15)
    expect(verdict).to_contain_text("You have wonBlack has no move")
    button(page, "Next problem").click()
    expect(page.locator("#problem-count")).to_have_text("Problem 3 of 4; 1 solved at the first try.")
    expect(verdict).to_contain_text("Your moveYou have White, and can win")
    button(page, "Next problem").click()
    expect(verdict).to_contain_text("You have Black, and can hold the draw")
    button(page, "Next problem").click()
    expect(page.locator("#practice-error")).to_contain_text("You solved 1 problem")


def test_the_player_answers_and_says_how_a_game_ends(server):
    there_and_back = "23-27 28-32 27-23 32-28 " * 2
    assert server.get("/api/reply", fen=FIRST, moves=there_and_back).body == {
        "move": None,
        "fen": FIRST,
        "ending": {"result": "1/2-1/2", "reason": "The position has stood three times"},
    }
    assert server.get("/api/reply", fen=FIRST).body == {"move": "23-27", "fen": after(FIRST, "23-27"), "ending": None}
    assert server.get("/api/reply", fen=ONE_MOVE, level=1).body["ending"]["result"] == "0-1"
    for wrong in ({"level": 0}, {"level": "x"}, {"time": "1h"}, {"moves": "1-5"}):
        assert server.get("/api/reply", fen=FIRST, **wrong).status == 400
