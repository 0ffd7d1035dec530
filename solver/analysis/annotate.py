"""Writes a game's mistakes into it."""

from collections.abc import Iterable
from copy import deepcopy

from solver.analysis.mistakes import Mistake, find_mistakes
from solver.notation.pdn.game import Game, Variation
from solver.probe.database import Database
from solver.probe.lines import forty_move_note
from solver.result import Result

_SIGNATURE = "Crownhead: "
_POOR_MOVE_CODE = 2
_NAMES = {
    Result.WIN: "a win",
    Result.DRAW: "a draw",
    Result.LOSS: "a loss",
    Result.AT_LEAST_DRAW: "a draw or better",
    Result.AT_MOST_DRAW: "a draw or worse",
}
_VERBS = {Result.WIN: "wins", Result.DRAW: "draws", Result.AT_LEAST_DRAW: "does not lose"}


def annotate(game: Game, database: Database, seconds: float = 0) -> Game:
    """A copy in which each main-line move that changed the value has a mark, a comment and the right line.

    Beyond the tables, each position gets `seconds` for a proof, from the last backwards until one fails.
    """
    annotated = deepcopy(game)
    mark_mistakes(annotated, find_mistakes(game, database, seconds))
    return annotated


def mark_mistakes(game: Game, mistakes: Iterable[Mistake]) -> None:
    """The author's marks stay, and a move that was annotated before is left as it is."""
    for mistake in mistakes:
        ply = game.plies[mistake.index]
        if any(comment.startswith(_SIGNATURE) for comment in ply.comments):
            continue
        ply.mark = ply.mark or "?"
        if ply.mark.strip("()?") and _POOR_MOVE_CODE not in ply.codes:
            ply.codes.append(_POOR_MOVE_CODE)
        ply.comments.append(_SIGNATURE + describe(mistake))
        written = (tuple(each.move for each in variation.plies) for variation in ply.variations)
        if mistake.line and mistake.line not in written:
            ply.variations.append(Variation.from_moves(mistake.line))


def describe(mistake: Mistake) -> str:
    parts = [f"turns {_NAMES[mistake.before]} into {_NAMES[mistake.left]}"]
    if mistake.line:
        parts.append(f"{mistake.line[0]} {_VERBS[mistake.before]}")
    if mistake.before is Result.WIN and (note := forty_move_note(mistake.position, mistake.line)):
        parts.append(note)
    return "; ".join(parts)
