"""Python's half of a lookup: which tables there are, and why one could not be read."""

import os
import threading
import time
import weakref
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from dbgen.errors import DamagedTableError, InputError, MissingTableError, ResourceError
from dbgen.index.material import Material, Slice
from dbgen.index.partial import TableKey
from dbgen.kernel.jit import kernel
from dbgen.kernel.shared import Callback, atomic_store
from dbgen.kernel.spans import Span
from dbgen.kernel.tuples import Tuples
from dbgen.probing.cache import Cache
from dbgen.probing.lookup import ID_BASE, MAX_CAPTURES_IN_A_ROW, MOST_TABLES, SLICE_IDS, Level, Listing, Lookup, Mailbox
from dbgen.probing.sketches import Room
from dbgen.rules.board import MAX_PER_SIDE
from dbgen.rules.moves import MOVE_LIST_WORDS
from dbgen.store.blocks import BlockReader, describe_file
from dbgen.store.directory import TableDirectory
from dbgen.store.layout import page_count, table_path
from dbgen.store.table import Table

MIN_CACHE_BYTES = 1 << 17
# The planes of smaller full tables are dense and often met again, so they are best kept decoded.
_LEAST_SKETCHED_PIECES = 7
ID_SHAPE = (ID_BASE,) * 4
# The coarsest step of a file system's times. Within it, a second change may leave a directory's time as it was.
_TIME_STEP_SECONDS = 2.0


class BlockCache:
    """The tables of a directory, shared by all threads. Their decoded planes never take more than `size` bytes."""

    def __init__(self, directory: TableDirectory, size: int) -> None:
        if size < MIN_CACHE_BYTES:
            raise InputError(f"a block cache needs at least {MIN_CACHE_BYTES // 1024}K, not {size} bytes")
        self.directory = directory
        self.cache, self.listings, self.full_tables = Cache.new(size), Listing.zeros(MOST_TABLES + 1), _new_index()
        self.numbers: dict[TableKey, int] = {}
        self.most_pieces = 0
        """Of the full tables."""
        self.complete_pieces = 0
        """The most for which the last scan found every full table."""
        self._scanned_time: float | None = None  # the directory's, if any later change must alter it
        self._scanned_names: set[str] | None = None
        self._paths: dict[int, str] = {}
        self._keys: dict[int, TableKey] = {}
        self._opened: dict[int, tuple[Table, Span]] = {}
        self._next_block = self._next_page = 1
        self._scanning = threading.Lock()
        self._threads = threading.local()
        self.idle_readers: list[Reader] = []
        self.scan()

    def scan(self) -> bool:
        """Take in the tables that have appeared, and say whether there were any."""
        with self._scanning:
            now, changed = time.time(), self._directory_time()
            names, settled = self.directory.file_names(), changed if now - changed > _TIME_STEP_SECONDS else None
            if names == self._scanned_names:
                self._scanned_time = settled
                return False
            listed = self.directory.listed(names)
            new = [key for key in listed if key not in self.numbers]
            if len(self.numbers) + len(new) > MOST_TABLES:
                raise ResourceError(f"{self.directory.path} has more than {MOST_TABLES:,} tables")
            numbers = {key: number for number, key in enumerate(new, len(self.numbers) + 1)}
            for key, number in numbers.items():
                listing = self.listings + number
                listing.first_block, listing.row_strips = self._next_block, key.slice.other.strips
                self._next_block += key.slice.blocks
                if key.base or key.slice.pieces >= _LEAST_SKETCHED_PIECES:
                    listing.first_page, self._next_page = self._next_page, self._next_page + page_count(key.slice)
                self._keys[number] = key
            self.numbers = self.numbers | numbers
            if full := [key for key in new if not key.base]:
                _publish(self.index_of(full), self.full_tables)
                self.most_pieces = max(self.most_pieces, *(key.slice.pieces for key in full))
            self.complete_pieces = _complete_pieces({key.slice for key in listed if not key.base})
            self._scanned_names, self._scanned_time = names, settled
            return bool(new)

    def scan_if_changed(self) -> bool:
        return self._directory_time() != self._scanned_time and self.scan()

    def has_file(self, identity: int) -> bool:
        """Whether the directory now has an entry for this slice's full table, which is quicker than a scan."""
        if identity not in self._paths:
            self._paths[identity] = os.fspath(table_path(self.directory.path, slice_of(identity)))
        return os.access(self._paths[identity], os.F_OK)

    def _directory_time(self) -> float:
        try:
            return self.directory.path.stat().st_mtime
        except FileNotFoundError:
            return 0.0

    def key(self, number: int) -> TableKey:
        return self._keys[number]

    def index_of(self, keys: Iterable[TableKey]) -> Span:
        """By slice id, the number of the last of these tables that has the slice, or 0."""
        index = _new_index()
        for key in keys:
            index[id_of(key.slice)] = self.numbers[key]
        return index

    def table(self, number: int) -> Table:
        return self.opened(number)[0]

    def opened(self, number: int) -> tuple[Table, Span]:
        """With its description for kernels, which keep the handle: so the first to be made stays."""
        if number not in self._opened:
            table = self.directory.open(*self._keys[number])
            self._opened.setdefault(number, (table, describe_file(table)))
        return self._opened[number]

    def reader(self) -> "Reader":
        """The calling thread's own."""
        if not hasattr(self._threads, "reader"):
            self._threads.reader = Reader(self)
        return self._threads.reader

    def borrow_reader(self) -> "Reader":
        """For any one thread at a time, with no miss counted yet. It may be put among the `idle_readers` afterwards."""
        try:
            reader = self.idle_readers.pop()
        except IndexError:
            return Reader(self)
        reader.lookup.mailbox.misses, reader.lookup.mailbox.cached_only = 0, False
        return reader


