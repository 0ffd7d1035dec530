"""The checker's speed, on the certificate of a 7-piece loss."""

import time
from pathlib import Path

import solver
from benchmarks.measure import show

_POSITION = "B:WK1,6,K9,K24:BK2,26,K32"
_TABLE_PIECES = 5


def measure(tables: Path) -> None:
    with solver.open_database(tables) as database:
        proof = solver.prove(solver.Position.from_fen(_POSITION), database, 30, threads=1, max_pieces=_TABLE_PIECES)
    if proof.certificate is None or not proof.result.exact:
        raise SystemExit(f"{_POSITION} was not proved")
    with solver.open_database(tables) as database:
        for cache in ("cold", "warm"):
            start = time.perf_counter()
            positions = solver.check(proof.certificate, database).positions
            rate = positions / (time.perf_counter() - start)
            show(f"check, {positions:,} positions, {cache} block cache", f"{rate / 1e6:.1f} M a second")
