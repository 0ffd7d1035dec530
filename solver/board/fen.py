"""PDN FEN, read as people write it and written canonically."""

import re
from collections.abc import Iterator

from dbgen.errors import ImpossiblePositionError
from dbgen.rules.board import bits
from solver.errors import FenError, quoted

MAX_FEN_LENGTH = 1000
EXAMPLE = "W:WK19,K23:B12,K28"

_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_TAG = re.compile(r"\[\s*FEN(.*)\]|FEN\s*[:=]?(.*)", re.DOTALL)
_SQUARES = re.compile(r"K? ?([0-9]+) ?K?(?: ?- ?K? ?([0-9]+) ?K?)?")
_MOVE_COUNTER = re.compile(r"[HF] ?[0-9]+")
_CUT_SHORT = re.compile(r",\W*$")
_ALGEBRAIC = re.compile(r"K?[A-H][1-8]")
FEN_START = re.compile(r"\b[BWR]\s{0,9}:\s{0,9}[BWR](?![A-JL-Z])", re.IGNORECASE)
# After bare spaces, most words might still speak of pieces, as in `B12 and 28`.
_CAPTION_START = re.compile(r"(?<=[0-9K])(?: ?[.;(-][ (-]*(?=[^\W\d]{2})|,? (?=(?:BLACK|WHITE|RED) (?:TO|WINS)\b))")
_TURN_IN_WORDS = re.compile(r"\b(BLACK|WHITE|RED) (?:IS )?TO (?:PLAY|MOVE)\b")
_MOVE = re.compile(r"[0-9] ?[-X] ?[0-9]")
_IS_BLACK = {"B": True, "R": True, "W": False}
_NAMES = [[f"{crown}{square}" for square in range(1, 33)] for crown in ("", "K")]
_PLAIN_PIECES = {name: (bit + 1, bool(king)) for king, names in enumerate(_NAMES) for bit, name in enumerate(names)}
_PLAIN_CHARACTERS = str.maketrans("\u2010\u2011\u2012\u2013\u2014\u2212", "------", "\ufeff\u200b")


def parse_fen(text: str) -> tuple[int, int, int, bool]:
    """(black, white, kings, black_to_move). Whether a game can reach the position is for `Position` to say."""
    if len(text) > MAX_FEN_LENGTH:
        raise FenError(f"a FEN has at most {MAX_FEN_LENGTH} characters; this one has {len(text)}")
    turn, lists = _fields(text)
    if turn not in _IS_BLACK:
        raise FenError(f"the side to move must be B or W, not {quoted(turn)}")
    colours = [_IS_BLACK.get(pieces[:1]) for pieces in lists]
    if set(colours) != {True, False}:
        raise FenError(f"{quoted(text)} needs one list that starts with W and one with B, as in {EXAMPLE}")

    # All squares are read before any is placed, so that a 10x10 position is refused as such.
    black_pieces, white_pieces = (list(_pieces(lists[colours.index(colour)][1:])) for colour in (True, False))
    black, white = _mask(black_pieces), _mask(white_pieces)
    if black & white:
        raise ImpossiblePositionError(f"square {next(bits(black & white)) + 1} holds both a black and a white piece")
    kings = sum(1 << (square - 1) for square, is_king in black_pieces + white_pieces if is_king)
    return black, white, kings, _IS_BLACK[turn]


def format_fen(black: int, white: int, kings: int, black_to_move: bool) -> str:
    """White's list first, squares ascending."""
    return f"{'B' if black_to_move else 'W'}:W{_listed(white, kings)}:B{_listed(black, kings)}"


def off_board(square: int) -> str:
    """Why a number names no square."""
    variant = "; this looks like 10x10 international draughts, which is not supported" if 32 < square <= 50 else ""
    return f"there is no square {square}: English checkers has squares 1-32{variant}"


def _listed(mask: int, kings: int) -> str:
    return ",".join([_NAMES[(kings >> bit) & 1][bit] for bit in bits(mask)])


