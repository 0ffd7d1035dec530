"""Groups arrays of positions by slice."""

from collections.abc import Iterator, Sequence

import numpy as np

from dbgen.store.reader import ID_SHAPE


def by_slice(arrays: Sequence[np.ndarray], indices: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """The identity of each slice, with those of the indices that are in it. Impossible positions go anywhere."""
    black, white, kings, black_to_move = (array[indices] for array in arrays)
    own, other = np.where(black_to_move, black, white), np.where(black_to_move, white, black)
    counts = [np.bitwise_count(side & kind) for side in (own, other) for kind in (~kings, kings)]
    identities = np.ravel_multi_index(counts, ID_SHAPE, mode="clip")
    for identity in np.unique(identities).tolist():
        yield identity, indices[identities == identity]
