"""Solves a tile together with its reverse."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dbgen.index.bands import Band, Cut, Tile
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.retro.captures import seed_captures
from dbgen.retro.exits import Strips, gather_exits
from dbgen.retro.patch import Half, Planes, moved
from dbgen.retro.seed import Seeding, seed_patch
from dbgen.retro.settle import Scratch, force_wins, settling_scratch
from dbgen.retro.side import MOST_SHARED_KINGS, Side, king_table_bytes, prepare_side
from dbgen.retro.sources import gather_sources
from dbgen.retro.windows import plan_windows
from dbgen.rules.board import BOARD
from dbgen.rules.ruleset import Rules


class _Scratch(NamedTuple):
    seeding: tuple[Seeding, Seeding]
    settling: Scratch


def sides_bytes(tile: Tile) -> int:
    """An upper bound on what a TileSolver keeps from step to step, beside the tiles."""
    return band_table_bytes(tile.waiter) + band_table_bytes(tile.mover)


def settling_bytes(tile: Tile) -> int:
    """The undecided planes of one patch, and their marks."""
    plane = tile.waiter.material.group * tile.mover.material.group // 8
    return plane * tile.plane_count * (1 if _is_one_symmetric_patch(tile) else 2) + plane // 8


def band_table_bytes(band: Band) -> int:
    men, kings = band.material
    own_tables = king_table_bytes(kings) if kings > MOST_SHARED_KINGS else 0
    return band.rows * (96 + 24 * men) + (8192 << min(men, 7)) * (kings + 1) + own_tables


def _is_one_symmetric_patch(tile: Tile) -> bool:
    return tile == tile.reverse and tile.waiter.rows == tile.waiter.material.group


@dataclass
class TileSolver:
    """Fills the `planes` of a tile and of its reverse in steps, each of which needs only some of the inputs.

    With `captures_only`, only positions with a capture get their values. Once `stop[0]` is set, the steps return
    early and the planes are worthless.
    """

    cut: Cut
    rules: Rules
    planes: Mapping[Tile, Span]
    arena: Arena
    stop: Span
    captures_only: bool
    _sides: dict[Tile, Side] = field(default_factory=dict)

    def seed_captures(self, tile: Tile, inputs: Mapping[Tile, Span]) -> None:
        """First, for each of the two. Any of the `inputs` in which exits end must live on, or be gathered."""
        sources = gather_sources(tile, self.cut, {**inputs, tile: self.planes[tile]}, self.captures_only)
        side = prepare_side(tile.waiter, sources, self.arena)
        if self.captures_only:
            side = side._replace(exits=side.exits._replace(followed=False))
        self._sides[tile] = side
        if tile.mover.material.pieces == 1:
            self.planes[tile].array[:] = BOARD  # to take the last piece is to win
        else:
            with self.arena.borrowed():
                windows = plan_windows(tile.mover, self.cut, self.arena)
                seed_captures(side, windows, self.rules.crowned_continues, self._both(tile), self.arena, self.stop)

    def gather_exits(self, tile: Tile, source: Tile, parts: Iterable[Strips]) -> None:
        """Then for all of a tile's inputs in which exits end, or for none. It takes as many bytes as the tile."""
        side = self._sides[tile]
        if not side.exits.is_gathered:
            exits = side.exits._replace(is_gathered=True, gathered=self.arena.zeros(tile.bytes // 4, np.uint32))
            side = self._sides[tile] = side._replace(exits=exits)
        gather_exits(side, tile, source, parts)

    def settle(self, tile: Tile) -> None:
        """Last, once. It lets go of all that the steps have kept."""
        a, b = self._sides[tile], self._sides[tile.reverse]
        half_a = self._half(tile, a, b)
        half_b = half_a if _is_one_symmetric_patch(tile) else self._half(tile.reverse, b, a)
        scratch = _Scratch(Seeding.for_both(a, b, self.arena), settling_scratch(a.shape, b.shape, self.arena))
        _solve_patches(a, b, (half_a, half_b), tile == tile.reverse, scratch, self.stop)
        self._sides.clear()

    def _half(self, tile: Tile, own: Side, other: Side) -> Half:
        runs = own.shape.group * other.shape.group // 32
        undecided = [self.arena.take(runs, np.uint32) for _ in range(tile.plane_count)]
        return Half(own.shape, other.shape, own.graph, self._both(tile), undecided[0], undecided[-1])

    def _both(self, tile: Tile) -> Planes:
        return Planes(self.planes[tile], self.planes[tile] + (tile.plane_count - 1) * tile.plane_runs)


@kernel
def _solve_patches(a: Side, b: Side, halves: tuple[Half, Half], diagonal: bool, scratch: _Scratch, stop: Span) -> None:
    # Man moves lead to later rows. In a diagonal tile, solving a patch solves its mirror image too.
    for row_a in range(a.shape.rows - a.shape.group, -1, -a.shape.group):
        for row_b in range(row_a if diagonal else b.shape.rows - b.shape.group, -1, -b.shape.group):
            symmetric = diagonal and row_a == row_b
            half_a = moved(halves[0], row_a, row_b)
            half_b = half_a if symmetric else moved(halves[1], row_b, row_a)
            seed_patch(a, b, (half_a, half_b), symmetric, scratch.seeding, stop)
            if a.exits.followed and a.sources.attacking:
                force_wins(half_a, half_b, scratch.settling, stop)
            if b.exits.followed and b.sources.attacking and not symmetric:
                force_wins(half_b, half_a, scratch.settling, stop)
