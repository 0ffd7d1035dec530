"""Hands out jobs, takes in their outcomes and commits them. Nothing else writes to a running campaign."""

import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from datetime import UTC, datetime

from solver.campaign.estimates import next_threshold, penalise, price, rate
from solver.campaign.job import NODES_A_SECOND, Job, Outcome
from solver.campaign.pool import Pool
from solver.campaign.rows import Entry, Store, Totals
from solver.campaign.selection import Line, Selector
from solver.campaign.shelf import Shelf
from solver.campaign.tree import HOLDS, SIDES, WINS, Node, Tree
from solver.result import Result

# A leaf is split once it has resisted for the patience, which grows as the root of all the time spent. So a campaign
# of days has neither millions of tiny jobs nor a tree that outgrows the memory.
LEAST_PATIENCE, _PATIENCE_GROWS_FROM = 8.0, 150.0
# In patiences: a first job, the longest job, and the wait for a leaf that lacks only its certificate.
_FIRST_JOB, _LONGEST_JOB, _CERTIFYING = 1 / 16, 16, 8
# If the weaker side loses, the other question needs no answer.
_WEAKER_SIDES_WEIGHT = 3
_POLL_SECONDS = 0.1
_GROWTH_STEP = 1.25


@dataclass(slots=True)
class _Flight:
    line: Line
    seconds: float
    split: bool = False  # a slot has been idle for want of another leaf


