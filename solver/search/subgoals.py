"""Proofs that outgrow the graph.

Best-first search works on all parts of a strategy at once, so one that does not fit would be cleared away again and
again with no part finished. A full graph therefore hands over the open parts that do fit, to be finished one by one.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from dbgen.kernel.spans import Span
from solver.search.graph import NO_NODE, Graph
from solver.search.growth import LOST
from solver.search.searcher import Searcher
from solver.search.strategy import plant, refine
from solver.search.transpositions import Transpositions

# A subgoal's estimate is at most this share of a graph's nodes. Estimates are low, so it may take a multiple.
_SHARE_OF_A_GRAPH, _MARGIN, _LEAST_WORK = 1 / 256, 16, 2000


class Subgoal(NamedTuple):
    position: tuple[int, int, int]
    defending: bool
    work: int


def subgoals_of(graph: Graph, capacity: int) -> deque[Subgoal]:
    """The highest open nodes of the last strategy that look small enough for a graph of this capacity."""
    nodes, most = graph.look_at(graph.strategy), math.log2(capacity * _SHARE_OF_A_GRAPH)
    below_large = (nodes.owners != NO_NODE) & (graph.look_at(nodes.owners).costs > most)
    chosen = graph.look_at(graph.strategy[(nodes.costs > -LOST) & (nodes.costs <= most) & below_large])
    work = np.maximum(_MARGIN * np.exp2(chosen.costs), _LEAST_WORK).astype(np.int64)
    return deque(map(Subgoal, map(tuple, chosen.positions.tolist()), chosen.defending.tolist(), work.tolist()))


def pursue(
    subgoals: deque[Subgoal], table: Transpositions, graph: Graph, work: int, pause: Span, searcher: Searcher
) -> None:
    """Take subgoals until the work is done. What they settle, and their new estimates, go into the table."""
    counters = searcher.counters
    last = counters.growth + work

    def may_go_on() -> bool:
        return not (pause[0] or searcher.oracle.failed[0] or counters.positions >= counters.most_positions)

    while counters.growth < last and may_go_on():
        try:
            position, defending, allowed = subgoals.popleft()
        except IndexError:  # another thread may take the last
            return
        end, cost = counters.growth + allowed, 0.0
        while abs(cost) < LOST and counters.growth < end and may_go_on():
            graph.make_room()
            cost = refine(searcher, table, graph, plant(graph, position, defending), 1, end - counters.growth, pause)
