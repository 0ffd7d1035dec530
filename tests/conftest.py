"""Fixtures for all tests. The tables are built once a run: copy them before changing them."""

import io
import signal
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import pytest

import dbgen
import solver
from solver.cli.main import main
from tests.tables.support import copy_tables

# `make test` runs two processes, each through one of these in order. While the first compiles the builder, the second
# needs no tables; and the second has compiled the searches by the time that the first needs them.
_GROUPS = {
    "tables": ["tables", "c", "systems", "cluster", "analysis", "web"],
    "proofs": ["notation", "rules", "test_architecture.py", "proofs", "book", "ballots", "campaigns", "playing"],
}
_FOLDERS = [folder for folders in _GROUPS.values() for folder in folders]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def folder_of(item):
        return item.nodeid.split("::")[0].split("/")[1]

    items.sort(key=lambda item: [*_FOLDERS, folder_of(item)].index(folder_of(item)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group("tables" if folder_of(item) in _GROUPS["tables"] else "proofs"))


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_tables(tmp_path_factory):
    """Subprocesses inherit this too."""
    home = tmp_path_factory.mktemp("user")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CROWNHEAD_DB", str(home / "tables"))
        patch.setenv("XDG_DATA_HOME", str(home / "data"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _heeding_ctrl_c():
    """A shell's background job inherits it ignored, and so would every command that the tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """English tables of up to 6 pieces."""
    path = tmp_path_factory.mktemp("english")
    dbgen.build(path, 6)
    return path


@pytest.fixture(scope="session")
def continue_tables(tmp_path_factory):
    """Crown-and-continue tables of up to 5 pieces."""
    path = tmp_path_factory.mktemp("continue")
    dbgen.build(path, 5, rules="crown-and-continue")
    return path


@pytest.fixture(scope="session")
def db(tables):
    with solver.open_database(tables) as database:
        yield database


@pytest.fixture(scope="session")
def partial_tables(tables, tmp_path_factory):
    """English tables of up to 4 pieces, and partial ones of 5 and 6."""
    path = copy_tables(tables, tmp_path_factory.mktemp("partial") / "tables", 4)
    dbgen.build(path, 4, partial=6)
    return path


@pytest.fixture(scope="session")
def compact_tables(tables, tmp_path_factory):
    """English tables of up to 5 pieces."""
    path = copy_tables(tables, tmp_path_factory.mktemp("compact") / "tables", 5)
    dbgen.build(path, compact=True)
    return path


@pytest.fixture(scope="session")
def distance_tables(tables, tmp_path_factory):
    """English values and distances of up to 4 pieces."""
    path = copy_tables(tables, tmp_path_factory.mktemp("distances") / "tables", 4)
    dbgen.build(path, 4, distances=4)
    return path


@pytest.fixture(scope="session")
def partial_db(partial_tables):
    with solver.open_database(partial_tables) as database:
        yield database


@pytest.fixture(scope="session")
def cli():
    """Runs the command in this process, as in `cli("probe", fen, "--db", tables, stdin="").out`."""

    def run(*arguments, stdin=""):
        source = io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin), "utf-8")
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        # Without the notice of compiling, the output does not depend on which test ran first.
        quiet = mock.patch.multiple("dbgen.kernel.notice", expect_compilation=mock.DEFAULT, _pending=False)
        with quiet, mock.patch("sys.stdin", source), redirect_stdout(out), redirect_stderr(err):
            try:
                status = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                status = stop.code or 0
        return Outcome(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    return run
