"""What the GameType and Variant tags say of the game and its board."""

import re

from solver.errors import quoted

ENGLISH = "21"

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
_ENGLISH_NAMES = re.compile(r"(english|american|british|straight)+(draughts|checkers)?|checkers|fromposition")
# Variants that name a way to open, or nothing at all, and so no other game.
_OPENING_STYLES = re.compile(
    r"(2|3|two|three)move(ballot)?|(11|eleven)man(ballot)?|gayp|goasyouplease|standard|normal|"
)
_SUPPORTED = f"only English checkers (GameType {ENGLISH}) is supported"

# (notation, invert flag). A board and its mirror image name their squares alike.
_USUAL_SQUARES = {("n1", "0"), ("n0", "1"), ("a0", "0"), ("a1", "1"), ("s0", "0"), ("s1", "1")}


def names_english(value: str) -> bool:
    """Whether the value of either tag says outright that this is our game."""
    name = _fields(value)[0]
    return name == ENGLISH or bool(_ENGLISH_NAMES.fullmatch(_letters_and_digits(name)))


def game_type_refusal(value: str) -> str | None:
    """Why a game of this GameType cannot be read; None if it can."""
    number, _, width, height, _, _ = _fields(value)
    if number not in ("", "?") and not names_english(value):
        return f"GameType {quoted(value)} is {_OTHER_GAMES.get(number, 'an unknown game')}; {_SUPPORTED}"
    if (width, height) != ("8", "8"):
        return f"GameType {quoted(value)} is not played on an 8x8 board; {_SUPPORTED}"
    return None


def variant_refusal(value: str) -> str | None:
    """Why a game of this Variant cannot be read; None if it can."""
    name = _letters_and_digits(value)
    english = _ENGLISH_NAMES.match(name)
    if name == ENGLISH or _OPENING_STYLES.fullmatch(name, english.end() if english else 0):
        return None
    return f"Variant {quoted(value)} is not English checkers, and no other game is supported"


def orientation_refusal(value: str, plays_usual_opening: bool, names_winner: bool) -> str | None:
    """Why the squares or colours of this GameType cannot be taken for the usual ones; None if they can.

    Programs fill these fields carelessly. The first move of a game from the start shows from which end the squares
    count, though not from which side; and its colours matter only if its result is in words.
    """
    _, colour, _, _, notation, inverted = _fields(value)
    if (notation, inverted) not in _USUAL_SQUARES and not (plays_usual_opening and notation[1:] in ("2", "3")):
        difference = "counts the squares from another corner"
    elif colour != "b" and (names_winner or not plays_usual_opening):
        difference = "gives White the first move, and so Black's side of the board"
    else:
        return None
    return f'GameType {quoted(value)} {difference}; if the game is in the usual notation, write [GameType "{ENGLISH}"]'


def _fields(value: str) -> list[str]:
    """Game, first colour, width, height, notation and invert flag. Those left out are the usual ones."""
    given = "".join(value.lower().split()).split(",")
    return [text or usual for text, usual in zip(given + [""] * 5, ["", "b", "8", "8", "n1", "0"], strict=False)]


def _letters_and_digits(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
