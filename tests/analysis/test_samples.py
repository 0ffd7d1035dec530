import csv
import io

import numpy as np
import pytest

import solver
from dbgen.index.material import Slice
from solver import Position
from solver.position import in_movers_frame


def positions(sample):
    return [Position(*fields) for fields in zip(*sample[:4], strict=True)]


def test_a_sample_lies_in_its_slice_and_has_its_values(db):
    sample = db.sample("2m1k-1m2k", 300, seed=1)
    assert [array.dtype for array in sample] == [np.uint32] * 3 + [bool, np.int8]
    assert {Slice.of(*in_movers_frame(each)) for each in positions(sample)} == {Slice.parse("2m1k-1m2k")}
    assert sample.values.tolist() == [db.probe(each).score for each in positions(sample)]


@pytest.mark.parametrize("name", ["1m0k-1m0k", "2m0k-1m0k", "0m1k-1m0k"])
def test_every_position_is_as_likely_for_either_colour(db, name):
    cells = 2 * Slice.parse(name).positions
    black, white, _, black_to_move, _ = db.sample(name, 30 * cells, seed=2)
    keys = (black.astype(np.uint64) << 32 | white)[:, None]
    counts = np.concatenate([np.unique(keys[black_to_move == turn], return_counts=True)[1] for turn in (False, True)])
    chi_square = ((counts - 30) ** 2 / 30).sum()
    assert len(counts) == cells and abs(chi_square - cells) < 4 * (2 * cells) ** 0.5


def test_a_seed_fixes_the_sample_and_a_larger_count_extends_it(db):
    small, large, other = (db.sample("1m1k-1m1k", *request) for request in ((70_000, 3), (140_000, 3), (70_000, 4)))
    assert all(np.array_equal(few, many[:70_000]) for few, many in zip(small, large, strict=True))
    assert not np.array_equal(small.black, other.black)


def test_the_command_writes_the_same_sample_as_csv_and_as_arrays(cli, tables, db, tmp_path):
    request = "sample", "1m1k-0m2k", "--count", 50, "--seed", 5, "--db", tables
    sample = db.sample("1m1k-0m2k", 50, 5)
    rows = list(csv.DictReader(io.StringIO(cli(*request).out)))
    assert [(row["fen"], row["value"]) for row in rows] == [(each.fen, db.probe(each)) for each in positions(sample)]
    assert [[int(cell) for cell in list(row.values())[2:]] for row in rows] == np.column_stack(sample).tolist()
    assert cli(*request, "-o", tmp_path / "set.npz").status == 0
    with np.load(tmp_path / "set.npz", allow_pickle=False) as saved:
        assert all(np.array_equal(saved[name], array) for name, array in sample._asdict().items())


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["3v2"], 2, "not a slice"),
        (["1m0k-1m0k", "--count", -1], 2, "count"),
        (["1m0k-1m0k", "--seed", -1], 2, "seed"),
        (["4m0k-4m0k"], 3, "build --pieces 8"),
        (["1m0k-1m0k", "--count", 10**20, "-o", "set.npz"], 1, "memory"),
        (["1m0k-1m0k", "-o", "absent/set.csv"], 2, "cannot write absent/set.csv"),
    ],
)
def test_refusals_write_nothing(cli, tables, tmp_path, monkeypatch, arguments, status, words):
    monkeypatch.chdir(tmp_path)
    outcome = cli("sample", *arguments, "--db", tables)
    assert (outcome.status, outcome.out) == (status, "") and words in outcome.err and not list(tmp_path.iterdir())


def test_an_empty_sample(db):
    assert isinstance(sample := db.sample("1m0k-1m0k", 0), solver.Sample) and [len(each) for each in sample] == [0] * 5
