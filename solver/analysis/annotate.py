"""Writes a game's ballot and its mistakes into it."""

from collections.abc import Iterable
from functools import cache

from dbgen.rules.ruleset import Rules
from solver.analysis.mistakes import Effort, LikelyMistake, Mistake, published_findings, review
from solver.ballots.decks import Ballot, ballots_of, classic_reached
from solver.ballots.openings import ELEVEN_MAN, PLIES, THREE_MOVE
from solver.notation.pdn.game import Game, Ply, Variation
from solver.position import Position
from solver.probe.caveats import IMPERFECT
from solver.probe.database import Database
from solver.result import Result
from solver.scale import format_estimate
from solver.words import AS_A_NOUN, OF_A_MOVE, mover

SIGNATURE = "Crownhead: "
_ESTIMATE_SIGNATURE = "Crownhead estimates: "
_PUBLISHED_SIGNATURE = "Crownhead's published proofs: "
_POOR_MOVE_CODE, _DUBIOUS_MOVE_CODE = 2, 6
_MOST_NAMED_PLIES = 12
_DECKS_BY_PIECES = {24: THREE_MOVE, 22: ELEVEN_MAN}


def annotate(
    game: Game,
    database: Database,
    seconds: float = 0,
    *,
    estimate: float = 0,
    threads: int | None = None,
    memory: int | str | None = None,
) -> Game:
    """A copy in which each main-line move that changed the value has a mark, a comment and the right line.

    Beyond the tables, each position gets `seconds` for a proof, from the last backwards until one fails. Each move
    that is still not judged gets `estimate` seconds of alpha-beta, and is marked, as an estimate, if it seems to be a
    mistake. `threads` and `memory` bound both searches. Ballot and Opening tags name the opening, and
    a comment marks the last position that Crownhead's published proofs know.
    """
    annotated = game.copy()
    name_ballot(annotated)
    note_published(annotated, database.rules)
    mark_mistakes(annotated, review(game, database, Effort(seconds, estimate, threads, memory)).mistakes)
    return annotated


def name_ballot(game: Game) -> None:
    """In Opening and Ballot tags, unless it has them. The game may also be set up as the ballot's position."""
    if not game.tag("Opening") and (classic := classic_reached(game.positions()[:_MOST_NAMED_PLIES])):
        game.tags.append(("Opening", str(classic.name)))
    deck = _DECKS_BY_PIECES.get(game.start.pieces)
    if deck and not game.tag("Ballot"):
        reached = (_ballots_by_position(deck).get(position) for position in game.positions()[: PLIES[deck] + 1])
        if ballot := next(filter(None, reached), None):
            game.tags.append(("Ballot", ballot.title))


def note_published(game: Game, rules: Rules) -> None:
    """At the last exact value after a move, and at the last bound if that is later. It replaces its earlier notes."""
    positions = game.positions()
    results = [finding.result for finding in published_findings(positions, rules)][1:]
    exact, known = (
        [index for index, result in enumerate(results) if (result.exact if is_exact else result is not Result.UNKNOWN)]
        for is_exact in (True, False)
    )
    for index, ply in enumerate(game.plies):
        notes = []
        if index in exact[-1:] + known[-1:]:
            notes.append(f"{_PUBLISHED_SIGNATURE}{mover(positions[index + 1])} has {AS_A_NOUN[results[index]]}")
        if notes != [comment for comment in ply.comments if comment.startswith(_PUBLISHED_SIGNATURE)]:
            ply.comments = [comment for comment in ply.comments if not comment.startswith(_PUBLISHED_SIGNATURE)] + notes


@cache
def _ballots_by_position(deck: str) -> dict[Position, Ballot]:
    return {ballot.position: ballot for ballot in ballots_of(deck)}


def mark_mistakes(game: Game, mistakes: Iterable[Mistake | LikelyMistake]) -> None:
    """The author's marks stay. A move that was annotated before is left as it is, but a proof replaces an estimate."""
    for mistake in mistakes:
        ply, is_proved = game.plies[mistake.index], isinstance(mistake, Mistake)
        signature = SIGNATURE if is_proved else _ESTIMATE_SIGNATURE
        if any(comment.startswith((SIGNATURE, signature)) for comment in ply.comments):
            continue
        ply.comments = [comment for comment in ply.comments if not comment.startswith(_ESTIMATE_SIGNATURE)]
        ply.comments.append(signature + describe(mistake))
        _mark(ply, *(("?", _POOR_MOVE_CODE) if is_proved else ("?!", _DUBIOUS_MOVE_CODE)))
        written = (tuple(each.move for each in variation.plies) for variation in ply.variations)
        if mistake.line and mistake.line not in written:
            ply.variations.append(Variation.from_moves(mistake.line))
            if isinstance(mistake, Mistake) and not mistake.caveats.perfect:
                ply.variations[-1].plies[-1].comments.append(IMPERFECT)


def _mark(ply: Ply, mark: str, code: int) -> None:
    """The code stands beside a mark of the author's that says less."""
    ply.mark = ply.mark or mark
    if ply.mark != mark and ply.mark.strip("()?") and code not in ply.codes:
        ply.codes.append(code)


def describe(mistake: Mistake | LikelyMistake) -> str:
    if isinstance(mistake, LikelyMistake):
        fall = f"the score falls from {_score(mistake.before)} to {_score(mistake.left)}"
        return f"probably a mistake, not proved; {fall}; {mistake.line[0]} looks better"
    parts = [
        f"turns {AS_A_NOUN[mistake.before]} into {'a cursed loss' if mistake.is_cursed else AS_A_NOUN[mistake.left]}"
    ]
    if mistake.line:
        parts.append(f"{mistake.line[0]} {OF_A_MOVE[mistake.before]}")
    if mistake.caveats.cursed:
        parts.append(str(mistake.caveats.curse))
    return "; ".join(parts)


def _score(score: float) -> str:
    """One end of a likely mistake may be proved, though not that the other differs from it."""
    return {1.0: "a proved win", -1.0: "a proved loss"}.get(score) or format_estimate(score)
