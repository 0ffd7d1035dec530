"""The digest of a slice's stored values: a sum of terms, so that blocks can be added in any order.

It names positions by their pieces, not by their place in a file, and so outlives any padding, block shape or codec.
"""

from dbgen.kernel.blocks import load_row
from dbgen.kernel.jit import routine
from dbgen.kernel.spans import Span
from dbgen.kernel.vectors import any_set
from dbgen.kernel.words import mix, wrapping_add
from dbgen.store.codec import Frame


@routine
def block_digest(frame: Frame, rows: Span, lost: Span, not_won: Span, height: int, width: int, keys: Span) -> int:
    """`rows` holds the block's placements; `keys` is scratch for a row."""
    for run in range(width):
        keys[run] = mix(~frame.columns[32 * run])
    digest = 0
    for row in range(height):
        first = row * width
        if any_set(load_row(not_won + first, width) & load_row(frame.stored + first, width)):
            row_key = mix(rows[row])
            for run in range(width):
                stored = frame.stored[first + run]
                word = lost[first + run] & stored | (not_won[first + run] & stored) << 32
                term = mix(wrapping_add(wrapping_add(row_key, keys[run]), word))
                digest = wrapping_add(digest, term if word else 0)
    return digest
