"""The evaluation: a small network, features -> 64 -> 32 -> 5, with its weights in one flat array.

Its outputs, for a quiet position, are an expected score, and the base-2 logarithms of what it would cost the
search to show that a side holds, or that it does not. `solver.fitting` makes the weights.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.floats import LANES, add_lanes, add_scaled, dot, load_lanes, rectify, store_lanes, zero_lanes
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.spans import Span
from solver.search.features import FEATURES, MAX_ACTIVE, active_features

# Outputs. The first two costs are with the mover defending, the last two with the other side defending.
SCORE, MOVER_HOLDS, MOVER_LOSES, OTHER_HOLDS, OTHER_LOSES = range(5)
OUTPUTS = 5
# The logarithm that stands for "never".
MAX_LOG_COST = 40.0

HIDDEN = 2 * LANES
# In the order of the flat array. The first layer needs no bias: one of the opposition features is always active.
SHAPES = (FEATURES, HIDDEN), (HIDDEN, LANES), (LANES,), (OUTPUTS, LANES), (OUTPUTS,)
_SECOND, _SECOND_BIAS, _LAST, _LAST_BIAS, WEIGHT_COUNT = np.cumsum([np.prod(shape) for shape in SHAPES]).tolist()


class Network(NamedTuple):
    """With one thread's scratch."""

    weights: Span
    active: Span
    hidden: Span

    @classmethod
    def of(cls, weights: np.ndarray) -> "Network":
        aligned = Span.zeros(WEIGHT_COUNT, np.float32)
        aligned.array[:] = weights
        return cls(aligned, Span.zeros(MAX_ACTIVE), Span.zeros(HIDDEN, np.float32))


@routine
def look_at(network: Network, own: int, other: int, kings: int, table_pieces: int) -> None:
    """Run the hidden layers, for `output` to read."""
    weights, hidden = network.weights, network.hidden
    low, high = zero_lanes(), zero_lanes()
    for index in range(active_features(own, other, kings, table_pieces, network.active)):
        row = weights + network.active[index] * HIDDEN
        low, high = add_lanes(low, load_lanes(row)), add_lanes(high, load_lanes(row + LANES))
    store_lanes(hidden, rectify(low))
    store_lanes(hidden + LANES, rectify(high))
    even, odd = load_lanes(weights + _SECOND_BIAS), zero_lanes()
    for unit in range(0, HIDDEN, 2):
        row = weights + _SECOND + unit * LANES
        even = add_scaled(even, hidden[unit], load_lanes(row))
        odd = add_scaled(odd, hidden[unit + 1], load_lanes(row + LANES))
    store_lanes(hidden, rectify(add_lanes(even, odd)))


@inline
def output(network: Network, which: int) -> float:
    weights = network.weights
    return dot(load_lanes(network.hidden), load_lanes(weights + _LAST + which * LANES)) + weights[_LAST_BIAS + which]
