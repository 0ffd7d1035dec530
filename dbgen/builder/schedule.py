"""Runs a plan on threads, each taking the earliest task that is ready."""

import heapq
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from dbgen.builder.memory import TileCache
from dbgen.builder.plan import Plan
from dbgen.builder.tasks import StoppedError, TableTask, Worker
from dbgen.builder.workspace import Workspace
from dbgen.index.bands import Tile
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span

ARENA_BYTES = 48 << 20


class Schedule:
    def __init__(self, plan: Plan, workspace: Workspace, capacity: int, *, spill: bool) -> None:
        self._plan = plan
        self._workspace = workspace
        self._cache = TileCache(capacity, self._next_use, backed_by_files=spill)
        self._stop = Span.zeros(1)
        self._changed = threading.Condition()
        self._unfinished = len(plan.tasks)
        self._readers = {tile: list(numbers) for tile, numbers in plan.readers.items()}
        self._blockers = [len(earlier) for earlier in plan.waits_for]
        self._ready = [number for number, count in enumerate(self._blockers) if count == 0]
        self._followers: list[list[int]] = [[] for _ in plan.tasks]
        for number, earlier in enumerate(plan.waits_for):
            for blocker in earlier:
                self._followers[blocker].append(number)

    def run(self, threads: int, advance: Callable[[int], object]) -> None:
        """`advance` hears of each task's positions. The first failure, or Ctrl-C, stops all threads."""
        with ThreadPoolExecutor(threads) as pool:
            try:
                futures = [pool.submit(self._work, advance) for _ in range(threads)]
                wait(futures)
            finally:
                self._halt()
        for future in futures:
            future.result()

    def _halt(self) -> None:
        with self._changed:
            self._stop[0] = 1
            self._changed.notify_all()

    def _work(self, advance: Callable[[int], object]) -> None:
        try:
            worker = Worker(self._workspace, self._cache, Arena(ARENA_BYTES), self._stop)
            while (number := self._take()) is not None:
                positions = self._plan.tasks[number].run(worker)
                self._clear_inputs(number)
                with self._changed:
                    advance(positions)
                    self._release_followers(number)
        except StoppedError:
            pass
        except BaseException:
            self._halt()
            raise

    def _take(self) -> int | None:
        with self._changed:
            self._changed.wait_for(lambda: self._ready or not self._unfinished or self._stop[0])
            return heapq.heappop(self._ready) if self._ready and not self._stop[0] else None

    def _release_followers(self, number: int) -> None:
        self._unfinished -= 1
        for follower in self._followers[number]:
            self._blockers[follower] -= 1
            if self._blockers[follower] == 0:
                heapq.heappush(self._ready, follower)
        self._changed.notify_all()

    def _clear_inputs(self, number: int) -> None:
        """Delete what this task was the last to read."""
        task = self._plan.tasks[number]
        if isinstance(task, TableTask):
            for part in task.reads(self._workspace):
                part.unlink(missing_ok=True)
            return
        with self._changed:
            for tile in task.inputs:
                self._readers[tile].remove(number)
            spent = [tile for tile in task.inputs if not self._readers[tile]]
        for tile in spent:
            self._cache.discard(tile)
            self._workspace.planes(tile).unlink(missing_ok=True)

    def _next_use(self, tile: Tile) -> float:
        return min(self._readers[tile][:1], default=float("inf"))
