"""From a payload to the planes of its block. docs/table-format.md has the codecs.

A plane is cut into *lines* of 256 cells. Each line copies its *reference*, a constant or an earlier line, and then
*flips* some cells. A cell whose value does not matter is never flipped, so it carries the last one that did.
"""

from typing import NamedTuple

import numpy as np

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.simd.blocks import BLOCK_RUNS, fill
from dbgen.kernel.simd.vectors import VECTOR_RUNS, Vector, load, repeat, store
from dbgen.kernel.spans import Span, load_word, store_word
from dbgen.kernel.words import deposit, popcount, shift_down
from dbgen.store.geometry import count_cells
from dbgen.store.golomb import OVERRUN, BitString, read_count, read_list
from dbgen.store.layout import ALL_VALUES, HAS_LOSS, HAS_WIN, PACKED_FLIPS

MOST_LINES, MOST_CELLS = BLOCK_RUNS // VECTOR_RUNS, 32 * BLOCK_RUNS
MOST_PACKED_BYTES = 2 * MOST_CELLS // 8
# Room for a bit for each cell, and for what may be read beyond.
PACKED_RUNS = BLOCK_RUNS + VECTOR_RUNS
# References. A larger one, n, is the line n - 1 before.
ZEROS, ONES = 0, 1


class Planes(NamedTuple):
    """Of one block."""

    lost: Span
    not_won: Span

    @classmethod
    def new(cls) -> "Planes":
        return cls(Span.zeros(BLOCK_RUNS, np.uint32), Span.zeros(BLOCK_RUNS, np.uint32))


class Shape(NamedTuple):
    """What a payload does not say of its block. Decoding FLIPS needs only the first two."""

    code: int  # with its codec
    runs: int
    stored: Span
    cells: int  # that are stored


class Decoder(NamedTuple):
    """One thread's scratch."""

    numbers: Span
    changes: Span  # for each line, 1 + its reference if that is not the last line's, and else 0
    packed: Span  # a bit for each cell that matters
    references: Span  # [plane][line], of the last block that had no guide

    @classmethod
    def new(cls) -> "Decoder":
        counts = MOST_CELLS, MOST_LINES, 3 * PACKED_RUNS, 2 * MOST_LINES
        return cls(*(Span.zeros(count, np.uint32, sparse=True) for count in counts))


@inline
def only_plane(planes: Planes, code: int) -> Span:
    """Of a block with two values: 1 for the worse."""
    return planes.lost if code & HAS_LOSS else planes.not_won


@inline
def referred_line(plane: Span, line: int, reference: int) -> Vector:
    """With no branch, as references change at random."""
    earlier = load(plane + (line - max(reference - 1, 0)) * VECTOR_RUNS)
    return (earlier & repeat(-int(reference > ONES))) | repeat(-int(reference == ONES))


@inline
def bits_from(packed: Span, position: int) -> int:
    """The next 64. It reads up to two words."""
    word, used = packed + 2 * (position >> 6), position & 63
    return shift_down(load_word(word), used) | ((load_word(word + 2) << 1) << (63 - used))


@routine
def _spread(packed: Span, mask: Span, runs: int, plane: Span) -> None:
    """Over the cells of the mask, which may be the plane itself."""
    position = 0
    for at in range(0, runs, 2):
        cells = load_word(mask + at)
        store_word(plane + at, deposit(bits_from(packed, position), cells))
        position += popcount(cells)


@inline
def intersect(first: Span, second: Span, runs: int, target: Span) -> None:
    for at in range(0, runs, VECTOR_RUNS):
        store(target + at, load(first + at) & load(second + at))


@routine
def read_changes(decoder: Decoder, bits: BitString, position: int, lines: int, choices: int) -> int:
    """The first line may have any of the lowest `choices` references, and each later line one more."""
    gaps, references = decoder.numbers, decoder.numbers + MOST_LINES
    position, count = read_count(bits, position, lines, gaps)
    position = read_list(bits, read_list(bits, position, count, gaps), count, references)
    fill(decoder.changes, lines, 0)
    line = -1
    for index in range(0 if position == OVERRUN else count):
        line += gaps[index] + 1
        if line >= lines or references[index] >= line + choices:
            return OVERRUN
        decoder.changes[line] = references[index] + 1
    return position


