"""From the planes of a block and of its guide to what `guided.py` reads."""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.simd.pairs import PAIR_WORDS, in_every_word, least_word, load_pair, shifted_up, smaller_words
from dbgen.kernel.simd.vectors import VECTOR_RUNS, Vector, as_runs, count_set, load, store, word_of
from dbgen.kernel.spans import Span
from dbgen.kernel.words import extract, lowest_bit, popcount, shift_down, without_lowest
from dbgen.store.decoder import MOST_CELLS, MOST_LINES, ONES, ZEROS, referred_line
from dbgen.store.encoder import GROUP, LINE_WORDS, REFERENCE_BITS, Encoder, differences, finish_line
from dbgen.store.golomb import write_count, write_list
from dbgen.store.guided import AS_THE_GUIDE, GuidedPlane, plain_reference, predict

_KINDS, _KIND_PITCH = 3, MOST_CELLS + 64
# As in `encoder.py`. A cell that the reference has wrong costs 2 bits, and 4 more if the guide has it wrong too.
_WRONG_SHIFT, _MISLED_SHIFT = REFERENCE_BITS + 1, REFERENCE_BITS + 2
_CHOICES = np.array(
    [((2 * (number + 4).bit_length() + 3) << REFERENCE_BITS) | number for number in range(MOST_LINES + 2 * GROUP)]
)
_FIRST_LINE_CHOICE, _LEAST_COST_OF_A_CHANGE = ONES + 2, int(_CHOICES[0])
_LINES_TRIED_FOR_A_BIT, _LATER_CHANGE = 4, 6 << REFERENCE_BITS
_REFERENCE, _NO_CHOICE = (1 << REFERENCE_BITS) - 1, MOST_CELLS << _MISLED_SHIFT


class GuidedEncoder(NamedTuple):
    """One thread's scratch."""

    plain: Encoder
    choices: Span
    masks: Span  # the `_masks` of a line
    gaps: Span  # [kind][flip]

    @classmethod
    def new(cls) -> "GuidedEncoder":
        gaps = Span.zeros(_KINDS * _KIND_PITCH, np.uint32, sparse=True)
        return cls(Encoder.new(), Span(_CHOICES), Span.zeros(2 * VECTOR_RUNS, np.uint32), gaps)


@inline
def _masks(plane: GuidedPlane, line: int) -> tuple[Vector, Vector]:
    """The cells that matter, and those of them that the guide has wrong."""
    at = line * VECTOR_RUNS
    matter = load(plane.stored + at) & load(plane.undecided + at)
    return matter, matter & (load(plane.cells + at) ^ load(plane.guide + at))


@inline
def _cost(encoder: GuidedEncoder, plane: GuidedPlane, line: int, reference: int) -> int:
    matter, misleading = _masks(plane, line)
    copied = referred_line(encoder.plain.decoded, line, plain_reference(plane, line, reference))
    wrong = load(plane.cells + line * VECTOR_RUNS) ^ copied
    return (count_set(wrong & matter) << _WRONG_SHIFT) + (count_set(wrong & misleading) << _MISLED_SHIFT)


@inline
def _best_earlier_line(encoder: GuidedEncoder, cells: Span, line: int, count: int) -> int:
    """The best choice of so many of the nearest."""
    best, history = in_every_word(_NO_CHOICE), encoder.plain.history + (MOST_LINES - line)
    for first in range(0, count, PAIR_WORDS):
        wrong, misled = in_every_word(0), in_every_word(0)
        for word in range(LINE_WORDS):
            wrong += differences(history + first, cells, encoder.masks, word)
            misled += differences(history + first, cells, encoder.masks + VECTOR_RUNS, word)
        choices = load_pair(as_runs(encoder.choices + (_FIRST_LINE_CHOICE + first)))
        best = smaller_words(best, shifted_up(wrong, _WRONG_SHIFT) + shifted_up(misled, _MISLED_SHIFT) + choices)
    return least_word(best)


