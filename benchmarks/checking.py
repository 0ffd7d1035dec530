"""The checker's speed, on a large certificate of a draw."""

import time
from pathlib import Path

import solver
from benchmarks.measure import show

_POSITION = "B:W13,18,21,32:B10,16,19,20"


def measure(tables: Path) -> None:
    with solver.open_database(tables) as database:
        proof = solver.prove(solver.Position.from_fen(_POSITION), database, 20)
    if proof.certificate is None:
        raise SystemExit(f"nothing was proved of {_POSITION}")
    with solver.open_database(tables) as database:
        for cache in ("cold", "warm"):
            start = time.perf_counter()
            positions = solver.check(proof.certificate, database).positions
            rate = positions / (time.perf_counter() - start)
            show(f"check, {positions:,} positions, {cache} block cache", f"{rate / 1e6:.1f} M a second")
