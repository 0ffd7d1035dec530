"""The tasks and working files of distance tables. They are planned and run as those of values are.

Tables leave out the distances of wins, so a tile that is needed again is solved again rather than restored.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from dbgen.builder.leftovers import distance_work_directory
from dbgen.builder.work.chunks import SpoiltFileError, write_chunks
from dbgen.builder.work.tasks import TableTask, ThreadContext, TileTask
from dbgen.builder.work.workspace import Workspace
from dbgen.errors import DamagedTableError
from dbgen.index.bands import Tile
from dbgen.index.scores import MATE
from dbgen.kernel.arena import Arena
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.retro.distances.tile import scratch_bytes, solve_tile
from dbgen.store.distances.table import LONGEST, DistanceTally, distance_path, write_distance_table
from dbgen.store.distances.tiles import encode_tile
from dbgen.store.reference import distance_reference
from dbgen.store.table import Table
from dbgen.store.writer import Blocks

# In a narrowed chunk. Any other byte is the plies of a score, whose parity gives its sign.
_DRAW_BYTE = 255
_CHUNK_SCORES = 1 << 20


@dataclass(frozen=True)
class DistanceTileTask(TileTask):
    can_work_in_phases = False

    @property
    def solving_bytes(self) -> int:
        return scratch_bytes(self.tile)

    @property
    def encoding_bytes(self) -> int:
        """Three copies of one tile's blocks."""
        return self.tile.bytes * 3 // 4

    def solve(self, planes: dict[Tile, Span], context: ThreadContext) -> None:
        solve_tile(self.tile, self.cut, self.rules, planes, context.arena, context.stop)

    def encode(self, tile: Tile, planes: Span, context: ThreadContext) -> tuple[DistanceTally, Blocks]:
        return encode_tile(tile, planes, context.arena)


@dataclass(frozen=True)
class DistanceTableTask(TableTask):
    @property
    def peak_bytes(self) -> int:
        return 48 * self.slice.blocks + sum(tile.bytes for tile in self.columns[0]) // 4

    def writes(self, workspace: Workspace) -> list[Path]:
        return [distance_path(workspace.tables, self.slice)]

    def write(self, stream: BinaryIO, context: ThreadContext) -> None:
        """The distances were found without the values, so each checks the other."""
        header = write_distance_table(stream, self.rules, self.slice, self.in_block_order(context))
        values = Table(context.workspace.tables, self.slice)
        if header.tally.values != values.header.tally:
            raise DamagedTableError(values.path, "its values differ from those that the distances give")
        longest_and_digest = header.longest_win, header.longest_loss, header.tally.digest
        if distance_reference(self.rules, self.slice) not in (None, longest_and_digest):
            raise self.miscalculated(context.workspace)


class DistanceWorkspace(Workspace):
    tally_type, code_type, length_type = DistanceTally, LONGEST, np.dtype("<u4")

    folder = staticmethod(distance_work_directory)

    def write_planes(self, tile: Tile, planes: Span, arena: Arena) -> None:
        with self.writing(self.planes(tile)) as stream:
            write_chunks(stream, map(_narrowed, _runs_of_scores(planes)), tight=True)

    def read_planes(self, tile: Tile, planes: Span, arena: Arena) -> Span:
        with self._chunks(tile) as chunks:
            for scores in _runs_of_scores(planes):
                chunk = next(chunks, b"")
                if len(chunk) == len(scores):
                    _widen(Span(np.frombuffer(chunk, np.uint8)), len(scores), Span(scores))
                elif len(chunk) == scores.nbytes:
                    scores[:] = np.frombuffer(chunk, np.int16)
                else:
                    raise SpoiltFileError
        return planes


def _runs_of_scores(planes: Span) -> Iterator[np.ndarray]:
    """One for each chunk."""
    scores = planes.array.view(np.int16)
    return (scores[first : first + _CHUNK_SCORES] for first in range(0, len(scores), _CHUNK_SCORES))


def _narrowed(scores: np.ndarray) -> bytes:
    """A byte a cell, unless some distance is too long."""
    narrow = np.empty(len(scores), np.uint8)
    return (narrow if _narrow(Span(scores), len(scores), Span(narrow)) else scores).tobytes()


@kernel
def _narrow(scores: Span, count: int, narrow: Span) -> bool:
    too_long = False
    for at in range(count):
        plies = MATE - abs(scores[at])
        narrow[at] = min(plies, _DRAW_BYTE)
        too_long |= (plies >= _DRAW_BYTE) & (plies != MATE)
    return not too_long


@kernel
def _widen(narrow: Span, count: int, scores: Span) -> None:
    for at in range(count):
        plies = narrow[at]
        scores[at] = 0 if plies == _DRAW_BYTE else MATE - plies if plies & 1 else plies - MATE
