"""Compact tables against the plain ones that they were made from: `python -m benchmarks.compacting PLAIN COMPACT`.

It probes random quiet positions, as many from each table as its share of the positions, with too small a cache to help.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import dbgen
import solver
from benchmarks.measure import show

_PROBES, _ROUNDS = 30_000, 3


def _microseconds(directory: Path, positions: list[solver.Position], cache: str) -> tuple[float, list[solver.Value]]:
    """For each, in the best round; and the values."""
    times = []
    for _ in range(_ROUNDS):
        with solver.open_database(directory, cache=cache) as database:
            start, values = time.process_time(), list(map(database.probe, positions))
            times.append(time.process_time() - start)
    return 1e6 * min(times) / len(positions), values


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plain", type=Path)
    parser.add_argument("compact", type=Path)
    arguments = parser.parse_args()
    rows, plain = dbgen.stats(arguments.compact), {row.name: row.bytes for row in dbgen.stats(arguments.plain)}
    before, after = sum(plain[row.name] for row in rows), sum(row.bytes for row in rows)
    show("Plain, compact", f"{before / 1e9:.3f} GB, {after / 1e9:.3f} GB: {after / before:.3f}")
    total, positions = sum(row.positions for row in rows), list[solver.Position]()
    with solver.open_database(arguments.plain) as database:
        for row in rows:
            if count := _PROBES * row.positions // total:
                drawn = database.sample(row.name, count, captures=False)[:4]
                positions += (solver.Position(*each) for each in zip(*drawn, strict=True))
    positions = [positions[index] for index in np.random.default_rng().permutation(len(positions))]
    for cache in ("128K", "512M"):
        (slow, said), (quick, right) = (
            _microseconds(each, positions, cache) for each in (arguments.compact, arguments.plain)
        )
        if said != right:
            raise SystemExit("the tables differ")
        show(f"A probe, with a new cache of {cache}", f"{quick:.1f} µs, {slow:.1f} µs: {slow / quick:.2f} times")


if __name__ == "__main__":
    main()
