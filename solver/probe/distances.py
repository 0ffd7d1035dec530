"""Distances to the win: the plies until the loser cannot move, when the winner hurries and the loser delays."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from dbgen.reading import STEP_BITS, DistanceReader, by_block, plies_of
from dbgen.rules.board import MAX_PER_SIDE
from dbgen.rules.successors import with_other_to_move
from dbgen.tables import Material, Slice, TableDirectory
from solver.position import BLACK_KING_ROW, WHITE_KING_ROW, Move, Position, from_movers_frame, in_movers_frame
from solver.value import Value

NO_DISTANCE = -1
"""In an array, for a draw or where no table has the position."""

_SMALLEST = Slice(Material(0, 1), Material(0, 1))
_MOVES = [Move((origin, destination)) for origin in range(1, 33) for destination in range(1, 33)]


class DistanceTables:
    """Those of a directory, for any number of threads. A position is covered only if its own slice has a table.

    It sees tables built after opening, and raises DamagedTableError for a damaged one.
    """

    def __init__(self, directory: TableDirectory) -> None:
        self.reader, self._covered = DistanceReader(directory), set[tuple[int, ...]]()

    def covers(self, position: Position) -> bool:
        return self._covers(*in_movers_frame(position))

    def of(self, position: Position) -> int | None:
        """None for a draw, or where no table has the position."""
        return self.of_each([position])[0]

    def of_each(self, positions: Sequence[Position]) -> list[int | None]:
        rows = [in_movers_frame(each) for each in positions]
        covered = [row for row in rows if self._covers(*row)]
        plies = map(plies_of, self.reader.scores(np.array(covered, np.int64)).tolist() if covered else ())
        known = {row: each for row, each in zip(covered, plies, strict=True) if each != NO_DISTANCE}
        return [known.get(row) for row in rows]

    def of_moves(self, position: Position) -> list[tuple[Move, Value, int | None]]:
        """Each with its value and distance, best first; but nothing where there is a capture, or no table."""
        masks = in_movers_frame(position)
        steps = self.reader.steps(masks, position.black_to_move) if self._covers(*masks) else ()
        return [(_MOVES[step % len(_MOVES)], *_outcome(-(step >> STEP_BITS))) for step in steps]

    def line(self, position: Position, value: Value) -> tuple[list[Move], Position]:
        """Perfect play of a decided game up to a capture or the end, if they have it; and the position then."""
        masks = in_movers_frame(position)
        if not self._covers(*masks):
            return [], position
        steps, masks = self.reader.line(masks, position.black_to_move, value is Value.WIN)
        reached = from_movers_frame(masks, position.black_to_move != len(steps) % 2) if steps else position
        return [_MOVES[step % len(_MOVES)] for step in steps], reached

    def of_arrays(
        self, black: np.ndarray, white: np.ndarray, kings: np.ndarray, black_to_move: np.ndarray
    ) -> np.ndarray:
        """int16 distances, or NO_DISTANCE, for flat masks and bools. Impossible positions have none."""
        plies = np.full(len(black), NO_DISTANCE, np.int16)
        possible = np.flatnonzero(_are_possible(black, white, kings))
        rows = np.column_stack([black, white, kings])[possible].astype(np.int64)
        white_moves = ~black_to_move[possible]
        rows[white_moves] = with_other_to_move(rows[white_moves])
        plies[possible] = self.of_rows(rows)
        return plies

    def of_rows(self, positions: np.ndarray) -> np.ndarray:
        """`of_arrays` for rows of own, other and kings, each in its mover's frame."""
        own, other, kings = positions.T
        counts = [np.bitwise_count(side & kind) for side in (own, other) for kind in (~kings, kings)]
        identities = np.ravel_multi_index(counts, (MAX_PER_SIDE + 1,) * 4)
        _, first, slices = np.unique(identities, return_index=True, return_inverse=True)
        covered = np.array([self._covers(*row) for row in positions[first].tolist()], bool)[slices]
        plies = np.full(len(positions), NO_DISTANCE, np.int16)
        if covered.any():
            order = np.flatnonzero(covered)[by_block(positions[covered])]
            plies[order] = plies_of(self.reader.scores(positions[order]))
        return plies

    def _covers(self, own: int, other: int, kings: int) -> bool:
        """A side with no pieces has lost at once, wherever there are distances at all."""
        counts = own.bit_count(), other.bit_count(), (own & kings).bit_count(), kings.bit_count()
        if counts not in self._covered and self.reader.table(Slice.of(own, other, kings) if own else _SMALLEST):
            self._covered.add(counts)
        return counts in self._covered


@cache
def _outcome(score: int) -> tuple[Value, int | None]:
    return Value.from_score((score > 0) - (score < 0)), plies_of(score) if score else None


def _are_possible(black: np.ndarray, white: np.ndarray, kings: np.ndarray) -> np.ndarray:
    misplaced = (
        (black & white) | (kings & ~(black | white)) | (((black & BLACK_KING_ROW) | (white & WHITE_KING_ROW)) & ~kings)
    )
    most = np.maximum(np.bitwise_count(black), np.bitwise_count(white))
    return (misplaced == 0) & (most > 0) & (most <= MAX_PER_SIDE)
