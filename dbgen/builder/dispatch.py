"""Decides which worker of a cluster runs which task, and what it keeps in memory. It knows nothing of Dask."""

from abc import ABC, abstractmethod
from bisect import insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import NamedTuple

from dbgen.builder.frontier import Frontier
from dbgen.builder.plan import Plan
from dbgen.builder.tasks import TableTask, TileTask
from dbgen.index.bands import Tile

# A task may pass those up to so many places before it, on a worker that has more of its inputs.
_WINDOW = 32
# Each message costs Dask some 10 ms in all, so tasks go in batches of up to so many bytes of tiles: half a second.
_BATCH_BYTES = 48 << 20
# Finding what to evict takes a sort, so it makes room for many tasks at once.
SHARE_LEFT_BY_EVICTION = 0.9

Batch = tuple[int, ...]  # tasks that one thread runs in turn


@dataclass(eq=False)
class Station:
    """The coordinator's picture of a worker. Tiles go by number here, which is several times quicker."""

    threads: int
    capacity: int
    queues: bool  # it may be sent one batch more than it has threads, which hides the wait for the next
    solving: set[Batch] = field(default_factory=set)
    joining: Batch = ()  # tables, which are mostly waiting for the disk, and take no thread
    cached: set[int] = field(default_factory=set)
    cached_bytes: int = 0
    pins: dict[int, int] = field(default_factory=dict)  # how many of its tasks read or will leave a cached tile
    pinned_bytes: int = 0
    scratch_bytes: int = 0
    dropped: list[int] = field(default_factory=list)  # since it was last sent a task


class Assignment(NamedTuple):
    station: Station
    batch: Batch
    dropped: list[Tile]  # for the worker to forget first


class Policy(ABC):
    """Hands out the earliest tasks that are ready, each to a worker that has room. A subclass keeps track of tiles."""

    def __init__(self, work: list[int], peaks: list[int], is_table: list[bool], first: Iterable[int]) -> None:
        self.unfinished = len(work)
        self._work, self._peaks, self._is_table = work, peaks, is_table
        self._stations: dict[Station, None] = {}  # the one that finished a task last comes last
        self._ready_tiles: list[int] = []
        self._ready_tables: list[int] = []
        for number in first:
            self._make_ready(number)

    @property
    def smallest_ready_bytes(self) -> int:
        return min(self._peaks[number] for number in self._ready_tiles + self._ready_tables)

    def add(self, station: Station) -> None:
        self._stations[station] = None

    def hand_out(self) -> Iterator[tuple[Station, Batch]]:
        """All that can start now. Idle workers go first, and of those the last to finish, whose tiles are freshest."""
        stations = list(reversed(self._stations))
        awaited: set[int] = set()
        while self._ready_tiles and (stations := [station for station in stations if self._is_open(station)]):
            for station in sorted(stations, key=lambda each: len(each.solving) / each.threads):
                if self._is_open(station) and (batch := self._take_tiles(station, awaited)):
                    station.solving.add(batch)
                    yield station, batch
                else:
                    stations.remove(station)
                if not self._ready_tiles:
                    break
        for station in reversed(self._stations) if self._ready_tables else ():
            if not station.joining and (batch := self._take_tables(station)):
                station.joining = batch
                yield station, batch

    def _take_tiles(self, station: Station, awaited: set[int]) -> Batch:
        """No more than its share of those that are ready."""
        share = len(self._ready_tiles) // (len(self._stations) * station.threads)
        batch: list[int] = []
        room = _BATCH_BYTES
        while room > 0 and len(batch) < max(share, 1) and (number := self._choose(station, awaited)) is not None:
            room -= self._work[number]
            if room < 0 and batch:
                break
            self._ready_tiles.remove(number)
            self._book(station, number)
            batch.append(number)
        return tuple(batch)

    def _take_tables(self, station: Station) -> Batch:
        batch: list[int] = []
        room = _BATCH_BYTES
        for number in list(self._ready_tables):
            if (self._peaks[number] <= room or not batch) and self._fits_now(station, number):
                room -= self._peaks[number]
                self._ready_tables.remove(number)
                self._book(station, number)
                batch.append(number)
        return tuple(batch)

    def _is_open(self, station: Station) -> bool:
        """A task that waits on one worker cannot go to the next that falls idle, so none waits if tasks are few."""
        plenty = len(self._ready_tiles) >= len(self._stations)
        return len(station.solving) < station.threads + (station.queues and plenty)

    def _choose(self, station: Station, awaited: set[int]) -> int | None:
        choices: list[int] = []
        for number in self._ready_tiles:
            if choices and number >= choices[0] + _WINDOW:
                break
            if self._peaks[number] > station.capacity:
                continue
            if self._fits_now(station, number):
                choices.append(number)
            elif not choices and number not in awaited:
                # Small tasks would keep a large one out for ever, so one worker lets its memory empty for it.
                awaited.add(number)
                return None
        return min(choices, key=lambda number: self._bytes_to_read(station, number), default=None)

    def _close(self, station: Station, batch: Batch) -> None:
        self.unfinished -= len(batch)
        self._stations[station] = self._stations.pop(station)
        station.solving.discard(batch)
        station.joining = () if station.joining == batch else station.joining

    def _make_ready(self, number: int) -> None:
        insort(self._ready_tables if self._is_table[number] else self._ready_tiles, number)

    @abstractmethod
    def _bytes_to_read(self, station: Station, number: int) -> int: ...

    @abstractmethod
    def _fits_now(self, station: Station, number: int) -> bool: ...

    @abstractmethod
    def _book(self, station: Station, number: int) -> None: ...


