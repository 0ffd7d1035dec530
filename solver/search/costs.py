"""What the two searches together expect a question to cost."""

import math

from dbgen.kernel.jit import inline, kernel
from solver.search.growth import hint_for
from solver.search.leaves import Oracle, leaf_numbers
from solver.search.numbers import UNSEEN, hold_cost, is_held, is_open, win_cost
from solver.search.transpositions import Transpositions, key_of, recall

_HOPELESS = 2.0**32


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
def costs_of(oracle: Oracle, table: Transpositions, node: tuple[int, int, int], defending: bool) -> tuple[float, float]:
    """Of showing that the defender holds, and that it does not."""
    key = key_of(*node, defending)
    numbers = recall(table, key)
    if numbers == UNSEEN:
        numbers = leaf_numbers(oracle, node[0], node[1], node[2], defending)
    if is_open(numbers):
        return _cost_of_holding(table, key, numbers), win_cost(numbers)
    return (0.0, math.inf) if is_held(numbers) else (math.inf, 0.0)