def _fields(text: str) -> tuple[str, list[str]]:
    """The side to move and the two lists, each with its letter."""
    fen, caption = _apart_from_caption(" ".join(text.translate(_PLAIN_CHARACTERS).upper().split()))
    turn, *lists = (field.strip() for field in _unwrapped(fen).split(":"))
    while (len(lists) > 2 and not lists[-1]) or (lists and _MOVE_COUNTER.fullmatch(lists[-1])):
        lists.pop()
    if len(lists) == 3 and turn in _IS_BLACK and lists[0] in _IS_BLACK:
        turn = lists.pop(0)
    # A side with no pieces may have no list. A comma at the end shows instead that the text was cut short.
    if len(lists) == 1 and lists[0][:1] in _IS_BLACK and not _CUT_SHORT.search(text):
        lists.append("W" if _IS_BLACK[lists[0][0]] else "B")
    if len(lists) != 2:
        raise FenError(f"{quoted(text)} is not a FEN: expected the side to move and two lists, as in {EXAMPLE}")
    if (said := _TURN_IN_WORDS.search(caption)) and _IS_BLACK[said[1][0]] != _IS_BLACK.get(turn):
        raise FenError(f"the caption has {said[1].title()} to move, but the FEN starts with {quoted(turn)}")
    return turn, lists


def _apart_from_caption(text: str) -> tuple[str, str]:
    """The FEN, and the words around it. Moves or another FEN after it are no caption, and stay."""
    start = FEN_START.search(text)
    if not start or "[" in text[: start.start()]:
        return text, ""
    has_words = re.search(r"[^\W\d]{2}|[0-9][.:)]", text[: start.start()]) and text.count(":", start.start()) > 1
    before, fen = (text[: start.start()], text[start.start() :]) if has_words else ("", text)
    end = _CAPTION_START.search(fen)
    if (
        not end
        or fen.count(":", 0, end.start()) < 2
        or _MOVE.search(fen, end.end())
        or FEN_START.search(fen, end.end())
    ):
        return fen, before
    return fen[: end.start()], f"{before} {fen[end.end() :]}"


def _unwrapped(text: str) -> str:
    text = text.strip(_QUOTES + " ")
    if tag := _TAG.fullmatch(text):
        text = tag[1] or tag[2] or ""
    return text.lstrip(_QUOTES + " ").rstrip(_QUOTES + " .,;")


def _pieces(text: str) -> Iterator[tuple[int, bool]]:
    for item in text.split(","):
        if (item := item.strip()) in _PLAIN_PIECES:
            yield _PLAIN_PIECES[item]
            continue
        # Spaces are padding inside one item, or else they stand for commas. They never join digits.
        for word in [item] if _SQUARES.fullmatch(item) else item.split():
            yield from _run_of_pieces(word)


def _run_of_pieces(word: str) -> Iterator[tuple[int, bool]]:
    match = _SQUARES.fullmatch(word)
    if not match:
        hint = "; algebraic squares do not show which side starts at a1" if _ALGEBRAIC.fullmatch(word) else ""
        hint = "; a caption goes after a period, and has no moves" if word.isalpha() and len(word) > 1 else hint
        raise FenError(f"{quoted(word)} is not a square (12), a king (K12) or a range (1-12){hint}")
    first, last = int(match[1]), int(match[2] or match[1])
    for square in (first, last):
        if not 1 <= square <= 32:
            raise FenError(off_board(square))
    if first > last:
        raise FenError(f"the range {first}-{last} runs backwards")
    is_king = "K" in word
    return ((square, is_king) for square in range(first, last + 1))


def _mask(pieces: list[tuple[int, bool]]) -> int:
    mask = 0
    for square, _ in pieces:
        if (mask >> (square - 1)) & 1:
            raise ImpossiblePositionError(f"square {square} is listed twice")
        mask |= 1 << (square - 1)
    return mask
