"""Joins the generated openings to their published numbers, names and labels.

`labels.csv` lists the whole three-move deck, whose order is tradition, and of the other decks only the ballots that
are barred, proved, or published with another route than the first generated. `proved.csv` repeats the results of
`data/opening_results.csv`, which is not installed. `classics.csv` is numbered by its rows, so add only at its end. See
`data/README.md`.
"""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

from dbgen.rules.board import bits
from solver.ballots.bounds import backed_up
from solver.ballots.openings import CLASSIC, ELEVEN_MAN, PLIES, THREE_MOVE, Opening, distinct, sequences
from solver.position import Move, Position, after
from solver.result import Result
from solver.value import Value

PLAYABLE, BARRED, OUTSIDE = STATUSES = "playable", "barred", "outside"


@dataclass(frozen=True)
class Ballot:
    """One opening of a deck. `str(ballot)` is what `find_ballot` takes, such as `three-move:68`."""

    deck: str
    number: int
    name: str | None
    status: str
    """A published label, not a proof: `playable`, `barred` as lost, or `outside` the deck."""
    start: Position
    """The position before the moves."""
    moves: tuple[Move, ...]
    position: Position
    """The position after them."""
    published_value: Value | None = None
    """Of `position`, where a proof has been published."""
    published_by: str | None = None
    proved: Result | None = None
    """Of `position`, by Crownhead's checked certificates of it or of the openings that follow it."""

    def __str__(self) -> str:
        return f"{self.deck}:{self.number}"

    @property
    def title(self) -> str:
        """With its name, if it has one."""
        return f"{self} {self.name or ''}".strip()

    @property
    def removed(self) -> tuple[int, ...]:
        """The squares that are empty at the start of an eleven-man ballot, Black's first."""
        return _removed(self.start)


def opening_text(opening: Opening | Ballot) -> str:
    """As `find_ballot` reads it after the deck: the emptied squares, if any, and the moves."""
    return " ".join(map(str, (*_removed(opening.start), *opening.moves)))


def _removed(start: Position) -> tuple[int, ...]:
    full = Position.start()
    return tuple(square + 1 for square in bits((full.black | full.white) ^ (start.black | start.white)))


@cache
def ballots_of(deck: str) -> tuple[Ballot, ...]:
    """Every position of the deck's kind, by number."""
    if deck == CLASSIC:
        return tuple(_classic(number, row) for number, row in enumerate(_rows("classics.csv"), 1))
    labels = {int(row["number"]): row for row in _rows("labels.csv") if row["deck"] == deck}
    by_text = {opening_text(opening): opening for opening in sequences(deck)}
    listed = {number: by_text[row["opening"]] for number, row in labels.items() if row["opening"]}
    reached = {opening.position for opening in listed.values()}
    others = [opening for opening in distinct(deck) if opening.position not in reached]
    numbers, rest = range(1, len(listed) + len(others) + 1), iter(others)
    unlabelled = {"status": OUTSIDE if deck == THREE_MOVE else PLAYABLE}
    return tuple(_ballot(deck, n, listed.get(n) or next(rest), labels.get(n, unlabelled)) for n in numbers)


def _classic(number: int, row: dict[str, str]) -> Ballot:
    position, moves = Position.start(), []
    for text in row["moves"].split():
        moves.append(position.parse_move(text))
        position = after(position, moves[-1])
    return _ballot(CLASSIC, number, Opening(Position.start(), tuple(moves), position), row | {"status": PLAYABLE})


def classic_reached(positions: Sequence[Position]) -> Ballot | None:
    """The last named opening that a game passes, by any order of moves."""
    named = {ballot.position: ballot for ballot in ballots_of(CLASSIC)}
    return next((named[position] for position in reversed(positions) if position in named), None)


def _ballot(deck: str, number: int, opening: Opening, label: dict[str, str]) -> Ballot:
    value, _, source = label.get("proof", "").partition(": ")
    proof = Value(value) if value else None, source or None
    result = proved_after(deck, opening.position, len(opening.moves))
    proved = None if result is Result.UNKNOWN else result
    return Ballot(deck, number, label.get("name") or None, label["status"], *opening, *proof, proved)


def proved_after(deck: str, position: Position, plies: int) -> Result:
    """For a position so many plies into a game of the deck, from the table of opening results."""
    left = PLIES[deck if deck == ELEVEN_MAN else THREE_MOVE] - plies
    return backed_up(_proved(), position, left)


def opening_results() -> dict[Position, Result]:
    """Of the positions up to three plies from the start, where anything is proved."""
    levels = [{Position.start()}]
    while len(levels) <= PLIES[THREE_MOVE]:
        levels.append({after(each, move) for each in levels[-1] for move in each.legal_moves()})
    results = {each: proved_after(THREE_MOVE, each, plies) for plies, level in enumerate(levels) for each in level}
    return {position: result for position, result in results.items() if result is not Result.UNKNOWN}


@cache
def proof_entries() -> dict[str, int]:
    """By three-move ballot, what the searches for its published holds added to the book."""
    proved, entries = {str(ballot): ballot.proved for ballot in ballots_of(THREE_MOVE)}, Counter[str]()
    for row in _rows("costs.csv"):
        result, defeat = proved.get(row["ballot"]), Value.LOSS if row["side"] == "white" else Value.WIN
        if result and not result.allows(defeat):
            entries[row["ballot"]] += int(row["entries"])
    return entries


def _rows(name: str) -> Iterator[dict[str, str]]:
    return csv.DictReader(resources.files("solver.ballots").joinpath(name).read_text(encoding="utf-8").splitlines())


@cache
def _proved() -> dict[Position, Result]:
    """Each side's hold may have a row of its own."""
    results: dict[Position, Result] = {}
    for row in _rows("proved.csv"):
        position = Position.from_fen(row["fen"])
        results[position] = results.get(position, Result.UNKNOWN).together(Result(row["result"]))
    return results