class Coordinator:
    """It asks whether `sides` hold. With `nodes`, it searches about so many, and no choice looks at the clock."""

    def __init__(
        self,
        store: Store,
        tree: Tree,
        shelf: Shelf,
        pool: Pool,
        roots: list[Node],
        sides: tuple[int, ...] = SIDES,
        nodes: int | None = None,
    ) -> None:
        self._store, self._tree, self._shelf, self._pool, self._roots = store, tree, shelf, pool, roots
        self._selector = Selector(tree)
        self._flights: dict[Future[Outcome], _Flight] = {}
        self._given: defaultdict[tuple[Node, int], float] = defaultdict(float)  # seconds in this run, by question
        self._turns: Counter[tuple[Node, int]] = Counter()
        self._failure: BaseException | None = None  # of a job; raised once the rest is safe
        *earlier, self._totals = store.growth()
        self._row_began, self._clock = earlier[-1].seconds if earlier else 0.0, time.monotonic()
        self._sides, self._last_node = sides, None if nodes is None else self._totals.nodes + nodes

    def run(self, seconds: float, stop: threading.Event, tick: Callable[[Totals], None]) -> None:
        """Closes the pool."""
        deadline = self._clock + seconds
        try:
            while not stop.is_set() and (left := deadline - time.monotonic()) > 0:
                # In this order, no slot waits for the disk.
                self._fill_slots(left)
                if self._tree.changed:
                    self._commit()
                tick(self._totals)
                if self._failure or not self._open_questions() or (self._nodes_left() <= 0 and not self._flights):
                    break
                if not self._flights:
                    stop.wait(_POLL_SECONDS)
                wait(self._flights, min(left, _POLL_SECONDS), FIRST_COMPLETED)
                self._land([future for future in self._flights if future.done()])
        finally:
            self._pool.close()
        self._land([future for future in self._flights if future.done() and not future.cancelled()])
        self._commit()
        if self._failure:
            raise self._failure

    @property
    def _patience(self) -> float:
        spent = self._totals.job_seconds if self._last_node is None else self._totals.nodes / NODES_A_SECOND
        return LEAST_PATIENCE * math.sqrt(max(1.0, spent / _PATIENCE_GROWS_FROM))

    def _open_questions(self) -> list[tuple[Node, int]]:
        return [(root, side) for root in self._roots for side in self._sides if root.is_open(side)]

    def _nodes_left(self) -> float:
        """Beyond those of the jobs in flight."""
        if self._last_node is None:
            return math.inf
        promised = sum(flight.seconds for flight in self._flights.values()) * NODES_A_SECOND
        return self._last_node - self._totals.nodes - round(promised)

    def _fill_slots(self, left: float) -> None:
        while len(self._flights) < self._pool.slots and self._nodes_left() > 0 and not self._failure:
            line = self._next_line()
            if line is None:
                for flight in self._flights.values():
                    flight.split = True
                return
            node, patience = line.nodes[-1], self._patience
            by_nodes = self._last_node is not None
            most = min(_LONGEST_JOB * patience, self._nodes_left() / NODES_A_SECOND if by_nodes else left)
            seconds = min(max(node.sides[line.side].spent, _FIRST_JOB * patience), most)
            self._given[line.nodes[0], line.side] += seconds
            self._flights[self._pool.submit(Job(node.position, line.side, seconds, by_nodes))] = _Flight(line, seconds)

    def _next_line(self) -> Line | None:
        for root, side in sorted(self._open_questions(), key=lambda each: self._given[each] / _weight(*each)):
            # Every other job ignores the threshold, so that a wrong opinion cannot hold up a proof.
            self._turns[root, side] += 1
            threshold = next_threshold(root, side) if self._turns[root, side] % 2 else None
            for each in dict.fromkeys((threshold, None)):
                if root.is_open(side) and (line := self._selector.take(root, side, each)):
                    return line
        return None

    def _land(self, futures: list[Future[Outcome]]) -> None:
        for future in futures:
            flight, seconds = self._flights.pop(future), 0.0
            if future.cancelled():
                penalise(flight.line.nodes[-1], flight.line.side)
            elif future.exception():
                self._failure = self._failure or future.exception()
            else:
                seconds = self._take_in(flight, future.result())
            self._given[flight.line.nodes[0], flight.line.side] += seconds - flight.seconds
            self._selector.give_back(flight.line, seconds)

    def _take_in(self, flight: _Flight, outcome: Outcome) -> float:
        """Returns the seconds to charge. A job that gave up early pays in full, so that the next is longer."""
        node, side = flight.line.nodes[-1], flight.line.side
        question = node.sides[side]
        self._totals.jobs += 1
        self._totals.nodes += outcome.nodes
        self._totals.job_seconds += outcome.seconds
        taken = outcome.seconds if self._last_node is None else outcome.nodes / NODES_A_SECOND
        if receipt := outcome.receipt:
            holding = receipt.claim not in (Result.WIN, Result.LOSS)
            self._tree.prove([node], side if holding else 1 - side, HOLDS if holding else WINS)
            effort = question.spent + taken
            self._shelf.add(Entry(node.id, receipt.claim, receipt.positions, receipt.size, effort, receipt.choice))
            return taken
        seconds = min(taken, flight.seconds) if outcome.stopped else flight.seconds
        question.spent += seconds
        own, *successors = outcome.appraisals
        if 0 in own.costs[side]:
            resisted = question.spent >= _CERTIFYING * self._patience
        else:
            resisted = question.spent >= self._patience or flight.split
        rate(node, own.score)
        if resisted and successors and node.is_open(side):
            self._tree.split(node)
            question.resisted = True
        for each, appraisal in zip((node, *node.successors), outcome.appraisals, strict=False):
            if each is not node and not any(asked.spent for asked in each.sides):
                rate(each, appraisal.score)
            for index, asked in enumerate(each.sides):
                # A job of its own says more, and this worker may never have met the position.
                if not asked.spent or asked is question:
                    price(each, index, *appraisal.costs[index])
        self._tree.changed.update(node.successors)
        return seconds

    def _commit(self) -> None:
        totals, before, self._clock = self._totals, self._clock, time.monotonic()
        if totals.seconds >= max(self._row_began * _GROWTH_STEP, 1):
            totals.id, self._row_began = totals.id + 1, totals.seconds
        totals.seconds += self._clock - before
        totals.time = datetime.now(UTC).isoformat(timespec="seconds")
        self._shelf.trim()
        self._store.commit(self._tree, totals)


def _weight(root: Node, side: int) -> float:
    own, other = root.sides[side], root.sides[1 - side]
    weaker = own.loses / own.holds < other.loses / other.holds
    return _WEAKER_SIDES_WEIGHT if weaker and root.is_open(1 - side) else 1
