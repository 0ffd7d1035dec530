"""`dbgen.build` and `dbgen.estimate`."""

import errno
import functools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from dbgen.builder.estimate import Estimate, default_memory, estimate_tables, require_room
from dbgen.builder.leftovers import clear_finished_work
from dbgen.builder.request import find_gaps, requested_tables
from dbgen.cluster.connection import connected
from dbgen.errors import ResourceError
from dbgen.machine import thread_count
from dbgen.progress import note
from dbgen.rules.ruleset import Rules
from dbgen.store.directory import PathLike, TableDirectory
from dbgen.store.suspects import remove_table
from dbgen.units import parse_size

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
) -> Estimate:
    """What `build` would take with the same arguments. It writes nothing."""
    wanted = requested_tables(pieces, max_per_side, slices, partial)
    return estimate_tables(
        find_gaps(TableDirectory(directory, rules), wanted, read_all=False).missing, thread_count(threads)
    )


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
) -> list[str]:
    """Build the tables that are missing or damaged, and return their names.

    It covers every slice of up to `pieces` with at most `max_per_side` a side, and the named `slices` (such as
    "2m1k-0m3k") with what they depend on. `rules` defaults to those of the tables already there, else English.
    `partial` adds the partial tables of more than `pieces` and up to so many, with names such as "4m1k-2m2k@8".
    `memory` (bytes, or text such as "8G") bounds what the build uses. After any interruption, calling it again
    goes on from where it stopped. Raises ResourceError if the memory or the disk is too small.

    With a `scheduler` (an address or a Dask client), the work runs on its workers, which must share the directory.
    `threads` and `memory` then bound each worker. Raises ClusterError if the scheduler or a worker is unfit.
    """
    wanted, own_threads = requested_tables(pieces, max_per_side, slices, partial), thread_count(threads)
    limit = None if memory is None else parse_size(memory)
    path = TableDirectory(directory, rules).path
    connection = nullcontext() if scheduler is None else connected(scheduler)
    with connection as client, _reporting_exhaustion(path), _locked(path, progress):
        # Another build may have filled the directory while this one waited.
        tables = TableDirectory(path, rules)
        gaps = find_gaps(tables, wanted, read_all=True)
        if gaps.missing:
            needs = estimate_tables(gaps.missing, own_threads)
            if limit is None and client is None:
                limit = default_memory()
            require_room(needs, path, limit)
            for error in gaps.damaged.values():
                note(progress, f"{error}; replacing it.")
                remove_table(error.path)
            from dbgen.builder.run import OpenRunner, build_missing, on_threads

            if client is None:
                assert limit is not None
                open_runner: OpenRunner = functools.partial(on_threads, memory=limit, threads=own_threads)
            else:
                from dbgen.builder.remote import on_cluster

                open_runner = functools.partial(on_cluster, client, memory=limit, threads=threads, progress=progress)
            build_missing(tables, wanted, open_runner, progress)
        clear_finished_work(tables)
    return [str(key) for key in gaps.missing]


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
