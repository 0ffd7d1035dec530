"""A sketch gives every bit of its plane, and searches get the same answers from sketches as probes do from planes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import solver
from dbgen.kernel.jit import kernel
from dbgen.kernel.spans import Span
from dbgen.probing.cache import Cache
from dbgen.probing.holds import stored_hold
from dbgen.probing.lookup import UNCACHED, full_table
from dbgen.probing.sketches import NOWHERE, Room, _bit_of, sketch
from solver.position import in_movers_frame
from solver.probe.database import blocks_of

SLICES = ["2m1k-2m0k", "1m2k-1m1k", "3m0k-3m0k", "0m1k-2m2k", "2m2k-1m0k", "0m1k-1m0k"]


@kernel
def _sketch_and_read(cache, room, plane, lines, references, bits):
    place = sketch(cache, room, plane, lines, references, references + 256)
    for cell in range(256 * lines if place != NOWHERE else 0):
        bits[cell] = _bit_of(cache.words + place, cell)
    return place


@pytest.mark.parametrize("seed", range(40))
def test_any_plane_with_any_references(seed):
    generator = np.random.default_rng(seed)
    lines, flips = generator.choice([4, 32, 256, 256]), generator.choice([0, 1, 31, 32, 33, 500, 1700, 5000])
    plane, references = np.zeros((lines, 256), np.uint8), np.zeros(1 << 16, np.uint32)
    columns = generator.integers(256, size=generator.choice([3, 1000]))
    plane[generator.integers(lines, size=flips), generator.choice(columns, flips)] = 1
    count = plane.sum()
    for line in range(lines):
        is_new = generator.random() < 0.1 or line == 0
        references[line] = generator.integers(min(line + 2, 3 + seed % 2 * 250)) if is_new else references[line - 1]
        plane[line] ^= np.uint8(references[line]) if references[line] < 2 else plane[line + 1 - references[line]]
    if seed % 5 == 0:
        references[lines - 2 : lines] = 10_000
    runs, bits = Span(np.packbits(plane, bitorder="little").view(np.uint32)), Span.zeros(1 << 16)
    place = _sketch_and_read(Cache.new(1 << 17), Room.zeros(), runs, int(lines), Span(references), bits)
    assert np.array_equal(bits.array[: plane.size], plane.reshape(-1)) if place != NOWHERE else count > 1280


@kernel
def _ask(lookup, positions, count, found):
    for number in range(2 * count):
        masks = positions + 3 * (number >> 1)
        position = masks[0], masks[1], masks[2]
        found[number] = stored_hold(lookup, full_table(lookup, *position), position, (number & 1) == 0)


def _holds(database, positions, cached_only=False):
    """The mover's and the other side's."""
    lookup, found = blocks_of(database).reader().lookup, Span.zeros(2 * len(positions))
    lookup.mailbox.cached_only = cached_only
    _ask(lookup, Span(positions), len(positions), found)
    return found.array.reshape(-1, 2)


@pytest.fixture
def asked(db, monkeypatch):
    """Positions in the mover's frame, and who holds in them."""
    monkeypatch.setattr("dbgen.probing.reader._LEAST_SKETCHED_PIECES", 0)
    sample = db.sample(SLICES, 20_000, seed=2, captures=False)[:4]
    rows, values = zip(*(each.tolist() for each in sample), strict=True), db.probe_many(*sample)
    positions = np.array([in_movers_frame(solver.Position(*row)) for row in rows])
    return positions, np.column_stack([values >= 0, values <= 0])


@pytest.mark.parametrize("cache", ["128K", "1M", "256M"])
def test_threads_that_fill_the_cache_agree_with_probes(tables, asked, cache):
    positions, expected = asked
    with solver.open_database(tables, cache=cache) as database, ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda step: _holds(database, positions[::step].copy())[::step], [1, -1] * 4):
            assert np.array_equal(found, expected)
        assert blocks_of(database).cache.turns[1] > 0


def test_compact_tables_are_sketched_too(compact_tables, asked):
    with solver.open_database(compact_tables, cache="256M") as database:
        small = np.bitwise_count(asked[0][:, 0] | asked[0][:, 1]) <= blocks_of(database).most_pieces
        assert (_holds(database, asked[0][small], cached_only=True) == UNCACHED).all()
        assert np.array_equal(_holds(database, asked[0][small]), asked[1][small])
        assert np.array_equal(_holds(database, asked[0][small], cached_only=True), asked[1][small])
        assert blocks_of(database).cache.turns[1] > 0
