"""Tasks that are larger than the memory, and builds that are larger than the disk."""

from contextlib import suppress
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import dbgen
from dbgen.builder.estimate import estimate_tables
from dbgen.builder.planning import budget
from dbgen.builder.work.tasks import TileTask
from dbgen.builder.work.workspace import Workspace
from dbgen.index.bands import Cut, Tile
from dbgen.index.partial import TableKey
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span
from dbgen.tables import Slice, slices_up_to
from tests.tables.support import contents, copy_tables, leftovers, partial_contents, saved_planes, squeezed


def _forcing(**way):
    """Every task works in that way, with room for little but the largest."""

    def fit(cut, plan_for, memory, threads):
        fitted = budget.fit(Cut(cut.pieces, 1 << 21, cut.for_partial, cut.for_distances), plan_for, memory, threads)
        tasks = [replace(each, **way) if isinstance(each, TileTask) else each for each in fitted.plan.tasks]
        plan = replace(fitted.plan, tasks=tasks)
        return replace(fitted, plan=plan, capacity=plan.largest_task_bytes, spill=True)

    return mock.patch("dbgen.builder.run.fit", fit)


@pytest.mark.parametrize("window", [0, 1 << 20], ids=["in phases", "paged"])
def test_tasks_that_do_not_fit_give_the_same_bytes(tables, partial_tables, tmp_path, window):
    directory = copy_tables(tables, tmp_path / "tables", 3)
    with _forcing(in_phases=True, paging_window=window):
        dbgen.build(directory, 4, partial=5, threads=3)
    assert contents(directory) == contents(tables, 4) and leftovers(directory) == []
    assert (
        partial_contents(directory) and partial_contents(directory).items() <= partial_contents(partial_tables).items()
    )


def test_paged_distances_give_the_same_bytes(distance_tables, small):
    with _forcing(paging_window=1 << 20):
        dbgen.build(small, 4, distances=4)
    paths = list(distance_tables.glob("*.distances"))
    assert paths and all((small / path.name).read_bytes() == path.read_bytes() for path in paths)


@pytest.fixture
def task():
    cut, rules = Cut(8, 1 << 28), dbgen.Rules.ENGLISH
    mover, waiter, crowned = (
        cut.bands(side)[0] for side in (*Slice.parse("1m3k-0m4k"), Slice.parse("0m4k-1m0k").mover)
    )
    return TileTask(Tile(waiter, mover), cut, rules, False, (Tile(crowned, waiter),), (), ())


def test_a_task_takes_the_quickest_way_that_fits(task):
    ways = [task.within(size) for size in (task.peak_bytes, task.peak_bytes - 1, task.least_bytes)]
    assert [(each.in_phases, each.paging_window > 0) for each in ways] == [(False, False), (True, False), (True, True)]
    assert ways[2].peak_bytes == task.least_bytes < task.work


def test_a_task_works_in_phases_only_if_that_makes_room_for_a_second(task):
    whole, phased = task.peak_bytes, replace(task, in_phases=True).peak_bytes
    capacities = 2 * whole, 2 * whole - 1, 2 * phased, 2 * phased - 1
    assert [task.leaving_room(each).in_phases for each in capacities] == [False, True, True, False]


def test_a_dry_run_finds_room_for_ten_pieces_in_32_gigabytes(tmp_path):
    assert dbgen.estimate(tmp_path, 10, max_per_side=5).memory_bytes < 32 << 30


def _bytes_of_planes(directory, **options):
    """Summed over the files, each times the tiles solved while it waited. A peak would depend on the threads' pace."""
    sizes, run = [], TileTask.run

    def watching(task, context):
        positions = run(task, context)
        sizes.append({tile: context.workspace.planes(tile).stat().st_size for tile in task.kept})
        last_read.update(dict.fromkeys(task.inputs, len(sizes)))
        return positions

    last_read = {}
    with squeezed(1 << 20), mock.patch.object(TileTask, "run", watching):
        dbgen.build(directory, 5, threads=1, **options)
    return sum(size * (last_read[tile] - made) for made, each in enumerate(sizes) for tile, size in each.items())


