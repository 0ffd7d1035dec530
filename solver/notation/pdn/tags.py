"""What the Result and GameType tags mean."""

import re

from solver.errors import quoted
from solver.notation.pdn.tokens import DASH

BLACK_WON, WHITE_WON, DRAWN = "1-0", "0-1", "1/2-1/2"
ENGLISH = "21"

_RESULTS = {
    spelling: result
    for result, spellings in {
        BLACK_WON: "1-0 2-0 blackwins blackwin blackwon redwins redwin redwon",
        WHITE_WON: "0-1 0-2 whitewins whitewin whitewon",
        DRAWN: "1/2-1/2 1/2 \u00bd-\u00bd \u00bd 0.5-0.5 0.5 1-1 = draw drawn",
    }.items()
    for spelling in spellings.split()
}
_OTHER_GAMES = {
    "0": "chess",
    "1": "Chinese chess",
    "20": "10x10 international draughts",
    "22": "Italian draughts",
    "23": "American pool checkers",
    "24": "Spanish draughts",
    "25": "Russian draughts",
    "26": "Brazilian draughts",
    "27": "12x12 Canadian draughts",
    "28": "Portuguese draughts",
    "29": "Czech draughts",
    "30": "Turkish draughts",
    "31": "Thai draughts",
    "40": "Frisian draughts",
    "41": "Spantsiretti draughts",
    "50": "Othello",
}
_ENGLISH_NAMES = re.compile(r"(english|american)(draughts|checkers)?|checkers")


def standard_result(text: str) -> str | None:
    """None for an unfinished game, a double forfeit, or text that names no result."""
    return _RESULTS.get(re.sub(f"{DASH}|:", "-", _squeezed(text)))


def game_type_refusal(value: str) -> str | None:
    """Why a game of this GameType cannot be read; None if it can."""
    number, *details = _squeezed(value).split(",")
    if number in (ENGLISH, "", "?") or _ENGLISH_NAMES.fullmatch(number):
        if details[1:3] in ([], ["8", "8"]):
            return None
        name = "not played on an 8x8 board"
    else:
        name = _OTHER_GAMES.get(number, "an unknown game")
    return f"GameType {quoted(value)} is {name}; only English checkers (GameType {ENGLISH}) is supported"


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())
