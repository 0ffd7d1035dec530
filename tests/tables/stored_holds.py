"""What partial tables store, which no public function gives."""

import numpy as np

import solver
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import turn
from dbgen.probing.holds import proved_hold
from dbgen.probing.lookup import FAILED, Lookup, slice_id
from dbgen.rules.moves import must_capture
from solver.book.coverage import Coverage
from solver.probe.database import blocks_of

NOT_STORED = -1


def stored_holds(database: solver.Database, *positions: np.ndarray) -> np.ndarray:
    """For the arrays of `probe_many`: 1 where a partial table has a hold, 0 where it has none, or NOT_STORED."""
    blocks, words = blocks_of(database), np.column_stack(positions).astype(np.int64)
    reader, found = blocks.reader(), Span.zeros(len(words))
    _look_up(reader.lookup, Coverage.of(blocks).partial_tables, Span(words), len(words), found)
    if FAILED in found.array:
        raise reader.failure()
    return found.array


@kernel
def _look_up(lookup: Lookup, tables: Span, positions: Span, count: int, found: Span) -> None:
    for index in range(count):
        own, other, kings = positions[4 * index], positions[4 * index + 1], positions[4 * index + 2]
        if not positions[4 * index + 3]:
            own, other, kings = turn(other), turn(own), turn(kings)
        table = 0 if must_capture(own, other, kings) else tables[slice_id(own, other, kings)]
        found[index] = proved_hold(lookup, table, (own, other, kings)) if table else NOT_STORED
