"""Matches written moves to legal ones."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from dbgen.rules.ruleset import Rules
from solver.errors import IllegalMoveError, quoted
from solver.notation.fen import off_board
from solver.notation.pdn.tokens import MOVE, SQUARE, Kind, tokenize
from solver.position import Move, Position, after

_MAX_READINGS = 64
# Black plays up from rank 1, and each rank is numbered from the h-file.
_ALGEBRAIC = {f"{'hgfedcba'[2 * (bit % 4) + 1 - bit // 4 % 2]}{bit // 4 + 1}": bit + 1 for bit in range(32)}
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
    moves: list[list[str]] = []
    for token in tokens:
        if token.kind is not Kind.MOVE:
            raise _not_a_move(token.text)
        if not (moves and is_next_hop(moves[-1][-1], token.text)):
            moves.append([])
        moves[-1].append(token.text)
    return settle(position, list(map(whole_move, moves)), rules)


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
    """A light square gives 0."""
    return tuple(int(name) if name.isdigit() else _ALGEBRAIC.get(name.lower(), 0) for name in SQUARE.findall(text))


def is_next_hop(earlier: str, text: str) -> bool:
    """Whether the text jumps on from where `earlier` landed. No reply can start there."""
    first, second = squares_of(earlier), squares_of(text)
    return first[-1] == second[0] and _is_jump(first) and _is_jump(second)


def whole_move(hops: Sequence[str]) -> str:
    """`9x18` and `18x27` as `9x18x27`, on one line."""
    landings = (name for hop in hops[1:] for name in SQUARE.findall(hop)[1:])
    return "x".join(["".join(hops[0].split()) if "\n" in hops[0] else hops[0], *landings])


def _is_jump(squares: tuple[int, ...]) -> bool:
    return ((squares[0] - 1) // 4 - (squares[-1] - 1) // 4) % 2 == 0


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
    for name, square in zip(SQUARE.findall(text), squares_of(text), strict=True):
        if not 1 <= square <= 32:
            return off_board(square) if name.isdigit() else f"{name} is a light square; play is on those like a1"
    legal, side = position.legal_moves(rules), "Black" if position.black_to_move else "White"
    verb = "must capture:" if legal and legal[0].captured else "can play"
    choices = f"{side} {verb} {', '.join(map(str, legal))}" if legal else f"{side} has no move"
    if text[0].isalpha():
        text += f" ({'-'.join(map(str, squares_of(text)))}, with Black starting at a1)"
    return f"{text if len(text) <= 60 else quoted(text)} is not legal in {position}; {choices}"