class Dispatcher(Policy):
    """Follows the policy through a plan, and says which tiles a worker is to forget and which are spent."""

    def __init__(self, plan: Plan) -> None:
        self._frontier = Frontier(plan)
        super().__init__(
            [task.work for task in plan.tasks],
            [task.peak_bytes for task in plan.tasks],
            [isinstance(task, TableTask) for task in plan.tasks],
            self._frontier.first,
        )
        self._named = list(plan.readers)
        self._numbers = {tile: number for number, tile in enumerate(self._named)}
        self._sizes = [tile.bytes for tile in self._named]
        self._inputs = [self._numbered(task.inputs if isinstance(task, TileTask) else ()) for task in plan.tasks]
        self._kept = [self._numbered(task.kept if isinstance(task, TileTask) else ()) for task in plan.tasks]
        self._holders: list[set[Station]] = [set() for _ in self._named]

    def remove(self, station: Station) -> None:
        """Its tasks become ready again."""
        del self._stations[station]
        for tile in station.cached:
            self._holders[tile].remove(station)
        for batch in (*station.solving, station.joining):
            for number in batch:
                self._make_ready(number)

    def finish(self, station: Station, batch: Batch) -> list[Tile]:
        """Returns the tiles that are now spent."""
        self._close(station, batch)
        spent = []
        for number in batch:
            self._unbook(station, number)
            for follower in self._frontier.release_followers(number):
                self._make_ready(follower)
            spent += self._frontier.release_inputs(number)
        for tile in self._numbered(spent):
            for holder in list(self._holders[tile]):
                self._drop(holder, tile)
        return spent

    def assign(self) -> Iterator[Assignment]:
        return (self._assignment(station, batch) for station, batch in self.hand_out())

    def _bytes_to_read(self, station: Station, number: int) -> int:
        return self._bytes(filterfalse(station.cached.__contains__, self._inputs[number]))

    def _fits_now(self, station: Station, number: int) -> bool:
        excess = station.scratch_bytes + station.pinned_bytes + self._peaks[number] - station.capacity
        return excess <= 0 or excess <= self._bytes(filter(station.pins.__contains__, self._touched(number)))

    def _book(self, station: Station, number: int) -> None:
        station.scratch_bytes += self._scratch_bytes(number)
        for tile in self._touched(number):
            station.pins[tile] = station.pins.get(tile, 0) + 1
            if station.pins[tile] == 1:
                station.pinned_bytes += self._sizes[tile]
            if tile not in station.cached:
                station.cached.add(tile)
                station.cached_bytes += self._sizes[tile]
                self._holders[tile].add(station)
        if station.cached_bytes + station.scratch_bytes > station.capacity:
            idle = sorted(station.cached.difference(station.pins))
            idle.sort(key=lambda tile: self._frontier.next_use(self._named[tile]))
            while idle and station.cached_bytes + station.scratch_bytes > station.capacity * SHARE_LEFT_BY_EVICTION:
                self._drop(station, idle.pop())

    def _unbook(self, station: Station, number: int) -> None:
        station.scratch_bytes -= self._scratch_bytes(number)
        for tile in self._touched(number):
            station.pins[tile] -= 1
            if not station.pins[tile]:
                del station.pins[tile]
                station.pinned_bytes -= self._sizes[tile]

    def _assignment(self, station: Station, batch: Batch) -> Assignment:
        dropped, station.dropped = [self._named[tile] for tile in station.dropped if tile not in station.cached], []
        return Assignment(station, batch, dropped)

    def _drop(self, station: Station, tile: int) -> None:
        station.cached.remove(tile)
        station.cached_bytes -= self._sizes[tile]
        station.dropped.append(tile)
        self._holders[tile].remove(station)

    def _touched(self, number: int) -> tuple[int, ...]:
        return self._inputs[number] + self._kept[number]

    def _scratch_bytes(self, number: int) -> int:
        return self._peaks[number] - self._bytes(self._touched(number))

    def _bytes(self, tiles: Iterable[int]) -> int:
        return sum(map(self._sizes.__getitem__, tiles))

    def _numbered(self, tiles: Iterable[Tile]) -> tuple[int, ...]:
        return tuple(map(self._numbers.__getitem__, tiles))
