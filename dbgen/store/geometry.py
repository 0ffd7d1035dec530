"""Which cells of a block are *stored*: the positions in which the mover has no capture."""

from typing import NamedTuple

import numpy as np

from dbgen.index.columns import MASK_RUNS, describe_strip
from dbgen.index.material import STRIP
from dbgen.index.ranks import list_placements
from dbgen.index.sieve import BY_COLUMNS, SIEVE_RUNS, Rows, fill_sieve, list_entries, sift
from dbgen.kernel.jit import inline, routine
from dbgen.kernel.simd.blocks import BLOCK_RUNS
from dbgen.kernel.simd.pairs import PAIR_RUNS, PAIR_WORDS, in_every_word, load_pair, popcounts, sum_of_words
from dbgen.kernel.spans import Span
from dbgen.kernel.words import mix
from dbgen.rules.board import MAX_PER_SIDE

_LONE_STRIP = 32
STRIP_BITS = STRIP.bit_length() - 1


class Geometry(NamedTuple):
    """Scratch that says which cells of one block are stored."""

    columns: Span  # placements
    rows: Span  # placements
    entries: Span  # of those rows
    masks: Span
    sieve: Span
    legal: Span  # a block
    stored: Span  # a block
    run_keys: Span  # what the first column of each run adds to the digest

    @classmethod
    def new(cls) -> "Geometry":
        runs = (Span.zeros(count, np.uint32) for count in (MASK_RUNS, SIEVE_RUNS, BLOCK_RUNS, BLOCK_RUNS))
        masks, sieve, legal, stored = runs
        entries = Span.zeros(STRIP * MAX_PER_SIDE, np.int16)
        return cls(Span.zeros(STRIP), Span.zeros(STRIP), entries, masks, sieve, legal, stored, Span.zeros(PAIR_WORDS))


@inline
def strip_of(pieces: int) -> int:
    return _LONE_STRIP if pieces == 1 else STRIP


@routine
def set_columns(geometry: Geometry, men: int, kings: int, strip: int) -> None:
    count = strip_of(men + kings)
    list_placements(men, kings, strip * count, count, geometry.columns)
    for run in range(PAIR_WORDS):
        geometry.run_keys[run] = mix(~geometry.columns[(32 * run) & (count - 1)])
    describe_strip(geometry.columns, count, geometry.masks)
    fill_sieve(BY_COLUMNS, geometry.masks, geometry.sieve)


@inline
def set_rows(geometry: Geometry, men: int, kings: int, chunk: int, width: int) -> int:
    """Sift these rows against the columns already set, and return the count of stored cells."""
    rows = Rows(geometry.entries, men + kings, strip_of(men + kings))
    list_placements(men, kings, chunk * rows.height, rows.height, geometry.rows)
    list_entries(BY_COLUMNS, geometry.rows, rows.height, rows)
    sift(geometry.sieve, rows, width, geometry.legal, geometry.stored)
    return count_cells(geometry.stored, rows.height * width)


@inline
def count_cells(plane: Span, runs: int) -> int:
    cells = in_every_word(0)
    for at in range(0, runs, PAIR_RUNS):
        cells += popcounts(load_pair(plane + at))
    return sum_of_words(cells)
