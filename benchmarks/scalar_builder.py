"""The baseline: a jitted builder that visits one position at a time, a byte each, in memory and on one thread."""

import numpy as np

from dbgen.index.material import Slice, slices_up_to
from dbgen.index.ranks import kings_of, list_placements, row_of, squares_of
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import turn
from dbgen.rules.moves import MOVE_LIST_WORDS, successor, successors
from dbgen.store.lookup import SLICE_IDS, slice_id
from dbgen.store.reader import id_of

_OPEN, _WON, _LOST = range(3)


def solve(pieces: int) -> dict[str, tuple[int, int]]:
    """The wins and losses of each slice, under the English rules."""
    slices = slices_up_to(pieces)
    places, end = Span.zeros(2 * SLICE_IDS), 0
    for slice_ in slices:
        places[2 * id_of(slice_)], places[2 * id_of(slice_) + 1] = end, slice_.other.rows
        end += slice_.cells
    values, moves, counts = Span.zeros(end, np.uint8), Span.zeros(MOVE_LIST_WORDS), {}
    for slice_ in slices:
        one, two = ((*_placements(each), values + places[2 * id_of(each)]) for each in (slice_, slice_.reverse))
        shared = values, places, moves
        while slice_.mover <= slice_.other and _sweep(*one, *shared) + _sweep(*two, *shared):
            pass
        cells = one[-1].array[: slice_.cells]
        counts[str(slice_)] = int((cells == _WON).sum()), int((cells == _LOST).sum())
    return counts


def _placements(slice_: Slice) -> tuple[Span, int, Span, int]:
    movers, others = Span.zeros(slice_.mover.rows), Span.zeros(slice_.other.rows)
    list_placements(*slice_.mover, 0, slice_.mover.rows, movers)
    list_placements(*slice_.other, 0, slice_.other.rows, others)
    return movers, slice_.mover.rows, others, slice_.other.rows


@kernel
def _sweep(
    movers: Span, rows: int, others: Span, columns: int, cells: Span, values: Span, places: Span, moves: Span
) -> int:
    """Decide what can be decided, the most advanced men first. Returns how many positions that was."""
    decided = 0
    for row in range(rows - 1, -1, -1):
        for column in range(columns - 1, -1, -1):
            own, other = squares_of(movers[row]), turn(squares_of(others[column]))
            if cells[row * columns + column] or own == 0 or other == 0 or own & other:
                continue
            value, kings = _LOST, kings_of(movers[row]) | turn(kings_of(others[column]))
            for index in range(successors(own, other, kings, False, moves)):
                mover, waiter, crowns = successor(moves, index)
                reply = _LOST
                if mover:
                    place = places + 2 * slice_id(mover, waiter, crowns)
                    at = place[0] + row_of(mover & ~crowns, mover & crowns) * place[1]
                    reply = values[at + row_of(turn(waiter & ~crowns), turn(waiter & crowns))]
                if reply == _LOST:
                    value = _WON
                    break
                if reply == _OPEN:
                    value = _OPEN
            cells[row * columns + column] = value
            decided += value != _OPEN
    return decided
