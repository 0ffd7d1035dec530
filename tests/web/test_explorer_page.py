"""The page, in headless Chromium."""

from playwright.sync_api import expect

from solver import Position

FIRST = "W:WK19,K23:B12,K28"
START = Position.start().fen
# Two routes lead from 2 to 18, and they take different pieces.
FORK = "B:W6,7,14,15:B2"
MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}


def square(page, number):
    return page.locator(f"[data-square='{number}']")


def shows(page, fen):
    """Waits until the page has this position, and all its answers."""
    expect(page.get_by_label("FEN or PDN")).to_have_value(fen)
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    assert page.locator("#board .piece").count() == Position.from_fen(fen).pieces


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def paste(page, text):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.get_by_label("FEN or PDN").focus()
    press(page, "ControlOrMeta+a", "ControlOrMeta+v")


def test_first_position_is_set_up_by_clicking_and_played_out(visit, db):
    page = visit(f"?fen={START}")
    page.get_by_role("tab", name="Set up").click()
    page.get_by_role("button", name="Clear the board").click()
    expect(page.locator("#verdict")).to_contain_text("An empty board")
    for piece, numbers in (("White king", [19, 23, 5, 5]), ("Black man", [12]), ("Black king", [28])):
        page.get_by_role("radio", name=piece).check()
        for number in numbers:
            square(page, number).click()
    page.get_by_role("radio", name="White to move").check()
    page.get_by_role("button", name="Analyse").click()
    shows(page, FIRST)
    expect(page.locator("#verdict")).to_contain_text("White winsWhite to move, conversion in 17 plies")
    position = Position.from_fen(FIRST)
    rows = [f"{rated.move}{rated.conversion} plies{rated.value.title()}" for rated in db.moves(position)]
    assert [row.replace("+", "").replace("\u2212", "") for row in page.locator(".move").all_text_contents()] == rows

    line = [str(move) for move in db.line(position)]
    page.clock.install()
    page.get_by_role("button", name="Play it out").click()
    expect(page.locator(".ply")).to_contain_text(line)
    page.clock.run_for(1000 * len(line))
    shows(page, "B:WK15,K30:B")
    expect(page.locator("#verdict")).to_contain_text("White winsBlack has no move")
    page.get_by_role("button", name="Back", exact=True).click()
    shows(page, "W:WK24,K30:B19")


def test_a_bad_fen_is_named_as_text_and_the_position_stays(visit):
    page = visit()
    for text, cause in (("W:W19,40:B12", "there is no square 40"), (MARKUP, MARKUP)):
        paste(page, text)
        expect(page.get_by_role("alert")).to_contain_text(cause)
    assert page.locator("main img").count() == 0 and square(page, 19).get_attribute("aria-label").count("white king")
    paste(page, ' "b:wk19,k23:b12,k28." ')
    shows(page, "B:WK19,K23:B12,K28")
    expect(page.locator("#verdict h2")).to_have_text("Draw")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(visit("?fen=W:W19,40:B12").get_by_role("alert")).to_contain_text("there is no square 40")


def test_pasted_games_can_be_chosen_stepped_through_left_and_found_again(visit):
    page = visit()
    paste(page, f'[Event "{MARKUP}"]\n1. 11-15 22-18 2. 15x22 *\n[FEN "{FIRST}"]\n1. 19-16 12x26 *\n1. 11-18 *')
    shows(page, Position.from_fen("W:W21,23-32:B1-10,12,22").fen)
    games = page.get_by_label("Game", exact=True)
    expect(games.locator("option")).to_have_text([f"1. {MARKUP}", "2. Game", "3. Cannot be read"])
    page.get_by_role("button", name="First position of the line").click()
    shows(page, START)
    games.select_option(index=1)
    shows(page, FIRST)
    page.locator(".move", has_text="23-27").click()
    expect(page.locator(".ply")).to_have_text(["1. 23-27"])
    page.get_by_role("button", name="Back to the game").click()
    expect(page.locator(".ply")).to_have_text(["1. 19-16", "12x19x26"])
    games.select_option(index=2)
    expect(page.get_by_role("alert")).to_contain_text("11-18 is not legal")

    def open_file(data):
        page.locator("#file").set_input_files({"name": "games.pdn", "mimeType": "text/plain", "buffer": data})

    open_file(b"1. 11-15 *\n" * 60_000)
    expect(page.get_by_role("alert")).to_contain_text("over the limit")
    open_file('[Event "Café"]\r\n1. 9-13 *'.encode("utf-16"))
    expect(games.locator("option")).to_have_text(["1. Café"])


def test_a_multiple_jump_is_played_by_its_path(visit):
    page = visit(f"?fen={FORK}")
    for numbers, reached in (([2, 18, 9, 18], "W:W7,15:B18"), ([2, 11, 18], "W:W6,14:B18")):
        for number in numbers[:-1]:
            square(page, number).click()
        expect(square(page, 18)).to_have_accessible_name("18, empty, can land here")
        square(page, numbers[-1]).click()
        shows(page, reached)
        press(page, "ArrowLeft")
        shows(page, FORK)


