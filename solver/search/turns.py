"""Shares the work on a question among the three searches, in turns that grow."""

from collections import Counter, deque
from functools import partial

from solver.search.closure import BYTES_A_MEMBER, GENERATED, Closure, close
from solver.search.costs import looks_held
from solver.search.crew import Crew
from solver.search.dfpn import search
from solver.search.graph import Graph, spread
from solver.search.growth import LOST
from solver.search.searcher import Searcher
from solver.search.strategy import plant, refine
from solver.search.subgoals import Subgoal, pursue, subgoals_of
from solver.search.transpositions import ENTRY_BYTES, Transpositions

# Of the memory, the table has a quarter and the graph three eighths. Each of two claims has an eighth, and the last
# serves in turn the closures, the checker and the table's smaller forerunner. Larger claims take from the graph.
TABLE_SHARE, GRAPH_SHARE, CLAIM_SHARE = 4, 8 / 3, 8

_FIRST_TABLE_BYTES, _TABLE_GROWTH = 1 << 22, 4
_LEAST_WORK, _LESSER_SHARE = 4000, 6
# After so many answers that did not bear walking, depth first sits out a turn.
_MOST_DOUBTS = 4
# The work on the subgoals of a full graph, for each of its nodes, before the search looks from the root again.
_SWEEP_A_NODE = 1.0
# A fortress is as large as the attacker has placements. A closure's members for each unit of work, by its pieces.
_CLOSURE_ROOM = {1: 8, 2: 8, 3: 8, 4: 1}

_Root = tuple[int, int, int]


class Turns:
    def __init__(
        self, crew: Crew, memory: int, graph: Graph | None = None, table: Transpositions | None = None
    ) -> None:
        self._crew, self._memory, self._threads = crew, memory, len(crew.searchers)
        self._owns_graph = graph is None
        self._graph = graph or Graph.new(int(memory / GRAPH_SHARE))
        self.table = table or Transpositions.new(min(_FIRST_TABLE_BYTES, memory // TABLE_SHARE))
        self._graph_answered = False
        self._doubts: Counter[bool] = Counter()
        self._closures = 0
        self._subgoals: deque[Subgoal] = deque()
        self._sweep_ends = 0

    def take(self, root: _Root, defending: bool) -> bool | None:
        """Whether the defender holds, if a search thinks that it knows.

        Depth first is the better at finding a win, and best first at holding.
        """
        work = self._make_room()
        visits = work // _LESSER_SHARE if looks_held(self.table, root, defending) else work
        stuck = self._doubts[defending] >= _MOST_DOUBTS
        self._doubts[defending] *= not stuck
        outcome = -1 if stuck else self._depth_first(root, defending, visits)
        hopeful, self._graph_answered = stuck or looks_held(self.table, root, defending), False
        if outcome < 0:
            outcome = self._best_first(root, defending, work if hopeful else work // _LESSER_SHARE)
        room = _CLOSURE_ROOM.get(root[defending].bit_count(), 0) * work // (1 if hopeful else _LESSER_SHARE)
        if outcome < 0 and room and not self._crew.is_spent:
            outcome = self._close(root, defending, room)
        return None if outcome < 0 else bool(outcome)

    def doubt(self, defending: bool) -> None:
        """The last answer did not bear walking. A graph would only give it again."""
        self._doubts[defending] += 1
        if self._graph_answered:
            self._graph.clear()

    def give_up_memory(self, size: int) -> bool:
        """Make the graph smaller by so many bytes in all, if it can be. It starts afresh."""
        left = int(self._memory / GRAPH_SHARE) - size
        if self._owns_graph and left >= 0:
            self._graph = Graph.new(left)
        return self._owns_graph and left >= 0

    def load_kernels(self, root: _Root) -> None:
        """Those that a short proof never reaches. The root must be settled at once."""
        self._best_first(root, True, 1)
        self._close(root, True, 1)
        self.table.grown(0)
        self._graph.clear()
        spread(self._graph, len(self._graph.places.array))

    def _depth_first(self, root: _Root, defending: bool, visits: int) -> int:
        """Each of the three returns 1 if the defender holds, 0 if not, and -1 if it cannot say."""

        def job(searcher: Searcher) -> int:
            return search(searcher, self.table, root, defending, visits // self._threads + 1, self._crew.pause)

        return max(self._crew.run([job] * self._threads))

    def _best_first(self, root: _Root, defending: bool, work: int) -> int:
        crew = self._crew

        def job(node: int, share: int, searcher: Searcher) -> float:
            led = self._threads if searcher is crew.searchers[0] else 0
            return refine(searcher, self.table, self._graph, node, led, share, crew.pause)

        last = crew.count("growth") + work
        while (left := last - crew.count("growth")) > work // 8 and not crew.is_spent:
            if self._subgoals and crew.count("growth") < self._sweep_ends:
                self._sweep(min(left, self._sweep_ends - crew.count("growth")))
                continue
            self._graph.make_room()
            node = plant(self._graph, root, defending)
            cost = max(crew.run([partial(job, node, left // self._threads + 1)] * self._threads), key=abs)
            if abs(cost) >= LOST:
                self._graph_answered = True
                return int(cost < 0)
            if self._graph.is_full:
                self._subgoals = subgoals_of(self._graph, self._graph.capacity // self._threads)
                self._sweep_ends = crew.count("growth") + int(_SWEEP_A_NODE * self._graph.capacity)
                self._graph.clear()
        return -1

    def _sweep(self, work: int) -> None:
        """Each thread has a part of the graph's memory, and subgoals of its own."""
        parts, share = self._graph.parts(self._threads), work // self._threads + 1
        jobs = [partial(pursue, self._subgoals, self.table, part, share, self._crew.pause) for part in parts]
        self._crew.run(jobs, together=False)
        self._graph.clear()

    def _close(self, root: _Root, defending: bool, room: int) -> int:
        """Each thread tries in a style of its own."""
        members = min(room, self._memory // CLAIM_SHARE // BYTES_A_MEMBER) // self._threads
        self._grow_table(2 * members)
        pause, first = self._crew.pause, self._closures
        self._closures += self._threads

        def job(style: int, searcher: Searcher) -> int:
            closure = Closure.new(members, searcher.counters.most_positions - searcher.counters.positions)
            outcome = close(searcher.oracle, self.table, closure, root, defending, style, pause)
            searcher.counters.positions += closure.state[GENERATED]
            pause[0] |= outcome >= 0
            return outcome

        return max(self._crew.run([partial(job, style) for style in range(first, self._closures)], together=False))

    def _make_room(self) -> int:
        """Returns the work for the next turn."""
        self._grow_table(3 * self._crew.count("expansions"))
        done = self._crew.count("visits") + self._crew.count("growth")
        return max(_LEAST_WORK, min(done // 3, self.table.capacity // 4))

    def _grow_table(self, entries: int) -> None:
        """If it has fewer, and may."""
        size = self.table.capacity * ENTRY_BYTES
        larger = min(size * _TABLE_GROWTH, self._memory // TABLE_SHARE)
        if entries > self.table.capacity and larger >= 2 * size:
            self.table = self.table.grown(larger)
