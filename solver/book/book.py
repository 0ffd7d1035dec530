"""The book as a whole: its log, and as much of that in memory as fits."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np

from dbgen.kernel.spans import Span
from solver.book.entries import WORTHS
from solver.book.index import Index, Shape
from solver.book.log import Frame, Log, counts_of
from solver.book.writing import OpenBook

_FIRST_ENTRIES = 1 << 15
# An index is made for so many times its entries, since making it again takes a pass over the log.
_GROWTH, _LARGE_GROWTH, _LARGE = 8, 2, 1 << 23
# What stays of a book that has outgrown its memory or its disk.
_SHARE_KEPT = 0.75
_MOST_FRESH, _FRAMES_AHEAD = 1 << 22, 2


class Book:
    """The index takes at most `memory`, and the log about `disk`. No thread may be searching while it changes.

    A search may write up to `burst` entries at once.
    """

    def __init__(self, log: Log, memory: int, disk: int | None = None, burst: int = 0) -> None:
        self.log, self._memory, self._disk = log, memory, disk
        self.evictions, self._is_trimmed = 0, False
        """How often the index has been made with less than it had."""
        most_fresh = min(max(memory // 256, 1 << 10), _MOST_FRESH)
        fresh = Span.zeros(2 * (most_fresh + burst), sparse=True)
        self.open = OpenBook(Index.holding(0), fresh, Span.zeros(1), most_fresh, Span.zeros(1))
        for each in self._logs:
            each.scan()
        self._load()

    @property
    def index(self) -> Index:
        return self.open.known

    @property
    def fresh(self) -> np.ndarray:
        """A view of what has been written and is not yet in the log."""
        return self.open.fresh.array[: 2 * self.open.fresh_count[0]].reshape(-1, 2)

    @property
    def entries(self) -> int:
        """In the log, or on their way there."""
        return sum(int(frame.counts[0].sum()) for _, frame in self._frames) + len(self.fresh)

    @property
    def needs_attention(self) -> bool:
        return self.index.is_full or len(self.fresh) >= self.open.most_fresh

    def overflow(self) -> Index | None:
        """If the index has filled up, one with the fresh entries, which it may lack."""
        return Index.of(self.fresh) if self.index.is_full else None

    def seal(self) -> None:
        """Move the fresh entries into the log, and make room for more."""
        if len(self.fresh):
            self.log.append(self.fresh)
            self.open.fresh_count[0] = 0
        self._make_room()

    def add(self, entries: np.ndarray) -> int:
        """These are true. Returns how many it lacked."""
        new = entries[self.index.would_change(entries)]
        if len(new):
            self.log.append(new)
            self.index.add(new)
            self._make_room()
        return len(new)

    def take_fresh(self) -> np.ndarray:
        """For another process to add to the log."""
        fresh, self.open.fresh_count[0] = self.fresh.copy(), 0
        return fresh

    def catch_up(self) -> None:
        """With what another process has added to the log."""
        if not self._read([(self.log, frame) for frame in self.log.scan()], None) or self.index.is_full:
            self._load()

    @property
    def _logs(self) -> list[Log]:
        return [self.log.base, self.log] if self.log.base else [self.log]

    @property
    def _frames(self) -> list[tuple[Log, Frame]]:
        return [(log, frame) for log in self._logs for frame in log.frames]

    def _make_room(self) -> None:
        if self._disk is not None and self.log.size > self._disk:
            count = sum(int(frame.counts[0].sum()) for frame in self.log.frames)
            self._is_trimmed = True
            self.log.rewrite(_least_worths(self.log.frames, int(_SHARE_KEPT * count * self._disk / self.log.size)))
        if self.index.is_full:
            self._load()

    def _load(self) -> None:
        """The old index goes first."""
        wide_factor = 1
        while True:
            self.open, frames = self.open._replace(known=Index.holding(0)), self._frames
            counts = sum((frame.counts for _, frame in frames), counts_of(self.fresh))
            entries, wide = counts.sum(axis=1).tolist()
            wanted = max(entries * (_GROWTH if entries < _LARGE else _LARGE_GROWTH), _FIRST_ENTRIES)
            wide_share = min(wide_factor * (wide + 1000) / (entries + 5000), 1.0)
            while wanted and Shape.holding(wanted, int(wanted * wide_share)).bytes > self._memory:
                wanted = wanted * 31 // 32
            self.open = self.open._replace(known=Index.holding(wanted, int(wanted * wide_share)))
            fits = entries <= wanted * (1 + _SHARE_KEPT) / 2
            least_worths = (
                None if fits else _least_worths([each for _, each in frames], int(_SHARE_KEPT * wanted / wide_factor))
            )
            if self._read(frames, least_worths) and self.index.add(self.fresh) and not self.index.is_full:
                break
            wide_factor *= 2
        self.evictions += least_worths is not None or self._is_trimmed or self.log.damaged_bytes > 0

    def _read(self, frames: list[tuple[Log, Frame]], least_worths: list[int] | None) -> bool:
        """Into the index, while the next is unpacked. False if that fills up."""
        wanted = [
            (*each, least) for each, least in zip(frames, least_worths or repeat(0), strict=False) if least < WORTHS
        ]
        with ThreadPoolExecutor(_FRAMES_AHEAD) as pool:
            reads = deque(pool.submit(log.read, frame) for log, frame, _ in wanted[:_FRAMES_AHEAD])
            for number, (log, frame, least) in enumerate(wanted):
                entries = reads.popleft().result()
                reads.extend(pool.submit(log.read, frame) for log, frame, _ in wanted[number + _FRAMES_AHEAD :][:1])
                if entries is None:
                    log.drop_damaged(frame)
                elif not self.index.add(entries, least):
                    return False
        return True


def memory_for(log: Log) -> int:
    """In which a book has all of this log, and room for a little more."""
    log.scan()
    entries, wide = (sum(int(frame.counts[kind].sum()) for frame in log.frames) for kind in range(2))
    return Shape.holding(int(entries / _SHARE_KEPT), int(2 * wide / _SHARE_KEPT)).bytes


def _least_worths(frames: list[Frame], most: int) -> list[int]:
    """For each frame, so that at most so many entries stay: those that took most work, and of equals the latest."""
    least = [WORTHS] * len(frames)
    for worth in reversed(range(WORTHS)):
        for number in reversed(range(len(frames))):
            most -= int(frames[number].counts[0, worth])
            if most < 0:
                return least
            least[number] = worth
    return least
