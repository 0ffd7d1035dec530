"""What a search has measured, as samples for the cost network.

A position's cost is the size of the smallest proof that the graph has for it, with the network's estimates at any
tips, and at least a share of the effort that it took. Unlike proof numbers it includes what is finished, and it does
not depend on what other positions need.
"""

import numpy as np

from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.records import Float32, Record
from solver.book.coverage import Coverage
from solver.evaluation.costs import NEVER
from solver.evaluation.samples import new_samples, quiet_among
from solver.search.graph import DEFENDING, NO_NODE, Graph, Node, edges_of, is_defending, numbers_at, target_of
from solver.search.numbers import (
    HELD,
    HOLD_OPTIMISM,
    WIN_OPTIMISM,
    combined_cost,
    exp2,
    is_open,
    log2,
    own_cost,
    succeeds,
)

# No proof's cost exceeds this, however it circles, so the network can tell a fortress from a loss.
_SATURATION = 36.0
# The least of several estimates is too low, so a tip's must be lower by this much to count.
_DOUBT = 1.5
_EFFORT_SHARE = 1 / 3
_SWEEPS = 3
# Nearly all positions of a search are cheap ones. Each is kept with a chance in proportion to its effort, up to this.
_EFFORT_ALWAYS_KEPT = 3


class Measured(Record):
    hold: Float32
    win: Float32


def samples_of(graph: Graph, coverage: Coverage, generator: np.random.Generator) -> np.ndarray:
    """No thread may be in the graph."""
    nodes = graph.used_nodes
    measured = Measured.zeros(len(nodes))
    _measure(graph, len(nodes), measured)
    costs = measured.as_array
    # An open node may have the effort of an earlier graph, but nothing below it to measure.
    is_measured = (nodes["numbers"] != 0) & ((nodes["numbers"] <= HELD) | (nodes["edges"] != 0))
    kept = np.flatnonzero(is_measured & (generator.random(len(nodes)) * _EFFORT_ALWAYS_KEPT < nodes["effort"]))
    samples, nodes = new_samples(len(kept)), nodes[kept]
    for field in ("own", "other", "kings"):
        samples[field] = nodes[field]
    samples["defending"] = nodes["role"] & DEFENDING
    samples["target"], samples["win_cost"] = costs["hold"][kept], costs["win"][kept]
    samples["table_pieces"], samples["has_partial"] = coverage.pieces, coverage.partial_pieces > 0
    return samples[quiet_among(samples)]


@kernel
def _measure(graph: Graph, count: int, measured: Measured) -> None:
    for index in range(count):
        node, costs = graph.nodes + index, measured + index
        costs.hold, costs.win = _first_cost(node.numbers, True), _first_cost(node.numbers, False)
    # Most children were made after their parents. Later sweeps mend the rest.
    for _ in range(_SWEEPS):
        for index in range(count - 1, 0, -1):
            node, costs = graph.nodes + index, measured + index
            if node.numbers != 0 and node.edges:
                costs.hold, costs.win = _cost(graph, measured, node, True), _cost(graph, measured, node, False)


@inline
def _first_cost(numbers: int, for_defender: bool) -> float:
    if is_open(numbers):
        return min(max(own_cost(numbers, for_defender), 0.0) / (HOLD_OPTIMISM if for_defender else WIN_OPTIMISM), NEVER)
    return 0.0 if succeeds(numbers, for_defender) else NEVER


@inline
def _cost(graph: Graph, measured: Measured, node: Node, for_defender: bool) -> float:
    is_proved = succeeds(node.numbers, for_defender)
    if not (is_proved or is_open(node.numbers)):
        return NEVER
    edges, count = edges_of(graph, node)
    chosen, lowest, dearest, work = 0.0, 2 * NEVER, 0.0, 1.0
    for number in range(count):
        numbers, index = numbers_at(graph, edges[number]), target_of(edges[number])
        costs = measured + index
        cost = _first_cost(numbers, for_defender) if index == NO_NODE else costs.hold if for_defender else costs.win
        if succeeds(numbers, for_defender) or not is_proved:
            dearest, work = max(dearest, cost), work + exp2(cost) * (index != NO_NODE or is_open(numbers))
            doubted = cost + _DOUBT * ((graph.nodes + index).edges == 0 and is_open(numbers))
            if doubted < lowest:
                chosen, lowest = cost, doubted
    cost = log2(1 + exp2(chosen)) if is_defending(node) == for_defender else combined_cost(dearest, work, _SATURATION)
    return min(max(cost, log2(1 + _EFFORT_SHARE * node.effort) - 1), NEVER)
