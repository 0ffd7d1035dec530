"""What the two searches together expect a question to cost."""

import math
from typing import NamedTuple

from dbgen.kernel.jit import inline, kernel
from dbgen.store.reader import BlockCache
from solver.search.coverage import Coverage
from solver.search.growth import hint_for
from solver.search.leaves import Oracle, leaf_numbers
from solver.search.numbers import UNSEEN, hold_cost, is_held, is_open, win_cost
from solver.search.transpositions import Transpositions, key_of, recall
from solver.search.weights import cost_weights

_HOPELESS = 2.0**32


class Costs(NamedTuple):
    """Estimates of the expansions that each answer still needs: 0 if it seems to be the answer, inf if the other is."""

    holds: float
    loses: float


class Appraiser:
    """For the thread that made it."""

    def __init__(self, blocks: BlockCache, coverage: Coverage) -> None:
        self._reader = blocks.reader()
        self._oracle = Oracle.new(self._reader.lookup, coverage, cost_weights(coverage.partial_pieces > 0))

    def costs(self, table: Transpositions, node: tuple[int, int, int], defending: bool) -> Costs:
        """From the searches if they have met the position, and else from the evaluation. It proves nothing."""
        costs = Costs(*_costs_of(self._oracle, table, node, defending))
        if self._oracle.failed[0]:
            self._oracle.failed[0] = False
            raise self._reader.failure()
        return costs


@inline
def _cost_of_holding(table: Transpositions, key: int, numbers: int) -> float:
    hint = hint_for(table, key)
    return hold_cost(numbers if hint == UNSEEN else hint)


@kernel
def looks_held(table: Transpositions, node: tuple[int, int, int], defending: bool) -> bool:
    """By the work done so far; False if there is none."""
    key = key_of(*node, defending)
    numbers = recall(table, key)
    return is_open(numbers) and _cost_of_holding(table, key, numbers) < min(win_cost(numbers), _HOPELESS)


@kernel
def _costs_of(
    oracle: Oracle, table: Transpositions, node: tuple[int, int, int], defending: bool
) -> tuple[float, float]:
    """Of showing that the defender holds, and that it does not."""
    key = key_of(*node, defending)
    numbers = recall(table, key)
    if numbers == UNSEEN:
        numbers = leaf_numbers(oracle, node[0], node[1], node[2], defending)
    if is_open(numbers):
        return _cost_of_holding(table, key, numbers), win_cost(numbers)
    return (0.0, math.inf) if is_held(numbers) else (math.inf, 0.0)
