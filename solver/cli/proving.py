"""What the commands that prove have in common."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from dbgen.errors import InputError, ResourceError
from dbgen.units import format_size
from solver.cli.output import printable
from solver.position import Position
from solver.result import Result

if TYPE_CHECKING:
    from solver.probe.database import Database

LEAST_TO_SHARE = 16 << 20

# Python, Numba and the compiler on a first run; then each thread's path and scratch.
_BASE_BYTES, _THREAD_BYTES = 400 << 20, 4 << 20
_MEANINGS = {
    Result.WIN: "{mover} wins",
    Result.LOSS: "{other} wins",
    Result.DRAW: "neither side can force a win",
    Result.AT_LEAST_DRAW: "{mover} does not lose",
    Result.AT_MOST_DRAW: "{other} does not lose",
    Result.UNKNOWN: "nothing is proved",
}


def half_of_memory(memory: int | None, threads: int) -> int:
    """For each of the search and the block cache."""
    from solver.search.budgets import search_memory

    memory = 2 * search_memory(None) if memory is None else memory
    fixed = _BASE_BYTES + threads * _THREAD_BYTES
    if memory < fixed + LEAST_TO_SHARE:
        raise ResourceError(f"proving needs at least {format_size(fixed + LEAST_TO_SHARE)} of memory")
    return (memory - fixed) // 2


def require_writable(certificate: Path) -> None:
    """Before the work, not after it. Saving would put a file in the place of a device or a pipe."""
    is_special = certificate.exists() and not certificate.is_file()
    if is_special or not certificate.parent.is_dir() or not os.access(certificate.parent, os.W_OK):
        raise InputError(f"cannot write a certificate to {certificate}")


def warn_without_tables(database: "Database") -> None:
    """A search runs without them too, so nothing else would show a mistyped `--db`."""
    from solver.probe.database import blocks_of

    blocks = blocks_of(database)
    if not blocks.most_pieces:
        print(printable(f"crownhead: {blocks.directory.no_tables()}"), file=sys.stderr)


def describe(position: Position, result: Result) -> str:
    mover, other = ("Black", "White") if position.black_to_move else ("White", "Black")
    return f"{result}: {_MEANINGS[result].format(mover=mover, other=other)}"
