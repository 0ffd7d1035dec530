"""Works out, from the files that exist, the tasks that are left."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from dbgen.builder.work.distances import DistanceTableTask, DistanceTileTask
from dbgen.builder.work.tasks import TableTask, Task, TileTask
from dbgen.builder.work.workspace import Workspace
from dbgen.index.bands import Cut, Tile
from dbgen.index.material import Slice
from dbgen.index.partial import keeps_promise
from dbgen.retro.reach import inputs
from dbgen.rules.ruleset import Rules


@dataclass(frozen=True)
class Plan:
    """`tasks` is in an order that can run one by one; `waits_for[i]` lists the tasks that task i follows."""

    cut: Cut
    tasks: list[Task]
    waits_for: list[set[int]]
    readers: dict[Tile, list[int]]
    finished_parts: list[Tile]

    @property
    def largest_task_bytes(self) -> int:
        return max(task.peak_bytes for task in self.tasks)

    @cached_property
    def least_task_bytes(self) -> int:
        """The least in which every task can run."""
        return max(task.least_bytes for task in self.tasks)


def make_plan(
    slices: list[Slice], missing: Collection[Slice], cut: Cut, rules: Rules, workspace: Workspace, base: int = 0
) -> Plan:
    """`slices` is in build order, and includes everything that the `missing` ones depend on.

    With a `base`, what is missing is partial tables, and a slice stands for the attacker moving against the holder.
    """
    tile_task, table_task = (DistanceTileTask, DistanceTableTask) if cut.for_distances else (TileTask, TableTask)
    files = {path.name for path in workspace.files()}
    thrifty = workspace.is_thrifty and not cut.for_distances
    tasks: list[Task] = []
    finished_parts: list[Tile] = []
    wanted: dict[Tile, Tile] = {}

    @cache
    def as_saved(tile: Tile) -> Tile:
        """A run that was not thrifty left only whole tiles, and they serve as well."""
        has_form, has_whole = (workspace.planes_name(each) in files for each in (tile, tile.whole))
        return tile.whole if has_whole and not has_form else tile

    # Backwards, so that all of a tile's readers are known when it comes up.
    for slice_ in reversed(slices):
        if not _leads_pair(slice_, base):
            continue
        lacking = sorted({slice_, slice_.reverse}.intersection(missing))
        tasks += [table_task(each, cut, rules, base) for each in lacking]
        for tile in _tiles(slice_, cut, base):
            own = sorted({tile, tile.reverse})
            for_tables = [each for each in own if each.slice in lacking]
            parts = tuple(each for each in for_tables if workspace.part_name(each) not in files)
            forms = [*own, *(each._replace(crownings_only=True) for each in own if thrifty)]
            kept = tuple(each for each in forms if each in wanted and workspace.planes_name(each) not in files)
            finished_parts += [each for each in for_tables if each not in parts]
            if parts or kept:
                restore = not lacking and not cut.for_distances
                needed = set().union(*(_inputs(each, cut, restore, thrifty) for each in own)).difference(own)
                needed = set(map(as_saved, needed)) if thrifty else needed
                shared = tuple(map(wanted.setdefault, needed, needed))
                tasks.append(tile_task(tile, cut, rules, restore, shared, parts, kept))
    tasks.reverse()
    return Plan(cut, tasks, *_dependencies(tasks), finished_parts)


def in_critical_path_order(plan: Plan) -> Plan:
    """The task with the longest chain of work from its start to the end of the build comes first."""
    chains = [0] * len(plan.tasks)
    for number, task in reversed(list(enumerate(plan.tasks))):
        chains[number] += task.work  # never 0, so a task stays ahead of those that follow it
        chain = chains[number]
        for earlier in plan.waits_for[number]:
            if chains[earlier] < chain:
                chains[earlier] = chain
    order = sorted(range(len(chains)), key=chains.__getitem__, reverse=True)
    place_of = sorted(range(len(order)), key=order.__getitem__).__getitem__
    waits_for = [set(map(place_of, plan.waits_for[number])) for number in order]
    readers = {tile: sorted(map(place_of, numbers)) for tile, numbers in plan.readers.items()}
    return Plan(plan.cut, [plan.tasks[number] for number in order], waits_for, readers, plan.finished_parts)


def _inputs(tile: Tile, cut: Cut, restore: bool, thrifty: bool) -> list[Tile]:
    """A tile waits longest for those that crown a man into it, and they read a third of it or less."""
    tiles, own = inputs(tile, cut, restore), tile.waiter.material
    if not thrifty:
        return tiles
    return [each._replace(crownings_only=each.mover == tile.mover and each.waiter.material != own) for each in tiles]


def _leads_pair(slice_: Slice, base: int) -> bool:
    """A slice is solved with its reverse. Within the full tables, either side may be the holder."""
    if not base:
        return slice_.mover <= slice_.other
    return slice_.pieces <= base or keeps_promise(slice_.other, slice_.mover)


def _tiles(slice_: Slice, cut: Cut, base: int) -> Iterator[Tile]:
    """One of each tile and its reverse, the least advanced first."""
    if base:
        # The attacker's captures read far more than the holder's, and much the same for the holder's next band.
        for attacker in cut.bands(slice_.mover):
            yield from (Tile(holder, attacker, base, True) for holder in cut.bands(slice_.other))
        return
    longer, shorter = sorted(map(cut.bands, slice_), key=len, reverse=True)
    for outer in longer:
        for inner in shorter[: outer.number + 1] if slice_.mover == slice_.other else shorter:
            yield Tile(outer, inner, distances=cut.for_distances)


def _dependencies(tasks: list[Task]) -> tuple[list[set[int]], dict[Tile, list[int]]]:
    makers: dict[Tile, int] = {}
    encoders: dict[Slice, set[int]] = {}
    readers: dict[Tile, list[int]] = {}
    waits_for = []
    for number, task in enumerate(tasks):
        if isinstance(task, TableTask):
            waits_for.append(encoders.get(task.slice, set()))
            continue
        waits_for.append({maker for maker in map(makers.get, task.inputs) if maker is not None})
        for tile in task.inputs:
            readers.setdefault(tile, []).append(number)
        for tile in task.parts:
            encoders.setdefault(tile.slice, set()).add(number)
        makers.update(dict.fromkeys(task.kept, number))
    return waits_for, readers
