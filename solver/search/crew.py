"""The threads of one proof, and the budget that stops them."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ALL_COMPLETED, FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeVar

from dbgen.kernel.spans import Span
from dbgen.store.reader import BlockCache, Reader
from solver.search.coverage import Coverage
from solver.search.leaves import Oracle
from solver.search.searcher import NO_LIMIT, Searcher
from solver.search.weights import cost_weights

Answer = TypeVar("Answer")

_POLL_SECONDS = 0.05
# A search can go over old ground without generating a position, so a limit on those bounds its visits too.
_MOST_VISITS_A_NODE = 64


class Crew:
    """Runs jobs, each with a searcher of its own. Kernels return soon after `pause[0]` is set.

    With a limit on the `nodes`, what the searchers do does not depend on what the block cache holds.
    """

    def __init__(
        self, blocks: BlockCache, coverage: Coverage, threads: int, tick: Callable[[], None], nodes: int | None = None
    ) -> None:
        self.pause, self._nodes = Span.zeros(1), NO_LIMIT if nodes is None else min(nodes, NO_LIMIT)
        self.readers = [Reader(blocks) for _ in range(threads)]
        weights = cost_weights(coverage.partial_pieces > 0)
        oracles = (Oracle.new(reader.lookup, coverage, weights, may_guess=nodes is None) for reader in self.readers)
        self.searchers = [Searcher.new(oracle) for oracle in oracles]
        self._tick = tick
        self._pool = ThreadPoolExecutor(threads)
        self._deadline = float("inf")
        self._stop = threading.Event()

    def work_until(self, deadline: float, stop: threading.Event | None) -> None:
        self._deadline, self._stop = deadline, stop or threading.Event()

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() >= self._deadline or self._stop.is_set()

    @property
    def is_spent(self) -> bool:
        """Then the search ends. What it has settled is still certified, if there is time."""
        visits = self.count("visits") + self.count("growth")
        return self.out_of_time or max(self.count("positions"), visits // _MOST_VISITS_A_NODE) >= self._nodes

    def count(self, counter: str) -> int:
        return sum(getattr(searcher.counters, counter) for searcher in self.searchers)

    def run(self, jobs: Sequence[Callable[[Searcher], Answer]], together: bool = True) -> list[Answer]:
        """Of jobs that work `together`, the first to return pauses the others."""
        self.pause[0] = False
        share = -((self.count("positions") - self._nodes) // len(self.searchers))
        for searcher in self.searchers:
            searcher.counters.most_positions = searcher.counters.positions + share
        futures = [self._pool.submit(job, searcher) for job, searcher in zip(jobs, self.searchers, strict=False)]
        try:
            until, most_left = (FIRST_COMPLETED, len(futures) - 1) if together else (ALL_COMPLETED, 0)
            while len(wait(futures, _POLL_SECONDS, until).not_done) > most_left and not self.out_of_time:
                self._tick()
        finally:
            self.pause[0] = True
            wait(futures)
        for reader, searcher in zip(self.readers, self.searchers, strict=True):
            if searcher.oracle.failed[0]:
                raise reader.failure()
        return [future.result() for future in futures]

    def close(self) -> None:
        self._pool.shutdown()
