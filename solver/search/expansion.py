"""Expanding a node of the graph, and settling one."""

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.shared import begin_stores, prefetch
from dbgen.kernel.spans import Span
from dbgen.rules.moves import MAX_MOVES, must_capture, quiet_moves, successor, successors
from solver.book.entries import is_hold, note_of
from solver.book.index import hash_of, note_for, warm_all
from solver.book.writing import write
from solver.search.graph import (
    LINK,
    NO_NODE,
    Graph,
    Node,
    find_node,
    home_of,
    is_defending,
    key_of,
    numbers_at,
    position_of,
    reserve_edges,
)
from solver.search.leaves import Oracle, known_numbers, leaf_numbers, numbers_of_note
from solver.search.numbers import HELD, LOOKUP_FAILED, UNKNOWN, looks_won, one_ply_earlier, succeeds
from solver.search.searcher import MOST_REPLIES, Searcher

# Outcomes, beside LOOKUP_FAILED.
EXPANDED, NO_ROOM = 1, 0


@routine
def settle(oracle: Oracle, node: Node, numbers: int) -> None:
    """The book takes the attacker's positions, but for those whose captures lead straight to what it has."""
    position = position_of(node)
    if not is_defending(node) and not (
        numbers == HELD and must_capture(*position) and leaf_numbers(oracle, position, False, False) == HELD
    ):
        note = write(oracle.book, position, note_of(node.effort, 0 if numbers == HELD else numbers))
        numbers = numbers_of_note(note)
    node.numbers = numbers


@routine
def expand(searcher: Searcher, graph: Graph, node: Node) -> int:
    """Settle it, or give it its edges."""
    oracle, moves, defending = searcher.oracle, searcher.moves, is_defending(node)
    count = successors(node.own, node.other, node.kings, oracle.lookup.crowned_continues, moves)
    _warm(searcher, graph, node, count)
    known = known_numbers(oracle, position_of(node), defending)
    if known == LOOKUP_FAILED:
        return known
    if known != UNKNOWN:
        node.numbers = known
        return EXPANDED
    searcher.counters.positions += count
    if defending and _has_booked_move(oracle, moves, count, searcher.hashes):
        node.numbers = HELD
        return EXPANDED
    is_eager, open_count = not (defending or looks_won(node.numbers)), 0
    if is_eager:
        _answer_from_the_book(searcher, count)
    for number in range(count):
        child = searcher.children + number
        if child.edge == UNKNOWN:
            index = find_node(graph, child.key, successor(moves, number), not defending)
            child.edge = LINK + index if index != NO_NODE else UNKNOWN
    # Moves that force a capture come first: they are the likeliest to settle the node, and spare the rest.
    for forcing in (True, False):
        if is_eager and not forcing:
            oracle.lookup.mailbox.cached_only = oracle.may_hurry
            _answer_by_force(searcher, count)
            oracle.lookup.mailbox.cached_only = False
        for number in range(count):
            child, position = searcher.children + number, successor(moves, number)
            if must_capture(*position) != forcing:
                continue
            if child.edge == UNKNOWN:
                child.edge = leaf_numbers(oracle, position, not defending, True)
            if child.edge == LOOKUP_FAILED:
                return LOOKUP_FAILED
            numbers = numbers_at(graph, child.edge)
            if succeeds(numbers, defending):
                settle(oracle, node, one_ply_earlier(numbers))
                return EXPANDED
            open_count += numbers != HELD
    if open_count == 0:
        settle(oracle, node, HELD)
        return EXPANDED
    start = reserve_edges(graph, count)
    if start == 0:
        return NO_ROOM
    graph.edges[start] = count
    for number in range(count):
        graph.edges[start + 1 + number] = (searcher.children + number).edge
    begin_stores()
    node.edges = start
    return EXPANDED


@inline
def _warm(searcher: Searcher, graph: Graph, node: Node, count: int) -> None:
    """Sets the children's keys, and the hashes of those that the book may have: they, or else the node itself."""
    defending, hashes = is_defending(node), searcher.hashes
    for number in range(count):
        child = searcher.children + number
        child.key, child.edge = key_of(successor(searcher.moves, number), not defending), UNKNOWN
    if defending:
        _hash_all(searcher.moves, count, hashes)
    else:
        hashes[0] = hash_of(position_of(node))
    for number in range(count):
        prefetch(graph.places + home_of(graph, (searcher.children + number).key))
    warm_all(searcher.oracle.book.known, hashes, count if defending else 1)


@inline
def _hash_all(moves: Span, count: int, hashes: Span) -> None:
    for number in range(count):
        hashes[number] = hash_of(successor(moves, number))


@inline
def _has_booked_move(oracle: Oracle, moves: Span, count: int, hashes: Span) -> bool:
    """Of the defender's."""
    while count and not is_hold(note_for(oracle.book.known, successor(moves, count - 1), hashes[count - 1])):
        count -= 1
    return count > 0


@inline
def _answer_from_the_book(searcher: Searcher, count: int) -> None:
    """Most of the attacker's quiet moves are met by one into the book. All the replies are looked up together."""
    oracle, replies, hashes, end = searcher.oracle, searcher.replies, searcher.hashes, 0
    for number in range(count):
        child, position = searcher.children + number, successor(searcher.moves, number)
        is_listed = end + MAX_MOVES <= MOST_REPLIES and not must_capture(*position)
        child.replies = quiet_moves(position[0], position[1], position[2], replies + 3 * end) if is_listed else 0
        end += child.replies
    searcher.counters.positions += end
    _hash_all(replies, end, hashes)
    warm_all(oracle.book.known, hashes, end)
    for number in range(count):
        child = searcher.children + number
        if _has_booked_move(oracle, replies, child.replies, hashes):
            child.edge = HELD
        replies, hashes = replies + 3 * child.replies, hashes + child.replies


@inline
def _answer_by_force(searcher: Searcher, count: int) -> None:
    """Of the attacker's other quiet moves, those that the tables settle, or a reply that forces captures."""
    oracle, replies = searcher.oracle, searcher.replies
    for number in range(count):
        child = searcher.children + number
        if child.edge == UNKNOWN and child.replies:
            child.edge = known_numbers(oracle, successor(searcher.moves, number), True)
            if child.edge == UNKNOWN:
                child.edge = _force(oracle, replies, child.replies)
        replies += 3 * child.replies


@inline
def _force(oracle: Oracle, replies: Span, count: int) -> int:
    """HELD if one of these forces captures that end in the book or the tables. Else a status."""
    for number in range(count):
        if must_capture(*successor(replies, number)):
            numbers = leaf_numbers(oracle, successor(replies, number), False, False)
            if numbers in (HELD, LOOKUP_FAILED):
                return numbers
    return UNKNOWN
