"""`dbgen.build` and `dbgen.estimate`."""

import errno
import functools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock, Timeout

from dbgen.builder.estimate import Estimate, default_memory, estimate_tables, require_room, with_distances
from dbgen.builder.leftovers import clear_finished_work, table_bytes, working_bytes
from dbgen.builder.planning.request import (
    Gaps,
    find_distance_gaps,
    find_gaps,
    refuse_on_a_cluster,
    requested_distances,
    requested_tables,
)
from dbgen.builder.work.quota import Quota
from dbgen.cluster.connection import connected
from dbgen.errors import ResourceError
from dbgen.index.material import Slice
from dbgen.index.partial import TableKey
from dbgen.rules.ruleset import Rules
from dbgen.store.directory import PathLike, TableDirectory
from dbgen.store.distances.table import distance_name
from dbgen.store.suspects import remove_table
from dbgen.support.machine import thread_count
from dbgen.support.progress import note
from dbgen.support.units import parse_size

if TYPE_CHECKING:
    from distributed import Client


def estimate(
    directory: PathLike | None = None,
    pieces: int | None = None,
    *,
    max_per_side: int | None = None,
    slices: Iterable[str] = (),
    rules: Rules | str | None = None,
    threads: int | None = None,
    partial: int | None = None,
    distances: int | None = None,
    memory: int | str | None = None,
) -> Estimate:
    """What `build` would take with the same arguments. It writes nothing.

    With `memory` it also plans the build, as that does before it starts, which takes seconds from 8 pieces on. Then
    `memory_bytes` is more than `memory` if that is too little, and the disk has the files that stand in for memory.
    """
    wanted, tables = requested_tables(pieces, max_per_side, slices, partial), TableDirectory(directory, rules)
    work = _Work.of(tables, wanted, requested_distances(wanted, distances), read_all=False)
    return work.needs(thread_count(threads), None if memory is None else parse_size(memory))


class _Work(NamedTuple):
    tables: TableDirectory
    wanted: list[TableKey]
    wanted_distances: list[Slice]
    gaps: Gaps[TableKey]
    distance_gaps: Gaps[Slice]

    @classmethod
    def of(cls, tables: TableDirectory, wanted: list[TableKey], distances: list[Slice], *, read_all: bool) -> "_Work":
        gaps = find_gaps(tables, wanted, read_all=read_all)
        return cls(tables, wanted, distances, gaps, find_distance_gaps(tables, distances, gaps, read_all=read_all))

    def needs(self, threads: int, memory: int | None) -> Estimate:
        """What is plainly too large is not planned, which could itself take minutes."""
        needs = with_distances(estimate_tables(self.gaps.missing, threads), self.distance_gaps.missing)
        if memory is None or not needs.slices:
            return needs
        path, rules = self.tables.path, self.tables.rules
        try:
            require_room(needs, path, memory)
        except ResourceError:
            return needs
        from dbgen.builder.foresight import as_planned
        from dbgen.builder.run import distance_phases, value_phases
        from dbgen.builder.work.distances import DistanceWorkspace
        from dbgen.builder.work.workspace import Workspace

        values = value_phases(self.wanted, self.gaps.missing, Workspace(path, rules), rules)
        distances = distance_phases(
            self.wanted_distances, self.distance_gaps.missing, DistanceWorkspace(path, rules), rules
        )
        return as_planned(needs, [*values, *distances], memory)


