"""Finds the moves of a game that are proved to change its value."""

from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from dbgen.errors import MissingTableError
from dbgen.store.lookup import MISSING
from solver.notation.pdn.game import Game
from solver.position import Move, Position, after
from solver.probe.database import Database
from solver.result import Result
from solver.value import Value


@dataclass(frozen=True, slots=True)
class Mistake:
    """`plies[index]`, played in `position`. Its side had `before` and has `left`; `line` starts with the right move."""

    index: int
    position: Position
    before: Result
    left: Result
    line: tuple[Move, ...]


class Review(NamedTuple):
    mistakes: list[Mistake]
    judged: int
    """The moves that are proved either to change the value or to keep it."""


class _Known(NamedTuple):
    result: Result
    proof_line: tuple[Move, ...] = ()


_FOR_THE_OTHER_SIDE = {
    Result.WIN: Result.LOSS,
    Result.LOSS: Result.WIN,
    Result.AT_LEAST_DRAW: Result.AT_MOST_DRAW,
    Result.AT_MOST_DRAW: Result.AT_LEAST_DRAW,
}


def find_mistakes(game: Game, database: Database, seconds: float = 0) -> list[Mistake]:
    return review(game, database, seconds).mistakes


def review(game: Game, database: Database, seconds: float = 0) -> Review:
    """Of the main line, in order."""
    positions = game.positions()
    known = _table_values(positions, database)
    if seconds and game.plies:
        _prove_backwards(positions, known, database, seconds)
    mistakes, sound = [], 0
    for index, position in enumerate(positions[:-1]):
        before, left = known[index].result, _turned(known[index + 1].result)
        if min(_scores(before)) > max(_scores(left)):
            line = _right_line(position, known[index].proof_line, database)
            mistakes.append(Mistake(index, position, before, left, line))
        sound += max(_scores(before)) <= min(_scores(left))
    return Review(mistakes, len(mistakes) + sound)


def _table_values(positions: list[Position], database: Database) -> list[_Known]:
    columns = zip(*((each.black, each.white, each.kings, each.black_to_move) for each in positions), strict=True)
    scores = database.probe_many(*columns, missing=MISSING).tolist()
    return [_Known(Result.UNKNOWN if score == MISSING else Result(Value.from_score(score))) for score in scores]


def _prove_backwards(positions: list[Position], known: list[_Known], database: Database, seconds: float) -> None:
    """Earlier positions are harder, so this stops at the first about which nothing is proved."""
    from solver.search.api import prove

    proved: dict[Position, _Known] = {}
    for index, position in reversed(list(enumerate(positions))):
        if known[index].result is not Result.UNKNOWN:
            continue
        played = _turned(known[index + 1].result) if index + 1 < len(known) else Result.UNKNOWN
        is_forced = played is not Result.UNKNOWN and len(position.legal_moves(database.rules)) == 1
        if played is Result.WIN or is_forced:
            known[index] = _Known(played)
            continue
        if position not in proved:
            proof = prove(position, database, seconds)
            proved[position] = _Known(proof.result, proof.line)
        known[index] = proved[position]
        if known[index].result is Result.UNKNOWN:
            return


def _right_line(position: Position, proof_line: tuple[Move, ...], database: Database) -> tuple[Move, ...]:
    """A proof's line goes on in the tables. Empty if tables that the line needs are missing."""
    with suppress(MissingTableError):
        return (*proof_line, *database.line(reduce(after, proof_line, position)))
    return proof_line


def _turned(result: Result) -> Result:
    return _FOR_THE_OTHER_SIDE.get(result, result)


def _scores(result: Result) -> list[int]:
    return [value.score for value in Value if result.allows(value)]
