"""Short best-first searches, which teach the cost of holding in the terms in which that search adds it up."""

import numpy as np

from dbgen.kernel.spans import Span
from solver.fitting.samples import Samples
from solver.search.graph import NODES, Graph, Nodes
from solver.search.growth import FREE, LOST
from solver.search.leaves import Oracle
from solver.search.network import MAX_LOG_COST, MOVER_HOLDS, OTHER_HOLDS, OUTPUTS
from solver.search.searcher import Searcher
from solver.search.strategy import plant, refine
from solver.search.transpositions import Transpositions

_EXPANSIONS, _SEARCHES_IN_A_CHAIN = 4000, 5
_GRAPH_BYTES, _TABLE_BYTES = 4 << 20, 1 << 17
# Nearly all positions of a search are cheap ones. Each is kept with a chance in proportion to its effort, up to this.
_EFFORT_ALWAYS_KEPT = 12


def chain_samples(
    oracle: Oracle, root: tuple[int, int, int], defending: bool, generator: np.random.Generator
) -> Samples:
    """Each search starts from a position that the one before has left open, so they follow a proof downwards."""
    searcher, graph, parts = Searcher.new(oracle), Graph.new(_GRAPH_BYTES), []
    for _ in range(_SEARCHES_IN_A_CHAIN):
        is_open = _search(searcher, graph, root, defending)
        efforts = graph.look_at(np.arange(graph.state[NODES])).efforts
        kept = np.flatnonzero(generator.random(len(efforts)) * _EFFORT_ALWAYS_KEPT < efforts)
        parts.append(_samples(graph.look_at(kept), oracle.coverage.pieces))
        needed = graph.look_at(graph.strategy)
        choices = np.flatnonzero(np.abs(needed.costs) < LOST)
        if not (is_open and len(choices)):
            break
        chosen = generator.choice(choices)
        root, defending = tuple(needed.positions[chosen].tolist()), bool(needed.defending[chosen])
    return Samples.join(parts)


def _search(searcher: Searcher, graph: Graph, root: tuple[int, int, int], defending: bool) -> bool:
    """From nothing. Returns whether the root is still open."""
    table, pause, counters = Transpositions.new(_TABLE_BYTES), Span.zeros(1), searcher.counters
    last, cost = counters.growth + _EXPANSIONS, 0.0
    graph.clear()
    while abs(cost) < LOST and counters.growth < last and not searcher.oracle.failed[0]:
        graph.make_room()
        cost = refine(searcher, table, graph, plant(graph, root, defending), 1, last - counters.growth, pause)
    return abs(cost) < LOST


def _samples(nodes: Nodes, table_pieces: int) -> Samples:
    """What each has taken, and is still to take."""
    totals = np.logaddexp2(np.where(nodes.costs == FREE, -np.inf, nodes.costs), np.log2(nodes.efforts))
    targets, columns = np.full((len(totals), OUTPUTS), np.nan), np.where(nodes.defending, MOVER_HOLDS, OTHER_HOLDS)
    targets[np.arange(len(totals)), columns] = np.minimum(totals, MAX_LOG_COST)
    return Samples.of(nodes.positions.astype(np.int64), table_pieces, targets)
