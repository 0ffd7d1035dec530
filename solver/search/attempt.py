"""One attempt at a position: its questions take turns, and each is certified as it is settled."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from dbgen.reading import BlockCache
from solver.certificate.checker import check_in_steps
from solver.certificate.file import GOALS, Certificate, Goal, Strategy
from solver.position import Move, Position, after, in_movers_frame
from solver.result import Result
from solver.search.allocation import OwnMemory, SharedMemory
from solver.search.extracted import Extraction, begin, next_position
from solver.search.extraction import COMPLETE, GAP, OUT_OF_ROOM, main_successor, reopen_all
from solver.search.gaps import extract_across_gaps
from solver.search.scheduling import Scheduler
from solver.search.searcher import Searcher
from solver.search.threads import Threads
from solver.search.transpositions import forget_wins

_FIRST_PLACES = 1 << 12
_FAILURES_BEFORE_STARTING_OVER = 12
# A gap may take this much more than all the work so far. Then it is left to the search from the root, as it may be
# that of a false entry.
_WORK_ON_A_GAP = 1 << 19
_RESULTS = {frozenset(goals): result for result, goals in (*GOALS.items(), (Result.UNKNOWN, ()))}


@dataclass(frozen=True)
class _Proved:
    extraction: Extraction
    strategy: Strategy
    tables: dict[str, str]


class Attempt:
    """A *question* is whether the mover holds (True), or whether the other side does (False)."""

    def __init__(
        self, position: Position, blocks: BlockCache, threads: Threads, shared: SharedMemory, own: OwnMemory
    ) -> None:
        self._position, self._root, self._blocks = position, in_movers_frame(position), blocks
        self._threads, self._shared, self._own = threads, shared, own
        self._scheduler = Scheduler(threads, shared, own)
        self._failures: Counter[Goal] = Counter()
        self._proved: dict[Goal, _Proved] = {}
        self.out_of_memory = False

    @property
    def result(self) -> Result:
        return _RESULTS[frozenset(self._proved)]

    def is_open(self, question: bool) -> bool:
        return not self.result.exact and Goal(question, True) not in self._proved

    def run(self, questions: list[bool]) -> None:
        while questions and not self.result.exact and not self._threads.is_spent:
            defending = questions.pop(0)
            holds = self._scheduler.take_turn(self._root, defending)
            with self._threads.overtime():
                if holds is None or not self._certify(Goal(defending == holds, holds)):
                    questions.append(defending)
            if questions and not self.result.exact:
                self._own.restore_graph(self._places_kept)

    def certificate(self) -> Certificate | None:
        return self._certificate(self._proved) if self._proved else None

    def line(self) -> list[Move]:
        """Each side follows its own strategy if it has one."""
        line: list[Move] = []
        position, passed, rules = self._position, set(), self._blocks.directory.rules
        while self._proved and position not in passed:
            passed.add(position)
            first = position.black_to_move == self._position.black_to_move
            goal = max(self._proved, key=lambda goal: goal.prover_first == first)
            where = in_movers_frame(position), goal.prover_first == first
            target = main_successor(self._shared.table, self._proved[goal].extraction, *where, rules.crowned_continues)
            if not any(target):
                break
            moves = position.legal_moves(rules)
            line.append(next(move for move in moves if in_movers_frame(after(position, move)) == target))
            position = after(position, line[-1])
        return line

    @property
    def _places_kept(self) -> int:
        return sum(each.extraction.places for each in self._proved.values())

    def _certify(self, goal: Goal) -> bool:
        """False if the search must go on. A proof that is too large for the memory ends the question unproved."""
        found = Extraction.new(goal.holding, _FIRST_PLACES)
        begin(found, self._root, goal.prover_first)
        while (outcome := self._extract(found)) == OUT_OF_ROOM:
            places = self._own.make_room(2 * found.places, self._places_kept)
            if places <= found.places:
                break
            found = found.moved_to(places)
        if outcome == OUT_OF_ROOM and not found.progress.is_unsupported:
            self.out_of_memory = True
            return True
        if outcome != COMPLETE:
            self._repair(goal, found)
            return False
        headers = (self._blocks.table(number).header for number in np.flatnonzero(found.tables.array).tolist())
        tables = {str(header.key): f"{header.tally.digest:016x}" for header in headers}
        strategy = Strategy(found.progress.positions, found.choices.array[: found.progress.choices].tobytes())
        proved = {goal: _Proved(found, strategy, tables)}
        if any(self._threads.out_of_time for _ in check_in_steps(self._certificate(proved), self._blocks)):
            return False
        self._proved = self._proved | proved if goal.holding else proved
        return True

    def _repair(self, goal: Goal, found: Extraction) -> None:
        """The graph would only give the same answer again."""
        self._failures[goal] += 1
        self._own.graph.clear()
        if found.progress.lowest_reopened:
            forget_wins(self._shared.table, found.progress.lowest_reopened)
        elif self._failures[goal] % _FAILURES_BEFORE_STARTING_OVER == 0 and not self._threads.out_of_time:
            reopen_all(self._shared.table, found)

    def _extract(self, found: Extraction) -> int:
        """Gaps are filled as they are met: to start again would be slow, and the search would evict other entries."""

        def job(searcher: Searcher) -> int:
            oracle = searcher.oracle._replace(may_price=False)
            return extract_across_gaps(searcher, oracle, self._shared.table, self._own.graph, found)

        while (outcome := self._threads.run([job])[0]) == GAP:
            self._fill(next_position(found))
        return outcome

    def _fill(self, gap: tuple[int, int, int]) -> None:
        scheduler, last = Scheduler(self._threads, self._shared, self._own), 2 * self._threads.work + _WORK_ON_A_GAP
        while self._threads.work < last and not self._threads.is_spent and scheduler.take_turn(gap, True) is None:
            pass

    def _certificate(self, proved: dict[Goal, _Proved]) -> Certificate:
        result = _RESULTS[frozenset(proved)]
        tables = {name: digest for each in proved.values() for name, digest in each.tables.items()}
        strategies = tuple(proved[goal].strategy for goal in GOALS[result])
        return Certificate(self._position, result, self._blocks.directory.rules, tables, strategies)
