"""One large build from nothing: `python -m benchmarks.large_build DIR --pieces 8 --memory 12G`. It keeps the tables.

With `--partial 10`, it builds those on the full tables that are there.
"""

import argparse
import tempfile
from contextlib import suppress
from pathlib import Path

import dbgen
from benchmarks.measure import CROWNHEAD, run, show
from dbgen.machine import thread_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--pieces", type=int, default=7)
    parser.add_argument("--partial", type=int)
    parser.add_argument("--memory", default="2G")
    arguments = parser.parse_args()
    stats = dbgen.partial_stats if arguments.partial else dbgen.stats
    if stats(arguments.directory):
        parser.error(f"{arguments.directory} holds tables already")

    for pieces in (3, 6):  # the first run only warms the compile cache
        with tempfile.TemporaryDirectory() as directory:
            small = run(*CROWNHEAD, "build", "--pieces", pieces, "--db", directory)
            small_rate = sum(row.positions for row in dbgen.stats(directory)) / small.cpu

    disk = [0]

    def watch_disk() -> None:
        with suppress(FileNotFoundError):
            disk.append(sum(path.stat().st_size for path in arguments.directory.rglob("*")))

    options = "--pieces", arguments.pieces, "--memory", arguments.memory, "--db", arguments.directory
    partial = ("--partial", arguments.partial) if arguments.partial else ()
    large = run(*CROWNHEAD, "build", *options, *partial, watch=watch_disk)
    rows = stats(arguments.directory)
    rate = sum(row.positions for row in rows) / large.cpu
    show("Wall time, CPU time", f"{large.wall:.0f} s, {large.cpu:.0f} s")
    show("Cores busy", f"{large.cpu / large.wall / thread_count(None):.1%}")
    show("Positions a CPU second", f"{rate / 1e6:.0f} M, {rate / small_rate:.2f} of the rate at 6 pieces")
    show(f"Peak memory, of {arguments.memory} allowed", f"{large.peak_bytes / 2**30:.2f}G")
    show("Tables, peak disk", f"{sum(row.bytes for row in rows) / 1e9:.3f} GB, {max(disk) / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
