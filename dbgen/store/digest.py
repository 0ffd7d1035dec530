"""The digest of a slice's stored values: a sum of terms, so that blocks can be added in any order.

It names positions by their pieces, not by their place in a file, and so outlives any padding, block shape or codec.
"""

from dbgen.kernel.jit import routine
from dbgen.kernel.simd.pairs import in_every_word, joined_runs, load_pair, mixed, sum_of_words, where_set
from dbgen.kernel.simd.vectors import VECTOR_RUNS, as_runs, load
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix
from dbgen.store.decoder import Planes
from dbgen.store.geometry import Geometry


@routine
def block_digest(geometry: Geometry, rows: Span, planes: Planes, height: int, width: int) -> int:
    """`rows` holds the block's placements. Eight runs are mixed side by side: one row's, or one from each of eight."""
    digest, run_keys = in_every_word(0), load_pair(as_runs(geometry.run_keys))
    for at in range(0, height * width, VECTOR_RUNS):
        row_keys = mixed(load_pair(as_runs(rows + at))) if width == 1 else in_every_word(mix(rows[at >> 3]))
        stored = load(geometry.stored + at)
        words = joined_runs(load(planes.lost + at) & stored, load(planes.not_won + at) & stored)
        digest += where_set(words, mixed(row_keys + run_keys + words))
    return sum_of_words(digest)
