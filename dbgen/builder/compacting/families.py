"""Which blocks may guide each other.

A *family* is the blocks that differ only in where one side's men stand, and that have the same values. They share the
tactics of their kings. A *stretch* is some whole strips of a table, and no family reaches beyond one.
"""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from dbgen.index.material import STRIP, Material, Slice

MOST_MEMBERS = 512
_MOST_STRETCH_BLOCKS = 1 << 20
OTHER, MOVER = 0, 1


class Stretch(NamedTuple):
    blocks: range
    steps: tuple[int, int]  # between the members of a family, by the side that varies; 0 if there are none

    def families(self, values: np.ndarray, row_strips: int) -> Iterator[tuple[int, np.ndarray]]:
        """The side and the members of each, counted from the stretch's first block, as are the `values`."""
        numbers = np.arange(len(self.blocks))
        for side, step in enumerate(self.steps):
            for part in numbers.reshape(-1, len(numbers) if side == MOVER else row_strips):
                for first in range(min(step, len(part))):
                    line = part[first::step]
                    for near in np.array_split(line, ceil(len(line) / MOST_MEMBERS)):
                        yield from ((side, each) for each in by_values(near, values) if len(each) > 1)


def by_values(blocks: np.ndarray, values: np.ndarray) -> Iterator[np.ndarray]:
    """Those that have a payload."""
    own = values[blocks]
    return (blocks[own == code] for code in np.unique(own).tolist() if code.bit_count() > 1)


def stretches_of(slice_: Slice) -> list[Stretch]:
    """They cover the table in order."""
    (mover, other), row_strips = slice_, slice_.other.strips
    # With fewer than two kings a strip has several arrangements of the men, so its neighbours are less like it.
    is_aligned = [side.kings > 1 and side.men > 0 for side in (other, mover)]
    varies = is_aligned if any(is_aligned) else [other.men > 0, mover.men > 0]
    slot = _strips_of_a_slot(mover) * row_strips
    if varies[MOVER] and 2 * slot > _MOST_STRETCH_BLOCKS:
        varies = [other.men > 0, False]
    unit = slot if varies[MOVER] else row_strips
    parts = ceil(slice_.blocks // unit / max(_MOST_STRETCH_BLOCKS // unit, 1))
    size = ceil(slice_.blocks // unit / parts) * unit
    steps = _strips_of_a_slot(other) * varies[OTHER], slot * varies[MOVER]
    return [Stretch(range(slice_.blocks)[first : first + size], steps) for first in range(0, slice_.blocks, size)]


def _strips_of_a_slot(side: Material) -> int:
    return max(side.stride // STRIP, 1)
