"""The tables that a certificate names, as its walks need them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dbgen.index.partial import TableKey
from dbgen.kernel.jit import inline
from dbgen.kernel.spans import Span
from dbgen.kernel.words import popcount
from dbgen.store.lookup import Lookup, proved_hold, slice_id
from dbgen.store.reader import BlockCache


class Leaves(NamedTuple):
    """By slice id, the number of the table or 0."""

    full: Span
    partial: Span

    @classmethod
    def of(cls, names: Iterable[str], blocks: BlockCache, holding: bool) -> "Leaves":
        """Raises MissingTableError. Partial tables are no help to a win."""
        keys = [TableKey.parse(name) for name in names]
        if not blocks.numbers.keys() >= set(keys):
            blocks.directory.require(keys)
            blocks.scan()
        full, partial = (key for key in keys if not key.base), (key for key in keys if key.base and holding)
        return cls(blocks.index_of(full), blocks.index_of(partial))


def joined_tables(*named: Mapping[str, str]) -> dict[str, str]:
    """Of partial tables for one slice, that over the most pieces stays: it has all the holds of the others."""
    digests = {TableKey.parse(name): digest for each in named for name, digest in each.items()}
    kept = {(key.slice, key.base > 0): key for key in sorted(digests)}
    return {str(key): digests[key] for key in kept.values()}


@inline
def held_by_table(lookup: Lookup, leaves: Leaves, position: tuple[int, int, int], prover_moves: bool) -> int:
    """For a position without a capture: 1 if a partial table proves that the prover holds, else 0; or FAILED."""
    own, other, kings = position
    table = leaves.partial[slice_id(own, other, kings)]
    if table == 0 or (popcount(own) > popcount(other)) != prover_moves:
        return 0
    return proved_hold(lookup, table, position)
