"""Ranks a position's moves by value and by distance, to the win or else to conversion, and follows the best ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from dbgen.errors import MissingTableError, ResourceError
from dbgen.rules.ruleset import Rules
from solver.position import Move, Position, after, in_movers_frame
from solver.probe.caveats import FORTY_MOVES, Caveats, Curse
from solver.probe.distances import DistanceTables
from solver.probe.history import History, converts
from solver.probe.lookahead import ProbeMany, likely_lengths
from solver.value import Value

if TYPE_CHECKING:
    from dbgen.conversion.patches import Drawn

DRAWN_LINE_PLIES = 10
# Of each ply by which the loser puts off conversion, the part that is taken to lengthen the game.
_WORTH_OF_A_DELAY = 0.25


class _WhenAsked:
    """A field that may be given a function, which is called when the field is first read."""

    def __get__(self, rated: object, owner: type) -> int | None:
        if rated is None:
            raise AttributeError("it has no default")
        if callable(given := vars(rated)["conversion"]):
            given = vars(rated)["conversion"] = given()
        return given

    def __set__(self, rated: object, given: int | Callable[[], int | None] | None) -> None:
        vars(rated)["conversion"] = given


@dataclass(frozen=True)
class RatedMove:
    """A move with its value for the side that plays it.

    `conversion` counts plies, this one included, up to and including the next capture or man move, or until the
    loser cannot move, when the winner hurries and the loser delays. It is None for a draw, and may be counted only
    when it is read. `distance` goes to the end of the game, and is also None where no distance table has the position.
    """

    move: Move
    value: Value
    conversion: _WhenAsked = _WhenAsked()
    distance: int | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return RatedMove, (self.move, self.value, self.conversion, self.distance)

    @property
    def cursed(self) -> bool:
        """Whether the 40-move rule would end the game before the conversion."""
        return (self.conversion or 0) > FORTY_MOVES


@dataclass(frozen=True)
class Rater:
    """With a `history`, values and conversions are those of a game that a third repetition draws."""

    rules: Rules
    probe: Callable[[Position], Value]
    probe_many: ProbeMany
    distance_of_lost: Callable[[int, int, int, "Drawn"], int]
    tables: DistanceTables
    history: History
    count_later: Callable[[History, Position, Move, Value], int | None]  # `conversion_with`, even once it is closed

    def moves(self, position: Position) -> list[RatedMove]:
        later = partial(self.count_later, self.history, position)
        if not self.history.twice and (outcomes := self.tables.of_moves(position)):
            self.probe(position)  # so that this raises without the table of values
            return [
                RatedMove(move, value, partial(later, move, value) if plies else None, plies)
                for move, value, plies in outcomes
            ]
        groups: dict[Value, list[Move]] = {Value.WIN: [], Value.DRAW: [], Value.LOSS: []}
        for move, value in self._values(position):
            groups[value].append(move)
        known, rated = self._distances(position, groups[Value.WIN] + groups[Value.LOSS]), list[RatedMove]()
        shown = known if known and self.tables.covers(position) else {}
        for value, moves in groups.items():
            if value is Value.DRAW:
                rated += [RatedMove(move, value, None) for move in moves]
                continue
            if all(move in known for move in moves):
                moves = _by_distance({move: known[move] for move in moves}, value)
            elif len(moves) > 1:
                conversions = {move: self.conversion_with(position, move, value) for move in moves}
                if rated:  # a better value is to be had, so these are worth no look ahead
                    moves.sort(key=lambda move: (value.score * (conversions[move] or 0), move))
                else:
                    moves = self._by_conversion(position, conversions, value, self.history.quiet_plies)
                rated += [RatedMove(move, value, conversions[move]) for move in moves]
                continue
            rated += [RatedMove(move, value, partial(later, move, value), shown.get(move)) for move in moves]
        return rated

    def conversion(self, position: Position, value: Value) -> int | None:
        if value is Value.DRAW:
            return None
        moves = position.legal_moves(self.rules)
        if all(converts(position, move) for move in moves):
            return min(len(moves), 1)
        if value is Value.LOSS:
            return self._plies_of_lost(position)
        return min(self._conversions(position, self._keeping(position, value), value).values())

    def line(self, position: Position, first: Move | None = None) -> Iterator[Move]:
        """Best moves, after the `first` if one is given."""
        quiet_plies = self.history.quiet_plies
        if first:
            yield first
            quiet_plies, position = _quiet_plies_after(position, first, quiet_plies), after(position, first)
        value = self._value(position)
        if value is Value.DRAW:
            yield from self._drawn_line(position)
            return
        by_distance = True
        while position.black and position.white and position.legal_moves(self.rules):
            if by_distance and not self.history.twice:
                moves, position = self.tables.line(position, value)
                if moves:  # a capture or the end comes next, so `quiet_plies` is not read before it starts again
                    yield from moves
                    value = value.opposite if len(moves) % 2 else value
                    continue
            moves = self._keeping(position, value)
            if len(moves) > 1 and by_distance and len(known := self._distances(position, moves)) == len(moves):
                moves = _by_distance(known, value)
            elif len(moves) > 1:
                moves = self._by_conversion(position, self._conversions(position, moves, value), value, quiet_plies)
                # Where only some distances are known, going by both measures in turn could go round for ever.
                by_distance = False
            yield moves[0]
            quiet_plies = _quiet_plies_after(position, moves[0], quiet_plies)
            by_distance |= not quiet_plies
            position, value = after(position, moves[0]), value.opposite

    def caveats(self, position: Position, line: Sequence[Move], given: int = 0) -> Caveats:
        """Of a line that ends in a win for either side, and may start beyond the tables.

        Its first `given` moves were not chosen as the best.
        """
        quiet_plies, curse, plies_left = self.history.quiet_plies, None, None
        for ply in range(len(line) + 1):
            if ply == given and not self.history.bears_on(position):
                plies_left = self.tables.of(position)
            if not curse and (ply == given or (ply > given and not quiet_plies)):
                curse = self._curse(position, ply, quiet_plies)
            if ply < len(line):
                quiet_plies = _quiet_plies_after(position, line[ply], quiet_plies)
                position = after(position, line[ply])
        chosen, is_over = len(line) - given, not position.legal_moves(self.rules)
        return Caveats(is_over and (chosen <= 1 or chosen == plies_left), curse)

    def _curse(self, position: Position, ply: int, quiet_plies: int) -> Curse | None:
        """None too where that cannot be counted."""
        with suppress(MissingTableError, ResourceError):
            distance = None if self.history.bears_on(position) else self.tables.of(position)
            # The winner cannot need more plies to convert than to win.
            if distance is None or quiet_plies + distance > FORTY_MOVES:
                conversion = self.conversion(position, self._value(position))
                if conversion is not None and quiet_plies + conversion > FORTY_MOVES:
                    return Curse(max(ply - quiet_plies, 0) + 1, quiet_plies + conversion)
        return None

    def _drawn_line(self, position: Position) -> Iterator[Move]:
        """It avoids positions that it has passed while it can."""
        passed = {position}
        for _ in range(DRAWN_LINE_PLIES):
            if position in self.history.twice:
                return
            holding = {after(position, move): move for move in reversed(self._keeping(position, Value.DRAW))}
            position, move = min(holding.items(), key=lambda item: (item[0] in passed, item[1]))
            passed.add(position)
            yield move

    def _values(self, position: Position) -> list[tuple[Move, Value]]:
        self.probe(position)  # so that this raises beyond the tables, even if every move leads into them
        return [(move, self._value(after(position, move)).opposite) for move in position.legal_moves(self.rules)]

    def _value(self, position: Position) -> Value:
        value = self.probe(position)
        if value is Value.DRAW or not self.history.bears_on(position):
            return value
        if position in self.history.twice:
            return Value.DRAW
        moves = position.legal_moves(self.rules)
        if value is Value.LOSS:
            is_kept = all(converts(position, move) for move in moves) or self._plies_of_lost(position) > 0
        else:
            lost = (reached for move in moves if self.probe(reached := after(position, move)) is Value.LOSS)
            is_kept = any(self._value(reached) is Value.LOSS for reached in lost)
        return value if is_kept else Value.DRAW

    def _plies_of_lost(self, position: Position) -> int:
        twice = self.history.twice if self.history.bears_on(position) else ()
        drawn = frozenset((each.black_to_move == position.black_to_move, *in_movers_frame(each)) for each in twice)
        return self.distance_of_lost(*in_movers_frame(position), drawn)

    def _keeping(self, position: Position, value: Value) -> list[Move]:
        if value is Value.LOSS:
            return position.legal_moves(self.rules)
        return [move for move, kept in self._values(position) if kept is value]

    def _distances(self, position: Position, moves: list[Move]) -> dict[Move, int]:
        """Those that the tables have."""
        if not moves or self.history.bears_on(position):
            return {}
        replies = self.tables.of_each([after(position, move) for move in moves])
        return {move: 1 + plies for move, plies in zip(moves, replies, strict=True) if plies is not None}

    def _conversions(self, position: Position, moves: list[Move], value: Value) -> dict[Move, int]:
        """Of at least the best of these moves, without counting a patch where a win in one ply makes that needless."""
        at_once = [
            move
            for move in (moves if value is Value.WIN else ())
            if converts(position, move) or not after(position, move).legal_moves(self.rules)
        ]
        return dict.fromkeys(at_once, 1) or {move: self.conversion_with(position, move, value) or 0 for move in moves}

    def conversion_with(self, position: Position, move: Move, value: Value) -> int | None:
        if value is Value.DRAW:
            return None
        return 1 if converts(position, move) else 1 + (self.conversion(after(position, move), value.opposite) or 0)

    def _by_conversion(
        self, position: Position, conversions: Mapping[Move, int | None], value: Value, quiet_plies: int
    ) -> list[Move]:
        """The winner converts soonest, which ensures progress. Its ties, and the loser's moves, go by a look ahead."""
        plies = {move: conversion or 0 for move, conversion in conversions.items()}
        lengths = dict.fromkeys(plies, 0.0)
        if len(plies) > (len(set(plies.values())) if value is Value.WIN else 1) and value is not Value.DRAW:
            lengths = likely_lengths(position, plies, value is Value.WIN, self.rules, self.probe_many)
        if value is Value.WIN:
            return sorted(plies, key=lambda move: (plies[move], lengths[move], move))

        def rank(move: Move) -> tuple[bool, float, int, Move]:
            is_saved_by_the_rule = quiet_plies + plies[move] > FORTY_MOVES
            return not is_saved_by_the_rule, -lengths[move] - _WORTH_OF_A_DELAY * plies[move], -plies[move], move

        return sorted(plies, key=rank)


def _quiet_plies_after(position: Position, move: Move, quiet_plies: int) -> int:
    return 0 if converts(position, move) else quiet_plies + 1


def _by_distance(distances: dict[Move, int], value: Value) -> list[Move]:
    return sorted(distances, key=lambda move: (value.score * distances[move], move))
