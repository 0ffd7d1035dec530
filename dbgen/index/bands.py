"""Bands and tiles: the pieces into which a slice is cut for building.

A band is a range of a material's slots. A tile is the matrix of one band's rows against another's columns, for
the positions in which the column side is to move. It is two bit planes, `lost` and then `not won`, each a
sequence of strips of columns, each strip a sequence of rows. Cells that are no position are 0 in both.
"""

from dataclasses import dataclass
from functools import cache
from math import isqrt
from typing import NamedTuple

from dbgen.index.material import Material, Slice, round_up

# Bound the tables that a task derives for each row and slot of its bands.
_MAX_ROWS, _MAX_SLOTS = 1 << 20, 1 << 16


class Band(NamedTuple):
    material: Material
    shift: int  # each band of the material has 2**shift slots, bar the last
    number: int

    def __str__(self) -> str:
        return f"{self.material}.{self.first_slot}+{self.slots}"

    @property
    def first_slot(self) -> int:
        return self.number << self.shift

    @property
    def slots(self) -> int:
        return min(1 << self.shift, self.material.slots - self.first_slot)

    @property
    def first_row(self) -> int:
        return self.first_slot * self.material.stride

    @property
    def rows(self) -> int:
        return _rows(self)

    @property
    def strips(self) -> int:
        return self.rows // self.material.strip


@cache
def _rows(band: Band) -> int:
    return round_up(band.slots * band.material.stride, band.material.strip)


class Tile(NamedTuple):
    waiter: Band  # rows
    mover: Band  # columns

    def __str__(self) -> str:
        return f"{self.mover}-{self.waiter}"

    @property
    def reverse(self) -> "Tile":
        return Tile(self.mover, self.waiter)

    @property
    def slice(self) -> Slice:
        return Slice(self.mover.material, self.waiter.material)

    @property
    def plane_runs(self) -> int:
        return self.waiter.rows * self.mover.rows // 32

    @property
    def bytes(self) -> int:
        return 8 * self.plane_runs


@dataclass(frozen=True)
class Cut:
    """Sizes bands so that, in slices of up to `pieces`, a tile has at most about `cells`, or else one patch."""

    pieces: int
    cells: int

    def shift(self, material: Material) -> int:
        return _shift(self, material)

    def band_count(self, material: Material) -> int:
        return (material.slots - 1 >> self.shift(material)) + 1

    def bands(self, material: Material) -> list[Band]:
        return _bands(self, material)


@cache
def _bands(cut: Cut, material: Material) -> list[Band]:
    return [Band(material, cut.shift(material), number) for number in range(cut.band_count(material))]


@cache
def _shift(cut: Cut, material: Material) -> int:
    against = min(max(cut.pieces - material.pieces, 1), 6)
    widest_opponent = max(Material(men, against - men).rows for men in range(against + 1))
    rows = min(cut.cells // min(widest_opponent, isqrt(cut.cells)), _MAX_ROWS)
    slots = min(max(rows, material.group) // material.stride, _MAX_SLOTS)
    return min(slots.bit_length() - 1, (round_up(material.slots, 256) - 1).bit_length())
