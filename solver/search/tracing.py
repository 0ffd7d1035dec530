"""Tracing the strategy afresh, and finding the parts of it that are closed.

A set of positions is *closed* if the defender can keep play within it, or leave it for what holds. All of them then
hold, by endless play if need be. That is how cycles are proved; they need no other care.
"""

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.shared import atomic_load
from solver.search.backup import NO_EDGE, back_up
from solver.search.expansion import settle
from solver.search.graph import (
    NO_NODE,
    Graph,
    Node,
    edges_of,
    is_defending,
    numbers_at,
    target_of,
    warm_children,
    warm_edges,
    warm_node,
)
from solver.search.numbers import HELD, is_open
from solver.search.searcher import Searcher


@routine
def trace(searcher: Searcher, graph: Graph, root: int) -> None:
    """List the strategy, in a new epoch; back its numbers up; and settle what is closed. For one thread at a time."""
    strategy, tracing, oracle = graph.strategy, graph.tracing, searcher.oracle
    (graph.nodes + root).epoch, (graph.nodes + root).owner = (tracing.epoch + 1) & 255, NO_NODE
    strategy[0], tracing.size, traced = root, 1, 0
    while traced < tracing.size and not atomic_load(searcher.pause):
        _warm_ahead(graph, traced, 1)
        node = graph.nodes + strategy[traced]
        back_up(oracle, graph, strategy[traced], True)
        node.seems_closed, traced = node.edges != 0, traced + 1
    tracing.epoch += 1
    candidates = traced
    for number in range(traced - 1, -1, -1):
        index = strategy[number]
        node = graph.nodes + index
        _warm_ahead(graph, number, -1)
        if node.edges and back_up(oracle, graph, index, False) == NO_EDGE:
            node.has_work = False
        if _stays_closed(graph, node):
            candidates -= 1
            strategy[number], strategy[candidates] = strategy[candidates], index
    _settle_closed(searcher, graph, candidates, traced)


@inline
def _warm_ahead(graph: Graph, number: int, direction: int) -> None:
    """Along the strategy's list. A node tells where its edges are, and those its children, so each has its stage."""
    if 0 <= number + 12 * direction < graph.tracing.size:
        warm_node(graph, graph.strategy[number + 12 * direction])
        warm_edges(graph, graph.strategy[number + 7 * direction])
        warm_children(graph, graph.strategy[number + 3 * direction])


@inline
def _stays_closed(graph: Graph, node: Node) -> bool:
    if node.seems_closed:
        edges, count = edges_of(graph, node)
        safe = 0
        for number in range(count):
            edge = edges[number]
            safe += numbers_at(graph, edge) == HELD or (graph.nodes + target_of(edge)).seems_closed
        node.seems_closed = is_open(node.numbers) and (safe > 0 if is_defending(node) else safe == count)
    return node.seems_closed


@inline
def _settle_closed(searcher: Searcher, graph: Graph, first: int, end: int) -> None:
    """This part of the strategy's list seems closed. It is, once a whole pass finds no exception."""
    strategy, checked = graph.strategy, -1
    while checked != first:
        checked, first = first, end
        for number in range(end - 1, checked - 1, -1):
            index = strategy[number]
            if _stays_closed(graph, graph.nodes + index):
                first -= 1
                strategy[number], strategy[first] = strategy[first], index
    for number in range(end - 1, first - 1, -1):
        node = graph.nodes + strategy[number]
        node.seems_closed = False
        settle(searcher.oracle, node, HELD)
