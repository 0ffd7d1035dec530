"""The certificate files of a campaign, and the disk that they may take."""

import hashlib
import sqlite3
from pathlib import Path
from typing import NamedTuple

from solver.result import Result

FOLDER = "certificates"
DEFAULT_DISK = 16 << 30

_DISK_BLOCK = 4096
_SHARE_LEFT_BY_EVICTION = 0.9
_KEPT = "SELECT fen, claim, bytes, node FROM certificates JOIN nodes ON id = node WHERE bytes > 0"


class Entry(NamedTuple):
    """A row of `certificates`."""

    node: int
    claim: str
    positions: int
    bytes: int  # on the disk; 0 once it is dropped
    seconds: float
    choice: int | None


def certificate_path(directory: Path, fen: str, claim: Result) -> Path:
    name = hashlib.sha256(fen.encode()).hexdigest()[:32]
    return directory / FOLDER / name[:2] / f"{name}-{claim}.proof"


class Shelf:
    """For the coordinator, within its transactions."""

    def __init__(self, directory: Path, connection: sqlite3.Connection, budget: int) -> None:
        """Clears away what jobs left behind when they were lost."""
        self._directory, self._connection, self._budget = directory, connection, budget
        kept = {self._path(fen, claim): size for fen, claim, size, _ in connection.execute(_KEPT)}
        self._used = sum(kept.values())
        (directory / FOLDER).mkdir(exist_ok=True)
        for pattern in ("??/*-*.proof", "??/.*.partial"):
            for path in set((directory / FOLDER).glob(pattern)) - kept.keys():
                path.unlink(missing_ok=True)

    def add(self, entry: Entry) -> None:
        entry = entry._replace(bytes=-(-entry.bytes // _DISK_BLOCK) * _DISK_BLOCK)
        added = self._connection.execute("INSERT OR IGNORE INTO certificates VALUES (?, ?, ?, ?, ?, ?)", entry)
        self._used += entry.bytes * added.rowcount

    def trim(self) -> None:
        """Over the budget, drop those that are quickest to prove again for their size."""
        if self._used <= self._budget:
            return
        for fen, claim, size, node in self._connection.execute(f"{_KEPT} ORDER BY seconds / bytes").fetchall():
            self._connection.execute("UPDATE certificates SET bytes = 0 WHERE node = ? AND claim = ?", (node, claim))
            self._path(fen, claim).unlink(missing_ok=True)
            self._used -= size
            if self._used <= self._budget * _SHARE_LEFT_BY_EVICTION:
                break

    def _path(self, fen: str, claim: str) -> Path:
        return certificate_path(self._directory, fen, Result(claim))
