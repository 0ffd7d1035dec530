"""Backing up a node's proof numbers from its children, and choosing the child to work on.

The *strategy* is what the root reaches if the defender always takes its cheapest move. Each node in it is *owned* by
the first parent that needs it. A descent follows owners, so it never circles, and a node that others need too costs
them less. Only where the attacker seems to win does a descent also enter nodes that are owned elsewhere.
"""

from dbgen.kernel.jit import inline, routine
from solver.search.expansion import settle
from solver.search.graph import NO_NODE, Graph, children_of, visitors_of
from solver.search.numbers import (
    HELD,
    WON,
    combined_cost,
    exp2,
    hold_cost,
    is_open,
    is_won,
    log2,
    looks_won,
    one_ply_earlier,
    open_numbers,
    win_cost,
)
from solver.search.transpositions import Transpositions

_SATURATION = 128.0
# In doublings: how much less a node costs those that do not own it, and how far threads shun one with a visitor.
_BORROWING, _CROWDING = 2.5, 4.0
# Added to the cost of a win, so that one which only circles stops looking cheap: by any move, and by one with no tip.
_PLY, _NO_WORK = 0.1, 4.0
# An estimate is lower the less it has been searched, so a large proof would move from one defence to the next, and lose
# its work each time. A move therefore counts as so much cheaper for each doubling of its effort beyond the least.
_COMMITMENT, _LEAST_COMMITTED_EFFORT = 0.4, 2048
# A cost can be far too high, and stays so until it is searched. So each *rival* of the defender's cheapest move is due
# the node's effort less so many doublings, and so much less again for each doubling by which it looks dearer.
_RIVAL_SHARE, _RIVAL_DISCOUNT = 7.0, 0.3
_FAR = 1000.0


@routine
def back_up(table: Transpositions, graph: Graph, index: int, tracing: bool) -> int:
    """Returns the child to work on, or NO_NODE. While `tracing`, the children that it needs join the strategy."""
    node = graph.nodes + index
    if node.children == 0 or not is_open(node.numbers):
        return NO_NODE
    if node.defending:
        return _back_up_defence(table, graph, index, tracing)
    return _back_up_attack(table, graph, index, tracing)


@inline
def _back_up_defence(table: Transpositions, graph: Graph, index: int, tracing: bool) -> int:
    node = graph.nodes + index
    children, count = children_of(graph, node)
    best, cheapest, rank, dearest_win, win_work = NO_NODE, _FAR, WON, -_FAR, 1.0
    for number in range(count):
        numbers = (graph.nodes + children[number]).numbers
        if numbers == HELD:
            settle(table, node, HELD)
            return NO_NODE
        if is_won(numbers):
            rank = max(rank, numbers)
        else:
            dearest_win, win_work = max(dearest_win, win_cost(numbers)), win_work + exp2(win_cost(numbers))
            cost = hold_cost(numbers) - _commitment((graph.nodes + children[number]).effort)
            if cost < cheapest:
                best, cheapest = children[number], cost
    if best == NO_NODE:
        settle(table, node, one_ply_earlier(rank))
        return NO_NODE
    hold = _need(graph, index, best, tracing)
    node.numbers = open_numbers(hold, combined_cost(dearest_win, win_work, _SATURATION))
    rival = NO_NODE if tracing else _neglected_rival(graph, index, best)
    if rival != NO_NODE:
        _need(graph, index, rival, False)
        return rival
    return best if _may_enter(graph, index, best, looks_won(node.numbers)) else NO_NODE


@inline
def _neglected_rival(graph: Graph, index: int, best: int) -> int:
    """Of the defender's other moves, the one that is furthest short of its share of the effort; or NO_NODE."""
    node = graph.nodes + index
    due, cheapest = log2(node.effort + 1.0) - _RIVAL_SHARE, hold_cost((graph.nodes + best).numbers)
    children, count = children_of(graph, node)
    rival, most_owed = NO_NODE, 0.0
    for number in range(count if due > 0 else 0):
        child = graph.nodes + children[number]
        is_free = child.epoch < graph.tracing.epoch or _may_enter(graph, index, children[number], False)
        if children[number] != best and is_open(child.numbers) and is_free:
            owed = due - _RIVAL_DISCOUNT * max(hold_cost(child.numbers) - cheapest, 0.0) - log2(child.effort + 1.0)
            if owed > most_owed:
                rival, most_owed = children[number], owed
    return rival


@inline
def _commitment(effort: int) -> float:
    return _COMMITMENT * log2(max(effort / _LEAST_COMMITTED_EFFORT, 1.0))


@inline
def _back_up_attack(table: Transpositions, graph: Graph, index: int, tracing: bool) -> int:
    node = graph.nodes + index
    children, count = children_of(graph, node)
    dearest_hold, hold_work, win = -_FAR, 1.0, _FAR
    for number in range(count):
        child = graph.nodes + children[number]
        numbers = child.numbers
        if is_won(numbers):
            settle(table, node, one_ply_earlier(numbers))
            return NO_NODE
        if numbers != HELD:
            hold = _need(graph, index, children[number], tracing)
            dearest_hold, hold_work = max(dearest_hold, hold), hold_work + exp2(hold)
            win = min(win, win_cost(numbers) + (_PLY if child.has_work else _NO_WORK))
    if win == _FAR:
        settle(table, node, HELD)
        return NO_NODE
    hold = combined_cost(dearest_hold, hold_work, _SATURATION)
    node.numbers = open_numbers(hold, win)

    # To win takes the one best move. To hold takes all: first the dear ones that have had little effort, as they are
    # the likeliest to upset the strategy.
    best, highest, winning = NO_NODE, -_FAR, win < hold
    for number in range(0 if tracing else count):
        child = graph.nodes + children[number]
        if is_open(child.numbers) and _may_enter(graph, index, children[number], winning):
            priority = -win_cost(child.numbers) if winning else hold_cost(child.numbers) - log2(child.effort + 1.0)
            priority -= _CROWDING * visitors_of(graph, children[number])[0]
            if priority > highest:
                best, highest = children[number], priority
    return best


@inline
def _need(graph: Graph, parent: int, index: int, tracing: bool) -> float:
    """Own the node unless another does. Returns what holding it costs this parent."""
    node, epoch = graph.nodes + index, graph.tracing.epoch + tracing
    if node.epoch < epoch:
        node.epoch, node.owner, node.has_work = epoch, parent, True
        if tracing and graph.tracing.size < graph.capacity:
            graph.strategy[graph.tracing.size] = index
            graph.tracing.size += 1
    return hold_cost(node.numbers) - _BORROWING * (node.owner != parent)


@inline
def _may_enter(graph: Graph, parent: int, index: int, winning: bool) -> bool:
    """A node with no visitor is not on this thread's path."""
    node = graph.nodes + index
    return node.has_work and (node.owner == parent or (winning and not visitors_of(graph, index)[0]))
