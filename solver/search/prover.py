"""A prover for many related positions, such as a campaign's: what one attempt learns serves the next."""

import threading
import time
from collections.abc import Collection
from contextlib import ExitStack
from typing import NamedTuple

from solver.certificate.file import Certificate
from solver.position import Position, in_movers_frame
from solver.probe.database import Database, blocks_of
from solver.search.api import load_kernels
from solver.search.attempt import Attempt
from solver.search.costs import Appraiser, Costs
from solver.search.coverage import Coverage
from solver.search.crew import Crew
from solver.search.graph import Graph
from solver.search.transpositions import Transpositions
from solver.search.turns import GRAPH_SHARE, TABLE_SHARE, Turns


class Findings(NamedTuple):
    certificate: Certificate | None
    """It has passed the checker."""
    nodes: int


class Prover:
    """Up to `threads` threads may use it at once. They share one transposition table."""

    def __init__(self, database: Database, memory: int, threads: int, max_pieces: int | None = None) -> None:
        self._blocks, self._memory = blocks_of(database), memory // threads
        self.coverage = Coverage.of(self._blocks, max_pieces)
        load_kernels(self._blocks)
        self._table = Transpositions.new(memory // TABLE_SHARE)
        self._own = threading.local()
        self._idle_graphs = [Graph.new(int(self._memory / GRAPH_SHARE)) for _ in range(threads)]

    def attempt(
        self,
        position: Position,
        seconds: float,
        questions: Collection[bool],
        stop: threading.Event | None = None,
        nodes: int | None = None,
    ) -> Findings:
        """On one thread. A question is True for "does the mover hold?" and False for "does the other side?"."""
        with ExitStack() as stack:
            graph = self._idle_graphs.pop()
            stack.callback(self._idle_graphs.append, graph)
            crew = Crew(self._blocks, self.coverage, 1, lambda: None, nodes)
            stack.callback(crew.close)
            attempt = Attempt(position, self._blocks, crew, Turns(crew, self._memory, graph, self._table), self._memory)
            crew.work_until(time.monotonic() + seconds, stop)
            attempt.run(list(questions))
            return Findings(attempt.certificate(), crew.count("positions"))

    def costs(self, position: Position, question: bool) -> Costs:
        if not hasattr(self._own, "appraiser"):
            self._own.appraiser = Appraiser(self._blocks, self.coverage)
        return self._own.appraiser.costs(self._table, in_movers_frame(position), question)
