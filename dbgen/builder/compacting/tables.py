"""Compacts tables one at a time, and in place."""

import shutil
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np
from tqdm import tqdm

from dbgen.builder.compacting.families import MOST_MEMBERS, Stretch, stretches_of
from dbgen.builder.compacting.guides import BYTES_A_BLOCK, Guides
from dbgen.builder.compacting.members import Recoder, thread_bytes
from dbgen.builder.estimate import BASE_BYTES
from dbgen.builder.work.workspace import Workspace
from dbgen.errors import DamagedTableError, ResourceError
from dbgen.index.material import Slice
from dbgen.index.partial import TableKey
from dbgen.kernel.arena import Arena
from dbgen.store.directory import TableDirectory
from dbgen.store.layout import ALL_VALUES, GUIDED_FLIPS, ZSTD
from dbgen.store.suspects import check_not_suspect, note_suspect
from dbgen.store.table import Table
from dbgen.store.tally import Tally
from dbgen.store.tiles import decode_grid, grid_over
from dbgen.store.writer import Blocks, write_table
from dbgen.support.files import naming, sync_directory
from dbgen.support.progress import note, progress_bar
from dbgen.support.units import format_size
from dbgen.support.waiting import wait
from dbgen.system import replace

Job = TypeVar("Job")
Result = TypeVar("Result")

_BLOCKS_AT_ONCE = 1024
# The index of the old file and of the new one.
_INDEX_BYTES_A_BLOCK = 16


class _Needs(NamedTuple):
    shared: int
    thread: int
    payloads: int


