"""The threads of one proof, and the clock that stops them."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ALL_COMPLETED, FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeVar

from dbgen.kernel.spans import Span
from dbgen.store.reader import BlockCache, Reader
from solver.search.leaves import Oracle
from solver.search.searcher import Searcher
from solver.search.weights import cost_weights

Answer = TypeVar("Answer")

_POLL_SECONDS = 0.05


class Crew:
    """Runs jobs, each with a searcher of its own. Kernels return soon after `pause[0]` is set."""

    def __init__(self, blocks: BlockCache, table_pieces: int, threads: int, tick: Callable[[], None]) -> None:
        self.pause = Span.zeros(1)
        self.readers = [Reader(blocks) for _ in range(threads)]
        oracles = (Oracle.new(reader.lookup, table_pieces, cost_weights()) for reader in self.readers)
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

    def count(self, counter: int) -> int:
        return sum(searcher.counters[counter] for searcher in self.searchers)

    def run(self, jobs: Sequence[Callable[[Searcher], Answer]], together: bool = True) -> list[Answer]:
        """Of jobs that work `together`, the first to return pauses the others."""
        self.pause[0] = False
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
