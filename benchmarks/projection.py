"""Simulates a large build on a cluster: `python -m benchmarks.projection`. Its figures are not measurements.

The tasks are those of the real plan, and the real dispatcher hands them out. Their costs come from a smaller build.
"""

import argparse
import gc
import heapq
import json
import multiprocessing
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any
from unittest import mock

import dbgen
from benchmarks.measure import show
from dbgen.builder import budget
from dbgen.builder.dispatch import Batch, Dispatcher, Station
from dbgen.builder.plan import Plan, in_critical_path_order, make_plan
from dbgen.builder.request import requested_slices
from dbgen.builder.tasks import TableTask, Task, TileTask, Worker
from dbgen.builder.workspace import Workspace
from dbgen.index.bands import Tile
from dbgen.index.material import Slice
from dbgen.kernel.spans import Span
from dbgen.units import format_seconds, format_size, parse_size

# Assumed for each batch: the delay of a message each way, and what Dask's client costs the coordinator.
_LATENCY_SECONDS, _CLIENT_SECONDS = 0.02, 0.005
_READ_BACK_ONE_IN = 4
_MOST_LEAD, _MOST_MEN = 3, 3

# By a slice's kind and then by quantity, for each position: CPU seconds to `solve`, `write`, `read` and `join`
# them, and bytes of `planes` and `parts` files.
Costs = dict[str, dict[str, float]]


@cache
def _kind(slice_: Slice) -> str:
    """Lopsided slices are quick and compress well. Those with few men have large patches and long endings."""
    mover, other = slice_
    return f"lead {min(abs(mover.pieces - other.pieces), _MOST_LEAD)}, men {min(mover.men + other.men, _MOST_MEN)}"


@cache
def _positions_a_byte(slice_: Slice) -> float:
    """Of its tiles. With more pieces, more cells are no position, and those cost little."""
    return 4 * slice_.positions / (slice_.mover.rows * slice_.other.rows)


