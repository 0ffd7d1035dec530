"""The threads of one attempt, and the budget that stops them."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ALL_COMPLETED, FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import NamedTuple

from dbgen.kernel.spans import Span
from dbgen.reading import BlockCache, Reader
from solver.evaluation.network import Weights
from solver.search.coverage import Coverage
from solver.search.leaves import Oracle
from solver.search.numbers import LOOKUP_FAILED
from solver.search.searcher import NO_LIMIT, Searcher

_POLL_SECONDS = 0.05
# A search can go over old ground without generating a position, so a limit on those bounds its work too.
_MOST_WORK_A_NODE = 16


class Budget(NamedTuple):
    deadline: float  # by `time.monotonic`
    nodes: int | None = None  # with a limit, what the searchers do does not depend on what the block cache holds
    stop: threading.Event | None = None
    overtime: "Budget | None" = None  # a larger one, for certifying what the search has settled


class Threads:
    """Runs jobs, each with a searcher of its own."""

    def __init__(self, blocks: BlockCache, coverage: Coverage, weights: Weights, count: int, budget: Budget) -> None:
        self.tick: Callable[[], None] = lambda: None
        """Called now and then while jobs run."""
        self._budget = budget
        self._pause, self._readers = Span.zeros(1), [Reader(blocks) for _ in range(count)]
        oracles = (Oracle.new(reader.lookup, coverage, weights, budget.nodes is None) for reader in self._readers)
        self.searchers = [Searcher.new(oracle, self._pause) for oracle in oracles]
        self._pool = ThreadPoolExecutor(count)

    @property
    def work(self) -> int:
        return sum(searcher.counters.work for searcher in self.searchers)

    @property
    def positions(self) -> int:
        return sum(searcher.counters.positions for searcher in self.searchers)

    @property
    def block_misses(self) -> int:
        return sum(reader.misses for reader in self._readers)

    @property
    def out_of_time(self) -> bool:
        stop = self._budget.stop
        return time.monotonic() >= self._budget.deadline or (stop is not None and stop.is_set())

    @property
    def is_spent(self) -> bool:
        """Then the search ends. What it has settled is still certified, if there is time."""
        return self.out_of_time or max(self.positions, self.work // _MOST_WORK_A_NODE) >= self._nodes

    @contextmanager
    def overtime(self) -> Iterator[None]:
        budget, self._budget = self._budget, self._budget.overtime or self._budget
        try:
            yield
        finally:
            self._budget = budget

    def run(self, jobs: Sequence[Callable[[Searcher], int]], together: bool = True) -> list[int]:
        """Of jobs that work `together`, the first to return pauses the others. LOOKUP_FAILED is raised as its cause."""
        self._pause[0] = False
        share = -((self.positions - self._nodes) // len(self.searchers))
        for searcher in self.searchers:
            searcher.counters.most_positions = searcher.counters.positions + share
        futures = [self._pool.submit(job, searcher) for job, searcher in zip(jobs, self.searchers, strict=False)]
        try:
            until, most_left = (FIRST_COMPLETED, len(futures) - 1) if together else (ALL_COMPLETED, 0)
            while len(wait(futures, _POLL_SECONDS, until).not_done) > most_left and not self.out_of_time:
                self.tick()
        finally:
            self._pause[0] = True
            wait(futures)
        answers = [future.result() for future in futures]
        if LOOKUP_FAILED in answers:
            raise self._readers[answers.index(LOOKUP_FAILED)].failure()
        return answers

    def close(self) -> None:
        self._pool.shutdown()

    @property
    def _nodes(self) -> int:
        return min(self._budget.nodes or NO_LIMIT, NO_LIMIT)
