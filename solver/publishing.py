"""Checks a certificate or a campaign's book, and records it among the published proofs: `python -m solver.publishing`.

In a checkout, it writes the outline, the rows of `data/opening_results.csv`, and what follows for the ballots.
"""

import argparse
import csv
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from dbgen.cluster.version import describe
from dbgen.errors import InputError
from dbgen.rules.ruleset import Rules
from dbgen.support.machine import thread_count
from dbgen.support.progress import progress_bar
from dbgen.tables import TableKey
from solver.ballots.decks import Ballot, ballots_of
from solver.ballots.openings import GO_AS_YOU_PLEASE, THREE_MOVE, TWO_MOVE
from solver.book.book import Book
from solver.book.entries import entries_from
from solver.book.index import Index
from solver.book.log import Log
from solver.campaign.checking import CheckedBook
from solver.campaign.store import BOOK, is_campaign, load, lock
from solver.certificate.claims import Claim
from solver.certificate.collecting import checked_entries
from solver.certificate.file import Certificate, path_of
from solver.certificate.manifest import MANIFEST, AnyCertificate, open_certificate
from solver.certificate.series import series_of
from solver.certificate.walk import Means
from solver.memory import for_search
from solver.position import Position
from solver.probe.database import Database, blocks_of, open_database
from solver.proved.outline import Outline, entries_of, upper_part
from solver.proved.published import OUTLINES, Published
from solver.result import Result

_ROOT = Path(__file__).parents[1]
_OUTLINES = OUTLINES.relative_to(_ROOT)
# The start position's outline is the opening book. Those of a whole deck must fit the package.
_SHARE_OF_THE_START, _PLIES_OF_THE_START, _SHARE_SHIPPED, _PLIES_SHIPPED = 1 / 1000, 8, 1 / 4000, 4
_SHARE_OF_A_BOOK = 1 / 16_000
_ENTRIES_A_BATCH, _HASHED_AT_ONCE = 1 << 24, 1 << 24
_CHECK = "proof", "positions", "given", "bytes", "sha256", "tables", "checked_by"
_COST = "command", "seconds", "nodes"
_COLUMNS = "ballot", "moves", "fen", "result", "outline", "certificate", *_CHECK, *_COST


def publish(path: Path, database: Database, name: str, cost: dict[str, str], root: Path = _ROOT) -> Outline:
    """`cost` has the command, seconds and nodes that found it. Without them, those that are recorded stay."""
    certificate = open_certificate(path)
    _require_english(certificate.rules)
    with progress_bar(True, "Checking", None, "positions", delay=1) as bar:
        entries = checked_entries(certificate, Means(blocks_of(database), None, thread_count(None)), bar.update)
        is_start = certificate.position == Position.start()
        kept_part = (_SHARE_OF_THE_START, _PLIES_OF_THE_START) if is_start else (_SHARE_SHIPPED, _PLIES_SHIPPED)
        outline = upper_part(certificate.claims, certificate.rules, entries, *kept_part)
    outline.save(root / _OUTLINES / f"{name}.outline")
    results, kept = root / "data" / "opening_results.csv", root / "data" / "openings"
    # What it rests on has passed too, and lies within its outline.
    for earlier in series_of([certificate])[:-1] if isinstance(certificate, Certificate) else ():
        _record(results, earlier.claims, _check_of(path_of(earlier) or path, earlier, kept))
    _record(results, certificate.claims, _check_of(path, certificate, kept) | {"outline": name} | cost)
    _record_ballots(root, outline)
    return outline


