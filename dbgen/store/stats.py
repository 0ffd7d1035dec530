"""`dbgen.stats`: what the tables hold, from their headers."""

from dataclasses import dataclass

from dbgen.rules.ruleset import Rules
from dbgen.store.directory import PathLike, TableDirectory


@dataclass(frozen=True)
class SliceStats:
    """Counts are for the side to move, and include positions with a capture."""

    name: str
    mover_men: int
    mover_kings: int
    other_men: int
    other_kings: int
    positions: int
    win: int
    loss: int
    draw: int
    bytes: int
    digest: str


def stats(directory: PathLike | None = None, *, rules: Rules | str | None = None) -> list[SliceStats]:
    """One row for each table, fewest pieces first."""
    tables = TableDirectory(directory, rules)
    rows = []
    for slice_ in tables.slices():
        _, (mover, other), size, tally, *_ = tables.open(slice_).header
        counts = tally.positions, tally.win, tally.loss, tally.draw
        rows.append(SliceStats(str(slice_), *mover, *other, *counts, size, f"{tally.digest:016x}"))
    return rows
