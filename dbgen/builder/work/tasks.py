"""The two kinds of task. Each names the files that it reads and writes, and can run twice to the same effect."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import numpy as np

from dbgen.builder.work.cache import TileCache
from dbgen.builder.work.paging import paging
from dbgen.builder.work.workspace import Workspace
from dbgen.errors import CrownheadError
from dbgen.index.bands import Cut, Tile
from dbgen.index.material import Slice
from dbgen.index.partial import TableKey
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span
from dbgen.retro.exits import Strips
from dbgen.retro.reach import inputs
from dbgen.retro.tile import TileSolver, settling_bytes, sides_bytes
from dbgen.rules.ruleset import Rules
from dbgen.store.layout import table_path
from dbgen.store.reference import reference
from dbgen.store.table import Table
from dbgen.store.tally import Tally
from dbgen.store.tiles import decode_tile, encode_tile
from dbgen.store.writer import Blocks, write_table

LEAST_PAGING_WINDOW = 64 << 20
_BYTES_A_PLACEMENT = 24


@lru_cache(maxsize=1 << 16)
def _bytes_of(tile: Tile) -> int:
    """A large plan asks for each tile's size a hundred times."""
    return tile.bytes


class StoppedError(Exception):
    """The task was told to stop, and wrote nothing unfinished."""


