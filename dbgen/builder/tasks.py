"""The two kinds of task. Each names the files that it reads and writes, and can run twice to the same effect."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from dbgen.builder.memory import TileCache
from dbgen.builder.workspace import Workspace
from dbgen.index.bands import Cut, Tile
from dbgen.index.material import Slice
from dbgen.index.partial import TableKey
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span
from dbgen.retro.tile import scratch_bytes, solve_tile
from dbgen.rules.ruleset import Rules
from dbgen.store.files import atomic_write
from dbgen.store.layout import table_path
from dbgen.store.table import Table
from dbgen.store.tally import Tally
from dbgen.store.tiles import decode_tile, encode_tile
from dbgen.store.writer import Blocks, write_table


@lru_cache(maxsize=1 << 16)
def _bytes_of(tile: Tile) -> int:
    """A large plan asks for each tile's size a hundred times."""
    return tile.bytes


class StoppedError(Exception):
    """The task was told to stop, and wrote nothing unfinished."""


@dataclass(frozen=True)
class Kit:
    """What a thread brings to its tasks."""

    workspace: Workspace
    cache: TileCache
    arena: Arena
    stop: Span

    def check(self) -> None:
        if self.stop[0]:
            raise StoppedError


@dataclass(frozen=True)
class TileTask:
    """Solves a tile and its reverse or, if their tables exist, restores them by adding the capture values."""

    tile: Tile
    cut: Cut
    rules: Rules
    restore: bool
    inputs: tuple[Tile, ...]
    parts: tuple[Tile, ...]  # to encode for a table
    kept: tuple[Tile, ...]  # that later tasks read

    @property
    def own(self) -> set[Tile]:
        return {self.tile, self.tile.reverse}

    @property
    def work(self) -> int:
        """The bytes of its tiles, with which its time grows."""
        return self.tile.bytes * len(self.own)

    @property
    def extra_bytes(self) -> int:
        """Beyond the tiles: scratch, and three copies of the blocks of one tile compressed at least eightfold."""
        return scratch_bytes(self.tile) + self.tile.bytes * 3 // 8

    @cached_property
    def peak_bytes(self) -> int:
        return self.extra_bytes + self.work + sum(map(_bytes_of, self.inputs))

    def reads(self, workspace: Workspace) -> list[Path]:
        tables = [table_path(workspace.tables, *tile.table) for tile in self.own if self.restore]
        return tables + [workspace.planes(tile) for tile in self.inputs]

    def writes(self, workspace: Workspace) -> list[Path]:
        return [workspace.part(tile) for tile in self.parts] + [workspace.planes(tile) for tile in self.kept]

    def run(self, kit: Kit) -> int:
        """Returns the positions that it added to the tables."""
        workspace, cache, arena = kit.workspace, kit.cache, kit.arena
        with cache.holding(self.inputs, self.extra_bytes + self.work) as hold, arena.borrowed():
            planes = {tile: Span.zeros(tile.bytes // 4, np.uint32) for tile in self.own}
            for tile in self.inputs:
                kit.check()
                planes[tile] = cache.get(tile, workspace.read_planes)
            with arena.borrowed():
                solve_tile(self.tile, self.cut, self.rules, planes, arena, kit.stop, captures_only=self.restore)
            for tile in self.own if self.restore else ():
                kit.check()
                decode_tile(Table(workspace.tables, *tile.table), tile, planes[tile], arena)
            for tile in self.kept:
                kit.check()
                if cache.backed_by_files:
                    workspace.write_planes(tile, planes[tile])
            positions = 0
            for tile in self.parts:
                kit.check()
                tally, blocks = encode_tile(tile, planes[tile], arena)
                workspace.write_part(tile, tally, blocks)
                positions += tally.positions
            for tile in self.kept:
                hold.leave(tile, planes[tile])
            planes.clear()
        return positions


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
        question = self.base, self.base > 0 and not TableKey(self.slice, self.base).holder_moves
        return [[Tile(waiter, mover, *question) for waiter in waiters] for mover in self.cut.bands(self.slice.mover)]

    @property
    def peak_bytes(self) -> int:
        return 8 * self.slice.blocks + sum(tile.bytes for tile in self.columns[0]) // 8

    def reads(self, workspace: Workspace) -> list[Path]:
        return [workspace.part(tile) for column in self.columns for tile in column]

    def writes(self, workspace: Workspace) -> list[Path]:
        return [table_path(workspace.tables, self.slice, self.base)]

    def run(self, kit: Kit) -> int:
        workspace = kit.workspace
        (path,) = self.writes(workspace)
        if not path.exists():
            with kit.cache.holding((), self.peak_bytes), atomic_write(path, staging=workspace.path) as stream:
                write_table(stream, self.rules, self.slice, self._in_block_order(kit), self.base)
        return 0

    def _in_block_order(self, kit: Kit) -> Iterator[Tally | Blocks]:
        """A table runs down each whole strip, so it takes one strip from each tile of a column in turn."""
        for column in self.columns:
            kit.check()
            tallies, parts = zip(*map(kit.workspace.read_part, column), strict=True)
            yield from tallies
            if len(parts) == 1:
                yield parts[0]
            else:
                for strip in zip(*(part.split(column[0].mover.strips) for part in parts), strict=True):
                    yield from strip


Task = TileTask | TableTask