def test_pieces_are_dragged_and_the_address_shares_the_position(visit):
    page = visit()
    page.get_by_role("button", name="Flip the board").click()
    square(page, 23).drag_to(square(page, 27))
    shows(page, "B:WK19,K27:B12,K28")
    page.get_by_role("tab", name="Set up").click()
    square(page, 12).drag_to(square(page, 30))
    page.wait_for_url("**/?fen=B:WK19,K27:BK28,K30&bottom=black")
    page.reload()
    shows(page, "B:WK19,K27:BK28,K30")
    assert square(page, 1).bounding_box()["y"] > square(page, 32).bounding_box()["y"]


def test_the_keyboard_alone_plays_steps_and_changes_views(visit):
    page = visit()
    press(page, "Tab", *["ArrowDown"] * 5, "ArrowRight", "ArrowRight")
    expect(square(page, 23)).to_be_focused()
    press(page, "Enter", "ArrowUp", "ArrowLeft", "Enter")
    shows(page, "B:WK18,K19:B12,K28")
    press(page, "Tab", "Home")
    shows(page, FIRST)
    press(page, "m", "ArrowDown", "ArrowDown", "Enter")
    shows(page, "B:WK19,K26:B12,K28")
    expect(page.locator(".move:focus")).to_have_count(1)
    press(page, "ArrowLeft")
    shows(page, FIRST)
    press(page, "b")
    shows(page, "B:WK19,K27:B12,K28")
    press(page, "m", "Shift+Tab", "ArrowRight", "ArrowRight")
    expect(page.get_by_role("tabpanel")).to_contain_text("155 tables hold 2,571,945,320 positions")


def test_a_proof_is_made_beyond_the_tables_and_another_can_be_stopped(visit):
    page = visit(f"?fen={START}")
    page.get_by_label("Search for").select_option("10 minutes")
    page.get_by_role("button", name="Prove").click()
    paste(page, "B:W8,15,30,32:B2,7,19,22")
    expect(page.locator("#proof")).to_contain_text(f"Proving {START}")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#verdict h2")).to_have_text("Beyond the tables")
    expect(page.locator("#move-list")).to_contain_text("crownhead build --pieces 8")
    while page.locator(".proved").count() == 0:  # The first may be slow to stop, if its kernels had to be compiled.
        page.get_by_role("button", name="Prove").click()
        expect(page.get_by_role("button", name="Prove")).to_be_visible()
        assert all("another proof" in error for error in page.locator("#proof .error").all_text_contents())
    expect(page.locator("#verdict")).to_contain_text("DrawBlack to move, proved by search")
    expect(page.locator(".move").first).to_contain_text("Draw")


def test_an_estimate_is_kept_apart_from_what_is_proved(visit):
    page = visit(f"?fen={START}")
    page.route("**/api/prove?*", lambda route: route.continue_(url=route.request.url.replace("time=10", "time=0.05")))
    page.get_by_role("button", name="Prove").click()
    expect(page.locator(".estimate")).to_contain_text("Estimate, not a proof")
    expect(page.locator(".claim")).to_have_text("Nothing is proved")
    expect(page.locator("#verdict h2")).to_have_text("Beyond the tables")
    assert page.locator(".proved").count() == 0 and page.locator(".move .badge.unknown").count() == 7


def test_a_campaign_is_browsed_with_proved_and_likely_apart(visit):
    page = visit()
    page.get_by_role("tab", name="Campaigns").click()
    report = page.locator("#report")
    expect(report).to_contain_text("not in the campaign")
    expect(page.locator("#root option")).to_have_text(["<b>Eight</b>", "Old Faithful"])
    page.get_by_role("button", name="Go", exact=True).click()
    expect(report.locator(".proved")).to_contain_text("Draw, with")
    expect(page.locator("#verdict h2")).to_have_text("Draw")
    assert report.locator(".estimate, .move .guess").count() == 0

    page.locator("#root").select_option(label="Old Faithful")
    expect(report.locator(".estimate")).to_contain_text("for White")
    expect(page.locator("#verdict h2")).to_have_text("Beyond the tables")
    assert report.locator(".proved").count() == 0

    page = visit(f"?fen={START}&campaign=two+roots")
    page.locator("#report .move", has_text="11-15").click()
    expect(page.locator("#report .estimate")).to_contain_text("for White")
    expect(page.locator("#root option:checked")).to_have_text("Old Faithful")


def test_a_phone_plays_by_touch_and_never_scrolls_sideways(visit):
    page = visit(color_scheme="dark", reduced_motion="no-preference", **PHONE)
    square(page, 23).tap()
    square(page, 27).tap()
    shows(page, "B:WK19,K27:B12,K28")
    for tab in page.get_by_role("tab").all():
        tab.tap()
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.locator(".card").evaluate_all("cards => cards.every(card => card.scrollWidth <= card.clientWidth)")
