"""Blocks of bits, and their transposition.

A block is `height` rows of `width` runs, row after row. Each side is 256 bits long, or 32 where it stands for
a lone piece: the height is 256 or 32, and the width 8 or 1.
"""

from dbgen.kernel.jit import inline, routine
from dbgen.kernel.spans import Span
from dbgen.kernel.vectors import (
    VECTOR_RUNS,
    Vector,
    even_words,
    first_word,
    high_halves,
    load,
    low_halves,
    odd_words,
    repeat,
    store,
    widen,
    words_down,
    words_up,
)

BLOCK_RUNS = 256 * VECTOR_RUNS
_EVERY_OTHER_1, _EVERY_OTHER_2, _EVERY_OTHER_4 = 0x5555555555555555, 0x3333333333333333, 0x0F0F0F0F0F0F0F0F
_EVERY_OTHER_8, _EVERY_OTHER_16, _EVERY_OTHER_32 = 0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF, 0x00000000FFFFFFFF


@inline
def load_row(row: Span, width: int) -> Vector:
    return widen(row[0]) if width == 1 else load(row)


@inline
def store_row(row: Span, width: int, vector: Vector) -> None:
    if width == 1:
        row[0] = first_word(vector)
    else:
        store(row, vector)


@inline
def fill(runs: Span, count: int, word: int) -> None:
    """Fill whole vectors."""
    for at in range(0, count, VECTOR_RUNS):
        store(runs + at, repeat(word))


@inline
def _exchange(upper: Vector, lower: Vector, distance: int, mask: int) -> tuple[Vector, Vector]:
    """Swap the off-diagonal quarters of every square of side 2 * distance."""
    difference = (words_down(upper, distance) ^ lower) & repeat(mask)
    return upper ^ words_up(difference, distance), lower ^ difference


@inline
def _three_stages(source: Span, target: Span, distance: int, fine: int, middle: int, coarse: int) -> None:
    """Butterflies at 1, 2 and 4 times `distance`, on eight rows that lie `distance` apart."""
    pitch = distance * VECTOR_RUNS
    a, b = _exchange(load(source), load(source + pitch), distance, fine)
    c, d = _exchange(load(source + 2 * pitch), load(source + 3 * pitch), distance, fine)
    e, f = _exchange(load(source + 4 * pitch), load(source + 5 * pitch), distance, fine)
    g, h = _exchange(load(source + 6 * pitch), load(source + 7 * pitch), distance, fine)
    a, c = _exchange(a, c, 2 * distance, middle)
    b, d = _exchange(b, d, 2 * distance, middle)
    e, g = _exchange(e, g, 2 * distance, middle)
    f, h = _exchange(f, h, 2 * distance, middle)
    a, e = _exchange(a, e, 4 * distance, coarse)
    b, f = _exchange(b, f, 4 * distance, coarse)
    c, g = _exchange(c, g, 4 * distance, coarse)
    d, h = _exchange(d, h, 4 * distance, coarse)
    store(target, a)
    store(target + pitch, b)
    store(target + 2 * pitch, c)
    store(target + 3 * pitch, d)
    store(target + 4 * pitch, e)
    store(target + 5 * pitch, f)
    store(target + 6 * pitch, g)
    store(target + 7 * pitch, h)


@inline
def _merge(target: Span, keep: Vector, vector: Vector) -> None:
    store(target, load(target) & keep ^ vector)


@inline
def _transpose_square(source: Span, target: Span, keep: Vector, scratch: Span) -> None:
    for at in range(0, BLOCK_RUNS, 8 * VECTOR_RUNS):
        _three_stages(source + at, scratch + at, 1, _EVERY_OTHER_1, _EVERY_OTHER_2, _EVERY_OTHER_4)
    quarter = BLOCK_RUNS // 4
    for start in range(0, BLOCK_RUNS, quarter):
        for at in range(start, start + 8 * VECTOR_RUNS, VECTOR_RUNS):
            _three_stages(scratch + at, scratch + at, 8, _EVERY_OTHER_8, _EVERY_OTHER_16, _EVERY_OTHER_32)
    # Each 64 x 64 square is now transposed in place; it remains to transpose the 4 x 4 grid of them.
    for at in range(0, quarter, VECTOR_RUNS):
        row, out = scratch + at, target + at
        a, b, c, d = load(row), load(row + quarter), load(row + 2 * quarter), load(row + 3 * quarter)
        even_ab, odd_ab, even_cd, odd_cd = even_words(a, b), odd_words(a, b), even_words(c, d), odd_words(c, d)
        _merge(out, keep, low_halves(even_ab, even_cd))
        _merge(out + quarter, keep, low_halves(odd_ab, odd_cd))
        _merge(out + 2 * quarter, keep, high_halves(even_ab, even_cd))
        _merge(out + 3 * quarter, keep, high_halves(odd_ab, odd_cd))


@routine
def transpose_lanes(rows: Span) -> None:
    """Transpose, in place, each of the eight 32 x 32 squares that stand side by side in 32 vectors."""
    for at in range(0, 32 * VECTOR_RUNS, 8 * VECTOR_RUNS):
        _three_stages(rows + at, rows + at, 1, _EVERY_OTHER_1, _EVERY_OTHER_2, _EVERY_OTHER_4)
    pitch = 8 * VECTOR_RUNS
    for at in range(0, pitch, VECTOR_RUNS):
        row = rows + at
        a, b = _exchange(load(row), load(row + pitch), 8, _EVERY_OTHER_8)
        c, d = _exchange(load(row + 2 * pitch), load(row + 3 * pitch), 8, _EVERY_OTHER_8)
        a, c = _exchange(a, c, 16, _EVERY_OTHER_16)
        b, d = _exchange(b, d, 16, _EVERY_OTHER_16)
        store(row, a)
        store(row + pitch, b)
        store(row + 2 * pitch, c)
        store(row + 3 * pitch, d)


@routine
def transpose(source: Span, height: int, width: int, target: Span, flip: bool, scratch: Span) -> None:
    """Overwrite `target` with the transposed source or, with `flip`, XOR that into it. `scratch` holds a block."""
    keep = -1 if flip else 0
    if height == 256 and width == VECTOR_RUNS:
        _transpose_square(source, target, repeat(keep), scratch)
    elif height == 256:
        for lane in range(VECTOR_RUNS):
            for row in range(32):
                scratch[row * VECTOR_RUNS + lane] = source[32 * lane + row]
        transpose_lanes(scratch)
        for at in range(0, 32 * VECTOR_RUNS, VECTOR_RUNS):
            _merge(target + at, repeat(keep), load(scratch + at))
    else:
        for row in range(32):
            store(scratch + row * VECTOR_RUNS, load(source + row * width))
        transpose_lanes(scratch)
        for lane in range(width):
            for row in range(32):
                target[32 * lane + row] = target[32 * lane + row] & keep ^ scratch[row * VECTOR_RUNS + lane]
