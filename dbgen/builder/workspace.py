"""The working files of a build. Their names say what is in them, so whatever exists can be used again.

A *part* is a tile's blocks, waiting to be joined into a table. A *planes* file is a tile as the solver holds it,
with the capture values that tables leave out. Neither is synced: each has a checksum, and one that fails it is
made again.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import zstandard

from dbgen.builder.leftovers import work_directory
from dbgen.builder.sparse import expand, squeeze
from dbgen.errors import CrownheadError
from dbgen.index.bands import Cut, Tile
from dbgen.kernel.spans import Span
from dbgen.rules.ruleset import Rules
from dbgen.store.files import atomic_write
from dbgen.store.layout import CHECKSUM_BYTES, is_sealed, sealed
from dbgen.store.tally import Tally
from dbgen.store.writer import Blocks

_TALLY = struct.Struct(f"<{len(Tally._fields)}Q")
_CUT = struct.Struct("<2Q")
_PLANES_ZSTD_LEVEL = 1
_FRAME_HEADER_BYTES = 18  # at most
_CHECKED_AT_ONCE = 1 << 20
_END_MARK = b"end"


class DamagedWorkError(CrownheadError):
    """A working file is gone or spoilt. It has been removed, and planning again will replace it."""


class Workspace:
    def __init__(self, tables: Path, rules: Rules) -> None:
        self.tables = tables
        self.path = work_directory(tables, rules)

    @staticmethod
    def part_name(tile: Tile) -> str:
        return f"{tile}.part"

    @staticmethod
    def planes_name(tile: Tile) -> str:
        return f"{tile}.planes"

    def part(self, tile: Tile) -> Path:
        return self.path / self.part_name(tile)

    def planes(self, tile: Tile) -> Path:
        return self.path / self.planes_name(tile)

    def files(self) -> set[Path]:
        return set(self.path.iterdir()) if self.path.exists() else set()

    def prepare(self) -> None:
        self.path.mkdir(exist_ok=True)
        for unfinished in self.path.glob(".*.partial"):
            unfinished.unlink()

    def write_cut(self, cut: Cut) -> None:
        with atomic_write(self.path / "cut", durable=False) as stream:
            stream.write(sealed(_CUT.pack(cut.pieces, cut.cells)))

    def read_cut(self) -> Cut | None:
        data = (self.path / "cut").read_bytes() if (self.path / "cut").exists() else b""
        return Cut(*_CUT.unpack_from(data)) if is_sealed(data) else None

    def write_part(self, tile: Tile, tally: Tally, blocks: Blocks) -> None:
        pieces = _TALLY.pack(*tally), blocks.codes.tobytes(), blocks.lengths.tobytes(), blocks.payloads
        with atomic_write(self.part(tile), durable=False) as stream:
            stream.write(sealed(b"".join(pieces)))

    def read_part(self, tile: Tile) -> tuple[Tally, Blocks]:
        path = self.part(tile)
        data = path.read_bytes() if path.exists() else b""
        if not is_sealed(data):
            raise self._discard(path)
        count = tile.waiter.strips * tile.mover.strips
        codes = np.frombuffer(data, np.uint8, count, _TALLY.size)
        lengths = np.frombuffer(data, "<u2", count, _TALLY.size + count)
        payloads = memoryview(data)[_TALLY.size + 3 * count : -CHECKSUM_BYTES]
        return Tally(*_TALLY.unpack_from(data)), Blocks(codes, lengths, payloads)

    def write_planes(self, tile: Tile, planes: Span) -> None:
        compressor = zstandard.ZstdCompressor(level=_PLANES_ZSTD_LEVEL, write_checksum=True)
        arrays = squeeze(tile, planes) if tile.base else [planes.array]
        with atomic_write(self.planes(tile), durable=False) as stream:
            # No `with`: closing the writer after a failed write raises an error of its own, which hides a full disk.
            writer = compressor.stream_writer(stream, size=sum(array.nbytes for array in arrays), closefd=False)
            for array in arrays:
                writer.write(array.data)
            writer.close()

    def read_planes(self, tile: Tile) -> Span:
        path = self.planes(tile)
        try:
            # A squeezed plane has a size of its own, which is never twice the tile's.
            size = min(max(_content_size(path), 8), 2 * tile.bytes) if tile.base else tile.bytes
            content = Span.zeros(size, np.uint8)
            with _whole_frame(path) as reader:
                whole = reader.readinto(content.array.data) == size
        except (zstandard.ZstdError, FileNotFoundError):
            whole = False
        if not whole:
            raise self._discard(path)
        return expand(tile, content) if tile.base else Span(content.array.view(np.uint32))

    def discard_damaged(self) -> None:
        """Check every file: a power cut, which spoils one, can spoil thousands."""
        for path in self.path.glob("*.part"):
            if not is_sealed(path.read_bytes()):
                path.unlink()
        for path in self.path.glob("*.planes"):
            if not _is_whole_frame(path):
                path.unlink()

    @staticmethod
    def _discard(path: Path) -> DamagedWorkError:
        path.unlink(missing_ok=True)
        return DamagedWorkError(f"the working file {path} is damaged")


@contextmanager
def _whole_frame(path: Path) -> Iterator[zstandard.ZstdDecompressionReader]:
    """Raises ZstdError unless the file ends, checksum and all, with what was read.

    The reader does not say whether its input ran out within a frame. So it is fed a second frame, which it can
    only give back once it has finished the first.
    """
    mark = io.BytesIO(zstandard.compress(_END_MARK))
    with open(path, "rb") as stream:
        source: Any = SimpleNamespace(read=lambda size: stream.read(size) or mark.read(size))
        reader = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)
        yield reader
        if reader.read(len(_END_MARK) + 1) != _END_MARK:
            raise zstandard.ZstdError("the frame is unfinished, or too long")


def _content_size(path: Path) -> int:
    with open(path, "rb") as stream:
        return zstandard.frame_content_size(stream.read(_FRAME_HEADER_BYTES))


def _is_whole_frame(path: Path) -> bool:
    try:
        size = _content_size(path)
        with _whole_frame(path) as reader:
            while size > 0 and (chunk := reader.read(min(size, _CHECKED_AT_ONCE))):
                size -= len(chunk)
    except zstandard.ZstdError:
        return False
    return size == 0
