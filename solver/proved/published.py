"""What the project's own proofs say, with no tables: the outlines that it ships, of certificates that have passed."""

import os
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np

from dbgen.rules.ruleset import Rules
from solver.ballots.decks import opening_results
from solver.book.entries import ABSENT, MOST_RANK, WORTHS, columns_of
from solver.position import Move, Position, PositionLike, after, as_position, has_capture, in_movers_frame
from solver.proved.explanation import Explanation, Moves, explanation_of, read_line
from solver.proved.finding import HOLDS, PROVED_BY, PUBLISHED, WINS, Finding, Support
from solver.proved.outline import Outline, entries_of
from solver.proved.reader import Reader
from solver.result import Result
from solver.value import Value

OUTLINES = Path(__file__).with_name("outlines")
_MOST_PIECES = 24
_FINDINGS_KEPT = 4096
# The note of a win that has no entry.
_STATED_WIN = (MOST_RANK + 1) * WORTHS - 1


class Published:
    """A source. It has the positions with much below them, so most lines leave it long before the tables."""

    def __init__(self, outlines: Sequence[Outline], results: Mapping[Position, Result]) -> None:
        entries = np.concatenate([np.zeros((0, 2), np.int64), *map(entries_of, outlines)])
        entries = entries[np.argsort(entries[:, 0].view(np.uint64))]
        self._pieces, self._rest = entries[:, 0].astype(np.uint64).data, columns_of(entries)[:, 2:]
        of_the_start = (each for each in outlines if any(root == Position.start() for root, _ in each.claims))
        self._main_pieces = np.sort(np.concatenate([entries[:0], *map(entries_of, of_the_start)])[:, 0].view(np.uint64))
        self._results = dict(results)
        for root, result in (claim for outline in outlines for claim in outline.claims):
            self._results[root] = self._results.get(root, Result.UNKNOWN).together(result)
        counts = np.bitwise_count(self._pieces)
        self._least_pieces = min([int(counts.min(initial=_MOST_PIECES)), *(each.pieces for each in self._results)])
        self._remembered = lru_cache(_FINDINGS_KEPT)(self._find)

    def find(self, position: Position) -> Finding:
        return Finding() if position.pieces < self._least_pieces else self._remembered(position)

    def value(self, position: Position) -> Value | None:
        """If it is exact. This is quicker than `find`."""
        if position.pieces < self._least_pieces:
            return None
        is_known = self._worth(position) or self._note(position) or position in self._results
        is_known = is_known or self._win(position) or self._loss(position)
        return self.find(position).result.exact if is_known else None

    def explain(self, start: Position, moves: tuple[Move, ...] = ()) -> Explanation:
        return explanation_of(partial(Reader, Rules.ENGLISH, self), start, moves)

    def _find(self, position: Position) -> Finding:
        if note := self._win(position):
            return Finding(Support(WINS, PUBLISHED, self._best_attack(position)[1]), hardness=note % WORTHS)
        if note := self._loss(position):
            return Finding(other=Support(WINS, PUBLISHED), hardness=note % WORTHS)
        (defence, move), worth, stated = self._best_defence(position), self._worth(position), self._stated(position)
        own = max(HOLDS * (defence > 0), stated[0])
        mover = Support(own, PUBLISHED, move) if own else Support()
        other = max(HOLDS * (worth > 0), stated[1])
        return Finding(mover, Support(other, PUBLISHED) if other else Support(), max(worth, defence))

    def _stated(self, position: Position) -> tuple[int, int]:
        return PROVED_BY[self._results.get(position, Result.UNKNOWN)]

    def _note(self, position: Position) -> int:
        own, other, kings = in_movers_frame(position)
        pieces = own | (other << 32)
        for index in range(bisect_left(self._pieces, pieces), len(self._pieces)):
            if self._pieces[index] != pieces:
                break
            if self._rest[index, 0] == kings:
                return int(self._rest[index, 1])
        return ABSENT

    def _win(self, position: Position) -> int:
        """The note of the mover's win, or ABSENT. A proof has none where the mover must capture."""
        if (note := self._note(position)) >= WORTHS:
            return note
        is_open = not note and position.pieces > self._least_pieces and has_capture(position)
        return (is_open and self._best_attack(position)[0]) or _STATED_WIN * (self._stated(position)[0] == WINS)

    def _loss(self, position: Position) -> int:
        """If every move leads to a win, the highest of their notes; or ABSENT."""
        highest = ABSENT
        for move in position.legal_moves():
            if not (note := self._win(after(position, move))):
                return _STATED_WIN * (self._stated(position)[1] == WINS)
            highest = max(highest, note)
        return highest

    def _best_attack(self, position: Position) -> tuple[int, Move | None]:
        """The move that wins with the lowest rank, so that a line gets on, and its note."""
        options = ((self._loss(after(position, move)), move) for move in position.legal_moves())
        return min((each for each in options if each[0]), key=lambda each: each[0], default=(ABSENT, None))

    def _worth(self, position: Position) -> int:
        """Of the hold of the side that does not move, or 0. A book leaves out the start of an exchange."""
        if note := self._note(position):
            return note * (note < WORTHS)
        if self._stated(position)[1]:
            return WORTHS
        least = WORTHS if position.pieces > self._least_pieces and has_capture(position) else 0
        for move in position.legal_moves() if least else ():
            least = (
                least and has_capture(reached := after(position, move)) and min(least, self._best_defence(reached)[0])
            )
        return least

    def _best_defence(self, position: Position) -> tuple[int, Move | None]:
        """The move whose proof goes on furthest in the outlines, with its worth. Of equals, that of the start's."""
        options = [(self._worth(after(position, move)), move) for move in position.legal_moves()]
        most = max((worth for worth, _ in options), default=0)
        # A result that is only stated counts as one more than the highest worth.
        equals = (each for each in options if each[0] >= min(most, WORTHS - 1) > 0)
        best = max(equals, key=lambda each: (self._is_main(after(position, each[1])), each[0]), default=(0, None))
        return most, best[1]

    def _is_main(self, position: Position) -> bool:
        """Whether the start position's proof, whose certificates are kept, has its pieces so."""
        own, other, _ = in_movers_frame(position)
        pieces = np.uint64(own | (other << 32))
        return pieces in self._main_pieces[self._main_pieces.searchsorted(pieces) :][:1]


@cache
def published(rules: Rules) -> Published:
    """Nothing is published under any but the English rules."""
    if rules is not Rules.ENGLISH:
        return Published([], {})
    return Published([Outline.load(path) for path in sorted(OUTLINES.glob("*.outline"))], opening_results())


def explain_published(moves: Moves = (), *, position: PositionLike | None = None) -> Explanation:
    """What Crownhead's published proofs say after these moves, from `position` or else from the start of the game.

    They follow the English rules. It needs no tables.
    """
    start = Position.start() if position is None else as_position(position)
    return published(Rules.ENGLISH).explain(*read_line([start], moves, Rules.ENGLISH))


def outline_named(name: str) -> Outline:
    """In a file, or else a published one, such as `three-move-115`."""
    shipped = {path.stem: path for path in OUTLINES.glob("*.outline")}
    return Outline.load(name if os.path.lexists(name) else shipped.get(name.replace(":", "-"), name))
