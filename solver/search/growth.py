"""What a node of the graph costs, and how a tip is expanded.

A *cost* is the base-2 logarithm of the work that it would still take to show that the defender holds. FREE means
that it does hold; LOST + n, that the attacker wins with the numbers n. Both go straight to the transposition table.
So do the open costs of nodes that took some effort, as *hints* for the graphs that come after.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.shared import prefetch
from dbgen.kernel.spans import Span
from dbgen.rules.moves import MAX_MOVES, MOVE_LIST_WORDS, must_capture, successor, successors
from solver.search.graph import (
    EFFORT,
    EFFORT_SHIFT,
    NO_NODE,
    Graph,
    add_node,
    attach,
    cost_at,
    fields_of,
    find_node,
    home_of,
    is_defending,
    key_at_node,
    position_at,
    reserve,
    set_cost,
)
from solver.search.leaves import Oracle, hasty_numbers, known_numbers
from solver.search.numbers import (
    HELD,
    UNSEEN,
    doubled,
    doublings,
    hold_cost,
    is_final,
    is_held,
    is_won,
    open_numbers,
)
from solver.search.transpositions import Transpositions, bucket_of, key_of, recall, record

FREE, LOST = -1000.0, 1000.0

# A hint lies in the bucket of the position's own entry.
_HINT = 1 << 9
_EFFORT_FOR_A_HINT = 32


class Brood(NamedTuple):
    """One thread's scratch for the successors of a tip."""

    moves: Span
    keys: Span
    nodes: Span
    costs: Span

    @classmethod
    def new(cls) -> "Brood":
        return cls(
            Span.zeros(MOVE_LIST_WORDS), *(Span.zeros(MAX_MOVES, each) for each in (np.int64, np.int64, np.float32))
        )


@inline
def is_settled(cost: float) -> bool:
    return abs(cost) >= LOST


@inline
def _as_cost(numbers: int) -> float:
    return FREE if is_held(numbers) else LOST + numbers if is_won(numbers) else doublings(hold_cost(numbers))


@inline
def hint_for(table: Transpositions, key: int) -> int:
    """Numbers of which only the cost of holding means anything, or UNSEEN."""
    return recall(table, key ^ _HINT)


@routine
def _first_cost(
    oracle: Oracle, table: Transpositions, key: int, position: tuple[int, int, int], defending: bool
) -> float:
    numbers = recall(table, key)
    if not is_final(numbers):
        numbers = hint_for(table, key)
    return _as_cost(hasty_numbers(oracle, position, defending) if numbers == UNSEEN else numbers)


@routine
def settle(graph: Graph, table: Transpositions, node: int, cost: float) -> None:
    set_cost(graph, node, cost)
    effort = fields_of(graph, node)[EFFORT] >> EFFORT_SHIFT
    record(table, key_at_node(graph, node), HELD if cost == FREE else int(cost - LOST), effort + 1)


@inline
def compare_notes(graph: Graph, table: Transpositions, node: int, expansions: int) -> None:
    """After a visit: take what another search has settled, or else leave a hint."""
    cost = cost_at(graph, node)
    if fields_of(graph, node)[EFFORT] >> EFFORT_SHIFT >= _EFFORT_FOR_A_HINT and not is_settled(cost):
        key = key_at_node(graph, node)
        numbers = recall(table, key)
        if is_final(numbers):
            set_cost(graph, node, _as_cost(numbers))
        else:
            record(table, key ^ _HINT, open_numbers(doubled(max(cost, 0.0)), 1.0), expansions)


@routine
def expand(oracle: Oracle, table: Transpositions, graph: Graph, brood: Brood, node: int) -> int:
    """Settle a tip, or link it to those successors that matter. Returns how many it has; -1 if there is no room."""
    own, other, kings = position_at(graph, node)
    defending = is_defending(graph, node)
    known = UNSEEN if must_capture(own, other, kings) else known_numbers(oracle, own, other, kings, defending)
    if known != UNSEEN:
        set_cost(graph, node, _as_cost(known))
        return 0
    count = successors(own, other, kings, oracle.lookup.crowned_continues, brood.moves)
    for index in range(count):
        key = brood.keys[index] = key_of(*successor(brood.moves, index), not defending)
        prefetch(graph.places + home_of(graph, key))
        prefetch(bucket_of(table, key))
    new, kept = 0, 0
    # Moves that force a capture come first: they are the likeliest to settle the tip, and spare the rest.
    for turn in range(2 * count):
        index = turn if turn < count else turn - count
        key, child = brood.keys[index], successor(brood.moves, index)
        if must_capture(*child) != (turn < count):
            continue
        found = brood.nodes[index] = find_node(graph, key, child, not defending)
        cost = cost_at(graph, found) if found else _first_cost(oracle, table, key, child, not defending)
        if cost == FREE if defending else cost >= LOST:
            settle(graph, table, node, cost + (not defending))
            return count
        brood.costs[index] = cost
        new, kept = new + (cost != FREE and found == NO_NODE), kept + (cost != FREE)
    fresh, link = reserve(graph, new, kept)
    if fresh == NO_NODE:
        return -1
    links = graph.links + link
    links[0] = kept
    for index in range(count):
        if brood.costs[index] != FREE:
            found, links = brood.nodes[index], links + 1
            if found == NO_NODE:
                child = successor(brood.moves, index)
                found, fresh = (
                    add_node(graph, fresh, brood.keys[index], child, not defending, brood.costs[index]),
                    fresh + 1,
                )
            links[0] = found
    attach(graph, node, link)
    return count
