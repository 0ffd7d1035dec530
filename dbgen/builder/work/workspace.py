"""The working files of a build. Their names say what is in them, so whatever exists can be used again.

A *part* is a tile's blocks, waiting to be joined into a table. A *planes* file is a tile as the solver holds it,
with the capture values that tables leave out. Neither is synced: each has a checksum, and one that fails it is
made again.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from dbgen.builder.leftovers import work_directory
from dbgen.builder.work.chunks import SpoiltFileError, is_sound, read_chunks, write_chunks
from dbgen.builder.work.quota import CountedStream, Quota
from dbgen.builder.work.squeeze import Squeezer
from dbgen.errors import CrownheadError
from dbgen.index.bands import CROWNINGS_SUFFIX, Cut, Tile
from dbgen.kernel.arena import Arena
from dbgen.kernel.spans import Span
from dbgen.retro.exits import Strips
from dbgen.rules.ruleset import Rules
from dbgen.store.layout import CHECKSUM_BYTES, PARTIAL_SUFFIX, SUFFIX, is_sealed, sealed
from dbgen.store.tally import Tally
from dbgen.store.writer import Blocks
from dbgen.support.files import atomic_write

_CUT = struct.Struct("<3Q")  # earlier releases wrote only the first two
_PLANES_SUFFIX = ".v3.planes"


class DamagedWorkError(CrownheadError):
    """A working file is gone or spoilt. It has been removed, and planning again will replace it."""


class Workspace:
    # Of a part.
    tally_type: Any = Tally
    code_type: np.dtype = np.dtype(np.uint8)
    length_type: np.dtype = np.dtype("<u2")

    folder = staticmethod(work_directory)

    def __init__(self, tables: Path, rules: Rules, quota: Quota | None = None, *, is_thrifty: bool = False) -> None:
        """A thrifty one spends time to save disk. It stays so when it is resumed, or its files would be of no use."""
        self.tables, self.path, self.quota = tables, self.folder(tables, rules), quota
        self.is_thrifty = is_thrifty or any(self.path.glob(f"*{CROWNINGS_SUFFIX}{_PLANES_SUFFIX}"))

    @staticmethod
    def part_name(tile: Tile) -> str:
        return f"{tile}.part"

    @staticmethod
    def planes_name(tile: Tile) -> str:
        return f"{tile}{_PLANES_SUFFIX}"

    def part(self, tile: Tile) -> Path:
        return self.path / self.part_name(tile)

    def planes(self, tile: Tile) -> Path:
        return self.path / self.planes_name(tile)

    def files(self) -> set[Path]:
        return set(self.path.iterdir()) if self.path.exists() else set()

    def prepare(self) -> None:
        self.path.mkdir(exist_ok=True)
        outdated = (path for path in self.path.glob("*.planes") if not path.name.endswith(_PLANES_SUFFIX))
        drafts = (path for suffix in (SUFFIX, PARTIAL_SUFFIX) for path in self.path.glob(f"*{suffix}"))  # of compacting
        for path in (*self.path.glob(".*.partial"), *outdated, *drafts):
            self.delete(path)

    @contextmanager
    def writing(self, path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
        with atomic_write(path, durable=durable, staging=self.path) as stream:
            yield cast(BinaryIO, CountedStream(stream, self.quota)) if self.quota else stream

    def delete(self, path: Path) -> None:
        with suppress(FileNotFoundError):
            size = path.stat().st_size if self.quota else 0
            path.unlink()
            if self.quota:
                self.quota.give_back(size)

    def write_cut(self, cut: Cut) -> None:
        with self.writing(self.path / "cut") as stream:
            stream.write(sealed(_CUT.pack(cut.pieces, cut.cells, cut.most_cells)))

    def read_cut(self) -> Cut | None:
        data = (self.path / "cut").read_bytes() if (self.path / "cut").exists() else b""
        if not is_sealed(data):
            return None
        pieces, cells, most_cells = _CUT.unpack_from(data[:-CHECKSUM_BYTES].ljust(_CUT.size, b"\0"))
        return Cut(pieces, cells, most_cells=most_cells)

    def write_part(self, tile: Tile, tally: tuple[int, ...], blocks: Blocks) -> None:
        index = np.array(tally, "<u8").tobytes() + blocks.codes.tobytes() + blocks.lengths.tobytes()
        checksum = zlib.crc32(blocks.payloads, zlib.crc32(index))
        with self.writing(self.part(tile)) as stream:
            for data in (index, blocks.payloads, checksum.to_bytes(CHECKSUM_BYTES, "little")):
                stream.write(data)

    def read_part(self, tile: Tile) -> tuple[Tally, Blocks]:
        path = self.part(tile)
        data = path.read_bytes() if path.exists() else b""
        if not is_sealed(data):
            raise self._discard(path)
        count = tile.waiter.strips * tile.mover.strips
        tally = np.frombuffer(data, "<u8", len(self.tally_type._fields))
        codes = np.frombuffer(data, self.code_type, count, tally.nbytes)
        lengths = np.frombuffer(data, self.length_type, count, tally.nbytes + codes.nbytes)
        payloads = memoryview(data)[tally.nbytes + codes.nbytes + lengths.nbytes : -CHECKSUM_BYTES]
        return self.tally_type(*tally.tolist()), Blocks(codes, lengths, payloads)

    def write_planes(self, tile: Tile, planes: Span, arena: Arena) -> None:
        with self.writing(self.planes(tile)) as stream, arena.borrowed():
            write_chunks(stream, Squeezer(tile, arena).squeeze(planes), tight=self.is_thrifty)

    def read_planes(self, tile: Tile, planes: Span, arena: Arena) -> Span:
        """Into these, which it returns."""
        strip_runs = tile.plane_runs // tile.mover.strips
        with self._chunks(tile) as chunks, arena.borrowed():
            squeezer = Squeezer(tile, arena)
            for strips in squeezer.strip_ranges():
                if not squeezer.expand(chunks, strips, planes + strips.start * strip_runs, tile.plane_runs):
                    raise SpoiltFileError
        return planes

    def read_strips(self, tile: Tile, arena: Arena) -> Iterator[Strips]:
        """A few at a time, each lot in the place of the last."""
        with self._chunks(tile) as chunks, arena.borrowed():
            squeezer = Squeezer(tile, arena)
            plane_runs = squeezer.strips_at_once * tile.plane_runs // tile.mover.strips
            cells = arena.take(tile.plane_count * plane_runs, np.uint32)
            for strips in squeezer.strip_ranges():
                if not squeezer.expand(chunks, strips, cells, plane_runs):
                    raise SpoiltFileError
                yield Strips(strips.start, strips.stop, cells, plane_runs)

    def discard_damaged(self) -> None:
        """Check every file: a power cut, which spoils one, can spoil thousands."""
        for path in self.path.glob("*.part"):
            if not is_sealed(path.read_bytes()):
                self.delete(path)
        for path in self.path.glob("*.planes"):
            if not is_sound(path):
                self.delete(path)

    @contextmanager
    def _chunks(self, tile: Tile) -> Iterator[Iterator[bytes]]:
        """The caller must want them all."""
        try:
            with closing(read_chunks(self.planes(tile))) as chunks:
                yield chunks
                if next(chunks, None) is not None:
                    raise SpoiltFileError
        except SpoiltFileError:
            raise self._discard(self.planes(tile)) from None

    def _discard(self, path: Path) -> DamagedWorkError:
        self.delete(path)
        return DamagedWorkError(f"the working file {path} is damaged")
