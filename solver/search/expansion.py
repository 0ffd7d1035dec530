"""Expanding a tip of the graph."""

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.shared import begin_stores, prefetch
from dbgen.rules.moves import must_capture, successor, successors
from solver.search.graph import NO_NODE, Graph, Node, add_node, find_node, home_of, position_of, reserve
from solver.search.leaves import hasty_numbers, known_numbers, when_mover_loses
from solver.search.numbers import LOOKUP_FAILED, UNKNOWN, is_open, one_ply_earlier, succeeds
from solver.search.searcher import Child, Searcher
from solver.search.transpositions import Transpositions, bucket_of, key_of, recall_with_effort, record

# Outcomes, beside LOOKUP_FAILED.
EXPANDED, NO_ROOM = 1, 0


@routine
def settle(table: Transpositions, node: Node, numbers: int) -> None:
    node.numbers = numbers
    record(table, key_of(position_of(node), node.defending), numbers, node.effort + 1)


@routine
def expand(searcher: Searcher, table: Transpositions, graph: Graph, tip: Node) -> int:
    """Settle it, or link it to those successors that matter."""
    oracle, moves, defending = searcher.oracle, searcher.moves, tip.defending
    known = known_numbers(oracle, position_of(tip), defending)
    if known == LOOKUP_FAILED:
        return known
    if known != UNKNOWN:
        tip.numbers = known
        return EXPANDED
    count = successors(tip.own, tip.other, tip.kings, oracle.lookup.crowned_continues, moves)
    searcher.counters.positions += count
    for number in range(count):
        key = (searcher.children + number).key = key_of(successor(moves, number), not defending)
        prefetch(graph.places + home_of(graph, key))
        prefetch(bucket_of(table, key))
    # Moves that force a capture come first: they are the likeliest to settle the tip, and spare the rest.
    for forcing in (True, False):
        for number in range(count):
            child, position = searcher.children + number, successor(moves, number)
            if must_capture(*position) != forcing:
                continue
            child.index = find_node(graph, child.key, position, not defending)
            if child.index == NO_NODE:
                child.numbers, child.effort = recall_with_effort(table, child.key)
            else:
                child.numbers = (graph.nodes + child.index).numbers
            if child.numbers == UNKNOWN:
                child.numbers = hasty_numbers(oracle, position, not defending)
            if child.numbers == LOOKUP_FAILED:
                return LOOKUP_FAILED
            if succeeds(child.numbers, defending):
                settle(table, tip, one_ply_earlier(child.numbers))
                # The link serves only to measure the proof.
                return EXPANDED if child.index == NO_NODE else _link(searcher, graph, tip, number, number + 1)
    return _link(searcher, graph, tip, 0, count)


@inline
def _matters(child: Child, defending: bool) -> bool:
    """A move that loses at once needs no node."""
    return child.index != NO_NODE or child.numbers != when_mover_loses(defending)


@routine
def _link(searcher: Searcher, graph: Graph, tip: Node, first: int, end: int) -> int:
    new, kept = 0, 0
    for number in range(first, end):
        if _matters(searcher.children + number, tip.defending):
            new, kept = new + ((searcher.children + number).index == NO_NODE), kept + 1
    fresh, start = reserve(graph, new, kept)
    if fresh == NO_NODE:
        return NO_ROOM
    links = graph.links + start
    links[0] = kept
    for number in range(first, end):
        child, position = searcher.children + number, successor(searcher.moves, number)
        if _matters(child, tip.defending):
            if child.index == NO_NODE:
                child.index = add_node(graph, fresh, child.key, position, not tip.defending, child.numbers)
                # What earlier graphs spent on it keeps the defender to its choice.
                (graph.nodes + fresh).effort = child.effort * is_open(child.numbers)
                fresh += 1
            links += 1
            links[0] = child.index
    begin_stores()
    tip.children = start
    return EXPANDED