@routine
def read_flips(decoder: Decoder, bits: BitString, position: int, cells: int, flips: Span) -> tuple[int, int]:
    """The next position, and the last cell that is flipped or -1."""
    position, count = read_count(bits, position, cells, decoder.numbers)
    position = read_list(bits, position, count, decoder.numbers)
    fill(flips, (cells + 31) >> 5, 0)
    cell, run = -1, 0
    for index in range(0 if position == OVERRUN else count):
        last, cell = cell, cell + decoder.numbers[index] + 1
        if cell >= cells:
            return OVERRUN, -1
        # Kept in a register: a load would wait for the last store.
        run = (run if (last ^ cell) < 32 else 0) | (1 << (cell & 31))
        flips[cell >> 5] = run
    return position, cell


@routine
def _read_plane(decoder: Decoder, bits: BitString, position: int, shape: Shape, plane: Span, references: Span) -> int:
    """Returns the next position, or OVERRUN."""
    lines, is_packed = shape.runs // VECTOR_RUNS, shape.code & PACKED_FLIPS
    position = read_changes(decoder, bits, position, lines, ONES + 1)
    cells, flips = (shape.cells, decoder.packed) if is_packed else (32 * shape.runs, plane)
    position = read_flips(decoder, bits, position, cells, flips)[0]
    if is_packed:
        _spread(flips, shape.stored, shape.runs, plane)
    reference = ZEROS
    for line in range(lines):
        change, at = decoder.changes[line], plane + line * VECTOR_RUNS
        reference = references[line] = change - 1 if change else reference
        store(at, load(at) ^ referred_line(plane, line, reference))
    return position


@inline
def first_plane(planes: Planes, code: int) -> Span:
    """In a payload of flips."""
    return planes.not_won if (code & ALL_VALUES) == ALL_VALUES else only_plane(planes, code)


@inline
def is_whole(bits: BitString, position: int) -> bool:
    """Whether a payload ends there."""
    return bits.size - 8 < position <= bits.size


@routine
def decode_flips(decoder: Decoder, bits: BitString, shape: Shape, wants_lost: int, planes: Planes) -> bool:
    """False if the payload is malformed. With two planes, a cell that is won may come out as lost too."""
    position = _read_plane(decoder, bits, 0, shape, first_plane(planes, shape.code), decoder.references)
    if (shape.code & ALL_VALUES) == ALL_VALUES:
        if not wants_lost:
            return position != OVERRUN
        cells = 0
        if shape.code & PACKED_FLIPS:
            intersect(shape.stored, planes.not_won, shape.runs, planes.lost)
            cells = count_cells(planes.lost, shape.runs)
        undecided = Shape(shape.code, shape.runs, planes.lost, cells)
        position = _read_plane(decoder, bits, position, undecided, planes.lost, decoder.references + MOST_LINES)
    return is_whole(bits, position)


@inline
def unpack_planes(packed: Span, size: int, shape: Shape, wants_lost: int, planes: Planes) -> bool:
    """From the bytes that zstd gave. False if there are too many or too few."""
    plane_runs, has_two_planes = 2 * ((shape.cells + 63) >> 6), shape.code == ALL_VALUES
    if size != 4 * plane_runs * (1 + has_two_planes):
        return False
    if wants_lost or not has_two_planes:
        _spread(packed, shape.stored, shape.runs, only_plane(planes, shape.code))
    if has_two_planes:
        _spread(packed + plane_runs, shape.stored, shape.runs, planes.not_won)
    return True


@inline
def complete_planes(planes: Planes, code: int, stored: Span, runs: int) -> None:
    """Derive what the code leaves out of the payload, and clear the cells that are not stored."""
    lost = planes.lost if code > HAS_LOSS else stored
    not_won = lost if code == (HAS_WIN | HAS_LOSS) else planes.not_won if code & HAS_WIN else stored
    any_lost, any_not_won = repeat(-1 if code & HAS_LOSS else 0), repeat(-1 if code > HAS_WIN else 0)
    for at in range(0, runs, VECTOR_RUNS):
        cells = load(stored + at)
        store(planes.not_won + at, load(not_won + at) & any_not_won & cells)
        store(planes.lost + at, load(lost + at) & any_lost & cells)
