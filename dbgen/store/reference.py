"""The counts and digests that ship with the package, for tables that have been built and checked before."""

import csv
from functools import cache
from importlib import resources

from dbgen.errors import DamagedTableError
from dbgen.index.material import Slice
from dbgen.index.partial import TableKey
from dbgen.rules.ruleset import Rules
from dbgen.store.table import Table


@cache
def _references() -> dict[tuple[str, str], tuple[int, int, int, int]]:
    with resources.files("dbgen.store").joinpath("digests.csv").open(encoding="ascii") as stream:
        return {
            (row["rules"], row["slice"]): (int(row["win"]), int(row["loss"]), int(row["draw"]), int(row["digest"], 16))
            for row in csv.DictReader(stream)
        }


def reference(rules: Rules, slice_: Slice, base: int = 0) -> tuple[int, int, int, int] | None:
    """Wins, losses, draws and digest."""
    return _references().get((rules.value, str(TableKey(slice_, base))))


def check_against_reference(table: Table) -> None:
    """Of the header alone."""
    rules, slice_, _, tally, _, base = table.header
    if tally.positions != slice_.positions:
        raise DamagedTableError(table.path, f"it counts {tally.positions:,} positions, not {slice_.positions:,}")
    if reference(rules, slice_, base) not in (None, (tally.win, tally.loss, tally.draw, tally.digest)):
        raise DamagedTableError(table.path, "its counts or digest differ from the reference")
