"""The checker of a book's entries. It looks two plies ahead of each, with the captures played out.

Holds that all pass are a closed set, with the book and the tables. A win rests only on lower ranks wherever play could
come round again. So entries need no order, and all of them are true once all of them pass.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.tuples import by_reference
from dbgen.reading import BlockCache
from solver.book.coverage import Coverage
from solver.book.entries import MOST_RANK, WORTH_BITS, WORTHS, are_positions, columns_of, rank_of, read_entry
from solver.book.index import Index
from solver.certificate.answers import LOOKUP_FAILED, UNSUPPORTED, Adviser, all_attacks, best_attack
from solver.certificate.leaves import Leaves

_ENTRIES_A_CALL = 1 << 14


class EntryChecker:
    def __init__(self, blocks: BlockCache, coverage: Coverage, threads: int) -> None:
        self._blocks, self._leaves, self._threads = blocks, Leaves.of(coverage), threads

    def passing(self, entries: np.ndarray, book: Index, newer: Index | None = None) -> np.ndarray:
        """A mask of those that rest on the tables and on what these indices have."""
        passed = np.zeros(len(entries), np.uint8)

        def check(first: int) -> None:
            reader, some = self._blocks.reader(), entries[first : first + _ENTRIES_A_CALL]
            adviser = Adviser.new(reader.lookup, self._leaves, book)
            adviser.aim.enough = UNSUPPORTED - 1
            if not _check(
                by_reference(adviser._replace(newer=newer or adviser.newer)),
                Span(some),
                len(some),
                Span(passed[first:]),
            ):
                raise reader.failure()

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(check, range(0, len(entries), _ENTRIES_A_CALL)))
        return passed != 0

    def confirmed(self, claims: np.ndarray, book: Index) -> tuple[np.ndarray, np.ndarray]:
        """Of entries from anywhere that would add to the book: the most that pass together, and the rest."""
        is_sound = are_well_formed(claims)
        refused, claims = [claims[~is_sound]], claims[is_sound]
        claims = claims[book.would_change(claims)]
        while not (passed := self.passing(claims, book, Index.of(claims))).all():
            refused, claims = [*refused, claims[~passed]], claims[passed]
        return claims, np.concatenate(refused)


def are_well_formed(entries: np.ndarray) -> np.ndarray:
    own, other, kings, notes = columns_of(entries).T
    return are_positions(own, other, kings) & (notes % WORTHS > 0) & ((notes >> WORTH_BITS) <= MOST_RANK)


@kernel
def _check(adviser: Adviser, entries: Span, count: int, passed: Span) -> bool:
    """False if a lookup failed."""
    for number in range(count):
        position, note = read_entry(entries + 2 * number)
        holding = adviser.aim.holding = adviser.lookup.mailbox.cached_only = rank_of(note) == 0
        cost = all_attacks(adviser, position) if holding else best_attack(adviser, position, rank_of(note))[0]
        adviser.lookup.mailbox.cached_only = False
        if cost == LOOKUP_FAILED:
            return False
        passed[number] = cost < UNSUPPORTED
    return True