def publish_book(directory: Path, database: Database, name: str, cost: dict[str, str], root: Path = _ROOT) -> Outline:
    """What it adds to the other outlines, on which it may rest. This replaces an earlier book of that name.

    If the book has only grown since then, only its new entries are checked.
    """
    _require_english(database.rules)
    results, outlines = root / "data" / "opening_results.csv", root / _OUTLINES
    earlier = [row for row in _read(results) if row["outline"] == name]
    passed = {(int(row["bytes"]), row["sha256"], int(row["given"])) for row in earlier if row["proof"] == "book"}
    size, _, given = max(
        (each for each in passed if _digest_of(directory / BOOK, each[0]) == each[1]), default=(0, "", 0)
    )
    shipped = [Outline.load(path) for path in outlines.glob("*.outline") if path.stem != name]
    others, have = Published(shipped, {}), Index.of(np.concatenate([entries_from([]), *map(entries_of, shipped)]))
    book = CheckedBook(directory, database, progress=True, passed_bytes=size, published=have)
    recorded = {Position.from_fen(row["fen"]): Result(row["result"]) for row in earlier}
    if any(each.together(recorded[position]) != each for position, each in book.results(list(recorded)).items()):
        raise InputError(f"the outline {name} has a result that this book lacks: give another name")
    found = (Claim(*each) for each in book.results(list(_opening_ballots())).items())
    claims = [each for each in found if (known := others.find(each.position).result).together(each.result) != known]
    if not claims:
        raise InputError(f"the book in {directory} adds nothing to what is published about the ballots")
    lacking = (batch[have.would_change(batch)] for batch in book.batches(_ENTRIES_A_BATCH))
    outline = upper_part(claims, Rules.ENGLISH, lacking, _SHARE_OF_A_BOOK, _PLIES_SHIPPED)
    check = _check("book", book.entries, book.log.size, book.coverage.pieces, book.coverage.reach)
    check |= {"given": str(given + book.given), "sha256": _digest_of(directory / BOOK, book.log.size)}
    outline.save(outlines / f"{name}.outline")
    _write(results, _COLUMNS, [row for row in _read(results) if row["outline"] != name])
    _record(results, claims, check | {"outline": name} | cost)
    _record_ballots(root, outline)
    return outline


def take_published(directory: Path, root: Path = _ROOT) -> int:
    """Put the published outlines into a campaign's book, so that a line which meets one ends there.

    Returns how many entries it lacked. Such a book passes only in `publish_book`: `crownhead check` trusts no outline.
    """
    with lock(directory):
        state, earlier = load(directory)
        _require_english(state.rules)
        if earlier:
            raise InputError(f"the campaign in {directory} is of an earlier release, and has no book yet: run it")
        book, paths = Book(Log(directory / BOOK), for_search(None)), (root / _OUTLINES).glob("*.outline")
        return sum(book.add(entries_of(Outline.load(path))) for path in sorted(paths))


def _require_english(rules: Rules) -> None:
    if rules is not Rules.ENGLISH:
        raise InputError("only proofs under the English rules are published")


def _digest_of(path: Path, size: int) -> str:
    """Of so many bytes at its start."""
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        for done in range(0, size, _HASHED_AT_ONCE):
            digest.update(stream.read(min(size - done, _HASHED_AT_ONCE)))
    return digest.hexdigest()


def _check_of(path: Path, certificate: AnyCertificate, kept: Path) -> dict[str, str]:
    keys = [TableKey.parse(name) for name in certificate.tables]
    full = max((key.base or key.slice.pieces for key in keys), default=0)
    partial = max((key.slice.pieces for key in keys), default=0)
    size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    return _check("certificate", certificate.positions, size, full, partial) | {
        "certificate": path.name * (kept / path.name).exists(),
        "sha256": hashlib.sha256((path / MANIFEST if path.is_dir() else path).read_bytes()).hexdigest(),
    }


def _check(proof: str, positions: int, size: int, full: int, partial: int) -> dict[str, str]:
    return {
        "proof": proof,
        "positions": str(positions),
        "given": "0",
        "bytes": str(size),
        "tables": f"--pieces {full}" + f" --partial {partial}" * (partial > full),
        "checked_by": describe(("dbgen", "solver")).partition(" on ")[0],
    }


def _record(path: Path, claims: Iterable[Claim], facts: dict[str, str]) -> None:
    """A row for each claim."""
    rows, ballots = {(row["fen"], row["result"]): row for row in _read(path)}, _opening_ballots()
    for position, result in claims:
        row = rows.setdefault((position.fen, result), {"fen": position.fen, "result": result})
        if ballot := ballots.get(position):
            row |= {"ballot": str(ballot), "moves": " ".join(map(str, ballot.moves))}
        row |= facts
    _write(path, _COLUMNS, rows.values())


def _record_ballots(root: Path, outline: Outline) -> None:
    """A proof also settles the ballots that lie within it."""
    path = root / "solver" / "ballots" / "proved.csv"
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
    parser.add_argument("proofs", type=Path, nargs="+", help="certificates or campaigns; each outline takes that name")
    parser.add_argument("--db", type=Path, required=True, help="the tables")
    parser.add_argument("--cache", default="2G")
    for name in _COST:
        parser.add_argument(f"--{name}", help="of the search that found it")
    arguments = parser.parse_args()
    cost = {name: value for name in _COST if (value := getattr(arguments, name))}
    with open_database(arguments.db, cache=arguments.cache) as database:
        for path in arguments.proofs:
            outline = (publish_book if is_campaign(path) else publish)(path, database, path.stem, cost)
            print(f"{path}: checked; an outline of {outline.positions:,} positions")


if __name__ == "__main__":
    main()
