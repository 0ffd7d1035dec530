"""What the search expects a question to cost. It proves nothing."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import kernel
from solver.book.entries import Masks
from solver.book.writing import OpenBook
from solver.search.graph import NO_NODE, Graph, Node, find_node, is_defending, key_of, position_of
from solver.search.leaves import leaf_numbers
from solver.search.numbers import HELD, LOOKUP_FAILED, expansions_left
from solver.search.remembering import new_nodes
from solver.search.searcher import Searcher
from solver.search.threads import Threads


class Estimate(NamedTuple):
    """The expansions that each answer still needs: 0 if it seems to be the answer, and infinite if the other is."""

    holds: float
    loses: float
    effort: int  # so far


def priced_nodes(threads: Threads, book: OpenBook, graph: Graph, questions: Sequence[tuple[Masks, bool]]) -> np.ndarray:
    """With the numbers and the effort of the search if it has met them, and else with the network's numbers."""
    nodes = new_nodes(len(questions))
    rows = np.array([(*position, defending) for position, defending in questions], np.uint32).reshape(-1, 4)
    nodes["own"], nodes["other"], nodes["kings"], nodes["role"] = rows.T
    if not _price(threads.searcher(book), graph, Node.over(nodes), len(nodes)):
        raise threads.failure()
    return nodes


def estimates_of(
    threads: Threads, book: OpenBook, graph: Graph, questions: Sequence[tuple[Masks, bool]]
) -> list[Estimate]:
    nodes = priced_nodes(threads, book, graph, questions)
    holds, loses = expansions_left(nodes)
    is_held, is_won = nodes["numbers"] == HELD, nodes["numbers"] < HELD
    holds[is_held], holds[is_won], loses[is_held], loses[is_won] = 0.0, math.inf, math.inf, 0.0
    return list(map(Estimate, holds.tolist(), loses.tolist(), nodes["effort"].tolist()))


@kernel
def _price(searcher: Searcher, graph: Graph, nodes: Node, count: int) -> bool:
    """False if a lookup failed."""
    for number in range(count):
        node = nodes + number
        position, defending = position_of(node), is_defending(node)
        index = find_node(graph, key_of(position, defending), position, defending)
        numbers = (
            leaf_numbers(searcher.oracle, position, defending, True)
            if index == NO_NODE
            else (graph.nodes + index).numbers
        )
        if numbers == LOOKUP_FAILED:
            return False
        node.numbers, node.effort = numbers, (graph.nodes + index).effort
    return True
