"""Chains of short searches that follow a proof downwards, until one finishes."""

import math

import numpy as np

from dbgen.kernel.spans import Span
from dbgen.reading import Reader
from solver.evaluation.network import Weights
from solver.search.coverage import Coverage
from solver.search.graph import Graph
from solver.search.leaves import OPTIMISM, Oracle
from solver.search.measurement import samples_of
from solver.search.numbers import HELD, LOOKUP_FAILED, costs_of
from solver.search.searcher import Searcher
from solver.search.subgoals import Subgoal, search_alone
from solver.search.transpositions import Transpositions

# Each root looks cheaper than the last by this cost. Chains would otherwise wander for ever among kings, where real
# proofs do not go.
_LEAST_STEP = 3 * OPTIMISM
_TABLE_BYTES_AN_EXPANSION, _GRAPH_BYTES_AN_EXPANSION = 32, 1024


class Chains:
    """For one thread."""

    def __init__(self, reader: Reader, weights: Weights, expansions: int) -> None:
        self._reader, self._weights, self._expansions = reader, weights, expansions
        self._graph = Graph.new(_GRAPH_BYTES_AN_EXPANSION * expansions)

    def samples(
        self, coverage: Coverage, root: tuple[int, int, int], defending: bool, generator: np.random.Generator
    ) -> np.ndarray:
        """Each search starts from nothing, at a position that the one before has worked on and left open."""
        searcher = Searcher.new(Oracle.new(self._reader.lookup, coverage, self._weights), Span.zeros(1))
        graph, parts, dearest = self._graph, [], math.inf
        while True:
            graph.clear()
            table = Transpositions.new(_TABLE_BYTES_AN_EXPANSION * self._expansions)
            numbers = search_alone(searcher, table, graph, Subgoal(root, defending, self._expansions))
            if numbers == LOOKUP_FAILED:
                raise self._reader.failure()
            parts.append(samples_of(graph, coverage, generator, self._expansions))
            nodes = graph.used_nodes[(graph.used_nodes["numbers"] > HELD) & (graph.used_nodes["children"] != 0)]
            costs = np.minimum(*costs_of(nodes["numbers"]))
            dearest = min(dearest - _LEAST_STEP, float(costs[0])) if len(nodes) else 0
            nodes = nodes[costs < dearest - _LEAST_STEP]
            if numbers <= HELD or len(nodes) == 0:
                return np.concatenate(parts)
            chosen = generator.choice(nodes)
            root, defending = chosen[["own", "other", "kings"]].tolist(), bool(chosen["defending"])
