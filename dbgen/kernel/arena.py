"""Scratch memory that a thread reuses from task to task, because fresh pages cost more than most kernels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from dbgen.kernel.spans import SLACK, Span

Allocator = Callable[[int, DTypeLike], Span]
Scratch = TypeVar("Scratch")


class Arena:
    def __init__(self, size: int, zeros: Allocator = Span.zeros, empty: Allocator | None = None) -> None:
        """`zeros` and `empty` give the spans that are kept longer, the latter with undefined contents."""
        self.zeros, self.empty = zeros, empty or zeros
        self._memory = Span.zeros(size, np.uint8)
        self._used, self._kept = 0, dict[object, Any]()

    def take(self, count: int, dtype: DTypeLike = np.int64) -> Span:
        """A span of undefined contents, valid until it is given back. What does not fit is allocated afresh."""
        start, end = self._used, self._used + count * np.dtype(dtype).itemsize
        if end > len(self._memory.array):
            return self.empty(count, dtype)
        self._used = end + SLACK + -end % SLACK
        return Span(np.ndarray(count, dtype, self._memory.array, start), SLACK, address=self._memory.address + start)

    def kept(self, new: Callable[[], Scratch]) -> Scratch:
        """What `new` gave when it was first asked for here. To map and unmap memory stalls every other thread."""
        if new not in self._kept:
            self._kept[new] = new()
        return self._kept[new]

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Give back, on leaving, all that was taken inside."""
        used = self._used
        try:
            yield
        finally:
            self._used = used
