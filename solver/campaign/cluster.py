"""Runs a campaign on a Dask cluster. The coordinator searches the top, and workers take its subgoals.

A worker reads the book from the shared directory, and writes nothing there. What it sends back counts only once the
coordinator's checker has passed it.
"""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dbgen.cluster.connection import connected
from dbgen.errors import ResourceError
from dbgen.rules.ruleset import Rules
from dbgen.support.progress import note
from dbgen.support.units import format_size
from dbgen.tables import TableDirectory, table_path
from solver.book.log import Log
from solver.campaign.running import LocalWork
from solver.campaign.store import BOOK
from solver.memory import SearchShares, for_worker, least_for_worker
from solver.probe.database import Database, open_database
from solver.search.prover import Prover, Question
from solver.search.remembering import most_searched, subgoals_of
from solver.search.threads import Budget

if TYPE_CHECKING:
    from distributed import Client

    from dbgen.cluster.pool import Member, Reply, WorkerPool

# In expansions. A job is this share of all the work so far, within these bounds for each thread.
_JOB_SHARE, _LEAST_JOB, _LONGEST_JOB = 1 / 8, 4000, 1 << 22
# Estimates are low, so a job's subgoals add up to this share of it. The coordinator's turn is this share of one.
_ESTIMATED_SHARE, _TOP_SHARE = 1 / 2, 1 / 256
# What a job has proved is lost with its worker.
_LONGEST_SECONDS = 40.0
_MOST_SUBGOALS, _NODES_RETURNED = 64, 4096


class Terms(NamedTuple):
    threads: int
    memory: int  # for the search, and as much again for decoded blocks


class Job(NamedTuple):
    subgoals: list[Question]
    work: int
    terms: Terms
    forget: bool  # what it sent last was refused


class Outcome(NamedTuple):
    entries: np.ndarray
    nodes: np.ndarray  # the top of its graph
    seconds: float
    positions: int
    work: int


class _GuestProver(Prover):
    """Of a book that another writes. It stops where a prover of its own book would seal that."""

    def seal(self) -> None:
        self.threads.budget = Budget(deadline=0)


class ProvingHandler:
    """What stays on a worker: its tables and its prover. It has one job at a time, on all its threads."""

    def __init__(self, tables: Path, rules: Rules, directory: Path, max_pieces: int | None) -> None:
        self._open = partial(open_database, tables, rules=rules)
        self._directory, self._max_pieces = directory, max_pieces
        self._prover: Prover | None = None
        self._terms, self._stop, self._resources = Terms(0, 0), threading.Event(), ExitStack()

    def perform(self, job: Job) -> Outcome:
        # A share that has grown is not worth forgetting the search for.
        if (
            not self._prover
            or job.forget
            or job.terms.memory < self._terms.memory
            or job.terms.threads > self._terms.threads
        ):
            self.close()
            database, self._terms = self._resources.enter_context(self._open(cache=job.terms.memory)), job.terms
            shares, log = SearchShares.for_a_campaign(job.terms.memory, None), Log(self._directory / BOOK)
            self._prover = _GuestProver.on(database, self._max_pieces, shares, job.terms.threads, log)
            self._resources.callback(self._prover.close)
        prover, threads, start = self._prover, self._prover.threads, time.monotonic()
        evictions, positions, work = prover.book.evictions, threads.positions, threads.work
        prover.book.catch_up()
        if prover.book.evictions > evictions:
            prover.restart()
        threads.budget = Budget(time.monotonic() + _LONGEST_SECONDS, stop=self._stop)
        for subgoal in job.subgoals:
            prover.take_turn(subgoal, max(work + job.work - threads.work, 0))
        spent = (time.monotonic() - start) * len(threads), threads.positions - positions, threads.work - work
        return Outcome(prover.book.take_fresh(), most_searched(prover.graph, _NODES_RETURNED), *spent)

    def stop(self) -> None:
        self._stop.set()

    def close(self) -> None:
        self._resources.close()
        self._prover = None


