"""One attempt at a position: search in rounds, and certify each question as it is settled."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from dbgen.store.reader import BlockCache, slice_of
from solver.certificate.checker import check_in_steps
from solver.certificate.file import GOALS, Certificate, Goal, Strategy
from solver.position import Move, Position, after, in_movers_frame
from solver.result import Result
from solver.search.crew import Crew
from solver.search.dfpn import EXPANSIONS, VISITS, Searcher, search
from solver.search.transpositions import ENTRY_BYTES, Transpositions, forget_wins
from solver.search.walk import (
    BYTES_A_SLOT,
    CHOICES,
    COMPLETE,
    LOWEST_REOPENED,
    OUT_OF_ROOM,
    POSITIONS,
    Claim,
    main_successor,
    reopen_all,
    walk,
)

_FIRST_TABLE_BYTES = 1 << 22
_TABLE_GROWTH = 4
_FIRST_CLAIM_SLOTS = 1 << 12
_LEAST_VISITS = 10_000
_WALKS_BEFORE_STARTING_OVER = 12
# Of the memory, the table has half and the closures an eighth. Each of two claims has an eighth, and the last
# serves in turn the checker and the table's smaller forerunner.
TABLE_SHARE, _CLAIM_SHARE, CLOSURE_SHARE = 2, 8, 8
_RESULTS = {frozenset(goals): result for result, goals in (*GOALS.items(), (Result.UNKNOWN, ()))}


@dataclass(frozen=True)
class _Proved:
    claim: Claim
    strategy: Strategy
    tables: dict[str, str]


def load_rare_kernels() -> None:
    """Those that a short proof never reaches, so that none is compiled on a long proof's clock."""
    table = Transpositions.new(0).grown(0)
    forget_wins(table, table.capacity, 1)
    reopen_all(table, Claim.new(True, 1))


class Attempt:
    def __init__(
        self, position: Position, blocks: BlockCache, crew: Crew, memory: int, table: Transpositions | None = None
    ) -> None:
        self._position, self._blocks, self._crew, self._memory = position, blocks, crew, memory
        self._root = in_movers_frame(position)
        self._table = table or Transpositions.new(min(_FIRST_TABLE_BYTES, memory // TABLE_SHARE))
        self._claim_slots = _FIRST_CLAIM_SLOTS
        self._failed_walks: Counter[Goal] = Counter()
        self._proved: dict[Goal, _Proved] = {}

    @property
    def result(self) -> Result:
        return _RESULTS[frozenset(self._proved)]

    def count(self, counter: int) -> int:
        return sum(searcher.counters[counter] for searcher in self._crew.searchers)

    def run(self, questions: list[bool]) -> None:
        """A question is whether the mover holds (True) or the other side does (False). Threads share them."""
        while questions and not self.result.exact and not self._crew.out_of_time:
            asked = [questions[thread % len(questions)] for thread in range(len(self._crew.searchers))]
            visits = self._make_room() // len(asked)
            answers = self._crew.run([partial(self._search, defending, visits) for defending in asked])
            questions.reverse()
            settled = {question: holds for question, holds in zip(asked, answers, strict=True) if holds is not None}
            for defending, holds in settled.items():
                if not self.result.exact and self._certify(Goal(defending == holds, holds)):
                    questions.remove(defending)

    def certificate(self) -> Certificate | None:
        return self._certificate(self._proved) if self._proved else None

    def line(self) -> list[Move]:
        """Each side follows its own strategy if it has one."""
        line: list[Move] = []
        position, passed, oracle = self._position, set(), self._crew.searchers[0].oracle
        while self._proved and position not in passed:
            passed.add(position)
            first = position.black_to_move == self._position.black_to_move
            goal = max(self._proved, key=lambda goal: goal.prover_first == first)
            claim, prover_moves = self._proved[goal].claim, goal.prover_first == first
            target = main_successor(oracle, self._table, claim, in_movers_frame(position), prover_moves)
            if not any(target):
                break
            moves = position.legal_moves(self._blocks.directory.rules)
            line.append(next(move for move in moves if in_movers_frame(after(position, move)) == target))
            position = after(position, line[-1])
        return line

    def _search(self, defending: bool, visits: int, searcher: Searcher) -> bool | None:
        """Whether the defender holds, if the search thinks that it knows."""
        while (outcome := search(searcher, self._table, self._root, defending, visits, self._crew.pause)) < 0:
            # Ending a round cuts short the other threads' closures, so it waits for a reason.
            alone = len(self._crew.searchers) == 1
            if alone or self._crew.pause[0] or searcher.oracle.failed[0] or self._larger_table_bytes():
                return None
        return bool(outcome)

    def _larger_table_bytes(self) -> int:
        """0 unless the table should grow, and may."""
        size = self._table.capacity * ENTRY_BYTES
        larger = min(size * _TABLE_GROWTH, self._memory // TABLE_SHARE)
        return larger if 4 * self.count(EXPANSIONS) > self._table.capacity and larger >= 2 * size else 0

    def _make_room(self) -> int:
        """Grow the table while it may, and return the visits for the next round."""
        if larger := self._larger_table_bytes():
            self._table = self._table.grown(larger)
        return max(_LEAST_VISITS, min(self.count(VISITS) // 2, self._table.capacity // 4))

    def _certify(self, goal: Goal) -> bool:
        """False if the search must go on. A proof that is too large for the memory ends the question unproved."""
        while True:
            claim = Claim.new(goal.holding, self._claim_slots)
            (outcome,) = self._crew.run([partial(self._walk, claim, goal)])
            if outcome != OUT_OF_ROOM:
                break
            if 2 * self._claim_slots * BYTES_A_SLOT > self._memory // _CLAIM_SHARE:
                return True
            fits_more = 8 * self._claim_slots * BYTES_A_SLOT <= self._memory // _CLAIM_SHARE
            self._claim_slots *= 8 if fits_more else 2
        if outcome != COMPLETE:
            self._repair(goal, claim)
            return False
        used = np.flatnonzero(claim.slices.array).tolist()
        tables = {str(slice_of(each)): f"{self._blocks.table(each).header.tally.digest:016x}" for each in used}
        strategy = Strategy(claim.counts[POSITIONS], claim.choices.array[: claim.counts[CHOICES]].tobytes())
        proved = {goal: _Proved(claim, strategy, tables)}
        if any(self._crew.out_of_time for _ in check_in_steps(self._certificate(proved), self._blocks)):
            return False
        self._proved = self._proved | proved if goal.holding else proved
        return True

    def _repair(self, goal: Goal, claim: Claim) -> None:
        self._failed_walks[goal] += 1
        if claim.counts[LOWEST_REOPENED]:
            forget_wins(self._table, self._table.capacity, claim.counts[LOWEST_REOPENED])
        elif self._failed_walks[goal] % _WALKS_BEFORE_STARTING_OVER == 0 and not self._crew.out_of_time:
            reopen_all(self._table, claim)

    def _walk(self, claim: Claim, goal: Goal, searcher: Searcher) -> int:
        return walk(searcher.oracle, self._table, claim, self._root, goal.prover_first, self._crew.pause)

    def _certificate(self, proved: dict[Goal, _Proved]) -> Certificate:
        result = _RESULTS[frozenset(proved)]
        tables = {name: digest for each in proved.values() for name, digest in each.tables.items()}
        strategies = tuple(proved[goal].strategy for goal in GOALS[result])
        return Certificate(self._position, result, self._blocks.directory.rules, tables, strategies)
