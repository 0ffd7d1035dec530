"""One-ply consistency: a position's value must be the best that its moves offer, by the scalar move generator."""

from collections.abc import Iterator

import numpy as np

from dbgen.index.material import Slice
from dbgen.index.ranks import kings_of, list_placements, squares_of
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import turn
from dbgen.rules.moves import MOVE_LIST_WORDS, must_capture, quiet_moves, successor
from dbgen.store.lookup import DRAW, FAILED, LOSS, MISSING, WIN, Lookup, score
from dbgen.store.reader import Reader

INCONSISTENT = 5
# The results count positions by 1 + their score, and then those that were checked.
STORED = 3
# A sample takes this many rows of each block that it visits, so as to visit many.
_SAMPLED_ROWS = 32


class InconsistencyError(Exception):
    """Its arguments are the position (own, other, kings)."""


def areas(slice_: Slice, generator: np.random.Generator | None) -> Iterator[tuple[int, int, int]]:
    """(first column, first row, rows) of every position once: block by block, or in small areas in random order."""
    rows = slice_.other.strip if generator is None else _SAMPLED_ROWS
    down = slice_.other.rows // rows
    count = slice_.mover.strips * down
    step, start = 1, 0
    if generator is not None:
        # A step coprime to the count visits every area once, with no list of them.
        start, step = int(generator.integers(count)), int(count * generator.uniform(0.2, 0.8))
        while np.gcd(step, count) != 1:
            step += 1
    for index in range(count):
        strip, part = divmod((start + index * step) % count, down)
        yield strip * slice_.mover.strip, part * rows, rows


class AreaChecker:
    """`counts` is of all the positions seen; `stored` is those without a capture, which are the ones checked."""

    def __init__(self, reader: Reader, slice_: Slice) -> None:
        self._reader, self._slice = reader, slice_
        self._scratch = Span.zeros(256), Span.zeros(256), Span.zeros(MOVE_LIST_WORDS)
        self._results = Span.zeros(4)

    @property
    def counts(self) -> tuple[int, int, int]:
        """Wins, losses and draws."""
        return self._results[1 + WIN], self._results[1 + LOSS], self._results[1 + DRAW]

    @property
    def stored(self) -> int:
        return self._results[STORED]

    def check(self, first_column: int, first_row: int, height: int) -> None:
        columns, rows, moves = self._scratch
        mover, other = self._slice
        list_placements(*mover, first_column, mover.strip, columns)
        list_placements(*other, first_row, height, rows)
        outcome = self._check_area(columns, mover.strip, rows, height, moves)
        if outcome == FAILED:
            raise self._reader.failure()
        if outcome == MISSING:
            raise self._reader.missing()
        if outcome == INCONSISTENT:
            raise InconsistencyError(moves[0], moves[1], moves[2])

    def _check_area(self, columns: Span, width: int, rows: Span, height: int, moves: Span) -> int:
        return _check_area(self._reader.lookup, columns, width, rows, height, moves, self._results)


@kernel
def _check_area(lookup: Lookup, columns: Span, width: int, rows: Span, height: int, moves: Span, results: Span) -> int:
    """0 if all is well. An inconsistent position is left in the first words of `moves`."""
    for row in range(height):
        other, other_kings = turn(squares_of(rows[row])), turn(kings_of(rows[row]))
        for column in range(width):
            own, kings = squares_of(columns[column]), kings_of(columns[column]) | other_kings
            if own == 0 or other == 0 or own & other:
                continue
            claimed = score(lookup, own, other, kings)
            if claimed > WIN:
                return claimed
            results[1 + claimed] += 1
            if must_capture(own, other, kings):
                continue
            best = LOSS
            for index in range(quiet_moves(own, other, kings, moves)):
                next_own, next_other, next_kings = successor(moves, index)
                reply = score(lookup, next_own, next_other, next_kings)
                if reply > WIN:
                    return reply
                best = max(best, -reply)
                if best == WIN:
                    break
            if best != claimed:
                moves[0], moves[1], moves[2] = own, other, kings
                return INCONSISTENT
            results[STORED] += 1
    return 0
