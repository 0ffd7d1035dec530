"""Runs, on a tiny job, the kernels that only a build that outgrows its memory needs."""

from dataclasses import replace
from pathlib import Path

from dbgen.index.bands import Band, Cut, Tile
from dbgen.index.material import Material, slices_up_to
from dbgen.rules.ruleset import Rules


def rehearse_large_build(scratch: Path) -> None:
    from dbgen.builder.planning.plan import make_plan
    from dbgen.builder.threads.schedule import Schedule
    from dbgen.builder.work.distances import DistanceWorkspace
    from dbgen.builder.work.tasks import TileTask
    from dbgen.builder.work.workspace import Workspace
    from dbgen.kernel.arena import Arena
    from dbgen.kernel.spans import Span

    directory, slices, rules = scratch / "rehearsal", slices_up_to(2), Rules.ENGLISH
    directory.mkdir()
    values, distances = Workspace(directory, rules), DistanceWorkspace(directory, rules)
    values.prepare()
    plan = make_plan(slices, slices, Cut(2, 1 << 20), rules, values)
    tasks = [replace(task, in_phases=True) if isinstance(task, TileTask) else task for task in plan.tasks]
    Schedule(replace(plan, tasks=tasks), values, 2 * plan.largest_task_bytes, spill=True).run(1, lambda positions: None)

    king = Band(Material(0, 1), 0, 0)
    distances.prepare()
    for workspace, tile in ((values, Tile(king, king)), (distances, Tile(king, king, distances=True))):
        planes = Span.zeros(tile.bytes // 4, "uint32")
        workspace.write_planes(tile, planes, Arena(0))
        workspace.read_planes(tile, planes, Arena(0))