def measure_costs(pieces: int) -> Costs:
    """From the slices of the two largest piece counts in a build from nothing, which have both parities of lead."""
    amounts: dict[tuple[str, str], float] = defaultdict(float)
    sizes: dict[tuple[str, str], float] = defaultdict(float)
    records: list[tuple[Slice, str, float, int]] = []
    solve, join, write, read = TileTask.run, TableTask.run, Workspace.write_planes, Workspace.read_planes
    accounted: dict[int, float] = defaultdict(float)  # by thread
    turns = count()

    def timed(function: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
        """CPU time, less that of the timed calls within."""
        thread = threading.get_ident()
        start, before = time.thread_time(), accounted[thread]
        result = function(*arguments)
        seconds = time.thread_time() - start - (accounted[thread] - before)
        accounted[thread] += seconds
        return result, seconds

    def solving(task: TileTask, worker: Worker) -> int:
        positions, seconds = timed(solve, task, worker)
        parts = sum(worker.workspace.part(tile).stat().st_size for tile in task.parts)
        records.extend([(task.tile.slice, "solve", seconds, task.work), (task.tile.slice, "parts", parts, task.work)])
        return positions

    def joining(task: TableTask, worker: Worker) -> int:
        records.append((task.slice, "join", timed(join, task, worker)[1], _tile_bytes(task)))
        return 0

    def writing(workspace: Workspace, tile: Tile, planes: Span) -> None:
        records.append((tile.slice, "write", timed(write, workspace, tile, planes)[1], tile.bytes))
        records.append((tile.slice, "planes", workspace.planes(tile).stat().st_size, tile.bytes))
        if next(turns) % _READ_BACK_ONE_IN == 0 or tile.slice.mover.men + tile.slice.other.men < _MOST_MEN:
            reading(workspace, tile)

    def reading(workspace: Workspace, tile: Tile) -> Span:
        planes, seconds = timed(read, workspace, tile)
        records.append((tile.slice, "read", seconds, tile.bytes))
        return planes

    with (
        tempfile.TemporaryDirectory() as directory,
        mock.patch.object(TileTask, "run", solving),
        mock.patch.object(TableTask, "run", joining),
        mock.patch.multiple(Workspace, write_planes=writing, read_planes=reading),
        mock.patch("dbgen.builder.run.fit", lambda *arguments: replace(budget.fit(*arguments), spill=True)),
    ):
        dbgen.build(directory, pieces)
    for slice_, quantity, amount, size in records:
        for kind in (_kind(slice_), "any") if slice_.pieces >= pieces - 1 else ():
            amounts[kind, quantity] += amount
            sizes[kind, quantity] += size * _positions_a_byte(slice_)
    costs: Costs = defaultdict(dict)
    for (kind, quantity), positions in sizes.items():
        costs[kind][quantity] = amounts[kind, quantity] / positions
    return {kind: costs["any"] | rates for kind, rates in costs.items()}


def _tile_bytes(task: TableTask) -> int:
    return sum(tile.bytes for column in task.columns for tile in column)


class Prices:
    """What each task and tile of a plan costs."""

    def __init__(self, plan: Plan, costs: Costs) -> None:
        def price(slice_: Slice, quantity: str, size: int) -> float:
            return costs.get(_kind(slice_), costs["any"])[quantity] * size * _positions_a_byte(slice_)

        def seconds(task: Task) -> float:
            if isinstance(task, TableTask):
                return price(task.slice, "join", _tile_bytes(task))
            kept = sum(tile.bytes for tile in task.kept)
            return price(task.tile.slice, "solve", task.work) + price(task.tile.slice, "write", kept)

        def parts(task: Task) -> float:
            if isinstance(task, TableTask):
                return price(task.slice, "parts", _tile_bytes(task))
            return price(task.tile.slice, "parts", task.work)

        self.seconds, self.parts = list(map(seconds, plan.tasks)), list(map(parts, plan.tasks))
        self.reading = {tile: price(tile.slice, "read", tile.bytes) for tile in plan.readers}
        self.file = {tile: price(tile.slice, "planes", tile.bytes) for tile in plan.readers}


def critical_path(plan: Plan, prices: Prices) -> float:
    """The time on any number of cores, if reading tiles and sending messages took none."""
    ends: list[float] = []
    for seconds, earlier in zip(prices.seconds, plan.waits_for, strict=True):
        ends.append(seconds + max(map(ends.__getitem__, earlier), default=0))
    return max(ends)


@dataclass
class Projection:
    seconds: float = 0
    cpu_seconds: float = 0
    coordinator_seconds: float = 0
    running_bytes: int = 0  # the most that the tasks of one worker held
    read_bytes: float = 0
    written_bytes: float = 0
    disk_bytes: float = 0  # at the peak


def simulate(plan: Plan, prices: Prices, workers: int, threads: int, capacity: int) -> Projection:
    """The coordinator does one thing at a time, and is charged the CPU time that the dispatcher takes here."""
    found, dispatcher, disk, order = Projection(), Dispatcher(plan), 0.0, count()
    stations = [Station(threads, capacity, queues=True) for _ in range(workers)]
    free_at = {station: [0.0] * threads for station in stations}
    held: dict[Station, set[Tile]] = {station: set() for station in stations}
    replies: list[tuple[float, int, Station, Batch]] = []
    for station in stations:
        dispatcher.add(station)

    def coordinate(seconds: float) -> None:
        found.seconds += seconds
        found.coordinator_seconds += seconds

    def perform(station: Station, number: int) -> float:
        nonlocal disk
        task, seconds, written = plan.tasks[number], prices.seconds[number], prices.parts[number]
        if isinstance(task, TableTask):
            found.read_bytes += written  # the table takes the place of its parts
        else:
            absent = set(task.inputs) - held[station]
            held[station].update(absent, task.kept)
            seconds += sum(map(prices.reading.__getitem__, absent))
            found.read_bytes += sum(map(prices.file.__getitem__, absent))
            written += sum(map(prices.file.__getitem__, task.kept))
            disk += written
        found.written_bytes += written
        found.cpu_seconds += seconds
        return seconds

    while dispatcher.unfinished:
        start = time.process_time()
        for station, batch, dropped in dispatcher.assign():
            coordinate(time.process_time() - start + _CLIENT_SECONDS)
            held[station].difference_update(dropped)
            end, seconds = found.seconds + _LATENCY_SECONDS, sum(perform(station, number) for number in batch)
            if batch == station.joining:
                end += seconds
            else:
                end = max(end, heapq.heappop(free_at[station])) + seconds
                heapq.heappush(free_at[station], end)
            heapq.heappush(replies, (end + _LATENCY_SECONDS, next(order), station, batch))
            found.running_bytes = max(found.running_bytes, station.pinned_bytes + station.scratch_bytes)
            start = time.process_time()
        coordinate(time.process_time() - start)
        found.disk_bytes, found.seconds = max(found.disk_bytes, disk), max(found.seconds, replies[0][0])
        start, now, spent = time.process_time(), found.seconds, []
        while replies and replies[0][0] <= now:
            spent += dispatcher.finish(*heapq.heappop(replies)[2:])
        coordinate(time.process_time() - start)
        disk -= sum(map(prices.file.__getitem__, spent))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pieces", type=int, default=10)
    parser.add_argument("--cores", type=int, nargs="+", default=[16, 128, 1024])
    parser.add_argument("--threads", type=int, default=16, help="of each worker")
    parser.add_argument("--memory", type=parse_size, default="180G", help="that the build may use on each worker")
    parser.add_argument("--measured-pieces", type=int, default=7, help="of the build that gives the costs")
    parser.add_argument("--costs", type=Path, help="a file that keeps the costs from one run to the next")
    arguments = parser.parse_args()
    if arguments.costs and arguments.costs.exists():
        costs = json.loads(arguments.costs.read_text())
    else:
        costs = measure_costs(arguments.measured_pieces)
        if arguments.costs:
            arguments.costs.write_text(json.dumps(costs, indent=1))

    gc.disable()  # the plan is millions of objects, and none is garbage
    start, slices = time.process_time(), requested_slices(arguments.pieces, None, ())
    with tempfile.TemporaryDirectory() as empty:
        rules, cut = dbgen.Rules.ENGLISH, budget.preferred_cut(arguments.pieces)
        workspace = Workspace(Path(empty), rules)
        fitted = budget.fit(cut, lambda cut: make_plan(slices, set(slices), cut, rules, workspace), arguments.memory, 1)
    plan = in_critical_path_order(fitted.plan)
    del fitted
    resident, largest, planning = budget.resident_bytes(plan), plan.largest_task_bytes, time.process_time() - start
    prices = Prices(plan, costs)
    show("Tasks, dependencies", f"{len(plan.tasks):,}, {sum(map(len, plan.waits_for)):,}")
    show("Planning, before the times below (measured)", f"{planning:.0f} CPU s")
    show("Critical path, longest task", f"{critical_path(plan, prices):,.0f} s, {max(prices.seconds):,.0f} s")
    show("Memory for the largest task", format_size(resident + largest))
    printing = multiprocessing.Lock()

    def project(cores: int) -> None:
        threads, capacity = budget.worker_share(resident, largest, arguments.memory, min(arguments.threads, cores))
        found = simulate(plan, prices, cores // threads, threads, capacity)
        with printing:
            print(f"\n{cores // threads} workers of {threads} threads and {format_size(arguments.memory)}")
            _report(found, cores, resident)

    # Forked, so that they share the plan.
    processes = [multiprocessing.get_context("fork").Process(target=project, args=[each]) for each in arguments.cores]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode for process in processes):
        raise SystemExit("a simulation failed")


def _report(found: Projection, cores: int, resident: int) -> None:
    busy, traffic = found.cpu_seconds / found.seconds / cores, found.read_bytes + found.written_bytes
    show("Time", f"{found.seconds:,.0f} s ({format_seconds(found.seconds)})")
    show("CPU time, cores busy", f"{found.cpu_seconds:,.0f} s, {busy:.0%}")
    show("Coordinator busy", f"{found.coordinator_seconds / found.seconds:.0%}")
    show("Most memory held by one worker's tasks", format_size(resident + found.running_bytes))
    show("Written, read", f"{found.written_bytes / 1e9:,.1f} GB, {found.read_bytes / 1e9:,.1f} GB")
    show("Mean traffic, peak disk", f"{traffic / found.seconds / 1e9:.2f} GB/s, {found.disk_bytes / 1e9:,.1f} GB")


if __name__ == "__main__":
    main()
