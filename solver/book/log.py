"""The book's entries as a run of checksummed frames, to which more are only appended. See docs/campaign-format.md."""

import io
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import zstandard

from dbgen.support.files import atomic_write, naming, sync
from solver.book.entries import WORTHS, worths_of
from solver.book.index import are_wide

_MAGIC = b"CRWNBK1\n"
# The magic, the payload's length and checksum, the entries of each worth, the wide ones of each; then its own checksum.
_HEADER = struct.Struct(f"<8s2I{2 * WORTHS}I")
_HEADER_BYTES = _HEADER.size + 4
_MOST_ENTRIES = 1 << 21
_SCANNED_AT_ONCE = 1 << 20


class Frame(NamedTuple):
    start: int  # of its payload
    length: int
    checksum: int
    counts: np.ndarray  # [all or only the wide ones, worth]


class Log:
    """In a file, which need not exist yet, or else in memory. Only one process may change a file."""

    def __init__(self, path: Path | None = None, base: "Log | None" = None) -> None:
        """It goes on from a `base`, which is only read."""
        self.path, self.base, self._memory = path, base, io.BytesIO()
        self.frames: list[Frame] = []
        self.damaged_bytes = 0
        """That have been passed over, because they fail a checksum."""
        self.size = 0
        """Up to the end of the last whole frame."""
        self._scanned: tuple[int, int] | None = None

    @property
    def is_unchanged(self) -> bool:
        """Since the last scan, by its file's size and time."""
        return self._scanned == self._stamp()

    def scan(self) -> list[Frame]:
        """Find the frames that have been added. A last one that is cut short is no damage: its writer was stopped."""
        self._scanned = self._stamp()
        with self._opened("rb") as stream:
            if self.frames and not _is_same(self.frames[-1], _frame_at(stream, self.frames[-1].start - _HEADER_BYTES)):
                self.frames, self.size, self.damaged_bytes = [], 0, 0
            known, end = len(self.frames), stream.seek(0, io.SEEK_END)
            while end - self.size >= _HEADER_BYTES:
                if (frame := _frame_at(stream, self.size)) is None:
                    resumed = _next_magic(stream, self.size + 1, end)
                    self.damaged_bytes, self.size = self.damaged_bytes + resumed - self.size, resumed
                elif frame.start + frame.length > end:
                    break
                else:
                    self.frames.append(frame)
                    self.size = frame.start + frame.length
        return self.frames[known:]

    def read(self, frame: Frame) -> np.ndarray | None:
        """None if it is damaged. Any thread may call this."""
        with self._opened("rb") as stream:
            stream.seek(frame.start)
            payload = stream.read(frame.length)
        return unpacked_entries(payload, int(frame.counts[0].sum())) if zlib.crc32(payload) == frame.checksum else None

    def drop_damaged(self, frame: Frame) -> None:
        self.frames = [each for each in self.frames if each.start != frame.start]
        self.damaged_bytes += frame.length

    def append(self, entries: np.ndarray) -> None:
        """They survive a power cut once this returns."""
        with self._opened("r+b" if self.path and self.path.exists() else "wb") as stream:
            stream.truncate(self.size)
            stream.seek(self.size)
            for first in range(0, len(entries), _MOST_ENTRIES):
                stream.write(_framed(entries[first : first + _MOST_ENTRIES]))
            stream.flush()
            if self.path:
                sync(stream.fileno(), self.path)
        self.scan()

    def rewrite(self, least_worths: Sequence[int]) -> None:
        """Keep only so much of each frame, and nothing that is damaged."""
        memory = io.BytesIO()
        with atomic_write(self.path) if self.path else _lent(memory) as stream:
            for frame, least in zip(self.frames, least_worths, strict=True):
                if frame.counts[0, least:].any() and (entries := self.read(frame)) is not None:
                    stream.write(_framed(entries[worths_of(entries) >= least]))
        self._memory, self.frames, self.size, self.damaged_bytes = memory, [], 0, 0
        self.scan()

    def _stamp(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path and self.path.exists() else None
        return status and (status.st_size, status.st_mtime_ns)

    @contextmanager
    def _opened(self, mode: str) -> Iterator[BinaryIO]:
        if self.path is None:
            yield io.BytesIO(self._memory.getvalue()) if mode == "rb" else self._memory
        elif mode == "rb" and not self.path.exists():
            yield io.BytesIO()
        else:
            with naming(self.path), open(self.path, mode) as stream:
                yield stream  # type: ignore[misc]


@contextmanager
def _lent(stream: BinaryIO) -> Iterator[BinaryIO]:
    yield stream


def counts_of(entries: np.ndarray) -> np.ndarray:
    """As a frame has them."""
    worths = worths_of(entries)
    return np.array([np.bincount(each, minlength=WORTHS) for each in (worths, worths[are_wide(entries)])])


def packed_entries(entries: np.ndarray) -> bytes:
    """Sorted, with each first word as its step from the last, and the bytes of one rank in all entries together."""
    ordered = entries.view(np.uint64)[np.argsort(entries.view(np.uint64)[:, 0])]
    ordered[1:, 0] = np.diff(ordered[:, 0])
    return zstandard.compress(ordered.view(np.uint8).T.tobytes(), 1)


def _framed(entries: np.ndarray) -> bytes:
    payload = packed_entries(entries)
    header = _HEADER.pack(_MAGIC, len(payload), zlib.crc32(payload), *counts_of(entries).reshape(-1).tolist())
    return header + zlib.crc32(header).to_bytes(4, "little") + payload


def unpacked_entries(payload: bytes, count: int) -> np.ndarray | None:
    try:
        planes = zstandard.ZstdDecompressor().stream_reader(payload).read(16 * count + 1)
    except zstandard.ZstdError:
        return None
    if len(planes) != 16 * count:
        return None
    entries = np.frombuffer(planes, np.uint8).reshape(16, count).T.copy().view(np.uint64)
    np.cumsum(entries[:, 0], out=entries[:, 0])
    return entries.view(np.int64)


def _frame_at(stream: BinaryIO, offset: int) -> Frame | None:
    stream.seek(offset)
    header = stream.read(_HEADER_BYTES)
    if len(header) < _HEADER_BYTES or zlib.crc32(header[:-4]) != int.from_bytes(header[-4:], "little"):
        return None
    magic, length, checksum, *counts = _HEADER.unpack(header[:-4])
    frame = Frame(offset + _HEADER_BYTES, length, checksum, np.array(counts).reshape(2, WORTHS))
    return frame if magic == _MAGIC and frame.counts.sum(axis=1).max() <= _MOST_ENTRIES else None


def _is_same(frame: Frame, other: Frame | None) -> bool:
    return other is not None and frame[:3] == other[:3]


def _next_magic(stream: BinaryIO, offset: int, end: int) -> int:
    """Or the end."""
    for start in range(offset, end, _SCANNED_AT_ONCE):
        stream.seek(start)
        if (found := stream.read(_SCANNED_AT_ONCE + len(_MAGIC)).find(_MAGIC)) >= 0:
            return start + found
    return end
