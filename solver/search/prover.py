"""The prover behind `prove`, surveys and campaigns. What one of its attempts settles serves the next."""

import math
import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from dbgen.errors import InputError
from dbgen.support.units import format_size
from solver.alphabeta.opinion import opinion_of
from solver.certificate.file import Certificate
from solver.evaluation.weights import COST_NETWORK, cost_weights, name_of
from solver.memory import LEAST_SEARCH
from solver.position import Move, Position, in_movers_frame
from solver.probe.database import Database, blocks_of
from solver.result import Result
from solver.search.allocation import OwnMemory, SharedMemory
from solver.search.attempt import Attempt
from solver.search.coverage import Coverage
from solver.search.estimates import Costs, estimate_costs
from solver.search.extracted import Extraction, begin, next_position
from solver.search.extraction import reopen_all
from solver.search.graph import spread
from solver.search.hints import load_hints, save_hints
from solver.search.learning import Learner
from solver.search.leaves import Oracle
from solver.search.threads import Budget, Threads
from solver.search.transpositions import forget_wins

# Black takes the last piece, so that proving it runs the kernels and needs no table.
_TRIVIAL = Position.from_fen("B:W18:B14")
_loaded = threading.Event()


class Findings(NamedTuple):
    certificate: Certificate | None
    """It has passed the checker."""
    nodes: int
    line: tuple[Move, ...] = ()
    open_questions: tuple[bool, ...] = ()
    block_misses: int = 0
    out_of_memory: bool = False

    @property
    def result(self) -> Result:
        return self.certificate.claim if self.certificate else Result.UNKNOWN


class Prover:
    """Each attempt runs on `team` of the `threads`, so that `threads // team` attempts may be made at once.

    A *question* is True for "does the mover hold?" and False for "does the other side?". A prover that is `learning`
    measures its searches, for `learn`.
    """

    def __init__(
        self,
        database: Database,
        memory: int,
        threads: int,
        max_pieces: int | None = None,
        *,
        team: int = 1,
        learning: bool = False,
    ) -> None:
        attempts = threads // team
        if memory < attempts * LEAST_SEARCH:
            raise InputError(f"the search needs at least {format_size(attempts * LEAST_SEARCH)} of memory")
        self._blocks, self._team, self._learning = blocks_of(database), team, learning
        self.coverage = Coverage.of(self._blocks, max_pieces)
        self._shared = SharedMemory(memory, attempts)
        self._idle = [OwnMemory(memory // attempts) for _ in range(attempts)]
        self._learner = Learner(cost_weights())

    @property
    def weights(self) -> str:
        """The name of those in use."""
        return name_of(self._learner.weights, COST_NETWORK)

    def attempt(
        self,
        position: Position,
        seconds: float,
        questions: Collection[bool],
        stop: threading.Event | None = None,
        nodes: int | None = None,
        report: Callable[[Findings], None] | None = None,
        *,
        stretch: float = 1.0,
    ) -> Findings:
        """The questions take turns, in their order. `report` is told often how it stands, but for the line.

        To certify what the search has settled, it may take `stretch` times its seconds and nodes in all.
        """
        start, weights = time.monotonic(), self._learner.weights
        overtime = Budget(start + stretch * seconds, nodes and math.ceil(stretch * nodes), stop)
        budget = Budget(start + seconds, nodes, stop, overtime)
        with ExitStack() as stack:
            own = self._idle.pop()
            stack.callback(self._idle.append, own)
            own.restore_graph()
            threads = stack.enter_context(closing(Threads(self._blocks, self.coverage, weights, self._team, budget)))
            attempt, nodes_before = Attempt(position, self._blocks, threads, self._shared, own), own.graph.node_count[0]

            def findings(line: tuple[Move, ...] = ()) -> Findings:
                still_open = tuple(filter(attempt.is_open, questions))
                out_of_memory = attempt.out_of_memory and bool(still_open)
                certificate, nodes = attempt.certificate(), threads.positions
                return Findings(certificate, nodes, line, still_open, threads.block_misses, out_of_memory)

            if report:
                threads.tick = lambda: report(findings())
                # It would otherwise hold the attempt's memory in a cycle.
                stack.callback(delattr, threads, "tick")
            attempt.run(list(questions))
            if self._learning and not (stop and stop.is_set()):
                self._learner.observe(own.graph, nodes_before, self.coverage)
            return findings(tuple(attempt.line()))

    def costs(self, position: Position, question: bool) -> Costs:
        reader = self._blocks.reader()
        oracle = Oracle.new(reader.lookup, self.coverage, self._learner.weights)
        return estimate_costs(oracle, reader, self._shared.table, in_movers_frame(position), question)

    def learn(self) -> None:
        """Fit the costs further, if enough has been measured since the last time. Later attempts use them."""
        self._learner.learn()

    def save(self, path: Path) -> None:
        """What it has found out and learnt, as hints for a later prover. No attempt may be under way."""
        learnt = None if self._learner.weights is cost_weights() else self._learner.weights
        save_hints(path, self._blocks.directory.rules, self.coverage, self._shared.table, learnt)

    def load(self, path: Path) -> bool:
        """Before any attempt. False if the file is missing or damaged, or was saved with other rules or tables."""
        hints = load_hints(path, self._blocks.directory.rules, self.coverage)
        if hints:
            self._shared.expect(2 * len(hints.entries))
            self._shared.table.add(hints.entries)
            self._learner = Learner(hints.weights or cost_weights())
        return hints is not None


def load_kernels(database: Database) -> None:
    """So that none is compiled on a proof's clock."""
    if not _loaded.is_set():
        prover = Prover(database, LEAST_SEARCH, 1, 0)
        prover.attempt(_TRIVIAL, math.inf, [True, False])
        prover.costs(_TRIVIAL, True)
        opinion_of(_TRIVIAL, blocks_of(database), 0, 0)
        table, graph = SharedMemory(LEAST_SEARCH, 1).table, OwnMemory(LEAST_SEARCH).graph
        table.add(table.entries.array[:0])
        forget_wins(table, 1)
        found = Extraction.new(True, 1).moved_to(2)
        reopen_all(table, found)
        begin(found, in_movers_frame(_TRIVIAL), True)
        next_position(found)
        spread(graph, len(graph.places.array))
        _loaded.set()
