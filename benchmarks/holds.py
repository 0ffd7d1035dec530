"""Partial tables against Kingsrow's values: `python -m benchmarks.holds DIR`."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

import solver
from benchmarks.endings import rows
from benchmarks.measure import show
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import turn
from dbgen.rules.moves import must_capture
from dbgen.store.lookup import FAILED, Lookup, proved_hold, slice_id
from solver.probe.database import blocks_of
from solver.search.coverage import Coverage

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--nodes", type=int, default=200_000, help="for each question to the prover")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    with solver.open_database(arguments.directory, cache="2G") as database:
        for row in (row for row in rows("kingsrow_values.csv") if int(row["pieces"]) > 8):
            position, value = solver.Position.from_fen(row["fen"]), solver.Value(row["value"])
            fields = position.black, position.white, position.kings, position.black_to_move
            (found,) = stored_holds(database, *(np.array([field]) for field in fields))
            holder_moves = (position.black.bit_count() > position.white.bit_count()) == position.black_to_move
            loses = value is (solver.Value.LOSS if holder_moves else solver.Value.WIN)
            # Most are outside the class, but their proofs end in it.
            proof = solver.prove(position, database, threads=1, memory="256M", nodes=arguments.nodes)
            if (found == 1 and loses) or not proof.result.allows(value):
                raise SystemExit(f"{position} is a {value}, which the tables contradict")
            counts["Kingsrow's values of 9 and 10 pieces, none contradicted"] += 1
            counts["Stored in a partial table"] += found != NOT_STORED
            counts["Of those, holds"] += found == 1
            counts["Of those, truly lost for the side ahead"] += found == 0 and loses
            tables = proof.certificate.tables if proof.certificate else ()
            counts["With a proved result that rests on partial tables"] += any("@" in name for name in tables)
    for label, count in counts.items():
        show(label, str(count))


if __name__ == "__main__":
    main()
