"""From the planes of a block to a payload that `decoder.py` reads. Each line takes the reference that costs least."""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.simd.blocks import BLOCK_RUNS
from dbgen.kernel.simd.pairs import (
    PAIR_RUNS,
    PAIR_WORDS,
    Pair,
    in_every_word,
    least_word,
    load_pair,
    popcounts,
    shifted_up,
    smaller_words,
    store_pair,
)
from dbgen.kernel.simd.vectors import VECTOR_RUNS, Vector, as_runs, count_set, load, nonzero_words, store, word_of
from dbgen.kernel.spans import Span, load_word
from dbgen.kernel.words import lowest_bit, popcount, without_lowest
from dbgen.store.decoder import MOST_CELLS, MOST_LINES, ONES, ZEROS, Planes, Shape, only_plane, referred_line
from dbgen.store.golomb import write_count, write_list
from dbgen.store.layout import ALL_VALUES, PACKED_FLIPS

# A plane takes at most 2.5 bits a cell, and its references 2 KB.
MOST_PAYLOAD_BYTES = 48 << 10

LINE_WORDS, _RUNS_IN_64_WORDS, _FLIPS_AT_ONCE = VECTOR_RUNS // 2, 128, 6
# Earlier lines are tried so many at a time.
GROUP = 4 * PAIR_WORDS
_HISTORY_PITCH = MOST_LINES + GROUP
# A *choice* is `(its cost in bits << 9) | reference`, so that the least is the best. A flip costs 8 bits.
REFERENCE_BITS = 9
_FLIP_SHIFT = REFERENCE_BITS + 3
# Of changing to each reference, before any flip: 2 bits for the line, and the reference in the code of order 2.
_CHOICES = [((2 * (number + 4).bit_length() - 1) << REFERENCE_BITS) | number for number in range(_HISTORY_PITCH)]
_TO_ZEROS, _TO_ONES = _CHOICES[ZEROS], _CHOICES[ONES]
# A distant reference costs more than a few flips, so it is not looked for; nor is any other for a single flip.
_LINES_TRIED_FOR_A_FLIP = 8


class Encoder(NamedTuple):
    """One thread's scratch."""

    choices: Span  # of the earlier lines, from the nearest
    history: Span  # [word][line]: `decoded`, from the last line to the first, and then zeros
    decoded: Span  # the plane as a decoder will have it
    flips: Span  # a plane
    undecided: Span  # the stored cells that are not won
    cells_before: Span  # [word]: of those that matter
    line_gaps: Span
    references: Span
    cell_gaps: Span

    @classmethod
    def new(cls) -> "Encoder":
        counts = BLOCK_RUNS, BLOCK_RUNS, BLOCK_RUNS, BLOCK_RUNS // 2, MOST_LINES, MOST_LINES, MOST_CELLS + 64
        others = (Span.zeros(count, np.uint32, sparse=True) for count in counts)
        return cls(Span(np.array(_CHOICES[ONES + 1 :])), Span.zeros(LINE_WORDS * _HISTORY_PITCH), *others)


@inline
def differences(history: Span, line: Span, mask: Span, word: int) -> Pair:
    """Of one word of the line from the same in eight earlier ones."""
    earlier, cells = load_pair(as_runs(history + word * _HISTORY_PITCH)), in_every_word(load_word(line + 2 * word))
    return popcounts((earlier ^ cells) & in_every_word(load_word(mask + 2 * word)))


