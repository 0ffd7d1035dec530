"""Writes PDN 3.0."""

import re
from collections.abc import Iterable, Iterator

from dbgen.errors import InputError
from solver.errors import quoted
from solver.notation.pdn.game import MAX_NESTING, Game, Ply, move_number
from solver.notation.pdn.game_type import ENGLISH, variant_refusal
from solver.notation.pdn.results import with_standard_result
from solver.notation.pdn.tokens import TAG_NAME, comment_text, tag_string
from solver.position import Position

_WIDTH = 80
_MARK = re.compile(r"[!?]*|\([!?]+\)")
_LINE_BREAK = re.compile(r"\r\n|[\r\n\0]")


def format_game(game: Game) -> str:
    """The game, ending in a blank line so that games can be joined. Save it as UTF-8."""
    for name, value in game.tags:
        if name.lower() in ("fen", "gametype"):
            raise InputError(f"the {name} tag is written from the game itself; leave it out of `tags`")
        if name.lower() == "variant" and (refusal := variant_refusal(value)):
            raise InputError(refusal)
    tags = [*with_standard_result(game.tags), ("GameType", ENGLISH)]
    if game.start != Position.start():
        tags.append(("FEN", game.start.fen))
    words = [*_comments(game.comments), *_moves(game.plies, game.first_ply, 0), "*"]
    return "\n".join([*(_tag(name, value) for name, value in tags), *_wrapped(words)]) + "\n\n"


def _tag(name: str, value: str) -> str:
    if not TAG_NAME.fullmatch(name):
        raise InputError(f"{quoted(name)} is not a tag name: use a letter, then letters, digits or _")
    return f"[{name[0].upper()}{name[1:]} {tag_string(_LINE_BREAK.sub(' ', value))}]"


def _comments(comments: list[str]) -> list[str]:
    return [f"{{{comment_text(comment)}}}" for comment in comments]


def _moves(plies: list[Ply], first_ply: int, depth: int) -> list[str]:
    if depth > MAX_NESTING:
        raise InputError(f"variations nest at most {MAX_NESTING} deep")
    words: list[str] = []
    interrupted = True
    for count, ply in enumerate(plies, first_ply):
        if not _MARK.fullmatch(ply.mark):
            raise InputError(f"{quoted(ply.mark)} is not a mark: use ! and ?")
        number = f"{move_number(count)} " if interrupted or count % 2 == 0 else ""
        words += [f"{number}{ply.move}{ply.mark}", *(f"${code:d}" for code in ply.codes), *_comments(ply.comments)]
        for variation in ply.variations:
            inner = _comments(variation.comments) + _moves(variation.plies, count, depth + 1)
            if variation.plies:
                inner[0] = "(" + inner[0]
                inner[-1] += ")"
            words += inner + _comments(variation.afterword)
        interrupted = bool(ply.comments or ply.variations)
    return words


def _wrapped(words: Iterable[str]) -> Iterator[str]:
    """Comments are never broken, so they keep their own lines."""
    line = ""
    for word in words:
        if line and len(line) + 1 + len(word) > _WIDTH:
            yield line
            line = ""
        line = f"{line} {word}" if line else word
    yield line
