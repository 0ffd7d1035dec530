"""Best-first proof-number search on an explicit graph.

It works in rounds. Each traces the strategy afresh, and then descends to its open ends, expands them and backs their
numbers up.
"""

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.shared import atomic_load
from dbgen.rules.moves import successor, successors
from solver.book.entries import Masks
from solver.book.writing import needs_attention
from solver.search.backup import NO_EDGE, back_up
from solver.search.expansion import EXPANDED, expand
from solver.search.graph import (
    LINK,
    MOST_EFFORT,
    NO_NODE,
    Graph,
    edges_of,
    is_crowded,
    is_defending,
    node_for,
    target_of,
    visitors_of,
)
from solver.search.numbers import LOOKUP_FAILED, is_open, open_numbers
from solver.search.searcher import MAX_DEPTH, Searcher
from solver.search.tracing import trace

# A visit may add this share to a node's effort before its parent thinks again, and a round this share to the strategy.
_VISIT_SHARE, _ROUND_SHARE = 0.15, 0.4
_TRACED_FOR_AN_EXPANSION = 32


@kernel
def add_root(graph: Graph, position: Masks, defending: bool) -> int:
    """Its index, in a graph that is not crowded."""
    return node_for(graph, position, defending, open_numbers(0.0, 0.0))


@kernel
def search(searcher: Searcher, graph: Graph, root: int, threads: int, work: int) -> int:
    """Returns the root's numbers once it is settled, the work is done or there is no room; or LOOKUP_FAILED.

    One thread leads: it traces the strategy, and is told how many `threads` there are. The others are told 0.
    """
    counters, node = searcher.counters, graph.nodes + root
    last = counters.work + work
    while counters.work < last and is_open(node.numbers) and not _must_stop(searcher, graph):
        if threads:
            trace(searcher, graph, root)
        size = graph.tracing.size
        share = min(8 + int(size * _ROUND_SHARE / max(threads, 1)), last - counters.work)
        spent = _descend(searcher, graph, root, share)
        # The defender can waver between two sets for ever, each of which looks closed from within the other.
        for number in range(size if threads and 0 <= spent < share else 0):
            index = graph.strategy[size - 1 - number]
            if 0 <= spent < share and (graph.nodes + index).has_work and not _must_stop(searcher, graph):
                more = _descend(searcher, graph, index, 1)
                spent = more if more == LOOKUP_FAILED else spent + more
        if spent == LOOKUP_FAILED:
            return spent
        counters.work += 1 + size // _TRACED_FOR_AN_EXPANSION if threads else 0
    return node.numbers


@inline
def _must_stop(searcher: Searcher, graph: Graph) -> bool:
    is_spent = searcher.counters.positions >= searcher.counters.most_positions or atomic_load(searcher.pause) != 0
    return is_spent or is_crowded(graph, graph.place_count[0]) or needs_attention(searcher.oracle.book)


@inline
def _follow(searcher: Searcher, graph: Graph, parent: int, number: int) -> int:
    """The edge's node, which is made if need be; NO_NODE if there is no room, or the edge has just been settled."""
    node = graph.nodes + parent
    edges = edges_of(graph, node)[0]
    edge = edges[number]
    if edge >= LINK or not is_open(edge):
        return target_of(edge)
    successors(node.own, node.other, node.kings, searcher.oracle.lookup.crowned_continues, searcher.moves)
    index = node_for(graph, successor(searcher.moves, number), not is_defending(node), edge)
    if index != NO_NODE:
        edges[number], child = LINK + index, graph.nodes + index
        if child.edges == 0:
            child.epoch, child.owner = graph.tracing.epoch & 255, parent
    return index


@routine
def _descend(searcher: Searcher, graph: Graph, top: int, allowance: int) -> int:
    """Expand about so many nodes below one. Returns how many, or LOOKUP_FAILED."""
    depth, spent, entered, outcome = 0, 0, top, EXPANDED
    searcher.path.until = allowance
    while True:
        step = searcher.path + depth
        if entered != NO_NODE:
            step.index, step.counted = entered, spent
            visitors_of(graph, entered)[0] += 1
        node = graph.nodes + step.index
        if entered != NO_NODE and node.edges == 0 and is_open(node.numbers):
            outcome, spent = expand(searcher, graph, node), spent + 1
            if outcome != EXPANDED or (spent % 64 == 0 and _must_stop(searcher, graph)):
                allowance = 0
        node.effort, step.counted = min(node.effort + spent - step.counted, MOST_EFFORT), spent
        entered, number = NO_NODE, NO_EDGE
        while entered == NO_NODE:
            number = back_up(searcher.oracle, graph, step.index, False) if depth < MAX_DEPTH - 1 else NO_EDGE
            if number == NO_EDGE or spent >= min(step.until, allowance):
                break
            edge = edges_of(graph, node)[0][number]
            entered = _follow(searcher, graph, step.index, number)
            if entered == NO_NODE:
                allowance = 0
            elif edge < LINK and (graph.nodes + entered).edges:
                entered = NO_NODE  # it was there already, and may cost something else
        if entered != NO_NODE:
            (step + 1).until = min(step.until, spent + 1 + int(_VISIT_SHARE * (graph.nodes + entered).effort))
            depth += 1
            continue
        node.has_work = number != NO_EDGE or node.edges == 0
        visitors = visitors_of(graph, step.index)
        visitors[0] = max(visitors[0] - 1, 0)
        if depth == 0:
            searcher.counters.work += spent
            return LOOKUP_FAILED if outcome == LOOKUP_FAILED else spent
        depth -= 1
