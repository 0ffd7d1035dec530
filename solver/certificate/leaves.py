"""The tables in which a certificate's lines end.

Most of a check's time would go on decoding blocks, each for a few leaves and again after it had left the cache. So a
leaf is one word, and those whose blocks are not at hand are judged together, in order:

    table << 49 | block within it << 18 | cell << 2 | 2 for the plane "not won" | the bit that the cell must have
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dbgen.errors import RulesMismatchError
from dbgen.kernel.jit import inline, kernel
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount
from dbgen.reading import (
    LOST_PLANE,
    MOST_TABLES,
    NOT_WON_PLANE,
    BlockCache,
    Lookup,
    cell_position,
    locate,
    plane_bit,
    slice_id,
)
from dbgen.rules.ruleset import Rules
from dbgen.tables import TableKey
from solver.book.coverage import Coverage
from solver.book.entries import Masks
from solver.errors import CertificateError

_TABLE_SHIFT, _BLOCK_SHIFT = 49, 18
_BLOCKS, _CELLS = (1 << 31) - 1, 0xFFFF


class Leaves(NamedTuple):
    full: Span  # by slice id, the number of the table or 0
    partial: Span
    consulted: Span  # by number, whether a walk has needed it

    @classmethod
    def named(cls, names: Iterable[str], blocks: BlockCache) -> "Leaves":
        """Raises MissingTableError."""
        keys = _found(names, blocks)
        full, partial = (key for key in keys if not key.base), (key for key in keys if key.base)
        return cls(blocks.index_of(full), blocks.index_of(partial), Span.zeros(MOST_TABLES + 1, "uint8"))

    @classmethod
    def of(cls, coverage: Coverage) -> "Leaves":
        return cls(coverage.full_tables, coverage.partial_tables, Span.zeros(MOST_TABLES + 1, "uint8"))

    def digests(self, blocks: BlockCache) -> dict[str, str]:
        """Of those that were consulted."""
        headers = (blocks.table(number).header for number in self.consulted.array.nonzero()[0].tolist())
        return {str(header.key): f"{header.tally.digest:016x}" for header in headers}


def require_tables(rules: Rules, digests: Mapping[str, str], blocks: BlockCache) -> None:
    """Raises unless they are all there, and are the very ones."""
    if rules != blocks.directory.rules:
        theirs = f"the tables in {blocks.directory.path} follow the {blocks.directory.rules} rules"
        raise RulesMismatchError(f"the certificate follows the {rules} rules, but {theirs}")
    for key, digest in zip(_found(digests, blocks), digests.values(), strict=True):
        table = blocks.table(blocks.numbers[key])
        if table.header.tally.digest != int(digest, 16):
            raise CertificateError(f"the certificate rests on other values than those of {table.path}")


def _found(names: Iterable[str], blocks: BlockCache) -> list[TableKey]:
    keys = [TableKey.parse(name) for name in names]
    if not blocks.numbers.keys() >= set(keys):
        blocks.directory.require(keys)
        blocks.scan()
    return keys


@inline
def full_table_for(leaves: Leaves, position: Masks) -> int:
    """Its number, or 0. The position has no capture."""
    return leaves.full[slice_id(*position)]


@inline
def partial_table_for(leaves: Leaves, position: Masks, prover_moves: bool) -> int:
    """The number of one that can say that the prover holds, or 0."""
    lead = popcount(position[0]) - popcount(position[1])
    return leaves.partial[slice_id(*position)] if (lead if prover_moves else -lead) > 0 else 0


@inline
def leaf_of(lookup: Lookup, table: int, position: Masks, mover_holds: bool, holding: bool) -> int:
    """It claims that the mover holds, or else the other side; or, unless `holding`, that it does not.

    A partial table is asked as if its holder moved.
    """
    block, cell = locate(lookup, table, *position)
    place = (table << _TABLE_SHIFT) | ((block - (lookup.listings + table).first_block) << _BLOCK_SHIFT) | (cell << 2)
    return place | (0 if mover_holds else 2) | (mover_holds != holding)


@inline
def verdict_on(lookup: Lookup, leaf: int) -> int:
    """1 if it is true and 0 if it is not; or FAILED or UNCACHED."""
    table, plane = leaf >> _TABLE_SHIFT, NOT_WON_PLANE if leaf & 2 else LOST_PLANE
    block = (lookup.listings + table).first_block + ((leaf >> _BLOCK_SHIFT) & _BLOCKS)
    bit = plane_bit(lookup, table, block, (leaf >> 2) & _CELLS, plane)
    return bit if bit > 1 else int(bit == (leaf & 1))


@kernel
def first_untrue(lookup: Lookup, leaves: Span, count: int) -> tuple[int, int]:
    """Its index and its verdict; or the count and 1."""
    for index in range(count):
        verdict = verdict_on(lookup, leaves[index])
        if verdict != 1:
            return index, verdict
    return count, 1


def position_of_leaf(leaf: int, blocks: BlockCache) -> tuple[Masks, bool]:
    """With whether the prover moves."""
    key, prover_moves = blocks.key(leaf >> _TABLE_SHIFT), not leaf & 1
    if key.base:
        prover_moves = key.slice.mover.pieces > key.slice.other.pieces
    return cell_position(key.slice, (leaf >> _BLOCK_SHIFT) & _BLOCKS, (leaf >> 2) & _CELLS), prover_moves
