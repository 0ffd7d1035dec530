"""Placements to rows and back, bands, and random positions."""

import random
from collections import Counter
from itertools import accumulate
from math import comb, sqrt

import numpy as np
import pytest

from dbgen.errors import InputError
from dbgen.index.bands import Cut
from dbgen.index.material import Material, Slice, slices_up_to
from dbgen.index.ranks import PADDING, list_placements, row_of
from dbgen.index.sampling import random_positions
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from solver import Position
from tests.reference.solving import positions
from tests.reference.table_reader import placements


@kernel
def _row_of(men, kings):
    return row_of(men, kings)


def _materials(most):
    return [Material(men, count - men) for count in range(1, most + 1) for men in range(count + 1)]


def _listed(material, first_row, rows):
    words = Span.zeros(rows)
    list_placements(*material, first_row, rows, words)
    return [None if word == PADDING else (word & 0xFFFFFFFF, word >> 32 & 0xFFFFFFFF) for word in words.array.tolist()]


@pytest.mark.parametrize("material", [*_materials(3), Material(4, 0), Material(0, 4)], ids=str)
def test_rows_are_numbered_as_the_format_says(material):
    assert _listed(material, 0, material.rows) == placements(*material)


def test_placements_and_rows_round_trip_up_to_twelve_a_side():
    generator = random.Random(4)
    for material in _materials(12):
        for _ in range(20):
            men = sum(1 << square for square in generator.sample(range(28), material.men))
            kings = sum(1 << square for square in generator.sample(range(32), material.kings))
            assert _listed(material, _row_of(men, kings), 1) == [(men, kings)]
        last = (material.slots - 1) * material.stride + comb(32, material.kings) - 1
        for first in (0, max(last - 20, 0), *(generator.randrange(material.rows) for _ in range(5))):
            for row, placement in enumerate(_listed(material, first, 40), first):
                assert (placement is None) == (row > last or row % material.stride >= comb(32, material.kings))
                assert placement is None or _row_of(*placement) == row


@pytest.mark.parametrize("cut", [Cut(5, 1 << 16), Cut(6, 1 << 26), Cut(8, 1 << 28)], ids=str)
def test_bands_cover_their_material_in_whole_groups(cut):
    for material in _materials(min(cut.pieces - 1, 5)):
        bands = cut.bands(material)
        assert [*(band.first_row for band in bands), material.rows] == [0, *accumulate(band.rows for band in bands)]
        assert all(band.rows % material.group == 0 for band in bands)


def test_slices_come_after_all_that_they_depend_on():
    order = {slice_: number for number, slice_ in enumerate(slices_up_to(8))}
    for slice_, number in order.items():
        assert {each for each in slice_.with_dependencies() if order[each] >= number} <= {slice_, slice_.reverse}
        assert Slice.parse(str(slice_)) == slice_


@pytest.mark.parametrize("name", ["", "2m1k", "0m0k-1m0k", "7m6k-1m0k", "1m0k-1m0k.table", "-1m0k-1m0k"])
def test_bad_slice_names_are_refused(name):
    with pytest.raises(InputError, match="slice"):
        Slice.parse(name)


@pytest.mark.parametrize("name", ["1m0k-1m0k", "2m0k-1m0k", "0m1k-1m1k"])
def test_samples_are_uniform(name):
    slice_, each = Slice.parse(name), 30
    counts = Counter(
        zip(*random_positions(slice_, each * slice_.positions, np.random.default_rng(5)).tolist(), strict=True)
    )
    assert set(counts) == set(zip(*(array.tolist() for array in positions(*slice_)[:3]), strict=True))
    chi_squared, freedom = sum((count - each) ** 2 / each for count in counts.values()), slice_.positions - 1
    assert abs(chi_squared - freedom) < 4 * sqrt(2 * freedom)


@pytest.mark.parametrize("name", ["12m0k-12m0k", "0m12k-0m12k", "5m1k-2m4k"])
def test_samples_of_large_slices_are_positions_of_the_slice(name):
    slice_ = Slice.parse(name)
    for masks in random_positions(slice_, 300, np.random.default_rng(6)).T.tolist():
        assert Position(*masks, True).pieces == slice_.pieces and Slice.of(*masks) == slice_


def test_a_longer_sample_begins_with_a_shorter_one():
    short, long = (random_positions(Slice.parse("2m1k-1m2k"), count, np.random.default_rng(7)) for count in (9, 70000))
    assert np.array_equal(short, long[:, :9])
