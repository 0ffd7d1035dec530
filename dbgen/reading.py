"""What `solver` may use to read values and distances, and to list or draw the positions of a slice."""

from dbgen.index.areas import block_positions, cell_position
from dbgen.index.sampling import random_positions
from dbgen.index.selection import Selection
from dbgen.probing.batch import score_arrays
from dbgen.probing.cache import Cache
from dbgen.probing.distances import STEP_BITS, DistanceReader, by_block, plies_of
from dbgen.probing.given import in_movers_frame, is_possible
from dbgen.probing.holds import plane_bit, proved_hold, stored_hold
from dbgen.probing.lookup import (
    DRAW,
    FAILED,
    LOSS,
    MAX_CAPTURES_IN_A_ROW,
    MISSING,
    MOST_TABLES,
    UNCACHED,
    WIN,
    Lookup,
    cached_answer,
    full_table,
    locate,
    slice_id,
    stored_score,
)
from dbgen.probing.pool import ReaderPool, pooled_score
from dbgen.probing.reader import BlockCache, Reader, id_of
from dbgen.probing.single import score_one
from dbgen.store.blocks import LOST_PLANE, NOT_WON_PLANE

__all__ = [
    "DRAW",
    "FAILED",
    "LOSS",
    "LOST_PLANE",
    "MAX_CAPTURES_IN_A_ROW",
    "MISSING",
    "MOST_TABLES",
    "NOT_WON_PLANE",
    "STEP_BITS",
    "UNCACHED",
    "WIN",
    "BlockCache",
    "Cache",
    "DistanceReader",
    "Lookup",
    "Reader",
    "ReaderPool",
    "Selection",
    "block_positions",
    "by_block",
    "cached_answer",
    "cell_position",
    "full_table",
    "id_of",
    "in_movers_frame",
    "is_possible",
    "locate",
    "plane_bit",
    "plies_of",
    "pooled_score",
    "proved_hold",
    "random_positions",
    "score_arrays",
    "score_one",
    "slice_id",
    "stored_hold",
    "stored_score",
]
