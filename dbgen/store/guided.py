"""Decodes guided flips, in which a block leans on another that is like it: its *guide*.

A cell copies its reference, as in plain flips, unless the guide *changes* there: the guide's cell differs from the
guide's own at that reference, which equals this block's. Then it follows the guide. Flips are listed apart for three
*kinds* of cell, as each has its own odds: where guide and reference agree, where they differ and the guide does not
change, and where it does. Those of the last kind come in runs, so their list gives where a run begins or ends.
"""

from typing import NamedTuple

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.simd.vectors import VECTOR_RUNS, Vector, any_set, load, store, word_of
from dbgen.kernel.spans import Span, load_word, store_word
from dbgen.kernel.words import deposit, popcount
from dbgen.store.decoder import (
    MOST_LINES,
    ONES,
    PACKED_RUNS,
    Decoder,
    Planes,
    Shape,
    bits_from,
    first_plane,
    is_whole,
    read_changes,
    read_flips,
    referred_line,
)
from dbgen.store.golomb import OVERRUN, BitString
from dbgen.store.layout import ALL_VALUES

# The reference of the guide's line. A larger number is that of plain flips, plus 1.
AS_THE_GUIDE = 0


class GuidedPlane(NamedTuple):
    """A cell matters if it is in both masks."""

    cells: Span
    stored: Span
    undecided: Span
    guide: Span
    guide_references: Span


@inline
def plain_reference(plane: GuidedPlane, line: int, reference: int) -> int:
    return plane.guide_references[line] if reference == AS_THE_GUIDE else reference - 1


@inline
def predict(plane: GuidedPlane, decoded: Span, line: int, reference: int) -> tuple[Vector, Vector, Vector, Vector]:
    """The line before any flip, and its cells that matter, by kind. The reference is a plain one."""
    at = line * VECTOR_RUNS
    copied, guide = referred_line(decoded, line, reference), load(plane.guide + at)
    matter, differs = load(plane.stored + at) & load(plane.undecided + at), copied ^ guide
    changes = differs & (guide ^ referred_line(plane.guide, line, reference))
    return copied ^ changes, matter & ~differs, matter & (differs ^ changes), matter & changes


@inline
def _fill_runs(ends: Span, cells: int) -> None:
    """Each bit becomes the parity of those up to it."""
    carried = 0
    for at in range(0, (cells + 31) >> 5, 2):
        word = load_word(ends + at)
        if word:
            for step in range(6):
                word ^= word << (1 << step)
        store_word(ends + at, word ^ carried)
        carried ^= word >> 63


@routine
def _read_plane(decoder: Decoder, bits: BitString, position: int, shape: Shape, plane: GuidedPlane) -> int:
    """Returns the next position, or OVERRUN."""
    lines, flips = shape.runs // VECTOR_RUNS, decoder.packed
    position = read_changes(decoder, bits, position, lines, ONES + 2)
    position, last_agreeing = read_flips(decoder, bits, position, shape.cells, flips)
    position, last_differing = read_flips(decoder, bits, position, shape.cells, flips + PACKED_RUNS)
    position, last_changing = read_flips(decoder, bits, position, shape.cells, flips + 2 * PACKED_RUNS)
    _fill_runs(flips + 2 * PACKED_RUNS, shape.cells)
    reference, agreed, differed, changed = AS_THE_GUIDE, 0, 0, 0
    for line in range(0 if position == OVERRUN else lines):
        change, target = decoder.changes[line], plane.cells + line * VECTOR_RUNS
        reference = change - 1 if change else reference
        cells, agreeing, differing, changing = predict(
            plane, plane.cells, line, plain_reference(plane, line, reference)
        )
        if not any_set(agreeing | differing | changing):
            store(target, cells)
            continue
        for word in range(VECTOR_RUNS // 2):
            agree, differ, change = word_of(agreeing, word), word_of(differing, word), word_of(changing, word)
            flipped = deposit(bits_from(flips, agreed), agree) | deposit(
                bits_from(flips + PACKED_RUNS, differed), differ
            )
            flipped |= deposit(bits_from(flips + 2 * PACKED_RUNS, changed), change)
            store_word(target + 2 * word, word_of(cells, word) ^ flipped)
            agreed, differed, changed = (
                agreed + popcount(agree),
                differed + popcount(differ),
                changed + popcount(change),
            )
    return position if last_agreeing < agreed and last_differing < differed and last_changing < changed else OVERRUN


@routine
def decode_guided(
    decoder: Decoder, bits: BitString, shape: Shape, wants_lost: int, guide: Planes, planes: Planes
) -> bool:
    """As `decode_flips`, which has just given the guide."""
    code, stored, references = shape.code, shape.stored, decoder.references
    first = GuidedPlane(first_plane(planes, code), stored, stored, first_plane(guide, code), references)
    position = _read_plane(decoder, bits, 0, shape, first)
    if (code & ALL_VALUES) == ALL_VALUES:
        if not wants_lost:
            return position != OVERRUN
        second = GuidedPlane(planes.lost, stored, planes.not_won, guide.lost, references + MOST_LINES)
        position = _read_plane(decoder, bits, position, shape, second)
    return is_whole(bits, position)
