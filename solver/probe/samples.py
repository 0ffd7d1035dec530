"""Seeded uniform samples of a slice, with their values."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dbgen.errors import InputError, ResourceError
from dbgen.index.material import Slice
from dbgen.index.sampling import random_positions
from dbgen.machine import free_memory
from dbgen.units import format_size

_BATCH = 1 << 16
_TYPES = (np.uint32, np.uint32, np.uint32, np.bool_, np.int8)
_TURNED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)

ProbeMany = Callable[..., np.ndarray]


class Sample(NamedTuple):
    """The four arrays that `probe_many` takes, and the one that it returns."""

    black: np.ndarray
    white: np.ndarray
    kings: np.ndarray
    black_to_move: np.ndarray
    values: np.ndarray


def sample_batches(probe_many: ProbeMany, slice_: Slice, count: int, seed: int) -> Iterator[Sample]:
    """Squares and colours have a stream each, so a sample is the start of every larger one with its seed."""
    squares, colours = np.random.default_rng(seed).spawn(2)
    for start in range(0, count, _BATCH):
        size = min(_BATCH, count - start)
        masks = random_positions(slice_, size, squares)
        black_to_move = colours.random(size) < 0.5
        black, white, kings = np.where(black_to_move, masks, _turned(masks)[[1, 0, 2]])
        yield Sample(black, white, kings, black_to_move, probe_many(black, white, kings, black_to_move))


def whole_sample(batches: Iterator[Sample], count: int) -> Sample:
    size = count * sum(np.dtype(kind).itemsize for kind in _TYPES)
    if size > free_memory():
        raise ResourceError(f"{count:,} positions need {format_size(size)} of memory, more than is free")
    whole, start = Sample(*(np.empty(count, kind) for kind in _TYPES)), 0
    for batch in batches:
        for array, part in zip(whole, batch, strict=True):
            array[start : start + len(part)] = part
        start += len(batch.values)
    return whole


def require_natural(**numbers: int) -> None:
    for name, number in numbers.items():
        if not isinstance(number, int | np.integer) or number < 0:
            raise InputError(f"the {name} must be a whole number, 0 or more, not {number!r}")


def _turned(masks: np.ndarray) -> np.ndarray:
    return _TURNED_BYTES[masks.byteswap().view(np.uint8)].view(np.uint32)
