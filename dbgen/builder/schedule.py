"""Runs a plan on threads, each taking the earliest tile task that is ready.

Joining a table and deleting files are mostly waiting for the disk, so a thread of their own does them.
"""

import heapq
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

from dbgen.builder.frontier import Frontier
from dbgen.builder.memory import TileCache
from dbgen.builder.plan import Plan
from dbgen.builder.tasks import Kit, StoppedError, TableTask, TileTask
from dbgen.builder.workspace import Workspace
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span

ARENA_BYTES = 48 << 20


class Schedule:
    def __init__(self, plan: Plan, workspace: Workspace, capacity: int, *, spill: bool) -> None:
        self._plan = plan
        self._workspace = workspace
        self._frontier = Frontier(plan)
        self._cache = TileCache(capacity, self._frontier.next_use, backed_by_files=spill)
        self._stop = Span.zeros(1)
        self._changed = threading.Condition()
        self._unfinished = sum(isinstance(task, TileTask) for task in plan.tasks)
        self._chores: queue.SimpleQueue[TableTask | Path | None] = queue.SimpleQueue()
        self._ready: list[int] = []
        for number in self._frontier.first:
            self._release(number)

    def run(self, threads: int, advance: Callable[[int], object]) -> None:
        """`advance` hears of each task's positions. The first failure, or Ctrl-C, stops all threads."""
        with ThreadPoolExecutor(threads + 1) as pool:
            try:
                solvers = [pool.submit(self._guarded, partial(self._solve, advance)) for _ in range(threads)]
                keeper = pool.submit(self._guarded, self._do_chores)
                wait(solvers)
                self._chores.put(None)
                wait([keeper])
            finally:
                self._halt()
        for future in (*solvers, keeper):
            future.result()

    def _halt(self) -> None:
        with self._changed:
            self._stop[0] = 1
            self._chores.put(None)
            self._changed.notify_all()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except StoppedError:
            pass
        except BaseException:
            self._halt()
            raise

    def _solve(self, advance: Callable[[int], object]) -> None:
        kit = Kit(self._workspace, self._cache, Arena(ARENA_BYTES), self._stop)
        while (number := self._take()) is not None:
            task = self._plan.tasks[number]
            assert isinstance(task, TileTask)
            positions = task.run(kit)
            self._clear_inputs(number)
            with self._changed:
                advance(positions)
                self._release_followers(number)

    def _do_chores(self) -> None:
        kit = Kit(self._workspace, self._cache, Arena(0), self._stop)
        while (chore := self._chores.get()) is not None:
            kit.check()
            if isinstance(chore, TableTask):
                chore.run(kit)
            for spent in chore.reads(self._workspace) if isinstance(chore, TableTask) else [chore]:
                spent.unlink(missing_ok=True)

    def _take(self) -> int | None:
        with self._changed:
            self._changed.wait_for(lambda: self._ready or not self._unfinished or self._stop[0])
            return heapq.heappop(self._ready) if self._ready and not self._stop[0] else None

    def _release(self, number: int) -> None:
        task = self._plan.tasks[number]
        if isinstance(task, TableTask):
            self._chores.put(task)
        else:
            heapq.heappush(self._ready, number)

    def _release_followers(self, number: int) -> None:
        self._unfinished -= 1
        for follower in self._frontier.release_followers(number):
            self._release(follower)
        self._changed.notify_all()

    def _clear_inputs(self, number: int) -> None:
        """Drop what this task was the last to read."""
        with self._changed:
            spent = self._frontier.release_inputs(number)
        for tile in spent:
            self._cache.discard(tile)
            if self._cache.backed_by_files:
                self._chores.put(self._workspace.planes(tile))
