"""Bands and tiles: the pieces into which a slice is cut for building.

A band is a range of a material's slots. A tile is the matrix of one band's rows against another's columns, for
the positions in which the column side is to move. It is two bit planes, `lost` and then `not won`, each a
sequence of strips of columns, each strip a sequence of rows. Cells that are no position are 0 in both.

Partial tables ask one question, so their tiles have only the plane that the row side hopes for: `not won` if it is
the holder, `lost` if it is the attacker. The tiles of full tables that they read are restored in the same form.

A tile of distances has a 16-bit score for each cell instead: see `scores.py`.
"""

from dataclasses import dataclass
from functools import cache
from math import isqrt
from typing import NamedTuple

from dbgen.index.material import STRIP, Material, Slice, round_up
from dbgen.index.partial import TableKey, keeps_promise

# Bound the tables that a task derives for each row and slot of its bands.
_MAX_ROWS, _MAX_SLOTS = 1 << 20, 1 << 16
# With more pieces than this, a side has more rows than the square root of any tile.
_WIDEST_OPPONENT_PIECES = 6
CROWNINGS_SUFFIX = ".crownings"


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
    base: int = 0  # if not 0, it has one plane, and serves the partial tables over so many pieces
    holder_waits: bool = False
    distances: bool = False
    crownings_only: bool = False  # blank but for the rows in which a man can just have been crowned

    def __str__(self) -> str:
        question = f"@{self.base}.{'not-won' if self.holder_waits else 'lost'}" if self.base else ""
        return f"{self.mover}-{self.waiter}{question}" + CROWNINGS_SUFFIX * self.crownings_only

    @property
    def whole(self) -> "Tile":
        return self._replace(crownings_only=False) if self.crownings_only else self

    @property
    def reverse(self) -> "Tile":
        return Tile(self.mover, self.waiter, self.base, self.base > 0 and not self.holder_waits, self.distances)

    def of_bands(self, waiter: Band, mover: Band) -> "Tile":
        """Another that answers the same question."""
        return Tile(waiter, mover, self.base, self.holder_waits, self.distances)

    @property
    def table(self) -> TableKey:
        return TableKey(self.slice, self.base if self.slice.pieces > self.base else 0)

    @property
    def breaks_promise(self) -> bool:
        """Such a tile is never made: the attacker has won all of it."""
        holder, attacker = (self.waiter, self.mover) if self.holder_waits else (self.mover, self.waiter)
        is_beyond = 0 < self.base < holder.material.pieces + attacker.material.pieces
        return is_beyond and not keeps_promise(holder.material, attacker.material)

    @property
    def slice(self) -> Slice:
        return Slice(self.mover.material, self.waiter.material)

    @property
    def plane_runs(self) -> int:
        return self.waiter.rows * self.mover.rows // 32

    @property
    def plane_count(self) -> int:
        """Or bits a cell."""
        return 16 if self.distances else 1 if self.base else 2

    @property
    def bytes(self) -> int:
        return 4 * self.plane_count * self.plane_runs


@dataclass(frozen=True)
class Cut:
    """Sizes bands so that, in slices of up to `pieces`, a tile has at most about `cells`, or else one patch."""

    pieces: int
    cells: int
    for_partial: bool = False
    for_distances: bool = False
    most_cells: int = 0  # if not 0, a band is also narrow enough for this against any opponent's patch

    def shift(self, material: Material) -> int:
        return _shift(self, material)

    def band_count(self, material: Material) -> int:
        return ((material.slots - 1) >> self.shift(material)) + 1

    def bands(self, material: Material) -> list[Band]:
        return _bands(self, material)


@cache
def _bands(cut: Cut, material: Material) -> list[Band]:
    return [Band(material, cut.shift(material), number) for number in range(cut.band_count(material))]


@cache
def _shift(cut: Cut, material: Material) -> int:
    against = min(max(cut.pieces - material.pieces, 1), _WIDEST_OPPONENT_PIECES)
    widest_opponent = max(Material(men, against - men).rows for men in range(against + 1))
    rows = min(cut.cells // min(widest_opponent, isqrt(cut.cells)), _MAX_ROWS)
    if cut.for_partial and 2 * material.pieces < cut.pieces:
        rows //= 2  # what an attacker's captures read must stay in memory, and grows with its band
    if cut.most_cells:
        rows = min(rows, cut.most_cells // Material(0, against).group)
    slots = min(max(rows, material.group) // material.stride, _MAX_SLOTS)
    return min(slots.bit_length() - 1, (round_up(material.slots, STRIP) - 1).bit_length())
