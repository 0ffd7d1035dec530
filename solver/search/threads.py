"""The threads of a search, and the budget that stops them."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import NamedTuple

from dbgen.kernel.spans import Span
from dbgen.kernel.tuples import by_reference
from dbgen.reading import BlockCache
from solver.book.coverage import Coverage
from solver.book.writing import OpenBook
from solver.evaluation.network import Network
from solver.search.leaves import Oracle
from solver.search.numbers import LOOKUP_FAILED
from solver.search.searcher import NO_LIMIT, Searcher

_POLL_SECONDS = 0.05
# A search can go over old ground without generating a position, so a limit on those bounds its work too.
_MOST_WORK_A_NODE = 16
# So few are over before anyone could want to stop them, and sooner than a thread starts.
_BRIEF_NODES = 10_000


class Budget(NamedTuple):
    deadline: float = math.inf  # by `time.monotonic`
    nodes: int | None = None  # with a limit, what the searchers do does not depend on what the block cache holds
    stop: threading.Event | None = None
    tick: Callable[[], object] = lambda: None  # called now and then

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() >= self.deadline or (self.stop is not None and self.stop.is_set())


class Threads:
    """Each has a searcher of its own."""

    def __init__(self, blocks: BlockCache, coverage: Coverage, book: OpenBook, costs: Network, count: int) -> None:
        self.budget = Budget()
        self._blocks, self._pause, self._readers = blocks, Span.zeros(1), [blocks.borrow_reader() for _ in range(count)]
        oracles = (Oracle.new(reader.lookup, coverage, book, costs) for reader in self._readers)
        self._searchers = [Searcher.new(oracle, self._pause) for oracle in oracles]
        self._pool = ThreadPoolExecutor(count, "crownhead-search")

    def __len__(self) -> int:
        return len(self._searchers)

    @property
    def work(self) -> int:
        return sum(searcher.counters.work for searcher in self._searchers)

    @property
    def positions(self) -> int:
        return sum(searcher.counters.positions for searcher in self._searchers)

    @property
    def block_misses(self) -> int:
        return sum(reader.misses for reader in self._readers)

    @property
    def is_spent(self) -> bool:
        return self.budget.out_of_time or max(self.positions, self.work // _MOST_WORK_A_NODE) >= self._nodes

    @contextmanager
    def unbounded(self, keeps_time: bool = False) -> Iterator[None]:
        """With no limit on the nodes, and perhaps none on the time."""
        budget = self.budget
        self.budget = (budget if keeps_time else Budget())._replace(nodes=budget.nodes and NO_LIMIT)
        try:
            yield
        finally:
            self.budget = budget

    def searcher(self, book: OpenBook, number: int = 0) -> Searcher:
        searcher = self._searchers[number]
        return by_reference(
            searcher._replace(oracle=searcher.oracle._replace(book=book, may_hurry=self.budget.nodes is None))
        )

    def failure(self, number: int = 0) -> BaseException:
        return self._readers[number].failure()

    def run(self, book: OpenBook, job: Callable[[int, Searcher], int]) -> list[int]:
        """On all, each with its number. The first to return pauses the others. LOOKUP_FAILED is raised as its cause."""
        self._pause[0] = False
        share = -((self.positions - self._nodes) // len(self))
        for searcher in self._searchers:
            searcher.counters.most_positions = searcher.counters.positions + share
        is_brief = len(self) == 1 and share <= _BRIEF_NODES
        answers = [job(0, self.searcher(book))] if is_brief else self._watched(book, job)
        if LOOKUP_FAILED in answers:
            raise self.failure(answers.index(LOOKUP_FAILED))
        return answers

    def _watched(self, book: OpenBook, job: Callable[[int, Searcher], int]) -> list[int]:
        futures = [self._pool.submit(job, number, self.searcher(book, number)) for number in range(len(self))]
        try:
            while not wait(futures, _POLL_SECONDS, FIRST_COMPLETED).done and not self.budget.out_of_time:
                self.budget.tick()
        finally:
            self._pause[0] = True
            wait(futures)
        return [future.result() for future in futures]

    def close(self) -> None:
        self._pool.shutdown()
        self._blocks.idle_readers += self._readers
        self._readers = []

    @property
    def _nodes(self) -> int:
        return min(self.budget.nodes or NO_LIMIT, NO_LIMIT)
