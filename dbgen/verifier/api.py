"""`dbgen.verify`."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from dbgen.errors import DamagedTableError, InputError, MissingTableError, RulesMismatchError
from dbgen.index.material import slices_up_to
from dbgen.index.partial import TableKey, partial_slices
from dbgen.machine import free_memory, thread_count
from dbgen.progress import progress_bar
from dbgen.rules.ruleset import Rules
from dbgen.store.directory import PathLike, TableDirectory
from dbgen.store.layout import table_path
from dbgen.store.reader import BlockCache
from dbgen.store.reference import check_against_reference, reference
from dbgen.store.table import Table
from dbgen.verifier.checks import check_consistency, check_decoded, stored_positions

Checked = TypeVar("Checked")

DEFAULT_SAMPLE = 100_000_000
_MAX_CACHE_BYTES = 1 << 30


@dataclass(frozen=True)
class Verification:
    tables: int
    damaged: list[DamagedTableError]
    unreferenced: list[str]
    """Slices for which no reference digest ships, so that only their own header vouches for them."""
    consistent_positions: int
    """Positions that the deep check compared with their moves."""
    unchecked: list[str]
    """Slices that the deep check could not finish, because their moves lead to a missing or damaged table."""
    pieces: int = 0
    """Of the largest full table."""
    missing: list[str] = field(default_factory=list)
    """Slices of up to `pieces` that have no table. A build may have left them out on purpose, so `ok` ignores them."""
    partial: dict[int, int] = field(default_factory=dict)
    """For each base of partial tables, the pieces of the largest. `missing` lists their gaps too."""

    @property
    def ok(self) -> bool:
        return not self.damaged and not self.unchecked


def verify(
    directory: PathLike | None = None,
    *,
    deep: bool = False,
    sample: int | None = DEFAULT_SAMPLE,
    seed: int = 0,
    rules: Rules | str | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Verification:
    """Check every table's checksums, and the counts and digest of its decoded values.

    `deep` adds one-ply consistency, on at least `sample` positions spread over all slices, or with None on all.
    """
    if (sample is not None and sample < 1) or seed < 0:
        raise InputError("the sample must be positive, and the seed not negative")
    run = _Run(TableDirectory(directory, rules), thread_count(threads), progress)
    keys = run.tables.listed()
    if not keys:
        raise MissingTableError(run.tables.no_tables())
    sound = dict(run.each("Checking", {key: key.slice.positions for key in keys}, run.check_table))
    checked: dict[TableKey, int] = {}
    if deep:
        blocks = BlockCache(_Only(run.tables, list(sound)), min(_MAX_CACHE_BYTES, free_memory() // 2))
        quotas = _share(sample, {key: stored_positions(table) for key, table in sound.items()})

        def check_moves(key: TableKey) -> int:
            return check_consistency(sound[key], blocks, quotas[key], seed, run.stop)

        checked = dict(run.each("Comparing moves", quotas, check_moves))
    reach = {key.base: key.slice.pieces for key in keys}  # the last of each base is its largest
    pieces, present = max(reach.pop(0, 0), *reach, 0), set(keys)
    expected = [TableKey(each) for each in slices_up_to(pieces)]
    expected += [TableKey(each, base) for base, most in reach.items() for each in partial_slices(base, most)]
    return Verification(
        pieces=pieces,
        partial=reach,
        missing=[str(key) for key in expected if key not in present],
        tables=len(keys),
        damaged=list(run.damaged.values()),
        unreferenced=[str(key) for key in sound if reference(run.tables.rules, *key) is None],
        consistent_positions=sum(checked.values()),
        unchecked=[str(key) for key in sound if deep and key not in checked and sound[key].path not in run.damaged],
    )


def _share(sample: int | None, sizes: dict[TableKey, int]) -> dict[TableKey, int]:
    """Equal shares. What a small table cannot use goes to the others."""
    if sample is None:
        return sizes
    quotas = {}
    for done, (key, size) in enumerate(sorted(sizes.items(), key=lambda item: item[1])):
        quotas[key] = min(size, max(1, -(-sample // (len(sizes) - done))))
        sample -= quotas[key]
    return quotas


class _Only(TableDirectory):
    """Hides the tables that have failed already, or their wrong values would be blamed on sound ones."""

    def __init__(self, tables: TableDirectory, keys: list[TableKey]) -> None:
        self.path, self.rules, self._keys = tables.path, tables.rules, keys

    def listed(self) -> list[TableKey]:
        return self._keys


class _Run:
    def __init__(self, tables: TableDirectory, threads: int, progress: bool) -> None:
        self.tables, self._threads, self._progress = tables, threads, progress
        self.damaged: dict[Path, DamagedTableError] = {}
        self.stop = threading.Event()

    def check_table(self, key: TableKey) -> Table:
        try:
            table = self.tables.open(*key)
        except RulesMismatchError:
            raise DamagedTableError(table_path(self.tables.path, *key), "it follows the other rules") from None
        table.check_bytes()
        check_against_reference(table)
        check_decoded(table, self.stop)
        return table

    def each(
        self, label: str, weights: dict[TableKey, int], check: Callable[[TableKey], Checked]
    ) -> Iterator[tuple[TableKey, Checked]]:
        """The tables that pass, with their results."""
        bar = progress_bar(self._progress, label, sum(weights.values()), "positions")
        with bar, ThreadPoolExecutor(self._threads) as pool:
            try:
                for key, future in [(each, pool.submit(check, each)) for each in weights]:
                    try:
                        yield key, future.result()
                    except DamagedTableError as error:
                        self.damaged.setdefault(error.path, error)
                    except MissingTableError:
                        pass
                    bar.update(weights[key])
            except BaseException:
                self.stop.set()
                pool.shutdown(cancel_futures=True)
                raise