def _complete_pieces(slices: set[Slice]) -> int:
    found, complete = Counter(each.pieces for each in slices), 0
    for pieces in range(2, 2 * MAX_PER_SIDE + 1):
        movers = range(max(1, pieces - MAX_PER_SIDE), min(pieces - 1, MAX_PER_SIDE) + 1)
        # A side of n pieces has from 0 to n kings.
        if found[pieces] < sum((mover + 1) * (pieces - mover + 1) for mover in movers):
            break
        complete = pieces
    return complete


def _new_index() -> Span:
    return Span.zeros(SLICE_IDS)


@kernel
def _publish(new: Span, index: Span) -> None:
    """A thread that finds a table's number must find its listing too, which Python's own stores do not promise."""
    for identity in range(SLICE_IDS):
        if new[identity]:
            atomic_store(index + identity, new[identity])


class Reader:
    """Owns one thread's `lookup`, and explains its failures."""

    def __init__(self, blocks: BlockCache) -> None:
        # No cycle leads back to the cache, so its memory is released as soon as its owner drops it.
        self._opener = _Opener(weakref.proxy(blocks))
        self._callback, self._block_reader = Callback(self._opener.check_header), BlockReader()
        self.lookup = Lookup(
            blocks.cache,
            blocks.listings,
            blocks.full_tables,
            blocks.directory.rules.crowned_continues,
            self._opener.mailbox,
            self._callback.handle,
            self._block_reader.source,
            Span.zeros(MAX_CAPTURES_IN_A_ROW * MOVE_LIST_WORDS),
            Level.zeros(MAX_CAPTURES_IN_A_ROW),
            Room.zeros(),
        )

    @cached_property
    def lookups(self) -> Tuples:
        """`lookup` alone, in the form that is quick to pass."""
        return Tuples(self.lookup)

    @property
    def misses(self) -> int:
        return self.lookup.mailbox.misses

    def failure(self) -> BaseException:
        """Why the last lookup gave FAILED."""
        opener = self._opener
        error, opener.error = opener.error, None
        if error is not None:
            return error
        if not opener.mailbox.last_table:
            # Only a signal, arriving as the callback begins, leaves neither a result nor an error.
            return KeyboardInterrupt()
        return self._block_reader.error(opener.blocks.table(opener.mailbox.last_table))

    def missing(self) -> MissingTableError:
        """Why the last lookup gave MISSING."""
        return self._opener.blocks.directory.missing(slice_of(self.lookup.mailbox.wanted))


class _Opener:
    def __init__(self, blocks: BlockCache) -> None:
        self.blocks = blocks
        self.mailbox = Mailbox.zeros()
        self.error: BaseException | None = None

    def check_header(self) -> None:
        try:
            self.mailbox.file = self.blocks.opened(self.mailbox.table)[1].handle
        except BaseException as error:
            self.error = error


def is_removal(failure: BaseException) -> bool:
    """Whether a lookup FAILED because its table was deleted after the directory was scanned."""
    if isinstance(failure, DamagedTableError):
        return not failure.path.exists()
    return isinstance(failure, MissingTableError)


def id_of(slice_: Slice) -> int:
    (men, kings), (other_men, other_kings) = slice_
    return ((men * ID_BASE + kings) * ID_BASE + other_men) * ID_BASE + other_kings


def slice_of(identity: int) -> Slice:
    men, kings, other_men, other_kings = map(int, np.unravel_index(identity, ID_SHAPE))
    return Slice(Material(men, kings), Material(other_men, other_kings))
