"""Draws a checked certificate from a campaign's book, in one file or in parts."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from dbgen.errors import InputError
from dbgen.support.machine import thread_count
from dbgen.support.progress import note, progress_bar
from solver.book.book import memory_for
from solver.book.log import Log
from solver.campaign.earlier import Earlier
from solver.campaign.state import State
from solver.campaign.store import BOOK
from solver.campaign.upgrading import fill_book
from solver.certificate.assembly import PART_POSITIONS, save_in_parts
from solver.certificate.claims import GOALS, Claim, prover_of
from solver.certificate.file import Certificate
from solver.certificate.manifest import CertificateInParts
from solver.certificate.series import series_of
from solver.errors import CampaignError
from solver.memory import SearchShares, for_search
from solver.position import Position
from solver.probe.database import Database
from solver.proved.finding import RESULTS
from solver.proved.lookup import BookLookup
from solver.questions import SIDES
from solver.result import Result
from solver.search.certifying import Certifier, LostWinError, OutOfTimeError
from solver.search.prover import Prover, Question
from solver.search.threads import Budget

Made = TypeVar("Made")

# To prove again what the book has lost: this share of the campaign's time, and at least so many seconds.
_PATIENCE_SHARE, _LEAST_PATIENCE = 2.0, 60.0


class Export:
    """What the book has lost is proved again, in `seconds` for each part. The campaign is only read."""

    def __init__(
        self,
        campaign: tuple[Path, State, Earlier | None],
        database: Database,
        seconds: float | None,
        memory: int | None,
        progress: bool,
    ) -> None:
        (self._directory, self._state, self._earlier), self._database = campaign, database
        self._patience = seconds or max(_PATIENCE_SHARE * self._state.totals.seconds, _LEAST_PATIENCE)
        book_needs = None if self._earlier else memory_for(Log(self._directory / BOOK))
        self._shares, self._progress = SearchShares.for_an_export(for_search(memory), None, book_needs), progress

    def whole(self, positions: Sequence[Position], after: Sequence[Certificate] = ()) -> Certificate:
        series = series_of(after)
        return self._make(positions, lambda certifier, claims: certifier.certificate(claims, series))

    def in_parts(self, position: Position, directory: Path, size: int | None) -> CertificateInParts:
        if size is not None and size < 1:
            raise InputError(f"a part must have room for some positions, not {size}")

        def save(certifier: Certifier, claims: list[Claim]) -> CertificateInParts:
            parts = certifier.parts(claims[0], size or min(PART_POSITIONS, self._shares.certificate // 100))
            return save_in_parts(directory, *claims[0], parts, self._database, progress=self._progress)

        return self._make([position], save)

    def _make(self, positions: Sequence[Position], write: Callable[[Certifier, list[Claim]], Made]) -> Made:
        with progress_bar(self._progress, "Exporting", None, "positions", delay=1) as bar:
            try:
                with closing(self._prover(Log(base=None if self._earlier else Log(self._directory / BOOK)))) as prover:
                    if self._earlier:
                        fill_book(prover.add, self._state.top, self._earlier, prover.blocks)
                    claims = [self._claim(position, prover) for position in positions]
                    try:
                        return write(Certifier(prover, bar.update, self._patience), claims)
                    except LostWinError:
                        note(self._progress, "The book has lost a part of a win, which must be proved again whole.")
                with closing(self._prover(None)) as prover:
                    self._prove_again(claims, prover)
                    return write(Certifier(prover, bar.update, self._patience), claims)
            except (OutOfTimeError, LostWinError):
                lost = f"a part of the proof was dropped or lost, and {self._patience:g} s did not prove it again"
                raise CampaignError(
                    f"{lost}: allow more time or memory, and the tables that it was proved with"
                ) from None

    def _prover(self, log: Log | None) -> Prover:
        return Prover.on(self._database, self._state.table_pieces, self._shares, thread_count(None), log)

    def _claim(self, position: Position, prover: Prover) -> Claim:
        findings = (
            self._state.top.find(position),
            BookLookup(prover.blocks, prover.coverage, prover.index).find(position),
        )
        result = RESULTS[max(each.own.proved for each in findings), max(each.other.proved for each in findings)]
        if result is Result.UNKNOWN:
            raise InputError(f"nothing is proved about {position} yet")
        return Claim(position, result)

    def _prove_again(self, claims: list[Claim], prover: Prover) -> None:
        for position, result in claims:
            for goal in GOALS[result]:
                side = SIDES[SIDES.index(prover_of(position, goal)) ^ (not goal.holding)]
                prover.threads.budget = Budget(time.monotonic() + self._patience)
                if prover.answer(Question.of(position, side)) is not goal.holding:
                    raise OutOfTimeError
        prover.threads.budget = Budget()
