"""A game as a tree of moves. All of it may be edited in place."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from dbgen.rules.ruleset import Rules
from solver.notation.pdn.results import BLACK_WON, DRAWN, WHITE_WON, standard_result
from solver.position import Move, Position, after
from solver.value import Value

MAX_NESTING = 50
"""Variations within variations. Shallow enough for `==`, `repr` and `deepcopy`, which recurse."""


@dataclass(slots=True)
class Ply:
    """One side's move and what is written after it. `mark` is like `!`, `?!` or `(?)`; `codes` are the `$` numbers."""

    move: Move
    mark: str = ""
    codes: list[int] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    variations: list["Variation"] = field(default_factory=list)

    def copy(self) -> "Ply":
        variations = [each.copy() for each in self.variations]
        return Ply(self.move, self.mark, self.codes.copy(), self.comments.copy(), variations)


@dataclass(slots=True)
class Variation:
    """Moves in place of the ply that holds them. `comments` precede the moves; `afterword` follows the bracket."""

    plies: list[Ply]
    comments: list[str] = field(default_factory=list)
    afterword: list[str] = field(default_factory=list)

    @classmethod
    def from_moves(cls, moves: Iterable[Move]) -> "Variation":
        return cls([Ply(move) for move in moves])

    def copy(self) -> "Variation":
        return Variation([ply.copy() for ply in self.plies], self.comments.copy(), self.afterword.copy())


@dataclass(slots=True)
class Game:
    """A game or a problem.

    `tags` keeps order and repeats, and holds neither FEN (see `start`) nor GameType (always English).
    `comments` precede the moves. `first_ply` sets the numbering: 0 starts at `1.`, 1 at `1...`, 2 at `2.`.
    """

    start: Position = field(default_factory=Position.start)
    plies: list[Ply] = field(default_factory=list)
    tags: list[tuple[str, str]] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    first_ply: int = 0

    @classmethod
    def from_moves(
        cls,
        start: Position,
        moves: Iterable[Move | str],
        tags: Mapping[str, str] | None = None,
        rules: Rules | str = Rules.ENGLISH,
    ) -> "Game":
        """Raises IllegalMoveError unless the moves can be played from `start`."""
        plies, position = [], start
        for given in moves:
            move = position.parse_move(given, rules) if isinstance(given, str) else given
            position = position.play(move, rules)
            plies.append(Ply(move))
        return cls(start, plies, list((tags or {}).items()))

    def copy(self) -> "Game":
        """One that can be edited apart, as by `deepcopy` but far quicker."""
        plies = [ply.copy() for ply in self.plies]
        return Game(self.start, plies, self.tags.copy(), self.comments.copy(), self.first_ply)

    def tag(self, name: str) -> str | None:
        """The first value under this name, in any case, that is not empty."""
        return next((value for key, value in self.tags if value and key.lower() == name.lower()), None)

    @property
    def result(self) -> str | None:
        """The stated result: `1-0` (Black won), `0-1`, `1/2-1/2`, or None."""
        results = (standard_result(value) for name, value in self.tags if name.lower() == "result")
        return next(filter(None, results), None)

    @property
    def problem(self) -> Position:
        """The set-up position or, for a game from the usual start, its last."""
        return self.positions()[-1] if self.start == Position.start() else self.start

    def stated_value(self, position: Position) -> Value | None:
        """The stated result for the side to move in `position`."""
        if self.result is None:
            return None
        if self.result == DRAWN:
            return Value.DRAW
        return Value.WIN if (self.result == BLACK_WON) == position.black_to_move else Value.LOSS

    def positions(self) -> list[Position]:
        """The position before each ply of the main line, and then the last."""
        return list(accumulate((ply.move for ply in self.plies), after, initial=self.start))

    def label(self, index: int) -> str:
        """`plies[index]` with its number, as in `10. 15-18` or `10... 28-32`."""
        index = range(len(self.plies))[index]
        return f"{move_number(self.first_ply + index)} {self.plies[index].move}"


def result_of(position: Position, value: Value) -> str:
    """The PDN result that gives the side to move this value."""
    if value is Value.DRAW:
        return DRAWN
    return BLACK_WON if (value is Value.WIN) == position.black_to_move else WHITE_WON


def move_number(ply_count: int) -> str:
    return f"{ply_count // 2 + 1}{'...' if ply_count % 2 else '.'}"
