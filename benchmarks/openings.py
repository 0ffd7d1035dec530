"""Proves that the side that wins a man holds, in the 42 openings that lose one: `python -m benchmarks.openings DIR`.

It takes the cheapest that are not yet in `data/opening_results.csv`, and adds each result once `check` has passed it.
With `--campaign` and `--ballot`, it works on exact values instead, and goes on where it stopped.
"""

import argparse
import csv
import hashlib
import json
import math
import subprocess
import time
from pathlib import Path

import solver
from benchmarks.endings import rows
from benchmarks.measure import CROWNHEAD, show
from dbgen.index.partial import TableKey
from dbgen.support.machine import free_memory
from dbgen.support.units import parse_seconds
from solver.certificate.manifest import MANIFEST
from solver.questions import describe_remaining

ROOT = Path(__file__).parents[1]
RESULTS, CERTIFICATES = ROOT / "data" / "opening_results.csv", ROOT / "data" / "openings"
SHIPPED = ROOT / "solver" / "ballots" / "proved.csv"
# Larger parts repeat fewer positions.
_PART_POSITIONS = "128M"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the tables, from `build --pieces 8 --partial 10`")
    parser.add_argument("--time", type=parse_seconds, default="3h", help="in all")
    parser.add_argument("--each", default="30m", help="the most for one opening")
    parser.add_argument("--memory", default="20G")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--ballot", action="append", help="only these")
    parser.add_argument("--campaign", type=Path, help="prove the exact value of each --ballot in this campaign")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="for each opening, to rank them")
    arguments = parser.parse_args()
    CERTIFICATES.mkdir(exist_ok=True)
    if not arguments.campaign:
        _prove_holds(arguments)
    elif not arguments.ballot:
        parser.error("--campaign needs a --ballot")
    else:
        deadline = time.monotonic() + arguments.time
        for name in arguments.ballot:
            _prove_value(solver.find_ballot(name), deadline, arguments)


def _prove_holds(arguments: argparse.Namespace) -> None:
    deadline, done = time.monotonic() + arguments.time, {row["fen"] for row in rows(RESULTS.name)}
    lost = [ballot for ballot in solver.list_ballots("three-move", outside=True) if ballot.status == "outside"]
    chosen = list(map(solver.find_ballot, arguments.ballot or ())) or lost
    questions = _cheapest_first([ballot for ballot in chosen if ballot.position.fen not in done], arguments)
    for ballot, side in questions:
        if (left := int(deadline - time.monotonic())) <= 0:
            break
        allowed = arguments.each if parse_seconds(arguments.each) <= left else f"{left}s"
        options = "--time", allowed, "--memory", arguments.memory, "--threads", arguments.threads
        words = "prove", "--ballot", str(ballot), "--holds", side, *options
        path = CERTIFICATES / f"{ballot.deck}-{ballot.number}.proof"
        proof = _run(*words, "--certificate", path, "--db", arguments.directory)
        show(str(ballot), f"{proof['result']}; {proof['seconds']:.0f} s, {proof['nodes']:,} nodes")
        if proof["certificate"]:
            checked = _run("check", path, "--fen", ballot.position.fen, "--db", arguments.directory)
            _record(ballot, path, checked, " ".join(("crownhead", *words)), proof)


def _prove_value(ballot: solver.Ballot, deadline: float, arguments: argparse.Namespace) -> None:
    """Its row takes the place of any bound's, and has the time and nodes that the campaign has taken in all."""
    if (left := int(deadline - time.monotonic())) <= 0 or (ballot.proved and ballot.proved.exact is not None):
        return
    named, tables = ("--ballot", str(ballot)), ("--db", arguments.directory)
    memory, campaign = ("--memory", arguments.memory), arguments.campaign
    options = *memory, "--threads", arguments.threads
    proof = _run("prove", *named, "--campaign", campaign, "--time", f"{left}s", *options, *tables)
    show(str(ballot), f"{proof['result']}; {proof['seconds']:.0f} s, {proof['nodes']:,} nodes")
    if solver.Result(proof["result"]).exact is None:
        return
    path = CERTIFICATES / f"{ballot.deck}-{ballot.number}"
    export = *named, "--part-size", _PART_POSITIONS, *memory
    _run("export", campaign, path, *export, *tables)
    checked = _run("check", path, "--fen", ballot.position.fen, *options, *tables)
    proving = "crownhead prove", *named, f"--campaign ballot --time {math.ceil(proof['seconds'] / 3600)}h", *options
    _record(ballot, path, checked, " ".join((*proving, "&& crownhead export ballot", path.name, *export)), proof)
    path.with_suffix(".proof").unlink(missing_ok=True)


def _cheapest_first(ballots: list[solver.Ballot], arguments: argparse.Namespace) -> list[tuple[solver.Ballot, str]]:
    """Each with its stronger side, by the work that is left after a short search."""
    with solver.open_database(arguments.directory, cache=free_memory() // 4) as database:
        surveyed = solver.survey(ballots, database, 0.5, holds="stronger", nodes=arguments.nodes, progress=True)
    surveyed.sort(key=lambda each: sum(each.remaining.values()))
    for each in surveyed:
        show(f"{each.ballot}, estimated work left", describe_remaining(each.remaining))
    return [(each.ballot, str(each.holds)) for each in surveyed]


def _run(*words: object) -> dict:
    return json.loads(
        subprocess.run([*CROWNHEAD, *map(str, words), "--json"], stdout=subprocess.PIPE, check=True).stdout
    )


def _record(ballot: solver.Ballot, path: Path, checked: dict, command: str, proof: dict) -> None:
    keys = [TableKey.parse(name) for name in checked["tables"]]
    base = max(key.base or key.slice.pieces for key in keys)
    tables = f"--pieces {base} --partial {max(key.slice.pieces for key in keys)}"
    size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    digest = hashlib.sha256((path / MANIFEST if path.is_dir() else path).read_bytes()).hexdigest()
    claim = str(ballot), " ".join(map(str, ballot.moves)), checked["fen"], checked["result"]
    cost = command, round(proof["seconds"]), proof["nodes"]
    for file, row in ((RESULTS, (*claim, checked["positions"], size, digest, tables, *cost)), (SHIPPED, claim[2:])):
        kept = [
            each for each in csv.reader(file.read_text(encoding="ascii").splitlines()) if checked["fen"] not in each
        ]
        with open(file, "w", encoding="ascii", newline="") as stream:
            csv.writer(stream, lineterminator="\n").writerows([*kept, row])


if __name__ == "__main__":
    main()
