"""Training samples: quiet positions, as features, with targets for some of the network's outputs."""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.rules.moves import must_capture
from solver.search.features import FEATURES, MAX_ACTIVE, active_features


class Samples(NamedTuple):
    features: np.ndarray  # uint16[n, MAX_ACTIVE], padded with FEATURES
    targets: np.ndarray  # float32[n, OUTPUTS], NaN where there is none

    @classmethod
    def of(cls, positions: np.ndarray, table_pieces: int, targets: np.ndarray) -> "Samples":
        """Of those rows (own, other, kings) that have no capture."""
        features = np.full((len(positions), MAX_ACTIVE), FEATURES, np.int64)
        _list_features(Span(np.ascontiguousarray(positions)), len(positions), table_pieces, Span(features))
        quiet = features[:, 0] != FEATURES
        return cls(features[quiet].astype(np.uint16), targets[quiet].astype(np.float32))

    @classmethod
    def join(cls, parts: list["Samples"]) -> "Samples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@kernel
def _list_features(positions: Span, count: int, table_pieces: int, features: Span) -> None:
    for index in range(count):
        own, other, kings = positions[3 * index], positions[3 * index + 1], positions[3 * index + 2]
        if not must_capture(own, other, kings):
            active_features(own, other, kings, table_pieces, features + index * MAX_ACTIVE)
