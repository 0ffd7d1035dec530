"""What the search expects a question to cost. It proves nothing."""

import math
from typing import NamedTuple

from dbgen.kernel.jit import kernel
from dbgen.reading import Reader
from solver.search.leaves import OPTIMISM, Oracle, leaf_numbers
from solver.search.numbers import HELD, LOOKUP_FAILED, UNKNOWN, hold_cost, win_cost
from solver.search.transpositions import Transpositions, key_of, recall_with_effort


class Costs(NamedTuple):
    """Estimates of the expansions that each answer still needs: 0 if it seems to be the answer, inf if the other is."""

    holds: float
    loses: float


def estimate_costs(
    oracle: Oracle, reader: Reader, table: Transpositions, position: tuple[int, int, int], defending: bool
) -> Costs:
    """From the search if it has met the position, and else from the network. The reader is the oracle's."""
    numbers, effort, *costs = _recall_costs(oracle, table, position, defending)
    if numbers == LOOKUP_FAILED:
        raise reader.failure()
    if numbers <= HELD:
        return Costs(0.0, math.inf) if numbers == HELD else Costs(math.inf, 0.0)
    # The search has counted about as many tips as its effort, and only what each costs is taken optimistically.
    tips = math.log2(1 + effort)
    return Costs(*(2.0 ** max(cost, min(tips + (cost - tips) / OPTIMISM, 100)) for cost in costs))


@kernel
def _recall_costs(
    oracle: Oracle, table: Transpositions, position: tuple[int, int, int], defending: bool
) -> tuple[int, int, float, float]:
    numbers, effort = recall_with_effort(table, key_of(position, defending))
    if numbers == UNKNOWN:
        numbers = leaf_numbers(oracle, position, defending)
    return numbers, effort, hold_cost(numbers), win_cost(numbers)
