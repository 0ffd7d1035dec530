"""The tables against figures from elsewhere."""

import csv
import json

import pytest

import dbgen
from dbgen.index.material import Material, Slice, slices_up_to
from dbgen.store.reference import reference
from solver import Position
from tests.reference.published import rows

SIDES = ("mover_men", "mover_kings", "other_men", "other_kings")


def _slice(row):
    men, kings, other_men, other_kings = (int(row[column]) for column in SIDES)
    return Slice(Material(men, kings), Material(other_men, other_kings))


def test_stats_equal_the_published_counts(cli, tables):
    outcome = cli("stats", "--csv", "--db", tables)
    assert outcome.out.startswith("mover_men,mover_kings,other_men,other_kings,positions,win,loss,draw,bytes\n")
    found = {_slice(row): row for row in csv.DictReader(outcome.out.splitlines())}
    sizes = {f"{slice_}.table": int(row.pop("bytes")) for slice_, row in found.items()}
    assert len(found) == 155
    assert found == {_slice(row): row for row in rows("slice_counts") if _slice(row).pieces <= 6}
    assert sizes == {path.name: path.stat().st_size for path in tables.glob("*.table")}
    assert sum(sizes.values()) <= 45e6


def test_stats_as_text_and_json(cli, tables):
    assert cli("stats", "--db", tables).out.splitlines()[-1].split()[:2] == ["total", "2,571,945,320"]
    lines = cli("stats", "--json", "--db", tables).out.splitlines()
    assert [dbgen.SliceStats(**json.loads(line)) for line in lines] == dbgen.stats(tables)


def test_the_shipped_references_equal_the_published_counts():
    published = {_slice(row): tuple(int(row[key]) for key in ("win", "loss", "draw")) for row in rows("slice_counts")}
    shipped = {slice_: reference(dbgen.Rules.ENGLISH, slice_) for slice_ in published}
    assert {slice_: row and row[:3] for slice_, row in shipped.items()} == published


def test_slices_hold_the_published_numbers_of_positions():
    slices = slices_up_to(24)
    for row in rows("positions_per_piece_count"):
        total = sum(slice_.positions for slice_ in slices if slice_.pieces == int(row["pieces"]))
        assert total == int(row["with_both_sides_present"]), row["pieces"]
    assert all(_slice(row).positions == int(row["positions"]) for row in rows("slice_counts"))


@pytest.mark.parametrize(("name", "covered"), [("peer_values", 3000), ("kingsrow_values", 164), ("named_endings", 5)])
def test_probes_equal_the_published_values(db, name, covered):
    published = [(Position.from_fen(row["fen"]), row["value"]) for row in rows(name)]
    assert sum(position.pieces <= 6 for position, _ in published) == covered
    for position, value in published:
        assert db.get(position) == (value if position.pieces <= 6 else None), position
