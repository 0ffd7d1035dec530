"""The top of a search, as it passes from one graph to another: after a full one, a stop, or a job on a cluster.

These nodes only steer the search. None is settled, so whatever they say can prove nothing.
"""

import numpy as np

from dbgen.kernel.jit import kernel
from solver.book.entries import Masks, are_positions
from solver.search.graph import DEFENDING, FAVOURED, LINK, NO_NODE, Graph, Node, is_defending, node_for, position_of
from solver.search.numbers import HELD, expansions_left, is_open

_NODES_A_CALL = 1 << 10


def new_nodes(count: int) -> np.ndarray:
    return np.zeros(count, Node.zeros().as_array.dtype)


def most_searched(graph: Graph, count: int) -> np.ndarray:
    """A copy of up to so many open nodes."""
    return _most_searched(graph.used_nodes, graph.used_nodes["numbers"] > HELD, count)


def recall(graph: Graph, nodes: np.ndarray, most: int) -> None:
    """Up to so many of these, which may come from anywhere. No thread may be in the graph."""
    is_sound = (nodes["numbers"] > HELD) & (nodes["numbers"] < LINK) & (nodes["role"] <= (DEFENDING | FAVOURED))
    nodes = _most_searched(nodes, is_sound & are_positions(nodes["own"], nodes["other"], nodes["kings"]), most)
    for first in range(0, max(len(nodes), 1), _NODES_A_CALL):
        graph.spread()
        _recall(graph, Node.over(nodes[first:]), min(len(nodes) - first, _NODES_A_CALL))


def subgoals_of(graph: Graph, most: float) -> list[tuple[tuple[Masks, bool], float]]:
    """The highest open nodes of the last strategy whose estimates are at most so many expansions; the dearest first."""
    nodes = graph.used_nodes[graph.strategy.array[: graph.tracing.size]]
    costs, above = (np.minimum(*expansions_left(each)) for each in (nodes, graph.used_nodes[nodes["owner"]]))
    chosen = np.flatnonzero(
        (nodes["numbers"] > HELD) & (costs <= most) & ((above > most) | (nodes["owner"] == NO_NODE))
    )
    chosen = chosen[np.argsort(-costs[chosen], kind="stable")]
    positions, roles = nodes[chosen][["own", "other", "kings"]].tolist(), (nodes["role"][chosen] & DEFENDING) != 0
    return list(zip(zip(positions, roles.tolist(), strict=True), costs[chosen].tolist(), strict=True))


def _most_searched(nodes: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    chosen = np.flatnonzero(among)
    if len(chosen) > count:
        claims = np.where(nodes["role"][chosen] & FAVOURED, np.uint32(LINK), nodes["effort"][chosen])
        chosen = np.sort(chosen[np.argpartition(claims, -count)[-count:]])
    return nodes[chosen]


@kernel
def _recall(graph: Graph, nodes: Node, count: int) -> None:
    """A node that learns something is expanded again, and so finds what else has come."""
    for number in range(count):
        given = nodes + number
        index = node_for(graph, position_of(given), is_defending(given), given.numbers)
        node = graph.nodes + index
        if index != NO_NODE and is_open(node.numbers):
            node.role |= given.role
            if given.effort > node.effort:
                node.numbers, node.effort, node.edges, node.has_work = given.numbers, given.effort, 0, True
