"""The one search behind `prove`, surveys and campaigns: a graph of what is open, and a book of what is proved."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np

from dbgen.errors import CrownheadError
from dbgen.kernel.tuples import by_reference
from dbgen.reading import BlockCache
from solver.book.book import Book
from solver.book.coverage import Coverage
from solver.book.entries import Masks
from solver.book.index import Index
from solver.book.log import Log
from solver.certificate.closure import EntryChecker
from solver.evaluation.network import Network
from solver.evaluation.weights import cost_weights
from solver.memory import SearchShares
from solver.position import Position, in_movers_frame
from solver.probe.database import Database, blocks_of
from solver.search.best_first import add_root, search
from solver.search.estimates import Estimate, estimates_of, priced_nodes
from solver.search.graph import Graph
from solver.search.numbers import HELD
from solver.search.remembering import most_searched, recall
from solver.search.searcher import Searcher
from solver.search.threads import Threads

_LEAST_TURN, _LONGEST_TURN = 4000, 1 << 22
# Of a full graph's capacity. What stays must be expanded again.
_SHARE_KEPT = 1 / 8


class Question(NamedTuple):
    """Does the defender hold?"""

    position: Masks
    defending: bool  # it is the mover

    @classmethod
    def of(cls, position: Position, side: str) -> "Question":
        return cls(in_movers_frame(position), position.black_to_move == (side == "black"))


class Prover:
    """Its book is in memory, unless it is given the `log` of a campaign. Close it to end its threads.

    In place of a log it takes the book of an earlier prover with the same shares.
    """

    def __init__(
        self,
        blocks: BlockCache,
        coverage: Coverage,
        shares: SearchShares,
        threads: int,
        log: Log | Book | None = None,
        costs: Network | None = None,
    ) -> None:
        self.blocks, self.coverage, self.shares = blocks, coverage, shares
        self.graph = by_reference(Graph.new(shares.graph))
        self.book = log if isinstance(log, Book) else Book(log or Log(), shares.book, shares.log, self.graph.capacity)
        self.threads = Threads(blocks, coverage, self.book.open, costs or _cost_network(), threads)
        self.checker = EntryChecker(blocks, coverage, threads)

    @classmethod
    def on(
        cls,
        database: Database,
        max_pieces: int | None,
        shares: SearchShares,
        threads: int,
        log: Log | Book | None = None,
    ) -> Self:
        return cls(blocks_of(database), Coverage.of(blocks_of(database), max_pieces), shares, threads, log)

    @property
    def index(self) -> Index:
        return self.book.index

    @property
    def turn(self) -> int:
        """The expansions of one. It grows with the work done."""
        return min(max(_LEAST_TURN, self.threads.work // 3), _LONGEST_TURN)

    def take_turn(self, question: Question, work: int) -> bool | None:
        """On all threads, for so many expansions or until the budget is spent. Returns whether the defender holds."""
        threads, last = self.threads, self.threads.work + work

        def job(root: int, share: int, number: int, searcher: Searcher) -> int:
            return search(searcher, self.graph, root, 0 if number else len(threads), share)

        while (left := last - threads.work) > work // 8 and not threads.is_spent:
            self._make_room()
            root = add_root(self.graph, *question)
            numbers = min(threads.run(self.book.open, partial(job, root, left // len(threads) + 1)))
            if numbers <= HELD:
                self._make_room()
                return numbers == HELD
        return None

    def answer(self, question: Question) -> bool | None:
        """None only if the budget is spent."""
        while (holds := self.take_turn(question, self.turn)) is None and not self.threads.is_spent:
            pass
        return holds

    def seal(self) -> None:
        """Put what it has proved into the log. Into a file goes only what has passed the checker."""
        book, evictions = self.book, self.book.evictions
        if book.log.path and not self.checker.passing(book.fresh, book.index, book.overflow()).all():
            raise CrownheadError("the search proved something that the checker refuses: verify the tables")
        book.seal()
        if book.evictions > evictions:
            self.restart()

    def add(self, entries: np.ndarray) -> int:
        """These have passed the checker. Returns how many were new."""
        self.seal()
        evictions, added = self.book.evictions, self.book.add(entries)
        if self.book.evictions > evictions:
            self.restart()
        return added

    def confirm(self, claims: np.ndarray) -> int:
        """Add those of these entries that pass the checker. Returns how many do not."""
        self.seal()
        passed, refused = self.checker.confirmed(claims, self.index)
        self.add(passed)
        return len(refused)

    def look_again(self, questions: list[Question]) -> None:
        """At these, which the book may have come to settle."""
        nodes = self.priced(questions)
        nodes["numbers"], nodes["effort"] = np.maximum(nodes["numbers"], HELD + 1), nodes["effort"] + 1
        self.recall(nodes)
        for question in questions:
            self.take_turn(question, 1)

    def restart(self) -> None:
        """Keep only the top of the graph, and no link to what is settled: the book may have lost that."""
        self.graph.restart(most_searched(self.graph, int(self.graph.capacity * _SHARE_KEPT)))

    def recall(self, nodes: np.ndarray) -> None:
        """Take over these numbers, efforts and favours from another graph."""
        if self.graph.is_full or len(nodes) > self.graph.capacity * _SHARE_KEPT / 4:
            self.restart()
        recall(self.graph, nodes, int(self.graph.capacity * _SHARE_KEPT))

    def priced(self, questions: Sequence[tuple[Masks, bool]]) -> np.ndarray:
        """As nodes, for `recall`."""
        return priced_nodes(self.threads, self.book.open, self.graph, questions)

    def estimates(self, questions: list[Question]) -> list[Estimate]:
        return estimates_of(self.threads, self.book.open, self.graph, questions)

    def close(self) -> None:
        self.threads.close()

    def _make_room(self) -> None:
        if self.book.needs_attention:
            self.seal()
        if self.graph.is_full:
            self.restart()
        self.graph.spread()


@cache
def _cost_network() -> Network:
    return Network.of(cost_weights())
