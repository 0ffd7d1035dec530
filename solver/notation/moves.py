"""Matches written moves to legal ones."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from dbgen.rules.ruleset import Rules
from solver.errors import IllegalMoveError, quoted
from solver.notation.fen import off_board
from solver.notation.pdn.tokens import MOVE, Kind, tokenize
from solver.position import Move, Position, after

_MAX_READINGS = 64
_SQUARE = re.compile("[0-9]+")
_DECORATION = (Kind.NUMBER, Kind.MARK, Kind.CODE, Kind.STAR, Kind.COMMENT, Kind.PUNCTUATION)


class UnplayableError(IllegalMoveError):
    """`index` says which of several moves is at fault."""

    index = 0


class _Reading(NamedTuple):
    """One way to read the moves so far, as a list linked backwards. `doubt` is about a rival that joined it."""

    earlier: "_Reading | None"
    move: Move
    doubt: int | None


def parse_move(position: Position, text: str, rules: Rules | str = Rules.ENGLISH) -> Move:
    """The one legal move that the text names. `-` and `x` mean the same, and a capture may leave out landings."""
    written = text.strip().rstrip("!?*")
    if not MOVE.fullmatch(written):
        raise _not_a_move(text)
    matches = _matches(position, written, rules)
    if len(matches) != 1:
        raise IllegalMoveError(_complaint(position, written, rules))
    return matches[0]


def parse_moves(position: Position, text: str, rules: Rules | str = Rules.ENGLISH) -> list[Move]:
    """The moves of text such as `9-13 22-17` or `1. 9-13 22-17`."""
    tokens = [token for token in tokenize(text.splitlines()) if token.kind not in _DECORATION]
    if tokens and tokens[-1].kind is Kind.RESULT:
        tokens.pop()
    for token in tokens:
        if token.kind is not Kind.MOVE:
            raise _not_a_move(token.text)
    return settle(position, [token.text for token in tokens], rules)


def play_moves(position: Position, text: str, rules: Rules | str = Rules.ENGLISH) -> Position:
    """The position after the moves of `parse_moves`."""
    return reduce(after, parse_moves(position, text, rules), position)


def settle(start: Position, texts: Sequence[str], rules: Rules | str) -> list[Move]:
    """The only way to play texts that match `MOVE`: later moves decide what an ambiguous one meant.

    Of routes that take the same pieces, which nothing later could tell apart, the lowest is taken.
    """
    readings: dict[Position, _Reading | None] = {start: None}
    fork, fork_position = 0, start
    forks: dict[int, Position] = {}
    for index, text in enumerate(texts):
        if len(readings) == 1:
            fork, fork_position = index, next(iter(readings))
        following: dict[Position, _Reading] = {}
        for position, earlier in readings.items():
            for move in _matches(position, text, rules):
                reached = after(position, move)
                rival = following.setdefault(reached, _Reading(earlier, move, earlier.doubt if earlier else None))
                if rival.earlier is not earlier and rival.doubt is None:
                    following[reached], forks[fork] = rival._replace(doubt=fork), fork_position
        if not following:
            raise _unplayable(next(iter(readings)), texts, index, rules)
        if len(following) > _MAX_READINGS:
            raise _unplayable(fork_position, texts, fork, rules)
        readings = dict(following)

    reading, *rivals = readings.values()
    if reading and reading.doubt is not None:
        raise _unplayable(forks[reading.doubt], texts, reading.doubt, rules)
    moves = _moves_of(reading)
    if rivals:
        index = next(i for i, pair in enumerate(zip(moves, _moves_of(rivals[0]), strict=True)) if pair[0] != pair[1])
        raise _unplayable(reduce(after, moves[:index], start), texts, index, rules)
    return moves


def squares_of(text: str) -> tuple[int, ...]:
    return tuple(map(int, _SQUARE.findall(text)))


def _moves_of(reading: _Reading | None) -> list[Move]:
    moves = []
    while reading:
        moves.append(reading.move)
        reading = reading.earlier
    return moves[::-1]


def _matches(position: Position, text: str, rules: Rules | str) -> list[Move]:
    squares = squares_of(text)
    moves = [move for move in position.legal_moves(rules) if _visits(move, squares)]
    return [move for move in moves if move.path == squares] or moves


def _visits(move: Move, squares: tuple[int, ...]) -> bool:
    if move.path[0] != squares[0] or move.path[-1] != squares[-1]:
        return False
    landings = iter(move.path[1:-1])
    return all(square in landings for square in squares[1:-1])


def _not_a_move(text: str) -> IllegalMoveError:
    return IllegalMoveError(f"{quoted(text)} is not a move like 11-15 or 10x17x26")


def _unplayable(position: Position, texts: Sequence[str], index: int, rules: Rules | str) -> UnplayableError:
    error = UnplayableError(_complaint(position, texts[index], rules))
    error.index = index
    return error


def _complaint(position: Position, text: str, rules: Rules | str) -> str:
    if matches := _matches(position, text, rules):
        return f"{text} is ambiguous in {position}: write {' or '.join(map(str, matches))}"
    for square in squares_of(text):
        if not 1 <= square <= 32:
            return off_board(square)
    legal, side = position.legal_moves(rules), "Black" if position.black_to_move else "White"
    verb = "must capture:" if legal and legal[0].captured else "can play"
    choices = f"{side} {verb} {', '.join(map(str, legal))}" if legal else f"{side} has no move"
    return f"{text if len(text) <= 60 else quoted(text)} is not legal in {position}; {choices}"
