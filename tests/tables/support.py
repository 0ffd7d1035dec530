"""Ways to compare, spoil and squeeze builds."""

import hashlib
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np

from dbgen.builder.planning import budget
from dbgen.index.bands import Cut
from dbgen.index.material import Slice, slices_up_to
from dbgen.index.sampling import random_positions
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span
from tests.reference.published import ROOT

HANG_SECONDS = 900


def copy_tables(source, target, pieces):
    target.mkdir()
    for slice_ in slices_up_to(pieces):
        shutil.copy(source / f"{slice_}.table", target)
    return target


def contents(directory, pieces=24):
    """A hash for each table of up to so many pieces."""
    paths = (path for path in directory.glob("*.table") if Slice.parse(path.stem).pieces <= pieces)
    return {path.stem: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def partial_contents(directory):
    return {path.stem: hashlib.sha256(path.read_bytes()).hexdigest() for path in directory.glob("*.holds")}


def leftovers(directory):
    return [path.name for path in directory.iterdir() if not path.name.endswith((".table", ".holds", ".lock"))]


def working_files(directory, suffix):
    return sorted(directory.glob(f"building-*/*{suffix}"))


def flip(path, bit):
    with open(path, "r+b") as stream:
        stream.seek(bit // 8)
        (byte,) = stream.read(1)
        stream.seek(bit // 8)
        stream.write(bytes([byte ^ 1 << bit % 8]))


def sample(slices, count):
    """Arguments for `probe_many`: so many positions of each slice, with Black to move."""
    generator = np.random.default_rng(0)
    masks = np.hstack([random_positions(Slice.parse(str(each)), count, generator) for each in slices])
    return (*masks, np.ones(masks.shape[1], bool))


@contextmanager
def squeezed(cells):
    """Makes a small build behave as a large one: finely cut, spilt to files, with room for little but one task."""

    def fit(*arguments):
        fitted = budget.fit(*arguments)
        return replace(fitted, capacity=fitted.plan.largest_task_bytes, spill=True)

    with mock.patch.multiple("dbgen.builder.run", preferred_cut=lambda pieces: Cut(pieces, cells), fit=fit):
        yield


def python(*arguments, **options):
    options = {"cwd": ROOT, "capture_output": True, "text": True, "timeout": HANG_SECONDS} | options
    return subprocess.run([sys.executable, *map(str, arguments)], **options)


def command(*arguments, limit=None, **options):
    """`crownhead` in a process of its own, perhaps under a limit such as ("NOFILE", 64)."""
    lines = ["import resource, sys", "from solver.cli.main import main", "sys.exit(main())"]
    if limit:
        lines.insert(1, f"resource.setrlimit(resource.RLIMIT_{limit[0]}, ({limit[1]}, {limit[1]}))")
    return python("-c", "\n".join(lines), *arguments, **options)


def saved_planes(workspace, tile):
    return workspace.read_planes(tile, Span.zeros(tile.bytes // 4, "uint32"), Arena(0))
