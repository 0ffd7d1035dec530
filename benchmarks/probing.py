"""Probing, in bulk and from a cold start."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import solver
from benchmarks.measure import CROWNHEAD, run, show
from dbgen.index.material import slices_up_to
from dbgen.index.sampling import random_positions

_POSITIONS = 4_000_000
_REPEATS = 5
_ONE_CACHED_CALL = """
import numba
@numba.njit(cache=True)
def successor(number):
    return number + 1
successor(1)
"""


def measure(tables: Path) -> None:
    masks = _random_three_a_side()
    with solver.open_database(tables) as database:
        expected = database.probe_many(masks[0], masks[1], masks[2], True)
        for threads in (1, 2):
            show(f"probe_many, 3v3, blocks cached, {threads} of 2 threads", _rate(database, masks, threads, expected))
    with solver.open_database(tables, cache="16M") as database:
        for threads in (1, 2):
            label = f"probe_many, 3v3, 16M cache, {threads} of 2 threads"
            show(label, _rate(database, masks[:, : _POSITIONS // 16], threads, expected[: _POSITIONS // 16], repeats=1))

    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "one_cached_call.py")
        script.write_text(_ONE_CACHED_CALL)
        probe = *CROWNHEAD, "probe", "--db", tables, "W:WK19,K23:B12,K28"
        times = [(run(*probe).wall, run(sys.executable, script).wall) for _ in range(_REPEATS)]
    ours, floor = np.median(times, axis=0)
    show("crownhead probe FEN", f"{ours:.2f} s, {ours / floor:.2f} times Numba's import and one cached call")


def _random_three_a_side() -> np.ndarray:
    generator = np.random.default_rng(0)
    slices = [slice_ for slice_ in slices_up_to(6, 3) if slice_.pieces == 6]
    weights = np.array([slice_.positions for slice_ in slices])
    counts = generator.multinomial(_POSITIONS, weights / weights.sum())
    parts = [random_positions(slice_, count, generator) for slice_, count in zip(slices, counts, strict=True)]
    return np.ascontiguousarray(np.concatenate(parts, axis=1)[:, generator.permutation(_POSITIONS)])


def _rate(
    database: solver.Database, masks: np.ndarray, threads: int, expected: np.ndarray, repeats: int = _REPEATS
) -> str:
    def probe(part: np.ndarray) -> np.ndarray:
        return database.probe_many(part[0], part[1], part[2], True)

    seconds = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(repeats):
            start = time.perf_counter()
            values = list(pool.map(probe, np.array_split(masks, threads, axis=1)))
            seconds.append(time.perf_counter() - start)
            if not np.array_equal(np.concatenate(values), expected):
                raise SystemExit("the answers depend on the cache or the threads")
    return f"{len(expected) / np.median(seconds) / 1e6:.2f} M a second"
