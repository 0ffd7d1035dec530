"""The prover against values that it cannot see: `python -m benchmarks.soundness DIR`, with the 8-piece tables.

Each position is proved with the tables limited to two pieces fewer than it has, and compared with the full ones.
"""

import argparse
import csv
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import solver
from benchmarks.measure import show
from dbgen.index.material import slices_up_to
from dbgen.index.sampling import random_positions
from dbgen.machine import free_memory

_DATA = Path(__file__).parents[1] / "data"

Case = tuple[str, solver.Position]


def random_cases(database: solver.Database, count: int, most_pieces: int, seed: int) -> Iterator[Case]:
    """Positions without a capture, the sides within a piece of each other: each size and each value in turn.

    About one in eleven has only kings. A draw with one side a piece down counts as a fortress.
    """
    generator = np.random.default_rng(seed)
    level = [slice_ for slice_ in slices_up_to(most_pieces) if abs(slice_.mover.pieces - slice_.other.pieces) < 2]
    kinds = itertools.cycle(itertools.product(range(5, most_pieces + 1), solver.Value))
    for number, (pieces, value) in zip(range(count), kinds, strict=False):
        fortress = pieces % 2 == 1 and value is solver.Value.DRAW
        kings_only = number % 11 == 10 and not fortress
        slices = [
            each for each in level if each.pieces == pieces and kings_only == (each.mover.men + each.other.men == 0)
        ]
        while True:
            black, white, kings = random_positions(slices[generator.integers(len(slices))], 1, generator)[:, 0]
            position = solver.Position(black, white, kings, True)
            if any(not move.captured for move in position.legal_moves()) and database.probe(position) is value:
                break
        yield "fortress" if fortress else "kings only" if kings_only else "with men", position


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((_DATA / name).read_text().splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=0.25, help="for each position")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tried: Counter[str] = Counter()
    exact: Counter[str] = Counter()

    def attempt(kind: str, position: solver.Position, value: solver.Value, max_pieces: int, seconds: float) -> None:
        result = solver.prove(position, database, seconds, max_pieces=max_pieces).result
        if not result.allows(value):
            raise SystemExit(f"{position} is a {value}, but the result is {result}")
        labels = [f"{value}, {kind}", f"{value}, all"] if position.pieces <= 8 else [kind]
        tried.update(labels)
        exact.update(labels if result.exact else [])

    with solver.open_database(arguments.directory, cache=free_memory() // 3) as database:
        named = [("named ending", solver.Position.from_fen(row["fen"])) for row in _rows("named_endings.csv")]
        cases = random_cases(database, arguments.count, 8, arguments.seed)
        for kind, position in itertools.chain((case for case in named if case[1].pieces >= 5), cases):
            attempt(kind, position, database.probe(position), position.pieces - 2, arguments.seconds)
        for row in _rows("kingsrow_values.csv"):
            if int(row["pieces"]) > 8:
                position, value = solver.Position.from_fen(row["fen"]), solver.Value(row["value"])
                attempt("Kingsrow, 9 and 10 pieces", position, value, 8, 4 * arguments.seconds)
    for label in sorted(tried):
        show(label, f"{exact[label]} of {tried[label]} exact, none contradicted")


if __name__ == "__main__":
    main()
