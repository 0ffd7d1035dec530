"""Many threads against one: `python -m benchmarks.scaling TABLES`, on the tables of `--pieces 8`.

It builds tables from nothing, and has campaigns find holds in some positions of the ladder.
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path

import solver
from benchmarks.measure import CROWNHEAD, run, show
from dbgen.support.machine import thread_count

_LADDER = Path(__file__).parents[1] / "data" / "ladder.csv"
# Of 16 pieces. Each takes one thread a few seconds; many threads need longer ones, such as 162 and 170.
_ROWS = 161, 163, 165, 166, 168, 173


def building(pieces: int, threads: int) -> float:
    with tempfile.TemporaryDirectory() as directory:
        return run(*CROWNHEAD, "build", "--pieces", pieces, "--threads", threads, "--db", directory).wall


def proving(tables: Path, fens: list[str], threads: int) -> tuple[float, int]:
    """The seconds and the nodes."""
    start, nodes = time.perf_counter(), 0
    for fen in fens:
        with (
            tempfile.TemporaryDirectory() as directory,
            solver.open_database(tables, cache="2G") as database,
            solver.open_campaign(directory, database) as campaign,
        ):
            report = campaign.run(roots=[campaign.add(fen)], holds="white", threads=threads, memory="4G", max_pieces=8)
            nodes += report.as_json()["nodes"]
    return time.perf_counter() - start, nodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--pieces", type=int, default=7, help="to build (default: 7)")
    parser.add_argument("--threads", type=int, default=thread_count(None), help="(default: one for each core)")
    parser.add_argument("--rows", type=int, nargs="+", default=_ROWS, help="of the ladder, counted from 0")
    arguments = parser.parse_args()
    rows, many = list(csv.DictReader(_LADDER.read_text().splitlines())), arguments.threads
    fens = [rows[row]["fen"] for row in arguments.rows]
    building(4, 1), proving(arguments.tables, [rows[0]["fen"]], many)  # so that nothing is compiled on the clock
    alone, together = (building(arguments.pieces, threads) for threads in (1, many))
    show(f"Building, on 1 thread and on {many}", f"{alone:.1f} s, {together:.1f} s: {alone / together:.2f} times")
    (together, more_nodes), (alone, nodes) = (proving(arguments.tables, fens, threads) for threads in (many, 1))
    show("Proving", f"{alone:.1f} s, {together:.1f} s: {alone / together:.2f} times")
    show("Nodes", f"{nodes:,}, {more_nodes:,}: {more_nodes / together / (nodes / alone):.2f} times as many a second")


if __name__ == "__main__":
    main()
