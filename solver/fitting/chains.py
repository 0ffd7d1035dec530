"""Chains of short searches that follow a proof downwards, until one finishes."""

import math
from contextlib import closing

import numpy as np

from dbgen.reading import BlockCache
from solver.book.coverage import Coverage
from solver.evaluation.network import Network
from solver.memory import SearchShares
from solver.search.graph import DEFENDING
from solver.search.measurement import samples_of
from solver.search.numbers import HELD, expansions_left
from solver.search.prover import Prover, Question
from solver.search.threads import Budget

# Each root looks cheaper than the last by this cost. Chains would otherwise wander for ever among kings, where real
# proofs do not go.
_LEAST_STEP = 3.0
_GRAPH_BYTES_A_NODE, _INDEX_BYTES_A_NODE = 32, 16


def chain_samples(
    blocks: BlockCache,
    coverage: Coverage,
    costs: Network,
    question: Question,
    nodes: int,
    generator: np.random.Generator,
) -> np.ndarray:
    """Each search has so many nodes. It starts from nothing, at a position that the one before has left open."""
    shares = SearchShares(_GRAPH_BYTES_A_NODE * nodes, _INDEX_BYTES_A_NODE * nodes, None, 0)
    parts = []
    dearest = math.inf
    while True:
        with closing(Prover(blocks, coverage, shares, 1, costs=costs)) as prover:
            prover.threads.budget = Budget(nodes=nodes)
            holds = prover.answer(question)
        parts.append(samples_of(prover.graph, coverage, generator))
        used = prover.graph.used_nodes
        open_nodes = used[(used["numbers"] > HELD) & (used["edges"] != 0)]
        remaining = np.log2(np.minimum(*expansions_left(open_nodes)))
        dearest = min(dearest - _LEAST_STEP, float(remaining[0])) if len(open_nodes) else 0
        open_nodes = open_nodes[remaining < dearest - _LEAST_STEP]
        if holds is not None or len(open_nodes) == 0:
            return np.concatenate(parts)
        chosen = generator.choice(open_nodes)
        question = Question(chosen[["own", "other", "kings"]].tolist(), bool(chosen["role"] & DEFENDING))
