"""The sets of weights that `solver.fitting` has made for the network."""

from functools import cache
from importlib import resources

import numpy as np


def cost_weights(with_partial_tables: bool = False) -> np.ndarray:
    """For the proof searches. Their score is rough: it only spares them some lookups."""
    return _load("partial-costs.npy" if with_partial_tables else "costs.npy")


def score_weights() -> np.ndarray:
    """For alpha-beta. Only their score means anything."""
    return _load("score.npy")


@cache
def _load(name: str) -> np.ndarray:
    with resources.files("solver.search").joinpath(name).open("rb") as stream:
        return np.load(stream, allow_pickle=False)
