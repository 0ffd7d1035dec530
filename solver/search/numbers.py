"""A position's proof and disproof numbers, in 32 bits.

The low half is the *cost* of showing that the defender holds, the high half that of showing that the attacker wins.
A cost is the base-2 logarithm of the work that remains, in fixed point. A half of zero settles the question. A win
then has its *rank* in the low half, which falls with every move of the winning strategy.
"""

import numpy as np

from dbgen.kernel.jit import inline
from dbgen.kernel.simd.floats import bits_float, float_bits

HELD, WON = 1 << 16, 1
# Statuses, where numbers are expected.
UNKNOWN, LOOKUP_FAILED = 0, -1

# The network's costs are taken at these shares. Then a move that has not been tried looks better than one that has, so
# the search compares more moves, and finds smaller proofs in fewer nodes.
HOLD_OPTIMISM, WIN_OPTIMISM = 0.6, 0.9
# As fitted to finished searches: one open tip for so many expansions, each of at least this cost.
_EFFORT_A_TIP, _LEAST_TIP_COST = 4, 2.0

_LEAST_COST, _MOST_COST = -20.0, 100.0
_HALF, _STEPS = 0xFFFF, 256
_WORK_BIAS = ((127 + int(_LEAST_COST)) << 23) - (1 << 15)


@inline
def open_numbers(hold: float, win: float) -> int:
    return _fixed(hold) | (_fixed(win) << 16)


@inline
def _fixed(cost: float) -> int:
    return 1 + int((min(max(cost, _LEAST_COST), _MOST_COST) - _LEAST_COST) * _STEPS)


@inline
def hold_cost(numbers: int) -> float:
    return ((numbers & _HALF) - 1) / _STEPS + _LEAST_COST


@inline
def win_cost(numbers: int) -> float:
    return hold_cost(numbers >> 16)


@inline
def own_cost(numbers: int, defending: bool) -> float:
    """The defender's, or else the attacker's."""
    return hold_cost(numbers) if defending else win_cost(numbers)


@inline
def numbers_for(defending: bool, own: float, opposing: float) -> int:
    return open_numbers(own, opposing) if defending else open_numbers(opposing, own)


@inline
def is_won(numbers: int) -> bool:
    return WON <= numbers < HELD


@inline
def is_open(numbers: int) -> bool:
    return numbers > HELD


@inline
def looks_won(numbers: int) -> bool:
    """Of open numbers."""
    return win_cost(numbers) < hold_cost(numbers)


@inline
def succeeds(numbers: int, defending: bool) -> bool:
    """Whether the question is settled for the defender, or else for the attacker."""
    return numbers == HELD if defending else is_won(numbers)


@inline
def one_ply_earlier(settled: int) -> int:
    return min(settled + 1, HELD - 1) if is_won(settled) else settled


@inline
def log2(number: float) -> float:
    """To within a tenth."""
    return (float_bits(number) - float_bits(1.0)) / (1 << 23)


@inline
def exp2(power: float) -> float:
    """The inverse of `log2`."""
    return bits_float(float_bits(1.0) + int(power * (1 << 23)))


@inline
def work_of(half: int) -> float:
    """`exp2` of a cost that is still in fixed point."""
    return bits_float(((half & _HALF) << 15) + _WORK_BIAS)


@inline
def combined_cost(dearest: float, total_work: float, saturation: float) -> float:
    """Of showing several things, given their work summed. Large proofs overlap, so the sum counts less and less."""
    return dearest + min(max(1 - dearest / saturation, 0.0), 1.0) * (log2(total_work) - dearest)


def costs_of(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`hold_cost` and `win_cost`, outside kernels."""
    hold, win = ((half - 1.0) / _STEPS + _LEAST_COST for half in (numbers & _HALF, numbers >> 16))
    return hold, win


def expansions_left(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """To show a hold and a win. A cost counts the tips below it rightly, but takes each of them optimistically."""
    tips = np.log2(1 + nodes["effort"] / _EFFORT_A_TIP)

    def soberly(costs: np.ndarray, optimism: float) -> np.ndarray:
        each_tip = np.maximum(np.minimum(np.maximum(costs - tips, _LEAST_TIP_COST), costs), 0)
        return 2.0 ** np.minimum(costs + each_tip * (1 / optimism - 1), _MOST_COST)

    hold, win = costs_of(nodes["numbers"])
    return soberly(hold, HOLD_OPTIMISM), soberly(win, WIN_OPTIMISM)


def winning_numbers(costs: np.ndarray) -> np.ndarray:
    """Of open positions that seem to be won at these costs, outside kernels."""
    wins = 1 + ((costs - _LEAST_COST) * _STEPS).astype(np.uint32)
    return (wins << 16) | int((_MOST_COST - _LEAST_COST) * _STEPS)
