"""Best-first search for a strategy that holds, on an explicit graph, where cycles need no special care.

The *strategy* is what the root reaches if the defender always takes its cheapest move. Each node in it is owned by
the first that needs it, so the search descends a tree and never circles. From time to time a *census* draws the
strategy afresh, breadth first. One that meets no tip has found a closed set.
"""

from dbgen.kernel.jit import inline, kernel, routine
from dbgen.kernel.shared import atomic_load, atomic_store, prefetch
from dbgen.kernel.spans import Span
from solver.search.graph import (
    EFFORT,
    EFFORT_SHIFT,
    EPOCH,
    NO_NODE,
    NOW,
    OWNER,
    STRATEGY_SIZE,
    UNFINISHED,
    Graph,
    add_node,
    cost_at,
    fields_of,
    find_node,
    is_crowded,
    is_defending,
    is_tip,
    links_of,
    reserve,
    set_cost,
    warm_links,
)
from solver.search.growth import FREE, LOST, compare_notes, expand, is_settled, settle
from solver.search.numbers import doubled, doublings
from solver.search.path import MAX_DEPTH
from solver.search.searcher import Searcher
from solver.search.transpositions import Transpositions, busy_count, key_of

# Large sets overlap, so costs add ever less as they near this.
_SATURATION = 128.0
# In doublings: how much less a node costs those that do not own it, and how far a thread shuns a node that
# another is below.
_BORROWING, _CROWDING = 2.0, 4.0
_LEAST_COST, _MOST_COST = -20.0, 100.0
# A visit may add this share to a node's effort before its owner thinks again, and a round this share to the strategy.
_VISIT_SHARE, _ROUND_SHARE = 0.3, 0.25
_COUNTED_FOR_AN_EXPANSION = 32
_MOST_EFFORT = (1 << 32 - EFFORT_SHIFT) - 1
# Fields of a frame of the descent. They count this thread's expansions.
_NODE, _BEGAN, _UNTIL = range(3)


@kernel
def plant(graph: Graph, root: tuple[int, int, int], defending: bool) -> int:
    """The root's node, in a graph that is not crowded. Its strategy is yet to be drawn."""
    key = key_of(*root, defending)
    node = find_node(graph, key, root, defending)
    if node == NO_NODE:
        node = add_node(graph, reserve(graph, 1, 0)[0], key, root, defending, 0.0)
    graph.state[NOW] += 1
    graph.state[STRATEGY_SIZE] = 0
    return node


