"""Checks a certificate and records it among the published proofs, in a checkout: `python -m solver.publishing`.

It writes the outline, the rows of `data/opening_results.csv`, and what follows for the ballots.
"""

import argparse
import csv
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from dbgen.cluster.version import describe
from dbgen.errors import InputError
from dbgen.rules.ruleset import Rules
from dbgen.support.machine import thread_count
from dbgen.support.progress import progress_bar
from dbgen.tables import TableKey
from solver.ballots.decks import Ballot, ballots_of
from solver.ballots.openings import GO_AS_YOU_PLEASE, THREE_MOVE, TWO_MOVE
from solver.certificate.collecting import checked_entries
from solver.certificate.file import Certificate, path_of
from solver.certificate.manifest import MANIFEST, AnyCertificate, open_certificate
from solver.certificate.series import series_of
from solver.certificate.walk import Means
from solver.position import Position
from solver.probe.database import Database, blocks_of, open_database
from solver.proved.outline import Outline, upper_part
from solver.proved.published import OUTLINES, Published
from solver.result import Result

_ROOT = Path(__file__).parents[1]
# The start position's outline is the opening book. Those of a whole deck must fit the package.
_SHARE_OF_THE_START, _PLIES_OF_THE_START, _SHARE_SHIPPED, _PLIES_SHIPPED = 1 / 1000, 8, 1 / 4000, 4
_CHECK = "positions", "bytes", "sha256", "tables", "checked_by"
_COST = "command", "seconds", "nodes"
_COLUMNS = "ballot", "moves", "fen", "result", "outline", "certificate", *_CHECK, *_COST


def publish(path: Path, database: Database, name: str, cost: dict[str, str], root: Path = _ROOT) -> Outline:
    """`cost` has the command, seconds and nodes that found it. Without them, those that are recorded stay."""
    certificate = open_certificate(path)
    if certificate.rules is not Rules.ENGLISH:
        raise InputError("only proofs under the English rules are published")
    with progress_bar(True, "Checking", None, "positions", delay=1) as bar:
        entries = checked_entries(certificate, Means(blocks_of(database), None, thread_count(None)), bar.update)
        is_start = certificate.position == Position.start()
        kept_part = (_SHARE_OF_THE_START, _PLIES_OF_THE_START) if is_start else (_SHARE_SHIPPED, _PLIES_SHIPPED)
        outline = upper_part(certificate.claims, certificate.rules, entries, *kept_part)
    outline.save(root / OUTLINES.relative_to(_ROOT) / f"{name}.outline")
    results, kept = root / "data" / "opening_results.csv", root / "data" / "openings"
    # What it rests on has passed too, and lies within its outline.
    for earlier in series_of([certificate])[:-1] if isinstance(certificate, Certificate) else ():
        _record(results, earlier, _check_of(path_of(earlier) or path, earlier, kept))
    _record(results, certificate, _check_of(path, certificate, kept) | {"outline": name} | cost)
    _record_ballots(root / "solver" / "ballots" / "proved.csv", outline)
    return outline


def _check_of(path: Path, certificate: AnyCertificate, kept: Path) -> dict[str, str]:
    keys = [TableKey.parse(name) for name in certificate.tables]
    full = max((key.base or key.slice.pieces for key in keys), default=0)
    partial = max((key.slice.pieces for key in keys), default=0)
    return {
        "certificate": path.name * (kept / path.name).exists(),
        "positions": str(certificate.positions),
        "bytes": str(sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))),
        "sha256": hashlib.sha256((path / MANIFEST if path.is_dir() else path).read_bytes()).hexdigest(),
        "tables": f"--pieces {full}" + f" --partial {partial}" * (partial > full),
        "checked_by": describe(("dbgen", "solver")).partition(" on ")[0],
    }


def _record(path: Path, certificate: AnyCertificate, facts: dict[str, str]) -> None:
    """A row for each claim."""
    rows, ballots = {(row["fen"], row["result"]): row for row in _read(path)}, _opening_ballots()
    for position, result in certificate.claims:
        row = rows.setdefault((position.fen, result), {"fen": position.fen, "result": result})
        if ballot := ballots.get(position):
            row |= {"ballot": str(ballot), "moves": " ".join(map(str, ballot.moves))}
        row |= facts
    _write(path, _COLUMNS, rows.values())


def _record_ballots(path: Path, outline: Outline) -> None:
    """A proof also settles the ballots that lie within it."""
    results, source = {row["fen"]: Result(row["result"]) for row in _read(path)}, Published([outline], {})
    for position in _opening_ballots():
        before = results.get(position.fen, Result.UNKNOWN)
        results[position.fen] = before.together(source.find(position).result)
    known = ({"fen": fen, "result": result.value} for fen, result in results.items() if result is not Result.UNKNOWN)
    _write(path, ["fen", "result"], known)


def _opening_ballots() -> dict[Position, Ballot]:
    return {each.position: each for deck in (GO_AS_YOU_PLEASE, TWO_MOVE, THREE_MOVE) for each in ballots_of(deck)}


def _read(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="ascii").splitlines()))


def _write(path: Path, columns: Sequence[str], rows: Iterable[dict[str, str]]) -> None:
    with path.open("w", encoding="ascii", newline="") as stream:
        writer = csv.DictWriter(stream, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("certificates", type=Path, nargs="+", help="each outline takes its file's name")
    parser.add_argument("--db", type=Path, required=True, help="the tables")
    parser.add_argument("--cache", default="2G")
    for name in _COST:
        parser.add_argument(f"--{name}", help="of the search that found it")
    arguments = parser.parse_args()
    cost = {name: value for name in _COST if (value := getattr(arguments, name))}
    with open_database(arguments.db, cache=arguments.cache) as database:
        for path in arguments.certificates:
            print(f"{path}: checked; an outline of {publish(path, database, path.stem, cost).positions:,} positions")


if __name__ == "__main__":
    main()
