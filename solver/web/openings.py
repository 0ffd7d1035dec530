"""The decks, for choosing an opening and for naming the one on the board."""

from collections.abc import Sequence
from functools import cache

from dbgen.rules.ruleset import Rules
from solver.ballots.api import Ballot
from solver.ballots.decks import ballots_of, proof_entries, proved_after
from solver.ballots.openings import ELEVEN_MAN, GO_AS_YOU_PLEASE, PLIES, THREE_MOVE, TWO_MOVE
from solver.position import Move, Position, after
from solver.proved.published import published
from solver.result import Result
from solver.web.answers import Json

_ELEVEN_MAN_PIECES = 22


def ballot_json(ballot: Ballot, rules: Rules) -> Json:
    """`result` is for the side to move after it. Nothing is published under other rules than the English."""
    return {
        "ballot": str(ballot),
        "name": ballot.name,
        "status": ballot.status,
        "start": ballot.start.fen,
        "moves": [str(move) for move in ballot.moves],
        "fen": ballot.position.fen,
        "result": (rules is Rules.ENGLISH and ballot.proved) or Result.UNKNOWN,
    }


def opening_json(positions: Sequence[Position], rules: Rules) -> Json | None:
    """The last ballot that a line passes."""
    decks = (ELEVEN_MAN,) if positions[0].pieces == _ELEVEN_MAN_PIECES else (GO_AS_YOU_PLEASE, TWO_MOVE, THREE_MOVE)
    passed = (_by_position(decks).get(position) for position in positions[PLIES[THREE_MOVE] :: -1])
    return next((ballot_json(ballot, rules) for ballot in passed if ballot), None)


@cache
def tree_json(rules: Rules) -> Json:
    """Every order of the first three moves."""
    ballots = _by_position((GO_AS_YOU_PLEASE, TWO_MOVE, THREE_MOVE))

    def branch(position: Position, line: tuple[Move, ...]) -> Json:
        ballot, moves = ballots.get(position), position.legal_moves() if len(line) < PLIES[THREE_MOVE] else []
        result = proved_after(THREE_MOVE, position, len(line)) if rules is Rules.ENGLISH else Result.UNKNOWN
        defence = published(rules).find(position).move
        return {
            "moves": [str(move) for move in line],
            "fen": position.fen,
            "result": result,
            "defence": defence and str(defence),
            "entries": None if result is Result.UNKNOWN else proof_entries().get(str(ballot)),
            "ballot": ballot and str(ballot),
            "name": ballot and ballot.name,
            "status": ballot and ballot.status,
            "replies": [branch(after(position, move), (*line, move)) for move in moves],
        }

    return branch(Position.start(), ())


@cache
def _by_position(decks: tuple[str, ...]) -> dict[Position, Ballot]:
    return {ballot.position: ballot for deck in decks for ballot in ballots_of(deck)}
