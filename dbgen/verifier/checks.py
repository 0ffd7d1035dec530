"""The checks of one table. Each raises DamagedTableError."""

import threading

import numpy as np

from dbgen.errors import DamagedTableError
from dbgen.index.bands import Cut, Tile
from dbgen.kernel.arena import Arena
from dbgen.rules.board import bits
from dbgen.store.reader import BlockCache
from dbgen.store.suspects import note_suspect
from dbgen.store.table import Table
from dbgen.store.tally import Tally
from dbgen.store.tiles import decode_tile
from dbgen.verifier.consistency import AreaChecker, InconsistencyError, areas
from dbgen.verifier.holds import HoldChecker

_TILE_CELLS = 1 << 28
_ARENA_BYTES = 16 << 20


def check_decoded(table: Table, stop: threading.Event) -> None:
    """Decode every block, and compare the counts and digest of what comes out with the header's."""
    slice_ = table.header.slice
    cut, arena, tallies = Cut(slice_.pieces, _TILE_CELLS), Arena(_ARENA_BYTES), []
    for mover in cut.bands(slice_.mover):
        for waiter in cut.bands(slice_.other):
            if stop.is_set():
                return
            with arena.borrowed():
                tallies.append(decode_tile(table, Tile(waiter, mover), None, arena))
    if Tally.total(tallies)[3:] != table.header.tally[3:]:
        raise _suspected(table, "its decoded values do not match its counts and digest")


def check_consistency(table: Table, blocks: BlockCache, quota: int | None, seed: int, stop: threading.Event) -> int:
    """Check at least `quota` stored positions, or all, and return how many. Checking all also recounts the slice."""
    slice_, tally = table.header.slice, table.header.tally
    checker = HoldChecker(blocks, table.header.key) if table.header.base else AreaChecker(blocks.reader(), slice_)
    if quota is not None and quota >= stored_positions(table):
        quota = None
    generator = None if quota is None else np.random.default_rng([seed, *slice_.mover, *slice_.other])
    try:
        for area in areas(slice_, generator):
            if stop.is_set() or (quota is not None and checker.stored >= quota):
                return checker.stored
            checker.check(*area)
    except InconsistencyError as error:
        own, other, kings = error.args
        white, black = (
            ",".join("K" * (kings >> bit & 1) + str(bit + 1) for bit in bits(side)) for side in (other, own)
        )
        fault = "is not what its moves give" if table.header.base else "is not the best of its moves"
        reason = f"its value for B:W{white}:B{black} {fault}, so it or a table it leads to is wrong"
        raise _suspected(table, reason) from None
    if checker.counts != tally[:3]:
        raise _suspected(table, "its counts are not those of its positions")
    return checker.stored


def stored_positions(table: Table) -> int:
    tally = table.header.tally
    return tally.stored_win + tally.stored_loss + tally.stored_draw


def _suspected(table: Table, reason: str) -> DamagedTableError:
    error = DamagedTableError(table.path, reason)
    note_suspect(error)
    return error
