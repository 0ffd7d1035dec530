"""Word and block operations against obvious versions."""

import random

import numpy as np
import pytest

from dbgen.kernel.jit import kernel
from dbgen.kernel.simd.blocks import BLOCK_RUNS, transpose
from dbgen.kernel.simd.sparse import load_marked, store_marked
from dbgen.kernel.simd.vectors import load, nonzero_bytes, store
from dbgen.kernel.spans import Span
from dbgen.kernel.words import deposit, extract, highest_bit, lowest_bit, popcount, turn

WORD = 2**64 - 1


@kernel
def _word_operations(word, mask):
    return extract(word, mask), deposit(word, mask), popcount(mask), lowest_bit(mask), highest_bit(mask), turn(mask)


@kernel
def _transpose(source, height, width, target, flip, scratch):
    transpose(source, height, width, target, flip, scratch)


@kernel
def _there_and_back(runs, kept, again):
    mark = nonzero_bytes(load(runs))
    store_marked(kept, load(runs), mark)
    store(again, load_marked(kept, mark))


def check_marked_bytes():
    """Also run for a processor without AVX-512."""
    generator = np.random.default_rng(4)
    for share in np.linspace(0, 1, 40):
        data = generator.integers(1, 256, 32, np.uint8) * (generator.random(32) < share)
        kept, again = Span.zeros(32, np.uint8), Span.zeros(8, np.uint32)
        _there_and_back(Span(data.view(np.uint32)), kept, again)
        assert kept.array.tobytes().startswith(data[data > 0].tobytes()) and again.array.tobytes() == data.tobytes()


def test_marked_bytes():
    check_marked_bytes()


def check_word_operations():
    """Also run for a processor without BMI2."""
    generator = random.Random(2)
    words = [0, 1, 2**63, 2**63 - 1, WORD, WORD - 1, *(generator.getrandbits(64) for _ in range(20))]
    words += [generator.choice(words) & generator.choice(words) for _ in range(10)]
    words += [generator.choice(words) | generator.choice(words) for _ in range(10)]
    for word in words:
        for mask in words:
            places = [place for place in range(64) if mask >> place & 1]
            expected = (
                sum((word >> place & 1) << index for index, place in enumerate(places)),
                sum((word >> index & 1) << place for index, place in enumerate(places)),
                len(places),
                min(places, default=64),
                max(places, default=WORD),
                sum(1 << 31 - place for place in places if place < 32),
            )
            found = _word_operations(*(each - (each >> 63 << 64) for each in (word, mask)))
            assert tuple(each & WORD for each in found) == expected, (hex(word), hex(mask))


def test_word_operations():
    check_word_operations()


def _block(bits, fill=0):
    runs, span = np.packbits(bits.reshape(-1), bitorder="little").view(np.uint32), Span.zeros(BLOCK_RUNS, np.uint32)
    span.array[:] = fill
    span.array[: len(runs)] = runs
    return span


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize(("height", "width"), [(256, 256), (256, 32), (32, 256), (32, 32)])
def test_transposition(height, width, flip):
    generator = np.random.default_rng(3)
    bits, before = generator.random((height, width)) < 0.5, generator.random((width, height)) < 0.5
    target = _block(before, fill=7)
    _transpose(_block(bits, fill=5), height, width // 32, target, flip, Span.zeros(BLOCK_RUNS, np.uint32))
    assert np.array_equal(target.array, _block(bits.T ^ before if flip else bits.T, fill=7).array)
