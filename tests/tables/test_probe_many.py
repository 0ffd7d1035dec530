"""Arrays of positions, and the block cache behind them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import solver
from dbgen.index.material import slices_up_to
from dbgen.rules.board import turned
from solver import Position
from tests.reference.published import rows
from tests.tables.support import sample

GOOD = (1 << 1, 1 << 17, 1 << 1, False)  # a loss
IMPOSSIBLE = {
    "overlap": (1 << 4, 1 << 4, 0, True),
    "king on an empty square": (1, 1 << 31, 2, True),
    "black man on the king row": (1 << 30, 1 << 17, 0, False),
    "white man on the king row": (1 << 17, 1, 0, False),
    "empty board": (0, 0, 0, True),
    "thirteen a side": (0x1FFF, 1 << 31, 0, True),
}


def _arrays(*positions):
    return [np.array(column) for column in zip(*positions, strict=True)]


@pytest.fixture(scope="module")
def mixed():
    return sample(slices_up_to(6), 40)


def test_values_are_int8_and_as_published(db):
    published = rows("peer_values")
    positions = [Position.from_fen(row["fen"]) for row in published]
    values = db.probe_many(*_arrays(*((p.black, p.white, p.kings, p.black_to_move) for p in positions)))
    assert values.dtype == np.int8
    assert values.tolist() == [{"win": 1, "draw": 0, "loss": -1}[row["value"]] for row in published]


def test_swapping_the_colours_keeps_the_value(db, mixed):
    black, white, kings = ([turned(mask) for mask in masks.tolist()] for masks in mixed[:3])
    assert np.array_equal(db.probe_many(white, black, kings, False), db.probe_many(*mixed))


@pytest.mark.parametrize("fault", IMPOSSIBLE)
def test_an_impossible_position_is_named_by_its_index(db, fault):
    arrays = _arrays(GOOD, GOOD, IMPOSSIBLE[fault], GOOD)
    with pytest.raises(solver.ImpossiblePositionError, match="index 2"):
        db.probe_many(*arrays)
    assert db.probe_many(*arrays, missing=-9).tolist() == [-1, -1, -9, -1]


def test_an_uncovered_position_is_named_by_its_index(db):
    arrays = _arrays(GOOD, (0xF, 0x7 << 28, 0, True))
    with pytest.raises(solver.MissingTableError, match=r"index 1.*--pieces 7"):
        db.probe_many(*arrays)
    assert db.probe_many(*arrays, missing=0).tolist() == [-1, 0]


def test_any_shape_or_stride_will_do(db, mixed):
    values = db.probe_many(*mixed)
    assert np.array_equal(db.probe_many(*(array[::-3] for array in mixed)), values[::-3])
    assert np.array_equal(db.probe_many(*(array.reshape(-1, 40).T for array in mixed)), values.reshape(-1, 40).T)
    assert db.probe_many([], [], [], []).shape == (0,)


@pytest.mark.parametrize(
    ("arrays", "missing"),
    [
        (([2, 2], [4, 4, 4], [6], [True]), None),
        (([2.0], [4], [6], [True]), None),
        (([-2], [4], [6], [True]), None),
        (([2], [1 << 32], [6], [True]), None),
        (([2], [4], [6], ["B"]), None),
        (([2], [4], [6], [2]), None),
        (([2], [4], [6], [True]), 128),
    ],
)
def test_bad_arrays_are_refused(db, arrays, missing):
    with pytest.raises(solver.InputError):
        db.probe_many(*arrays, missing=missing)


def test_a_cache_that_holds_no_block_is_refused(tables):
    with pytest.raises(solver.InputError, match="at least"):
        solver.open_database(tables, cache="1K")


@pytest.mark.parametrize("cache", ["128K", "64M"])
def test_threads_that_share_a_cache_get_the_same_answers(db, tables, mixed, cache):
    expected = db.probe_many(*mixed)
    orders = [np.random.default_rng(seed).permutation(len(expected)) for seed in range(4)]
    with solver.open_database(tables, cache=cache) as database, ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda order: database.probe_many(*(array[order] for array in mixed)), orders))
    assert all(np.array_equal(answer, expected[order]) for answer, order in zip(answers, orders, strict=True))


def test_threads_that_evict_each_others_blocks_get_the_same_answers(db, tables):
    """Many positions in a few more blocks than the cache holds, so that slots are rewritten while being read."""
    positions = sample(["1m1k-1m1k"], 50_000)
    expected = db.probe_many(*positions)
    with solver.open_database(tables, cache="128K") as database, ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: database.probe_many(*positions), range(12)))
    assert all(np.array_equal(answer, expected) for answer in answers)
