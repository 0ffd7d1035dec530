"""Ranks a position's moves by value and distance to conversion, and follows the best ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dbgen.rules.ruleset import Rules
from solver.position import Move, Position, after, in_movers_frame
from solver.value import Value

DRAWN_LINE_PLIES = 10
FORTY_MOVES = 80
"""Plies without a capture or a man move after which the 40-move rule ends the game."""


@dataclass(frozen=True, slots=True)
class RatedMove:
    """A move with its value for the side that plays it.

    `conversion` counts plies, this one included, up to and including the next capture or man move, or until the
    loser cannot move, when the winner hurries and the loser delays. It is None for a draw.
    """

    move: Move
    value: Value
    conversion: int | None


def converts(position: Position, move: Move) -> bool:
    """Whether the move is a capture or a man move, neither of which can be undone."""
    return bool(move.captured) or not position.kings >> move.path[0] - 1 & 1


def forty_move_note(position: Position, line: Iterable[Move]) -> str | None:
    """Says so if a step of the line, from one conversion to the next, is too long for the 40-move rule."""
    steps = [0]
    for move in line:
        steps[-1] += 1
        if converts(position, move):
            steps.append(0)
        position = after(position, move)
    longest = max(steps)
    if longest <= FORTY_MOVES:
        return None
    first = sum(steps[: steps.index(longest)]) + 1
    return f"from ply {first} the line takes {longest} plies to convert, and the 40-move rule allows {FORTY_MOVES}"


@dataclass(frozen=True)
class Rater:
    rules: Rules
    values_of: Callable[[list[Position]], list[Value]]
    distance_of_lost: Callable[[int, int, int], int]

    def moves(self, position: Position) -> list[RatedMove]:
        rated = [self._rate(position, move, value) for move, value in self._values(position)]
        return sorted(rated, key=_best_first)

    def conversion(self, position: Position, value: Value) -> int | None:
        if value is Value.DRAW:
            return None
        moves = position.legal_moves(self.rules)
        if all(converts(position, move) for move in moves):
            return min(len(moves), 1)
        if value is Value.LOSS:
            return self.distance_of_lost(*in_movers_frame(position))
        return self._best(position, value).conversion

    def line(self, position: Position) -> list[Move]:
        (value,) = self.values_of([position])
        if value is Value.DRAW:
            return self._drawn_line(position)
        line = []
        while position.black and position.white and position.legal_moves(self.rules):
            line.append(self._best(position, value).move)
            position, value = after(position, line[-1]), value.opposite
        return line

    def _drawn_line(self, position: Position) -> list[Move]:
        """It avoids positions that it has passed while it can."""
        line: list[Move] = []
        passed = {position}
        while len(line) < DRAWN_LINE_PLIES:
            holding = {after(position, move): move for move in reversed(self._keeping(position, Value.DRAW))}
            position, move = min(holding.items(), key=lambda item: (item[0] in passed, item[1]))
            passed.add(position)
            line.append(move)
        return line

    def _values(self, position: Position) -> list[tuple[Move, Value]]:
        moves = position.legal_moves(self.rules)
        # The position itself is asked for, so that this raises beyond the tables even if every move leads into them.
        _, *replies = self.values_of([position, *(after(position, move) for move in moves)])
        return [(move, reply.opposite) for move, reply in zip(moves, replies, strict=True)]

    def _keeping(self, position: Position, value: Value) -> list[Move]:
        return [move for move, kept in self._values(position) if kept is value]

    def _best(self, position: Position, value: Value) -> RatedMove:
        """`moves(position)[0]`, without counting a patch where a win in one ply makes that needless."""
        keeping = self._keeping(position, value)
        for move in keeping if value is Value.WIN else ():
            if converts(position, move) or not after(position, move).legal_moves(self.rules):
                return RatedMove(move, value, 1)
        return min((self._rate(position, move, value) for move in keeping), key=_best_first)

    def _rate(self, position: Position, move: Move, value: Value) -> RatedMove:
        if value is Value.DRAW:
            return RatedMove(move, value, None)
        rest = 0 if converts(position, move) else self.conversion(after(position, move), value.opposite)
        return RatedMove(move, value, 1 + (rest or 0))


def _best_first(rated: RatedMove) -> tuple[int, int, Move]:
    return -rated.value.score, rated.value.score * (rated.conversion or 0), rated.move
