"""Building every table of up to 6 pieces."""

import shutil
import tempfile
import time
from pathlib import Path

import dbgen
from benchmarks import scalar_builder
from benchmarks.measure import CROWNHEAD, Run, run, show

_BASELINE_PIECES = 4
_REPEATS = 3


def measure(tables: Path) -> None:
    """Leaves the tables in place."""
    with tempfile.TemporaryDirectory() as cache:
        first = _build(tables, 2, {"CROWNHEAD_CACHE": cache})
    show("First build ever, with compiling", f"{first.wall:.1f} s")
    _build(tables, 2)
    runs = [(_build(tables, 1), _build(tables, 2)) for _ in range(_REPEATS)]
    one, two = (sorted(each, key=lambda timed: timed.wall)[_REPEATS // 2] for each in zip(*runs, strict=True))
    rows = dbgen.stats(tables)
    positions = sum(row.positions for row in rows)
    show("Build, one thread: wall time, CPU time", f"{one.wall:.2f} s, {one.cpu:.2f} s")
    show("Build, two threads: wall time, CPU time", f"{two.wall:.2f} s, {two.cpu:.2f} s")
    show("Two threads against one", f"{one.wall / two.wall:.2f} times as fast")
    show("Peak memory, two threads", f"{two.peak_bytes / 1e6:.0f} MB")
    show(f"Tables of {positions:,} positions", f"{sum(row.bytes for row in rows) / 1e6:.1f} MB")

    scalar_builder.solve(2)
    start = time.process_time()
    counts = scalar_builder.solve(_BASELINE_PIECES)
    baseline = sum(row.positions for row in rows if row.name in counts) / (time.process_time() - start)
    if counts != {row.name: (row.win, row.loss) for row in rows if row.name in counts}:
        raise SystemExit("the baseline builder disagrees with the tables")
    show(f"Baseline, one position at a time, {_BASELINE_PIECES} pieces", f"{baseline / 1e6:.1f} M a CPU second")
    rate = positions / two.cpu
    show("Build, two threads", f"{rate / 1e6:.0f} M a CPU second, {rate / baseline:.0f} times the baseline")


def _build(tables: Path, threads: int, environment: dict[str, str] | None = None) -> Run:
    shutil.rmtree(tables, ignore_errors=True)
    return run(*CROWNHEAD, "build", "--pieces", 6, "--threads", threads, "--db", tables, environment=environment)