def build(
    directory: PathLike | None = None,
    pieces: int | None = None,
    *,
    max_per_side: int | None = None,
    slices: Iterable[str] = (),
    rules: Rules | str | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: bool = False,
    scheduler: "str | Client | None" = None,
    partial: int | None = None,
    distances: int | None = None,
    disk: int | str | None = None,
    compact: bool = False,
) -> list[str]:
    """Build the tables that are missing or damaged, and return their names.

    It covers every slice of up to `pieces` with at most `max_per_side` a side, and the named `slices` (such as
    "2m1k-0m3k", or a certificate's `tables`) with what they depend on. `rules` defaults to those of the tables already
    there, else English.
    `partial` adds the partial tables of more than `pieces` and up to so many, with names such as "4m1k-2m2k@8".
    `distances` adds the distance tables of those slices with up to so many pieces, such as "2m1k-0m3k.distances".
    `memory` (bytes, or text such as "8G") bounds what the build uses, and `disk` its tables and working files together.
    After any interruption, calling it again goes on from where it stopped. Raises ResourceError if the memory or the
    disk is too small. `compact` then makes all tables of values there smaller and slower to read; it needs no `pieces`.

    With a `scheduler` (an address or a Dask client), the work runs on its workers, which must share the directory.
    `threads` and `memory` then bound each worker. Raises ClusterError if the scheduler or a worker is unfit.
    Distances are not built on a cluster, nor is its disk bounded.
    """
    is_only_compacting = compact and (pieces, partial, distances) == (None, None, None) and not slices
    wanted = [] if is_only_compacting else requested_tables(pieces, max_per_side, slices, partial)
    wanted_distances, own_threads = requested_distances(wanted, distances), thread_count(threads)
    if scheduler is not None:
        refuse_on_a_cluster(distances, disk)
    limit, bound = (None if size is None else parse_size(size) for size in (memory, disk))
    path = TableDirectory(directory, rules).path
    connection = nullcontext() if scheduler is None else connected(scheduler)
    with connection as client, _reporting_exhaustion(path), _locked(path, progress):
        # Another build may have filled the directory while this one waited.
        tables = TableDirectory(path, rules)
        work = _Work.of(tables, wanted, wanted_distances, read_all=True)
        gaps, distance_gaps = work.gaps, work.distance_gaps
        if gaps.missing or distance_gaps.missing:
            if limit is None and client is None:
                limit = default_memory()
            needs = work.needs(own_threads, limit if client is None else None)
            is_thrifty = require_room(needs, path, limit, bound) < needs.disk_bytes
            for error in (*gaps.damaged.values(), *distance_gaps.damaged.values()):
                note(progress, f"{error}; replacing it.")
                remove_table(error.path)
            from dbgen.builder.run import OpenRunner, build_distances, build_missing, on_threads
            from dbgen.builder.work.distances import DistanceWorkspace
            from dbgen.builder.work.workspace import Workspace

            if client is None:
                assert limit is not None
                open_runner: OpenRunner = functools.partial(on_threads, memory=limit, threads=own_threads)
            else:
                from dbgen.builder.cluster.remote import on_cluster

                open_runner = functools.partial(on_cluster, client, memory=limit, threads=threads, progress=progress)
            quota = _quota(path, bound)
            workspace = Workspace(path, tables.rules, quota, is_thrifty=is_thrifty)
            build_missing(tables, wanted, workspace, open_runner, progress)
            if distance_gaps.missing:
                distance_workspace = DistanceWorkspace(path, tables.rules, quota)
                build_distances(tables, wanted_distances, distance_workspace, open_runner, progress)
        clear_finished_work(tables)
        if compact:
            _compact(tables, default_memory() if limit is None else limit, bound, own_threads, progress)
    return [str(key) for key in gaps.missing] + [distance_name(each) for each in distance_gaps.missing]


def _compact(tables: TableDirectory, memory: int, disk: int | None, threads: int, progress: bool) -> None:
    from dbgen.builder.compacting.tables import compact_tables
    from dbgen.builder.work.workspace import Workspace

    workspace = Workspace(tables.path, tables.rules, _quota(tables.path, disk))
    try:
        compact_tables(tables, tables.listed(), workspace, memory, threads, progress)
    finally:
        with suppress(OSError):  # it holds an interrupted build
            workspace.path.rmdir()


def _quota(path: Path, bound: int | None) -> Quota | None:
    return None if bound is None else Quota(bound, table_bytes(path) + working_bytes(path))


@contextmanager
def _locked(path: Path, progress: bool) -> Iterator[None]:
    """The system drops this lock when its process dies."""
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        note(progress, f"Waiting for another build in {path}.")
        lock.acquire(poll_interval=0.2)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _reporting_exhaustion(path: Path) -> Iterator[None]:
    try:
        yield
    except (MemoryError, OSError) as error:
        if isinstance(error, MemoryError) or error.errno == errno.ENOMEM:
            raise ResourceError("the system ran out of memory; run again with a lower limit to go on") from error
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            file = error.filename or path
            raise ResourceError(f"the disk that holds {file} is full; make room and run again to go on") from error
        raise
