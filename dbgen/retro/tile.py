"""Solves a tile together with its reverse."""

from collections.abc import Mapping

import numpy as np

from dbgen.index.bands import Band, Cut, Tile
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.retro.captures import seed_captures, seed_last_captures
from dbgen.retro.patch import Half, Planes
from dbgen.retro.seed import SEED_SCRATCH_RUNS, seed_patch
from dbgen.retro.settle import Scratch, force_wins, settling_scratch
from dbgen.retro.side import Side, prepare_side
from dbgen.retro.sources import gather_sources
from dbgen.retro.windows import plan_windows
from dbgen.rules.ruleset import Rules


def scratch_bytes(tile: Tile) -> int:
    """An upper bound on the memory that solving takes besides the tiles themselves."""
    patch_cells = tile.waiter.material.group * tile.mover.material.group
    spare_planes = 2 * tile.bytes if tile.base else 0
    return patch_cells * 33 // 64 + spare_planes + _band_table_bytes(tile.waiter) + _band_table_bytes(tile.mover)


def _band_table_bytes(band: Band) -> int:
    men = band.material.men
    return band.rows * (96 + 24 * men) + (8192 << min(men, 7)) * (band.material.kings + 1)


def solve_tile(
    tile: Tile, cut: Cut, rules: Rules, planes: Mapping[Tile, Span], arena: Arena, stop: Span, *, captures_only: bool
) -> None:
    """Fill the planes of the tile and of its reverse from those of their inputs.

    With `captures_only`, only positions with a capture get their values. Once `stop[0]` is set, this returns
    early and the planes are worthless.
    """
    diagonal = tile == tile.reverse
    sides, halves, both = [], [], {each: _both_planes(each, planes[each], arena) for each in {tile, tile.reverse}}
    for each in (tile,) if diagonal else (tile, tile.reverse):
        side = prepare_side(each.waiter, gather_sources(each, cut, planes, captures_only), arena)
        if each.mover.material.pieces == 1:
            seed_last_captures(side, both[each])
        else:
            with arena.borrowed():
                windows = plan_windows(each.mover, cut, arena)
                seed_captures(side, windows, rules.crowned_continues, both[each], arena, stop)
        sides.append(side)
    a, b = sides[0], sides[-1]
    patch_runs = a.shape.group * b.shape.group // 32
    one_symmetric_patch = diagonal and a.shape.rows == a.shape.group
    for each in (tile,) if one_symmetric_patch else (tile, tile.reverse):
        undecided = [arena.take(patch_runs, np.uint32) for _ in range(tile.plane_count)]
        halves.append(Half(both[each], 0, undecided[0], undecided[-1]))
    scratch = arena.take(SEED_SCRATCH_RUNS, np.uint32), settling_scratch(a.shape, b.shape, arena)
    _solve_patches(a, b, halves[0], halves[-1], diagonal, not captures_only, *scratch, stop)


def _both_planes(tile: Tile, planes: Span, arena: Arena) -> Planes:
    if not tile.base:
        return Planes(planes, planes + tile.plane_runs)
    spare = arena.take(tile.plane_runs, np.uint32)
    return Planes(spare, planes) if tile.holder_waits else Planes(planes, spare)


@kernel
def _solve_patches(
    a: Side,
    b: Side,
    whole_a: Half,
    whole_b: Half,
    diagonal: bool,
    settling: bool,
    seed_scratch: Span,
    scratch: Scratch,
    stop: Span,
) -> None:
    # Man moves lead to later rows. In a diagonal tile, solving a patch solves its mirror image too.
    for row_a in range(a.shape.rows - a.shape.group, -1, -a.shape.group):
        half_a = Half(whole_a.tile, row_a, whole_a.may_win, whole_a.may_lose)
        for row_b in range(row_a if diagonal else b.shape.rows - b.shape.group, -1, -b.shape.group):
            symmetric = diagonal and row_a == row_b
            half_b = half_a if symmetric else Half(whole_b.tile, row_b, whole_b.may_win, whole_b.may_lose)
            seed_patch(a, b, half_a, half_b, symmetric, settling, seed_scratch, stop)
            if settling and a.sources.attacking:
                force_wins(a.shape, a.graph, half_a, b.shape, b.graph, half_b, scratch, stop)
            if settling and b.sources.attacking and not symmetric:
                force_wins(b.shape, b.graph, half_b, a.shape, a.graph, half_a, scratch, stop)