@kernel
def refine(
    searcher: Searcher, table: Transpositions, graph: Graph, root: int, threads: int, work: int, pause: Span
) -> float:
    """Returns the root's cost once it is settled, the work is done, the graph is crowded or `pause` is set.

    One thread leads: it takes the censuses, and is told how many `threads` there are. The others are told 0.
    """
    counters = searcher.counters
    last = counters.growth + work
    while counters.growth < last and not (is_settled(cost_at(graph, root)) or _must_stop(searcher, graph, pause)):
        tips = _take_census(table, graph, root, pause) if threads else 0
        size = atomic_load(graph.state + STRATEGY_SIZE)
        share = 8 + int(size * _ROUND_SHARE / max(threads, 1))
        spent = _visit(searcher, table, graph, root, min(share, last - counters.growth), pause)
        # The defender can waver between two sets for ever, each of which looks closed from within the other.
        for index in range(size if tips and spent < share else 0):
            if is_tip(graph, graph.queue[index]) and not _must_stop(searcher, graph, pause):
                _visit(searcher, table, graph, graph.queue[index], 1 + share // (3 * tips), pause)
        # A census is work too, or rounds that find little to expand could keep the other searches waiting.
        counters.growth += 1 + size // _COUNTED_FOR_AN_EXPANSION if threads else 0
    return cost_at(graph, root)


@inline
def _must_stop(searcher: Searcher, graph: Graph, pause: Span) -> bool:
    spent = searcher.counters.positions >= searcher.counters.most_positions
    return spent or atomic_load(pause) != 0 or searcher.oracle.failed[0] != 0 or is_crowded(graph)


@routine
def _visit(searcher: Searcher, table: Transpositions, graph: Graph, top: int, allowance: int, pause: Span) -> int:
    """Expand about so many of the tips that a node owns, the dearest first. Returns how many."""
    frame, counters, depth, spent, child = searcher.descent, searcher.counters, 0, 0, top
    frame[_UNTIL] = allowance
    while True:
        if child != NO_NODE:
            frame[_NODE], frame[_BEGAN] = child, spent
            busy_count(table, child << 9)[0] += 1
            if is_tip(graph, child) and not is_settled(cost_at(graph, child)):
                count = expand(searcher.oracle, table, graph, searcher.brood, child)
                counters.positions += max(count, 0)
                spent += 1
                if count < 0 or (spent & 63 == 0 and _must_stop(searcher, graph, pause)):
                    allowance = 0
        node = frame[_NODE]
        fields, epoch = fields_of(graph, node), atomic_load(graph.state + NOW)
        child = _weigh(table, graph, node, epoch, False) if depth < MAX_DEPTH - 1 else NO_NODE
        if child != NO_NODE and spent < min(frame[_UNTIL], allowance):
            share = 1 + int(_VISIT_SHARE * (fields_of(graph, child)[EFFORT] >> EFFORT_SHIFT))
            frame[_UNTIL + 3] = min(frame[_UNTIL], spent + share)
            frame, depth = frame + 3, depth + 1
            continue
        effort = min((fields[EFFORT] >> EFFORT_SHIFT) + spent - frame[_BEGAN], _MOST_EFFORT)
        fields[EFFORT] = effort << EFFORT_SHIFT | UNFINISHED * (child != NO_NODE)
        compare_notes(graph, table, node, spent - frame[_BEGAN])
        busy = busy_count(table, node << 9)
        busy[0] = max(busy[0] - 1, 0)
        if depth == 0:
            counters.growth += spent
            counters.expansions += spent
            return spent
        frame, depth, child = frame + -3, depth - 1, NO_NODE


@routine
def _take_census(table: Transpositions, graph: Graph, root: int, pause: Span) -> int:
    """Begin an epoch. Returns the number of tips in the strategy."""
    queue, state, epoch = graph.queue, graph.state, graph.state[NOW] + 1
    fields_of(graph, root)[EPOCH], fields_of(graph, root)[OWNER] = epoch, NO_NODE
    queue[0], state[STRATEGY_SIZE] = root, 1
    counted, tips, lost = 0, 0, False
    while counted < state[STRATEGY_SIZE] and not atomic_load(pause):
        if counted + 8 < state[STRATEGY_SIZE]:
            prefetch(graph.nodes + 4 * queue[counted + 8])
            warm_links(graph, queue[counted + 3])
        node, counted = queue[counted], counted + 1
        tips += is_tip(graph, node)
        _weigh(table, graph, node, epoch, True)
        lost |= cost_at(graph, node) >= LOST
    atomic_store(state + NOW, epoch)
    closed = counted == state[STRATEGY_SIZE] and not (tips or lost)
    for index in range(counted - 1, -1, -1):
        node, fields = queue[index], fields_of(graph, queue[index])
        warm_links(graph, queue[max(index - 3, 0)])
        if closed:
            settle(graph, table, node, FREE)
        elif atomic_load(pause):
            break
        elif not is_tip(graph, node) and _weigh(table, graph, node, epoch, False) == NO_NODE:
            fields[EFFORT] &= ~UNFINISHED
    return tips


@routine
def _weigh(table: Transpositions, graph: Graph, node: int, epoch: int, counting: bool) -> int:
    """Back up a node's cost and lay claim to what it needs. Returns the successor to work on, or NO_NODE."""
    if is_tip(graph, node) or is_settled(cost_at(graph, node)):
        return NO_NODE
    links, best = links_of(graph, node), NO_NODE
    if is_defending(graph, node):
        lowest, highest = LOST, FREE
        for index in range(1, links[0] + 1):
            cost = cost_at(graph, links[index])
            highest = max(highest, cost)
            if cost < lowest:
                best, lowest = links[index], cost
        if best == NO_NODE or lowest == FREE:
            settle(graph, table, node, FREE if best else highest + 1)
            return NO_NODE
        set_cost(graph, node, _lay_claim(graph, node, best, epoch, counting))
        return best if _is_work_for(graph, node, best) else NO_NODE

    dearest, total, urgency = FREE, 1.0, FREE
    for index in range(1, links[0] + 1):
        child, cost = links[index], cost_at(graph, links[index])
        if cost >= LOST:
            settle(graph, table, node, cost + 1)
            return NO_NODE
        if cost != FREE:
            priority = cost - 0.75 * doublings((fields_of(graph, child)[EFFORT] >> EFFORT_SHIFT) + 1.0)
            priority -= _CROWDING * busy_count(table, child << 9)[0]
            cost = _lay_claim(graph, node, child, epoch, counting)
            dearest, total = max(dearest, cost), total + doubled(cost)
            if _is_work_for(graph, node, child) and (best == NO_NODE or priority > urgency):
                best, urgency = child, priority
    if dearest == FREE:
        settle(graph, table, node, FREE)
    else:
        set_cost(graph, node, dearest + (1 - max(dearest, 0.0) / _SATURATION) * (doublings(total) - dearest))
    return best


@inline
def _lay_claim(graph: Graph, node: int, child: int, epoch: int, counting: bool) -> float:
    """Returns what the child costs this node."""
    fields, size = fields_of(graph, child), graph.state + STRATEGY_SIZE
    if fields[EPOCH] < epoch:
        fields[EPOCH], fields[OWNER], fields[EFFORT] = epoch, node, fields[EFFORT] | UNFINISHED
        if counting and size[0] < graph.capacity:
            graph.queue[size[0]] = child
            size[0] += 1
    cost = cost_at(graph, child) - _BORROWING * (fields[OWNER] != node)
    return min(max(cost, _LEAST_COST), _MOST_COST)


@inline
def _is_work_for(graph: Graph, node: int, child: int) -> bool:
    fields = fields_of(graph, child)
    return fields[OWNER] == node and fields[EFFORT] & UNFINISHED != 0