def compact_tables(
    directory: TableDirectory, keys: Iterable[TableKey], workspace: Workspace, memory: int, threads: int, progress: bool
) -> list[str]:
    """Those of these that have no guides yet; returns the names of those that changed. The caller holds the lock.

    A new file takes the old one's name only once it has been read back with the same counts and digest. Damaged
    tables are left as they are, and the first is raised when the others are done.
    """
    old, damaged = {}, []
    for key in keys:
        try:
            codes, lengths = (table := directory.open(*key)).index()
            if lengths.any() and codes.max() < GUIDED_FLIPS:
                old[table] = _needs(key.slice, lengths)
        except DamagedTableError as error:
            damaged.append(error)
    names, before, after = [], 0, 0
    if old:
        if (least := max(needs.shared + needs.thread for needs in old.values())) > memory:
            raise ResourceError(
                f"compacting needs {format_size(least * 1.05)} of memory, and may use {format_size(memory)}"
            )
        workspace.prepare()
    with progress_bar(
        progress and bool(old), "Compacting", sum(each.payloads for each in old.values()), "blocks"
    ) as bar:
        for table, needs in old.items():
            affordable = min(threads, (memory - needs.shared) // needs.thread)
            try:
                with ThreadPoolExecutor(affordable) as pool:
                    size = _Compactor(table, pool, affordable, bar).compact(workspace)
                if size is not None:
                    before, after = before + table.header.file_bytes, after + size
                    names.append(str(table.header.key))
            except DamagedTableError as error:
                damaged.append(error)
            finally:
                workspace.delete(workspace.path / table.path.name)
    if names:
        note(progress, f"Compacted {len(names)} of the tables, from {format_size(before)} to {format_size(after)}.")
    if damaged:
        raise damaged[0]
    return names


def _needs(slice_: Slice, lengths: np.ndarray) -> _Needs:
    """The new payloads of a stretch wait in memory until all are made, and are taken to be no longer than the old."""
    stretches = (lengths[each.blocks.start : each.blocks.stop] for each in stretches_of(slice_))
    stretch = max(BYTES_A_BLOCK * len(each) + int(each.sum(dtype=np.int64)) for each in stretches)
    payloads = int(np.count_nonzero(lengths))
    return _Needs(BASE_BYTES + _INDEX_BYTES_A_BLOCK * len(lengths) + stretch, thread_bytes(payloads), payloads)


class _Compactor:
    def __init__(self, table: Table, pool: ThreadPoolExecutor, threads: int, bar: tqdm) -> None:
        self._table, self._pool, self._threads, self._bar = table, pool, threads, bar
        self._codes, lengths = table.index()
        self._most_members, self._own = min(int(np.count_nonzero(lengths)), MOST_MEMBERS), threading.local()

    def compact(self, workspace: Workspace) -> int | None:
        """Its new size, or None if it stays as it is."""
        table, header = self._table, self._table.header
        check_not_suspect(table.path)
        with workspace.writing(workspace.path / table.path.name, durable=True) as stream:
            stretches = (blocks for stretch in stretches_of(header.slice) for blocks in self._recoded(stretch))
            write_table(stream, header.rules, header.slice, chain([header.tally], stretches), header.base)
        draft = Table(workspace.path, *header.key)
        draft.check_bytes()
        if draft.header.file_bytes >= header.file_bytes and self._codes.max() > ZSTD + ALL_VALUES:
            return None
        if not self._has_its_values(draft):
            if self._has_its_values(table):
                raise DamagedTableError(draft.path, "it does not read back as it was written")
            error = DamagedTableError(table.path, "its decoded values do not match its counts and digest")
            note_suspect(error)
            raise error
        with naming(table.path):
            shutil.copymode(table.path, draft.path)
            replace(draft.path, table.path)
        if workspace.quota:
            workspace.quota.give_back(header.file_bytes)
        sync_directory(table.path.parent)
        return draft.header.file_bytes

    def _recoded(self, stretch: Stretch) -> Iterator[Blocks]:
        first, guides = stretch.blocks.start, Guides(stretch)
        values = self._codes[first : stretch.blocks.stop] & ALL_VALUES

        def compare(family: tuple[int, np.ndarray]) -> None:
            side, members = family
            guides.note(side, members, self._recoder().compare(first + members, int(values[members[0]])))

        def encode(batch: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, Blocks]:
            members, places = batch
            return members[: len(places)], self._recoder().encode(first + members, int(values[members[0]]), places)

        deque(self._each(compare, stretch.families(values, self._table.header.slice.other.strips)), 0)
        guides.choose()
        codes, payloads = values.copy(), [b""] * len(values)
        for members, blocks in self._each(encode, guides.batches(values)):
            codes[members] = blocks.codes
            for member, block in zip(members.tolist(), blocks.split(len(members)), strict=True):
                payloads[member] = bytes(block.payloads)
            self._bar.update(len(members))
        for start in range(0, len(values), _BLOCKS_AT_ONCE):
            some = payloads[start : start + _BLOCKS_AT_ONCE]
            yield Blocks(codes[start : start + len(some)], np.array(list(map(len, some))), b"".join(some))

    def _recoder(self) -> Recoder:
        if not hasattr(self._own, "recoder"):
            self._own.recoder = Recoder(self._table, self._most_members)
        return self._own.recoder

    def _has_its_values(self, table: Table) -> bool:
        def recount(rectangle: tuple[range, range]) -> Tally:
            return decode_grid(table, grid_over(table.header.key, *rectangle, Arena(0)), None)

        tallies = list(self._each(recount, _rectangles(table.header.slice)))
        return Tally.total(tallies).stored == self._table.header.tally.stored

    def _each(self, task: Callable[[Job], Result], jobs: Iterator[Job]) -> Iterator[Result]:
        """In order. Few are ahead, so that little waits in memory and Ctrl-C is soon obeyed."""
        pending: deque[Future[Result]] = deque()
        while True:
            pending.extend(self._pool.submit(task, job) for job in islice(jobs, 2 * self._threads - len(pending)))
            if not pending:
                return
            wait([pending[0]])
            yield pending.popleft().result()


def _rectangles(slice_: Slice) -> Iterator[tuple[range, range]]:
    """Strips and chunks. Each is a run of consecutive blocks: whole strips, or part of one."""
    strips, chunks = range(slice_.mover.strips), range(slice_.other.strips)
    step = max(_BLOCKS_AT_ONCE // len(chunks), 1)
    for strip in strips[::step]:
        for chunk in chunks[::_BLOCKS_AT_ONCE]:
            yield strips[strip : strip + step], chunks[chunk : chunk + _BLOCKS_AT_ONCE]
