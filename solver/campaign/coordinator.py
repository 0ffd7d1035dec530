"""Hands out jobs, takes in their outcomes and commits them. Nothing else writes to a running campaign."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from solver.campaign.estimates import penalise, price, rate
from solver.campaign.files import CertificateFiles
from solver.campaign.job import NODES_A_SECOND, Job, Outcome
from solver.campaign.pool import Pool
from solver.campaign.rows import Entry, Store, Totals
from solver.campaign.runs import now
from solver.campaign.schedule import Schedule
from solver.campaign.selection import Line
from solver.campaign.tree import HOLDS, WINS, Tree
from solver.result import Result

# A leaf is split once it has resisted for the *split time*, which grows as the root of all the time spent. So a
# campaign of days has neither millions of tiny jobs nor a tree that outgrows the memory.
LEAST_SPLIT_TIME, _SPLIT_TIME_GROWS_FROM = 8.0, 150.0
# In split times: a first job; the longest job, and any job's overtime; the wait for a leaf that lacks only its
# certificate.
_FIRST_JOB, _LONGEST_JOB, _CERTIFYING = 1 / 16, 16, 8
_POLL_SECONDS = 0.1
_GROWTH_STEP = 1.25


@dataclass(slots=True)
class _RunningJob:
    line: Line
    seconds: float
    lacking: float  # of its full length, since the run ends sooner
    split: bool = False  # a thread has been idle for want of another leaf


class Coordinator:
    """With `nodes`, it searches about so many, and no choice looks at the clock."""

    def __init__(
        self,
        store: Store,
        tree: Tree,
        files: CertificateFiles,
        pool: Pool,
        schedule: Schedule,
        nodes: int | None = None,
    ) -> None:
        self._store, self._tree, self._files, self._pool, self._schedule = store, tree, files, pool, schedule
        self._running: dict[Future[Outcome], _RunningJob] = {}
        self._failure: BaseException | None = None  # of a job; raised once the rest is safe
        *earlier, self._totals = store.growth()
        self._row_began, self._clock = earlier[-1].seconds if earlier else 0.0, time.monotonic()
        self._last_node = None if nodes is None else self._totals.nodes + nodes

    def run(self, seconds: float, stop: threading.Event, tick: Callable[[Totals], None]) -> None:
        """Closes the pool."""
        deadline = self._clock + seconds
        try:
            while not stop.is_set() and (left := deadline - time.monotonic()) > 0:
                # In this order, no thread waits for the disk.
                self._start_jobs(left)
                if self._tree.changed:
                    self._commit()
                tick(self._totals)
                is_spent = self._nodes_left() <= 0 and not self._running
                if self._failure or is_spent or not self._schedule.open_questions():
                    break
                if not self._running:
                    stop.wait(_POLL_SECONDS)
                wait(self._running, min(left, _POLL_SECONDS), FIRST_COMPLETED)
                self._finish([future for future in self._running if future.done()])
        finally:
            try:
                self._pool.close()
            except OSError as error:  # in saving the hints
                self._failure = self._failure or error
        self._finish([future for future in self._running if future.done() and not future.cancelled()])
        for running in self._running.values():
            self._give_back(running, 0.0, running.seconds + running.lacking)
        self._schedule.save()
        self._commit()
        if self._failure:
            raise self._failure

    @property
    def _split_time(self) -> float:
        spent = self._totals.job_seconds if self._last_node is None else self._totals.nodes / NODES_A_SECOND
        return LEAST_SPLIT_TIME * math.sqrt(max(1.0, spent / _SPLIT_TIME_GROWS_FROM))

    def _nodes_left(self) -> float:
        """Beyond those of the jobs in flight."""
        if self._last_node is None:
            return math.inf
        promised = sum(running.seconds for running in self._running.values()) * NODES_A_SECOND
        return self._last_node - self._totals.nodes - round(promised)

    def _start_jobs(self, left: float) -> None:
        while len(self._running) < self._pool.threads and self._nodes_left() > 0 and not self._failure:
            if (taken := self._schedule.take()) is None:
                for running in self._running.values():
                    running.split = True
                return
            (line, length), split_time, by_nodes = taken, self._split_time, self._last_node is not None
            node = line.nodes[-1]
            length = length or min(max(node.sides[line.side].spent, _FIRST_JOB * split_time), _LONGEST_JOB * split_time)
            available = self._nodes_left() / NODES_A_SECOND if by_nodes else left
            seconds = min(length, available)
            overtime = min(_LONGEST_JOB * split_time, available - seconds)
            self._schedule.charge(line, seconds)
            future = self._pool.submit(Job(node.position, line.side, seconds, by_nodes, overtime))
            self._running[future] = _RunningJob(line, seconds, length - seconds)

    def _finish(self, futures: list[Future[Outcome]]) -> None:
        for future in futures:
            running, seconds, lacking = self._running.pop(future), 0.0, 0.0
            if future.cancelled():
                penalise(running.line.nodes[-1], running.line.side)
            elif future.exception():
                self._failure = self._failure or future.exception()
            else:
                seconds, lacking = self._take_in(running, future.result())
            self._give_back(running, seconds, lacking)

    def _give_back(self, running: _RunningJob, seconds: float, lacking: float) -> None:
        self._schedule.charge(running.line, seconds - running.seconds)
        self._schedule.give_back(running.line, seconds, lacking)

    def _take_in(self, running: _RunningJob, outcome: Outcome) -> tuple[float, float]:
        """Returns the seconds to charge, and those that the job lacks if the end of the run cut it short.

        A job that gave up early pays in full, so that the next is longer.
        """
        node, side = running.line.nodes[-1], running.line.side
        question = node.sides[side]
        self._totals.jobs += 1
        self._totals.nodes += outcome.nodes
        self._totals.job_seconds += outcome.seconds
        taken = outcome.seconds if self._last_node is None else outcome.nodes / NODES_A_SECOND
        if receipt := outcome.receipt:
            holding = receipt.claim not in (Result.WIN, Result.LOSS)
            self._tree.prove([node], side if holding else 1 - side, HOLDS if holding else WINS)
            effort = question.spent + taken
            self._files.add(Entry(node.id, receipt.claim, receipt.positions, receipt.size, effort, receipt.choice))
            return taken, 0.0
        seconds = min(taken, running.seconds) if outcome.stopped else running.seconds
        lacking = running.lacking + (running.seconds - seconds)
        own, *successors = outcome.appraisals
        is_uncertified = 0 in own.costs[side]
        if is_uncertified and not (outcome.stopped or lacking):
            seconds = max(seconds, taken)
        question.spent += seconds
        if outcome.too_large:
            resisted, lacking = True, 0.0
        elif is_uncertified:
            resisted = question.spent >= _CERTIFYING * self._split_time
        else:
            resisted = question.spent >= self._split_time or running.split
        # A job that was cut short has not failed yet, and had little time for its opinions.
        if not lacking or node.score is None:
            rate(node, own.score)
        if resisted and not lacking and successors and node.is_open(side):
            self._tree.split(node)
            question.resisted = True
        for each, appraisal in zip((node, *node.successors), outcome.appraisals, strict=False):
            if (
                each is not node
                and not any(asked.spent for asked in each.sides)
                and (not lacking or each.score is None)
            ):
                rate(each, appraisal.score)
            for index, asked in enumerate(each.sides):
                # A job of its own says more, and this worker may never have met the position.
                if not asked.spent or asked is question:
                    price(each, index, *appraisal.costs[index])
        self._tree.changed.update(node.successors)
        return seconds, lacking

    def _commit(self) -> None:
        totals, before, self._clock = self._totals, self._clock, time.monotonic()
        if totals.seconds >= max(self._row_began * _GROWTH_STEP, 1):
            totals.id, self._row_began = totals.id + 1, totals.seconds
        totals.seconds += self._clock - before
        totals.time = now()
        self._files.trim()
        self._store.commit(self._tree, totals)
