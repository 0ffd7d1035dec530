"""Whole files, lasting files, and errors that say which file."""

import errno
import fcntl
import os
import resource
import stat
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest

import dbgen
from dbgen.builder.work.workspace import DamagedWorkError, Workspace
from dbgen.index.bands import Cut, Tile
from dbgen.index.material import Material
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span
from dbgen.support.files import atomic_write, sync_directory
from solver.surveys.log import open_survey_file
from tests.tables.support import contents, python, saved_planes


@contextmanager
def _files_of_at_most(size):
    """The system's own refusal, as a full disk's is. Python ignores the signal that comes with it."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("size", [200, 1 << 20], ids=["buffered", "direct"])
@pytest.mark.parametrize("durable", [False, True])
def test_a_failed_write_names_its_file_and_not_another_that_is_open(tmp_path, size, durable):
    large, small = tmp_path / "large", tmp_path / "small"
    with (
        pytest.raises(OSError) as caught,
        _files_of_at_most(100),
        atomic_write(large, durable=durable) as stream,
        atomic_write(small),
    ):
        stream.write(bytes(size))
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(large))
    assert set(tmp_path.iterdir()) <= {small}


def test_a_failed_sync_names_its_file(tmp_path):
    full = mock.Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    with (
        mock.patch("os.fsync", full),
        mock.patch("fcntl.fcntl", full),
        pytest.raises(OSError, match=r"space.*result'"),
        atomic_write(tmp_path / "result"),
    ):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("answer", "plain_syncs"), [(None, 0), (OSError(errno.ENOTSUP, "not supported"), 2)])
def test_macos_is_asked_for_a_full_sync(tmp_path, monkeypatch, answer, plain_syncs):
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    with mock.patch("fcntl.fcntl", side_effect=answer) as control, mock.patch("os.fsync") as plain:
        with atomic_write(tmp_path / "file") as stream:
            stream.write(b"kept")
        sync_directory(tmp_path)
    assert [call.args[1] for call in control.call_args_list] == [51, 51] and plain.call_count == plain_syncs


@pytest.mark.parametrize("code", [errno.EINVAL, errno.EBADF, errno.ENOTSUP])
def test_a_build_goes_on_where_directories_cannot_be_synced(tables, tmp_path, monkeypatch, code):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr("os.fsync", sync)
    dbgen.build(tmp_path, 2)
    assert contents(tmp_path) == contents(tables, 2)
    code = errno.EIO
    with pytest.raises(OSError, match=tmp_path.name):
        sync_directory(tmp_path)


# Every other `open` and `pread` of a kernel is interrupted.
INTERRUPTED_READS = """
import ctypes, errno, sys
from ctypes import c_int, c_int64
from dbgen import system

address_of, stand_ins, calls = system.address_of, {}, {"open": 0, "pread": 0}
for name, kinds in (("open", (c_int, c_int64, c_int)), ("pread", (c_int64, c_int, c_int64, c_int64, c_int64))):
    kind = ctypes.CFUNCTYPE(*kinds, use_errno=True)

    def call(*arguments, name=name, real=kind(address_of(name))):
        calls[name] += 1
        ctypes.set_errno(errno.EINTR)
        return -1 if calls[name] % 2 else real(*arguments)

    stand_ins[name] = kind(call)
system.address_of = lambda name: ctypes.cast(stand_ins.get(name, address_of(name)), ctypes.c_void_p).value

import solver
print(solver.open_database(sys.argv[1]).probe("W:WK19,K23:B12,K28"), min(calls.values()) >= 2)
"""


def test_a_read_that_a_signal_interrupts_is_made_again(tables):
    process = python("-c", INTERRUPTED_READS, tables)
    assert process.stdout.split() == ["win", "True"], process.stderr


KILLED_SURVEY = """
import errno, fcntl, os, pathlib, sys
from unittest import mock

fcntl.flock = mock.Mock(side_effect=OSError(errno.ENOSYS, ""))
from solver.surveys.log import open_survey_file
with open_survey_file(pathlib.Path(sys.argv[1]), "english"):
    os._exit(9)
"""


def test_a_survey_is_locked_where_there_is_no_flock_and_outlives_a_kill(tmp_path, monkeypatch):
    path, rules = tmp_path / "results", dbgen.Rules.ENGLISH
    assert python("-c", KILLED_SURVEY, path).returncode == 9 and len(list(tmp_path.iterdir())) == 2
    monkeypatch.setattr("fcntl.flock", mock.Mock(side_effect=OSError(errno.ENOSYS, "Function not implemented")))
    with open_survey_file(path, rules), pytest.raises(dbgen.ResourceError), open_survey_file(path, rules):
        pass
    assert list(tmp_path.iterdir()) == [path] and path.read_text().count("\n") == 1


@pytest.mark.parametrize("kings", [1, 3])
def test_a_working_file_is_whole_only_to_its_last_byte(tmp_path, kings):
    workspace, (band,) = Workspace(tmp_path, dbgen.Rules.ENGLISH), Cut(6, 1 << 30).bands(Material(0, kings))
    tile = Tile(band, band)
    planes, path = Span(np.arange(2 * tile.plane_runs, dtype=np.uint32) >> 8), workspace.planes(tile)
    workspace.prepare()
    workspace.write_planes(tile, planes, Arena(0))
    workspace.discard_damaged()
    assert np.array_equal(saved_planes(workspace, tile).array, planes.array)
    whole = path.read_bytes()
    for spoilt in (*(whole[:-lacking] for lacking in range(1, 7)), b"", whole + b"\0", whole + whole):
        path.write_bytes(spoilt)
        with pytest.raises(DamagedWorkError):
            saved_planes(workspace, tile)
        path.write_bytes(spoilt)
        workspace.discard_damaged()
        assert not os.path.exists(path)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_device_is_named(cli, tables):
    outcome = cli("sample", "1m0k-1m0k", "--count", 10, "-o", "/dev/full", "--db", tables)
    assert outcome.status == 1 and "/dev/full" in outcome.err
