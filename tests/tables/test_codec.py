"""The codecs on cells that no game gives, and in the files of earlier releases."""

from pathlib import Path

import numpy as np
import pytest

import dbgen
import solver
from tests.reference.table_reader import TableReader
from tests.tables.made_up import made_up_table


@pytest.mark.parametrize("codec", [8, 16, 24])
@pytest.mark.parametrize("name", ["1m0k-0m1k", "2m0k-0m1k", "0m1k-2m0k", "2m0k-2m0k"])
@pytest.mark.parametrize("noise", [0.0003, 0.5])
def test_any_cells_come_back_and_follow_the_specification(tmp_path, codec, name, noise):
    path, expected = made_up_table(tmp_path, name, codec, noise)
    table = TableReader(path.read_bytes())
    block = min(table.blocks - 1, 1)
    assert table.entry(block)[0] // 8 * 8 == (codec if block else min(codec, 16))
    values = table.values(block)
    assert values == {cell: expected[cell] for cell in values} and len(values) > 300
    masks = np.array([table.position(*cell) for cell in values], np.uint32).T
    with solver.open_database(tmp_path) as database:
        assert database.probe_many(*masks, True).tolist() == list(values.values())


def test_the_flips_of_the_second_release_have_the_values_of_a_new_build(partial_tables):
    kept = Path(__file__).parent / "flips_version1"
    assert {TableReader(path.read_bytes()).entry(0)[0] // 8 * 8 for path in kept.iterdir()} == {8, 16}
    report = dbgen.verify(kept)
    assert report.damaged == []
    new = {row.name: row.digest for row in dbgen.stats(partial_tables) + dbgen.partial_stats(partial_tables)}
    assert [row.digest == new[row.name] for row in dbgen.stats(kept) + dbgen.partial_stats(kept)] == [True] * 3
