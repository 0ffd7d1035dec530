"""Whatever stops a build or spoils its working files, the same command ends with the same bytes."""

import errno
import io
import itertools
import os
import random
import re
import shutil
import signal
from unittest import mock

import numpy as np
import pytest

import dbgen
from dbgen.builder.work.tasks import TileTask
from dbgen.builder.work.workspace import DamagedWorkError, Workspace
from dbgen.index.bands import Cut, Tile
from dbgen.index.material import Material
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span
from dbgen.support import files
from tests.tables.support import command, contents, flip, leftovers, python, saved_planes, squeezed, working_files

CELLS = 1 << 14


def _count_tasks(directory, pieces=4, stop_after=None, **options):
    """Build, or begin to, and return the number of tiles solved."""
    run, counter = TileTask.run, itertools.count()

    def counting(task, worker):
        if next(counter) == stop_after:
            raise KeyboardInterrupt
        return run(task, worker)

    with squeezed(CELLS), mock.patch.object(TileTask, "run", counting):
        dbgen.build(directory, pieces, threads=1, **options)
    return next(counter)


def _interrupt(directory, after, **options):
    with pytest.raises(KeyboardInterrupt):
        _count_tasks(directory, stop_after=after, **options)


@pytest.fixture(scope="module")
def all_tasks(tmp_path_factory):
    return _count_tasks(tmp_path_factory.mktemp("counted"))


@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -signal.SIGKILL), ("SIGINT", 130)])
@pytest.mark.parametrize(("cells", "most_files"), [(0, 40), (1 << 22, 150)], ids=["in memory", "spilling"])
def test_a_signal_at_any_moment_loses_nothing(cli, tables, tmp_path, name, status, cells, most_files):
    generator, expected = random.Random(f"{name} {cells}"), contents(tables, 5)
    arguments = "build", "--pieces", 5, "--threads", 2, "--db", tmp_path
    for _ in range(2):
        process = python("-m", "tests.tables.doomed_build", name, generator.randint(2, most_files), cells, *arguments)
        assert process.returncode == status and "Traceback" not in process.stderr, process.stderr
        assert contents(tmp_path).items() < expected.items()
    assert cli(*arguments).status == 0
    assert contents(tmp_path) == expected and leftovers(tmp_path) == []


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_resuming_repeats_no_tile(tables, tmp_path, all_tasks, share):
    done = int(share * all_tasks)
    _interrupt(tmp_path, done)
    assert _count_tasks(tmp_path) == all_tasks - done
    assert contents(tmp_path) == contents(tables, 4)


@pytest.mark.parametrize("pieces", [3, 5])
def test_another_request_can_follow_an_interrupted_one(tables, tmp_path, all_tasks, pieces):
    _interrupt(tmp_path, all_tasks - 3)
    dbgen.build(tmp_path, pieces)
    assert contents(tmp_path, pieces) == contents(tables, pieces)
    assert bool(leftovers(tmp_path)) == (pieces == 3), "a smaller build must keep the larger one's progress"


def test_working_files_of_the_other_rules_are_not_used(tables, tmp_path, all_tasks):
    _interrupt(tmp_path, all_tasks // 2, rules="crown-and-continue")
    for path in tmp_path.glob("*.table"):
        path.unlink()
    _count_tasks(tmp_path)
    assert contents(tmp_path) == contents(tables, 4) and leftovers(tmp_path) == []


@pytest.fixture(scope="module")
def interrupted(all_tasks, tmp_path_factory):
    path = tmp_path_factory.mktemp("interrupted")
    _interrupt(path, all_tasks * 3 // 4)
    return path


@pytest.mark.parametrize("harm", ["flip", "cut", "empty", "delete"])
@pytest.mark.parametrize("suffix", [".part", ".planes", "cut"])
def test_spoilt_working_files_are_made_again(tables, tmp_path, interrupted, suffix, harm):
    generator = random.Random(suffix + harm)
    shutil.copytree(interrupted, tmp_path, dirs_exist_ok=True)
    assert working_files(tmp_path, suffix)
    for path in working_files(tmp_path, suffix):
        if harm == "flip":
            flip(path, generator.randrange(8 * path.stat().st_size))
        elif harm == "delete":
            path.unlink()
        else:
            os.truncate(path, generator.randrange(path.stat().st_size) if harm == "cut" else 0)
    with mock.patch("dbgen.builder.run._MAX_ATTEMPTS", 2):
        _count_tasks(tmp_path)
    assert contents(tmp_path) == contents(tables, 4) and leftovers(tmp_path) == []


def test_no_flipped_bit_changes_what_a_planes_file_gives(tmp_path):
    workspace, (band,) = Workspace(tmp_path, dbgen.Rules.ENGLISH), Cut(2, 1 << 20).bands(Material(0, 1))
    tile, planes = Tile(band, band), Span(np.random.default_rng(8).integers(0, 4, 64).astype(np.uint32))
    workspace.prepare()
    workspace.write_planes(tile, planes, Arena(0))
    data, caught = workspace.planes(tile).read_bytes(), 0
    for bit in range(8 * len(data)):
        workspace.planes(tile).write_bytes(data)
        flip(workspace.planes(tile), bit)
        try:
            assert np.array_equal(saved_planes(workspace, tile).array, planes.array)
        except DamagedWorkError:
            caught += 1
    assert caught > 7 * len(data)


class _Disk:
    """Takes so many bytes, and is then full."""

    def __init__(self, room):
        self.room = room

    def mounted(self):
        disk = self

        class File(io.FileIO):
            def write(self, data):
                disk.room -= len(data)
                if disk.room < 0:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                return super().write(data)

        return mock.patch.object(files, "_Draft", type("Draft", (files._Draft, File), {}))


@pytest.mark.parametrize("room", [0, *random.Random(9).sample(range(500_000), 3)])
def test_a_full_disk_gives_a_message_and_loses_nothing(cli, tables, tmp_path, room):
    with squeezed(CELLS):
        with _Disk(room).mounted():
            outcome = cli("build", "--pieces", 4, "--db", tmp_path)
        assert outcome.status == 1 and re.search(rf"holds {tmp_path}/\S+ is full", outcome.err)
        assert not list(tmp_path.rglob("*.partial"))
        dbgen.build(tmp_path, 4)
    assert contents(tmp_path) == contents(tables, 4)


def test_a_disk_that_fills_in_the_middle_of_a_large_tile_is_reported_as_full(tmp_path):
    workspace, (band,) = Workspace(tmp_path, dbgen.Rules.ENGLISH), Cut(6, 1 << 30).bands(Material(0, 3))
    tile = Tile(band, band)
    planes = Span(np.random.default_rng(10).integers(0, 2**32, 2 * tile.plane_runs, np.uint32))
    workspace.prepare()
    with _Disk(1 << 20).mounted(), pytest.raises(OSError, match="space"):
        workspace.write_planes(tile, planes, Arena(0))


def test_a_limit_on_file_size_gives_a_message_and_loses_nothing(tables, tmp_path):
    process = command("build", "--pieces", 4, "--db", tmp_path, limit=("FSIZE", 5000))
    assert process.returncode == 1 and "is full" in process.stderr and "Traceback" not in process.stderr
    dbgen.build(tmp_path, 4)
    assert contents(tmp_path) == contents(tables, 4)
