"""Checks a campaign's whole book from its file, with no search. It needs far less time and memory than an export."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dbgen.errors import InputError, MissingTableError, ResourceError
from dbgen.support.machine import free_memory, thread_count
from dbgen.support.progress import progress_bar
from dbgen.support.units import format_size
from solver.book.book import Book, memory_for
from solver.book.coverage import Coverage
from solver.book.entries import columns_of
from solver.book.index import Index
from solver.book.log import Log
from solver.campaign.store import BOOK, load
from solver.certificate.closure import EntryChecker, are_well_formed
from solver.errors import CertificateError
from solver.position import Position
from solver.probe.database import Database, blocks_of
from solver.proved.lookup import BookLookup
from solver.result import Result

# Beside the index: the frames that are being read, and then for each entry of a batch while it is sorted.
_LEAST_SPARE, _BYTES_TO_SORT_AN_ENTRY = 16 << 20, 48
_MOST_SORTED, _ENTRIES_A_STEP = 1 << 27, 1 << 20


class CheckedBook:
    """It is made only if every entry passes. The campaign may be running: this is its book as it then stood."""

    def __init__(
        self,
        directory: Path,
        database: Database,
        threads: int | None = None,
        memory: int | None = None,
        progress: bool = False,
        passed_bytes: int = 0,
        published: Index | None = None,
    ) -> None:
        """The first `passed_bytes` of the file have passed before, on their own, and so are only read.

        The `published` entries have passed in other proofs, so the book may have them without what they rest on.
        """
        self.given = 0
        """The entries after `passed_bytes` that are true only because they are published."""
        self._state, earlier = load(directory)
        if earlier:
            raise InputError(f"the campaign in {directory} is of an earlier release, and has no book yet: export it")
        self.log, self._blocks = Log(directory / BOOK), blocks_of(database)
        self.coverage = Coverage.of(self._blocks, self._state.table_pieces)
        needed, memory = memory_for(self.log) + _LEAST_SPARE, free_memory() // 2 if memory is None else memory
        if needed > max(memory, _LEAST_SPARE * 2):
            raise ResourceError(f"to check {self.log.path} needs at least {format_size(needed)} of memory for its book")
        self._book = Book(self.log, needed)
        self._require_whole()
        checker = EntryChecker(self._blocks, self.coverage, thread_count(threads))
        total = sum(int(frame.counts[0].sum()) for frame in self.log.frames if frame.start > passed_bytes)
        with progress_bar(progress, "Checking", total, "entries", delay=1) as bar:
            for batch in self.batches(min((memory - needed) // _BYTES_TO_SORT_AN_ENTRY, _MOST_SORTED), passed_bytes):
                for entries in _in_the_order_of_the_tables(batch):
                    if not are_well_formed(entries).all():
                        raise CertificateError(f"{self.log.path} has an entry that is no position")
                    unsupported = entries[~checker.passing(entries, self._book.index)]
                    if len(unsupported) and not (published and published.agrees(unsupported).all()):
                        raise self._unsupported()
                    self.given += len(unsupported)
                    bar.update(len(entries))
                del batch

    @property
    def entries(self) -> int:
        return self._book.entries

    def batches(self, size: int, passed_bytes: int = 0) -> Iterator[np.ndarray]:
        """Of whole frames, each batch but the last with at least so many entries."""
        waiting, frames = list[np.ndarray](), [frame for frame in self.log.frames if frame.start > passed_bytes]
        for frame in frames:
            if (entries := self.log.read(frame)) is None:
                raise CertificateError(f"{self.log.path} was changed while it was checked")
            waiting.append(entries)
            if sum(map(len, waiting)) >= size or frame is frames[-1]:
                waiting = [np.concatenate(waiting)]
                yield waiting.pop()

    def results(self, positions: Sequence[Position]) -> dict[Position, Result]:
        """What it proves of these. Raises CertificateError if the campaign says more of one."""
        findings = BookLookup(self._blocks, self.coverage, self._book.index).find_all(positions) if positions else []
        for position, finding in zip(positions, findings, strict=True):
            said = self._state.top.find(position)
            if said.own.proved > finding.own.proved or said.other.proved > finding.other.proved:
                raise self._unsupported(f"does not show that {position} is {said.result}, as the campaign says")
        return {position: finding.result for position, finding in zip(positions, findings, strict=True)}

    def _require_whole(self) -> None:
        if self.log.damaged_bytes:
            raise CertificateError(f"{self.log.path} is damaged: {self.log.damaged_bytes:,} bytes fail their checksums")
        if self._book.evictions:
            raise CertificateError(f"{self.log.path} does not have the entries that its headers count")

    def _unsupported(self, fault: str = "has an entry that does not follow from the rest") -> Exception:
        if self.coverage.reach < (pieces := self._state.table_pieces):
            reach = self.coverage.reach
            return MissingTableError(
                f"{self.log.path} rests on tables of up to {pieces} pieces, and these have {reach}"
            )
        causes = (
            "It is false, or rests on tables that are not here, or has dropped a part, which `export` can find again"
        )
        return CertificateError(f"{self.log.path} {fault}. {causes}")


def _in_the_order_of_the_tables(entries: np.ndarray) -> Iterator[np.ndarray]:
    """A step at a time. Those with the same men lead to the same blocks, and to the same entries."""
    keys = np.empty(len(entries), np.uint64)
    steps = [slice(first, first + _ENTRIES_A_STEP) for first in range(0, len(entries), _ENTRIES_A_STEP)]
    for step in steps:
        own, other, kings = columns_of(entries[step]).T[:3].astype(np.uint64)
        material = (np.bitwise_count(own) * 16 + np.bitwise_count(other)).astype(np.uint64)
        keys[step] = (material << 56) | ((other & ~kings) << 24) | (own & ~kings)
    order = np.argsort(keys)
    return (entries.take(order[step], axis=0) for step in steps)
