"""What can be read of a game that has a fault."""

import io
from itertools import accumulate
from typing import NamedTuple

from dbgen.rules.ruleset import Rules
from solver.errors import PdnError
from solver.notation.pdn.game import Game
from solver.notation.pdn.reader import read_games
from solver.notation.pdn.tokens import Kind, tokenize
from solver.notation.pdn.writer import format_game

_BEFORE_A_MOVE = Kind.NUMBER, Kind.PUNCTUATION


class Salvaged(NamedTuple):
    game: Game
    rest: str  # as it was written
    as_read: Game
    written: str

    def text(self) -> str:
        """The game as it is now, and then the rest: so the fault is still there to be mended."""
        if self.game == self.as_read:
            return self.written + "\n"
        return format_game(self.game).rstrip().removesuffix("*").rstrip() + f"\n{self.rest}\n\n"


def salvage(error: PdnError, rules: Rules, *, whole_variations: bool) -> Salvaged | None:
    """The longest beginning that can be read, by bisection. It has all the tags, or the position would be wrong."""
    written = error.text or ""
    tokens = list(tokenize(written.split("\n")))
    pieces = [token.gap + token.text for token in tokens]
    depths = [0, *accumulate((token.kind is Kind.OPEN) - (token.kind is Kind.CLOSE) for token in tokens)]
    first_move = next((index for index, token in enumerate(tokens) if token.kind is Kind.MOVE), len(tokens))
    tags = [index + 1 for index, token in enumerate(tokens[:first_move]) if token.kind in (Kind.TAG, Kind.BAD_TAG)]
    cuts = [
        cut
        for cut in range(max(tags, default=0), len(tokens) + bool(tokens))
        if not (depths[cut] and whole_variations) and not (cut and tokens[cut - 1].kind in _BEFORE_A_MOVE)
    ]
    low, high, longest = 0, len(cuts) - 1, None
    while low <= high:
        place = (low + high) // 2 if longest else low
        cut = cuts[place]
        beginning = ("" if tags else '[FEN ""] ') + "".join(pieces[:cut]) + ")" * depths[cut]
        game = next(read_games(io.StringIO(beginning), rules))
        if isinstance(game, Game):
            low, longest = place + 1, Salvaged(game, "".join(pieces[cut:]).strip(), game.copy(), written)
        else:
            high = place - 1
    return longest
