"""The upper part of a proof: an opening book, and a guide to finding the proof again. It proves nothing."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dbgen.errors import InputError, UnsupportedFormatError
from dbgen.rules.board import MAX_PER_SIDE
from dbgen.rules.ruleset import Rules
from dbgen.tables import PathLike
from solver.book.entries import WORTHS, are_positions, columns_of, worths_of
from solver.book.log import packed_entries, unpacked_entries
from solver.certificate.claims import GOALS, Claim
from solver.position import Position, after, in_movers_frame
from solver.result import Result
from solver.saving import saving

VERSION = 1
MOST_ENTRIES = 1 << 22

_SHARE_KEPT = 1 / 64
_HEIGHTS = WORTHS + 2 * MAX_PER_SIDE
# Positions so near a root stay even if they add little to the proof, as they do after a transposition.
_PLIES_KEPT, _MOST_POSITIONS_A_PLY, _MOST_ROOTS = 4, 2000, 250
_CHECKSUM_BYTES, _MOST_BYTES = 32, 20 * MOST_ENTRIES
_FIRST_LINE = re.compile(rb"crownhead outline ([0-9]{1,9})\n")
_HEADER = re.compile(rb"rules (\S+)\n((?:root \S+ \S+\n)+)entries ([0-9]{1,9})\n")


@dataclass(frozen=True, eq=False)
class Outline:
    """Made by `solver.outline`. Nothing checks one that is loaded, so it is only ever taken as advice."""

    claims: tuple[Claim, ...]
    rules: Rules
    _entries: np.ndarray = field(repr=False)

    @property
    def positions(self) -> int:
        return len(self._entries)

    def save(self, path: PathLike) -> None:
        lines = [f"crownhead outline {VERSION}", f"rules {self.rules}"]
        lines += [*(f"root {result} {root.fen}" for root, result in self.claims), f"entries {self.positions}\n"]
        data = "\n".join(lines).encode() + packed_entries(self._entries)
        with saving(Path(path).expanduser()) as stream:
            stream.write(data + hashlib.sha256(data).digest())

    @classmethod
    def load(cls, path: PathLike) -> "Outline":
        """Raises InputError if the file is damaged."""
        try:
            with Path(path).expanduser().open("rb") as stream:
                data = stream.read(_MOST_BYTES)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        if not (first_line := _FIRST_LINE.match(data)):
            raise InputError(f"{path} is damaged or no outline: it does not begin as one does")
        if hashlib.sha256(data[:-_CHECKSUM_BYTES]).digest() != data[-_CHECKSUM_BYTES:]:
            raise InputError(f"{path} is damaged or cut short: it fails its checksum")
        if int(first_line[1]) != VERSION:
            raise UnsupportedFormatError(f"{path} (version {int(first_line[1])}) needs a later Crownhead")
        try:
            return cls(*_parse(data[first_line.end() : -_CHECKSUM_BYTES]))
        except ValueError as error:
            raise InputError(f"{path} is malformed: {error}") from None


def entries_of(outline: Outline) -> np.ndarray:
    """As in a book."""
    return outline._entries


def upper_part(
    claims: Iterable[Claim], rules: Rules, batches: Iterable[np.ndarray], share: float | None, plies: int = _PLIES_KEPT
) -> Outline:
    """Of a proof's entries: those with most below them, up to this share, and those so many plies from a root."""
    claims, kept, counts = tuple(claims), np.zeros((0, 2), np.int64), np.zeros(_HEIGHTS, np.int64)
    near, least = _pieces_near([claim.position for claim in claims], rules, plies), 0
    fewest = np.bitwise_count(near.view(np.uint64)).min()

    def above(entries: np.ndarray) -> np.ndarray:
        entries = entries[(_heights_of(entries) >= least) | (_pieces_of(entries) >= fewest)]
        return entries[(_heights_of(entries) >= least) | np.isin(entries[:, 0], near)]

    def least_for(most: float) -> int:
        """The highest stay whatever their count."""
        return min(int(np.count_nonzero(counts[::-1].cumsum() > most)), int(np.flatnonzero(counts).max(initial=0)))

    for batch in batches:
        counts += np.bincount(_heights_of(batch), minlength=_HEIGHTS)
        least = least_for(MOST_ENTRIES)
        kept = np.concatenate((above(kept), above(batch)))
    least = max(least, least_for((_SHARE_KEPT if share is None else share) * counts.sum()))
    kept = above(kept)
    kept = kept[np.argsort(-_heights_of(kept).astype(np.int8), kind="stable")[:MOST_ENTRIES]]
    return Outline(claims, rules, kept[np.unique(columns_of(kept)[:, :3], axis=0, return_index=True)[1]])


def _heights_of(entries: np.ndarray) -> np.ndarray:
    """The highest worth is that of all that took long, so those go by their pieces: the more, the nearer a root."""
    worths = worths_of(entries)
    return worths + (worths == WORTHS - 1) * _pieces_of(entries)


def _pieces_of(entries: np.ndarray) -> np.ndarray:
    return np.bitwise_count(entries[:, 0].view(np.uint64))


def _pieces_near(roots: list[Position], rules: Rules, plies: int) -> np.ndarray:
    """The first words of their entries."""
    found, last = set(roots), set(roots)
    for _ in range(plies):
        if len(last) <= min(len(roots), _MOST_ROOTS) * _MOST_POSITIONS_A_PLY * 2 ** (plies - _PLIES_KEPT):
            last = {after(position, move) for position in last for move in position.legal_moves(rules)}
            found |= last
    return np.array([in_movers_frame(position)[:2] for position in found], np.uint32).view(np.int64).reshape(-1)


def _parse(content: bytes) -> tuple[tuple[Claim, ...], Rules, np.ndarray]:
    if not (header := _HEADER.match(content)):
        raise ValueError("its header does not have the lines that it must")
    roots = (line.split()[1:] for line in header[2].decode().splitlines())
    claims = tuple(Claim(Position.from_fen(fen), Result(result)) for result, fen in roots)
    if int(header[3]) > MOST_ENTRIES or any(result not in GOALS for _, result in claims):
        raise ValueError(f"it claims nothing of a root, or has more than {MOST_ENTRIES:,} positions")
    entries = unpacked_entries(content[header.end() :], int(header[3]))
    if entries is None or not are_positions(*columns_of(entries).T[:3]).all():
        raise ValueError("its positions cannot be read")
    return claims, Rules(header[1].decode()), entries