def test_a_tight_disk_is_met_with_smaller_files_and_the_same_tables(tables, tmp_path):
    needs = dbgen.estimate(tmp_path, 5).disk_bytes
    ample = _bytes_of_planes(tmp_path / "ample", disk=needs)
    tight = _bytes_of_planes(tmp_path / "tight", disk=needs - 1)
    assert tight < 0.5 * ample
    assert contents(tmp_path / "tight") == contents(tables, 5)


def test_the_bound_holds_though_the_estimate_was_too_low_and_the_build_goes_on_later(tables, tmp_path, monkeypatch):
    monkeypatch.setattr("dbgen.builder.api.require_room", lambda *_: 0)
    with squeezed(1 << 20), pytest.raises(dbgen.ResourceError, match=r"would now pass its 300\.0K of disk"):
        dbgen.build(tmp_path, 5, disk="300K")
    assert 150 << 10 < sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) <= 300 << 10
    dbgen.build(tmp_path, 5, disk="1G")
    assert contents(tmp_path) == contents(tables, 5)


def _tiles_solved(directory, *, is_tight, most=None):
    """The tile of each task, in a run that stops after so many."""
    solved, run = [], TileTask.run

    def counting(task, context):
        if len(solved) == most:
            raise InterruptedError
        solved.append(task.tile)
        return run(task, context)

    room = mock.patch("dbgen.builder.api.require_room", return_value=0 if is_tight else 1 << 40)
    with squeezed(1 << 20), room, mock.patch.object(TileTask, "run", counting), suppress(InterruptedError):
        dbgen.build(directory, 5, threads=1)
    return solved


@pytest.mark.parametrize("begins_tight", [False, True])
def test_no_tile_is_solved_twice_when_the_disk_looks_different_on_resuming(tables, tmp_path, begins_tight):
    before = _tiles_solved(tmp_path, is_tight=begins_tight, most=150)
    after = _tiles_solved(tmp_path, is_tight=not begins_tight)
    assert len(before) == 150 and len(after) > 20 and not set(before) & set(after)
    assert contents(tmp_path) == contents(tables, 5) and leftovers(tmp_path) == []


def test_a_bound_below_the_estimate_is_refused_at_once(cli, tmp_path):
    outcome = cli("build", "--pieces", 6, "--disk", "10M", "--db", tmp_path)
    assert outcome.status == 1 and "of disk, not 10.0M" in outcome.err and contents(tmp_path) == {}
    assert "of disk, not 10.0M" in cli("build", "--pieces", 6, "--disk", "10M", "--dry-run", "--db", tmp_path).err
    assert cli("build", "--pieces", 6, "--disk", "1G", "--scheduler", "here", "--db", tmp_path).status == 2


@pytest.mark.parametrize("name", ["0m1k-1m1k", "2m1k-0m2k", "1m1k-0m1k", "1m0k-0m1k"])
@pytest.mark.parametrize("question", [(0, False), (2, False), (2, True)])
@pytest.mark.parametrize("density", [0, 0.01, 1])
def test_any_planes_come_back_from_a_working_file(tmp_path, name, question, density):
    mover, other = (Cut(5, 1 << 20).bands(side)[-1] for side in Slice.parse(name))
    tile, workspace = Tile(other, mover, *question), Workspace(tmp_path, dbgen.Rules.ENGLISH)
    planes = np.packbits(np.random.default_rng(0).random(8 * tile.bytes) < density).view(np.uint32)
    workspace.prepare()
    workspace.write_planes(tile, Span(planes), Arena(0))
    assert np.array_equal(saved_planes(workspace, tile).array, planes)


def test_the_estimate_for_five_against_four_covers_what_its_build_took():
    needs = estimate_tables([TableKey(each) for each in slices_up_to(9, 5) if each.pieces == 9], 2)
    tables, peak = 29.96e9, 46.9e9  # see docs/performance.md
    assert tables < needs.table_bytes < 1.1 * tables and peak < needs.least_disk_bytes < 1.1 * peak