@dataclass(frozen=True)
class ThreadContext:
    """What a thread brings to its tasks."""

    workspace: Workspace
    cache: TileCache
    arena: Arena
    stop: Span

    def check(self) -> None:
        if self.stop[0]:
            raise StoppedError

    def read_planes(self, tile: Tile) -> Span:
        return self.workspace.read_planes(tile, self.arena.empty(tile.bytes // 4, np.uint32), self.arena)


@dataclass(frozen=True)
class TileTask:
    """Solves a tile and its reverse or, if their tables exist, restores them by adding the capture values.

    It takes its memory in one of three ways. Usually it holds all its inputs at once. *In phases*, it holds only what
    one side's captures read, then the other's, and then reads the rest strip by strip. *Paged*, it works in files.
    """

    tile: Tile
    cut: Cut
    rules: Rules
    restore: bool
    inputs: tuple[Tile, ...]
    parts: tuple[Tile, ...]  # to encode for a table
    kept: tuple[Tile, ...]  # that later tasks read
    in_phases: bool = False
    paging_window: int = 0  # if not 0 it is paged, with so many bytes resident

    can_work_in_phases: ClassVar[bool] = True

    @property
    def own(self) -> list[Tile]:
        return [self.tile] if self.tile == self.tile.reverse else [self.tile, self.tile.reverse]

    @property
    def work(self) -> int:
        """The bytes of its tiles, with which its time grows."""
        return self.tile.bytes * len(self.own)

    @property
    def held(self) -> tuple[Tile, ...]:
        """The inputs that it has in the cache from start to end."""
        return () if self.in_phases or self.paging_window else self.inputs

    @property
    def left(self) -> tuple[Tile, ...]:
        """The tiles that it leaves in the cache."""
        return () if self.paging_window else tuple(tile for tile in self.kept if not tile.crownings_only)

    @property
    def solving_bytes(self) -> int:
        """Beside the tiles."""
        return sides_bytes(self.tile) + settling_bytes(self.tile)

    @property
    def encoding_bytes(self) -> int:
        """Three copies of the blocks of one tile, compressed at least eightfold."""
        return self.tile.bytes * 3 // 8

    @property
    def unpaged_bytes(self) -> int:
        """What is resident even when it is paged: the blocks, and the placements of a tile that is read or written."""
        placements = max(tile.waiter.rows + tile.mover.rows for tile in (self.tile, *self.inputs))
        return self.encoding_bytes + placements * _BYTES_A_PLACEMENT

    @property
    def least_bytes(self) -> int:
        return min(self.peak_bytes, self.unpaged_bytes + LEAST_PAGING_WINDOW)

    @cached_property
    def peak_bytes(self) -> int:
        if self.paging_window:
            return self.paging_window + self.unpaged_bytes
        if self.in_phases:
            captures = (sum(map(_bytes_of, self._capture_inputs(tile))) for tile in self.own)
            return self._steady_bytes + max(*captures, self._settling_phase_bytes, self.encoding_bytes)
        return self._steady_bytes + sum(map(_bytes_of, self.inputs))

    def within(self, capacity: int) -> "TileTask":
        """In the quickest way that fits. The capacity is at least its `least_bytes`."""
        if self.peak_bytes <= capacity:
            return self
        phased = replace(self, in_phases=self.can_work_in_phases)
        if phased.peak_bytes <= capacity:
            return phased
        return replace(phased, paging_window=capacity - self.unpaged_bytes)

    def leaving_room(self, capacity: int) -> "TileTask":
        """In phases, if only so does a second task like it fit beside it. Its inputs must be in files."""
        if 2 * self.peak_bytes <= capacity:
            return self
        phased = replace(self, in_phases=self.can_work_in_phases)
        return phased if 2 * phased.peak_bytes <= capacity else self

    def reads(self, workspace: Workspace) -> list[Path]:
        tables = [table_path(workspace.tables, *tile.table) for tile in self.own if self.restore]
        return tables + [workspace.planes(tile) for tile in self.inputs]

    def writes(self, workspace: Workspace) -> list[Path]:
        return [*map(workspace.part, self.parts), *map(workspace.planes, self.kept)]

    def run(self, context: ThreadContext) -> int:
        """Returns the positions that it added to the tables."""
        cache, steady = context.cache, self._steady_bytes
        with ExitStack() as stack:
            if self.paging_window:
                hold = stack.enter_context(cache.holding((), self.peak_bytes))
                pager = stack.enter_context(paging(context.workspace, self.paging_window))
                context = replace(context, arena=Arena(0, pager.zeros))
            else:
                if self.in_phases:
                    stack.enter_context(cache.admitting(steady, self.peak_bytes - steady))
                hold = stack.enter_context(cache.holding(self.held, steady))
            planes = {tile: context.arena.empty(tile.bytes // 4, np.uint32) for tile in self.own}
            stack.callback(planes.clear)
            with context.arena.borrowed():
                if self.in_phases:
                    self._solve_in_phases(planes, context)
                else:
                    self.solve(planes | self._load(self.inputs, context), context)
            with self._phase((), self.encoding_bytes, context), context.arena.borrowed():
                positions = self._finish(planes, context)
            for tile in self.left:
                hold.leave(tile, planes[tile])
        return positions

    def solve(self, planes: dict[Tile, Span], context: ThreadContext) -> None:
        """`planes` holds its own tiles and all its inputs."""
        solver = TileSolver(self.cut, self.rules, planes, context.arena, context.stop, self.restore)
        for tile in self.own:
            solver.seed_captures(tile, planes)
        solver.settle(self.tile)

    def encode(self, tile: Tile, planes: Span, context: ThreadContext) -> tuple[Any, Blocks]:
        """Its tally, of the workspace's type, and its blocks."""
        return encode_tile(tile, planes, context.arena)

    @property
    def _steady_bytes(self) -> int:
        """What it needs from start to end, beside the inputs that it holds."""
        if self.in_phases:
            return self.work + sides_bytes(self.tile)
        return self.work + max(self.solving_bytes, self.encoding_bytes)

    @property
    def _settling_phase_bytes(self) -> int:
        """The gathered exits, with one strip of an input and later the undecided planes."""
        exits = [self._exit_inputs(tile) for tile in self.own]
        strip = max((source.bytes // source.mover.strips for sources in exits for source in sources), default=0)
        return self.tile.bytes * sum(map(bool, exits)) + max(strip, settling_bytes(self.tile))

    def _capture_inputs(self, tile: Tile) -> list[Tile]:
        return inputs(tile, self.cut, captures_only=True)

    def _exit_inputs(self, tile: Tile) -> list[Tile]:
        """They have the tile's columns and answer its question. The other side's captures leave fewer pieces."""
        pieces = tile.waiter.material.pieces
        alike = (each for each in self.inputs if each.mover == tile.mover and each.holder_waits == tile.holder_waits)
        return [each for each in alike if each.waiter.material.pieces == pieces]

    def _phase(self, tiles: Sequence[Tile], extra_bytes: int, context: ThreadContext) -> AbstractContextManager[object]:
        """Any other task has all its memory from the start."""
        return context.cache.holding(tiles, extra_bytes) if self.in_phases and not self.paging_window else nullcontext()

    def _load(self, tiles: Sequence[Tile], context: ThreadContext) -> dict[Tile, Span]:
        """From the cache, where they must be held; or if it is paged, into one file."""
        planes, start = {}, 0
        room = context.arena.empty(sum(tile.bytes for tile in tiles) // 4, np.uint32) if self.paging_window else None
        for tile in tiles:
            context.check()
            if room is None:
                planes[tile.whole] = context.cache.get(tile, context.read_planes)
            else:
                part = Span(room.array[start:][: tile.bytes // 4])
                planes[tile.whole] = context.workspace.read_planes(tile, part, context.arena)
                start += tile.bytes // 4
        return planes

    def _solve_in_phases(self, planes: dict[Tile, Span], context: ThreadContext) -> None:
        solver = TileSolver(self.cut, self.rules, planes, context.arena, context.stop, self.restore)
        for tile in self.own:
            reached = self._capture_inputs(tile)
            with self._phase(reached, 0, context):
                solver.seed_captures(tile, self._load(reached, context))
        with self._phase((), self._settling_phase_bytes, context):
            for tile in self.own:
                for source in self._exit_inputs(tile):
                    context.check()
                    with closing(_strips_of(source, context)) as strips:
                        solver.gather_exits(tile, source, strips)
            solver.settle(self.tile)

    def _finish(self, planes: dict[Tile, Span], context: ThreadContext) -> int:
        workspace, positions = context.workspace, 0
        for tile in self.own if self.restore else ():
            context.check()
            decode_tile(Table(workspace.tables, *tile.table), tile, planes[tile], context.arena)
        for tile in self.kept:
            context.check()
            if context.cache.backed_by_files:
                workspace.write_planes(tile, planes[tile.whole], context.arena)
        for tile in self.parts:
            context.check()
            positions += self._write_part(tile, planes[tile], context)
        return positions

    def _write_part(self, tile: Tile, planes: Span, context: ThreadContext) -> int:
        with context.arena.borrowed():
            tally, blocks = self.encode(tile, planes, context)
            context.workspace.write_part(tile, tally, blocks)
        return tally.positions


def _strips_of(tile: Tile, context: ThreadContext) -> Generator[Strips, None, None]:
    """From memory if it is there, and else from its file, without filling the cache."""
    with context.cache.if_present(tile) as planes:
        if planes is not None:
            yield Strips(0, tile.mover.strips, planes, tile.plane_runs)
        else:
            yield from context.workspace.read_strips(tile, context.arena)


@dataclass(frozen=True)
class TableTask:
    """Joins a slice's parts into its table."""

    slice: Slice
    cut: Cut
    rules: Rules
    base: int = 0

    @property
    def work(self) -> int:
        """Next to nothing, beside a tile's."""
        return 1

    @property
    def columns(self) -> list[list[Tile]]:
        waiters = self.cut.bands(self.slice.other)
        question = self.base, self.base > 0 and not TableKey(self.slice, self.base).holder_moves, self.cut.for_distances
        return [[Tile(waiter, mover, *question) for waiter in waiters] for mover in self.cut.bands(self.slice.mover)]

    @property
    def peak_bytes(self) -> int:
        return 8 * self.slice.blocks + sum(tile.bytes for tile in self.columns[0]) // 8

    @property
    def least_bytes(self) -> int:
        return self.peak_bytes

    def within(self, capacity: int) -> "TableTask":
        return self

    def reads(self, workspace: Workspace) -> list[Path]:
        return [workspace.part(tile) for column in self.columns for tile in column]

    def writes(self, workspace: Workspace) -> list[Path]:
        return [table_path(workspace.tables, self.slice, self.base)]

    def run(self, context: ThreadContext) -> int:
        workspace = context.workspace
        (path,) = self.writes(workspace)
        if not path.exists():
            with context.cache.holding((), self.peak_bytes), workspace.writing(path, durable=True) as stream:
                self.write(stream, context)
        return 0

    def write(self, stream: BinaryIO, context: ThreadContext) -> None:
        tally = write_table(stream, self.rules, self.slice, self.in_block_order(context), self.base).tally
        if reference(self.rules, self.slice, self.base) not in (
            None,
            (tally.win, tally.loss, tally.draw, tally.digest),
        ):
            raise self.miscalculated(context.workspace)

    def miscalculated(self, workspace: Workspace) -> CrownheadError:
        return CrownheadError(
            f"{self.writes(workspace)[0].name} came out unlike its reference, and was not kept. This machine or "
            f"Crownhead has a fault: delete {workspace.path} and run again"
        )

    def in_block_order(self, context: ThreadContext) -> Iterator[Tally | Blocks]:
        """A table runs down each whole strip, so it takes one strip from each tile of a column in turn."""
        for column in self.columns:
            context.check()
            tallies, parts = zip(*map(context.workspace.read_part, column), strict=True)
            yield from tallies
            if len(parts) == 1:
                yield parts[0]
            else:
                for strip in zip(*(part.split(column[0].mover.strips) for part in parts), strict=True):
                    yield from strip


Task = TileTask | TableTask
