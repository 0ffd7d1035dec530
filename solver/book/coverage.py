"""Which tables a proof may end in."""

from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from dbgen.errors import InputError
from dbgen.kernel.spans import Span
from dbgen.reading import BlockCache
from dbgen.tables import TableKey


class Coverage(NamedTuple):
    pieces: int  # of the largest full table
    partial_pieces: int  # of the largest partial table, or 0
    full_tables: Span  # by slice id, its number or 0
    partial_tables: Span

    @classmethod
    def of(cls, blocks: BlockCache, max_pieces: int | None = None) -> "Coverage":
        """All that the directory has now."""
        if max_pieces is not None and max_pieces < 0:
            raise InputError(f"the most pieces to look up cannot be {max_pieces}")
        blocks.scan_if_changed()
        known, tables = _KNOWN.setdefault(blocks, {}), blocks.numbers
        if (max_pieces, len(tables)) not in known:
            keys = (key for key in tables if max_pieces is None or key.slice.pieces <= max_pieces)
            known[max_pieces, len(tables)] = cls.only(blocks, keys)
        return known[max_pieces, len(tables)]

    @classmethod
    def only(cls, blocks: BlockCache, tables: Iterable[TableKey]) -> "Coverage":
        """Of partial tables for one slice, that over the most pieces: it has all the holds of the others."""
        keys = set(tables)
        full = [key for key in keys if not key.base]
        partial = sorted((key for key in keys if key.base and (key.slice, 0) not in keys), key=lambda key: key.base)
        pieces, partial_pieces = (max((key.slice.pieces for key in each), default=0) for each in (full, partial))
        return cls(pieces, partial_pieces, blocks.index_of(full), blocks.index_of(partial))

    @property
    def reach(self) -> int:
        """The most pieces that are looked up."""
        return max(self.pieces, self.partial_pieces)


# By the most pieces and the number of tables, which only grows.
_KNOWN = WeakKeyDictionary[BlockCache, dict[tuple[int | None, int], Coverage]]()
