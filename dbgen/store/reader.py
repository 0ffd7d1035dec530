"""Python's half of a lookup: the memory of the block cache, and the reading of blocks that it lacks."""

import threading
import weakref
from collections import OrderedDict

import numpy as np

from dbgen.errors import DamagedTableError, InputError, MissingTableError
from dbgen.index.material import Material, Slice
from dbgen.kernel.blocks import BLOCK_RUNS
from dbgen.kernel.shared import Callback
from dbgen.kernel.spans import Span
from dbgen.rules.moves import MOVE_LIST_WORDS
from dbgen.store.codec import MAX_PACKED_WORDS, Frame
from dbgen.store.directory import TableDirectory
from dbgen.store.layout import PAGE_BLOCKS
from dbgen.store.lookup import (
    BLOCK,
    MAILBOX_WORDS,
    MAX_CAPTURES_IN_A_ROW,
    MISSES,
    SLICE,
    SLICE_IDS,
    SLOT_WORDS,
    WANTED,
    WORDS,
    Cache,
    Lookup,
)
from dbgen.store.table import Page, Table

MIN_CACHE_BYTES = 1 << 17
_PAGE_SHARE = 0.2
_PAGE_OVERHEAD_BYTES = 1200
ID_SHAPE = (13,) * 4


class BlockCache:
    """Shared by all threads. It never holds more than `size` bytes, and only what it touches is resident.

    Most of that is for decoded blocks. A share keeps whole index pages with their payloads, still compressed.
    """

    def __init__(self, directory: TableDirectory, size: int) -> None:
        if size < MIN_CACHE_BYTES:
            raise InputError(f"a block cache needs at least {MIN_CACHE_BYTES // 1024}K, not {size} bytes")
        self.directory = directory
        self._pages: OrderedDict[tuple[int, int], Page] = OrderedDict()
        self._page_room = int(size * _PAGE_SHARE)
        self._paging = threading.Lock()
        directory_bits = (size // 64).bit_length() - 1
        slot_count = (size - self._page_room - (8 << directory_bits)) // (8 * SLOT_WORDS + 8)
        entries = Span.zeros(1 << directory_bits, sparse=True)
        slots = Span.zeros(slot_count * SLOT_WORDS)
        self.cache = Cache(
            Span.zeros(2 * SLICE_IDS), entries, directory_bits, Span.zeros(slot_count), slots, slot_count, Span.zeros(1)
        )
        self._tables: dict[int, Table] = {}
        self.most_pieces = 0
        self._next_block = 1
        self._scanning = threading.Lock()
        self._threads = threading.local()
        self.scan()

    def scan(self) -> bool:
        """Take in the tables that have appeared, and say whether there were any."""
        with self._scanning:
            before = self._next_block
            for slice_ in self.directory.slices():
                entry = 2 * id_of(slice_)
                if not self.cache.slices[entry]:
                    # Other threads take the first word to mean that both are ready.
                    self.cache.slices[entry + 1] = slice_.other.strips
                    self.cache.slices[entry] = self._next_block
                    self._next_block += slice_.blocks
                    self.most_pieces = max(self.most_pieces, slice_.pieces)
            return self._next_block != before

    def table(self, identity: int) -> Table:
        if identity not in self._tables:
            self._tables[identity] = self.directory.open(slice_of(identity))
        return self._tables[identity]

    def read(self, identity: int, block: int) -> tuple[bytes, bytes]:
        """The codes of a block's index page, and its own decompressed payload."""
        table, key = self.table(identity), (identity, block // PAGE_BLOCKS)
        page = self._pages.get(key)
        if page is None:
            page = table.page(key[1])
            self._keep(key, page)
        try:
            return page.codes, table.packed(page, block)
        except DamagedTableError:
            self._keep(key, None)  # so that a repaired file is read afresh
            raise

    def _keep(self, key: tuple[int, int], page: Page | None) -> None:
        with self._paging:
            if key in self._pages:
                self._page_room += _bytes_of(self._pages.pop(key))
            if page is not None:
                self._pages[key] = page
                self._page_room -= _bytes_of(page)
            while self._page_room < 0:
                self._page_room += _bytes_of(self._pages.popitem(last=False)[1])

    def reader(self) -> "Reader":
        """The calling thread's own."""
        if not hasattr(self._threads, "reader"):
            self._threads.reader = Reader(self)
        return self._threads.reader


class Reader:
    """Owns one thread's `lookup`, and explains its failures."""

    def __init__(self, blocks: BlockCache) -> None:
        # No cycle leads back to the cache, so its memory is released as soon as its owner drops it.
        self._fetcher = _Fetcher(weakref.proxy(blocks))
        self._callback = Callback(self._fetcher.fetch)
        self.lookup = Lookup(
            blocks.cache,
            blocks.directory.rules.crowned_continues,
            self._fetcher.mailbox,
            self._callback.handle,
            self._fetcher.codes,
            self._fetcher.packed,
            Frame.new(),
            Span.zeros(2 * BLOCK_RUNS, np.uint32),
            Span.zeros(MAX_CAPTURES_IN_A_ROW * MOVE_LIST_WORDS),
            Span.zeros(2 * MAX_CAPTURES_IN_A_ROW),
        )

    @property
    def misses(self) -> int:
        return self.lookup.mailbox[MISSES]

    def failure(self) -> BaseException:
        """Why the last lookup gave FAILED."""
        fetcher = self._fetcher
        error, fetcher.error = fetcher.error, None
        if error is not None:
            return error
        if fetcher.mailbox[WORDS] < 0:
            # Only a signal, arriving as the callback begins, leaves neither a result nor an error.
            return KeyboardInterrupt()
        path = fetcher.blocks.table(fetcher.mailbox[SLICE]).path
        return DamagedTableError(path, f"block {fetcher.mailbox[BLOCK]} has the wrong size")

    def missing(self) -> MissingTableError:
        """Why the last lookup gave MISSING."""
        return self._fetcher.blocks.directory.missing(slice_of(self.lookup.mailbox[WANTED]))


class _Fetcher:
    def __init__(self, blocks: BlockCache) -> None:
        self.blocks = blocks
        self.mailbox = Span.zeros(MAILBOX_WORDS)
        self.codes = Span.zeros(PAGE_BLOCKS, np.uint8)
        self.packed = Span.zeros(MAX_PACKED_WORDS + 2)
        self.error: BaseException | None = None
        self._views = self.mailbox.array.data, self.codes.array.data, self.packed.array.view(np.uint8).data

    def fetch(self) -> None:
        try:
            mailbox, page_codes, packed = self._views
            page_codes[:], data = self.blocks.read(mailbox[SLICE], mailbox[BLOCK])
            packed[: len(data)] = data
            mailbox[WORDS] = len(data) // 8
        except BaseException as error:
            self.error = error


def _bytes_of(page: Page) -> int:
    return len(page.payloads) + _PAGE_OVERHEAD_BYTES


def id_of(slice_: Slice) -> int:
    (men, kings), (other_men, other_kings) = slice_
    return ((men * 13 + kings) * 13 + other_men) * 13 + other_kings


def slice_of(identity: int) -> Slice:
    men, kings, other_men, other_kings = map(int, np.unravel_index(identity, ID_SHAPE))
    return Slice(Material(men, kings), Material(other_men, other_kings))
