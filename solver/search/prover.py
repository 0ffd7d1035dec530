"""A prover for many related positions, such as a campaign's: what one attempt learns serves the next."""

import threading
import time
from collections.abc import Collection
from contextlib import closing
from typing import NamedTuple

from solver.certificate.file import Certificate
from solver.position import Position, in_movers_frame
from solver.probe.database import Database, blocks_of
from solver.search.api import load_kernels, table_pieces_of
from solver.search.attempt import CLOSURE_SHARE, TABLE_SHARE, Attempt
from solver.search.crew import Crew
from solver.search.dfpn import POSITIONS, costs_of
from solver.search.leaves import Oracle
from solver.search.network import shipped_weights
from solver.search.transpositions import Transpositions


class Costs(NamedTuple):
    """Estimates of the expansions that each answer still needs: 0 if it seems to be the answer, inf if the other is."""

    holds: float
    loses: float


class Findings(NamedTuple):
    certificate: Certificate | None
    """It has passed the checker."""
    nodes: int


class Prover:
    """Up to `threads` threads may use it at once. They share one transposition table."""

    def __init__(self, database: Database, memory: int, threads: int, max_pieces: int | None = None) -> None:
        self._blocks, self._memory = blocks_of(database), memory // threads
        self._table_pieces = table_pieces_of(self._blocks, max_pieces)
        load_kernels(self._blocks)
        self._table = Transpositions.new(memory // TABLE_SHARE)

    def attempt(
        self, position: Position, seconds: float, questions: Collection[bool], stop: threading.Event | None = None
    ) -> Findings:
        """On one thread. A question is True for "does the mover hold?" and False for "does the other side?"."""
        with closing(Crew(self._blocks, self._table_pieces, 1, self._memory // CLOSURE_SHARE, lambda: None)) as crew:
            attempt = Attempt(position, self._blocks, crew, self._memory, self._table)
            crew.work_until(time.monotonic() + seconds, stop)
            attempt.run(list(questions))
            return Findings(attempt.certificate(), attempt.count(POSITIONS))

    def costs(self, position: Position, question: bool) -> Costs:
        """From earlier attempts if they met the position, and else from the evaluation. It proves nothing."""
        reader = self._blocks.reader()
        oracle = Oracle.new(reader.lookup, self._table_pieces, shipped_weights())
        costs = Costs(*costs_of(oracle, self._table, in_movers_frame(position), question))
        if oracle.failed[0]:
            raise reader.failure()
        return costs
