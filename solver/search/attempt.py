"""One attempt at a position: search in rounds, and certify each question as it is settled."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from dbgen.store.reader import BlockCache
from solver.certificate.checker import check_in_steps
from solver.certificate.file import GOALS, Certificate, Goal, Strategy
from solver.position import Move, Position, after, in_movers_frame
from solver.result import Result
from solver.search.crew import Crew
from solver.search.searcher import Searcher
from solver.search.transpositions import forget_wins
from solver.search.turns import CLAIM_SHARE, Turns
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

_FIRST_CLAIM_SLOTS = 1 << 12
_WALKS_BEFORE_STARTING_OVER = 12
_RESULTS = {frozenset(goals): result for result, goals in (*GOALS.items(), (Result.UNKNOWN, ()))}


@dataclass(frozen=True)
class _Proved:
    claim: Claim
    strategy: Strategy
    tables: dict[str, str]


class Attempt:
    def __init__(self, position: Position, blocks: BlockCache, crew: Crew, turns: Turns, memory: int) -> None:
        self._position, self._blocks, self._crew, self._turns, self._memory = position, blocks, crew, turns, memory
        self._root = in_movers_frame(position)
        self._claim_slots = _FIRST_CLAIM_SLOTS
        self._failed_walks: Counter[Goal] = Counter()
        self._proved: dict[Goal, _Proved] = {}

    @property
    def result(self) -> Result:
        return _RESULTS[frozenset(self._proved)]

    def is_open(self, question: bool) -> bool:
        return not self.result.exact and Goal(question, True) not in self._proved

    def run(self, questions: list[bool]) -> None:
        """A question is whether the mover holds (True) or the other side does (False). They take turns."""
        while questions and not self.result.exact and not self._crew.is_spent:
            defending = questions.pop(0)
            holds = self._turns.take(self._root, defending)
            if holds is None or not self._certify(Goal(defending == holds, holds)):
                questions.append(defending)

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
            target = main_successor(oracle, self._turns.table, claim, in_movers_frame(position), prover_moves)
            if not any(target):
                break
            moves = position.legal_moves(self._blocks.directory.rules)
            line.append(next(move for move in moves if in_movers_frame(after(position, move)) == target))
            position = after(position, line[-1])
        return line

    def _certify(self, goal: Goal) -> bool:
        """False if the search must go on. A proof that is too large for the memory ends the question unproved."""
        while True:
            claim = Claim.new(goal.holding, self._claim_slots)
            (outcome,) = self._crew.run([partial(self._walk, claim, goal)])
            # A walk that fails is cut short when its claim is full, and the next should see further.
            enlarged = (outcome == OUT_OF_ROOM or 3 * claim.counts[POSITIONS] > 2 * claim.slots) and self._enlarge()
            if outcome != OUT_OF_ROOM:
                break
            if not enlarged:
                return True
        if outcome != COMPLETE:
            self._repair(goal, claim)
            return False
        headers = (self._blocks.table(number).header for number in np.flatnonzero(claim.tables.array).tolist())
        tables = {str(header.key): f"{header.tally.digest:016x}" for header in headers}
        strategy = Strategy(claim.counts[POSITIONS], claim.choices.array[: claim.counts[CHOICES]].tobytes())
        proved = {goal: _Proved(claim, strategy, tables)}
        if any(self._crew.out_of_time for _ in check_in_steps(self._certificate(proved), self._blocks)):
            return False
        self._proved = self._proved | proved if goal.holding else proved
        return True

    def _enlarge(self) -> bool:
        """The claims to come, if the memory allows."""
        share, size = self._memory // CLAIM_SHARE, self._claim_slots * BYTES_A_SLOT
        growth = next((factor for factor in (8, 2) if factor * size <= share), 1)
        # With one twice as large come any that is proved already, and the checker, which needs half as much.
        needed = sum(each.claim.slots * BYTES_A_SLOT for each in self._proved.values()) + 3 * size
        if growth == 1 and (needed <= 3 * share or self._turns.give_up_memory(needed - 3 * share)):
            growth = 2
        self._claim_slots *= growth
        return growth > 1

    def _repair(self, goal: Goal, claim: Claim) -> None:
        self._failed_walks[goal] += 1
        self._turns.doubt(goal.prover_first == goal.holding)
        if claim.counts[LOWEST_REOPENED]:
            forget_wins(self._turns.table, self._turns.table.capacity, claim.counts[LOWEST_REOPENED])
        elif self._failed_walks[goal] % _WALKS_BEFORE_STARTING_OVER == 0 and not self._crew.out_of_time:
            reopen_all(self._turns.table, claim)

    def _walk(self, claim: Claim, goal: Goal, searcher: Searcher) -> int:
        return walk(searcher.oracle, self._turns.table, claim, self._root, goal.prover_first, self._crew.pause)

    def _certificate(self, proved: dict[Goal, _Proved]) -> Certificate:
        result = _RESULTS[frozenset(proved)]
        tables = {name: digest for each in proved.values() for name, digest in each.tables.items()}
        strategies = tuple(proved[goal].strategy for goal in GOALS[result])
        return Certificate(self._position, result, self._blocks.directory.rules, tables, strategies)
