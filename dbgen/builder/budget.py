"""Fits a build to its memory: how finely to cut, how many threads, and how much is left for tiles."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from dbgen.builder.estimate import BASE_BYTES
from dbgen.builder.plan import Plan
from dbgen.builder.schedule import ARENA_BYTES
from dbgen.builder.tasks import TileTask
from dbgen.errors import ResourceError
from dbgen.index.bands import Cut
from dbgen.retro.side import king_table_bytes
from dbgen.units import format_size

_FINEST_CELLS = 1 << 20
_BYTES_A_TASK, _BYTES_AN_INPUT = 2000, 120
_THREAD_BYTES = ARENA_BYTES + (16 << 20)
# With all its capacity in use, a large build of partial tables peaked 4% above its memory.
_SHARE_FOR_PARTIAL_TILES = 0.94
# A build that solves fewer cells than this takes seconds, and is cheaper to repeat than to save as it goes.
_CELLS_WORTH_SAVING = 1 << 33


@dataclass(frozen=True)
class Budget:
    plan: Plan
    threads: int
    capacity: int  # for tiles and the scratch of tasks
    spill: bool  # write every tile that is read later to a file


def preferred_cut(pieces: int) -> Cut:
    """Long rows are fast, but there must be tiles enough for all cores, and none that takes a minute."""
    return Cut(pieces, 1 << min(max(pieces + 20, 26), 32))


def fit(cut: Cut, plan_for: Callable[[Cut], Plan], memory: int, threads: int) -> Budget:
    """Cut more finely until the largest task fits."""
    plan = plan_for(cut)
    while (needed := _least_memory(plan)) > memory:
        finer = plan_for(replace(cut, cells=plan.cut.cells // 4)) if plan.cut.cells > _FINEST_CELLS else plan
        if _least_memory(finer) >= needed:
            enough = format_size(needed * 1.05)  # rounding to one decimal takes off less than this adds
            raise ResourceError(f"this build needs {enough} of memory, and may use {format_size(memory)}")
        plan = finer
    threads, capacity = worker_share(_overhead(plan), plan.largest_task_bytes, memory, threads)
    if cut.for_partial:
        capacity = max(int(capacity * _SHARE_FOR_PARTIAL_TILES), plan.largest_task_bytes)
    tiles = [task.tile for task in plan.tasks if isinstance(task, TileTask)]
    everything = sum(tile.bytes for tile in plan.readers) + plan.largest_task_bytes
    spill = everything > capacity or 8 * sum(tile.bytes for tile in tiles) > _CELLS_WORTH_SAVING
    return Budget(plan, threads, capacity, spill)


def worker_share(overhead: int, largest_task: int, memory: int, threads: int) -> tuple[int, int]:
    """How many threads a process can afford, and the capacity that they leave. If it can, that fits any task."""
    room = max(memory - overhead, 0)
    threads = min(threads, 1 + (room - largest_task if room >= largest_task else room // 2) // _THREAD_BYTES)
    return threads, room - (threads - 1) * _THREAD_BYTES


def resident_bytes(plan: Plan) -> int:
    """What a process that solves tiles needs beside them."""
    kings = {band.material.kings for task in plan.tasks if isinstance(task, TileTask) for band in task.tile[:2]}
    return BASE_BYTES + sum(map(king_table_bytes, kings))


def _least_memory(plan: Plan) -> int:
    return _overhead(plan) + plan.largest_task_bytes


def _overhead(plan: Plan) -> int:
    bookkeeping = _BYTES_A_TASK * len(plan.tasks) + _BYTES_AN_INPUT * sum(map(len, plan.readers.values()))
    return resident_bytes(plan) + bookkeeping
