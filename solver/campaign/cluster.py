"""Runs a campaign's jobs on a Dask cluster. Workers add certificate files, and never open the campaign's database."""

import queue
import threading
from collections import Counter
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dbgen.builder.estimate import BASE_BYTES
from dbgen.cluster.connection import connected
from dbgen.errors import ResourceError
from dbgen.machine import thread_count
from dbgen.rules.ruleset import Rules
from dbgen.store.directory import TableDirectory
from dbgen.store.layout import table_path
from dbgen.units import format_size
from solver.campaign.job import Job, Outcome, Worker, run_job
from solver.probe.database import Database, open_database

if TYPE_CHECKING:
    from distributed import Client

    from dbgen.cluster.fleet import Member, Reply

_LEAST_BYTES_A_THREAD = 16 << 20  # of each half


class Terms(NamedTuple):
    threads: int
    memory: int  # for the search, and as much again for decoded blocks


class ProvingTenant:
    """What stays on a worker: its tables and its prover."""

    def __init__(self, tables: Path, rules: Rules, directory: Path, max_pieces: int | None) -> None:
        self._open = partial(open_database, tables, rules=rules)
        self._directory, self._max_pieces = directory, max_pieces
        self._worker: Worker | None = None
        self._terms = Terms(0, 0)
        self._lock, self._stop = threading.Lock(), threading.Event()

    def perform(self, order: tuple[Job, Terms]) -> Outcome:
        job, terms = order
        with self._lock:
            # A share that has grown is not worth forgetting every search for.
            if not self._worker or terms.memory < self._terms.memory or terms.threads > self._terms.threads:
                self._worker, self._terms = None, terms
                self._worker = Worker(self._open(cache=terms.memory), self._directory, *terms, self._max_pieces)
            worker = self._worker
        return run_job(worker, job, self._stop)

    def stop(self) -> None:
        self._stop.set()

    def close(self) -> None:
        if self._worker:
            self._worker.database.close()


class ClusterPool:
    """A `Pool`. `threads` and `memory`, if given, bound each worker. A thread of its own deals with the fleet."""

    def __init__(
        self,
        scheduler: "str | Client",
        database: Database,
        directory: Path,
        threads: int | None,
        memory: int | None,
        max_pieces: int | None,
        progress: bool = False,
    ) -> None:
        self._most_threads, self._most_memory = None if threads is None else thread_count(threads), memory
        self._submitted: queue.SimpleQueue[tuple[Job, Future[Outcome]]] = queue.SimpleQueue()
        self._flights: dict[Future[Outcome], Member] = {}
        self._failure: BaseException | None = None
        self._closing, self._lock = threading.Event(), threading.Lock()
        with ExitStack() as stack:
            client = stack.enter_context(connected(scheduler))
            from dbgen.cluster.fleet import Fleet

            tenant = partial(ProvingTenant, database.path, database.rules, directory, max_pieces)
            tables = tuple(table_path(database.path, *key) for key in TableDirectory(database.path).listed())
            fleet = Fleet(client, directory, tenant, packages=("dbgen", "solver"), readable=tables, progress=progress)
            self._fleet = stack.enter_context(fleet)
            fleet.check_workers()
            self.slots = self._count_slots()
            self._resources = stack.pop_all()
        self._thread = threading.Thread(target=self._serve, name="crownhead-pool", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        with self._lock:
            if self._failure:
                future.set_exception(self._failure)
            else:
                self._submitted.put((job, future))
        self._fleet.wake()
        return future

    def close(self) -> None:
        self._closing.set()
        self._fleet.wake()
        with self._resources:
            self._thread.join()

    def _serve(self) -> None:
        try:
            while not self._closing.is_set():
                while not self._submitted.empty():
                    self._send(*self._submitted.get())
                outcomes = self._fleet.collect()
                self.slots = self._count_slots()
                self._settle(outcomes)
            self._settle(self._fleet.dismiss())
        except BaseException as error:
            self._fail(error)

    def _send(self, job: Job, future: Future[Outcome]) -> None:
        busy = Counter(self._flights.values())
        idle = [each for each in self._fleet.members.values() if busy[each] < self._terms(each).threads]
        if not idle:  # its slot has gone since
            future.cancel()
            return
        member = self._flights[future] = min(idle, key=lambda each: busy[each] / self._terms(each).threads)
        self._fleet.send(member, future, (job, self._terms(member)))

    def _settle(self, replies: "list[Reply]") -> None:
        for future, _, lost, outcome in replies:
            del self._flights[future]
            if lost:
                future.cancel()
            else:
                future.set_result(outcome)

    def _fail(self, error: BaseException) -> None:
        """The coordinator learns of it from its jobs, so it is left a slot to submit one."""
        with self._lock:
            self._failure, self.slots = error, 1
            waiting = [self._submitted.get()[1] for _ in range(self._submitted.qsize())]
        if not self._closing.is_set():
            for future in (*self._flights, *waiting):
                future.set_exception(error)

    def _count_slots(self) -> int:
        members = self._fleet.members.values()
        slots = sum(self._terms(member).threads for member in members)
        if members and not slots:
            least, most = BASE_BYTES + 2 * _LEAST_BYTES_A_THREAD, max(member.memory for member in members)
            raise ResourceError(f"a worker needs {format_size(least)} of memory, and may use {format_size(most)}")
        return slots

    def _terms(self, member: "Member") -> Terms:
        half = max(member.memory - BASE_BYTES, 0) // 2
        threads = min(member.threads, self._most_threads or member.threads, half // _LEAST_BYTES_A_THREAD)
        return Terms(threads, half if self._most_memory is None else min(half, self._most_memory))