@inline
def _best_earlier_line(encoder: Encoder, history: Span, count: int, line: Span, mask: Span) -> int:
    """The best choice of the nearest lines. The zeros before the first line are never better than ZEROS."""
    best = in_every_word(MOST_CELLS << _FLIP_SHIFT)
    for group in range(0, count, GROUP):
        for eight in range(GROUP // PAIR_WORDS):
            first = group + eight * PAIR_WORDS
            flips = differences(history + first, line, mask, 0) + differences(history + first, line, mask, 1)
            flips += differences(history + first, line, mask, 2) + differences(history + first, line, mask, 3)
            best = smaller_words(best, shifted_up(flips, _FLIP_SHIFT) + load_pair(as_runs(encoder.choices + first)))
    return least_word(best)


@inline
def finish_line(encoder: Encoder, line: int, cells: Vector) -> None:
    store(encoder.decoded + line * VECTOR_RUNS, cells)
    for word in range(LINE_WORDS):
        encoder.history[word * _HISTORY_PITCH + (MOST_LINES - 1 - line)] = word_of(cells, word)


@routine
def _choose_references(encoder: Encoder, plane: Span, mask: Span, lines: int) -> int:
    """Fill `flips`, `line_gaps` and `references`, and return the count of changes."""
    reference, changes, last_change = ZEROS, 0, -1
    for line in range(lines):
        at, history = line * VECTOR_RUNS, encoder.history + (MOST_LINES - line)
        cells, matter = load(plane + at), load(mask + at)
        predicted = referred_line(encoder.decoded, line, reference)
        wrong = count_set((cells ^ predicted) & matter)
        if wrong > 1:
            best = min(
                (wrong << _FLIP_SHIFT) | reference,
                (count_set(cells & matter) << _FLIP_SHIFT) + _TO_ZEROS,
                (count_set(~cells & matter) << _FLIP_SHIFT) + _TO_ONES,
                _best_earlier_line(encoder, history, min(line, wrong * _LINES_TRIED_FOR_A_FLIP), plane + at, mask + at),
            )
            earlier, reference = reference, best & ((1 << REFERENCE_BITS) - 1)
            encoder.line_gaps[changes], encoder.references[changes] = line - last_change - 1, reference
            changes, last_change = changes + (reference != earlier), line if reference != earlier else last_change
            predicted = referred_line(encoder.decoded, line, reference)
        flips = (cells ^ predicted) & matter
        store(encoder.flips + at, flips)
        finish_line(encoder, line, predicted ^ flips)
    return changes


@inline
def _find_flips(encoder: Encoder, runs: int) -> int:
    """Put their cells in `cell_gaps`, and return their count."""
    count = 0
    for first in range(0, runs, _RUNS_IN_64_WORDS):
        words = 0
        for at in range(0, min(runs, _RUNS_IN_64_WORDS), VECTOR_RUNS):
            words |= nonzero_words(load(encoder.flips + (first + at))) << (at >> 1)
        while words:
            at, words, cells = first + 2 * lowest_bit(words), without_lowest(words), encoder.cell_gaps + count
            flips = load_word(encoder.flips + at)
            count += popcount(flips)
            # Several at a time, needed or not, or the loop's end would be mispredicted in most words.
            while flips:
                for index in range(_FLIPS_AT_ONCE):
                    cells[index], flips = 32 * at + lowest_bit(flips), without_lowest(flips)
                cells += _FLIPS_AT_ONCE
    return count


@inline
def _list_flips(encoder: Encoder, mask: Span, shape: Shape) -> int:
    """Fill `cell_gaps`, and return their count."""
    count, counted, last_flip = _find_flips(encoder, shape.runs), 0, -1
    for word in range(shape.runs // 2 if shape.code & PACKED_FLIPS else 0):
        encoder.cells_before[word] = counted
        counted += popcount(load_word(mask + 2 * word))
    for index in range(count):
        cell = encoder.cell_gaps[index]
        if shape.code & PACKED_FLIPS:
            cell = encoder.cells_before[cell >> 6] + popcount(load_word(mask + 2 * (cell >> 6)) & ~(-1 << (cell & 63)))
        encoder.cell_gaps[index], last_flip = cell - last_flip - 1, cell
    return count


@routine
def _write_plane(encoder: Encoder, plane: Span, mask: Span, shape: Shape, payload: Span, position: int) -> int:
    changes = _choose_references(encoder, plane, mask, shape.runs // VECTOR_RUNS)
    position = write_list(payload, write_count(payload, position, changes), changes, encoder.line_gaps, False)
    position = write_list(payload, position, changes, encoder.references, False)
    flips = _list_flips(encoder, mask, shape)
    return write_list(payload, write_count(payload, position, flips), flips, encoder.cell_gaps, False)


@inline
def encode_flips(encoder: Encoder, planes: Planes, shape: Shape, payload: Span) -> int:
    """For a block with several values. Returns the size in bytes."""
    if (shape.code & ALL_VALUES) != ALL_VALUES:
        return (_write_plane(encoder, only_plane(planes, shape.code), shape.stored, shape, payload, 0) + 7) >> 3
    for at in range(0, shape.runs, PAIR_RUNS):
        store_pair(encoder.undecided + at, load_pair(shape.stored + at) & load_pair(planes.not_won + at))
    position = _write_plane(encoder, planes.not_won, shape.stored, shape, payload, 0)
    return (_write_plane(encoder, planes.lost, encoder.undecided, shape, payload, position) + 7) >> 3
