"""The checker of a book's entries. It looks two plies ahead of each, with the captures played out.

Holds that all pass are a closed set, with the book and the tables. A win rests only on lower ranks wherever play could
come round again. So entries need no order, and all of them are true once all of them pass.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.tuples import by_reference
from dbgen.reading import BlockCache
from solver.book.coverage import Coverage
from solver.book.entries import (
    MOST_RANK,
    WORTH_BITS,
    WORTHS,
    Masks,
    are_positions,
    columns_of,
    is_hold,
    rank_of,
    read_entry,
)
from solver.book.index import Index, hash_of, note_for, warm_all
from solver.certificate.answers import LOOKUP_FAILED, UNSUPPORTED, Adviser, best_attack, defence_cost
from solver.certificate.leaves import Leaves
from solver.certificate.rules import LIST_WORDS, MOST_MOVES, entry, has_capture, list_moves, list_steps

_ENTRIES_A_CALL = 1 << 14
# To all the attacks in one position, with room for those to one more.
_MOST_REPLIES = 2 * MOST_MOVES


class Plies(NamedTuple):
    """One thread's lists of the attacks in a position, and of the quiet replies to them."""

    attacks: Span
    unfinished: Span
    replies: Span
    hashes: Span  # of the replies
    ends: Span  # for each attack, of its replies

    @classmethod
    def new(cls) -> "Plies":
        sizes = LIST_WORDS, LIST_WORDS, 3 * _MOST_REPLIES, _MOST_REPLIES, MOST_MOVES
        return cls(*map(Span.zeros, sizes))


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
            adviser = by_reference(adviser._replace(newer=newer or adviser.newer))
            if not _check(adviser, Plies.new(), Span(some), len(some), Span(passed[first:])):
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


@inline
def _list_replies(adviser: Adviser, plies: Plies, attacks: int) -> None:
    """Most attacks are met by a step into the book, and one trip to memory takes nearly as long as dozens together."""
    end = 0
    for index in range(attacks):
        own, other, kings = child = entry(plies.attacks, index)
        if end <= MOST_MOVES and not has_capture(child):
            end += list_steps(own, other, kings, plies.replies + 3 * end)
        plies.ends[index] = end
    for index in range(end):
        plies.hashes[index] = hash_of(entry(plies.replies, index))
    warm_all(adviser.book, plies.hashes, end)


@inline
def _has_booked_reply(book: Index, plies: Plies, attack: int) -> bool:
    index, end = plies.ends[attack - 1] if attack else 0, plies.ends[attack]
    while index < end and not is_hold(note_for(book, entry(plies.replies, index), plies.hashes[index])):
        index += 1
    return index < end


@inline
def _all_attacks(adviser: Adviser, plies: Plies, position: Masks) -> int:
    """In a hold: 0 if each has an answer, or else the cost of one that has none.

    A block of the tables is read only if nothing else will do.
    """
    mailbox = adviser.lookup.mailbox
    count = list_moves(position, adviser.lookup.crowned_continues, plies.attacks, plies.unfinished)
    _list_replies(adviser, plies, count)
    for index in range(count):
        cost = 0 if _has_booked_reply(adviser.book, plies, index) else UNSUPPORTED
        for is_hasty in (True, False):
            if cost == UNSUPPORTED:
                mailbox.cached_only = is_hasty
                cost = defence_cost(adviser, entry(plies.attacks, index), 0, 0)
        mailbox.cached_only = False
        if cost >= UNSUPPORTED:
            return cost
    return 0


@kernel
def _check(adviser: Adviser, plies: Plies, entries: Span, count: int, passed: Span) -> bool:
    """False if a lookup failed."""
    for number in range(count):
        position, note = read_entry(entries + 2 * number)
        holding = adviser.aim.holding = rank_of(note) == 0
        cost = _all_attacks(adviser, plies, position) if holding else best_attack(adviser, position, rank_of(note))[0]
        if cost == LOOKUP_FAILED:
            return False
        passed[number] = cost < UNSUPPORTED
    return True
