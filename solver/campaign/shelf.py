"""The certificate files of a campaign, and the disk that they may take."""

import hashlib
from pathlib import Path

from solver.campaign.rows import Entry, Store
from solver.campaign.tree import successors_of
from solver.certificate.file import Certificate, strategies_of
from solver.result import Result

FOLDER = "certificates"
DEFAULT_DISK = 16 << 30

_DISK_BLOCK = 4096
_SHARE_LEFT_BY_EVICTION = 0.9


def certificate_path(directory: Path, fen: str, claim: Result) -> Path:
    name = hashlib.sha256(fen.encode()).hexdigest()[:32]
    return directory / FOLDER / name[:2] / f"{name}-{claim}.proof"


def first_choice(certificate: Certificate) -> int | None:
    """The successor that the prover chooses, if it moves first."""
    goal, strategy = strategies_of(certificate)[0]
    if not (goal.prover_first and strategy.positions):
        return None
    return strategy.choices[:1][0] if len(successors_of(certificate.position, certificate.rules)) > 1 else 0


class Shelf:
    """For the coordinator, within its transactions."""

    def __init__(self, directory: Path, store: Store, budget: int) -> None:
        """Clears away what jobs left behind when they were lost."""
        self._directory, self._store, self._budget = directory, store, budget
        kept = {self._path(fen, entry.claim): entry.bytes for fen, entry in store.kept_certificates()}
        self._used = sum(kept.values())
        (directory / FOLDER).mkdir(exist_ok=True)
        for pattern in ("??/*-*.proof", "??/.*.partial"):
            for path in set((directory / FOLDER).glob(pattern)) - kept.keys():
                path.unlink(missing_ok=True)

    def add(self, entry: Entry) -> None:
        entry = entry._replace(bytes=-(-entry.bytes // _DISK_BLOCK) * _DISK_BLOCK)
        if self._store.add_certificate(entry):
            self._used += entry.bytes

    def trim(self) -> None:
        """Over the budget, drop those that are quickest to prove again for their size."""
        if self._used <= self._budget:
            return
        for fen, entry in sorted(self._store.kept_certificates(), key=lambda kept: kept[1].seconds / kept[1].bytes):
            self._store.drop_certificate(entry)
            self._path(fen, entry.claim).unlink(missing_ok=True)
            self._used -= entry.bytes
            if self._used <= self._budget * _SHARE_LEFT_BY_EVICTION:
                break

    def _path(self, fen: str, claim: str) -> Path:
        return certificate_path(self._directory, fen, Result(claim))