@routine
def _best_reference(encoder: GuidedEncoder, plane: GuidedPlane, line: int, lines: int, reference: int) -> int:
    """Given that of the last line. One that suits the next line too may save a change there."""
    at, staying = line * VECTOR_RUNS, _cost(encoder, plane, line, reference)
    if staying < _LEAST_COST_OF_A_CHANGE:
        return reference
    for number, mask in enumerate(_masks(plane, line)):
        store(encoder.masks + number * VECTOR_RUNS, mask)
    tried = min(line, (staying >> REFERENCE_BITS) * _LINES_TRIED_FOR_A_BIT)
    best = _best_earlier_line(encoder, plane.cells + at, line, tried)
    for constant in (ZEROS + 1, ONES + 1):
        best = min(best, _cost(encoder, plane, line, constant) + encoder.choices[constant])
    store(encoder.plain.decoded + at, load(plane.cells + at))  # nearly as it will be
    references = reference, best & _REFERENCE, AS_THE_GUIDE, _FIRST_LINE_CHOICE if line else AS_THE_GUIDE
    least = least_now = least_next = _NO_CHOICE
    for number, each in enumerate(references):
        now = _cost(encoder, plane, line, each) + encoder.choices[each] if number else staying | each
        following = _cost(encoder, plane, line + 1, each) if line + 1 < lines else 0
        least, least_now, least_next = min(least, now + following), min(least_now, now), min(least_next, following)
    return min(least, least_now + least_next + _LATER_CHANGE) & _REFERENCE


@inline
def _list_cells(
    listed: Span, state: tuple[int, int, int], flips: Vector, kind: Vector, by_runs: bool
) -> tuple[int, int, int]:
    """The state is the count of those listed, that of the kind's cells, and whether its last was flipped."""
    count, cells, carried = state
    for word in range(LINE_WORDS):
        found, size = extract(word_of(flips, word), word_of(kind, word)), popcount(word_of(kind, word))
        if by_runs and size:
            found, carried = (found ^ ((found << 1) | carried)) & shift_down(-1, 64 - size), shift_down(found, size - 1)
        while found:
            listed[count], count, found = cells + lowest_bit(found), count + 1, without_lowest(found)
        cells += size
    return count, cells, carried


@routine
def _write_cells(payload: Span, position: int, count: int, cells: Span) -> int:
    for index in range(count - 1, 0, -1):
        cells[index] -= cells[index - 1] + 1
    return write_list(payload, write_count(payload, position, count), count, cells, True)


@routine
def write_guided_plane(encoder: GuidedEncoder, plane: GuidedPlane, lines: int, payload: Span, position: int) -> int:
    """Returns the next position."""
    plain, gaps = encoder.plain, encoder.gaps
    reference, changes = AS_THE_GUIDE, 0
    agreed = differed = changed = (0, 0, 0)
    for line in range(lines):
        earlier, reference = reference, _best_reference(encoder, plane, line, lines, reference)
        plain.line_gaps[changes], plain.references[changes] = line, reference
        changes += reference != earlier
        cells, agreeing, differing, changing = predict(
            plane, plain.decoded, line, plain_reference(plane, line, reference)
        )
        flips = (cells ^ load(plane.cells + line * VECTOR_RUNS)) & (agreeing | differing | changing)
        finish_line(plain, line, cells ^ flips)
        agreed = _list_cells(gaps, agreed, flips, agreeing, False)
        differed = _list_cells(gaps + _KIND_PITCH, differed, flips, differing, False)
        changed = _list_cells(gaps + 2 * _KIND_PITCH, changed, flips, changing, True)
    position = write_list(
        payload, _write_cells(payload, position, changes, plain.line_gaps), changes, plain.references, True
    )
    for kind, count in enumerate((agreed[0], differed[0], changed[0])):
        position = _write_cells(payload, position, count, gaps + kind * _KIND_PITCH)
    return position
