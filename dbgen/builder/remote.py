"""Runs a plan on a Dask cluster. Tiles pass between workers as working files."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from distributed import Client, secede

from dbgen.builder.budget import Budget, resident_bytes, worker_share
from dbgen.builder.dispatch import Batch, Dispatcher, Station
from dbgen.builder.memory import TileCache
from dbgen.builder.plan import Plan, in_critical_path_order
from dbgen.builder.schedule import ARENA_BYTES
from dbgen.builder.tasks import Kit, StoppedError, TableTask, Task
from dbgen.builder.workspace import Workspace
from dbgen.cluster.fleet import Fleet, Member
from dbgen.cluster.tenancy import Lapsed
from dbgen.index.bands import Tile
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span
from dbgen.progress import note
from dbgen.units import format_size


class Order(NamedTuple):
    tasks: list[Task]  # all tiles, or all tables
    capacity: int
    dropped: list[Tile]


class BuildingTenant:
    """What stays on a worker: its tiles and its threads' scratch."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        # The coordinator says what to drop. The cache evicts by itself only when orders overtake each other.
        self._cache = TileCache(0, lambda tile: 0, backed_by_files=True)
        self._arenas: queue.SimpleQueue[Arena] = queue.SimpleQueue()
        self._stop = Span.zeros(1)
        self._capacities: list[int] = []
        self._lock = threading.Lock()

    def perform(self, order: Order) -> int | Lapsed:
        for tile in order.dropped:
            self._cache.discard(tile)
        with self._granted(order.capacity), self._arena(order.tasks[0]) as arena, suppress(StoppedError):
            kit = Kit(self._workspace, self._cache, arena, self._stop)
            return sum(task.run(kit) for task in order.tasks)
        return Lapsed()

    def stop(self) -> None:
        self._stop[0] = 1

    def close(self) -> None:
        """All that it holds is memory, which goes with it."""

    @contextmanager
    def _granted(self, capacity: int) -> Iterator[None]:
        """A worker's share can shrink, but not under a task that was given more."""
        with self._lock:
            self._capacities.append(capacity)
            self._cache.resize(max(self._capacities))
        try:
            yield
        finally:
            with self._lock:
                self._capacities.remove(capacity)

    @contextmanager
    def _arena(self, task: Task) -> Iterator[Arena]:
        if isinstance(task, TableTask):
            secede()  # joining a table is mostly waiting for the disk, so the thread goes to the next task
            yield Arena(0)
            return
        try:
            arena = self._arenas.get_nowait()
        except queue.Empty:
            arena = Arena(ARENA_BYTES)
        yield arena
        self._arenas.put(arena)


class ClusterRunner:
    """`memory` and `threads`, if given, bound what each worker uses."""

    def __init__(self, fleet: Fleet, workspace: Workspace, memory: int | None, threads: int | None, progress: bool):
        self._fleet, self._workspace, self._progress = fleet, workspace, progress
        self._most_memory, self._most_threads = memory, threads
        self._stations: dict[Member, Station] = {}
        # Tiles are cut to fit the largest worker. The others take the tasks that they have room for.
        self.memory = max(map(self._memory_of, fleet.members.values()))
        self.threads = sum(map(self._threads_of, fleet.members.values()))

    def run(self, budget: Budget, advance: Callable[[int], object]) -> None:
        plan = in_critical_path_order(budget.plan)
        dispatcher, share = Dispatcher(plan), partial(worker_share, resident_bytes(plan), plan.largest_task_bytes)
        members: dict[Station, Member] = {}
        deletions: list[Future[None]] = []
        stalled = False
        with ThreadPoolExecutor(1) as keeper:
            while dispatcher.unfinished:
                if self._follow_fleet(dispatcher, share):
                    members = {station: member for member, station in self._stations.items()}
                for station, batch, dropped in dispatcher.assign():
                    order = Order([plan.tasks[number] for number in batch], station.capacity, dropped)
                    self._fleet.send(members[station], batch, order, priority=-min(batch))
                stalled = self._report_stall(dispatcher, stalled)
                for batch, member, lost, positions in self._fleet.collect():
                    if not lost:
                        advance(positions)
                        spent = dispatcher.finish(self._stations[member], batch)
                        deletions.append(keeper.submit(_delete, self._spent_files(plan, batch, spent)))
                while deletions and deletions[0].done():
                    deletions.pop(0).result()
        for deletion in deletions:
            deletion.result()

    def _follow_fleet(self, dispatcher: Dispatcher, share: Callable[[int, int], tuple[int, int]]) -> bool:
        """Returns whether the workers have changed."""
        present = self._fleet.members.values()
        if list(present) == list(self._stations):
            return False
        for member in self._stations.keys() - present:
            dispatcher.remove(self._stations.pop(member))
        for member in present:
            if member not in self._stations:
                self._stations[member] = Station(0, 0, queues=False)
                dispatcher.add(self._stations[member])
            station = self._stations[member]
            station.threads, station.capacity = share(self._memory_of(member), self._threads_of(member))
            station.queues = station.threads == member.threads
        return True

    def _report_stall(self, dispatcher: Dispatcher, reported: bool) -> bool:
        stalled = not any(station.solving or station.joining for station in self._stations.values())
        if stalled and not reported:
            size = format_size(dispatcher.smallest_ready_bytes)
            note(self._progress, f"Waiting for a worker that has room for a task of {size}.")
        return stalled

    def _spent_files(self, plan: Plan, batch: Batch, tiles: list[Tile]) -> list[Path]:
        tables = [plan.tasks[number] for number in batch if isinstance(plan.tasks[number], TableTask)]
        return [*map(self._workspace.planes, tiles), *(part for task in tables for part in task.reads(self._workspace))]

    def _memory_of(self, member: Member) -> int:
        return member.memory if self._most_memory is None else min(member.memory, self._most_memory)

    def _threads_of(self, member: Member) -> int:
        return min(member.threads, self._most_threads or member.threads)


@contextmanager
def on_cluster(
    client: Client, workspace: Workspace, memory: int | None, threads: int | None, progress: bool
) -> Iterator[ClusterRunner]:
    with Fleet(
        client, workspace.path, partial(BuildingTenant, workspace), packages=("dbgen",), progress=progress
    ) as fleet:
        fleet.check_workers(at_least=1)
        yield ClusterRunner(fleet, workspace, memory, threads, progress)


def _delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