@contextmanager
def workers_for(
    scheduler: "str | Client", database: Database, directory: Path, max_pieces: int | None, progress: bool
) -> Iterator["WorkerPool"]:
    with connected(scheduler) as client:
        from dbgen.cluster.pool import WorkerPool

        handler = partial(ProvingHandler, database.path, database.rules, directory, max_pieces)
        tables = tuple(table_path(database.path, *key) for key in TableDirectory(database.path).listed())
        with WorkerPool(
            client, directory, handler, packages=("dbgen", "solver"), readable=tables, progress=progress
        ) as pool:
            pool.check_workers()
            yield pool


class ClusterWork(LocalWork):
    """`threads` and `memory`, if given, bound each worker."""

    def __init__(
        self, prover: Prover, workers: "WorkerPool", threads: int | None, memory: int | None, progress: bool
    ) -> None:
        super().__init__(prover)
        self._workers, self._most_threads, self._most_memory, self._progress = workers, threads, memory, progress
        self._running: dict[Member, Job] = {}
        self._refused: set[Member] = set()
        self._nodes = self._expansions = 0

    @property
    def nodes(self) -> int:
        return super().nodes + self._nodes

    @property
    def expansions(self) -> int:
        return super().expansions + self._expansions

    @property
    def is_spent(self) -> bool:
        return super().is_spent or self.nodes >= (self._prover.threads.budget.nodes or math.inf)

    def take_turn(self, question: Question) -> bool | None:
        """It gives every idle worker a job, and waits for news."""
        if idle := [each for each in self._able_members() if each not in self._running]:
            work = int(min(max(self.expansions * _JOB_SHARE / len(self._workers.members), _LEAST_JOB), _LONGEST_JOB))
            if (holds := self._search(question, int(work * _TOP_SHARE))) is not None:
                return holds
            self._hand_out(question, idle, work)
        self._take(self._workers.collect())
        return None

    def finish(self) -> None:
        self._take(self._workers.dismiss())

    def _hand_out(self, question: Question, idle: list["Member"], work: int) -> None:
        self._prover.seal()
        busy = {subgoal for job in self._running.values() for subgoal in job.subgoals}
        found = subgoals_of(self._prover.graph, work * _ESTIMATED_SHARE) or [(question, 0.0)]
        subgoals = [(Question(*each), cost) for each, cost in found if Question(*each) not in busy]
        for number, member in enumerate(idle):
            terms, taken, estimated = self._terms(member), list[Question](), 0.0
            most = min(math.ceil(len(subgoals) / (len(idle) - number)), _MOST_SUBGOALS)
            while len(taken) < most and estimated < work * terms.threads * _ESTIMATED_SHARE:
                subgoal, cost = subgoals.pop(0)
                taken, estimated = [*taken, subgoal], estimated + cost
            if taken:
                self._running[member] = job = Job(taken, work * terms.threads, terms, member in self._refused)
                self._refused.discard(member)
                self.jobs += 1
                self._workers.send(member, (member, self.jobs), job)

    def _take(self, replies: "list[Reply]") -> None:
        prover = self._prover
        for _, member, lost, outcome in replies:
            job = self._running.pop(member)
            if lost:
                continue
            self.job_seconds += outcome.seconds
            self._nodes, self._expansions = self._nodes + outcome.positions, self._expansions + outcome.work
            if refused := prover.confirm(outcome.entries):
                self._refused.add(member)
                note(
                    self._progress,
                    f"{refused:,} positions from the worker at {member.address} did not pass the checker.",
                )
            else:
                prover.recall(outcome.nodes)
            prover.look_again(job.subgoals)

    def _able_members(self) -> list["Member"]:
        members = list(self._workers.members.values())
        able = [member for member in members if self._terms(member).threads]
        if members and not able:
            least, most = least_for_worker(), max(member.memory for member in members)
            raise ResourceError(f"a worker needs {format_size(least)} of memory, and may use {format_size(most)}")
        return able

    def _terms(self, member: "Member") -> Terms:
        (_, half), affordable = for_worker(member.memory)
        threads = min(member.threads, self._most_threads or member.threads, affordable)
        return Terms(threads, half if self._most_memory is None else min(half, self._most_memory))
